"""A preset with the options that override it, and the members that result."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from nanni_port.errors import InputError, one_of
from nanni_port.model.cnn import CnnMember
from nanni_port.model.descriptor import DescriptorMember
from nanni_port.model.fusion import Fusion
from nanni_port.model.member import Member
from nanni_port.model.options import INPUTS, checked_options
from nanni_port.model.presets import PRESETS
from nanni_port.model.siamese import SiameseMember
from nanni_port.model.slices import REHEARSED
from nanni_port.networks.cnn import PLACES365
from nanni_port.networks.registry import Architecture
from nanni_port.store.weights import Arrays
from nanni_port.training import Objective
from nanni_port.training.fine_tuning import FineTuning
from nanni_port.training.prototypes import Prototypes

_OF_OBJECTIVE = ("iterations", "batch_size", "learning_rate", "grad_decay", "grad_decay_sq")


@dataclass(frozen=True)
class Recipe:
    """Every option, checked. None leaves the choice to the network, the data or the SVM."""

    preset: str
    networks: tuple[Architecture, ...]
    k: tuple[int, ...]
    input: str
    objective: Objective
    iterations: int | None
    batch_size: int
    learning_rate: float | None
    grad_decay: float
    grad_decay_sq: float
    clustering: str = "k-means"
    clustering_options: tuple[Any, ...] = ()
    unsupervised: bool = False
    svm_c: float | None = None
    svm_gamma: float | None = None
    seed: int = 0
    precision: str = "float32"
    cnns: tuple[str, ...] = ()
    cnn_input: str = "raw"
    epochs: int = 20
    augment_cnns: bool = False
    places365: str | None = None
    weights: str | None = None

    @cached_property
    def siamese_members(self) -> list[SiameseMember]:
        clustering = self.clustering, self.clustering_options, self.unsupervised
        svm = self._with_svm_options(PRESETS[self.preset].svm)
        return [
            SiameseMember(
                network.with_weights_from(self.weights),
                view,
                self._objective_for(network),
                Prototypes(k, *clustering),
                svm,
                self.precision,
                grows=self.iterations is None,
            )
            for view in INPUTS[self.input]
            for network in self.networks
            for k in self.k
        ]

    @cached_property
    def cnn_members(self) -> list[CnnMember]:
        training = _overridden(
            FineTuning(self.epochs, self.augment_cnns), learning_rate=self.learning_rate
        )
        return [
            self._with_weights(CnnMember(name, view, training, self.precision))
            for view in INPUTS[self.cnn_input]
            for name in self.cnns
        ]

    @cached_property
    def members(self) -> list[Member]:
        """With no network of any sort, the descriptor alone."""
        preset = PRESETS[self.preset]
        members: list[Member] = [*self.siamese_members]
        for fixed in preset.fixed or ([] if members or self.cnns else [DescriptorMember()]):
            own = fixed.running(self.precision, self.weights)
            members.append(replace(own, svm=self._with_svm_options(own.svm)))
        members += self.cnn_members
        if not preset.holds_out:
            return members
        groups = [member.group for member in members]
        return [m.holding_out(groups[:i].count(m.group)) for i, m in enumerate(members)]

    @property
    def rehearsals(self) -> list[Member]:
        """Stand-ins that hold samples out, for members that do not, at a sixth of their cost."""
        families: dict[str, list[Member]] = {}
        for member in self.members:
            if not member.held_out:
                families.setdefault(member.family, []).append(member)
        return [
            member.holding_out(turn).shortened(len(own) / REHEARSED / len(own[::REHEARSED]))
            for own in families.values()
            for turn, member in enumerate(own[::REHEARSED])
        ]

    def fuse(
        self, members: Sequence[Member], records: Sequence[Arrays], codes: np.ndarray
    ) -> Fusion:
        """The preset's fusion of ``members``, from what they recorded on classes ``codes``."""
        return PRESETS[self.preset].fuse(members, records, codes)

    @property
    def least_per_class(self) -> tuple[int, str]:
        """How many training samples each class needs, and for what."""
        return max(member.least_per_class for member in self.members)

    @property
    def settings(self) -> dict[str, Any]:
        """Every option as JSON, with no path in it."""
        settings = {each.name: getattr(self, each.name) for each in fields(self)}
        del settings["weights"]  # their checksums show that they are the ones that would download
        return settings | {
            "networks": tuple(network.name for network in self.networks),
            "objective": _objective_name(self.objective),
            "places365": self.places365 and Path(self.places365).name,
        }

    @cached_property
    def overrides(self) -> dict[str, Any]:
        """The `settings` that are not the preset's."""
        usual = make_recipe(self.preset).settings
        return {name: value for name, value in self.settings.items() if value != usual[name]}

    def __str__(self) -> str:
        return describe_recipe(self.preset, self.overrides)

    def _objective_for(self, network: Architecture) -> Objective:
        own = {name: getattr(self, name) for name in _OF_OBJECTIVE}
        usual = {"iterations": network.iterations} if self.iterations is None else {}
        return replace(self.objective, **own | usual)

    def _with_svm_options[T](self, svm: T) -> T:
        return _overridden(svm, cost=self.svm_c, gamma=self.svm_gamma)

    def _with_weights(self, member: CnnMember) -> CnnMember:
        if member.network != PLACES365:
            return member
        checksum = hashlib.sha256(Path(str(self.places365)).read_bytes()).hexdigest()
        return replace(member, weights=self.places365, checksum=checksum)


def make_recipe(preset: str, **options: Any) -> Recipe:
    """Check every option. None keeps the preset's."""
    one_of("preset", preset, PRESETS)
    usual = PRESETS[preset]
    given = {name: value for name, value in options.items() if value is not None}
    defaults = {name: getattr(usual, name) for name in ("networks", "k", "input", "precision")}
    if usual.grows and "objective" not in given:
        defaults["iterations"] = None
    objective = given.setdefault("objective", usual.objective)
    if not isinstance(objective, Objective):
        raise InputError(f"Give an objective such as BalancedBatches(), not {objective!r}.")
    defaults = {name: getattr(objective, name) for name in _OF_OBJECTIVE} | defaults
    return Recipe(preset, **checked_options(defaults | given))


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


def _overridden(specification: Any, **values: Any) -> Any:
    return replace(specification, **{n: value for n, value in values.items() if value is not None})


def _objective_name(objective: Objective) -> str:
    """Its type, with whichever of its own fields are not the defaults."""
    own = {
        each.name: getattr(objective, each.name)
        for each in fields(objective)
        if each.name not in _OF_OBJECTIVE and getattr(objective, each.name) != each.default
    }
    shown = ", ".join(
        f"{n}={getattr(v, '__name__', type(v).__name__) if callable(v) else v}"
        for n, v in own.items()
    )
    return type(objective).__name__ + (f"({shown})" if shown else "")
