"""An evaluation as a list of jobs: one for each fold and member."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import torch

from nanni_port.data.copies import Copies, find_copies
from nanni_port.data.labels import class_problems, encode, refuse
from nanni_port.errors import InputError
from nanni_port.experiment.splits import Protocol, make_protocol, split_problems
from nanni_port.io.dataset import Dataset, Split
from nanni_port.io.sample_format import SampleFormat, read_training_set
from nanni_port.model import format1
from nanni_port.model.cost import Workload
from nanni_port.model.keys import data_key, work_key
from nanni_port.model.member import Member
from nanni_port.model.recipe import Recipe
from nanni_port.model.views import Views
from nanni_port.store.files import digest

JOBS = "jobs"


class Job(NamedTuple):
    fold: int  # from 1
    member: Member
    key: str

    def __str__(self) -> str:
        return f"fold {self.fold}, {self.member}"


@dataclass(frozen=True, eq=False)
class Plan:
    recipe: Recipe
    members: Sequence[Member]
    data: Dataset
    sample_format: SampleFormat
    pixels: np.ndarray
    copies: Copies
    protocol: Protocol
    only_folds: Sequence[int] = ()  # from 1; empty for all of them

    @classmethod
    def checked(cls, recipe: Recipe, members: Sequence[Member], data: Dataset, folds: int) -> Self:
        """Read every image and split them, or refuse with all that is wrong."""
        problems = class_problems(data.labels, *recipe.least_per_class)
        reading = read_training_set(data.images, problems)
        sample_format, pixels = reading.format, reading.pixels
        copies = find_copies(pixels)
        protocol = make_protocol(data, copies, folds, recipe.seed)
        problems = split_problems(data.labels, protocol.splits, *recipe.least_per_class)
        refuse("These classes cannot be learned", problems)
        if not all(len(test) for _, test in protocol.splits):
            raise InputError("A fold has no samples to test on.")
        return cls(recipe, members, data, sample_format, pixels, copies, protocol)

    @cached_property
    def splits(self) -> dict[int, Split]:
        """The training and test rows of each fold that is to run, by its number from 1."""
        splits = self.protocol.splits
        return {fold: splits[fold - 1] for fold in chosen_folds(self.only_folds, len(splits))}

    @property
    def description(self) -> str:
        """How the data is split."""
        if len(self.splits) == len(self.protocol.splits):
            return self.protocol.description
        folds = ", ".join(map(str, self.splits))
        return f"fold{'s' * (len(self.splits) > 1)} {folds} of {self.protocol.description}"

    @cached_property
    def codes(self) -> np.ndarray:
        return encode(self.data.labels)[1]

    @cached_property
    def views(self) -> Views:
        return Views(self.pixels, self.copies.linked_with(self.data.groups))

    @cached_property
    def data_key(self) -> str:
        return data_key(self.pixels, self.codes)

    def jobs(self, folder: Path) -> list[Job]:
        """A job that release 0.1.0 began in the run ``folder`` keeps the key that it had."""
        jobs = []
        for fold, (train, test) in self.splits.items():
            part = digest({"train": train, "test": test}, [self.data_key, fold])
            for member in self.members:
                old = format1.saved_key(folder / JOBS, member, self.recipe, part)
                key = old or work_key(member, self.recipe.seed, part, self.data.groups)
                jobs.append(Job(fold, member, key))
        return jobs

    def workload(self, device: torch.device) -> Workload:
        """Of an average fold."""
        sizes = np.mean([list(map(len, split)) for split in self.splits.values()], axis=0)
        train, test = sizes.round().astype(int).tolist()
        return Workload(self.sample_format.channels, len(self.data.classes), train, test, device)


def chosen_folds(only: Sequence[int], count: int) -> list[int]:
    """``only`` in order, or all of ``count`` folds if it is empty."""
    if wrong := [fold for fold in only if fold > count]:
        raise InputError(f"There is no fold {wrong[0]}: the folds run from 1 to {count}.")
    return sorted(set(only)) or list(range(1, count + 1))
