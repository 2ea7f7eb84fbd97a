"""One sample's stored values, from whichever kind of file or object holds it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from numbers import Real
from typing import Any

import numpy as np
from PIL import ExifTags, Image

from nanni_port.errors import InputError
from nanni_port.io.decoders.audio import Sound, read_blocks, read_sound
from nanni_port.io.decoders.image_files import read_image, shown, upright
from nanni_port.io.decoders.planes import as_image
from nanni_port.io.decoders.variables import read_one_image
from nanni_port.io.files import ARRAYS, SOUNDS, UNSUPPORTED, File, Loaded, Sample, is_dicom
from nanni_port.io.options import ReadOptions

_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_LFS_START = b"version https://git-lfs"


def is_sound(file: Sample) -> bool:
    """Whether a sample is a sound: a file by its suffix, or a pair of samples and their rate."""
    if isinstance(file, File):
        return file.suffix in SOUNDS
    return is_wave(file.content)


def is_wave(item: Any) -> bool:
    """Whether an object is ``(samples, rate)``, as soundfile and librosa give them."""
    is_pair = isinstance(item, tuple | list) and len(item) == 2
    return is_pair and isinstance(item[1], Real) and not isinstance(item[0], Real)


def decode_image(file: Sample, options: ReadOptions) -> np.ndarray:
    """An image as `as_image` gives it. A DICOM file's padding is masked."""
    with naming(file):
        stored = _from_file(file, options) if isinstance(file, File) else file.content
        if isinstance(stored, Image.Image):
            orientation = stored.getexif().get(ExifTags.Base.Orientation, 1)
            stored = upright(shown(stored, options), orientation)
        pixels = as_image(stored, options)
        if isinstance(file, File) and np.ma.is_masked(stored) and pixels.size == stored.size:
            return np.ma.array(pixels, mask=np.ma.getmaskarray(stored).reshape(pixels.shape))
        return pixels


def decode_sound(file: Sample, options: ReadOptions) -> Sound:
    """A sound's samples and rate."""
    with naming(file):
        if isinstance(file, File):
            return read_sound(file, options.max_minutes)
        samples, rate = np.asarray(file.content[0]), round(file.content[1])
        if samples.dtype.kind not in "iuf" or samples.ndim not in (1, 2) or rate < 1:
            raise InputError("must be (samples, rate), with frames or frames × channels of numbers")
        if not samples.size:
            raise InputError("holds no sound")
        samples = samples.reshape(len(samples), -1)
        if samples.dtype.kind != "f":  # as scipy.io.wavfile gives them
            samples = samples / 2 ** (8 * min(samples.itemsize, 4) - 1)
        return Sound((samples.T if len(samples) < samples.shape[1] else samples).astype("f"), rate)


def decode_blocks(file: Sample, options: ReadOptions) -> Iterator[Sound]:
    """`decode_sound`, a piece at a time."""
    if isinstance(file, File):
        with naming(file):
            yield from read_blocks(file, options.max_minutes)
    else:
        yield decode_sound(file, options)


def decode_some[T](
    decode: Callable[[Sample, ReadOptions], T],
    files: Sequence[Sample],
    options: ReadOptions,
    most: int,
) -> Iterator[T]:
    """Up to ``most`` evenly spaced samples, less any that cannot be read."""
    for row in np.linspace(0, len(files) - 1, min(most, len(files))).round().astype(int):
        with suppress(InputError):
            yield decode(files[row], options)


@contextmanager
def naming(file: Sample) -> Iterator[None]:
    """Whatever goes wrong in the block is an `InputError` that starts with the sample's name."""
    try:
        yield
    except MemoryError:
        raise InputError(f"{file.name} does not fit in memory") from None
    except Exception as error:  # decoders report damage with exceptions of every type
        raise InputError(f"{file.name} {_cause(file, error)}") from None


def _cause(file: Sample, error: Exception) -> str:
    if not isinstance(file, Loaded):
        with suppress(Exception), file.open() as stream:
            if stream.read(len(_LFS_START)) == _LFS_START:
                return "is a Git LFS pointer, and not the file itself: run `git lfs pull`"
    if isinstance(error, InputError):
        return str(error)
    reason = str(getattr(error, "strerror", None) or error).partition("\n")[0]
    if isinstance(file, File) and file.is_missing:
        reason += " (--root gives the folder that listed paths start from)"
    return f"cannot be read: {reason}"


def _from_file(file: File, options: ReadOptions) -> np.ndarray:
    if file.suffix in UNSUPPORTED:
        raise InputError(
            "is in a format that cannot be read: convert sound to WAV or FLAC, and images to PNG "
            "or TIFF"
        )
    if file.suffix in ARRAYS:
        return read_one_image(file, options)
    with file.open() as stream:
        if is_dicom(stream):
            from nanni_port.io.decoders.dicom import read_dicom

            return read_dicom(stream, options)
        start = stream.read(4)
        stream.seek(0)
        if start in _TIFF_STARTS:
            from nanni_port.io.decoders.tiff import read_tiff

            return read_tiff(stream, options)
        return read_image(stream, options)
