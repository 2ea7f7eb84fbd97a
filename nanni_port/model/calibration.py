"""Weights and a temperature, from the scores of samples that the members did not train on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from nanni_port.store.weights import Arrays

# Priors, which decide when there are few samples. The sum of the weights is exponential, so that
# scant validation gives soft probabilities. Each kind's weight is log-normal about `Member.prior`.
_MEAN_SUM, _KIND_DEVIATION = 2.0, 0.5


@dataclass(frozen=True)
class Validation:
    """Out-of-fold scores.

    Attributes
    ----------
    scores : array of shape (members, rows, classes)
    codes : array of shape (rows,)
    counts : array of shape (rows,)
        How much each row counts. They sum to the number of groups.
    earlier : array of shape (members,) or None
        The weights over the temperature that an earlier model had on the same networks. They take
        the place of the priors.
    """

    scores: np.ndarray
    codes: np.ndarray
    counts: np.ndarray
    earlier: np.ndarray | None = None

    @classmethod
    def of(
        cls,
        records: Sequence[Arrays],
        codes: np.ndarray,
        groups: np.ndarray,
        balanced: bool = False,
        earlier: np.ndarray | None = None,
    ) -> Self:
        """From what the members' jobs recorded, on the rows that all of them held out.

        Each class counts as much as in the training set, or equally if ``balanced``.
        """
        held = [record.get("held_out_rows", np.empty(0, int)) for record in records]
        rows, sizes = np.unique(reduce(np.intersect1d, held)), np.bincount(codes)
        scores = np.zeros((len(records), len(rows), len(sizes)))
        if not len(rows):
            return cls(scores, codes[rows], np.empty(0), earlier)
        for own, record, out in zip(held, records, scores, strict=True):
            order = own.argsort()
            out[:] = record["held_out_scores"][order[own.searchsorted(rows, sorter=order)]]
        independent = len(np.unique(groups[rows]))
        wanted = np.ones(len(sizes)) if balanced else sizes
        counts = wanted[codes[rows]] / np.bincount(codes[rows])[codes[rows]]
        return cls(scores, codes[rows], counts * independent / counts.sum(), earlier)

    @property
    def can_calibrate(self) -> bool:
        return bool(len(self.codes)) or self.earlier is not None

    def fit_weights(self, mixtures: np.ndarray, priors: np.ndarray) -> np.ndarray:
        """The most probable positive weights under which softmax(Σ weight · scores) is right.

        Each row of ``mixtures`` is a weighted mean of the members, which gets one weight.
        ``priors`` are those weights' relative sizes before any validation.
        """
        usual = _MEAN_SUM * priors / priors.sum()
        if self.earlier is not None:
            usual = (mixtures > 0) @ self.earlier
        scores, classes = np.tensordot(mixtures, self.scores, 1), self.scores.shape[2]
        # Much as in Platt's scaling: n samples that are all right show at most (n + ½) / (n + 1).
        doubt = 0.5 / (self.counts.sum() + 1)
        truth = np.full((len(self.codes), classes), doubt / (classes - 1))
        truth[np.arange(len(self.codes)), self.codes] = 1 - doubt
        counts = self.counts[:, np.newaxis]

        def weights_of(logs: np.ndarray) -> np.ndarray:
            return usual * np.exp(logs[0] + _KIND_DEVIATION * logs[1:])

        def loss(logs: np.ndarray) -> tuple[float, np.ndarray]:
            weights = weights_of(logs)
            log_p = log_softmax(np.tensordot(weights, scores, 1), axis=1)
            slopes = weights * np.tensordot(scores, counts * (np.exp(log_p) - truth), 2)
            penalties, gradient = logs**2 / 2, logs.copy()
            if self.earlier is None:
                penalties[0] = gradient[0] = np.exp(logs[0])
            gradient += np.r_[slopes.sum(), _KIND_DEVIATION * slopes]
            return penalties.sum() - (counts * truth * log_p).sum(), gradient

        start = np.zeros(1 + len(priors))
        return weights_of(minimize(loss, start, jac=True, bounds=[(-6, 6)] * len(start)).x)
