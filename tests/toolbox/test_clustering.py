import numpy as np
import pytest
import skfuzzy
from hypothesis import given
from hypothesis import strategies as st

from nanni_port import matlab
from nanni_port.compat import points
from nanni_port.compat.random import Stream
from nanni_port.errors import InputError
from nanni_port.toolbox.clustering import TYPES, Clusterer


def groups(levels=(20, 120, 230), each=12, shape=(9, 7, 3)):
    noise = np.random.default_rng(0).normal(0, 2, (*shape, len(levels) * each))
    return np.rint(noise + np.repeat(levels, each)).astype(np.uint8)


@pytest.mark.parametrize("name", TYPES)
def test_every_type_finds_plain_groups_among_0_to_255_images(name):
    (centroids,) = matlab.clustering(groups(), np.ones(36), 3, name, stream=Stream(1))
    assert centroids.shape == (9, 7, 3, 3)
    np.testing.assert_allclose(np.sort(centroids.mean((0, 1, 2))), [20, 120, 230], atol=1)


def test_dbscan_says_when_it_finds_too_few():
    with pytest.raises(InputError, match="dbscan"):
        matlab.clustering(groups(), np.ones(36), 20, "dbscan")


@given(st.integers(0, 999), st.integers(1, 8))
def test_the_gram_form_equals_the_plain_one(seed, k):
    x = np.random.default_rng(seed).normal(size=(20, 5))
    wide = np.pad(x, [(0, 0), (0, 200)])
    (idx, centres), (same, padded) = (matlab.kmeans(p, k, stream=Stream(seed)) for p in (x, wide))
    np.testing.assert_array_equal(idx, same)
    np.testing.assert_allclose(centres, padded[:, :5], 0, 1e-12)


def test_sharing_distances_among_k_changes_nothing():
    images, labels = groups(), np.arange(36) % 2
    shared = Clusterer(np.asfortranarray(images), labels)
    for k in (2, 5):
        alone = matlab.clustering(images, labels, k, stream=Stream(k))
        np.testing.assert_equal(shared.centroids(k, Stream(k)), alone)


def test_fcm_equals_scikit_fuzzys():
    x = np.random.default_rng(0).normal(size=(4, 30)) + np.repeat([0, 3, 7], 10)
    start = Stream(2).rand(3, 30)
    expected = skfuzzy.cmeans(x, 3, 2, 1e-12, 1000, init=start / start.sum(0))[0]
    (ours,) = matlab.clustering(x[:, None, None], np.ones(30), 3, "fcm", stream=Stream(2))
    np.testing.assert_allclose(ours[:, 0, 0].T, expected, 0, 1e-3)


@pytest.mark.parametrize("distance", points.METRICS)
def test_many_points_are_clustered_in_pieces_to_the_same_end(distance, monkeypatch):
    x = np.random.default_rng(0).integers(0, 256, (200, 70), np.uint8)
    whole = matlab.kmeans(x, 4, "Distance", distance, stream=Stream(0))
    monkeypatch.setattr(points, "_MOST_KEPT", 1000)
    monkeypatch.setattr(points, "_BLOCK", 500)
    monkeypatch.delattr(points.Points, "_shifted")
    pieces = matlab.kmeans(x, 4, "Distance", distance, stream=Stream(0))
    for actual, expected in zip(pieces, whole, strict=True):
        np.testing.assert_array_equal(actual, expected)
