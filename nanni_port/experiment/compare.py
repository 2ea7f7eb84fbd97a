"""Where two sets of MAT variables differ, and whether one is only the other rearranged."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse

from nanni_port.compat.layers import Layer
from nanni_port.compat.network_struct import FIELDS
from nanni_port.errors import InputError
from nanni_port.experiment.stored_run import StoredRun
from nanni_port.io.mat import describe, is_object, plain, read_raw
from nanni_port.io.networks import as_network, is_network
from nanni_port.store.run_folder import SCORES

_DEEPEST = 40  # saved objects can hold themselves
_MOST_AXES = 5  # up to this many, every order of the axes is tried
_EXACT = 2**53  # doubles hold every whole number up to this
_LOW_BITS = 2**11
_NOT_COMPARED = ("Name", "Initializer", "RateFactor", "L2Factor", "Decay", "Channels", "Dimension")


class Tolerance(NamedTuple):
    """A may differ from B by ``absolute + relative * |B| + of_spread * (B's range)``."""

    absolute: float = 0.0
    relative: float = 0.0
    of_spread: float = 0.0

    def allows(self, a: np.ndarray, b: np.ndarray) -> bool:
        """Whether two arrays of numbers have one shape, and agree everywhere."""
        if a.shape != b.shape:
            return False
        reference, errors = _as_double(b), _errors(a, b)
        is_finite = np.isfinite(reference)
        spread = np.ptp(reference[is_finite].real) if self.of_spread and is_finite.any() else 0
        size = np.where(is_finite, np.abs(reference), 0)
        limit = self.absolute + self.of_spread * spread + self.relative * size
        return bool((np.isfinite(errors) & (errors <= limit)).all())


class Difference(NamedTuple):
    """The result for one variable, field or cell. A class that differs is in ``note``."""

    name: str
    agrees: bool
    error: float | None = None  # the largest
    place: str = ""  # of the largest error, counting from 1
    note: str = ""


def read_results(path: Path) -> dict[str, Any]:
    """A MAT file's variables; or a run folder's scores, with its accuracy and AUC."""
    if not path.is_dir():
        variables = read_raw(path)
        if is_network(variables):  # save_network stores its fields as variables
            variables["dlnet"] = {name: variables.pop(name) for name in FIELDS if name in variables}
        return variables
    summary = StoredRun(path).summary
    measures = {name: np.array([[summary.get(name)]], float) for name in ("accuracy", "auc")}
    return measures | read_raw(path / SCORES)


def compare_variables(
    a: dict[str, Any], b: dict[str, Any], tolerance: Tolerance, only: str | None = None
) -> list[Difference]:
    """Compare two sets of variables from `read_results`, down to each field and cell.

    ``only`` lists variables, with commas; ``x=y`` is A's x against B's y. It is an error if there
    is no value to compare.
    """
    found = list(
        _fields("", a, b, tolerance, 0) if only is None else _chosen(only, a, b, tolerance)
    )
    if not found:
        raise InputError("There is nothing to compare: A and B hold no numbers or text.")
    return found


def _chosen(
    only: str, a: dict[str, Any], b: dict[str, Any], tolerance: Tolerance
) -> Iterator[Difference]:
    for item in only.split(","):
        first, _, second = (name.strip() for name in item.partition("="))
        for side, found, name in (("A", a, first), ("B", b, second or first)):
            if name not in found:
                raise InputError(f"{side} has no variable '{name}'. It has: {', '.join(found)}.")
        yield from _values(item.strip(), a[first], b[second or first], tolerance, 0)


def _fields(
    prefix: str, a: dict[str, Any], b: dict[str, Any], tolerance: Tolerance, depth: int
) -> Iterator[Difference]:
    for name in a | b:
        if name in a and name in b:
            yield from _values(f"{prefix}{name}", a[name], b[name], tolerance, depth + 1)
        else:
            yield Difference(f"{prefix}{name}", False, note=f"only in {'A' if name in a else 'B'}")


def _values(name: str, a: Any, b: Any, tolerance: Tolerance, depth: int) -> Iterator[Difference]:
    if depth > _DEEPEST:
        raise InputError(f"{name[:60]}… nests too deeply. Choose others with --variables.")
    if (x := _network(a)) and (y := _network(b)):
        yield from _networks(name, x, y, tolerance)
        return
    first, second = _class_of(a), _class_of(b)
    classes = f"{first} against {second}" if first != second else ""
    are_objects = is_object(a) and is_object(b)
    a, b = _opened(a), _opened(b)
    unlike = Difference(name, False, note=f"{_size(a)} {first} against {_size(b)} {second}")
    if isinstance(a, dict) or isinstance(b, dict):
        if not (isinstance(a, dict) and isinstance(b, dict)) or (are_objects and classes):
            yield unlike
            return
        inner = _fields(f"{name}.", a, b, tolerance, depth)
    elif a.dtype == b.dtype == object and a.shape == b.shape:
        inner = (
            difference
            for i, (x, y) in enumerate(zip(a.ravel("F"), b.ravel("F"), strict=True), 1)
            for difference in _values(f"{name}{{{i}}}", x, y, tolerance, depth + 1)
        )
    elif a.dtype.kind in "biufc" and b.dtype.kind in "biufc":
        found = _numbers(name, a, b, tolerance) if a.shape == b.shape else unlike
        rearranged = _rearranged(a, b, tolerance) if found is unlike else classes
        yield found._replace(note=_joined(found.note, rearranged))
        return
    elif a.dtype.kind == b.dtype.kind != "O":
        found = _texts(name, a, b) if a.shape == b.shape else unlike
        yield found._replace(
            note=_joined(found.note, _missing(a, b) if found is unlike else classes)
        )
        return
    else:
        yield unlike
        return
    for difference in inner:  # the first row of a container names its class, if that differs
        yield difference._replace(note=_joined(difference.note, classes))
        classes = ""


def _network(value: Any) -> list[Layer]:
    """The layers of a network that either language saved; none for anything else."""
    fields = getattr(
        getattr(value, "dtype", None), "names", value if isinstance(value, dict) else ()
    )
    if not (is_object(value) or "learnables" in (fields or ())) or not is_network(
        value := plain(value)
    ):
        return []
    try:
        return as_network(value, "").Layers
    except InputError:  # it is compared field by field, like any other object
        return []


def _networks(
    name: str, a: list[Layer], b: list[Layer], tolerance: Tolerance
) -> Iterator[Difference]:
    """What differs in what they compute; or one row if nothing does."""
    rows = []
    for number, (x, y) in enumerate(itertools.zip_longest(a, b), 1):
        title = f"{name}.Layers({number})"
        if not (x and y and x.Class == y.Class):  # the later layers no longer correspond
            note = " against ".join(each.Class if each else "nothing" for each in (x, y))
            rows.append(Difference(title, False, note=note))
            break
        for row in _fields(f"{title}.", _decisive(x), _decisive(y), tolerance, 0):
            rows.append(row._replace(note=_joined(y.Name, row.note)))
    largest = max((row.error or 0.0 for row in rows), default=0.0)
    yield from [row for row in rows if not row.agrees] or [Difference(name, True, largest)]


def _decisive(layer: Layer) -> dict[str, Any]:
    """The properties that decide a layer's output, and not its name or how it would learn."""
    return {
        name: np.atleast_2d(value)
        for name, value in layer.values.items()
        if value is not None and not name.endswith(_NOT_COMPARED)
    }


def _class_of(value: Any) -> str:
    """MATLAB's name for the class of a value from mat-io."""
    if is_object(value):
        return str(value.classname)
    if issparse(value):
        return "sparse"
    if _is_empty_struct(value):
        return "struct"
    if not isinstance(value, np.ndarray):
        kind = type(value).__name__
        names = {"DataFrame": "table", "str": "char", "MatlabCanonicalEmpty": "double"}
        return names.get(kind, kind.lower())
    kinds = {"V": "struct", "U": "char", "T": "string", "M": "datetime", "m": "duration"}
    return kinds.get(value.dtype.kind) or describe(value.real).split()[-1]


def _opened(value: Any) -> Any:
    """A dict, or an array in MATLAB's shape. Text in any class is an array of str."""
    if isinstance(value, np.ndarray) and value.dtype.names:
        items = [{name: item[name] for name in value.dtype.names} for item in value.flat]
        return items[0] if value.size == 1 else np.array(items, object).reshape(value.shape)
    if _is_empty_struct(value):
        return {}
    if isinstance(value, np.ndarray) and value.dtype == object:
        if value.size and all(
            _class_of(item) == "char" and np.size(item) < 2 for item in value.flat
        ):
            return np.array([plain(item) for item in value.flat]).reshape(value.shape)
        return value
    if not isinstance(value, dict):
        value = plain(value)
    if is_object(value):
        return _opened(value.properties.get("any", value.properties))
    if isinstance(value, dict):
        return value
    if isinstance(value, list):  # a table's column
        return _opened(np.fromiter(value, object, len(value))[:, None])
    if issparse(value):
        value = value.toarray()
    is_plain = isinstance(value, np.ndarray | np.generic | str | int | float)
    array = np.asarray(value if is_plain else repr(value))
    while array.ndim > 2 and array.shape[-1] == 1:
        array = array[..., 0]
    return array.reshape(array.size, 1) if array.ndim < 2 else array


def _is_empty_struct(value: Any) -> bool:
    """mat-io gives a struct with no fields as an array that holds None."""
    return isinstance(value, np.ndarray) and value.size == 1 and value.item() is None


def _size(value: Any) -> str:
    return "×".join(map(str, getattr(value, "shape", (1, 1))))


def _joined(*notes: str) -> str:
    return "; ".join(filter(None, notes))


def _texts(name: str, a: np.ndarray, b: np.ndarray) -> Difference:
    if not (wrong := a.astype(str) != b.astype(str)).any():
        return Difference(name, True)
    at = np.unravel_index(wrong.argmax(), a.shape)
    place = _place(at) if a.size > 1 else ""
    return Difference(name, False, None, place, f"{str(a[at])!r} against {str(b[at])!r}")


def _missing(a: np.ndarray, b: np.ndarray) -> str:
    """The first text, such as a class's name, that only one side has."""
    extras = {"A": np.setdiff1d(a, b), "B": np.setdiff1d(b, a)}
    return _joined(*(f"{str(x[0])!r} is only in {side}" for side, x in extras.items() if len(x)))


def _numbers(name: str, a: np.ndarray, b: np.ndarray, tolerance: Tolerance) -> Difference:
    if a.size == 0:
        return Difference(name, True)
    errors = _errors(a, b)
    at = np.unravel_index(errors.argmax(), a.shape)
    if tolerance.allows(a, b):
        return Difference(name, True, float(errors[at]), _place(at) if errors[at] else "")
    x, y = (str(v[at]) if v.dtype.kind in "iu" else f"{_as_double(v[at]):.9g}" for v in (a, b))
    note = _rearranged(a, b, tolerance) or f"{x} against {y}"
    return Difference(name, False, float(errors[at]), _place(at), note)


def _errors(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """``|a - b|``, without rounding 64-bit integers. NaN equals NaN, and nothing else."""
    (high_a, low_a), (high_b, low_b) = _split(a), _split(b)
    with np.errstate(invalid="ignore", over="ignore"):
        errors = np.nan_to_num(np.abs(high_a - high_b + (low_a - low_b)), nan=np.inf, posinf=np.inf)
    is_special = ~np.isfinite(high_a)
    errors[is_special & ((high_a == high_b) | (np.isnan(high_a) & np.isnan(high_b)))] = 0
    return errors


def _split(array: np.ndarray) -> tuple[np.ndarray, Any]:
    """Two doubles for each number, whose sum is exactly that number."""
    if array.dtype.kind not in "iu" or array.itemsize < 8:
        return _as_double(array), 0.0
    low = (array % _LOW_BITS) * (np.abs(_as_double(array)) >= _EXACT)
    return _as_double(array - low), _as_double(low)


def _as_double(array: np.ndarray) -> np.ndarray:
    return array.astype(np.result_type(array, np.float64), copy=False)


def _rearranged(a: np.ndarray, b: np.ndarray, tolerance: Tolerance) -> str:
    """How ``a`` could be rearranged into ``b``, if it can."""
    if a.size != b.size or not tolerance.allows(np.sort(a, None), np.sort(b, None)):
        return ""
    if a.ndim == b.ndim <= _MOST_AXES:
        for order in itertools.permutations(range(a.ndim)):
            if tolerance.allows(a.transpose(order), b):
                axes = " ".join(str(axis + 1) for axis in order)
                return "transposed" if a.ndim == 2 else f"transposed: B is permute(A, [{axes}])"
    if a.shape != b.shape and tolerance.allows(a.ravel("F"), b.ravel("F")):
        return "reshaped"
    for axis in range(a.ndim if a.shape == b.shape else 0):
        if tolerance.allows(_in_one_order(a, axis), _in_one_order(b, axis)):
            return (
                f"reordered: the same {('rows', 'columns', 'pages')[min(axis, 2)]} in another order"
            )
    return "reordered: the same values in other places"


def _in_one_order(array: np.ndarray, axis: int) -> np.ndarray:
    """The slices along ``axis``, sorted by a random mixture of each one's values."""
    slices = np.moveaxis(array, axis, 0).reshape(array.shape[axis], -1)
    mixture = np.random.default_rng(0).random(slices.shape[1])
    return slices[np.argsort(np.nan_to_num(_as_double(slices).real, posinf=0, neginf=0) @ mixture)]


def _place(index: tuple[Any, ...]) -> str:
    return f"({', '.join(str(i + 1) for i in index)})" if index else ""
