import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from skimage import data
from torch.nn import functional

from nanni_port import DissimilaritySpace
from nanni_port.errors import InputError
from nanni_port.networks.cnn import build_cnn
from nanni_port.networks.normalised import Normalised
from nanni_port.networks.orientations import oriented
from nanni_port.networks.registry import build_network
from nanni_port.training import augmentation, balanced_batches, fine_tuning
from nanni_port.training.muon import Muon, _updates, orthogonalise
from tests.samples import stripes

PHOTO = torch.from_numpy(data.camera()[::8, ::8]).float()[None, None]


@given(st.integers(0, 99), st.integers(2, 12), st.integers(20, 40), st.booleans())
def test_orthogonalising_keeps_the_directions_and_evens_their_sizes(seed, rows, columns, is_tall):
    matrix = np.random.default_rng(seed).normal(
        size=(columns, rows) if is_tall else (rows, columns)
    )
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    inner = left.T @ orthogonalise(torch.from_numpy(matrix)).numpy() @ right.T
    np.testing.assert_allclose(inner, np.diag(inner.diagonal()), 0, 1e-9)
    assert 0.65 < inner.diagonal().min() <= inner.diagonal().max() < 1.25


@given(st.lists(st.tuples(st.integers(1, 9), st.integers(1, 9)), min_size=2, max_size=4))
def test_a_padded_stack_gives_each_matrix_its_own_update(shapes):
    matrices = [torch.from_numpy(np.random.default_rng(0).normal(size=each)) for each in shapes]
    norms = torch.arange(1.0, len(shapes) + 1).double()
    for matrix, norm, update in zip(matrices, norms, _updates(matrices, norms), strict=True):
        torch.testing.assert_close(update, _updates([matrix], norm[None])[0])


def test_muon_steps_by_its_rate_and_fits_a_matrix():
    random = torch.Generator().manual_seed(0)
    target, weight = torch.randn(2, 6, 9, generator=random)
    weight = torch.nn.Parameter(weight.clone())
    start, muon = weight.detach().clone(), Muon([(weight, 6)], lambda i: 0.05 * (1 - i / 101), [])
    for iteration in range(1, 101):
        weight.grad = 1e6 * (weight.detach() - target)
        muon.step(iteration)
        if iteration == 1:
            assert float((weight.detach() - start).norm() / start.norm()) == pytest.approx(
                0.05, rel=0.1
            )
    assert (weight - target).norm() < 0.05 * (start - target).norm()


@pytest.mark.parametrize("orientation", range(8))
@pytest.mark.parametrize("share", [0.5, 1])
def test_a_crop_is_the_oriented_image_at_its_places(orientation, share, monkeypatch):
    monkeypatch.setattr(augmentation, "_CONTRAST", 0)
    images, random = PHOTO.expand(20, -1, -1, -1), np.random.default_rng(0)
    crops, places = augmentation.augment(images, 32, share, [orientation], torch.zeros(1), random)
    expected = functional.grid_sample(oriented(images, orientation), places, align_corners=False)
    torch.testing.assert_close(crops, expected, rtol=0, atol=0.01)
    widths = (places[:, 0, -1, 0] - places[:, 0, 0, 0]) / 2
    assert places.abs().max() < 1 and widths.median() == pytest.approx(share, rel=0.15)


@pytest.mark.parametrize("allowed", [[0], [0, 1], [3, 6], list(range(8))])
def test_augmented_images_vary_and_take_only_the_allowed_orientations(allowed):
    random, views = np.random.default_rng(0), torch.cat([oriented(PHOTO, o) for o in range(8)])
    x = augmentation.augment(PHOTO.expand(100, -1, -1, -1), 64, 1, allowed, PHOTO.std(), random)[0]
    likeness = np.corrcoef(x.flatten(1), views.flatten(1))[:100, 100:]
    assert set(likeness.argmax(axis=1)) == set(allowed)
    assert x.mean((1, 2, 3)).std() > 0.05 * PHOTO.std() and likeness.max(axis=1).min() < 0.99


def test_the_papers_augmentation_mirrors_both_axes_and_stretches_up_to_twice():
    ramps = torch.stack(torch.meshgrid(*[torch.arange(32.0)] * 2, indexing="ij"))
    x = augmentation.reflect_and_stretch(ramps.expand(200, -1, -1, -1), np.random.default_rng(0))
    for slopes in (x[:, 0, 17, 0] - x[:, 0, 16, 0], x[:, 1, 0, 17] - x[:, 1, 0, 16]):
        assert 0.5 <= slopes.abs().min() < 0.55 and 0.95 < slopes.abs().max() <= 1
        assert 70 < (slopes < 0).sum() < 130


def test_fine_tuning_moves_the_new_layer_twenty_times_as_fast_and_spares_biases_from_decay():
    cnn = build_cnn("test_resnet", 3, 2, weights=False)
    before = {p: p.detach().clone() for p in cnn.parameters()}
    for p in cnn.parameters():
        p.grad = torch.ones_like(p)
    fine_tuning._Sgd(cnn, 0.5).step(1)
    for p, factor in ((cnn.body.fc.weight, 20), (cnn.body.fc.bias, 20), (cnn.body.bn1.weight, 1)):
        decay = 1e-4 * before[p] * (p.ndim > 1)
        torch.testing.assert_close(before[p] - p, 0.5 * factor * (1 + decay), rtol=0, atol=5e-6)


def test_a_batch_in_chunks_has_the_gradient_of_the_whole():
    twin, gradients = Normalised(build_network(torch.nn.Conv2d(1, 2, 5, 4), (1, 16, 16))), []
    images = 255 * torch.rand(7, 1, 16, 16, generator=torch.Generator().manual_seed(0))
    for chunks in (1, 3):
        twin.zero_grad()
        features = balanced_batches._features(twin, images, torch.zeros(7, 16, 16, 2), 0, chunks)
        (features.square().sum(1) * torch.arange(7)).sum().backward()
        gradients.append(twin.body.body.weight.grad)
    torch.testing.assert_close(*gradients)


def test_a_batch_beyond_the_memory_allowed_is_refused(monkeypatch):
    monkeypatch.setenv("NANNI_MEMORY_GB", "0.1")
    with pytest.raises(InputError, match="Lower --batch-size, or raise NANNI_MEMORY_GB"):
        DissimilaritySpace(networks="Small80", iterations=1, batch_size=1500).fit(*stripes())
