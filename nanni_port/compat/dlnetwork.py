"""``dlnetwork``: a twin, with its layers and learnables as MATLAB names and lays them out."""

import copy
import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from nanni_port.compat.arrays import size_text
from nanni_port.compat.dl_operations import reshaped
from nanni_port.compat.dlarray import Table, as_tensor, extractdata, trace, wrapped
from nanni_port.compat.initialisers import drawn
from nanni_port.compat.layer_graph import LayerGraph, layer_graph, to_chain
from nanni_port.compat.layers import STATE, STATISTICS, Layer, factor_of
from nanni_port.compat.random import Stream, current
from nanni_port.engine.devices import check_fits, place, resolve_device
from nanni_port.engine.operations import BatchNorm, Normalise
from nanni_port.engine.twin import Twin
from nanni_port.errors import InputError

Size = tuple[int, ...]


class DlNetwork(Twin):
    """What `dlnetwork`, `load` and ``trainSiamese_Summer2020`` return. It is a torch module.

    Attributes
    ----------
    Layers : list of layers
        With their present weights. Setting a property of one does not change the network.
    Learnables, State : Table
        The weights, and the statistics of batch norm. Both can be assigned.
    Class : str
        ``dlnetwork``, or for a loaded network perhaps ``SeriesNetwork`` or ``DAGNetwork``.
    """

    def __init__(self, layers: Any, matlab_class: str = "dlnetwork") -> None:
        """With no weights yet: see `assemble`."""
        named = layer_graph(layers).Layers
        super().__init__(*to_chain(named))
        self.Class, self.passes = matlab_class, 0  # `forward` counts them, to seed its dropout
        self._layers = [x.changed(**dict.fromkeys(_arrays_of(x))) for x in named]
        self._learnable_rows = [(x.Name, name) for x in named for name in x.learnables]
        self.rate_factors = [
            x.values[factor_of(name, "LearnRate")] for x in named for name in x.learnables
        ]
        for parameter, factor in zip(self.parameters(), self.rate_factors, strict=True):
            vars(parameter)["rate_factor"] = factor
        for layer, module in self.batch_norms:
            module.momentum = layer.MeanDecay

    @property
    def batch_norms(self) -> list[tuple[Layer, Any]]:
        """Each such layer, with its module."""
        modules = (module for module in self.modules() if isinstance(module, BatchNorm))
        return list(zip((x for x in self._layers if STATE[0] in x.values), modules, strict=True))

    @property
    def normaliser(self) -> Normalise | None:
        return next((m for m in self.modules() if isinstance(m, Normalise)), None)

    @property
    def takes_images(self) -> bool:
        return self._layers[0].function == "imageInputLayer"

    @property
    def gives_vectors(self) -> bool:
        return not self.takes_images or any(x.kind in ("fc", "flatten") for x in self.chain)

    @property
    def classes(self) -> Any:
        """Their names, if it ends in a classification layer."""
        return self._layers[-1].values.get("Classes")

    @property
    def Learnables(self) -> Table:
        values = []
        for parameter, size in zip(self.parameters(), learnable_shapes(self), strict=True):
            lay_out = partial(in_matlab_layout, self, size=size)
            values.append(
                wrapped(lay_out(parameter if trace.get() is not None else parameter.data))
            )
            values[-1].origin = parameter, lay_out
        return Table(values, self._learnable_rows, partial(set_learnables, self))

    @Learnables.setter
    def Learnables(self, values: Sequence[Any]) -> None:
        set_learnables(self, values)

    @property
    def State(self) -> Table:
        offsets = zip(self._learnable_rows, learnable_shapes(self), strict=True)
        sizes = [size for (_, name), size in offsets if name == "Offset" for _ in STATE]
        rows = [(layer.Name, name) for layer, _ in self.batch_norms for name in STATE]
        values = (wrapped(x.view(size)) for x, size in zip(self._state, sizes, strict=True))
        return Table(values, rows, partial(setattr, self, "State"))

    @State.setter
    def State(self, values: Sequence[Any]) -> None:
        state = self.State
        checked = _checked(state.rows, values, [tuple(x.shape) for x in state])
        for tensor, value in zip(self._state, checked, strict=True):
            tensor.data = value.flatten().to(tensor, copy=True)

    def state_after(self, buffers: dict[str, Tensor]) -> Table:
        """`State`, from copies of its buffers that a batch has updated."""
        state, new = self.State, [x for name, x in buffers.items() if ".running_" in name]
        # torch has one decay, which is the mean's.
        shares = [s for x, _ in self.batch_norms for s in (1, x.VarianceDecay / (x.MeanDecay or 1))]
        values = zip(state, new, shares, strict=True)
        return Table((a.lerp(b.view(a.shape), share) for a, b, share in values), state.rows)

    @property
    def _state(self) -> list[Tensor]:
        return [x for _, m in self.batch_norms for x in (m.running_mean, m.running_var)]

    @property
    def Layers(self) -> list[Layer]:
        layers = {layer.Name: layer.changed() for layer in self._layers}
        for table in (self.Learnables, self.State):
            for (owner, name), value in zip(table.rows, table, strict=True):
                layers[owner].values[name] = extractdata(value)
        first, *rest = layers.values()
        skipped = bool(self.normaliser)
        for layer, word, shape in zip(
            rest, self.chain[skipped:], self.sizes[skipped:], strict=False
        ):
            if word.has_window:  # what MATLAB works out, and cannot be set
                mode = "manual" if word.padding else "same"
                vars(layer).update(PaddingSize=word.padding_for(shape), PaddingMode=mode)
            elif word.kind == "fc":
                vars(layer)["InputSize"] = math.prod(shape)
        if (module := self.normaliser) and first.Normalization == "zscore" and first.Mean is None:
            # A model file keeps only what the normalisation comes to.
            stored = (extractdata(x).transpose(1, 2, 0) for x in (module.shift, module.scale))
            first.values.update(zip(STATISTICS, stored, strict=False))
        return list(layers.values())

    @property
    def Connections(self) -> dict[str, list[str]]:
        return LayerGraph(self._layers).Connections

    def __repr__(self) -> str:
        lines = (f"\n  {number:>2}  {layer!r}" for number, layer in enumerate(self._layers, 1))
        return f"{self.Class} of {len(self._layers)} layers:{''.join(lines)}"


def dlnetwork(
    layers: Any,
    *,
    stream: Stream | None = None,
    device: str | torch.device = "auto",
    precision: str = "float32",
) -> DlNetwork:
    """Make a network from a chain of layers, and draw its weights as MATLAB does.

    Parameters
    ----------
    layers : list of layers, or layer graph
        It starts with an input layer. Weights that a layer already has are kept.
    stream : Stream, optional
        Draw from this stream, and not from the default one.
    device : str
        ``auto``, ``cpu``, ``gpu`` or ``cuda:N``.
    precision : str
        ``float32`` or ``float64``.

    Returns
    -------
    network
        With ``Layers``, ``Connections``, ``Learnables`` and ``State``. It goes to `forward` and
        `predict`, to `save`, and wherever ``metodo`` or ``networks=`` goes.
    """
    named, where = layer_graph(layers).Layers, resolve_device(device)
    if len(named) > 1 and not named[-1].kind.word:
        raise InputError(f"A dlnetwork takes no {named[-1].Class}. Leave out the last layer.")
    with torch.device("meta"):
        size = 4 * sum(p.numel() for p in DlNetwork(named).parameters())
    check_fits("The network's weights", size, where)
    network = assemble(named, current(stream))
    place(network, where, precision)
    return network


def assemble(
    layers: Any, stream: Stream | None, matlab_class: str = "dlnetwork", double: bool = False
) -> DlNetwork:
    """On the CPU, with what the layers hold and the rest drawn. With no stream, with neither."""
    layers = layer_graph(layers).Layers
    network = DlNetwork(layers, matlab_class).eval()
    if double:
        network.double().precision = "float64"
    if stream is None:
        return network
    rows = [(layer, name) for layer in layers for name in layer.learnables]
    wanted = list(zip(rows, learnable_shapes(network), network.parameters(), strict=True))
    for (layer, name), size, parameter in wanted:
        rule, held = layer.values[f"{name}Initializer"], layer.values[name]
        value = drawn(rule, size, stream) if held is None else held
        (value,) = _checked([(layer.Name, name)], [value], [size])
        # The largest array by far is drawn in the twin's layout, and is adopted with no copy.
        parameter.data = _own_layout(network, value, parameter, held is not None or callable(rule))
    held = [layer.values[name] for layer in layers for name in STATE if name in layer.values]
    network.State = [y if x is None else x for x, y in zip(held, network.State, strict=True)]
    if module := network.normaliser:
        for buffer, values in zip(
            (module.shift, module.scale), _normalisation(layers[0], network), strict=True
        ):
            buffer.copy_(torch.tensor(values).permute(2, 0, 1))
    return network


def _normalisation(layer: Layer, network: Twin) -> tuple[np.ndarray, np.ndarray]:
    """The shift and the scale that an input layer comes to, each of three axes."""
    channels, height, width = network.input_shape

    def statistic(name: str, default: float) -> np.ndarray:
        value = np.array(default if layer.values[name] is None else layer.values[name], float)
        if value.size in (1, channels):
            return value.reshape(1, 1, -1)
        if value.size != channels * height * width or value.shape[0] != height:
            raise InputError(
                f"{layer.Name}'s {name} must be one number, one for each channel, or "
                f"{height}×{width}×{channels}; got {size_text(value.shape)}."
            )
        return value.reshape(height, width, channels)

    if layer.Normalization.startswith("rescale"):
        low = -1 if layer.Normalization == "rescale-symmetric" else 0
        least = statistic("Min", low)
        scale = (statistic("Max", 1) - least) / (1 - low)
        scale[scale == 0] = 1
        return least - low * scale, scale
    is_scaled = layer.Normalization == "zscore"
    scale = statistic("StandardDeviation", 1) if is_scaled else np.ones((1, 1, 1))
    return statistic("Mean", 0), np.where(scale == 0, 1, scale)


def _arrays_of(layer: Layer) -> list[str]:
    return [*layer.learnables, *(name for name in STATE if name in layer.values)]


def learnable_shapes(network: nn.Module) -> list[Size]:
    """MATLAB's size of each learnable, layer after layer.

    A module that is not a :class:`Twin` has no MATLAB counterpart, and keeps torch's sizes.
    """
    if not isinstance(network, Twin):
        return [tuple(parameter.shape) for parameter in network.parameters()]
    sizes: list[Size] = []
    is_vector = not getattr(network, "takes_images", True)
    for layer, shape in zip(network.chain, network.sizes, strict=False):
        is_vector |= layer.kind in ("fc", "flatten")
        if layer.kind == "conv":
            filters = (layer.filters, layer.groups) if layer.groups > 1 else (layer.filters,)
            sizes += [(*layer.size, shape[0] // layer.groups, *filters), (1, 1, *filters)]
        elif layer.kind == "fc":
            sizes += [(layer.filters, math.prod(shape)), (layer.filters, 1)]
        elif layer.kind == "batchnorm":
            sizes += [(shape[0], 1) if is_vector else (1, 1, shape[0])] * 2
    return sizes


def in_matlab_layout(network: nn.Module, tensor: Tensor, size: Size) -> Tensor:
    """A view of a parameter, or of its gradient."""
    return reshaped(tensor.T if isinstance(network, Twin) and tensor.ndim == 2 else tensor, size)


def _own_layout(network: nn.Module, value: Tensor, parameter: Tensor, is_copied: bool) -> Tensor:
    is_dense = isinstance(network, Twin) and parameter.ndim == 2
    own = reshaped(value.T if is_dense else value, parameter.shape)
    return own.to(parameter, copy=is_copied).contiguous()


def _checked(rows: Sequence[Any], values: Sequence[Any], sizes: Sequence[Size]) -> list[Tensor]:
    """``values`` as tensors of these sizes. Axes of length 1 do not count."""
    if len(values) != len(sizes):
        raise InputError(f"The network has {len(sizes)} such values; got {len(values)}.")
    tensors = [as_tensor(value).detach() for value in values]
    for (layer, name), tensor, size in zip(rows, tensors, sizes, strict=True):
        if [n for n in tensor.shape if n != 1] != [n for n in size if n != 1]:
            given = size_text(tuple(tensor.shape))
            raise InputError(f"{layer}'s {name} must be {size_text(size)}; got {given}.")
    return [tensor.reshape(size) for tensor, size in zip(tensors, sizes, strict=True)]


def to_matlab(network: nn.Module, tensors: Sequence[Tensor]) -> list[np.ndarray]:
    """One tensor for each parameter (gradients, say), in MATLAB's layouts. Views, where it can."""
    pairs = zip(tensors, learnable_shapes(network), strict=True)
    return [extractdata(in_matlab_layout(network, tensor, size)) for tensor, size in pairs]


def from_matlab(network: nn.Module, values: Sequence[Any], is_copied: bool = True) -> list[Tensor]:
    """The inverse of `to_matlab`: a tensor like each parameter."""
    sizes = learnable_shapes(network)
    numbered = [("The network", f"learnable {n}") for n in range(1, len(sizes) + 1)]
    checked = _checked(getattr(network, "_learnable_rows", numbered), values, sizes)
    pairs = zip(checked, network.parameters(), strict=True)
    return [_own_layout(network, value, parameter, is_copied) for value, parameter in pairs]


def learnables(network: nn.Module) -> list[np.ndarray]:
    """``dlnet.Learnables.Value``, for any torch module."""
    return to_matlab(network, list(network.parameters()))


def set_learnables(network: nn.Module, values: Sequence[Any]) -> None:
    """Assign to ``dlnet.Learnables.Value``. What was read from it before keeps its values."""
    for parameter, tensor in zip(network.parameters(), from_matlab(network, values), strict=True):
        parameter.data = tensor


def with_learnables[N: nn.Module](network: N, values: Sequence[Any]) -> N:
    """A copy of the network that adopts these arrays. It takes over the kernels' spare memory."""
    pairs = zip(network.parameters(), from_matlab(network, values, False), strict=True)
    memo: dict[int, Any] = {id(old): nn.Parameter(new, old.requires_grad) for old, new in pairs}
    return _relinked(network, memo) if isinstance(network, Twin) else copy.deepcopy(network, memo)


def _relinked(module: Any, parameters: dict[int, Any]) -> Any:
    """Much faster than a deep copy, for modules that hold nothing else that changes."""
    other = copy.copy(module)
    vars(other).update(
        _parameters={name: parameters[id(p)] for name, p in module._parameters.items()},
        _buffers={name: buffer.clone() for name, buffer in module._buffers.items()},
        _modules={name: _relinked(each, parameters) for name, each in module._modules.items()},
    )
    return other
