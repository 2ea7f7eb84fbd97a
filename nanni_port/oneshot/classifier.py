"""One-shot recognition in scikit-learn's manner."""

from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.utils.validation import check_is_fitted

from nanni_port.data.labels import as_targets, check_class_sizes
from nanni_port.io.images import AnyImages, as_images
from nanni_port.model.estimator_base import ScoringClassifier
from nanni_port.oneshot.model import OneShotModel
from nanni_port.toolbox.separate_classes_idx import class_members

_QUERIES_AT_ONCE = 1024


class OneShotClassifier(ScoringClassifier):
    """Recognises drawings from one or more examples of each class. Fitting trains nothing.

    X is (N, H, W), (N, H, W, 3) or a list of images of any sizes, dark on light or the reverse.

    Parameters
    ----------
    model : path, optional
        A file from ``nanni oneshot train``. The default was trained on Omniglot.
    device : str
        ``"auto"``, ``"cpu"``, ``"cuda"``, ``"cuda:N"`` or ``"mps"``.

    Attributes
    ----------
    classes_ : array of shape (classes,)
    model_ : OneShotModel
    references_ : Tensor of shape (examples, orientations, 320)
        The embedded examples.
    members_ : list of int arrays
        For each class, the positions of its examples.
    """

    def __init__(self, model: str | Path | None = None, device: str = "auto") -> None:
        self.model = model
        self.device = device

    def fit(self, X: AnyImages, y: ArrayLike) -> Self:
        """Embed the examples ``X`` of the classes ``y``, once each, and return the classifier."""
        images = as_images(X)
        labels = as_targets(y, len(images))
        check_class_sizes(labels, least=1)
        self.model_ = OneShotModel.load(self.model, self.device)
        self.references_ = self.model_.embed(self.model_.drawings(images))
        self.classes_, encoded = np.unique(labels, return_inverse=True)
        self.members_ = class_members(encoded)
        return self

    def class_scores(self, X: AnyImages) -> np.ndarray:
        """(N, classes): the mean probability of a match with each class's references."""
        check_is_fitted(self)
        drawings, columns = self.model_.drawings(as_images(X)), np.arange(len(self.references_))
        scores = []
        for piece in np.split(drawings, range(_QUERIES_AT_ONCE, len(drawings), _QUERIES_AT_ONCE)):
            queries, rows = self.model_.embed(piece), np.arange(len(piece))[:, np.newaxis]
            matches = expit(self.model_.logits(queries, self.references_, rows, columns))
            scores.append(np.column_stack([matches[:, each].mean(1) for each in self.members_]))
        return np.concatenate(scores)
