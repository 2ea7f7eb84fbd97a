"""The classifiers that read a member's features."""

from nanni_port.model.classifiers.base import Classifier
from nanni_port.model.classifiers.ridge import FittedRidge, Ridge
from nanni_port.model.classifiers.svm import RbfSvm, Svm
from nanni_port.store.weights import Arrays, under

__all__ = ["Classifier", "RbfSvm", "Ridge"]

Scorer = FittedRidge | Svm


def scorer_from(arrays: Arrays) -> Scorer | None:
    """The fitted classifier among a member's stored arrays, if it has one."""
    if ridge := under("ridge", arrays):
        return FittedRidge(**ridge)
    return Svm.from_arrays(svm) if (svm := under("svm", arrays)) else None
