import json
import os
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import timm
from scipy.io import loadmat

from nanni_port.model import convergence
from tests.samples import PAPER, QUICK, stripes, write_folders

IMAGES, LABELS = stripes()
FORMAT_1 = Path(__file__).parents[1] / "format1"


@pytest.fixture
def evaluate(nanni, tmp_path):
    write_folders(tmp_path / "data", IMAGES, LABELS)

    def run(*options, out="run", data="data"):
        return nanni("evaluate", tmp_path / data, "--out", tmp_path / out, "--folds", 2, *options)

    return run


def results(folder):
    return json.loads((folder / "results.json").read_text())


def test_the_demo_learns(nanni, tmp_path):
    outcome = nanni("demo", "--out", tmp_path, "--iterations", 15)
    assert "preset quick (iterations 15)" in outcome.out
    assert results(tmp_path)["methods"]["MultiScale raw"]["accuracy"] >= 0.9


def test_the_demo_writes_only_into_a_new_folder(nanni, tmp_path):
    assert nanni("demo", "--write", tmp_path / "new").status == 0
    files = list(tmp_path.glob("new/*/*/*.png"))
    assert len(files) == 429
    files[0].write_text("mine")
    assert nanni("demo", "--write", tmp_path / "new").status == 2
    assert files[0].read_text() == "mine"


def test_the_run_folder_holds_results_scores_and_a_page(evaluate, tmp_path):
    (tmp_path / "data" / "wide").rename(tmp_path / "data" / "x&lt; $_$ 漢")
    assert evaluate(*QUICK, "--iterations", 80).status == 0
    summary, saved = results(tmp_path / "run"), loadmat(tmp_path / "run" / "scores.mat")
    assert (summary["n_samples"], summary["classes"]) == (18, ["2", "10", "x&lt; $_$ 漢"])
    assert summary["overrides"] == {"networks": ["Small80"], "iterations": 80, "batch_size": 6}
    assert saved["labels"].ravel().tolist() == [1] * 6 + [2] * 6 + [3] * 6
    assert (
        summary["accuracy"]
        == np.mean(saved["scores"].argmax(1) + 1 == saved["labels"].ravel())
        > 0.9
    )
    page = (tmp_path / "run" / "report.html").read_text(encoding="utf-8")
    assert "x&amp;lt; $_$ 漢" in page and "http" not in page


def test_a_rare_class_that_is_never_found_shows_in_the_headline(evaluate, tmp_path):
    noise = np.random.default_rng(0).integers(256, size=(40, 16, 16), dtype=np.uint8)
    write_folders(tmp_path / "rare", noise, ["well"] * 36 + ["sick"] * 4)
    out = evaluate("--networks", "none", "--svm-c", 0.01, data="rare").out
    assert "Accuracy 90.00% (balanced 50.00%; the majority class is 90.00%)" in out


def test_the_report_shows_a_mistake_beside_its_nearest_training_samples(evaluate, tmp_path):
    write_folders(tmp_path / "more", *stripes(20))
    (tmp_path / "more" / "wide" / "40.png").rename(tmp_path / "more" / "2" / "odd.png")
    evaluate("--networks", "none", "--folds", 3, data="more")
    page = (tmp_path / "run" / "report.html").read_text(encoding="utf-8")
    first = page[page.index("<article") : page.index("</article>")]
    assert re.findall(r"</b>(\w+)/(\w+)", first)[0] == ("2", "odd")
    assert re.findall(r"</b>(\w+)/", first) == ["2", "2", "wide"]
    assert "paired two-sided t-test over samples" in page and "nanni evaluate" in page
    table = pd.read_csv(tmp_path / "run" / "predictions.csv", dtype={"label": str})
    assert len(table) == 60 and table.correct.mean() == results(tmp_path / "run")["accuracy"]
    assert table.path[table.doubtful_label == 1].tolist() == ["2/odd.png"]


def test_chosen_folds_are_those_of_the_whole_run(evaluate, tmp_path):
    evaluate(*QUICK, "--only-folds", 2)
    assert results(tmp_path / "run")["protocol"] == "fold 2 of 2 stratified folds"
    one = loadmat(tmp_path / "run" / "scores.mat")["scores"]
    outcome = evaluate(*QUICK)
    assert "2 of 4 jobs" in outcome.err and "earlier-1" in outcome.err
    both = loadmat(tmp_path / "run" / "scores.mat")
    np.testing.assert_array_equal(one, both["scores"][both["folds"].ravel() == 2])
    assert "There is no fold 3" in evaluate(*QUICK, "--only-folds", 3).err


def test_finished_jobs_are_reused_and_stale_ones_never(evaluate, tmp_path):
    assert "4 of 4 jobs" in evaluate(*QUICK).err
    assert "0 of 4 jobs" in evaluate(*QUICK).err
    assert (
        "2 of 4 jobs" in evaluate(*QUICK, "--iterations", 2, "--dry-run").out
    )  # not the descriptor
    assert "4 of 4 jobs" in evaluate(*QUICK, "--seed", 1, "--dry-run").out
    write_folders(tmp_path / "data", IMAGES[:1] + 1, LABELS[:1])
    assert "4 of 4 jobs" in evaluate(*QUICK, "--dry-run").out


def test_a_member_does_not_depend_on_the_others(evaluate, tmp_path):
    evaluate(*PAPER, "--input", "raw", out="alone")
    evaluate(*PAPER, "--input", "both", out="both")
    alone, both = (loadmat(tmp_path / name / "scores.mat") for name in ("alone", "both"))
    np.testing.assert_array_equal(alone["scores"], both["methodScores"][..., 1])
    np.testing.assert_allclose(both["scores"], both["methodScores"][..., :2].sum(2))
    assert all(path.stat().st_size < 300_000 for path in (tmp_path / "both" / "jobs").iterdir())


def test_nothing_is_fitted_on_a_test_fold(evaluate, tmp_path):
    def scores(name, test_images, test_labels):
        write_folders(tmp_path / name / "train", IMAGES, LABELS)
        write_folders(tmp_path / name / "test", test_images, test_labels)
        evaluate(*QUICK, data=name, out=f"{name} run")
        return loadmat(tmp_path / f"{name} run" / "scores.mat")["scores"]

    new = stripes(seed=1)[0]
    others = np.concatenate([new[:1], 255 - new[1:] // 4])
    first, second = scores("a", new, LABELS), scores("b", others, ["2"] + ["wide"] * 17)
    np.testing.assert_allclose(first[0], second[0], 0, 1e-5)


def test_a_dry_run_writes_nothing(evaluate, tmp_path):
    out = evaluate("--preset", "paper", "--networks", "NN3,NN5", "--k", "2,3", "--dry-run").out
    assert "fold 2, NN5 hasc k=3" in out and "8 of 8 jobs" in out and "Disk:" in out
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ((*PAPER, "--k", 4), "has 3 to train on in fold 1"),
        (("--folds", 7), "6 folds at most"),
        (("--k", "x"), "k must be"),
    ],
)
def test_impossible_plans_are_refused(evaluate, tmp_path, options, message):
    outcome = evaluate(*options)
    assert outcome.status == 2 and message in outcome.err and not (tmp_path / "run").exists()


def test_a_stuck_member_is_a_warning_and_not_a_failure(evaluate, tmp_path, monkeypatch):
    monkeypatch.setattr(convergence, "_LEAST_ITERATIONS", 1)
    outcome = evaluate(*PAPER)
    summary = results(tmp_path / "run")
    assert outcome.status == 0 and f"Warning: {summary['warnings'][0]}" in outcome.err
    assert [len(job["seeds"]) for job in summary["jobs"]] == [3, 3]


def test_cnns_are_fine_tuned_and_fused(evaluate, nanni, tmp_path, monkeypatch):
    create = timm.create_model
    monkeypatch.setattr(timm, "create_model", lambda name, pretrained, **kw: create(name, **kw))
    options = (*QUICK, "--cnns", "test_resnet", "--cnn-input", "both", "--epochs", 2)
    assert evaluate(*options).status == 0
    assert {"test_resnet", "test_resnet hasc", "ensemble"} <= set(
        results(tmp_path / "run")["methods"]
    )

    nanni("train", tmp_path / "data", "--out", tmp_path / "m", *options)
    alone, together = (
        np.array(nanni("predict", tmp_path / "m", path).out.splitlines()[1].split(",")[2:], float)
        for path in (tmp_path / "data" / "2" / "0.png", tmp_path / "data")
    )
    np.testing.assert_allclose(alone, together, 0, 1e-3)


@pytest.mark.parametrize(
    ("module", "options", "extra"),
    [
        ("timm", ("--cnns", "VGG16"), "cnn"),
        ("distributed", ("--scheduler", "127.0.0.1:1"), "cluster"),
    ],
)
def test_a_missing_extra_names_the_install_command(evaluate, monkeypatch, module, options, extra):
    monkeypatch.setitem(sys.modules, module, None)
    outcome = evaluate(*options)
    assert outcome.status == 2 and f'pip install ".[{extra}]"' in outcome.err


def test_a_run_folder_of_format_1_opens_whole(evaluate, nanni, tmp_path):
    shutil.copytree(FORMAT_1 / "run", tmp_path / "run")
    assert "0 of 4 jobs" in evaluate(*PAPER, "--input", "both").err
    assert nanni("compare", tmp_path / "run", FORMAT_1 / "run").status == 0


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_names_that_are_not_utf_8_get_their_results(evaluate, nanni, tmp_path):
    name = os.fsdecode(b"caf\xe9")
    (tmp_path / "data" / "2" / "0.png").rename(tmp_path / "data" / "2" / f"0{name}.png")
    (tmp_path / "data").rename(tmp_path / name)
    assert evaluate("--networks", "none", data=name).status == 0
    assert nanni("verify", tmp_path / "run").status == 0
