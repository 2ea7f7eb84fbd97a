"""CSV output in which users' text stays text."""

import csv
import re
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

# Spreadsheets skip leading spaces and control characters, and some take full-width signs too.
_FORMULA = re.compile(r"'*([\s\x00-\x1f\ufeff]*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r\n])")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def as_text(cell: str) -> str:
    """``cell``, behind an apostrophe if a spreadsheet would take it for a formula.

    >>> [as_text(cell) for cell in ("=SUM(A1)", "-1", "cats/1.png", "-")]
    ["'=SUM(A1)", '-1', 'cats/1.png', '-']
    """
    harmless = cell in ("+", "-") or _NUMBER.fullmatch(cell) or not _FORMULA.match(cell)
    return cell if harmless else f"'{cell}"


def from_text(cell: str) -> str:
    """Undo `as_text`."""
    return cell[1:] if as_text(cell[1:]) == cell else cell


def write_csv(stream: TextIO, header: Iterable[Any], rows: Iterable[Iterable[Any]]) -> None:
    """Write a header and rows to a text stream, with each string passed through `as_text`."""
    csv.writer(stream, lineterminator="\n").writerows(
        [as_text(cell) if isinstance(cell, str) else cell for cell in row]
        for row in chain([header], rows)
    )


def save_csv(path: str | Path, header: Iterable[Any], rows: Iterable[Iterable[Any]]) -> None:
    """`write_csv` to a UTF-8 file. Pass it to `publish` or `write_keeping`, which are atomic."""
    with Path(path).open("w", encoding="utf-8", errors="surrogateescape", newline="") as file:
        write_csv(file, header, rows)
