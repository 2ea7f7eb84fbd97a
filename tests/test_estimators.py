import pickle

import numpy as np
import pytest
import torch
from skimage import data
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import NearestCentroid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils import estimator_checks

from nanni_port import DissimilarityClassifier, DissimilaritySpace, OneShotClassifier, matlab
from nanni_port.data import spool
from nanni_port.errors import InputError
from nanni_port.model import convergence
from nanni_port.training import BalancedBatches
from tests.samples import stripes

X, Y = stripes()
NEW = stripes(seed=1)[0]
QUICK = {"networks": "Small80", "iterations": 4, "batch_size": 6, "device": "cpu"}
PAPER = {
    "preset": "paper",
    "networks": "NN3",
    "k": 2,
    "iterations": 1,
    "batch_size": 3,
    "device": "cpu",
}


@pytest.fixture(scope="module")
def fitted():
    return DissimilarityClassifier(**QUICK).fit(X, Y)


def test_quick_learns_from_the_siamese_member_alone(device):
    features = DissimilaritySpace(networks="Small104", iterations=25, batch_size=12, device=device)
    pipeline = make_pipeline(features, StandardScaler(), SVC()).fit(list(X), Y)
    losses = features.members_[0].losses
    assert losses[-5:].mean() < losses[0] / 2
    assert pipeline.score(NEW, Y) == 1
    assert features.transform(NEW).shape == (18, 18)  # k is capped at 6


@pytest.mark.parametrize(
    "settings",
    [
        QUICK,
        PAPER | {"input": "both"},
        PAPER | {"precision": "float64"},
        PAPER | {"networks": "capsule"},
        QUICK | {"networks": ["capsule", "NN3"], "input": "hasc", "iterations": 1},
        QUICK | {"precision": "bfloat16", "iterations": 1},
    ],
    ids=str,
)
def test_saving_and_pickling_keep_every_score(settings, tmp_path, monkeypatch):
    if settings.get("precision") == "bfloat16":
        monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": True})
    classifier = DissimilarityClassifier(**settings).fit(X, Y)
    scores = classifier.decision_function(NEW[::4])
    classifier.save(tmp_path / "model")
    assert np.ptp(scores) > 0
    for copy in (
        DissimilarityClassifier.load(tmp_path / "model", "cpu"),
        pickle.loads(pickle.dumps(classifier)),
    ):
        np.testing.assert_array_equal(copy.decision_function(NEW[::4]), scores)
        np.testing.assert_array_equal(copy.classes_, classifier.classes_)


def test_a_paper_member_is_the_driver_after_its_seed():
    images = np.stack([matlab.squarepad(image) for image in X])
    codes = np.repeat([1, 2, 3], 6)
    ours = DissimilaritySpace(**PAPER, input="raw").fit(images, codes)
    matlab.rng(ours.members_[0].seeds[0])
    datas = [codes, list(images), codes, list(images)]
    driver = matlab.TestsSiameseDissimilarity_TOOL2021color(
        datas, 2, metodo=3, texture_d=False, iterations=1, batch_size=3, device="cpu"
    )
    np.testing.assert_array_equal(ours.transform(images), driver.diss_space_test)


@pytest.mark.parametrize(
    "form",
    [
        lambda x: x / 255,
        lambda x: (x / 255).astype(np.float32),
        lambda x: list(x.astype(float)),
        lambda x: np.stack([x] * 3, -1),
        lambda x: x.astype(np.uint16) * 257,
    ],
    ids=["0-1", "0-1 single", "doubles", "grey as colour", "16 bits"],
)
def test_the_same_images_in_any_form_give_the_same_model(fitted, form):
    other = clone(fitted).fit(form(X), Y)
    np.testing.assert_array_equal(other.class_scores(form(NEW)), fitted.class_scores(NEW))


def test_a_score_does_not_depend_on_its_batch(fitted):
    dark = np.full((30, 40), 0.5)
    together = fitted.class_scores([dark, *NEW])
    np.testing.assert_allclose(fitted.class_scores([dark]), together[:1], 0, 1e-4)
    np.testing.assert_allclose(fitted.class_scores(NEW), together[1:], 0, 1e-4)


def test_images_too_large_for_memory_give_the_same_model(monkeypatch):
    kept = DissimilarityClassifier(**PAPER).fit(X, Y).class_scores(NEW)
    monkeypatch.setattr(spool, "MOST_BYTES_IN_MEMORY", 0)
    np.testing.assert_array_equal(
        DissimilarityClassifier(**PAPER).fit(X, Y).class_scores(NEW), kept
    )


def test_classes_are_matched_by_name(fitted):
    assert fitted.classes_.tolist() == ["10", "2", "wide"]
    assert fitted.score(NEW[6:], Y[6:]) == 1
    assert fitted.score(NEW[:2], ["unseen", "2"]) == 0.5


def test_it_works_under_searches_and_binary_scorers():
    classifier = DissimilarityClassifier(networks="Small80", iterations=0, device="cpu")
    assert cross_val_score(classifier, X[:12], Y[:12], cv=2, scoring="roc_auc").min() > 0.9
    assert GridSearchCV(classifier, {"k": [1, 2]}, cv=2).fit(list(X), Y).best_score_ > 0.9


@pytest.mark.parametrize(
    "estimator", [DissimilarityClassifier, DissimilaritySpace, OneShotClassifier]
)
@pytest.mark.parametrize(
    "check",
    [
        "no_attributes_set_in_init",
        "parameters_default_constructible",
        "get_params_invariance",
        "set_params",
        "estimator_cloneable",
        "mixin_order",
        "valid_tag_types",
        "do_not_raise_errors_in_init_or_set_params",
    ],
)
def test_scikit_learns_checks_that_need_no_table_of_features(estimator, check):
    getattr(estimator_checks, f"check_{check}")(estimator.__name__, estimator())


@pytest.mark.parametrize(
    ("settings", "images", "labels", "message"),
    [
        ({}, X[0], Y, "X must be"),
        ({}, X, Y[:5], "18 images"),
        ({}, X, ["a"] * 18, "only one class"),
        ({}, X[:13], Y[:13], "class 'wide' has 1 sample"),
        ({}, [*X[:17], X[17] * np.nan], Y, "image 17 has NaN"),
        ({"preset": "paper"}, X, Y, "k = 60 needs at least 60"),
        ({"preset": "fast"}, X, Y, "Unknown preset"),
        ({"networks": "NN9"}, X, Y, "Unknown network"),
        ({"k": 0}, X, Y, "k must be"),
        ({"input": "colour"}, X, Y, "Unknown input"),
    ],
)
def test_bad_input_is_refused(settings, images, labels, message):
    with pytest.raises(InputError, match=message):
        DissimilarityClassifier(**settings).fit(images, labels)


@pytest.mark.parametrize(
    "labels",
    [
        np.repeat([1.0, 2.0, 10.0], 6),
        np.array([np.int64(n) for n in np.repeat([1, 2, 10], 6)], object),
        np.repeat([b"a", b"b", b"c"], 6),
        np.repeat([True, False, False], 6),
    ],
    ids=["doubles", "objects", "bytes", "booleans"],
)
def test_labels_keep_their_type_in_a_saved_model(labels, tmp_path):
    DissimilarityClassifier(networks="none").fit(X, labels).save(tmp_path / "m")
    loaded = DissimilarityClassifier.load(tmp_path / "m")
    assert loaded.predict(NEW).tolist() == labels.tolist() and loaded.score(NEW, labels) == 1


@pytest.mark.parametrize(("labels", "nothing"), [(["a", "b"], ""), ([0, 1], np.nan)])
def test_a_tie_gets_no_label(labels, nothing):
    classifier = DissimilarityClassifier()
    classifier.classes_, classifier.class_scores = np.array(labels), np.array
    np.testing.assert_equal(classifier.predict([[0, 1], [1, 1]]).tolist(), [labels[1], nothing])


def test_paper_has_probabilities_too_which_agree_with_its_labels():
    classifier = DissimilarityClassifier(**PAPER).fit(X, Y)
    shares = classifier.predict_proba(NEW)
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    np.testing.assert_array_equal(
        classifier.classes_[shares.argmax(axis=1)], classifier.predict(NEW)
    )
    assert len(classifier.members_) == 1


@pytest.mark.parametrize(
    ("per_class", "groups", "trained_on"),
    [
        (6, None, [18, 12, 12, 12]),
        (80, None, [210]),
        (80, np.arange(240) // 9 % 3, [240, 162, 159, 159]),
    ],
)
def test_a_network_gives_up_samples_only_if_the_set_can_spare_them(per_class, groups, trained_on):
    seen = []

    class Watched(BalancedBatches):
        def learn(self, network, examples, *others):
            seen.append(len(examples.codes))
            return super().learn(network, examples, *others)

    DissimilarityClassifier(
        networks="conv8x4/8 pool pool fc8", objective=Watched(iterations=0)
    ).fit(*stripes(per_class), groups)
    assert seen[1:] == trained_on  # after the trial batch


def test_two_samples_a_class_are_enough_for_probabilities():
    assert DissimilarityClassifier(**QUICK).fit(X[::3], Y[::3]).predict_proba(NEW).shape == (18, 3)
    with pytest.raises(InputError, match="too few distinct"):  # the toolbox needs both for a pair
        DissimilarityClassifier(**PAPER).fit(X[::3], Y[::3]).predict_proba(NEW)


def test_calibration_is_not_fooled_by_a_member_that_knows_its_patients():
    """The labels mean nothing, but each patient's images have a brightness of their own."""
    random, patients = np.random.default_rng(0), np.arange(160) // 16
    looks = random.uniform(30, 110, (10, 1, 1, 3))[patients]
    images = np.uint8(looks * random.uniform(0.8, 1.2, (160, 48, 48, 3)) ** (looks / 30))
    alone, grouped = (
        DissimilarityClassifier(networks="none")
        .fit(images, patients % 2, groups)
        .predict_proba(images)
        for groups in (None, patients)
    )
    assert grouped.max(axis=1).mean() < 0.75 < 0.9 < alone.max(axis=1).mean()


def test_a_model_holds_only_a_fingerprint_of_each_sample(tmp_path):
    def size(count):
        tiny = DissimilarityClassifier(networks="conv8x4/8 pool pool fc8", k=2, iterations=0)
        tiny.fit(images[:count], np.arange(count) % 3).save(tmp_path / "m")
        return (tmp_path / "m").stat().st_size

    images = np.random.default_rng(0).integers(256, size=(180, 16, 16), dtype=np.uint8)
    assert 16 < (size(180) - size(60)) / 120 < 100


def test_one_call_gives_all_and_assigned_weights_count(fitted):
    found = fitted.assess(NEW)
    np.testing.assert_array_equal(found.labels, fitted.predict(NEW))
    np.testing.assert_array_equal(found.probabilities, fitted.predict_proba(NEW))
    np.testing.assert_array_equal(found.unfamiliar, fitted.unfamiliarity(NEW) > 1)
    copy = pickle.loads(pickle.dumps(fitted))
    copy.weights_ = [0, 1]
    alone = DissimilarityClassifier(networks="none").fit(X, Y)
    np.testing.assert_array_equal(copy.class_scores(NEW), alone.class_scores(NEW))
    with pytest.raises(InputError, match="each of the 2 members"):
        copy.weights_ = [1]


def test_a_notebook_sees_progress_and_short_names(fitted, capsys, monkeypatch):
    monkeypatch.setattr("nanni_port.progress._LOG_EVERY", 0)
    for verbose in (False, True):
        DissimilarityClassifier(networks="none", verbose=verbose).fit(X, Y)
        assert ("Jobs: 1/1" in capsys.readouterr().out) == verbose
    assert repr(fitted.members_).startswith("[<Small80 raw k=15, 18 prototypes, 4 iterations")
    assert repr(fitted.members_[0].space.network).startswith("<SmallNet: 80×80×1 images, 128 f")


def test_the_default_recipe_learns_real_textures_by_its_network():
    """Patches of photographs, each scaled to one mean and deviation so that only texture tells."""
    names = ("brick", "grass", "gravel", "coins", "moon")

    def patches(side):
        halves = [np.array_split(getattr(data, name)()[:168], 2, axis=1)[side] for name in names]
        cut = [
            h[y : y + 56, x : x + 56] for h in halves for y in (0, 56, 112) for x in (0, 60, 120)
        ]
        return [np.uint8(np.clip(128 + 40 * (p - p.mean()) / p.std(), 0, 255)) for p in cut]

    labels, scores = np.repeat(names, 9), []
    for iterations in (0, 80):
        space = DissimilaritySpace(networks="Small80", iterations=iterations, batch_size=20)
        pipeline = make_pipeline(space, NearestCentroid()).fit(patches(0), labels)
        scores.append(pipeline.score(patches(1), labels))
    assert scores[1] >= max(0.85, scores[0] + 0.1)


def test_predicting_needs_a_fit():
    with pytest.raises(NotFittedError):
        DissimilarityClassifier().predict(X)


def test_a_stuck_network_is_retrained_twice_then_kept_with_a_warning(monkeypatch):
    blank = np.zeros((4, 8, 8), np.uint8), [0, 0, 1, 1]
    assert DissimilarityClassifier(**PAPER).fit(*blank).ensemble_.warnings == []  # too soon to tell
    monkeypatch.setattr(convergence, "_LEAST_ITERATIONS", 1)
    with pytest.warns(ConvergenceWarning, match="3 attempts"):
        classifier = DissimilarityClassifier(**PAPER).fit(*blank)
    assert len(set(classifier.ensemble_.members[0].seeds)) == 3
    assert classifier.score(*blank) <= 0.5


@pytest.mark.parametrize(
    ("loss", "count", "is_stuck"), [(0.69, 100, True), (0.69, 99, False), (0.6, 100, False)]
)
def test_a_loss_at_ln_2_is_stuck_only_in_a_long_enough_run(loss, count, is_stuck):
    assert bool(convergence.find_fault([loss] * count, np.log(2), np.eye(2))) == is_stuck
