"""MATLAB's ``imresize``, which Pillow, torch and scikit-image all differ from.

An integer image is rounded after each of the two passes, so a sum that lands on a half decides a
pixel. Every sum here therefore runs in double, tap after tap, without fused multiply-adds.
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from nanni_port.compat.arrays import as_numeric, memory_order, size_text
from nanni_port.compat.interpolation import KERNELS
from nanni_port.compat.options import choice, name_values, real_number, switch
from nanni_port.engine.jit import jit
from nanni_port.engine.threads import spread
from nanni_port.errors import InputError, whole_number

_GROUP = 4  # taps added in one sweep along a line
_TILE = 64  # lines gathered side by side, when memory does not hold them so

Limits = tuple[float, float] | None


class Taps(NamedTuple):
    """One axis of a resize: output i is the sum of ``weights[i] * input[sources[i]]``."""

    sources: np.ndarray
    weights: np.ndarray
    scale: float


def imresize(
    img: ArrayLike, size_or_scale: ArrayLike | None = None, *options: Any, **keywords: Any
) -> np.ndarray:
    """Resize an image, as MATLAB does: ``imresize(img, size_or_scale, method, name, value, …)``.

    Parameters
    ----------
    img : array of shape (H, W, ...)
        Only the first two axes are resized.
    size_or_scale : float or [rows, columns]
        NaN for one of the two lengths keeps the aspect ratio. Leave it out to give ``Scale`` or
        ``OutputSize`` by name.
    *options
        A method, then name, value pairs. The methods are ``bicubic`` (the default), ``bilinear``,
        ``nearest``, and the kernels ``box``, ``triangle``, ``cubic``, ``lanczos2`` and
        ``lanczos3``. The names are ``Method``, ``OutputSize``, ``Scale`` (one number or two) and
        ``Antialiasing`` (true, except for ``nearest``). Indexed images are not supported.
    **keywords
        The same names as keywords, such as ``Antialiasing=False``.

    Returns
    -------
    array of shape (rows, columns, ...)
        In the class of ``img``. Integers are rounded and clamped; floats are not.

    Examples
    --------
    >>> import numpy as np
    >>> imresize(np.uint8([[0, 100], [100, 200]]), [1, 4])
    array([[ 41,  70, 130, 159]], dtype=uint8)
    >>> imresize([[1, 2, 3, 4]], [1, 2], "nearest")
    array([[2, 4]])
    """
    image = as_numeric(img, "The image")
    if image.ndim < 2:
        raise InputError(f"An image needs rows and columns; got size {size_text(image.shape)}.")
    defaults: dict[str, Any] = dict.fromkeys(["Antialiasing", "OutputSize", "Scale"])
    defaults["Method"] = "bicubic"
    if isinstance(size_or_scale, str):
        options = (size_or_scale, *options)
    elif size_or_scale is not None:
        defaults["Scale" if np.size(size_or_scale) == 1 else "OutputSize"] = size_or_scale
    if len(options) % 2:
        defaults["Method"], options = options[0], options[1:]
        if size_or_scale is not None and np.size(size_or_scale) > 2:
            raise InputError("imresize does not take a colormap. Convert the image to RGB first.")
    chosen = name_values("imresize", options, defaults, keywords)
    method = choice("imresize method", chosen["Method"], KERNELS)
    given = chosen["Antialiasing"]
    antialias = method != "nearest" if given is None else switch("Antialiasing", given)

    lengths = image.shape[:2]
    size, scales = _size_and_scales(lengths, chosen["OutputSize"], chosen["Scale"])
    rows, columns = (
        axis_taps(lengths[axis], size[axis], scales[axis], antialias, method=method)
        for axis in (0, 1)
    )
    if KERNELS[method].width == 1 and not antialias:  # copies, so Inf and 64-bit integers survive
        return image[np.ix_(rows.sources[:, 0], columns.sources[:, 0])]
    return resample(image, rows, columns)


def _size_and_scales(
    lengths: tuple[int, ...], size: ArrayLike | None, scale: ArrayLike | None
) -> tuple[list[int], list[float]]:
    """The output's rows and columns, and the scale of each. Either follows from the other."""
    scales = []
    if scale is not None:
        given = np.ravel(as_numeric(scale, "The scale"))
        if len(given) > 2:
            raise InputError(f"The scale must be one number or two; got {given.tolist()}.")
        scales = [real_number("The scale", each, positive=True) for each in given[[0, -1]]]
    if size is None:
        if not scales:
            raise InputError("imresize needs a scale or [rows, columns].")
        return [math.ceil(s * length) for s, length in zip(scales, lengths, strict=True)], scales

    request = np.ravel(as_numeric(size, "The size"))
    axes = np.flatnonzero(~np.isnan(request))
    if len(request) != 2 or len(axes) == 0:
        raise InputError(f"imresize needs a scale or [rows, columns]; got {request.tolist()}.")
    pairs = [(whole_number("The size", request[axis]), lengths[axis]) for axis in axes[[0, -1]]]
    wanted = [math.ceil(new * n / old) for (new, old), n in zip(pairs, lengths, strict=True)]
    return wanted, scales or [new / old for new, old in pairs]


@lru_cache(maxsize=256)
def axis_taps(
    length: int,
    wanted: int,
    scale: float | None = None,
    antialias: bool = True,
    stored: int | None = None,
    method: str = "bicubic",
) -> Taps:
    """The taps that take an axis from ``length`` to ``wanted`` pixels.

    With ``stored``, only that many pixels in the middle of the axis exist and the rest are zeros,
    of which an odd one comes first.
    """
    scale = scale or wanted / length
    squeeze = scale if antialias and scale < 1 else 1.0
    width = KERNELS[method].width / squeeze
    centres = np.arange(1, wanted + 1)[:, np.newaxis] / scale + 0.5 * (1 - 1 / scale)
    pixels = np.floor(centres - width / 2) + np.arange(math.ceil(width) + 2)  # 1-based
    weights = squeeze * KERNELS[method].weight(squeeze * (centres - pixels))
    weights /= np.cumsum(weights, axis=1)[:, -1:]  # np.sum would add in another order

    folded = (pixels.astype(np.int64) - 1) % (2 * length)
    sources = np.minimum(folded, 2 * length - 1 - folded)
    if stored is not None:
        sources -= (length - stored + 1) // 2
        weights[(sources < 0) | (sources >= stored)] = 0
        sources = sources.clip(0, stored - 1)

    # Move each output's zero weights to its end, and keep whole groups of taps.
    count = np.count_nonzero(weights, axis=1).max()
    kept = np.argsort(weights == 0, axis=1, kind="stable")[:, :count]
    shape = (wanted, _GROUP * math.ceil(count / _GROUP))
    taps = Taps(np.zeros(shape, np.int64), np.zeros(shape), scale)
    taps.sources[:] = np.take_along_axis(sources, kept[:, :1], axis=1)
    taps.sources[:, :count] = np.take_along_axis(sources, kept, axis=1)
    taps.weights[:, :count] = np.take_along_axis(weights, kept, axis=1)
    return taps


def resample(image: np.ndarray, rows: Taps, columns: Taps) -> np.ndarray:
    """Apply both passes, the one that shrinks more going first. The memory order is kept."""
    if image.dtype == bool:
        return resample(image * np.uint8(255), rows, columns) > 128
    order = memory_order(image)
    values = np.ascontiguousarray(image.transpose(order))
    passes = [(order.index(0), rows), (order.index(1), columns)]
    for axis, taps in passes if rows.scale <= columns.scale else reversed(passes):
        values = _resample_axis(values, axis, taps)
    return values.transpose(np.argsort(order))


def _resample_axis(values: np.ndarray, axis: int, taps: Taps) -> np.ndarray:
    before, after = values.shape[:axis], values.shape[axis + 1 :]
    blocks, run, wanted = math.prod(before), math.prod(after), len(taps.weights)
    source = values.reshape(blocks, -1, run)
    source.flags.writeable = False  # numba would compile again for an image that is read-only
    result = np.empty((blocks, wanted, run), values.dtype)
    if run >= _TILE // 2:
        kernel, count = _blend_lines, blocks * wanted
    else:
        kernel, count = _blend_tiles, math.ceil(blocks / (_TILE // run))
    args = (source, taps.sources, taps.weights, result, class_limits(values.dtype))
    spread(kernel, count, *args, work=result.size * taps.weights.shape[1])
    return result.reshape(*before, wanted, *after)


def class_limits(dtype: np.dtype) -> Limits:
    """The range of an integer class, for `saturate`."""
    return None if dtype.kind == "f" else (float(np.iinfo(dtype).min), float(np.iinfo(dtype).max))


@jit
def saturate(value: float, limits: Limits) -> float:
    """MATLAB's cast to an integer class: clamp, and round halves away from zero."""
    if limits is None:
        return value
    clamped = min(max(value, limits[0]), limits[1])
    return np.trunc(clamped + math.copysign(0.49999999999999994, clamped))


@jit
def _blend(
    lines: np.ndarray,
    sources: np.ndarray,
    weights: np.ndarray,
    total: np.ndarray,
    result: np.ndarray,
    limits: Limits,
) -> None:
    """One output line: the weighted sum of some of ``lines``. ``total`` is scratch."""
    total[:] = 0
    for t in range(0, len(weights), _GROUP):
        wa, wb, wc, wd = weights[t], weights[t + 1], weights[t + 2], weights[t + 3]
        if wa == 0:
            break
        a, b, c, d = sources[t], sources[t + 1], sources[t + 2], sources[t + 3]
        for i in range(len(total)):
            total[i] = (
                total[i] + wa * lines[a, i] + wb * lines[b, i] + wc * lines[c, i] + wd * lines[d, i]
            )
    for i in range(len(total)):
        result[i] = saturate(total[i], limits)


@jit
def _blend_lines(
    start: int,
    stop: int,
    source: np.ndarray,
    sources: np.ndarray,
    weights: np.ndarray,
    result: np.ndarray,
    limits: Limits,
) -> None:
    """Resize the middle axis of ``source``, with vectors along its long last axis."""
    total = np.empty(source.shape[2])
    for line in range(start, stop):
        block, i = divmod(line, len(weights))
        _blend(source[block], sources[i], weights[i], total, result[block, i], limits)


@jit
def _blend_tiles(
    start: int,
    stop: int,
    source: np.ndarray,
    sources: np.ndarray,
    weights: np.ndarray,
    result: np.ndarray,
    limits: Limits,
) -> None:
    """The same for a short last axis: lay several blocks side by side to make it long."""
    blocks, length, run = source.shape
    per_tile = _TILE // run
    lines = np.zeros((1, length, _TILE))
    blended = np.empty((1, len(weights), _TILE))
    for tile in range(start, stop):
        first = tile * per_tile
        count = min(per_tile, blocks - first)
        for block in range(count):
            for j in range(run):
                for i in range(length):
                    lines[0, i, block * run + j] = source[first + block, i, j]
        _blend_lines(0, len(weights), lines, sources, weights, blended, limits)
        for block in range(count):
            for j in range(run):
                for i in range(len(weights)):
                    result[first + block, i, j] = blended[0, i, block * run + j]
