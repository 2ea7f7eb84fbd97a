"""A subset of the classes."""

import numpy as np
from numpy.typing import ArrayLike

from nanni_port.errors import InputError
from nanni_port.toolbox.stacks import Images, Stack, as_labels, as_stack, is_text, select


def extract_classes(
    classes: ArrayLike, imgs: Images, labels: ArrayLike
) -> tuple[Stack, np.ndarray]:
    """Keep the images of some classes. Mirrors ``extractClasses.m``.

    Parameters
    ----------
    classes : array of int
        The classes to keep, in the order wanted.
    imgs : array of shape (H, W, C, N), or list of images
        The images, on their own scale. Nothing rescales them.
    labels : array of shape (N,), (N, 1) or (1, N)
        The class of each image, as whole numbers.

    Returns
    -------
    imgs : array of shape (H, W, C, n)
        Their images as doubles, class after class.
    labels : array of shape (1, n)
        Their labels.
    """
    stack = as_stack(imgs)
    numbers = as_labels(labels, stack.shape[3]).astype(np.float64)
    if is_text(classes) != is_text(labels):
        raise InputError("The classes and the labels must both be numbers, or both be text.")
    found, names = (
        (np.ravel(labels), np.ravel(classes)) if is_text(labels) else (numbers, as_labels(classes))
    )
    chosen = np.concatenate([np.flatnonzero(found == name) for name in names])
    return select(stack, chosen), found[np.newaxis, chosen]
