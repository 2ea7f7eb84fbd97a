import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from libsvm import svmutil
from sklearn.kernel_ridge import KernelRidge
from sklearn.preprocessing import StandardScaler

from nanni_port.model import svm
from nanni_port.model.fusion import weighted_sum
from nanni_port.model.recipe import make_recipe
from nanni_port.model.svm import LeastSquaresSvm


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
    settings = np.zeros(6), np.full(6, 0.3), 1.0
    whole = svm.fit_svm(x, codes, *settings)[0].scores(x)
    monkeypatch.setattr(svm, "MOST_SAMPLES", 300)
    shared = svm.fit_svm(x, codes, *settings)[0].scores(x)
    assert not np.allclose(shared, whole) and np.mean(shared.argmax(1) == whole.argmax(1)) > 0.95


def test_fusion_with_cnns_is_the_papers_on_the_training_set_and_fixed_after():
    scores = list(np.random.default_rng(0).normal(3, 2, (5, 20, 4)))
    fusion = weighted_sum([1] * 5, [False] * 2 + [True] * 3, scores)
    first, second = ((s - s.mean()) / s.std(ddof=1) for s in (sum(scores[:2]), sum(scores[2:])))
    assert fusion(scores) == pytest.approx(first + 3 * second)
    np.testing.assert_array_equal(fusion([s[:1] for s in scores]), fusion(scores)[:1])


@pytest.mark.parametrize("classes", [2, 5])
def test_the_least_squares_svm_is_scikit_learns_kernel_ridge(classes):
    random, codes = np.random.default_rng(0), np.arange(60) % classes
    x, new = random.normal(3, 2, (60, 40)), random.normal(3, 2, (9, 40))
    scaler, targets = StandardScaler().fit(x), 2 * np.eye(classes)[codes] - 1
    ridge = KernelRidge(alpha=1 / 100, kernel="rbf", gamma=0.1 / 40)
    ridge.fit(scaler.transform(x), targets - targets.mean(0))
    found = LeastSquaresSvm(100.0, width=0.1).fit(x, codes)[0].scores(new)
    np.testing.assert_allclose(found, ridge.predict(scaler.transform(new)) + targets.mean(0))


def test_a_unit_that_was_almost_dead_in_training_does_not_swamp_the_rest():
    random, codes = np.random.default_rng(0), np.arange(60) % 3
    x = np.tile(np.eye(3)[codes], 600) + random.normal(0, 0.1, (60, 1800))
    x[:, 0] = random.normal(0, 1e-6, 60)
    svm = make_recipe("quick").members[0].svm.fit(x, codes)[0]
    x[:, 0] = 0.5
    assert (svm.scores(x).argmax(axis=1) == codes).all()
