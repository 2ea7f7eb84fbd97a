"""A Siamese member: a twin network, its prototypes, and a classifier on the space they span."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch

from nanni_port.compat.imresize import imresize
from nanni_port.compat.random import Stream
from nanni_port.engine.devices import check_fits, storage_dtype
from nanni_port.engine.network import Network
from nanni_port.engine.projection import describe
from nanni_port.engine.provenance import short_digest
from nanni_port.model.convergence import find_fault
from nanni_port.model.cost import TIMED_ITERATIONS, Cost, Workload, iteration_seconds, seconds_of
from nanni_port.model.members.base import Context, Features, Member, trial_batch
from nanni_port.model.members.fitted_siamese import FittedSiamese
from nanni_port.model.novelty import prototype_span
from nanni_port.model.space import Space
from nanni_port.model.views import Part, TrainingSet, random_training_set
from nanni_port.networks.normalised import Normalised
from nanni_port.networks.registry import Architecture, find_network
from nanni_port.networks.toolbox import INPUT_SIZE
from nanni_port.store.weights import state_of
from nanni_port.toolbox.predict_siamese_pre_calculate import predict_siamese_pre_calculate
from nanni_port.toolbox.stacks import as_batch, from_batch
from nanni_port.training import BalancedBatches, Prototypes
from nanni_port.training.objective import Attempt, Learned, Objective
from nanni_port.training.prototypes import PICTURED_CLASSES

_USUAL_SAMPLES, _GROWTH = 1000, 0.4  # iterations grow as this power of the samples
_PICTURE_SIZE = (64, 64)
_TIMED_BATCH, _TIMED_IMAGES = 48, 40


@dataclass(frozen=True)
class SiameseMember(Member):
    """A dissimilarity space and its classifier. It also takes `Member`'s parameters.

    Parameters
    ----------
    network : anything that ``networks=`` takes one of
    input : "raw" or "hasc"
    objective : nanni_port.training.Objective
    prototypes : nanni_port.training.Prototypes
    precision : str
    most_read : int or None
        Of more prototypes than this, the classifier reads so many, evenly spread. That keeps the
        time in proportion to the classes. ``transform`` gives them all.
    attempts : int
        How often a network that does not converge is trained.
    grows : bool
        Whether the network and the number of samples set the iterations.
    """

    family = "Siamese members"
    trains = True

    network: Any
    input: str = "raw"
    objective: Objective = BalancedBatches()  # noqa: RUF009
    prototypes: Prototypes = Prototypes(15)  # noqa: RUF009
    precision: str = "auto"
    most_read: int | None = 1024
    attempts: int = 3
    grows: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "network", find_network(self.network))

    @property
    def row(self) -> str:
        return f"{self.network.name} {self.input}"

    @property
    def kind(self) -> str:
        return f"{self.network.design or self.network.name} {self.input}"

    @property
    def prior(self) -> float:
        return self.network.prior

    def __str__(self) -> str:
        return f"{self.row} k={self.prototypes.k}"

    @property
    def least_per_class(self) -> tuple[int, str]:
        least = self.objective.least_per_class(self.prototypes)
        return (least, f"k = {least}") if least > 2 else super().least_per_class

    @property
    def least_to_train(self) -> int:
        return self.objective.least_per_class(Prototypes(1))

    @property
    def code(self) -> dict[str, Architecture]:
        return {self.network.name: self.network}

    @property
    def training(self) -> Any:
        """An objective of the user's own may train with the prototypes. Ours do not."""
        is_ours = type(self.objective).learn.__module__.startswith("nanni_port.")
        chosen = self.prototypes.k if is_ours else self.prototypes
        return self.network, self.input, self.objective, self.precision, chosen

    @property
    def trial(self) -> "SiameseMember":
        return replace(self, input="raw", prototypes=Prototypes(1))

    def resolved(self, samples: int, channels: int) -> Self:
        objective = self.objective.resolved(lambda: self._layout(channels))
        if self.grows:
            iterations = self.network.iterations * (samples / _USUAL_SAMPLES) ** _GROWTH
            objective = replace(objective, iterations=math.ceil(iterations))
        return replace(self, objective=objective, grows=False)

    def shortened(self, share: float) -> Self:
        iterations = math.ceil(share * self.objective.iterations)
        return replace(self, objective=replace(self.objective, iterations=iterations), attempts=1)

    def width(self, workload: Workload) -> int:
        prototypes = min(self.prototypes.k * workload.classes, workload.train)
        read = min(prototypes, self.most_read or prototypes)
        return read + self._layout(workload.channels).statistics

    def check(self, workload: Workload) -> None:
        device, layout = workload.device, self._layout(workload.channels)
        copies = 4 if self.objective.iterations else 1  # with gradients and Adam's two averages
        self.objective.check(layout, device)
        check_fits(f"{self.network.name}'s weights", copies * self._bytes(layout, device), device)
        data = random_training_set(4, workload.channels)
        self._try(data, min(self.objective.iterations, 1), 2, device)

    def cost(self, workload: Workload) -> Cost:
        """An iteration's time is taken as a line in its images, through two smaller batches."""
        objective = self.resolved(workload.train, workload.channels).objective
        device, layout = workload.device, self._layout(workload.channels)
        batch, count = objective.batch_size, min(workload.train, 4 * objective.batch_size)
        if device.type == "cpu":  # a GPU needs the whole batch to reach its speed
            batch, count = min(batch, _TIMED_BATCH), min(count, _TIMED_IMAGES)
        data = random_training_set(max(4, count), workload.channels)

        def timed(size: int) -> tuple[float, float, Space]:
            images = replace(objective, batch_size=size).images_per_iteration(layout, len(data))
            return images, *iteration_seconds(
                lambda: self._try(data, TIMED_ITERATIONS, size, device), device
            )

        images, iteration, space = timed(batch)
        more = objective.images_per_iteration(layout, workload.train) - images
        if more > 1 and batch > 2:
            fewer, shorter, _ = timed(2)
            iteration += more * max(iteration - shorter, 0) / (images - fewer)
        few = Part(data.views, np.arange(min(len(data), 16)))
        each = seconds_of(lambda: space.features(few)) / len(few)
        return workload.cost(objective.iterations * iteration, each, self._bytes(layout, device))

    def learn(self, data: TrainingSet, held: np.ndarray, context: Context) -> Features:
        if isinstance(context.start, FittedSiamese):
            return self._on_network_of(context.start, data)
        kept, seeds = np.delete(np.arange(len(data)), held), []
        for number in range(self.attempts):
            seeds.append(seed := self.seed(context, number))
            attempt = Attempt(seed, context.device, self.precision, context.checkpoints(number))
            learned, space = self._learn(data.without(held), attempt)
            if (described := learned.embeddings) is None:
                features = space.features(data)
            else:
                if len(held):
                    unseen = space.images(Part(data.views, data.rows[held]))
                    places = held - np.arange(len(held))
                    described = np.insert(described, places, describe(space.network, unseen), 0)
                features = space.features_of(described)
            if not (
                fault := find_fault(learned.losses, learned.chance, space.within(features)[kept])
            ):
                break
        span = prototype_span(space.within(features)[held])
        if len(held) and described is not None:  # the held-out samples give prototypes too
            del features
            space = self._with_prototypes(space, described, data, seeds[-1])
            features = space.features_of(described)
        fitted = FittedSiamese(
            name=str(self),
            seeds=seeds,
            losses=np.array(learned.losses),
            fault=fault,
            architecture=self.network.name,
            is_custom=self.network.code is not None,
            space=space,
            span=span,
            provenance={
                "arithmetic": space.network.arithmetic if self.prototypes.is_portable else None,
                "digests": _digests(space),
            },
        )
        return Features(fitted, features, _thumbnails(learned.pictures[:PICTURED_CLASSES]))

    def _on_network_of(self, start: FittedSiamese, data: TrainingSet) -> Features:
        """New prototypes on a trained network, of the sort that its objective finds."""
        space, seed = replace(start.space, most_read=self.most_read), start.seeds[-1]
        if isinstance(space.network, Normalised):
            described = describe(space.network, space.images(data))
            space = self._with_prototypes(space, described, data, seed)
            features = space.features_of(described)
        else:
            clusterer, k = self.prototypes.among_images(space.images(data), data.codes, {})
            centroids = clusterer.centroids(k, Stream(seed))
            cells = predict_siamese_pre_calculate(space.network, centroids)
            space = replace(space, prototypes=np.hstack(cells))
            features = space.features(data)
        fresh = replace(start, space=space, classifier=None, probed={}, provenance={})
        fresh.provenance["digests"] = _digests(space)
        return Features(fresh, features)

    def _with_prototypes(
        self, space: Space, described: np.ndarray, data: TrainingSet, seed: int
    ) -> Space:
        embeddings = described[:, : space.network.features]
        centres = self.prototypes.among_embeddings(embeddings, data.codes, Stream(seed))[0]
        return replace(space, prototypes=centres)

    def _learn(self, data: TrainingSet, attempt: Attempt) -> tuple[Learned, Space]:
        examples = data.examples(self.input, self._layout(data.channels).input_shape[1])
        prototypes, smallest = self.prototypes, int(np.bincount(data.codes).min())
        if self.objective.least_per_class(prototypes) > smallest:  # once a fold is held out
            prototypes = replace(prototypes, k=smallest)
        learned = self.objective.learn(self.network, examples, prototypes, attempt)
        found = learned.network, self.input, learned.head, learned.prototypes
        return learned, Space(*found, self.most_read)

    def _try(self, data: TrainingSet, iterations: int, batch: int, device: torch.device) -> Space:
        short = replace(self.objective, iterations=iterations, batch_size=batch)
        plain = replace(self.trial, objective=short)
        with trial_batch(self.network.name):
            return plain._learn(data, Attempt(0, device, self.precision))[1]

    def _layout(self, channels: int) -> Network:
        return self.network.without_weights((channels, *INPUT_SIZE))

    def _bytes(self, layout: Network, device: torch.device) -> int:
        itemsize = storage_dtype(self.precision, device).itemsize
        return itemsize * sum(p.numel() for p in layout.parameters())


def _digests(space: Space) -> dict[str, str]:
    network = space.network
    weights = dict(network.digests) or {"weights": short_digest(*state_of(network).values())}
    return weights | {"prototypes": short_digest(space.prototypes.T)}


def _thumbnails(cells: list[np.ndarray]) -> np.ndarray:
    count = min(map(len, cells))
    small = [as_batch(imresize(from_batch(images[:count]), _PICTURE_SIZE)) for images in cells]
    return np.array(small, np.float32)
