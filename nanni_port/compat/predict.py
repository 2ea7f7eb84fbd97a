"""``forward``, ``predict`` and ``classify``."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from nanni_port.compat.arrays import size_text
from nanni_port.compat.dlarray import as_tensor, extractdata, is_cell, trace, wrapped
from nanni_port.compat.dlnetwork import DlNetwork
from nanni_port.compat.image_datastore import ImageDatastore
from nanni_port.compat.options import first_outputs, name_values
from nanni_port.compat.random import Stream, dropout_seed
from nanni_port.engine.devices import arithmetic, autocast, seeded
from nanni_port.engine.lazy import LazyImages
from nanni_port.engine.network import Network
from nanni_port.engine.pairs import DistinctImages, gather
from nanni_port.engine.projection import as_input, check_shape, outputs
from nanni_port.engine.twin import Twin
from nanni_port.errors import InputError

_IGNORED = dict.fromkeys(["MiniBatchSize", "ExecutionEnvironment", "Acceleration"])
_LEAST_PIXELS = 1024  # a smaller image costs less to run again than to recognise


class Refused:
    """Stands, among a file's variables, for a network that cannot be rebuilt. Any use says why."""

    def __init__(self, reason: str) -> None:
        self.reason = reason

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "reason":
            raise AttributeError(name)
        raise InputError(self.reason)

    def __repr__(self) -> str:
        return f"<{self.reason}>"


def forward(net: Network, x: Any, *, nargout: int = 1, stream: Stream | None = None) -> Any:
    """A network's output as in training: with dropout, and with the batch's own statistics.

    Inside `dlfeval` it is traced. There, if the network has neither dropout nor batch norm, an
    image passes through it once however often it is given.

    Parameters
    ----------
    net : network
    x : array or dlarray of shape (H, W, C, N)
        For a network of features, a dlarray of shape (features, N).
    nargout : int
        2 also returns the state.
    stream : Stream, optional
        Seeds the dropout masks, without being moved.

    Returns
    -------
    y : dlarray of shape (outputs, N)
        (H, W, C, N) if the network ends in maps.
    state : table
        The statistics of batch norm after this batch. Assign it to ``net.State`` to keep them.
    """
    images, seed = _as_images(net, x), 0
    buffers = {name: buffer.clone() for name, buffer in net.named_buffers()}
    if not net.is_deterministic:
        vars(net)["passes"] = passes = getattr(net, "passes", 0) + 1
        seed = dropout_seed(stream) + passes
    y = _run(net, images, seed, buffers)
    state = net.state_after(buffers) if nargout > 1 and isinstance(net, DlNetwork) else None
    return first_outputs("forward", (wrapped(_in_matlab_order(net, y)), state), nargout)


def predict(net: Network, x: Any, *options: Any, **named: Any) -> Any:
    """A network's output with no dropout, and with the stored statistics of batch norm.

    Parameters
    ----------
    net : network
        From `dlnetwork`, `load` or `trainSiamese_Summer2020`.
    x : array or dlarray of shape (H, W, C, N), list of images, or image datastore
        On the scale that the network was trained on: its input layer normalises it. For a network
        of features, an array of shape (N, features) or a dlarray of shape (features, N).
    *options, **named
        ``MiniBatchSize``, ``ExecutionEnvironment`` and ``Acceleration`` do nothing.

    Returns
    -------
    array of shape (outputs, N)
        (N, outputs) for a ``SeriesNetwork`` or a ``DAGNetwork``, and (H, W, C, N) if the network
        ends in maps. It is a dlarray if ``x`` is.
    """
    name_values("predict", options, _IGNORED, named)
    images = _as_images(net, x)
    if trace.get() is not None and isinstance(images, Tensor):
        return wrapped(_in_matlab_order(net, _run(net, images, None, {})))
    y = _in_matlab_order(net, outputs(net, images))
    return wrapped(y) if isinstance(x, Tensor) else extractdata(y)


def classify(net: DlNetwork, x: Any, *options: Any, nargout: int = 1, **named: Any) -> Any:
    """The class of each image, by a ``SeriesNetwork`` or a ``DAGNetwork`` from `load`.

    Parameters
    ----------
    net : network
        It must end in a classification layer, which names the classes.
    x : array of shape (H, W, C, N), or image datastore
    *options
        As for `predict`.
    nargout : int
        2 also returns the scores.
    **named
        As for `predict`.

    Returns
    -------
    labels : array of str, of shape (N, 1)
    scores : array of shape (N, classes)
    """
    if not isinstance(classes := getattr(net, "classes", None), tuple):
        raise InputError(
            "classify needs a network that ends in a classification layer. For any other, take "
            "predict(net, X).argmax(axis=0), which counts from 0."
        )
    scores = extractdata(predict(net, x, *options, **named))
    return first_outputs("classify", (np.array(classes)[scores.argmax(1), None], scores), nargout)


def _as_images(net: Any, x: Any) -> Any:
    """``x`` as N×C×H×W, checked against the network."""
    if not hasattr(net, "input_shape"):
        raise InputError(f"Expected a network, not a {type(net).__name__}. See dlnetwork.")
    channels, height, width = net.input_shape
    if isinstance(x, ImageDatastore) or is_cell(x):

        def read(rows: np.ndarray) -> np.ndarray:
            images = (_as_images(net, x[row]).numpy() for row in rows)
            return np.concatenate(list(images), dtype=np.float32)

        return LazyImages(read, (len(x), channels, height, width))
    tensor = as_tensor(x)
    if not getattr(net, "takes_images", True):
        return _as_features(net, torch.atleast_2d(tensor), isinstance(x, Tensor))[..., None, None]
    if not 2 <= tensor.ndim <= 4:
        raise InputError(f"The images must be H×W×C×N; got {size_text(tuple(tensor.shape))}.")
    images = tensor.reshape((*tensor.shape, 1, 1)[:4]).permute(3, 2, 0, 1)
    check_shape(net, images, "Give H×W×C×N, after imresize or squarepad if need be.")
    return images


def _as_features(net: DlNetwork, x: Tensor, is_dlarray: bool) -> Tensor:
    count = net.input_shape[0]
    if x.ndim != 2 or count not in (x.shape[:1] if is_dlarray else x.shape):
        raise InputError(f"The network takes {count} features; got {size_text(tuple(x.shape))}.")
    if x.shape == (count, count) and count > 1 and not is_dlarray and net.Class == "dlnetwork":
        raise InputError('X is square. Say which axis is the batch: dlarray(X, "CB") or "BC".')
    return x.T if is_dlarray or x.shape[1] != count else x


def _in_matlab_order(net: Network, y: Tensor) -> Tensor:
    if not isinstance(net, DlNetwork):
        return y.T
    channels, height, width = net.sizes[-1]
    if net.Class != "dlnetwork" and height == width == 1:
        return y
    return y.T if net.gives_vectors else y.reshape(-1, channels, width, height).permute(3, 2, 1, 0)


def _run(net: Network, images: Any, seed: int | None, buffers: dict[str, Tensor]) -> Tensor:
    """(N, features). With a ``seed`` it is a training pass, which updates ``buffers``."""

    is_deterministic = net.is_deterministic

    def run(images: Any) -> Tensor:
        x = as_input(net, images)
        # A twin's own methods would free its spare memory, which only training mode reuses.
        nn.Module.train(net, seed is not None or (isinstance(net, Twin) and is_deterministic))
        try:
            with (
                seeded(seed or 0, x.device),
                arithmetic(net.precision),
                autocast(net.precision, x.device),
            ):
                if seed is not None and net.dropout:
                    x = nn.functional.dropout(x, net.dropout)
                y = torch.func.functional_call(net, buffers, x) if buffers else net(x)
                return y.to(x.dtype)
        finally:
            nn.Module.train(net, False)

    images = torch.from_numpy(images[:]) if isinstance(images, LazyImages) else images
    if (memory := trace.get()) is None:
        with torch.no_grad():
            return run(images)
    is_shared = is_deterministic and math.prod(images.shape[1:]) >= _LEAST_PIXELS
    if is_shared and images.is_cpu:
        weights = tuple((p.data_ptr(), p._version) for p in net.parameters())
        passes = memory.passes.setdefault((net, weights), _Passes())
        y = passes.outputs(images, _stacks_among(memory.arguments, net), run)
    elif getattr(net, "blocks", None) and images.is_cpu:
        y = run(images.detach())
    else:
        return run(images)
    return y + _InputGradient.apply(images, run, y.detach()) if images.requires_grad else y


def _stacks_among(arguments: list[Any], net: Network) -> list[Tensor]:
    """As N×C×H×W, the dlarrays that a Siamese network will probably all be given."""
    if not getattr(net, "gives_vectors", True):
        return []
    channels, height, width = net.input_shape
    return [
        as_tensor(x).permute(3, 2, 0, 1)
        for x in arguments
        if isinstance(x, Tensor) and x.is_cpu and x.shape[:-1] == (height, width, channels)
    ]


class _Passes:
    """The outputs of one network, for the images that it has had in one `dlfeval`."""

    def __init__(self) -> None:
        self._seen, self._outputs = DistinctImages(), list[Tensor]()
        self._numbers: dict[Any, np.ndarray] = {}  # of the images of each argument

    def outputs(self, images: Tensor, arguments: list[Tensor], run: Any) -> Tensor:
        """When one of ``arguments`` is asked for, all pass together, which costs less."""
        places = [_place(x) for x in arguments]
        if (place := _place(images)) not in places:
            (numbers,) = self._add([images], run)
        else:
            self._numbers = self._numbers or dict(
                zip(places, self._add(arguments, run), strict=True)
            )
            numbers = self._numbers[place]
        return gather(torch.cat(self._outputs), numbers)

    def _add(self, stacks: list[Tensor], run: Any) -> list[np.ndarray]:
        new, numbers = self._seen.add(*(x.detach().numpy() for x in stacks))
        if len(new):
            self._outputs.append(run(torch.from_numpy(new)))
        return np.split(numbers, np.cumsum([len(x) for x in stacks[:-1]], dtype=int))


def _place(x: Tensor) -> tuple[Any, ...]:
    """Equal for two views of the same pixels."""
    return (
        x.data_ptr(),
        x.shape,
        tuple(s for s, n in zip(x.stride(), x.shape, strict=True) if n > 1),
    )


class _InputGradient(torch.autograd.Function):
    """Zeros, whose gradient is that of ``run(images)`` by the images.

    The kernels and the shared images give none. It is seldom asked for, and only then computed.
    """

    @staticmethod
    def forward(context: Any, images: Tensor, run: Any, y: Tensor) -> Tensor:
        context.save_for_backward(images)
        context.run = run
        return torch.zeros_like(y)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (images,), is_traced = context.saved_tensors, torch.is_grad_enabled()
        with torch.enable_grad():
            y = context.run(images)
        return *torch.autograd.grad(y, images, gradient, create_graph=is_traced), None, None
