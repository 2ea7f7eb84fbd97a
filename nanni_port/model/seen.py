"""What a model remembers of its training samples: enough to know them again, and no more."""

import hashlib
from typing import NamedTuple, Self

import numpy as np


class Seen(NamedTuple):
    """Fingerprints of a model's samples and groups.

    Attributes
    ----------
    fingerprints : uint8 array of shape (n, 16)
        See `Copies`.
    by_networks : bool array of shape (n,)
        Whether a network trained on the sample, or only the classifiers did.
    groups : uint64 array of shape (n,)
        A hash of the name of each sample's group; 0 if it has none.
    """

    fingerprints: np.ndarray
    by_networks: np.ndarray
    groups: np.ndarray

    @classmethod
    def of(
        cls, fingerprints: np.ndarray, by_networks: np.ndarray, groups: np.ndarray | None
    ) -> Self:
        return cls(fingerprints, by_networks, group_hashes(groups, len(fingerprints)))

    def after(self, earlier: "Seen") -> "Seen":
        """With the samples of the model whose networks this one keeps."""
        known = {each.tobytes() for each in earlier.fingerprints}
        is_new = np.array([each.tobytes() not in known for each in self.fingerprints])
        is_new |= ~np.isin(self.groups, earlier.groups)
        pairs = zip(earlier, self, strict=True)
        return Seen(*(np.concatenate([old, own[is_new]]) for old, own in pairs))


def group_hashes(groups: np.ndarray | None, count: int) -> np.ndarray:
    if groups is None:
        return np.zeros(count, np.uint64)
    names, rows = np.unique(np.asarray(groups).astype(str), return_inverse=True)
    digests = (hashlib.sha256(name.encode(errors="replace")).digest()[:8] for name in names)
    return np.frombuffer(b"".join(digests), "<u8")[rows]
