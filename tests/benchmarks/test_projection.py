import os
from functools import lru_cache

import numpy as np
import pytest
import torch

from nanni_port.compat.random import Stream
from nanni_port.engine.devices import autocast
from nanni_port.networks.registry import build_network
from nanni_port.toolbox.get_dissimilarity_space import get_dissimilarity_space
from tests import peers
from tests.benchmarks.sizes import COLOURS, DEVICE, FORMS, GPU, TINY, size

PROTOTYPES = 660
BATCH = size(250 if GPU else 16, 2)  # of the peers
LOOP, ONNX, COMPILED = "literal loop", "ONNX Runtime", "torch.compile"
ON_A_GPU = (*FORMS, "cuDNN", COMPILED)

if TINY:
    CONTENDERS = {(4, "float32"): (*ON_A_GPU, LOOP, *([] if GPU else [ONNX]))}
    CONTENDERS[2, "bfloat16"] = ("port", "cuDNN")
elif GPU:
    CONTENDERS = {
        (1000, "float32"): (*ON_A_GPU, LOOP),
        (10_000, "float32"): ON_A_GPU,
        (1000, "tf32"): ON_A_GPU,
        (1000, "bfloat16"): ON_A_GPU,
    }
else:
    CONTENDERS = {
        (1, "float32"): ("port", LOOP),
        (96, "float32"): ("port", LOOP, ONNX),
        (1000, "float32"): ("port", ONNX),
    }
RACES = [(1, *race, contender) for race, names in CONTENDERS.items() for contender in names]
if not (GPU or TINY):
    RACES += [(3, 96, "float32", contender) for contender in ("port", ONNX)]


@lru_cache(maxsize=1)
def model(name, channels):
    stream = Stream(0)
    twin = build_network(name, (channels, 224, 224), stream).to(DEVICE)
    sizes = (PROTOTYPES, twin.features), (1, twin.features), (1, 1)
    f2, weights, bias = (
        np.ascontiguousarray(0.01 * stream.randn(*shape), np.float32) for shape in sizes
    )
    return twin, f2 + 0.5, {"FcWeights": weights, "FcBias": bias}


@lru_cache(maxsize=4)
def pixels(count, channels):
    return np.random.default_rng(0).integers(0, 256, (count, channels, 224, 224), np.uint8)


@lru_cache(maxsize=1)
def compiled(name, precision):
    """One compilation serves every number of images."""
    plain = peers.plain_twin(model(name, 1)[0]).to(memory_format=torch.channels_last)
    return peers.compiled(plain, "inductor" if GPU else "eager")


def peer(contender, name, channels, precision):
    twin, f2, head = model(name, channels)
    plain = peers.plain_twin(twin)
    rest = [torch.tensor(array).to(DEVICE) for array in (f2, *(v[0] for v in head.values()))]
    if contender == LOOP:
        return lambda images: peers.literal_space(plain, images, *rest)
    if contender == ONNX:
        embed = peers.onnx_runtime(plain, twin.input_shape)
    else:
        plain = plain.to(memory_format=torch.channels_last)
        embed = autocast(precision, torch.device(DEVICE))(
            compiled(name, precision) if contender == COMPILED else plain
        )
    return lambda images: peers.batched_space(embed, images, *rest, batch=BATCH)


@pytest.mark.parametrize(("channels", "count", "precision", "contender"), RACES)
@pytest.mark.parametrize("name", size([f"NN{i}" for i in range(1, 9)], ["NN3"]))
def test_projection(race, benchmark, monkeypatch, name, channels, count, precision, contender):
    (twin, f2, head), images = model(name, channels), pixels(count, channels)
    fastest_head = os.environ.get("NANNI_CUDA", "triton")  # which the batched peers get

    def port(images):
        stack = images.transpose(2, 3, 1, 0)
        return get_dissimilarity_space(stack, [], [], twin, head, 1, [f2.T])[0]

    monkeypatch.setenv("NANNI_CUDA", "cudnn")
    twin.precision = "float32"
    expected = port(images[-4:])
    monkeypatch.setenv("NANNI_CUDA", FORMS.get(contender, fastest_head))
    twin.precision = precision
    project = port if contender in FORMS else peer(contender, name, channels, precision)
    space = race(
        f"projection of {count}{COLOURS[channels]}, {DEVICE}, {precision}: {name}",
        contender,
        lambda: project(images),
        warm_up=lambda: project(images[: 2 if contender == LOOP else 1000 if GPU else BATCH]),
        items=count,
        rounds=_rounds(count, contender),
        device=DEVICE,
        precision=precision,
    )
    benchmark.extra_info["error"] = error = float(np.abs(space[-4:] - expected).max())
    benchmark.extra_info["tera_operations"] = 2 * twin.multiply_adds * count / 1e12
    assert error < (3e-5 if precision == "float32" else 0.02)


def _rounds(count, contender):
    if count == 1:
        return 9
    return 1 if contender == LOOP or count >= (10_000 if GPU else 1000) else 2
