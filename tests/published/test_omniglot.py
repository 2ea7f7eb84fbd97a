import gzip
import json

import numpy as np
import pytest
import torch
from scipy.io import loadmat

from nanni_port.engine.adam import Adam
from nanni_port.errors import InputError
from nanni_port.experiment.measures import accuracy
from nanni_port.io.dataset import Dataset
from nanni_port.io.images import FileImages, Loaded
from nanni_port.oneshot.episodes import Episodes
from nanni_port.oneshot.ink import as_drawings
from nanni_port.oneshot.model import OneShotModel
from nanni_port.oneshot.omniglot import read_runs
from nanni_port.oneshot.presets import PRESETS, objective_for
from nanni_port.oneshot.scorers import hausdorff_scores
from nanni_port.published import omniglot as chapter
from nanni_port.store.checkpoints import FileCheckpoint
from nanni_port.training.objective import Attempt
from tests.samples import write_folders


def scribbles(alphabets, characters):
    """Two drawings of each character: random blocks, the second shifted."""
    random = np.random.default_rng(list(alphabets.encode()))
    names = [f"{alphabet}/c{i}" for alphabet in alphabets for i in range(characters)]
    blocks = [np.pad(np.kron(random.random((5, 5)) < 0.4, np.ones((4, 4))), 4) for _ in names]
    images = [np.uint8(255 - 255 * np.roll(block, shift)) for block in blocks for shift in (0, 1)]
    return images, np.repeat(names, 2)


def dataset(alphabets, characters):
    images, labels = scribbles(alphabets, characters)
    return Dataset(FileImages(Loaded(str(i), image) for i, image in enumerate(images)), labels)


@pytest.fixture
def steps(monkeypatch):
    """The number of each step that is trained."""
    seen, step = [], Adam.step
    monkeypatch.setattr(Adam, "step", lambda self, i: seen.append(i) or step(self, i))
    return seen


def test_the_rate_falls_twice_to_a_fifth():
    rate = objective_for("paper", 10, 2, 0.25).optimiser(OneShotModel()).rate
    assert [rate(step) for step in range(1, 11)] == [0.25] * 7 + [0.05] * 2 + [0.01]


def test_a_stopped_run_goes_on_to_the_same_losses(nanni, tmp_path, monkeypatch, steps):
    def run(out):
        options = "--out", tmp_path / out, "--iterations", 3, "--trials", 8
        return nanni("reproduce", "omniglot", tmp_path, *options).status

    def save_and_stop(checkpoint, tensors):
        save(checkpoint, tensors)
        raise KeyboardInterrupt

    monkeypatch.setattr(chapter, "find_mnist", lambda: None)
    monkeypatch.setattr("nanni_port.oneshot.objective.OneShotObjective.seconds", lambda *_: 1.0)
    write_folders(tmp_path / "images_background", *scribbles("ab", 3))
    write_folders(tmp_path / "images_evaluation", *scribbles("xy", 10))
    with monkeypatch.context() as patch:
        save = FileCheckpoint.save
        patch.setattr(FileCheckpoint, "due", lambda _: True)
        patch.setattr(FileCheckpoint, "save", save_and_stop)
        assert run("stopped") == 130
    assert (run("stopped"), steps.copy(), run("unbroken")) == (0, [1, 2, 3], 0)
    assert (run("stopped"), steps) == (0, [1, 2, 3] * 2)  # a finished training is kept
    files = (tmp_path / out / "results.json" for out in ("stopped", "unbroken"))
    digests = [json.loads(file.read_text())["training"]["digests"] for file in files]
    assert digests[0] == digests[1] and {"pixels", "weights 0", "weights 3"} <= set(digests[0])
    resumed, whole = (loadmat(tmp_path / out / "scores.mat") for out in ("stopped", "unbroken"))
    assert resumed["losses"].size == 3 and (resumed["losses"] == whole["losses"]).all()


@pytest.mark.parametrize(("given", "step"), [(None, PRESETS["paper"].learning_rate), (6e-5, 6e-5)])
def test_adams_first_step_is_the_learning_rate(given, step):
    images, labels = scribbles("a", 3)
    objective, attempt = objective_for("paper", 1, 2, given), Attempt(0, torch.device("cpu"))
    trained = objective.fit(as_drawings(images, False), labels, attempt)
    weight, before = (model.head.dense[-1].weight for model in (trained, OneShotModel()))
    assert (weight - before).abs().max().item() == pytest.approx(step, rel=0.01)


@pytest.mark.parametrize("rate", [0, -1e-5, np.nan, np.inf])
def test_a_learning_rate_must_be_positive(rate):
    with pytest.raises(InputError, match="must be a number, above 0"):
        objective_for("paper", learning_rate=rate)


def test_an_alphabets_trials_offer_all_its_characters():
    data = dataset("ab", 11)
    episodes = chapter.omniglot_tasks(data, 40, 0).tasks["b"]
    offered = data.labels[episodes.support[..., 0]]
    assert all(set(row) == {f"b/c{i}" for i in range(11)} for row in offered)
    assert (offered[np.arange(10), episodes.answers] == data.labels[episodes.queries]).all()


def test_mnist_is_read_or_refused(tmp_path):
    table = np.random.default_rng(0).integers(256, size=(210, 785))
    table[:, -1] = np.arange(210) % 10
    np.savetxt(path := tmp_path / "digits.csv.gz", table, "%d", ",")
    found = chapter.mnist_tasks(path, 5, 0)
    assert found.tasks["MNIST, 20 shots"].support.shape == (5, 10, 20)
    np.testing.assert_array_equal(found.images[3].ravel(), table[3, :-1])
    text = gzip.decompress(path.read_bytes()).decode()
    for wrong in ("label,pixel\n" + text, text.partition("\n")[2], "1,2\n"):
        (tmp_path / "wrong.csv").write_text(wrong)
        with pytest.raises(InputError, match="is not MNIST"):
            chapter.mnist_tasks(tmp_path / "wrong.csv", 5, 0)


def test_the_hausdorff_distance_is_the_larger_mean_and_ignores_position():
    dot, shifted, dash = np.full((3, 9, 9), 255)
    dot[1, 1] = shifted[6, 4] = dash[4, 2:7] = 0
    episodes = Episodes(np.array([0]), np.array([[[1], [2]]]), np.array([0]))
    np.testing.assert_allclose(hausdorff_scores([dot, shifted, dash], episodes), [[0, -6 / 5]])


def test_lakes_baseline_makes_his_155_errors(external):
    images, episodes = read_runs(external / "data/omniglot/all_runs.zip")
    assert (
        accuracy(hausdorff_scores(images, episodes), episodes.answers) == 245 / 400
    )  # 38.8% wrong


def test_the_command_scores_the_recipe_beside_the_shipped_model(nanni, tmp_path, monkeypatch):
    monkeypatch.setattr(chapter, "find_mnist", lambda: None)
    monkeypatch.setattr("nanni_port.oneshot.objective.OneShotObjective.seconds", lambda *_: 1.0)
    write_folders(tmp_path / "images_background", *scribbles("ab", 3))
    write_folders(tmp_path / "images_evaluation", *scribbles("xy", 10))
    options = "--out", tmp_path / "run", "--iterations", 1, "--trials", 8, "--learning-rate", 6e-5
    outcome = nanni("reproduce", "omniglot", tmp_path, *options)
    assert "80.50" in outcome.out
    assert "MNIST is left out" in outcome.err and "has 12 drawings" in outcome.err
    summary = json.loads((tmp_path / "run/results.json").read_text())
    assert next(iter(summary)) == "accuracy" and summary["headline"].startswith(chapter.RECIPE)
    assert (summary["training"]["steps"], summary["training"]["characters"]) == (1, 6)
    assert summary["methods"]["shipped model: 20-way one-shot"]["accuracy"] > 0.5
    settings = OneShotModel.load(tmp_path / "run/model.safetensors").settings
    assert settings["iterations"] == 1
    assert settings["learning_rate"] == summary["training"]["learning_rate"] == 6e-5

    outcome = nanni("reproduce", "omniglot", tmp_path / "images_background", *options)
    assert outcome.status == 2 and "both trained and tested" in outcome.err
