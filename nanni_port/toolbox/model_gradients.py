"""``modelGradients.m``."""

import math
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from nanni_port.compat.dlarray import extractdata
from nanni_port.compat.dlnetwork import to_matlab
from nanni_port.compat.random import Stream, dropout_seed
from nanni_port.engine.backends import backend_for
from nanni_port.engine.devices import to_device
from nanni_port.engine.network import Network
from nanni_port.engine.pairs import pair_scores
from nanni_port.engine.projection import Images
from nanni_port.errors import InputError
from nanni_port.toolbox.forward_siamese import as_pairs, head_tensors, keeping_state, training_mode
from nanni_port.toolbox.predict_siamese import FcParams


def model_gradients(
    dlnet: Network,
    fc_params: FcParams,
    x1: Any,
    x2: Any,
    pair_labels: ArrayLike,
    *,
    stream: Stream | None = None,
) -> tuple[list[np.ndarray], FcParams, float]:
    """The loss of a batch of pairs, and its gradients. Mirrors ``modelGradients.m``.

    Parameters
    ----------
    dlnet : network
        From `trainSiamese_Summer2020` or `load_network`.
    fc_params : dict
        The head: ``FcWeights`` (1, features) and ``FcBias`` (1, 1).
    x1, x2 : array of shape (H, W, C, n)
        The two sides of each pair.
    pair_labels : array of shape (1, n)
        1 for a pair from one class, otherwise 0.
    stream : Stream, optional
        Seeds the dropout masks, without being moved.

    Returns
    -------
    gradients_subnet : list of arrays
        Weights then bias, layer after layer, in MATLAB's layouts.
    gradients_params : dict
        With the keys and shapes of ``fc_params``.
    loss : float
        The mean binary cross-entropy.
    """
    images, pairs = as_pairs(dlnet, x1, x2)
    labels = extractdata(pair_labels).ravel()
    if len(labels) != len(pairs) or not np.isin(labels, (0, 1)).all():
        raise InputError(f"pairLabels must hold a 0 or a 1 for each of the {len(pairs)} pairs.")
    weights, bias = (tensor.requires_grad_() for tensor in head_tensors(dlnet, fc_params))
    dlnet.zero_grad()
    with training_mode(dlnet), keeping_state(dlnet), torch.enable_grad():
        loss = add_gradients(dlnet, weights, bias, images, pairs, labels, dropout_seed(stream))
    gradients: list[Any] = [p.grad for p in (*dlnet.parameters(), weights, bias)]
    *twin, head_weights, head_bias = gradients
    dlnet.zero_grad()
    head = {"FcWeights": head_weights.cpu().numpy(), "FcBias": head_bias.cpu().numpy()}
    return to_matlab(dlnet, twin), head, float(loss)


def add_gradients(
    dlnet: Network,
    weights: Tensor,
    bias: Tensor,
    images: Images,
    pairs: np.ndarray,
    labels: np.ndarray,
    seed: int,
) -> float | Tensor:
    """Add the gradients of the batch's mean loss to ``.grad``, chunk by chunk; return that loss.

    On a GPU it is a tensor, so that the host need not wait for it.
    """
    targets = to_device(np.array(labels), weights.device, next(dlnet.parameters()).dtype)
    losses = torch.empty_like(targets)
    for rows, y in pair_scores(dlnet, weights, bias, images, pairs, seed):
        places = to_device(rows, weights.device)
        chunk = binary_cross_entropy(y, targets[places])
        (chunk.sum() / len(pairs)).backward()
        losses[places] = chunk.detach()
    return math.fsum(losses.tolist()) / len(pairs) if losses.is_cpu else losses.mean()


def binary_cross_entropy(y: Tensor, labels: Tensor) -> Tensor:
    """The loss of each pair. A score within eps of 0 or 1 is clamped, and gives no gradient."""
    eps = torch.finfo(y.dtype).eps
    y, log = y.clamp(eps, 1 - eps), backend_for(y).log
    return -labels * log(y) - (1 - labels) * log(1 - y)
