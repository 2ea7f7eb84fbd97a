"""Products of large matrices, in single or double precision, in pieces that fit in the cache."""

from typing import Any, NamedTuple

import numpy as np

from nanni_port.engine.simd.products import (
    Ahead,
    RowLayout,
    add,
    clear,
    copy,
    evenly,
    multiply,
    panel_of,
)
from nanni_port.engine.simd.vectors import (
    LANES,
    LINE,
    address,
    aligned,
    kernel,
    load,
    load_splat,
    multiply_add,
    scratch,
    store,
    whole_lines,
)
from nanni_port.engine.threads import spread

_DEPTH = 128  # terms that are summed by themselves, and then added to the total. It sets the bits
_ROWS, _COLUMNS = 264, 256  # of the sums that are held in the cache, at most
_FEW_ROWS = 2  # up to this many rows, packing pieces costs more than it saves
_STREAMS = 8  # rows that are read side by side, which memory serves faster than one


class _Operands(NamedTuple):
    """The addresses and sizes of out = left · right. ``columns`` counts floats."""

    left: int
    right: int
    out: int
    rows: int
    depth: int
    columns: int
    unit: int  # floats in a number


def product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """``left @ right``, in float32 if both are, and otherwise in double.

    An element's bits depend only on its own row of ``left`` and column of ``right``.
    """
    dtype = np.result_type(left, right, np.float32)
    left, (depth, columns) = np.ascontiguousarray(left, dtype), right.shape
    if not left.size or not columns:
        return np.zeros((len(left), columns), dtype)
    if columns % LINE or right.dtype != dtype or not right.flags.c_contiguous:
        right, given = np.zeros((depth, whole_lines(columns)), dtype), right
        for start in range(0, columns, _COLUMNS):  # a transpose is slow unless it is taken in bands
            right[:, start : min(start + _COLUMNS, columns)] = given[:, start : start + _COLUMNS]
    out = aligned(len(left), right[0].nbytes // 4)
    sizes = len(left), depth, out.shape[1], dtype.itemsize // 4
    operands = _Operands(address(left), address(right), address(out), *sizes)
    bands, panel = -(-len(left) // _ROWS), panel_of(operands.columns)

    def columns_of(start: int, stop: int, first: int, last: int) -> None:
        share = start * panel, stop * panel, operands
        if len(left) <= _FEW_ROWS and dtype == np.float32:
            _unpacked(*share, address(scratch("sums", operands.columns)))
        else:
            memory = scratch("piece", (_DEPTH + _ROWS) * _COLUMNS)
            _packed(*share, first, last, bands, address(memory), dtype.type(0))

    def bands_of(first: int, last: int) -> None:
        spread(columns_of, operands.columns // panel, first, last, work=work)

    work = left.size * columns / 4
    if len(left) < operands.columns:
        bands_of(0, bands)
    else:
        spread(bands_of, bands, work=work)
    return out.view(dtype)[:, :columns]


@kernel
def _packed(
    start: int, stop: int, m: _Operands, first: int, last: int, bands: int, memory: int, zero: Any
) -> None:
    """Columns ``start`` to ``stop`` of some of the ``bands`` of rows."""
    unit, width = m.unit, panel_of(m.columns)
    packed, sums = memory, memory + _DEPTH * _COLUMNS
    for band in range(first, last):
        top = m.rows * band // bands
        rows = m.rows * (band + 1) // bands - top
        for column in range(start, stop, _COLUMNS):
            columns = min(_COLUMNS, stop - column)
            for k in range(0, m.depth, _DEPTH):
                layout = RowLayout(min(_DEPTH, m.depth - k), unit, 1, 0)
                piece, share = m.right + k * m.columns + column, -(-_DEPTH * width // columns)
                for row in range(layout.length):
                    for panel in range(0, columns, width):
                        place = packed + panel * _DEPTH + row * width
                        copy(piece + row * m.columns + panel, place, width)
                for panel in range(0, columns, width):
                    next_rows = piece + (_DEPTH + panel // width * share) * m.columns
                    ahead = Ahead(next_rows, columns, share, m.columns)
                    left = evenly(m.left + unit * (top * m.depth + k), unit * m.depth)
                    right = evenly(packed + panel * _DEPTH, width)
                    out = evenly(sums + panel * rows, width)
                    multiply(rows, left, layout, right, width, out, k > 0, ahead, zero)
            for row in range(rows):
                for panel in range(0, columns, width):
                    place = m.out + (top + row) * m.columns + column + panel
                    copy(sums + panel * rows + row * width, place, width)


@kernel
def _unpacked(start: int, stop: int, m: _Operands, sums: int) -> None:
    """The same sums in the same order, reading ``right`` straight through."""
    for top in range(0, m.depth, _DEPTH):
        for n in range(m.rows):
            clear(sums + start, stop - start)
            for first in range(top, min(top + _DEPTH, m.depth), _STREAMS):
                for c in range(start, stop, LANES):
                    total = load(sums + c)
                    for k in range(first, min(first + _STREAMS, m.depth)):
                        factor = load_splat(m.left + n * m.depth + k)
                        total = multiply_add(factor, load(m.right + k * m.columns + c), total)
                    store(sums + c, total)
            if top:
                add(sums + start, m.out + n * m.columns + start, stop - start)
            else:
                copy(sums + start, m.out + n * m.columns + start, stop - start)
