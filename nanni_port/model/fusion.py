"""How members' scores become one score, and a probability, for each class."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import softmax

from nanni_port.errors import InputError
from nanni_port.model.calibration import Validation
from nanni_port.model.members import Member

TIE = -1
RULES = ("weighted", "sum")
_TRUST_IF_UNFAMILIAR = 1 / 3  # how much of its lead over an even guess such a sample keeps, at most


def winners(scores: np.ndarray) -> np.ndarray:
    """Each row's best class, or `TIE` if it has no single best.

    >>> winners(np.array([[0.0, 1.0], [2.0, 2.0]])).tolist()
    [1, -1]
    """
    alone = (scores == scores.max(axis=1, keepdims=True)).sum(axis=1) == 1
    return np.where(alone, scores.argmax(axis=1), TIE)


class Fusion(NamedTuple):
    """A weighted sum. It is fixed on the training set, so no prediction depends on its batch."""

    weights: np.ndarray  # one for each member
    offset: float = 0.0
    temperature: float | None = None  # the sum over it gives logits; None if it is not calibrated
    lead: tuple[int, float] | None = (
        None  # a class, and what is added to its score; see `favouring`
    )

    def __call__(self, scores: Sequence[np.ndarray]) -> np.ndarray:
        """The members' scores, each samples × classes, as one such matrix."""
        terms = (weight * each for weight, each in zip(self.weights, scores, strict=True))
        fused = sum(terms, np.array(self.offset))
        return fused + self._leads(fused) if self.lead else fused

    def favouring(self, code: int, sensitivity: float, validation: Validation) -> Self:
        """A copy that finds that share of new samples of one class, judged by ``validation``.

        It moves the scores and so the labels, but not the probabilities.
        """
        scores = self(list(validation.scores[:, validation.codes == code]))
        margins = np.sort(scores[:, code] - np.delete(scores, code, axis=1).max(axis=1))
        if not len(margins):
            raise InputError("No sample of that class could be held out to set a sensitivity on.")
        # A new sample falls below the r-th lowest of n with probability r / (n + 1).
        rank = int(np.clip((1 - sensitivity) * (len(margins) + 1) + 1e-9, 1, len(margins)))
        return self._replace(lead=(code, float(1e-9 - margins[rank - 1])))

    def _leads(self, fused: np.ndarray) -> np.ndarray:
        code, size = self.lead or (0, 0.0)
        return size * (np.arange(fused.shape[1]) == code)

    def probabilities(self, fused: np.ndarray, unfamiliarity: np.ndarray) -> np.ndarray:
        """Samples × classes, from the fused scores. All NaN if there is no calibration.

        The calibration knows nothing of unfamiliar samples, so theirs are drawn toward even odds.
        """
        if self.temperature is None:
            return np.full(fused.shape, np.nan)
        shares = softmax((fused - self._leads(fused)) / self.temperature, axis=1)
        rows, even = unfamiliarity > 1, 1 / fused.shape[1]
        trust = _TRUST_IF_UNFAMILIAR / unfamiliarity[rows, np.newaxis].clip(max=10)
        shares[rows] = even + trust * (shares[rows] - even)
        return shares

    def to_json(self) -> dict[str, Any]:
        return self._asdict() | {"weights": self.weights.tolist()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        weights, lead = np.array(stored["weights"], float), stored.get("lead")
        return cls(weights, stored["offset"], stored["temperature"], lead and tuple(lead))

    def standardised(self, training_scores: Sequence[np.ndarray], weight: float) -> Self:
        """The same rule at mean 0 and deviation ``weight``, over the whole training matrix."""
        fused = self(training_scores)
        scale = weight / (fused.std(ddof=1) or 1.0)
        return type(self)(self.weights * scale, float((self.offset - fused.mean()) * scale))


def is_mixed(members: Sequence[Member]) -> bool:
    """Whether CNNs stand beside other members, so that `plain_sum` needs the training scores."""
    return len({member.classifier is None for member in members}) > 1


def plain_sum(
    members: Sequence[Member], training_scores: Sequence[np.ndarray], validation: Validation
) -> Fusion:
    """The paper's fusion, with a temperature from the members' ``validation``."""
    is_cnn = [member.classifier is None for member in members]
    fusion = weighted_sum([1.0] * len(members), is_cnn, training_scores)
    if not validation.can_calibrate:
        return fusion
    total = fusion.weights.sum()
    scale = validation.fit_weights(fusion.weights[np.newaxis] / total, np.ones(1))[0]
    return fusion._replace(temperature=float(total / scale))


def weighted_by_validation(members: Sequence[Member], validation: Validation) -> Fusion:
    """A weight for each kind of member. The weights have mean 1."""
    priors = {member.kind: member.prior for member in members}
    belongs = np.array([[member.kind == kind for member in members] for kind in priors])
    means = belongs / belongs.sum(axis=1, keepdims=True)
    weights = validation.fit_weights(means, np.array(list(priors.values()))) @ means
    temperature = float(1 / weights.mean()) if validation.can_calibrate else None
    return Fusion(weights / weights.mean(), 0.0, temperature)


def weighted_sum(
    weights: Sequence[float], is_cnn: Sequence[bool], training_scores: Sequence[np.ndarray]
) -> Fusion:
    """The paper's fusion: a sum of SVMs, a sum of CNNs, or both sums standardised and added.

    In the last case the SVMs' sum has weight 1, and the CNNs' a weight of their number.
    """
    cnns = np.array(is_cnn)
    if cnns.all() or not cnns.any():
        return Fusion(np.array(weights))
    first = Fusion(np.where(cnns, 0, weights)).standardised(training_scores, 1)
    second = Fusion(np.where(cnns, weights, 0)).standardised(training_scores, cnns.sum())
    return Fusion(first.weights + second.weights, first.offset + second.offset)
