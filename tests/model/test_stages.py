"""A fold is one fit, and each of its stages is computed once."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy.io import loadmat

from nanni_port import DissimilarityClassifier
from nanni_port.store.checkpoints import FileCheckpoint
from nanni_port.store.files import load_arrays, save_arrays
from tests.samples import stripes, write_folders

LAYERS = "conv9x4/8 relu pool pool fc8"
TINY = "--networks", LAYERS, "--k", 2, "--iterations", 4, "--batch-size", 6, "--device", "cpu"


@pytest.fixture
def iterations(monkeypatch):
    """One entry for each iteration that is trained."""
    seen = []
    monkeypatch.setattr(FileCheckpoint, "due", lambda checkpoint: seen.append(checkpoint.key))
    return seen


@pytest.fixture
def evaluate(nanni, tmp_path):
    write_folders(tmp_path / "data", *stripes())

    def run(*options, out="run"):
        words = "evaluate", tmp_path / "data", "--out", tmp_path / out, "--folds", 2, *TINY
        outcome = nanni(*words, *options)
        assert outcome.status == 0, outcome.err
        return loadmat(tmp_path / out / "scores.mat")["scores"]

    return run


@given(
    st.sampled_from(["quick", "paper"]),
    st.sampled_from(["plain", "brighter", "coloured"]),
    st.integers(0, 99),
)
@settings(max_examples=6, suppress_health_check=[HealthCheck.function_scoped_fixture])
def test_a_folds_scores_are_those_of_train_and_test(nanni, tmp_path_factory, preset, test, seed):
    """A test fold that is brighter, or in colour, would give the whole set another format."""
    folder, (images, labels) = tmp_path_factory.mktemp("fold"), stripes(9, seed=seed)
    folds, images = np.arange(27) % 3 + 1, np.stack([images * np.uint16(15)] * 3, axis=3)
    if test != "plain":
        images[1, :9, :9, : 3 if test == "brighter" else 1] = 7000
    tested, options = folds == 2, ("--preset", preset, "--seed", seed, *TINY)
    if preset == "paper":  # it seeds each of several folds apart
        folds = np.where(tested, "test", "train")
    np.savez(folder / "all.npz", images=images, labels=labels, folds=folds)
    options, only = (*options, "--out"), ("--only-folds", 2 if preset == "quick" else 1)
    for name, rows in (("train", ~tested), ("test", tested)):
        np.savez(folder / f"{name}.npz", images=images[rows], labels=labels[rows])
    nanni("evaluate", folder / "all.npz", *only, *options, folder / "a")
    nanni("train", folder / "train.npz", *options, folder / "model")
    nanni("test", folder / "model", folder / "test.npz", "--out", folder / "b")
    fold, apart = (
        np.genfromtxt(folder / name / "predictions.csv", delimiter=",")[1:, 5:-1] for name in "ab"
    )
    assert not np.isnan(fold).any()  # the probabilities are among them
    np.testing.assert_array_equal(fold, apart)


@pytest.mark.parametrize("preset", ["quick", "paper"])
def test_another_classifier_clustering_or_fusion_trains_no_network(evaluate, iterations, preset):
    first, rule = evaluate("--preset", preset), "sum" if preset == "quick" else "weighted"
    changes = [("--svm-gamma", 2), ("--clustering", "fcm"), ("--fusion", rule, "--svm-c", 1)]
    defaults = "--learning-rate", 1.5e-4 if preset == "quick" else 1e-4, "--grad-decay", 0.9
    assert iterations
    iterations.clear()
    *changed, same = (evaluate("--preset", preset, *each) for each in (*changes, defaults))
    assert (
        not iterations and (same == first).all() and all((each != first).any() for each in changed)
    )
    fresh = evaluate("--preset", preset, *changes[1], out="fresh")
    np.testing.assert_array_equal(changed[1], fresh)


def test_the_largest_stages_go_first_when_the_disk_is_short(evaluate, iterations, tmp_path):
    evaluate("--preset", "paper", "--keep-gb", 20e-6)
    kept = list((tmp_path / "run" / "stages").iterdir())
    assert [path.suffix for path in kept].count(".space") == 2  # the calibration runs' are small
    assert sum(path.stat().st_size for path in kept) <= 20_000


def test_a_stopped_calibration_run_goes_on(nanni, tmp_path, monkeypatch):
    def due(checkpoint):
        steps.append(checkpoint.key)
        if len(steps) == 12 + 3 + 2:
            raise KeyboardInterrupt
        return True

    steps = []
    write_folders(tmp_path / "data", *stripes())
    words = "train", tmp_path / "data", *TINY, "--iterations", 12, "--out"
    nanni(*words, tmp_path / "unbroken")
    monkeypatch.setattr(FileCheckpoint, "due", due)
    assert [nanni(*words, tmp_path / "m").status for _ in range(2)] == [130, 0]
    assert len(steps) == 12 + 3 * 3 + 1
    assert (tmp_path / "m").read_bytes() == (tmp_path / "unbroken").read_bytes()


def test_a_later_fold_joins_the_earlier_ones(evaluate):
    first, both = evaluate("--only-folds", 1), evaluate("--only-folds", 2)
    assert (len(first), len(both)) == (9, 18)
    assert len(evaluate("--only-folds", 2, "--seed", 1)) == 9


def test_repeats_train_again_on_the_same_folds(evaluate, tmp_path):
    np.testing.assert_array_equal(evaluate(), evaluate("--repeats", 3))
    summary = json.loads((tmp_path / "run" / "results.json").read_text())
    seeds = [job["seeds"][0] for job in summary["jobs"] if job["seeds"] and job["fold"] == 1]
    assert len(set(seeds)) == len(summary["repeats"]["accuracies"]) == 3


class TestFrom:
    @pytest.fixture
    def train(self, nanni, tmp_path):
        def run(data, out, *options):
            return nanni("train", tmp_path / data, "--out", tmp_path / out, *options)

        write_folders(tmp_path / "old", *stripes(6, ["a", "b"]))
        return run

    @pytest.mark.parametrize("preset", ["quick", "paper"])
    def test_a_class_is_added_on_the_same_network(self, train, nanni, tmp_path, iterations, preset):
        train("old", "first", *TINY, "--preset", preset)
        write_folders(tmp_path / "new", *stripes(6, list("abc"), seed=1))
        iterations.clear()
        assert train("new", "second", "--from", tmp_path / "first").status == 0
        old, new = (DissimilarityClassifier.load(tmp_path / name) for name in ("first", "second"))
        weights = [next(each.members_[0].space.network.parameters()) for each in (old, new)]
        assert not iterations and weights[0].equal(weights[1])
        assert new.predict_proba(stripes(1, list("abc"), seed=2)[0]).shape == (3, 3)
        for data in ("old", "new"):
            tested = nanni("test", tmp_path / "second", tmp_path / data, "--out", tmp_path / "run")
            assert tested.status == 2 and "copies of training samples" in tested.err

    def test_samples_that_the_network_saw_calibrate_nothing(self, train, tmp_path):
        train("old", "first", *TINY)
        train("old", "second", "--from", tmp_path / "first", "--svm-c", 3)
        old, new = (DissimilarityClassifier.load(tmp_path / name) for name in ("first", "second"))
        assert new.ensemble_.fusion.temperature == pytest.approx(old.ensemble_.fusion.temperature)

    def test_an_option_of_training_is_refused(self, train, tmp_path):
        train("old", "first", "--networks", "none")
        refused = train("old", "second", "--from", tmp_path / "first", "--iterations", 9)
        assert refused.status == 2 and "--iterations cannot change" in refused.err


@pytest.mark.parametrize(
    "edit",
    [
        lambda meta: meta["members"][0].update(network="timm/vit_gigantic_patch14_clip_224"),
        lambda meta: meta["members"][0].update(network="conv3x999999999 fc999999999"),
        lambda meta: meta["members"][0].update(type="x"),
        lambda meta: meta.update(classes=["a"]),
        lambda meta: meta.pop("sample_format"),
        lambda meta: meta["fusion"].update(weights=[float("nan"), 1]),
    ],
)
def test_an_edited_model_is_one_message(nanni, tmp_path, saved, edit):
    arrays, meta = load_arrays(saved, "model")
    edit(meta)
    save_arrays(tmp_path / "edited", "model", arrays, meta)
    outcome = nanni("predict", tmp_path / "edited", *write_folders(tmp_path, *stripes(1, ["a"])))
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "m"
    DissimilarityClassifier(networks=LAYERS, iterations=0).fit(*stripes()).save(path)
    return path


@pytest.mark.parametrize(
    ("model", "status"), [("format2/quick", 0), ("format2/paper", 0), ("format1/model", 2)]
)
def test_a_released_model_lends_its_networks_if_it_knows_its_samples(
    nanni, tmp_path, model, status
):
    write_folders(tmp_path / "data", *stripes(4, ["a", "b"], seed=1))
    start = Path(__file__).parents[1] / f"{model}.safetensors"
    assert (
        nanni("train", tmp_path / "data", "--from", start, "--out", tmp_path / "m").status == status
    )
