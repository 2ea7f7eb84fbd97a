"""Python values in the forms that mat-io writes faithfully.

Left to itself it saves any object as a struct of its public attributes and skips fields whose
names it dislikes, so everything is converted or refused here first.
"""

import re
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

import numpy as np
from scipy.sparse import issparse

from nanni_port.errors import InputError

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,62}")
_LARGEST_EXACT = 2**53  # in a double


def storable(value: Any, where: str = "") -> Any:
    """``value`` as mat-io takes it. ``where`` names it in messages, as MATLAB would."""
    if isinstance(value, Mapping):
        for name in value:
            if not (isinstance(name, str) and _NAME.fullmatch(name)):
                raise InputError(
                    f"Cannot save {name!r}{f' in {where}' if where else ''}: a MATLAB name is a "
                    "letter, then up to 62 letters, digits or underscores."
                )
        return {name: storable(x, f"{where}.{name}".lstrip(".")) for name, x in value.items()}
    if isinstance(value, list | tuple):
        items = (storable(item, f"{where}{{{n}}}") for n, item in enumerate(value, 1))
        return np.fromiter(items, object, len(value)).reshape(1, len(value))
    if isinstance(value, str | PurePath):
        return _text(str(value))
    if type(value) is int and abs(value) <= _LARGEST_EXACT:
        return float(value)
    if value is None or issparse(value) or _is_mat_ios_own(value):
        return value
    if hasattr(value, "state_dict"):
        return storable(_network(value, where), where)
    if type(value).__module__.startswith("torch") and hasattr(value, "numpy"):
        value = value.numpy(force=True)
    if isinstance(value, int | float | complex | range) or _is_array(value):
        return _array(value, where)
    raise _refusal(value, where)


def size_in_bytes(stored: Any) -> int:
    """About how much a `storable` value takes up in a file."""
    if isinstance(stored, Mapping):
        return sum(map(size_in_bytes, stored.values()))
    if issparse(stored):
        return 2 * stored.data.nbytes  # and its indices
    if isinstance(stored, np.ndarray) and stored.dtype == object:
        return sum(map(size_in_bytes, stored.flat))
    return getattr(stored, "nbytes", 8)


def _is_array(value: Any) -> bool:
    return hasattr(value, "__array__") or hasattr(value, "__array_interface__")


def _array(value: Any, where: str) -> np.ndarray:
    array = np.asarray(value)
    if np.ma.is_masked(value) or (isinstance(value, int) and array.dtype == object):
        raise _refusal(value, where)
    if array.ndim < 2:
        array = array.reshape(-1, 1)
    if array.dtype.names:  # a struct array
        fields = storable({name: array[name].astype(object) for name in array.dtype.names}, where)
        return np.rec.fromarrays(fields.values(), [(name, object) for name in fields]).view(
            np.ndarray
        )
    if array.dtype.kind in "UTO":
        return storable(array.ravel().tolist(), where).reshape(array.shape)
    if array.dtype.kind not in "biufcmM":
        raise _refusal(value, where)
    return array


def _text(text: str) -> np.ndarray:
    """Characters; but a ``string`` if one needs two UTF-16 units, on which SciPy's reader fails."""
    text = text.encode(errors="backslashreplace").decode()  # a file name may hold stray bytes
    if any(ord(character) > 0xFFFF for character in text):
        return np.array([[text]], np.dtypes.StringDType())
    return np.array([text])


def _is_mat_ios_own(value: Any) -> bool:
    """A MATLAB object that it has read, or what it saves as a table or a categorical."""
    import pandas as pd

    is_read = type(value).__module__.startswith("matio.")
    return is_read or isinstance(value, pd.DataFrame | pd.Categorical)


def _network(module: Any, where: str) -> dict[str, Any]:
    from nanni_port.compat.dlnetwork import DlNetwork
    from nanni_port.compat.network_struct import to_struct

    if not isinstance(module, DlNetwork):
        raise InputError(
            f"Cannot save {where}, a {type(module).__name__}: only a network of MATLAB's layers "
            "has a counterpart in MATLAB. Save its state_dict() with torch."
        )
    return to_struct(module)


def _refusal(value: Any, where: str) -> InputError:
    return InputError(
        f"Cannot save {where}: a MAT file cannot hold this {type(value).__name__}. "
        "Give numbers, arrays, text, lists, dicts or a dlnetwork."
    )
