"""Variables of MAT and NumPy files as images and as labels, whichever way their axes run."""

import math
from typing import Any
from unicodedata import normalize

import numpy as np

from nanni_port.data.labels import some
from nanni_port.errors import InputError
from nanni_port.io.decoders.variables import is_image, is_numeric
from nanni_port.io.files import SAMPLES, Loaded, suffix_of
from nanni_port.io.layouts.doubts import Doubt
from nanni_port.io.mat import describe
from nanni_port.io.options import ReadOptions

_MOST_CHANNELS = 3


def split_images(
    name: str, value: Any, count: int | None, options: ReadOptions, *, matlab: bool
) -> list[Loaded]:
    """Each image of a cell or a stack, as a view, under the name that indexes it.

    Parameters
    ----------
    name : str
    value : list or array
    count : int or None
        The number of labels beside it, which tells the axis that counts the images.
    options : ReadOptions
    matlab : bool
        Where nothing else tells, MATLAB's images run along the last axis and NumPy's the first.
    """
    if isinstance(value, np.ndarray) and value.dtype == object:
        value = list(value.ravel(order="F"))
    if isinstance(value, list):
        return [
            Loaded(f"{name}{{{i}}}", item if isinstance(item, np.ndarray) else np.empty(0, object))
            for i, item in enumerate(value, 1)
        ]
    if not is_numeric(value) or value.ndim < 2 or value.shape[3:-1] not in ((), (1,)):
        raise InputError(f"{name} ({describe(value)}) is neither a cell of images nor H×W×C×N.")
    if value.ndim == 2 and options.image_size:
        rows = _unflattened(name, value, options.image_size, matlab)
        return _numbered(name, rows, matlab)
    if value.ndim == 2 and count in value.shape and count != 1:
        values = value.size // (count or 1)
        sides = [(math.isqrt(values // channels), channels) for channels in (1, 3)]
        raise Doubt(
            f"{name} ({describe(value)}) may hold {count} flattened images of {values} values. "
            "Give their size with --image-size ROWS,COLUMNS.",
            ({"image_size": (s, s, c)[: 2 + (c > 1)]} for s, c in sides if s * s * c == values),
        )
    if value.ndim == 2:
        return [Loaded(name, value)]
    if value.ndim == 3 and (count == 1 or count is None) and value.shape[0] > 1:
        could_be_one = value.shape[2] == 3 or (options.channels and value.shape[2] > 1)
        if could_be_one and (count == 1 or options.channels or not matlab):
            return [Loaded(name, value)]
        if could_be_one:
            raise InputError(
                f"{name} ({describe(value)}) could be one colour image or three grey ones. "
                f"Save {{{name}}} for one, or reshape it to H×W×1×3 for three."
            )
    unsettled = value.ndim == 3 and (count is None or count == value.shape[0] == value.shape[2])
    if matlab and unsettled and _may_come_first(value):
        raise InputError(
            f"{name} ({describe(value)}) could be {value.shape[0]} images or {value.shape[2]}. "
            "Save it with an axis for the channels, as H×W×1×N or N×H×W×1."
        )
    stack = value[:, :, :, 0] if value.ndim == 5 else value
    if not _images_come_first(stack.shape, count, matlab):
        stack = np.moveaxis(stack, -1, 0)
    elif stack.ndim == 4 and stack.shape[1] <= _MOST_CHANNELS < stack.shape[3]:
        stack = np.moveaxis(stack, 1, 3)  # N×C×H×W
    if stack.ndim == 4 and stack.shape[3] > _MOST_CHANNELS and not options.channels:
        raise InputError(
            f"{name} is {describe(value)}, so its images have {stack.shape[3]} channels. "
            "Pick up to three, as in --channels 1,2,3."
        )
    return _numbered(name, stack, matlab)


def _unflattened(name: str, matrix: np.ndarray, size: tuple[int, ...], matlab: bool) -> np.ndarray:
    """Each row, or else each column, as ``reshape`` gives it in the file's own language."""
    if math.prod(size) not in matrix.shape:
        raise InputError(
            f"{name} is {describe(matrix)}, and --image-size asks for {math.prod(size)} values."
        )
    rows = matrix if matrix.shape[1] == math.prod(size) else matrix.T
    return rows.reshape(len(rows), *size, order="F" if matlab else "C")


def _numbered(name: str, stack: np.ndarray, matlab: bool) -> list[Loaded]:
    return [
        Loaded(f"{name}({i + 1})" if matlab else f"{name}[{i}]", image)
        for i, image in enumerate(stack)
    ]


def _images_come_first(shape: tuple[int, ...], count: int | None, matlab: bool) -> bool:
    """The channels' axis tells; else the labels; else the file's habit."""
    if len(shape) == 4 and min(shape[1:]) <= _MOST_CHANNELS:
        return shape[2] > _MOST_CHANNELS
    sides = shape[:2] if matlab else shape[1:]
    if len(shape) == 3 and sides == (count, count):
        return not matlab  # 28×28×100 with 28 labels is a miscount, not 28 images of 28×100
    if (count == shape[0]) != (count == shape[-1]):
        return count == shape[0]
    return not matlab


def _may_come_first(stack: np.ndarray) -> bool:
    """Whether a stack looks like N×H×W: it changes most along its first axis."""
    first, middle, last = stack.shape
    if first == middle or min(stack.shape) < 2 or first > min(middle, last) != max(middle, last):
        return False
    centre = tuple(slice(max(side // 2 - 32, 0), side // 2 + 32) for side in stack.shape)
    changes = [np.abs(np.diff(stack[centre].astype(float), axis=axis)).mean() for axis in range(3)]
    return bool(changes[0] > max(changes[1:]) * (1 if middle == last else 1.3))


def possible_counts(value: Any) -> set[int]:
    """How many images a variable may hold."""
    if not is_numeric(value):
        return {length(value)}
    if value.ndim == 2:
        return {1, *value.shape}  # one image, or flattened ones
    return {value.shape[0], value.shape[-1]} | ({1} if value.shape[2:] == (3,) else set())


def as_labels(name: str, value: Any, *, matlab: bool) -> list[Any]:
    """Text or numbers, whole ones as ints. One-hot labels count from 1 in MATLAB, else from 0."""
    if is_one_hot(value):
        return (value.argmax(axis=_class_axis(value)) + int(matlab)).tolist()
    if not is_vector(value):
        raise InputError(f"{name} ({describe(value)}) is not a vector of numbers or of names.")
    items = value if isinstance(value, list) else np.ravel(value)
    labels = [_label(np.ravel(item)[0]) for item in items]
    if missing := [i for i, label in enumerate(labels, int(matlab)) if label == ""]:
        raise InputError(f"{name} is empty, NaN or undefined at {some(missing)}.")
    return list(map(str, labels)) if any(isinstance(each, str) for each in labels) else labels


def _label(item: Any) -> str | int | float:
    if isinstance(item, str | bytes):
        text = item if isinstance(item, str) else item.decode(errors="replace")
        return normalize("NFC", text.strip())
    if not np.isfinite(item):
        return ""
    return int(item) if item == int(item) else float(item)


def label_count(value: Any) -> int:
    """How many labels a vector or a one-hot matrix holds."""
    return value.shape[1 - _class_axis(value)] if is_one_hot(value) else length(value)


def length(value: Any) -> int:
    """The number of elements."""
    return len(value) if isinstance(value, list) else np.size(value)


def is_images(value: Any) -> bool:
    """Whether a variable is a cell of images or a stack."""
    if isinstance(value, list) or getattr(value, "dtype", None) == np.dtype(object):
        return any(map(is_image, value if isinstance(value, list) else value.flat))
    return is_image(value) and value.ndim > 2


def is_vector(value: Any) -> bool:
    """Whether a variable is a row, a column or a cell of single numbers or names."""
    if isinstance(value, list):
        return bool(value) and all(is_vector(item) and length(item) == 1 for item in value)
    if not isinstance(value, np.ndarray):
        return isinstance(value, str | int | float)
    return value.dtype.kind in "buifUS" and value.size == max(value.shape, default=1) > 0


def is_paths(value: Any) -> bool:
    """Whether a variable lists image or sound files."""
    return is_vector(value) and all(
        isinstance(item, str) and suffix_of(item.strip()) in SAMPLES
        for item in (value if isinstance(value, list) else np.ravel(value))
    )


def is_one_hot(value: Any) -> bool:
    """Whether a matrix has zeros and a single 1 in each row, or in each column."""
    if not (is_image(value) and value.ndim == 2 and np.isin(value, (0, 1)).all()):
        return False
    return bool((value.sum(axis=_class_axis(value)) == 1).all())


def _class_axis(value: np.ndarray) -> int:
    return 1 if (value.sum(axis=1) == 1).all() else 0
