import numpy as np
import pytest
import sklearn
from hypothesis import assume, given
from hypothesis import strategies as st
from packaging.version import Version
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

from nanni_port.experiment.folds import stratified_splits


def test_a_seed_keeps_the_folds_that_it_drew_with_scikit_learn_1_9():
    codes, groups = np.arange(24) % 3, np.arange(24) * 7 % 11
    plain, grouped = (stratified_splits(codes, 3, 5, each)[0][1] for each in (None, groups))
    assert plain.tolist() == [3, 4, 9, 10, 12, 13, 14, 20]
    assert grouped.tolist() == [0, 2, 3, 7, 11, 13, 14, 18, 22]


@pytest.mark.skipif(Version(sklearn.__version__) < Version("1.9"), reason="it draws other folds")
@pytest.mark.filterwarnings("ignore:The least populated class")
@given(st.integers(0, 2**32 - 1), st.integers(2, 10), st.integers(2, 11), st.integers(12, 200))
def test_they_are_scikit_learns(seed, folds, classes, count):
    random = np.random.default_rng(seed)
    codes, groups = (np.unique_inverse(random.integers(n, size=150))[1] for n in (classes, count))
    assume(np.bincount(codes).max() >= folds)
    for kind, given_groups in (StratifiedKFold, None), (StratifiedGroupKFold, groups):
        theirs = kind(folds, shuffle=True, random_state=seed).split(codes, codes, given_groups)
        ours = stratified_splits(codes, folds, seed, given_groups)
        np.testing.assert_equal(ours, [split for split in theirs if len(split[1])])
