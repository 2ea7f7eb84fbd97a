"""``trainSiamese_Summer2020.m``."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import nn

from nanni_port.compat.dlnetwork import from_matlab
from nanni_port.compat.initialisers import NARROW_NORMAL
from nanni_port.compat.random import Stream, current, dropout_seed
from nanni_port.compat.updates import is_empty
from nanni_port.engine.adam import Adam
from nanni_port.engine.devices import (
    check_fits,
    place,
    resident,
    resolve_device,
    seeded,
    storage_dtype,
)
from nanni_port.engine.network import Network
from nanni_port.engine.pairs import Pairs, add_loss_gradients
from nanni_port.engine.projection import check_shape
from nanni_port.engine.provenance import WeightDigests
from nanni_port.engine.training import Checkpoint, train
from nanni_port.errors import InputError, whole_number
from nanni_port.networks.adapters import Unscaled
from nanni_port.networks.custom import Custom
from nanni_port.networks.registry import Architecture, find_network
from nanni_port.networks.toolbox import INPUT_SIZE
from nanni_port.toolbox.forward_siamese import training_mode
from nanni_port.toolbox.get_siamese_batch import draw_pairs
from nanni_port.toolbox.loss_plot import LossPlot
from nanni_port.toolbox.model_gradients import add_gradients
from nanni_port.toolbox.predict_siamese import FcParams, head_of
from nanni_port.toolbox.separate_classes_idx import class_members
from nanni_port.toolbox.stacks import as_labels, batch_of

ITERATIONS = 3000
BATCH_SIZE = 180
LEARNING_RATE = 1e-4


def train_siamese(
    imgs: Any,
    labels: ArrayLike,
    iterations: int = ITERATIONS,
    batch_size: int = BATCH_SIZE,
    learning_rate: float = LEARNING_RATE,
    trailing_avg_subnet: Any = None,
    trailing_avg_sq_subnet: Any = None,
    trailing_avg_params: FcParams | None = None,
    trailing_avg_sq_params: FcParams | None = None,
    grad_decay: float = 0.9,
    grad_decay_sq: float = 0.99,
    execution_environment: str | torch.device = "auto",
    metodo: Any = 1,
    plot: bool = False,
    *,
    stream: Stream | None = None,
    precision: str = "float32",
    input_size: tuple[int, int] = INPUT_SIZE,
    checkpoint: Checkpoint | None = None,
    torch_seed: int | None = None,
    loss: Callable[[Pairs], torch.Tensor] | None = None,
) -> tuple[Network, FcParams]:
    """Train a Siamese network on random pairs. Mirrors ``trainSiamese_Summer2020.m``.

    The random stream gives the network's weights, then the head's, then each batch.

    Parameters
    ----------
    imgs : array of shape (H, W, C, N), or list of images
        The images, on their own scale. Nothing rescales them.
    labels : array of shape (N,), (N, 1) or (1, N)
        The class of each image, as whole numbers or text.
    iterations, batch_size : int
        The number of Adam steps, and the pairs in each.
    learning_rate : float
        Adam's step size.
    trailing_avg_subnet, trailing_avg_sq_subnet : list of arrays, optional
        Adam's starting averages for the network. ``[]`` or None means zeros.
    trailing_avg_params, trailing_avg_sq_params : dict, optional
        The same for the head.
    grad_decay, grad_decay_sq : float
        Adam's β₁ and β₂.
    execution_environment : str
        ``auto``, ``cpu``, ``gpu``, ``cuda:N`` or ``mps``.
    metodo : int, str, list of layers, network or torch module
        The network: the toolbox's number, a name such as ``NN3``, a layer string, MATLAB's layers,
        or a timm model, which scales 0–255 pixels as it was trained to. Of a ``dlnetwork`` or a
        module, a copy is trained from the weights that it has.
    plot : bool
        Draw the loss in a Matplotlib window as it trains. With no display, the figure is saved as
        ``loss.png`` (or ``loss-2.png`` and so on) in the current folder.
    stream : Stream, optional
        Draw from this stream, and not from the default one.
    precision : str
        ``float32``, ``float64``, ``tf32`` or ``bfloat16``.
    input_size : (H, W)
        The size of the images, unless the network has an input layer that gives it.
    checkpoint : Checkpoint, optional
        Where to keep the state, so that a stopped run can go on.
    torch_seed : int, optional
        Seeds the weights of a network from outside the toolbox. By default it follows the stream.
    loss : callable, optional
        From a batch's `nanni_port.training.Pairs` to a scalar, in place of the cross-entropy.

    Returns
    -------
    dlnet : network
        A torch module. ``dlnet.losses`` lists the loss of every iteration. On a CPU,
        ``dlnet.digests`` has digests of a toolbox network's weights along the way.
    fc_params : dict
        The head: ``FcWeights`` (1, features) and ``FcBias`` (1, 1).
    """
    architecture, stream = find_network(metodo), current(stream)
    name = architecture.name
    iterations = whole_number("The number of iterations", iterations, least=0)
    batch_size = whole_number("The batch size", batch_size)
    if not (0 < learning_rate < math.inf and 0 <= grad_decay < 1 and 0 <= grad_decay_sq < 1):
        raise InputError("The learning rate must be above 0, and both decays in [0, 1).")
    device = resolve_device(execution_environment)
    dtype = storage_dtype(precision, device)
    images = batch_of(imgs)
    classes = as_labels(labels, len(images))
    members = class_members(classes)
    draw_pairs(members, 1, Stream())  # refuses labels that make no pairs, before any work
    is_direct = not isinstance(metodo, Architecture)  # and not through a command or an estimator
    size = architecture.size if is_direct and architecture.size else input_size
    height, width, channels = (*(int(n) for n in np.ravel(size)), images.shape[1])[:3]
    input_shape = channels, height, width
    outline = architecture.without_weights(input_shape)
    advice = f"Pass input_size={tuple(images.shape[2:])}, or see squarepad."
    is_free = outline.input_shape == input_shape and not architecture.size
    check_shape(outline, images, advice if is_free else "See squarepad.")
    copies = 4 if iterations else 1  # the weights, their gradients and Adam's two averages
    count = copies * sum(p.numel() for p in outline.parameters())
    check_fits(f"{name}'s weights", count * dtype.itemsize, device)

    with seeded(dropout_seed(stream) if torch_seed is None else torch_seed):
        dlnet = architecture.build(input_shape, stream)
    if is_direct and isinstance(dlnet, Custom):
        dlnet = Unscaled(dlnet.body, input_shape)
    place(dlnet, device, precision)
    head = nn.ParameterList(
        torch.from_numpy(NARROW_NORMAL * stream.randn(1, size)) for size in (dlnet.features, 1)
    ).to(dtype if device.type == "mps" else torch.float64)
    weights, bias = head.to(device)

    figure = LossPlot() if plot else None
    model = nn.ModuleList([dlnet, head])
    digests = WeightDigests(iterations) if dlnet.is_portable else None
    if iterations:
        first, second, pair_labels = draw_pairs(members, iterations * batch_size, stream)
        pairs = np.stack([first, second], axis=-1).reshape(iterations, batch_size, 2)
        targets = pair_labels.reshape(iterations, batch_size)
        pixels, seed = resident(images, device), dropout_seed(stream)

        def backward(iteration: int) -> float | torch.Tensor:
            inputs, batch = (dlnet, weights, bias, pixels), pairs[iteration - 1]
            value: float | torch.Tensor
            with seeded(own := seed + iteration, device):  # for a module's own dropout layers
                if loss:
                    value = add_loss_gradients(loss, *inputs, classes, batch, own)
                else:
                    value = add_gradients(*inputs, batch, targets[iteration - 1], own)
            if figure:
                figure.add(iteration, float(value))
            return value

        adam = Adam(model.parameters(), float(learning_rate), grad_decay, grad_decay_sq)
        _start_from(dlnet, trailing_avg_subnet, trailing_avg_params, adam.average)
        _start_from(dlnet, trailing_avg_sq_subnet, trailing_avg_sq_params, adam.average_sq)
        with training_mode(dlnet):
            dlnet.losses = train(
                model,
                adam,
                backward,
                iterations,
                checkpoint=checkpoint,
                digests=digests,
                label=f"Training {name}",
            )
    if digests:
        dlnet.digests, dlnet.arithmetic = digests.found, digests.arithmetic
    if figure:
        figure.finish(dlnet.losses)
    fc_params = {"FcWeights": weights.detach().cpu().numpy(), "FcBias": bias.detach().cpu().numpy()}
    return dlnet.eval(), fc_params


def _start_from(dlnet: Network, subnet: Any, params: Any, averages: list[torch.Tensor]) -> None:
    """Put the trailing averages that the caller gave, if any, in place of Adam's zeros."""
    if not is_empty(subnet):
        for average, given in zip(averages[:-2], from_matlab(dlnet, subnet), strict=True):
            average.copy_(given)
    if not is_empty(params):
        for average, array in zip(averages[-2:], head_of(params, dlnet.features), strict=True):
            average.copy_(torch.tensor(array))
