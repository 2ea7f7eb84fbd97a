"""Users' own code, named on the command line as ``module:name`` or ``file.py:name``."""

import pkgutil
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from nanni_port.errors import InputError


def import_named(reference: str) -> Any:
    """This runs code, so it is only for what the user typed, and never for what a file says."""
    place, _, name = reference.rpartition(":")
    file = next((p for p in (Path(place), Path(f"{place}.py")) if p.is_file()), None)
    try:
        return getattr(_run_file(file), name) if file else pkgutil.resolve_name(reference)
    except (ImportError, AttributeError, ValueError, SyntaxError) as error:
        raise InputError(f"Cannot import {reference}: {error!r}.") from error


def _run_file(file: Path) -> ModuleType:
    """As ``python FILE`` does, it lets the file import its neighbours."""
    module = ModuleType(name := f"nanni_user_{file.stem}")
    module.__file__ = str(file)
    sys.path.append(str(file.resolve().parent))
    sys.modules[name] = module
    try:
        exec(compile(file.read_bytes(), file, "exec"), vars(module))
    finally:
        del sys.modules[name]  # Dask then sends its code to workers, which may lack the file
    return module
