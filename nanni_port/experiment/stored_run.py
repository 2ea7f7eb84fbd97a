"""A finished run, read from its folder."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from nanni_port.errors import InputError
from nanni_port.io.mat import read_mat
from nanni_port.store.files import check_format
from nanni_port.store.run_folder import MARKER, RECORD, RESULTS, SCORES, read_json


@dataclass(frozen=True)
class StoredRun:
    """A run folder, or a record of one that has only its results."""

    folder: Path

    @cached_property
    def summary(self) -> dict[str, Any]:
        if not (self.folder / RESULTS).is_file():
            what = "an unfinished run" if (self.folder / MARKER).exists() else "not a run folder"
            raise InputError(f"{self.folder} is {what}: it has no {RESULTS}.")
        summary = read_json(self.folder / RESULTS)
        check_format(self.folder, summary.get("format", 1))
        return summary

    @cached_property
    def scores(self) -> dict[str, Any]:
        return read_mat(self.folder / SCORES)

    @cached_property
    def record(self) -> dict[str, Any]:
        """Empty for a run of format 1 or 2, which may lie beside a later run's file."""
        is_kept = "source" in self.summary
        return read_mat(self.folder / RECORD) if is_kept else {}

    def names(self, variable: str) -> list[str]:
        """A list of names in ``scores.mat`` or ``record.mat``."""
        return np.ravel((self.record | self.scores)[variable]).tolist()
