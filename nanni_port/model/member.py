"""The protocol that every member of an ensemble follows, before and after it is fitted."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import torch

from nanni_port.engine.portable import REVISION
from nanni_port.engine.provenance import machine, short_digest
from nanni_port.engine.training import Checkpoint
from nanni_port.errors import InputError
from nanni_port.model.cost import Cost, Workload
from nanni_port.model.slices import HELD_OUT
from nanni_port.model.views import Part, TrainingSet
from nanni_port.networks.registry import Architecture
from nanni_port.store.weights import Arrays

Notes = dict[str, Any]  # JSON
PROVENANCE = ("arithmetic", "digests", "machine")


class Fitting(NamedTuple):
    """The circumstances of fitting a member."""

    seed: int
    device: torch.device
    fold: int = 0
    checkpoints: Callable[[int], Checkpoint | None] = lambda attempt: None


class Loading(NamedTuple):
    """What a stored member needs to be rebuilt."""

    channels: int
    device: torch.device
    modules: Mapping[str, Architecture]  # the user's own, by name


@dataclass(frozen=True)
class Member(ABC):
    """The specification of one classifier in an ensemble. Its fields decide its result.

    ``held_out`` names the slices of the training set that it scores without having trained on them.
    """

    family: ClassVar[str]  # the row of a table of results that sums all members of this type
    gives_probabilities: ClassVar[bool] = False  # as against an SVM's decision values

    held_out: tuple[int, ...] = field(default=(), kw_only=True)

    @property
    @abstractmethod
    def row(self) -> str:
        """The row of a table of results that it is summed in."""

    @property
    def group(self) -> str:
        """Members of one group are alike enough to share their evidence and their weight."""
        return self.row

    @property
    def prior(self) -> float:
        """The weight of its `group`, before any evidence."""
        return 1.0

    def __str__(self) -> str:
        return self.row

    @property
    def least_per_class(self) -> tuple[int, str]:
        """How many training samples each class needs, and for what."""
        return 2, "training"

    @property
    def trial(self) -> "Member":
        """The same, without the settings that play no part in `check` and `cost`."""
        return replace(self, held_out=())

    def holding_out(self, turn: int) -> Self:
        """The same, holding out the slice of its ``turn`` among its group."""
        return replace(self, held_out=(HELD_OUT[turn % len(HELD_OUT)],))

    def shortened(self, share: float) -> Self:
        """The same with that share of its training."""
        return self

    def seed(self, fitting: Fitting, attempt: int) -> int:
        """Its own seed, whichever other members run, in whatever order, on whatever worker."""
        name = f"{fitting.seed} {fitting.fold} {self} {attempt}".encode()
        return int.from_bytes(hashlib.sha256(name).digest()[:4])

    @abstractmethod
    def check(self, channels: int, device: torch.device) -> None:
        """Try one batch, and raise `InputError` if the member cannot be trained."""

    @abstractmethod
    def cost(self, workload: Workload) -> Cost:
        """Time a few real iterations, and scale them up."""

    @abstractmethod
    def fit(self, data: TrainingSet, fitting: Fitting) -> "tuple[Fitted, Arrays]":
        """The fitted member, and what a run records of it and a model does not.

        That is its ``features`` and ``scores`` on ``data``; its ``held_out_scores`` on the
        ``held_out_rows`` of ``data``; and ``pictures`` of its prototypes, if it has any.
        """


@dataclass(kw_only=True)
class Fitted(ABC):
    """A fitted member.

    Attributes
    ----------
    name : str
    seeds : list of int
        The seed of each training attempt.
    losses : array of shape (iterations,)
    fault : str or None
        Why its last attempt did not converge.
    provenance : dict
        ``arithmetic``, the revision that gives its bits on every CPU, with the ``digests`` of its
        stages. Or None for that, with the ``machine`` that computed it. Empty if it is unknown.
    """

    type_name: ClassVar[str]  # in a model file

    name: str
    seeds: list[int] = field(default_factory=list)
    losses: np.ndarray = field(default_factory=lambda: np.empty(0), repr=False)
    fault: str | None = None
    provenance: Notes = field(default_factory=dict, repr=False)

    @abstractmethod
    def features(self, part: Part) -> np.ndarray:
        """Samples × features."""

    @abstractmethod
    def scores(self, features: np.ndarray) -> np.ndarray:
        """Samples × classes. The highest score wins."""

    def remoteness(self, features: np.ndarray) -> np.ndarray:
        """Each sample's scaled distance from its nearest prototype; empty if that is unknown."""
        return np.empty(0)

    @property
    def prototypes(self) -> np.ndarray:
        """The embedded prototypes that its first features are scores with, one a row; or none."""
        return np.empty((0, 0))

    @property
    def notes(self) -> Notes:
        return {"name": self.name, "seeds": self.seeds, "fault": self.fault} | self.provenance

    def add_digest(self, stage: str, result: np.ndarray) -> None:
        """Record the result of a stage, if the member is portable."""
        if "digests" in self.provenance:
            self.provenance["digests"][stage] = short_digest(result)

    def state(self) -> tuple[Arrays, Notes]:
        """All that `from_state` needs, as plain data."""
        arrays, notes = self._state()
        return arrays | {"losses": self.losses}, notes | self.notes | {"type": self.type_name}

    @classmethod
    def from_state(cls, arrays: Arrays, notes: Notes, loading: Loading) -> Self:
        shared = {name: notes[name] for name in ("name", "seeds", "fault")}
        shared["provenance"] = {name: notes[name] for name in PROVENANCE if name in notes}
        return cls(**shared, losses=arrays["losses"], **cls._fields(arrays, notes, loading))

    @abstractmethod
    def _state(self) -> tuple[Arrays, Notes]:
        """The subclass's own fields as plain data."""

    @classmethod
    @abstractmethod
    def _fields(cls, arrays: Arrays, notes: Notes, loading: Loading) -> dict[str, Any]:
        """The inverse of `_state`."""


def fit_member(member: Member, data: TrainingSet, fitting: Fitting) -> tuple[Fitted, Arrays]:
    """`Member.fit`. If the result is not portable, it names the machine."""
    fitted, record = member.fit(data, fitting)
    if fitted.provenance.setdefault("arithmetic", None) != REVISION:
        fitted.provenance["machine"] = machine(fitting.device)
    return fitted, record


@contextmanager
def trial_batch(network: str) -> Iterator[None]:
    """Turn a network's failure inside the block into an `InputError` that names it."""
    try:
        yield
    except torch.OutOfMemoryError:
        raise
    except (RuntimeError, TypeError, AssertionError) as error:
        raise InputError(f"{network} fails on a trial batch: {error}") from error


def convergence_warning(name: str, notes: Notes) -> str | None:
    """What to tell the user about a member with these `Fitted.notes`, if anything."""
    if not notes["fault"]:
        return None
    return f"{name} did not converge in {len(notes['seeds'])} attempts: {notes['fault']}."
