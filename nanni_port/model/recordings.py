"""Predictions for the parts of a sample: the windows of a long recording, or an image's tiles."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import batched, product
from typing import NamedTuple

import numpy as np

from nanni_port.data import events
from nanni_port.data.spectrograms import frame_seconds, streamed_frames, timed_image
from nanni_port.data.stacking import Skip
from nanni_port.errors import InputError
from nanni_port.io.decoders.audio import Header, header_of
from nanni_port.io.decoders.decode import decode_blocks, decode_sound, is_sound
from nanni_port.io.files import Loaded, Sample
from nanni_port.io.images import AnyImages, FileImages, as_images
from nanni_port.io.options import ReadOptions
from nanni_port.io.sample_format import SampleFormat, SampleWarning
from nanni_port.model.ensemble import Ensemble, Prediction
from nanni_port.progress import quiet, stage

_PARTS_AT_ONCE = 256
_UNFAMILIAR = 2.0  # given to a sound whose rate cannot hold what the model listens to


class Row(NamedTuple):
    """What a model says of a sample, or of a part of one.

    Attributes
    ----------
    sample : int
        Its position among those given.
    scores : array of shape (classes,), or None
        None for silence and background, which get no label.
    unfamiliarity : float
        Above 1 if unlike the training set; NaN if the model cannot tell, or there are no scores.
    probabilities : array of shape (classes,), or None
    span : (start, end) or None
        In seconds.
    tile : (x, y, width, height) or None
        In pixels, from 0 at the top left.
    """

    sample: int
    scores: np.ndarray | None
    unfamiliarity: float = np.nan
    probabilities: np.ndarray | None = None
    span: tuple[float, float] | None = None
    tile: tuple[int, int, int, int] | None = None


def predict_parts(
    model: Ensemble, images: AnyImages, skip: Skip | None = None, tile: bool = False
) -> list[Row]:
    """A row for each sample, or for each window of a recording far longer than the training clips.

    A recording's rows cover it from start to end. Memory grows only with the rows.

    Parameters
    ----------
    model : Ensemble
    images : anything that `as_images` takes
        With `ReadOptions.whole`, no recording is cut.
    skip : callable, optional
        As for `SampleFormat.stream`.
    tile : bool
        Cut each image into tiles of the training images' usual size.
    """
    samples, sample_format = as_images(images), model.sample_format
    if tile and not sample_format.sizes:
        raise InputError("--tile needs a model of images that knows their size. Train it again.")
    options = sample_format.later_options(samples.options)
    long = {
        row: header
        for row, file in enumerate(samples.files)
        if (header := _header_if_long(file, sample_format, options))
    }
    cut = [n for n, file in enumerate(samples.files) if n in long or (tile and not is_sound(file))]
    rows = _whole(model, samples, sorted(set(range(len(samples))) - set(cut)), skip)
    with stage("Cutting", len(cut)) as advance:
        for row in cut:
            file = samples.files[row]
            try:
                with quiet():
                    if row in long:
                        rows += _windows(model, row, file, long[row], options)
                    else:
                        rows += _tiles(model, row, file, options)
            except InputError as error:
                problem = f"{file.name} {str(error).removeprefix(file.name + ' ')}"
                if skip is None:
                    raise InputError(problem) from None
                skip(row, problem)
            advance(1)
    return sorted(rows, key=lambda each: each.sample)


def _header_if_long(
    file: Sample, sample_format: SampleFormat, options: ReadOptions
) -> Header | None:
    if not (sample_format.sounds and is_sound(file)) or options.whole:
        return None
    if isinstance(file, Loaded):
        samples, rate = decode_sound(file, options)
        header: Header | None = Header(len(samples) / rate, rate)
    else:
        header = None if file.span else header_of(file)
    return header if header and header.seconds > sample_format.sounds.far_longer else None


def _whole(model: Ensemble, samples: FileImages, rows: list[int], skip: Skip | None) -> list[Row]:
    if not rows:
        return []
    skipped = set()

    def leave_out(position: int, problem: str) -> None:
        assert skip
        skipped.add(rows[position])
        skip(rows[position], problem)

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", SampleWarning)
        found = model.predict(samples.take(rows), leave_out if skip else None)
    flagged = {rows[n] for each in caught for n in getattr(each.message, "unfamiliar", ())}
    for each in caught:
        warnings.warn(each.message, stacklevel=3)
    kept = [row for row in rows if row not in skipped]
    return [
        _flagged(each) if each.sample in flagged else each
        for each in _filled(
            (Row(n, None, span=getattr(samples.files[n], "span", None)) for n in kept), found
        )
    ]


def _filled(rows: Iterable[Row], found: Prediction) -> Iterator[Row]:
    every = zip(rows, found.scores, found.unfamiliarity, found.probabilities, strict=True)
    for row, scores, far, shares in every:
        yield row._replace(scores=scores, unfamiliarity=far, probabilities=shares)


def _flagged(row: Row) -> Row:
    return row._replace(unfamiliarity=np.fmax(row.unfamiliarity, _UNFAMILIAR))


def _scored(
    model: Ensemble, parts: Iterator[tuple[Row, Sample]], options: ReadOptions
) -> Iterator[Row]:
    for batch in batched(parts, _PARTS_AT_ONCE):
        found = model.predict(FileImages((sample for _, sample in batch), options))
        yield from _filled((row for row, _ in batch), found)


def _windows(
    model: Ensemble, row: int, file: Sample, header: Header, options: ReadOptions
) -> list[Row]:
    """The rows of the windows that hold a sound, and rows with no scores between them."""
    spectrogram, sounds = model.sample_format.spectrogram, model.sample_format.sounds
    assert sounds
    blocks = (block.samples for block in decode_blocks(file, options))
    frames, step = streamed_frames(blocks, header.rate, spectrogram), frame_seconds(spectrogram)
    length, kinds = spectrogram.seconds or sounds.usual, list[str]()

    def parts() -> Iterator[tuple[Row, Sample]]:
        for window in events.windows(frames, spectrogram, sounds):
            # A frame is four steps long, and counts for the one in its middle.
            start, end = (min((n + 1.5) * step, header.seconds) for n in window[:2])
            kinds.append(window.kind)
            if spectrogram.seconds or isinstance(file, Loaded):
                timed = replace(spectrogram, seconds=length)
                part: Sample = Loaded(file.name, timed_image(window.frames, timed), is_ready=True)
            else:  # a stretched spectrogram needs a clip of the usual length
                first = max(min((start + end - length) / 2, header.seconds - length), 0)
                part = replace(file, span=(first, first + length))
            yield Row(row, None, span=(start, end)), part

    heard = list(_scored(model, parts(), options))
    has_events = events.EVENT in kinds
    # A steady sound is background if events stand out from it elsewhere, or if it is unfamiliar.
    heard = [
        each
        for each, kind in zip(heard, kinds, strict=True)
        if kind != events.STEADY or not (has_events or each.unfamiliarity > 1)
    ]
    if caution := model.sample_format.rate_caution(file.name, header.rate):
        warnings.warn(SampleWarning(caution), stacklevel=3)
        heard = list(map(_flagged, heard))
    rows, done = [], 0.0
    for each in [*heard, None]:
        start, end = each.span if each and each.span else (header.seconds,) * 2
        if start - done > 4 * step:
            rows.append(Row(row, None, span=(done, start)))
        rows += [each] if each else []
        done = end
    return rows


def _tiles(model: Ensemble, row: int, file: Sample, options: ReadOptions) -> list[Row]:
    """Tiles in reading order. The last of a row or a column overlaps the one before."""
    pixels = model.sample_format.later_image(file, options)
    height, width = map(min, zip(model.sample_format.sizes or (), pixels.shape[:2], strict=False))
    tops, lefts = (
        [*range(0, side - size, size), side - size]
        for side, size in zip(pixels.shape, (height, width), strict=False)
    )
    parts = (
        (
            Row(row, None, tile=(x, y, width, height)),
            Loaded(file.name, pixels[y : y + height, x : x + width], is_ready=True),
        )
        for y, x in product(tops, lefts)
    )
    return list(_scored(model, parts, options))
