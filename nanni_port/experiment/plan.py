"""An evaluation as one `Fit` for each fold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Self

import numpy as np
import torch

from nanni_port.data.copies import Copies
from nanni_port.data.labels import encode, refuse
from nanni_port.data.spool import gather
from nanni_port.errors import InputError
from nanni_port.experiment.earlier_jobs import as_saved_earlier
from nanni_port.experiment.splits import Protocol, split_problems, split_set
from nanni_port.io.dataset import Dataset, Split
from nanni_port.io.sample_format import Reading
from nanni_port.model.cost import Workload
from nanni_port.model.fitting import Fit, read_for
from nanni_port.model.jobs import Job
from nanni_port.model.members import Member
from nanni_port.model.recipe import Recipe
from nanni_port.model.views import TestSet, TrainingSet, Views, data_digest
from nanni_port.store.files import digest
from nanni_port.store.stages import FolderStore

_CHUNK = 256


@dataclass(frozen=True, eq=False)
class Plan:
    """The set is read once. A fold is read again only if its training rows want other pixels."""

    recipe: Recipe
    members: Sequence[Member]
    data: Dataset
    reading: Reading
    copies: Copies
    protocol: Protocol
    only_folds: Sequence[int] = ()  # from 1; empty for all of them
    repeats: int = 1

    @classmethod
    def checked(
        cls,
        recipe: Recipe,
        members: Sequence[Member],
        data: Dataset,
        folds: int,
        as_published: bool = False,
    ) -> Self:
        """Read every image and split them, or refuse with all that is wrong.

        Unless it is split ``as_published``, the groups that the files show are kept whole.
        """
        reading = read_for(recipe, data.images, data.labels)
        data, copies, protocol = split_set(data, reading, folds, recipe.seed, as_published)
        problems = split_problems(data.labels, protocol.splits, *recipe.least_per_class)
        refuse("These classes cannot be learned", problems)
        if not all(len(test) for _, test in protocol.splits):
            raise InputError("A fold has no samples to test on.")
        return cls(recipe, members, data, reading, copies, protocol)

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
        return Views(self.reading.pixels)

    @cached_property
    def data_key(self) -> str:
        return data_digest(self.reading.pixels, self.codes)

    @cached_property
    def fits(self) -> dict[tuple[int, int], Fit]:
        """By fold and repeat, which both count from 1.

        A fold is seeded as ``train`` is. But as published, each of several has its own weights.
        """
        count = len(self.protocol.splits)
        are_apart = self.recipe.base.published and count > 1
        first = {fold: self._fit(*split) for fold, split in self.splits.items()}
        return {
            (fold, repeat + 1): replace(fit, draw=repeat * count + fold * are_apart)
            for repeat in range(self.repeats)
            for fold, fit in first.items()
        }

    def jobs(self, store: FolderStore | None = None) -> list[Job]:
        """A job that an earlier release saved or began in ``store`` keeps the key that it had."""
        jobs = []
        for (fold, repeat), fit in self.fits.items():
            label = {"fold": fold} | ({"repeat": repeat} if self.repeats > 1 else {})
            train, test = self.splits[fold]
            part = digest({"train": train, "test": test}, [self.data_key, fold])
            for job in (replace(each, label=label) for each in fit.jobs):
                if store and repeat == 1 and fit.data.views is self.views:
                    job = as_saved_earlier(job, self.recipe, part, store)
                jobs.append(job)
        return jobs

    def workload(self, device: torch.device) -> Workload:
        """Of the first fold."""
        return next(iter(self.fits.values())).workload(device)

    def _fit(self, train: np.ndarray, test: np.ndarray) -> Fit:
        codes, groups = self.codes, None if self.data.groups is None else self.data.groups[train]
        views, key, rows = self.views, self.data_key, (train, test)
        if not (own := self.reading.format_of_fold(train, test)):
            alone = read_for(self.recipe, self.data.images.take(train), self.data.labels[train])
            own, pixels = alone.format, alone.pixels
            chunks = (pixels[start : start + _CHUNK] for start in range(0, len(pixels), _CHUNK))
            tested = own.stream(self.data.images.take(test), _CHUNK)
            views = Views(gather(chain(chunks, tested), len(train) + len(test)))
            key = data_digest(views.pixels, codes[np.r_[train, test]])
            rows = np.arange(len(train)), len(train) + np.arange(len(test))
        return Fit(
            self.recipe,
            self.members,
            own,
            self.data.classes,
            TrainingSet(views, codes[train], rows[0]),
            digest({"train": train}, key),
            groups,
            TestSet(views, codes[test], rows[1]),
        )


def chosen_folds(only: Sequence[int], count: int) -> list[int]:
    """``only`` in order, or all of ``count`` folds if it is empty."""
    if wrong := [fold for fold in only if fold > count]:
        raise InputError(f"There is no fold {wrong[0]}: the folds run from 1 to {count}.")
    return sorted(set(only)) or list(range(1, count + 1))
