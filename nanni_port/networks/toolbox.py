"""The networks of ``trainSiamese_Summer2020.m``, and the three that the paper prints otherwise."""

import math
import re
from typing import NamedTuple

from nanni_port.compat.dlnetwork import DlNetwork, assemble
from nanni_port.compat.layer_graph import from_chain
from nanni_port.compat.random import Stream
from nanni_port.engine.chain import parse, shapes_along

_FEATURES = 4096
_MOST_DENSE_WEIGHTS = 100_000_000  # NN1, the largest, has 95 million
_NARROW_FEATURES = 128
_INPUT = re.compile(r"input([1-9]\d*)(?:_([1-9]\d*))?(?:_([1-9]\d*))? ")
_FIRST_WORD = re.compile(
    r"(input|conv|fc)\d|(dropout|leaky|(global)?(avg)?pool|batchnorm)(\d|\b)"
    r"|(normalise|relu|tanh|sigmoid|softmax|flatten)\b"
)


class Topology(NamedTuple):
    metodo: int | None
    layers: str  # in the words of nanni_port.engine.chain
    features: int = _FEATURES  # of a fully connected layer that follows them; 0 for none
    size: tuple[int, ...] = ()  # its own height and width, and perhaps channels


INPUT_SIZE = (224, 224)

TOPOLOGIES = {
    "NN1": Topology(1, "conv10x64 relu pool conv7x128 relu pool conv4x128 relu pool conv5x64 relu"),
    "NN2": Topology(
        2,
        "conv5x64 leaky conv5x64 leaky pool conv3x128 leaky conv3x128 leaky pool"
        " conv4x128 leaky pool conv5x64 leaky",
        features=2048,
    ),
    "NN3": Topology(3, "conv7x128/4 pool conv5x256 relu conv5x128 pool conv3x64 relu pool"),
    "NN4": Topology(
        4, "conv7x128 pool relu pool conv5x256 relu conv3x64 pool conv3x128 relu conv5x64"
    ),
    "NN5": Topology(6, "conv10x64 relu pool conv7x128/4 conv5x64 pool conv5x128 conv4x64 relu"),
    "NN6": Topology(
        9,
        "conv7x64 pool relu conv3x128 pool relu conv1x64 conv3x128 pool"
        " conv1x128 conv4x64 pool relu",
    ),
    "NN7": Topology(
        11, "dropout conv7x64 pool conv5x128 pool conv5x64 pool conv3x256 pool conv3x256 pool"
    ),
    "NN8": Topology(13, "conv10x32/4 relu pool conv7x64*2 conv5x128 relu pool conv3x256*2"),
    "NN5-table": Topology(
        None, "conv10x64 pool relu conv7x128/4 relu pool conv5x128 relu conv4x64 relu"
    ),
    "NN6-table": Topology(
        None,
        "conv7x64 pool relu conv3x128 pool relu conv1x64 relu conv3x128 relu pool"
        " conv1x128 relu conv4x64 pool relu",
    ),
    "NN8-table": Topology(None, "conv10x32 pool relu conv7x32*2 conv5x128 pool relu conv3x128*2"),
}
FUSIONS = {f"F_NN{n}": tuple(f"NN{i}" for i in range(1, n + 1)) for n in (4, 6, 8)}


def is_layer_string(text: str) -> bool:
    """Whether ``text`` describes layers, rightly or not, instead of naming a network."""
    return bool(_FIRST_WORD.match(text))


def topology_of(text: str) -> Topology:
    """A layer string, whose first word may give the size of the images.

    With neither ``fc`` nor ``flatten`` it ends in the toolbox's 4,096 features, or in 128 if 4,096
    would take more than 100 million weights.

    >>> topology_of("input64 conv5x16/2 relu pool")
    Topology(metodo=None, layers='conv5x16/2 relu pool', features=4096, size=(64, 64))
    """
    size: tuple[int, ...] = ()
    if found := _INPUT.match(text):
        size = tuple(int(n) for n in (found[1], found[2] or found[1], found[3]) if n)
        text = text[found.end() :]
    words = parse(text)
    if any(word.kind in ("fc", "flatten") for word in words):
        return Topology(None, text, 0, size)
    # These channels only need to split into any first layer's groups.
    channels = size[2] if size[2:] else next((w.groups for w in words if w.kind == "conv"), 1)
    inputs = math.prod(shapes_along(words, (channels, *(size or INPUT_SIZE)[:2]))[-1])
    is_wide = inputs * _FEATURES <= _MOST_DENSE_WEIGHTS
    return Topology(None, text, _FEATURES if is_wide else _NARROW_FEATURES, size)


def build_twin(
    topology: Topology, input_shape: tuple[int, ...], stream: Stream | None
) -> DlNetwork:
    """With its weights drawn as MATLAB draws them, or left undrawn if there is no ``stream``."""
    last = f" fc{topology.features}" if topology.features else ""
    return assemble(from_chain(parse(topology.layers + last), input_shape), stream)
