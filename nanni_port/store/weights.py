"""A torch module's state as plain arrays, and back."""

from collections.abc import Callable, Mapping

import numpy as np
import torch
from torch import nn

from nanni_port.engine.devices import seeded
from nanni_port.errors import InputError

Arrays = dict[str, np.ndarray]


def state_of(module: nn.Module) -> Arrays:
    return {name: tensor.numpy(force=True) for name, tensor in module.state_dict().items()}


def restore(module: nn.Module, arrays: Mapping[str, np.ndarray]) -> None:
    """Make ``arrays`` the module's state, in their own types and with no copy."""
    try:
        module.load_state_dict({k: torch.from_numpy(v) for k, v in arrays.items()}, assign=True)
    except RuntimeError as error:
        raise InputError(f"The stored weights do not fit their network. {error}") from None
    module.eval()


def check_size(build: Callable[[], nn.Module], arrays: Mapping[str, np.ndarray]) -> None:
    """Refuse a network with more weights than are stored for it, before it takes any memory."""
    with torch.device("meta"), seeded(0):
        needed = sum(parameter.numel() for parameter in build().parameters())
    if needed > sum(array.size for array in arrays.values()):
        raise InputError(f"The stored weights do not fit their network, which has {needed:,}.")


def prefixed(prefix: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    """
    >>> under("a", prefixed("a", {"x": 1}) | prefixed("b", {"y": 2}))
    {'x': 1}
    """
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def under(prefix: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    """The arrays that were `prefixed` so, under their own names."""
    start = f"{prefix}/"
    return {name[len(start) :]: array for name, array in arrays.items() if name.startswith(start)}
