"""Groups that nobody named. In most sets here, the labels mean nothing."""

import json

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter

from nanni_port import DissimilarityClassifier
from nanni_port.data.copies import find_copies
from nanni_port.data.labels import encode
from nanni_port.io.dataset import read_dataset
from nanni_port.io.options import ReadOptions
from nanni_port.io.sample_format import read_training_set
from nanni_port.model.families import find_families
from tests.samples import stripes, write_folders


def write_people(root, name, people=12, each=8, seed=0):
    """Each person has a look of their own. ``name`` gives a path from a person and a frame."""
    looks, random = np.random.default_rng(0).random((people, 4)), np.random.default_rng(seed)
    for person, look in enumerate(looks):
        for frame in range(each):
            x = gaussian_filter(random.normal(size=(24, 24)), 0.5 + 2 * look[:2], mode="wrap")
            pixels = 90 + 70 * look[2] + (15 + 30 * look[3]) * x / x.std()
            (path := root / name(person, frame)).parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(path)
    return root


def families(root, **options):
    data = read_dataset(root, ReadOptions(**options))
    reading = read_training_set(data.images, [], published=False)
    return find_families(reading, encode(data.labels)[1], None), data


@pytest.mark.parametrize(
    "name",
    [
        lambda p, f: f"{'ab'[p % 2]}/P{p:03d} ({f}).png",
        lambda p, f: f"{'ab'[p % 2]}/slide {p}/{f}.png",
        lambda p, f: f"{'ab'[p % 2]}/{f}_cell-{chr(97 + p)}.x.png",
        lambda p, f: f"{'ab'[p % 2]}/v{p}f{f}.png",
        lambda p, f: f"{'ab'[p % 2]}/{p // 2}_{f}.png",
    ],
    ids=["start", "folder", "middle", "digits", "numbered in each class"],
)
def test_people_are_found_by_a_pattern_that_the_user_can_give(tmp_path, name):
    found, _ = families(write_people(tmp_path, name))
    given = read_dataset(tmp_path, ReadOptions(group_pattern=found.rule))
    assert len(set(found.groups)) == 12 and (given.groups == found.groups).all()
    assert families(tmp_path, group_pattern="none")[0].groups is None


def test_none_are_invented_and_those_that_cross_the_classes_are_only_named(tmp_path):
    write_people(tmp_path / "none", lambda p, f: f"{'ab'[p % 2]}/{p % 5}_{p}.png", 96, 1)
    assert families(tmp_path / "none")[0] == (None, None, ())
    write_people(tmp_path / "both", lambda p, f: f"{'ab'[f % 2]}/{p}_{f}.png")
    assert families(tmp_path / "both")[0].groups is None


def test_found_groups_stay_whole_and_a_models_own_are_not_tested(nanni, tmp_path):
    def name(person, frame):
        return f"{'ab'[person % 2]}/p{person}_{frame}.png"

    data, plain = write_people(tmp_path / "data", name), ("--networks", "none", "--out")
    assert "--group-pattern none" in nanni("evaluate", data, *plain, tmp_path / "run").out
    summary = json.loads((tmp_path / "run/results.json").read_text())
    assert summary["n_groups"] == 12 and summary["interval"][0] < 0.5 < summary["interval"][1]
    nanni("train", data, *plain, tmp_path / "m")
    for people, status in ((12, 2), (14, 0)):
        later = write_people(tmp_path / str(people), name, people, 2, seed=1)
        outcome = nanni("test", tmp_path / "m", later, "--out", tmp_path / "test")
        assert outcome.status == status and "'p0'" in outcome.err
    assert json.loads((tmp_path / "test/results.json").read_text())["n_tested"] == 4


def test_a_file_type_that_tells_the_class_is_named(tmp_path):
    for seed, (label, suffix) in enumerate((("a", ".png"), ("b", ".bmp"))):
        write_folders(tmp_path, *stripes(6, [label], seed=seed), suffix)
    assert "file type alone tells the class" in families(tmp_path)[0].notes[0]


def test_frames_of_a_fixed_camera_are_no_copies():
    random = np.random.default_rng(0)
    scene = 128 + 300 * gaussian_filter(random.normal(size=(224, 224)), 3)
    frames = (scene + random.normal(0, 2, (12, 1, 224, 224))).clip(0, 255).astype(np.uint8)
    frames[11] = frames[0]
    found = (find_copies(frames, codes).groups for codes in (np.zeros(12, int), np.arange(12) % 2))
    assert [len(set(each)) for each in found] == [1, 11]


def test_a_wanted_sensitivity_moves_the_labels_and_not_the_probabilities():
    random, sick = np.random.default_rng(0), np.arange(240) % 4 == 0
    blurs = np.exp(random.normal(0.2 * sick, 0.15))
    images = np.uint8([128 + 60 * gaussian_filter(random.normal(size=(16, 16)), b) for b in blurs])
    plain, keen = (
        DissimilarityClassifier(networks="none", sensitivity=wanted)
        .fit(images[:120], sick[:120])
        .assess(images[120:][sick[120:]])
        for wanted in (None, {True: 0.95})
    )
    assert plain.labels.mean() < 0.7 < 0.85 < keen.labels.mean()
    np.testing.assert_allclose(keen.probabilities, plain.probabilities)
