"""A user's own torch module as a network."""

import copy
from collections.abc import Callable

import torch
from torch import Tensor, nn

from nanni_port.engine.network import Network
from nanni_port.errors import InputError

ModuleSource = nn.Module | Callable[[], nn.Module]
"""A module, which is copied, or a class or function that makes one from no arguments."""


class Custom(Network):
    """Gives ``body`` pixels over ``scale`` and flattens its output, whose size one pass finds.

    The images have the side ``body.input_size``, if it has that attribute. Grey ones are repeated
    for a first convolution that takes three channels.
    """

    scale = 255

    def __init__(self, body: nn.Module, input_shape: tuple[int, ...]) -> None:
        side = getattr(body, "input_size", None)
        super().__init__((input_shape[0], side, side) if side else input_shape, features=0)
        self.body = body
        first = next((m for m in body.modules() if isinstance(m, nn.Conv2d)), None)
        self._channels = 3 if first and first.in_channels == 3 else input_shape[0]
        if not list(body.parameters()):
            raise InputError(f"{type(body).__name__} has no parameters to learn.")
        body.to("cpu", torch.float32)  # training moves it to its own device and precision
        blank = torch.zeros(2, *self.input_shape)
        try:
            with torch.no_grad():
                self.features = self.eval()(blank).shape[1]
        except (RuntimeError, ValueError, TypeError, AttributeError) as error:
            raise InputError(
                f"{type(body).__name__} must turn a batch of shape {tuple(blank.shape)} into one "
                f"tensor, but: {error} Its attribute input_size sets the side of the images."
            ) from error

    def forward(self, images: Tensor) -> Tensor:
        x = images.expand(-1, self._channels, -1, -1) / self.scale
        return self.body(x).reshape(len(images), -1)


def build_custom(source: ModuleSource, input_shape: tuple[int, ...]) -> Network:
    """A `Network` is taken as it is, and any other module is wrapped in `Custom`."""
    try:
        module = copy.deepcopy(source) if isinstance(source, nn.Module) else source()
    except TypeError as error:
        raise InputError(f"A network's class or function takes no arguments: {error}") from error
    if not isinstance(module, nn.Module):
        raise InputError(f"{source!r} gives {type(module).__name__}, not a torch module.")
    return module if isinstance(module, Network) else Custom(module, input_shape)
