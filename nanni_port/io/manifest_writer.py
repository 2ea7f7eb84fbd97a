"""Write a data set's table of samples, as a manifest that reads back to the same set."""

import os
import re
from contextlib import suppress
from pathlib import Path

from nanni_port.errors import InputError
from nanni_port.io.dataset import Dataset
from nanni_port.io.files import File, Sample
from nanni_port.io.layouts.names import TEST, TRAIN, role_of
from nanni_port.io.tables import save_csv

HEADER = ("path", "label", "part", "fold", "group", "start", "end")


def write_manifest(data: Dataset, path: Path, folder: Path) -> None:
    """Write a row for each sample to ``path``, with paths that start from ``folder``.

    Splits that no folds describe, as a ``DATA`` cell's, get a column each. Its cells give a
    sample's part and its place in it, such as ``train 12``.
    """
    blank = [""] * len(data)
    folds, groups = (blank if each is None else each.tolist() for each in (data.folds, data.groups))
    ranks = []
    for split in (data.splits or []) if data.folds is None else []:
        ranks.append(cells := blank.copy())
        for part, rows in zip((TRAIN, TEST), split, strict=True):
            for rank, row in enumerate(rows, 1):
                cells[row] = f"{part} {rank}"
    table = []
    for file, label, fold, group, *ranked in zip(
        data.images.files, data.labels.tolist(), folds, groups, *ranks, strict=True
    ):
        place = (fold, "") if role_of(fold) and "/" not in fold else ("", fold)
        span = getattr(file, "span", None) or ("", "")
        table.append([_reference(file, folder), label, *place, group, *span, *ranked])
    save_csv(path, [*HEADER, *(f"split {n}" for n in range(1, len(ranks) + 1))], table)


def _reference(file: Sample, folder: Path) -> str:
    """A path, and after a colon the sample's place in a zip, MAT or NumPy file."""
    if not isinstance(file, File):
        path, inside = file.source, f":{file.name.rpartition(':')[2]}"
    elif file.archive:
        path, inside = str(file.archive.path), f":{file.location}"
    else:
        path, inside = file.location, ""
    with suppress(ValueError):  # Windows has no relative path to another drive
        path = os.path.relpath(path, folder)
    if re.search("[\ud800-\udfff]", path):  # how Python holds the bytes of such a name
        raise InputError(f"{path} is not UTF-8, so a manifest cannot name it. Rename it.")
    return Path(path).as_posix() + inside
