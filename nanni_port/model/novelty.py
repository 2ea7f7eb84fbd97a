"""How far a sample lies from everything that a model was trained on.

Two distances are used. A trained twin maps any image near some class, even a blank one, so the
first is among statistics that no training affects: colour, and the strength of edges at five
scales. The second is to the nearest prototype, and finds unknown classes of a familiar kind.

Each is scaled on held-out training samples, so that 0 is typical of them and above 1 is rare.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from scipy.cluster.vq import kmeans

_RIDGE = 0.008  # added to the variance of each direction, for features of deviation 1
_FLAGGED, _FLAGGED_BY_PROTOTYPES = 0.02, 0.005  # of held-out training samples
_FEWEST_HELD_OUT = 30  # for the second distance to be used
_MOST_SAMPLES, _FOLDS = 4096, 8
_MOST_CENTRES, _LEAST_PER_CENTRE = 64, 16


class Novelty(NamedTuple):
    """The distance to the nearest cluster of training samples, in whitened `texture_statistics`."""

    whitening: np.ndarray  # statistics × statistics
    references: np.ndarray  # the clusters' centres, whitened
    span: np.ndarray  # the distances that count as 0 and as 1

    @classmethod
    def fit(cls, statistics: np.ndarray, groups: np.ndarray) -> Self:
        """Folds of whole ``groups`` are measured against the rest in turn, to find the span."""
        random = np.random.default_rng(0)  # at random, since rows may take the classes in turn
        rows = np.sort(random.permutation(len(statistics))[:_MOST_SAMPLES])
        statistics, groups = statistics[rows], np.unique(groups[rows], return_inverse=True)[1]
        groups = groups if groups.any() else np.arange(len(rows))
        folds = (random.permutation(groups.max() + 1) % _FOLDS)[groups]
        held_out = [
            _nearest(statistics[folds == each], *_whitened(statistics[folds != each]))
            for each in np.unique(folds)
        ]
        return cls(*_whitened(statistics), _span(np.concatenate(held_out), _FLAGGED))

    def __call__(self, statistics: np.ndarray, of_members: Sequence[np.ndarray]) -> np.ndarray:
        """(N,) unfamiliarity: this distance, or the mean `prototype_distance` if that is larger."""
        distances = _scaled(_nearest(statistics, self.whitening, self.references), self.span)
        known = [each for each in of_members if len(each)]
        return np.maximum(distances, np.mean(known, axis=0)) if known else distances


def prototype_span(held_out: np.ndarray) -> np.ndarray:
    """From held-out samples × prototypes. Empty if the samples are too few."""
    if len(held_out) < _FEWEST_HELD_OUT:
        return np.empty(0)
    return _span(1 - held_out.max(axis=1), _FLAGGED_BY_PROTOTYPES)


def prototype_distance(space: np.ndarray, span: np.ndarray) -> np.ndarray:
    """(N,) from samples × prototypes. Empty if the `prototype_span` is."""
    return _scaled(1 - space.max(axis=1), span) if len(span) else span


def _whitened(statistics: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    deviation = statistics.std(axis=0) + 1e-3
    variances, directions = np.linalg.eigh(np.cov((statistics / deviation).T, ddof=0))
    whitening = directions / np.sqrt(variances + _RIDGE) / deviation[:, np.newaxis]
    points = statistics @ whitening
    count = int(np.clip(len(points) // _LEAST_PER_CENTRE, 1, _MOST_CENTRES))
    return whitening, kmeans(points, count, iter=1, rng=0)[0]


def _nearest(statistics: np.ndarray, whitening: np.ndarray, references: np.ndarray) -> np.ndarray:
    pieces, others = torch.tensor(statistics @ whitening).split(1024), torch.tensor(references)
    return torch.cat([torch.cdist(piece, others).amin(1) for piece in pieces]).numpy()


def _span(distances: np.ndarray, share: float) -> np.ndarray:
    """Their median, and the distance that a new sample exceeds with probability ``share``."""
    rank = min(math.ceil((1 - share) * (len(distances) + 1)), len(distances))
    median = np.median(distances)
    return np.array([median, max(np.sort(distances)[rank - 1], median + 1e-4)])


def _scaled(distances: np.ndarray, span: np.ndarray) -> np.ndarray:
    return (distances - span[0]) / (span[1] - span[0])
