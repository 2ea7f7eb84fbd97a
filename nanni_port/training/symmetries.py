"""Which turns and mirror images leave the classes of a data set as they are.

A cell may lie any way round, but a spectrogram or a digit may not, so the data must say.
"""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from nanni_port.networks.orientations import INVERSES, ORIENTATIONS, oriented

_SAMPLE, _LEAST_PER_CLASS, _MOST_PER_CLASS = 3000, 4, 100
_SIDE, _GRID = 80, 4
_TOLD_APART = 0.75  # by chance, a turned image is further from its class half of the time
_BEYOND_CHANCE = 2.5  # times √n, of n images: at least 3.5 deviations


def find_symmetries(images: Any, members: list[np.ndarray]) -> list[int]:
    """The orientations in which an image still looks as much like its classmates as before.

    If one of them turns one class into another, as with arrows or 6 and 9, images stay as they are.
    """
    members = members[:: math.ceil(len(members) * _LEAST_PER_CLASS / _SAMPLE)]
    each = np.clip(_SAMPLE // len(members), _LEAST_PER_CLASS, _MOST_PER_CLASS)
    layouts = [_layouts(images[rows[:each]]) for rows in members]
    upright = torch.cat([layout[0] for layout in layouts])
    sizes = np.array([layout.shape[1] for layout in layouts])
    starts = np.cumsum(sizes) - sizes

    further = np.zeros(ORIENTATIONS)
    becomes = np.zeros((ORIENTATIONS, len(members), len(members)), bool)
    for c, (layout, n) in enumerate(zip(layouts, sizes, strict=True)):
        distances = torch.cdist(layout, upright).numpy()
        distances[:, np.arange(n), starts[c] + np.arange(n)] = np.inf  # from itself
        nearest = np.minimum.reduceat(distances, starts, axis=2)  # orientations × images × classes
        further += (nearest[..., c] > nearest[0, :, c]).sum(1)
        strays = (nearest < nearest[..., c, np.newaxis]).sum(1)
        becomes[:, c] = strays - strays[0] > min(n / 2, _BEYOND_CHANCE * np.sqrt(n))

    allowed = np.flatnonzero(further / sizes.sum() < _TOLD_APART)
    swaps = becomes & becomes[INVERSES].swapaxes(1, 2)
    return [0] if swaps[allowed].any() else allowed.tolist()


def _layouts(images: np.ndarray) -> Tensor:
    """Orientations × images × features."""
    grey = torch.from_numpy(images).float().mean(1, keepdim=True)
    grey = functional.interpolate(grey, _SIDE, mode="bilinear", antialias=True)
    return torch.stack([_layout(oriented(grey, o)) for o in range(ORIENTATIONS)])


def _layout(images: Tensor) -> Tensor:
    """How strongly each region brightens and darkens, along rows, columns and diagonals."""
    here, right = images[..., :-1, :-1], images[..., :-1, 1:]
    below, across = images[..., 1:, :-1], images[..., 1:, 1:]
    steps = torch.cat([right - here, below - here, across - here, below - right], 1)
    energies = torch.cat([steps, -steps], 1).relu().square()
    return functional.adaptive_avg_pool2d(energies, _GRID).pow(0.25).flatten(1)
