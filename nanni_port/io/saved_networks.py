"""Networks that MATLAB saved: their layers by class, in the order of their connections."""

from typing import Any

import numpy as np

from nanni_port.compat.dlnetwork import DlNetwork, assemble
from nanni_port.compat.layers import KINDS, STATE, Layer, factor_of
from nanni_port.compat.random import Stream
from nanni_port.errors import InputError
from nanni_port.io.mat import is_object, properties

_CLASSES = ("dlnetwork", "SeriesNetwork", "DAGNetwork")
_FUNCTIONS = {f"nnet.cnn.layer.{kind.matlab_class}": name for name, kind in KINDS.items()}
_UNSUPPORTED = ("SplitComplexInputs", "HasUnpoolingOutputs", "ChannelMean")  # if true
_STATISTICS = {"AverageImage": "Mean", "Std": "StandardDeviation"}  # saved under other names
_NEEDED = {
    "zerocenter": ["Mean"],
    "zscore": ["Mean", "StandardDeviation"],
    "rescale": ["Min", "Max"],
}


def is_saved_network(value: Any) -> bool:
    """Whether ``value`` is a network object from a MAT file."""
    return is_object(value) and value.classname in _CLASSES


def rebuilt(saved: Any) -> DlNetwork:
    """The network on the CPU. The error for one that cannot be rebuilt names the layers."""
    try:
        network = properties(saved)
        graph = properties(network["LayerGraph"]) if "LayerGraph" in network else network
        found = graph["Layers"] if isinstance(graph["Layers"], list) else [graph["Layers"]]
        layers = _in_order(_layers(found), graph.get("Connections"))
        if list(np.ravel(network.get("OutputNames", []))) not in ([], [layers[-1].Name]):
            raise InputError(f"Its outputs are {network['OutputNames']}, not its last layer alone.")
        if network.get("SerializedQuantizationInfo", {}).get("data"):
            raise InputError("It is quantised.")
    except (KeyError, TypeError, AttributeError, IndexError) as error:
        raise InputError(f"It is saved in a form that is not known ({error!r}).") from None
    for layer in layers:
        needed = [*layer.learnables, *(STATE if saved.classname != "dlnetwork" else ())]
        if missing := [name for name in needed if layer.values.get(name, 0) is None]:
            raise InputError(f"The layer {layer.Name} has no {missing[0]}: it is not trained.")
    return assemble(layers, Stream(), saved.classname)


def _layers(saved: list[Any]) -> list[Layer]:
    layers, problems = [], []
    for each in saved:
        fields = properties(each) if isinstance(each.properties, dict) else {}
        title = f"{fields.get('Name', '?')} ({each.classname.removeprefix('nnet.cnn.layer.')})"
        try:
            layers.append(_layer(_FUNCTIONS[each.classname], fields))
        except (InputError, KeyError) as error:
            problems.append(f"{title}: {error}" if each.classname in _FUNCTIONS else title)
    if problems:
        raise InputError("These layers are not supported:" + "".join(f"\n  {p}" for p in problems))
    return layers


def _layer(function: str, fields: dict[str, Any]) -> Layer:
    for name in _UNSUPPORTED:
        if np.any(fields.get(name, False)):
            raise InputError(f"it has {name}.")
    values = {"Name": fields["Name"]}
    for name in KINDS[function].properties:
        value = fields.get(name, [])
        if isinstance(value, dict) and "Value" in value:  # a learnable
            for what in ("LearnRate", "L2"):
                values[factor_of(name, what)] = value[f"{what}Factor"]
            value = value["Value"]
        if np.size(value) and not name.startswith("Normalization"):
            values[name] = value
    if "InputSize" in KINDS[function].properties:
        values |= _normalization(fields["Normalization"])
    if "PaddingMode" in fields:
        is_manual = fields["PaddingMode"] == "manual"
        values["Padding"] = fields["PaddingSize" if is_manual else "PaddingMode"]
    if function == "classificationLayer":
        values["Classes"] = fields["Categories" if "Categories" in fields else "ClassNames"]
    if function == "fullyConnectedLayer":
        values["OutputSize"] = outputs = int(np.prod(values["OutputSize"]))
        if (weights := values.get("Weights")) is not None and (weights.ndim > 2 or outputs == 1):
            values["Weights"] = weights.reshape(-1, outputs, order="F").T  # from H×W×C×outputs
    return Layer(function, **values)


def _normalization(saved: Any) -> dict[str, Any]:
    if not np.size(saved) or (isinstance(saved, dict) and saved["Type"] == "none"):
        return {"Normalization": "none"}
    if not isinstance(saved, dict) or (kind := saved["Type"]) not in _NEEDED:
        raise InputError("it has a normalisation of its author's own.")
    fields = {_STATISTICS.get(name, name): value for name, value in saved.items()}
    values = {name: fields[name] for name in _NEEDED[kind]}
    if kind == "rescale":
        ends = {(-1, 1): "-symmetric", (0, 1): "-zero-one"}
        kind += ends[saved["TargetMin"].item(), saved["TargetMax"].item()]
    return values | {"Normalization": kind}


def _in_order(layers: list[Layer], connections: dict[str, Any] | None) -> list[Layer]:
    if connections is None:
        return layers
    by_name = {layer.Name: layer for layer in layers}

    def owners(column: str) -> list[str]:  # a port follows its layer's name: "pool/in"
        ports = map(str, np.ravel(connections[column]))
        return [port if port in by_name else port.rpartition("/")[0] for port in ports]

    sources, destinations = owners("Source"), owners("Destination")
    following = dict(zip(sources, destinations, strict=True))
    if fork := next((name for name in sources if sources.count(name) > 1), None):
        raise InputError(f"It is not a chain: the layer {fork} feeds several others.")
    order = [name for name in by_name if name not in destinations][:1]
    while order and order[-1] in following and len(order) < len(layers):
        order.append(following[order[-1]])
    if apart := [name for name in by_name if name not in order]:
        raise InputError(f"It is not one chain: the layer {apart[0]} lies apart.")
    return [by_name[name] for name in order]
