"""Find the ink in a drawing as people make them: any size, dark on light or the reverse."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage
from skimage.filters import threshold_otsu

from nanni_port.data.pixels import as_pixels
from nanni_port.errors import InputError
from nanni_port.io.images import AnyImages, stack_images
from nanni_port.networks.capsule import SIDE
from nanni_port.oneshot.strokes import redraw

_LARGEST_SIDE = 1024
_SPECK = 0.01  # of the largest stroke's area


def as_drawings(images: AnyImages, redrawn: bool) -> NDArray[np.uint8]:
    """Prepare images for the network. One error names every image that is blank or unreadable.

    Parameters
    ----------
    images : array or sequence of images of any sizes
    redrawn : bool
        Whether to thin, centre and redraw the ink with one pen.

    Returns
    -------
    uint8 array of shape (n, 1, 105, 105)
        Light ink on black.
    """

    def prepare(pixels: np.ndarray) -> np.ndarray:
        ink = find_ink(as_pixels(pixels))
        return redraw(ink) if redrawn else ink * np.uint8(255)

    return stack_images(images, (SIDE, SIDE), 1, prepare).transpose(0, 3, 1, 2)


def find_ink(pixels: np.ndarray) -> NDArray[np.bool_]:
    """Find where an image differs from its paper, which may be unevenly lit.

    Parameters
    ----------
    pixels : array of shape (H, W) or (H, W, 3)

    Returns
    -------
    bool array
        The ink without specks, reduced to at most 1,024 pixels a side.
    """
    planes = np.atleast_3d(pixels).transpose(2, 0, 1)
    step = -(-max(planes.shape[1:]) // _LARGEST_SIDE)
    planes = np.array([Image.fromarray(plane).reduce(step) for plane in planes], np.float32)
    grey = planes[np.argmax(planes.std((1, 2)))]  # the channel where the pen shows best
    if grey.min() == grey.max():
        raise InputError("is blank")

    light = grey > (grey.min() + grey.max()) / 2
    if np.any((grey > grey.min()) & (grey < grey.max())):
        grey = grey - _lighting(grey)
        light = grey > threshold_otsu(grey)
    # The paper is what most of the image is; for a bold glyph, what most of the edge is too.
    edge = np.concatenate([light[0], light[-1], light[:, 0], light[:, -1]])
    ink = ~light if edge.mean() + light.mean() > 1 else light
    if not ink.any():
        raise InputError("is blank")

    strokes = ndimage.label(ink, np.ones((3, 3)))[0]
    areas = np.bincount(strokes[ink])
    return (areas >= _SPECK * areas.max())[strokes]


def _lighting(grey: np.ndarray) -> np.ndarray:
    """A plane fitted to the paper: each round drops the half of the pixels that fit worst."""
    rows, columns = np.meshgrid(*(np.linspace(-1, 1, n) for n in grey.shape), indexing="ij")
    terms = np.stack([np.ones_like(rows), rows, columns], -1)
    step = max(1, min(grey.shape) // 32)
    x, y = terms[::step, ::step].reshape(-1, 3), grey[::step, ::step].ravel()
    fit = np.array([np.median(y), 0, 0])
    for _ in range(4):
        error = np.abs(x @ fit - y)
        paper = error <= np.median(error)
        fit = np.linalg.lstsq(x[paper], y[paper])[0]
    return terms @ fit
