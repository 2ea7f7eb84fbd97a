"""Capsule layers: the squash, convolutional capsules and dynamic routing."""

import torch
from torch import Tensor, nn


def squash(s: Tensor, dim: int = -1) -> Tensor:
    """Scale each vector along ``dim`` to length |s|² / (1 + |s|²).

    >>> squash(torch.tensor([[0.0, 3.0], [0.0, 0.0]]))
    tensor([[0.0000, 0.9000],
            [0.0000, 0.0000]])
    """
    square = (s * s).sum(dim, keepdim=True)
    length = (square + torch.finfo(square.dtype).tiny).sqrt()  # keeps the gradient finite at 0
    return s * (length / (1 + square))


def route(u: Tensor, weight: Tensor, bias: Tensor, iterations: int) -> Tensor:
    """Dynamic routing from capsules ``u`` (N, D, inputs) to capsules (N, outputs, E).

    ``weight`` is (outputs, E, D, inputs) and ``bias`` is (outputs, E). The prediction vectors
    W·u would be the largest array in the network, so they are never formed: Σ c·(W·u) is taken as
    W·(c·u), and the agreement v·(W·u) as (Wᵀ·v)·u.
    """
    matrices = weight.flatten(2)
    outputs = len(matrices)
    # Logits start at 0, so at first every coupling is 1 / outputs.
    v = squash(
        nn.functional.linear(u.flatten(1), matrices.flatten(0, 1)).view(-1, *bias.shape) / outputs
        + bias
    ).transpose(0, 1)
    logits = u.new_zeros(())
    # One output capsule at a time stays in a CPU's cache. A GPU would only wait for the launches.
    step = 1 if u.is_cpu else outputs
    each = matrices.split(step)
    for _ in range(iterations - 1):
        wanted = (v_j @ w_j for v_j, w_j in zip(v.split(step), each, strict=True))
        logits = logits + torch.cat([(x.view(-1, *u.shape) * u).sum(2) for x in wanted])
        coupling = logits.softmax(0).unsqueeze(2).split(step)
        s = [(c_j * u).flatten(2) @ w_j.mT for c_j, w_j in zip(coupling, each, strict=True)]
        v = squash(torch.cat(s) + bias.unsqueeze(1))
    return v.transpose(0, 1)


class ConvCapsules(nn.Conv2d):
    """A bias-free 3×3 convolution, then a squash. Channels run over (dimension, capsule)."""

    def __init__(self, channels: int, capsules: int, dimensions: int, stride: int) -> None:
        super().__init__(channels, dimensions * capsules, 3, stride, padding=1, bias=False)
        self.dimensions = dimensions

    def forward(self, x: Tensor) -> Tensor:
        s = super().forward(x).movedim(1, -1).unflatten(-1, (self.dimensions, -1))
        return squash(s, -2).flatten(-2).movedim(-1, 1)


class EntityCapsules(nn.Module):
    """Fully connected capsules: N×channels×H×W from :class:`ConvCapsules` to N×(outputs·E)."""

    def __init__(
        self, inputs: tuple[int, int], outputs: tuple[int, int], iterations: int = 3
    ) -> None:
        """``inputs`` and ``outputs`` are each (capsules, dimensions)."""
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(*outputs, *reversed(inputs)))
        self.bias = nn.Parameter(torch.zeros(outputs))
        self.iterations = iterations

    def forward(self, x: Tensor) -> Tensor:
        u = x.contiguous().view(len(x), *self.weight.shape[2:])
        return route(u, self.weight, self.bias, self.iterations).flatten(1)
