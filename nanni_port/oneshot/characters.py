"""Drawings grouped by character, and characters by alphabet."""

import numpy as np
from numpy.typing import ArrayLike

from nanni_port.data.labels import encode
from nanni_port.oneshot.pairs import AllPairs
from nanni_port.toolbox.separate_classes_idx import class_members


class Characters:
    """An index of a set of drawings.

    Parameters
    ----------
    labels : array of shape (n,)
        Each drawing's character, as ``alphabet/character`` if it has an alphabet.

    Attributes
    ----------
    names : array of shape (characters,)
    pairs : AllPairs
    drawings : list of int arrays
        For each character, the positions of its drawings.
    alphabets : list of int arrays
        For each alphabet, its characters' positions in ``names``.
    """

    def __init__(self, labels: ArrayLike) -> None:
        self.names, encoded = encode(labels)
        self.drawings, self.pairs = class_members(encoded), AllPairs(encoded)
        alphabets = [str(name).rpartition("/")[0] for name in self.names]
        self.alphabets = class_members(encode(alphabets)[1])

    def __len__(self) -> int:
        return len(self.names)

    def draw(self, characters: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
        """Choose ``count`` drawings of each character: different ones, if it has that many.

        Returns
        -------
        int array of shape (len(characters), count)
        """
        return np.array(
            [np.resize(random.permutation(self.drawings[c]), count) for c in characters]
        )
