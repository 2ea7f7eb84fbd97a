import numpy as np
import pytest

from nanni_port import matlab as m
from nanni_port.compat.random import Stream
from nanni_port.errors import InputError
from tests.samples import stripes, write_folders


@pytest.fixture
def root(tmp_path):
    write_folders(folder := tmp_path / "set [1]", *stripes())
    (folder / "2" / "notes.txt").touch()
    (folder / "2" / "._0.png").touch()
    return folder


@pytest.fixture
def imds(root):
    return m.imageDatastore(root, "IncludeSubfolders", True, "LabelSource", "foldernames")


def test_files_are_listed_split_and_read(root, imds):
    assert imds.Labels[::6].tolist() == [["10"], ["2"], ["wide"]] and len(imds.Files) == 18
    np.testing.assert_array_equal(m.readimage(imds, 1), stripes()[0][10])
    assert [len(part) for part in m.splitEachLabel(imds, 0.5, 0.25, "randomize")] == [9, 6, 3]
    assert [len(part) for part in m.splitEachLabel(imds, 0.5, 0.5)] == [9, 9]
    assert m.imageDatastore(root / "w*" / "1*.png").Files == imds.Files[12:]
    imds.ReadFcn = lambda name: m.imread(name)[:5] / 255
    assert m.cellsToMultiArray(imds).shape == (5, 40, 1, 18)
    with pytest.raises(InputError, match="IncludeSubfolders"):
        m.imageDatastore(root)


def test_a_datastore_and_its_text_labels_go_to_the_toolbox(imds):
    stack = np.stack(list(imds), axis=2)[:, :, None]
    expected = m.getSiameseBatch(stack, np.repeat([1, 2, 3], 6), 5, stream=Stream(1))
    np.testing.assert_equal(m.getSiameseBatch(imds, 5, stream=Stream(1)), expected)
    np.testing.assert_equal(m.getSiameseBatch(stack, imds.Labels, 5, stream=Stream(1)), expected)
    chosen, labels = m.extractClasses(["wide"], imds, imds.Labels)
    assert np.array_equal(chosen, stack[..., 12:]) and labels.tolist() == [["wide"] * 6]
    net, _ = m.trainSiamese_Summer2020(imds, imds.Labels, 1, 2, metodo="input30_40 conv3x2 fc3")
    np.testing.assert_array_equal(m.predict(net, imds), m.predict(net, stack))
