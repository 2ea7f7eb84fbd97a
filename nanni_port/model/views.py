"""A set of images in each form that some member wants, each computed once."""

from collections.abc import Callable, Hashable, Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np

from nanni_port.compat.imresize import imresize
from nanni_port.data.pixels import narrowed
from nanni_port.data.spool import gather
from nanni_port.engine.lazy import LazyImages
from nanni_port.model.texture import texture_statistics
from nanni_port.networks.toolbox import INPUT_SIZE
from nanni_port.progress import stage
from nanni_port.store.files import digest
from nanni_port.toolbox.hasc.hasc_image import hasc_image
from nanni_port.toolbox.stacks import as_batch, from_batch
from nanni_port.training.objective import Examples

_CHUNK = 128

Pixels = np.ndarray | LazyImages  # N×C×224×224, from 0 to 255
Features = Callable[[np.ndarray], np.ndarray]  # from pixels to a row for each image


class Views:
    """Each view depends on one image alone, so training and test images can share this."""

    def __init__(self, pixels: Pixels) -> None:
        self.pixels = pixels
        self._kept: dict[Hashable, Any] = {("raw", INPUT_SIZE[0]): pixels}

    def images(self, input: str, side: int) -> Pixels:
        return self.once((input, side), "Preparing images", partial(resized, input, side))

    def once(self, key: Hashable, label: str, features: Features) -> Any:
        """The ``features`` of every image, which are kept under ``key``."""

        def chunks() -> Iterator[np.ndarray]:
            with stage(label, len(self.pixels)) as advance:
                for start in range(0, len(self.pixels), _CHUNK):
                    yield (piece := features(self.pixels[start : start + _CHUNK]))
                    advance(len(piece))

        if key not in self._kept:
            self._kept[key] = gather(chunks(), len(self.pixels))
        return self._kept[key]


def resized(input: str, side: int, pixels: np.ndarray) -> np.ndarray:
    stack = from_batch(pixels)
    if side != INPUT_SIZE[0] and stack.dtype == np.uint8:
        stack = imresize(stack, (side, side))
    elif side != INPUT_SIZE[0]:  # an image of whole values is rounded as it would be alone
        each = [imresize(narrowed(image), (side, side)) for image in np.moveaxis(stack, 3, 0)]
        stack = np.stack(each, axis=3, dtype=np.float32)
    return as_batch(hasc_image(stack, np.float32) if input == "hasc" else stack)


class Part:
    """Some of the images: all that a member can see while it is fitted or asked."""

    def __init__(self, views: Views, rows: np.ndarray | None = None) -> None:
        self.views = views
        self.rows = np.arange(len(views.pixels)) if rows is None else rows
        self.channels = views.pixels.shape[1]

    def __len__(self) -> int:
        return len(self.rows)

    def images(self, input: str = "raw", side: int = INPUT_SIZE[0]) -> LazyImages:
        whole, rows = self.views.images(input, side), self.rows
        return LazyImages(lambda at: whole[rows[at]], (len(rows), *whole.shape[1:]))

    def once(self, key: Hashable, label: str, features: Features) -> np.ndarray:
        """See `Views.once`."""
        return self.views.once(key, label, features)[self.rows]

    def textures(self) -> np.ndarray:
        return self.once("textures", "Textures", texture_statistics)


class TestSet(Part):
    """A part to be scored. Its classes only choose which samples the report shows."""

    __test__ = False  # not one for pytest

    def __init__(self, views: Views, truth: np.ndarray, rows: np.ndarray) -> None:
        super().__init__(views, rows)
        self.truth = truth


class TrainingSet(Part):
    """A part with its classes, counted from 0."""

    def __init__(self, views: Views, codes: np.ndarray, rows: np.ndarray | None = None) -> None:
        super().__init__(views, rows)
        self.codes, self.classes = codes, int(codes.max()) + 1

    def without(self, held: np.ndarray) -> "TrainingSet":
        """This set less the samples at these positions."""
        if not len(held):
            return self
        return TrainingSet(self.views, np.delete(self.codes, held), np.delete(self.rows, held))

    def examples(self, input: str, side: int) -> Examples:
        """Members that ask for the same ones share each class's Gram matrix."""
        if (input, side) not in self._examples:
            self._examples[input, side] = Examples(self.images(input, side), self.codes)
        return self._examples[input, side]

    def forget(self) -> None:
        """Free the memory that `examples` hold."""
        self._examples.clear()

    @cached_property
    def _examples(self) -> dict[tuple[str, int], Examples]:
        return {}


def data_digest(pixels: Pixels, codes: np.ndarray) -> str:
    """SHA-256 of the pixels and the classes."""
    if isinstance(pixels, np.ndarray):
        return digest({"pixels": pixels.transpose(0, 2, 3, 1), "codes": codes})
    starts = range(0, len(pixels), _CHUNK)
    return digest({"codes": codes}, [digest({"": pixels[i : i + _CHUNK]}) for i in starts])


def random_training_set(count: int, channels: int, classes: int = 2) -> TrainingSet:
    """Noise, to try a member on or to time it."""
    pixels = np.random.default_rng(0).integers(
        256, size=(count, channels, *INPUT_SIZE), dtype=np.uint8
    )
    return TrainingSet(Views(pixels), np.arange(count) % classes)


def probe(channels: int) -> Part:
    """Four fixed patterns. A model keeps what it computed from them, to check later."""
    rows, columns = np.indices(INPUT_SIZE)
    patterns = [
        [((rows + 9 * c) * (columns + 5 * n) // (7 + 30 * n)) % 256 for c in range(channels)]
        for n in range(4)
    ]
    return Part(Views(np.array(patterns, np.uint8)))
