"""The tiles of the Triton block, for each kind of layer.

They are tuned ahead by ``tools/gpu.sh`` and never at run time, since a tile's depth decides the
order of the sums, and so the last bits.
"""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

import torch

TUNED = Path(__file__).with_name("tiles.json")  # by architecture, and then by kind
LEAST_ROWS, MOST_ROWS = 64, 256


class Tile(NamedTuple):
    """In the names of `kernels.block`. The default fits the shared memory of any Ampere card."""

    ROWS: int = 128
    COLUMNS: int = 64
    DEPTH: int = 32
    TRANSPOSED: bool = False
    num_warps: int = 4
    num_stages: int = 3


def kind_of(constants: dict[str, int], is_first: bool) -> str:
    """Such as ``"first, narrow, exact"``. Layers of one kind share a tile."""
    place = "first" if is_first else "dense" if constants["IS_LAST"] else "inner"
    width = "narrow" if constants["FILTERS"] <= 64 else "wide"
    return f"{place}, {width}, {'exact' if constants['EXACT'] else 'reduced'}"


def architecture(device: torch.device) -> str:
    """Such as ``"sm_90"``."""
    if device.type != "cuda":  # Triton's interpreter
        return device.type
    return "sm_{}{}".format(*torch.cuda.get_device_capability(device))


@cache
def tuned() -> dict[str, dict[str, list[int]]]:
    return json.loads(TUNED.read_bytes())


def tile_for(kind: str, device: torch.device) -> Tile:
    return Tile(*tuned().get(architecture(device), {}).get(kind, Tile()))
