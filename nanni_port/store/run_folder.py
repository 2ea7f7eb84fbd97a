"""A folder that one command writes its work and its results into."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from nanni_port.errors import InputError
from nanni_port.store.files import FORMAT, atomic_path, check_format
from nanni_port.store.locks import FolderLock

MARKER = "nanni-run.json"
EVALUATION = "evaluation"
RESULTS, REPORT, SCORES = "results.json", "report.html", "scores.mat"
RECORD = "record.mat"


@contextmanager
def claimed(folder: Path, kind: str, names: Iterable[str]) -> Iterator[Path]:
    """Hold ``folder`` for a run that writes ``names``. Other files in it are left alone."""
    names = list(names)
    check_claimable(folder, kind, names)
    with FolderLock(folder):
        check_claimable(folder, kind, names)
        write_json(folder / MARKER, {"format": FORMAT, "kind": kind})
        yield folder


def check_claimable(folder: Path, kind: str, names: Iterable[str]) -> None:
    """Refuse a folder where ``names`` would replace anything but an earlier run of this kind."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder for the results.")
    if (folder / MARKER).exists():
        check_kind(folder, kind)
    elif taken := [name for name in names if (folder / name).exists()]:
        raise InputError(
            f"{folder} holds {', '.join(taken)}, which nanni did not write and will not replace. "
            "Choose another --out."
        )


def check_kind(folder: Path, kind: str) -> None:
    """Refuse a folder that is not a run of this kind, in a format that this release reads."""
    if not (folder / MARKER).is_file():
        raise InputError(f"{folder} is not a run folder: it has no {MARKER}.")
    marker = read_json(folder / MARKER)
    if not isinstance(marker.get("format"), int):
        raise _damaged(folder / MARKER)
    check_format(folder, marker["format"])
    if marker.get("kind") != kind:
        raise InputError(f"{folder} holds a run of another kind ({marker.get('kind')}).")


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except ValueError:
        raise _damaged(path) from None
    if not isinstance(content, dict):
        raise _damaged(path)
    return content


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=1, allow_nan=False) + "\n")


def write_text(path: Path, text: str) -> None:
    with atomic_path(path) as partial:
        partial.write_text(text, encoding="utf-8", errors="backslashreplace")


def _damaged(path: Path) -> InputError:
    return InputError(f"{path} is damaged or incomplete. Restore it, or use another folder.")
