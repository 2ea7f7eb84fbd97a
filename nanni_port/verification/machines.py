"""What has changed between the machines that computed a result and this one."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

Machine = dict[str, Any]  # see `provenance.machine`

_HARDWARE = ("device", "system", "processor", "memory_gb", "cuda", "cudnn", "form")


def changes(then: Sequence[Machine], now: Machine) -> dict[str, list[str]]:
    """A line for each change, under ``code``, ``libraries`` or ``machine``."""
    found: dict[str, dict[str, None]] = {}
    for old in then:
        for (topic, name), value in _facts(now).items():
            if (before := _facts(old).get((topic, name))) != value:
                line = f"{name} {before or 'unknown'} → {value or 'unknown'}"
                found.setdefault(topic, {})[line] = None
    if not any(line.startswith("source") for line in found.get("code", ())):
        found.pop("code", None)  # another commit of the same source
    return {topic: list(lines) for topic, lines in found.items()}


def is_alike(then: Sequence[Machine], now: Machine) -> bool:
    """Whether torch rounds here as it did there."""
    return not changes(then, now).keys() - {"code"}


@contextmanager
def memory_as_in(machine: Machine) -> Iterator[None]:
    """Split batches as that machine did, unless the user has set a cap."""
    is_free = "NANNI_MEMORY_GB" not in os.environ and "memory_gb" in machine
    if is_free:
        os.environ["NANNI_MEMORY_GB"] = repr(machine["memory_gb"])
    try:
        yield
    finally:
        if is_free:
            del os.environ["NANNI_MEMORY_GB"]


def _facts(machine: Machine) -> dict[tuple[str, str], Any]:
    versions = dict(machine.get("versions", {}))
    return {
        ("code", "release"): versions.pop("nanni_port", None),
        ("code", "commit"): machine.get("commit"),
        ("code", "source"): machine.get("code"),
        **{("libraries", name): version for name, version in versions.items()},
        **{("machine", name): machine.get(name) for name in _HARDWARE},
    }
