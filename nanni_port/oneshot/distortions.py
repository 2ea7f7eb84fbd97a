"""Augmentation: orientations stand for new characters, and distortions for new writers."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from nanni_port.engine.devices import to_device
from nanni_port.networks.orientations import oriented

_QUARTER_TURN = np.array([[0, -1], [1, 0]])
_AFFINE = 0.08  # standard deviations, with the drawing spanning −1 to 1
_TURN = 0.07
_SHIFT = 0.03
_BEND = 0.06
_KNOTS = 4


def distort(images: Tensor, orientations: NDArray[np.intp], random: np.random.Generator) -> Tensor:
    """Turn or reflect each image, then slant, shift and bend it at random.

    Parameters
    ----------
    images : Tensor of shape (n, 1, side, side)
    orientations : int array of shape (n,)
        Each from 0 to 7.
    random : numpy.random.Generator

    Returns
    -------
    Tensor of the same shape
    """
    images = torch.stack([oriented(*each) for each in zip(images, orientations, strict=True)])
    count, side = len(images), images.shape[-1]
    linear = np.eye(2) + random.normal(0, _AFFINE, (count, 2, 2))
    linear += random.normal(0, _TURN, (count, 1, 1)) * _QUARTER_TURN
    pixels = np.linspace(-1, 1, side, dtype=np.float32)
    grid = np.stack(np.meshgrid(pixels, pixels)).reshape(2, -1)
    grid = linear.astype(np.float32) @ grid
    # A smooth field: a few random knots, spread by Gaussian weights along each axis.
    knots = random.normal(0, _BEND, (count, 2, _KNOTS, _KNOTS))
    knots += random.normal(0, _SHIFT, (count, 2, 1, 1))
    weights = np.exp(-((pixels[:, None] - np.linspace(-0.8, 0.8, _KNOTS)) ** 2) / 0.2)
    weights = (weights / weights.sum(1, keepdims=True)).astype(np.float32)
    grid = grid.reshape(count, 2, side, side) + weights @ knots.astype(np.float32) @ weights.T
    places = to_device(grid, images.device, images.dtype).movedim(1, -1)
    return functional.grid_sample(images, places, align_corners=True)
