"""Samples from any source as one sequence of images, decoded on demand."""

import os
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from nanni_port.data.pixels import as_pixels
from nanni_port.data.scale import ValueScale, measure
from nanni_port.data.sound_set import rate_of_set
from nanni_port.data.spectrograms import spectrogram_image
from nanni_port.data.stacking import stack_rows
from nanni_port.errors import InputError
from nanni_port.io.decoders.decode import (
    decode_image,
    decode_some,
    decode_sound,
    is_sound,
    is_wave,
    naming,
)
from nanni_port.io.files import File, Loaded, Sample
from nanni_port.io.options import DEFAULTS, ReadOptions, SpectrogramOptions

__all__ = ["AnyImages", "FileImages", "Loaded", "as_images", "stack_images"]

AnyImages = Sequence[Any] | np.ndarray

_IMAGES_FOR_SCALE, _SOUNDS_FOR_RATE = 256, 16  # how many decide the look of a single item


class _Rendered(np.ndarray):
    """A read-only spectrogram or rescaled image that remembers the sample it shows.

    A model that is given one reads the sample again, with its own settings. A slice, a copy or a
    result of arithmetic has no ``origin``, and is plain pixels.
    """

    origin: tuple[Sample, ReadOptions] | None = None

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array.view(np.ndarray)


class FileImages(Sequence[Any]):
    """A sequence of images that decodes each one when it is asked for, and keeps none.

    An item is H×W or H×W×3 from 0 to 255; a sound is its spectrogram. A slice, a mask or an array
    of positions gives another such sequence.

    Parameters
    ----------
    files : iterable of File or Loaded
    options : ReadOptions
    """

    def __init__(self, files: Iterable[Sample], options: ReadOptions = DEFAULTS) -> None:
        self.files, self.options = list(files), options

    def __len__(self) -> int:
        return len(self.files)

    @property
    def shape(self) -> tuple[int]:
        """``(N,)``. With it, scikit-learn splits the sequence without decoding it."""
        return (len(self),)

    def __getitem__(self, index: Any) -> Any:
        if not isinstance(index, int | np.integer):
            return self.take(index)
        file = self.files[index]
        if is_sound(file):
            sound = decode_sound(file, self.options)
            with naming(file):
                pixels = spectrogram_image(*sound, self._spectrogram)
        elif (pixels := decode_image(file, self.options)).dtype == np.uint8:
            return as_pixels(np.asarray(pixels))
        else:
            pixels = self._scale.training_pixels(pixels, measure(pixels))
        rendered = pixels.view(_Rendered)
        rendered.origin, rendered.flags.writeable = (file, self.options), False
        return rendered

    def take(self, rows: Any) -> "FileImages":
        """The images at ``rows``: positions, a mask or a slice."""
        return FileImages((self.files[row] for row in np.arange(len(self))[rows]), self.options)

    @cached_property
    def _scale(self) -> ValueScale:
        images = [file for file in self.files if not is_sound(file)]
        decoded = decode_some(decode_image, images, self.options, _IMAGES_FOR_SCALE)
        return ValueScale.of_set(list(map(measure, decoded)), self.options.value_range)

    @cached_property
    def _spectrogram(self) -> SpectrogramOptions:
        sounds = list(filter(is_sound, self.files))
        decoded = decode_some(decode_sound, sounds, self.options, _SOUNDS_FOR_RATE)
        return self.options.spectrogram.for_rate(rate_of_set([each.rate for each in decoded]))


def as_images(given: Any, options: ReadOptions | None = None) -> FileImages:
    """Check an estimator's ``X``.

    Parameters
    ----------
    given : array of shape (N, H, W), (N, H, W, C) or (N, C, H, W), list, or FileImages
        A list may hold arrays of any sizes, PIL images, paths, and sounds as ``(samples, rate)``.
    options : ReadOptions, optional
        To pick channels, give a value range, or say that the images are spectrograms.

    Returns
    -------
    FileImages
    """
    if isinstance(given, Image.Image):
        raise InputError("X is one PIL image: pass [image].")
    if not isinstance(given, FileImages) and is_wave(given):
        raise InputError("X is one sound: pass [(samples, rate)].")
    if not isinstance(given, Sequence) or isinstance(given, str):
        given = np.asarray(given)
        is_list = given.dtype.kind in "OU" and given.ndim == 1
        if given.ndim == 4 and given.shape[1] <= 3 < min(given.shape[2:]) and given.shape[3] > 4:
            given = np.moveaxis(given, 1, 3)  # N×C×H×W
        is_stack = given.ndim == 4 and (given.shape[3] <= 3 or (options and options.channels))
        if not (is_list or is_stack or given.ndim == 3):
            raise InputError(
                "X must be (N, H, W), (N, H, W, C) with C up to 3, or a list of images; "
                f"got shape {given.shape}."
            )
        if given.shape[2:] == (3,) and given.shape[1] > 3:
            raise InputError(f"X has shape {given.shape}: for one colour image, pass [image].")
    if len(given) == 0:
        raise InputError("There are no images.")
    if isinstance(given, FileImages):
        return FileImages(given.files, options) if options else given

    files: list[Sample] = []
    source = "X" if isinstance(given, np.ndarray) else ""
    for row, item in enumerate(given):
        if isinstance(item, _Rendered) and item.origin:
            files.append(item.origin[0])
            options = options or item.origin[1]
        elif isinstance(item, str | os.PathLike):
            files.append(File(str(item), str(Path(item).absolute())))
        else:
            files.append(Loaded(f"{'sound' if is_wave(item) else 'image'} {row}", item, source))
    return FileImages(files, options or DEFAULTS)


def stack_images(
    images: AnyImages,
    size: tuple[int, int],
    channels: int | None = None,
    prepare: Callable[[np.ndarray], np.ndarray] = as_pixels,
) -> np.ndarray:
    """Images at one size, for a model that keeps no `SampleFormat`.

    Parameters
    ----------
    images : anything that `as_images` takes
    size : (rows, columns)
        Each image goes through ``prepare`` and then ``squarepad``.
    channels : 1, 3 or None
        None gives 3 only if some image has colour.
    prepare : callable
        From pixels in 0–255 to pixels. It may raise ValueError.

    Returns
    -------
    array of shape (N, rows, columns, C)
        uint8 if every image is. One error names every image that is unusable.
    """
    samples = as_images(images)

    def read(row: int) -> np.ndarray:
        pixels = np.asarray(samples[row])
        try:
            return prepare(pixels)
        except ValueError as problem:
            raise InputError(f"{samples.files[row].name} {problem}") from None

    return stack_rows(read, len(samples), size, channels)
