"""``layerGraph``, and MATLAB's layers as the engine's chain and back."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from nanni_port.compat.layers import KINDS, Layer
from nanni_port.engine import chain
from nanni_port.errors import InputError

INPUTS = ("imageInputLayer", "featureInputLayer")


@dataclass(frozen=True, eq=False)
class LayerGraph:
    """Layers with names, each connected to the next."""

    Layers: list[Layer]

    @property
    def Connections(self) -> dict[str, list[str]]:
        names = [layer.Name for layer in self.Layers]
        return {"Source": names[:-1], "Destination": names[1:]}


def layer_graph(layers: Any) -> LayerGraph:
    """Connect layers one after another, and name those that have no name as MATLAB does.

    Parameters
    ----------
    layers : list of layers, or network
        A list inside the list counts as its layers, like ``[a; b]`` in MATLAB.

    Returns
    -------
    layer graph
        With ``Layers`` and ``Connections``. It goes to `dlnetwork`, and wherever ``metodo`` or
        ``networks=`` goes.
    """
    given = _flat(getattr(layers, "Layers", layers))
    if not given or not all(isinstance(layer, Layer) for layer in given):
        found = next((type(x).__name__ for x in given if not isinstance(x, Layer)), "nothing")
        raise InputError(
            f"Expected a list of layers, but found {found}. Call each one's function: reluLayer()."
        )
    taken = Counter(layer.Name for layer in given if layer.Name)
    if repeated := [name for name, count in taken.items() if count > 1]:
        raise InputError(f"Several layers have the name {repeated[0]!r}.")
    unnamed = Counter(layer.kind.name for layer in given if not layer.Name)
    named = []
    for layer in given:
        stem = name = layer.Name or layer.kind.name
        if not layer.Name and (unnamed[stem] > 1 or stem in taken):
            name = next(each for n in itertools.count(1) if (each := f"{stem}_{n}") not in taken)
        taken[name] += 1
        named.append(layer.changed(Name=name))
    return LayerGraph(named)


def is_layer_array(value: Any) -> bool:
    """Whether ``value`` is a list of MATLAB's layers, which together are one network."""
    return isinstance(value, list | tuple) and any(isinstance(x, Layer) for x in value)


def _flat(value: Any) -> list[Any]:
    return (
        [x for item in value for x in _flat(item)] if isinstance(value, list | tuple) else [value]
    )


def to_chain(layers: Sequence[Layer]) -> tuple[list[chain.Layer], chain.Shape]:
    """The words of these layers, and the (channels, height, width) that they take."""
    first, *rest = layers
    if first.function not in INPUTS:
        raise InputError(f"The first layer must be {' or '.join(INPUTS)}, not {first.function}.")
    height, width, channels = (
        first.InputSize if first.function == INPUTS[0] else (1, 1, first.InputSize)
    )
    words = [] if first.Normalization == "none" else [chain.Layer("normalise")]
    shape = input_shape = channels, height, width
    if rest and not rest[-1].kind.word and rest[-1].function not in INPUTS:
        rest.pop()
    for layer in rest:
        if not layer.kind.word:
            raise InputError(f"The layer {layer.Name} ({layer.Class}) cannot stand in the middle.")
        if layer.values.get("NumChannels", "auto") not in ("auto", shape[0]):
            raise InputError(f"{layer.Name} gets {shape[0]} channels, not {layer.NumChannels}.")
        meant = {"same": None, "channel-wise": shape[0]}
        fields: dict[str, Any] = {
            each.field: meant.get(layer.values[name], layer.values[name])
            for name, each in layer.kind.properties.items()
            if each.field
        }
        words.append(replace(chain.Layer(layer.kind.word), **fields))
        shape = chain.shapes_along(words, input_shape)[-1]
    if not any(layer.learnables for layer in rest):
        raise InputError("The network has no layer with learnables.")
    return words, input_shape


def from_chain(words: Sequence[chain.Layer], input_shape: Sequence[int]) -> list[Layer]:
    """The layers that a layer string stands for. They start as the toolbox's do."""
    channels, height, width = input_shape
    is_normalised = words[0].kind == "normalise"
    normalization = "zscore" if is_normalised else "none"
    layers = [Layer(INPUTS[0], (height, width, channels), Normalization=normalization)]
    for word in words[is_normalised:]:
        functions = [name for name, kind in KINDS.items() if kind.word == word.kind]
        if not functions:
            raise InputError(f"The layer '{word}' is out of place: it must be the first.")
        function = functions[word.groups > 1]
        values = {
            name: "same" if (value := getattr(word, each.field)) is None else value
            for name, each in KINDS[function].properties.items()
            if each.field
        }
        if word.filters and word.groups == 1:
            values |= dict.fromkeys(["WeightsInitializer", "BiasInitializer"], "narrow-normal")
        layers.append(Layer(function, **values))
    return layers
