"""The chapter's Algorithm 1, lazily: Omniglot's background set alone has 186 million pairs."""

import numpy as np
from numpy.typing import ArrayLike

from nanni_port.errors import InputError


class AllPairs:
    """Every pair within a class (target 1), then every pair across two classes (target 0).

    A pair is worked out from its number, so memory grows with the images and not with the pairs.

    Parameters
    ----------
    labels : array of shape (n,)

    Attributes
    ----------
    same : int
        The number of pairs with target 1.

    Examples
    --------
    >>> pairs = AllPairs(["a", "b", "a"])
    >>> pairs.same, len(pairs), [part.tolist() for part in pairs[[0, 1, 2]]]
    (1, 3, [[0, 0, 2], [2, 1, 1], [1, 0, 0]])
    """

    def __init__(self, labels: ArrayLike) -> None:
        _, encoded, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        self._order = np.argsort(encoded, kind="stable")
        # With the images in class order, an image's partners of either kind are one run.
        following, class_end = np.arange(1, sizes.sum() + 1), np.cumsum(sizes).repeat(sizes)
        self._run_starts = np.concatenate([following, class_end])
        lengths = np.concatenate([class_end - following, len(encoded) - class_end])
        self._numbers = np.concatenate([[0], np.cumsum(lengths)])
        self.same = int(self._numbers[len(encoded)])

    def __len__(self) -> int:
        return int(self._numbers[-1])

    def __getitem__(self, numbers: ArrayLike) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The two images and the target of each numbered pair."""
        numbers = np.asarray(numbers)
        if np.any((numbers < 0) | (numbers >= len(self))):
            raise IndexError(f"There are {len(self)} pairs.")
        run = np.searchsorted(self._numbers, numbers, side="right") - 1
        partner = self._run_starts[run] + numbers - self._numbers[run]
        first = self._order[run % len(self._order)]
        return first, self._order[partner], (numbers < self.same).astype(int)

    def balanced(self, count: int, random: np.random.Generator) -> tuple[np.ndarray, ...]:
        """Draw ``count`` pairs, half of each kind: their first and second images, and targets."""
        if not 0 < self.same < len(self):
            raise InputError("Pairs need two characters, and two drawings of one character.")
        same = random.integers(self.same, size=count // 2)
        return self[
            np.concatenate([same, random.integers(self.same, len(self), count - len(same))])
        ]
