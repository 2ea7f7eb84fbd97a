"""A ``dlnet`` and its ``fcParams``, from MATLAB and back."""

from pathlib import Path
from typing import Any

import numpy as np

from nanni_port.compat.dlnetwork import DlNetwork
from nanni_port.compat.network_struct import from_struct, is_struct, to_struct
from nanni_port.compat.predict import Refused
from nanni_port.engine.devices import resolve_device
from nanni_port.errors import InputError
from nanni_port.io.mat import describe, read_mat, write_mat
from nanni_port.io.saved_networks import is_saved_network, rebuilt
from nanni_port.toolbox.predict_siamese import FcParams, head_of


def load_network(path: str | Path, device: str = "auto") -> tuple[DlNetwork, FcParams]:
    """Read a network and its head from a MAT file.

    Parameters
    ----------
    path : str or path
        A file from ``save(path, 'dlnet', 'fcParams')`` in either language, or from `save_network`.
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
    found = {"dlnet": variables} if is_struct(variables) else _networks_among(variables)
    if len(found) != 1 and "dlnet" not in found:
        raise InputError(f"{path} must hold one network, or one named dlnet.{_listing(variables)}")
    name = "dlnet" if "dlnet" in found else next(iter(found))
    network = as_network(found[name], f"{name} in {path}")
    return network.to(resolve_device(device)), _head(path, variables, network.features)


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


def save_network(path: str | Path, dlnet: DlNetwork, fc_params: FcParams) -> None:
    """Write a network as plain arrays, from which ``tools/importNetwork.m`` makes a ``dlnetwork``.

    Parameters
    ----------
    path : str or path
        The MAT file. It gets ``layers``, ``inputSize``, ``learnables``, ``losses``, ``calls``,
        ``networkClass`` and ``fcParams``.
    dlnet : network
        One of the toolbox's networks, or one made from a layer string or from MATLAB's layers.
    fc_params : dict
        ``FcWeights`` (1, features) and ``FcBias`` (1, 1).
    """
    if not isinstance(dlnet, DlNetwork):
        raise InputError("Only a network of MATLAB's layers has a counterpart in MATLAB.")
    weights, bias = head_of(fc_params, dlnet.features)
    write_mat(path, to_struct(dlnet) | {"fcParams": {"FcWeights": weights, "FcBias": bias}})


def is_network(value: Any) -> bool:
    """Whether a value from `read_mat` is a network that either language saved."""
    return is_struct(value) or is_saved_network(value)


def as_network(value: Any, title: str) -> DlNetwork:
    """A value that `is_network`, on the CPU. ``title`` names it in a refusal."""
    try:
        return from_struct(value) if is_struct(value) else rebuilt(value)
    except InputError as error:
        raise InputError(f"The network {title} cannot be rebuilt. {error}") from None


def with_networks(value: Any, title: str, refusals: list[Refused]) -> Any:
    """``value`` with each network in it, at any depth, rebuilt on the default device or refused."""
    if is_network(value):
        try:
            return as_network(value, title).to(resolve_device("auto"))
        except InputError as error:
            refusals.append(Refused(str(error)))
            return refusals[-1]
    if isinstance(value, dict):
        return {name: with_networks(item, title, refusals) for name, item in value.items()}
    if isinstance(value, list):
        return [with_networks(item, title, refusals) for item in value]
    if isinstance(value, np.ndarray) and value.dtype == object:
        items = (with_networks(item, title, refusals) for item in value.flat)
        return np.fromiter(items, object, value.size).reshape(value.shape)
    return value


def _networks_among(variables: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    found = {}
    for name, value in variables.items():
        if is_network(value):
            found[prefix + name] = value
        elif isinstance(value, dict):
            found |= _networks_among(value, f"{prefix}{name}.")
    return found


def _head(path: str | Path, variables: dict[str, Any], features: int | None) -> FcParams:
    heads = {k: v for k, v in variables.items() if isinstance(v, dict) and "FcWeights" in v}
    if len(heads) != 1 and "fcParams" not in heads:
        raise InputError(f"{path} must hold the struct fcParams.{_listing(variables)}")
    head = heads.get("fcParams") or next(iter(heads.values()))
    weights, bias = head_of(head, features or np.size(head["FcWeights"]))
    return {"FcWeights": weights, "FcBias": bias}


def _listing(variables: dict[str, Any]) -> str:
    return " It holds:" + "".join(f"\n  {name}: {describe(v)}" for name, v in variables.items())
