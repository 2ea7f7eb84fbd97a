"""The operations that a loss of one's own is made of. The batch is always the last axis."""

import math
from typing import Any

import torch
from torch import Tensor

from nanni_port.compat.arrays import size_text
from nanni_port.compat.dlarray import alike, dlarray, operation
from nanni_port.compat.options import choice, name_values
from nanni_port.errors import InputError


def reshaped(tensor: Tensor, size: tuple[int, ...]) -> Tensor:
    """MATLAB's ``reshape``, in which the first axis changes fastest. A view, where it can be."""
    backwards = tensor.permute(tuple(range(tensor.ndim))[::-1]).reshape(tuple(size)[::-1])
    return backwards.permute(tuple(range(len(size)))[::-1])


@operation
def fullyconnect(x: Any, weights: Any, bias: Any, *options: Any, **named: Any) -> Any:
    """``weights @ x + bias``, with each observation flattened as a fully connected layer does it.

    Parameters
    ----------
    x : array of shape (inputs, N) or (H, W, C, N)
    weights : array of shape (outputs, inputs)
    bias : array of ``outputs`` numbers, or of one
    *options, **named
        ``DataFormat``: the letters of `dlarray`, for an ``x`` in another order.

    Returns
    -------
    array of shape (outputs, N)
        A dlarray if any argument is.

    Examples
    --------
    >>> fullyconnect([[1.0, 2.0], [3.0, 4.0]], [[1.0, 10.0]], 0.5)
    array([[31.5, 42.5]])
    """
    labels = name_values("fullyconnect", options, {"DataFormat": ""}, named)["DataFormat"]
    x, weights, bias = alike(dlarray(x, labels), weights, bias)
    weights = reshaped(weights, (len(weights) if weights.ndim > 1 else 1, -1))
    outputs, inputs = weights.shape
    if inputs not in (math.prod(x.shape[:-1]), x.numel()) or bias.numel() not in (1, outputs):
        sizes = (size_text(tuple(each.shape)) for each in (weights, x, bias))
        raise InputError(
            "fullyconnect takes weights of outputs×inputs, X of inputs×N and a bias for each "
            "output; got {}, {} and {}.".format(*sizes)
        )
    return torch.addmm(bias.reshape(-1, 1), weights, reshaped(x, (inputs, -1)))


@operation
def sigmoid(x: Any) -> Any:
    """``1 / (1 + exp(-x))`` of each element.

    Parameters
    ----------
    x : array or dlarray

    Returns
    -------
    like ``x``
    """
    return alike(x)[0].sigmoid().clone()  # scripts assign into it, and autograd needs the original


@operation
def relu(x: Any) -> Any:
    """``max(x, 0)`` of each element.

    Parameters
    ----------
    x : array or dlarray

    Returns
    -------
    like ``x``
    """
    return alike(x)[0].relu()


@operation
def softmax(x: Any) -> Any:
    """Turn each observation's channels into probabilities.

    Parameters
    ----------
    x : array or dlarray of shape (C, N) or (H, W, C, N)

    Returns
    -------
    like ``x``
    """
    (tensor,) = alike(x)
    return tensor.softmax(max(0, tensor.ndim - 2)).clone()


@operation
def crossentropy(y: Any, targets: Any, *options: Any, **named: Any) -> Any:
    """The cross-entropy, summed over each observation and averaged over the batch.

    Parameters
    ----------
    y, targets : arrays of shape (C, N)
        Probabilities. ``y`` is kept eps away from 0 and 1.
    *options, **named
        ``ClassificationMode`` ``"multilabel"``, or ``TargetCategories`` ``"independent"``, gives
        the binary cross-entropy of each element.

    Returns
    -------
    scalar
        A dlarray if any argument is.
    """
    modes = {
        "ClassificationMode": ["single-label", "multilabel"],
        "TargetCategories": ["exclusive", "independent"],
    }
    given = name_values("crossentropy", options, {k: v[0] for k, v in modes.items()}, named)
    y, targets = _paired("crossentropy", y, targets)
    eps = torch.finfo(y.dtype).eps
    y = y.clamp(eps, 1 - eps)
    losses = -targets * y.log()
    if any(choice(name, given[name], known) == known[1] for name, known in modes.items()):
        losses = losses - (1 - targets) * (1 - y).log()
    return losses.sum() / y.shape[-1]


@operation
def mse(y: Any, targets: Any) -> Any:
    """Half the squared error, summed over each observation and averaged over the batch.

    Parameters
    ----------
    y, targets : arrays of shape (C, N) or (H, W, C, N)

    Returns
    -------
    scalar
        A dlarray if any argument is.
    """
    y, targets = _paired("mse", y, targets)
    return (y - targets).square().sum() / (2 * y.shape[-1])


def _paired(routine: str, y: Any, targets: Any) -> tuple[Tensor, Tensor]:
    y, targets = (torch.atleast_2d(each) for each in alike(y, targets))
    if y.shape != targets.shape:
        sizes = " and ".join(size_text(tuple(each.shape)) for each in (y, targets))
        raise InputError(f"{routine} takes predictions and targets of one size; got {sizes}.")
    return y, targets
