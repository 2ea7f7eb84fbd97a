"""One block of a twin, forwards and backwards, in whichever form takes less arithmetic."""

import math
from functools import cache

import numpy as np

from nanni_port.engine.backends.cpu import bands, direct, spectral
from nanni_port.engine.backends.cpu.bands import Banding, banding
from nanni_port.engine.backends.cpu.fourier import SIZES
from nanni_port.engine.backends.cpu.maps import Epilogue, epilogue_gradient, maps_of
from nanni_port.engine.backends.cpu.products import PANEL
from nanni_port.engine.backends.cpu.tiles import Tiling, tiling
from nanni_port.engine.backends.cpu.vectors import address, aligned, scratch
from nanni_port.engine.layers import Block

# What a point of a complex tile costs, in multiply-adds of the direct sum: so much for each
# channel and filter together, and so much for each of either, times log2 of the tile's side.
_PRODUCT_COST, _TRANSFORM_COST = 3.75, 30
_SET_UP = 0.5  # pairs of tiles: it keeps tiles small enough for a lone image, which shares no work
_BAND_COST = 1.5  # of a point of a complex band, for each filter, times the band's height


@cache
def cheapest_tiles(
    side: int, channels: int, filters: int, pool: int, height: int, width: int, training: bool
) -> Tiling | None:
    """The tiles for ``height`` × ``width`` sums, or None if the direct sum is cheaper."""
    costs: dict[Tiling | None, float] = {None: height * width * side**2 * channels * filters}
    for size in SIZES:
        if size - side + 1 >= pool and channels % PANEL == 0:
            transforms = _TRANSFORM_COST * math.log2(size) * (channels + filters)
            tiles = tiling(size, side, pool, height, width, training)
            pairs = tiles.each / 2 + (0 if training else _SET_UP)
            costs[tiles] = pairs * size**2 * (_PRODUCT_COST * channels * filters + transforms)
    return min(costs, key=costs.__getitem__)


@cache
def cheapest_bands(side: int, channels: int, pool: int, height: int) -> Banding | None:
    """The bands for ``height`` rows of sums, or None if the direct sum is cheaper."""
    costs: dict[Banding | None, float] = {None: height * side**2 * channels}
    for size in SIZES:
        if size - side + 1 >= pool and channels % PANEL:
            each = banding(size, side, pool, height)
            costs[each] = each.pairs * size * (4 * side * channels + _BAND_COST * size)
    return min(costs, key=costs.__getitem__)


class Layer:
    """Arrays are N×H×W×C, and outputs have channels of zeros up to a whole panel.

    The form depends on the shapes alone, never on N.
    """

    def __init__(
        self,
        block: Block,
        weight: np.ndarray,
        bias: np.ndarray,
        input_shape: tuple[int, ...],
        training: bool,
    ) -> None:
        (height, width, channels), filters = input_shape, block.filters + -block.filters % PANEL
        self.block, self.input_shape = block, input_shape
        self.output_shape = (block.pooled(height), block.pooled(width), filters)
        self._sums = (self.output_shape[0] * block.pool, self.output_shape[1] * block.pool)
        self._tiles = self._bands = None
        if block.stride == 1:
            self._tiles = cheapest_tiles(
                block.size, channels, filters, block.pool, *self._sums, training
            )
            # A blank patch must sum to exactly 0 in training, or ReLU would pass its gradient.
            if not training:
                self._bands = cheapest_bands(block.size, channels, block.pool, self._sums[0])

        # Groups lie along the diagonal of one bank of filters.
        own, each = weight.shape[2], block.filters // block.groups
        self._groups = [
            np.s_[:, :, g * own : (g + 1) * own, g * each : (g + 1) * each]
            for g in range(block.groups)
        ]
        self.weight, self.bias = (
            np.ascontiguousarray(weight),
            np.pad(bias, (0, filters - len(bias))),
        )
        if not self._tiles or weight.shape[2:] != (channels, filters):
            self.weight = aligned(block.size, block.size, channels, filters)
            self.weight.fill(0)
            for place in self._groups:
                self.weight[place] = weight[..., place[3]]
        if self._bands:
            self._spectra = bands.filter_spectra(self.weight, self._bands.size)

    @property
    def group(self) -> int:
        """How many images fill one batch of tiles."""
        return max(1, round(2 * spectral.PAIRS / self._tiles.each)) if self._tiles else 1

    def forward(self, x: np.ndarray, out: np.ndarray, choices: np.ndarray | None = None) -> None:
        """``choices``, shaped like ``out``, receives each pool's argmax, for `backward`."""
        epilogue = self._epilogue(out, choices)
        if self._tiles:
            spectral.convolve(x, self.weight, self._tiles, epilogue, out)
        elif self._bands:
            bands.convolve(x, self._spectra, self._bands, epilogue, out)
        else:
            direct.convolve(x, self.weight, self.block.stride, epilogue, out)

    def backward(
        self,
        x: np.ndarray,
        out: np.ndarray,
        choices: np.ndarray | None,
        gradient: np.ndarray,
        x_gradient: np.ndarray | None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Fill ``x_gradient``, if it is wanted, and return the weight's and the bias's."""
        (side, _, channels, filters), stride = self.weight.shape, self.block.stride
        totals = aligned(*self.weight.shape), aligned(filters)
        for total in totals:
            total.fill(0)
        transposed = aligned(side, side, filters, channels)
        transposed[:] = self.weight.swapaxes(2, 3)

        for group in range(0, len(x), self.group):
            rows = slice(group, group + self.group)
            sums = scratch("gradient of sums", len(x[rows]), *self._sums, filters)
            epilogue = self._epilogue(out, choices)
            epilogue_gradient(
                maps_of(gradient[rows]),
                maps_of(out[rows]),
                epilogue,
                maps_of(sums),
                address(totals[1]),
            )
            wanted = None if x_gradient is None else x_gradient[rows]
            if wanted is not None:
                wanted.fill(0)
            if self._tiles:
                spectral.add_gradients(x[rows], sums, transposed, self._tiles, totals[0], wanted)
            else:
                direct.add_gradients(x[rows], sums, transposed, stride, totals[0], wanted)
        weight = np.concatenate([totals[0][place] for place in self._groups], axis=3)
        return weight, totals[1][: self.block.filters]

    def _epilogue(self, out: np.ndarray, choices: np.ndarray | None) -> Epilogue:
        apart = 0 if choices is None else address(choices) - address(out)
        return Epilogue(self.block.pool, address(self.bias), self.block.slope, apart)
