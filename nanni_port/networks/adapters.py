"""Between networks made for the MATLAB names, and the images of commands and estimators."""

from torch import Tensor
from torch.nn import functional

from nanni_port.engine.network import Network
from nanni_port.errors import InputError
from nanni_port.networks.custom import Custom


class Unscaled(Custom):
    """A user's module under the MATLAB names, where nothing rescales the pixels."""

    def forward(self, images: Tensor) -> Tensor:
        return self.body(images.expand(-1, self._channels, -1, -1)).reshape(len(images), -1)


class Resized(Network):
    """Takes squares of the longer side of ``body``'s input. Grey ones are repeated for colour."""

    def __init__(self, body: Network, channels: int) -> None:
        wanted, *size = body.input_shape
        if channels not in (1, wanted):
            raise InputError(
                f"The network's input layer has {wanted} channels, but the images have {channels}."
            )
        super().__init__((channels, max(size), max(size)), body.features)
        self.body, self.dropout, self.learning_rate = body, body.dropout, body.learning_rate

    @property
    def activations(self) -> int:
        return self.body.activations

    def forward(self, images: Tensor) -> Tensor:
        channels, *size = self.body.input_shape
        if list(images.shape[2:]) != size:
            images = functional.interpolate(images, size, mode="bilinear", antialias=True)
        return self.body(images.expand(-1, channels, -1, -1))
