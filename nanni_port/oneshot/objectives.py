"""The two objectives that train the capsule network: the chapter's, and ours."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from nanni_port.engine.adam import Adam
from nanni_port.engine.training import Optimiser
from nanni_port.networks.orientations import ORIENTATIONS
from nanni_port.oneshot.characters import Characters
from nanni_port.oneshot.distortions import distort
from nanni_port.oneshot.network import SiameseCapsuleNetwork
from nanni_port.oneshot.pairs import Pairs
from nanni_port.training.muon import Muon

Drawings = Callable[[np.ndarray], Tensor]  # positions to N×1×105×105, on the network's device

_MUON_RATE = 0.02
_DRAWINGS = 2  # of each character in a batch
_NEIGHBOURS = 8  # characters taken from one alphabet, in one orientation
_RIVALS = 4  # nearest wrong matches of each drawing that the head learns from


class Objective(ABC):
    """How batches are drawn, what loss they give, and the optimiser that follows it.

    Parameters
    ----------
    network : SiameseCapsuleNetwork
    characters : Characters
        The training set.
    batch : int
        Pairs in a batch for `BalancedPairs`, and drawings for `LookAlikes`.
    iterations : int
        The length of the run, for a schedule of learning rates.
    rate : float
        Adam's learning rate, at the height of that schedule.
    """

    optimiser: Optimiser

    @abstractmethod
    def __init__(
        self,
        network: SiameseCapsuleNetwork,
        characters: Characters,
        batch: int,
        iterations: int,
        rate: float,
    ) -> None: ...

    @abstractmethod
    def loss(self, drawings: Drawings, random: np.random.Generator) -> Tensor:
        """The scalar loss of one batch, drawn with ``random`` and fetched with ``drawings``."""


class BalancedPairs(Objective):
    """The chapter's: binary cross-entropy on balanced batches of pairs, Adam, no augmentation."""

    def __init__(
        self,
        network: SiameseCapsuleNetwork,
        characters: Characters,
        batch: int,
        iterations: int,
        rate: float,
    ) -> None:
        self.network, self.pairs, self.batch = network, Pairs(characters.codes), batch
        self.optimiser = Adam(network.parameters(), rate, 0.9, 0.999)

    def loss(self, drawings: Drawings, random: np.random.Generator) -> Tensor:
        first, second, same = self.pairs.balanced(self.batch, random)
        logits = self.network(drawings(first), drawings(second))
        return functional.binary_cross_entropy_with_logits(logits, logits.new_tensor(same))


class LookAlikes(Objective):
    """Each distorted drawing must pick its partner out of a batch of similar characters.

    The twin's loss is a softmax over the distances between all pairs of the batch. The head's is
    binary cross-entropy on the true pairs and on the nearest wrong ones.
    """

    def __init__(
        self,
        network: SiameseCapsuleNetwork,
        characters: Characters,
        batch: int,
        iterations: int,
        rate: float,
    ) -> None:
        self.network, self.characters = network, characters
        self.count = min(max(batch // _DRAWINGS, 2), len(characters))

        def schedule(iteration: int) -> float:
            return min(iteration / 30, 1.0, (1 - (iteration - 1) / iterations) / 0.7)

        twin = network.twin
        matrices = [(weight, len(weight)) for weight in twin.capsules.parameters()]
        matrices.append((twin.entities.weight, math.prod(twin.entities.bias.shape)))
        rest = [p for p in network.parameters() if all(p is not weight for weight, _ in matrices)]
        adam = Adam(rest, lambda iteration: rate * schedule(iteration))
        self.optimiser = Muon(matrices, lambda iteration: _MUON_RATE * schedule(iteration), [adam])

    def loss(self, drawings: Drawings, random: np.random.Generator) -> Tensor:
        chosen, orientations = self._look_alikes(random)
        images = drawings(self.characters.draw(chosen, _DRAWINGS, random).ravel())
        f = self.network.twin(distort(images, orientations.repeat(_DRAWINGS), random)).float()

        character = torch.arange(len(f), device=f.device) // _DRAWINGS
        same = character[:, None] == character
        itself = torch.eye(len(f), dtype=torch.bool, device=f.device)
        closeness = (2 * f @ f.T - f.square().sum(1)).masked_fill(itself, -math.inf)
        picking = -closeness.log_softmax(1)[same & ~itself].mean()

        partners = (same & ~itself).nonzero()[:, 1].view(len(f), -1)
        wrong = closeness.detach().masked_fill(same, -math.inf)
        rivals = wrong.topk(min(_RIVALS, len(f) - _DRAWINGS)).indices
        others = functional.embedding(torch.cat([partners, rivals], 1), f.detach())
        logits = self.network.head(f.detach()[:, None], others)
        matched, mismatched = logits[:, : _DRAWINGS - 1], logits[:, _DRAWINGS - 1 :]
        return picking + (
            functional.softplus(-matched).mean() + functional.softplus(mismatched).mean()
        )

    def _look_alikes(self, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Different characters, in runs from one alphabet; and the orientation of each."""
        order = np.concatenate([random.permutation(each) for each in self.characters.alphabets])
        runs = np.array_split(order, math.ceil(len(order) / _NEIGHBOURS))
        runs = [runs[i] for i in random.permutation(len(runs))]
        turns = random.integers(ORIENTATIONS, size=len(runs)).repeat([len(r) for r in runs])
        return np.concatenate(runs)[: self.count], turns[: self.count]
