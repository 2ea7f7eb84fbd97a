"""The one reader: class folders, zips, manifests, MAT and NumPy files all become a `Dataset`."""

import glob
import hashlib
import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from nanni_port.data.labels import encode, refuse, some, spelling_problems
from nanni_port.errors import InputError
from nanni_port.io.files import ARRAYS, File, Loaded, Sample, scan, suffix_of
from nanni_port.io.images import FileImages
from nanni_port.io.layouts.advice import advice
from nanni_port.io.layouts.array_files import read_array_file
from nanni_port.io.layouts.doubts import Doubt, Way, escaped, excluding
from nanni_port.io.layouts.listings import read_listing
from nanni_port.io.layouts.manifest import COLUMNS, read_manifest
from nanni_port.io.layouts.names import TEST, role_of
from nanni_port.io.layouts.parts import Split, check_groups, splits_of
from nanni_port.io.layouts.sheets import TEXT, WORKBOOKS
from nanni_port.io.layouts.table import Table
from nanni_port.io.options import DEFAULTS, ReadOptions

__all__ = ["Dataset", "Samples", "Split", "container_of", "read_dataset", "read_samples"]


@dataclass(frozen=True, eq=False)
class Samples:
    """Images, which are decoded only on demand, and their names.

    Attributes
    ----------
    images : FileImages
    notes : tuple of str
        Lines for the user that name what was found and not used.
    """

    images: FileImages
    notes: tuple[str, ...] = field(default=(), kw_only=True)

    def __len__(self) -> int:
        return len(self.images)

    @property
    def names(self) -> list[str]:
        """Each sample's path, or its place in a MAT or NumPy file. A span adds ``#t=START,END``."""
        return [
            "{}#t={:.10g},{:.10g}".format(file.name, *span) if span else file.name
            for file in self.images.files
            for span in [getattr(file, "span", None)]
        ]


@dataclass(frozen=True, eq=False)
class Dataset(Samples):
    """Samples with a label each and, if the source has them, folds, groups and splits.

    Attributes
    ----------
    labels : array of shape (N,)
        Text, or numbers if a MAT or NumPy file holds numbers.
    folds, groups : arrays of str of shape (N,), or None
    splits : list of (rows to train on, rows to test on), or None
        The source's own protocol: from its folds, its training and test parts, or the orderings
        of a ``DATA`` cell.
    """

    labels: np.ndarray
    folds: np.ndarray | None = None
    groups: np.ndarray | None = None
    splits: list[Split] | None = None

    @property
    def classes(self) -> np.ndarray:
        """The classes in natural order."""
        return encode(self.labels)[0]

    def take(self, rows: Any) -> "Dataset":
        """The samples at ``rows``. Their splits follow from their folds alone."""
        folds = None if self.folds is None else self.folds[rows]
        groups = None if self.groups is None else self.groups[rows]
        images, splits = self.images.take(rows), splits_of(folds)
        return Dataset(images, self.labels[rows], folds, groups, splits, notes=self.notes)

    def training_part(self) -> "Dataset":
        """What a final model may learn from: everything, unless a test part was set apart."""
        if self.splits and len(self.splits) == 1:
            return self.take(self.splits[0][0])
        is_test = [role_of(fold) == TEST and "/" not in fold for fold in self._fold_names()]
        if any(is_test) and not all(is_test):  # as with Fold1, Fold2 and test
            return self.take(np.logical_not(is_test))
        return self._without_repeats()

    def test_part(self) -> "Dataset":
        """What a saved model is tested on: the test part if one was set apart, else everything."""
        if self.splits and len(self.splits) == 1:
            return self.take(self.splits[0][1])
        is_test = [role_of(fold) == TEST and "/" not in fold for fold in self._fold_names()]
        return self.take(is_test) if any(is_test) else self._without_repeats()

    def _fold_names(self) -> list[str]:
        return [] if self.folds is None else self.folds.tolist()

    def _without_repeats(self) -> "Dataset":
        """``fold1/train``, ``fold2/train`` and so on each hold their own copy of a file."""
        if not (self.splits and all("/" in fold for fold in self._fold_names() or [""])):
            return self
        first: dict[Any, int] = {}
        for row, file in enumerate(self.images.files):
            first.setdefault((self.labels[row], _digest(file) or row), row)
        return replace(self.take(list(first.values())), splits=None)


def read_dataset(path: str | Path, options: ReadOptions = DEFAULTS) -> Dataset:
    """Find the labelled samples of a data set. No image or sound is kept in memory yet.

    Parameters
    ----------
    path : str or Path
        Class folders, a zip of them, a manifest, or a MAT or npz file.
    options : ReadOptions

    Returns
    -------
    Dataset
    """
    path = Path(path)
    try:
        table = _read_table(path, options)
    except Doubt as doubt:
        lines = str(doubt), advice(_read_table, path, options, doubt.ways), doubt.otherwise
        raise InputError("\n".join(filter(None, lines))) from None
    if otherwise := advice(_read_table, path, options, table.ways):
        table.notes.append(otherwise)
    labels, folds, groups = _arrays(table)
    splits = table.splits or splits_of(folds)
    notes = (*table.notes, *_notes_on_splits(labels, folds, splits))
    return Dataset(FileImages(table.files, options), labels, folds, groups, splits, notes=notes)


def read_samples(paths: Iterable[str | Path], options: ReadOptions = DEFAULTS) -> Samples:
    """Find every sample, with or without labels.

    Parameters
    ----------
    paths : iterable of str or Path
        Single images and sounds, or any containers.
    options : ReadOptions

    Returns
    -------
    Samples
    """
    files: list[Sample] = []
    notes: list[str] = []
    for given in map(str, paths):
        container = container_of(Path(given))
        if container == "mat":
            found = read_array_file(given, options, labelled=False)
        elif container == "manifest":
            found = read_manifest(File(given, given), options, columns=())
        elif container == "files":
            listing = scan(given, options)
            folder = given if given.endswith(("/", os.sep)) else given + "/"
            named = [replace(file, name=folder + file.name) for file in listing.samples]
            found = Table(named, notes=listing.notes())
        else:
            found = Table([File(given, str(Path(given).absolute()))])
        _need_some(given, found)
        files += found.files
        notes += found.notes
    return Samples(FileImages(files, options), notes=tuple(notes))


def container_of(path: Path) -> str | None:
    """``files`` (a folder or a zip), ``mat`` (a MAT or NumPy file), ``manifest``, or None."""
    if path.is_dir():
        return "files"
    kinds = dict.fromkeys(ARRAYS, "mat") | dict.fromkeys(TEXT + WORKBOOKS, "manifest")
    return (kinds | {".zip": "files"}).get(path.suffix.lower()) if path.exists() else None


def _read_table(path: Path, options: ReadOptions) -> Table:
    """A container's table, with the options that hold for every layout applied to it."""
    table = _table_in(path, options)
    _need_some(path, table)
    for column in ("fold", "group"):
        if options.ignores(column):
            table.columns.pop(column, None)
    if options.ignores("fold") or options.fold_pattern:
        table.splits = []
    for column, pattern in options.patterns.items():
        table.capture(column, pattern)
    table.leave_out_classes(options.exclude_classes)
    _need_some(path, table)
    refuse(f"{path} cannot be used", spelling_problems("label", map(str, table.columns["label"])))
    if not options.ignores("group"):
        table.group_related_files()
    _, folds, groups = _arrays(table)
    if groups is not None:
        check_groups(path, groups, folds, table.splits or splits_of(folds))
    return table


def _table_in(path: Path, options: ReadOptions) -> Table:
    container = container_of(path)
    if container == "manifest":
        columns = [column for column in COLUMNS if column not in options.patterns]
        table = read_manifest(File(str(path), str(path)), options, columns)
        table.ways = _ways_for_missing(table, path)
        return table
    if container == "files":
        table = read_listing(path, options)
    elif container == "mat":
        table = read_array_file(path, replace(options, exclude_pattern=None), labelled=True)
        if options.exclude_pattern or (options.patterns and isinstance(table.files[0], Loaded)):
            raise InputError(f"Patterns apply to folders and manifests, and {path} is neither.")
    elif path.exists():
        raise InputError(
            f"{path} is not a data set. Give a folder with a folder for each class, a zip of one, "
            "a manifest (CSV or xlsx), or a MAT or npz file."
        )
    else:
        raise InputError(f"{path} does not exist.")
    for column in ("path", *COLUMNS) if container == "files" else ("path", "label"):
        if (
            getattr(options, f"{column}_column") or "none"
        ).lower() != "none" and not table.is_listed:
            raise InputError(f"--{column}-column names a manifest's column, and {path} is not one.")
    return table


def _ways_for_missing(table: Table, manifest: Path) -> list[Way]:
    """Leave out a few missing files; if all are missing, look beside the manifest's folder."""
    missing = [file.name for file in table.files if getattr(file, "is_missing", False)]
    if len(missing) < len(table.files):
        found = {file.name for file in table.files}.difference(missing)
        suffixes = set(map(suffix_of, missing))
        if len(suffixes) == 1 and suffixes.isdisjoint(map(suffix_of, found)):
            return [{"exclude_pattern": f"{escaped(suffixes.pop())}$"}]
        return excluding(missing, found)
    above = Path(os.path.normpath(manifest.parent / ".."))
    wanted = glob.escape(PureWindowsPath(missing[0]).name) if missing else ""
    is_near = wanted and any(any(above.glob(f"{'*/' * depth}{wanted}*")) for depth in range(4))
    return [{"root": str(above)}] if is_near else []


def _arrays(table: Table) -> list[Any]:
    return [np.array(table.columns[name]) if name in table.columns else None for name in COLUMNS]


def _need_some(path: str | Path, table: Table) -> None:
    if not table.files:
        raise InputError("\n  ".join([f"{path} holds no images or sounds.", *table.notes]))


def _notes_on_splits(
    labels: np.ndarray, folds: np.ndarray | None, splits: list[Split] | None
) -> list[str]:
    if not splits:
        return []
    notes, unused = [], np.ones(len(labels), bool)
    for train, test in splits:
        unused[train] = unused[test] = False
    parts = Counter(folds[unused].tolist() if folds is not None else ["the rest"] * unused.sum())
    if parts:
        named = some(f"{part} ({count:,} samples)" for part, count in parts.items())
        notes.append(f"Left out: {named}, neither the training nor the test part")
    elif folds is None and (most := len(labels) - min(len(a) + len(b) for a, b in splits)):
        notes.append(f"Left out of some splits: up to {most:,} samples")
    if len(splits) == 1 and (new := np.setdiff1d(labels[splits[0][1]], labels[splits[0][0]])).size:
        notes.append(f"Classes in the test part alone: {some(new)}")
    return notes


def _digest(file: Sample) -> bytes | None:
    try:
        return hashlib.sha256(file.read()).digest() if isinstance(file, File) else None
    except OSError:
        return None  # reported when it is decoded
