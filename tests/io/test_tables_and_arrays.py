"""Manifests, MAT and npz files, as people really save them."""

from unicodedata import normalize

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.io import savemat

from nanni_port.data.labels import as_targets, codes_among
from nanni_port.errors import InputError
from nanni_port.io.dataset import read_dataset, read_samples
from nanni_port.io.options import ReadOptions
from nanni_port.io.sample_format import read_training_set
from tests.samples import stripes, write_folders

IMAGES, LABELS = stripes(3, ("café", "dog"))
STACK, NUMBERS = np.moveaxis(IMAGES, 0, -1), np.repeat([1.0, 2.0], 3)
PATIENTS = np.array([1.0, 1, 2, 3, 3, 4])


def manifest(root, header, row, encoding="utf-8", **options):
    write_folders(root / "images", IMAGES, [normalize("NFD", label) for label in LABELS])
    lines = [header, *(row.format(i=i, label=label) for i, label in enumerate(LABELS))]
    (root / "list.csv").write_text("\n".join(lines), encoding)
    return read_dataset(root / "list.csv", ReadOptions(**options))


def assert_is_the_set(data, labels=LABELS):
    np.testing.assert_array_equal(list(data.images), IMAGES)
    np.testing.assert_array_equal(data.labels, labels)


def cell(*items):
    return np.fromiter(items, object).reshape(1, -1)


@pytest.mark.parametrize(
    ("header", "row", "encoding"),
    [
        ("path;label", "images/{label}/{i}.png;{label}", "cp1252"),
        ("path\tlabel", "images/{label}/{i}.png\t{label}", "utf-16"),
        ("image,label", "images/{label}/{i},{label}", "utf-8"),
        ("filename,category", "{i}.png,{label}", "utf-8"),
        ("id,target", "{i},{label}", "utf-8"),
        ("path,label", "C:\\Users\\me\\Images\\{label}\\{i}.PNG,{label}", "utf-8"),
    ],
)
def test_manifests_find_their_files(tmp_path, header, row, encoding):
    assert_is_the_set(manifest(tmp_path, header, row, encoding))


def test_options_name_the_columns_and_unused_ones_are_named(tmp_path):
    names = {"path_column": "scan", "label_column": "dx", "group_column": "ward"}
    data = manifest(tmp_path, "Scan,dx,age,ward", "{i},{label},7,w{i}", **names)
    assert_is_the_set(data)
    assert data.groups[0] == "w0" and "Columns not used: age" in data.notes
    with pytest.raises(InputError, match="no 'bed' for --group-column"):
        manifest(tmp_path, "path,label", "{i},{label}", group_column="bed")


def test_a_name_that_fits_two_files_is_refused(tmp_path):
    write_folders(tmp_path, IMAGES[:1], ["spare"])
    with pytest.raises(InputError, match=r"line 2: 0\.png could be any of"):
        manifest(tmp_path, "path,label", "{i}.png,x")


def test_a_missing_file_is_not_replaced_by_a_namesake(tmp_path):
    write_folders(tmp_path, IMAGES[:2], ["cat", "masks/cat"])
    (tmp_path / "list.csv").write_text("path,label\ncat/0.png,a\ncat/1.png,b")
    with pytest.raises(InputError, match=r"cat/1\.png is missing"):
        read_dataset(tmp_path / "list.csv")


def test_a_workbook(tmp_path):
    write_folders(tmp_path, IMAGES, LABELS)
    book = openpyxl.Workbook()
    book.active.append(["About this set"])
    sheet = book.create_sheet("labels")
    for row in [
        ["My scans"],
        [],
        ["File", "Class"],
        *([f"{i}.png", n] for i, n in enumerate(NUMBERS)),
    ]:
        sheet.append(row)
    book.save(tmp_path / "list.xlsx")
    assert_is_the_set(read_dataset(tmp_path / "list.xlsx"), list("111222"))


def test_a_merged_cell_counts_in_each_of_its_rows(tmp_path):
    write_folders(tmp_path, IMAGES, LABELS)
    book = openpyxl.Workbook()
    for row in [["My scans"], ["File", "Class"], *([f"{i}.png", n] for i, n in enumerate(NUMBERS))]:
        book.active.append(row)
    for cells in ("A1:B1", "B3:B5", "B6:B8", "F1:F30", "A20:A22"):
        book.active.merge_cells(cells)
    book.save(tmp_path / "list.xlsx")
    assert_is_the_set(read_dataset(tmp_path / "list.xlsx"), list("111222"))


def table(tmp_path, **columns):
    rows = {"path": [f"{i}.png" for i in range(6)], "label": LABELS}
    pd.DataFrame(rows | columns).to_csv(tmp_path / "list.csv", index=False)
    return read_dataset(tmp_path / "list.csv")


@pytest.mark.parametrize("heading", ["patient_id", "group_id", "PatientID", "Subject", "lesion id"])
def test_a_column_of_patients_is_the_groups(tmp_path, heading):
    assert table(tmp_path, **{heading: list("aabccd")}).groups.tolist() == list("aabccd")


def test_two_columns_of_groups_are_both_kept_whole(tmp_path):
    data = table(tmp_path, patient=list("aabcde"), slide_id=list("122344"))
    assert data.groups.tolist() == list("aaacdd")


@pytest.mark.parametrize(
    ("heading", "values"),
    [
        ("subset", ["train", "train", "test"]),
        ("set", ["Training", "Training", "Validation"]),
        ("stage", ["train", "train", "test"]),
        ("split", ["ｔｒａｉｎ", "ｔｒａｉｎ", "test"]),
        ("is_test", [0, 0, 1]),
        ("kfold", [1, 1, 0]),
    ],
)
def test_a_column_of_parts_is_the_split(tmp_path, heading, values):
    train, test = table(tmp_path, **{heading: values * 2}).splits[0]
    assert (train.tolist(), test.tolist()) == ([0, 1, 3, 4], [2, 5])


def test_a_long_list_of_problems_is_the_first_few_and_a_count(tmp_path):
    (tmp_path / "list.csv").write_text("path,label" + "".join(f"\n{i}.png,a" for i in range(2000)))
    with pytest.raises(InputError, match=r"(?s)2,000 of 2,000.*0\.png.*and 1,980 more") as refusal:
        read_training_set(read_dataset(tmp_path / "list.csv").images, [])
    assert str(refusal.value).count("\n") == 21


@pytest.mark.parametrize(
    "variables",
    [
        {"images": IMAGES, "labels": NUMBERS},
        {"X": IMAGES[..., None], "y": NUMBERS},
        {"X": IMAGES[:, None], "y": NUMBERS},
        {"X": STACK, "Y": np.eye(2)[[0, 0, 0, 1, 1, 1]]},
        {"X": STACK, "T": np.eye(2)[:, [0, 0, 0, 1, 1, 1]]},
        {"Files": cell(*(f"{i}.png" for i in range(6))), "Labels": NUMBERS},
    ],
    ids=["N×H×W", "N×H×W×C", "N×C×H×W", "one-hot rows", "one-hot columns", "paths"],
)
def test_mat_layouts(tmp_path, variables):
    write_folders(tmp_path, IMAGES, LABELS)
    savemat(tmp_path / "set.mat", variables)
    assert_is_the_set(read_dataset(tmp_path / "set.mat"), NUMBERS)
    np.testing.assert_array_equal(list(read_samples([tmp_path / "set.mat"]).images), IMAGES)


def test_labels_as_many_as_a_square_images_side_are_a_miscount(tmp_path):
    savemat(tmp_path / "set.mat", {"images": np.zeros((6, 6, 9)), "labels": NUMBERS})
    with pytest.raises(InputError, match=r"9 images.*6 labels"):
        read_dataset(tmp_path / "set.mat")


@pytest.mark.parametrize("shape", [(30, 40), (30, 30)])
def test_a_mat_stack_without_labels_is_refused_if_its_images_seem_to_come_first(tmp_path, shape):
    savemat(tmp_path / "set.mat", {"images": stripes(shape=shape)[0]})
    with pytest.raises(InputError, match="could be 18 images or"):
        read_samples([tmp_path / "set.mat"])


OTHER = STACK[..., :2] // 2


@pytest.mark.parametrize(
    "variables",
    [
        {"XTrain": STACK, "YTrain": NUMBERS, "XTest": OTHER, "YTest": [1, 2]},
        {"train": {"X": STACK, "y": NUMBERS}, "test": {"X": OTHER, "y": [1, 2]}},
        {"datas": cell(NUMBERS, STACK, np.array([1, 2]), OTHER)},
        {"DATA": cell(np.dstack([STACK, OTHER]), np.r_[NUMBERS, 1, 2], np.arange(1, 9), 6, 8)},
        "npz",
    ],
    ids=["XTrain", "structs", "datas", "DATA", "MedMNIST"],
)
def test_a_test_part_is_set_apart(tmp_path, variables):
    other, path = np.moveaxis(OTHER, 2, 0), tmp_path / "set.mat"
    if variables == "npz":
        parts = {"test": (other, [1, 2]), "val": (other, [1, 2]), "train": (IMAGES, NUMBERS)}
        arrays = {f"{part}_images": images for part, (images, _) in parts.items()}
        arrays |= {f"{part}_labels": np.c_[labels] for part, (_, labels) in parts.items()}
        np.savez(path := tmp_path / "set.npz", **arrays)
    else:
        savemat(path, variables)
    data = read_dataset(path)
    assert_is_the_set(data.training_part(), NUMBERS)
    np.testing.assert_array_equal(list(data.test_part().images), other)


@pytest.mark.parametrize("orders", [np.array([[1, 2, 3, 4, 5, 6], [6, 5, 4, 3, 2, 1]]), None])
def test_each_fold_of_a_data_cell_may_have_its_own_training_count(tmp_path, orders):
    orders = cell(np.arange(1, 7), np.arange(6, 0, -1)) if orders is None else orders
    savemat(tmp_path / "set.mat", {"DATA": cell(STACK, NUMBERS, orders, np.array([4, 5]), 6)})
    assert [test.tolist() for _, test in read_dataset(tmp_path / "set.mat").splits] == [[4, 5], [0]]


def test_a_test_part_without_labels_is_left_out_by_name(tmp_path):
    savemat(tmp_path / "set.mat", {"XTrain": STACK, "YTrain": NUMBERS, "XTest": OTHER})
    data = read_dataset(tmp_path / "set.mat")
    assert_is_the_set(data, NUMBERS)
    assert data.notes == ("Variables not used: XTest",)


def test_groups_and_folds_count_inside_structs_and_need_the_right_length(tmp_path):
    fields = {"images": STACK, "labels": NUMBERS, "patientID": PATIENTS, "folds": PATIENTS % 2}
    savemat(tmp_path / "set.mat", {"data": fields, "age": PATIENTS})
    data = read_dataset(tmp_path / "set.mat")
    assert (data.groups.tolist(), len(data.splits)) == (list("112334"), 2)
    assert "Variables not used: age" in data.notes
    savemat(tmp_path / "set.mat", fields | {"patientID": PATIENTS[1:]})
    with pytest.raises(InputError, match="one group for each of the 6"):
        read_dataset(tmp_path / "set.mat")


@pytest.mark.parametrize("classes", [["1", "2"], [1, 2], [1.0, 2.0]])
@pytest.mark.parametrize(
    "labels",
    [[2.0, 1.0], np.array([np.int64(2), np.int64(1)], object), [b"2", b"1"], pd.Series(["2", "1"])],
    ids=["doubles", "objects", "bytes", "pandas"],
)
def test_a_number_matches_the_text_that_spells_it(classes, labels):
    assert codes_among(np.array(classes), as_targets(labels, 2)).tolist() == [1, 0]


def test_labels_keep_their_type_and_a_mismatch_is_an_error():
    assert as_targets(np.array([np.int64(1), np.int64(2)], object), 2).dtype == np.int64
    assert codes_among(np.array(["cat", "dog"]), as_targets([b"dog"], 1)).tolist() == [1]
    for classes, labels in ((["cat", "dog"], [0, 1]), ([0, 1], ["cat", "dog"])):
        with pytest.raises(InputError, match=r"labels are .* but the model's classes are"):
            codes_among(np.array(classes), np.array(labels))
    with pytest.raises(InputError, match="mix"):
        as_targets([1, "dog"], 2)


@pytest.mark.parametrize(
    "labels",
    [["a", pd.NA], ["a", None], ["a", np.nan], pd.array([1, None]), pd.Series(["a", None])],
)
def test_missing_labels_get_one_message(labels):
    with pytest.raises(InputError, match="missing at positions 1"):
        as_targets(labels, 2)
