"""Weights from the scores of samples that the members did not train on."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from nanni_port.store.weights import Arrays

# Priors, which decide when the evidence is scant. Both are normal in the logarithm: the sum of the
# weights, with deviation 1, and each group's weight beside its `Member.prior`.
_USUAL_SUM, _GROUP_DEVIATION = 3.0, 0.5


def joined_evidence(records: Sequence[Arrays]) -> Arrays:
    """The held-out rows and scores of several records, as those of one."""
    names = ("held_out_rows", "held_out_scores") if records else ()
    return {name: np.concatenate([record[name] for record in records]) for name in names}


def pooled_evidence(
    groups: Sequence[str], records: Sequence[Arrays]
) -> tuple[np.ndarray, np.ndarray]:
    """Each group's mean held-out scores, on the rows that every group has some for.

    Parameters
    ----------
    groups : sequence of str
        The group of each member.
    records : sequence of dict
        What `Member.fit` recorded of each.

    Returns
    -------
    scores : array of shape (distinct groups, rows, classes)
    rows : array of shape (rows,)
        Positions in the training set.
    """
    names = list(dict.fromkeys(groups))
    sums = np.zeros((len(names), *records[0]["scores"].shape))
    counts = np.zeros(sums.shape[:2])
    for group, record in zip(groups, records, strict=True):
        if "held_out_rows" in record:
            at = names.index(group), record["held_out_rows"]
            sums[at] += record["held_out_scores"]
            counts[at] += 1
    rows = np.flatnonzero(counts.all(axis=0))
    return sums[:, rows] / counts[:, rows, np.newaxis], rows


def fit_weights(scores: np.ndarray, codes: np.ndarray, priors: np.ndarray) -> np.ndarray:
    """The most probable positive weights under which softmax(Σ weight · scores) gives ``codes``.

    ``scores`` is groups × samples × classes, and ``priors`` has a relative weight for each group.
    """
    usual, truth = _USUAL_SUM * priors / priors.sum(), np.eye(scores.shape[2])[codes]

    def weights_of(logs: np.ndarray) -> np.ndarray:
        return usual * np.exp(logs[0] + _GROUP_DEVIATION * logs[1:])

    def loss(logs: np.ndarray) -> tuple[float, np.ndarray]:
        weights = weights_of(logs)
        log_p = log_softmax(np.tensordot(weights, scores, 1), axis=1)
        slopes = weights * np.tensordot(scores, np.exp(log_p) - truth, 2)
        gradient = logs + np.r_[slopes.sum(), _GROUP_DEVIATION * slopes]
        return logs @ logs / 2 - (truth * log_p).sum(), gradient

    start = np.zeros(1 + len(priors))
    return weights_of(minimize(loss, start, jac=True, bounds=[(-10, 10)] * len(start)).x)
