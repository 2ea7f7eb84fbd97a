"""The one matrix product. Its left operand may be any table of rows, such as an image's patches."""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from nanni_port.engine.backends.cpu.vectors import (
    FLOAT,
    INDEX,
    LANES,
    REGISTERS,
    VECTOR,
    address,
    aligned,
    emit_multiply_add,
    emit_pointer,
    emit_splat,
    helper,
    kernel,
    load,
    load_splat,
    multiply_add,
    scratch,
    splat,
    store,
)
from nanni_port.engine.threads import spread

ROWS, _VECTORS = 6, REGISTERS // 8  # of the block of sums that is held in registers
PANEL = _VECTORS * LANES  # the right operand's columns are a multiple of this

_DEPTH, _COLUMNS = 128, 512  # of the piece of a large matrix that is held in the cache
_FEW_ROWS = 2  # up to this many rows, packing such pieces costs more than it saves
_STREAMS = 8  # rows of weights read side by side, which memory serves faster than one


class RowLayout(NamedTuple):
    """How a row of the left operand lies in memory: ``runs`` of ``length`` floats, with steps."""

    length: int
    step: int = 1
    runs: int = 1
    run_step: int = 0


@intrinsic
def _block(typing: Any, left: Any, out: Any, layout: Any, right: Any, step: Any, add: Any) -> Any:
    """`ROWS` rows times a panel. ``left`` and ``out`` hold the address of each row."""

    def emit(context: Any, b: Any, signature: Any, args: Any) -> None:
        left, out, (length, step, runs, run_step) = (cgutils.unpack_tuple(b, x) for x in args[:3])
        right, right_step, add = args[3:]
        rows = [emit_pointer(b, at, FLOAT) for at in left]
        sums = [[cgutils.alloca_once(b, VECTOR) for _ in range(_VECTORS)] for _ in rows]
        places = [
            (total, b.gep(emit_pointer(b, at), [INDEX(j)]))
            for at, totals in zip(out, sums, strict=True)
            for j, total in enumerate(totals)
        ]
        for total, _ in places:
            b.store(VECTOR(None), total)
        with cgutils.for_range(b, runs) as run, cgutils.for_range(b, length) as along:
            depth = b.add(b.mul(run.index, length), along.index)
            offset = b.add(b.mul(run.index, run_step), b.mul(along.index, step))
            line = b.gep(emit_pointer(b, right, FLOAT), [b.mul(depth, right_step)])
            line = b.bitcast(line, VECTOR.as_pointer())
            panel = [b.load(b.gep(line, [INDEX(j)]), align=4) for j in range(_VECTORS)]
            for row, totals in zip(rows, sums, strict=True):
                factor = emit_splat(b, b.load(b.gep(row, [offset])))
                for vector, total in zip(panel, totals, strict=True):
                    b.store(emit_multiply_add(b, factor, vector, b.load(total)), total)
        with b.if_then(add):
            for total, place in places:
                b.store(b.fadd(b.load(total), b.load(place, align=4)), total)
        for total, place in places:
            b.store(b.load(total), place, align=4)

    return types.void(left, out, layout, types.int64, types.int64, types.boolean), emit


@helper
def _row_addresses(at: int, rows: np.ndarray, i: int) -> tuple[int, ...]:
    """The addresses of `ROWS` rows from row ``i``. Past the table, its last row is repeated."""
    last = len(rows) - 1
    return (
        at + rows[i],
        at + rows[min(i + 1, last)],
        at + rows[min(i + 2, last)],
        at + rows[min(i + 3, last)],
        at + rows[min(i + 4, last)],
        at + rows[min(i + 5, last)],
    )


@helper
def multiply(
    left: int,
    left_rows: np.ndarray,
    layout: RowLayout,
    right: int,
    right_step: int,
    columns: int,
    out: int,
    out_rows: np.ndarray,
    is_added: bool,
) -> None:
    """Row i of the left operand starts at ``left + left_rows[i]``, and follows ``layout``.

    Its product goes to, or is added to, ``out + out_rows[i]``. A row's sums are taken in one order
    whatever the other rows are, so no image's result depends on its batch.
    """
    for column in range(0, columns, PANEL):
        for i in range(0, len(left_rows), ROWS):
            rows, places = (
                _row_addresses(left, left_rows, i),
                _row_addresses(out + column, out_rows, i),
            )
            _block(rows, places, layout, right + column, right_step, is_added)


def dense(x: np.ndarray, weight: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """x·weight + bias, reading the large ``weight`` once."""
    if extra := -len(bias) % PANEL:
        return dense(x, np.pad(weight, [(0, 0), (0, extra)]), np.pad(bias, (0, extra)))[:, :-extra]
    out, weight = aligned(len(x), len(bias)), np.ascontiguousarray(weight)
    out[:] = bias

    def share(start: int, stop: int) -> None:
        piece = address(scratch("piece", max(_DEPTH * _COLUMNS, len(bias))))
        where = address(x), address(weight), address(out), piece
        (_dense if len(x) > _FEW_ROWS else _dense_unpacked)(
            start * PANEL, stop * PANEL, len(x), *weight.shape, *where
        )

    spread(share, len(bias) // PANEL)
    return out


@kernel
def _dense(
    start: int,
    stop: int,
    count: int,
    inputs: int,
    features: int,
    x: int,
    weight: int,
    out: int,
    piece: int,
) -> None:
    x_rows, out_rows = inputs * np.arange(count), features * np.arange(count)
    for top in range(0, inputs, _DEPTH):
        layout = RowLayout(min(_DEPTH, inputs - top), 1, 1, 0)
        for left in range(start, stop, _COLUMNS):
            panels = range(0, min(_COLUMNS, stop - left), PANEL)
            for row in range(layout.length):
                line = weight + (top + row) * features + left
                for panel in panels:
                    copy(line + panel, piece + panel * _DEPTH + row * PANEL, PANEL)
            for panel in panels:
                packed, sums = piece + panel * _DEPTH, out + left + panel
                multiply(x + top, x_rows, layout, packed, PANEL, PANEL, sums, out_rows, True)


@kernel
def _dense_unpacked(
    start: int,
    stop: int,
    count: int,
    inputs: int,
    features: int,
    x: int,
    weight: int,
    out: int,
    sums: int,
) -> None:
    """The same sums in the same order, reading the weights straight through."""
    for top in range(0, inputs, _DEPTH):
        for n in range(count):
            clear(sums + start, stop - start)
            for first in range(top, min(top + _DEPTH, inputs), _STREAMS):
                for c in range(start, stop, LANES):
                    total = load(sums + c)
                    for row in range(first, min(first + _STREAMS, inputs)):
                        factor = load_splat(x + n * inputs + row)
                        total = multiply_add(factor, load(weight + row * features + c), total)
                    store(sums + c, total)
            add(sums + start, out + n * features + start, stop - start)


@helper
def copy(source: int, target: int, count: int) -> None:
    for c in range(0, count, LANES):
        store(target + c, load(source + c))


@helper
def add(source: int, target: int, count: int) -> None:
    for c in range(0, count, LANES):
        store(target + c, load(target + c) + load(source + c))


@helper
def clear(target: int, count: int) -> None:
    for c in range(0, count, LANES):
        store(target + c, splat(0))
