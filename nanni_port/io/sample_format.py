"""What a training set decides about its samples, once, for every later input too."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import PurePath
from threading import Lock
from typing import Any, Self

import numpy as np

from nanni_port.data.labels import problem_list, refuse
from nanni_port.data.pixels import is_grey
from nanni_port.data.scale import Levels, Range, ValueScale, measure, mixes_scales, pool, to_255
from nanni_port.data.stacking import Skip, stack_rows, stream_rows
from nanni_port.errors import InputError
from nanni_port.io.decoders.audio import rate_of_set
from nanni_port.io.decoders.decode import Decoded, Loaded, decode, is_sound
from nanni_port.io.files import File
from nanni_port.io.images import AnyImages, FileImages, as_images, decode_some
from nanni_port.io.options import ReadOptions, SpectrogramOptions

SIZE = (224, 224)
_FIRST_GUESS = 8  # samples that are read ahead, to guess what the whole set will decide
_NEIGHBOURS = 16  # images that tell the value scale of a later folder, file or array


@dataclass(frozen=True)
class SampleFormat:
    """How samples become N×C×224×224 pixels from 0 to 255. A model stores it.

    Attributes
    ----------
    kind : "image", "sound" or None
        None if unknown, as in a model of format 1, which takes both.
    channels : 1 or 3
    scale : ValueScale
    spectrogram : SpectrogramOptions
        With nothing left to follow the sample rate.
    picked_channels, slices
        The training set's `ReadOptions.channels` and `ReadOptions.slices`.
    """

    kind: str | None
    channels: int
    scale: ValueScale
    spectrogram: SpectrogramOptions
    picked_channels: tuple[int, ...] | None = None
    slices: str | int | None = None

    def stream(
        self, images: AnyImages, chunk: int, skip: Skip | None = None
    ) -> Iterator[np.ndarray]:
        """New samples as pixels.

        Parameters
        ----------
        images : anything that `as_images` takes
        chunk : int
            The most samples in memory at a time.
        skip : callable, optional
            A sample that cannot be used is an error. With ``skip`` it is left out instead, and
            ``skip`` is called with its position and a line that names it and the cause.

        Yields
        ------
        array of shape (at most chunk, channels, 224, 224), uint8 or float32
        """
        samples = as_images(images)
        read = _LaterSamples(self, samples).read
        for piece in stream_rows(read, len(samples), SIZE, self.channels, chunk, skip):
            yield piece.transpose(0, 3, 1, 2)

    def describe(self) -> str:
        """The format on one line."""
        sound = self.spectrogram
        window = (
            "a Gaussian window" if sound.window == "gauss" else f"a {sound.window_ms:g} ms window"
        )
        sounds = (
            f"sounds, as {sound.scale} spectrograms from {sound.low_hz:g} to {sound.high_hz:g} Hz "
            f"with {window} and a range of {sound.range_db:g} dB"
        )
        images = f"{'grey' if self.channels == 1 else 'colour'} images; {self.scale.describe()}"
        if self.picked_channels:
            images += f"; --channels {','.join(map(str, self.picked_channels))}"
        if self.slices:
            images += f"; --slices {self.slices}"
        return {"image": images, "sound": sounds, None: f"{images}; or {sounds}"}[self.kind]

    def to_json(self) -> dict[str, Any]:
        """Plain values, for a model file."""
        return asdict(self)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        """Undo `to_json`."""
        scale = ValueScale(**stored["scale"] | {"types": tuple(stored["scale"]["types"])})
        picked = tuple(stored["picked_channels"] or ()) or None
        spectrogram = SpectrogramOptions(**stored["spectrogram"])
        return cls(stored["kind"], stored["channels"], scale, spectrogram, picked, stored["slices"])

    @classmethod
    def from_format_1(cls, channels: int, gain: int, spectrogram: dict[str, Any]) -> Self:
        """From the three entries of a format 1 model. ``gain`` is 255 for floats in 0–1."""
        scale = ValueScale(white=255 / gain, high=255 / gain)
        return cls(None, channels, scale, SpectrogramOptions(**spectrogram).for_rate(0))


@dataclass(frozen=True, eq=False)
class Reading:
    """A training set that has been read.

    Attributes
    ----------
    samples : FileImages
    format : SampleFormat
    pixels : array of shape (N, C, 224, 224)
        From 0 to 255: uint8 if every sample is, else float32.
    facts : list
        What each sample contributed to the format.
    """

    samples: FileImages
    format: SampleFormat
    pixels: np.ndarray
    facts: list[Levels | int]

    def format_of_fold(self, train: np.ndarray, test: np.ndarray) -> SampleFormat | None:
        """The format that rows ``train`` decide alone, if it gives both parts these `pixels`.

        Otherwise the fold must be read again.
        """
        scale, spectrogram = _decide([self.facts[row] for row in train], self.samples.options)
        own = replace(self.format, scale=scale, spectrogram=spectrogram)
        images = (self.pixels[row].transpose(1, 2, 0) for row in train)
        tested = [self.facts[row] for row in test]
        is_same = (
            _conversion(scale, spectrogram)
            == _conversion(self.format.scale, self.format.spectrogram)
            and (own.channels == 1 or not all(map(is_grey, images)))
            and _kind_of(self.samples.take(train).files, self.samples.options) == own.kind
            and all(_keeps_range(scale, fact) for fact in tested if isinstance(fact, Levels))
        )
        return own if is_same else None


def read_training_set(images: AnyImages, class_problems: list[str]) -> Reading:
    """Read a training set, and decide its format.

    Parameters
    ----------
    images : anything that `as_images` takes
    class_problems : list of str
        What is wrong with the labels. One error lists these and every unusable sample.
    """
    classes = problem_list("These classes cannot be learned", class_problems)
    try:
        reading = _read_and_decide(as_images(images))
    except InputError as error:
        raise InputError(f"{error}\n{classes}".strip()) from None
    if classes:
        raise InputError(classes)
    return reading


def _read_and_decide(samples: FileImages) -> Reading:
    """Read with a format guessed from a few samples; again if the whole set decides otherwise."""
    files, options = samples.files, samples.options
    kind = _kind_of(files, options)

    def read(row: int) -> np.ndarray:
        decoded = decode(files[row], decoding)
        facts[row] = fact = _fact(decoded)
        if not isinstance(fact, Levels):
            return decoded.pixels
        return to_255(decoded.pixels, scale.training_range(fact.type), scale.given)

    facts: list[Any] = [None] * len(files)
    first = decode_some(files, options, _FIRST_GUESS)
    scale, spectrogram = _decide([_fact(each) for each in first], options)
    while True:
        decoding = replace(options, spectrogram=spectrogram)
        pixels = stack_rows(read, len(files), SIZE, None).transpose(0, 3, 1, 2)
        used = _conversion(scale, spectrogram)
        scale, spectrogram = _decide(facts, options)
        if not scale.given:
            _check_one_scale(files, facts)
        if used == _conversion(scale, spectrogram):
            picked = options.channels, options.slices
            found = SampleFormat(kind, pixels.shape[1], scale, spectrogram, *picked)
            return Reading(samples, found, pixels, facts)
        del pixels


def _decide(
    facts: list[Levels | int], options: ReadOptions
) -> tuple[ValueScale, SpectrogramOptions]:
    levels = [fact for fact in facts if isinstance(fact, Levels)]
    rate = rate_of_set([fact for fact in facts if isinstance(fact, int)])
    return ValueScale.of_set(levels, options.value_range), options.spectrogram.for_rate(rate)


def _conversion(scale: ValueScale, spectrogram: SpectrogramOptions) -> tuple[Any, ...]:
    """The part of a format that decides a training set's pixels."""
    return scale.black, scale.white, scale.unit_floats, spectrogram


def _keeps_range(scale: ValueScale, levels: Levels) -> bool:
    """Whether an image with these levels is converted for a prediction as it is for training."""
    try:
        later = scale.later_range(levels, in_file=True)
    except InputError:
        return False
    return levels.type == "uint8" or later == scale.training_range(levels.type)


def _fact(decoded: Decoded) -> Levels | int:
    """What a sample contributes to the decision: a sound's rate, or an image's levels."""
    return decoded.rate or measure(decoded.pixels)


def _kind_of(files: list[File | Loaded], options: ReadOptions) -> str:
    sounds = [file.name for file in files if is_sound(file)]
    if 0 < len(sounds) < len(files) and not options.spectrograms:
        images = [file.name for file in files if not is_sound(file)]
        refuse(
            f"The set mixes {len(sounds):,} sounds and {len(images):,} images. Leave one kind out "
            "with --exclude, or give --spectrograms if the images are spectrograms. The fewer are",
            sounds if len(sounds) < len(images) else images,
        )
    return "sound" if sounds else "image"


def _check_one_scale(files: list[File | Loaded], facts: list[Any]) -> None:
    floats = {
        file.name: fact
        for file, fact in zip(files, facts, strict=True)
        if isinstance(fact, Levels) and fact.type == "float"
    }
    if mixes_scales(list(floats.values())):
        refuse(
            f"Some images run up to {max(each.high for each in floats.values()):.5g} and others "
            "from 0 to 1. Bring them to one scale, or give --value-range if they are on one. "
            "The dim ones are",
            (name for name, each in floats.items() if each.high <= 1.5),
        )


class _LaterSamples:
    """Reads samples for a model, through its format."""

    def __init__(self, sample_format: SampleFormat, samples: FileImages) -> None:
        self.format, self.files = sample_format, samples.files
        self.options = replace(
            samples.options,
            spectrogram=sample_format.spectrogram,
            channels=sample_format.picked_channels or samples.options.channels,
            slices=sample_format.slices or samples.options.slices,
        )
        self._levels: dict[str, list[Levels]] = {}
        self._measuring = Lock()

    def read(self, row: int) -> np.ndarray:
        file, scale = self.files[row], self.format.scale
        self._check_kind(file)
        pixels = decode(file, self.options).pixels
        if is_sound(file):
            return pixels
        if self.options.value_range:
            return to_255(pixels, self.options.value_range, clip=True)
        try:
            ends = self._range(file, measure(pixels))
        except InputError as error:
            raise InputError(f"{file.name} {error}") from None
        return to_255(pixels, ends, scale.given)

    def _check_kind(self, file: File | Loaded) -> None:
        kind = "sound" if is_sound(file) else "image"
        if self.format.kind not in (kind, None) and not self.options.spectrograms:
            raise InputError(
                f"{file.name} is {'a sound' if is_sound(file) else 'an image'}, but the model was "
                f"trained on {self.format.kind}s. If the images are spectrograms, give "
                "--spectrograms, or ReadOptions(spectrograms=True) in Python"
            )

    def _range(self, file: File | Loaded, levels: Levels) -> Range:
        """One dark image says little of its scale, so the others from its source have a say."""
        later_range, in_file = self.format.scale.later_range, isinstance(file, File)
        if levels.type != "uint8":
            near = [each for each in self._neighbours(file) if each.type == levels.type]
            if not mixes_scales(near):
                try:
                    return later_range(pool([levels, *near]), in_file)
                except InputError:
                    pass  # the fault may be a neighbour's
        return later_range(levels, in_file)

    def _neighbours(self, file: File | Loaded) -> list[Levels]:
        source = _source(file)
        with self._measuring:
            if source not in self._levels:
                decoded = decode_some(self._by_source[source], self.options, _NEIGHBOURS)
                self._levels[source] = [measure(each.pixels) for each in decoded]
            return self._levels[source]

    @cached_property
    def _by_source(self) -> dict[str, list[File | Loaded]]:
        sources = defaultdict(list)
        for file in self.files:
            sources[_source(file)].append(file)
        return sources


def _source(file: File | Loaded) -> str:
    """The array, MAT file or folder that a sample comes from, with a file's suffix."""
    return (
        file.source
        if isinstance(file, Loaded)
        else f"{PurePath(file.location).parent}/*{file.suffix}"
    )
