"""The one projection: images to embeddings, and embeddings to their scores with prototypes."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from nanni_port.engine import head
from nanni_port.engine.backends import backend_for
from nanni_port.engine.devices import Resident, arithmetic, autocast, memory_budget
from nanni_port.engine.lazy import LazyImages
from nanni_port.engine.network import Network
from nanni_port.errors import InputError
from nanni_port.progress import stage

Images = np.ndarray | Tensor | LazyImages | Resident

_BATCH = 256  # embeddings held at once
_CPU_CHUNK_BYTES = 128 << 20  # beyond the caches, larger chunks only cost page faults
_CALIBRATION_BYTES = 1 << 28


def embed(network: Network, images: Images) -> Tensor:
    """The embeddings, sigmoid(network(images)), of N×C×H×W images.

    Returns
    -------
    Tensor of shape (n, features), on the network's device
    """
    return head.sigmoid(outputs(network, images))


def describe(network: Network, images: Images) -> np.ndarray:
    """N × (features + statistics): the embeddings, and then the rest of `Network.describe`."""
    if not network.statistics:
        return embed(network, images).numpy(force=True)
    batches = _batches(network, images, "Embedding", network.describe)
    described = torch.cat([batch for _, batch in batches])
    described[:, : network.features] = head.sigmoid(described[:, : network.features])
    return described.numpy(force=True)


def outputs(network: Network, images: Images) -> Tensor:
    """network(images) for N×C×H×W images, in evaluation mode and in chunks that fit in memory."""
    return torch.cat([batch for _, batch in _batches(network, images, "Embedding")])


def project(
    network: Network, images: Images, prototypes: ArrayLike, weights: ArrayLike, bias: ArrayLike
) -> np.ndarray:
    """The head's score for each image with each prototype.

    Parameters
    ----------
    network : Network
    images : array of shape (n, channels, height, width)
    prototypes : array of shape (m, features)
        Their embeddings.
    weights, bias : arrays of ``features`` numbers, and of one

    Returns
    -------
    ndarray of shape (n, m), in double
    """
    others = on_device_of(
        network, torch.from_numpy(np.require(prototypes, None, ["C", "W"]))
    )  # no copy
    w, b = on_device_of(network, weights), on_device_of(network, bias)
    if others.ndim != 2 or others.shape[1] != w.numel():
        raise InputError(
            f"The head has {w.numel()} weights, but the prototypes are {tuple(others.shape)}."
        )
    # The scores stay on the device to the end, so a GPU is never stopped between batches.
    space = others.new_empty(len(images), len(others))
    for rows, batch in _batches(network, images, "Projecting"):
        space[rows] = head.similarity(head.sigmoid(batch), others, w.flatten(), b.flatten())
    return space.cpu().numpy().astype(np.float64, copy=False)


def calibrate(network: Network, sample: Tensor) -> None:
    """Give batch norm the statistics of these images, under the weights as they now are."""
    step = max(8, images_within(network, _CALIBRATION_BYTES))
    torch.optim.swa_utils.update_bn(sample.tensor_split(math.ceil(len(sample) / step)), network)


def on_device_of(network: nn.Module, array: Any) -> Tensor:
    """``array`` in the network's type, on its device."""
    parameter = next(network.parameters())
    tensor = array.detach() if isinstance(array, Tensor) else torch.from_numpy(np.array(array))
    return tensor.to(parameter.dtype).to(parameter.device)


def as_input(network: nn.Module, images: np.ndarray | Tensor) -> Tensor:
    """``images`` as the network takes them: rounded to single, whatever its precision."""
    parameter = next(network.parameters())
    if isinstance(images, Tensor):
        single = images.float().to(parameter.device, non_blocking=parameter.is_cuda)
    else:
        single = backend_for(parameter).upload(images, parameter.device)
    return single.to(parameter.dtype)


def check_shape(network: Network, images: Images, advice: str = "See squarepad.") -> None:
    """Refuse images that the network was not built for."""
    if tuple(images.shape[1:]) != tuple(network.input_shape):
        wanted, given = (
            "×".join(map(str, (*shape[1:], shape[0])))
            for shape in (network.input_shape, images.shape[1:])
        )
        raise InputError(f"The network takes {wanted} images, not {given}. {advice}")
    if len(images) == 0:
        raise InputError("There are no images.")


def images_within(network: Network, budget: int) -> int:
    """How many images can pass through the network together in ``budget`` bytes."""
    return max(1, budget // (network.activations * next(network.parameters()).element_size()))


def _batches(
    network: Network, images: Images, label: str, run: Callable[[Tensor], Tensor] | None = None
) -> Iterator[tuple[slice, Tensor]]:
    check_shape(network, images)
    predict = network.predictor() or partial(_outputs, network, run=run or network)
    with stage(label, len(images)) as advance:
        for start in range(0, len(images), _BATCH):
            rows = slice(start, start + _BATCH)
            batch = predict(images[rows])
            yield rows, batch
            advance(len(batch))


@torch.no_grad()
def _outputs(
    network: Network, images: np.ndarray | Tensor, run: Callable[[Tensor], Tensor]
) -> Tensor:
    parameter = next(network.parameters())
    budget = memory_budget(parameter.device)
    step = images_within(network, min(budget, _CPU_CHUNK_BYTES) if parameter.is_cpu else budget)
    precision = network.precision
    network.eval()
    with arithmetic(precision), autocast(precision, parameter.device):
        chunks = [
            run(as_input(network, images[start : start + step]))
            for start in range(0, len(images), step)
        ]
    return torch.cat(chunks).to(parameter.dtype)
