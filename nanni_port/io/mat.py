"""MAT files of every version, as the plain Python values that the toolbox takes and returns."""

import math
import threading
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from nanni_port.errors import InputError, one_of
from nanni_port.io.mat_values import size_in_bytes, storable
from nanni_port.io.options import DEFAULTS, ReadOptions
from nanni_port.store.files import atomic_path

V7_LIMIT = 2 * 10**9  # bytes; a variable of 2^31 needs v7.3
_SCIPYS_HEADER = b"MATLAB 5.0 MAT-file Platform: "  # MATLAB and mat-io punctuate theirs otherwise
_BYTES = {"double": 8, "single": 4, "char": 2, "logical": 1} | {
    f"{sign}int{8 * size}": size for sign in ("", "u") for size in (1, 2, 4, 8)
}
_patching = threading.Lock()


def read_mat(path: str | Path, options: ReadOptions = DEFAULTS) -> dict[str, Any]:
    """Read a MAT file of any version.

    Parameters
    ----------
    path : str or path
        The file.
    options : ReadOptions
        Only its limit on the unpacked size is used.

    Returns
    -------
    dict
        Each variable under its name. Numbers keep their class and shape, a cell vector is a list,
        a struct or a table is a dict, and text is a str.
    """
    return {name: plain(value) for name, value in read_raw(path, options).items()}


def read_raw(path: str | Path, options: ReadOptions = DEFAULTS) -> dict[str, Any]:
    """A MAT file's variables as mat-io gives them, so a cell keeps its shape."""
    import matio
    from matio.utils.matclass import MatConvertWarning

    try:
        with warnings.catch_warnings(action="ignore", category=MatConvertWarning):
            declared = matio.whosmat(str(path)).values()
            size = sum(math.prod(map(int, shape)) * _BYTES.get(kind, 0) for shape, kind in declared)
            options.check_unpacked(path, size)
            with Path(path).open("rb") as file:
                is_scipys = file.read(len(_SCIPYS_HEADER)) == _SCIPYS_HEADER
            variables = _read_scipys(path) if is_scipys else _read_matlabs(path)
    except InputError:
        raise
    except Exception as error:  # mat-io reports damage with exceptions of every type
        if isinstance(error.__cause__ or error, MemoryError):
            raise InputError(f"{path} does not fit in memory.") from None
        if isinstance(error, FileNotFoundError | PermissionError | IsADirectoryError):
            raise InputError(f"Cannot read {path}: {error.strerror}.") from None
        raise InputError(
            f"{path} is damaged, or is not a MAT file ({error}). Save it again with -v7 or -v7.3."
        ) from error
    return {name: value for name, value in variables.items() if not name.startswith("__")}


def _read_matlabs(path: str | Path) -> dict[str, Any]:
    """mat-io gives each object in an array the array's class, so that every layer is a ``Layer``.

    Each object's own class is in the file, but mat-io has no option to ask for it.
    """
    import matio
    from matio.subsystem import MatSubsystem

    def get_properties(self: Any, number: int) -> Any:
        if number and is_object(found := self.mcos_object_cache.get(number)):
            found.classname = self.get_classname(self.get_object_metadata(number)[0])
        return usual(self, number)

    with _patching:
        usual, MatSubsystem.get_properties = MatSubsystem.get_properties, get_properties
        try:
            return matio.load_from_mat(str(path))
        finally:
            MatSubsystem.get_properties = usual


def _read_scipys(path: str | Path) -> dict[str, Any]:
    """SciPy stores text as UTF-8, and mat-io takes its length in characters for one in bytes."""
    from scipy.io import loadmat

    try:
        with warnings.catch_warnings(action="error", category=np.exceptions.ComplexWarning):
            return loadmat(path, appendmat=False, mat_dtype=True)
    except np.exceptions.ComplexWarning:  # mat_dtype restores logicals, but drops imaginary parts
        return loadmat(path, appendmat=False)


def plain(value: Any) -> Any:
    """A value from mat-io in ordinary types.

    Numbers keep their class and shape, and so do those inside a ``dlarray`` or ``gpuArray``. A
    cell vector is a list, a struct or table a dict, a row of characters a str, and other text an
    array of str. Any other object stays as it is; `properties` opens it.
    """
    import pandas as pd
    from matio.utils.matclass import MatlabCanonicalEmpty

    if is_object(value):
        if value.classname == "dlarray":
            return properties(value)["Data"]
        return plain(value.properties["any"][0, 1]) if value.classname == "gpuArray" else value
    if isinstance(value, MatlabCanonicalEmpty):
        return np.empty((0, 0))
    if isinstance(value, pd.Categorical):  # <undefined> has code -1
        return np.array([*value.categories, ""], str)[value.codes]
    if isinstance(value, pd.DataFrame):
        return {str(name): _column(value[name]) for name in value}
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if not isinstance(value, np.ndarray):
        return value
    if value.dtype.kind == "T":  # a string array; <missing> is NaN
        texts = [text if isinstance(text, str) else "" for text in value.ravel().tolist()]
        return texts[0] if len(texts) == 1 else np.array(texts, str).reshape(value.shape)
    if value.dtype.kind == "U":
        return "".join(value.flat) if value.size < 2 else np.strings.rstrip(value)
    if value.dtype.names:
        items = [{name: plain(item[name]) for name in value.dtype.names} for item in value.flat]
        return items[0] if value.size == 1 else _cell(items, value.shape)
    if value.dtype == object:
        return _cell([plain(item) for item in value.flat], value.shape)
    return value


def properties(value: Any) -> dict[str, Any]:
    """What a MATLAB object saved about itself, as `plain` values."""
    saved = value.properties
    return plain(saved.get("any", saved))


def is_object(value: Any) -> bool:
    """Whether ``value`` is a MATLAB object that `plain` left closed."""
    from matio.utils.matclass import MatlabOpaque

    return isinstance(value, MatlabOpaque)


def flatten(variables: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """The variables, with each struct replaced by its fields under names like ``data.images``."""
    flat: dict[str, Any] = {}
    for name, value in variables.items():
        if isinstance(value, dict):
            flat |= flatten(value, f"{prefix}{name}.")
        else:
            flat[f"{prefix}{name}"] = value
    return flat


def describe(value: Any) -> str:
    """A value's size and class, much as ``whos`` gives them."""
    if isinstance(value, list):
        return f"cell of {len(value)}"
    if isinstance(value, np.ndarray):
        names = {"float64": "double", "float32": "single", "bool": "logical", "object": "cell"}
        kind = "text" if value.dtype.kind == "U" else names.get(value.dtype.name, value.dtype.name)
        return f"{'×'.join(map(str, value.shape))} {kind}"
    if is_object(value):
        return value.classname
    kind = type(value).__name__
    return {"str": "text", "dict": "struct"}.get(kind, kind)


def write_mat(path: str | Path, variables: Mapping[str, Any], version: str = "v7") -> None:
    """Write a MAT file, whole or not at all. A value that it cannot hold is refused by name.

    Parameters
    ----------
    path : str or path
        The file, which is replaced if it exists.
    variables : dict
        A list or an array of str becomes a cell, a dict a struct, a Python number a double and a
        1-D array a column. Other arrays keep their class and shape. A network of MATLAB's layers
        becomes a struct of the arrays that `save_network` writes.
    version : "v7" or "v7.3"
        Above 2 GB the file is v7.3 in any case.
    """
    import matio

    one_of("MAT version", version, ["v7", "v7.3"])
    stored = storable(variables)
    version = "v7.3" if size_in_bytes(stored) > V7_LIMIT else version
    with atomic_path(path) as partial:
        matio.save_to_mat(str(partial), stored, version, do_compression=False)


def _cell(items: list[Any], shape: tuple[int, ...]) -> list[Any] | np.ndarray:
    if not items or max(shape) == len(items):
        return items
    return np.fromiter(items, object, len(items)).reshape(shape)


def _column(column: Any) -> Any:
    return plain(column.array if column.dtype == "category" else column.to_numpy())
