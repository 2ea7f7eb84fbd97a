"""The number type and channels of one decoded image."""

import numpy as np

_ROUNDING = 1e-4  # what is left of dividing by 255 in single precision, and multiplying back


def as_pixels(pixels: np.ndarray) -> np.ndarray:
    """An image as H×W or H×W×3, in uint8 or floating point, with its values kept.

    Two channels become red and green.
    """
    if pixels.shape[2:] == (2,):
        pixels = np.pad(pixels, ((0, 0), (0, 0), (0, 1)))
    if pixels.dtype == np.uint8:
        return pixels
    return pixels.astype(np.result_type(pixels.dtype, np.float32), copy=False)


def narrowed(pixels: np.ndarray) -> np.ndarray:
    """An image of whole values from 0 to 255 as uint8, and any other as float32.

    Resizing rounds uint8 but not floats, so this gives an image one result however it was stored.
    """
    if pixels.dtype == np.uint8:
        return pixels
    whole = np.clip(np.rint(pixels), 0, 255)
    is_whole = np.abs(whole - pixels).max() < _ROUNDING
    return whole.astype(np.uint8) if is_whole else pixels.astype(np.float32, copy=False)


def is_grey(pixels: np.ndarray) -> bool:
    """Whether an image has one channel, or three that are equal."""
    return pixels.ndim == 2 or all(
        (part[..., 0] == part[..., 1]).all() and (part[..., 0] == part[..., 2]).all()
        for part in (pixels[::16, ::16], pixels)  # a coarse grid settles most colour images
    )
