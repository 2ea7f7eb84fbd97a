"""What every member of an ensemble does, before and after it is fitted."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import torch

from nanni_port.engine.training import Checkpoint
from nanni_port.errors import InputError
from nanni_port.model.classifiers import Classifier, Ridge, Scorer, scorer_from
from nanni_port.model.cost import Cost, Workload
from nanni_port.model.views import Part, TrainingSet, probe
from nanni_port.store.weights import Arrays, prefixed, under

Notes = dict[str, Any]  # JSON
_PROVENANCE = ("arithmetic", "digests", "machine")
# Of the largest value: how far a probe's result may move between machines, and with bfloat16.
PROBE_BOUND, PROBE_BOUND_BFLOAT16 = 1e-3, 0.1


class Context(NamedTuple):
    """The circumstances of training a member."""

    seed: int
    device: torch.device
    draw: int = 0  # another number gives other weights and batches from the same seed
    checkpoints: Callable[[int], Checkpoint | None] = lambda attempt: None
    start: "FittedMember | None" = None  # whose network to keep, in place of training one


class Loading(NamedTuple):
    """What a stored member needs to be rebuilt."""

    channels: int
    device: torch.device
    code: Mapping[str, Any]  # the user's own networks and members, by name


class Features(NamedTuple):
    """What `Member.learn` returns."""

    fitted: "FittedMember"  # with no classifier yet
    features: np.ndarray  # of the training set
    pictures: np.ndarray | None = None  # of its prototypes, for the report


@dataclass(frozen=True)
class Member(ABC):
    """One classifier of an ensemble: a way to get features, and a classifier to read them.

    Its fields decide its result. For features that need no training, subclass `FeatureMember`.

    Parameters
    ----------
    classifier : Ridge, RbfSvm or None
    """

    family: ClassVar[str]  # the row of a table of results that sums all members of this type
    trains: ClassVar[bool] = False  # whether its features are learned from the training set

    classifier: Classifier | None = field(default=Ridge(), kw_only=True)

    @property
    @abstractmethod
    def row(self) -> str:
        """The row of a table of results that it is summed in."""

    @property
    def kind(self) -> str:
        """Members of one kind share their weight in the fusion."""
        return self.row

    @property
    def prior(self) -> float:
        """The weight of its `kind`, before any validation."""
        return 1.0

    def __str__(self) -> str:
        return self.row

    @property
    def least_per_class(self) -> tuple[int, str]:
        """How many training samples each class needs, and for what."""
        return 2, "training"

    @property
    def least_to_train(self) -> int:
        """The fewest samples that a class may be left with, once some are held out."""
        return 1

    @property
    def code(self) -> Mapping[str, Any]:
        """Its entries of `Loading.code`."""
        return {}

    @property
    def training(self) -> Any:
        """The settings that decide its trained network."""
        return replace(self, classifier=None)

    @property
    def trial(self) -> "Member":
        """A copy without the settings that play no part in `check` and `cost`."""
        return self

    def resolved(self, samples: int, channels: int) -> Self:
        """A copy with every setting that follows from the data or the network spelled out."""
        return self

    def shortened(self, share: float) -> Self:
        """A copy that trains for that share of the time."""
        return self

    def seed(self, context: Context, attempt: int) -> int:
        """Its own seed, whichever other members run, in whatever order, on whatever worker."""
        name = f"{context.seed} {context.draw} {self} {attempt}".encode()
        return int.from_bytes(hashlib.sha256(name).digest()[:4])

    def width(self, workload: Workload) -> int:
        """How many features it gives each sample."""
        return workload.classes

    def check(self, workload: Workload) -> None:  # noqa: B027
        """Try one batch, and raise `InputError` if the member cannot be trained."""

    @abstractmethod
    def cost(self, workload: Workload) -> Cost:
        """Time a few real iterations, and scale them up."""

    @abstractmethod
    def learn(self, data: TrainingSet, held: np.ndarray, context: Context) -> Features:
        """Train on all of ``data`` but the rows ``held``, and give the features of all of it."""


@dataclass(kw_only=True, repr=False)
class FittedMember(ABC):
    """A fitted member.

    Attributes
    ----------
    name : str
    seeds : list of int
        The seed of each training attempt.
    losses : array of shape (iterations,)
    fault : str or None
        Why its last attempt did not converge.
    classifier : fitted classifier or None
    provenance : dict
        The ``digests`` of its stages, the ``machine`` that trained it, and ``arithmetic``: the
        revision that gives its bits on every CPU, if there is one.
    """

    type_name: ClassVar[str]  # in a model file
    _types: ClassVar[dict[str, type["FittedMember"]]] = {}

    name: str
    seeds: list[int] = field(default_factory=list)
    losses: np.ndarray = field(default_factory=lambda: np.empty(0))
    fault: str | None = None
    classifier: Scorer | None = None
    provenance: Notes = field(default_factory=dict)
    probed: Arrays = field(default_factory=dict)  # what `probe` gave when it was fitted

    def __init_subclass__(cls) -> None:
        cls._types[cls.type_name] = cls

    def __repr__(self) -> str:
        facts = [f"{len(self.prototypes)} prototypes"] if len(self.prototypes) else []
        if len(self.losses):
            facts.append(f"{len(self.losses)} iterations, last loss {self.losses[-20:].mean():.3f}")
        return f"<{', '.join([self.name, *facts, *filter(None, [self.fault])])}>"

    @abstractmethod
    def features(self, part: Part) -> np.ndarray:
        """Samples × features."""

    def scores(self, features: np.ndarray) -> np.ndarray:
        """Samples × classes. With no classifier, its features are its scores."""
        return self.classifier.scores(features) if self.classifier else features

    def novelty(self, features: np.ndarray) -> np.ndarray:
        """Each sample's scaled distance from its nearest prototype; empty if that is unknown."""
        return np.empty(0)

    @property
    def prototypes(self) -> np.ndarray:
        """Its embedded prototypes, one a row; or none."""
        return np.empty((0, 0))

    @property
    def precision(self) -> str:
        return "float32"

    def probe(self) -> Arrays:
        """What its stages make of four fixed patterns."""
        features = self.features(probe(self._channels))
        return {"space": features} | ({"head": self.scores(features)} if self.classifier else {})

    def drift(self) -> dict[str, tuple[float, float]]:
        """How far each stage's `probe` has moved since the fit, and how far another machine may."""
        share = PROBE_BOUND_BFLOAT16 if self.precision in ("auto", "bfloat16") else PROBE_BOUND
        found = {}
        for stage, now in self.probe().items() if self.probed else ():
            then = self.probed[stage]
            gap = np.abs(now - then).max() if now.shape == then.shape else np.inf
            found[stage] = float(gap), share * float(np.abs(then).max())
        return found

    @property
    def notes(self) -> Notes:
        return {"name": self.name, "seeds": self.seeds, "fault": self.fault} | self.provenance

    def state(self) -> tuple[Arrays, Notes]:
        """All that `restore` needs, as plain data."""
        arrays, notes = self._state()
        arrays |= prefixed("probe", self.probed)
        arrays |= self.classifier.to_arrays() if self.classifier else {}
        return arrays | {"losses": self.losses}, notes | self.notes | {"type": self.type_name}

    @staticmethod
    def restore(arrays: Arrays, notes: Notes, loading: Loading) -> "FittedMember":
        """The inverse of `state`."""
        cls = FittedMember._types[notes["type"]]
        own = cls._fields(arrays, notes, loading)
        return cls(
            **{name: notes[name] for name in ("name", "seeds", "fault")},
            losses=arrays["losses"],
            classifier=scorer_from(arrays),
            provenance={name: notes[name] for name in _PROVENANCE if name in notes},
            probed=under("probe", arrays),
            **own,
        )

    @property
    @abstractmethod
    def _channels(self) -> int:
        """Of the images that it takes."""

    @abstractmethod
    def _state(self) -> tuple[Arrays, Notes]:
        """The subclass's own fields as plain data."""

    @classmethod
    @abstractmethod
    def _fields(cls, arrays: Arrays, notes: Notes, loading: Loading) -> dict[str, Any]:
        """The inverse of `_state`."""


def supplied(loading: Loading, name: str, option: str) -> Any:
    """A network or a member of the user's own, which a model cannot hold."""
    if name not in loading.code:
        word = name.split()[0]
        raise InputError(
            f"This model needs {name}, which is its author's own, and a model holds no code. "
            f"Supply it as in training: --{option} FILE.py:{word} on the command line, or "
            f"load(path, {option}=...) in Python."
        )
    return loading.code[name]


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
    """What to tell the user about a member with these `FittedMember.notes`, if anything."""
    if not notes["fault"]:
        return None
    return f"{name} did not converge in {len(notes['seeds'])} attempts: {notes['fault']}."
