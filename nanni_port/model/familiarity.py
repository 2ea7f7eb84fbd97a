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

_RIDGE = 0.008  # added to the variance of each direction, for features of deviation 1
_FLAGGED, _FLAGGED_BY_PROTOTYPES = 0.02, 0.005  # of held-out training samples
_FEWEST_HELD_OUT = 30  # for the second distance to be used
_MOST_REFERENCES = 4096
_MOST_SLICES = 8


class Familiarity(NamedTuple):
    """The distance to the nearest training sample, in whitened `texture_statistics`."""

    whitening: np.ndarray  # statistics × statistics
    references: np.ndarray  # training samples, whitened
    span: np.ndarray  # the distances that count as 0 and as 1

    @classmethod
    def fit(cls, statistics: np.ndarray, slices: np.ndarray) -> Self:
        """Each of the ``slices`` is measured against the rest in turn, to find the span."""
        # A sample that no member can hold out is measured too, alone or with a few others.
        slices = np.where(slices < 0, np.arange(len(slices)) % _MOST_SLICES, slices)
        held_out = [
            _nearest(statistics[slices == each], *_whitened(statistics[slices != each]))
            for each in np.unique(slices)[:_MOST_SLICES]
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
    # At random, since rows may take the classes in turn.
    kept = np.sort(np.random.default_rng(0).permutation(len(statistics))[:_MOST_REFERENCES])
    return whitening, statistics[kept] @ whitening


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
