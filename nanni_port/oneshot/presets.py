"""The two ways to train the capsule network: the chapter's, and ours."""

import math
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from nanni_port.compat.options import real_number
from nanni_port.engine.adam import Adam
from nanni_port.engine.devices import to_device
from nanni_port.errors import one_of, whole_number
from nanni_port.networks.orientations import ORIENTATIONS
from nanni_port.oneshot.characters import Characters
from nanni_port.oneshot.distortions import distort
from nanni_port.oneshot.model import OneShotModel
from nanni_port.oneshot.objective import Fetch, OneShotObjective
from nanni_port.training.muon import RATE, Muon, trapezoid

_NEIGHBOURS = 8  # characters taken from one alphabet, in one orientation
_HARD_NEGATIVES = 4  # of each drawing, for the head


@dataclass(frozen=True, kw_only=True)
class BalancedPairs(OneShotObjective):
    """The chapter's: binary cross-entropy on ``batch_size`` pairs, half of them alike, by Adam.

    Its authors lowered the rate by hand. Here it falls to a fifth after 70% of the iterations, and
    again after 90%.
    """

    preset: str = "paper"
    iterations: int = 6000
    batch_size: int = 32
    learning_rate: float = 3e-4
    grad_decay_sq: float = 0.999

    def optimiser(self, model: OneShotModel) -> Adam:
        def stepped(iteration: int) -> float:
            drops = sum(iteration - 1 >= share * self.iterations for share in (0.7, 0.9))
            return self.learning_rate / 5**drops

        return Adam(model.parameters(), stepped, self.grad_decay, self.grad_decay_sq)

    def loss(
        self, model: OneShotModel, characters: Characters, fetch: Fetch, random: np.random.Generator
    ) -> Tensor:
        first, second, same = characters.pairs.balanced(self.batch_size, random)
        logits = model.head(*model.twin(fetch(np.concatenate([first, second]))).chunk(2))
        targets = to_device(same, logits.device, logits.dtype)
        return functional.binary_cross_entropy_with_logits(logits, targets)


@dataclass(frozen=True, kw_only=True)
class NPairs(OneShotObjective):
    """An N-pair loss on ``batch_size`` distorted drawings of similar characters, two of each.

    The twin's loss is a softmax over the distances from each drawing to all others. The head's is
    binary cross-entropy on the positive pairs and on the hardest negative ones.
    """

    preset: str = "quick"
    iterations: int = 5000
    batch_size: int = 96
    learning_rate: float = 2e-3
    redrawn: bool = True
    orientations: tuple[int, ...] = (0, 3, 5, 6)

    def optimiser(self, model: OneShotModel) -> Muon:
        matrices = [(weight, len(weight)) for weight in model.twin.capsules.parameters()]
        matrices.append((model.twin.entities.weight, model.twin.features))
        rest = [p for p in model.parameters() if all(p is not weight for weight, _ in matrices)]
        rate = trapezoid(self.learning_rate, 30, self.iterations)
        adam = Adam(rest, rate, self.grad_decay, self.grad_decay_sq)
        return Muon(matrices, trapezoid(RATE, 30, self.iterations), [adam])

    def loss(
        self, model: OneShotModel, characters: Characters, fetch: Fetch, random: np.random.Generator
    ) -> Tensor:
        chosen, orientations = self._similar_characters(characters, random)
        images = fetch(characters.draw(chosen, 2, random).ravel())
        f = model.twin(distort(images, orientations.repeat(2), random)).float()

        rows = torch.arange(len(f), device=f.device)
        positives = (rows ^ 1)[:, None]  # the other drawing of each one's character
        closeness = (2 * f @ f.T - f.square().sum(1)).masked_fill(rows[:, None] == rows, -math.inf)
        n_pair = -closeness.log_softmax(1).gather(1, positives).mean()

        wrong = closeness.detach().masked_fill(positives == rows, -math.inf)
        negatives = wrong.topk(min(_HARD_NEGATIVES, len(f) - 2)).indices
        logits = model.head(f.detach()[:, None], f.detach()[torch.cat([positives, negatives], 1)])
        return n_pair + (
            functional.softplus(-logits[:, :1]).mean() + functional.softplus(logits[:, 1:]).mean()
        )

    def _similar_characters(
        self, characters: Characters, random: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Different characters, in runs from one alphabet; and the orientation of each."""
        order = np.concatenate([random.permutation(each) for each in characters.alphabets])
        runs = np.array_split(order, math.ceil(len(order) / _NEIGHBOURS))
        runs = [runs[i] for i in random.permutation(len(runs))]
        turns = random.integers(ORIENTATIONS, size=len(runs)).repeat([len(r) for r in runs])
        count = max(self.batch_size // 2, 2)
        return np.concatenate(runs)[:count], turns[:count]


PRESETS = {each.preset: each for each in (NPairs(), BalancedPairs())}


def objective_for(
    preset: str,
    iterations: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
) -> OneShotObjective:
    """The objective of ``"quick"`` or ``"paper"``, with the options that are not None."""
    one_of("preset", preset, PRESETS)
    found = PRESETS[preset]
    if iterations is not None:
        found = replace(found, iterations=whole_number("iterations", iterations, least=0))
    if batch_size is not None:
        found = replace(found, batch_size=whole_number("The batch size", batch_size, least=2))
    if learning_rate is not None:
        rate = real_number("The learning rate", learning_rate, positive=True)
        found = replace(found, learning_rate=rate)
    return found
