"""Adam, with epsilon where MATLAB puts it."""

import math
from collections.abc import Callable, Iterable

import numpy as np
import torch
from torch import Tensor
from torch.optim.adam import adam

from nanni_port.engine.jit import jit
from nanni_port.engine.portable import power
from nanni_port.engine.threads import spread


class Adam:
    """p −= rate · √(1 − β₂ᵗ)/(1 − β₁ᵗ) · m/(√v + ε), in one fused pass over each parameter.

    Contiguous parameters on a CPU get the same bits on every processor.

    Parameters
    ----------
    parameters : iterable of Tensor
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
        gradients = [torch.zeros_like(p) if p.grad is None else p.grad for p in self.parameters]
        correction = math.sqrt(1 - power(self.decay_sq, iteration))
        if all(p.is_cpu and p.is_contiguous() for p in self.parameters):
            size = rate * correction / (1 - power(self.decay, iteration))
            decays = self.decay, 1 - self.decay, self.decay_sq, 1 - self.decay_sq
            factors = [*decays, size, self.epsilon, 1 - rate * self.weight_decay]
            for each in zip(self.parameters, gradients, self.average, self.average_sq, strict=True):
                p, *others = (tensor.detach().numpy().reshape(-1) for tensor in each)
                spread(_update, len(p), np.array(factors, p.dtype), p, *others, work=12 * len(p))
            return
        adam(
            self.parameters,
            gradients,
            self.average,
            self.average_sq,
            [],
            [torch.full((), iteration - 1.0, device=p.device) for p in self.parameters],
            fused=True,
            amsgrad=False,
            maximize=False,
            beta1=self.decay,
            beta2=self.decay_sq,
            lr=rate,
            # torch adds epsilon after correcting v for bias, MATLAB before.
            eps=self.epsilon / correction,
            weight_decay=self.weight_decay,
            decoupled_weight_decay=True,
        )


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
