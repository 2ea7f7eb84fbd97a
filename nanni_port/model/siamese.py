"""A Siamese member: a twin network, its prototypes, and SVMs on the space that they span."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch

from nanni_port.compat.imresize import imresize
from nanni_port.compat.random import Stream
from nanni_port.engine.devices import check_fits, storage_dtype
from nanni_port.engine.network import Network
from nanni_port.engine.projection import describe
from nanni_port.model.convergence import find_fault
from nanni_port.model.cost import TIMED_ITERATIONS, Cost, Workload, iteration_seconds, seconds_of
from nanni_port.model.evidence import joined_evidence
from nanni_port.model.familiarity import prototype_span
from nanni_port.model.fitted_siamese import FittedSiamese
from nanni_port.model.member import Fitted, Fitting, Member, trial_batch
from nanni_port.model.slices import HELD_OUT
from nanni_port.model.space import Space
from nanni_port.model.svm import SvmSettings, UnitRangeSvm
from nanni_port.model.views import TrainingSet, random_training_set
from nanni_port.networks.registry import Architecture
from nanni_port.networks.toolbox import INPUT_SIZE
from nanni_port.store.weights import Arrays
from nanni_port.toolbox.clustering import NOT_PORTABLE
from nanni_port.toolbox.stacks import as_batch, from_batch
from nanni_port.training.objective import Attempt, Learned, Objective
from nanni_port.training.prototypes import Prototypes

ATTEMPTS = 3
_CAN_SPARE = 16  # samples in a typical class
_MOST_SPARED = 0.22  # of the samples; a slice is usually an eighth
_REHEARSAL = 0.25  # of the iterations
_USUAL_SAMPLES, _GROWTH = 1000, 0.4  # iterations grow as this power of the samples
_PICTURE_SIZE, _PICTURED_CLASSES = (64, 64), 20
_TIMED_BATCH, _TIMED_IMAGES = 48, 40


@dataclass(frozen=True)
class SiameseMember(Member):
    """With no ``svm``, only its space is fitted.

    If it ``grows``, the objective's iterations are for 1,000 samples, and follow their number.
    """

    family = "Siamese members"

    network: Architecture
    input: str
    objective: Objective
    prototypes: Prototypes
    svm: SvmSettings | None
    precision: str = "float32"
    attempts: int = ATTEMPTS
    grows: bool = False

    @property
    def row(self) -> str:
        return f"{self.network.name} {self.input}"

    @property
    def group(self) -> str:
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
    def trial(self) -> "SiameseMember":
        held_out = HELD_OUT[:1] if self.held_out else ()
        return replace(self, input="raw", prototypes=Prototypes(1), held_out=held_out)

    def shortened(self, share: float) -> Self:
        return replace(self._lengthened(share), attempts=1)

    def sized(self, samples: int) -> Self:
        """The same, with the iterations that it takes on so many training samples."""
        if not self.grows:
            return self
        return replace(self._lengthened((samples / _USUAL_SAMPLES) ** _GROWTH), grows=False)

    def check(self, channels: int, device: torch.device) -> None:
        copies = 4 if self.objective.iterations else 1  # with gradients and Adam's two averages
        size = self._weight_bytes(layout := self._layout(channels), device)
        self.objective.check(layout, device)
        check_fits(f"{self.network.name}'s weights", copies * size, device)
        self._try(random_training_set(4, channels), min(self.objective.iterations, 1), 2, device)

    def cost(self, workload: Workload) -> Cost:
        """An iteration's time is taken as a line in its images, through two smaller batches."""
        objective, device = self.sized(workload.train).objective, workload.device
        layout = self._layout(workload.channels)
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
        few = data.subset(np.arange(4))
        each = seconds_of(lambda: space.features(few)) / len(few)
        is_rehearsed = self.held_out and workload.train / workload.classes < _CAN_SPARE
        iterations = objective.iterations * (1 + bool(is_rehearsed) * len(HELD_OUT) * _REHEARSAL)
        seconds = iterations * iteration + each * (workload.train + workload.test)
        return Cost(seconds, 3 * self._weight_bytes(layout, device))

    def fit(self, data: TrainingSet, fitting: Fitting) -> tuple[Fitted, Arrays]:
        """If the set cannot spare a slice, short rehearsals hold one out each in its place."""
        member = self.sized(len(data))
        if not self.held_out or self._can_spare(data):
            return member._fit(data, fitting)
        short, unsaved = member.shortened(_REHEARSAL), Fitting(fitting.seed, fitting.device)
        records = [
            rehearsal._evidence(rehearsal._train(data, unsaved)[2], data)
            for rehearsal in (replace(short, held_out=(each,)) for each in HELD_OUT)
            if len(rehearsal._split(data)[1])
        ]
        fitted, record = replace(member, held_out=())._fit(data, fitting)
        return fitted, record | joined_evidence(records)

    def _fit(self, data: TrainingSet, fitting: Fitting) -> tuple[Fitted, Arrays]:
        fitted, learned, features = self._train(data, fitting)
        record = {"pictures": _thumbnails(learned.pictures[:_PICTURED_CLASSES])}
        if not self.svm:
            return fitted, record
        held, described = self._split(data)[1], learned.embeddings
        if len(held):
            record |= self._evidence(features, data)
            if described is not None:  # the prototypes, like the SVM, now learn from every sample
                embeddings = described[:, : learned.network.features]
                stream = Stream(fitted.seeds[-1])
                centres = self.prototypes.among_embeddings(embeddings, data.codes, stream)[0]
                fitted.space = replace(fitted.space, prototypes=centres)
                features = fitted.space.features_of(described)
        fitted.svm, support = self.svm.fit(features, data.codes)
        if described is not None and described.nbytes < features.nbytes:
            fitted.support = described[support]
        scores = fitted.scores(features)
        fitted.add_digest("scores", scores)
        return fitted, record | {"features": features, "scores": scores}

    def _train(
        self, data: TrainingSet, fitting: Fitting
    ) -> tuple[FittedSiamese, Learned, np.ndarray]:
        """The member with no SVM yet, and its embeddings and features of all of ``data``.

        A network that does not converge is trained again, up to ``attempts`` times in all.
        """
        (kept, held), seeds = self._split(data), []
        for number in range(self.attempts):
            seeds.append(seed := self.seed(fitting, number))
            attempt = Attempt(seed, fitting.device, self.precision, fitting.checkpoints(number))
            learned, space = self._learn(data.subset(kept), attempt)
            if (embeddings := learned.embeddings) is None:
                features = space.features(data)
            else:
                if len(held):
                    rest = describe(space.network, space.images(data.subset(held)))
                    embeddings = np.vstack([embeddings, rest])[np.r_[kept, held].argsort()]
                features = space.features_of(embeddings)
            scores = space.within(features)
            if not (fault := find_fault(learned.losses, learned.chance, scores[kept])):
                break
        fitted = FittedSiamese(
            name=str(self),
            seeds=seeds,
            losses=np.array(learned.losses),
            fault=fault,
            architecture=self.network.name,
            is_custom=self.network.code is not None,
            space=space,
            span=prototype_span(scores[held]),
        )
        if learned.network.arithmetic is not None and self._is_portable:
            network = learned.network
            fitted.provenance = {"arithmetic": network.arithmetic, "digests": dict(network.digests)}
            fitted.add_digest("prototypes", space.prototypes.T)
            fitted.add_digest("space", features)
        return fitted, learned._replace(embeddings=embeddings), features

    @property
    def _is_portable(self) -> bool:
        """Whether all that follows the network gives the same bits on every CPU."""
        is_paper_svm = self.svm is None or isinstance(self.svm, UnitRangeSvm)
        return is_paper_svm and self.prototypes.clustering not in NOT_PORTABLE

    def _evidence(self, features: np.ndarray, data: TrainingSet) -> Arrays:
        assert self.svm, "a space alone holds nothing out"
        return self.svm.evidence(features, data.codes, self._split(data)[1])

    def _can_spare(self, data: TrainingSet) -> bool:
        """Not with small classes, nor if a few large groups make its slice large or empty."""
        share = len(self._split(data)[1]) / len(data)
        return bool(np.median(np.bincount(data.codes)) >= _CAN_SPARE) and 0 < share <= _MOST_SPARED

    def _lengthened(self, factor: float) -> Self:
        iterations = math.ceil(factor * self.objective.iterations)
        return replace(self, objective=replace(self.objective, iterations=iterations))

    def _split(self, data: TrainingSet) -> tuple[np.ndarray, np.ndarray]:
        return data.split(self.held_out, self.objective.least_per_class(Prototypes(1)))

    def _learn(self, data: TrainingSet, attempt: Attempt) -> tuple[Learned, Space]:
        examples = data.examples(self.input, self._layout(data.channels).input_shape[1])
        prototypes, smallest = self.prototypes, int(np.bincount(data.codes).min())
        if self.objective.least_per_class(prototypes) > smallest:  # once a slice is held out
            prototypes = replace(prototypes, k=smallest)
        learned = self.objective.learn(self.network, examples, prototypes, attempt)
        return learned, Space(learned.network, self.input, learned.head, learned.prototypes)

    def _try(self, data: TrainingSet, iterations: int, batch: int, device: torch.device) -> Space:
        short = replace(self.objective, iterations=iterations, batch_size=batch)
        attempt = Attempt(0, device, self.precision)
        with trial_batch(self.network.name):
            return replace(self.trial, objective=short)._learn(data, attempt)[1]

    def _layout(self, channels: int) -> Network:
        return self.network.without_weights((channels, *INPUT_SIZE))

    def _weight_bytes(self, layout: Network, device: torch.device) -> int:
        itemsize = storage_dtype(self.precision, device).itemsize
        return itemsize * sum(p.numel() for p in layout.parameters())


def _thumbnails(cells: list[np.ndarray]) -> np.ndarray:
    count = min(map(len, cells))
    small = [as_batch(imresize(from_batch(images[:count]), _PICTURE_SIZE)) for images in cells]
    return np.array(small, np.float32)
