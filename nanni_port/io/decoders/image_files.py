"""An image file as a viewer shows it: upright, over white, and at its full depth."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import numpy as np
from PIL import ExifTags, Image, ImageSequence, UnidentifiedImageError

from nanni_port.compat.deep_samples import deep_samples
from nanni_port.errors import InputError
from nanni_port.io.decoders.planes import check_size, check_slices, one_slice
from nanni_port.io.options import ReadOptions

_FORMATS = ("PNG", "JPEG", "BMP", "TIFF", "WEBP", "GIF", "PPM", "JPEG2000", "AVIF", "PCX", "TGA")

_decoding = threading.Lock()
_pillow_limits: list[int | None] = []


def read_image(stream: IO[bytes], options: ReadOptions) -> np.ndarray:
    """A file in one of Pillow's formats, as H×W or H×W×C in uint8 or a deeper type."""
    with open_image(stream) as image:
        frames = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)  # MPO: previews
        check_slices(frames, options)
        check_size(image.height, image.width, options, frames)
        if frames > 1:
            every = (
                shown(frame.convert("RGBA"), options) for frame in ImageSequence.Iterator(image)
            )
            return one_slice(np.stack(list(every)), options)
        pixels = _deep_avif(stream) if image.format == "AVIF" else deep_samples(image, stream)
        if pixels is None:
            pixels = shown(image, options)
        elif pixels.shape[2:] in ((2,), (4,)) and not options.channels:
            pixels = over_white(pixels)
        return upright(pixels, image.getexif().get(ExifTags.Base.Orientation, 1))


def _deep_avif(stream: IO[bytes]) -> np.ndarray | None:
    """An AVIF of 10 or 12 bits, widened to 16. Pillow would round it to 8."""
    from imagecodecs import avif_decode

    stream.seek(0)
    content = stream.read()
    flags = content[content.find(b"av1C") + 6]  # the codec's configuration has the depth
    if not flags & 0x40:
        return None
    samples, white = avif_decode(content), 4095 if flags & 0x20 else 1023
    return np.rint(samples * (65535 / white)).astype(np.uint16)


@contextmanager
def open_image(stream: IO[bytes]) -> Iterator[Image.Image]:
    """Open a file with Pillow, whose own size limit is a global and lower than ours."""
    with _decoding:
        _pillow_limits.append(Image.MAX_IMAGE_PIXELS)
        Image.MAX_IMAGE_PIXELS = None
    try:
        stream.seek(0)
        with Image.open(stream, formats=_FORMATS) as image:
            yield image
    except UnidentifiedImageError:
        raise InputError("is not an image file, or is damaged") from None
    finally:
        with _decoding:  # the last thread out restores the limit
            Image.MAX_IMAGE_PIXELS = _pillow_limits.pop()


def shown(image: Image.Image, options: ReadOptions) -> np.ndarray:
    """A PIL image's pixels, by its mode: palettes looked up, and transparency over white."""
    if image.mode.startswith("I") or image.mode == "F":
        return np.asarray(image)
    if options.channels and image.mode in ("LA", "RGBA"):
        return np.asarray(image)
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    if not image.has_transparency_data:
        return np.asarray(image if image.mode == mode else image.convert(mode))
    image = image.convert("RGBA")
    _check_visible(np.asarray(image.getchannel("A")), 255)
    return np.asarray(
        Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert(mode)
    )


def over_white(samples: np.ndarray, premultiplied: bool = False) -> np.ndarray:
    """Grey or RGB samples with alpha last, laid over white in their own type."""
    if samples.dtype == np.uint8:
        mode = "LA" if samples.shape[2] == 2 else "RGBa" if premultiplied else "RGBA"
        image = Image.frombytes(mode, samples.shape[1::-1], samples.tobytes())
        return shown(image.convert(mode.upper()), ReadOptions())
    colour, white = samples[..., :-1], white_of(samples[..., -1])
    _check_visible(samples[..., -1], white)
    alpha = samples[..., -1:] / np.float32(white)
    mixed = (colour if premultiplied else colour * alpha) + white * (1 - alpha)
    if samples.dtype.kind != "f":
        mixed = np.rint(mixed).clip(None, white)
    return mixed.astype(samples.dtype)


def white_of(samples: np.ndarray) -> float:
    """The value of full intensity: the type's largest, or for floats 1 or 255."""
    if samples.dtype.kind == "f":
        return 1 if samples.max() <= 1.5 else 255
    return np.iinfo(samples.dtype).max


def doubtful_alpha() -> InputError:
    """The error for an alpha channel that may be one more stain."""
    return InputError(
        "has an alpha channel that is nowhere near opaque, so it may be a channel of data: "
        "pick up to three, as in --channels 1,2,3"
    )


def upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """Undo one of EXIF's eight orientations."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    return pixels[::-1] if orientation in (3, 4, 7, 8) else pixels


def _check_visible(alpha: np.ndarray, opaque: float) -> None:
    if alpha.max() < opaque / 4 and len(np.unique(alpha)) > 2:
        raise doubtful_alpha()
