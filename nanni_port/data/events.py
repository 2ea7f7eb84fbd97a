"""The events in a long recording: whatever stands out from its steady background."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from nanni_port.data.sound_set import SoundSet
from nanni_port.data.spectrogram_options import SpectrogramOptions
from nanni_port.data.spectrograms import SILENCE_DB, band_widths, frame_seconds

_GROUPS = 14  # of neighbouring bands, in each of which a call may stand out alone
_SMOOTHING = 9  # frames
_QUIET_SHARE = 0.2  # of a stretch, which is taken to hold no event
_START_DB, _HOLD_DB = 8.0, 5.0  # above the background: to be an event, and to go on being one
_STRETCH = 12  # windows, over which the background is taken to be steady
_GAP = 0.3  # of a window; sounds that are nearer are one event
_SLACK = 1.2  # an event this much longer than a window is still one
_SUBTRACTED, _LEAST_GAIN = 2.0, 0.02  # times the background; of the power
_APART_DB = 30.0  # events this far above what lies between them are sounds of their own

EVENT = "event"  # it stands out from a background, which has been subtracted
BUSY = "busy"  # it is part of a stretch with no long pause
STEADY = "steady"  # nothing stands out, but it is as loud as a training clip


class Window(NamedTuple):
    """A part of a recording, counted in frames, and its `band_frames`."""

    start: int
    end: int
    frames: np.ndarray
    kind: str


def windows(
    blocks: Iterable[np.ndarray], options: SpectrogramOptions, sounds: SoundSet
) -> Iterator[Window]:
    """The windows that hold a sound, in order. Memory does not grow with the recording.

    Parameters
    ----------
    blocks : iterable of arrays of shape (bands, frames)
        The recording's `band_frames`, in pieces.
    options : SpectrogramOptions
    sounds : SoundSet
        No window is much longer than its long clips.
    """
    length = max(round(sounds.long / frame_seconds(options)), _SMOOTHING)
    size, widths = _STRETCH * length, band_widths(options).astype(np.float32)
    held, first = np.empty((options.size, 0), np.float32), 0

    def found(frames: np.ndarray) -> Iterator[Window]:
        for each in _in_stretch(frames, length, widths, sounds):
            yield each._replace(start=first + each.start, end=first + each.end)

    for block in blocks:
        held = np.hstack([held, block])
        while held.shape[1] > 1.5 * size:  # so the last stretch is long enough to judge
            cut = first + size - 2 * length
            for window in found(held[:, :size]):
                if window.start >= first + size - 2 * length:  # it may go on past the stretch
                    cut = window.start
                    break
                cut = max(cut, window.end)
                yield window
            held, first = held[:, cut - first :], cut
    yield from found(held)


def _in_stretch(
    frames: np.ndarray, length: int, widths: np.ndarray, sounds: SoundSet
) -> Iterator[Window]:
    groups = np.array_split(np.maximum(frames, 10 ** (SILENCE_DB / 10)), _GROUPS)
    smooth = ndimage.convolve1d([each.mean(axis=0) for each in groups], np.ones(_SMOOTHING), axis=1)
    levels = 10 * np.log10(smooth)
    rise = (levels - np.quantile(levels, _QUIET_SHARE, axis=1, keepdims=True)).max(axis=0)
    runs = [run for (run,) in ndimage.find_objects(ndimage.label(rise > _HOLD_DB)[0])]
    events: list[list[int]] = []
    for run in (run for run in runs if rise[run].max() > _START_DB):
        if events and run.start - events[-1][1] < _GAP * length:
            events[-1][1] = run.stop
        else:
            events.append([run.start, run.stop])

    is_quiet = rise <= max(_HOLD_DB, np.quantile(rise, _QUIET_SHARE / 2))
    background = frames[:, is_quiet].mean(axis=1, keepdims=True)
    power = 10 * np.log10(np.maximum((frames * widths[:, np.newaxis]).sum(axis=0), 1e-20))
    steady, count = np.median(power[is_quiet]), len(power)
    gaps = np.diff([0, *np.ravel(events), count])[::2]
    if not events:
        kind, events = STEADY, [[0, count]] if power.max() > sounds.faint_db else []
    elif gaps.max() > length:
        kind = EVENT
    else:  # with no pause as long as a clip, what lies under the events may belong to them
        kind, events = BUSY, events if power.max() - steady > _APART_DB else [[0, count]]
    for start, end in events:
        pieces = max(int(np.ceil((end - start) / length / _SLACK)), 1)
        edges = np.linspace(start, end, pieces + 1).round().astype(int).tolist()
        for left, right in pairwise(edges):
            shown = frames[:, left:right]
            if kind == EVENT:  # lower the background only as far as the cleanest clips have it
                excess = sounds.depth_db - (power[left:right].max() - steady)
                shown = _without(shown, background, np.clip(10 ** (-excess / 10), _LEAST_GAIN, 1))
            yield Window(left, right, shown, kind)


def _without(frames: np.ndarray, background: np.ndarray, least: float) -> np.ndarray:
    """Spectral subtraction. The gain is smoothed and has a floor, so that it leaves no specks."""
    ratio = ndimage.uniform_filter(frames / np.maximum(background, 1e-30), 5)
    return frames * np.maximum(1 - _SUBTRACTED / np.maximum(ratio, 1e-6), least)
