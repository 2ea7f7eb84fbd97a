import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from nanni_port.cli import main
from nanni_port.engine import provenance
from nanni_port.engine.adam import Adam
from nanni_port.experiment import splits
from nanni_port.model import fitting
from nanni_port.model.classifiers import RbfSvm, Ridge
from nanni_port.model.members import DescriptorMember
from nanni_port.model.space import Space
from nanni_port.toolbox.clustering import Clusterer
from tests.samples import stripes, write_folders

TINY = "--networks", "conv9x4/8 relu pool pool fc8", "--k", "2", "--iterations", "4"
TINY += "--batch-size", "6", "--device", "cpu", "--threads", "1"
RECORDS = sorted(Path(__file__).parents[2].glob("reference/reproductions/*"))


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """Data, and a run and a model of each preset."""
    folder = tmp_path_factory.mktemp("verify")
    write_folders(folder / "data", *stripes())
    for preset in ("paper", "quick"):
        words = [str(folder / "data"), "--preset", preset, *TINY, "--out"]
        assert main(["evaluate", *words, str(folder / preset), "--folds", "2"]) == 0
        assert main(["train", *words, str(folder / f"{preset}.model")]) == 0
    return folder


def altered(monkeypatch, owner, name, change):
    original = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *args, **options: change(original(*args, **options)))


def moved(classifier):
    return classifier._replace(intercepts=classifier.intercepts + 1e-9)


def elsewhere(monkeypatch):
    monkeypatch.setitem(provenance.versions(), "torch", "1.0")


@pytest.mark.parametrize("name", ["paper", "quick", "paper.model", "quick.model"])
def test_the_same_code_gives_the_same_bits(nanni, made, tmp_path, name):
    threads = ("--threads", 3) if "paper" in name else ()  # quick takes the recorded number
    options = "--data", made / "data", "--junit", tmp_path / "x.xml", "--device", "cpu", *threads
    outcome = nanni("verify", made / name, *options)
    assert outcome.status == 0 and "bit for bit, 4 of 4" in outcome.out, outcome
    assert "\nThe same." in outcome.out
    cases = ElementTree.parse(tmp_path / "x.xml").findall(".//testcase")
    assert {"samples", "network", "prototypes", "space", "head", "fusion"} <= {
        case.get("name") for case in cases
    }


PLANTED = {
    "folds": (splits, "stratified_splits", lambda found: found[::-1]),
    "prototypes": (Clusterer, "centroids", lambda cells: [cell + 1 for cell in cells]),
    "space": (Space, "features", lambda features: features * 1.001),
    "head": (RbfSvm, "fit", moved),
    "fusion": (fitting, "plain_sum", lambda fusion: fusion._replace(offset=0.01)),
}


@pytest.mark.parametrize("stage", PLANTED)
def test_a_change_in_a_stage_is_named(nanni, made, tmp_path, monkeypatch, stage):
    altered(monkeypatch, *PLANTED[stage])
    outcome = nanni("verify", made / "paper", "--junit", tmp_path / "x.xml", "--device", "cpu")
    assert outcome.status == 1 and f"first stage that differs is {stage} " in outcome.out
    assert stage == "folds" or "by" in outcome.out.partition("first stage")[2]
    assert len(ElementTree.parse(tmp_path / "x.xml").findall(".//failure")) == 1


@pytest.mark.parametrize("preset", ["paper", "quick"])
def test_a_change_in_training_stops_it_at_once(nanni, made, monkeypatch, preset):
    steps, step = [], Adam.step
    monkeypatch.setattr(Adam, "step", lambda adam, n: steps.append(n) or (n != 2 and step(adam, n)))
    outcome = nanni("verify", made / preset, "--device", "cpu")
    assert outcome.status == 1 and "differs is network" in outcome.out and max(steps) <= 3


@pytest.mark.parametrize("change", ["pixel", "label"])
def test_changed_data_is_named(nanni, made, tmp_path, change):
    shutil.copytree(made / "data", tmp_path / "data")
    images, labels = stripes()
    if change == "pixel":
        images[0, 5, 5] += 50
        write_folders(tmp_path / "data", images[:1], labels[:1])
    else:
        (tmp_path / "data/2/0.png").rename(tmp_path / "data/10/0.png")
    outcome = nanni("verify", made / "paper", "--data", tmp_path / "data")
    assert outcome.status == 1 and "in the data: 1 " in outcome.out and "2/0.png" in outcome.out


def test_on_another_machine_only_what_is_stable_is_demanded(nanni, made, monkeypatch):
    elsewhere(monkeypatch)
    altered(monkeypatch, Ridge, "fit", moved)
    outcome = nanni("verify", made / "quick", "--device", "cpu")
    assert outcome.status == 0 and "within the bounds" in outcome.out
    assert "in the libraries: torch" in outcome.out
    altered(monkeypatch, DescriptorMember, "features", lambda features: features[:, ::2])
    outcome = nanni("verify", made / "quick", "--device", "cpu")
    assert outcome.status == 1 and "differs is scores" in outcome.out


def test_a_model_is_checked_without_its_data(nanni, made, monkeypatch):
    assert nanni("verify", made / "quick.model").status == 0
    altered(monkeypatch, Space, "features", lambda features: 1 - features)
    assert "differs is space" in nanni("verify", made / "quick.model").out


def test_a_run_of_nanni_test_is_verified(nanni, made, tmp_path):
    write_folders(tmp_path / "new", *stripes(seed=1))
    nanni("test", made / "paper.model", tmp_path / "new", "--out", tmp_path / "run")
    assert nanni("verify", tmp_path / "run").status == 0


def test_it_stops_in_time_and_says_so(nanni, made):
    outcome = nanni("verify", made / "paper", "--minutes", 0)
    assert (
        outcome.status == 0 and "as far as it got" in outcome.out and "network" not in outcome.out
    )


def test_what_cannot_be_checked_has_status_2(nanni, made, tmp_path):
    shutil.copytree(made / "paper", tmp_path / "run")
    summary = json.loads((tmp_path / "run/results.json").read_text())
    summary["source"]["data"] = ["gone"]
    (tmp_path / "run/results.json").write_text(json.dumps(summary))
    old = Path(__file__).parents[1] / "format2"
    for path in (tmp_path / "run", tmp_path, old / "run", old / "quick.safetensors"):
        assert nanni("verify", path).status == 2


@pytest.mark.parametrize("record", RECORDS, ids=lambda path: path.name)
def test_a_shipped_record_is_recounted(nanni, record, tmp_path):
    assert nanni("verify", record).status == 0
    shutil.copytree(record, tmp_path / "record")
    summary = json.loads((record / "results.json").read_text())
    next(iter(summary["methods"].values()))["accuracy"] += 1e-4
    (tmp_path / "record/results.json").write_text(json.dumps(summary))
    assert "differs is figures" in nanni("verify", tmp_path / "record").out


def test_a_kept_folder_records_what_really_computed_it(nanni, made, tmp_path, monkeypatch):
    shutil.copytree(made / "paper", tmp_path / "run")
    real = provenance.versions()["torch"]
    elsewhere(monkeypatch)
    words = "evaluate", made / "data", "--preset", "paper", *TINY, "--folds", 2
    assert "2 of the 2 jobs were computed" in nanni(*words, "--out", tmp_path / "run").err
    assert json.loads((tmp_path / "run/results.json").read_text())["versions"]["torch"] == real

    nanni(*words, "--out", tmp_path / "run", "--clustering", "fcm")
    summary = json.loads((tmp_path / "run/results.json").read_text())
    stages = summary["jobs"][0]["stages"].values()
    assert [summary["machines"][n]["versions"]["torch"] for (n,) in stages] == [real, "1.0", "1.0"]


def test_runs_are_compared_by_a_paired_test(nanni, made, tmp_path):
    outcome = nanni("compare", made / "paper", made / "quick", "--json", tmp_path / "x.json")
    found = json.loads((tmp_path / "x.json").read_text())
    a, b = (json.loads((made / each / "results.json").read_text()) for each in ("paper", "quick"))
    assert outcome.status == 1 and "points of accuracy" in outcome.out
    assert found["difference"] == pytest.approx(a["accuracy"] - b["accuracy"])
    assert found["interval"][0] < found["difference"] < found["interval"][1] and 0 < found["p"] <= 1
    rows = "--methods", "HASC descriptor,ensemble"
    assert "HASC descriptor minus" in nanni("compare", made / "quick", made / "quick", *rows).out


@pytest.mark.parametrize(
    ("format", "shown"),
    [("csv", "'=a_b|c&"), ("markdown", r"=a\_b\|c\&"), ("latex", r"=a\_b\textbar{}c\&")],
)
def test_a_table_keeps_names_as_text(nanni, made, tmp_path, monkeypatch, format, shown):
    shutil.copytree(made / "quick", tmp_path / "=a_b|c&")
    monkeypatch.chdir(tmp_path)
    out = nanni("table", "=a_b|c&", *RECORDS, "--format", format).out
    accuracy = json.loads((made / "quick/results.json").read_text())["accuracy"]
    assert shown in out and f"{100 * accuracy:.2f}" in out


def test_the_report_cites_what_the_run_used(made):
    pages = [(made / name / "report.html").read_text("utf-8") for name in ("paper", "quick")]
    assert ["@article{chang2011" in page for page in pages] == [True, False]
    assert all("[sanbiagio2013]" in page for page in pages)
