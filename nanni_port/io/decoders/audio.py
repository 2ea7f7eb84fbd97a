"""The samples of sound files, whole, in part, or a block at a time."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BytesIO
from typing import IO, Any, NamedTuple

import numpy as np

from nanni_port.errors import InputError
from nanni_port.io.files import File

_BLOCK = 1 << 20  # samples read at a time
_MOST_SAMPLES_A_SECOND = 500_000  # of all channels, in a sound as long as the limit
_HIGHEST_RATE = 2_000_000  # a spectrogram's memory grows with the rate, however short the sound
_UNKNOWN_LENGTH = 2**63 - 1  # libsndfile's SF_COUNT_MAX
_STREAMED = 0x7F000000  # a size from here up is a recorder's way to leave the length open
_PROMISED = re.compile(r"(?m)^\s*(?:data|SSND|riff|Data Size)\s*: (\d+) \(should be (\d+)\)")
_PRIMING = 8192  # frames before a span, since an MP3 frame draws on those before it


class Sound(NamedTuple):
    """Frames × channels from -1 to 1, and how many frames make a second."""

    samples: np.ndarray
    rate: int


class Header(NamedTuple):
    """What a sound file says of itself."""

    seconds: float
    rate: int


def header_of(file: File) -> Header | None:
    """A whole file's length and rate; None if it cannot be read, which decoding reports."""
    with suppress(Exception), _opened(file) as sound:
        frames = sound.frames
        if frames == _UNKNOWN_LENGTH:
            frames = sum(len(block.samples) for block in _blocks(sound, frames, 24 * 60))
        return Header(frames / sound.samplerate, sound.samplerate)
    return None


def read_sound(file: File, max_minutes: float) -> Sound:
    """A file's samples, or those of its span."""
    blocks = list(read_blocks(file, max_minutes))
    return Sound(np.concatenate([block.samples for block in blocks]), blocks[0].rate)


def read_blocks(file: File, max_minutes: float) -> Iterator[Sound]:
    """`read_sound` in pieces, so that memory does not grow with the length."""
    with _opened(file) as sound:
        frames = sound.frames
        if file.span:
            start, end = (min(round(time * sound.samplerate), frames) for time in file.span)
            sound.seek(max(start - _PRIMING, 0))
            sound.read(min(start, _PRIMING))
            frames = end - start
        if frames != _UNKNOWN_LENGTH:
            _check_length(sound, frames, max_minutes)
        found = 0
        for block in _blocks(sound, frames, max_minutes):
            found += len(block.samples)
            yield block
        if not found:
            raise InputError("holds no sound")


def _blocks(sound: Any, frames: int, max_minutes: float) -> Iterator[Sound]:
    done, size = 0, max(_BLOCK // sound.channels, 1)
    while len(block := sound.read(min(size, frames - done), "float32", always_2d=True)):
        done += len(block)
        _check_length(sound, done, max_minutes)
        yield Sound(block, sound.samplerate)


@contextmanager
def _opened(file: File) -> Iterator[Any]:
    import soundfile

    class Sequential(soundfile.SoundFile):
        def seekable(self) -> bool:
            """Or soundfile seeks after each read, which garbles MP3 and fails without a length."""
            return False

    try:
        with file.open() as stream, Sequential(_closed_header(stream)) as sound:
            if sound.samplerate > _HIGHEST_RATE:
                raise InputError(
                    f"has a rate of {sound.samplerate:,} Hz, above the limit of {_HIGHEST_RATE:,}"
                )
            if sound.frames == _UNKNOWN_LENGTH and sound.format != "FLAC":
                raise InputError("has no end: it may be cut short")
            for promised, held in (map(int, each) for each in _PROMISED.findall(sound.extra_info)):
                if held < 0.99 * promised and promised < _STREAMED:
                    raise InputError(
                        f"is cut short: it holds {held:,} of the {promised:,} bytes in its header"
                    )
            yield sound
    except soundfile.LibsndfileError as error:
        raise InputError(f"is not a sound file, or is damaged ({error.error_string})") from None


def _closed_header(stream: IO[bytes]) -> IO[bytes]:
    """A recorder that lost power leaves a WAV's sizes at 0. The sound then runs to the end."""
    start = stream.read(4096)
    stream.seek(0)
    if not (start.startswith(b"RIFF") and (at := start.find(b"data\0\0\0\0") + 4) > 4):
        return stream
    content = BytesIO(stream.read())
    for place in (4, at):
        content.getbuffer()[place : place + 4] = b"\xff" * 4
    return content


def _check_length(sound: Any, frames: int, max_minutes: float) -> None:
    minutes = frames / sound.samplerate / 60
    if minutes > max_minutes:
        raise InputError(
            f"lasts {minutes:.4g} minutes, above the limit of {max_minutes:g} "
            "(raise it with --max-minutes)"
        )
    if frames * sound.channels > max_minutes * 60 * _MOST_SAMPLES_A_SECOND:
        raise InputError(
            f"holds {frames * sound.channels:,} samples, above the limit "
            "(raise it with --max-minutes)"
        )
