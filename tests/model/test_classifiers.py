from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from libsvm import svmutil
from sklearn import linear_model
from sklearn.preprocessing import StandardScaler
from sklearn.utils.class_weight import compute_sample_weight

from nanni_port.model.classifiers import RbfSvm, Ridge, ridge, svm
from nanni_port.model.fusion import weighted_sum


def blobs(seed, count, classes):
    random, codes = np.random.default_rng(seed), np.arange(count) % classes
    return random.normal(size=(count, 6)) + 1.5 * np.eye(6)[codes], codes


@given(st.integers(0, 999), st.integers(2, 5))
def test_scores_equal_libsvms_own(seed, classes):
    x, codes = blobs(seed, 60, classes)
    ours = svm.fit_paper_svm(x[:45], codes[:45]).scores(x[45:])
    z = (x - x[:45].min(0)) / (np.ptp(x[:45], axis=0) + 1e-5)
    for c in range(classes):
        model = svmutil.svm_train(
            np.where(codes[:45] == c, 1, -1), z[:45], "-g 0.1 -c 1000 -e 1e-6 -q"
        )
        theirs = np.ravel(svmutil.svm_predict([], z[45:], model, "-q")[2])
        np.testing.assert_allclose(ours[:, c], theirs, 0, 0.01)  # both stop within 1e-3 of optimal


def test_a_large_set_is_fitted_in_shares_that_each_hold_every_class(monkeypatch):
    x, codes = blobs(0, 900, 3)
    codes[0] = 3
    whole = RbfSvm(1.0, 5.0).fit(x, codes).scores(x)
    monkeypatch.setattr(svm, "MOST_SAMPLES", 300)
    shared = RbfSvm(1.0, 5.0).fit(x, codes).scores(x)
    assert not np.allclose(shared, whole) and np.mean(shared.argmax(1) == whole.argmax(1)) > 0.95


def test_fusion_with_cnns_is_the_papers_on_the_training_set_and_fixed_after():
    scores = list(np.random.default_rng(0).normal(3, 2, (5, 20, 4)))
    fusion = weighted_sum([1] * 5, [False] * 2 + [True] * 3, scores)
    first, second = ((s - s.mean()) / s.std(ddof=1) for s in (sum(scores[:2]), sum(scores[2:])))
    assert fusion(scores) == pytest.approx(first + 3 * second)
    np.testing.assert_array_equal(fusion([s[:1] for s in scores]), fusion(scores)[:1])


@given(st.integers(2, 5), st.sampled_from([20, 90]), st.booleans())
def test_the_ridge_is_scikit_learns_on_the_expanded_features(classes, count, balanced):
    def expanded(rows):
        z = scaler.transform(rows) * (0.1 / 40) ** 0.5
        return np.exp(-(z**2).sum(1, keepdims=True)) * np.c_[np.ones(len(z)), 2**0.5 * z]

    random, codes = np.random.default_rng(0), np.minimum(np.arange(count) % 7, classes - 1)
    x, new = random.normal(3, 2, (count, 40)), random.normal(3, 2, (9, 40))
    scaler = StandardScaler().fit(x)
    weights = compute_sample_weight("balanced" if balanced else None, codes)
    theirs = linear_model.Ridge(1 / 100).fit(expanded(x), 2 * np.eye(classes)[codes] - 1, weights)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ridge, "_ROWS", 16)
        padded = np.r_[new, x], np.r_[np.zeros(9, int), codes], 9 + np.arange(count)
        ours = Ridge(100.0, balanced=balanced, width=0.1).fit(*padded).scores(new)
    np.testing.assert_allclose(ours, theirs.predict(expanded(new)), atol=1e-9)


@pytest.mark.parametrize("classifier", [Ridge(), RbfSvm(1.0, 1.0)])
def test_balanced_classes_find_a_rare_one(classifier):
    random, codes = np.random.default_rng(0), (np.arange(600) < 30).astype(int)
    x, new = random.normal(size=(2, 600, 6)) + 0.6 * codes[:, np.newaxis]
    plain, balanced = (
        replace(classifier, balanced=each).fit(x, codes).scores(new[:30]).argmax(1).mean()
        for each in (False, True)
    )
    assert plain < 0.3 < 0.6 < balanced


def test_a_unit_that_was_almost_dead_in_training_does_not_swamp_the_rest():
    random, codes = np.random.default_rng(0), np.arange(60) % 3
    x = np.tile(np.eye(3)[codes], 600) + random.normal(0, 0.1, (60, 1800))
    x[:, 0] = random.normal(0, 1e-6, 60)
    svm = Ridge().fit(x, codes)
    x[:, 0] = 0.5
    assert (svm.scores(x).argmax(axis=1) == codes).all()
