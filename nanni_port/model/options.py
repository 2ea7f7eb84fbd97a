"""Check the options of a recipe, as typed on a command line or given in Python."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from nanni_port.compat.layer_graph import is_layer_array
from nanni_port.compat.options import choice, real_number, switch
from nanni_port.engine.devices import PRECISIONS
from nanni_port.errors import InputError, one_of, whole_number
from nanni_port.model.fusion import RULES
from nanni_port.model.members import Member
from nanni_port.networks.cnn import ECNN, PLACES365
from nanni_port.networks.registry import Architecture, find_network
from nanni_port.networks.toolbox import FUSIONS, is_layer_string
from nanni_port.toolbox.clustering import TYPES

INPUTS = {"hasc": ("hasc",), "raw": ("raw",), "both": ("hasc", "raw")}
_GROUPS = FUSIONS | {"Small": ("Small80", "Small104", "Small144"), "none": ()}
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan", re.IGNORECASE)


def checked_options(options: dict[str, Any]) -> dict[str, Any]:
    """The options in the types that `Recipe` holds, or an error that names the wrong one."""
    checked = {
        name: _CHECKS[name](name, value) if name in _CHECKS and value is not None else value
        for name, value in options.items()
    }
    if "cnns" in checked:
        checked["cnns"] = _cnns(checked["cnns"], checked.get("places365"))
    if isinstance(clustering := checked.get("clustering"), str):
        TYPES[clustering](list(checked["clustering_options"]))
    return checked


def architectures(networks: Any) -> tuple[Architecture, ...]:
    """The networks that a name, a list or text with commas stands for.

    Different modules of one class are numbered in their order, since members go by name.
    """
    found: list[Architecture] = []
    modules: Counter[str] = Counter()
    for each in _items(networks):
        group = next(
            (g for name, g in _GROUPS.items() if name.lower() == str(each).lower()), [each]
        )
        for network in map(find_network, group):
            if network.code is not None and not isinstance(each, Architecture):
                modules[network.name] += 1
                count = modules[network.name]
                network = replace(network, name=f"{network.name} {count}") if count > 1 else network
            found.append(network)
    return _distinct(found)


def own_code(networks: Any, members: Any) -> dict[str, Any]:
    """The networks and members that a user supplies for a saved model, by name."""
    code = {each.name: each for each in architectures(() if networks is None else networks)}
    for member in () if members is None else _members("members", members):
        code |= member.code
    return code


def split_list(text: str) -> list[Any]:
    """Commas separate items. So do spaces, except inside a layer string.

    >>> split_list("NN1 NN2, conv5x16 relu,3")
    ['NN1', 'NN2', 'conv5x16 relu', 3]
    """
    pieces = (piece.strip() for piece in text.split(","))
    words = (w for piece in pieces for w in ([piece] if is_layer_string(piece) else piece.split()))
    return [int(word) if word.isdecimal() else word for word in words]


def _items(value: Any) -> list[Any]:
    if isinstance(value, str):
        return split_list(value)
    if callable(value) or is_layer_array(value) or not np.iterable(value):
        return [value]
    return [
        item for each in value for item in (split_list(each) if isinstance(each, str) else [each])
    ]


def _distinct(values: Iterable[Any]) -> tuple[Any, ...]:
    return tuple(dict.fromkeys(values))


def _members(name: str, value: Any) -> tuple[Member, ...]:
    """From members or their classes, from lists of these, or from a preset."""
    value = getattr(value, "members", value)
    if isinstance(value, list | tuple):
        if not value:
            raise InputError("Give at least one member.")
        return tuple(member for each in value for member in _members(name, each))
    if isinstance(value, type) and issubclass(value, Member):
        value = value()
    if not isinstance(value, Member):
        raise InputError(f"Give members such as DescriptorMember(), not {value!r}.")
    return (value,)


def _k_values(name: str, value: Any) -> tuple[int, ...]:
    if not (values := _distinct(whole_number(name, k) for k in _items(value))):
        raise InputError("Give at least one k.")
    return values


def _among(choices: Iterable[str], name: str, value: Any) -> Any:
    one_of(name.replace("cnn_", "CNN ").replace("_", " "), value, list(choices))
    return value


def _decay(name: str, value: Any) -> float:
    if (decay := real_number(name, value)) >= 1:
        raise InputError(f"{name} must be below 1; got {value!r}.")
    return decay


def _clustering_options(name: str, value: Any) -> tuple[Any, ...]:
    """From MATLAB's list, a dict of names and values, or text such as ``Distance=cityblock``."""
    if isinstance(value, str):
        words = re.findall(r"[^\s,=]+", value)
        value = [float(word) if _NUMBER.fullmatch(word) else word for word in words]
    elif isinstance(value, Mapping):
        value = [item for pair in value.items() for item in pair]

    def frozen(item: Any) -> Any:
        if isinstance(item, np.ndarray | np.generic):
            item = item.tolist()
        if isinstance(item, float) and item.is_integer():
            return int(item)
        return tuple(map(frozen, item)) if isinstance(item, list | tuple) else item

    return frozen(list(value) if np.iterable(value) else [value])


def _sensitivity(name: str, value: Any) -> tuple[str, float]:
    """From ``sick=0.9``, ``{"sick": 0.9}`` or ``("sick", 0.9)``."""
    if isinstance(value, str):
        value = value.rpartition("=")[::2]
    elif isinstance(value, Mapping):
        value = [item for pair in value.items() for item in pair]
    with suppress(TypeError, ValueError):
        label, share = value
        if str(label) and 0 < float(share) < 1:
            return str(label), float(share)
    raise InputError("Give the sensitivity as one class and a share, such as sick=0.9.")


def _cnns(names: Any, places365: str | None) -> tuple[str, ...]:
    groups: dict[str, list[str]] = {cnn.lower(): [cnn] for cnn in ECNN} | {"none": []}
    groups["ecnn"] = [cnn for cnn in ECNN if places365 or cnn != PLACES365]
    given = (str(name).removeprefix("timm/") for name in _items(names))
    cnns = _distinct(cnn for name in given for cnn in groups.get(name.lower(), [name]))
    if PLACES365 in cnns and not places365:
        raise InputError(f"{PLACES365} needs its weights: give --places365 FILE.")
    if wrong := [name for name in cnns if ":" in name or "/" in name]:
        raise InputError(f"Name a CNN as timm does, such as resnet18.a1_in1k; got {wrong[0]!r}.")
    return cnns


_CHECKS: dict[str, Callable[[str, Any], Any]] = {
    "networks": lambda name, value: architectures(value),
    "k": _k_values,
    "input": partial(_among, INPUTS),
    "cnn_input": partial(_among, INPUTS),
    "precision": partial(_among, PRECISIONS),
    "batch_size": whole_number,
    "clustering": lambda name, value: (
        value if callable(value) else choice("clustering type", value, TYPES)
    ),
    "members": _members,
    "sensitivity": _sensitivity,
    "fusion": partial(_among, RULES),
    "class_weight": partial(_among, ["balanced"]),
    "clustering_options": _clustering_options,
    **dict.fromkeys(("places365", "weights"), lambda name, value: str(value)),
    **dict.fromkeys(("iterations", "seed", "epochs"), partial(whole_number, least=0)),
    **dict.fromkeys(("learning_rate", "svm_c", "svm_gamma"), partial(real_number, positive=True)),
    **dict.fromkeys(("grad_decay", "grad_decay_sq"), _decay),
    **dict.fromkeys(("unsupervised", "augment_cnns"), switch),
}
