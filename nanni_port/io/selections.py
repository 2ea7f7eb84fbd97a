"""Labelled spans of recordings, in the tables that Raven and Audacity open."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from nanni_port.io.tables import as_text

RAVEN_HEADER = (
    "Selection",
    "View",
    "Channel",
    "Begin Time (s)",
    "End Time (s)",
    "Low Freq (Hz)",
    "High Freq (Hz)",
    "Begin Path",
    "File Offset (s)",
    "Annotation",
)


class Selection(NamedTuple):
    """A span in seconds. ``before`` is the length of the recordings that come before its own."""

    path: str
    before: float
    start: float
    end: float
    label: str


def raven_lines(selections: Iterable[Selection], band: tuple[float, float]) -> Iterator[str]:
    """A selection table. Its times run on through the recordings, as in a sequence of files."""
    yield _line(*RAVEN_HEADER)
    for number, (path, before, start, end, label) in enumerate(selections, 1):
        times = before + start, before + end
        yield _line(str(number), "Spectrogram 1", "1", *times, *band, path, start, label)


def audacity_lines(selections: Iterable[Selection]) -> Iterator[str]:
    """A label track, which belongs to one recording."""
    return (_line(each.start, each.end, each.label) for each in selections)


def _line(*cells: str | float) -> str:
    """Neither program knows quotes, so a tab or a line break in a name becomes a space."""
    blanks = str.maketrans("\t\r\n", "   ")
    return "\t".join(
        as_text(cell.translate(blanks)) if isinstance(cell, str) else f"{cell:.6f}"
        for cell in cells
    )
