"""An optimiser that moves each weight matrix equally in every direction (Jordan et al.'s Muon)."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from nanni_port.engine.training import Optimiser

RATE = 0.02
_MOMENTUM = 0.9
_DECAY = 0.06  # at this ratio to the rate, a matrix stays near the size it started at


def trapezoid(peak: float, warm_up: float, iterations: int) -> Callable[[int], float]:
    """A rate that rises for ``warm_up`` iterations, and falls to 0 over the last 70%."""
    return lambda i: peak * min(i / warm_up, 1.0, (1 - (i - 1) / iterations) / 0.7)


def orthogonalise(matrix: Tensor) -> Tensor:
    """``matrix`` with all but its tiniest singular values brought near 1."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalise(matrix.T).T
    # Newton–Schulz steps, taken on the small Gram matrix and applied to the wide one once.
    matrix = matrix / (matrix.norm() + 1e-20)
    gram = matrix @ matrix.T
    identity = torch.eye(len(gram), dtype=gram.dtype, device=gram.device)

    def factor_for(gram: Tensor) -> Tensor:
        return torch.addmm(3.4445 * identity - 4.7750 * gram, gram, gram, alpha=2.0315)

    product = factor = factor_for(gram)
    for _ in range(4):
        gram = factor @ gram @ factor
        factor = factor_for(gram)
        product = factor @ product
    return product @ matrix


class Muon:
    """Orthogonalised momentum for ``matrices``; ``others`` update the remaining parameters.

    ``matrices`` pairs each weight with its number of rows. ``rate(iteration)`` is the size of a
    step as a fraction of the weight's size at the start.
    """

    def __init__(
        self,
        matrices: Sequence[tuple[Tensor, int]],
        rate: Callable[[int], float],
        others: Sequence[Optimiser],
    ) -> None:
        self.matrices, self.rate, self.others = matrices, rate, others
        self.sizes = [weight.detach().norm() for weight, _ in matrices]
        self.momenta = [torch.zeros_like(weight) for weight, _ in matrices]

    @property
    def state(self) -> dict[str, Tensor]:
        state = {str(i): tensor for i, tensor in enumerate(self.momenta + self.sizes)}
        for i, other in enumerate(self.others):
            state |= {f"{i}.{name}": tensor for name, tensor in other.state.items()}
        return state

    @torch.no_grad()
    def step(self, iteration: int) -> None:
        rate = self.rate(iteration)
        for (weight, rows), momentum, size in zip(
            self.matrices, self.momenta, self.sizes, strict=True
        ):
            if weight.grad is None:
                continue
            momentum.lerp_(weight.grad, 1 - _MOMENTUM)
            update = orthogonalise(weight.grad.lerp(momentum, _MOMENTUM).reshape(rows, -1))
            update *= rate * size / (update.norm() + 1e-20)
            weight.mul_(1 - rate * _DECAY).sub_(update.reshape(weight.shape))
        for other in self.others:
            other.step(iteration)
