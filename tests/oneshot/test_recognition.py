"""The shipped model, on letters that this file draws."""

import csv
import io
import json

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw

from nanni_port import OneShotClassifier
from nanni_port.errors import InputError
from nanni_port.experiment.oneshot import evaluate_runs
from nanni_port.networks.orientations import oriented
from nanni_port.oneshot.model import OneShotModel
from nanni_port.oneshot.omniglot import read_runs
from nanni_port.oneshot.presets import PRESETS
from tests.samples import write_folders

LETTERS = {
    "L": [(2, 1), (2, 9), (8, 9)],
    "M": [(1, 9), (2, 1), (5, 6), (8, 1), (9, 9)],
    "O": [(5, 1), (2, 3), (2, 7), (5, 9), (8, 7), (8, 3), (5, 1)],
    "V": [(1, 1), (5, 9), (9, 1)],
    "Z": [(1, 1), (9, 1), (1, 9), (9, 9)],
}
NAMES = list(LETTERS)


def written(seed, size=(105, 105), pen=3, paper=255, ink=0):
    random, images = np.random.default_rng(seed), []
    for points in LETTERS.values():
        image = Image.new("L" if np.isscalar(paper) else "RGB", size, paper)
        line = (np.array(points) + random.normal(0, 0.3, (len(points), 2)) + 1) * min(size) / 12
        ImageDraw.Draw(image).line([*map(tuple, line)], ink, pen)
        images.append(np.asarray(image))
    return images


@pytest.fixture(scope="module")
def classifier():
    return OneShotClassifier().fit(written(0), NAMES)


def photographed(image):
    light = np.linspace(0.45, 0.9, image.shape[1])
    return image * light + np.random.default_rng(0).normal(20, 4, image.shape)


@pytest.mark.parametrize(
    "queries",
    [
        written(1),
        written(2, paper=0, ink=255),
        written(3, (28, 28), 2),
        written(4, (1500, 900), 4),
        written(5, (300, 300), 28),
        written(6, paper=(250, 240, 200), ink=(30, 60, 200)),
        [image / 255 for image in written(7)],
        [photographed(image) for image in written(8, (200, 200), 5, ink=90)],
    ],
    ids=["plain", "light on dark", "tiny", "hairline", "bold", "colour", "0-1", "unevenly lit"],
)
def test_drawings_are_recognised_however_they_are_made(classifier, queries):
    assert classifier.predict(queries).tolist() == NAMES


def test_scores_are_those_of_each_pair_through_both_twins(classifier):
    model, queries = classifier.model_, written(1)
    first, second = (torch.tensor(model.drawings(each)).float() for each in (queries, written(0)))
    turned = [[oriented(x, o) for x in (first, second)] for o in model.orientations]
    logits = torch.stack([model.head(*map(model.twin, pair)) for pair in turned])
    expected = logits.mean(0).sigmoid().detach()
    np.testing.assert_allclose(classifier.class_scores(queries).diagonal(), expected, 0, 1e-5)


def test_a_tie_never_counts():
    image = written(0)[0]
    assert OneShotClassifier().fit([image, image], ["a", "b"]).score([image], ["a"]) == 0


def test_a_blank_drawing_is_named(classifier):
    with pytest.raises(InputError, match="image 1 is blank"):
        classifier.predict([written(0)[0], np.full((9, 9), 255)])


def test_the_shipped_model_is_the_quick_presets_on_the_background_set():
    model = OneShotModel.load()
    for name in "preset", "iterations", "batch_size":
        assert model.settings[name] == getattr(PRESETS["quick"], name)
    assert (model.redrawn, model.orientations, len(model.characters)) == (True, (0, 3, 5, 6), 964)


@pytest.mark.parametrize("redrawn", [False, True])
def test_a_models_file_alone_decides_its_scores(tmp_path, redrawn):
    model = OneShotModel.load()
    model.redrawn, model.orientations = redrawn, (0, 1)  # which no preset has
    model.save(tmp_path / "m")
    loaded = OneShotModel.load(tmp_path / "m")
    assert torch.equal(*(each.embed(each.drawings(written(0))) for each in (model, loaded)))


def test_the_shipped_model_reaches_its_target_on_lakes_runs(external):
    result = evaluate_runs(OneShotModel.load(), *read_runs(external / "data/omniglot/all_runs.zip"))
    assert (result.trials, result.ways) == (400, 20) and result.accuracy >= 0.92


def test_classify_prints_csv(nanni, tmp_path):
    write_folders(tmp_path / "support", written(0), NAMES)
    paths = write_folders(tmp_path / "new", written(1), NAMES)
    table = list(
        csv.reader(io.StringIO(nanni("oneshot", "classify", tmp_path / "support", *paths).out))
    )
    assert table[0][:3] == ["path", "label", "score_L"]
    assert [row[:2] for row in table[1:]] == [[str(path), path.parent.name] for path in paths]


@pytest.mark.parametrize("preset", PRESETS)
def test_train_then_evaluate(nanni, tmp_path, preset, device):
    labels = [f"{'ab'[name > 'M']}/{name}" for name in NAMES] * 3
    write_folders(
        tmp_path / "data", [image for seed in range(3) for image in written(seed)], labels
    )
    options = ("--preset", preset, "--iterations", 3, "--batch-size", 6, "--device", device)
    assert (
        nanni("oneshot", "train", tmp_path / "data", "--out", tmp_path / "m", *options).status == 0
    )
    assert 4.8e6 < (tmp_path / "m").stat().st_size < 5e6
    outcome = nanni(
        "oneshot",
        "evaluate",
        tmp_path / "data",
        "--model",
        tmp_path / "m",
        "--trials",
        20,
        "--out",
        tmp_path / "run",
    )
    assert "trained on 5 of these characters" in outcome.err
    tasks = json.loads((tmp_path / "run" / "results.json").read_text())["tasks"]
    assert [(task["task"].split()[0], task["ways"]) for task in tasks] == [
        ("verification", None),
        ("across", 2),
        ("across", 5),
        ("within", 2),
    ]
    assert (tmp_path / "run" / "accuracy.png").exists()
