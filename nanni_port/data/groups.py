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
