"""The weight gradient of a pooled first layer, from the one patch that won each pool.

The other patches of a pool get no gradient, so this skips three quarters of the plain sum. Each
filter has its own winner, so vectors run along a patch, and not across the filters.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from nanni_port.engine.backends.cpu.maps import Epilogue, Maps, maps_of, pixel, sums_gradient
from nanni_port.engine.simd.products import PANEL, copy
from nanni_port.engine.simd.vectors import (
    FLOAT,
    INDEX,
    LANES,
    LINE,
    VECTOR,
    address,
    emit_multiply_add,
    emit_pointer,
    emit_splat,
    kernel,
    load,
    scratch,
    splat,
    store,
    store_integers,
    zeros,
)
from nanni_port.engine.threads import spread

_FILTERS = 4  # of the block of sums that is held in registers, each with a panel of taps
_PATCHES = 128  # that are laid out at a time. It sets the bits


def add_gradients(
    x: np.ndarray,
    gradient: np.ndarray,
    out: np.ndarray,
    stride: int,
    epilogue: Epilogue,
    weight_gradient: np.ndarray,
    bias_gradient: np.ndarray,
) -> None:
    """Add to both gradients, from that of ``out``, the layer's pooled output."""
    side, _, planes, filters = weight_gradient.shape
    taps = side * side * planes
    totals, pools = zeros(filters, taps + -taps % PANEL), max(1, _PATCHES // epilogue.pool**2)
    # `copy` reads and writes whole vectors, so both the images and the patches have spare floats.
    padded = scratch("images", x.size + LINE)
    padded[: x.size] = x.ravel()
    maps = Maps(address(padded), *x.shape), maps_of(gradient), maps_of(out)

    def share(start: int, stop: int) -> None:
        patches = scratch("patches", pools * epilogue.pool**2, totals.shape[1] + LINE)
        patches.fill(0)
        buffers = address(patches), address(scratch("winners", pools, 2, filters)), pools
        sums = address(totals), totals.shape[1], address(bias_gradient)
        _add(start * LINE, stop * LINE, *maps, side, stride, epilogue, *sums, *buffers)

    spread(share, filters // LINE)
    weight_gradient += totals[:, :taps].T.reshape(weight_gradient.shape)


@kernel
def _add(
    start: int,
    stop: int,
    x: Maps,
    gradient: Maps,
    out: Maps,
    side: int,
    stride: int,
    epilogue: Epilogue,
    totals: int,
    taps: int,
    bias_gradient: int,
    patches: int,
    winners: int,
    pools: int,
) -> None:
    """For filters ``start`` to ``stop``. ``winners`` holds each one's gradient and patch."""
    pool, filters, run, line = epilogue.pool, out.channels, side * x.channels, taps + LINE
    for n in range(out.images):
        for first in range(0, out.height * out.width, pools):
            count = min(pools, out.height * out.width - first)
            for p in range(count):
                y, column = divmod(first + p, out.width)
                for i in range(pool):
                    for j in range(pool):
                        source = pixel(x, n, (y * pool + i) * stride, (column * pool + j) * stride)
                        patch = patches + ((p * pool + i) * pool + j) * line
                        for ky in range(side):
                            copy(source + ky * x.width * x.channels, patch + ky * run, run)
                place, given = pixel(out, n, y, column), pixel(gradient, n, y, column)
                for c in range(start, stop, LANES):
                    g = sums_gradient(given + c, place + c, epilogue, bias_gradient + c)
                    choice = load(place + c + epilogue.choices) + splat(p * pool * pool)
                    store(winners + 2 * p * filters + c, g)
                    store_integers(winners + (2 * p + 1) * filters + c, choice * splat(line))
            for tap in range(0, taps, PANEL):
                for c in range(start, stop, _FILTERS):
                    _block(
                        patches + tap, winners + c, filters, count, totals + c * taps + tap, taps
                    )


@intrinsic
def _block(
    typing: Any, patches: Any, winners: Any, filters: Any, count: Any, totals: Any, taps: Any
) -> Any:
    """Add each of ``count`` winners' patches, times its gradient, to `_FILTERS` rows of totals."""

    def emit(context: Any, b: Any, signature: Any, args: Any) -> None:
        patches, winners, filters, count, totals, taps = args

        def vectors(at: Any) -> list[Any]:
            return [b.gep(b.bitcast(at, VECTOR.as_pointer()), [INDEX(j)]) for j in panel]

        panel, patches = range(PANEL // LANES), emit_pointer(b, patches, FLOAT)
        sums = [
            [cgutils.alloca_once_value(b, VECTOR(None)) for _ in panel] for _ in range(_FILTERS)
        ]
        with cgutils.for_range(b, count) as loop:
            row = b.mul(loop.index, b.shl(filters, INDEX(1)))
            gradients = b.gep(emit_pointer(b, winners, FLOAT), [row])
            offsets = b.bitcast(b.gep(gradients, [filters]), ir.IntType(32).as_pointer())
            for f, own in enumerate(sums):
                g = emit_splat(b, b.load(b.gep(gradients, [INDEX(f)])))
                patch = b.gep(patches, [b.load(b.gep(offsets, [INDEX(f)]))])
                for place, total in zip(vectors(patch), own, strict=True):
                    b.store(emit_multiply_add(b, g, b.load(place, align=4), b.load(total)), total)
        for f, own in enumerate(sums):
            row = b.gep(emit_pointer(b, totals, FLOAT), [b.mul(taps, INDEX(f))])
            for place, total in zip(vectors(row), own, strict=True):
                b.store(b.fadd(b.load(total), b.load(place, align=4)), place, align=4)

    return types.void(*[types.int64] * 6), emit
