"""Many images as one array: in memory if that is small, and otherwise in a temporary file."""

import math
import shutil
import tempfile
import threading
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np

from nanni_port.engine.lazy import LazyImages
from nanni_port.errors import InputError

MOST_BYTES_IN_MEMORY = 2 << 30


def gather(chunks: Iterable[np.ndarray], count: int) -> np.ndarray | LazyImages:
    """``count`` images, from chunks of them, in the widest type and shape of any chunk."""
    stack, filled, chunks = np.empty(0, np.uint8), 0, iter(chunks)
    for chunk in chunks:
        own = np.broadcast_shapes(stack.shape[1:], chunk.shape[1:])
        shape, dtype = (count, *own), np.result_type(stack, chunk)
        if (size := math.prod(shape) * dtype.itemsize) > MOST_BYTES_IN_MEMORY:
            if size > (free := shutil.disk_usage(tempfile.gettempdir()).free):
                raise InputError(
                    f"{count:,} images need {size / 1e9:.1f} GB in {tempfile.gettempdir()}, which "
                    f"has {free / 1e9:.1f} GB free. Set TMPDIR to a folder on a larger disk."
                )
            return Spool(chain(stack[:filled], chunk, chain.from_iterable(chunks)))
        if (shape, dtype) != (stack.shape, stack.dtype):  # the first images, colour or floats
            narrow, stack = stack, np.empty(shape, dtype)
            if filled:
                stack[:filled] = narrow[:filled]
        stack[filled : filled + len(chunk)] = chunk
        filled += len(chunk)
    return stack


class Spool(LazyImages):
    """Images in a file that has no name, and that goes with this object or its process."""

    def __init__(self, images: Iterable[np.ndarray]) -> None:
        self._file, self._lock = tempfile.TemporaryFile(), threading.Lock()  # noqa: SIM115
        self._places: list[Any] = []
        for image in images:
            self._places.append((self._file.tell(), image.shape, image.dtype))
            self._file.write(np.ascontiguousarray(image).data)
        shapes, dtypes = ({place[i] for place in self._places} for i in (1, 2))
        self._stored = np.broadcast_shapes(*shapes)
        self._axes = tuple(range(1 + len(self._stored)))
        super().__init__(self._read, (len(self._places), *self._stored))
        self.dtype = np.result_type(*dtypes)

    def transpose(self, *axes: int) -> "Spool":
        """Reorder the axes of each image, in place."""
        self._axes = tuple(self._axes[axis] for axis in axes)
        self.shape = tuple(self.shape[axis] for axis in axes)
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return np.asarray, (self[:],)

    def __del__(self) -> None:
        self._file.close()

    def _read(self, rows: np.ndarray) -> np.ndarray:
        result = np.empty((len(rows), *self._stored), self.dtype)
        for out, image in zip(result, self._images(rows), strict=True):
            out[...] = image
        return result.transpose(self._axes)

    def _images(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        for start, shape, dtype in map(self._places.__getitem__, rows):
            image = np.empty(shape, dtype)
            with self._lock:
                self._file.seek(start)
                self._file.readinto(image.data)
            yield image
