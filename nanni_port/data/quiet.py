"""Where a call begins and ends, within the quiet around it."""

import numpy as np

_INAUDIBLE_DB = 40.0  # below the loudest frame
_LEAST_DROP_DB = 6.0  # of a background, below the loudest frame
_FAINT_DB = 25.0  # below the loudest frame; a background as far down need not be even
_STEADY_DB, _EVEN_DB = 3.0, 1.5  # how far a background's level may rise, and its deviation
_SHORTEST_QUIET = 12  # frames


def loud_part(power: np.ndarray) -> slice:
    """The frames that are left when each end loses what is inaudible, or steady and quiet.

    An end is judged by its own level, so quiet is dropped whether it is digital silence, the
    clip's own noise floor, or one after the other. A softer call is kept, and so is all of a sound
    that is steady throughout.

    >>> loud_part(np.repeat([0, 0.01, 1, 0.01], 20))
    slice(39, 61, None)
    """
    padded = np.pad(power, 1, "edge")
    levels = 10 * np.log10(np.maximum(padded[:-2] + padded[1:-1] + padded[2:], 1e-30))
    levels -= levels.max()
    return slice(_quiet_frames(levels), len(levels) - _quiet_frames(levels[::-1]))


def _quiet_frames(levels: np.ndarray) -> int:
    count = int(np.argmax(levels >= -_INAUDIBLE_DB))
    while (edge := np.median(levels[count : count + 8])) < -_LEAST_DROP_DB:
        steady = int(np.argmax(levels[count:] >= edge + _STEADY_DB))
        if steady < _SHORTEST_QUIET:
            break
        if edge > -_FAINT_DB and levels[count : count + steady].std() > _EVEN_DB:
            break  # a softer call, and the pause after it
        count += steady
    return count
