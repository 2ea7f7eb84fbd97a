"""The eight ways to lay a square image down."""

import numpy as np
from torch import Tensor

ORIENTATIONS = 8
INVERSES = [0, 1, 2, 3, 4, 6, 5, 7]  # all but the quarter turns undo themselves
# (across, down) @ TURNS[o] is where the pixel at that place in an `oriented` image came from.
TURNS = np.array(
    [
        np.diag([-1 if o & 1 else 1, -1 if o & 2 else 1])[:: -1 if o & 4 else 1]
        for o in range(ORIENTATIONS)
    ]
)


def oriented(images: Tensor, orientation: int) -> Tensor:
    """Bit 0 mirrors (…, H, W) left and right, bit 1 top and bottom, and bit 2 transposes."""
    flipped = images.flip([axis for bit, axis in ((1, -1), (2, -2)) if orientation & bit])
    return flipped.transpose(-1, -2) if orientation & 4 else flipped
