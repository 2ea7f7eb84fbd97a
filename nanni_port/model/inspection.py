"""What the report shows of a member's features."""

import numpy as np

from nanni_port.toolbox.separate_classes_idx import class_members

_MOST_DOUBTFUL = 200  # test samples whose neighbours are looked for


def nearest_of_doubtful(
    training: np.ndarray, codes: np.ndarray, test: np.ndarray, scores: np.ndarray, truth: np.ndarray
) -> np.ndarray:
    """Test samples × classes: the nearest training row of each class, by standardised features.

    The search is quadratic, so only the samples that score their own class worst get it. The
    others get −1.
    """
    margins = scores[np.arange(len(truth)), truth] - scores.max(axis=1)
    rows = margins.argsort(kind="stable")[:_MOST_DOUBTFUL]
    weights = 1 / (training.std(axis=0) + 1e-9) ** 2
    distances = np.einsum("ij,ij,j->i", training, training, weights)[:, np.newaxis]
    distances = distances - 2 * training @ (test[rows] * weights).T
    nearest = np.full(scores.shape, -1, np.int32)
    for code, members in enumerate(class_members(codes)):
        nearest[rows, code] = members[distances[members].argmin(axis=0)]
    return nearest


def principal_plane(features: np.ndarray) -> np.ndarray:
    from sklearn.decomposition import PCA

    if min(features.shape) < 2 or not np.ptp(features, axis=0).any():
        return np.zeros((len(features), 2))
    return PCA(2, svd_solver="randomized", random_state=0).fit_transform(features)
