"""Random changes to training images."""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from nanni_port.engine.devices import to_device
from nanni_port.networks.orientations import TURNS

_ZOOM, _STRETCH = 0.2, 0.07  # logarithms, at most
_CONTRAST, _BRIGHTNESS = 0.1, 0.1  # standard deviations


def augment(
    images: Tensor,
    side: int,
    share: float,
    orientations: list[int],
    spread: Tensor,
    random: np.random.Generator,
) -> tuple[Tensor, Tensor]:
    """Each of N×C×H×W images in one of ``orientations``, cropped, and lit differently.

    A crop covers about that ``share`` of the width, and is resized to ``side``. ``spread`` is the
    deviation of the set's pixels, C×1×1, which scales the change of brightness.

    Returns
    -------
    crops : Tensor of shape (N, C, side, side)
    places : Tensor of shape (N, side, side, 2)
        Where each pixel lay in its oriented image, across and down, from −1 to 1.
    """
    n = len(images)
    turns = random.choice(orientations, n)
    most = np.clip(-0.7 * math.log(share), _STRETCH, _ZOOM)  # a smaller crop has more room to grow
    zoom = random.uniform(-most, most, (n, 1)) + random.uniform(-_STRETCH, _STRETCH, (n, 2))
    extents = np.minimum(share * np.exp(zoom), 1)
    places = _places(extents, random.uniform(-1, 1, (n, 2)), side, images)
    # Turning the places that are read costs less than turning the images.
    turned = places.flatten(1, 2) @ to_device(TURNS[turns], images.device, images.dtype)
    x = _sampled(images, turned.view_as(places))
    contrast, brightness = to_device(random.normal(size=(2, n, 1, 1, 1)), x.device, x.dtype)
    mean = x.mean((1, 2, 3), keepdim=True)
    level = mean + _BRIGHTNESS * brightness * spread
    return torch.addcmul(level, x - mean, (_CONTRAST * contrast).exp()), places


def reflect_and_stretch(images: Tensor, random: np.random.Generator) -> Tensor:
    """The paper's: each axis may be mirrored, and is stretched by a factor from 1 to 2."""
    size = (len(images), 2)
    extents = random.choice([-1, 1], size) / random.uniform(1, 2, size)
    return _sampled(images, _places(extents, np.zeros(size), images.shape[-1], images))


def _places(extents: np.ndarray, shifts: np.ndarray, side: int, like: Tensor) -> Tensor:
    """Where the pixels of each crop lie, as (N, side, side, 2).

    ``extents`` (N, 2) are shares of the width and height; a negative one mirrors. ``shifts`` run
    from −1 (as far left, or up, as the crop can go) to 1.
    """
    matrices = np.zeros((len(extents), 2, 3))
    matrices[:, [0, 1], [0, 1]] = extents
    matrices[:, :, 2] = (1 - np.abs(extents)) * shifts
    size = [len(extents), 1, side, side]
    theta = to_device(matrices, like.device, torch.float32)
    return functional.affine_grid(theta, size, False).to(like.dtype)


def _sampled(images: Tensor, places: Tensor) -> Tensor:
    return functional.grid_sample(images, places, "bilinear", "reflection", False)
