"""Images and labels as callers bring them, in the one form that the toolbox works on."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nanni_port.compat.arrays import all_finite, as_finite, as_numeric, size_text
from nanni_port.engine.lazy import LazyImages
from nanni_port.engine.recycling import recycled
from nanni_port.engine.threads import spread
from nanni_port.errors import InputError

Stack = np.ndarray
"""H×W×C×N, in the images' own class and in any memory order."""

Images = np.ndarray | Sequence[Any]
"""One image, a 4-D stack, the original's H×W×C×1×N stack, or a cell of images."""


def as_stack(imgs: Images, is_checked: bool = True) -> Stack:
    """``imgs`` as H×W×C×N; a view if it is an array. As in MATLAB, a 3-D array is one image.

    If it ``is_checked``, NaN and infinity are refused.

    >>> as_stack([np.zeros((4, 5))] * 3).shape
    (4, 5, 1, 3)
    """
    stack = _stack_cells(as_cells(imgs)) if _is_cell(imgs) else as_numeric(imgs, "The images")
    if stack.ndim == 5 and stack.shape[3] == 1:
        stack = stack[:, :, :, 0]
    if not 2 <= stack.ndim <= 4:
        raise InputError(
            "The images must be H×W×C×N, H×W×C×1×N or a list of images; "
            f"got size {size_text(stack.shape)}."
        )
    stack = np.expand_dims(stack, tuple(range(stack.ndim, 4)))
    if is_checked and not all_finite(stack):
        bad = [str(n) for n, image in enumerate(as_batch(stack), 1) if not all_finite(image)]
        raise InputError(f"NaN or infinite pixels in image {', '.join(bad)} (counting from 1).")
    return stack.view(np.uint8) if stack.dtype == bool else stack


def as_batch(stack: Stack) -> np.ndarray:
    """The N×C×H×W view of a stack."""
    return stack.transpose(3, 2, 0, 1)


def batch_of(imgs: Images | LazyImages) -> Any:
    """Whatever the toolbox takes as images, as N×C×H×W. Lazy images are that already."""
    return imgs if isinstance(imgs, LazyImages) else as_batch(as_stack(imgs))


def from_batch(batch: np.ndarray) -> Stack:
    """The H×W×C×N view of an N×C×H×W array."""
    return batch.transpose(2, 3, 1, 0)


def select(stack: Stack, indices: np.ndarray) -> Stack:
    """The images at these 0-based positions, as doubles."""
    images = as_batch(stack)
    chosen = recycled((len(indices), *images.shape[1:]), np.float64)

    def fill(start: int, stop: int) -> None:
        for row in range(start, stop):
            chosen[row] = images[indices[row]]

    spread(fill, len(chosen), work=chosen.size)
    return from_batch(chosen)


def as_image(img: ArrayLike, name: str = "The image") -> np.ndarray:
    """One image as H×W×C."""
    image = as_finite(img, name)
    if image.ndim not in (2, 3):
        raise InputError(f"{name} must be H×W or H×W×C; got size {size_text(image.shape)}.")
    return np.atleast_3d(image)


def as_cells(cells: Images) -> list[np.ndarray]:
    """A list, or a cell array read from a MAT file, as H×W×C images of one channel count."""
    if not _is_cell(cells) or len(cells) == 0:
        raise InputError("Expected a list of at least one image.")
    items = cells.ravel("F") if isinstance(cells, np.ndarray) else cells
    images = [as_image(item, f"Image {n}") for n, item in enumerate(items, 1)]
    for n, image in enumerate(images, 1):
        if image.shape[2] != images[0].shape[2]:
            raise _mismatch(n, image, images[0], "Convert colour images with rgb2gray.")
    return images


def as_labels(labels: ArrayLike, n: int | None = None) -> np.ndarray:
    """A row or a column of whole numbers as a 1-D int array; ``n`` is the number of images.

    Text is numbered from 1 in sorted order, like the categories of a ``categorical``.
    """
    if is_text(labels):
        labels = np.unique(np.array(labels, str), return_inverse=True)[1] + 1
    values = as_finite(labels, "The labels")
    if values.size != max(values.shape, default=1):
        raise InputError(f"The labels must be a row or a column; got {size_text(values.shape)}.")
    if n is not None and values.size != n:
        raise InputError(
            f"There are {values.size} labels for {n} images. A stack of images is H×W×C×N."
        )
    if np.any(values % 1):
        raise InputError("The labels must be whole numbers.")
    return values.astype(np.int64).ravel()


def is_text(labels: Any) -> bool:
    """Whether the labels are names, and not numbers."""
    return any(isinstance(label, str) for label in np.array(labels, object).flat[:1])


def _is_cell(imgs: Images) -> bool:
    return isinstance(imgs, Sequence) or (isinstance(imgs, np.ndarray) and imgs.dtype == object)


def _stack_cells(images: list[np.ndarray]) -> Stack:
    for n, image in enumerate(images, 1):
        if image.shape != images[0].shape:
            raise _mismatch(n, image, images[0], "Give them one size with cellsToMultiArray.")
    return from_batch(np.array([image.transpose(2, 0, 1) for image in images]))


def _mismatch(n: int, image: np.ndarray, first: np.ndarray, advice: str) -> InputError:
    return InputError(
        f"Image {n} is {size_text(image.shape)}, but image 1 is {size_text(first.shape)}. {advice}"
    )
