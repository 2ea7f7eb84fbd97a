"""What a training set decides about its samples, once, for every later input too."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from nanni_port.data.labels import problem_list, refuse
from nanni_port.data.pixels import is_grey
from nanni_port.data.scale import Levels, ValueScale, check_one_scale, measure
from nanni_port.data.sound_set import SoundFacts, SoundSet, fitted_spectrogram, survey
from nanni_port.data.spectrograms import spectrogram_image
from nanni_port.data.stacking import Skip, stack_rows, stream_rows
from nanni_port.errors import InputError
from nanni_port.io.decoders.decode import decode_image, decode_some, decode_sound, is_sound, naming
from nanni_port.io.files import UNSUPPORTED, File, Loaded, Sample
from nanni_port.io.images import AnyImages, FileImages, as_images
from nanni_port.io.options import ReadOptions, SpectrogramOptions

SIZE = (224, 224)
_FIRST_GUESS = {"image": 8, "sound": 100}  # read ahead, to guess what the whole set will decide
_FAR_LARGER = 2  # times the longest side in the training set


class SampleWarning(UserWarning):
    """Some samples got a result that means little.

    Attributes
    ----------
    unfamiliar : list of int
        The positions of those among them that the model cannot hear whole.
    """

    def __init__(self, message: str, unfamiliar: Sequence[int] = ()) -> None:
        super().__init__(message)
        self.unfamiliar = list(unfamiliar)


class ImageFacts(NamedTuple):
    """What one image contributes to a format."""

    levels: Levels
    size: tuple[int, ...]


Facts = ImageFacts | SoundFacts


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
        With nothing left open.
    picked_channels, slices
        The training set's `ReadOptions.channels` and `ReadOptions.slices`.
    sounds : SoundSet or None
        The lengths and rates of the training sounds.
    sizes : (rows, columns, side) or None
        The median size of the training images, and the longest side of any.
    """

    kind: str | None
    channels: int
    scale: ValueScale
    spectrogram: SpectrogramOptions
    picked_channels: tuple[int, ...] | None = None
    slices: str | int | None = None
    sounds: SoundSet | None = None
    sizes: tuple[int, ...] | None = None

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
        samples, cautions = as_images(images), {}
        options = self.later_options(samples.options)
        if self.channels == 3 and len(samples) == 3:
            _check_not_planes(samples.files)

        def read(row: int) -> np.ndarray:
            pixels, cautions[row] = self._later(samples.files[row], options)
            return pixels

        for piece in stream_rows(read, len(samples), SIZE, self.channels, chunk, skip):
            yield piece.transpose(0, 3, 1, 2)
        if rows := sorted(filter(cautions.get, cautions)):
            message = problem_list("These are unlike the training set", (cautions[n] for n in rows))
            sounds = [row for row in rows if is_sound(samples.files[row])]
            warnings.warn(SampleWarning(message, sounds), stacklevel=2)

    def later_options(self, given: ReadOptions) -> ReadOptions:
        """The options that later samples are read with: the model's picks come first."""
        channels, slices = self.picked_channels or given.channels, self.slices or given.slices
        return replace(given, channels=channels, slices=slices)

    def later_image(self, file: Sample, options: ReadOptions) -> np.ndarray:
        """An image at its own size, from 0 to 255, whatever other images come with it."""
        pixels = decode_image(file, options)
        self._check_kind(file, options)
        with naming(file):
            return self.scale.later_pixels(pixels, isinstance(file, File), options.value_range)

    def rate_caution(self, name: str, rate: int) -> str:
        """A line if a rate cannot hold what the model listens to; otherwise nothing."""
        if not self.sounds:
            return ""
        needed = min(self.sounds.top_hz, 0.9 * self.spectrogram.band[1])
        if rate / 2 >= needed:
            return ""
        return (
            f"{name} has a rate of {rate:,} Hz, but the model was trained at "
            f"{self.sounds.rates[0]:,} Hz, on sounds that reach {needed:,.0f} Hz. "
            f"Train one with --high-hz {0.45 * rate:g}"
        )

    def is_far_larger(self, pixels: np.ndarray) -> bool:
        """Whether an image would be shrunk far more than any training image was."""
        return bool(self.sizes and max(pixels.shape[:2]) > _FAR_LARGER * self.sizes[2])

    def describe(self) -> str:
        """The format on one line."""
        sound, (low, high) = self.spectrogram, self.spectrogram.band
        window = "a Gaussian" if sound.window == "gauss" else f"a {sound.window_ms:.4g} ms"
        sounds = (
            f"sounds{f' of {self.sounds.describe()}' if self.sounds else ''}, as {sound.scale} "
            f"spectrograms {f'of {sound.seconds:g} s ' if sound.seconds else ''}from {low:g} to "
            f"{high:g} Hz with {window} window and a range of {sound.range_db:g} dB"
        )
        images = f"{'grey' if self.channels == 1 else 'colour'} images; {self.scale.describe()}"
        if self.sizes:
            images += f"; usually {self.sizes[1]:,}×{self.sizes[0]:,} pixels"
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
        sounds = stored.get("sounds")
        return cls(
            stored["kind"],
            stored["channels"],
            ValueScale(**stored["scale"] | {"types": tuple(stored["scale"]["types"])}),
            SpectrogramOptions(**stored["spectrogram"]).for_rate(0),
            tuple(stored["picked_channels"] or ()) or None,
            stored["slices"],
            sounds and SoundSet(**sounds | {"rates": tuple(sounds["rates"])}),
            tuple(stored.get("sizes") or ()) or None,
        )

    @classmethod
    def from_format_1(cls, channels: int, gain: int, spectrogram: dict[str, Any]) -> Self:
        """From the three entries of a format 1 model. ``gain`` is 255 for floats in 0–1."""
        scale = ValueScale(white=255 / gain, high=255 / gain)
        return cls(None, channels, scale, SpectrogramOptions(**spectrogram).for_rate(0))

    def _later(self, file: Sample, options: ReadOptions) -> tuple[np.ndarray, str]:
        """A sample's pixels, and a line if it is unlike the training set in size or rate."""
        if isinstance(file, Loaded) and file.is_ready:
            return file.content, ""
        if is_sound(file):
            self._check_kind(file, options)
            sound = decode_sound(file, options)
            with naming(file):
                pixels = spectrogram_image(*sound, self.spectrogram)
            return pixels, self.rate_caution(file.name, sound.rate)
        pixels = self.later_image(file, options)
        if not (self.sizes and self.is_far_larger(pixels)):
            return pixels, ""
        return pixels, (
            f"{file.name} is {pixels.shape[1]:,}×{pixels.shape[0]:,} pixels, and was shrunk: the "
            f"model was trained on {self.sizes[1]:,}×{self.sizes[0]:,}. "
            "`nanni predict --tile` labels its tiles"
        )

    def _check_kind(self, file: Sample, options: ReadOptions) -> None:
        kind = "sound" if is_sound(file) else "image"
        if self.kind not in (kind, None) and not options.spectrograms:
            raise InputError(
                f"{file.name} is {'a sound' if is_sound(file) else 'an image'}, but the model was "
                f"trained on {self.kind}s. If the images are spectrograms, give "
                "--spectrograms, or ReadOptions(spectrograms=True) in Python"
            )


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
    published : bool
        As given to `read_training_set`.
    """

    samples: FileImages
    format: SampleFormat
    pixels: np.ndarray
    facts: list[Facts]
    published: bool

    def format_of_fold(self, train: np.ndarray, test: np.ndarray) -> SampleFormat | None:
        """The format that rows ``train`` decide alone, if it gives both parts these `pixels`.

        Otherwise the fold must be read again.
        """
        own = _decide([self.facts[row] for row in train], self.samples.options, self.published)
        own = replace(own, channels=self.format.channels)
        images = (self.pixels[row].transpose(1, 2, 0) for row in train)
        tested = [self.facts[row] for row in test]
        is_same = (
            _conversion(own) == _conversion(self.format)
            and (own.channels == 1 or not all(map(is_grey, images)))
            and own.kind == self.format.kind
            and all(own.scale.keeps(f.levels) for f in tested if isinstance(f, ImageFacts))
        )
        return own if is_same else None


def read_training_set(
    images: AnyImages, class_problems: list[str], published: bool = True
) -> Reading:
    """Read a training set, and decide its format.

    Parameters
    ----------
    images : anything that `as_images` takes
    class_problems : list of str
        What is wrong with the labels. One error lists these and every unusable sample.
    published : bool
        Stretch each sound over the picture, with a band and a window that follow the sample rate,
        as the ``paper`` preset does. Otherwise they follow the set's calls.
    """
    heading = "These classes cannot be learned, unless --exclude-class leaves the small ones out"
    classes = problem_list(heading, class_problems)
    try:
        reading = _read_and_decide(as_images(images), published)
    except InputError as error:
        raise InputError(f"{error}\n{classes}".strip()) from None
    if classes:
        raise InputError(classes)
    return reading


def _read_and_decide(samples: FileImages, published: bool) -> Reading:
    """Read with a format guessed from a few samples; again if the whole set decides otherwise."""
    files, options = samples.files, samples.options
    facts: list[Any] = [None] * len(files)

    def read(row: int) -> np.ndarray:
        content, facts[row] = _decoded(files[row], options, facts[row])
        if is_sound(files[row]):
            with naming(files[row]):
                return spectrogram_image(content[0], content[1], guess.spectrogram)
        return guess.scale.training_pixels(content, facts[row].levels)

    first = decode_some(_decoded, files, options, _FIRST_GUESS[_kind_of(files, options)])
    guess = _decide([fact for _, fact in first], options, published)
    while True:
        pixels = stack_rows(read, len(files), SIZE, None).transpose(0, 3, 1, 2)
        found = _decide(facts, options, published)
        if not found.scale.given:
            named = zip(files, facts, strict=True)
            check_one_scale({f.name: i.levels for f, i in named if isinstance(i, ImageFacts)})
        if _conversion(found) == _conversion(guess):
            return Reading(
                samples, replace(found, channels=pixels.shape[1]), pixels, facts, published
            )
        guess = found
        del pixels


def _decoded(file: Sample, options: ReadOptions, known: Facts | None = None) -> tuple[Any, Facts]:
    """A sample's stored values, and what it contributes to the format."""
    if not is_sound(file):
        pixels = decode_image(file, options)
        return pixels, known or ImageFacts(measure(pixels), pixels.shape[:2])
    sound = decode_sound(file, options)
    with naming(file):
        return sound, known or survey(*sound)


def _decide(facts: list[Facts], options: ReadOptions, published: bool) -> SampleFormat:
    """All of a format but its channels, which the pixels decide."""
    images = [each for each in facts if isinstance(each, ImageFacts)]
    sounds = [each for each in facts if isinstance(each, SoundFacts)]
    sizes = np.array([each.size for each in images])
    is_mixed = bool(images and sounds)  # the images were not made by this set's settings
    return SampleFormat(
        "sound" if sounds else "image",
        1,
        ValueScale.of_set([each.levels for each in images], options.value_range),
        fitted_spectrogram(options.spectrogram, sounds, published or is_mixed),
        options.channels,
        options.slices,
        SoundSet.of(sounds) if sounds else None,
        (*map(int, np.median(sizes, axis=0)), int(sizes.max())) if images else None,
    )


def _conversion(sample_format: SampleFormat) -> tuple[Any, ...]:
    """The part of a format that decides a training set's pixels."""
    scale = sample_format.scale
    return scale.black, scale.white, scale.unit_floats, sample_format.spectrogram


def _check_not_planes(files: list[Sample]) -> None:
    """To a model of colour, an array of three grey planes is more likely one image."""
    sources = {f.source if isinstance(f, Loaded) and np.ndim(f.content) == 2 else "" for f in files}
    if len(sources) == 1 and (source := sources.pop()):
        raise InputError(
            f"{source} could be one colour image or three grey ones. Give it an axis for the "
            "channels: 1×3×H×W for one, or 3×H×W×1 for three."
        )


def _kind_of(files: list[Sample], options: ReadOptions) -> str:
    """Files in formats that cannot be read are of neither kind: reading names them."""
    readable = [file for file in files if getattr(file, "suffix", "") not in UNSUPPORTED]
    sounds = [file.name for file in readable if is_sound(file)]
    if 0 < len(sounds) < len(readable) and not options.spectrograms:
        images = [file.name for file in readable if not is_sound(file)]
        fewer = min(sounds, images, key=len)
        suffixes = "|".join(sorted({name.rpartition(".")[2] for name in fewer}))
        refuse(
            f"The set mixes {len(sounds):,} sounds and {len(images):,} images. Leave the fewer out "
            f"with --exclude '\\.({suffixes})$', or give --spectrograms if the images are "
            "spectrograms. The fewer are",
            fewer,
        )
    return "sound" if sounds else "image"
