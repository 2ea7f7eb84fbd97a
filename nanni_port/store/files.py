"""What the package writes: whole or not at all, versioned, checksummed and free of pickle."""

import hashlib
import json
import os
import re
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from nanni_port import __version__
from nanni_port.errors import InputError

FORMAT = 3
PARTIAL_SUFFIX = ".nanni-partial"

# The one metadata key opens the file's header, so even a truncated file says what it was.
_SIGNATURE = re.compile(rb'\{"__metadata__":\{"nanni_port ([^"]+)"')


@contextmanager
def scratch_folder(path: str | Path) -> Iterator[Path]:
    """A hidden folder beside ``path``, removed after the block. Write errors name ``path``."""
    folder = Path(path).with_name(f".{secrets.token_hex(8)}{PARTIAL_SUFFIX}")
    try:
        folder.mkdir(parents=True)
        yield folder
    except (OSError, SafetensorError) as error:
        raise unwritable(path, error) from error
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def atomic_path(path: str | Path) -> Iterator[Path]:
    """A scratch path to write to, which replaces ``path`` only if the block ends well."""
    target = Path(path).resolve() if Path(path).is_symlink() else Path(path).absolute()
    # In a folder, so that a writer's own temporary files are removed with it.
    with scratch_folder(target) as folder:
        partial = folder / target.name
        partial.touch()
        usual_permissions = partial.stat().st_mode
        yield partial
        partial.chmod(usual_permissions)  # safetensors leaves its files private
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(target)


def check_writable(path: str | Path, kind: str) -> None:
    """Refuse a ``path`` that cannot be written, or that holds anything but an earlier ``kind``."""
    path = Path(path)
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name a file for the {kind}.")
        if path.exists() and not _replaceable(path, kind):
            raise InputError(
                f"{path} exists and is not a nanni_port {kind} file, so it is left as it is. "
                "Choose another name."
            )
    except OSError as error:
        raise unwritable(path, error) from error
    check_folder_writable(path)


def check_folder_writable(path: Path) -> None:
    """Refuse a ``path`` whose folder cannot be made, or takes no new files."""
    try:
        nearest = next(folder for folder in path.resolve().parents if folder.exists())
        # Not tempfile: on Windows it retries for ever in an unwritable folder (CPython 66305).
        probe = nearest / f".{secrets.token_hex(8)}{PARTIAL_SUFFIX}"
        probe.mkdir()
    except OSError as error:
        raise unwritable(path, error) from error
    shutil.rmtree(probe, ignore_errors=True)


def kind_of(path: str | Path) -> str | None:
    """The kind that a file was saved as, or None if this package did not write it."""
    with Path(path).open("rb") as file:
        found = _SIGNATURE.match(file.read(256), 8)
    return found[1].decode(errors="replace") if found else None


def digest(arrays: Mapping[str, np.ndarray], meta: Any = None) -> str:
    """SHA-256 of the arrays' names, types, shapes and values, and of the JSON value ``meta``."""
    names = sorted(arrays)
    layout = [(name, arrays[name].dtype.name, arrays[name].shape) for name in names]
    sha = hashlib.sha256(json.dumps([meta, layout], sort_keys=True).encode())
    for name in names:
        sha.update(np.ascontiguousarray(arrays[name]).data)
    return sha.hexdigest()


def save_arrays(
    path: str | Path, kind: str, arrays: Mapping[str, np.ndarray], meta: Mapping[str, Any]
) -> None:
    """Write ``arrays`` and the JSON object ``meta`` as one safetensors file.

    ``kind`` names the content in messages, such as ``"model"``. Equal content gives equal bytes.
    """
    check_writable(path, kind)
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    meta = json.loads(json.dumps(meta))  # as it will be read: lists for tuples, text for keys
    header = {
        "format": FORMAT,
        "written_by": __version__,
        "sha256": digest(contiguous, meta),
        "meta": meta,
    }
    with atomic_path(path) as partial:
        save_file(contiguous, partial, {f"nanni_port {kind}": json.dumps(header)})


def load_arrays(path: str | Path, kind: str) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """The arrays and ``meta`` that `save_arrays` wrote, after checking their checksum."""
    with _opened(path, kind) as (file, header):
        arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if digest(arrays, header["meta"]) != header["sha256"]:
            raise _damaged(path)
    return arrays, header["meta"]


def stored_format(path: str | Path, kind: str) -> int:
    """The format that a file of this ``kind`` was written in. Reads only the header."""
    with _opened(path, kind) as (_, header):
        return int(header["format"])


def check_format(path: str | Path, version: int) -> None:
    """Refuse a file or run folder that a later release wrote in a format of its own."""
    if version > FORMAT:
        raise InputError(
            f"{path} has format {version}, from a newer nanni_port; this one ({__version__}) "
            f"reads up to format {FORMAT}. Upgrade nanni_port to open it."
        )


@contextmanager
def reading_content(path: str | Path) -> Iterator[None]:
    """Refuse a file whose checksum holds, but whose content makes no sense inside the block."""
    try:
        yield
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, RuntimeError) as error:
        if "out of memory" in str(error):
            raise
        cause = f"{type(error).__name__}: {str(error).splitlines()[0][:200] if str(error) else ''}"
        raise InputError(f"{path} is not as nanni writes it ({cause}). Restore it.") from error


@contextmanager
def _opened(path: str | Path, kind: str) -> Iterator[tuple[Any, dict[str, Any]]]:
    """The open safetensors file and its header, if it is of this kind and a known format."""
    try:
        found = kind_of(path)
    except OSError as error:
        raise InputError(f"Cannot read the {kind} {path}: {error.strerror}.") from error
    if found is None:
        raise InputError(f"{path} is not a nanni_port {kind} file, or its start is damaged.")
    if found != kind:
        raise InputError(f"{path} is a {found} file, and a {kind} file is needed here.")
    try:
        with safe_open(path, "numpy") as file:
            header = json.loads(file.metadata()[f"nanni_port {kind}"])
            check_format(path, header["format"])
            yield file, header
    except (SafetensorError, json.JSONDecodeError, KeyError, TypeError) as error:
        raise _damaged(path) from error


def _damaged(path: str | Path) -> InputError:
    return InputError(f"{path} is damaged or incomplete. Restore it, or delete it and rerun.")


def _replaceable(path: Path, kind: str) -> bool:
    return path.is_file() and (path.stat().st_size == 0 or kind_of(path) == kind)


def unwritable(path: str | Path, error: Exception) -> InputError:
    """The error to raise when the system refuses to write ``path``."""
    shown = Path(*(part for part in Path(path).parts if not part.endswith(PARTIAL_SUFFIX)))
    return InputError(f"Cannot write {shown}: {getattr(error, 'strerror', None) or error}.")
