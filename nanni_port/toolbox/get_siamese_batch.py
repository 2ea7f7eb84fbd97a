"""Random pairs of images, about half of them from one class."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from nanni_port.compat.arrays import all_finite
from nanni_port.compat.image_datastore import ImageDatastore
from nanni_port.compat.random import Stream, current
from nanni_port.compat.twister import pick_distinct, uniform
from nanni_port.engine.jit import jit
from nanni_port.errors import InputError, whole_number
from nanni_port.toolbox.separate_classes_idx import class_members
from nanni_port.toolbox.stacks import Images, Stack, as_labels, as_stack, select


def get_siamese_batch(
    imgs: Images, labels: ArrayLike, mini_batch_size: int = 180, *, stream: Stream | None = None
) -> tuple[Stack, Stack, np.ndarray]:
    """Draw random pairs of images, about half from one class. Mirrors ``getSiameseBatch.m``.

    Parameters
    ----------
    imgs : array of shape (H, W, C, N), list of images, or image datastore
        The images, on their own scale. Nothing rescales them. A datastore's labels may be left out,
        as in MathWorks' example: ``getSiameseBatch(imds, n)``.
    labels : array of shape (N,), (N, 1) or (1, N)
        The class of each image, as whole numbers or text. There must be two classes or more, each
        of two images or more.
    mini_batch_size : int
        The number of pairs, n.
    stream : Stream, optional
        Draw from this stream, and not from the default one.

    Returns
    -------
    x1, x2 : array of shape (H, W, C, n)
        The two sides of each pair, as doubles.
    pair_labels : array of shape (1, n)
        1 for a pair from one class, otherwise 0.
    """
    if isinstance(imgs, ImageDatastore):
        if np.size(labels) == 1:
            labels, mini_batch_size = imgs.Labels, labels
        *sides, same = draw_pairs(
            class_members(as_labels(labels, len(imgs))), mini_batch_size, stream
        )
        x1, x2 = (as_stack(imgs[rows]).astype(np.float64) for rows in sides)
        return x1, x2, same[np.newaxis]
    stack = as_stack(imgs, is_checked=False)  # a loop calls this for every batch of a large set
    members = class_members(as_labels(labels, stack.shape[3]))
    first, second, pair_labels = draw_pairs(members, mini_batch_size, stream)
    if not all(all_finite(stack[..., i]) for i in {*first, *second}):
        as_stack(stack)  # which names the images
    return select(stack, first), select(stack, second), pair_labels[np.newaxis]


def draw_pairs(
    members: Sequence[np.ndarray], n: int, stream: Stream | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The 0-based positions of ``n`` pairs, and their labels, from `class_members`."""
    check_pairable(members)
    n = whole_number("The batch size", n, least=0)
    sizes = np.array([len(positions) for positions in members])
    pairs, pair_labels = np.empty((2, n), np.int64), np.empty(n)
    _draw(current(stream).state, sizes, np.cumsum(sizes) - sizes, pairs, pair_labels)
    first, second = np.concatenate(members)[pairs]
    return first, second, pair_labels


def check_pairable(members: Sequence[np.ndarray]) -> None:
    """Refuse classes that cannot give both kinds of pair."""
    if len(members) < 2:
        raise InputError("Pairs need at least two classes, but all images have the same label.")
    if lonely := [str(positions[0] + 1) for positions in members if len(positions) < 2]:
        raise InputError(
            "Every class needs at least 2 images. "
            f"Alone in its class: image {', '.join(lonely)} (counting from 1)."
        )


@jit
def _draw(
    state: np.ndarray, sizes: np.ndarray, starts: np.ndarray, pairs: np.ndarray, similar: np.ndarray
) -> None:
    """Fill ``pairs`` with positions among the images laid out class after class."""
    two = np.zeros(2, np.int64)
    scratch = np.zeros(starts[-1] + sizes[-1], np.int64)
    for i in range(len(similar)):
        similar[i] = uniform(state) < 0.5
        if similar[i]:
            chosen = int(uniform(state) * len(sizes))
            pick_distinct(state, sizes[chosen], two, scratch)
            for side in range(2):
                pairs[side, i] = starts[chosen] + two[side] - 1
        else:
            pick_distinct(state, len(sizes), two, scratch)
            for side in range(2):
                chosen = two[side] - 1
                pairs[side, i] = starts[chosen] + int(uniform(state) * sizes[chosen])
