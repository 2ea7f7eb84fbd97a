"""Small data sets that a few iterations can learn, and the files that hold them."""

from contextlib import contextmanager

import numpy as np
import torch
from PIL import Image

from nanni_port.compat.random import Stream
from nanni_port.networks.toolbox import Topology, build_twin

QUICK = ("--networks", "Small80", "--iterations", 3, "--batch-size", 6)
PAPER = ("--preset", "paper", "--networks", "NN3", "--k", 2, "--iterations", 1, "--batch-size", 3)


def stripes(per_class=6, classes=("2", "10", "wide"), shape=(30, 40), seed=0):
    """Noisy stripes, with a period for each class."""
    random = np.random.default_rng(seed)
    images = [
        128
        + 70 * np.sin(np.arange(shape[1]) * 1.5 / (1 + c) + random.uniform(0, 6))
        + random.normal(0, 8, shape)
        for c in range(len(classes))
        for _ in range(per_class)
    ]
    return np.clip(images, 0, 255).astype(np.uint8), np.repeat(classes, per_class)


def write_folders(root, images, labels, suffix=".png"):
    paths = [root / str(label) / f"{i}{suffix}" for i, label in enumerate(labels)]
    for path, image in zip(paths, images, strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(path)
    return paths


def small_twin(layers, shape=(1, 24, 20), features=9, seed=0, precision="float32"):
    """With weights large enough that every layer matters."""
    twin = build_twin(Topology(None, layers, features), shape, Stream(seed))
    with torch.no_grad():
        for weight in list(twin.parameters())[::2]:
            weight /= weight.std() * (weight.numel() / weight.shape[-1]) ** 0.5
    twin.precision = precision
    return twin.to(getattr(torch, precision))


@contextmanager
def threads(count):
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
