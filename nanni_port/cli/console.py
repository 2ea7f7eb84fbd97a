"""All that commands show: messages and progress on stderr, tables on stdout."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO, cast

from nanni_port.io.tables import write_csv
from nanni_port.progress import Advance, Listener, listening, log_lines

# Control characters, changes of writing direction, and the bytes of names that are not UTF-8.
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str, keep: str = "") -> str:
    r"""``text`` with its control characters spelled out, except those in ``keep``.

    >>> print(printable("\x1b[2Jcafé\r"))
    \x1b[2Jcafé\r
    """
    return _CONTROL.sub(lambda c: c[0] if c[0] in keep else ascii(c[0])[1:-1], text)


def say(result: str = "") -> None:
    """Print lines of a command's result."""
    print(printable(result, keep="\n"), flush=True)


def note(message: str) -> None:
    """Tell the user something that is not a result."""
    print(printable(message, keep="\n"), file=sys.stderr, flush=True)


def warn(message: str) -> None:
    """A `note` that starts with "Warning:"."""
    note(f"Warning: {message}")


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Plain aligned columns, which are never wrapped or cut, so they can be searched."""
    from rich.cells import cell_len

    lines = [[printable(cell) for cell in line] for line in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        padded = (cell + " " * (w - cell_len(cell)) for cell, w in zip(line, widths, strict=True))
        print("  ".join(padded).rstrip())


def print_csv(header: Sequence[Any], rows: Iterable[Sequence[Any]]) -> None:
    """CSV on stdout. Names are `printable` on a terminal, and exact in a pipe or a file."""

    def shown(row: Sequence[Any]) -> list[Any]:
        return [printable(cell) if isinstance(cell, str) else cell for cell in row]

    if sys.stdout.isatty():
        header, rows = shown(header), map(shown, rows)
    write_csv(sys.stdout, header, rows)


def prediction_table(
    names: Sequence[str], classes: Any, scores: Any
) -> tuple[list[str], Iterator[list[str]]]:
    """A header, and a row for each sample: its path, its best class, and every class's score.

    ``scores`` is samples × classes. An exact tie has an empty label.
    """
    from nanni_port.model.fusion import TIE, winners

    rows = (
        [name, "" if best == TIE else str(classes[best]), *(f"{score:.7g}" for score in row)]
        for name, best, row in zip(names, winners(scores), scores, strict=True)
    )
    return ["path", "label", *(f"score_{name}" for name in classes)], rows


def print_predictions(names: Sequence[str], classes: Any, scores: Any) -> None:
    """Print the `prediction_table` as CSV."""
    print_csv(*prediction_table(names, classes, scores))


def percent(share: float | None) -> str:
    """A share as a percentage, without the sign.

    >>> percent(0.91114), percent(None)
    ('91.11', '-')
    """
    return "-" if share is None else f"{100 * share:.2f}"


@contextmanager
def progress_bars() -> Iterator[None]:
    """Show every stage opened inside the block: bars on a terminal, lines in a log.

    Inside the block, only the bars can send escape codes to a terminal. A name in a library's
    warning or usage message cannot.
    """
    with ExitStack() as stack:
        stack.enter_context(
            listening(_bars(sys.stderr) if sys.stderr.isatty() else log_lines(note))
        )
        for stream, redirect in ((sys.stdout, redirect_stdout), (sys.stderr, redirect_stderr)):
            if stream.isatty():
                stack.enter_context(redirect(cast(TextIO, _Escaping(stream))))
        yield


class _Escaping:
    """A text stream that makes what is written to it `printable`."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        self._stream.write(printable(text, keep="\t\r\n"))  # downloads draw their bars with \r
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def _bars(terminal: TextIO) -> Listener:
    from rich.console import Console
    from rich.progress import (
        BarColumn,
        MofNCompleteColumn,
        Progress,
        TextColumn,
        TimeRemainingColumn,
    )

    bars = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        console=Console(file=terminal),
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
        speed_estimate_period=3600,
    )

    @contextmanager
    def bar(label: str, total: int) -> Iterator[Advance]:
        task = bars.add_task(printable(label), total=total)
        bars.start()
        try:
            yield lambda steps: bars.advance(task, steps)
        finally:
            bars.remove_task(task)
            if not bars.tasks:
                bars.stop()

    return bar
