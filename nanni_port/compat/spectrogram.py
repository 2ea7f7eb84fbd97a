"""MATLAB's ``spectrogram`` for real signals."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike
from scipy import fft

from nanni_port.errors import InputError, whole_number


def spectrogram(
    x: ArrayLike, window: ArrayLike, noverlap: int, nfft: int, fs: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """``[s, f, t, p] = spectrogram(x, window, noverlap, nfft, fs)``.

    ``window`` is a vector, or the length of a symmetric Hamming window. The transform ``s`` and
    the one-sided power density ``p`` are frequencies × segments; ``f`` is in hertz, and ``t`` is
    the middle of each segment in seconds. Nothing is detrended, and a partial segment is dropped.

    >>> s, f, t, p = spectrogram(np.ones(8), np.ones(4), 2, 4, 2.0)
    >>> f.tolist(), t.tolist(), p[:, 0].tolist()
    ([0.0, 0.5, 1.0], [1.0, 2.0, 3.0], [2.0, 0.0, 0.0])
    """
    signal, taper = np.ravel(x).astype(np.float64), np.ravel(window)
    if taper.size == 1:
        taper = np.hamming(whole_number("window", taper))
    nfft = whole_number("nfft", nfft, least=taper.size)
    hop = taper.size - whole_number("noverlap", noverlap, least=0)
    if hop < 1 or signal.size < taper.size:
        raise InputError("The window must be longer than noverlap, and no longer than the signal.")
    segments = sliding_window_view(signal, taper.size)[::hop]
    s, p = periodograms(segments, taper, nfft, fs)
    t = (hop * np.arange(len(segments)) + taper.size / 2) / fs
    return s.T, fft.rfftfreq(nfft, 1 / fs), t, p.T


def periodograms(
    segments: np.ndarray, window: np.ndarray, nfft: int, fs: float
) -> tuple[np.ndarray, np.ndarray]:
    """The transform and the one-sided power per hertz of each segment, along the last axis."""
    s = fft.rfft(segments * window, nfft)
    p = (s.real**2 + s.imag**2) / (fs * float(np.square(window, dtype=np.float64).sum()))
    p[..., 1 : (nfft + 1) // 2] *= 2  # 0 and Nyquist have no negative twin
    return s, p
