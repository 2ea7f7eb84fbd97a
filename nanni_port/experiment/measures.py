"""How well a matrix of scores, samples × classes, tells the classes apart."""

from typing import Any

import numpy as np
from scipy import stats

from nanni_port.experiment.significance import share_interval
from nanni_port.model.fusion import winners

_Z = 1.959963984540054  # 95% of a normal distribution lies within so many deviations


def accuracy(scores: np.ndarray, codes: np.ndarray) -> float:
    """A tie never counts as correct."""
    return float(np.mean(winners(scores) == codes))


def accuracy_interval(
    right: np.ndarray, groups: np.ndarray, overlap: float = 1.0
) -> tuple[float, float]:
    """The 95% interval of the share of ``right`` answers. With no two in a group, Wilson's.

    See `share_interval` for ``overlap``.
    """
    share = float(right.mean())
    if _are_apart(groups):
        return interval(share, len(right))
    return share_interval(share, (right - share) / len(right), groups, len(right), overlap)


def auc(
    scores: np.ndarray, codes: np.ndarray, groups: np.ndarray | None = None, overlap: float = 1.0
) -> tuple[float, tuple[float, float]] | None:
    """The mean area under the ROC curve of each class that is present, against the rest.

    With it comes a 95% interval from DeLong's variance, over whole ``groups`` if there are any. One
    class alone has no curve.
    """
    present = np.unique(codes)
    if len(present) < 2:
        return None
    areas, influence = [], np.zeros(len(codes))
    for c in present:
        column = np.ascontiguousarray(scores[:, c])
        inside, outside = column[codes == c], column[codes != c]
        beats, beaten = _share_below(outside, inside), 1 - _share_below(inside, outside)
        areas.append(beats.mean())
        influence[codes == c] += (beats - areas[-1]) / len(inside)
        influence[codes != c] += (beaten - areas[-1]) / len(outside)
    area, influence = float(np.mean(areas)), influence / len(present)
    if groups is not None and not _are_apart(groups):
        return area, share_interval(area, influence, groups, np.inf, overlap)
    half = _Z * float(np.linalg.norm(influence))
    return area, (max(area - half, 0.0), min(area + half, 1.0))


def _are_apart(groups: np.ndarray) -> bool:
    return len(np.unique(groups)) == len(groups)


def _share_below(others: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Equal scores count half."""
    ordered = np.sort(others)
    return (ordered.searchsorted(values) + ordered.searchsorted(values, "right")) / (
        2 * len(others)
    )


def confusion(scores: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Counts by true class (rows) and chosen class (columns). The last column holds the ties."""
    counts = np.zeros((scores.shape[1], scores.shape[1] + 1), int)
    np.add.at(counts, (codes, winners(scores)), 1)
    return counts


def per_class(counts: np.ndarray) -> list[dict[str, float | None]]:
    """Each class's precision, recall and count, from a `confusion`. None where undefined."""
    hits, true, chosen = counts.diagonal(), counts.sum(axis=1), counts.sum(axis=0)[:-1]
    return [
        {"precision": hit / m if m else None, "recall": hit / n if n else None, "count": n}
        for hit, n, m in zip(hits.tolist(), true.tolist(), chosen.tolist(), strict=True)
    ]


def balanced_accuracy(scores: np.ndarray, codes: np.ndarray) -> float:
    """The mean recall of the classes that are present."""
    counts = np.bincount(codes)
    return float(
        np.mean(np.bincount(codes, winners(scores) == codes)[counts > 0] / counts[counts > 0])
    )


def reliability(confidence: np.ndarray, right: np.ndarray, bins: int = 5) -> dict[str, Any]:
    """The mean confidence and the accuracy in bins of equal count, and their mean gap.

    >>> reliability(np.array([0.5, 0.5, 1, 1]), np.array([0, 1, 0, 1]), bins=2)["error"]
    0.25
    """
    groups = np.array_split(confidence.argsort(kind="stable"), min(bins, len(right)))
    said, found = (np.array([each[rows].mean() for rows in groups]) for each in (confidence, right))
    error = np.average(np.abs(said - found), weights=[len(rows) for rows in groups])
    return {"error": float(error), "confidence": said.tolist(), "accuracy": found.tolist()}


def interval(share: float, count: int) -> tuple[float, float]:
    """Wilson's 95% confidence interval for a ``share`` of ``count`` independent trials.

    >>> [round(end, 4) for end in interval(0.9, 100)]
    [0.8256, 0.9448]
    """
    low, high = stats.binomtest(round(share * count), count).proportion_ci(method="wilson")
    return float(low), float(high)


def wilcoxon(first: np.ndarray, second: np.ndarray, alternative: str = "two-sided") -> float:
    """The p-value of the signed-rank test between two methods' paired results."""
    differences = np.round(np.subtract(first, second), 12)  # so that equal steps tie
    if not differences.any():
        return 1.0
    return float(stats.wilcoxon(differences, alternative=alternative).pvalue)
