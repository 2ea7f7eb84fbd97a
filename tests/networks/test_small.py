import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from nanni_port import DissimilarityClassifier
from nanni_port.engine.devices import place, uses_bfloat16
from nanni_port.networks.pooling import map_statistics
from nanni_port.networks.registry import build_network
from nanni_port.networks.small import MultiScale
from nanni_port.store.weights import restore, state_of
from tests.samples import stripes

CPU = torch.device("cpu")


@given(st.integers(1, 5), st.integers(1, 3), st.integers(1, 9))
@settings(derandomize=True, max_examples=20, deadline=None)
def test_statistics_are_each_maps_deviation_and_the_means_of_four_bands(channels, band, width):
    maps = np.random.default_rng(0).normal(100, 1, (2, channels, 4 * band, width))
    bands = maps.reshape(2, channels, 4, -1).mean(3).reshape(2, -1)
    found = map_statistics([torch.from_numpy(maps)])
    np.testing.assert_allclose(found, np.hstack([maps.std((2, 3)), bands]), rtol=1e-9)


def test_uneven_bands_are_adaptive_poolings_without_calling_it(monkeypatch):
    """Apple's GPU refuses that operator on such heights."""
    pool = torch.nn.functional.adaptive_avg_pool1d
    monkeypatch.delattr(torch.nn.functional, "adaptive_avg_pool1d")
    for height in range(1, 20):
        maps = torch.from_numpy(np.random.default_rng(height).random((2, 3, height, 5)))
        expected = pool(maps.mean(3), 4).flatten(1)
        np.testing.assert_allclose(map_statistics([maps])[:, 3:], expected, rtol=1e-12)


def test_an_iteration_at_one_size_teaches_every_size_but_keeps_their_batch_norm_apart():
    network = MultiScale(1).double()
    crops, places = torch.rand(4, 1, 64, 64).double(), torch.rand(4, 64, 64, 2).double()
    network.of_crops(crops, places, 1).square().sum().backward()
    assert all(p.grad is not None for net in network.scales for p in net.parameters())
    assert [int(net.norm.num_batches_tracked) for net in network.scales] == [0, 1, 0]


def test_the_shared_weights_are_stored_once():
    network, loaded, images = MultiScale(1).eval(), MultiScale(1), torch.rand(2, 1, 128, 128)
    restore(loaded, arrays := state_of(network))
    assert torch.equal(loaded.describe(images), network.describe(images))
    stored = sum(array.size for array in arrays.values())
    assert stored < 1.02 * sum(p.numel() for p in network.parameters())


def test_the_space_is_the_first_columns_of_what_the_svm_reads():
    x, y = stripes()
    model = DissimilarityClassifier(k=2, iterations=3, batch_size=4, device="cpu").fit(x, y)
    space, (part,) = model.members_[0].space, model.ensemble_.parts(x)
    features = space.features(part)
    assert features.shape == (len(x), 2 * len(set(y)) + MultiScale.statistics)
    np.testing.assert_allclose(space.within(features), space.transform(part), atol=1e-6)
    np.testing.assert_array_equal(model.transform(x), space.within(features))
    assert space.network.precision == "float32"  # whatever it was trained in


@pytest.mark.parametrize("has_instructions", [False, True])
def test_bfloat16_is_taken_only_where_the_cpu_and_the_network_do(has_instructions, monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": has_instructions})
    for name, expected in (("MultiScale", has_instructions), ("NN3", False), ("Capsule", False)):
        place(network := build_network(name, (1, 224, 224)), CPU, "auto")
        assert uses_bfloat16(network.precision, CPU) == expected
    assert uses_bfloat16("bfloat16", CPU) == has_instructions
