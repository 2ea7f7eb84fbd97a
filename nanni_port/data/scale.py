"""Which stored values are black and white: decided by a training set, and kept by its model.

The values decide, and not the type that holds them, so the same numbers give the same pixels from
a TIFF, a MAT file or an array. Only 8-bit images are never in doubt.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import median
from typing import NamedTuple, Self

import numpy as np

from nanni_port.data.labels import refuse
from nanni_port.data.pixels import as_pixels
from nanni_port.errors import InputError

Range = tuple[float, float]  # the values of black and white

UNIT, BYTE, TWELVE_BITS, SIXTEEN_BITS = (0.0, 1.0), (0.0, 255.0), (0.0, 4095.0), (0.0, 65535.0)
_CONVERTIBLE = (UNIT, BYTE, SIXTEEN_BITS)  # as by im2double, im2uint8 and im2uint16
_OVERSHOOT = 1.5  # bicubic resizing carries an image past its white
_HOT_PIXELS = 1e-3  # the share of an image's values that may lie anywhere
_USUAL_PEAK = 200.0  # of an 8-bit photograph


class Levels(NamedTuple):
    """What one image's values, or several images', say about their scale."""

    low: float
    high: float
    type: str  # "uint8", "uint16", "int16", "integer" or "float"
    whole: bool = True
    widened: bool = False  # all multiples of 257: 8 bits that were stored in 16
    sparse: bool = False  # one value, but for a few pixels that may be hot

    @property
    def is_16_bit(self) -> bool:
        return self.type in ("uint16", "int16")


def measure(pixels: np.ndarray) -> Levels:
    """The levels of one image, without its padding, and without any few extreme values."""
    values = pixels.compressed() if isinstance(pixels, np.ma.MaskedArray) else pixels
    low, high, name = float(values.min()), float(values.max()), values.dtype.name
    if name == "uint8":
        return Levels(low, high, name)
    if name not in ("uint16", "int16"):
        name = "float" if values.dtype.kind == "f" else "integer"
    whole = name != "float" or np.array_equal(values, np.rint(values))
    widened = whole and 0 <= low < high <= 65535 and not (high % 257 or (values % 257).any())
    every = Levels(low, high, name, whole, widened or (low == high > 0 and high % 257 == 0))
    outliers = min(math.ceil(values.size * _HOT_PIXELS), (values.size - 1) // 2)
    ends = [outliers, values.size - 1 - outliers]
    inner_low, inner_high = map(float, np.partition(values, ends, axis=None)[ends])
    if inner_low == inner_high:
        return every._replace(sparse=low < high)
    inner = every._replace(low=inner_low, high=inner_high)
    return every if whole and standard_range(inner) == standard_range(every) else inner


def pool(levels: Sequence[Levels]) -> Levels:
    """The levels of several images together. A few may be four times as bright as the rest."""
    levels = [each for each in levels if each.low or each.high] or levels
    levels = [each for each in levels if not each.sparse] or levels
    highs, whole = [each.high for each in levels], all(each.whole for each in levels)
    is_picture = not whole and median(highs) <= 255 * _OVERSHOOT
    high = max(median(highs), max(highs) / 4) if is_picture else max(highs)
    widened = all(each.widened for each in levels)
    return Levels(min(each.low for each in levels), high, levels[0].type, whole, widened)


def standard_range(levels: Levels) -> Range:
    """The first of 0–1, 0–255, 0–4095 and 0–65535 that holds the values; else powers of two.

    >>> [standard_range(Levels(low, 3000, "int16")) for low in (0, -1000)]
    [(0.0, 4095.0), (-1024.0, 4095.0)]
    """
    if levels.widened:
        return SIXTEEN_BITS
    is_signed = levels.low < (0 if levels.whole else -levels.high / 3)
    for standard in () if is_signed else (UNIT, BYTE, TWELVE_BITS, SIXTEEN_BITS):
        if levels.high <= standard[1] * (1 if levels.whole else _OVERSHOOT):
            return standard
    black = -_power_of_two(-levels.low) if is_signed else 0.0
    if levels.high > 16:  # as an integer type ends: 127, 4095
        return black, _power_of_two(levels.high + 1) - 1
    return black, _power_of_two(levels.high)


def to_255(pixels: np.ndarray, ends: Range, clip: bool = False) -> np.ndarray:
    """An image from `as_image` as H×W or H×W×3, with ``ends`` at 0 and 255. uint8 is kept."""
    pixels, padding = np.ma.getdata(pixels), np.ma.getmask(pixels)
    if pixels.dtype != np.uint8:
        black, white = ends
        pixels = pixels.astype(np.result_type(pixels.dtype, np.float32), copy=False)
        pixels = pixels * 255 if ends == UNIT else (pixels - black) / ((white - black) / 255)
        if clip or padding.any():
            pixels = np.where(padding | clip, pixels.clip(0, 255), pixels)
    return as_pixels(pixels)


def check_one_scale(images: Mapping[str, Levels]) -> None:
    """Refuse a set in which many images of floats run from 0 to 1, and others far higher."""
    floats = {name: each for name, each in images.items() if each.type == "float"}
    unit = sum(not each.whole and 0.1 < each.high <= _OVERSHOOT for each in floats.values())
    higher = sum(each.high > 32 for each in floats.values())
    between = sum(_OVERSHOOT < each.high <= 32 for each in floats.values())
    if min(unit, higher) > between and unit >= max(2, len(floats) / 10):
        refuse(
            f"Some images run up to {max(each.high for each in floats.values()):.5g} and others "
            "from 0 to 1. Bring them to one scale, or give --value-range if they are on one. "
            "The dim ones are",
            (name for name, each in floats.items() if each.high <= _OVERSHOOT),
        )


@dataclass(frozen=True)
class ValueScale:
    """A training set's value scale.

    Attributes
    ----------
    black, white : float
        The stored values that become 0 and 255, in images that are not 8-bit.
    given : bool
        The user chose them, so they hold for every later image, and values beyond are clipped.
    unit_floats : bool
        The set has floats from 0 to 1 beside integers on another scale.
    low, high : float
        The range of the set's stored values.
    peak : float
        The median of its images' brightest values, from 0 to 255.
    types : tuple of str
        The number types of its images. Empty if unknown, as in a model of format 1.
    dimmest : float or None
        The lowest of its images' brightest stored values, blank images apart.
    """

    black: float = 0.0
    white: float = 255.0
    given: bool = False
    unit_floats: bool = False
    low: float = 0.0
    high: float = 255.0
    peak: float = _USUAL_PEAK
    types: tuple[str, ...] = ()
    dimmest: float | None = None

    @classmethod
    def of_set(cls, levels: Sequence[Levels], given: Range | None = None) -> Self:
        """Decide from the `Levels` of every image in a training set."""
        if not levels:
            return cls(types=("uint8",))
        pooled = pool(levels)
        if not given and pooled.whole and standard_range(pooled) == BYTE:  # 8 bits in any type
            levels = [each if each.is_16_bit else each._replace(type="uint8") for each in levels]
        deep = [each for each in levels if each.type != "uint8"]
        floats = [each for each in deep if each.type == "float"]
        unit_floats = not given and 0 < len(floats) < len(deep)
        unit_floats = unit_floats and standard_range(pool(floats)) == UNIT
        deciding = [each for each in deep if not (unit_floats and each.type == "float")]
        black, white = given or (standard_range(pool(deciding)) if deciding else BYTE)
        peaks = [
            (each.high - black) * 255 / (white - black) if deciding else each.high
            for each in deciding or levels
        ]
        low, high = min(each.low for each in levels), max(each.high for each in levels)
        types = tuple(sorted({each.type for each in levels}))
        dimmest = min((each.high for each in deciding if each.high), default=None)
        return cls(black, white, bool(given), unit_floats, low, high, median(peaks), types, dimmest)

    def training_pixels(self, pixels: np.ndarray, levels: Levels) -> np.ndarray:
        """One of the training set's own images, from 0 to 255."""
        return to_255(pixels, self.training_range(levels.type), self.given)

    def later_pixels(self, pixels: np.ndarray, in_file: bool, given: Range | None) -> np.ndarray:
        """A later image from 0 to 255, by its own values alone or by a ``given`` range."""
        if given:
            return to_255(pixels, given, clip=True)
        return to_255(pixels, self.later_range(measure(pixels), in_file), self.given)

    def keeps(self, levels: Levels) -> bool:
        """Whether an image is converted for a prediction as it is for training."""
        try:
            later = self.later_range(levels, in_file=True)
        except InputError:
            return False
        return levels.type == "uint8" or later == self.training_range(levels.type)

    def training_range(self, type: str) -> Range:
        """Black and white for the training set's own images of one number type."""
        return UNIT if self.unit_floats and type == "float" else (self.black, self.white)

    def later_range(self, found: Levels, in_file: bool) -> Range:
        """Black and white for a later image with these levels, or an `InputError`.

        The training set's range holds wherever it fits. Images that are plainly on another of the
        scales 0–1, 0–255 and 0–65535 are converted.
        """
        own, standard = self.training_range(found.type), standard_range(found)
        convertible = own in _CONVERTIBLE
        if found.type == "uint8":
            if convertible or self.given or "uint8" in self.types:
                return BYTE
            raise self._mismatch(found)
        if self.given or found.low == found.high == 0:
            return own
        if not self.types:  # format 1 scaled 16-bit samples by their type, and refused none
            if found.type == "uint16" or (found.type == "int16" and in_file):
                return SIXTEEN_BITS if found.type == "uint16" else (-32768.0, 32767.0)
            if standard not in (UNIT, BYTE) or found.type != "float":
                return own if found.type == "float" else BYTE
        if found.widened and convertible:
            return SIXTEEN_BITS

        trained_on_these = found.is_16_bit and found.type in self.types
        span, reach = own[1] - own[0], 4 if trained_on_these or own == UNIT else 2
        fits = own[0] - span / 2 <= found.low and found.high <= own[0] + reach * span
        if own[0] == 0 and found.low < -found.high / 3:  # centred on zero, as if standardised
            fits = False
        if own == UNIT and found.whole and standard == BYTE and not found.is_16_bit:
            return BYTE
        if self.types == ("uint8",) and not found.whole and _OVERSHOOT < found.high < 4:
            raise self._mismatch(found)  # 0–1 with bright spots, or 0–255 and nearly black
        if fits and (found.is_16_bit or not self._too_dim(found, own, standard)):
            return own
        bright_enough = fits or found.high * 255 >= standard[1] * self.peak / 16
        if convertible and standard in _CONVERTIBLE and bright_enough and not trained_on_these:
            return standard
        raise self._mismatch(found)

    def describe(self) -> str:
        """The scale in a few words."""
        if self.types == ("uint8",):
            return f"8-bit values from {self.low:g} to {self.high:g}"
        ends = f"{self.black:g} is black and {self.white:g} white"
        return (
            f"values from {self.low:.5g} to {self.high:.5g}, where {ends}" if self.types else ends
        )

    def _too_dim(self, found: Levels, own: Range, standard: Range) -> bool:
        """Whether a smaller scale brings the images nearer to the training set's brightness."""
        if standard[1] >= own[1] or (self.dimmest and found.high > self.dimmest / 2):
            return False
        usual = own[0] + self.peak / 255 * (own[1] - own[0])
        if standard not in (UNIT, BYTE):
            return usual - own[0] > 64 * (standard[1] - standard[0])
        return usual > max(found.high, standard[1] / 4) * math.sqrt(own[1] / standard[1])

    def _mismatch(self, found: Levels) -> InputError:
        return InputError(
            f"has values from {found.low:.5g} to {found.high:.5g}, but the model was trained on "
            f"values from {self.low:.5g} to {self.high:.5g}: convert it, or say which values "
            "are black and white with --value-range"
        )


def _power_of_two(value: float) -> float:
    """The smallest power of two that is at least ``value``; 0 for a value that is not positive."""
    return 2.0 ** math.ceil(math.log2(value)) if value > 0 else 0.0
