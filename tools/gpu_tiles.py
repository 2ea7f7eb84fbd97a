"""Time the Triton block's tiles on this card, and enter the fastest in the package's table."""

import json
import multiprocessing
import os
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import lru_cache, partial
from itertools import product
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import torch
from triton.runtime.errors import OutOfResources
from triton.testing import do_bench
from typer import Option, run

from nanni_port.engine.backends.cuda.fused import Layer, Maps, layers_of
from nanni_port.engine.backends.cuda.tiles import TUNED, Tile, architecture, tuned
from nanni_port.networks.toolbox import INPUT_SIZE, TOPOLOGIES, build_twin

_SIDES = {  # rows, columns and warps, for narrow and wide layers
    "narrow": [(64, 64, 4), (128, 64, 4), (256, 64, 4), (256, 64, 8)],
    "wide": [(128, 64, 4), (128, 128, 4), (128, 128, 8), (256, 128, 8)],
}
_SHORT, _LONG = [(32, 2), (32, 3), (64, 2)], [(32, 4), (64, 2), (64, 3), (64, 4)]  # depth, stages
_HEAVIEST = 2  # layers of each kind that are timed
_IMAGES = 256


class Place(NamedTuple):
    """A layer of one of the toolbox's networks."""

    network: str
    precision: str
    depth: int


def main(copy: Annotated[Path, Option(help="Also write the table here.")]) -> None:
    """The tiles are compiled side by side, and then timed one at a time."""
    trials = [
        (kind, place, tile)
        for kind, places in _heaviest_layers().items()
        for place, tile in product(places, candidates(kind))
    ]
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(len(os.sched_getaffinity(0)), spawn) as pool:
        fits = list(pool.map(_compiles, *list(zip(*trials, strict=True))[1:], chunksize=4))
    times: dict[str, dict[Tile, list[float]]] = defaultdict(lambda: defaultdict(list))
    for (kind, place, tile), fit in zip(trials, fits, strict=True):
        taken = do_bench(_launch(place, tile, _IMAGES), 2, 8, return_mode="median") if fit else 1e9
        times[kind][tile].append(taken)
    best = {}
    for kind, by_tile in times.items():
        best[kind], *_ = ranked = sorted(by_tile, key=lambda tile: sum(by_tile[tile]))
        for tile in ranked:
            if max(by_tile[tile]) < 1e9:
                print(f"{kind}: {tuple(tile)}", *(f"{ms:.3f} ms" for ms in by_tile[tile]))
    table = tuned() | {architecture(torch.device("cuda")): best}
    for path in TUNED, copy:
        path.write_text(as_text(table), encoding="utf-8")


def candidates(kind: str) -> list[Tile]:
    """Transposed, each four warps need 64 filters of their own."""
    return [
        Tile(rows, columns, depth, transposed, warps, stages)
        for (rows, columns, warps), (depth, stages), transposed in product(
            _SIDES[kind.split(", ")[1]], _SHORT if "first" in kind else _LONG, (False, True)
        )
        if (columns if transposed else rows) >= 16 * warps
        and rows * columns <= (2048 if "exact" in kind and "first" not in kind else 4096) * warps
    ]


def as_text(table: dict[str, Any]) -> str:
    """JSON, with a line for each tile."""
    blocks = (
        ",\n".join(f"  {json.dumps(kind)}: {json.dumps(tile)}" for kind, tile in tiles.items())
        for tiles in table.values()
    )
    named = (f' "{name}": {{\n{block}\n }}' for name, block in zip(table, blocks, strict=True))
    return "{\n" + ",\n".join(named) + "\n}\n"


def _heaviest_layers() -> dict[str, list[Place]]:
    work: dict[str, dict[Place, int]] = defaultdict(dict)
    for n, precision in product(range(1, 9), ("float32", "tf32")):
        for depth, layer in enumerate(_layers(f"NN{n}", precision)):
            sums = layer.out_shape[0] * layer.out_shape[1] * layer.block.pool**2
            work[layer.kind][Place(f"NN{n}", precision, depth)] = sums * layer.weight[0].numel()
    return {kind: sorted(own, key=own.__getitem__)[-_HEAVIEST:] for kind, own in work.items()}


@lru_cache(maxsize=1)
def _layers(network: str, precision: str) -> list[Layer]:
    with torch.device("cuda"):
        twin = build_twin(TOPOLOGIES[network], (1, *INPUT_SIZE), None)
    for parameter in twin.parameters():
        parameter.detach().normal_(0, 0.01)
    twin.precision = precision
    return layers_of(twin)


def _launch(place: Place, tile: Tile, count: int) -> Callable[[], object]:
    """Runs the layer with that tile, on random maps."""
    layer = _layers(*place[:2])[place.depth]
    layer.tile = tile
    return partial(layer, _inputs(place, count))


@lru_cache(maxsize=1)
def _inputs(place: Place, count: int) -> Maps:
    layers = _layers(*place[:2])
    shape = [layers[place.depth].constants[name] for name in ("HEIGHT", "WIDTH", "CHANNELS")]
    shape[2] *= layers[place.depth].block.groups
    if layers[place.depth].is_dense:
        shape = list(layers[place.depth - 1].out_shape)
    high, low = torch.randn(2, count, *shape, device="cuda", dtype=torch.float16)
    return Maps(high, low, *[torch.ones(count, device="cuda")] * 2)


def _compiles(place: Place, tile: Tile) -> bool:
    try:
        _launch(place, tile, 2)()
    except OutOfResources:
        return False
    return True


if __name__ == "__main__":
    run(main)
