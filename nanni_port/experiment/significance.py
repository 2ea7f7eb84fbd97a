"""Intervals and paired tests whose unit is the group, such as a patient, and not the sample."""

from typing import Any

import numpy as np
from scipy import stats

LEVEL = 0.95
# In cross-validation each group also trains the models that test the others, so their errors are
# correlated. That can double the variance, and no estimate from one run sees it.
CROSS_VALIDATED = 2.0


def group_variance(influence: np.ndarray, groups: np.ndarray) -> tuple[float, float]:
    """The jackknife variance of a statistic over whole groups, and its degrees of freedom.

    ``influence`` is each row's share of the statistic's error. It sums to 0.
    """
    groups = np.unique(groups, return_inverse=True)[1]
    shares, count = np.bincount(groups) / len(groups), groups.max() + 1
    if count == 1:
        return np.inf, 1
    left_out = np.bincount(groups, influence) / (1 - shares)
    # A few large groups count for less than their number.
    effective = float(min(count, 2 / np.sum(shares**2)))
    return float(left_out @ left_out * (count - 1) / count), max(1, round(effective) - 1)


def share_interval(
    share: float, influence: np.ndarray, groups: np.ndarray, most: float, overlap: float = 1.0
) -> tuple[float, float]:
    """Korn and Graubard's interval: Clopper and Pearson's, on the effective number of samples.

    That number is at most ``most``. A share of 0 or 1 shows nothing of how alike a group's samples
    are, so each group then counts as one. ``overlap`` multiplies the variance.
    """
    variance, freedom = group_variance(influence, groups)
    count = min(
        most, share * (1 - share) / (overlap * variance) if variance > 1e-20 else freedom + 1
    )
    tail = (1 - LEVEL) / 2
    count = max(count * (stats.norm.isf(tail) / stats.t.isf(tail, freedom)) ** 2, 1e-6)
    hits, misses = share * count, (1 - share) * count
    low = stats.beta.ppf(tail, hits, misses + 1) if hits else 0.0
    high = stats.beta.isf(tail, hits + 1, misses) if misses else 1.0
    return float(low), float(high)


def paired_test(first: np.ndarray, second: np.ndarray, groups: np.ndarray) -> dict[str, Any]:
    """The difference in accuracy between two methods on the same rows, by a t-test over groups.

    Parameters
    ----------
    first, second : arrays of shape (rows,) or (repeats, rows)
        Whether each answer is right. With repeats, the luck of training counts too.
    groups : array of shape (rows,)

    Returns
    -------
    dict
        ``difference`` (first minus second), its 95% ``interval`` and two-sided ``p``; and of the
        first repeat, ``both_wrong``, ``only_first_wrong``, ``only_second_wrong`` and the
        ``correlation`` of the mistakes, which is None if either makes none or only mistakes.

    >>> found = paired_test(np.arange(100) >= 10, np.arange(100) >= 30, np.arange(100))
    >>> round(found["difference"], 2), found["p"] < 0.001, found["both_wrong"]
    (0.2, True, 10)
    """
    first, second = np.atleast_2d(first, second)
    gains = first.mean(axis=0) - second.mean(axis=0)
    difference, numbers = float(gains.mean()), np.unique(groups, return_inverse=True)[1]
    variance, freedom = group_variance((gains - difference) / len(gains), groups)
    parts = [(variance, freedom)]
    for runs in (each for each in (first, second) if len(each) > 1):
        parts.append((runs.mean(axis=1).var(ddof=1) / len(runs), len(runs) - 1))
    error, freedom = _combined(parts)
    # If n groups differ at all, they could all favour one side by chance with odds of 2 in 2ⁿ.
    least = min(1.0, 2.0 ** (1 - np.count_nonzero(np.abs(np.bincount(numbers, gains)) > 1e-9)))
    p = max(least, 2 * stats.t.sf(abs(difference) / error, freedom) if error else 0.0)
    half = stats.t.isf((1 - LEVEL) / 2, freedom) * error
    if least > 1 - LEVEL:  # too few differ to estimate an error from
        half = max(half, abs(difference), 1 - (1 - LEVEL) ** (1 / (numbers.max() + 1)))
    a, b = ~first[0].astype(bool), ~second[0].astype(bool)
    return {
        "difference": difference,
        "interval": [float(max(difference - half, -1)), float(min(difference + half, 1))],
        "p": float(p),
        "both_wrong": int(np.sum(a & b)),
        "only_first_wrong": int(np.sum(a & ~b)),
        "only_second_wrong": int(np.sum(~a & b)),
        "correlation": float(np.corrcoef(a, b)[0, 1]) if a.std() and b.std() else None,
    }


def spread_of_repeats(
    right: np.ndarray, groups: np.ndarray, overlap: float = 1.0
) -> dict[str, Any]:
    """How much accuracy varies by training and by sampling, from repeats × rows of answers."""
    accuracies, usual = right.mean(axis=1), right.mean(axis=0)
    mean, training = float(accuracies.mean()), float(accuracies.std(ddof=1))
    sampling, freedom = group_variance((usual - mean) / len(usual), groups)
    sampling *= overlap
    error, freedom = _combined([(sampling, freedom), (training**2 / len(right), len(right) - 1)])
    half = stats.t.isf((1 - LEVEL) / 2, freedom) * error
    low, high = share_interval(mean, (usual - mean) / len(usual), groups, len(usual), overlap)
    return {
        "accuracies": accuracies.tolist(),
        "mean": mean,
        "interval": [float(max(min(mean - half, low), 0)), float(min(max(mean + half, high), 1))],
        "training_sd": training,
        "sampling_sd": float(min(np.sqrt(sampling), 0.5)),
    }


def _combined(parts: list[tuple[float, float]]) -> tuple[float, float]:
    """The standard error of a sum of variances, with Satterthwaite's degrees of freedom."""
    total = sum(variance for variance, _ in parts)
    if not 0 < total < np.inf:
        return total, parts[0][1]
    return total**0.5, total**2 / sum(variance**2 / freedom for variance, freedom in parts)
