"""MATLAB's ``load`` and ``save``, with a dict in place of the workspace."""

import warnings
from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from nanni_port.compat.network_struct import FIELDS, is_struct
from nanni_port.compat.predict import Refused
from nanni_port.errors import InputError
from nanni_port.io.mat import read_mat, write_mat
from nanni_port.io.networks import with_networks


def load(filename: str | Path, *names: str) -> dict[str, Any]:
    """Read a MAT file of any version, as MATLAB's ``S = load(filename, names…)``.

    Parameters
    ----------
    filename : str or path
        Without a suffix, ``.mat`` is added.
    *names : str
        Return only these variables. ``*`` matches any characters.

    Returns
    -------
    dict
        Each variable under its name. Numbers keep their class and shape, so a scalar is 1×1 (take
        its ``.item()``). A cell vector is a list, a struct a dict, and text a str. A ``dlnetwork``,
        ``SeriesNetwork`` or ``DAGNetwork`` that is a chain of this module's layers is a network
        again, and so is one that `save` wrote. Any other is refused, with its layers named: at
        once if nothing else was asked for, and otherwise with a warning and when it is used.
    """
    path = _with_suffix(filename)
    variables = read_mat(path)
    if is_struct(variables):  # save_network stores its fields as variables
        fields = {name: variables.pop(name) for name in FIELDS if name in variables}
        variables = {"dlnet": fields} | variables
    for name in names:
        if not any(fnmatchcase(found, name) for found in variables):
            raise InputError(f"{path} has no variable {name!r}. It holds: {', '.join(variables)}.")
    refusals: list[Refused] = []
    loaded = {
        found: with_networks(value, f"{found} in {path}", refusals)
        for found, value in variables.items()
        if not names or any(fnmatchcase(found, name) for name in names)
    }
    if refusals and all(isinstance(value, Refused) for value in loaded.values()):
        raise InputError("\n".join(each.reason for each in refusals))
    for each in refusals:
        warnings.warn(each.reason, stacklevel=3)
    return loaded


def save(filename: str | Path, /, *contents: Mapping[str, Any] | str, **variables: Any) -> None:
    """Write a MAT file, whole or not at all: ``save("results.mat", scores=scores)``.

    Parameters
    ----------
    filename : str or path
        Without a suffix, ``.mat`` is added. An existing file is replaced.
    *contents : dict, "-v7" or "-v7.3"
        Dicts of variables, and the file's version. The default is v7, or v7.3 above 2 GB.
    **variables
        A list becomes a cell, a dict a struct, a Python number a double and a 1-D array a column.
        Other arrays keep their class and shape. A network of MATLAB's layers becomes a struct of
        plain arrays, for `load` and ``importNetwork.m``. Any other object is refused by name.
    """
    version = "v7"
    given: dict[str, Any] = {}
    for item in contents:
        if isinstance(item, Mapping):
            given.update(item)
        elif isinstance(item, str) and item in ("-v7", "-v7.3"):
            version = item[1:]
        else:
            what = repr(item) if isinstance(item, str) else f"a bare {type(item).__name__}"
            raise InputError(
                f"save does not take {what}. It takes -v7, -v7.3, and each variable with its "
                "value: save(filename, x=x)."
            )
    if not given and not variables:
        raise InputError("There is nothing to save. Give each variable: save(filename, x=x).")
    write_mat(_with_suffix(filename), given | variables, version)


def _with_suffix(filename: str | Path) -> Path:
    path = Path(filename)
    return path if path.suffix else Path(f"{path}.mat")
