"""What a training set's sounds decide: the band, window and time scale of their spectrograms.

Each is rounded to an octave or half of one, so that a few clips more or less seldom change it.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import median_high
from typing import NamedTuple, Self

import numpy as np

from nanni_port.data.quiet import loud_part
from nanni_port.data.spectrogram_options import HIGH_HZ, LOW_HZ, WINDOW_MS, SpectrogramOptions
from nanni_port.data.spectrograms import USABLE, power_per_hertz, spectra, without_zeros

_ULTRASONIC_RATE = 96_000  # rates above this are used for little but ultrasound
_FEW = 0.02  # the share of a set's clips that decide nothing
_REACH_DB = 40.0  # below the strongest frequency
_ABOVE_NOISE = 30.0  # times the median spectrum, which noise alone does not reach
_USUAL_SECONDS = 5.0  # for which the default window suits the default band
_MOST_SECONDS = 160.0
_FAR_LONGER = 2.5


class SoundFacts(NamedTuple):
    """What one clip contributes. Frequencies are in hertz, and are 0 if it is silent."""

    rate: int
    seconds: float
    call_seconds: float  # without the quiet around it
    level: float  # its loudest moment, in dB below full scale
    depth: float  # how far its quietest fifth lies below that, in dB
    bottom: float  # the lowest frequency that stands out,
    middle: float  # the one that halves the energy of all those,
    top: float  # and the highest


def survey(sound: np.ndarray, rate: int) -> SoundFacts:
    """Measure a clip, with a window that suits its own length."""
    heard = without_zeros(sound)
    balanced = 4 * math.sqrt(len(heard) * max(rate / 44100, 1))  # no shorter at higher rates
    length = 2 ** min(max(round(math.log2(balanced)), 5), 13)
    window, hop = np.hanning(length).astype(np.float32), length / 4
    powers, peaks, floors = [], [], []
    for piece in spectra(heard, length, hop, power_per_hertz(window, rate)):
        powers.append(piece.sum(axis=1, dtype=np.float64) * rate / length)
        peaks.append(piece.max(axis=0))
        floors.append(np.median(piece[::4], axis=0))
    power, peak, floor = np.concatenate(powers), np.max(peaks, axis=0), np.mean(floors, axis=0)
    call = loud_part(power)
    lengths = len(sound) / rate, (call.stop - call.start + 3) * hop / rate
    level, quiet = (10 * np.log10(np.quantile(power, [1, 0.2]) + 1e-20)).tolist()

    # A steady rumble may be louder than the calls, so what comes and goes is looked at first.
    passing = np.where(peak > _ABOVE_NOISE * floor, peak, 0)
    lasting = np.where(peak > _ABOVE_NOISE * np.median(floor), peak, 0)
    if not lasting.any():
        lasting = peak
    if not lasting.any():
        return SoundFacts(rate, *lengths, level, 0, 0, 0, 0)
    calls = passing if passing.max() > lasting.max() * 10 ** (-_REACH_DB / 10) else lasting
    strong = np.flatnonzero(np.maximum(calls, lasting) > calls.max() * 10 ** (-_REACH_DB / 10))
    half = np.searchsorted(calls.cumsum(dtype=np.float64), calls.sum(dtype=np.float64) / 2)
    bottom, middle, top = (float(n * rate / length) for n in (strong[0], half, strong[-1] + 1))
    return SoundFacts(rate, *lengths, level, level - quiet, bottom, middle, min(top, rate / 2))


def rate_of_set(rates: Sequence[int]) -> int:
    """The rate that ``paper`` follows: the median, or the highest if a tenth are ultrasonic."""
    if not rates:
        return 0
    ultrasonic = sum(rate > _ULTRASONIC_RATE for rate in rates)
    return max(rates) if ultrasonic >= len(rates) / 10 else median_high(rates)


def fitted_spectrogram(
    options: SpectrogramOptions, facts: Sequence[SoundFacts], published: bool
) -> SpectrogramOptions:
    """``options``, with all that they leave open filled in from a set's clips."""
    heard = [each for each in facts if each.top]
    if published or not heard:
        return options.for_rate(rate_of_set([each.rate for each in facts]))
    high = options.high_hz or _highest_band(heard, options.low_hz or 0)
    low = options.low_hz
    if low is None:
        bottom = _lowest([each.bottom for each in heard])
        is_raised = 1000 < bottom < high  # a margin of one or two octaves is kept
        low = _octaves(bottom / 2, HIGH_HZ, math.floor) if is_raised else min(LOW_HZ, high / 100)
    usual = float(np.quantile([each.call_seconds for each in heard], 0.9))
    usual = min(
        _USUAL_SECONDS * 2 ** (round(2 * math.log2(usual / _USUAL_SECONDS)) / 2), _MOST_SECONDS
    )
    seconds = float(f"{usual:.3g}") if options.seconds is None else options.seconds
    # The window that resolves time and frequency equally well, to the nearest octave.
    balanced = math.sqrt((seconds or usual) / _USUAL_SECONDS * HIGH_HZ / (high - low)) * WINDOW_MS
    window = options.window_ms or max(_octaves(balanced, WINDOW_MS, round), 0.1)
    return replace(options, low_hz=low, high_hz=high, window_ms=window, seconds=seconds)


@dataclass(frozen=True)
class SoundSet:
    """What a model remembers of its training sounds, to judge later ones by.

    Attributes
    ----------
    rates : tuple of int
        The commonest first.
    shortest, usual, longest : float
        Lengths in seconds: the median, between the extremes.
    long : float
        The length that only a few clips exceed.
    top_hz : float
        The frequency that a rate must reach, to hold nine in ten of the clips.
    faint_db : float
        The level that nine in ten of the clips exceed at their loudest.
    depth_db : float
        How far the background lies below the call, in the cleanest tenth of the clips.
    """

    rates: tuple[int, ...]
    shortest: float
    usual: float
    longest: float
    long: float
    top_hz: float
    faint_db: float
    depth_db: float

    @classmethod
    def of(cls, facts: Sequence[SoundFacts]) -> Self:
        """From the `survey` of every clip."""
        rates = tuple(rate for rate, _ in Counter(each.rate for each in facts).most_common())
        lengths = [each.seconds for each in facts]
        shortest, usual, longest, long = np.quantile(lengths, [0, 0.5, 1, 1 - _FEW]).tolist()
        top = float(np.quantile([each.top for each in facts], 0.9))
        faint = float(np.quantile([each.level for each in facts], 0.1))
        depth = float(np.quantile([each.depth for each in facts], 0.9))
        return cls(rates, shortest, usual, longest, long, top, faint, depth)

    @property
    def far_longer(self) -> float:
        """The length from which a recording is cut into windows."""
        return _FAR_LONGER * self.long

    def describe(self) -> str:
        """The lengths and rates, in a few words."""
        rates = ", ".join(f"{rate:,}" for rate in self.rates[:4]) + " and other" * (
            len(self.rates) > 4
        )
        return (
            f"{self.shortest:.3g} to {self.longest:.3g} s (median {self.usual:.3g}) at {rates} Hz"
        )


def _highest_band(facts: Sequence[SoundFacts], low: float) -> float:
    """The default, unless the calls lie far below or above it; and no more than all rates hold."""
    high = _octaves(max(_highest([each.top for each in facts]), 2 * low), HIGH_HZ, math.ceil)
    if max(_highest([each.middle for each in facts]), low) < 0.9 * HIGH_HZ:
        high = min(high, HIGH_HZ)
    held = _lowest([each.rate for each in facts]) * USABLE
    return held if low < held < 0.9 * high else high


def _lowest(values: Sequence[float]) -> float:
    return sorted(values)[int(_FEW * len(values))]


def _highest(values: Sequence[float]) -> float:
    return -_lowest([-value for value in values])


def _octaves(value: float, anchor: float, rounding: Callable[[float], int]) -> float:
    """``anchor``, moved by the whole number of octaves that brings it to ``value``."""
    return anchor * 2.0 ** rounding(math.log2(value / anchor))
