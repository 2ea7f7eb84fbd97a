"""Find images that are copies of one another, or of those that a model was trained on.

A copy may be compressed, resized, mirrored, turned by right angles, made grey or stored at another
depth. An image with too little detail to tell is a copy only of an identical one.
"""

import hashlib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components
from threadpoolctl import threadpool_limits

from nanni_port.data import likeness
from nanni_port.data.groups import merged_groups, numbered
from nanni_port.data.thumbnails import thumbnails

_CHUNK = 256
_LEAST_IN_SCENE = 6
_TREES, _LEAF = 6, 128  # each image meets at most _LEAF others in each random projection tree

# A fingerprint has 128 bits. Its frequencies are too high to show an image's layout.
_FINGERPRINTED = np.zeros((likeness.BAND, likeness.BAND), bool)
_FINGERPRINTED[3:15, 3:15] = True
_FINGERPRINTED[3:7, 3:7] = False
_BYTES, _WORDS = 16, 8  # only fingerprints that share a 16-bit word are compared
# A copy changes the signs of weak frequencies only: this share of them all, weighted by size.
_MOST_CHANGED = 0.04
_MOST_CHANGED_IF_SPARSE = 0.005  # two drawings of a simple figure differ in few signs

# The matrices are small, so more threads would only wait for one another.
_one_thread = threadpool_limits.wrap(limits=1, user_api="blas")


class Copies(NamedTuple):
    """What `find_copies` learns of n images.

    Attributes
    ----------
    groups : int array of shape (n,)
        The same number for an image and its copies, counted from 0 in order of first appearance.
    fingerprints : uint8 array of shape (n, 16)
        By which `seen_before` knows an image and its close copies: the signs of 128 frequencies of
        fine detail. An image that could be mistaken for another, as it has little detail or a
        look-alike in the set, gets a SHA-256 prefix instead.
    """

    groups: np.ndarray
    fingerprints: np.ndarray

    def linked_with(self, groups: np.ndarray | None) -> np.ndarray:
        """The smallest groups that keep both the copies and these ``groups`` whole."""
        if groups is None:
            return self.groups
        order = np.argsort(groups, kind="stable")  # so that each is numbered by its first name
        names = merged_groups(groups[order], self.groups[order])
        return np.unique(names, return_inverse=True)[1][order.argsort()]


@_one_thread
def find_copies(pixels: Any, codes: np.ndarray | None = None) -> Copies:
    """Group exact and near copies. Time grows as n log n.

    Parameters
    ----------
    pixels : array of shape (n, channels, height, width)
        A whole set, after ``squarepad``.
    codes : int array of shape (n,), optional
        Their classes. Many near copies under several labels are a scene from a fixed camera, and
        among those only identical images count.
    """
    small = thumbnails(pixels)
    groups, is_distinctive = _search(pixels, small)
    if codes is not None and len(rows := _of_scenes(groups, codes)):
        exact = np.unique([_hash(pixels[row]).tobytes() for row in rows], return_inverse=True)[1]
        groups[rows], is_distinctive[rows] = groups.max() + 1 + exact, False
    spectra = _in_chunks(lambda each: likeness.coefficients(likeness.local_detail(each)[0]), small)
    prints = np.packbits(spectra[:, _FINGERPRINTED] > 0, axis=1)
    for row in np.flatnonzero(~is_distinctive):
        prints[row] = _hash(pixels[row])
    return Copies(numbered(groups), prints)


@_one_thread
def seen_before(pixels: np.ndarray, fingerprints: np.ndarray) -> np.ndarray:
    """Which images are copies of those that gave ``fingerprints``.

    Parameters
    ----------
    pixels : array of shape (n, channels, height, width)
    fingerprints : uint8 array of shape (m, 16)

    Returns
    -------
    bool array of shape (n,)
        Identical images are always found, and most that were mirrored, turned, resized or lightly
        compressed.
    """
    known = np.unique(fingerprints, axis=0)
    known_words = _words(known).T.tocsr()

    def is_seen(chunk: np.ndarray) -> np.ndarray:
        detail, coverage = likeness.local_detail(thumbnails(chunk))
        hashes = np.array([_hash(image) for image in chunk], np.uint8).reshape(-1, 1, _BYTES)
        # A hash is looked up as a ninth orientation, whose bits all weigh the same.
        values = np.hstack([_frequencies(detail), np.unpackbits(hashes, axis=2) - np.float32(0.5)])
        asked = values.reshape(-1, 8 * _BYTES)
        i, j = (_words(np.packbits(asked > 0, axis=1)) @ known_words).nonzero()
        weights, is_changed = np.abs(asked[i]), (asked[i] > 0) != np.unpackbits(known[j], axis=1)
        images = i // values.shape[1]
        allowed = np.where(coverage[images] > 0.9, _MOST_CHANGED, _MOST_CHANGED_IF_SPARSE)
        is_match = (weights * is_changed).sum(axis=1) < allowed * weights.sum(axis=1)
        return np.isin(np.arange(len(chunk)), images[is_match])

    return _in_chunks(is_seen, pixels)


def _search(pixels: np.ndarray, small: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each image's group, and whether it is distinctive and has no look-alike in another group."""
    count, is_distinctive = len(small), _in_chunks(likeness.is_distinctive, small)
    keys = [_hash(small[i] if is_distinctive[i] else pixels[i]).tobytes() for i in range(count)]
    _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    rows = np.sort(firsts[is_distinctive[firsts]])
    if len(rows) < 2:
        return groups, is_distinctive

    spectra, positions = _in_chunks(likeness.spectra, small), _in_chunks(_position, small)
    random, candidates = np.random.default_rng(0), []
    for _ in range(_TREES):
        leaves = _leaves(rows, positions, random)
        pairs = np.hstack([_best_matches(leaf, spectra, groups) for leaf in leaves]).T
        is_copy = _in_chunks(lambda chunk: _confirmed(chunk, small), pairs)
        first, second = groups[pairs[is_copy, :2].T]
        links = coo_array((np.ones(len(first)), (first, second)), shape=(count, count))
        groups = connected_components(links, directed=False)[1][groups]
        candidates.append(pairs[:, :2])
    alike = groups[np.concatenate(candidates)]
    return groups, is_distinctive & ~np.isin(groups, alike[alike[:, 0] != alike[:, 1]])


def _of_scenes(groups: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """The rows of groups that are large, and have several samples of more than one class."""
    counts = coo_array((np.ones(len(codes)), (groups, codes))).tocsr()
    is_scene = (counts.sum(axis=1) >= _LEAST_IN_SCENE) & ((counts > 1).sum(axis=1) > 1)
    return np.flatnonzero(is_scene[groups])


def _position(small: np.ndarray) -> np.ndarray:
    """A point for each image that mirroring, turning and compression hardly move."""
    sizes = np.abs(likeness.coefficients(small)[:, :8, :8])
    points = (sizes + sizes.mT)[:, *np.triu_indices(8)]
    return points / (np.linalg.norm(points, axis=1, keepdims=True) + 1e-12)


def _leaves(
    rows: np.ndarray, positions: np.ndarray, random: np.random.Generator
) -> Iterator[np.ndarray]:
    """Split ``rows`` along the line through two of their points, until the parts are small."""
    if len(rows) <= _LEAF:
        yield rows
        return
    a, b = positions[random.choice(rows, 2, replace=False)]
    ordered = rows[np.argsort(positions[rows] @ (a - b), kind="stable")]
    for part in np.split(ordered, [int(len(rows) * random.uniform(0.3, 0.7))]):
        yield from _leaves(part, positions, random)


def _best_matches(rows: np.ndarray, spectra: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Columns of: an image, its closest match in another group, and that match's orientation."""
    count, own = len(rows), spectra[rows]
    oriented = np.concatenate(likeness.spectral_orientations(own))
    correlations = own.reshape(count, -1) @ oriented.reshape(len(oriented), -1).T
    correlations[np.tile(groups[rows, None] == groups[rows], len(oriented) // count)] = 0
    orientation, match = np.divmod(correlations.argmax(axis=1), count)
    is_close = correlations.max(axis=1) >= likeness.LEAST_SPECTRAL_CORRELATION
    return np.stack([rows, rows[match], orientation])[:, is_close]


def _confirmed(pairs: np.ndarray, small: np.ndarray) -> np.ndarray:
    first, second, orientation = pairs.T
    turned = np.stack(likeness.orientations(small[second]))[orientation, np.arange(len(pairs))]
    return likeness.are_copies(small[first], turned)


def _frequencies(detail: np.ndarray) -> np.ndarray:
    """Images × orientations × 128: the coefficients whose signs make a fingerprint."""
    oriented = np.stack(likeness.spectral_orientations(likeness.coefficients(detail)), axis=1)
    return oriented[:, :, _FINGERPRINTED]


def _words(prints: np.ndarray) -> csr_array:
    """A row for each fingerprint, with a one in the column of each (place, 16-bit word)."""
    columns = np.ascontiguousarray(prints).view(np.uint16) + (np.arange(_WORDS) << 16)
    starts = np.arange(len(prints) + 1) * _WORDS
    return csr_array((np.ones(columns.size), columns.ravel(), starts), (len(prints), _WORDS << 16))


def _hash(image: np.ndarray) -> np.ndarray:
    """128 bits of SHA-256, equal for equal values in any type."""
    if image.dtype != np.uint8:
        as_bytes = image.clip(0, 255).astype(np.uint8)
        image = as_bytes if np.array_equal(as_bytes, image) else image.astype(np.float32)
    sha = hashlib.sha256(np.ascontiguousarray(np.moveaxis(image, 0, -1)).data)
    return np.frombuffer(sha.digest()[:_BYTES], np.uint8)


def _in_chunks(function: Callable[[np.ndarray], np.ndarray], array: np.ndarray) -> np.ndarray:
    starts = range(0, max(len(array), 1), _CHUNK)
    return np.concatenate([function(array[start : start + _CHUNK]) for start in starts])
