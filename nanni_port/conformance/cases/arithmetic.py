"""The portable arithmetic: digests of short runs, which must be the pinned ones on every machine.

The pins are the port's own results. They show that a machine agrees with ours, and say nothing of
MATLAB. ``python -m tools.pin_digests`` writes them.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from nanni_port import matlab
from nanni_port.compat.random import Stream
from nanni_port.conformance import bounds
from nanni_port.conformance.comparison import Row
from nanni_port.conformance.recordings import COMMITTED, RecordingError, read
from nanni_port.conformance.setting import Setting
from nanni_port.engine.portable import REVISION
from nanni_port.engine.provenance import short_digest
from nanni_port.model.classifiers.svm import fit_paper_svm

FUNCTION, PINS = "arithmetic", "digests.json"
# Every form of convolution, with groups and with widths that fill no vector.
_LAYERS = "conv7x24 relu pool conv5x40*2 leaky conv3x70 pool conv2x20/2 relu fc50"
_CLUSTERINGS: tuple[tuple[str, list[str]], ...] = (
    ("k-means", ["Distance", "cityblock"]),
    ("k-means", ["Distance", "correlation"]),
    ("k-medoids", []),
    ("fcm", []),
    ("hierarchical", ["ward"]),
)
_SVM_OPTIONS = ("-c 1000 -g 0.1", "-t 0", "-t 1", "-t 3 -g 0.01", "-s 1")

Stages = Iterator[tuple[str, Any]]  # each stage's name, and its arrays or its digest


def _samples(count: int, side: int, channels: int, stream: Stream) -> tuple[np.ndarray, np.ndarray]:
    """A stack of noise, resized and with black margins, whose brightness tells its two classes."""
    labels = np.arange(count) % 2 + 1
    noise = (stream.randi(100 * label, 37, 29, channels, "uint8") for label in labels)
    images = [matlab.squarepad(image, [side, side]) for image in noise]
    return np.stack(images, axis=3), labels


def _pipeline(metodo: str, channels: int, side: int, count: int, batch: int, steps: int) -> Stages:
    """The paper's recipe from pixels to scores, by the MATLAB names."""
    stream = Stream(7)
    pixels, labels = _samples(count, side, channels, stream)
    yield "HASC images", [images := matlab.hascImage(pixels)]
    dlnet, head = matlab.trainSiamese_Summer2020(
        *(images, labels, steps, batch),
        execution_environment="cpu",
        metodo=metodo,
        stream=stream,
        input_size=(side, side),
    )
    yield "losses", [dlnet.losses]
    yield from dlnet.digests.items()
    yield "prototypes", (centroids := matlab.clustering(images, labels, 2, stream=stream))
    space, _ = matlab.getDissimilaritySpace(images, labels, centroids, dlnet, head)
    yield "space", [space]
    yield "scores", [fit_paper_svm(space, labels - 1).scores(space)]


def _others() -> Stages:
    """What the options of that recipe reach."""
    stream = Stream(7)
    yield "randn", [stream.randn(1, 100_000)]
    pixels, labels = _samples(40, 20, 1, stream)
    images = matlab.hascImage(pixels)
    for kind, options in _CLUSTERINGS:
        centroids = matlab.clustering(images, labels, 3, kind, options, stream=stream)
        yield " ".join([kind, *options[-1:]]), centroids
    x, y = stream.randn(300, 5), stream.randi(3, 300, 1)
    x[:, 0] += y[:, 0]
    yield "kmeans of few columns", matlab.kmeans(x, 4, stream=stream)[1:]
    for flags in _SVM_OPTIONS:
        model = matlab.svmtrain(y, x, flags)
        yield f"svmtrain {flags}", matlab.svmpredict(y, x, model, "-q")[2:]


# The layer strings see enough images to be split into shares.
RUNS: dict[str, Callable[[], Stages]] = {
    "layers, colour": partial(_pipeline, _LAYERS, 3, 48, 240, 90, 2),
    "layers, dropout": partial(_pipeline, f"dropout {_LAYERS}", 1, 48, 8, 60, 2),
    "options": _others,
    **{
        f"NN{n}": partial(_pipeline, f"NN{n}", 1 + 2 * (n % 2 == 0), 224, 4, 2, 2)
        for n in range(1, 9)
    },
}


def digests(run: str) -> dict[str, str]:
    """Of each stage of one of `RUNS`, as this machine computes it."""
    stages = RUNS[run]()
    return {name: each if isinstance(each, str) else short_digest(*each) for name, each in stages}


def pinned(setting: Setting, run: str) -> Iterator[Row]:
    source, pins = read(COMMITTED, PINS)
    if pins["revision"] != REVISION:
        raise RecordingError(f"{PINS} is of revision {pins['revision']}, not {REVISION}.")
    found = digests(run)
    for stage, pin in pins["runs"][run].items():
        label = f"revision {REVISION}, {run}: {stage}"
        mismatch = "" if found.get(stage) == pin else f"digest {found.get(stage)}, not {pin}"
        yield Row(FUNCTION, label, source, bounds.SAME_BITS, float(bool(mismatch)), 0.0, mismatch)
