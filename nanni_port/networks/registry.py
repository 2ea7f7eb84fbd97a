"""Find a twin network from whatever names it: the one table of networks."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
import torch

from nanni_port.compat.dlnetwork import DlNetwork, assemble
from nanni_port.compat.layer_graph import LayerGraph, is_layer_array, layer_graph, to_chain
from nanni_port.compat.layers import Layer
from nanni_port.compat.predict import Refused
from nanni_port.compat.random import Stream
from nanni_port.engine.chain import spelled
from nanni_port.engine.devices import seeded
from nanni_port.engine.network import Network
from nanni_port.errors import InputError
from nanni_port.networks.adapters import Resized
from nanni_port.networks.backbones import PretrainedTwin, weights_file
from nanni_port.networks.capsule import CapsuleTwin
from nanni_port.networks.custom import ModuleSource, build_custom
from nanni_port.networks.identity import described
from nanni_port.networks.pretrained import Pretrained, is_timm_model
from nanni_port.networks.resnet import ResNetTwin
from nanni_port.networks.small import MultiScale, SmallNet
from nanni_port.networks.toolbox import (
    INPUT_SIZE,
    TOPOLOGIES,
    build_twin,
    is_layer_string,
    topology_of,
)

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Architecture:
    """A named way to build a twin.

    ``build(input_shape, stream)`` draws the weights, or downloads them. With no stream it only lays
    the network out, for stored weights. A network with a size of its own takes only the channels
    from ``input_shape``.
    """

    name: str
    build: Callable[[Shape, Stream | None], Network] = field(compare=False, repr=False)
    code: str | None = field(default=None, repr=False)  # of a user's module: see `described`
    is_lazy: bool = field(default=True, compare=False)  # whether it builds on torch's meta device
    design: str | None = None  # shared by networks that differ only in their input size
    # For presets that leave these to the network: its iterations on 1,000 samples, and its weight.
    iterations: int = field(default=500, compare=False)
    prior: float = field(default=1.0, compare=False)
    size: Shape = field(default=(), compare=False)  # of its input layer: H, W and perhaps C

    def with_weights_from(self, folder: str | None) -> "Architecture":
        """The same, with any pretrained weights of `SOURCES` from this folder."""
        if self.name != PretrainedTwin.NAME:
            return self
        return replace(self, build=partial(_pretrained_twin, folder))

    def for_channels(self, channels: int, stream: Stream | None) -> Network:
        """For 224×224 images, or for the network's own size."""
        return self.build((channels, *INPUT_SIZE), stream)

    def without_weights(self, input_shape: Shape) -> Network:
        """To count its parameters or to load stored ones. Takes no memory, where it can."""
        with torch.device("meta" if self.is_lazy else "cpu"), seeded(0):
            return self.build(input_shape, None)


@dataclass(frozen=True)
class LayerArray(Architecture):
    """MATLAB's layers. Its name is their layer string, from which a stored model rebuilds them."""

    start: str = ""  # a digest of what that leaves out: weights, initialisers and statistics


def _of_layers(network: Any) -> LayerArray:
    layers = layer_graph(network).Layers
    words, (channels, height, width) = to_chain(layers)
    if layers[0].function != "imageInputLayer":
        raise InputError("This network takes features. Images need an imageInputLayer.")
    if not layers[-1].kind.word:  # the classes that it was trained on no longer count
        layers.pop()
    ends = "" if any(word.kind in ("fc", "flatten") for word in words) else " flatten"
    size = height, width, channels
    held = json.dumps(described([layer.values | {"Name": ""} for layer in layers]))
    return LayerArray(
        f"input{height}_{width}_{channels} {spelled(words)}{ends}",
        partial(_sized, size, partial(_assembled, layers)),
        size=size,
        start=hashlib.sha256(held.encode()).hexdigest(),
    )


def _assembled(layers: list[Layer], input_shape: Shape, stream: Stream | None) -> Network:
    return assemble(layers, stream)


def _sized(
    size: Shape, build: Callable[..., Network], input_shape: Shape, stream: Stream | None
) -> Network:
    """A network of its own ``size``. Unless that is what is asked for, it takes squares."""
    height, width, channels = (*(size or input_shape[1:]), input_shape[0])[:3]
    network = build((channels, height, width), stream)
    fits = height == width or (height, width) == tuple(input_shape[1:])
    return network if fits and channels == input_shape[0] else Resized(network, input_shape[0])


def _small(side: int, input_shape: Shape, stream: Stream | None) -> Network:
    return SmallNet(input_shape[0], side)


def _multi_scale(input_shape: Shape, stream: Stream | None) -> Network:
    return MultiScale(input_shape[0])


def _pretrained_twin(folder: str | None, input_shape: Shape, stream: Stream | None) -> Network:
    weights = None if stream is None else weights_file(PretrainedTwin.NAME, folder)
    return PretrainedTwin(input_shape[0], weights)


def _capsule(input_shape: Shape, stream: Stream | None) -> Network:
    return CapsuleTwin(input_shape[0])


def _timm(name: str, input_shape: Shape, stream: Stream | None) -> Network:
    return Pretrained(name, input_shape[0], classes=0, download=stream is not None)


def _custom(source: ModuleSource, input_shape: Shape, stream: Stream | None) -> Network:
    return build_custom(source, input_shape)


# A model stores its networks by name, so a name's layers never change.
NETWORKS = {
    architecture.name: architecture
    for architecture in (
        *(Architecture(name, partial(build_twin, each)) for name, each in TOPOLOGIES.items()),
        Architecture("ResNet50", ResNetTwin),
        *(
            Architecture(f"Small{side}", partial(_small, side), design="Small")
            for side in (80, 104, 144)
        ),
        Architecture("MultiScale", _multi_scale, iterations=1100),
        Architecture(
            PretrainedTwin.NAME,
            partial(_pretrained_twin, None),
            is_lazy=False,
            iterations=240,
            prior=1.5,
        ),
        Architecture("Capsule", _capsule),
    )
}
_BY_METODO = {0: "ResNet50"} | {t.metodo: name for name, t in TOPOLOGIES.items() if t.metodo}


def find_network(network: Any) -> Architecture:
    """The architecture of a name, a ``metodo`` number, a layer string, a timm name or a module.

    MATLAB's layers go here too: as a list, a ``layerGraph`` or a ``dlnetwork``.
    Text never makes it import or run anything but this package and timm.

    >>> [find_network(each).name for each in (6, "nn8", "conv5x16  relu", torch.nn.ReLU())]
    ['NN5', 'NN8', 'conv5x16 relu', 'ReLU']
    """
    if isinstance(network, Architecture):
        return network
    if isinstance(network, DlNetwork | LayerGraph | Refused) or is_layer_array(network):
        return _of_layers(network)
    if isinstance(network, Layer):
        raise InputError("One layer is no network. Give all of them as layerGraph(layers).")
    if callable(network):
        name = getattr(network, "__name__", type(network).__name__)
        return Architecture(name, partial(_custom, network), json.dumps(described(network)), False)
    key: Any = np.asarray(network).item() if np.size(network) == 1 else None
    text = " ".join(str(_BY_METODO.get(key, key)).split())
    if known := {name.lower(): each for name, each in NETWORKS.items()}.get(text.lower()):
        return known
    if is_layer_string(text):
        topology = topology_of(text)
        build = partial(_sized, topology.size, partial(build_twin, topology))
        return Architecture(text, build, size=topology.size)
    name = text.removeprefix("timm/")
    if (name != text or "." in name or find_spec("timm")) and is_timm_model(name):
        return Architecture(f"timm/{name}", partial(_timm, name), is_lazy=False)
    numbers = ", ".join(f"{number} ({name})" for number, name in _BY_METODO.items())
    others = ", ".join(name for name in NETWORKS if name not in _BY_METODO.values())
    raise InputError(
        f"Unknown network (metodo) {network!r}. Choose from: {numbers}, {others}; or give layers "
        'such as "conv5x16 relu pool", a timm model such as timm/resnet18, or a torch module.'
    )


def network_name(network: Any) -> str:
    return find_network(network).name


def build_network(network: Any, input_shape: Shape, stream: Stream | None = None) -> Network:
    """For images of (channels, height, width). With no ``stream`` its weights are left undrawn."""
    return find_network(network).build(input_shape, stream)
