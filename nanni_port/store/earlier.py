"""Write a result over an earlier one without losing it.

Each function returns the line that tells the user where the earlier work is, or None if there was
none or it was the same. Equal content is kept only once.
"""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterable, Mapping
from itertools import count
from pathlib import Path

from nanni_port.store.files import atomic_path, scratch_folder, unwritable
from nanni_port.store.run_folder import MARKER, RESULTS

Writer = Callable[[Path], object]  # writes one file at the path that it is given

_MAT_TEXT = 116  # a MAT file opens with this many bytes of text, which hold the time of writing
_DRAWN = (".html", ".png")  # made from the other results, so they never differ on their own


def write_keeping(path: str | Path, write: Writer) -> str | None:
    """Write one file atomically. A different ``NAME.EXT`` is kept as ``NAME.earlier-N.EXT``.

    Parameters
    ----------
    path : str or Path
        Where the file goes. Check it first, with `check_writable` or `check_output`.
    write : callable
        Called with a scratch path that has the same name.

    Returns
    -------
    str or None
        The line to show the user, if an earlier file was kept.
    """
    old, line = Path(path).resolve(), None
    with atomic_path(path) as new:
        write(new)
        if old.is_file() and old.stat().st_size and not _same(old, new):
            names = (old.with_stem(f"{old.stem}.earlier-{n}") for n in count(1))
            kept = next(each for each in names if not os.path.lexists(each) or _same(old, each))
            if not kept.exists():
                _duplicate(old, kept)
            shown = kept if Path(path).is_symlink() else Path(path).with_name(kept.name)
            line = f"The earlier {path} is kept as {shown}."
    return line


def publish(folder: Path, writers: Mapping[str, Writer]) -> str | None:
    """Write a run's result files together. Different earlier ones are kept in ``earlier-N/``.

    Parameters
    ----------
    folder : Path
        A run folder, held by `claimed`.
    writers : mapping
        For each file name, a function that writes the file at the path that it is given.

    Returns
    -------
    str or None
        The line to show the user, if earlier results were kept.
    """
    with scratch_folder(folder / RESULTS) as new:
        for name, write in writers.items():
            write(new / name)
            with (new / name).open("rb+") as file:
                os.fsync(file.fileno())
        present = [name for name in writers if (folder / name).is_file()]
        kept = None if _same_results(folder, new, present) else _keep_results(folder, present)
        # results.json goes first and comes last, so it never stands beside another run's files.
        order, aside = sorted(writers, key=lambda name: name == RESULTS), new / ".replaced"
        aside.mkdir()
        moves = [(folder / name, aside / name) for name in reversed(order) if name in present]
        _move_all(moves + [(new / name, folder / name) for name in order], folder)
    return f"The earlier results are kept in {kept}." if kept else None


def _move_all(moves: list[tuple[Path, Path]], folder: Path) -> None:
    """All or none. Windows refuses to move a file that another program, such as Excel, has open."""
    for done, (source, target) in enumerate(moves):
        try:
            source.replace(target)
        except OSError as error:
            for back, there in reversed(moves[:done]):
                there.replace(back)
            raise unwritable(folder / source.name, error) from error


def _keep_results(folder: Path, names: list[str]) -> Path:
    """A run folder inside ``folder`` that holds its files ``names``."""
    places = (folder / f"earlier-{n}" for n in count(1))
    kept = next(
        each for each in places if not os.path.lexists(each) or _same_results(folder, each, names)
    )
    if not kept.exists():
        with scratch_folder(kept) as scratch:
            (scratch / kept.name).mkdir()
            for name in [*names, MARKER]:
                _duplicate(folder / name, scratch / kept.name / name)
            (scratch / kept.name).rename(kept)
    return kept


def _same_results(a: Path, b: Path, names: Iterable[str]) -> bool:
    deciding = [name for name in names if not name.endswith(_DRAWN)] or names
    return all(_same(a / name, b / name) for name in deciding)


def _same(a: Path, b: Path) -> bool:
    return b.is_file() and a.stat().st_size == b.stat().st_size and _checksum(a) == _checksum(b)


def _checksum(path: Path) -> bytes:
    with path.open("rb") as file:
        file.seek(_MAT_TEXT if path.suffix.lower() == ".mat" else 0)
        return hashlib.file_digest(file, "sha256").digest()


def _duplicate(source: Path, target: Path) -> None:
    """A hard link, which needs no space; or a copy, on a file system that has no links."""
    try:
        os.link(source, target)
    except OSError:
        with atomic_path(target) as partial:
            shutil.copyfile(source, partial)
