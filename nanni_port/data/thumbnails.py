"""Small grey versions of images, on which copies are compared."""

from functools import lru_cache

import numpy as np

SIDE = 28
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_INSET = 0.04  # this share of each side is left out, since resizing blends it with the padding
_DARK = 0.03  # of the brightest line's mean; padding stays below it, even in a JPEG
_RAMP = 9  # pixels at 224×224: the width of a small image's edge, and of its odd line of padding


def thumbnails(pixels: np.ndarray) -> np.ndarray:
    """Shrink images, leaving out the padding that ``squarepad`` added.

    Parameters
    ----------
    pixels : array of shape (n, channels, height, width)

    Returns
    -------
    float32 array of shape (n, `SIDE`, `SIDE`)
        Grey, with mean 0 and deviation 1. A flat image is all zeros.
    """
    small = np.empty((len(pixels), SIDE, SIDE), np.float32)
    for row, image in enumerate(pixels):
        grey = _grey(image)
        rows, columns = map(_shrinking, grey.shape, _padding(grey))
        shrunk = rows @ grey @ columns.T
        centred = shrunk - (level := shrunk.mean())
        deviation = np.linalg.norm(centred) / SIDE
        small[row] = centred / deviation if deviation > 1e-4 * abs(level) else 0
    return small


def _grey(image: np.ndarray) -> np.ndarray:
    if len(image) == 1:
        return np.ascontiguousarray(image[0], np.float32)
    channels_last = np.ascontiguousarray(image.transpose(1, 2, 0), np.float32)
    return (channels_last.reshape(-1, 3) @ _LUMA).reshape(image.shape[1:])


def _padding(grey: np.ndarray) -> list[tuple[float, float]]:
    """The padding before and after each axis: two equal dark margins, on one axis only."""
    height, width = grey.shape
    profiles = grey @ np.ones(width, np.float32), np.ones(height, np.float32) @ grey
    margins = [(_margin(profile), _margin(profile[::-1])) for profile in profiles]
    return [
        (before, after) if abs(before - after) <= _RAMP and not any(other) else (0.0, 0.0)
        for (before, after), other in zip(margins, margins[::-1], strict=True)
    ]


def _margin(profile: np.ndarray) -> float:
    """Where the lines' brightness first rises half way from dark, to a quarter of a pixel."""
    dark = _DARK * profile.max()
    if dark <= 0 or profile[0] > dark:
        return 0.0
    first = int((profile > dark).argmax())
    ramp = profile[first - 1 : first + _RAMP].tolist()
    half = max(ramp) / 2
    at = next(i for i, level in enumerate(ramp) if i and level >= half)
    overshoot = min((ramp[at] - half) / (ramp[at] - ramp[at - 1]), 1)
    return round(4 * (first + at - 0.5 - overshoot)) / 4


@lru_cache(maxsize=256)
def _shrinking(length: int, padding: tuple[float, float]) -> np.ndarray:
    """The `SIDE` × ``length`` matrix that resamples one axis with a triangular kernel."""
    extent = max(length - sum(padding), 1)
    step = extent * (1 - 2 * _INSET) / (SIDE + 1)
    centres = padding[0] + extent * _INSET + step * np.arange(1, SIDE + 1)
    distances = np.abs(np.arange(length) + 0.5 - centres[:, None])
    weights = np.maximum(1 - distances / max(step, 1), 0)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
