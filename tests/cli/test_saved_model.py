import csv
import io
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from safetensors.numpy import load_file
from scipy.io import loadmat

from nanni_port import DissimilarityClassifier, DissimilaritySpace
from nanni_port.cli import main
from nanni_port.errors import InputError
from nanni_port.io.mat import read_mat
from tests.samples import QUICK, stripes, write_folders

NEW, LABELS = stripes(seed=1)
FORMAT_1 = Path(__file__).parents[1] / "format1"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    write_folders(folder / "data", *stripes(20))
    assert main(["train", str(folder / "data"), "--out", str(folder / "m"), *map(str, QUICK)]) == 0
    return folder / "m"


@pytest.fixture
def new(tmp_path):
    write_folders(tmp_path / "new", NEW, LABELS)
    return tmp_path / "new"


def table(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_probabilities_are_the_estimators_and_blanks_and_noise_are_unfamiliar(nanni, model, new):
    odd = [
        np.full((30, 40), 255),
        np.zeros((30, 40)),
        np.random.default_rng(0).random((30, 40)) * 255,
    ]
    write_folders(new, np.uint8(odd), ["zz"] * 3)
    rows = table(nanni("predict", model, new, "--probabilities").out)
    assert list(rows[0]) == ["path", "label", "confidence", "unfamiliar", "p_2", "p_10", "p_wide"]
    flags = [int(row["unfamiliar"]) for row in rows]
    assert flags[-3:] == [1, 1, 1] and sum(flags[:-3]) <= 1
    loaded = DissimilarityClassifier.load(model)
    shares = [[float(row[f"p_{name}"]) for name in loaded.classes_] for row in rows[:18]]
    np.testing.assert_allclose(shares, loaded.predict_proba(NEW), 0, 1e-5)
    np.testing.assert_allclose(np.sum(shares, axis=1), 1, 0, 1e-6)
    assert (loaded.unfamiliarity(np.uint8(odd)) > 1).all()

    plain = nanni("predict", model, new)
    assert f"{sum(flags)} of 21 samples are unfamiliar" in plain.err
    assert [row["label"] for row in table(plain.out)] == [row["label"] for row in rows]


def test_a_damaged_file_costs_only_its_own_row(nanni, model, new):
    (new / "2" / "1.png").write_bytes(b"\x89PNG")
    outcome = nanni("predict", model, new)
    assert outcome.status == 2 and "2/1.png" in outcome.err
    rows = table(outcome.out)
    assert len(rows) == 17 and all(f"/{row['label']}/" in row["path"] for row in rows)


def test_out_holds_what_stdout_would_and_never_replaces_another_file(nanni, model, new, tmp_path):
    assert nanni("predict", model, new, "--out", tmp_path / "a.csv").out == ""
    assert (tmp_path / "a.csv").read_text() == nanni("predict", model, new).out
    (tmp_path / "b.csv").write_text("path,label\nmine.png,cat\n")
    assert nanni("predict", model, new, "--out", tmp_path / "b.csv").status == 2
    assert "mine.png" in (tmp_path / "b.csv").read_text()


def test_the_space_is_the_same_in_every_format(nanni, model, new, tmp_path):
    for suffix in ("mat", "csv", "npz") * 2:
        assert nanni("project", model, new, "--out", tmp_path / f"space.{suffix}").status == 0
    space = DissimilarityClassifier.load(model).transform(NEW)
    assert space.shape == (18, 45)
    frame = pd.read_csv(tmp_path / "space.csv", index_col="path")
    for written in (
        loadmat(tmp_path / "space.mat")["space"],
        np.load(tmp_path / "space.npz")["space"],
        frame,
    ):
        np.testing.assert_allclose(written, space, 0, 1e-12)
    assert list(frame.index) == list(np.ravel(read_mat(tmp_path / "space.mat")["paths"]))
    named = DissimilaritySpace.load(model).set_output(transform="pandas").transform(NEW)
    assert list(named.columns) == list(frame.columns)


def test_testing_writes_a_run_folder_that_names_a_planted_wrong_label(nanni, model, new, tmp_path):
    shutil.rmtree(new / "2")
    (new / "wide" / "12.png").rename(new / "10" / "<b>wrong.png")
    assert "balanced 92.86%" in nanni("test", model, new, "--out", tmp_path / "run").out
    summary = json.loads((tmp_path / "run" / "results.json").read_text())
    assert summary["accuracy"] == 11 / 12 and summary["command"].startswith("nanni test")
    assert summary["per_class"][1:] == [
        {"precision": 1, "recall": 6 / 7, "count": 7},
        {"precision": 5 / 6, "recall": 1, "count": 5},
    ]
    rows = table((tmp_path / "run" / "predictions.csv").read_text())
    assert [row["path"] for row in rows if row["doubtful_label"] == "1"] == ["10/<b>wrong.png"]
    assert "10/&lt;b&gt;wrong.png" in (tmp_path / "run" / "report.html").read_text(encoding="utf-8")


def test_testing_refuses_unknown_classes_and_training_samples(nanni, model, new, tmp_path):
    seen = nanni("test", model, model.with_name("data"), "--out", tmp_path / "run")
    assert seen.status == 2 and "60 of 60 test samples are copies" in seen.err
    Image.open(model.with_name("data") / "2" / "0.png").save(new / "2" / "old.bmp")
    assert "2/old.bmp" in nanni("test", model, new, "--out", tmp_path / "run").err
    assert json.loads((tmp_path / "run" / "results.json").read_text())["n_tested"] == 18
    (new / "wide").rename(new / "narrow")
    unknown = nanni("test", model, new, "--out", tmp_path / "run")
    assert unknown.status == 2 and "lacks these classes: 'narrow'" in unknown.err


def test_info_says_what_a_model_holds(nanni, model):
    out = nanni("info", model).out
    for fact in (
        "3 classes: 2, 10, wide",
        "60 samples",
        "Small80 raw k=15",
        "format 3",
        "calibrated",
    ):
        assert fact in out


def test_a_model_holds_no_picture_or_name_and_an_old_one_drops_its_pictures(model, tmp_path):
    def pictures(path):
        return [name for name, array in load_file(path).items() if array.shape[-2:] == (64, 64)]

    DissimilarityClassifier.load(FORMAT_1 / "model.safetensors").save(tmp_path / "again")
    assert pictures(FORMAT_1 / "model.safetensors") and not pictures(tmp_path / "again")
    assert not pictures(model) and b".png" not in model.read_bytes()
    then, now = map(
        DissimilarityClassifier.load, (FORMAT_1 / "model.safetensors", tmp_path / "again")
    )
    np.testing.assert_array_equal(now.class_scores(NEW), then.class_scores(NEW))


def test_an_old_model_says_that_it_has_no_calibration(nanni, new, tmp_path):
    old = FORMAT_1 / "model.safetensors"
    outcome = nanni("predict", old, new, "--probabilities")
    assert (outcome.status, outcome.out) == (2, "") and "no calibration" in outcome.err
    assert "no calibration" in nanni("info", old).out
    with pytest.raises(InputError, match="no calibration"):
        DissimilarityClassifier.load(old).predict_proba(NEW)
    assert nanni("test", old, new, "--out", tmp_path / "run").status == 0
