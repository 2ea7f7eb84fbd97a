"""From labelled images to an ensemble: the one fit of ``train``, each fold and the estimators."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import torch

from nanni_port.data.copies import Copies, find_copies
from nanni_port.data.labels import check_class_sizes, class_problems, encode
from nanni_port.errors import InputError, one_of
from nanni_port.io.images import AnyImages, as_images
from nanni_port.io.sample_format import Reading, SampleFormat, read_training_set
from nanni_port.model.calibration import Validation
from nanni_port.model.cost import Workload
from nanni_port.model.ensemble import Ensemble
from nanni_port.model.families import Families, find_families
from nanni_port.model.fusion import Fusion, is_mixed, plain_sum, weighted_by_validation
from nanni_port.model.inner_folds import InnerFolds, inner_folds, leaving
from nanni_port.model.jobs import NONE, Job, Outcome, Run, state_in
from nanni_port.model.members.base import FittedMember, Loading, Member
from nanni_port.model.novelty import Novelty
from nanni_port.model.recipe import Recipe
from nanni_port.model.seen import Seen
from nanni_port.model.views import TestSet, TrainingSet, Views, data_digest
from nanni_port.store.files import digest


def read_for(recipe: Recipe, images: AnyImages, labels: np.ndarray) -> Reading:
    """Read a training set as ``recipe`` wants it, or refuse with all that is wrong."""
    problems = class_problems(labels, *recipe.least_per_class)
    return read_training_set(images, problems, recipe.base.published)


@dataclass(frozen=True, eq=False)
class Fit:
    """A recipe on a training set that has been read. It trains nothing itself: its `jobs` do.

    Attributes
    ----------
    data_key : str
        A digest of the training set.
    test : TestSet or None
        If given, the jobs score it and keep no weights.
    start : Ensemble or None
        An earlier model, whose networks are kept.
    families : Families
        How the groups follow from the files, and what to tell the user of them.
    """

    recipe: Recipe
    members: Sequence[Member]
    sample_format: SampleFormat
    classes: np.ndarray
    data: TrainingSet
    data_key: str
    groups: np.ndarray | None = None
    test: TestSet | None = None
    draw: int = 0
    start: Ensemble | None = None
    families: Families = Families()  # noqa: RUF009

    @classmethod
    def prepare(
        cls,
        images: AnyImages,
        labels: np.ndarray,
        groups: np.ndarray | None,
        recipe: Recipe,
        space_only: bool = False,
        start: Ensemble | None = None,
    ) -> Self:
        """With ``space_only``, the Siamese members alone are fitted, with no classifier."""
        members = recipe.members
        if space_only:
            members = [replace(member, classifier=None) for member in recipe.siamese_members]
            if not members:
                raise InputError("A dissimilarity space needs at least one network.")
        (classes, codes), families = encode(labels), Families()
        if start:
            check_class_sizes(labels, *recipe.least_per_class)
            sample_format, pixels = start.sample_format, start.pixels_of(images)
            families = Families(start.group_rule, start.groups_of(as_images(images)))
        else:
            reading = read_for(recipe, images, labels)
            sample_format, pixels = reading.format, reading.pixels
            families = find_families(reading, codes, groups)
        groups = families.groups if groups is None else groups
        data, key = TrainingSet(Views(pixels), codes), data_digest(pixels, codes)
        if start:
            key = digest({}, [key, [digest(*fitted.state()) for fitted in start.members]])
        recipe = replace(recipe, fusion=None) if space_only else recipe
        return cls(
            recipe,
            members,
            sample_format,
            classes,
            data,
            key,
            groups,
            start=start,
            families=families,
        )

    @cached_property
    def copies(self) -> Copies:
        return find_copies(self.data.images(), self.data.codes)

    @cached_property
    def merged_groups(self) -> np.ndarray:
        """One number for the samples that no inner fold may part: a group, with its copies."""
        return self.copies.linked_with(self.groups)

    @cached_property
    def folds(self) -> InnerFolds:
        return inner_folds(self.data.codes, self.merged_groups)

    def workload(self, device: torch.device) -> Workload:
        sizes = self.data.channels, len(self.classes), len(self.data), len(self.test or ())
        return Workload(*sizes, device, self.recipe.calibration(self.folds.one_suffices))

    @cached_property
    def jobs(self) -> list[Job]:
        """One for each member."""
        _ = self._wanted  # refused now, and not after the training
        keeps_scores = self.recipe.fusion == "sum" and is_mixed(self.members)
        starts = {fitted.name: fitted for fitted in self.start.members} if self.start else {}
        shared = self.data, self.test, self.data_key, self.recipe.seed, self.draw, keeps_scores
        jobs = []
        for member in self.members:
            main, calibration = self._runs(member)
            jobs.append(Job(main, calibration, *shared, start=starts.get(str(member))))
        return jobs

    def fusion(self, outcomes: Mapping[Member, Outcome]) -> Fusion:
        """Of these members, by the recipe's rule."""
        members, records = list(outcomes), [each.arrays for each in outcomes.values()]
        earlier = None
        if self.start and (old := self.start.fusion) and old.temperature:
            earlier = old.weights / old.temperature
        balanced = self.recipe.class_weight == "balanced"
        validation = Validation.of(records, self.data.codes, self.merged_groups, balanced, earlier)
        if self.recipe.fusion == "weighted":
            fusion = weighted_by_validation(members, validation)
        else:
            training = [record["scores"] for record in records] if is_mixed(members) else []
            fusion = plain_sum(members, training, validation)
        return fusion.favouring(*self._wanted, validation) if self._wanted else fusion

    @cached_property
    def _wanted(self) -> tuple[int, float] | None:
        """The class of the recipe's sensitivity, and that share."""
        if not self.recipe.sensitivity:
            return None
        (name, share), names = self.recipe.sensitivity, self.classes.astype(str).tolist()
        one_of("class", name, names)
        return names.index(name), share

    @cached_property
    def novelty(self) -> Novelty:
        return Novelty.fit(self.data.textures(), self.merged_groups)

    def ensemble(self, outcomes: Mapping[Job, Outcome], device: torch.device) -> Ensemble:
        """The model, from the outcomes of the `jobs`."""
        code = {name: each for member in self.members for name, each in member.code.items()}
        loading = Loading(self.data.channels, device, code)
        own = {job.member: outcomes[job] for job in self.jobs}
        by_networks = np.ones(len(self.data), bool)
        if self.start:
            by_networks[:] = False
        elif trained := [job.main.held for job in self.jobs if job.member.trains]:
            by_networks[trained[0]] = not all(np.array_equal(trained[0], each) for each in trained)
        seen = Seen.of(self.copies.fingerprints, by_networks, self.groups)
        return Ensemble(
            self.recipe.settings,
            self.recipe.overrides,
            self.classes,
            len(self.data),
            self.sample_format,
            [FittedMember.restore(*state_in(each), loading) for each in own.values()],
            self.fusion(own) if self.recipe.fusion else None,
            self.novelty,
            seen.after(self.start.seen) if self.start and self.start.seen else seen,
            None if self.start else self.data_key,
            self.families.rule,
        )

    def _runs(self, member: Member) -> tuple[Run, list[Run]]:
        """How a member is trained, and how it gets out-of-fold scores."""
        member = member.resolved(len(self.data), self.data.channels)
        if not self.recipe.fusion:
            return Run(member), []
        if self.start:
            return Run(member, NONE, self._unseen_folds), []
        if not member.trains:
            return Run(member, NONE, self.folds.held), []
        runs, share = self.recipe.calibration(self.folds.one_suffices)
        folds = [leaving(self.data.codes, rows, member.least_to_train) for rows in self.folds.held]
        if not runs:
            return Run(member, folds[0], folds[:1]), []
        short = member.shortened(share)
        return Run(member), [Run(short, rows, [rows]) for rows in folds[:runs] if len(rows)]

    @cached_property
    def _unseen_folds(self) -> list[np.ndarray]:
        """Thirds of the samples that the kept networks never saw, nor any of their group."""
        assert self.start
        groups = self.merged_groups
        is_seen = self.start.seen_by_networks(self.data.images(), self.groups)
        is_new = ~np.isin(groups, groups[is_seen])
        thirds = inner_folds(self.data.codes, groups, in_thirds=True).held
        return [new for rows in thirds if len(new := rows[is_new[rows]])]
