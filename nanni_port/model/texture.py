"""Statistics of an image that no training affects: colour, and the strength of its edges."""

import numpy as np

from nanni_port.engine.jit import jit
from nanni_port.engine.threads import spread

_SCALES = 5


def texture_statistics(pixels: np.ndarray) -> np.ndarray:
    """For N×C×224×224 pixels, N × 30 numbers; 36 in colour."""
    count, channels = pixels.shape[:2]
    colours, edges = np.empty((count, channels, 2)), np.empty((count, _SCALES, 2, 3))

    def fill(start: int, stop: int) -> None:
        for i in range(start, stop):
            _measure(np.array(pixels[i], np.float32, order="C"), colours[i], edges[i])

    spread(fill, count)
    # The constants keep rounding noise from mattering in a flat image.
    edges[:, :, 0], edges[:, :, 1] = np.log(edges[:, :, 0] + 0.3), np.log(edges[:, :, 1] + 0.1) / 2
    of_colour = [colours[..., 0], np.log1p(colours[..., 1])] if channels > 1 else []
    return np.hstack([*of_colour, edges.reshape(count, -1)])


@jit(fastmath={"reassoc", "contract"})
def _measure(image: np.ndarray, colours: np.ndarray, edges: np.ndarray) -> None:
    """The mean and deviation of each channel less grey, and the sizes of grey's Haar wavelets."""
    planes = image.reshape(len(image), -1)
    grey = planes[0].copy()
    for plane in planes[1:]:
        grey += plane
    grey /= len(planes)
    for channel, plane in enumerate(planes):
        total, squares = 0.0, 0.0
        for i in range(len(grey)):
            difference = np.float64(plane[i] - grey[i])
            total, squares = total + difference, squares + difference**2
        mean = total / len(grey)
        colours[channel] = mean, np.sqrt(max(squares - total * mean, 0) / (len(grey) - 1))
    level = grey.reshape(image.shape[1:])
    for scale in range(len(edges)):
        level = _halved(level, edges[scale])


@jit(fastmath={"reassoc", "contract"})
def _halved(image: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """``edges`` gets the mean size, and mean square, of steps across, down and on the diagonal."""
    half = np.empty((image.shape[0] // 2, image.shape[1] // 2), image.dtype)
    steps = np.empty((3, half.shape[1]), image.dtype)
    edges[:] = 0
    for row in range(len(half)):
        above, below = image[2 * row], image[2 * row + 1]
        for i in range(half.shape[1]):
            a, b, c, d = above[2 * i], above[2 * i + 1], below[2 * i], below[2 * i + 1]
            steps[0, i], steps[1, i], steps[2, i] = a - b + c - d, a + b - c - d, a - b - c + d
            half[row, i] = (a + b + c + d) / 4
        for direction in range(3):
            sizes, squares = 0.0, 0.0
            for step in steps[direction]:
                sizes, squares = sizes + abs(step), squares + step * step
            edges[0, direction] += sizes / half.size
            edges[1, direction] += squares / half.size
    return half
