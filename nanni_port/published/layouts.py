"""Reading a published data set from the folders that it comes in, with its folds."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from nanni_port.data.labels import encode
from nanni_port.errors import InputError
from nanni_port.experiment.folds import stratified_splits
from nanni_port.io.dataset import Dataset, read_dataset
from nanni_port.io.options import ReadOptions

CAT_FOLDS = 10

_LAST_FOLDER = r"([^/]+)/[^/]+$"
_TWIN = re.compile(r"_aug1\(1\)\.\w+$")
_PATCH_NUMBER = re.compile(r"(?:^|/)cropped(\d+)\.\w+$")
_PATCHES_PER_FOLD = 440


def read_plain(path: Path, options: ReadOptions, seed: int) -> Dataset:
    """Read class folders as any command does.

    Every reader here has these parameters and this result.

    Parameters
    ----------
    path : Path
        A folder or a zip.
    options : ReadOptions
        The user's patterns take precedence over the layout's.
    seed : int
        For folds that have to be drawn.

    Returns
    -------
    Dataset
    """
    return read_dataset(path, options)


def read_inflar(path: Path, options: ReadOptions, seed: int) -> Dataset:
    """Read ``Fold1..3/CLASS/FRAME``."""
    folds = r"(?i)(?:^|/)fold[ _-]?(\d+)/"
    return _read(path, options, fold_pattern=folds, label_pattern=_LAST_FOLDER)


def read_rpe(path: Path, options: ReadOptions, seed: int) -> Dataset:
    """Read the windows, whose names hold their class, and leave out the whole images."""
    return _read(
        path,
        options,
        label_pattern=r"(?:^|/)\d+_\d+_\d+_(\d+)_\d+\.\w+$",
        exclude_pattern=r"^(?!(.*/)?\d+_\d+_\d+_\d+_\d+\.\w+$)",
    )


def read_cat(path: Path, options: ReadOptions, seed: int) -> Dataset:
    """Read the original clips or, if there are none, their altered twins.

    A mirror's ``train`` and ``test`` folders are merged. The twins are sorted by ``CLASS/FILE``
    and get stratified folds over that order, so a copy gives the same run however it is laid out.
    """
    data = _read(path, options, label_pattern=_LAST_FOLDER)
    if not (is_twin := altered_twins(data)).all():
        return data.take(~is_twin)
    data = data.take(np.argsort(["/".join(n.split("/")[-2:]) for n in data.names], kind="stable"))
    if options.fold_pattern or options.group_pattern:
        return data
    if (most := np.unique(data.labels, return_counts=True)[1].max()) < CAT_FOLDS:
        raise InputError(f"The classes of {path} have at most {most} clips: too few for ten folds.")
    splits = stratified_splits(encode(data.labels)[1], CAT_FOLDS, seed)
    return replace(data, folds=None, splits=splits)


def altered_twins(data: Dataset) -> np.ndarray:
    """A mask of the samples that are CAT's altered twins, by their names."""
    return np.array([bool(_TWIN.search(name)) for name in data.names])


def read_lar(path: Path, options: ReadOptions, seed: int) -> Dataset:
    """Read the release's ``FOLD 1..3/CLASS/PATCH``, or class folders alone.

    Patches with the release's names are sorted by their numbers. Class folders take their folds
    from a ``folds.csv`` beside them, and otherwise from those numbers, in blocks of 440.
    """
    manifest = path / "folds.csv"
    data = read_dataset(manifest if manifest.is_file() else path, options)
    matches = [_PATCH_NUMBER.search(name) for name in data.names]
    numbers = np.array([int(match[1]) for match in matches if match])
    if len(set(numbers)) < len(data):
        return data
    if data.folds is None and data.groups is None:
        data = replace(data, folds=((numbers - 1) // _PATCHES_PER_FOLD + 1).astype(str))
    return data.take(numbers.argsort())


def _read(path: Path, options: ReadOptions, **patterns: str) -> Dataset:
    unset = {name: text for name, text in patterns.items() if not getattr(options, name)}
    return read_dataset(path, replace(options, **unset))  # type: ignore[arg-type]
