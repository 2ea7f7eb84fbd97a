"""Parts of a training set that are held out, to weigh the members and calibrate their sum."""

from typing import NamedTuple

import numpy as np

from nanni_port.data.groups import ranks_within

_FOLDS = 3
_SHARES = 8  # a large set holds out one share in so many
_LARGEST = 600  # samples in a fold, unless the classes need more
_FEWEST_GROUPS = 30  # that one fold must hold to stand alone
_FEWEST_PER_CLASS = 16  # in a typical class, for a network to do without a fold
_MOST_SPARED = 0.22  # of the samples


class InnerFolds(NamedTuple):
    """Up to three folds, each with a part of every class that has groups enough.

    Attributes
    ----------
    held : list of arrays
        The rows of each fold. No fold parts a group or takes a whole class.
    one_suffices : bool
        The first fold is small enough to train without, and has groups enough to stand alone.
        Otherwise the folds are thirds of the set.
    """

    held: list[np.ndarray]
    one_suffices: bool


def inner_folds(codes: np.ndarray, groups: np.ndarray, in_thirds: bool = False) -> InnerFolds:
    """From the samples' classes, and their groups as numbers from 0."""
    sizes = np.bincount(codes)
    small = _dealt(codes, groups, max(_SHARES, len(codes) // max(_LARGEST, 2 * len(sizes))))
    if (
        small
        and not in_thirds
        and np.median(sizes) >= _FEWEST_PER_CLASS
        and len(np.unique(groups[small[0]])) >= _FEWEST_GROUPS
        and len(small[0]) <= _MOST_SPARED * len(codes)
    ):
        return InnerFolds(small, True)
    return InnerFolds(_dealt(codes, groups, _FOLDS), False)


def leaving(codes: np.ndarray, held: np.ndarray, least: int) -> np.ndarray:
    """``held`` without the classes that would keep fewer than ``least`` samples outside it."""
    outside = np.bincount(np.delete(codes, held), minlength=codes.max() + 1)
    return held[outside[codes[held]] >= least]


def _dealt(codes: np.ndarray, groups: np.ndarray, count: int) -> list[np.ndarray]:
    """Deal each class's groups into ``count`` shares, and give the first few.

    A group belongs to its rarest class, which would otherwise be missed.
    """
    rarity = np.bincount(codes).argsort(kind="stable").argsort()[codes]
    owner = np.full(groups.max() + 1, len(codes))
    np.minimum.at(owner, groups, rarity)
    turn = ranks_within(owner, np.random.default_rng(0).random(len(owner)).argsort())
    share = (turn % count)[groups]
    folds = (leaving(codes, np.flatnonzero(share == each), 1) for each in range(_FOLDS))
    return [rows for rows in folds if len(rows)]
