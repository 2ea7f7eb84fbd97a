"""From labelled images to an ensemble: the one fit that commands and estimators share."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import torch

from nanni_port.data.copies import Copies, find_copies
from nanni_port.data.labels import class_problems, encode
from nanni_port.errors import InputError
from nanni_port.io.images import AnyImages
from nanni_port.io.sample_format import SampleFormat, read_training_set
from nanni_port.model.cost import Cost, Workload
from nanni_port.model.ensemble import Ensemble, restore_member
from nanni_port.model.familiarity import Familiarity
from nanni_port.model.fusion import calibrated
from nanni_port.model.keys import checkpoints_in, data_key, discard_checkpoints, work_key
from nanni_port.model.member import Fitted, Fitting, Loading, Member, fit_member
from nanni_port.model.recipe import Recipe
from nanni_port.model.views import TrainingSet, Views
from nanni_port.progress import quiet, stage
from nanni_port.store.files import digest, load_arrays, save_arrays
from nanni_port.store.weights import Arrays, prefixed, under

_KIND = "member"


@dataclass(frozen=True, eq=False)
class Fit:
    """A training set that has been read, and members that have each passed a trial batch."""

    recipe: Recipe
    device: torch.device
    sample_format: SampleFormat
    pixels: np.ndarray
    copies: Copies
    groups: np.ndarray | None
    classes: np.ndarray
    codes: np.ndarray
    space_only: bool

    @classmethod
    def prepare(
        cls,
        images: AnyImages,
        labels: np.ndarray,
        groups: np.ndarray | None,
        recipe: Recipe,
        device: torch.device,
        space_only: bool = False,
    ) -> Self:
        """Make every check, and train nothing. With ``space_only``, no classifier is fitted."""
        if space_only and not recipe.siamese_members:
            raise InputError("A dissimilarity space needs at least one network.")
        problems = class_problems(labels, *recipe.least_per_class)
        reading = read_training_set(images, problems)
        sample_format, pixels = reading.format, reading.pixels
        members = recipe.siamese_members if space_only else recipe.members
        check_members(members, sample_format.channels, device)
        samples = sample_format, pixels, find_copies(pixels), groups
        return cls(recipe, device, *samples, *encode(labels), space_only)

    @cached_property
    def members(self) -> list[Member]:
        """All that is trained: the ensemble's members, and then their rehearsals."""
        if self.space_only:
            return [replace(member, svm=None) for member in self.recipe.siamese_members]
        return self.recipe.members + self.recipe.rehearsals

    @property
    def workload(self) -> Workload:
        channels = self.sample_format.channels
        return Workload(channels, len(self.classes), len(self.codes), 0, self.device)

    @property
    def key(self) -> str:
        """A hash of the data and of every member."""
        return digest({}, self._keys)[:32]

    def run(self, folder: Path | None = None) -> Ensemble:
        """With a ``folder``, checkpoints and finished members are kept there and resumed."""
        data = TrainingSet(Views(self.pixels, self.copies.linked_with(self.groups)), self.codes)
        recipe, fitted, records = self.recipe, [], []
        with stage("Members", len(self.members)) as advance:
            for number, member in enumerate(self.members):
                if folder:
                    result, record = self._resume(member, data, folder, self._keys[number])
                else:
                    result, record = _fit(member, data, Fitting(recipe.seed, self.device))
                fitted.append(result)
                records.append(record)
                advance(1)
        fusion = None
        if not self.space_only:
            count = len(recipe.members)
            fusion = recipe.fuse(recipe.members, records[:count], self.codes)
            if recipe.rehearsals:
                rehearsed = recipe.rehearsals, records[count:]
                fusion = calibrated(fusion, recipe.members, *rehearsed, self.codes)
            del fitted[count:]
        return Ensemble(
            recipe.settings,
            recipe.overrides,
            self.classes,
            len(self.codes),
            self.sample_format,
            fitted,
            fusion,
            Familiarity.fit(data.statistics(), data.slices),
            self.copies.fingerprints,
        )

    @cached_property
    def _keys(self) -> list[str]:
        data = data_key(self.pixels, self.codes)
        return [work_key(m, self.recipe.seed, data, self.groups) for m in self.members]

    def _resume(
        self, member: Member, data: TrainingSet, folder: Path, key: str
    ) -> tuple[Fitted, Arrays]:
        if (path := folder / f"{key}.member").exists():
            arrays, notes = load_arrays(path, _KIND)
            modules = {network.name: network for network in self.recipe.networks}
            fitted = restore_member(arrays, notes, Loading(data.channels, self.device, modules))
            record = under("record", arrays)
        else:
            fitting = Fitting(
                self.recipe.seed, self.device, checkpoints=checkpoints_in(folder, key)
            )
            fitted, record = _fit(member, data, fitting)
            arrays, notes = fitted.state()
            save_arrays(path, _KIND, arrays | prefixed("record", record), notes)
        discard_checkpoints(folder, key)
        return fitted, record


def _fit(member: Member, data: TrainingSet, fitting: Fitting) -> tuple[Fitted, Arrays]:
    """Keeps only what the fusion needs of the record."""
    fitted, record = fit_member(member, data, fitting)
    return fitted, {name: record[name] for name in record.keys() - {"pictures", "features"}}


def check_members(members: Iterable[Member], channels: int, device: torch.device) -> None:
    """Try one batch through every network, so that none fails after others have trained."""
    with quiet():
        for member in dict.fromkeys(member.trial for member in members):
            member.check(channels, device)


def costs_of(members: Iterable[Member], workload: Workload) -> Iterator[Cost]:
    """The cost of each, as it is known. Members that differ only in k or input are timed once."""
    of_trial: dict[Member, Cost] = {}
    for trial in (member.trial for member in members):
        if trial not in of_trial:
            with quiet():
                of_trial[trial] = trial.cost(workload)
        yield of_trial[trial]
        if of_trial[trial].is_shared:
            of_trial[trial] = Cost(0.0)
