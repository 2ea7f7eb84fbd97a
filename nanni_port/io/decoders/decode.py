"""One sample's stored values, from whichever kind of file or object holds it."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from PIL import ExifTags, Image

from nanni_port.errors import InputError
from nanni_port.io.decoders.image_files import read_image, shown, upright
from nanni_port.io.decoders.planes import as_image
from nanni_port.io.files import ARRAYS, SOUNDS, UNSUPPORTED, File
from nanni_port.io.options import ReadOptions

_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_DICOM_MARK = slice(128, 132)


@dataclass(frozen=True, eq=False)
class Loaded:
    """An image that is in memory already: an array or a PIL image, under a ``name`` for messages.

    Images with the same ``source``, such as one MAT file, share a value scale.
    """

    name: str
    pixels: Any
    source: str = ""


class Decoded(NamedTuple):
    """An image as `as_image` gives it, or a sound's spectrogram and sample rate."""

    pixels: np.ndarray
    rate: int | None = None


def is_sound(file: File | Loaded) -> bool:
    """Whether a sample is a sound, by its file's suffix."""
    return isinstance(file, File) and file.suffix in SOUNDS


def decode(file: File | Loaded, options: ReadOptions) -> Decoded:
    """Read one sample. Whatever goes wrong is an `InputError` that starts with its name."""
    try:
        if isinstance(file, Loaded):
            return Decoded(as_image(_from_memory(file.pixels, options), options))
        if is_sound(file):
            from nanni_port.io.decoders.audio import read_sound, spectrogram_image

            with file.open() as stream:
                sound, rate = read_sound(stream, options.max_minutes)
            return Decoded(spectrogram_image(sound, rate, options.spectrogram), rate)
        return Decoded(as_image(_from_file(file, options), options))
    except InputError as error:
        raise InputError(f"{file.name} {error}") from None
    except MemoryError:
        raise InputError(f"{file.name} does not fit in memory") from None
    except Exception as error:  # decoders report damage with exceptions of every type
        reason = str(getattr(error, "strerror", None) or error).partition("\n")[0]
        raise InputError(f"{file.name} cannot be read: {reason}") from error


def _from_memory(image: Any, options: ReadOptions) -> Any:
    if isinstance(image, Image.Image):
        return upright(shown(image, options), image.getexif().get(ExifTags.Base.Orientation, 1))
    return image


def _from_file(file: File, options: ReadOptions) -> np.ndarray:
    if file.suffix in UNSUPPORTED:
        raise InputError(
            "is in a format that cannot be read: convert sound to WAV or FLAC, and images to PNG "
            "or TIFF"
        )
    if file.suffix in ARRAYS:
        from nanni_port.io.layouts.array_files import read_one_image

        return read_one_image(file, options)
    with file.open() as stream:
        start = stream.read(_DICOM_MARK.stop)
        stream.seek(0)
        if start[_DICOM_MARK] == b"DICM":
            from nanni_port.io.decoders.dicom import read_dicom

            return read_dicom(stream, options)
        if start.startswith(_TIFF_STARTS):
            from nanni_port.io.decoders.tiff import read_tiff

            return read_tiff(stream, options)
        return read_image(stream, options)
