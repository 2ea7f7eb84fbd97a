"""The measures that tell a copy of an image from one that merely looks like it.

Similar images share their strong structure, such as a stripe's period or a cell's outline. Only a
copy also shares the faint detail. So the measures weight faint detail up: `spectra` in frequency,
and `local_detail` in space. A third, the largest coarse difference, keeps apart two drawings of a
character, or one scene in different light. All take and return stacks of `thumbnails`.
"""

from functools import cache

import numpy as np
from scipy.fft import dct
from scipy.ndimage import gaussian_filter1d

from nanni_port.data.thumbnails import SIDE

BAND = 16  # DCT frequencies on each axis; JPEG and resizing change mostly higher ones
LEAST_SPECTRAL_CORRELATION = 0.75
_LEAST_LOCAL_CORRELATION = 0.85
_MOST_RESIDUAL = 0.3  # in standard deviations, for an image with detail everywhere
_FAINTEST = 0.004  # in standard deviations: weaker detail counts as none
_LEAST_COVERAGE = 0.3
_LEAST_CORNERS = 0.08  # the share of places that vary along both axes
_LEAST_ASYMMETRY = 0.03

# The window stops a strong frequency from leaking into the weak ones.
_WINDOW = np.sin(np.pi * (np.arange(SIDE) + 0.5) / SIDE)
_DCT = (dct(np.eye(SIDE), axis=0, norm="ortho")[:BAND] * _WINDOW).astype(np.float32)
_FREQUENCY = np.hypot(*np.mgrid[:BAND, :BAND]).astype(np.float32)
_MIRROR = np.float32(-1) ** np.arange(BAND, dtype=np.float32)


def coefficients(small: np.ndarray) -> np.ndarray:
    """The `BAND`×`BAND` lowest DCT coefficients, times their frequency to even out their sizes."""
    return _DCT @ small @ _DCT.T * _FREQUENCY


def spectra(small: np.ndarray) -> np.ndarray:
    """`coefficients` with their peaks suppressed, at unit length."""
    values = coefficients(small)
    typical = np.median(np.abs(values), axis=(1, 2), keepdims=True)
    return _unit(values / (_blur(values**2, 0.8) + (3 * typical) ** 2 + 1e-4))


def local_detail(small: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fine detail at equal contrast everywhere, and the share of each image that has any."""
    detail = _blur(small, 0.5) - _blur(small, 1.2)
    energy = _blur(detail**2, 1)
    coverage = (energy > _FAINTEST**2).mean(axis=(1, 2))
    return _unit(detail / np.sqrt(energy + _FAINTEST**2)), coverage


def is_distinctive(small: np.ndarray) -> np.ndarray:
    """Whether an image has enough detail that a close match must be its copy.

    Blank images, symmetric shapes, clean stripes and the spectrograms of pure tones have not.
    """
    values = np.abs(coefficients(small))
    # Mirror symmetry leaves only the even frequencies of an axis.
    parts = [values[:, u::2, v::2].sum(axis=(1, 2)) for u in (0, 1) for v in (0, 1)]
    is_asymmetric = np.min(parts, axis=0) > _LEAST_ASYMMETRY * np.max(parts, axis=0)
    corners = np.abs(np.diff(np.diff(small, 2, axis=1), 2, axis=2)) > 3 * _FAINTEST
    has_corners = corners.mean(axis=(1, 2)) >= _LEAST_CORNERS
    return is_asymmetric & has_corners & (local_detail(small)[1] >= _LEAST_COVERAGE)


def orientations(small: np.ndarray) -> list[np.ndarray]:
    """The eight ways to mirror and turn each image."""
    steps = (1, -1)
    return [each[:, ::i, ::j] for each in (small, small.mT) for i in steps for j in steps]


def spectral_orientations(values: np.ndarray) -> list[np.ndarray]:
    """The coefficients of the eight `orientations`, from those of the first."""
    signs = (np.ones_like(_MIRROR), _MIRROR)
    return [each * np.outer(i, j) for each in (values, values.mT) for i in signs for j in signs]


def are_copies(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """For pairs with alike `spectra`: whether their detail agrees and no place differs much."""
    (detail_a, coverage), (detail_b, _) = local_detail(a), local_detail(b)
    agree = (detail_a * detail_b).sum(axis=(1, 2)) >= _LEAST_LOCAL_CORRELATION
    # A simple figure on a plain background is easily drawn twice, so it must agree more closely.
    agree[agree] = _largest_residual(a[agree], b[agree]) <= _MOST_RESIDUAL * coverage[agree] ** 3
    return agree


def _largest_residual(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The largest coarse difference that a change of contrast or sharpness does not explain."""
    a, b = _blur(a, 1), _blur(b, 1)
    contrast = a.std(axis=(1, 2))
    a, b = (SIDE * _unit(each - each.mean(axis=(1, 2), keepdims=True)) for each in (a, b))
    mean = _unit(a + b)
    sharpness = _unit(_without(mean - _blur(mean, 1), mean))
    residual = np.abs(_without(_without(a - b, mean), sharpness)).max(axis=(1, 2))
    # Blurring leaves little of a fine pattern, and resizing aliases it, so allow it more.
    return residual * np.minimum(1.5 * contrast, 1) ** 2


def _without(images: np.ndarray, direction: np.ndarray) -> np.ndarray:
    return images - direction * (images * direction).sum(axis=(1, 2), keepdims=True)


def _unit(images: np.ndarray) -> np.ndarray:
    return images / (np.linalg.norm(images, axis=(1, 2), keepdims=True) + 1e-12)


def _blur(images: np.ndarray, deviation: float) -> np.ndarray:
    matrix = _gaussian(images.shape[1], deviation)
    return matrix @ images @ matrix.T


@cache
def _gaussian(side: int, deviation: float) -> np.ndarray:
    return gaussian_filter1d(np.eye(side, dtype=np.float32), deviation, axis=0)
