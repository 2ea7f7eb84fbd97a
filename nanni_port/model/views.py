"""A set of images in each form that some member wants, each computed once."""

import math
from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from nanni_port.compat.imresize import imresize
from nanni_port.data.pixels import narrowed
from nanni_port.engine.lazy import LazyImages
from nanni_port.model.pyramid import pyramid_descriptor
from nanni_port.model.slices import deal_slices
from nanni_port.model.texture import texture_statistics
from nanni_port.networks.toolbox import INPUT_SIZE
from nanni_port.progress import stage
from nanni_port.toolbox.hasc.hasc_image import hasc_image
from nanni_port.toolbox.stacks import as_batch, from_batch
from nanni_port.training.objective import Examples

_MOST_BYTES_KEPT = 2 << 30  # of all views; a larger one is worked out again at each use
_CHUNK = 128

Features = Callable[[np.ndarray], np.ndarray]  # from N×C×224×224 pixels to N rows


class Views:
    """Each view depends on one image alone, so training and test images can share this."""

    def __init__(self, pixels: np.ndarray, units: np.ndarray | None = None) -> None:
        """``units`` has one number for images that no slice may part: copies, and groups."""
        self.pixels, self.units = pixels, np.arange(len(pixels)) if units is None else units
        self._images: dict[tuple[str, int], np.ndarray] = {}
        self._features: dict[str, np.ndarray] = {}

    def images(self, input: str, side: int) -> np.ndarray | LazyImages:
        if (input, side) == ("raw", INPUT_SIZE[0]):
            return self.pixels
        if (input, side) not in self._images:
            shape, make = (*self.pixels.shape[:2], side, side), partial(self._view, input, side)
            size = (4 if input == "hasc" else self.pixels.itemsize) * math.prod(shape)
            if size + sum(view.nbytes for view in self._images.values()) > _MOST_BYTES_KEPT:
                self._images.clear()
            if size > _MOST_BYTES_KEPT:
                return LazyImages(make, shape)
            self._images[input, side] = self._for_all("Preparing images", make)
        return self._images[input, side]

    def once(self, label: str, features: Features) -> np.ndarray:
        """The ``features`` of every image, which are kept under their ``label``."""
        if label not in self._features:
            self._features[label] = self._for_all(label, lambda rows: features(self.pixels[rows]))
        return self._features[label]

    def _view(self, input: str, side: int, rows: np.ndarray) -> np.ndarray:
        stack = from_batch(self.pixels[rows])
        if side != INPUT_SIZE[0] and stack.dtype == np.uint8:
            stack = imresize(stack, (side, side))
        elif side != INPUT_SIZE[0]:  # an image of whole values is rounded as it would be alone
            each = [imresize(narrowed(image), (side, side)) for image in np.moveaxis(stack, 3, 0)]
            stack = np.stack(each, axis=3, dtype=np.float32)
        return as_batch(hasc_image(stack, np.float32) if input == "hasc" else stack)

    def _for_all(self, label: str, make: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        count, result = len(self.pixels), np.empty(0)
        with stage(label, count) as advance:
            for start in range(0, count, _CHUNK):
                piece = make(np.arange(start, min(start + _CHUNK, count)))
                if start == 0:
                    result = np.empty((count, *piece.shape[1:]), piece.dtype)
                result[start : start + _CHUNK] = piece
                advance(len(piece))
        return result


class Part:
    """Some of the images: all that a member can see while it is fitted or asked."""

    def __init__(self, views: Views, rows: np.ndarray | None = None) -> None:
        self._views = views
        self._rows = np.arange(len(views.pixels)) if rows is None else rows
        self.channels = views.pixels.shape[1]

    @property
    def pixels(self) -> np.ndarray:
        return self._views.pixels[self._rows]

    def __len__(self) -> int:
        return len(self._rows)

    def images(self, input: str, side: int) -> LazyImages:
        whole, rows = self._views.images(input, side), self._rows
        return LazyImages(lambda at: whole[rows[at]], (len(rows), *whole.shape[1:]))

    def once(self, label: str, features: Features) -> np.ndarray:
        """See `Views.once`."""
        return self._views.once(label, features)[self._rows]

    def descriptors(self) -> np.ndarray:
        return self.once("HASC descriptors", pyramid_descriptor)

    def statistics(self) -> np.ndarray:
        return self.once("Textures", texture_statistics)


class TrainingSet(Part):
    """A part with its classes, counted from 0. Its members share each class's Gram matrix."""

    def __init__(self, views: Views, codes: np.ndarray, rows: np.ndarray | None = None) -> None:
        super().__init__(views, rows)
        self._all_codes, self.codes = codes, codes[self._rows]
        self.classes = int(codes.max()) + 1
        self._examples: dict[tuple[str, int], Examples] = {}

    @cached_property
    def slices(self) -> np.ndarray:
        """Each sample's slice. No slice parts a group, or an image from its copies."""
        return deal_slices(self.codes, self._views.units[self._rows])

    def split(self, slices: tuple[int, ...], least: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """The positions of the samples outside these slices, and of those inside.

        A class that would keep fewer than ``least`` samples outside keeps them all.
        """
        inside = np.isin(self.slices, slices) if slices else np.zeros(len(self), bool)
        inside &= np.bincount(self.codes[~inside], minlength=self.classes)[self.codes] >= least
        return np.flatnonzero(~inside), np.flatnonzero(inside)

    def subset(self, rows: np.ndarray) -> "TrainingSet":
        """The samples at these positions in this set."""
        if len(rows) == len(self):
            return self
        return TrainingSet(self._views, self._all_codes, self._rows[rows])

    def examples(self, input: str, side: int) -> Examples:
        if (input, side) not in self._examples:
            self._examples[input, side] = Examples(self.images(input, side), self.codes)
        return self._examples[input, side]


def random_training_set(count: int, channels: int, classes: int = 2) -> TrainingSet:
    """Noise, to try a member on or to time it."""
    pixels = np.random.default_rng(0).integers(
        256, size=(count, channels, *INPUT_SIZE), dtype=np.uint8
    )
    return TrainingSet(Views(pixels), np.arange(count) % classes)
