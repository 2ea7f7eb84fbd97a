"""The paper's recipe for fine-tuning a pretrained CNN as a classifier."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from nanni_port.engine.devices import arithmetic, autocast, resident, seeded, to_device
from nanni_port.engine.projection import as_input
from nanni_port.engine.training import train
from nanni_port.networks.cnn import Cnn
from nanni_port.training.augmentation import reflect_and_stretch
from nanni_port.training.objective import Attempt, Examples

# Assumed, from the first author's other code and MATLAB's defaults:
_NEW_LAYER_FACTOR = 20
_MOMENTUM = 0.9
_WEIGHT_DECAY = 1e-4


@dataclass(frozen=True)
class FineTuning:
    """Stochastic gradient descent with momentum on every layer."""

    epochs: int = 20
    augment: bool = False
    learning_rate: float = 1e-4
    batch_size: int = 30

    def iterations(self, count: int) -> int:
        """For ``count`` images. Each epoch drops its last, short batch."""
        return self.epochs * (count // min(self.batch_size, count))

    def run(self, cnn: Cnn, examples: Examples, attempt: Attempt) -> list[float]:
        """Train ``cnn`` in place, and return the losses."""
        seed, device, codes = attempt.seed, attempt.device, examples.codes
        pixels, size = resident(examples.images, device), min(self.batch_size, len(codes))

        def backward(iteration: int) -> Tensor:
            epoch, batch = divmod(iteration - 1, len(codes) // size)
            order = np.random.default_rng([seed, 0, epoch]).permutation(len(codes))
            rows, random = order[batch * size :][:size], np.random.default_rng([seed, iteration])
            x = as_input(cnn, pixels[rows])
            if self.augment:
                x = reflect_and_stretch(x, random)
            with seeded(int(random.integers(2**31)), device), autocast(cnn.precision, device):
                loss = functional.cross_entropy(cnn(x), to_device(codes[rows], device, torch.int64))
            loss.backward()
            return loss.detach()

        optimiser, iterations = _Sgd(cnn, self.learning_rate), self.iterations(len(codes))
        with arithmetic(cnn.precision):
            return train(
                cnn,
                optimiser,
                backward,
                iterations,
                checkpoint=attempt.checkpoint,
                label="Fine-tuning",
            )


class _Sgd:
    """torch's SGD, with its state laid out beforehand for checkpoints. Biases do not decay."""

    def __init__(self, cnn: Cnn, rate: float) -> None:
        new, parameters = set(cnn.new_layers().parameters()), list(cnn.parameters())
        groups = [
            {
                "params": [p],
                "lr": rate * (_NEW_LAYER_FACTOR if p in new else 1),
                "weight_decay": _WEIGHT_DECAY if p.ndim > 1 else 0,
            }
            for p in parameters
        ]
        self._sgd = torch.optim.SGD(groups, momentum=_MOMENTUM)
        self.state: dict[str, Tensor] = {}
        for i, p in enumerate(parameters):
            self.state[str(i)] = self._sgd.state[p]["momentum_buffer"] = torch.zeros_like(p)

    def step(self, iteration: int) -> None:
        self._sgd.step()
