"""``imageDatastore``: image files with their labels, read when they are asked for."""

import glob
import math
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from nanni_port.compat.imread import imread
from nanni_port.compat.options import choice, name_values, real_number, switch
from nanni_port.compat.random import Stream, current
from nanni_port.errors import InputError, whole_number

_SUFFIXES = ".bmp .gif .ico .j2k .jp2 .jpeg .jpg .pbm .pcx .pgm .png .pnm .ppm .ras .tif .tiff"


@dataclass(eq=False, repr=False)
class ImageDatastore(Sequence[np.ndarray]):
    """A sequence of images, counted from 0. ``Labels`` is a column, or empty."""

    Files: list[str]
    Labels: Any
    ReadFcn: Callable[[str], Any]

    def __len__(self) -> int:
        return len(self.Files)

    def __getitem__(self, index: Any) -> Any:
        """An image; or for a slice or an array of positions, a datastore of those."""
        if np.ndim(index) == 0 and not isinstance(index, slice):
            return self.ReadFcn(self.Files[index])
        rows = np.arange(len(self))[index].ravel()
        labels = np.reshape(self.Labels, (-1, 1))[rows if np.size(self.Labels) else ...]
        return replace(self, Files=[self.Files[row] for row in rows], Labels=labels)

    def __repr__(self) -> str:
        return f"<ImageDatastore of {len(self)} files, {len(np.unique(self.Labels))} labels>"


def image_datastore(location: Any, *options: Any, **named: Any) -> ImageDatastore:
    """List image files, folder by folder and in the order of their names' characters.

    Parameters
    ----------
    location : str or path, or a list of them
        Folders, files, or patterns with ``*``. Hidden files in a folder are passed over.
    *options, **named
        ``IncludeSubfolders``; ``LabelSource`` (``none`` or ``foldernames``) or ``Labels``;
        ``FileExtensions``; and ``ReadFcn``, a function of a file's name in place of `imread`.

    Returns
    -------
    image datastore
        With ``Files``, ``Labels`` (a column) and ``ReadFcn``, which can be assigned. It is a
        sequence of images, so it goes wherever a list of images does. ``imds[rows]`` is a subset.
    """
    defaults = {"IncludeSubfolders": False, "LabelSource": "none", "Labels": [], "ReadFcn": imread}
    given = name_values("imageDatastore", options, defaults | {"FileExtensions": None}, named)
    is_deep = switch("IncludeSubfolders", given["IncludeSubfolders"])
    suffixes = np.ravel(given["FileExtensions"] or _SUFFIXES.split())
    endings = tuple(str(suffix).lower() for suffix in suffixes)
    files: list[str] = []
    for place in np.ravel(np.array(location, object)):
        found = _files_at(os.path.abspath(place), is_deep)  # noqa: PTH100
        if not (images := [file for file in found if file.lower().endswith(endings)]):
            advice = "" if is_deep else " For its subfolders, set IncludeSubfolders."
            raise InputError(f"There are no image files at {place}.{advice}")
        files += images
    labels = given["Labels"]
    if choice("LabelSource", given["LabelSource"], ["none", "foldernames"]) == "foldernames":
        labels = [Path(file).parent.name for file in files]
    if np.size(labels) not in (0, len(files)):
        raise InputError(f"There are {np.size(labels)} labels for {len(files)} files.")
    return ImageDatastore(files, np.reshape(labels, (-1, 1)), given["ReadFcn"])


def _files_at(place: str, is_deep: bool) -> list[str]:
    pattern = glob.escape(place).replace("[*]", "*")
    files: list[str] = []
    for match in sorted(glob.glob(pattern)):  # noqa: PTH207
        inside = f"{glob.escape(match)}/{'**/*' if is_deep else '*'}"
        found = glob.glob(inside, recursive=True) or [match]  # noqa: PTH207
        paths = (path for path in map(Path, found) if path.is_file())
        files += map(str, sorted(paths, key=lambda path: (path.parent.parts, path.name)))
    return files


def readimage(imds: ImageDatastore, index: int) -> np.ndarray:
    """Read one image of a datastore.

    Parameters
    ----------
    imds : image datastore
    index : int
        From 1.

    Returns
    -------
    array of shape (H, W) or (H, W, C)
    """
    if (number := whole_number("The index", index)) > len(imds):
        raise InputError(f"The datastore has {len(imds)} images, and no image {number}.")
    return imds[number - 1]


def split_each_label(
    imds: ImageDatastore, *amounts: Any, stream: Stream | None = None
) -> tuple[ImageDatastore, ...]:
    """Split each class of a datastore into parts.

    Parameters
    ----------
    imds : image datastore
    *amounts : numbers, and perhaps "randomized"
        For each part, its share of every class if below 1, or else its number of files.
    stream : Stream, optional
        Draw from this stream, and not from the default one.

    Returns
    -------
    tuple of image datastores
        One for each amount, and one with the rest unless the shares add up to 1.
    """
    words = [choice("option", x, ["randomized"]) for x in amounts if isinstance(x, str)]
    sizes = [real_number("An amount", x, positive=True) for x in amounts if not isinstance(x, str)]
    labels = np.ravel(imds.Labels)
    if not sizes or len(labels) != len(imds):
        raise InputError("splitEachLabel needs a datastore with labels, and an amount.")
    are_shares = max(sizes) < 1
    parts: list[list[int]] = [[] for _ in range(len(sizes) + 1)]
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        ends = np.floor(np.cumsum(sizes) * (len(rows) if are_shares else 1) + 0.5).astype(int)
        if ends[-1] > len(rows):
            raise InputError(f"The class {label} has {len(rows)} files, fewer than {ends[-1]}.")
        rows = rows[current(stream).randperm(len(rows))[0] - 1] if words else rows
        for part, chosen in zip(parts, np.split(rows, ends), strict=True):
            part += sorted(chosen)
    is_whole = are_shares and math.isclose(sum(sizes), 1)
    return tuple(imds[np.array(part, int)] for part in parts[: len(parts) - is_whole])
