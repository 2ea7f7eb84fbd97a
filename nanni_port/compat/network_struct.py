"""A network as the struct of plain values that stands for it in a MAT file."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from nanni_port.compat.dlnetwork import DlNetwork, assemble, learnables
from nanni_port.compat.layer_graph import from_chain
from nanni_port.compat.layers import KINDS, Layer
from nanni_port.compat.random import Stream
from nanni_port.engine import chain
from nanni_port.errors import InputError, one_of

FIELDS = ("layers", "inputSize", "learnables", "losses", "calls", "networkClass")


def to_struct(network: DlNetwork) -> dict[str, Any]:
    """``calls`` has a cell for each layer: the name of MATLAB's function, and its arguments."""
    channels, height, width = network.input_shape
    bare = (layer.changed(**dict.fromkeys(layer.learnables)) for layer in network.Layers)
    return {
        "layers": network.layers,
        "inputSize": np.array([[height, width, channels]], float),
        "learnables": learnables(network),
        "losses": np.array(network.losses, float),
        "calls": [[layer.function, *map(_as_in_matlab, layer.arguments)] for layer in bare],
        "networkClass": network.Class,
    }


def _as_in_matlab(value: Any) -> Any:
    if not isinstance(value, tuple) or isinstance(value[0], str):
        return value
    is_one_number = len(set(value)) == 1 and len(value) != 3  # an input size stays whole
    return float(value[0]) if is_one_number else np.array([value], float)


def is_struct(value: Any) -> bool:
    """Whether ``value`` has the fields that `from_struct` needs."""
    return isinstance(value, dict) and set(FIELDS[:3]) <= set(value)


def from_struct(fields: Mapping[str, Any]) -> DlNetwork:
    """The network on the CPU, in double precision if its learnables are."""
    values = fields["learnables"]
    if "calls" in fields:
        for function, *_ in fields["calls"]:
            one_of("layer", function, KINDS)
        layers = [Layer(*call) for call in fields["calls"]]
    else:  # a file of a release whose networks were all layer strings
        height, width, channels = np.ravel(fields["inputSize"]).astype(int).tolist()
        words = chain.parse(f"{fields['layers']} fc{np.size(values[-1])}")
        layers = from_chain(words, (channels, height, width))
    places = [(layer, name) for layer in layers for name in layer.learnables]
    if len(places) != len(values):
        raise InputError(f"The network has {len(places)} learnables; got {len(values)}.")
    for (layer, name), value in zip(places, values, strict=True):
        layer.values[name] = value
    is_double = np.asarray(values[-1]).dtype == np.float64
    network = assemble(layers, Stream(), fields.get("networkClass", "dlnetwork"), is_double)
    network.losses = np.ravel(fields.get("losses", [])).tolist()
    return network
