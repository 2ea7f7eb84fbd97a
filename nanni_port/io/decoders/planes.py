"""Check one image's size, and pick its channels and slices."""

import math

import numpy as np
from numpy.typing import ArrayLike

from nanni_port.errors import InputError
from nanni_port.io.options import DEFAULTS, ReadOptions

_LONGEST_SIDE = 100_000  # padding to a square costs memory in proportion to the longer side


def check_size(
    height: int, width: int, options: ReadOptions, planes: int = 1, any_side: bool = False
) -> None:
    """Refuse an image, or a stack of ``planes`` such images, that is past the limits."""
    size = f"{width:,}×{height:,}" + f"×{planes:,}" * (planes > 1)
    if width * height * planes > options.max_megapixels * 1e6:
        raise InputError(
            f"is {size} pixels, above the limit of {options.max_megapixels:g} megapixels "
            "(raise it with --max-megapixels)"
        )
    if max(height, width) > _LONGEST_SIDE and not any_side:
        raise InputError(f"is {size} pixels, and no side may be longer than {_LONGEST_SIDE:,}")


def one_slice(stack: np.ndarray, options: ReadOptions) -> np.ndarray:
    """A stack of slices × H × W × C as one H×W×C image, by ``options.slices``."""
    if len(stack) == 1:
        return stack[0]
    check_slices(len(stack), options)
    if options.slices == "max":
        return stack.max(axis=0)
    if options.slices == "mean":
        mean = stack.mean(axis=0, dtype=np.float64)
        return (mean if stack.dtype.kind == "f" else np.rint(mean)).astype(stack.dtype)
    return stack[int(options.slices or 1) - 1]


def check_slices(count: int, options: ReadOptions) -> None:
    """Refuse ``count`` slices, if there are several and ``options.slices`` does not settle it."""
    if count > 1 and options.slices is None:
        raise InputError(
            f"is a stack of {count} slices or frames: pick one with --slices N, or project them "
            "with --slices max or --slices mean. If they are channels, give --channels"
        )
    if count > 1 and str(options.slices).isdigit() and int(options.slices or 1) > count:
        raise InputError(f"has {count} slices, so there is no slice {options.slices}")


def as_image(image: ArrayLike, options: ReadOptions = DEFAULTS) -> np.ndarray:
    """Check one image, and pick its channels.

    Parameters
    ----------
    image : array of shape (H, W) or (H, W, C)
    options : ReadOptions
        More than three channels need ``options.channels``.

    Returns
    -------
    array of shape (H, W), (H, W, 2) or (H, W, 3)
        Finite, with its values and type kept. Booleans become 0 and 255.
    """
    pixels = np.asarray(image)
    if pixels.dtype.kind not in "buif":
        raise InputError(f"holds {pixels.dtype.name} values, not real numbers")
    if pixels.ndim not in (2, 3) or pixels.size == 0:
        raise InputError(f"has shape {pixels.shape}; an image is H×W or H×W×C")
    check_size(pixels.shape[0], pixels.shape[1], options)
    count = math.prod(pixels.shape[2:])
    if options.channels and (count > 1 or len(options.channels) > 1):
        if max(options.channels) > count:
            raise InputError(f"has {count} channel(s), so no channel {max(options.channels)}")
        pixels = np.atleast_3d(pixels)[:, :, np.subtract(options.channels, 1)]
    elif count > 3:
        raise InputError(
            f"has shape {pixels.shape}, so {count} channels: pick up to three, "
            "as in --channels 1,2,3"
        )
    if pixels.shape[2:] == (1,):
        pixels = pixels[:, :, 0]
    if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
        raise InputError("has NaN or infinite pixels")
    return pixels * np.uint8(255) if pixels.dtype == bool else pixels
