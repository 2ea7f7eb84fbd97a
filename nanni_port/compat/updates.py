"""``adamupdate``, ``sgdmupdate`` and ``dlupdate``."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from nanni_port.compat.dlarray import (
    alike,
    as_tensor,
    extractdata,
    is_cell,
    like,
    untraced,
    wrapped,
)
from nanni_port.compat.dlnetwork import DlNetwork, learnables, with_learnables
from nanni_port.engine.adam import adam_step
from nanni_port.errors import InputError, whole_number

Step = Callable[..., tuple[Any, ...]]  # from a rate's factor, a parameter and its companions


def is_empty(average: Any) -> bool:
    """Whether a trailing average is MATLAB's ``[]``, which stands for zeros."""
    if isinstance(average, np.ndarray):
        return not average.size
    return average is None or (isinstance(average, list | tuple | Mapping) and not average)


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
    params : network, ``net.Learnables``, array or dlarray, or a list or dict of them
        What to update. A network's ``LearnRateFactor`` properties count.
    grad : like ``params``
        The gradients. For a network, as `dlgradient` or `modelGradients` returns them.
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
    iteration = whole_number("iteration", iteration)

    def step(factor: float, *tensors: Tensor) -> list[Tensor]:
        settings = float(learn_rate) * factor, grad_decay, sq_grad_decay, epsilon
        return adam_step([tensors], iteration, *settings, in_place=False)[0]

    return _walk(_on_tensors(step), params, grad, average_grad, average_sq_grad)


def sgdmupdate(
    params: Any, grad: Any, velocity: Any, learn_rate: float = 0.01, momentum: float = 0.9
) -> tuple[Any, Any]:
    """Take one step of gradient descent with momentum. The arguments are left unchanged.

    Parameters
    ----------
    params, grad
        As for `adamupdate`.
    velocity : like ``grad``
        From the last step; ``[]`` or None at the first.
    learn_rate, momentum : float

    Returns
    -------
    params : like the argument
    velocity : like ``grad``
    """

    def step(factor: float, value: Tensor, gradient: Tensor, last: Tensor) -> list[Tensor]:
        change = momentum * last - float(learn_rate) * factor * gradient
        return [value + change, change]

    return _walk(_on_tensors(step), params, grad, velocity)


def dlupdate(fun: Callable[..., Any], params: Any, *others: Any) -> Any:
    """Apply a function to each parameter.

    Parameters
    ----------
    fun : callable
        From a parameter, and the matching element of each of ``others``, to its new value.
    params
        As for `adamupdate`.
    *others : like ``params``, or like a network's ``Learnables``

    Returns
    -------
    like ``params``
        A tuple of several, if ``fun`` returns a tuple.

    Examples
    --------
    >>> dlupdate(lambda w, g: w - 0.5 * g, {"w": 3.0}, {"w": 2.0})
    {'w': 2.0}
    """

    def step(_: float, *values: Any) -> tuple[Any, ...]:
        results = fun(*values)
        return results if isinstance(results, tuple) else (results,)

    results = _walk(step, params, *others)
    return results if len(results) > 1 else results[0]


def _walk(step: Step, params: Any, *others: Any) -> Any:
    """What ``step`` returns for each parameter, each of its results in the form of ``params``."""
    if isinstance(params, nn.Module):
        if isinstance(params, DlNetwork):
            new, *rest = _each(step, params.Learnables, others, params.rate_factors)
        else:
            new, *rest = _each(step, learnables(params), others)
        is_plain = others and is_cell(others[0]) and isinstance(others[0][0], np.ndarray)
        return with_learnables(params, new), *(untraced(rest) if is_plain else rest)
    if isinstance(params, Mapping) or is_cell(params):
        return _each(step, params, others)
    return step(1.0, params, *others)


def _each(step: Step, params: Any, others: Any, factors: list[float] | None = None) -> Any:
    is_struct = isinstance(params, Mapping)
    keys: list[Any] = list(params) if is_struct else list(range(len(params)))
    for other in (other for other in others if not is_empty(other)):
        given = set(other) if isinstance(other, Mapping) else set(range(len(other)))
        if given != set(keys):
            wanted = f"the fields {', '.join(keys)}" if is_struct else f"{len(keys)} elements"
            raise InputError(f"The parameters have {wanted}, and what goes with them must too.")
    results = []
    for number, key in enumerate(keys):
        values = params[key], *(None if is_empty(other) else other[key] for other in others)
        results.append(step(factors[number], *values) if factors else _walk(step, *values))
    return tuple(
        dict(zip(keys, column, strict=True)) if is_struct else like(params, column)
        for column in zip(*results, strict=True)
    )


def _on_tensors(update: Callable[..., list[Tensor]]) -> Step:
    """Give ``update`` contiguous tensors in the parameter's own order, so that none is copied."""

    def step(factor: float, value: Any, *others: Any) -> tuple[Any, ...]:
        parameter = alike(value)[0].detach()
        order = sorted(range(parameter.ndim), key=lambda axis: -parameter.stride()[axis])
        if is_empty(others[0]):
            raise InputError("The gradients are empty.")
        tensors = [parameter]
        for other in others:
            tensor = torch.zeros_like(parameter) if is_empty(other) else as_tensor(other).detach()
            if [n for n in tensor.shape if n != 1] != [n for n in parameter.shape if n != 1]:
                sizes = tuple(tensor.shape), tuple(parameter.shape)
                raise InputError(
                    "A gradient or average is {}, but its parameter {}.".format(*sizes)
                )
            tensors.append(tensor.to(parameter).reshape(parameter.shape))
        results = update(factor, *(tensor.permute(order).contiguous() for tensor in tensors))
        back = sorted(range(len(order)), key=order.__getitem__)
        finish = wrapped if isinstance(value, Tensor) else extractdata
        return tuple(finish(x.permute(back)) for x in results)

    return step
