"""Run by test_cuda.py: on the CPU under TRITON_INTERPRET=1, and otherwise on the card."""

import os

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from nanni_port.conformance.bounds import SPACE
from nanni_port.engine.backends.cuda import fused
from nanni_port.engine.backends.cuda.fused import TritonBackend
from nanni_port.engine.backends.cuda.tiles import Tile
from nanni_port.engine.projection import embed, outputs, project
from tests.peers import literal_space, plain_twin
from tests.samples import small_twin

DEVICE = "cpu" if os.environ.get("TRITON_INTERPRET") == "1" else "cuda"
SHAPE = (1, 21, 18)


@pytest.fixture(autouse=True)
def triton_everywhere(monkeypatch):
    for module in ("twin", "head", "projection"):
        monkeypatch.setattr(f"nanni_port.engine.{module}.backend_for", lambda _: TritonBackend())


def noise(*shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def error(twin, images):
    """Of each image's outputs, as a share of their largest."""
    with torch.no_grad():
        expected = plain_twin(twin).double()[:-1](torch.tensor(images, device=DEVICE).double())
        found = outputs(twin, images)
    return float(((found - expected).abs().amax(1) / expected.abs().amax(1)).max())


@pytest.mark.parametrize(
    ("layers", "shape"),
    [
        ("conv10x32/4 relu pool conv2x6*2 leaky", (1, 38, 31)),
        ("conv3x5 pool leaky pool conv1x130 conv2x3/2", (3, 15, 22)),
        ("conv2x40 relu conv4x9 pool", (1, 12, 9)),  # a sum of several runs
        ("conv2x4 pool pool pool", (2, 10, 19)),
        ("conv2x4 pool pool pool pool", (1, 18, 18)),  # too wide a pool for the kernel
    ],
)
@pytest.mark.parametrize("tile", [Tile(), Tile(64, 64, 64, True)])
def test_a_twin_equals_its_words_run_in_double(monkeypatch, layers, shape, tile):
    monkeypatch.setattr(fused, "tile_for", lambda *_: tile)
    assert error(small_twin(layers, shape).to(DEVICE), noise(3, *shape)) < 2e-6


def test_images_of_any_size_of_number_keep_their_accuracy_in_one_batch():
    sizes = np.float32([0, 1e-20, 1, 255, 1e20])[:, None, None, None]
    twin = small_twin("conv5x8/2 relu pool", SHAPE).to(DEVICE)
    for bias in (twin.convolutions[0][1], twin.dense[1]):
        bias.data.fill_(1e-30)
    assert error(twin, noise(5, *SHAPE) * sizes) < 2e-6


def test_an_image_gives_the_same_bits_beside_any_other():
    twin, images = small_twin("conv5x8/2 relu pool", SHAPE).to(DEVICE), noise(4, *SHAPE)
    before = embed(twin, images)
    images[0] *= 1e9
    assert torch.equal(embed(twin, images)[1:], before[1:])


def test_reduced_precision_takes_one_product():
    twin = small_twin("conv5x8/2 relu pool", SHAPE).to(DEVICE)
    twin.precision = "tf32"
    assert 1e-5 < error(twin, noise(2, *SHAPE)) < 2e-3


def test_training_takes_the_differentiable_form():
    twin = small_twin("conv5x8/2 relu pool", SHAPE).to(DEVICE)
    twin(torch.tensor(noise(2, *SHAPE), device=DEVICE)).sum().backward()
    assert all(parameter.grad.any() for parameter in twin.parameters())


def test_a_space_of_bytes_is_within_the_conformance_bound():
    twin = small_twin("conv5x16/2 relu pool conv3x8", SHAPE, features=70).to(DEVICE)
    twin.dense[0].data /= 255
    images = np.random.default_rng(0).integers(0, 256, (18, *SHAPE), np.uint8)
    rest = 0.5 + 0.1 * noise(19, 70), 0.01 * noise(70), 0.01 * noise(1)
    exact = (torch.tensor(array, device=DEVICE).double() for array in rest)
    expected = literal_space(plain_twin(twin).double(), images, *exact)
    np.testing.assert_allclose(project(twin, images, *rest), expected, 0, SPACE.limit(expected))


@settings(max_examples=8)
@given(st.integers(1, 40), st.integers(1, 40), st.integers(1, 70))
def test_the_head_is_the_weighted_distance(n, m, features):
    a, b, weights = torch.tensor(noise(n + m + 1, features), device=DEVICE).split([n, m, 1])
    expected = (a[:, None] - b).abs().double() @ weights[0].double()
    found = TritonBackend().distances(a, b, weights[0])
    torch.testing.assert_close(found.double(), expected, rtol=0, atol=1e-5)
