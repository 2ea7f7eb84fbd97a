"""The base class of the objectives that train the Siamese capsule network."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from torch import Tensor

from nanni_port.data.labels import check_class_sizes
from nanni_port.engine.devices import arithmetic, autocast, place, resident
from nanni_port.engine.projection import as_input
from nanni_port.engine.provenance import WeightDigests
from nanni_port.engine.training import Optimiser, train
from nanni_port.errors import InputError
from nanni_port.model.cost import iteration_seconds
from nanni_port.networks.capsule import SIDE
from nanni_port.oneshot.characters import Characters
from nanni_port.oneshot.model import OneShotModel
from nanni_port.training.objective import Attempt, Learned, Objective

Fetch = Callable[[np.ndarray], Tensor]  # from rows to N×1×105×105, on the model's device

_TIMED_ITERATIONS = 8  # the first few are slow, while the process's memory grows


@dataclass(frozen=True, kw_only=True)
class OneShotObjective(Objective):
    """An `Objective` that trains a `OneShotModel`, and gives it `redrawn` and `orientations`."""

    preset: str
    learning_rate: float
    redrawn: bool = False
    orientations: tuple[int, ...] = (0,)

    @abstractmethod
    def optimiser(self, model: OneShotModel) -> Optimiser:
        """The optimiser, with its schedule of learning rates."""

    @abstractmethod
    def loss(
        self, model: OneShotModel, characters: Characters, fetch: Fetch, random: np.random.Generator
    ) -> Tensor:
        """The scalar loss of one batch, which is drawn with ``random``."""

    def learn(self, *_: object, **__: object) -> Learned:
        raise InputError("This objective trains a pair head. Use it through nanni oneshot train.")

    def fit(self, drawings: np.ndarray, labels: ArrayLike, attempt: Attempt) -> OneShotModel:
        """Train a new model, whose ``losses`` and ``digests`` record the training.

        Parameters
        ----------
        drawings : array of shape (n, 1, 105, 105)
            From `as_drawings`.
        labels : array of shape (n,)
            ``alphabet/character``, or any other names.
        attempt : Attempt
        """
        check_class_sizes(labels)
        seed, device, precision, checkpoint = attempt
        characters, pixels = Characters(labels), resident(drawings, device)
        model = OneShotModel(self.redrawn, self.orientations, seed)
        model.settings = asdict(self) | {"seed": seed, "precision": precision}
        model.characters = [str(name) for name in characters.names]
        place(model, device, precision)

        def backward(iteration: int) -> Tensor:
            random = np.random.default_rng([seed, iteration])
            with autocast(precision, device):
                loss = self.loss(model, characters, lambda r: as_input(model, pixels[r]), random)
            loss.backward()
            return loss.detach()

        optimiser, digests = self.optimiser(model), WeightDigests(self.iterations)
        with arithmetic(precision):
            model.losses = train(
                model, optimiser, backward, self.iterations, checkpoint=checkpoint, digests=digests
            )
        model.digests = digests.found
        return model

    def seconds(self, attempt: Attempt, characters: int) -> float:
        """Estimate the time of `fit`, from a few real iterations on random drawings."""
        if not self.iterations:
            return 0.0
        labels = np.arange(min(characters, self.batch_size)).repeat(2)
        drawings = np.random.default_rng(0).integers(0, 256, (len(labels), 1, SIDE, SIDE), np.uint8)
        brief = replace(self, iterations=min(_TIMED_ITERATIONS, self.iterations + 1))
        each, _ = iteration_seconds(lambda: brief.fit(drawings, labels, attempt), attempt.device)
        return self.iterations * each
