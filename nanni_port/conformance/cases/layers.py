"""Layers and operations against their documented formulas, where MATLAB's files are silent."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import expit, softmax

from nanni_port import matlab
from nanni_port.compat.random import Stream
from nanni_port.conformance import bounds
from nanni_port.conformance.comparison import Row, compare
from nanni_port.conformance.recordings import Source
from nanni_port.conformance.setting import Setting

_SOURCE = Source("cases/layers.py", "", "none", "NumPy", "formula", "")
_SIZE = (9, 8, 4)


def formulas(setting: Setting) -> Iterator[Row]:
    stream = Stream(3)
    x = stream.randn(*_SIZE, 2, "single").astype(float)

    def network(layer: Any) -> Any:
        """The layer, after a convolution that changes nothing."""
        first = matlab.imageInputLayer(_SIZE, Normalization="none")
        same = matlab.convolution2dLayer(1, _SIZE[2], Weights=np.eye(_SIZE[2]))
        return matlab.dlnetwork([first, same, layer], device=setting.device, precision="float64")

    # "same" at stride 2 adds a row above and one below, and a column to the right.
    padded = np.pad(x, [(1, 1), (0, 1), (0, 0), (0, 0)], constant_values=np.nan)
    windows = sliding_window_view(padded, (3, 3), (0, 1))[::2, ::2]
    steps, weights = {"Stride": 2, "Padding": "same"}, stream.randn(3, 3, 2, 3, 2, "single")
    groups = np.nan_to_num(windows).reshape(5, 4, 2, 2, 2, 3, 3)
    grouped = np.einsum("hwgcnij,ijcfg->hwgfn", groups, weights).reshape(5, 4, 6, 2)
    for layer, expected in (
        (matlab.groupedConvolution2dLayer(3, 3, 2, Weights=weights, **steps), grouped),
        (matlab.maxPooling2dLayer(3, **steps), np.nanmax(windows, (4, 5))),
        (matlab.averagePooling2dLayer(3, **steps), np.nansum(windows, (4, 5)) / 9),
        (
            matlab.averagePooling2dLayer(3, PaddingValue="mean", **steps),
            np.nanmean(windows, (4, 5)),
        ),
        (matlab.globalMaxPooling2dLayer(), x.max((0, 1))),
        (matlab.globalAveragePooling2dLayer(), x.mean((0, 1))),
        (matlab.flattenLayer(), x.reshape(-1, 2, order="F")),
        (matlab.leakyReluLayer(0.3), np.maximum(x, 0.3 * x)),
        (matlab.tanhLayer(), np.tanh(x)),
        (matlab.sigmoidLayer(), expit(x)),
        (matlab.dropoutLayer(0.2), x),
    ):
        ours = matlab.predict(network(layer), x)
        yield compare(layer.function, repr(layer), _SOURCE, ours, expected, bounds.DOUBLE)

    dropped = matlab.extractdata(matlab.forward(network(matlab.dropoutLayer(0.2)), x))
    kept = np.where(dropped == 0, 0, x / 0.8)
    yield compare("dropoutLayer", "what is kept is scaled", _SOURCE, dropped, kept, bounds.DOUBLE)
    for name, expected in (("sigmoid", expit(x)), ("relu", x.clip(0)), ("softmax", softmax(x, 2))):
        yield compare(name, "maps", _SOURCE, getattr(matlab, name)(x), expected, bounds.DOUBLE)
