"""Every layout is one table, which reads back the same; and manifests as programs export them."""

import json
import shutil
import zipfile

import numpy as np
import openpyxl
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import savemat

from nanni_port.data.groups import merged_groups
from nanni_port.errors import InputError
from nanni_port.io.dataset import read_dataset
from nanni_port.io.decoders.decode import decode_sound
from nanni_port.io.manifest_writer import write_manifest
from nanni_port.io.options import ReadOptions
from tests.io.test_advice import IMAGES, LABELS, assert_right, listed, write

STACK, NUMBERS = np.moveaxis(IMAGES, 0, -1), np.repeat([1.0, 2], 6)
WAVE = np.random.default_rng(0).uniform(-0.5, 0.5, 32000).astype(np.float32)


def cell(*items):
    return np.fromiter(items, object).reshape(1, -1)


def assert_reads_back(path, folder, **options):
    data = read_dataset(path, ReadOptions(**options))
    folder.mkdir(exist_ok=True)
    write_manifest(data, folder / "table.csv", folder)
    again = read_dataset(folder / "table.csv")
    np.testing.assert_equal(list(again.images), list(data.images))
    np.testing.assert_array_equal(again.labels, data.labels.astype(str))
    np.testing.assert_equal(
        [again.folds, again.groups, again.splits], [data.folds, data.groups, data.splits]
    )
    return data


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize(
    ("layout", "options"),
    [
        (["={c}, é/{i}.png"], {"group_pattern": r"(\d+)\.png"}),
        (["train/{c}/{i}.png", "val/{c}/{i}.png", "test/{c}/{i}.png"], {}),
        (["Fold1/{c}/{i}.png", "Fold2/{c}/{i}.png"], {}),
        ([f"fold{n}/{part}/{{c}}/{{i}}.png" for n in (1, 2) for part in ("train", "test")], {}),
        (["Fold1/{c}/{i}.png", "Fold2/{c}/{i}.png", "test/{c}/{i}.png"], {}),
        (["{c}/{i}_w1.png", "{c}/{i}_w2.png"], {}),
    ],
)
def test_folders_read_back(tmp_path, layout, options, zipped):
    write(root := tmp_path / "set", *layout)
    path = shutil.make_archive(root, "zip", root) if zipped else root
    assert_reads_back(path, tmp_path / "elsewhere", **options)


@pytest.mark.parametrize(
    "variables",
    [
        {"images": STACK, "labels": NUMBERS, "patient": np.arange(12) // 2},
        {"XTrain": STACK, "YTrain": NUMBERS, "XTest": cell(*IMAGES[:2]), "YTest": [1, 2]},
        {"datas": cell(NUMBERS, STACK, np.array([1, 2]), STACK[..., :2])},
        {"DATA": cell(STACK, NUMBERS, np.c_[1:13, 12:0:-1].T, 7, 11)},
        {"images": {"data": STACK, "labels": NUMBERS, "set": [1, 1, 1, 1, 2, 3] * 2}},
    ],
)
@pytest.mark.parametrize("excluded", [(), ("1",)])
def test_mat_files_read_back(tmp_path, variables, excluded):
    savemat(tmp_path / "set.mat", variables)
    assert_reads_back(tmp_path / "set.mat", tmp_path, exclude_classes=excluded)


def test_check_writes_the_table_and_never_over_another_file(tmp_path, nanni):
    write(tmp_path / "set", "{c}/{i}.png")
    table = tmp_path / "table.csv"
    assert nanni("check", tmp_path / "set", "--manifest", table).status == 0
    assert table.read_text().startswith("path,label,part,fold,group,start,end\nset/cat/0.png,cat,")
    table.write_text("path,label\nmine.png,cat")
    assert nanni("check", tmp_path / "set", "--manifest", table).status == 2


def test_matconvnets_sets_and_what_a_data_cell_leaves_out(tmp_path):
    images = {"data": STACK, "labels": NUMBERS, "set": [1, 1, 1, 1, 2, 3] * 2}
    savemat(
        path := tmp_path / "a.mat",
        {"images": images, "meta": {"sets": cell("train", "val", "test")}},
    )
    assert [tuple(map(len, split)) for split in read_dataset(path).splits] == [(8, 2)]
    savemat(path, {"DATA": cell(STACK, NUMBERS, np.c_[1:13, 12:0:-1].T, 7, 11, "more")})
    assert read_dataset(path).notes == (
        "Entries not used: DATA{6}",
        "Left out of some splits: up to 1 samples",
    )


@pytest.mark.parametrize(
    ("files", "header", "row"),
    [
        ("a b/{i}.png", "", "a b/{i}.png {c}"),
        ("{i}.png", "", "{c},{i}.png"),
        ("{i}.png", "picture;label", "{i}.png;{c}"),
        ("{i}.png", "path,label,", "{i}.png,{c},a remark"),
        ("{i}.png", "id,mask,part,label", "{i},m{i}.png,leg{odd},{c}"),
        ("{i:03}.png", "id,label", "{i},{c}"),
        ("{i:03}.png", "path,label", "{i}.png,{c}"),
        ("a b/{i}.png", "id,choice,image", "{i},{c},/data/local-files/?d=a%20b/{i}.png"),
        ("a/{i}.png", "id,choice,image", "{i},{c},/data/upload/1/0badc0de-{i}.png"),
        ("a/{i}.png", "path,label", "s3://bucket/a/{i}.png,{c}"),
    ],
)
def test_exported_manifests(tmp_path, files, header, row):
    write(tmp_path, files)
    listed(tmp_path / "list.txt", header, row)
    assert_right([data := read_dataset(tmp_path / "list.txt")])
    assert len(data) == 12 and data.splits is None


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("name", ["{}/_classes.csv", "{}/metadata.jsonl", "labels/{}.csv"])
def test_a_manifest_for_each_part(tmp_path, name, zipped):
    root = tmp_path / "set"
    for part in ("train", "valid", "test"):
        write(root, part + "/{i}.png")
        (path := root / name.format(part)).parent.mkdir(exist_ok=True)
        rows = [(f"{i}.png", c) for i, c in enumerate(LABELS.tolist())]
        lines = [
            "filename, cat, dog",
            *(f"{n}, {int(c == 'cat')}, {int(c == 'dog')}" for n, c in rows),
        ]
        if name.endswith("jsonl"):
            lines = [json.dumps({"file_name": n, "label": c}) for n, c in rows]
        path.write_text("\n".join(lines))
    data = read_dataset(shutil.make_archive(root, "zip", root) if zipped else root)
    assert_right([data])
    assert data.test_part().names == [f"test/{i}.png" for i in range(12)]


def test_rows_without_one_label(tmp_path):
    write(tmp_path, "{i}.png")
    listed(path := tmp_path / "list.csv", "path,label", "{i}.png,{c}")
    path.write_text(path.read_text().replace("3.png,cat", "3.png,"))
    assert read_dataset(path).notes == ("Left out as unlabelled: 3.png (line 5)",)
    path.write_text("path,cat,dog\n0.png,1,1\n" + "".join(f"{i}.png,0,1\n" for i in range(1, 12)))
    with pytest.raises(InputError, match="line 2 has 2 classes"):
        read_dataset(path)


@pytest.mark.parametrize(
    ("encoding", "names", "is_detected"),
    [
        ("cp1250", ["jeż", "żółw"], True),
        ("cp1251", ["кошка", "собака"], True),
        ("gbk", ["正常", "缺陷"], True),
        ("shift_jis", ["良品", "表面"], False),
    ],
)
def test_code_pages(tmp_path, encoding, names, is_detected):
    rows = [f"{i}.png,{names[i % 2]}" for i in range(12)]
    (tmp_path / "a.csv").write_bytes("\n".join(["path,label", *rows]).encode(encoding))
    raw = [name.encode(encoding) for name in names]
    stand_ins = [letter * len(name) for letter, name in zip((b"Q", b"Z"), raw, strict=True)]
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w") as archive:
        for i in range(12):
            archive.writestr(f"{stand_ins[i % 2].decode()}/{i}.png", "")
    path.write_bytes(path.read_bytes().replace(stand_ins[0], raw[0]).replace(stand_ins[1], raw[1]))
    for path in (tmp_path / "a.csv", tmp_path / "a.zip"):
        assert read_dataset(path, ReadOptions(encoding=encoding)).classes.tolist() == names
        data = read_dataset(path)
        assert "--encoding" in " ".join(data.notes)
        assert data.classes.tolist() == names or not is_detected


def test_a_stray_cell_and_a_hidden_sheet(tmp_path):
    write(tmp_path, "{i}.png")
    book = openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet("old")):
        for row in [("path", "label"), *((f"{i}.png", c) for i, c in enumerate(LABELS))]:
            sheet.append(row)
    book["old"].sheet_state = "veryHidden"
    book.create_sheet("notes")["Z1048576"] = "x"
    book.save(path := tmp_path / "list.xlsx")
    assert read_dataset(path).notes == ("Sheets not used: old, notes",)
    book.active["XFD1048576"] = "x"
    book.save(path)
    with pytest.raises(InputError, match="stray cell at XFD1048576"):
        read_dataset(path)


RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tAnnotation\n"
SPANS = {
    "list.csv": "filename,start,end,label\n{0}.wav,0.5,1,low\n{0}.wav,0:02,0:03.5,high",
    "{0}.txt": "0.500000\t1.000000\tlow\n\\\t100.0\t900.0\n2.000000\t3.500000\thigh\n",
    "{0}.Table.1.selections.txt": RAVEN
    + "1\tWaveform 1\t1\t0.5\t1.0\tlow\n1\tSpectrogram 1\t1\t0.5\t1.0\tlow\n"
    + "2\tWaveform 1\t1\t2\t3.5\thigh",
}


@pytest.mark.parametrize("name", list(SPANS))
def test_each_row_is_its_span_and_a_recording_is_a_group(tmp_path, name):
    (root := tmp_path / "set").mkdir()
    for recording in ("a.1", "b"):
        soundfile.write(root / f"{recording}.wav", WAVE, 8000, "FLOAT")
        with (root / name.format(recording)).open("a") as table:
            table.write(SPANS[name].format(recording) + "\n")
    data = assert_reads_back(root, tmp_path)
    assert data.labels.tolist() == ["low", "high"] * 2
    assert data.groups.tolist() == ["a.1.wav"] * 2 + ["b.wav"] * 2
    assert data.names[1] == "a.1.wav#t=2,3.5"
    sound = decode_sound(data.images.files[1], data.images.options)
    np.testing.assert_array_equal(sound.samples[:, 0], WAVE[16000:28000])


@pytest.mark.parametrize(
    "channels",
    [("_w1", "_w2", "_w3"), ("_w1DAPI", "_w2GFP"), ("-ch1sk1", "-ch2sk1"), ("_red", "_blue")],
)
def test_the_channels_of_one_field_are_a_group(tmp_path, channels):
    write(tmp_path, *(f"{{c}}/A{{i}}_s1{channel}.png" for channel in channels))
    assert len(set(read_dataset(tmp_path).groups)) == 12
    assert read_dataset(tmp_path, ReadOptions(group_pattern="none")).groups is None


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1, max_size=8))
@settings(derandomize=True, max_examples=50)
def test_merged_groups_are_the_smallest_that_keep_both_whole(rows):
    first, second = np.transpose(rows)
    linked = (first[:, None] == first) | (second[:, None] == second)
    merged = merged_groups(first, second)
    np.testing.assert_array_equal(merged[:, None] == merged, np.linalg.matrix_power(linked, 8))
