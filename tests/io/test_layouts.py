"""Folders: parts are never classes, and nothing vanishes without a word."""

import os
import shutil
import zipfile

import numpy as np
import pytest
import soundfile
from PIL import Image
from scipy.io import savemat

from nanni_port.errors import InputError
from nanni_port.io.dataset import read_dataset
from nanni_port.io.options import ReadOptions
from nanni_port.io.sample_format import read_training_set
from tests.samples import stripes, write_folders

IMAGES, LABELS = stripes(2, ("cat", "dog"))


def write(root, *folders):
    for seed, folder in enumerate(folders):
        write_folders(root / folder, stripes(2, ("cat", "dog"), seed=seed)[0], LABELS)


def tops(data):
    return {name.rpartition("/")[0].rpartition("/")[0] for name in data.names}


@pytest.mark.parametrize(
    ("train", "test", "others"),
    [
        ("seg_train/seg_train", "seg_test/seg_test", []),
        ("train_images", "test_images", []),
        ("Training Set", "TestSet", ["val_set"]),
        ("train", "eval", []),
        ("train2017", "val2017", []),
        ("train", "holdout", ["dev"]),
        ("train", "test", ["test_simple"]),
        ("all/train", "all/test", ["all/spare"]),
        ("train", "test", ["train_augmented", "val"]),
    ],
)
def test_parts_are_splits_and_the_rest_is_named(tmp_path, train, test, others):
    write(tmp_path, train, test, *others)
    data = read_dataset(tmp_path)
    assert data.classes.tolist() == ["cat", "dog"]
    assert (tops(data.training_part()), tops(data.test_part())) == ({train}, {test})
    for other in others:
        assert other.rpartition("/")[2] in " ".join(data.notes)


@pytest.mark.parametrize("folder", ["test", "test/unknown", "seg_pred/seg_pred"])
def test_an_unlabelled_part_is_left_out_by_name(tmp_path, folder):
    write(tmp_path, "train")
    write_folders(tmp_path, IMAGES, [folder] * 4)
    data = read_dataset(tmp_path)
    assert (len(data), data.splits, data.classes.tolist()) == (4, None, ["cat", "dog"])
    assert "(4 files), unlabelled" in data.notes[0]


@pytest.mark.parametrize("fold", ["fold", "run "])
def test_each_fold_may_have_its_own_parts(tmp_path, fold):
    write(tmp_path, f"{fold}1/train", f"{fold}1/test")
    for part, other in (("train", "test"), ("test", "train")):
        shutil.copytree(tmp_path / f"{fold}1" / part, tmp_path / f"{fold}2" / other)
    data = read_dataset(tmp_path)
    assert [[tops(data.take(rows)) for rows in split] for split in data.splits] == [
        [{f"{fold}{n}/train"}, {f"{fold}{n}/test"}] for n in (1, 2)
    ]
    assert len(data.training_part()) == 8  # each file once


@pytest.mark.parametrize("names", [("car", "train"), ("learn", "test")])
def test_folders_that_could_be_parts_or_classes_are_refused(tmp_path, names):
    write(tmp_path, *names)
    with pytest.raises(InputError, match=r"(?s)parts of the set, or its classes.*--label-pattern"):
        read_dataset(tmp_path)


def test_a_class_called_train_may_have_subfolders(tmp_path):
    write_folders(tmp_path, IMAGES, ["car", "car", "train/steam", "train/diesel"])
    assert read_dataset(tmp_path).classes.tolist() == ["car", "train"]


def test_parts_may_lie_inside_the_classes(tmp_path):
    write_folders(tmp_path, IMAGES, ["cat/train", "cat/test", "dog/train", "dog/test"])
    assert read_dataset(tmp_path).test_part().names == ["cat/test/1.png", "dog/test/3.png"]


@pytest.mark.parametrize(
    "classes",
    [("car", "train"), ("bullet_train", "car", "test_tube"), ("mask", "no_mask"), ("A", "a")],
)
def test_classes_may_have_such_names(tmp_path, classes):
    for name in classes:
        write_folders(tmp_path, IMAGES, [name] * 4)
    assert set(read_dataset(tmp_path).labels) == set(classes)


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("suffix", [".npy", ".mat", ".tga"])
def test_a_class_in_another_format_is_read(tmp_path, suffix, zipped):
    root = tmp_path / "set"
    write(root, "")
    (root / "owl").mkdir()
    savers = {".npy": np.save, ".mat": lambda path, image: savemat(path, {"scan": image})}
    for i, image in enumerate(IMAGES):
        save = savers.get(suffix, lambda path, image: Image.fromarray(image).save(path))
        save(root / "owl" / f"{i}{suffix}", image)
    savemat(root / "labels.mat", {"labels": [1, 2]})
    savemat(root / "cat" / "0.mat", {"box": [1, 2, 3, 4]})
    data = read_dataset(shutil.make_archive(root, "zip", root) if zipped else root)
    np.testing.assert_array_equal(list(data.images[data.labels == "owl"]), IMAGES)
    assert len(data) == 8 and "cat/0.mat, labels.mat" in data.notes[0]


@pytest.mark.parametrize("content", ["1.czi", "1.nii.gz", "1.xyz", "1", None, "link"])
def test_a_class_that_cannot_be_read_is_refused_by_name(tmp_path, content):
    write(tmp_path, "")
    if content == "link":
        (tmp_path / "owl").symlink_to("not_mounted")
    else:
        (tmp_path / "owl").mkdir()
        if content:
            (tmp_path / "owl" / content).write_text("?")
    with pytest.raises(InputError, match="owl"):
        read_training_set(read_dataset(tmp_path).images, [])
    assert len(read_dataset(tmp_path, ReadOptions(exclude_pattern="^owl"))) == 4


def test_a_column_that_folders_cannot_have_is_refused(tmp_path):
    write(tmp_path, "")
    with pytest.raises(InputError, match="--group-column names a manifest's column"):
        read_dataset(tmp_path, ReadOptions(group_column="patient"))


def test_classes_that_differ_in_case_are_refused(tmp_path):
    write(tmp_path, "train")
    write_folders(tmp_path / "test", IMAGES, np.char.capitalize(LABELS))
    with pytest.raises(InputError, match="'Cat' and 'cat' look like one"):
        read_dataset(tmp_path)


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("{0}/{1}.png", "{0}/{1}_mask.png"),
        ("{0}/x ({1}).png", "{0}/x ({1})_mask_1.png"),
        ("{0}/{1}.png", "{0}/mask_{1}.png"),
        ("{0}/{1}.png", "{0}/{1}-d.png"),
        ("{0}/{1}.jpg", "{0}/{1}.png"),
        ("{0}/{1}.png", "{0}/masks/{1}.png"),
        ("{0}/images/{1}.jpg", "{0}/masks/{1}.png"),
        ("images/{0}/{1}.png", "masks/{0}/{1}.png"),
        ("train_images/{0}/{1}.png", "train_masks/{0}/{1}.png"),
    ],
)
def test_masks_are_refused_with_the_pattern_that_excludes_them(tmp_path, image, mask):
    for i, (pixels, label) in enumerate(zip(IMAGES, LABELS, strict=True)):
        for name, picture in ((image, pixels), (mask, pixels > 128)):
            path = tmp_path / name.format(label, i)
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(picture).save(path)
    with pytest.raises(InputError, match="masks") as refusal:
        read_dataset(tmp_path)
    pattern = str(refusal.value).split("--exclude '")[1].partition("'")[0]
    data = read_dataset(tmp_path, ReadOptions(exclude_pattern=pattern))
    assert data.names == [image.format(label, i) for i, label in enumerate(LABELS)]
    assert data.labels.tolist() == LABELS.tolist()


def test_photographs_named_like_masks_are_samples(tmp_path):
    write(tmp_path, "")
    shutil.copy(tmp_path / "cat/0.png", tmp_path / "cat/mask_1.png")
    assert len(read_dataset(tmp_path)) == 5


def test_cover_art_is_clutter_and_other_images_among_sounds_are_refused(tmp_path):
    for name in ("a/1.wav", "b/1.wav"):
        (tmp_path / name).parent.mkdir()
        soundfile.write(tmp_path / name, np.zeros(100), 8000)
    Image.fromarray(IMAGES[0]).save(tmp_path / "a" / "Folder.jpg")
    assert read_dataset(tmp_path).names == ["a/1.wav", "b/1.wav"]
    Image.fromarray(IMAGES[0]).save(tmp_path / "a" / "plot.png")
    with pytest.raises(InputError, match=r"(?s)--spectrograms.*a/plot\.png"):
        read_training_set(read_dataset(tmp_path).images, [])


def test_folders_too_deep_get_one_message(tmp_path):
    os.makedirs(tmp_path / "set" / ("a/" * 110))  # noqa: PTH103
    with zipfile.ZipFile(tmp_path / "set.zip", "w") as archive:
        archive.writestr("a/" * 1100 + "1.png", "")
    for name in ("set", "set.zip"):
        with pytest.raises(InputError, match="more than 100 deep"):
            read_dataset(tmp_path / name)


def test_check_accounts_for_everything(tmp_path, nanni):
    write(tmp_path, "train", "test", "val")
    (tmp_path / "labels.json").write_text("{}")
    shutil.copy(tmp_path / "val/cat/0.png", tmp_path / "val/cat/again.png")
    for seed in (5, 6):
        write_folders(
            tmp_path / "train", stripes(1, seed=seed)[0][:2], [f"cat/{seed}", f"dog/{seed}"]
        )
    status, out, _ = nanni("check", tmp_path)
    assert status == 0
    assert ["cat", "9", "2", "4", "3"] in map(str.split, out.splitlines())
    for said in ("Left out: val (5", "labels.json", "8-bit values", "another sample: 1."):
        assert said in out
