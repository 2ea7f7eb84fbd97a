import numpy as np
import pytest
import torch

from nanni_port.compat.random import Stream
from nanni_port.model.members import DescriptorMember
from nanni_port.networks.orientations import INVERSES, ORIENTATIONS, oriented
from nanni_port.toolbox.hasc.descriptor import hasc_descriptor
from nanni_port.training.prototypes import Prototypes
from nanni_port.training.symmetries import find_symmetries

CLASSES = [np.arange(60), np.arange(60, 120)]


def noise():
    return np.random.default_rng(0).normal(size=(120, 1, 32, 32))


def test_the_orientations_all_differ():
    views = {
        tuple(oriented(torch.arange(4).view(2, 2), o).flatten().tolist())
        for o in range(ORIENTATIONS)
    }
    assert len(views) == ORIENTATIONS


def test_images_with_no_direction_allow_every_orientation():
    assert find_symmetries(noise(), CLASSES) == list(range(ORIENTATIONS))


def test_each_orientation_is_undone_by_its_inverse():
    image = torch.arange(4).view(2, 2)
    for orientation, inverse in enumerate(INVERSES):
        assert torch.equal(oriented(oriented(image, orientation), inverse), image)


def test_images_that_lean_left_allow_no_mirror():
    images = noise()
    images[..., :16] *= 4
    assert find_symmetries(images, CLASSES) == [0, 2]  # upside down is still safe


@pytest.mark.parametrize("orientation", range(1, ORIENTATIONS))
def test_one_class_that_is_another_turned_stops_all_turning(orientation):
    images, members = torch.from_numpy(noise()), np.split(np.arange(120), 10)
    images[-24:, :, :8, :16] *= 4
    assert len(find_symmetries(images.numpy(), members)) == ORIENTATIONS
    images[-12:] = oriented(images[-12:], orientation)
    assert find_symmetries(images.numpy(), members) == [0]


def test_k_is_capped_at_a_classs_size():
    embeddings, codes = np.random.default_rng(0).random((12, 5)), np.array([0] * 10 + [1] * 2)
    centres, nearest = Prototypes(4).among_embeddings(embeddings, codes, Stream(0))
    assert centres.shape == (5, 4 + 2)
    assert sorted(nearest[1]) == [10, 11]


def test_the_pyramid_starts_with_the_plain_descriptor():
    image = np.random.default_rng(0).integers(0, 256, (48, 48), np.uint8)
    pyramid = DescriptorMember().features(image[None, None])
    assert pyramid.shape == (1, 4 * 42)
    np.testing.assert_array_equal(pyramid[:, :42], hasc_descriptor([image]))
