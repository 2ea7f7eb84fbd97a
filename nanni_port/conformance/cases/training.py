"""Training: one step from a stored state, and short runs from a seed."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from nanni_port import matlab
from nanni_port.compat.dlarray import untraced
from nanni_port.compat.dlnetwork import DlNetwork, learnables
from nanni_port.conformance import bounds
from nanni_port.conformance.cases.networks import TRAIN, trained
from nanni_port.conformance.comparison import Row, compare
from nanni_port.conformance.recordings import NotAvailableError
from nanni_port.conformance.setting import Setting, against_independent, find
from nanni_port.engine.devices import place, resolve_device
from nanni_port.networks.registry import network_name
from nanni_port.networks.toolbox import Topology, build_twin

DRIFTS = "the weights after training: recorded in single precision, where runs drift apart"
RUNS = (("grey", 3), ("grey", 6), ("colour", 3))


def steps(setting: Setting) -> Iterator[Row]:
    """Nothing drifts in one step, so this holds against MATLAB's single precision too."""
    source, content = setting.read("step")
    for step in content["steps"]:
        label, precision = step["label"], step["loss"].dtype.name
        is_single = precision == "float32"
        bound = bounds.SINGLE_STEP if is_single else bounds.DOUBLE_STEP
        dlnet = _stored_network(step, precision, setting.device)

        y = matlab.forwardSiamese(dlnet, step["fcParams"], step["X1"], step["X2"])
        yield compare("forwardSiamese", label, source, y, step["Y"], bound)
        outputs = matlab.modelGradients(
            dlnet, step["fcParams"], step["X1"], step["X2"], step["pairLabels"]
        )
        for actual, field in zip(outputs, ("gradients", "fcGradients", "loss"), strict=True):
            yield compare("modelGradients", f"{label}: {field}", source, actual, step[field], bound)

        # The same step, with the network and the loss written as in MATLAB.
        written = matlab.dlnetwork(
            _written(step["X1"].shape[:3], dlnet.features),
            device=setting.device,
            precision=precision,
        )
        written.Learnables = step["learnables"]
        head = {name: np.atleast_2d(value) for name, value in step["fcParams"].items()}
        pairs = step["X1"], step["X2"], step["pairLabels"]
        gradients = untraced(matlab.dlfeval(_own_gradients, written, head, *pairs))
        reference = [step["gradients"], step["fcGradients"]]
        for function in ("dlgradient", "layerGraph"):
            yield compare(function, label, source, gradients, reference, bound)

        state = step["gradients"], step["average"], step["averageSq"]
        updated, *averages = matlab.adamupdate(dlnet, *state, 2, 1e-4, 0.9, 0.99)
        after = [learnables(updated), *averages]
        bound = bounds.SINGLE_VALUES if is_single else bounds.DOUBLE_STEP
        yield compare("adamupdate", f"network, {label}", source, after, step["updated"], bound)


def _written(size: tuple[int, ...], features: int) -> Any:
    return matlab.layerGraph(
        [
            matlab.imageInputLayer(size, "Normalization", "none"),
            matlab.convolution2dLayer(3, 4),
            matlab.leakyReluLayer(),
            matlab.maxPooling2dLayer(2, "Stride", 2),
            matlab.groupedConvolution2dLayer(3, 3, 2),
            matlab.reluLayer(),
            matlab.convolution2dLayer(2, 5, "Stride", 2),
            matlab.fullyConnectedLayer(features),
        ]
    )


def _own_gradients(net: Any, head: Any, x1: Any, x2: Any, same: Any) -> Any:
    f1, f2 = (matlab.sigmoid(matlab.forward(net, matlab.dlarray(x, "SSCB"))) for x in (x1, x2))
    y = matlab.sigmoid(matlab.fullyconnect(abs(f1 - f2), head["FcWeights"], head["FcBias"]))
    loss = matlab.crossentropy(y, same, ClassificationMode="multilabel")
    return matlab.dlgradient(loss, net.Learnables, head)


def run_from_seed(setting: Setting, images: str, metodo: int) -> Iterator[Row]:
    source, content = setting.read("training")
    run, title = (
        find(content["runs"], images=images, metodo=metodo),
        f"{network_name(metodo)}, {images}",
    )
    imgs, labels, losses = content[images], content[f"{images}Labels"], run["losses"].ravel()

    dlnet, _ = trained(setting, run, imgs, labels, 1, "float32")
    label = f"{title}: first loss"
    yield compare(TRAIN, label, source, dlnet.losses, losses[0], bounds.SINGLE_VALUES)

    dlnet, head = trained(setting, run, imgs, labels, len(losses), "float64")
    yield compare(TRAIN, f"{title}: next draw", source, matlab.rand(), run["next"], bounds.EXACT)
    if run["embedding"].dtype == np.float32:
        raise NotAvailableError(DRIFTS)
    (embedding,) = matlab.predictSiamesePreCalculate(dlnet, [imgs[..., :2]], 1)
    outputs = [dlnet.losses, head, embedding]
    reference = [losses, run["fcParams"], run["embedding"]]
    label = f"{title}: losses, head and embedding after {len(losses)} steps"
    yield compare(TRAIN, label, source, outputs, reference, bounds.TRAINING)

    suffix = f"Colour{metodo}" if images == "colour" else metodo
    for variable, ours, recorded in (
        ("losses", dlnet.losses, losses),
        ("fcTrained", head["FcWeights"], run["fcParams"]["FcWeights"]),
        ("embeddingTrained", embedding, run["embedding"]),
    ):
        yield from against_independent(
            TRAIN, f"{variable}{suffix}", ours, recorded, bounds.TRAINING
        )


def _stored_network(step: dict[str, Any], precision: str, device: str) -> DlNetwork:
    height, width, channels, _ = step["X1"].shape
    topology = Topology(None, step["layers"], step["fcParams"]["FcWeights"].size)
    network = build_twin(topology, (channels, height, width), None)
    place(network, resolve_device(device), precision)
    network.Learnables = step["learnables"]
    return network
