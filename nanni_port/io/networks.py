"""A ``dlnet`` and its ``fcParams``, from MATLAB and back."""

import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from nanni_port.compat.dlnetwork import from_struct, is_struct, to_struct
from nanni_port.data.labels import refuse
from nanni_port.engine.devices import resolve_device
from nanni_port.engine.layers import DROPOUT, SLOPES
from nanni_port.engine.twin import Twin
from nanni_port.errors import InputError
from nanni_port.io.mat import describe, flatten, is_object, properties, read_mat, write_mat
from nanni_port.toolbox.predict_siamese import FcParams, head_of

_NETWORKS = ("dlnetwork", "SeriesNetwork")


class SavedLayer(NamedTuple):
    """A saved layer has lost its class, and is known by its fields."""

    name: str
    fields: dict[str, Any]
    learnables: list[np.ndarray]  # weights, then bias, in the layouts of a dlnetwork


def load_network(path: str | Path, device: str = "auto") -> tuple[Twin, FcParams]:
    """Read a network and its head from a MAT file.

    Parameters
    ----------
    path : str or path
        A file from ``save(path, 'dlnet', 'fcParams')`` in either language, from
        ``exportNetwork.m``, or from `save_network`.
    device : str
        ``auto``, ``cpu``, ``cuda`` or ``cuda:N``.

    Returns
    -------
    dlnet : network
        As `trainSiamese_Summer2020` returns it.
    fc_params : dict
        ``FcWeights`` (1, features) and ``FcBias`` (1, 1).
    """
    variables = read_mat(path)
    structs = {name: value for name, value in variables.items() if is_struct(value)}
    if is_struct(variables):
        fields = variables
    elif "dlnet" in structs or len(structs) == 1:
        fields = structs.get("dlnet") or next(iter(structs.values()))
    else:
        fields = _described(path, saved_layers(path, variables))
    twin = from_struct(fields)
    return twin.to(resolve_device(device)), _head(path, variables, twin.features)


def load_fc_params(path: str | Path) -> FcParams:
    """Read a head alone from a MAT file.

    Parameters
    ----------
    path : str or path
        A file that holds the struct ``fcParams``.

    Returns
    -------
    dict
        ``FcWeights`` (1, features) and ``FcBias`` (1, 1).
    """
    return _head(path, read_mat(path), None)


def save_network(path: str | Path, dlnet: Twin, fc_params: FcParams) -> None:
    """Write a network as plain arrays, from which ``tools/importNetwork.m`` makes a ``dlnetwork``.

    Parameters
    ----------
    path : str or path
        The MAT file. It gets ``layers``, ``inputSize``, ``learnables``, ``losses`` and
        ``fcParams``.
    dlnet : network
        One of the toolbox's networks, or one made from a layer string.
    fc_params : dict
        ``FcWeights`` (1, features) and ``FcBias`` (1, 1).
    """
    if not isinstance(dlnet, Twin):
        raise InputError("Only the toolbox's own networks have a counterpart in MATLAB.")
    weights, bias = head_of(fc_params, dlnet.features)
    write_mat(path, to_struct(dlnet) | {"fcParams": {"FcWeights": weights, "FcBias": bias}})


def with_networks(path: str | Path, value: Any) -> Any:
    """``value`` with each saved network in it, at any depth, rebuilt on the default device.

    A MATLAB network with layers that the toolbox lacks stays a closed object, with a warning.
    """
    if is_object(value) and value.classname in _NETWORKS:
        try:
            value = _described(path, saved_layers(path, {"dlnet": value}))
        except InputError as error:
            warnings.warn(str(error), stacklevel=2)
    if is_struct(value):
        return from_struct(value).to(resolve_device("auto"))
    if isinstance(value, dict):
        return {name: with_networks(path, item) for name, item in value.items()}
    if isinstance(value, list):
        return [with_networks(path, item) for item in value]
    if isinstance(value, np.ndarray) and value.dtype == object:
        items = (with_networks(path, item) for item in value.flat)
        return np.fromiter(items, object, value.size).reshape(value.shape)
    return value


def saved_layers(path: str | Path, variables: dict[str, Any]) -> list[SavedLayer]:
    """The layers of the one network among a file's variables, or of ``dlnet``."""
    found = {
        k: v for k, v in flatten(variables).items() if is_object(v) and v.classname in _NETWORKS
    }
    if len(found) != 1 and "dlnet" not in found:
        raise InputError(f"{path} must hold one network, or one named dlnet.{_listing(variables)}")
    try:
        network = properties(found.get("dlnet") or next(iter(found.values())))
        graph = properties(network["LayerGraph"]) if "LayerGraph" in network else network
        return [_layer(properties(layer)) for layer in graph["Layers"]]
    except (KeyError, TypeError, AttributeError, IndexError) as error:
        raise InputError(
            f"The network in {path} is saved in a form that cannot be read ({error!r}). "
            "In MATLAB, write it out with tools/exportNetwork.m."
        ) from None


def _layer(fields: dict[str, Any]) -> SavedLayer:
    values = [fields[name]["Value"] for name in ("Weights", "Bias") if name in fields]
    if values and "FilterSize" not in fields and values[0].ndim > 2:  # a SeriesNetwork's H×W×C×Out
        values[0] = values[0].reshape(-1, values[1].size, order="F").T
    return SavedLayer(fields["Name"], fields, values)


def _described(path: str | Path, layers: list[SavedLayer]) -> dict[str, Any]:
    first, *middle, last = layers
    words = [_word(layer) for layer in middle]
    scaling = first.fields.get("Normalization")
    unknown = [layer.name for layer, word in zip(middle, words, strict=True) if not word]
    if isinstance(scaling, dict) and scaling.get("Type") != "none":
        unknown.insert(0, f"{first.name} (it normalises the images)")
    if not last.learnables or "FilterSize" in last.fields:
        unknown.append(f"{last.name} (the last layer must be fully connected)")
    refuse(f"The network in {path} has layers that the toolbox's networks do not", unknown)
    values = [value for layer in layers for value in layer.learnables]
    return {"layers": " ".join(words), "inputSize": first.fields["InputSize"], "learnables": values}


def _word(layer: SavedLayer) -> str:
    """The layer in the words of :mod:`nanni_port.engine.layers`, or nothing if it has none."""

    def all_are(name: str, value: float) -> bool:
        return bool(np.allclose(layer.fields.get(name, value), value))

    fields = layer.fields
    if not (all_are("PaddingSize", 0) and all_are("DilationFactor", 1)):
        return ""
    if "FilterSize" in fields:
        weights, stride = layer.learnables[0], int(np.ravel(fields["Stride"])[0])
        size, _, _, filters, groups = (*weights.shape, 1, 1, 1)[:5]
        word = f"conv{size}x{filters}" + f"*{groups}" * (groups > 1) + f"/{stride}" * (stride > 1)
        return word if all_are("FilterSize", size) and all_are("Stride", stride) else ""
    if "HasUnpoolingOutputs" in fields:  # which an average pool has not
        return "pool" if all_are("PoolSize", 2) and all_are("Stride", 2) else ""
    if "Probability" in fields:
        return "dropout" if all_are("Probability", DROPOUT) else ""
    if set(fields) == {"Version", "Name", "Scale"}:
        return "leaky" if all_are("Scale", SLOPES["leaky"]) else ""
    # A ReLU saves nothing but its name, like a tanh or a sigmoid.
    return "relu" if set(fields) == {"Version", "Name"} and "relu" in layer.name.lower() else ""


def _head(path: str | Path, variables: dict[str, Any], features: int | None) -> FcParams:
    heads = {k: v for k, v in variables.items() if isinstance(v, dict) and "FcWeights" in v}
    if len(heads) != 1 and "fcParams" not in heads:
        raise InputError(f"{path} must hold the struct fcParams.{_listing(variables)}")
    head = heads.get("fcParams") or next(iter(heads.values()))
    weights, bias = head_of(head, features or np.size(head["FcWeights"]))
    return {"FcWeights": weights, "FcBias": bias}


def _listing(variables: dict[str, Any]) -> str:
    return " It holds:" + "".join(f"\n  {name}: {describe(v)}" for name, v in variables.items())
