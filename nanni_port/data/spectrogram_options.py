"""How a sound becomes a picture. Light to import, so commands can show the defaults."""

import math
from dataclasses import dataclass, replace

from nanni_port.errors import InputError, one_of, whole_number

_ORDINARY_RATE = 48_000  # up to this sample rate, the defaults below hold
WINDOW_MS, HIGH_HZ = 46.44, 11025.0  # 1,024 samples at 22,050 Hz, and half that rate
LOW_HZ = 20.0


@dataclass(frozen=True)
class SpectrogramOptions:
    """How a sound becomes a picture, in physical units.

    Parameters
    ----------
    size : int
        Bands, and columns: the picture is square whatever the clip's length.
    window_ms, low_hz, high_hz : float, optional
        The length of a Hann window, and the lowest and highest band. None follows the training set.
    scale : "mel" or "linear"
    range_db : float
        From black up to the clip's loudest point.
    window : "hann" or "gauss"
        The Gaussian window's width follows the clip's length, and not ``window_ms``.
    seconds : float, optional
        The time that the columns span. 0 stretches each clip over them, quiet and all. None follows
        the training set.
    """

    size: int = 224
    window_ms: float | None = None
    low_hz: float | None = None
    high_hz: float | None = None
    scale: str = "mel"
    range_db: float = 80.0
    window: str = "hann"
    seconds: float | None = None

    def __post_init__(self) -> None:
        whole_number("The spectrogram's size", self.size, least=2)
        one_of("frequency scale", self.scale, ("mel", "linear"))
        one_of("window", self.window, ("hann", "gauss"))
        if not (self.window_ms is None or 0.1 <= self.window_ms <= 60_000):
            raise InputError("A spectrogram needs a window of 0.1 to 60,000 ms.")
        if not 0 <= (self.seconds or 0) <= 600:
            raise InputError("A spectrogram spans up to 600 seconds.")
        if not 0 < self.range_db < math.inf:
            raise InputError("A spectrogram needs a range above 0 dB.")
        if not 0 <= (self.low_hz or 0) < (math.inf if self.high_hz is None else self.high_hz):
            raise InputError("A spectrogram's lowest frequency must lie between 0 and its highest.")

    def for_rate(self, rate: float) -> "SpectrogramOptions":
        """These options, filled in from a sample rate alone, as the ``paper`` preset has them.

        Above 48 kHz the bands reach half the rate, and the window shortens in proportion.

        Examples
        --------
        >>> [SpectrogramOptions().for_rate(rate).high_hz for rate in (44100, 384000)]
        [11025.0, 192000.0]
        """
        high_hz, window_ms = self.high_hz or HIGH_HZ, WINDOW_MS
        if rate > _ORDINARY_RATE:
            high_hz = self.high_hz or rate / 2
            window_ms = max(round(WINDOW_MS * min(HIGH_HZ / high_hz, 1), 2), 0.1)
        low_hz, window_ms = (
            LOW_HZ if self.low_hz is None else self.low_hz,
            self.window_ms or window_ms,
        )
        seconds = self.seconds or 0.0
        return replace(self, low_hz=low_hz, high_hz=high_hz, window_ms=window_ms, seconds=seconds)

    @property
    def band(self) -> tuple[float, float]:
        """The lowest and highest frequency, once they are filled in."""
        assert self.low_hz is not None and self.high_hz
        return self.low_hz, self.high_hz
