"""Containers: the same samples in any of them are the same data set."""

import zipfile

import hdf5storage
import numpy as np
import pandas as pd
import pytest
import soundfile
from scipy.io import savemat
from scipy.io.matlab import matfile_version

from nanni_port.errors import InputError
from nanni_port.io.dataset import read_dataset, read_samples
from nanni_port.io.mat import read_mat, write_mat
from nanni_port.io.options import ReadOptions
from nanni_port.store.run_folder import claimed
from tests.samples import stripes, write_folders

IMAGES, LABELS = stripes(3, ("1", "2", "10"))
STACK, NUMBERS = np.moveaxis(IMAGES, 0, -1)[:, :, None], LABELS.astype(float)


def assert_is_the_set(data, labels=LABELS):
    np.testing.assert_array_equal(list(data.images), IMAGES)
    np.testing.assert_array_equal(data.labels.astype(str), labels)


def cell(*items):
    return np.fromiter(items, object).reshape(1, -1)


@pytest.fixture
def folder(tmp_path):
    write_folders(tmp_path / "set", IMAGES, LABELS)
    return tmp_path / "set"


@pytest.mark.parametrize("wrapper", [None, "", "my set/"])
def test_clutter_and_zips_change_nothing(folder, wrapper):
    for name in (
        ".DS_Store",
        "1/Thumbs.db",
        "1/._0.png",
        ".git/a.png",
        "2/notes.txt",
        "__MACOSX/1/0.png",
    ):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("not an image")
    (folder / "10" / "z é").mkdir()
    (folder / "10" / "8.png").rename(folder / "10" / "z é" / "8.PNG")
    if wrapper is not None:
        with zipfile.ZipFile(folder.with_suffix(".zip"), "w") as archive:
            for path in folder.rglob("*"):
                archive.write(path, wrapper + path.relative_to(folder).as_posix())
    data = read_dataset(folder if wrapper is None else folder.with_suffix(".zip"))
    assert_is_the_set(data)
    assert data.classes.tolist() == ["1", "2", "10"]


def test_train_and_test_folders_are_a_split(tmp_path):
    write_folders(tmp_path / "train", IMAGES, LABELS)
    write_folders(tmp_path / "test", IMAGES[3:], LABELS[3:])
    data = read_dataset(tmp_path)
    assert [tuple(map(len, split)) for split in data.splits] == [(9, 6)]
    assert_is_the_set(data.training_part())


def test_a_manifest_as_excel_saves_it(folder):
    rows = [f"{label}\\{i}.png;{label};{i % 3};g{i}" for i, label in enumerate(LABELS)]
    lines = ["My images;;;", ";;;", "Path;LABEL;Fold;Group", *rows[:4], ";;;", *rows[4:], ""]
    (folder / "list.csv").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    data = read_dataset(folder / "list.csv")
    assert_is_the_set(data)
    assert [test.tolist() for _, test in data.splits] == [[0, 3, 6], [1, 4, 7], [2, 5, 8]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("path,label,fold,group\na.png,x,1,p\nb.png,x,2,p", "group 'p' is in folds 1, 2"),
        ("path,label\na.png,\nb.png,x,y", "line 3 has more cells"),
        ("path,label\na.png,Cat\nb.png,cat", "look like one"),
        ("path,label\na.png,cat.\nb.png,cat", "look like one"),
        ("path,label\na.png,x\na.png,y", "repeats a.png"),
        ("name,kind\na,x", "no header.*--path-column"),
        ("image_id,dx\na.png,x", "image_id, dx with --label-column"),
        ("path,label,fold,split\na.png,x,1,train\nb.png,x,1,test\nc.png,x,2,test", "--fold-column"),
    ],
)
def test_a_doubtful_manifest_is_refused_with_its_cause(tmp_path, text, message):
    (tmp_path / "list.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_dataset(tmp_path / "list.csv")


@pytest.mark.parametrize("version", ["5", "7", "7.3"])
@pytest.mark.parametrize(
    "variables",
    [
        {"images": STACK, "labels": NUMBERS[None]},
        {"X": STACK[:, :, :, None].astype(float), "y": NUMBERS[:, None]},
        {"images": cell(*IMAGES), "labels": cell(*map(str, LABELS))},
        {"datas": cell(NUMBERS[None, :7], cell(*IMAGES[:7]), NUMBERS[None, 7:], cell(*IMAGES[7:]))},
        {"DATA": cell(cell(*IMAGES), NUMBERS[None], np.arange(9.0, 0, -1)[None], 6.0, 9.0)},
    ],
    ids=["stack", "five axes", "cells", "datas", "DATA"],
)
def test_mat_files_of_every_version(tmp_path, variables, version):
    path = str(tmp_path / "set.mat")
    if version == "7.3":
        hdf5storage.savemat(path, variables, store_python_metadata=False)
    else:
        savemat(path, variables, do_compression=version == "7")
    data = read_dataset(path)
    assert_is_the_set(data)
    if "DATA" in variables:
        assert [rows.tolist() for rows in data.splits[0]] == [[8, 7, 6, 5, 4, 3], [2, 1, 0]]


def test_categorical_labels(tmp_path):
    write_mat(tmp_path / "set.mat", {"images": STACK, "labels": pd.Categorical(LABELS)})
    assert_is_the_set(read_dataset(tmp_path / "set.mat"))


@pytest.mark.parametrize(("labels", "shapes"), [([1], [(30, 40, 3)]), ([1, 2, 3], [(30, 40)] * 3)])
def test_labels_tell_one_colour_image_from_three_grey_ones(tmp_path, labels, shapes):
    savemat(tmp_path / "set.mat", {"images": STACK[:, :, 0, :3], "labels": labels})
    assert [image.shape for image in read_samples([tmp_path / "set.mat"]).images] == shapes


def test_an_ambiguous_mat_file_lists_its_variables_and_the_option(tmp_path):
    savemat(tmp_path / "set.mat", {"a": STACK, "b": STACK // 2, "labels": NUMBERS})
    with pytest.raises(InputError, match=r"(?s)--images-variable.*a: 30×40×1×9 uint8"):
        read_dataset(tmp_path / "set.mat")
    assert_is_the_set(read_dataset(tmp_path / "set.mat", ReadOptions(images_variable="a")))


def test_large_results_are_saved_as_v73(tmp_path, monkeypatch):
    monkeypatch.setattr("nanni_port.io.mat.V7_LIMIT", 1000)
    write_mat(tmp_path / "big.mat", {"x": STACK, "names": LABELS})
    assert matfile_version(tmp_path / "big.mat") == (2, 0)
    np.testing.assert_equal(read_mat(tmp_path / "big.mat"), {"x": STACK, "names": list(LABELS)})


def test_an_archive_past_the_limit_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "set.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a/1.png", bytes(2_000_000))
    with pytest.raises(InputError, match="--max-unpacked-gb"):
        read_dataset(tmp_path / "set.zip", ReadOptions(max_unpacked_gb=0.001))


def test_files_that_matlab_wrote(external):
    folder = external / "matlab_outputs" / "matfiles"
    with pytest.raises(InputError, match=r"2000 images.*10000 labels"):
        read_dataset(folder / "mnist_4d_categorical_v7.mat")
    templates = read_samples([folder / "templates_cell_v7.mat"]).images
    assert {value for image in templates for value in np.unique(image)} == {0, 255}
    for name in ("basic", "string", "tables"):
        old, new = (read_mat(folder / f"test_{name}_{version}.mat") for version in ("v7", "v73"))
        assert set(old) == set(new) != set()


def test_a_run_folder_inside_the_data_is_no_class(tmp_path):
    write_folders(tmp_path, IMAGES, LABELS)
    for out in ("run", "2"):
        with claimed(tmp_path / out, "evaluation", ["scores.mat"]) as folder:
            savemat(folder / "scores.mat", {"scores": np.eye(3)})
        assert_is_the_set(read_dataset(tmp_path))


def test_a_damaged_byte_of_an_npz_is_named_unless_it_changes_no_pixel(tmp_path):
    np.savez_compressed(path := tmp_path / "a.npz", images=IMAGES // 8, labels=LABELS)
    whole, messages = path.read_bytes(), []
    for at in range(60, 160):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0b10110]) + whole[at + 1 :])
        try:
            np.testing.assert_array_equal(list(read_dataset(path).images), IMAGES // 8)
        except InputError as error:
            messages.append(str(error))
    assert messages
    assert all("is damaged" in message for message in messages)


def test_an_absurd_sample_rate_is_refused(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.zeros(2000), 30_000_000)
    with pytest.raises(InputError, match="30,000,000 Hz"):
        read_samples([tmp_path / "a.wav"]).images[0]


def test_a_class_of_arrays_is_kept_when_a_run_wrote_into_it(tmp_path):
    for row, (image, label) in enumerate(zip(IMAGES, LABELS, strict=True)):
        (tmp_path / label).mkdir(exist_ok=True)
        np.save(tmp_path / label / f"{row}.npy", image)
    with claimed(tmp_path / "2", "evaluation", ["scores.mat"]) as folder:
        savemat(folder / "scores.mat", {"scores": np.eye(3)})
    assert_is_the_set(read_dataset(tmp_path))
