"""The Siamese head, sigmoid(weights · |a − b| + bias), for given pairs and for all pairs."""

import torch
from torch import Tensor

from nanni_port.engine.backends import backend_for


def weighted_distance(f1: Tensor, f2: Tensor, weights: Tensor) -> Tensor:
    """weights · |f1 − f2| over the last axis. The two broadcast. Differentiable."""
    return (f1 - f2).abs() @ weights


def paired(f1: Tensor, f2: Tensor, weights: Tensor, bias: Tensor) -> Tensor:
    """The score of row i of ``f1`` with row i of ``f2``. Differentiable."""
    return sigmoid(backend_for(f1).linear((f1 - f2).abs(), weights, bias))


def similarity(f1: Tensor, f2: Tensor, weights: Tensor, bias: Tensor | float) -> Tensor:
    """The (n, m) scores of ``f1`` (n, features) with ``f2`` (m, features)."""
    return sigmoid(distances(f1, f2, weights).add_(bias))


def sigmoid(x: Tensor) -> Tensor:
    """Differentiable. On a CPU its bits depend neither on the batch nor on the processor."""
    return backend_for(x).sigmoid(x)


@torch.no_grad()
def distances(f1: Tensor, f2: Tensor, weights: Tensor) -> Tensor:
    """weights · |a − b| for each row a of ``f1`` and b of ``f2``, as (n, m).

    It never holds n × m × features numbers. Not differentiable.
    """
    return backend_for(f1).distances(f1, f2, weights)
