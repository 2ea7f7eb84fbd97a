"""Base classes for the scikit-learn estimators."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags

from nanni_port.data.labels import as_targets, codes_among
from nanni_port.io.images import AnyImages
from nanni_port.model.fusion import TIE, winners


class ImageEstimator(BaseEstimator):
    """X is (N, H, W), (N, H, W, C) or a list of images of any sizes."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        tags.target_tags.required = True
        return tags


class ScoringClassifier(ClassifierMixin, ImageEstimator):
    """A classifier whose other methods all call `class_scores`."""

    classes_: np.ndarray

    def class_scores(self, X: AnyImages) -> np.ndarray:
        """(N, classes), in the order of ``classes_``. The highest score wins."""
        raise NotImplementedError

    def decision_function(self, X: AnyImages) -> np.ndarray:
        """`class_scores`; for two classes, as scikit-learn asks, the second minus the first."""
        scores = self.class_scores(X)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def predict(self, X: AnyImages) -> np.ndarray:
        """(N,) labels. An exact tie gets none: empty text, or NaN among numbers."""
        return self._labels(self.class_scores(X))

    def _labels(self, scores: np.ndarray) -> np.ndarray:
        best = winners(scores)
        if (best != TIE).all():
            return self.classes_[best]
        no_label = np.nan if self.classes_.dtype.kind in "biuf" else ""
        return np.append(self.classes_, no_label)[best]

    def score(self, X: AnyImages, y: ArrayLike, sample_weight: Any = None) -> float:
        """The accuracy. A tie never counts as correct."""
        chosen = winners(self.class_scores(X))
        right = chosen == codes_among(self.classes_, as_targets(y, len(chosen)))
        return float(np.average(right, weights=sample_weight))
