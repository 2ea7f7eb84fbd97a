"""The Triton kernels. All arrays are contiguous, and images are N×H×W×C.

Factors are split into two half-precision parts, which tensor cores multiply twice as fast as TF32.
Half precision has little range, so each image, and each layer's weights, are first scaled by the
power of two that brings their largest magnitude to between 2¹⁴ and 2¹⁵.
"""

# Triton reads a kernel's annotations as its types, so only the constants have any.
# mypy: allow-untyped-defs, allow-incomplete-defs

import triton
import triton.language as tl


@triton.jit
def _scale(largest, SIGN: tl.constexpr):
    """The scale for numbers up to ``largest``; with a ``SIGN`` of −1, its inverse."""
    exponent = (largest.to(tl.int32, bitcast=True) >> 23) - 127
    return ((127 + SIGN * tl.minimum(14 - exponent, 100)) << 23).to(tl.float32, bitcast=True)


@triton.jit
def split(x, largest, high, low, length, BLOCK: tl.constexpr):
    """Scale each row of ``x`` by its own ``largest``, and split it into ``high`` and ``low``."""
    blocks = tl.cdiv(length, BLOCK)
    row = tl.program_id(0) // blocks
    column = (tl.program_id(0) % blocks).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    at, inside = row.to(tl.int64) * length + column, column < length
    scaled = tl.load(x + at, inside, 0.0) * _scale(tl.load(largest + row), 1)
    rounded = scaled.to(tl.float16)
    tl.store(high + at, rounded, inside)
    tl.store(low + at, (scaled - rounded.to(tl.float32)).to(tl.float16), inside)


@triton.jit(do_not_specialize=["images"])
def block(
    x_high,
    x_low,
    x_largest,
    w_high,
    w_low,
    w_largest,
    bias,
    out,
    images,
    slope,
    HEIGHT: tl.constexpr,
    WIDTH: tl.constexpr,
    CHANNELS: tl.constexpr,
    FILTERS: tl.constexpr,
    GROUPS: tl.constexpr,
    SIZE: tl.constexpr,
    STRIDE: tl.constexpr,
    POOL: tl.constexpr,
    EXACT: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
    DEPTH: tl.constexpr,
):
    """Convolution, pool, bias and activation, as a matrix product of patches and filters.

    ``CHANNELS`` and ``FILTERS`` are those of one group. The patches of one pool are neighbouring
    rows, so the maps from before the pool are never written. Without ``EXACT``, only the high
    parts are multiplied.

    A GPU divides in software, so every divisor is a constant. Only a tile's start takes 64 bits.
    """
    ACROSS: tl.constexpr = ((WIDTH - SIZE) // STRIDE + 1) // POOL
    AREA: tl.constexpr = ((HEIGHT - SIZE) // STRIDE + 1) // POOL * ACROSS
    PIXELS: tl.constexpr = ROWS // (POOL * POOL)
    PANELS: tl.constexpr = (FILTERS + COLUMNS - 1) // COLUMNS
    # Programs that follow each other share their patches, which then come from the cache.
    first, group = (tl.program_id(0) // PANELS).to(tl.int64) * PIXELS, tl.program_id(1)
    column = tl.program_id(0) % PANELS * COLUMNS + tl.arange(0, COLUMNS)
    is_filter, column = column < FILTERS, group * FILTERS + column
    image, skipped = first // AREA, (first % AREA).to(tl.int32)
    pixels = tl.minimum(images.to(tl.int64) * AREA - first, PIXELS).to(tl.int32)
    x_high += image * (HEIGHT * WIDTH * GROUPS * CHANNELS)
    x_low += image * (HEIGHT * WIDTH * GROUPS * CHANNELS)

    row = tl.arange(0, ROWS)
    pixel = skipped + tl.minimum(row // (POOL * POOL), pixels - 1)  # spare rows repeat the last
    y = (pixel % AREA // ACROSS * POOL + row // POOL % POOL) * STRIDE
    x = (pixel % ACROSS * POOL + row % POOL) * STRIDE
    corner = (((pixel // AREA * HEIGHT + y) * WIDTH + x) * GROUPS + group) * CHANNELS
    w_at = tl.arange(0, DEPTH)[:, None] * (GROUPS * FILTERS) + column[None, :]

    total = tl.zeros((ROWS, COLUMNS), tl.float32)
    for start in range(0, SIZE * SIZE * CHANNELS, DEPTH):
        k = start + tl.arange(0, DEPTH)
        tap, inside = k // CHANNELS, k < SIZE * SIZE * CHANNELS
        within = (tap // SIZE * WIDTH + tap % SIZE) * (GROUPS * CHANNELS) + k % CHANNELS
        x_at, x_inside = corner[:, None] + within[None, :], inside[None, :]
        w_inside = inside[:, None] & is_filter[None, :]
        a, b = tl.load(x_high + x_at, x_inside, 0.0), tl.load(w_high + w_at, w_inside, 0.0)
        if EXACT:
            # Tensor cores truncate as they add, so the long sum is kept outside them.
            small = tl.dot(tl.load(x_low + x_at, x_inside, 0.0), b)
            small = tl.dot(a, tl.load(w_low + w_at, w_inside, 0.0), small)
            total += tl.dot(a, b, small)
        else:
            total = tl.dot(a, b, total)
        w_high += DEPTH * GROUPS * FILTERS
        w_low += DEPTH * GROUPS * FILTERS

    if POOL > 1:
        total = tl.max(tl.reshape(total, (PIXELS, POOL * POOL, COLUMNS)), 1)
    place = tl.arange(0, PIXELS)
    is_pixel = place < pixels
    largest = tl.load(x_largest + image + (skipped + place) // AREA, is_pixel, 1.0)
    total = total * _scale(largest, -1)[:, None] * _scale(tl.load(w_largest), -1)
    total += tl.load(bias + column, is_filter, 0.0)[None, :]
    tl.store(
        out + first * (GROUPS * FILTERS) + (place[:, None] * (GROUPS * FILTERS) + column[None, :]),
        tl.where(total > 0, total, total * slope),
        is_pixel[:, None] & is_filter[None, :],
    )


@triton.jit(do_not_specialize=["n", "m"])
def distances(
    f1, f2, weights, out, n, m, FEATURES: tl.constexpr, SIDE: tl.constexpr, DEPTH: tl.constexpr
):
    """weights · |a − b| for ``SIDE`` rows of ``f1`` (n, features) and of ``f2`` (m, features)."""
    across = tl.cdiv(m, SIDE)
    i = (tl.program_id(0) // across).to(tl.int64) * SIDE + tl.arange(0, SIDE)[:, None]
    j = (tl.program_id(0) % across).to(tl.int64) * SIDE + tl.arange(0, SIDE)[None, :]
    total = tl.zeros((SIDE, SIDE, DEPTH), tl.float32)
    for start in range(0, FEATURES, DEPTH):
        k = start + tl.arange(0, DEPTH)[None, None, :]
        a = tl.load(f1 + i[:, :, None] * FEATURES + k, (i[:, :, None] < n) & (k < FEATURES), 0.0)
        b = tl.load(f2 + j[:, :, None] * FEATURES + k, (j[:, :, None] < m) & (k < FEATURES), 0.0)
        total += tl.load(weights + k, k < FEATURES, 0.0) * tl.abs(a - b)
    tl.store(out + i * m + j, tl.sum(total, 2), (i < n) & (j < m))
