"""The base class of members whose features need no training."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nanni_port.model.evidence import joined_evidence
from nanni_port.model.member import Member
from nanni_port.model.slices import HELD_OUT
from nanni_port.model.svm import Svm, SvmSettings
from nanni_port.model.views import TrainingSet
from nanni_port.store.weights import Arrays


@dataclass(frozen=True, kw_only=True)
class FixedMember(Member):
    """SVMs on features that depend on one image alone, so that all folds share them."""

    svm: SvmSettings

    def holding_out(self, turn: int) -> Self:
        """With no network to train, it can score every slice, and still learn from them all."""
        return replace(self, held_out=HELD_OUT)

    def running(self, precision: str, weights: str | None) -> Self:
        """The same in a recipe's precision and with its folder of weights, if it has a network."""
        return self

    def _classifier(self, features: np.ndarray, data: TrainingSet) -> tuple[Svm, Arrays]:
        """The SVMs on the ``features`` of ``data``, and the record for `Member.fit`."""
        svm = self.svm.fit(features, data.codes)[0]
        slices = [held for each in self.held_out if len(held := data.split((each,))[1])]
        evidence = joined_evidence([self.svm.evidence(features, data.codes, s) for s in slices])
        return svm, evidence | {"features": features, "scores": svm.scores(features)}
