"""Many images, read in parallel and brought to one size and channel count."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from nanni_port.data.labels import refuse
from nanni_port.data.pixels import is_grey, narrowed
from nanni_port.data.spool import gather
from nanni_port.errors import InputError
from nanni_port.progress import stage

Read = Callable[[int], np.ndarray]  # a position to H×W or H×W×3 pixels, or an InputError
Skip = Callable[[int, str], None]

_MOST_THREADS = 8  # each holds one image at its full size


def stack_rows(read: Read, count: int, size: tuple[int, int], channels: int | None) -> Any:
    """All of `stream_rows` as one N×H×W×C array, or as a `Spool` if that is large."""
    if not count:
        return np.empty((0, *size, channels or 1), np.uint8)
    return gather(stream_rows(read, count, size, channels), count)


def stream_rows(
    read: Read,
    count: int,
    size: tuple[int, int],
    channels: int | None,
    chunk: int = 256,
    skip: Skip | None = None,
) -> Iterator[np.ndarray]:
    """Images through ``squarepad``, a chunk at a time.

    Parameters
    ----------
    read : callable
        Called with each position below ``count``, from several threads.
    count : int
    size : (rows, columns)
    channels : 1, 3 or None
        1 converts by ``rgb2gray`` and 3 by repetition. None gives 3 to a chunk that has colour.
    chunk : int
    skip : callable, optional
        Called with the position and the message of each unusable image, which is left out.
        Without it nothing is yielded after the first, and one error lists them at the end.

    Yields
    ------
    array of shape (at most chunk, rows, columns, C), uint8 or float32
    """
    import torch

    from nanni_port.compat.rgb2gray import rgb2gray
    from nanni_port.toolbox.squarepad import squarepad

    def resized(row: int) -> np.ndarray | str:
        try:
            pixels = narrowed(read(row))
        except InputError as problem:
            return str(problem)
        if pixels.ndim == 3 and is_grey(pixels):
            pixels = pixels[:, :, 0]
        elif pixels.ndim == 3 and channels == 1:
            pixels = rgb2gray(pixels)
        if not pixels.shape[:2] == tuple(size) == size[::-1]:
            pixels = squarepad(pixels, size)
        return np.atleast_3d(pixels)

    def run(rows: np.ndarray) -> list[np.ndarray | str]:
        return [resized(row) for row in rows]

    problems: list[str] = []
    threads = min(torch.get_num_threads(), _MOST_THREADS)
    with ThreadPoolExecutor(threads) as pool, stage("Reading", count) as advance:
        for start in range(0, count, chunk):
            rows = np.arange(start, min(start + chunk, count))
            spread = pool.map if min(threads, len(rows)) > 1 else map
            parts = spread(run, np.array_split(rows, min(len(rows), 8 * threads)))
            arrays = []
            for row, result in enumerate((each for part in parts for each in part), start):
                if not isinstance(result, str):
                    arrays.append(result)
                elif skip:
                    skip(row, result)
                else:
                    problems.append(result)
            advance(len(rows))
            if arrays and not problems:
                shape = (*size, channels or max(array.shape[2] for array in arrays))
                yield np.stack([np.broadcast_to(array, shape) for array in arrays])
    refuse(f"{len(problems):,} of {count:,} samples cannot be used", problems)
