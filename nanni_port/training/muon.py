"""An optimiser that moves each weight matrix equally in every direction (Jordan et al.'s Muon)."""

from collections.abc import Callable, Sequence
from itertools import batched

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
    """``matrix``, or each of a stack, with all but its tiniest singular values brought near 1."""
    if matrix.shape[-2] > matrix.shape[-1]:
        return orthogonalise(matrix.mT).mT
    # Newton–Schulz steps, taken on the small Gram matrix and applied to the wide one once.
    matrix = matrix / _norm(matrix)
    gram = matrix @ matrix.mT
    diagonal = 3.4445 * torch.eye(gram.shape[-1], dtype=gram.dtype, device=gram.device)
    add_product = torch.addmm if gram.ndim == 2 else torch.baddbmm

    def factor_for(gram: Tensor) -> Tensor:
        return add_product(diagonal - 4.7750 * gram, gram, gram, alpha=2.0315)

    product = factor = factor_for(gram)
    for _ in range(4):
        gram = factor @ gram @ factor
        factor = factor_for(gram)
        product = factor @ product
    return product @ matrix


def _norm(matrix: Tensor) -> Tensor:
    return torch.linalg.vector_norm(matrix, dim=(-2, -1), keepdim=True) + 1e-20


def _updates(matrices: list[Tensor], norms: Tensor) -> list[Tensor]:
    """Orthogonalised ``matrices``, scaled to ``norms``. Several go in one zero-padded stack."""
    if len(matrices) == 1:
        update = orthogonalise(matrices[0])
        return [update.mul_(norms / _norm(update))]
    rows, columns = (max(side(each.shape) for each in matrices) for side in (min, max))
    stack = norms.new_zeros(len(matrices), rows, columns)

    def corners(stack: Tensor) -> list[Tensor]:
        return [
            (padded if len(each) <= each.shape[1] else padded.T)[: len(each), : each.shape[1]]
            for each, padded in zip(matrices, stack, strict=True)
        ]

    torch._foreach_copy_(corners(stack), matrices)
    stack = orthogonalise(stack)
    return corners(stack.mul_(norms[:, None, None] / _norm(stack)))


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
        used = [i for i, (weight, _) in enumerate(self.matrices) if weight.grad is not None]
        # One matrix at a time stays in a CPU's cache. A GPU would only wait for the launches.
        for group in batched(used, 1 if all(s.is_cpu for s in self.sizes) else len(self.sizes)):
            self._move(group, self.rate(iteration))
        for other in self.others:
            other.step(iteration)

    def _move(self, group: tuple[int, ...], rate: float) -> None:
        weights, momenta = [self.matrices[i][0] for i in group], [self.momenta[i] for i in group]
        gradients = [weight.grad for weight in weights if weight.grad is not None]
        torch._foreach_lerp_(momenta, gradients, 1 - _MOMENTUM)
        nesterov = torch._foreach_lerp(gradients, momenta, _MOMENTUM)
        updates = _updates(
            [x.reshape(self.matrices[i][1], -1) for i, x in zip(group, nesterov, strict=True)],
            rate * torch.stack([self.sizes[i] for i in group]),
        )
        torch._foreach_mul_(weights, 1 - rate * _DECAY)
        for weight, update in zip(weights, updates, strict=True):
            weight.sub_(update.reshape(weight.shape))
