"""``adamupdate``."""

import copy
from typing import Any

import numpy as np
import torch
from torch import nn

from nanni_port.compat.dlnetwork import learnables, set_learnables
from nanni_port.engine.adam import Adam
from nanni_port.errors import InputError, whole_number


def is_empty(average: Any) -> bool:
    """Whether a trailing average is MATLAB's ``[]``, which stands for zeros."""
    return average is None or (not np.isscalar(average) and len(average) == 0)


def adamupdate(
    params: Any,
    grad: Any,
    average_grad: Any,
    average_sq_grad: Any,
    iteration: int,
    learn_rate: float = 0.001,
    grad_decay: float = 0.9,
    sq_grad_decay: float = 0.999,
    epsilon: float = 1e-8,
) -> tuple[Any, Any, Any]:
    """Take one Adam step, as MATLAB's ``adamupdate``. The arguments are left unchanged.

    Parameters
    ----------
    params : array, list or dict of arrays, or network
        What to update.
    grad : like ``params``
        The gradients. For a network, a list as `modelGradients` returns it.
    average_grad, average_sq_grad : like ``grad``
        The trailing averages from the last step; ``[]`` or None at the first.
    iteration : int
        The number of this step, from 1.
    learn_rate, grad_decay, sq_grad_decay, epsilon : float
        The defaults are MATLAB's, not the paper's.

    Returns
    -------
    params : like the argument
        The updated copy.
    average_grad, average_sq_grad : like ``grad``
        For the next step.

    Examples
    --------
    >>> adamupdate([[1.0, 2.0]], [[0.5, -4.0]], [], [], 1, 0.1)[0].round(6)
    array([[0.9, 2.1]])
    """
    settings = (
        whole_number("iteration", iteration),
        learn_rate,
        grad_decay,
        sq_grad_decay,
        epsilon,
    )
    if isinstance(params, nn.Module):
        values, *averages = adamupdate(
            learnables(params), grad, average_grad, average_sq_grad, *settings
        )
        network = copy.deepcopy(params)
        set_learnables(network, values)
        return network, averages[0], averages[1]

    is_cell = isinstance(params, list) and all(isinstance(p, np.ndarray) for p in params)
    if not (is_cell or isinstance(params, dict)):
        return _update(params, grad, average_grad, average_sq_grad, *settings)
    keys = range(len(params)) if is_cell else list(params)
    if len(grad) != len(keys):
        raise InputError(f"There are {len(keys)} parameters but {len(grad)} gradients.")
    steps = [
        adamupdate(
            params[key],
            grad[key],
            None if is_empty(average_grad) else average_grad[key],
            None if is_empty(average_sq_grad) else average_sq_grad[key],
            *settings,
        )
        for key in keys
    ]
    new, first, second = (
        list(column) if is_cell else dict(zip(keys, column, strict=True))
        for column in zip(*steps, strict=True)
    )
    return new, first, second


def _update(
    value: Any,
    grad: Any,
    average: Any,
    average_sq: Any,
    iteration: int,
    rate: float,
    decay: float,
    decay_sq: float,
    epsilon: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    value = np.asarray(value)
    dtype = np.float32 if value.dtype == np.float32 else np.float64
    order: Any = "F" if np.isfortran(value) else "C"  # follow the parameter: no transposing copies

    def flat(name: str, array: Any) -> torch.Tensor:
        if np.squeeze(array).shape != value.squeeze().shape:
            raise InputError(f"The {name} is {np.shape(array)}, but its parameter {value.shape}.")
        return torch.from_numpy(np.array(array, dtype, order=order).ravel(order))

    parameter = flat("parameter", value)
    parameter.grad = flat("gradient", grad)
    adam = Adam([parameter], rate, decay, decay_sq, epsilon)
    for moments, given in ((adam.average, average), (adam.average_sq, average_sq)):
        if not is_empty(given):
            moments[0] = flat("trailing average", given)
    adam.step(iteration)
    new, first, second = (
        tensor.numpy().reshape(value.shape, order=order)
        for tensor in (parameter, adam.average[0], adam.average_sq[0])
    )
    return new, first, second
