"""Trainings that real MATLAB ran from its start-up seed, run again by the MATLAB names.

The files are external. What the seed alone decides ships in ``replayed.json``, as the port computed
it, and the cases with the files hold those figures against MATLAB's.
"""

import zipfile
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from nanni_port import matlab
from nanni_port.conformance import bounds
from nanni_port.conformance.cases.external import found, source_at
from nanni_port.conformance.comparison import Row, compare
from nanni_port.conformance.recordings import COMMITTED, read
from nanni_port.conformance.setting import Setting
from nanni_port.io.mat import properties, read_mat

FIGURES = "replayed.json"
_BATCH, _RATE, _L2 = 128, 0.01, 1e-4
_ADAM_STEPS, _SGDM_STEPS = 248, 60
# Weights of the second layer that no image ever reaches, so that only the L2 term moves them.
_IDLE = np.ix_([12, 28, 170], [0, 1, 2])
_NEAR_ONE = bounds.Bound(
    "correlation",
    "Before batch norm a bias barely trains. With the draws before its weights it correlates at "
    "0.25 or less.",
    absolute=0.06,
)


def _adam_network(mean: float, device: str) -> Any:
    matlab.rng(0)
    matlab.rand(1, 151_572)  # which its author's script used before
    dense = [matlab.fullyConnectedLayer(256), matlab.reluLayer()]
    layers = [matlab.imageInputLayer([16, 16, 1], "Mean", mean), *dense, *dense]
    return matlab.dlnetwork(matlab.layerGraph(layers), device=device)


def _narrow_normal_biases(device: str) -> list[np.ndarray]:
    """Those of the three layers that batch norm follows."""
    matlab.rng(0)
    matlab.randn(1, 298_931)
    rules = {"WeightsInitializer": "narrow-normal", "BiasInitializer": "narrow-normal"}
    layers = [matlab.featureInputLayer(20)]
    for size in (32, 64, 32):
        layers += [matlab.fullyConnectedLayer(size, **rules), matlab.batchNormalizationLayer()]
    return _named(matlab.dlnetwork(layers, device=device), "Bias")


def figures(device: str = "cpu") -> dict[str, Any]:
    """What `FIGURES` holds."""
    weights, mean, square = _named(_adam_network(0, device), "Weights")[1][_IDLE], None, None
    for step in range(1, _ADAM_STEPS + 1):
        weights, mean, square = matlab.adamupdate(weights, _L2 * weights, mean, square, step, _RATE)
    return {"idle weights": weights, "biases": _narrow_normal_biases(device)[1].ravel()[:16]}


def from_the_seed(setting: Setting) -> Iterator[Row]:
    (source, expected), ours = read(COMMITTED, FIGURES), figures(setting.device)
    for function, name, bound in (
        ("adamupdate", "idle weights", bounds.REPLAYED_WEIGHTS),
        ("dlnetwork", "biases", bounds.SINGLE_VALUES),
    ):
        yield compare(function, name, source, ours[name], np.array(expected[name]), bound)


def adam(setting: Setting) -> Iterator[Row]:
    saved = read_mat(found(setting, "training/adam_2022.mat"))
    row = partial(_row, "JulianSchmidt96/NeuralNetworkForImageClassification")
    images, targets = saved["dataSet"]["XTrain"], saved["dataSet"]["YTrain"].reshape(256, -1)
    net, mean, square, ratios = _adam_network(images.mean(), setting.device), None, None, []
    for step, rows in _batches(_ADAM_STEPS, 4000, {1: 500, 200: 500}, is_cumulative=False):
        x = matlab.dlarray(images[..., rows], "SSCB")
        loss, gradients = matlab.dlfeval(_gradients, matlab.mse, net, x, targets[:, rows])
        net, mean, square = matlab.adamupdate(net, gradients, mean, square, step, _RATE)
        ratios.append(float(loss) / saved["trainHistory"]["TrainingLoss"][0, step - 1])
        if step == 1:
            yield row("forward", "the first loss, over MATLAB's", ratios[0], 1.0, bounds.LOSSES)

    for function in ("dlfeval", "forward", "mse", "imageInputLayer", "fullyConnectedLayer"):
        yield row(function, "248 losses, over MATLAB's", ratios, np.ones(step), bounds.LOSSES)
    # Its network ends in a layer that the port lacks, so the weights are taken from the objects.
    dense = (properties(properties(saved["net"])["Layers"][i]) for i in (1, 3))
    values = [layer[name]["Value"] for layer in dense for name in ("Weights", "Bias")]
    theirs = [value.reshape(-1, 256, order="F").T for value in values]
    ours = [matlab.extractdata(value) for value in net.Learnables.Value]
    for function in ("adamupdate", "dlgradient", "dlupdate", "reluLayer"):
        yield row(function, "the weights after 248 steps", ours, theirs, bounds.REPLAYED_WEIGHTS)
    idle = [ours[2][_IDLE], read(COMMITTED, FIGURES)[1]["idle weights"]]
    label = "idle weights, replayed and shipped"
    yield row("adamupdate", label, idle, [theirs[2][_IDLE]] * 2, bounds.REPLAYED_WEIGHTS)


def labels(setting: Setting) -> Iterator[Row]:
    saved, _, (images, classes) = _captchas(setting)
    row = partial(_row, "Suryavenuneelam/captcha-recognition", bound=bounds.EXACT)
    for function in ("imageDatastore", "splitEachLabel"):
        yield row(function, "1,626 true labels", classes, saved["YValidation"].astype(int))
    predicted = matlab.classify(saved["net"], images).astype(int)
    for function in ("classify", "load", "imread", "readimage", "convolution2dLayer"):
        yield row(function, "1,626 predicted labels", predicted, saved["YPred"].astype(int))
    best = matlab.predict(saved["net"], images).argmax(axis=1)
    yield row("predict", "the best of each image's scores", best, saved["YPred"].astype(int))


def ties(setting: Setting) -> Iterator[Row]:
    """The images have one bit, so most windows of a pool hold a tie."""
    saved, (images, classes), _ = _captchas(setting)
    layers, targets = saved["net"].Layers[:-1], np.arange(3)[:, None] == classes.T
    for layer in layers:
        for name in layer.learnables:
            setattr(layer, name, [])
    net, velocity = matlab.dlnetwork(layers, device=setting.device), None
    for _, rows in _batches(_SGDM_STEPS, 1950, {1: 1626, 30: 1626}, is_cumulative=True):
        batch = images[..., rows], targets[:, rows]
        _, gradients = matlab.dlfeval(_gradients, matlab.crossentropy, net, *batch)
        net, velocity = matlab.sgdmupdate(net, gradients, velocity, _RATE)
    ours, theirs = (_named(each, "Weights") for each in (net, saved["net"]))
    functions = "maxPooling2dLayer batchNormalizationLayer softmaxLayer crossentropy sgdmupdate"
    for function in functions.split():
        values = function, "the weights after 60 steps", ours, theirs, bounds.DRIFTED_WEIGHTS
        yield _row("Suryavenuneelam/captcha-recognition", *values)


def narrow_normal(setting: Setting) -> Iterator[Row]:
    first, *_ = matlab.load(found(setting, "training/narrow_normal_2024.mat"))["modelArray"]
    row, theirs = partial(_row, "nguyendung149/cell-free"), _named(first, "Bias")
    ours = [*_narrow_normal_biases(setting.device), read(COMMITTED, FIGURES)[1]["biases"]]
    pairs = [(np.ravel(a), b.ravel()) for a, b in zip(ours, [*theirs[:3], theirs[1]], strict=True)]
    correlations = [np.corrcoef(a, b[: len(a)])[0, 1] for a, b in pairs]
    for function in ("dlnetwork", "featureInputLayer"):
        yield row(function, "narrow-normal biases", correlations, np.ones(4), _NEAR_ONE)
    slope = np.polyfit(*pairs[1], 1)[0]
    yield row("dlnetwork", "narrow-normal's scale, over ours", slope, 1.0, _NEAR_ONE)


def fully_connect(setting: Setting) -> Iterator[Row]:
    saved = matlab.load(found(setting, "training/custom_loop_2023.mat"))
    y = matlab.dlarray(np.vstack([saved["dlXTest"], saved["dlTTest05"]]), "CB")
    for layer in saved["parameters2"].values():
        y = np.tanh(matlab.fullyconnect(y, layer["Weights"], layer["Bias"]))
    for function in ("fullyconnect", "dlarray", "extractdata"):
        values = function, "nine layers", matlab.extractdata(y), saved["S05"], bounds.SINGLE_VALUES
        yield _row("yeheon0623/AquaPINN", *values)


def _row(repository: str, function: str, label: str, ours: Any, theirs: Any, bound: Any) -> Row:
    return compare(function, label, source_at(repository), ours, theirs, bound)


def _named(net: Any, parameter: str) -> list[np.ndarray]:
    rows = zip(net.Learnables.Parameter, net.Learnables.Value, strict=True)
    return [matlab.extractdata(value) for name, value in rows if name == parameter]


def _gradients(loss_of: Any, net: Any, x: Any, targets: Any) -> tuple[Any, Any]:
    """With the L2 term that ``trainNetwork`` adds for all but the biases."""
    loss, table = loss_of(matlab.forward(net, x), targets), net.Learnables
    factors = [_L2 * (name != "Bias") for name in table.Parameter]
    gradients = matlab.dlgradient(loss, table)
    return loss, matlab.dlupdate(lambda g, w, factor: g + factor * w, gradients, table, factors)


def _batches(
    steps: int, count: int, validations: dict[int, int], is_cumulative: bool
) -> Iterator[tuple[int, np.ndarray]]:
    """``trainNetwork``'s batches. It shuffles a datastore as it lies, and an array afresh."""
    order = np.arange(count)
    for step in range(1, steps + 1):
        if not (start := (step - 1) % (count // _BATCH) * _BATCH):
            shuffle = matlab.randperm(count)[0] - 1
            order = order[shuffle] if is_cumulative else shuffle
        if step in validations:
            matlab.randperm(validations[step])
        yield step, order[start : start + _BATCH]


def _captchas(setting: Setting) -> tuple[dict[str, Any], Any, Any]:
    """MATLAB's workspace; then the images and classes that it trained on, and validated on."""
    saved = matlab.load(found(setting, "training/cnn_2024.mat"), "net", "YPred", "YValidation")
    training, validation, state = _split(found(setting, "training/cnn_2024_images.zip"))
    matlab.rng(state)
    return saved, training, validation


@cache
def _split(images_zip: Path) -> tuple[Any, ...]:
    """Both parts, and the random stream as the split leaves it."""
    with TemporaryDirectory() as folder:
        with zipfile.ZipFile(images_zip) as archive:
            archive.extractall(folder)
        imds = matlab.imageDatastore(folder, IncludeSubfolders=True, LabelSource="foldernames")
        matlab.rng(0)
        parts = []
        for part in matlab.splitEachLabel(imds, 650, "randomized"):
            images = [matlab.readimage(part, i) for i in range(1, len(part) + 1)]
            parts.append((np.stack(images, axis=2)[:, :, None], part.Labels.astype(int)))
    return *parts, matlab.rng()
