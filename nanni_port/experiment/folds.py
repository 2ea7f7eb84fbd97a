"""Stratified folds from a seed, whatever libraries are installed.

They are those of scikit-learn 1.9's ``StratifiedKFold`` and ``StratifiedGroupKFold``. Its earlier
releases draw other grouped folds. NumPy never changes the stream of a ``RandomState``.
"""

import numpy as np

from nanni_port.io.dataset import Split


def stratified_splits(
    codes: np.ndarray, folds: int, seed: int, groups: np.ndarray | None = None
) -> list[Split]:
    """The training and test rows of each fold that has any samples to test.

    ``codes`` are the classes, and ``groups`` the groups that no fold may part, both from 0.
    """
    random = np.random.RandomState(seed)
    if groups is None:
        fold_of = _folds_of_samples(codes, folds, random)
    else:
        fold_of = _folds_of_groups(codes, groups, folds, random)[groups]
    return [
        (np.flatnonzero(fold_of != f), np.flatnonzero(fold_of == f)) for f in np.unique(fold_of)
    ]


def _folds_of_samples(codes: np.ndarray, folds: int, random: np.random.RandomState) -> np.ndarray:
    """Deal the folds out like cards, class after class, and shuffle each class's hand."""
    fold_of, dealt = np.empty(len(codes), int), 0
    for code in dict.fromkeys(codes.tolist()):
        rows = np.flatnonzero(codes == code)
        fold_of[rows] = random.permutation(np.sort((dealt + np.arange(len(rows))) % folds))
        dealt += len(rows)
    return fold_of


def _folds_of_groups(
    codes: np.ndarray, groups: np.ndarray, folds: int, random: np.random.RandomState
) -> np.ndarray:
    """Each group, the most lopsided first, goes where it leaves the classes most evenly shared."""
    counts = np.zeros((groups.max() + 1, codes.max() + 1))
    np.add.at(counts, (groups, codes), 1)
    shuffled = random.permutation(len(counts))
    fold_of, held = np.empty(len(counts), int), np.zeros((folds, counts.shape[1]))
    totals, joining = counts.sum(axis=0), np.eye(folds)[:, :, np.newaxis]
    for group in shuffled[np.argsort(-counts[shuffled].std(axis=1), kind="stable")]:
        unevenness = ((held + joining * counts[group]) / totals).std(axis=1).mean(axis=1).tolist()
        sizes, best = held.sum(axis=1).tolist(), 0
        for fold in range(1, folds):
            gain = unevenness[best] - unevenness[fold]
            is_tie = -gain <= 1e-8 + 1e-5 * unevenness[best]
            if gain > 0 or (is_tie and sizes[fold] < sizes[best]):
                best = fold
        fold_of[group] = best
        held[best] += counts[group]
    return fold_of
