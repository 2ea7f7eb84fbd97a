"""What tells one setting, or one piece of a user's code, from another."""

import hashlib
import inspect
import site
import sysconfig
from contextlib import suppress
from dataclasses import fields, is_dataclass
from functools import partial
from pathlib import Path
from types import CodeType
from typing import Any

import numpy as np
import torch

_LIBRARY_FOLDERS: list[str | Path] = [
    *site.getsitepackages(),
    site.getusersitepackages(),
    sysconfig.get_path("stdlib"),
    Path(__file__).parents[1],
]


def described(value: Any, within: tuple[int, ...] = ()) -> Any:
    """As JSON. A user's code counts by its name, the source of its file, and what it holds.

    ``within`` has the ids of the values that hold this one, so that a cycle ends.
    """
    if id(value) in within:
        return within.index(id(value))
    inner = partial(described, within=(*within, id(value)))
    if is_dataclass(value) and not isinstance(value, type):
        own = {f.name: inner(getattr(value, f.name)) for f in fields(value) if f.compare}
        return [inner(type(value)), own]
    if isinstance(value, partial):
        return inner([value.func, value.args, sorted(value.keywords.items())])
    if isinstance(value, torch.Tensor) and not torch.nn.parameter.is_lazy(value):
        return inner(value.detach().cpu().to_dense().to(torch.float64).numpy())
    if isinstance(value, np.ndarray):
        return [value.shape, value.dtype.name, hashlib.sha256(value.tobytes()).hexdigest()]
    if isinstance(value, set | frozenset):
        return sorted(map(inner, value), key=repr)
    if isinstance(value, list | tuple | dict):
        return [inner(item) for item in (value.items() if isinstance(value, dict) else value)]
    if callable(value):
        name = getattr(value, "__qualname__", type(value).__name__)
        is_ours = (getattr(value, "__module__", None) or "").startswith("nanni_port.")
        if is_ours and not isinstance(value, torch.nn.Module):
            return name
        return [name, source_digest(value), *map(inner, held_by(value) + _globals_of(value))]
    if type(value).__repr__ is object.__repr__:  # which would give only its address
        return inner([type(value), held_by(value)])
    if inspect.iscode(value):
        return inner([value.co_code, value.co_consts, value.co_names])
    return value if value is None or isinstance(value, str | int | float) else repr(value)


def held_by(code: Any) -> list[Any]:
    """What decides a callable's results, besides its name and the source of its file."""
    if isinstance(code, partial):
        return [code.func, code.args, code.keywords]
    if inspect.ismethod(code):
        return [code.__func__, vars(code.__self__)]
    if inspect.isclass(code) and "<locals>" not in code.__qualname__:
        return []
    if not inspect.isfunction(code):
        return list(getattr(code, "__dict__", {}).items())
    held = []
    for cell in code.__closure__ or ():
        with suppress(ValueError):  # not assigned yet
            held.append(cell.cell_contents)
    if "<" in code.__qualname__ or not source_digest(code):  # its name and file do not fix it
        held += [code.__code__, code.__defaults__, code.__kwdefaults__]
    return held


def _globals_of(code: Any) -> list[Any]:
    """The global values that a user's function or class reads, and a notebook's methods."""
    owner = code if inspect.isclass(code) else type(code)
    methods = [value for cls in owner.__mro__ for value in vars(cls).values()]
    found = []
    for function in filter(_is_users, [code, *methods]):
        if not Path(function.__code__.co_filename).is_file():
            found.append(function.__code__)
        for name in sorted(_names(function.__code__) & function.__globals__.keys()):
            value = function.__globals__[name]
            if not inspect.ismodule(value):
                found.append([name, value])
            elif _is_users_file(file := getattr(value, "__file__", None)):
                found.append(hashlib.sha256(Path(str(file)).read_bytes()).hexdigest())
    return found


def _names(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(_names(c) for c in code.co_consts if inspect.iscode(c)))


def _is_users(value: Any) -> bool:
    return inspect.isfunction(value) and _is_users_file(value.__globals__.get("__file__", "?"))


def _is_users_file(file: str | None) -> bool:
    return file is not None and not any(map(Path(file).is_relative_to, _LIBRARY_FOLDERS))


def source_digest(code: Any) -> str:
    """A hash of the files that define a function, a class or an object. Empty if there are none."""
    owner = code if inspect.isclass(code) else type(code)
    functions = [code, *(value for cls in owner.__mro__ for value in vars(cls).values())]
    files = {Path(f.__code__.co_filename) for f in functions if inspect.isfunction(f)}
    sources = sorted(file.read_bytes() for file in files if file.is_file())
    return hashlib.sha256(b"".join(sources)).hexdigest() if sources else ""
