"""A layout that could be read in several ways, or only with an option."""

import re
from collections.abc import Iterable
from typing import Any

from nanni_port.errors import InputError
from nanni_port.io.files import parents

Way = dict[str, Any]  # fields of `ReadOptions` to change, and perhaps another "path" to read

_MOST_PREFIXES = 6


class Doubt(InputError):
    """A refusal, with the ways that may settle it, the likeliest first.

    `read_dataset` tries each, and advises only those that give classes. It ends with
    ``otherwise``, which says how to insist on the layout as it stands.
    """

    def __init__(self, reason: str, ways: Iterable[Way] = (), otherwise: str = "") -> None:
        super().__init__(reason)
        self.ways, self.otherwise = list(ways), otherwise


def excluding(names: Iterable[str], kept: Iterable[str]) -> list[Way]:
    r"""The way that leaves out the paths ``names`` but none of ``kept``, if a short pattern does.

    >>> excluding(["docs/a.png", "docs/b.png", "cat/x.png"], ["cat/1.png"])
    [{'exclude_pattern': '^(docs/|cat/x\\.png$)'}]
    """
    in_use = {folder for name in kept for folder in parents(name)} | {""}
    prefixes: dict[str, None] = {}
    for name in names:
        folder = next((each for each in parents(name) if each not in in_use), None)
        prefixes[f"{escaped(folder)}/" if folder else f"{escaped(name)}$"] = None
    if not 0 < len(prefixes) <= _MOST_PREFIXES:
        return []
    return [{"exclude_pattern": f"^({'|'.join(prefixes)})"}]


def escaped(name: str) -> str:
    """`re.escape`, less the backslashes that only make a pattern hard to read."""
    return re.sub(r"[.^$*+?{}\[\]\\|()]", r"\\\g<0>", name)
