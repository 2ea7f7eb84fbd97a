"""Every setting of the reader. Light to import, so commands can show the defaults."""

import math
import re
from dataclasses import dataclass, field

from nanni_port.data.spectrogram_options import SpectrogramOptions
from nanni_port.errors import InputError, whole_number

__all__ = ["DEFAULTS", "ReadOptions", "SpectrogramOptions"]


@dataclass(frozen=True)
class ReadOptions:
    """How to find samples and their labels, and the largest inputs to accept.

    Parameters
    ----------
    images_variable, labels_variable : str, optional
        In a MAT or npz file.
    label_pattern, fold_pattern, group_pattern, exclude_pattern : str, optional
        Regular expressions, searched for in each sample's path below the data set, with ``/``
        between folders. What the parentheses capture is the label, fold or group.
    spectrogram : SpectrogramOptions
    max_megapixels, max_minutes, max_unpacked_gb : float
        The largest image, sound and archive.
    path_column, label_column, fold_column, group_column : str, optional
        A manifest's headings. The last two also name variables, and ``"none"`` turns them off.
    channels : tuple of 1 to 3 ints, optional
        The channels to use, counting from 1.
    slices : "max", "mean" or a number from 1, optional
        How a stack of slices or frames becomes one image.
    value_range : (float, float), optional
        The values of black and white in images that are not 8-bit. Others are clipped.
    spectrograms : bool
        The images are spectrograms, so they and sounds may stand for one another.
    root : str, optional
        The folder that a manifest's paths start from, or the folder to read inside a zip.
    encoding : str, optional
        Of a manifest's text, or of the names in a zip. None detects it.
    exclude_classes : tuple of str
        Classes to leave out.
    image_size : (rows, columns) or (rows, columns, channels), optional
        Of the images in a MAT or NumPy matrix that has one in each row or column.
    whole : bool
        Take each recording whole, whatever ``start`` and ``end`` its manifest gives.
    """

    images_variable: str | None = None
    labels_variable: str | None = None
    label_pattern: str | None = None
    fold_pattern: str | None = None
    group_pattern: str | None = None
    exclude_pattern: str | None = None
    spectrogram: SpectrogramOptions = field(default_factory=SpectrogramOptions)
    max_megapixels: float = 200.0
    max_minutes: float = 60.0
    max_unpacked_gb: float = 64.0
    path_column: str | None = None
    label_column: str | None = None
    fold_column: str | None = None
    group_column: str | None = None
    channels: tuple[int, ...] | None = None
    slices: str | int | None = None
    value_range: tuple[float, float] | None = None
    spectrograms: bool = False
    root: str | None = None
    encoding: str | None = None
    exclude_classes: tuple[str, ...] = ()
    image_size: tuple[int, ...] | None = None
    whole: bool = False

    def __post_init__(self) -> None:
        try:
            "a".encode(self.encoding or "utf-8")
        except LookupError:
            raise InputError(
                f"'{self.encoding}' is not an encoding, as cp1251 or gbk is."
            ) from None
        if self.image_size is not None:
            size = tuple(whole_number("An image's side", number) for number in self.image_size)
            if len(size) not in (2, 3):
                raise InputError(
                    "--image-size takes rows, columns and any channels, as in 32,32,3."
                )
            object.__setattr__(self, "image_size", size)
        excluded = self.exclude_classes or ()
        excluded = (excluded,) if isinstance(excluded, str) else tuple(map(str, excluded))
        object.__setattr__(self, "exclude_classes", excluded)
        for pattern in (*self.patterns.values(), self.exclude_pattern or ""):
            try:
                re.compile(pattern)
            except re.error as error:
                raise InputError(f"'{pattern}' is not a regular expression: {error}.") from None
        if not all(n > 0 for n in (self.max_megapixels, self.max_minutes, self.max_unpacked_gb)):
            raise InputError("The limits on megapixels, minutes and gigabytes must be above 0.")
        if self.channels is not None:
            channels = tuple(whole_number("A channel", number) for number in self.channels)
            if not 1 <= len(channels) <= 3:
                raise InputError("--channels takes one to three channels, such as 1,2,4.")
            object.__setattr__(self, "channels", channels)
        if self.slices is not None and not re.fullmatch(r"max|mean|[1-9]\d*", str(self.slices)):
            raise InputError(f"--slices takes max, mean or a number from 1; got {self.slices!r}.")
        if (ends := self.value_range) and not (len(ends) == 2 and 0 < ends[1] - ends[0] < math.inf):
            raise InputError("--value-range takes black and then white, such as -1000,1000.")

    @property
    def patterns(self) -> dict[str, str]:
        """The patterns that were given, under ``label``, ``fold`` and ``group``."""
        every = {
            "label": self.label_pattern,
            "fold": self.fold_pattern,
            "group": self.group_pattern,
        }
        return {name: each for name, each in every.items() if each and each.lower() != "none"}

    def ignores(self, column: str) -> bool:
        """Whether the source's own ``fold`` or ``group`` is turned off, by ``none``."""
        given = getattr(self, f"{column}_column"), getattr(self, f"{column}_pattern")
        return "none" in (str(each).lower() for each in given if each)

    def excludes(self, name: str) -> bool:
        """Whether the sample with this path is to be left out."""
        return bool(self.exclude_pattern and re.search(self.exclude_pattern, name))

    def check_unpacked(self, path: object, size: int) -> None:
        """Refuse an archive or MAT file if the ``size`` it unpacks to is too many bytes."""
        if size > self.max_unpacked_gb * 1e9:
            raise InputError(
                f"{path} unpacks to {size / 1e9:.4g} GB, above the limit of "
                f"{self.max_unpacked_gb:g} GB. Raise it with --max-unpacked-gb."
            )


DEFAULTS = ReadOptions()
