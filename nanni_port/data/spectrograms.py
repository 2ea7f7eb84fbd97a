"""A sound as a picture that does not depend on its rate, depth or channels.

There are two kinds. A stretched one spreads the whole clip over its columns. A timed one gives
every column the same duration, and shows the call alone, without the quiet around it.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from nanni_port.compat.spectrogram import periodograms
from nanni_port.data.quiet import loud_part
from nanni_port.data.spectrogram_options import SpectrogramOptions
from nanni_port.errors import InputError

Transform = Callable[[np.ndarray], np.ndarray]  # segments to frequencies, along the last axis

SILENCE_DB = -130.0  # per hertz; just above the rounding noise of 16 bits
USABLE = 0.45  # of the sample rate; above it, a converter's filter begins to cut

_BLOCK = 1 << 18  # samples handled at a time
_OVERLAP = 4  # frames that start within one window
_SLACK = 1.2  # a call this much longer than the picture is squeezed into it, and not cut


def spectrogram_image(sound: np.ndarray, rate: float, options: SpectrogramOptions) -> np.ndarray:
    """A square picture of a sound: time runs right, pitch up, and white is loud.

    Nothing is resampled. The window is set in seconds and the power is per hertz, so every rate
    gives the same picture of the frequencies that it can hold.

    Parameters
    ----------
    sound : array of shape (frames,) or (frames, channels)
        The channels' power is averaged, so opposite phases do not cancel.
    rate : float
        Frames a second.
    options : SpectrogramOptions

    Returns
    -------
    uint8 array of shape (options.size, options.size)
    """
    options = options.for_rate(rate)
    if options.seconds:
        return timed_image(band_frames(without_zeros(sound), rate, options), options)
    stretched = [_stretched(channel, rate, options) for channel in _channels(sound)]
    return _grey_levels(np.mean(stretched, axis=0), options)


def without_zeros(sound: np.ndarray) -> np.ndarray:
    """A sound without the digital silence at its ends."""
    is_heard = sound.reshape(len(sound), -1).any(axis=1)
    return sound[is_heard.argmax() : len(sound) - is_heard[::-1].argmax()]


def band_frames(sound: np.ndarray, rate: float, options: SpectrogramOptions) -> np.ndarray:
    """Bands × frames of power per hertz, with a frame every `frame_seconds`."""
    window, transform, weights = _analysis(rate, options)
    pieces = spectra(sound, len(window), frame_seconds(options) * rate, transform)
    return np.concatenate([weights @ power.T for power in pieces], axis=1)


def streamed_frames(
    blocks: Iterable[np.ndarray], rate: float, options: SpectrogramOptions
) -> Iterator[np.ndarray]:
    """The `band_frames` of a sound that comes in blocks, a piece at a time."""
    hop, held, first, done = frame_seconds(options) * rate, None, 0, 0
    for block in blocks:
        held = block if held is None else np.concatenate([held, block])
        if len(held) > 2 * len(_analysis(rate, options)[0]):
            frames = band_frames(held, rate, options)
            yield frames
            done += frames.shape[1]
            held, first = held[round(done * hop) - first :], round(done * hop)


def frame_seconds(options: SpectrogramOptions) -> float:
    """The time between two frames of `band_frames`."""
    assert options.window_ms
    return options.window_ms / 1000 / _OVERLAP


def spectra(
    sound: np.ndarray, length: int, hop: float, transform: Transform
) -> Iterator[np.ndarray]:
    """The ``transform`` of a segment every ``hop`` samples, in pieces, with channels averaged."""
    channels = [_segments(each, length) for each in _channels(sound)]
    starts = np.arange(0, len(channels[0][0]) - 0.5, hop).round().astype(np.intp)
    for piece in np.array_split(starts, math.ceil(starts.size * length / _BLOCK)):
        each = [transform(segments[piece] - offset) for segments, offset in channels]
        yield each[0] if len(each) == 1 else np.mean(each, axis=0)


def power_per_hertz(window: np.ndarray, rate: float) -> Transform:
    """The plain periodogram."""
    return lambda segments: periodograms(segments, window, len(window), rate)[1]


def band_widths(options: SpectrogramOptions) -> np.ndarray:
    """Each band's width in hertz."""
    edges = _band_edges(options)
    return (edges[2:] - edges[:-2]) / 2


def timed_image(frames: np.ndarray, options: SpectrogramOptions) -> np.ndarray:
    """The call in `band_frames`, at a fixed time scale.

    The quiet at both ends is dropped. A short call is repeated to fill the picture, and of a long
    one the loudest stretch is shown.
    """
    assert options.seconds
    power = (frames * band_widths(options)[:, np.newaxis]).sum(axis=0)
    call, full = loud_part(power), max(round(options.seconds / frame_seconds(options)), 1)
    frames, power = frames[:, call], power[call]
    if len(power) > _SLACK * full:
        centred = 1 - np.linspace(-1, 1, full) ** 2 / 2  # so that no call is cut in two
        start = int(np.argmax(np.convolve(power, centred, "valid")))
        frames = frames[:, start : start + full][:, loud_part(power[start : start + full])]
    width = min(max(round(options.size * frames.shape[1] / full), 2), options.size)
    image = _grey_levels(_resampled(frames, width), options)
    return image[:, np.arange(options.size) % width]


def _resampled(frames: np.ndarray, width: int) -> np.ndarray:
    """The mean over each of ``width`` equal stretches."""
    count = frames.shape[1]
    edges = np.linspace(0, count, width + 1)
    whole = np.minimum(edges.astype(np.intp), count - 1)
    sums = (
        frames.cumsum(axis=1, dtype=np.float64)[:, whole] + (edges - whole - 1) * frames[:, whole]
    )
    return np.diff(sums) * (width / count)


def _grey_levels(bands: np.ndarray, options: SpectrogramOptions) -> np.ndarray:
    decibels = 10 * np.log10(np.maximum(bands[::-1], 1e-30), dtype=np.float64)
    black = max(decibels.max() - options.range_db, SILENCE_DB)
    return np.rint(np.maximum(decibels - black, 0) * (255 / options.range_db)).astype(np.uint8)


def _channels(sound: np.ndarray) -> list[np.ndarray]:
    """The channels, or the first alone if they are all the same."""
    first, *others = channels = sound.reshape(len(sound), -1).T
    is_mono = all(np.array_equal(first, other) for other in others)
    return [np.ascontiguousarray(each) for each in channels[: 1 if is_mono else None]]


def _segments(channel: np.ndarray, length: int) -> tuple[np.ndarray, float]:
    """A view of every run of ``length`` samples, and the channel's mean."""
    offset = float(channel.mean(dtype=np.float64))
    if not math.isfinite(offset):
        raise InputError("has NaN or infinite samples")
    if channel.size < length:
        channel = np.pad(channel, (0, length - channel.size), constant_values=offset)
    return sliding_window_view(channel, length), offset


def _stretched(channel: np.ndarray, rate: float, options: SpectrogramOptions) -> np.ndarray:
    """Bands × columns: one channel's power per hertz."""
    from nanni_port.engine import portable  # which loads torch

    window = _window(channel.size, rate, options)
    length = len(window)
    segments, offset = _segments(channel, length)

    # Each column is the mean of equally many windows, at most a quarter of a window apart.
    per_column = math.ceil(_OVERLAP * len(segments) / length / options.size)
    starts = np.linspace(0, len(segments) - 1, options.size * per_column).round().astype(np.intp)
    passes = min(options.size, math.ceil(starts.size * length / _BLOCK))
    power = np.concatenate(
        [
            periodograms(segments[columns] - offset, window, length, rate)[1].mean(axis=1)
            for columns in np.array_split(starts.reshape(options.size, per_column), passes)
        ]
    )
    return portable.product(_band_weights(length, rate, options), power.T)


def _window(samples: int, rate: float, options: SpectrogramOptions) -> np.ndarray:
    """The Gaussian is that of LTFAT's ``sgram``: exp(−πt²/N) for N samples and the full band."""
    assert options.window_ms
    if options.window == "hann":
        return np.hanning(max(round(options.window_ms / 1000 * rate), 4)).astype(np.float32)
    low, high = options.band
    deviation = math.sqrt(samples * rate / (4 * math.pi * (high - low)))
    length = fft.next_fast_len(max(round(8 * deviation), 4), real=True)
    return np.exp(-0.5 * ((np.arange(length) - (length - 1) / 2) / deviation) ** 2).astype("f")


def _band_edges(options: SpectrogramOptions) -> np.ndarray:
    low, high = options.band
    if options.scale == "mel":  # equal steps in log(700 + f)
        return np.geomspace(700 + low, 700 + high, options.size + 2) - 700
    return np.linspace(low, high, options.size + 2)


@lru_cache(maxsize=8)
def _band_weights(length: int, rate: float, options: SpectrogramOptions) -> np.ndarray:
    """Bands × FFT bins: triangles that average the bins, and are never narrower than one."""
    reach = np.maximum(band_widths(options), rate / length)
    distance = np.abs(np.fft.rfftfreq(length, 1 / rate) - _band_edges(options)[1:-1, None])
    weights = np.maximum(1 - distance / reach[:, None], 0)
    return (weights / np.maximum(weights.sum(axis=1, keepdims=True), 1)).astype(np.float32)


@lru_cache(maxsize=8)
def _analysis(rate: float, options: SpectrogramOptions) -> tuple[np.ndarray, Transform, Any]:
    """A window, a transform and sparse `_band_weights` that do not betray the rate.

    The bands that a rate cannot hold echo its top eight. And where the window is no whole number
    of samples, a chirp z-transform gives the frequencies that it would have if it were.
    """
    from scipy.sparse import csr_array

    window = _window(round((options.seconds or 1) * rate), rate, options)
    held = max(int(np.sum(_band_edges(options)[1:-1] <= USABLE * rate)), 1)
    echoed = np.pad(np.arange(held)[-8:], (0, options.size - held), "symmetric")
    rows, length = np.r_[np.arange(held)[:-8], echoed], len(window)
    exact = frame_seconds(options) * _OVERLAP * rate
    if options.window != "hann" or abs(exact - length) < 0.01 or exact < 4:
        weights = _band_weights(length, rate, options)[rows]
        return window, power_per_hertz(window, rate), csr_array(weights)

    from scipy.signal import CZT

    window = np.sin(np.pi * (np.arange(length) + 0.5) / exact) ** 2
    weights = _band_weights(length, rate * length / exact, options)[rows]
    bins = max(np.flatnonzero(weights.any(axis=0)), default=0) + 1
    chirp, scale = CZT(length, bins, np.exp(-2j * np.pi / exact)), np.full(bins, 2.0)
    scale[0] = 1  # 0 Hz has no negative twin
    scale /= rate * np.square(window).sum()

    def transform(segments: np.ndarray) -> np.ndarray:
        spectrum = chirp(segments * window)
        return ((spectrum.real**2 + spectrum.imag**2) * scale).astype(np.float32)

    return window, transform, csr_array(weights[:, :bins])
