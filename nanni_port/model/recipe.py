"""A preset with the options that override it, and the members that result."""

import hashlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from nanni_port.errors import InputError, one_of
from nanni_port.model.members import (
    CnnMember,
    DescriptorMember,
    FrozenMember,
    Member,
    SiameseMember,
)
from nanni_port.model.options import INPUTS, checked_options
from nanni_port.model.presets import PRESETS, Preset
from nanni_port.networks.cnn import PLACES365
from nanni_port.networks.registry import Architecture
from nanni_port.training import Objective
from nanni_port.training.fine_tuning import FineTuning

_OF_OBJECTIVE = ("iterations", "batch_size", "learning_rate", "grad_decay", "grad_decay_sq")
# How many calibration runs a network gets, and each one's share of its training.
_AS_PUBLISHED, _ON_SMALL_SETS = (1, 1 / 6), (3, 1 / 4)


@dataclass(frozen=True)
class Recipe:
    """Every option, checked. None leaves the choice to the network, the data or the classifier.

    Only those that are ``given`` change the members of ``base``. The others describe them.
    """

    base: Preset = field(repr=False)
    given: frozenset[str] = field(compare=False)
    networks: tuple[Architecture, ...]
    k: tuple[int, ...]
    input: str
    objective: Objective
    iterations: int | None
    batch_size: int
    learning_rate: float | None
    grad_decay: float
    grad_decay_sq: float
    clustering: Any
    clustering_options: tuple[Any, ...]
    unsupervised: bool
    precision: str
    fusion: str | None  # None for a space with no classifier
    svm_c: float | None = None
    svm_gamma: float | None = None
    class_weight: str | None = None
    sensitivity: tuple[str, float] | None = None
    seed: int = 0
    cnns: tuple[str, ...] = ()
    cnn_input: str = "raw"
    epochs: int = 20
    augment_cnns: bool = False
    places365: str | None = None
    weights: str | None = None

    @property
    def preset(self) -> str:
        return self.base.name

    @cached_property
    def siamese_members(self) -> list[SiameseMember]:
        members = _siamese(self.base.members)
        if "networks" in self.given:
            members = members or _siamese(PRESETS["quick"].members)
        if "k" in self.given:
            members = [
                replace(m, prototypes=replace(m.prototypes, k=k)) for m in members for k in self.k
            ]
        if "networks" in self.given:
            members = [replace(m, network=each) for each in self.networks for m in members]
        if "input" in self.given:
            members = [replace(m, input=each) for each in INPUTS[self.input] for m in members]
        return list(dict.fromkeys(map(self._with_options, members)))

    @cached_property
    def cnn_members(self) -> list[CnnMember]:
        rate = {"learning_rate": self.learning_rate} if "learning_rate" in self.given else {}
        tuning = FineTuning(self.epochs, self.augment_cnns, **rate)  # type: ignore[arg-type]
        return [
            self._with_weights(CnnMember(name, view, tuning, self.precision))
            for view in INPUTS[self.cnn_input]
            for name in self.cnns
        ]

    @cached_property
    def members(self) -> list[Member]:
        """With no network of any sort, the descriptor alone."""
        others = [each for each in self.base.members if not isinstance(each, SiameseMember)]
        if not (self.siamese_members or others or self.cnns):
            others = [DescriptorMember()]
        members = [*self.siamese_members, *map(self._with_options, others), *self.cnn_members]
        if twice := [name for name, n in Counter(map(str, members)).items() if n > 1]:
            raise InputError(f"Two members are both named {twice[0]}. Leave one out.")
        return members

    def calibration(self, one_fold_suffices: bool) -> tuple[int, float]:
        """How many shorter runs validate a network, and each one's share of its training.

        With none, the network itself leaves a fold out.
        """
        if self.base.published:
            return _AS_PUBLISHED
        return (0, 0.0) if one_fold_suffices else _ON_SMALL_SETS

    @property
    def least_per_class(self) -> tuple[int, str]:
        """How many training samples each class needs, and for what."""
        return max(member.least_per_class for member in self.members)

    @property
    def settings(self) -> dict[str, Any]:
        """Every option as JSON, with no path in it."""
        # The weights' checksums show that they are the ones that would download.
        options = {each.name for each in fields(self)} - {"base", "given", "weights"}
        settings = {
            each.name: getattr(self, each.name) for each in fields(self) if each.name in options
        }
        is_own = self.base is not PRESETS.get(self.preset)
        return (
            {"preset": self.preset}
            | settings
            | {
                "networks": tuple(network.name for network in self.networks),
                "objective": _objective_name(self.objective),
                "clustering": _name(self.clustering),
                "places365": self.places365 and Path(self.places365).name,
                "members": tuple(map(str, self.base.members)) if is_own else None,
                "published": self.base.published,
            }
        )

    @cached_property
    def overrides(self) -> dict[str, Any]:
        """The `settings` that are not the preset's."""
        usual = make_recipe(self.base).settings | {"members": None}
        return {name: value for name, value in self.settings.items() if value != usual[name]}

    def __str__(self) -> str:
        return describe_recipe(self.preset, self.overrides)

    def _with_options[M: Member](self, member: M) -> M:
        changes: dict[str, Any] = {}
        if member.classifier:
            own = self._chosen(cost="svm_c", gamma="svm_gamma")
            own |= {"balanced": True} if self.class_weight == "balanced" else {}
            changes["classifier"] = replace(member.classifier, **own)
        if isinstance(member, FrozenMember):
            changes |= self._chosen("precision", "weights")
        if isinstance(member, SiameseMember):
            objective = self.objective if "objective" in self.given else member.objective
            clustering = self._chosen("clustering", "unsupervised", options="clustering_options")
            changes |= self._chosen("precision") | {
                "network": member.network.with_weights_from(self.weights),
                "objective": replace(objective, **self._chosen(*_OF_OBJECTIVE)),
                "prototypes": replace(member.prototypes, **clustering),
                "grows": member.grows and not self.given & {"iterations", "objective"},
            }
        return replace(member, **changes)

    def _chosen(self, *options: str, **renamed: str) -> dict[str, Any]:
        """The values of those of the options that were given."""
        names = dict(zip(options, options, strict=True)) | renamed
        return {name: getattr(self, own) for name, own in names.items() if own in self.given}

    def _with_weights(self, member: CnnMember) -> CnnMember:
        if member.network != PLACES365:
            return member
        checksum = hashlib.sha256(Path(str(self.places365)).read_bytes()).hexdigest()
        return replace(member, weights=self.places365, checksum=checksum)


def make_recipe(preset: str | Preset, members: Any = None, **options: Any) -> Recipe:
    """Check every option. None keeps the preset's, and ``members`` replaces its list."""
    if not isinstance(preset, Preset):
        one_of("preset", preset, PRESETS)
        preset = PRESETS[preset]
    if preset is not PRESETS.get(preset.name) or members is not None:
        own = checked_options({"members": preset.members if members is None else members})
        preset = replace(preset, members=own["members"])
    given = {name: value for name, value in options.items() if value is not None}
    siamese = _siamese(preset.members)
    first = (siamese or _siamese(PRESETS["quick"].members))[0]
    objective = given.get("objective", first.objective)
    if not isinstance(objective, Objective):
        raise InputError(f"Give an objective such as BalancedBatches(), not {objective!r}.")
    usual = {name: getattr(objective, name) for name in _OF_OBJECTIVE} | {
        "networks": [member.network for member in siamese],
        "k": [member.prototypes.k for member in siamese or [first]],
        "input": "both" if len({member.input for member in siamese}) > 1 else first.input,
        "objective": objective,
        "clustering": first.prototypes.clustering,
        "clustering_options": first.prototypes.options,
        "unsupervised": first.prototypes.unsupervised,
        "precision": first.precision,
        "fusion": preset.fusion,
    }
    if first.grows and "objective" not in given:
        usual["iterations"] = None
    return Recipe(preset, frozenset(given), **checked_options(usual | given))


def describe_recipe(preset: str, overrides: dict[str, Any]) -> str:
    """
    >>> describe_recipe("quick", {"k": [2, 3], "networks": []})
    'preset quick (k 2,3; networks none)'
    """

    def shown(value: Any) -> str:
        is_list = isinstance(value, tuple | list)
        return ",".join(map(str, value)) or "none" if is_list else str(value)

    changed = "; ".join(f"{name} {shown(value)}" for name, value in overrides.items())
    return f"preset {preset}" + (f" ({changed})" if changed else "")


def _siamese(members: Iterable[Member]) -> list[SiameseMember]:
    return [member for member in members if isinstance(member, SiameseMember)]


def _name(value: Any) -> Any:
    return getattr(value, "__name__", type(value).__name__) if callable(value) else value


def _objective_name(objective: Objective) -> str:
    """Its type, with whichever of its own fields are not the defaults."""
    shown = ", ".join(
        f"{each.name}={_name(getattr(objective, each.name))}"
        for each in fields(objective)
        if each.name not in _OF_OBJECTIVE and getattr(objective, each.name) != each.default
    )
    return type(objective).__name__ + (f"({shown})" if shown else "")
