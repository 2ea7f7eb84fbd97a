"""The one reader: class folders, zips, manifests, MAT and NumPy files all become a `Dataset`."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from nanni_port.data.labels import encode, refuse, some
from nanni_port.errors import InputError
from nanni_port.io.files import ARRAYS, File, scan
from nanni_port.io.images import FileImages, Loaded
from nanni_port.io.layouts.folders import read_folders
from nanni_port.io.layouts.manifest import COLUMNS, TEXT, WORKBOOKS, read_manifest
from nanni_port.io.layouts.masks import check_no_masks
from nanni_port.io.layouts.names import TEST, role_of
from nanni_port.io.layouts.parts import Found, Split, check_groups, splits_of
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
        """Each sample's path, or its place in a MAT or NumPy file."""
        return [file.name for file in self.images.files]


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
    found = _find_labelled(path, options)
    _need_some(path, found)
    columns = found.columns
    for column, pattern in options.patterns.items():
        columns[column] = _captured(column, pattern, found.files)
    if options.fold_pattern or (options.fold_column or "").lower() == "none":
        found.splits = []
        if not options.fold_pattern:
            columns.pop("fold", None)
    folds, groups = (np.array(columns[n]) if n in columns else None for n in ("fold", "group"))
    labels, splits = np.array(columns["label"]), found.splits or splits_of(folds)
    if groups is not None:
        check_groups(path, groups, folds, splits)
    notes = (*found.notes, *_notes_on_splits(labels, folds, splits))
    return Dataset(FileImages(found.files, options), labels, folds, groups, splits, notes=notes)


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
    files: list[File | Loaded] = []
    notes: list[str] = []
    for given in map(str, paths):
        container = container_of(Path(given))
        if container == "mat":
            from nanni_port.io.layouts.array_files import read_array_file

            found = read_array_file(given, options, labelled=False)
        elif container == "manifest":
            found = read_manifest(Path(given), options, columns=())
        elif container == "files":
            listing = scan(given, options)
            folder = given if given.endswith(("/", os.sep)) else given + "/"
            named = [replace(file, name=folder + file.name) for file in listing.samples]
            found = Found(named, notes=listing.notes())
        else:
            found = Found([File(given, str(Path(given).absolute()))])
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


def _find_labelled(path: Path, options: ReadOptions) -> Found:
    container = container_of(path)
    for column in {"files": ("path", *COLUMNS), "mat": ("path", "label")}.get(container or "", ()):
        if (getattr(options, f"{column}_column") or "none").lower() != "none":
            raise InputError(f"--{column}-column names a manifest's column, and {path} is not one.")
    if container == "mat":
        from nanni_port.io.layouts.array_files import read_array_file

        found = read_array_file(path, options, labelled=True)
        if options.exclude_pattern or (options.patterns and isinstance(found.files[0], Loaded)):
            raise InputError(f"Patterns apply to folders and manifests, and {path} is neither.")
        return found
    if container == "manifest":
        return read_manifest(path, options, tuple(c for c in COLUMNS if c not in options.patterns))
    if container == "files":
        listing = scan(path, options)
        check_no_masks(path, listing.samples, options)
        by_folders = listing.samples and not options.label_pattern
        found = read_folders(path, listing) if by_folders else Found(listing.samples)
        found.notes += listing.notes()
        return found
    if path.exists():
        raise InputError(
            f"{path} is not a data set. Give a folder with a folder for each class, a zip of one, "
            "a manifest (CSV or xlsx), or a MAT or npz file."
        )
    raise InputError(f"{path} does not exist.")


def _need_some(path: str | Path, found: Found) -> None:
    if not found.files:
        raise InputError("\n  ".join([f"{path} holds no images or sounds.", *found.notes]))


def _captured(column: str, pattern: str, files: Sequence[File | Loaded]) -> list[str]:
    search = re.compile(pattern).search
    matches = (search(file.name.replace("\\", "/")) for file in files)
    values = [
        "/".join(filter(None, match.groups() or [match[0]])) if match else "" for match in matches
    ]
    refuse(
        f"The {column} pattern '{pattern}' captures nothing in these paths",
        (file.name for file, value in zip(files, values, strict=True) if not value),
    )
    return values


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
    if len(splits) == 1 and (new := np.setdiff1d(labels[splits[0][1]], labels[splits[0][0]])).size:
        notes.append(f"Classes in the test part alone: {some(new)}")
    return notes


def _digest(file: File | Loaded) -> bytes | None:
    try:
        return hashlib.sha256(file.read()).digest() if isinstance(file, File) else None
    except OSError:
        return None  # reported when it is decoded
