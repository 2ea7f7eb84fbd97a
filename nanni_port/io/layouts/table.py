"""The table of samples that every layout becomes."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from nanni_port.data.groups import merged_groups
from nanni_port.data.labels import natural_key, problem_list, some
from nanni_port.errors import InputError
from nanni_port.io.files import File, Sample, captured
from nanni_port.io.layouts.doubts import Doubt, Way, excluding
from nanni_port.io.layouts.names import is_unlabelled
from nanni_port.io.layouts.parts import Split

_CHANNEL = re.compile(
    r"(?i)(?:(?<=[-_ .])(?:w\d(?=[^\W\d]|\b|_)[^_/]*|c\d\d?|red|green|blue|yellow|dapi|[gyrc]fp)"
    r"(?![a-z\d])|(?<![a-z])ch(?:annel)?_?\d\d?(?!\d))(?=[^/]*$)"
)
_MOST_CHANNELS = 8


@dataclass
class Table:
    """A row for each sample.

    Attributes
    ----------
    files : list of File or Loaded
        A span of a recording is a file with a start and an end.
    columns : dict of lists
        Whichever of ``label``, ``fold`` and ``group`` the source has. A fold is a name such as
        ``3``, a part such as ``train``, or both, as in ``fold1/train``.
    splits : list of (train, test)
        Those that do not follow from the folds.
    notes : list of str
        Lines for the user that name what is not used.
    ways : list
        Other ways to read the source, if this one gives a single class or misses files.
    is_listed : bool
        Whether it comes from manifests.
    """

    files: Sequence[Sample]
    columns: dict[str, list[Any]] = field(default_factory=dict)
    splits: list[Split] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    ways: list[Way] = field(default_factory=list)
    is_listed: bool = False

    @classmethod
    def joined(cls, tables: Sequence[tuple[str, "Table"]]) -> "Table":
        """Several tables as one. Each comes with its part, unless all those names are empty."""
        if len(tables) == 1:
            return tables[0][1]
        whole = cls([file for _, table in tables for file in table.files])
        for column in ("label", "fold", "group"):
            lacking = [name for name, table in tables if column not in table.columns]
            if not lacking:
                whole.columns[column] = [v for _, table in tables for v in table.columns[column]]
            elif len(lacking) < len(tables) and column != "fold":
                raise InputError(f"the {some(lacking)} part has no {column}s, as the others do.")
        if any(name for name, _ in tables):
            whole.columns["fold"] = [name for name, table in tables for _ in table.files]
        whole.notes = list(dict.fromkeys(note for _, table in tables for note in table.notes))
        return whole

    def capture(self, column: str, pattern: str) -> None:
        """Fill a column with what a regular expression captures in each path."""
        names = [file.name.replace("\\", "/") for file in self.files]
        self.columns[column] = values = captured(pattern, self.files)
        if missed := [name for name, value in zip(names, values, strict=True) if not value]:
            heading = f"The {column} pattern '{pattern}' captures nothing in these paths"
            kept = set(names) - set(missed)
            raise Doubt(problem_list(heading, missed), excluding(missed, kept) if kept else [])

    def leave_out_classes(self, excluded: Sequence[str]) -> None:
        """Drop the rows of these classes, and those whose label says that they have none."""
        labels = list(map(str, self.columns["label"]))
        counts = Counter(labels)
        if unknown := [name for name in excluded if name not in counts]:
            raise InputError(
                f"There is no class {some(unknown)} for --exclude-class, only "
                f"{some(sorted(counts, key=natural_key), 20)}."
            )
        unlabelled = list(filter(is_unlabelled, counts))
        for why, names in (("by --exclude-class", excluded), ("as unlabelled", unlabelled)):
            if names:
                listed = some(f"{name} ({counts[name]:,} samples)" for name in names)
                self.notes.append(f"Left out {why}: {listed}")
        is_kept = np.isin(labels, [*excluded, *unlabelled], invert=True)
        rows, new_row = np.flatnonzero(is_kept).tolist(), np.cumsum(is_kept) - 1
        self.files = [self.files[row] for row in rows]
        self.columns = {name: [each[row] for row in rows] for name, each in self.columns.items()}
        self.splits = [
            (new_row[train[is_kept[train]]], new_row[test[is_kept[test]]])
            for train, test in self.splits
        ]

    def group_related_files(self) -> None:
        """Keep together the spans of one recording, and the channels of one field of view."""
        files = [file for file in self.files if isinstance(file, File)]
        if len(files) < len(self.files):
            return
        if any(file.span for file in files):
            first: dict[str, str] = {}
            related = [first.setdefault(file.location, file.name) for file in files]
            self.notes.append("The spans of each recording are one group")
        elif related := _fields_of_view(files):
            twins = (
                file.name for file, key in zip(files, related, strict=True) if key == related[0]
            )
            self.notes.append(
                f"Files such as {some(twins, 3)} look like the channels of one image. Each is a "
                "sample, and they are one group"
            )
        else:
            return
        given = [self.columns["group"]] if "group" in self.columns else []
        self.columns["group"] = merged_groups(*given, related).tolist()


def _fields_of_view(files: list[File]) -> list[str]:
    """Each name without its channel, if most files come in sets with the same few channels."""
    keys = [_CHANNEL.sub("", file.stem) for file in files]
    channels: dict[str, list[str]] = defaultdict(list)
    for key, file in zip(keys, files, strict=True):
        channels[key] += [
            found[:3] + found[-1] * ("w" not in found) for found in _CHANNEL.findall(file.stem)[:1]
        ]
    usual, count = Counter(map(frozenset, channels.values())).most_common(1)[0]
    is_usual = count * len(usual) > len(files) / 2 and count > 3  # so each class has several
    return keys if is_usual and 1 < len(usual) <= _MOST_CHANNELS else []
