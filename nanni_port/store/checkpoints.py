"""Checkpoints, from which a stopped training run resumes."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nanni_port.store.files import load_arrays, save_arrays

if TYPE_CHECKING:
    from torch import Tensor

_WORK_PER_SAVE = 50  # train for at least this many times as long as a save takes


class FileCheckpoint:
    """Keeps an unfinished training run in one file, saved at most every ``seconds``.

    A large one is saved less often, so that saving takes a small share of the time.

    ``key`` stands for the data and settings: what was saved under another key is not resumed.
    ``notes`` is saved with the tensors, and loading brings it back.
    """

    def __init__(self, path: str | Path, seconds: float = 5.0, key: str = "") -> None:
        self.path, self.seconds, self.key = Path(path), seconds, key
        self.notes: dict[str, Any] = {}
        self._pause = 0.0
        self._last_saved = time.monotonic()

    def load(self) -> "dict[str, Tensor] | None":
        import torch

        self._last_saved = time.monotonic()
        if not self.path.exists():
            return None
        arrays, meta = load_arrays(self.path, "checkpoint")
        if meta["key"] != self.key:
            return None
        self.notes = meta
        return {name: torch.from_numpy(array) for name, array in arrays.items()}

    def due(self) -> bool:
        return time.monotonic() - self._last_saved >= max(self.seconds, self._pause)

    def save(self, tensors: "dict[str, Tensor]") -> None:
        started = time.monotonic()
        arrays = {name: tensor.numpy(force=True) for name, tensor in tensors.items()}
        save_arrays(self.path, "checkpoint", arrays, self.notes | {"key": self.key})
        self._last_saved = time.monotonic()
        self._pause = _WORK_PER_SAVE * (self._last_saved - started) if self.seconds else 0

    def finish(self, tensors: "dict[str, Tensor]") -> None:
        """The caller keeps the result itself."""
