"""Advice on a doubtful layout. Each piece has been tried, and says which classes it gives."""

import shlex
from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields, replace
from itertools import islice
from pathlib import Path

from nanni_port.data.labels import encode, some
from nanni_port.errors import InputError
from nanni_port.io.layouts.doubts import Doubt, Way
from nanni_port.io.layouts.table import Table
from nanni_port.io.options import ReadOptions

_MOST_TRIALS, _MOST_SHOWN, _MOST_STEPS = 24, 5, 4


def advice(
    read: Callable[[Path, ReadOptions], Table], path: Path, given: ReadOptions, ways: Iterable[Way]
) -> str:
    """A line of arguments for each way that gives classes, or else what stops the first.

    A way that meets another doubt is followed through that one's ways.
    """

    def trials(
        path: Path, options: ReadOptions, ways: Iterable[Way], steps: int
    ) -> Iterator[tuple[Path, ReadOptions, Table | InputError]]:
        for way in ways:
            changes = {name: value for name, value in way.items() if name != "path"}
            if options.exclude_pattern and "exclude_pattern" in changes:
                changes["exclude_pattern"] = f"{options.exclude_pattern}|{way['exclude_pattern']}"
            place, changed = way.get("path", path), replace(options, **changes)
            try:
                table = read(place, changed)
            except InputError as error:
                yield place, changed, error
                if isinstance(error, Doubt) and steps > 1:
                    yield from trials(place, changed, error.ways, steps - 1)
            else:
                yield place, changed, table
                yield from trials(place, changed, table.ways, steps - 1)

    lines: dict[tuple[int, ...], str] = {}
    nearest = ""  # a way that gets further, and what stops it
    for place, options, table in islice(trials(path, given, ways, _MOST_STEPS), _MOST_TRIALS):
        arguments = _arguments(place, options, given)
        if isinstance(table, InputError):
            if not (nearest or getattr(table, "ways", None)):
                nearest = f"This gets further: {arguments}\nBut then {table}"
            continue
        classes = encode(table.columns["label"])[0]
        missing = sum(getattr(file, "is_missing", False) for file in table.files)
        if len(classes) < 2 or missing > len(table.files) / 2 or (missing and table.ways):
            continue
        files = [getattr(file, "location", file.name) for file in table.files]
        columns = [encode(column)[1].tolist() for column in table.columns.values()]
        lines.setdefault(
            tuple(hash(tuple(each)) for each in (files, classes.tolist(), *columns)),
            f"{arguments}  # {len(files):,} samples in {len(classes):,} classes: {some(classes, 4)}"
            + (f"; {missing:,} files are missing" if missing else ""),
        )
        if len(lines) == _MOST_SHOWN:
            break
    heading = f"Give {'this' if len(lines) == 1 else 'one of these'} for the data:"
    return "\n  ".join([heading, *lines.values()]) if lines else nearest


def _arguments(path: Path, options: ReadOptions, given: ReadOptions) -> str:
    """The path, and the options that differ from those given, as a shell takes them."""
    words = [str(path)]
    for name in (field.name for field in fields(options)):
        if (value := getattr(options, name)) and value != getattr(given, name):
            words.append("--" + name.replace("exclude_pattern", "exclude").replace("_", "-"))
            if value is not True:
                words.append(",".join(map(str, value)) if isinstance(value, tuple) else value)
    return shlex.join(words)
