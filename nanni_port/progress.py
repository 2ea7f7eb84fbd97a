"""Long loops say how far they are; whoever listens decides how to show it."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

_LOG_EVERY = 20.0  # seconds between lines of progress

Advance = Callable[[int], None]
Listener = Callable[[str, int], AbstractContextManager[Advance]]


def _silent(label: str, total: int) -> AbstractContextManager[Advance]:
    return nullcontext(lambda steps: None)


_listener: ContextVar[Listener] = ContextVar("listener", default=_silent)


def stage(label: str, total: int) -> AbstractContextManager[Advance]:
    """Open a piece of work of ``total`` steps; call the result with each count of steps done."""
    return _listener.get()(label, total)


def quiet() -> AbstractContextManager[None]:
    """Hide the stages that are opened inside the block."""
    return listening(_silent)


def watching(call: Callable[[], None]) -> AbstractContextManager[None]:
    """Also make this ``call`` at each step of every stage that is opened inside the block."""
    outer = _listener.get()

    @contextmanager
    def listener(label: str, total: int) -> Iterator[Advance]:
        def both(steps: int) -> None:
            advance(steps)
            call()

        with outer(label, total) as advance:
            yield both

    return listening(listener)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send every stage opened inside the block to ``listener``."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def log_lines(write: Callable[[str], object]) -> Listener:
    """A listener that writes a line now and then, for a log or a notebook."""

    @contextmanager
    def listener(label: str, total: int) -> Iterator[Advance]:
        started = shown = time.monotonic()
        done = 0

        def advance(steps: int) -> None:
            nonlocal done, shown
            done += steps
            now = time.monotonic()
            if not total:  # a wait, which has no steps to count
                write(label)
            elif now - shown >= _LOG_EVERY or (steps and done == total and now - started >= 1):
                write(f"{label}: {done}/{total} ({done / total:.0%}) in {duration(now - started)}")
                shown = now

        yield advance

    return listener


def duration(seconds: float) -> str:
    """A length of time, to about two digits.

    >>> duration(4.2), duration(200), duration(9000), duration(1e6)
    ('4 s', '3.3 min', '2.5 h', '12 days')
    """
    for unit, length, least in (("days", 86400, 2), ("h", 3600, 1.5), ("min", 60, 1.5)):
        if (count := seconds / length) >= least:
            return f"{count:.{1 if count < 10 else 0}f} {unit}"
    return f"{seconds:.0f} s"
