"""One member of one fit, as a chain of stages: network, prototypes, space, and head.

Each stage is kept under a key of its own settings and of the stages before it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
import torch

from nanni_port.engine.portable import REVISION
from nanni_port.engine.provenance import machine, short_digest
from nanni_port.model.inspection import nearest_of_doubtful, principal_plane
from nanni_port.model.members.base import Context, FittedMember, Member, Notes
from nanni_port.model.views import TestSet, TrainingSet
from nanni_port.networks.identity import described
from nanni_port.store.files import FORMAT, digest
from nanni_port.store.stages import Store
from nanni_port.store.weights import Arrays, prefixed, under

NONE = np.empty(0, int)


class Outcome(NamedTuple):
    """What a job found. With a test part, its scores there; otherwise the member's state."""

    arrays: Arrays
    notes: Notes


class Run(NamedTuple):
    """One training of a member, and the inner folds that its features are validated on."""

    member: Member
    held: np.ndarray = NONE  # rows that its network does not see
    folds: Sequence[np.ndarray] = ()


@dataclass(frozen=True, eq=False)
class Job:
    """``main`` gives the member. ``calibration`` are shorter runs that give only validation."""

    main: Run
    calibration: Sequence[Run]
    data: TrainingSet
    test: TestSet | None
    data_key: str
    seed: int
    draw: int = 0  # see `Context`
    keeps_scores: bool = False  # of the training set, which the fusion may need
    start: FittedMember | None = None
    label: dict[str, int] = field(default_factory=dict)  # its fold and repeat, from 1
    earlier_key: str | None = None  # under which an earlier release saved or began this job

    @property
    def member(self) -> Member:
        return self.main.member

    def __str__(self) -> str:
        return "".join(f"{what} {n}, " for what, n in self.label.items()) + str(self.member)

    @cached_property
    def key(self) -> str:
        runs = [(self.space_key(run), run.folds) for run in self.runs]
        return self.earlier_key or _key(runs, self.member.classifier, self.keeps_scores)

    @cached_property
    def stage_keys(self) -> set[str]:
        return {key(run) for run in self.runs for key in (self.network_key, self.space_key)}

    @property
    def runs(self) -> list[Run]:
        return [self.main, *self.calibration]

    def network_key(self, run: Run) -> str:
        circumstances = self.data_key, self.seed, self.draw, run.held, REVISION, FORMAT
        return self.earlier_key or _key(run.member.training, circumstances)

    def space_key(self, run: Run) -> str:
        rows = self.test and self.test.rows
        return _key(self.network_key(run), replace(run.member, classifier=None), rows)

    def run(self, store: Store, device: torch.device) -> Outcome:
        started, classifier, codes = perf_counter(), self.member.classifier, self.data.codes
        arrays, notes = self._space(self.main, store, device)
        features, unseen = arrays.pop("features"), arrays.pop("test_features", None)
        validated = self._validated(self.main, features)
        for run in self.calibration:
            validated += self._validated(run, self._space(run, store, device)[0]["features"])
        if validated:
            rows, scores = map(np.concatenate, zip(*validated, strict=True))
            arrays |= {"held_out_rows": rows, "held_out_scores": scores}

        fitted, digests = classifier and classifier.fit(features, codes), notes["digests"]
        if fitted:
            digests["head"] = short_digest(*fitted.to_arrays().values())
        if self.keeps_scores:
            arrays["scores"] = fitted.scores(features) if fitted else features
        if unseen is not None:
            arrays["test_scores"] = scores = fitted.scores(unseen) if fitted else unseen
            digests["test scores"] = short_digest(scores)
            assert self.test
            nearest = nearest_of_doubtful(features, codes, unseen, scores, self.test.truth)
            arrays["nearest"] = np.where(nearest < 0, -1, self.data.rows[nearest])
            if "pictures" in arrays:
                arrays["map"] = principal_plane(unseen)
        elif fitted:
            arrays |= prefixed("state", fitted.to_arrays())
            arrays["state/probe/head"] = fitted.scores(arrays["state/probe/space"])
        if classifier and not classifier.is_portable:
            notes["arithmetic"] = None
        notes["stages"]["head"] = [machine(device)]
        return Outcome(arrays, notes | {"seconds": perf_counter() - started})

    def _validated(self, run: Run, features: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each fold's rows, and their scores by a classifier that was fitted on the others."""
        classifier, codes, found = run.member.classifier, self.data.codes, []
        for held in run.folds:
            scores = features[held]
            if classifier:
                others = np.delete(np.arange(len(codes)), held)
                scores = classifier.fit(features, codes, others).scores(scores)
            found.append((held, scores))
        return found

    def _space(self, run: Run, store: Store, device: torch.device) -> tuple[Arrays, Notes]:
        """The features of the samples, and all else that needs the member's network."""
        if saved := store.load_space(self.space_key(run)):
            return saved
        here, trainers = machine(device), list[Notes]()

        def checkpoint(attempt: int) -> Any:
            return store.checkpoint(self.network_key(run), attempt, here, trainers)

        context = Context(self.seed, device, self.draw, checkpoint, self.start)
        fitted, features, pictures = run.member.learn(self.data, run.held, context)
        arrays, notes = {"features": features, "losses": fitted.losses}, fitted.notes
        if run is self.main and self.test:
            arrays["test_features"] = unseen = fitted.features(self.test)
            arrays["novelty"] = fitted.novelty(unseen)
            arrays |= {} if pictures is None else {"pictures": pictures}
        elif run is self.main:
            fitted.probed = fitted.probe()
            state, notes = fitted.state()
            arrays |= prefixed("state", state)
        stages = {"network": trainers or [here]} if run.member.trains else {}
        notes = {"arithmetic": None} | notes | {"stages": stages | {"space": [here]}}
        notes["digests"] = notes.get("digests", {}) | {"space": short_digest(features)}
        store.keep_space(self.space_key(run), (arrays, notes))
        return arrays, notes


def state_in(outcome: Outcome) -> tuple[Arrays, Notes]:
    """The stored form of the member that a job with no test part fitted."""
    first = next(iter(outcome.notes["stages"].values()))
    return under("state", outcome.arrays), outcome.notes | {"machine": first[-1]}


def _key(*settings: Any) -> str:
    return digest({}, described(settings))[:24]
