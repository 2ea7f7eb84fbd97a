"""A CNN member: a pretrained network, fine-tuned as a classifier."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import torch

from nanni_port.engine.devices import place, seeded
from nanni_port.engine.projection import outputs
from nanni_port.model.cost import TIMED_ITERATIONS, Cost, Workload, iteration_seconds
from nanni_port.model.member import Fitted, Fitting, Loading, Member, Notes, trial_batch
from nanni_port.model.views import Part, TrainingSet, random_training_set
from nanni_port.networks.cnn import Cnn, build_cnn
from nanni_port.store.weights import Arrays, prefixed, restore, state_of, under
from nanni_port.training.fine_tuning import FineTuning
from nanni_port.training.objective import Attempt

_TIMED_BATCH = 10  # on a CPU, where the time is proportional to the batch


@dataclass(frozen=True)
class CnnMember(Member):
    """``weights`` is a file, for a network that no library has, and ``checksum`` its hash."""

    family = "CNNs"
    gives_probabilities = True

    network: str
    input: str
    training: FineTuning
    precision: str = "float32"
    weights: str | None = field(default=None, compare=False)
    checksum: str | None = None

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
        return replace(self, input="raw", held_out=())

    def shortened(self, share: float) -> Self:
        epochs = math.ceil(share * self.training.epochs)
        return replace(self, training=replace(self.training, epochs=epochs))

    def check(self, channels: int, device: torch.device) -> None:
        short = replace(self, training=replace(self.training, epochs=1))
        with trial_batch(self.network):
            short._train(random_training_set(2, channels), Fitting(0, device))

    def cost(self, workload: Workload) -> Cost:
        batch = min(self.training.batch_size, workload.train)
        timed = min(batch, _TIMED_BATCH) if workload.device.type == "cpu" else batch
        short = replace(self, training=replace(self.training, epochs=TIMED_ITERATIONS))
        data, fitting = random_training_set(timed, workload.channels), Fitting(0, workload.device)
        seconds, fitted = iteration_seconds(
            lambda: short._train(data, fitting, pretrained=False), workload.device
        )
        trained = self.training.iterations(workload.train) * batch
        scored = (workload.train + workload.test) / 3  # a forward pass is a third of an iteration
        size = sum(p.nbytes for p in fitted.network.parameters())
        return Cost(seconds / timed * (trained + scored), 2 * size)

    def fit(self, data: TrainingSet, fitting: Fitting) -> tuple[Fitted, Arrays]:
        kept, held = data.split(self.held_out)
        fitted = self._train(data.subset(kept), fitting)
        record = dict.fromkeys(["features", "scores"], fitted.features(data))
        if len(held):
            record |= {"held_out_rows": held, "held_out_scores": record["scores"][held]}
        return fitted, record

    def _train(self, data: TrainingSet, fitting: Fitting, pretrained: bool = True) -> "FittedCnn":
        weights: Any = pretrained
        if pretrained and self.weights:
            from nanni_port.io.mat import read_mat

            weights = read_mat(self.weights)
        with seeded(seed := self.seed(fitting, 0)):
            cnn = build_cnn(self.network, data.channels, data.classes, weights)
        place(cnn, fitting.device, self.precision)
        attempt = Attempt(seed, fitting.device, self.precision, fitting.checkpoints(0))
        losses = self.training.run(cnn, data.examples(self.input, cnn.input_shape[1]), attempt)
        return FittedCnn(
            name=str(self),
            seeds=[seed],
            losses=np.array(losses),
            architecture=self.network,
            input=self.input,
            network=cnn,
        )


@dataclass(kw_only=True)
class FittedCnn(Fitted):
    """A fine-tuned CNN. It has `Fitted`'s attributes, its ``architecture`` and its ``network``."""

    type_name = "cnn"

    architecture: str
    input: str
    network: Cnn

    def features(self, part: Part) -> np.ndarray:
        logits = outputs(self.network, part.images(self.input, self.network.input_shape[1]))
        return logits.cpu().double().softmax(1).numpy()

    def scores(self, features: np.ndarray) -> np.ndarray:
        return features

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
        with seeded(0):
            cnn = build_cnn(
                notes["network"], loading.channels, notes["classes"], False, notes["side"]
            )
        restore(cnn, under("network", arrays))
        place(cnn, loading.device, notes["precision"])
        return {"architecture": notes["network"], "input": notes["input"], "network": cnn}
