"""Run one job, and keep what it found: scores and curves, but no weights."""

from collections.abc import Iterator
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from nanni_port.engine.devices import device_name, resolve_device
from nanni_port.engine.provenance import machine
from nanni_port.experiment.plan import JOBS, Job, Plan
from nanni_port.model.keys import checkpoints_in, discard_checkpoints
from nanni_port.model.member import Fitting, fit_member
from nanni_port.model.views import Part, TrainingSet
from nanni_port.store.files import load_arrays, save_arrays
from nanni_port.store.weights import Arrays
from nanni_port.toolbox.separate_classes_idx import class_members

_KIND = "job"


class Outcome(NamedTuple):
    arrays: Arrays  # what `Member.fit` records, the losses, and what was found of the test set
    notes: dict[str, Any]


class Runner:
    """Runs the jobs of one plan, which share its views and, within a fold, its Gram matrices."""

    def __init__(self, plan: Plan, folder: Path) -> None:
        self.seed, self.views, self.codes = plan.recipe.seed, plan.views, plan.codes
        self.splits, self.folder = plan.splits, folder.absolute() / JOBS
        self._training: dict[int, TrainingSet] = {}

    def run(self, job: Job, device: str) -> Outcome:
        started, (train, test) = perf_counter(), self.splits[job.fold]
        if job.fold not in self._training:
            self._training = {job.fold: TrainingSet(self.views, self.codes, train)}
        fitting = Fitting(self.seed, resolve_device(device), job.fold)
        # A worker on another machine may not see the run folder; it then keeps no checkpoints.
        if self.folder.is_dir():
            fitting = fitting._replace(checkpoints=checkpoints_in(self.folder, job.key))
        fitted, arrays = fit_member(job.member, self._training[job.fold], fitting)
        features = fitted.features(Part(self.views, test))
        arrays |= {"test_scores": fitted.scores(features), "losses": fitted.losses}
        fitted.add_digest("test scores", arrays["test_scores"])
        arrays["remoteness"] = fitted.remoteness(features)
        arrays["nearest"] = train[_nearest(arrays.pop("features"), self.codes[train], features)]
        if len(fitted.prototypes):
            arrays["map"] = _principal_plane(features)
        timing = {"seconds": perf_counter() - started, "device": device_name(fitting.device)}
        return Outcome(arrays, fitted.notes | timing | {"machine": machine(fitting.device)})

    def run_all(self, jobs: list[Job], device: str) -> Iterator[tuple[Job, Outcome]]:
        return ((job, self.run(job, device)) for job in jobs)


def is_done(folder: Path, job: Job) -> bool:
    return _path(folder, job).exists()


def load_outcome(folder: Path, job: Job) -> Outcome:
    return Outcome(*load_arrays(_path(folder, job), _KIND))


def save_outcome(folder: Path, job: Job, outcome: Outcome) -> None:
    save_arrays(_path(folder, job), _KIND, *outcome)
    discard_checkpoints(folder / JOBS, job.key)


def _path(folder: Path, job: Job) -> Path:
    return folder / JOBS / f"{job.key}.safetensors"


def _nearest(training: np.ndarray, codes: np.ndarray, test: np.ndarray) -> np.ndarray:
    """Test samples × classes: the nearest training row of each class, by standardised features."""
    from sklearn.metrics import pairwise_distances_argmin

    deviation = training.std(axis=0) + 1e-9
    training, test = training / deviation, test / deviation
    nearest = [
        rows[pairwise_distances_argmin(test, training[rows])] for rows in class_members(codes)
    ]
    return np.column_stack(nearest)


def _principal_plane(features: np.ndarray) -> np.ndarray:
    from sklearn.decomposition import PCA

    if min(features.shape) < 2 or not np.ptp(features, axis=0).any():
        return np.zeros((len(features), 2))
    return PCA(2, svd_solver="randomized", random_state=0).fit_transform(features)
