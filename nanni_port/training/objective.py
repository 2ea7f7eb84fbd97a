"""The base class of the ways to train a twin and find its prototypes."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
import torch

from nanni_port.engine.lazy import LazyImages
from nanni_port.engine.network import Network
from nanni_port.engine.training import Checkpoint
from nanni_port.networks.registry import Architecture
from nanni_port.toolbox.clustering import Clusterer
from nanni_port.toolbox.predict_siamese import FcParams
from nanni_port.training.prototypes import Prototypes


@dataclass(frozen=True, eq=False)
class Examples:
    """N×C×H×W images at a network's size, and their classes counted from 0.

    ``clusterers`` is a cache, through which members share each class's Gram matrix.
    """

    images: np.ndarray | LazyImages
    codes: np.ndarray
    clusterers: dict[object, Clusterer] = field(default_factory=dict)


class Attempt(NamedTuple):
    """The circumstances of one training run."""

    seed: int
    device: torch.device
    precision: str = "float32"
    checkpoint: Checkpoint | None = None


class Learned(NamedTuple):
    """What an objective returns."""

    network: Network
    head: FcParams
    prototypes: np.ndarray  # embedded: features × prototypes
    losses: list[float]
    chance: float | None  # the loss of a network that tells nothing apart, if that is known
    pictures: list[np.ndarray]  # for each cell of prototypes, N×C×H×W images of the first few
    # Of the examples, if they were needed anyway. The network's statistics follow, if it has any.
    embeddings: np.ndarray | None = None


@dataclass(frozen=True, kw_only=True)
class Objective(ABC):
    """How a twin learns. Options such as ``iterations`` replace the fields of the same name.

    Parameters
    ----------
    iterations, batch_size : int
    learning_rate : float or None
        Adam's rate. None leaves it to the network.
    grad_decay, grad_decay_sq : float
        Adam's decays of the mean gradient and of its mean square.
    revision : int
        Raised whenever the code's results change, so that saved jobs are not reused.
    """

    iterations: int
    batch_size: int
    learning_rate: float | None = None
    grad_decay: float = 0.9
    grad_decay_sq: float = 0.99
    revision: int = 1

    @abstractmethod
    def learn(
        self, network: Architecture, examples: Examples, prototypes: Prototypes, attempt: Attempt
    ) -> Learned:
        """Build the network, train it, and find its prototypes."""

    def resolved(self, network: Callable[[], Network]) -> Self:
        """A copy with what it leaves to the network spelled out, so that both share saved work."""
        return self

    def check(self, network: Network, device: torch.device) -> None:  # noqa: B027
        """Raise `InputError` if a batch is too large for ``device``. By default none is."""

    def images_per_iteration(self, network: Network, count: int) -> float:
        """How many images pass through ``network`` in a batch drawn from ``count``."""
        return self.batch_size

    def least_per_class(self, prototypes: Prototypes) -> int:
        """The fewest training images that a class may have."""
        return 1
