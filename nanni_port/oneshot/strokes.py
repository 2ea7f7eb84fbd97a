"""Redraw ink with one pen at one size, so that only its shape is left to compare."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage
from skimage.morphology import skeletonize

from nanni_port.networks.capsule import SIDE

_WORKING_SIDE = 112  # the ink is thinned at this size, a little above the size it is redrawn at
_WIDEST_PEN = 0.3  # of the ink's extent; anything wider is a filled shape and keeps its core
_SPREAD = 21.0  # standard deviation of the redrawn ink along its longer axis, in pixels
_REACH = 49.0  # no stroke lies further than this from the centre
_PEN = 2.5  # standard deviation of a redrawn stroke's profile


def redraw(ink: NDArray[np.bool_]) -> NDArray[np.uint8]:
    """A mask of any size, not empty, as a 105×105 drawing: light strokes on black."""
    points = np.argwhere(_centre_lines(ink)).astype(float)
    points -= points.mean(0)
    spread = np.hypot(points.std(0), _PEN)
    # Normalise the aspect ratio only partly, by the geometric mean of the spreads.
    points *= _SPREAD / np.sqrt(spread * spread.max())
    points *= _REACH / np.maximum(np.abs(points).max(0), _REACH)
    paper = np.ones((SIDE, SIDE), bool)
    paper[tuple(np.rint(points + SIDE // 2).astype(int).T)] = False
    distance = ndimage.distance_transform_edt(paper)
    return np.rint(255 * np.exp(-0.5 * (distance / _PEN) ** 2)).astype(np.uint8)


def _centre_lines(ink: NDArray[np.bool_]) -> NDArray[np.bool_]:
    image = Image.fromarray(ink.astype(np.float32))
    image = image.crop(image.getbbox())
    scale = _WORKING_SIDE / max(image.size)
    size = (max(1, round(image.width * scale)), max(1, round(image.height * scale)))
    cover = np.asarray(image.resize(size, Image.Resampling.BILINEAR))
    # Shrinking turns a hairline grey, so the more it shrinks the less cover counts as ink.
    mask = np.pad(cover >= min(0.5 * min(scale, 1), cover.max()), 1)
    core = ndimage.minimum_filter(mask, round(_WIDEST_PEN * _WORKING_SIDE), mode="constant")
    return skeletonize(mask) | core
