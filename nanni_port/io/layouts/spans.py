"""Rows that name a span of a recording, as in Raven's and Audacity's tables."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from nanni_port.data.labels import problem_list
from nanni_port.errors import InputError
from nanni_port.io.decoders.audio import header_of
from nanni_port.io.files import SOUNDS, File, Sample
from nanni_port.io.layouts.doubts import Doubt
from nanni_port.io.layouts.locate import Locator

_TIME = re.compile(r"(\d+:){0,2}(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?")
_OVERRUN = 0.5  # of a span, which may lie past the end of its recording


def span_of(start: str, end: str, offset: str = "") -> tuple[float, float] | None:
    """A row's start and end in seconds. None if both are blank: the row is the whole recording.

    Raven counts time through a series of files, and gives the start within one as an ``offset``.

    >>> span_of("1:02,5", "64"), span_of("100", "101.5", "10")
    ((62.5, 64.0), (10.0, 11.5))
    """
    if not (start or end):
        return None
    first, last = _seconds(start), _seconds(end)
    if last <= first:
        raise InputError(f"ends at {end}, which is not after its start, {start}")
    return (_seconds(offset), _seconds(offset) + last - first) if offset else (first, last)


def recording_of(table: File, locator: Locator, beside: str) -> str:
    """The recording that a table with no paths is named after: ``a.wav`` for ``a.Table.1.txt``."""
    name = Path(table.name).name
    for cut in reversed([match.start() for match in re.finditer(r"[-_. ]", name)]):
        for suffix in ("", *sorted(SOUNDS)):
            with suppress(Doubt):
                file = locator.find(name[:cut] + suffix, (), beside)
                if file and not file.is_missing and file.suffix in SOUNDS:
                    return name[:cut] + suffix
    raise InputError(
        f"{table.name} has no 'path' column, and no recording is named like it. Put it beside its "
        "recording, or give that folder with --root."
    )


def check_spans(table: str, files: Sequence[Sample]) -> None:
    """Refuse spans that lie past their recordings' ends: the times may be in a longer original."""
    lengths: dict[str, float] = {}
    problems = []
    for file in files:
        if isinstance(file, File) and file.span:
            if file.location not in lengths:
                header = header_of(file)
                lengths[file.location] = header.seconds if header else float("inf")
            (start, end), length = file.span, lengths[file.location]
            if end - length > _OVERRUN * (end - start):
                problems.append(f"{file.name} lasts {length:.6g} s, and a row ends at {end:g}")
    if problems:
        heading = f"The times in {table} must be seconds within each file, unless --whole is given"
        raise Doubt(problem_list(heading, problems), [{"whole": True}])


def _seconds(cell: str) -> float:
    if not _TIME.fullmatch(cell):
        raise InputError(f"has '{cell}' for a time, which must be seconds or h:mm:ss")
    pieces = reversed(cell.replace(",", ".").split(":"))
    return sum(float(piece) * 60**place for place, piece in enumerate(pieces))
