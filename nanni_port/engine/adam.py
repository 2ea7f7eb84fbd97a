"""Adam, with epsilon where MATLAB puts it."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.optim.adam import adam

from nanni_port.engine.jit import jit
from nanni_port.engine.portable import power
from nanni_port.engine.recycling import recycled
from nanni_port.engine.threads import spread

_CACHED = 1 << 16  # numbers that are still in the cache when their copy is updated


class Adam:
    """p −= rate · √(1 − β₂ᵗ)/(1 − β₁ᵗ) · m/(√v + ε), in one fused pass over each parameter.

    Contiguous parameters on a CPU get the same bits on every processor.

    Parameters
    ----------
    parameters : iterable of Tensor
        One that has an attribute ``rate_factor`` learns at that multiple of the rate.
    rate : float, or a function of the iteration
    decay, decay_sq : float
        β₁ and β₂.
    epsilon : float
    weight_decay : float
        Decoupled, as in AdamW.
    """

    def __init__(
        self,
        parameters: Iterable[Tensor],
        rate: float | Callable[[int], float],
        decay: float = 0.9,
        decay_sq: float = 0.99,
        epsilon: float = 1e-8,
        weight_decay: float = 0.0,
    ) -> None:
        self.parameters = list(parameters)
        self.rate, self.decay, self.decay_sq = rate, decay, decay_sq
        self.epsilon, self.weight_decay = epsilon, weight_decay
        self.average = [torch.zeros_like(p) for p in self.parameters]
        self.average_sq = [torch.zeros_like(p) for p in self.parameters]

    @property
    def state(self) -> dict[str, Tensor]:
        return {str(i): moment for i, moment in enumerate(self.average + self.average_sq)}

    @torch.no_grad()
    def step(self, iteration: int) -> None:
        rate = self.rate(iteration) if callable(self.rate) else self.rate
        settings = self.decay, self.decay_sq, self.epsilon, self.weight_decay
        by_factor = defaultdict(list)
        for p, m, v in zip(self.parameters, self.average, self.average_sq, strict=True):
            gradient = torch.zeros_like(p) if p.grad is None else p.grad
            by_factor[getattr(p, "rate_factor", 1.0)].append((p, gradient, m, v))
        for factor, tensors in by_factor.items():
            adam_step(tensors, iteration, rate * factor, *settings)


def adam_step(
    tensors: Sequence[Sequence[Tensor]],
    iteration: int,
    rate: float,
    decay: float,
    decay_sq: float,
    epsilon: float,
    weight_decay: float = 0.0,
    *,
    in_place: bool = True,
) -> list[list[Tensor]]:
    """From each parameter with its gradient and two averages, the new parameter and averages."""
    correction = math.sqrt(1 - power(decay_sq, iteration))
    if all(p.is_cpu and p.is_contiguous() for p, *_ in tensors):
        size = rate * correction / (1 - power(decay, iteration))
        factors = [decay, 1 - decay, decay_sq, 1 - decay_sq, size, epsilon, 1 - rate * weight_decay]
        return [_step_on_cpu(each, factors, in_place) for each in tensors]
    results = [[t if in_place else t.clone() for t in (p, m, v)] for p, _, m, v in tensors]
    parameters, average, average_sq = map(list, zip(*results, strict=True))
    adam(
        parameters,
        [gradient for _, gradient, *_ in tensors],
        average,
        average_sq,
        [],
        [torch.full((), iteration - 1.0, device=p.device) for p in parameters],
        fused=True,
        amsgrad=False,
        maximize=False,
        beta1=decay,
        beta2=decay_sq,
        lr=rate,
        eps=epsilon / correction,  # torch adds it after correcting v for bias, MATLAB before
        weight_decay=weight_decay,
        decoupled_weight_decay=True,
    )
    return results


def _step_on_cpu(tensors: Sequence[Tensor], factors: list[float], in_place: bool) -> list[Tensor]:
    p, g, m, v = (tensor.detach().numpy().reshape(-1) for tensor in tensors)
    numbers = np.array(factors, p.dtype)
    if in_place:
        spread(_update, len(p), numbers, p, g, m, v, work=12 * len(p))
        return [tensors[0], *tensors[2:]]
    # The trained parameters outlive the loop, so only the averages keep spare memory.
    new = [recycled(p.shape, p.dtype, keeps_spares) for keeps_spares in (False, True, True)]

    def update_copies(start: int, stop: int) -> None:
        for at in range(start, stop, _CACHED):
            end = min(at + _CACHED, stop)
            for copy, old in zip(new, (p, m, v), strict=True):
                copy[at:end] = old[at:end]
            _update(at, end, numbers, new[0], g, new[1], new[2])

    spread(update_copies, len(p), work=12 * len(p))
    return [torch.from_numpy(array).view(tensors[0].shape) for array in new]


@jit(error_model="numpy")
def _update(
    start: int,
    stop: int,
    factors: np.ndarray,
    p: np.ndarray,
    g: np.ndarray,
    m: np.ndarray,
    v: np.ndarray,
) -> None:
    decay, share, decay_sq, share_sq, size, epsilon, kept = factors
    p, g, m, v = p[start:stop], g[start:stop], m[start:stop], v[start:stop]
    for i in range(len(p)):
        m[i] = mean = decay * m[i] + share * g[i]
        v[i] = square = decay_sq * v[i] + share_sq * (g[i] * g[i])
        p[i] = kept * p[i] - size * (mean / (np.sqrt(square) + epsilon))
