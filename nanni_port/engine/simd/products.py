"""The one matrix product. Its left operand may be any table of rows, such as an image's patches."""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, register_jitable

from nanni_port.engine.simd.vectors import (
    FLOAT,
    INDEX,
    LANES,
    LINE,
    REGISTERS,
    emit_multiply_add,
    emit_pointer,
    emit_splat,
    helper,
    load,
    prefetch,
    splat,
    store,
)

ROWS = 6  # of the block of sums that is held in registers
PANEL = REGISTERS // 8 * LANES  # its most columns
SINGLE = np.float32(0)


class Rows(NamedTuple):
    """Where an operand's rows start: ``step`` apart, and ``jump`` more after every ``run``."""

    at: int
    step: int
    run: int
    jump: int


@helper
def evenly(at: int, step: int) -> Rows:
    return Rows(at, step, 0, 0)


class RowLayout(NamedTuple):
    """How a row of the left operand lies in memory: ``runs`` of ``length`` numbers, with steps."""

    length: int
    step: int
    runs: int
    run_step: int


class Ahead(NamedTuple):
    """Memory to prefetch during a product: ``runs`` of ``length`` floats, ``step`` apart."""

    at: int
    length: int
    runs: int
    step: int


NOTHING = Ahead(0, 0, 0, 0)


@intrinsic
def _block(
    typing: Any,
    left: Any,
    out: Any,
    layout: Any,
    right: Any,
    step: Any,
    width: Any,
    add: Any,
    zero: Any,
) -> Any:
    """`ROWS` rows times a panel. ``left`` and ``out`` hold the address of each row."""

    def emit(context: Any, b: Any, signature: Any, args: Any) -> None:
        done = b.append_basic_block()
        cases = b.switch(args[5], done)
        for width in {panel_of(columns) for columns in range(LINE, PANEL + 1, LINE)}:
            b.position_at_end(block := b.append_basic_block())
            cases.add_case(INDEX(width), block)
            emit_block(b, width // LANES, *args)
            b.branch(done)
        b.position_at_end(done)

    def emit_block(b: Any, vectors: int, *args: Any) -> None:
        left, out, (length, step, runs, run_step) = (cgutils.unpack_tuple(b, x) for x in args[:3])
        right, right_step, _, add, number = args[3:]
        vector = ir.VectorType(number.type, LANES * 32 // zero.bitwidth)
        rows = [emit_pointer(b, at, FLOAT) for at in left]
        sums = [[cgutils.alloca_once(b, vector) for _ in range(vectors)] for _ in rows]
        places = [
            (total, b.gep(emit_pointer(b, at, vector), [INDEX(j)]))
            for at, totals in zip(out, sums, strict=True)
            for j, total in enumerate(totals)
        ]
        for total, _ in places:
            b.store(vector(None), total)
        with cgutils.for_range(b, runs) as run, cgutils.for_range(b, length) as along:
            depth = b.add(b.mul(run.index, length), along.index)
            offset = b.add(b.mul(run.index, run_step), b.mul(along.index, step))
            line = b.gep(emit_pointer(b, right, FLOAT), [b.mul(depth, right_step)])
            line = b.bitcast(line, vector.as_pointer())
            panel = [b.load(b.gep(line, [INDEX(j)]), align=4) for j in range(vectors)]
            for row, totals in zip(rows, sums, strict=True):
                factor = b.load(b.bitcast(b.gep(row, [offset]), number.type.as_pointer()))
                factor = emit_splat(b, factor, vector)
                for values, total in zip(panel, totals, strict=True):
                    b.store(emit_multiply_add(b, factor, values, b.load(total)), total)
        with b.if_then(add):
            for total, place in places:
                b.store(b.fadd(b.load(total), b.load(place, align=4)), total)
        for total, place in places:
            b.store(b.load(total), place, align=4)

    return types.void(left, out, layout, *[types.int64] * 3, types.boolean, zero), emit


@register_jitable
def panel_of(columns: int) -> int:
    """The panels' width for a multiple of `LINE` columns: a power of two that divides it."""
    return min(columns & -columns, PANEL)


@helper
def _next_row(rows: Rows, at: int, done: int, is_last: bool) -> tuple[int, int]:
    """The address after ``at``, and the rows done in its run. The last row is repeated."""
    if is_last:
        return at, done
    if done + 1 == rows.run:
        return at + rows.step + rows.jump, 0
    return at + rows.step, done + 1


@helper
def _next_rows(rows: Rows, a: int, done: int, count: int) -> tuple[tuple[int, ...], int, int]:
    """The addresses of `ROWS` of the ``count`` rows from ``a``, and where to go on from."""
    b, done = _next_row(rows, a, done, count <= 1)
    c, done = _next_row(rows, b, done, count <= 2)
    d, done = _next_row(rows, c, done, count <= 3)
    e, done = _next_row(rows, d, done, count <= 4)
    f, done = _next_row(rows, e, done, count <= 5)
    following, done = _next_row(rows, f, done, False)
    return (a, b, c, d, e, f), following, done


@helper
def multiply(
    count: int,
    left: Rows,
    layout: RowLayout,
    right: Rows,
    columns: int,
    out: Rows,
    is_added: bool,
    ahead: Ahead = NOTHING,
    zero: Any = SINGLE,
) -> None:
    """Write or add ``count`` rows of left · right to ``out``. ``right`` has no jumps.

    Each sum is taken term by term, so its bits depend neither on the other rows nor on the width
    of a vector. ``zero`` has the type of the numbers. Addresses, steps and ``columns`` count
    floats, so a double counts as two.
    """
    width, fetched = panel_of(columns), 0
    each = -(-ahead.runs * ROWS // count) if ahead.runs else 0
    for column in range(0, columns, width):
        source, target, sources_done, targets_done = left.at, out.at + column, 0, 0
        for remaining in range(count, 0, -ROWS):
            for run in range(fetched, min(fetched + each, ahead.runs)):
                fetch(ahead.at + run * ahead.step, ahead.length)
            fetched += each
            rows, source, sources_done = _next_rows(left, source, sources_done, remaining)
            places, target, targets_done = _next_rows(out, target, targets_done, remaining)
            _block(rows, places, layout, right.at + column, right.step, width, is_added, zero)


@helper
def fetch(at: int, count: int) -> None:
    for line in range(0, count, LINE):
        prefetch(at + line)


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
