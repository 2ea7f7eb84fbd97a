"""A CNN member: a pretrained network, fine-tuned as a classifier."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from nanni_port.engine.devices import place, seeded
from nanni_port.engine.projection import outputs
from nanni_port.engine.provenance import short_digest
from nanni_port.model.classifiers import Classifier
from nanni_port.model.cost import TIMED_ITERATIONS, Cost, Workload, iteration_seconds
from nanni_port.model.members.base import (
    Context,
    Features,
    FittedMember,
    Loading,
    Member,
    Notes,
    trial_batch,
)
from nanni_port.model.views import Part, TrainingSet, random_training_set
from nanni_port.networks.cnn import Cnn, build_cnn
from nanni_port.store.weights import Arrays, prefixed, restore, state_of, under
from nanni_port.training.fine_tuning import FineTuning
from nanni_port.training.objective import Attempt

_TIMED_BATCH = 10  # on a CPU, where the time is proportional to the batch


@dataclass(frozen=True)
class CnnMember(Member):
    """A pretrained CNN, fine-tuned as a classifier. Its scores are its own probabilities.

    Parameters
    ----------
    network : str
        As ``cnns=`` takes it.
    input : "raw" or "hasc"
    tuning : FineTuning
    precision : str
    weights, checksum : str, optional
        A file, for a network that no library has, and its SHA-256.
    """

    family = "CNNs"
    trains = True

    network: str
    input: str = "raw"
    tuning: FineTuning = FineTuning()  # noqa: RUF009
    precision: str = "float32"
    weights: str | None = field(default=None, compare=False)
    checksum: str | None = None
    classifier: Classifier | None = field(default=None, kw_only=True)

    @property
    def row(self) -> str:
        return self.network if self.input == "raw" else str(self)

    @property
    def prior(self) -> float:
        """Its scores span half the range of an SVM's."""
        return 2.0

    def __str__(self) -> str:
        return f"{self.network} {self.input}"

    @property
    def trial(self) -> "CnnMember":
        return replace(self, input="raw")

    def shortened(self, share: float) -> Self:
        epochs = math.ceil(share * self.tuning.epochs)
        return replace(self, tuning=replace(self.tuning, epochs=epochs))

    def check(self, workload: Workload) -> None:
        short = replace(self, tuning=replace(self.tuning, epochs=1))
        with trial_batch(self.network):
            short._train(random_training_set(2, workload.channels), Context(0, workload.device))

    def cost(self, workload: Workload) -> Cost:
        batch = min(self.tuning.batch_size, workload.train)
        timed = min(batch, _TIMED_BATCH) if workload.device.type == "cpu" else batch
        short = replace(self, tuning=replace(self.tuning, epochs=TIMED_ITERATIONS))
        data, context = random_training_set(timed, workload.channels), Context(0, workload.device)
        seconds, fitted = iteration_seconds(
            lambda: short._train(data, context, pretrained=False), workload.device
        )
        trained = self.tuning.iterations(workload.train) * batch
        size, each = sum(p.nbytes for p in fitted.network.parameters()), seconds / timed
        return workload.cost(each * trained, each / 3, size)  # a third is the forward pass

    def learn(self, data: TrainingSet, held: np.ndarray, context: Context) -> Features:
        fitted = self._train(data.without(held), context)
        return Features(fitted, fitted.features(data))

    def _train(self, data: TrainingSet, context: Context, pretrained: bool = True) -> "FittedCnn":
        weights: Any = pretrained
        if pretrained and self.weights:
            from nanni_port.io.mat import read_mat

            weights = read_mat(self.weights)
        with seeded(seed := self.seed(context, 0)):
            cnn = build_cnn(self.network, data.channels, data.classes, weights)
        place(cnn, context.device, self.precision)
        attempt = Attempt(seed, context.device, self.precision, context.checkpoints(0))
        losses = self.tuning.run(cnn, data.examples(self.input, cnn.input_shape[1]), attempt)
        return FittedCnn(
            name=str(self),
            seeds=[seed],
            losses=np.array(losses),
            architecture=self.network,
            input=self.input,
            network=cnn,
            provenance={"digests": {"weights": short_digest(*state_of(cnn).values())}},
        )


@dataclass(kw_only=True, repr=False)
class FittedCnn(FittedMember):
    """A fine-tuned CNN. It also has its ``architecture`` and its ``network``."""

    type_name = "cnn"

    architecture: str
    input: str
    network: Cnn

    def features(self, part: Part) -> np.ndarray:
        logits = outputs(self.network, part.images(self.input, self.network.input_shape[1]))
        return logits.cpu().double().softmax(1).numpy()

    @property
    def precision(self) -> str:
        return self.network.precision

    @property
    def _channels(self) -> int:
        return self.network.input_shape[0]

    def _state(self) -> tuple[Arrays, Notes]:
        return prefixed("network", state_of(self.network)), {
            "network": self.architecture,
            "input": self.input,
            "classes": self.network.features,
            "side": self.network.input_shape[1],
            "precision": self.network.precision,
        }

    @classmethod
    def _fields(cls, arrays: Arrays, notes: Notes, loading: Loading) -> dict[str, Any]:
        layout = notes["network"], loading.channels, notes["classes"], False, notes["side"]
        with seeded(0):
            cnn = build_cnn(*layout)
        restore(cnn, under("network", arrays))
        place(cnn, loading.device, notes["precision"])
        return {"architecture": notes["network"], "input": notes["input"], "network": cnn}
