"""Simulations, in which the truth is known."""

import numpy as np
import pytest
from scipy import stats

from nanni_port.experiment import measures
from nanni_port.experiment.folds import stratified_splits
from nanni_port.experiment.significance import CROSS_VALIDATED, paired_test, spread_of_repeats


@pytest.mark.parametrize(("count", "each"), [(200, 1), (20, 15), (60, 5)])
def test_a_twentieth_of_true_nulls_are_rejected(count, each):
    """Both methods find the same groups hard, and each has groups that suit it."""
    random, groups, found = np.random.default_rng(0), np.repeat(np.arange(count), each), []
    for _ in range(2000):
        shared, *own = random.normal(size=(3, count))[:, groups]
        first, second = shared + own + random.normal(size=(2, len(groups))) > -1
        found.append(paired_test(first, second, groups))
    assert 0.03 < np.mean([test["p"] < 0.05 for test in found]) < 0.07
    assert all((t["p"] < 0.05) != (t["interval"][0] <= 0 <= t["interval"][1]) for t in found)


def test_with_no_groups_it_is_scipys_paired_test():
    first, second = np.random.default_rng(0).random((2, 300)) < [[0.8], [0.7]]
    found, theirs = paired_test(first, second, np.arange(300)), stats.ttest_rel(1.0 * first, second)
    assert found["p"] == pytest.approx(theirs.pvalue)
    assert found["interval"] == pytest.approx(list(theirs.confidence_interval()))


def test_three_groups_that_all_agree_show_nothing():
    assert paired_test(np.ones(30), np.zeros(30), np.arange(30) % 3)["p"] >= 0.25


@pytest.mark.parametrize("count", [8, 20])
def test_intervals_cover_the_truth_on_patients_with_meaningless_labels(count):
    random, covered = np.random.default_rng(0), []
    for _ in range(100):
        groups = np.repeat(np.arange(count), random.integers(2, 12, count))
        codes = random.permutation(np.arange(count) % 2)[groups]
        x = random.normal(size=(count, 4))[groups] + 0.4 * random.normal(size=(len(groups), 4))
        scores = np.zeros((len(x), 2))
        for train, test in stratified_splits(codes, 4, 0, groups):
            nearness = np.exp(-np.square(x[test, np.newaxis] - x[train]).sum(axis=2) / 4)
            scores[test, 1] = nearness @ (codes[train] - codes[train].mean())
        scores[:, 0] = -scores[:, 1]
        accuracy = measures.accuracy_interval(scores.argmax(1) == codes, groups, CROSS_VALIDATED)
        area = measures.auc(scores, codes, groups, CROSS_VALIDATED)[1]
        covered.append([low <= 0.5 <= high for low, high in (accuracy, area)])
    assert np.mean(covered, axis=0).min() >= 0.9


def test_repeats_part_the_luck_of_training_from_that_of_sampling():
    random = np.random.default_rng(0)
    right = random.random(2500) < random.normal(0.5, 0.1, (200, 1))
    found = spread_of_repeats(right, np.arange(2500))
    assert found["training_sd"] == pytest.approx(0.1, rel=0.15)
    assert found["sampling_sd"] == pytest.approx(0.009, rel=0.15)
    luck = paired_test(right[:3], right[3:6], np.arange(2500))
    assert np.ptp(luck["interval"]) > 5 * np.ptp(
        paired_test(*right[:2], np.arange(2500))["interval"]
    )
