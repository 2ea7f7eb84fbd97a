import json
import sys
from unittest.mock import Mock

import numpy as np
import pytest
from sklearn.model_selection import StratifiedKFold

from nanni_port.experiment.methods import methods_of
from nanni_port.io.options import DEFAULTS
from nanni_port.model.cost import Cost
from nanni_port.model.members.siamese import SiameseMember
from nanni_port.model.recipe import make_recipe
from nanni_port.published.datasets import SETS
from nanni_port.published.figures import figures
from nanni_port.published.reproduction import Reproduction
from tests.samples import PAPER, stripes, write_folders


def touch(root, names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def test_the_publishers_layouts_give_the_papers_counts(tmp_path):
    layouts = {
        "inflar": [f"FRAMES/Fold{f}/{c}/{i}.jpg" for f in "123" for c in "BISU" for i in range(60)],
        "rpe": ["RPE_dataset/Images/1_00009.tif"]
        + [
            f"RPE_dataset/Subwindows/1_00009_{i:03}_{c}_1.tif"
            for c, n in enumerate((216, 547, 949, 150), 1)
            for i in range(n)
        ],
        "cat": [
            f"NAYA_DATA_AUG1X/c{i % 10}/{i}{twin}.mp3"
            for i in range(2962)
            for twin in ("", "_aug1(1)")
        ],
    }
    for name, files in layouts.items():
        touch(tmp_path / name, files)
        assert SETS[name].differences(SETS[name].read(tmp_path / name, DEFAULTS)) == []
    (tmp_path / "inflar/FRAMES/Fold1/B/0.jpg").unlink()
    differences = SETS["inflar"].differences(SETS["inflar"].read(tmp_path / "inflar", DEFAULTS))
    assert differences[0] == "samples: found 719, the paper has 720"


@pytest.mark.parametrize("seed", [0, 5])
def test_cats_twins_give_the_same_folds_however_they_are_laid_out(tmp_path, seed):
    clips = [
        f"{c}_Aug/{'cC'[i % 2]}at{i}_aug1(1).mp3" for c in ("a b", "a", "B") for i in range(12)
    ]
    touch(tmp_path / "merged", clips)
    touch(
        tmp_path / "mirror",
        [f"data/{('test', 'train')[i % 4 > 0]}/{c}" for i, c in enumerate(clips)],
    )
    labels = [clip.partition("/")[0] for clip in sorted(clips)]
    expected = StratifiedKFold(10, shuffle=True, random_state=seed).split(labels, labels)
    expected = [test.tolist() for _, test in expected]
    for layout in ("merged", "mirror"):
        data = SETS["cat"].read(tmp_path / layout, DEFAULTS, seed)
        assert ["/".join(name.split("/")[-2:]) for name in data.names] == sorted(clips)
        assert data.labels.tolist() == labels
        assert [test.tolist() for _, test in data.splits] == expected
        assert "36 clips are altered twins, and not the paper's files" in SETS["cat"].differences(
            data
        )


def test_lar_has_the_same_folds_in_each_layout(tmp_path):
    classes = ("He", "Hbv", "Le", "IPCL")
    patches = [(f"{classes[i // 110 % 4]}/cropped{i + 1}.png", i // 440 + 1) for i in range(1320)]
    touch(tmp_path / "classes", [name for name, _ in patches])
    touch(tmp_path / "release", [f"laryngeal dataset/FOLD {fold}/{name}" for name, fold in patches])
    for layout in ("classes", "release"):
        data = SETS["lar"].read(tmp_path / layout, DEFAULTS)
        assert ["/".join(name.split("/")[-2:]) for name in data.names] == [n for n, _ in patches]
        assert [test.tolist() for _, test in data.splits] == np.arange(1320).reshape(3, -1).tolist()
        assert SETS["lar"].differences(data) == []
    rows = [f"{name},{name.partition('/')[0]},{i % 3}" for i, (name, _) in enumerate(patches)]
    (tmp_path / "classes/folds.csv").write_text("\n".join(["path,label,fold", *rows]))
    assert SETS["lar"].read(tmp_path / "classes", DEFAULTS).splits[0][1][:2].tolist() == [0, 3]


def test_the_real_samples_are_read(external):
    windows = SETS["rpe"].read(external / "data" / "rpe_sample", DEFAULTS)
    assert sorted(windows.labels) == ["1", *["3"] * 7, "4"]
    assert SETS["lar"].differences(SETS["lar"].read(external / "data" / "lar", DEFAULTS)) == []
    cats = SETS["cat"].read(external / "data" / "catsound_sample", DEFAULTS)
    assert (len(cats), len(cats.classes), cats.images[0].shape) == (50, 10, (224, 224))


def test_every_published_row_has_its_members(tmp_path):
    (tmp_path / "weights.mat").touch()
    recipe = make_recipe(
        "paper", networks="F_NN8", input="both", cnns="eCNN", places365=tmp_path / "weights.mat"
    )
    methods = methods_of(recipe.members)
    assert {figure.row for figure in figures() if not figure.is_quoted} <= set(methods)
    sizes = {
        "NN1 raw": 4,
        "F_NN4 hasc": 16,
        "F_NN8 raw": 32,
        "F_NN6 hasc + F_NN6 raw": 48,
        "F_NN6 hasc + eCNN": 28,
    }
    assert {name: len(methods[name]) for name in sizes} == sizes
    assert "eCNN (three networks)" in methods_of(make_recipe("paper", cnns="eCNN").members)
    assert len(Reproduction(SETS["rpe"]).published_members(recipe)) == 32 + 8 + 4


@pytest.mark.parametrize(
    ("name", "changes", "differences", "interval", "verdict"),
    [
        ("inflar", {}, [], (0.77, 0.82), "consistent"),
        ("inflar", {"seed": 3}, [], (0.70, 0.79), "below published"),
        ("inflar", {}, [], (0.80, 0.85), "above published"),
        ("inflar", {"iterations": 2999}, [], (0.77, 0.82), None),
        ("inflar", {"k": "15,30"}, [], (0.77, 0.82), None),
        ("inflar", {"precision": "tf32"}, [], (0.77, 0.82), None),
        ("inflar", {}, ["samples"], (0.77, 0.82), None),
        ("inflar", {"svm_c": 1}, [], (0.77, 0.82), None),
        ("cat", {}, [], (0.77, 0.82), None),
        ("birdz", {}, [], (0.9, 0.99), None),
    ],
)
def test_only_the_papers_own_settings_and_data_get_a_verdict(
    name, changes, differences, interval, verdict
):
    recipe = make_recipe("paper", networks="NN3", **changes)
    measured = {"NN3 hasc": {"accuracy": np.mean(interval), "interval": interval}}
    compared = Reproduction(SETS[name], differences).compared(recipe, recipe.members, measured)
    assert [row["verdict"] for row in compared["rows"]] == [verdict]
    assert any("C 1000" in line for line in compared["assumptions"]) == ("svm_c" not in changes)


def test_reproduce_prints_published_beside_obtained(nanni, tmp_path):
    for fold in (1, 2, 3):
        images, labels = stripes(2, tuple("BISU"), seed=fold)
        write_folders(tmp_path / "FRAMES" / f"Fold{fold}", images, labels, ".jpg")
    outcome = nanni(
        "reproduce",
        "inflar",
        tmp_path / "FRAMES",
        "--out",
        tmp_path / "run",
        *PAPER,
        "--only-folds",
        "3,1",
    )
    assert "found 24, the paper has 720" in outcome.err
    assert "79.44" in outcome.out and "No verdict: settings differ" in outcome.out
    summary = json.loads((tmp_path / "run" / "results.json").read_text())
    assert summary["protocol"] == "folds 1, 3 of 3 given splits"
    assert "only folds 1, 3 ran" in summary["reproduction"]["no_verdict_because"]
    assert (
        summary["reproduction"]["rows"][0]["obtained"] == summary["methods"]["NN3 hasc"]["accuracy"]
    )
    assert "79.44" in (tmp_path / "run" / "report.html").read_text(encoding="utf-8")


def test_lars_figure_stands_beside_resnet_with_what_differs():
    recipe = make_recipe("paper", **SETS["lar"].rows, **SETS["lar"].options)
    measured = {"resnet50.tv_in1k": {"accuracy": 0.9, "interval": (0.86, 0.93)}}
    compared = Reproduction(SETS["lar"]).compared(recipe, recipe.members, measured)
    assert [(row["published"], row["verdict"]) for row in compared["rows"]] == [(0.8705, None)]
    assert compared["no_verdict_because"] == list(SETS["lar"].obstacles)
    shorter = make_recipe("paper", **SETS["lar"].rows, augment_cnns=True)
    assert "settings differ from the paper's: epochs" in Reproduction(SETS["lar"]).obstacles(
        shorter
    )


@pytest.mark.parametrize(
    ("arguments", "members", "workload"),
    [
        ("lar", ["resnet50.tv_in1k raw"], (3, 4, 880, 440)),
        ("LAR --networks NN3 --k 15", ["NN3 hasc k=15", "resnet50.tv_in1k raw"], (3, 4, 880, 440)),
        ("lar --preset quick", ["MultiScale raw k=15", "resnet50.tv_in1k raw"], (3, 4, 880, 440)),
        ("cat absent --networks NN3", ["NN3 hasc k=15", "NN3 raw k=60"], (1, 10, 2666, 296)),
        ("birdz --preset quick --k 5", ["MultiScale raw k=5"], (1, 12, 2791, 310)),
        ("rpe", ["NN1 hasc k=15", "VGG19 raw"], (3, 4, 1676, 186)),
    ],
)
def test_a_dry_run_needs_no_data(nanni, tmp_path, monkeypatch, arguments, members, workload):
    """``members`` are the first that would run, and the last."""
    asked = set()

    def costs_of(members, workload):
        asked.add(workload[:4])
        return [Cost(60)] * len(members)

    monkeypatch.setattr("nanni_port.model.executor.costs_of", costs_of)
    options = "--out", tmp_path / "run", "--dry-run", "--only-folds", 2, "--device", "cpu"
    out = nanni("reproduce", *arguments.split(), *options).out
    jobs = [line.split("  ")[0] for line in out.splitlines() if line.startswith("fold ")]
    assert [jobs[0], jobs[-1]][: len(members)] == [f"fold 2, {member}" for member in members]
    assert asked == {workload} and not (tmp_path / "run").exists()


def test_a_dry_run_prints_its_plan_and_each_time_before_the_next(nanni, tmp_path, monkeypatch):
    costs = Mock(side_effect=[Cost(7200), KeyboardInterrupt])
    monkeypatch.setattr(SiameseMember, "cost", costs)
    out = nanni("reproduce", "cat", "--networks", "NN3,NN5", "--out", tmp_path, "--dry-run").out
    assert "160 of 160 jobs" in out and out.count("2.0 h") == 4 and "NN5 hasc k" not in out


def test_a_dry_run_names_a_missing_extra(nanni, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "timm", None)
    outcome = nanni("reproduce", "inflar", "--out", tmp_path, "--dry-run")
    assert outcome.status == 2 and 'pip install ".[cnn]"' in outcome.err


@pytest.mark.parametrize("name", [*SETS, "brodatz", "omniglot"])
def test_a_real_run_needs_its_data(nanni, tmp_path, name):
    outcome = nanni("reproduce", name, "--out", tmp_path / "run")
    assert outcome.status == 2 and "PATH" in outcome.err and not (tmp_path / "run").exists()


def test_audit(nanni):
    out = nanni("audit").out
    for finding in (
        "NN1: every layer's learnables agree",
        "NN5: the table has 10,390,144 learnables, the code 5,147,328",
        "84.80 in Table 2, 84.00 in Table 4",
        "26 of 28 are multiples of 1/720",
        "All 28 are multiples of 1/295",
        "0.0625 one-sided",
    ):
        assert finding in out
