"""The Triton kernels. All arrays are contiguous, and images are N×H×W×C.

Factors are split into two half-precision parts, which tensor cores multiply twice as fast as TF32.
Half precision has little range, so each image, and each layer's weights, are first scaled by the
power of two that brings a bound on their magnitudes to between 2¹⁴ and 2¹⁵.
"""

# Triton reads a kernel's annotations as its types, so only the constants have any.
# mypy: allow-untyped-defs, allow-incomplete-defs

import triton
import triton.language as tl


@triton.jit
def _scale(bound, SIGN: tl.constexpr):
    """The scale for numbers up to ``bound``; with a ``SIGN`` of −1, its inverse."""
    exponent = (bound.to(tl.int32, bitcast=True) >> 23) - 127
    return ((127 + SIGN * tl.minimum(14 - exponent, 100)) << 23).to(tl.float32, bitcast=True)


@triton.jit
def _store_parts(high, low, at, scaled, mask, EXACT: tl.constexpr):
    rounded = scaled.to(tl.float16)
    tl.store(high + at, rounded, mask)
    if EXACT:
        tl.store(low + at, (scaled - rounded.to(tl.float32)).to(tl.float16), mask)


@triton.jit
def split(x, bound, high, low, length, EXACT: tl.constexpr, BLOCK: tl.constexpr):
    """Scale ``x`` by its one ``bound``, and split it into ``high`` and ``low``."""
    at = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    scaled = tl.load(x + at, at < length, 0.0) * _scale(tl.load(bound), 1)
    _store_parts(high, low, at, scaled, at < length, EXACT)


@triton.jit
def unfold(
    x,
    bound,
    high,
    low,
    HEIGHT: tl.constexpr,
    WIDTH: tl.constexpr,
    CHANNELS: tl.constexpr,
    SIZE: tl.constexpr,
    STRIDE: tl.constexpr,
    RUN: tl.constexpr,
    EXACT: tl.constexpr,
    BLOCK: tl.constexpr,
):
    """Split N×C×H×W images, laying each row of each patch out as ``RUN`` channels.

    An image's few channels would otherwise be loaded one number at a time.
    """
    ACROSS: tl.constexpr = (WIDTH - SIZE) // STRIDE + 1
    LENGTH: tl.constexpr = HEIGHT * ACROSS * RUN
    BLOCKS: tl.constexpr = (LENGTH + BLOCK - 1) // BLOCK
    image = (tl.program_id(0) // BLOCKS).to(tl.int64)
    at = tl.program_id(0) % BLOCKS * BLOCK + tl.arange(0, BLOCK)
    y, left, tap = at // (ACROSS * RUN), at // RUN % ACROSS * STRIDE, at % RUN
    source = (tap % CHANNELS * HEIGHT + y) * WIDTH + left + tap // CHANNELS
    x += image * (CHANNELS * HEIGHT * WIDTH)
    pixels = tl.load(x + source, (at < LENGTH) & (tap < SIZE * CHANNELS), 0.0)
    scaled, start = pixels * _scale(tl.load(bound + image), 1), image * LENGTH
    _store_parts(high + start, low + start, at, scaled, at < LENGTH, EXACT)


@triton.jit(do_not_specialize=["images"])
def block(
    x_high,
    x_low,
    x_bound,
    w_high,
    w_low,
    w_bound,
    bias,
    out_high,
    out_low,
    out_bound,
    out_largest,
    images,
    slope,
    HEIGHT: tl.constexpr,
    WIDTH: tl.constexpr,
    CHANNELS: tl.constexpr,
    FILTERS: tl.constexpr,
    GROUPS: tl.constexpr,
    TALL: tl.constexpr,
    WIDE: tl.constexpr,
    DOWN_STRIDE: tl.constexpr,
    ACROSS_STRIDE: tl.constexpr,
    POOL: tl.constexpr,
    EXACT: tl.constexpr,
    IS_LAST: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
    DEPTH: tl.constexpr,
    RUN: tl.constexpr,
    TRANSPOSED: tl.constexpr,
):
    """Convolution, pool, bias and activation, as a matrix product of patches and filters.

    ``CHANNELS`` and ``FILTERS`` are those of one group. A tile holds whole pools, so the maps from
    before the pool are never written. The outputs are split for the next block, and each image's
    largest is found; if it ``IS_LAST``, they go to ``out_high`` whole. Without ``EXACT`` there are
    no low parts. ``TRANSPOSED`` multiplies filters by patches, which keeps a pool in one thread.

    A GPU divides in software, so every divisor is a constant. Only a tile's start takes 64 bits.
    """
    ACROSS: tl.constexpr = ((WIDTH - WIDE) // ACROSS_STRIDE + 1) // POOL
    AREA: tl.constexpr = ((HEIGHT - TALL) // DOWN_STRIDE + 1) // POOL * ACROSS
    PIXELS: tl.constexpr = ROWS // (POOL * POOL)
    PANELS: tl.constexpr = (FILTERS + COLUMNS - 1) // COLUMNS
    TERMS: tl.constexpr = TALL * WIDE * CHANNELS
    # Programs that follow each other share their patches, which then come from the cache.
    first, group = (tl.program_id(0) // PANELS).to(tl.int64) * PIXELS, tl.program_id(1)
    column = tl.program_id(0) % PANELS * COLUMNS + tl.arange(0, COLUMNS)
    is_filter, column = column < FILTERS, group * FILTERS + column
    image, skipped = first // AREA, (first % AREA).to(tl.int32)
    pixels = tl.minimum(images.to(tl.int64) * AREA - first, PIXELS).to(tl.int32)
    x_high += image * (HEIGHT * WIDTH * GROUPS * CHANNELS)
    x_low += image * (HEIGHT * WIDTH * GROUPS * CHANNELS)

    row = tl.arange(0, ROWS)
    if TRANSPOSED:
        pixel, member = row % PIXELS, row // PIXELS
    else:
        pixel, member = row // (POOL * POOL), row % (POOL * POOL)
    pixel = skipped + tl.minimum(pixel, pixels - 1)  # spare rows repeat the last
    y = (pixel % AREA // ACROSS * POOL + member // POOL) * DOWN_STRIDE
    x = (pixel % ACROSS * POOL + member % POOL) * ACROSS_STRIDE
    corner = (((pixel // AREA * HEIGHT + y) * WIDTH + x) * GROUPS + group) * CHANNELS
    w_at = tl.arange(0, DEPTH)[:, None] * (GROUPS * FILTERS) + column[None, :]

    if TRANSPOSED:
        total = tl.zeros((COLUMNS, ROWS), tl.float32)
    else:
        total = tl.zeros((ROWS, COLUMNS), tl.float32)
    part = tl.zeros_like(total)
    for start in range(0, TERMS, DEPTH):
        k = start + tl.arange(0, DEPTH)
        tap, inside = k // CHANNELS, (k < TERMS) | (TERMS % DEPTH == 0)
        within = (tap // WIDE * WIDTH + tap % WIDE) * (GROUPS * CHANNELS) + k % CHANNELS
        x_at, x_inside = corner[:, None] + within[None, :], inside[None, :]
        w_inside = inside[:, None] & is_filter[None, :]
        a, b = tl.load(x_high + x_at, x_inside, 0.0), tl.load(w_high + w_at, w_inside, 0.0)
        if EXACT:
            part = _dot(tl.load(x_low + x_at, x_inside, 0.0), b, part, TRANSPOSED)
            part = _dot(a, tl.load(w_low + w_at, w_inside, 0.0), part, TRANSPOSED)
        part = _dot(a, b, part, TRANSPOSED)
        # Tensor cores truncate as they add, so they take only `RUN` terms of a long sum at a time.
        if EXACT and TERMS > 2 * RUN:  # noqa: SIM102  # the first test is made when compiling
            if (start + DEPTH) % RUN == 0:
                total += part
                part = tl.zeros_like(part)
        w_high += DEPTH * GROUPS * FILTERS
        w_low += DEPTH * GROUPS * FILTERS
    if EXACT and TERMS > 2 * RUN:
        part += total

    if TRANSPOSED:
        sums = tl.trans(tl.max(tl.reshape(part, (COLUMNS, POOL * POOL, PIXELS)), 1))
    else:
        sums = tl.max(tl.reshape(part, (PIXELS, POOL * POOL, COLUMNS)), 1)
    place = tl.arange(0, PIXELS)
    is_pixel, owner = place < pixels, (skipped + place) // AREA
    scale = _scale(tl.load(x_bound + image + owner, is_pixel, 1.0), -1)
    sums = sums * scale[:, None] * _scale(tl.load(w_bound), -1)
    sums += tl.load(bias + column, is_filter, 0.0)[None, :]
    outputs = tl.where(sums > 0, sums, sums * slope)
    offset, mask = first * (GROUPS * FILTERS), is_pixel[:, None] & is_filter[None, :]
    at = place[:, None] * (GROUPS * FILTERS) + column[None, :]
    if IS_LAST:
        tl.store(out_high + offset + at, outputs, mask)
    else:
        scale = _scale(tl.load(out_bound + image + owner, is_pixel, 1.0), 1)
        _store_parts(out_high + offset, out_low + offset, at, outputs * scale[:, None], mask, EXACT)
        largest = tl.max(tl.where(mask, tl.abs(outputs), 0.0), 1)
        for each in range((skipped + pixels - 1) // AREA + 1):
            own = tl.max(tl.where(owner == each, largest, 0.0)).to(tl.int32, bitcast=True)
            tl.atomic_max(out_largest + image + each, own, sem="relaxed")  # floats' bits sort too


@triton.jit
def _dot(patches, filters, total, TRANSPOSED: tl.constexpr):
    if TRANSPOSED:
        return tl.dot(tl.trans(filters), tl.trans(patches), total)
    else:  # noqa: RET505  # Triton compiles whatever follows a return
        return tl.dot(patches, filters, total)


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
