"""A doubtful layout is refused, and every line of advice gives the right classes."""

import re
import shlex
import shutil

import numpy as np
import pytest
import soundfile
import typer
from PIL import Image
from scipy.io import savemat

from nanni_port.cli.options import grouped
from nanni_port.cli.reading import Data, Folding
from nanni_port.errors import InputError
from nanni_port.io.dataset import read_dataset
from nanni_port.io.options import ReadOptions
from tests.samples import stripes

IMAGES, LABELS = stripes(6, ("cat", "dog"), shape=(24, 32))


def write(root, *patterns, count=12):
    for pattern in patterns:
        for i, (image, label) in enumerate(zip(IMAGES[:count], LABELS, strict=False)):
            path = root / pattern.format(i=i, c=label)
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(image).save(path, "PNG")


def listed(path, header, row):
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = [row.format(i=i, c=label, odd=i % 2) for i, label in enumerate(LABELS)]
    path.write_text("\n".join(filter(None, [header, *rows])))


def given(arguments):
    """The data set that a command reads from these arguments."""
    app, found = typer.Typer(), []

    @app.command()
    @grouped
    def read(data: Data, reading: Folding):
        found.append(read_dataset(data, reading.options()))

    app(shlex.split(arguments, comments=True), standalone_mode=False)
    return found[0]


def followed(path):
    """The data set that each line of the first message leads to."""
    try:
        message = "\n".join(read_dataset(path).notes)
    except InputError as error:
        message = str(error)
    lines = re.findall(r"(?m)^  (.*  # .*)$", message)
    assert lines, message
    return [given(line) for line in lines]


def assert_right(sets, classes=("cat", "dog")):
    for data in sets:
        assert data.classes.tolist() == list(classes)
        for image, label in zip(data.images, data.labels, strict=True):
            assert any(
                np.array_equal(image, own)
                for own in IMAGES[LABELS[6 * classes.index(label)] == LABELS]
            )


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize(
    ("layout", "clutter"),
    [
        (["Dataset/{c}/{i}.png"], "Examples/{i}.png"),
        (["Pets (2)/{c}/{i}.png"], "logo/{i}.png"),
        (["data/train/{c}/{i}.png", "data/test/{c}/{i}.png"], "docs/img/{i}.png"),
        (["entrenamiento/{c}/{i}.png", "prueba/{c}/{i}.png"], None),
        (["训练/{c}/{i}.png", "测试/{c}/{i}.png"], None),
        (["{c}/{i}.png"], "screenshots/{i}.png"),
        (["train/{c}/{i}.png", "test/{c}/{i}.png"], "train/examples/{i}.png"),
        (["{c}.{i}.png"], None),
        (["{c}/{i}.png", "augmented data/{c}/{i}.png"], None),
        (["Binary/{c}/{i}.png", "Multiclass/{c}/{i}.png"], None),
        (["pets/{c}/{i}.png", "wild/more/{c}/{i}.png"], None),
        (["images/{i}_{c}.png"], "docs/{i}.png"),
        (["faces/{c}{i}.png"], None),
        (["train/{c}_{i}.png", "test/{c}_{i}.png"], None),
    ],
)
def test_the_advice_on_folders(tmp_path, layout, clutter, zipped):
    write(root := tmp_path / "my set", *layout)
    write(root, *filter(None, [clutter]), count=1)
    sets = followed(shutil.make_archive(root, "zip", root) if zipped else root)
    assert_right(sets)
    if "train/" in layout[0]:
        assert [len(data.training_part()) for data in sets] == [12] * len(sets)


def test_the_way_to_insist_on_the_upper_folders(tmp_path):
    for view in ("day", "night"):
        write(tmp_path, f"{{c}}/{view}/{{i}}.png")
    with pytest.raises(InputError, match="Only if cat, dog are the classes, give ") as refusal:
        read_dataset(tmp_path)
    assert_right([given(f"{tmp_path} {str(refusal.value).rpartition(' give ')[2]}")])


@pytest.mark.parametrize("inner", ["patient_{n}", "{c}{n}", "batch{n}/deeper", "p{n}"])
def test_folders_of_patients_belong_to_their_class(tmp_path, inner):
    for n in (1, 2):
        write(tmp_path, f"{{c}}/{inner.replace('{n}', str(n))}/{{i}}.png")
    assert_right([read_dataset(tmp_path)])


@pytest.mark.parametrize("soft", [0.3, 1, 3])
def test_masks_with_soft_edges(tmp_path, soft):
    write(tmp_path, "data/{c}/{i}.jpg")
    write(tmp_path, "docs/{i}.png", count=2)
    distance = np.hypot(*(np.mgrid[:48, :64] - 20))
    mask = Image.fromarray(np.uint8(255 * np.clip((10 - distance) / soft, 0, 1)))
    for i, label in enumerate(LABELS):
        mask.save(tmp_path / f"data/{label}/{i}.png")
    assert_right(followed(tmp_path))


@pytest.mark.parametrize(
    ("files", "name", "header", "row", "give"),
    [
        (["pics/{i}.png"], "meta/list.csv", "filename,category", "{i}.png,{c}", "meta/list.csv"),
        (["pics/{i}.png"], "meta/list.csv", "image_id,age,dx", "{i},{odd},{c}", ""),
        (["pics/{i}.png"], "a.csv", "scan,dx,note", '{i},{c},"an image, {i} patient"', ""),
        (["pics/{i}.png"], "list.txt", "", "pics/{i}.png  0.{i}  {c}", ""),
        (["{i}.bmp", "{i}.png"], "list.csv", "id,label", "{i},{c}", "list.csv"),
        (["a/{i}.png", "b/{i}.png"], "list.csv", "id,label", "{i},{c}", "list.csv"),
    ],
)
def test_the_advice_on_manifests(tmp_path, files, name, header, row, give):
    write(root := tmp_path / "set", *files)
    listed(root / name, header, row)
    assert_right(followed(root / give))


def test_a_manifest_that_cuts_across_the_folders(tmp_path):
    for i, image in enumerate(IMAGES):
        (tmp_path / f"site{i % 2}").mkdir(exist_ok=True)
        Image.fromarray(image).save(tmp_path / f"site{i % 2}/{i}.png")
    listed(tmp_path / "labels.csv", "image,label", "{i},{c}")
    by_manifest, by_folders = followed(tmp_path)
    assert_right([by_manifest])
    assert by_folders.classes.tolist() == ["site0", "site1"]


@pytest.mark.parametrize("suffix", ["mat", "npz"])
@pytest.mark.parametrize("across", [False, True])
def test_flattened_images(tmp_path, suffix, across):
    squares = IMAGES[:, :, :24]
    rows = np.stack([image.ravel("F" if suffix == "mat" else "C") for image in squares])
    variables = {"fea": rows.T if across else rows, "gnd": np.repeat([1, 2], 6)}
    path = tmp_path / f"rows.{suffix}"
    savemat(path, variables) if suffix == "mat" else np.savez(path, **variables)
    (data,) = followed(path)
    np.testing.assert_array_equal(list(data.images), squares)


def test_times_in_a_longer_original(tmp_path):
    for i in range(12):
        soundfile.write(tmp_path / f"{i}.wav", np.zeros(800), 8000)
    listed(tmp_path / "list.csv", "slice_file_name,start,end,class", "{i}.wav,{i}0,{i}4,{c}")
    (data,) = followed(tmp_path / "list.csv")
    assert data.names == [f"{i}.wav" for i in range(12)]


@pytest.mark.parametrize(
    "clutter", ["utils/load.py", "overview.png", "no_label/1.png", "Unlabeled/1.png", "web/a.js"]
)
def test_clutter_beside_the_classes_is_named(tmp_path, clutter):
    write(tmp_path, "{c}/{i}.png")
    write(tmp_path, clutter, count=1)
    data = read_dataset(tmp_path)
    assert len(data) == 12 and clutter.partition("/")[0] in " ".join(data.notes)


def test_a_class_of_arrays_may_be_called_log(tmp_path):
    for i, image in enumerate(IMAGES):
        (folder := tmp_path / ("log", "plank")[i % 2]).mkdir(exist_ok=True)
        np.save(folder / f"{i}.npy", image)
    assert read_dataset(tmp_path).classes.tolist() == ["log", "plank"]


def test_a_class_may_be_left_out_of_any_layout(tmp_path, nanni):
    write(tmp_path, "{c}/{i}.png")
    write(tmp_path, "owl/{i}.png", count=1)
    status, _, err = nanni("check", tmp_path)
    assert status == 2 and "--exclude-class" in err
    assert_right([given(f"{tmp_path} --exclude-class owl")])
    with pytest.raises(InputError, match="no class emu for --exclude-class, only cat, dog, owl"):
        read_dataset(tmp_path, ReadOptions(exclude_classes=("emu",)))


def test_check_refuses_a_training_part_of_one_class(tmp_path, nanni):
    write(tmp_path, "test/{c}/{i}.png", "train/good/{i}.png")
    status, _, err = nanni("check", tmp_path)
    assert status == 2 and "in the training part, there is only one class" in err


def test_numbered_folders_may_be_speakers(tmp_path):
    write(tmp_path, "01/{c}_01_{i}.png", "02/{c}_02_{i}.png")
    (data,) = followed(tmp_path)
    assert_right([data])
    assert set(data.groups) == {"01", "02"}


def test_a_part_with_other_classes_is_no_test_part(tmp_path):
    write(tmp_path, "Train_Data/{c}/{i}.png", "layers/{c}_maps/{i}.png", "to_predict/{i}.png")
    assert_right([read_dataset(tmp_path)])
