"""Training the Siamese capsule network."""

import numpy as np
from numpy.typing import ArrayLike
from torch import Tensor

from nanni_port.data.labels import check_class_sizes
from nanni_port.engine.devices import arithmetic, autocast, resolve_device, storage_dtype
from nanni_port.engine.projection import as_input
from nanni_port.engine.training import Checkpoint, train
from nanni_port.oneshot.characters import Characters
from nanni_port.oneshot.model import OneShotModel
from nanni_port.oneshot.network import SiameseCapsuleNetwork
from nanni_port.oneshot.settings import Settings


class Trainer:
    """A new network, with the objective of its preset.

    Parameters
    ----------
    drawings : array of shape (n, 1, 105, 105)
        From `as_drawings`.
    labels : array of shape (n,)
        ``alphabet/character``, or any other names.
    settings : Settings
    device, precision : str

    Attributes
    ----------
    model : OneShotModel
        Its network is trained in place.
    """

    def __init__(
        self,
        drawings: np.ndarray,
        labels: ArrayLike,
        settings: Settings,
        device: str = "auto",
        precision: str = "float32",
    ) -> None:
        check_class_sizes(labels)
        self._drawings, self._precision, self._device = drawings, precision, resolve_device(device)
        characters, dtype = Characters(labels), storage_dtype(precision, self._device)
        network = SiameseCapsuleNetwork(settings.seed).to(self._device, dtype)
        self.model = OneShotModel(network, settings, [str(name) for name in characters.names])
        self._objective = settings.recipe.objective(
            network, characters, settings.batch_size, settings.iterations, settings.rate
        )

    def run(self, iterations: int, checkpoint: Checkpoint | None = None) -> list[float]:
        """Train up to iteration number ``iterations``.

        Parameters
        ----------
        iterations : int
        checkpoint : Checkpoint, optional
            Training goes on from what it holds. Without one, it starts at iteration 1.

        Returns
        -------
        list of float
            The loss of every iteration so far, the checkpoint's included.
        """
        network, optimiser = self.model.network, self._objective.optimiser
        with arithmetic(self._precision):
            return train(network, optimiser, self._backward, iterations, checkpoint=checkpoint)

    def _backward(self, iteration: int) -> Tensor:
        random = np.random.default_rng([self.model.settings.seed, iteration])
        with autocast(self._precision, self._device):
            loss = self._objective.loss(
                lambda rows: as_input(self.model.network, self._drawings[rows]), random
            )
        loss.backward()
        return loss.detach()
