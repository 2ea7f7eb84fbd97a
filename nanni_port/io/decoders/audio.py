"""A sound as a spectrogram image that does not depend on its rate, depth or channels."""

import math
from collections.abc import Sequence
from functools import lru_cache
from statistics import median_high
from typing import IO

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from nanni_port.compat.spectrogram import periodograms
from nanni_port.engine import portable
from nanni_port.errors import InputError
from nanni_port.io.options import SpectrogramOptions

_BLOCK = 1 << 18  # samples handled at a time
_SILENCE_DB = -130.0  # per hertz; just above the rounding noise of 16 bits
_MOST_SAMPLES_A_SECOND = 500_000  # of all channels, in a sound as long as the limit
_HIGHEST_RATE = 2_000_000  # a spectrogram's memory grows with the rate, however short the sound
_ULTRASONIC_RATE = 96_000  # rates above this are used for little but ultrasound
_UNKNOWN_LENGTH = 2**63 - 1  # libsndfile's SF_COUNT_MAX


def read_sound(stream: IO[bytes], max_minutes: float) -> tuple[np.ndarray, int]:
    """A file's samples, as frames × channels from -1 to 1, and its sample rate."""
    import soundfile

    try:
        with soundfile.SoundFile(stream) as sound:
            if sound.frames == _UNKNOWN_LENGTH:
                raise InputError("has no end: it may be cut short")
            if sound.samplerate > _HIGHEST_RATE:
                raise InputError(
                    f"has a rate of {sound.samplerate:,} Hz, above the limit of {_HIGHEST_RATE:,}"
                )
            minutes = sound.frames / sound.samplerate / 60
            if minutes > max_minutes:
                raise InputError(
                    f"lasts {minutes:.4g} minutes, above the limit of {max_minutes:g} "
                    "(raise it with --max-minutes)"
                )
            if sound.frames * sound.channels > max_minutes * 60 * _MOST_SAMPLES_A_SECOND:
                raise InputError(
                    f"holds {sound.frames * sound.channels:,} samples, above the limit "
                    "(raise it with --max-minutes)"
                )
            # In one call: libsndfile garbles an MP3 after the seek between two.
            return sound.read(sound.frames, "float32", always_2d=True), sound.samplerate
    except soundfile.LibsndfileError as error:
        raise InputError(f"is not a sound file, or is damaged ({error.error_string})") from None


def rate_of_set(rates: Sequence[int]) -> int:
    """The rate that spectrograms follow: the median, or the highest if a tenth are ultrasonic."""
    if not rates:
        return 0
    ultrasonic = sum(rate > _ULTRASONIC_RATE for rate in rates)
    return max(rates) if ultrasonic >= len(rates) / 10 else median_high(rates)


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
    if sound.size == 0:
        raise InputError("holds no sound")
    options = options.for_rate(rate)
    channels = sound.reshape(len(sound), -1).T
    if all(np.array_equal(channels[0], other) for other in channels[1:]):
        channels = channels[:1]
    bands = np.mean([_band_power(np.ascontiguousarray(c), rate, options) for c in channels], axis=0)
    decibels = 10 * np.log10(np.maximum(bands[::-1], 1e-30), dtype=np.float64)
    black = max(decibels.max() - options.range_db, _SILENCE_DB)
    return np.rint(np.maximum(decibels - black, 0) * (255 / options.range_db)).astype(np.uint8)


def _band_power(sound: np.ndarray, rate: float, options: SpectrogramOptions) -> np.ndarray:
    """Bands × columns: one channel's power per hertz."""
    offset = float(sound.mean(dtype=np.float64))
    if not math.isfinite(offset):
        raise InputError("has NaN or infinite samples")
    window = _window(sound.size, rate, options).astype(np.float32)
    length = len(window)
    if sound.size < length:
        sound = np.pad(sound, (0, length - sound.size), constant_values=offset)
    segments = sliding_window_view(sound, length)

    # Each column is the mean of equally many windows, at most a quarter of a window apart.
    per_column = math.ceil(4 * len(segments) / length / options.size)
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
    assert options.window_ms and options.high_hz
    if options.window == "hann":
        return np.hanning(max(round(options.window_ms / 1000 * rate), 4))
    deviation = math.sqrt(samples * rate / (4 * math.pi * (options.high_hz - options.low_hz)))
    length = fft.next_fast_len(max(round(8 * deviation), 4), real=True)
    return np.exp(-0.5 * ((np.arange(length) - (length - 1) / 2) / deviation) ** 2)


@lru_cache(maxsize=8)
def _band_weights(length: int, rate: float, options: SpectrogramOptions) -> np.ndarray:
    """Bands × FFT bins: triangles that average the bins, and are never narrower than one."""
    assert options.high_hz
    if options.scale == "mel":  # equal steps in log(700 + f)
        edges = np.geomspace(700 + options.low_hz, 700 + options.high_hz, options.size + 2) - 700
    else:
        edges = np.linspace(options.low_hz, options.high_hz, options.size + 2)
    reach = np.maximum((edges[2:] - edges[:-2]) / 2, rate / length)
    distance = np.abs(np.fft.rfftfreq(length, 1 / rate) - edges[1:-1, None])
    weights = np.maximum(1 - distance / reach[:, None], 0)
    return (weights / np.maximum(weights.sum(axis=1, keepdims=True), 1)).astype(np.float32)
