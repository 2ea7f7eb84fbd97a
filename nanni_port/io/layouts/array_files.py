"""The samples in a MAT or NumPy file: images beside labels, or the toolbox's own cells."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any, NoReturn

import numpy as np
from numpy.lib.format import read_array

from nanni_port.data.labels import problem_list, refuse, some
from nanni_port.errors import InputError
from nanni_port.io.decoders.decode import Loaded
from nanni_port.io.decoders.planes import check_size
from nanni_port.io.files import File
from nanni_port.io.layouts import arrays
from nanni_port.io.layouts.arrays import (
    as_labels,
    is_image,
    is_images,
    is_vector,
    label_count,
    length,
)
from nanni_port.io.layouts.locate import Locator
from nanni_port.io.layouts.names import TEST, TRAIN, check_named_column, columns_for, role_of, words
from nanni_port.io.layouts.parts import Found, joined_groups, one_fold_column, splits_from_orderings
from nanni_port.io.mat import describe, flatten, read_mat
from nanni_port.io.options import ReadOptions

_IMAGE_WORDS = {"datas", "data", "images", "image", "imgs", "img", "im", "x", "files"}
_LABEL_WORDS = ({"labels", "label"}, {"y", "t", "target", "targets", "class", "classes"})


def read_array_file(path: str | Path, options: ReadOptions, *, labelled: bool) -> Found:
    """Find the images and, if they must be ``labelled``, their labels. Never guess between two."""
    matlab = Path(path).suffix.lower() == ".mat"
    variables = _variables(File(str(path), str(path)), options)
    try:
        found = _Variables(
            variables, options, matlab, labelled, Path(path).absolute().parent
        ).read()
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    found.files = [
        replace(file, name=f"{path}:{file.name}", source=str(path))
        if isinstance(file, Loaded)
        else file
        for file in found.files
    ]
    return found


def read_one_image(file: File, options: ReadOptions) -> np.ndarray:
    """The image in a MAT or NumPy file that holds a single sample."""
    variables = _variables(file, options)
    names = [name for name, value in variables.items() if is_image(value)]
    if options.images_variable:
        names = [name for name in names if name == options.images_variable]
    names = _named(names, _IMAGE_WORDS) or names
    if len(names) != 1:
        raise InputError(
            f"holds {some(variables) or 'nothing'}, and not one image: "
            "name its variable with --images-variable, or give --exclude"
        )
    image = variables[names[0]]
    if image.ndim == 3 and image.shape[0] < image.shape[2] > 4 >= image.shape[0]:
        image = np.moveaxis(image, 0, 2)  # C×H×W
    check_size(image.shape[0], image.shape[1], options)
    return image


def _variables(file: File, options: ReadOptions) -> dict[str, Any]:
    """Structs are opened into ``s.field``, and a struct array into a cell for each field."""
    if file.suffix != ".mat":
        with file.open() as stream:
            return _read_numpy(file.name, stream, options)
    if file.archive:
        with TemporaryDirectory() as folder:  # mat-io reads only from disk
            (copy := Path(folder, "sample.mat")).write_bytes(file.read())
            return _variables(File(file.name, str(copy)), options)
    opened: dict[str, Any] = {}
    for name, value in flatten(read_mat(file.location, options)).items():
        if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
            opened |= {f"{name}.{key}": [item.get(key) for item in value] for key in value[0]}
        else:
            opened[name] = value
    return opened


def _read_numpy(name: str, stream: IO[bytes], options: ReadOptions) -> dict[str, Any]:
    try:
        loaded = np.load(stream, allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return {"images": loaded}
        options.check_unpacked(name, sum(member.file_size for member in loaded.zip.infolist()))
        variables = {}
        for member in (each for each in loaded.zip.namelist() if each.endswith(".npy")):
            with loaded.zip.open(member) as data:
                variables[member.removesuffix(".npy")] = read_array(data, allow_pickle=False)
                data.read()  # zipfile checks the CRC at the end, which NumPy may stop short of
        return variables
    except (InputError, MemoryError):
        raise
    except Exception as error:  # NumPy, zipfile and zlib each report damage in their own ways
        raise InputError(
            f"{name} is damaged, or holds Python objects, which are never loaded ({error})"
        ) from None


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
        self.locator = Locator(folder)
        self.used: set[str] = set()

    def read(self) -> Found:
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
            found = _joined(parts)
            if self.labelled and "group" not in found.columns:
                self._add_folds_and_groups(found, [name for name in values if not role_of(name)])
        else:
            found = self._part(stacks, list(values))
        if self.labelled and (unused := [name for name in values if name not in self.used]):
            found.notes.append(f"Variables not used: {some(unused, 20)}")
        return found

    def _part(self, stacks: list[str], names: list[str]) -> Found:
        name = self._choose("images", _named(stacks, _IMAGE_WORDS) or stacks)
        value = self.values[name]
        if _is_set(value):
            found = (self._datas_cell if is_vector(value[0]) else self._data_cell)(name, value)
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
            self._ask(what, f"{some(found)} could each be the {what}")
        self.used.add(found[0])
        return found[0]

    def _ask(self, what: str, why: str) -> NoReturn:
        listing = [f"{name}: {describe(value)}" for name, value in self.values.items()]
        heading = f"{why}. Name the variable with --{what}-variable. The file holds"
        raise InputError(problem_list(heading, listing or ["nothing"]))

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

    def _add_folds_and_groups(self, found: Found, names: list[str]) -> None:
        for column in ("fold", "group"):
            if not (candidates := self._columns(column, names)):
                check_named_column(column, names, self.options)
            values = {}
            for name in candidates:
                value = self.values[name]
                if length(value) == 1 < len(found.files) or not length(value):
                    continue  # a setting, such as folds = 5
                if not is_vector(value) or length(value) != len(found.files):
                    raise InputError(
                        f"{name} ({describe(value)}) must have one {column} for each of the "
                        f"{len(found.files)} images. Mend it, or give --{column}-column none."
                    )
                values[name] = list(map(str, as_labels(name, value, matlab=self.matlab)))
            if values and column == "group":
                found.columns[column] = joined_groups(list(values.values()))
            elif values and not found.splits and column not in found.columns:
                found.columns[column] = one_fold_column(values)[1]
            else:
                continue
            self.used |= set(values)
            found.notes.append(f"{column.capitalize()}s are from the variable {some(values)}")

    def _samples(self, name: str, value: Any, labels_name: str | None, labels: Any) -> Found:
        count = None if labels_name is None else label_count(labels)
        files: list[File] | list[Loaded]
        if arrays.is_paths(value):
            files = [self.locator.find(path) for path in as_labels(name, value, matlab=self.matlab)]
            refuse(f"{name} cannot be used", self.locator.problems())
        else:
            files = arrays.split_images(name, value, count, self.options, matlab=self.matlab)
        if not self.labelled:
            return Found(files)
        column = as_labels(labels_name or "", labels, matlab=self.matlab)
        if len(files) != count:
            raise InputError(
                f"{name} ({describe(value)}) holds {len(files)} images, but {labels_name} holds "
                f"{count} labels. A stack is H×W×C×N or N×H×W×C, with a label for each of N images."
            )
        return Found(files, {"label": column})

    def _datas_cell(self, name: str, cell: list[Any]) -> Found:
        """``{labelTrain, imgsTrain, labelTest, imgsTest}``; the test set may be empty."""
        return _joined(
            {
                part: self._samples(
                    f"{name}{{{at + 2}}}", cell[at + 1], f"{name}{{{at + 1}}}", cell[at]
                )
                for part, at in ((TRAIN, 0), (TEST, 2))
                if at + 1 < len(cell) and (length(cell[at]) or length(cell[at + 1]))
            }
        )

    def _data_cell(self, name: str, cell: list[Any]) -> Found:
        """``{images, labels, one ordering per fold, training count, total}``."""
        found = self._samples(f"{name}{{1}}", cell[0], f"{name}{{2}}", cell[1])
        if self.labelled and len(cell) > 2 and length(cell[2]):
            found.splits = splits_from_orderings(name, cell[2:5], len(found.files))
        return found


def _joined(parts: dict[str, Found]) -> Found:
    """Parts as one set, with each part's name as its fold."""
    if len(parts) == 1:
        return next(iter(parts.values()))
    whole = Found([file for part in parts.values() for file in part.files])
    for column in ("label", "group"):
        if lacking := [name for name, part in parts.items() if column not in part.columns]:
            if len(lacking) < len(parts):
                raise InputError(f"the {some(lacking)} part has no {column}s, as the others do.")
            continue
        whole.columns[column] = [value for part in parts.values() for value in part.columns[column]]
    whole.columns["fold"] = [name for name, part in parts.items() for _ in part.files]
    whole.notes = [note for part in parts.values() for note in part.notes]
    return whole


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
