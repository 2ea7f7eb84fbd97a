from functools import reduce

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

from nanni_port.engine.backends.cpu import planes, spectral
from nanni_port.engine.backends.cpu.backend import has_kernels
from nanni_port.engine.backends.cpu.fourier import SIZES
from nanni_port.engine.backends.cpu.layer import cheapest_tiles
from nanni_port.engine.backends.cpu.maps import Epilogue
from nanni_port.engine.backends.cpu.tiles import tiling
from nanni_port.engine.chain import parse, shapes_along
from nanni_port.engine.devices import autocast
from nanni_port.engine.layers import blocks_of, receptive_field
from nanni_port.engine.projection import embed
from nanni_port.engine.simd.products import PANEL
from nanni_port.engine.simd.vectors import address
from tests.peers import plain_twin
from tests.samples import small_twin, threads

DEEP = "conv3x64 leaky conv5x64 pool relu conv3x40*2/2 relu"


def close(actual, expected, share=3e-6):
    np.testing.assert_allclose(actual, expected, 0, share * np.abs(expected).max())


@st.composite
def descriptions(draw):
    words = []
    for depth in range(draw(st.integers(1, 3))):
        groups = draw(st.sampled_from(["", "*2"])) if depth else ""
        stride = draw(st.sampled_from(["", "", "/2"])) if depth < 2 else ""
        size, filters = draw(st.integers(1, 5 if depth else 8)), draw(st.sampled_from([4, 64, 70]))
        words += [
            f"conv{size}x{filters}{groups}{stride}",
            draw(st.sampled_from(["", "relu", "leaky"])),
        ]
        words += ["pool"] * draw(st.integers(0, 2 if depth == 0 else 0))
    return " ".join([*words, "conv1x3/3"])


@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize("size", SIZES)
def test_every_tile_size_gives_the_convolution_and_its_gradients(size, training):
    random = np.random.default_rng(size)
    shapes = (3, 37, 21, PANEL), (5, 5, PANEL, 2 * PANEL), (3, 33, 17, 2 * PANEL)
    x, weight, gradient = (random.standard_normal(shape, np.float32) for shape in shapes)
    exact = [torch.tensor(each, dtype=torch.float64, requires_grad=True) for each in (weight, x)]
    sums = functional.conv2d(exact[1].movedim(3, 1), exact[0].permute(3, 2, 0, 1))
    sums.backward(torch.tensor(gradient).movedim(3, 1))

    tiles, totals = tiling(size, 5, 1, 33, 17, training), [np.zeros_like(weight), np.zeros_like(x)]
    out, bias = np.empty_like(gradient), np.zeros(2 * PANEL, "f")
    spectral.convolve(x, weight, tiles, Epilogue(1, address(bias), 1.0, 0), out)
    spectral.add_gradients(x, gradient, weight.swapaxes(2, 3).copy(), tiles, *totals)
    close(out, sums.detach().movedim(1, 3).numpy())
    for total, each in zip(totals, exact, strict=True):
        close(total, each.grad.numpy())


@given(
    st.sampled_from(SIZES),
    st.integers(1, 7),
    st.sampled_from([1, 2, 3]),
    st.sampled_from([1, 2, 4]),
    st.tuples(st.integers(10, 80), st.integers(10, 40)),
)
def test_planes_of_every_size_give_the_pooled_convolution(size, side, channels, pool, image):
    random = np.random.default_rng(size)
    shapes = (2, *image, channels), (side, side, channels, 2 * PANEL), 2 * PANEL
    x, weight, bias = (random.standard_normal(shape, np.float32) for shape in shapes)
    images, filters, biases = (torch.tensor(each).double() for each in (x, weight, bias))
    sums = functional.conv2d(images.movedim(3, 1), filters.permute(3, 2, 0, 1), biases)
    expected = functional.max_pool2d(sums, pool).movedim(1, 3).numpy()

    out = np.full(expected.shape, np.nan, np.float32)
    tiles = tiling(size, side, pool, out.shape[1] * pool, out.shape[2] * pool, False)
    epilogue = Epilogue(pool, address(bias), 1.0, 0)
    planes.convolve(x, planes.filter_spectra(weight, size), tiles, epilogue, out)
    close(out, expected)


def test_a_black_patch_passes_no_gradient_through_relu():
    """With no bias it sums to exactly 0, and a transform's rounding would lift half above that."""
    twins = [small_twin("conv9x64 relu", (1, 40, 20), precision=p) for p in ("float32", "float64")]
    images = torch.zeros(1, 1, 40, 20)
    images[..., :3, :] = torch.rand(3, 20, generator=torch.Generator().manual_seed(0))
    for twin, x in zip(twins, (images, images.double()), strict=True):
        twin.convolutions[0][1].data.zero_()
        twin(x).sum().backward()
    close(*(twin.convolutions[0][1].grad.numpy() for twin in twins), 2e-5)


def test_large_filters_take_tiles():
    assert cheapest_tiles(7, 64, 128, 2, 100, 100, False).size in SIZES
    assert cheapest_tiles(10, 1, 64, 2, 214, 214, False).size in SIZES
    assert not cheapest_tiles(3, 1, 64, 2, 222, 222, False)
    assert not cheapest_tiles(1, 128, 64, 1, 53, 53, False)


@given(descriptions(), st.integers(70, 90), st.integers(70, 90), st.sampled_from([1, 3]))
def test_any_twin_equals_its_words_run_in_double(layers, height, width, channels):
    twin = small_twin(layers, (channels, height, width))
    images = np.random.default_rng(0).standard_normal((3, channels, height, width), np.float32)
    expected = plain_twin(twin).double()(torch.from_numpy(images).double()).detach()
    close(embed(twin, images), expected.numpy())
    close(twin(torch.from_numpy(images)).sigmoid().detach(), expected.numpy())


@given(descriptions(), st.integers(70, 90), st.integers(70, 90))
def test_the_receptive_field_is_the_least_image_that_gives_the_same_maps(layers, height, width):
    blocks = blocks_of(chain := parse(layers))
    last = shapes_along(chain, (1, height, width))[-1]
    rows, columns = receptive_field(blocks, *last[1:])
    assert rows <= height and columns <= width
    assert shapes_along(chain, (1, rows, columns))[-1] == last
    assert reduce(lambda side, block: block.pooled(side), blocks, rows - 1) == last[1] - 1


@pytest.mark.parametrize(
    "layers",
    [
        DEEP,
        "conv4x64/2 pool pool conv2x128",
        "conv3x64 conv7x128 conv1x6",
        "conv9x40 relu pool conv5x48 pool leaky",
        "conv5x7*3 pool relu conv3x20*7 pool",
    ],
)
def test_gradients_equal_torchs_in_double(layers):
    twins = [small_twin(layers, (3, 47, 38), precision=p) for p in ("float32", "float64")]
    images = torch.randn(5, 3, 47, 38, generator=torch.Generator().manual_seed(0))
    for twin, x in zip(twins, (images, images.double()), strict=True):
        twin(x).sin().sum().backward()
    assert has_kernels(twins[0]) and not has_kernels(twins[1])
    for fast, exact in zip(*(twin.parameters() for twin in twins), strict=True):
        close(fast.grad, exact.grad.numpy(), 2e-5)


def test_a_twin_keeps_its_kernels_under_bfloat16(monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": True})
    images, found = torch.randn(5, 1, 47, 38, generator=torch.Generator().manual_seed(0)), []
    for precision in "float32", "bfloat16":
        twin = small_twin(DEEP, (1, 47, 38))
        twin.precision = precision
        with autocast(precision, images.device):
            twin(images).sin().sum().backward()
        found.append([embed(twin, images.numpy()), *(p.grad for p in twin.parameters())])
    torch.testing.assert_close(*found, rtol=0, atol=0)


def test_a_dead_filter_gets_no_gradient_at_all():
    """Adam would scale any rounding error up to a whole step."""
    twin = small_twin("conv3x64 relu conv5x64 relu conv5x64 pool", (1, 26, 26))
    with torch.no_grad():
        twin.convolutions[1][1][7] = -1e3
    twin(torch.randn(5, 1, 26, 26, generator=torch.Generator().manual_seed(0))).sum().backward()
    _, (into, _), (out_of, _) = twin.convolutions
    assert into.grad[..., 6].any() and out_of.grad[:, :, 6].any()
    assert not into.grad[..., 7].any() and not out_of.grad[:, :, 7].any()


@pytest.mark.parametrize("layers", [DEEP, "conv9x64 pool relu conv1x8"])
@given(st.lists(st.integers(0, 8), min_size=1, max_size=12), st.integers(1, 16))
def test_an_image_gives_the_same_bits_in_any_batch_on_any_threads(layers, rows, count):
    twin = small_twin(layers, (1, 50, 44), features=150)
    images = np.random.default_rng(0).integers(0, 9, (9, 1, 50, 44), np.uint8)
    whole = embed(twin, images)
    with threads(count):
        assert torch.equal(embed(twin, images[rows]), whole[rows])


def test_training_gives_its_memory_back():
    twin = small_twin(DEEP, (1, 50, 44)).train()
    for _ in range(3):
        twin(torch.ones(2, 1, 50, 44)).sum().backward()
    assert len(twin.spare_memory) == 1
    assert not twin.eval().spare_memory


def test_changed_weights_take_effect_at_once():
    twin, images = small_twin(DEEP, (1, 50, 44)), np.ones((1, 1, 50, 44), np.float32)
    embed(twin, images)
    twin.convolutions[1][0].data *= -1
    close(embed(twin, images), plain_twin(twin)(torch.from_numpy(images)).detach().numpy())
