"""Names for saved work, made from all that decides it, so that stale work is never found."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from nanni_port.model.member import Member
from nanni_port.networks.identity import described
from nanni_port.store.checkpoints import FileCheckpoint
from nanni_port.store.files import digest


def data_key(pixels: np.ndarray, codes: np.ndarray) -> str:
    return digest({"pixels": pixels.transpose(0, 2, 3, 1), "codes": codes})


def work_key(member: Member, seed: int, data: str, groups: np.ndarray | None) -> str:
    """A hash of the member's whole specification, the seed, and the key and groups of its data."""
    held_apart = groups.tolist() if member.held_out and groups is not None else None
    return digest({}, [described(member), seed, data, held_apart])[:32]


def checkpoints_in(folder: Path, key: str) -> Callable[[int], FileCheckpoint]:
    """Gives the checkpoint of each numbered attempt."""
    return lambda attempt: FileCheckpoint(folder / f"{key}-{attempt}.checkpoint", key=key)


def discard_checkpoints(folder: Path, key: str) -> None:
    for path in folder.glob(f"{key}-*.checkpoint"):
        path.unlink(missing_ok=True)
