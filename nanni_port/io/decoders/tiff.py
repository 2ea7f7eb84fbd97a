"""TIFF files, with the channels, slices and thumbnails that microscopes put in them."""

import logging
import math
from typing import IO, Any

import numpy as np
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffFile

from nanni_port.errors import InputError
from nanni_port.io.decoders.image_files import (
    doubtful_alpha,
    open_image,
    over_white,
    shown,
    upright,
    white_of,
)
from nanni_port.io.decoders.planes import check_size, check_slices, one_slice
from nanni_port.io.options import ReadOptions

# tifffile logs every odd private tag. Damage that matters raises.
logging.getLogger("tifffile").addHandler(logging.NullHandler())

_COLOURS = {
    PHOTOMETRIC.MINISBLACK: 1,
    PHOTOMETRIC.MINISWHITE: 1,
    PHOTOMETRIC.RGB: 3,
    PHOTOMETRIC.SEPARATED: 4,
}


def read_tiff(stream: IO[bytes], options: ReadOptions) -> np.ndarray:
    """A TIFF as H×W×C in its own number type. A stack needs ``options.slices``."""
    with TiffFile(stream, _multifile=False) as tiff:  # each file of an OME set is one sample
        if not tiff.pages:
            raise InputError("is a TIFF with no image in it: it may be cut short")
        series = _full_size(list(tiff.series(squeeze=False)), options)
        page, sizes = series[0].keyframe, series[0].sizes
        height, width = page.imagelength, page.imagewidth
        if _has_channels_last(series[0]):
            *_, height, width, channels = series[0].shape
            check_size(
                height, width, options, series[0].size // (height * width * min(channels, 4))
            )
            return one_slice(series[0].asarray().reshape(-1, height, width, channels), options)
        planes = len(series) * series[0].size // (height * width * page.samplesperpixel)
        channels = sizes.get("C", 1)
        if options.channels and channels == page.samplesperpixel == 1 and not options.slices:
            channels = planes  # pages that the file does not call channels, but the user does
        check_slices(planes // channels, options)
        check_size(height, width, options, planes * math.ceil(page.samplesperpixel / 4))
        stack = np.concatenate([_slices(each, stream, options) for each in series])
        orientation = 1 if _needs_pillow(page) else page.tags.valueof("Orientation", 1)
    if channels > 1 and stack.shape[3] == 1:
        stack = stack.swapaxes(0, 3)
    return upright(one_slice(stack, options), orientation)


def _has_channels_last(series: Any) -> bool:
    """tifffile writes H×W×5 as H pages of W×5, and records only the shape."""
    if series.kind != "shaped" or not series.axes.endswith("QYX"):
        return False
    *_, height, width, last = series.shape
    return bool(last < width == height or 4 * last <= min(height, width))


def _full_size(series: list[Any], options: ReadOptions) -> list[Any]:
    """The series that are not thumbnails or lower levels of a pyramid."""
    areas = [each.keyframe.imagelength * each.keyframe.imagewidth for each in series]
    kept = [
        each
        for each, area in zip(series, areas, strict=True)
        if area == max(areas) or (area > max(areas) / 2 and not each.keyframe.is_reduced)
    ]
    if len({each.shape for each in kept}) == 1:
        return kept
    if str(options.slices).isdigit() and int(options.slices or 1) <= len(kept):
        return [kept[int(options.slices or 1) - 1]]
    raise InputError(f"holds {len(kept)} images of different sizes: pick one with --slices N")


def _needs_pillow(page: Any) -> bool:
    """Palettes, fewer than 8 bits, JPEG and other colour spaces are Pillow's to convert."""
    return (
        page.bitspersample < 8
        or page.photometric == PHOTOMETRIC.PALETTE
        or (
            page.bitspersample == 8
            and (
                _COLOURS.get(page.photometric) not in (1, 3)
                or page.compression in (COMPRESSION.JPEG, COMPRESSION.OJPEG)
            )
        )
    )


def _slices(series: Any, stream: IO[bytes], options: ReadOptions) -> np.ndarray:
    """One series as slices × H × W × channels."""
    page, axes = series.keyframe, series.axes
    shape = dict(zip(axes, series.shape, strict=True))
    outer = [axis for axis in axes if axis not in "YXS"]
    is_tinted = page.photometric == PHOTOMETRIC.PALETTE and shape.get("C", 1) > 1
    if _needs_pillow(page) and not is_tinted:
        with open_image(stream) as image:
            frames = []
            for each in series.pages:
                image.seek(each.index)
                frames.append(np.atleast_3d(shown(image, options)))
        planes = np.stack(frames)
    else:
        samples = series.asarray(maxworkers=1).reshape(series.shape)
        if "S" in axes:
            samples = np.moveaxis(samples, axes.index("S"), -1)
        planes = samples.reshape(-1, shape["Y"], shape["X"], shape.get("S", 1))
        planes = _as_viewed(planes, page, options)
    if "C" not in outer:
        return planes
    inner = math.prod(shape[axis] for axis in outer[outer.index("C") + 1 :])
    by_channel = planes.reshape(-1, shape["C"], inner, *planes.shape[1:])
    return np.moveaxis(by_channel, 1, -2).reshape(
        -1, *planes.shape[1:3], shape["C"] * planes.shape[3]
    )


def _as_viewed(planes: np.ndarray, page: Any, options: ReadOptions) -> np.ndarray:
    """Planes × H × W × samples with white high, inks as RGB, and alpha over white."""
    colours = 1 if page.photometric == PHOTOMETRIC.PALETTE else _COLOURS.get(page.photometric)
    if colours is None:
        raise InputError("is a TIFF that is neither grey, RGB nor CMYK")
    if planes.dtype == np.uint16 and page.bitspersample < 16:  # the file says what white is
        planes = np.rint(planes * (65535 / (2**page.bitspersample - 1))).astype(np.uint16)
    colour, extra = planes[..., :colours], planes[..., colours:]
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        colour = white_of(colour) - colour if planes.dtype.kind == "f" else ~colour
    elif page.photometric == PHOTOMETRIC.SEPARATED:
        white = white_of(colour)
        colour = ((white - colour[..., :3]) * (1 - colour[..., 3:] / white)).astype(planes.dtype)
    if not extra.size:
        return colour
    planes = np.concatenate([colour, extra], axis=3)
    kind = page.extrasamples[0] if page.extrasamples else EXTRASAMPLE.UNSPECIFIED
    if options.channels or extra.shape[3] > 1:
        return planes
    if kind not in (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA):
        return colour if extra.min() == white_of(extra) else planes  # padding, or a channel
    if not _looks_like_alpha(extra):
        raise doubtful_alpha()
    premultiplied = kind == EXTRASAMPLE.ASSOCALPHA
    return np.stack([np.atleast_3d(over_white(plane, premultiplied)) for plane in planes])


def _looks_like_alpha(alpha: np.ndarray) -> bool:
    """Writers tag any fourth sample as alpha. A real one is even, or opaque over whole regions."""
    visible, opaque = alpha[alpha > 0], white_of(alpha)
    if visible.size == 0 or visible.max() < opaque / 8:
        return False
    return bool(visible.min() == visible.max() or np.mean(visible >= 0.98 * opaque) >= 0.1)
