"""The base class of every network that the engine trains and runs."""

import math
from collections.abc import Callable

import numpy as np
from torch import Tensor, nn

Predictor = Callable[[np.ndarray | Tensor], Tensor]  # from a batch of raw images to their outputs

_BATCH_DEPENDENT = (nn.modules.batchnorm._BatchNorm, nn.modules.dropout._DropoutNd)


class Network(nn.Module):
    """Maps N×C×H×W images, with pixels from 0 to 255, to N×features.

    A subclass defines ``forward``, and overrides whichever attributes differ for it.

    Parameters
    ----------
    input_shape : (channels, height, width)
    features : int

    Attributes
    ----------
    activations_per_pixel : int
        About how many numbers training holds for each pixel. It sizes the chunks of a batch.
    crop : int or None
        The side of the crops that it learns from, if it takes images of any size.
    sides : tuple of int
        The sizes that it sees an image at, if it has several. Crops are taken at each in turn.
    dropout : float
        The share of input pixels that training sets to zero.
    keeps_statistics : bool
        Whether training leaves the statistics of its batch norm as they were.
    learning_rate : float
        Adam's rate, for objectives that leave the rate to the network.
    learns_by_muon : bool
        Whether such objectives update its weight matrices by Muon instead.
    prefers_standardised : bool
        Whether such objectives give it pixels of mean 0 and deviation 1 instead of 0 to 255.
    takes_bfloat16 : bool
        Whether it loses nothing by bfloat16 products, so that precision ``auto`` may use them.
    statistics : int
        How many numbers `describe` adds to the features.
    views : int
        How many orientations such objectives average its features over, where the data allow all
        eight. Where they allow fewer, it is as much fewer.
    losses : list of float
        The loss of each iteration of ``trainSiamese_Summer2020``.
    digests : dict
        Of its weights along that training, if it `is_portable`.
    arithmetic : int or None
        The revision of the portable arithmetic that it was trained in.
    precision : str
        What it runs in. `nanni_port.engine.devices.place` sets it.
    """

    activations_per_pixel = 256
    crop: int | None = None
    sides: tuple[int, ...] = ()
    dropout = 0.0
    keeps_statistics = False
    learning_rate = 1e-3
    learns_by_muon = False
    prefers_standardised = False
    takes_bfloat16 = False
    statistics = 0
    views = 8
    arithmetic: int | None = None
    precision = "float32"

    def __init__(self, input_shape: tuple[int, ...], features: int) -> None:
        super().__init__()
        self.input_shape, self.features = tuple(input_shape), features
        self.losses: list[float] = []
        self.digests: dict[str, str] = {}

    def __repr__(self) -> str:
        channels, *size = self.input_shape
        weights = sum(parameter.numel() for parameter in self.parameters())
        return (
            f"<{type(self).__name__}: {'×'.join(map(str, [*size, channels]))} images, "
            f"{self.features:,} features, {weights:,} weights>"
        )

    @property
    def activations(self) -> int:
        """About how many numbers an image takes up between a forward and a backward pass."""
        return self.activations_per_pixel * math.prod(self.input_shape[1:])

    @property
    def is_portable(self) -> bool:
        """Whether it gives the same bits on every CPU, on any threads and in any memory budget."""
        return False

    def describe(self, images: Tensor) -> Tensor:
        """N × (features + `statistics`): ``forward``, and then statistics of its inner layers."""
        return self(images)

    def of_crops(self, crops: Tensor, places: Tensor, scale: int) -> Tensor:
        """The features of training crops, taken from images of side ``sides[scale]``.

        ``places`` (N, H, W, 2) is where each pixel lay in its image, across and down, from −1 to 1.
        """
        return self(crops)

    def predictor(self) -> Predictor | None:
        """A faster way than ``forward``, if there is one. It holds until the weights change."""
        return None

    @property
    def is_deterministic(self) -> bool:
        """Whether an image gives the same output in every training batch."""
        return not self.dropout and not any(isinstance(m, _BATCH_DEPENDENT) for m in self.modules())
