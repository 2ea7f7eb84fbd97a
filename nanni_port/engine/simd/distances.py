"""Distances between all pairs of rows, summed in one order whatever the width of a vector."""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from nanni_port.engine.simd.vectors import (
    INDEX,
    LANES,
    LINE,
    address,
    emit_call,
    emit_multiply_add,
    emit_pointer,
    kernel,
)
from nanni_port.engine.threads import spread

_SIDE = 4 if LANES == LINE else 2  # of the block of sums that is held in registers
_ROWS_IN_CACHE = 16


class _Matrix(NamedTuple):
    """An address, a number of rows, and the floats in each."""

    at: int
    rows: int
    step: int


def distances(a: np.ndarray, b: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Σ weights·|a − b| for each row of ``a`` and of ``b``; with no weights, Σ (a − b)²."""
    dtype = np.result_type(a, b, np.float32)
    out = np.empty((len(a), len(b)), dtype)

    def padded(x: np.ndarray) -> np.ndarray:
        if extra := -x.shape[-1] % (4 * LINE // dtype.itemsize):
            x = np.concatenate([x, np.zeros((*x.shape[:-1], extra), dtype)], axis=-1)
        return np.ascontiguousarray(x, dtype)

    arrays = padded(a), padded(b), out
    w = None if weights is None else padded(weights)
    matrices = [_Matrix(address(x), len(x), x.shape[1] * dtype.itemsize // 4) for x in arrays]
    count, args = -(-len(b) // _SIDE), (*matrices, w if w is None else address(w), dtype.type(0))
    spread(_distances, count, *args, work=a.size * len(b))
    return out


@kernel
def _distances(
    start: int, stop: int, a: _Matrix, b: _Matrix, out: _Matrix, weights: int | None, zero: Any
) -> None:
    for first in range(0, a.rows, _ROWS_IN_CACHE):
        for j in range(_SIDE * start, _SIDE * stop, _SIDE):
            for i in range(first, min(first + _ROWS_IN_CACHE, a.rows), _SIDE):
                _block(a, b, out, i, j, weights, zero)


@intrinsic
def _block(
    typing: Any, left: Any, right: Any, out: Any, i: Any, j: Any, weights: Any, zero: Any
) -> Any:
    """`_SIDE` rows from ``i`` with as many from ``j``. Each place in a line has its own sum."""

    def emit(context: Any, b: Any, signature: Any, args: Any) -> None:
        left, right, out = (_Matrix(*cgutils.unpack_tuple(b, x)) for x in args[:3])
        number = args[6].type
        line = ir.VectorType(number, LINE * 32 // zero.bitwidth)

        def numbered(matrix: Any, first: Any) -> list[Any]:
            """Past the end, the last row is repeated."""
            rows, last = (
                [b.add(first, INDEX(n)) for n in range(_SIDE)],
                b.sub(matrix.rows, INDEX(1)),
            )
            return [b.select(b.icmp_signed("<", row, last), row, last) for row in rows]

        def start(matrix: Any, row: Any, kind: Any) -> Any:
            return emit_pointer(b, b.add(matrix.at, b.mul(row, matrix.step)), kind)

        rows, columns = numbered(left, args[3]), numbered(right, args[4])
        sums = [[cgutils.alloca_once_value(b, line(None)) for _ in columns] for _ in rows]
        with cgutils.for_range(b, b.udiv(left.step, INDEX(LINE))) as loop:

            def fetched(pointer: Any) -> Any:
                return b.load(b.gep(pointer, [loop.index]), align=4)

            others = [fetched(start(right, column, line)) for column in columns]
            w = None if weights == types.none else fetched(emit_pointer(b, args[5], line))
            for row, totals in zip(rows, sums, strict=True):
                own = fetched(start(left, row, line))
                for other, total in zip(others, totals, strict=True):
                    gap = b.fsub(own, other)
                    factors = (gap, gap) if w is None else (w, emit_call(b, "fabs", gap))
                    b.store(emit_multiply_add(b, *factors, b.load(total)), total)
        for row, totals in zip(rows, sums, strict=True):
            for column, total in zip(columns, totals, strict=True):
                b.store(_emit_sum(b, b.load(total)), b.gep(start(out, row, number), [column]))

    return types.void(left, right, out, types.int64, types.int64, weights, zero), emit


def _emit_sum(b: Any, vector: Any) -> Any:
    """Add the two halves of a vector until one number is left."""
    while (half := vector.type.count // 2) > 0:
        kind = ir.VectorType(ir.IntType(32), half)
        masks = (kind(list(range(first, first + half))) for first in (0, half))
        vector = b.fadd(*(b.shuffle_vector(vector, vector, mask) for mask in masks))
    return b.extract_element(vector, INDEX(0))
