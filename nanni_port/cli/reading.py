"""The options that say how to read a data set, and the summary of what was read."""

import re
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from nanni_port.cli.console import note
from nanni_port.errors import InputError
from nanni_port.io.options import DEFAULTS, ReadOptions, SpectrogramOptions

if TYPE_CHECKING:
    from nanni_port.io.dataset import Dataset

_SOUND = DEFAULTS.spectrogram

Data = Annotated[
    Path,
    Argument(metavar="DATA", help="Class folders, a zip of them, a manifest, a MAT or npz file."),
]


def _option(metavar: str, text: str, *names: str) -> Any:
    return Option(*names, metavar=metavar, help=text)


@dataclass(frozen=True)
class Limits:
    """The options of every command that reads samples."""

    images_variable: Annotated[str | None, _option("NAME", "A MAT or npz file's images.")] = None
    path_column: Annotated[str | None, _option("NAME", "A manifest's column of files.")] = None
    exclude_pattern: Annotated[
        str | None, _option("REGEX", "Leave out the paths that match.", "--exclude")
    ] = None
    root: Annotated[
        str | None,
        _option("DIR", "Where a manifest's paths start, or the folder to read in a zip."),
    ] = None
    encoding: Annotated[
        str | None, _option("NAME", "Of a manifest, or of a zip's names [default: detected].")
    ] = None
    image_size: Annotated[
        str | None, _option("ROWS,COLUMNS", "Of flattened images, one in each row of a matrix.")
    ] = None
    whole: Annotated[
        bool, Option("--whole", help="Take each recording whole, and not in spans or windows.")
    ] = False
    channels: Annotated[
        str | None, _option("N,N,N", "The one to three channels to use, counting from 1.")
    ] = None
    slices: Annotated[
        str | None, _option("S", "For stacks: max, mean, or the number of one slice.")
    ] = None
    value_range: Annotated[
        str | None, _option("LOW,HIGH", "Black and white, in images that are not 8-bit.")
    ] = None
    spectrograms: Annotated[
        bool, Option("--spectrograms", help="The images are spectrograms, and stand for sounds.")
    ] = False
    max_megapixels: Annotated[float, _option("X", "The largest image.")] = DEFAULTS.max_megapixels
    max_minutes: Annotated[float, _option("X", "The longest sound.")] = DEFAULTS.max_minutes
    max_unpacked_gb: Annotated[float, _option("X", "The largest archive.")] = (
        DEFAULTS.max_unpacked_gb
    )

    def options(self, spectrogram: SpectrogramOptions = DEFAULTS.spectrogram) -> ReadOptions:
        """The same settings, as the readers take them."""
        fields = asdict(self)
        for name in ("channels", "value_range", "image_size"):
            fields[name] = _numbers(name, fields[name])
        return ReadOptions(**fields, spectrogram=spectrogram)


@dataclass(frozen=True)
class Labelling(Limits):
    """The options of commands that read labels too."""

    labels_variable: Annotated[str | None, _option("NAME", "A MAT or npz file's labels.")] = None
    label_column: Annotated[str | None, _option("NAME", "A manifest's column of labels.")] = None
    label_pattern: Annotated[str | None, _option("REGEX", "Captures the class in each path.")] = (
        None
    )
    exclude_classes: Annotated[
        list[str] | None, _option("NAME", "Leave a class out. May be repeated.", "--exclude-class")
    ] = None
    fold_column: Annotated[
        str | None, _option("NAME", "The column or variable of folds or parts, or none.")
    ] = None
    group_column: Annotated[
        str | None, _option("NAME", "The column or variable of groups, or none.")
    ] = None


@dataclass(frozen=True)
class Folding(Labelling):
    """The options of commands that split the samples too."""

    fold_pattern: Annotated[str | None, _option("REGEX", "Captures the fold in each path.")] = None
    group_pattern: Annotated[
        str | None, _option("REGEX", "Captures a group, such as a patient, that no split may part.")
    ] = None


@dataclass(frozen=True)
class Sound:
    """The options of commands that train on sounds."""

    window_ms: Annotated[
        float | None, _option("X", "Spectrograms: the window [default: by the set].")
    ] = None
    seconds: Annotated[
        float | None,
        _option("X", "Spectrograms: the time they span; 0 stretches clips [default: by the set]."),
    ] = None
    low_hz: Annotated[
        float | None, _option("X", "Spectrograms: the lowest band [default: by the set].")
    ] = None
    high_hz: Annotated[
        float | None, _option("X", "Spectrograms: the highest band [default: by the set].")
    ] = None
    scale: Annotated[str, _option("S", "Spectrograms: mel or linear.", "--bands")] = _SOUND.scale
    range_db: Annotated[float, _option("X", "Spectrograms: black to white.")] = _SOUND.range_db
    window: Annotated[str, _option("W", "Spectrograms: hann, or gauss as in sgram.")] = (
        _SOUND.window
    )

    def options(self) -> SpectrogramOptions:
        """The same settings, as the readers take them."""
        return SpectrogramOptions(**asdict(self))


def announce(data: "Dataset") -> None:
    """Say on stderr what was read, and what was found but not used."""
    note("\n".join(account(data)))


def account(data: "Dataset") -> list[str]:
    """Lines on a data set's classes, splits and groups, and all that is not used."""
    from collections import Counter

    from nanni_port.data.labels import some

    counts = Counter(data.labels.tolist())
    classes = some((f"{name} ({counts[name]:,})" for name in data.classes.tolist()), 6)
    lines = [f"{len(data):,} samples in {len(counts):,} classes: {classes}."]
    if data.splits and len(data.splits) == 1:
        ((train, test),) = data.splits
        lines.append(f"One given split: {len(train):,} to train on, and {len(test):,} to test on.")
    elif data.splits:
        lines.append(f"{len(data.splits)} given splits.")
    if data.groups is not None:
        lines.append(f"{len(set(data.groups)):,} groups, which no split parts.")
    return lines + [line if "\n" in line else f"{line}." for line in data.notes]


def _numbers(name: str, text: str | None) -> tuple[float, ...] | None:
    try:
        return None if text is None else tuple(map(float, re.split("[,x×]", text)))
    except ValueError:
        option = name.replace("_", "-")
        raise InputError(f"--{option} takes numbers with commas between; got '{text}'.") from None
