"""``forwardSiamese.m``."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor

from nanni_port.compat.dl_operations import fullyconnect, sigmoid
from nanni_port.compat.dlarray import trace, untraced
from nanni_port.compat.predict import forward
from nanni_port.compat.random import Stream, dropout_seed
from nanni_port.engine.devices import arithmetic
from nanni_port.engine.network import Network
from nanni_port.engine.pairs import DistinctImages, pair_scores
from nanni_port.engine.projection import check_shape, on_device_of
from nanni_port.errors import InputError
from nanni_port.toolbox.predict_siamese import FcParams, head_of
from nanni_port.toolbox.stacks import as_batch, as_stack


def forward_siamese(
    dlnet: Network, fc_params: FcParams, x1: Any, x2: Any, *, stream: Stream | None = None
) -> Any:
    """Probability that each pair of images shows the same class. Mirrors ``forwardSiamese.m``.

    This is the pass that training makes, dropout included. Inside `dlfeval` it is traced, so a loss
    of your own can be built on it.

    Parameters
    ----------
    dlnet : network
        From `trainSiamese_Summer2020`, `dlnetwork` or `load`.
    fc_params : dict
        The head: ``FcWeights`` (1, features) and ``FcBias`` (1, 1).
    x1, x2 : array of shape (H, W, C, n)
        The two sides of each pair.
    stream : Stream, optional
        Seeds the dropout masks, without being moved.

    Returns
    -------
    array of shape (1, n)
        Near 1 for the same class.
    """
    if trace.get() is not None:
        head_of(untraced(fc_params), dlnet.features)
        f1, f2 = (sigmoid(forward(dlnet, x, stream=stream)) for x in (x1, x2))
        return sigmoid(
            fullyconnect(abs(f1 - f2), fc_params["FcWeights"].reshape(1, -1), fc_params["FcBias"])
        )
    images, pairs = as_pairs(dlnet, x1, x2)
    weights, bias = head_tensors(dlnet, fc_params)
    y = weights.new_empty(1, len(pairs))
    with training_mode(dlnet), keeping_state(dlnet), torch.no_grad():
        for rows, scores in pair_scores(dlnet, weights, bias, images, pairs, dropout_seed(stream)):
            y[0, rows] = scores
    return y.cpu().numpy()


def as_pairs(dlnet: Network, x1: Any, x2: Any) -> tuple[np.ndarray, np.ndarray]:
    """The distinct images of both stacks, and the (n, 2) indices that pair them up."""
    first, second = (as_batch(as_stack(untraced(x))) for x in (x1, x2))
    check_shape(dlnet, first)
    check_shape(dlnet, second)
    if len(first) != len(second):
        raise InputError(f"X1 has {len(first)} images, but X2 has {len(second)}.")
    images, numbers = DistinctImages().add(first, second)
    return images, numbers.reshape(2, -1).T


def head_tensors(dlnet: Network, fc_params: FcParams) -> tuple[Tensor, Tensor]:
    """``fcParams`` beside the network: in its type, on its device."""
    weights, bias = head_of(untraced(fc_params), dlnet.features)
    return on_device_of(dlnet, weights), on_device_of(dlnet, bias)


@contextmanager
def training_mode(dlnet: Network) -> Iterator[None]:
    """MATLAB's ``forward``, as against its ``predict``."""
    dlnet.train()
    try:
        with arithmetic(dlnet.precision):
            yield
    finally:
        dlnet.eval()


@contextmanager
def keeping_state(dlnet: Network) -> Iterator[None]:
    """Put back the statistics of batch norm, which MATLAB's ``forward`` never changes."""
    before = [buffer.clone() for buffer in dlnet.buffers()]
    try:
        yield
    finally:
        for buffer, old in zip(dlnet.buffers(), before, strict=True):
            buffer.copy_(old)
