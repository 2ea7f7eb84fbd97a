import itertools

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from nanni_port.networks.capsule_layers import route, squash
from nanni_port.oneshot.characters import Characters
from nanni_port.oneshot.episodes import draw_episodes
from nanni_port.oneshot.model import OneShotModel
from nanni_port.oneshot.pairs import AllPairs


def plain_squash(s):
    length = np.linalg.norm(s, axis=-1, keepdims=True)
    return length**2 / (1 + length**2) * s / np.where(length > 0, length, 1)


def plain_route(u, weight, bias):
    """One sample: u is inputs × D, and weight is inputs × outputs × E × D."""
    predictions = np.einsum("ijed,id->ije", weight, u)
    logits = np.zeros(weight.shape[:2])
    for _ in range(3):
        coupling = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
        v = plain_squash(np.einsum("ij,ije->je", coupling, predictions) + bias)
        logits = logits + np.einsum("ije,je->ij", predictions, v)
    return v


def test_the_network_has_the_chapters_parameters():
    assert sum(p.numel() for p in OneShotModel().parameters()) == 2_427_521


@given(st.integers(0, 999), st.sampled_from([0, 1e-20, 1, 1e3]))
def test_squash_and_routing_follow_the_equations(seed, scale):
    random = np.random.default_rng(seed)
    u, weight, bias = (random.normal(size=shape) for shape in ((7, 3), (7, 4, 5, 3), (4, 5)))
    u[0] = 0
    np.testing.assert_allclose(squash(torch.tensor(u * scale)), plain_squash(u * scale), 0, 1e-12)

    u, bias = u * min(scale, 1), bias * min(scale, 1)
    inputs = torch.tensor(u.T[None].copy(), requires_grad=True)
    v = route(inputs, torch.tensor(weight.transpose(1, 2, 3, 0)), torch.tensor(bias), 3)
    np.testing.assert_allclose(v[0].detach(), plain_route(u, weight, bias), 0, 1e-12)
    v.sum().backward()
    assert inputs.grad.isfinite().all()


def test_gradients_pass_through_every_iteration():
    random = torch.Generator().manual_seed(0)
    shapes = (2, 3, 5), (4, 2, 3, 5), (4, 2)
    inputs = [
        torch.randn(s, generator=random, dtype=torch.float64, requires_grad=True) for s in shapes
    ]
    assert torch.autograd.gradcheck(lambda *args: route(*args, 3), inputs)


@given(st.lists(st.integers(0, 3), min_size=2, max_size=12))
def test_pairs_are_algorithm_1s(labels):
    pairs = AllPairs(labels)
    first, second, same = pairs[np.arange(len(pairs))]
    expected = [
        (a, b, labels[a] == labels[b]) for a, b in itertools.combinations(range(len(labels)), 2)
    ]
    assert (
        sorted(zip(np.minimum(first, second), np.maximum(first, second), same, strict=True))
        == expected
    )
    assert same.tolist() == sorted(same, reverse=True)


def test_omniglots_pairs_take_no_room():
    assert len(AllPairs(np.arange(19_280) // 20)) == 19_280 * 19_279 // 2


@pytest.mark.parametrize("within", [False, True])
@given(st.integers(2, 4), st.integers(1, 3), st.integers(0, 99))
def test_a_query_is_never_in_its_own_support(within, ways, shots, seed):
    labels = np.repeat([f"{alphabet}/{c}" for alphabet in "ab" for c in range(4)], 4)
    random = np.random.default_rng(seed)
    episodes = draw_episodes(Characters(labels), ways, shots, 10, random, within_alphabets=within)
    for query, support, answer in zip(*episodes, strict=True):
        assert query not in support and len(set(support.flat)) == ways * shots
        assert (labels[support] == labels[query]).all(axis=1).nonzero()[0].tolist() == [answer]
        assert not within or len({label[0] for label in labels[support].flat}) == 1
