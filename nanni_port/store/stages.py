"""Where the stages of a fit are kept, each under a key of everything that decides it."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from nanni_port.store.checkpoints import FileCheckpoint
from nanni_port.store.files import load_arrays, save_arrays

if TYPE_CHECKING:
    from torch import Tensor

    from nanni_port.engine.training import Checkpoint

JOBS, STAGES = "jobs", "stages"
KEPT_GB = 2.0

Machine = dict[str, Any]
Saved = tuple[dict[str, np.ndarray], dict[str, Any]]


class Store:
    """Keeps nothing. `FolderStore` does."""

    def load_job(self, key: str) -> Saved | None:
        """A finished job."""
        return None

    def load_space(self, key: str) -> Saved | None:
        """A member's features of the samples, which any classifier can then be fitted on."""
        return None

    def checkpoint(
        self, key: str, attempt: int, machine: Machine, trainers: list[Machine]
    ) -> "Checkpoint | None":
        """Where one attempt at training a network is kept, unfinished or finished.

        ``trainers`` receives every machine that has worked on it, which may include this one.
        """
        return None

    def keep_job(self, key: str, saved: Saved) -> None:
        """See `load_job`."""

    def keep_space(self, key: str, saved: Saved) -> None:
        """See `load_space`."""

    def tidy(self, needed: Collection[str]) -> None:
        """Free the disk of what is not under the ``needed`` keys, as far as its limit asks."""


@dataclass(frozen=True)
class FolderStore(Store):
    """``jobs/`` has the finished jobs and the checkpoints, and ``stages/`` a cache.

    The cache holds trained networks and spaces, up to ``kept_gb``. The largest files go first.
    """

    folder: Path
    kept_gb: float = KEPT_GB

    def has_job(self, key: str) -> bool:
        return self._job_path(key).exists()

    def has_stage(self, key: str) -> bool:
        return any((self.folder / STAGES).glob(f"{key}*"))

    def load_job(self, key: str) -> Saved | None:
        return load_arrays(self._job_path(key), "job") if self.has_job(key) else None

    def load_space(self, key: str) -> Saved | None:
        path = self.folder / STAGES / f"{key}.space"
        return load_arrays(path, "space") if path.exists() else None

    def checkpoint(
        self, key: str, attempt: int, machine: Machine, trainers: list[Machine]
    ) -> "Checkpoint | None":
        name = f"{key}-{attempt}"
        paths = self.folder / JOBS / f"{name}.checkpoint", self.folder / STAGES / f"{name}.network"
        return _Training(*paths, key, machine, trainers) if self._is_in_reach else None

    def keep_job(self, key: str, saved: Saved) -> None:
        save_arrays(self._job_path(key), "job", *saved)

    def keep_space(self, key: str, saved: Saved) -> None:
        if self._is_in_reach and sum(a.nbytes for a in saved[0].values()) < self.kept_gb * 1e9:
            save_arrays(self.folder / STAGES / f"{key}.space", "space", *saved)

    def tidy(self, needed: Collection[str]) -> None:
        sizes = {path: path.stat().st_size for path in (self.folder / STAGES).glob("[!.]*")}
        spare = [path for path in sizes if path.stem.partition("-")[0] not in needed]
        excess = sum(sizes.values()) - self.kept_gb * 1e9
        for path in sorted(spare, key=lambda path: -sizes[path]):
            if excess > 0:
                with suppress(PermissionError):  # on Windows, while a worker reads it
                    path.unlink()
                excess -= sizes[path]

    @property
    def _is_in_reach(self) -> bool:
        """A worker on another machine may not see the folder."""
        return self.folder.is_dir()

    def _job_path(self, key: str) -> Path:
        return self.folder / JOBS / f"{key}.safetensors"


class _Training(FileCheckpoint):
    """A checkpoint that the trained network replaces."""

    def __init__(
        self, path: Path, result: Path, key: str, machine: Machine, trainers: list[Machine]
    ) -> None:
        super().__init__(path, key=key)
        self._result = FileCheckpoint(result, key=key)
        self._machine, self._trainers = machine, trainers

    def load(self) -> "dict[str, Tensor] | None":
        if finished := self._result.load():
            self._trainers[:] = self._result.notes["machines"]
            return finished
        saved = super().load()
        earlier = self.notes.get("machines", [{}]) if saved else []  # {} is an unknown one
        self._trainers[:] = [each for each in earlier if each != self._machine] + [self._machine]
        self.notes = self._result.notes = {"machines": self._trainers}
        return saved

    def finish(self, tensors: "dict[str, Tensor]") -> None:
        self._result.save(tensors)
        self.path.unlink(missing_ok=True)
