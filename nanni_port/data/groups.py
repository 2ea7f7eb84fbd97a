"""Groups of samples that no split may part."""

import numpy as np
from numpy.typing import ArrayLike


def merged_groups(first: ArrayLike, *others: ArrayLike) -> np.ndarray:
    """The smallest groups that keep the groups of every column whole.

    Each is named after its first sample's group in ``first``.

    >>> merged_groups(list("aabcd"), [1, 2, 2, 3, 3]).tolist()
    ['a', 'a', 'a', 'c', 'c']
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    names = np.asarray(first)
    found = [np.unique(each, return_index=True, return_inverse=True) for each in (names, *others)]
    leaders = np.concatenate([firsts[inverse] for _, firsts, inverse in found])
    rows = np.tile(np.arange(len(names)), len(found))
    links = coo_array((np.ones(len(rows)), (rows, leaders)), shape=(len(names),) * 2)
    merged = connected_components(links, directed=False)[1]
    return names[np.unique(merged, return_index=True)[1][merged]]


def numbered(groups: ArrayLike) -> np.ndarray:
    """From 0, in order of first appearance.

    >>> numbered(list("bbab")).tolist()
    [0, 0, 1, 0]
    """
    _, firsts, numbers = np.unique(groups, return_index=True, return_inverse=True)
    return firsts.argsort().argsort()[numbers]


def ranks_within(groups: np.ndarray, order: np.ndarray) -> np.ndarray:
    """How many rows of its own group come before each row in ``order``.

    >>> ranks_within(np.array([7, 2, 7]), np.arange(3)).tolist()
    [0, 0, 1]
    """
    order = order[groups[order].argsort(kind="stable")]
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order)) - groups[order].searchsorted(groups[order])
    return ranks
