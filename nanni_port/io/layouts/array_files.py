"""The samples in a MAT or NumPy file: images beside labels, or the toolbox's own cells."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

from nanni_port.data.groups import merged_groups
from nanni_port.data.labels import problem_list, refuse, some
from nanni_port.errors import InputError
from nanni_port.io.decoders.variables import IMAGE_WORDS, is_image, read_variables
from nanni_port.io.files import File, Loaded
from nanni_port.io.layouts import arrays
from nanni_port.io.layouts.arrays import as_labels, is_images, is_vector, label_count, length
from nanni_port.io.layouts.doubts import Doubt
from nanni_port.io.layouts.locate import Locator
from nanni_port.io.layouts.names import TEST, TRAIN, check_named_column, columns_for, role_of, words
from nanni_port.io.layouts.parts import one_fold_column, splits_from_orderings
from nanni_port.io.layouts.table import Table
from nanni_port.io.mat import describe
from nanni_port.io.options import ReadOptions

_MATCONVNET_SETS = {"1": TRAIN, "2": "val", "3": TEST}
_LABEL_WORDS = ({"labels", "label"}, {"y", "t", "target", "targets", "class", "classes", "gnd"})


def read_array_file(path: str | Path, options: ReadOptions, *, labelled: bool) -> Table:
    """Find the images and, if they must be ``labelled``, their labels. Never guess between two."""
    matlab = Path(path).suffix.lower() == ".mat"
    variables = read_variables(File(str(path), str(path)), options)
    try:
        folder = Path(options.root or Path(path).parent).absolute()
        found = _Variables(variables, options, matlab, labelled, folder).read()
    except InputError as error:
        raise Doubt(f"{path}: {error}", getattr(error, "ways", ())) from None
    found.files = [
        replace(file, name=f"{path}:{file.name}", source=str(path))
        if isinstance(file, Loaded)
        else file
        for file in found.files
    ]
    return found


def _named(names: list[str], usual: set[str]) -> list[str]:
    """The names that, but for their struct and their part, are one of the ``usual`` words."""
    return [
        name
        for name in names
        if "".join(word for word in words(name.rpartition(".")[2]) if not role_of(word)) in usual
    ]


class _Variables:
    """A file's variables, and which of them have been used."""

    def __init__(
        self,
        values: dict[str, Any],
        options: ReadOptions,
        matlab: bool,
        labelled: bool,
        folder: Path,
    ) -> None:
        self.values, self.options, self.matlab, self.labelled = values, options, matlab, labelled
        self.locator = Locator(folder, options)
        self.used: set[str] = set()

    def read(self) -> Table:
        values = self.values
        stacks = [name for name, value in values.items() if _is_set(value) or is_images(value)]
        stacks = stacks or [name for name, value in values.items() if arrays.is_paths(value)]
        stacks = stacks or [name for name, value in values.items() if is_image(value)]
        roles = dict.fromkeys(filter(None, map(role_of, stacks)))
        if len(roles) > 1 and not (self.options.images_variable or self.options.labels_variable):
            parts = {}
            for role in sorted(roles, key=lambda role: role != TRAIN):
                own = [name for name in values if role_of(name) == role]
                if role == TRAIN or not self.labelled or not set(own) <= set(stacks):
                    parts[role] = self._part([name for name in stacks if name in own], own)
            found = Table.joined(list(parts.items()))
            if self.labelled and "group" not in found.columns:
                self._add_folds_and_groups(found, [name for name in values if not role_of(name)])
        else:
            found = self._part(stacks, list(values))
        if self.labelled and (unused := [name for name in values if name not in self.used]):
            found.notes.append(f"Variables not used: {some(unused, 20)}")
        return found

    def _part(self, stacks: list[str], names: list[str]) -> Table:
        name = self._choose("images", _named(stacks, IMAGE_WORDS) or stacks)
        value = self.values[name]
        if _is_set(value):
            read, used = (self._datas_cell, 4) if is_vector(value[0]) else (self._data_cell, 5)
            found = read(name, value)
            if unused := [f"{name}{{{at + 1}}}" for at in range(used, len(value))]:
                found.notes.append(f"Entries not used: {some(unused)}")
        else:
            labels = self._labels_for(name, [other for other in names if other != name])
            found = self._samples(name, value, labels, self.values.get(labels or ""))
        if self.labelled:
            self._add_folds_and_groups(found, [other for other in names if other not in self.used])
        return found

    def _choose(self, what: str, found: list[str]) -> str:
        if given := getattr(self.options, f"{what}_variable"):
            found = [given] if given in self.values else self._ask(what, f"there is no '{given}'")
        if not found:
            self._ask(what, f"no {what} were found")
        if len(found) > 1:
            self._ask(what, f"{some(found)} could each be the {what}", found)
        self.used.add(found[0])
        return found[0]

    def _ask(self, what: str, why: str, choices: Sequence[str] = ()) -> NoReturn:
        listing = [f"{name}: {describe(value)}" for name, value in self.values.items()]
        heading = f"{why}. Name the variable with --{what}-variable. The file holds"
        ways = ({f"{what}_variable": name} for name in choices)
        raise Doubt(problem_list(heading, listing or ["nothing"]), ways)

    def _labels_for(self, name: str, names: list[str]) -> str | None:
        """Without labels to read, they still tell which axis counts the images."""
        values = self.values
        vectors = [n for n in names if is_vector(values[n]) or arrays.is_one_hot(values[n])]
        counts = arrays.possible_counts(values[name])
        fitting = [other for other in vectors if label_count(values[other]) in counts]
        named = [found for usual in _LABEL_WORDS for found in _named(vectors, usual)]
        named = [other for other in named if other in fitting or "label" in other.lower()]
        if role_of(name):  # XTrain goes with YTrain
            named, fitting = (
                [other for other in each if role_of(other) == role_of(name)] or each
                for each in (named, fitting)
            )
        named = _named(named, _LABEL_WORDS[0]) or named
        if not self.labelled:
            if self.options.labels_variable in fitting:
                return self.options.labels_variable
            telling = [other for other in named if other in fitting] or [
                other for other in fitting if length(values[other]) > 3 or "label" in other.lower()
            ]
            return telling[0] if len({label_count(values[n]) for n in telling}) == 1 else None
        columns = self._columns("fold", fitting) + self._columns("group", fitting)
        rest = [other for other in fitting if other not in columns]
        return self._choose("labels", named or rest or fitting or vectors)

    def _columns(self, column: str, names: list[str]) -> list[str]:
        fields = [
            "_".join(word for word in words(name.rpartition(".")[2]) if not role_of(word))
            if role_of(name) and words(name.rpartition(".")[2])[:1] != ["is"]
            else name.rpartition(".")[2]
            for name in names
        ]
        if getattr(self.options, f"{column}_column") in names:
            fields = names
        return [names[at] for at in columns_for(column, fields, self.options)]

    def _add_folds_and_groups(self, found: Table, names: list[str]) -> None:
        for column in ("fold", "group"):
            if not (candidates := self._columns(column, names)):
                check_named_column(column, names, self.options)
            values = {}
            fitting = [name for name in candidates if length(self.values[name]) == len(found.files)]
            for name in fitting if fitting and column == "fold" else candidates:  # not meta.sets
                value = self.values[name]
                if length(value) == 1 < len(found.files) or not length(value):
                    continue  # a setting, such as folds = 5
                if not is_vector(value) or length(value) != len(found.files):
                    raise InputError(
                        f"{name} ({describe(value)}) must have one {column} for each of the "
                        f"{len(found.files)} images. Mend it, or give --{column}-column none."
                    )
                values[name] = list(map(str, as_labels(name, value, matlab=self.matlab)))
                if words(name)[-1:] == ["set"] and {"1"} <= {*values[name]} <= {*_MATCONVNET_SETS}:
                    values[name] = [_MATCONVNET_SETS[number] for number in values[name]]
            if values and column == "group":
                found.columns[column] = merged_groups(*values.values()).tolist()
            elif values and not found.splits and column not in found.columns:
                found.columns[column] = one_fold_column(values)[1]
            else:
                continue
            self.used |= set(values)
            found.notes.append(f"{column.capitalize()}s are from the variable {some(values)}")

    def _samples(self, name: str, value: Any, labels_name: str | None, labels: Any) -> Table:
        count = None if labels_name is None else label_count(labels)
        files: list[File] | list[Loaded]
        if arrays.is_paths(value):
            paths = as_labels(name, value, matlab=self.matlab)
            files = list(filter(None, map(self.locator.find, paths)))
            refuse(f"{name} cannot be used", self.locator.problems())
        else:
            files = arrays.split_images(name, value, count, self.options, matlab=self.matlab)
        if not self.labelled:
            return Table(files)
        column = as_labels(labels_name or "", labels, matlab=self.matlab)
        if len(files) != count:
            raise InputError(
                f"{name} ({describe(value)}) holds {len(files)} images, but {labels_name} holds "
                f"{count} labels. A stack is H×W×C×N or N×H×W×C, with a label for each of N images."
            )
        return Table(files, {"label": column})

    def _datas_cell(self, name: str, cell: list[Any]) -> Table:
        """``{labelTrain, imgsTrain, labelTest, imgsTest}``; the test set may be empty."""
        return Table.joined(
            [
                (
                    part,
                    self._samples(
                        f"{name}{{{at + 2}}}", cell[at + 1], f"{name}{{{at + 1}}}", cell[at]
                    ),
                )
                for part, at in ((TRAIN, 0), (TEST, 2))
                if at + 1 < len(cell) and (length(cell[at]) or length(cell[at + 1]))
            ]
        )

    def _data_cell(self, name: str, cell: list[Any]) -> Table:
        """``{images, labels, one ordering per fold, training count, total}``."""
        found = self._samples(f"{name}{{1}}", cell[0], f"{name}{{2}}", cell[1])
        if self.labelled and len(cell) > 2 and length(cell[2]):
            found.splits = splits_from_orderings(name, cell[2:5], len(found.files))
        return found


def _is_set(value: Any) -> bool:
    """Whether a cell opens with labels and images, in either order."""
    return (
        isinstance(value, list)
        and len(value) > 1
        and any(
            is_vector(labels) and (is_images(images) or is_image(images))
            for labels, images in (value[:2], value[1::-1])
        )
    )
