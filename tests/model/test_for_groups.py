"""With groups, training and the classifiers guard against learning each group's look."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from nanni_port import DissimilarityClassifier
from nanni_port.model.fitting import Fit
from nanni_port.model.recipe import make_recipe
from nanni_port.training.augmentation import recoloured
from tests.samples import stripes

IMAGES, LABELS = stripes(8, ("a", "b"))


def members(groups, preset="quick", **options):
    return [
        job.member
        for job in Fit.prepare(IMAGES, LABELS, groups, make_recipe(preset, **options)).jobs
    ]


@pytest.mark.parametrize(
    ("groups", "independent"),
    [(None, 1), (np.arange(16), 1), (np.arange(16) // 2, 1 / 2), (np.arange(16) % 2, 1 / 4)],
)
def test_larger_groups_get_more_recolouring_and_a_stronger_ridge(groups, independent):
    network, descriptor = members(groups)
    assert network.objective.recolouring == 1 - independent
    assert network.classifier.cost == 30 * np.sqrt(independent)
    assert descriptor.classifier.cost == 100 * np.sqrt(independent)


def test_groups_leave_the_papers_recipe_as_it_is():
    options = {"preset": "paper", "networks": "NN3", "k": 2}
    assert members(np.arange(16) // 2, **options) == members(None, **options)


@given(st.integers(0, 99), st.floats(0.1, 1))
def test_recolouring_changes_each_images_colours_and_not_its_pattern(seed, strength):
    pattern = torch.rand(1, 1, 6, 6, generator=torch.Generator().manual_seed(seed)).double()
    images, random = pattern.expand(2, 3, -1, -1), np.random.default_rng(seed)
    planes = recoloured(images, strength, torch.ones(3, 1, 1).double(), random).reshape(6, -1)
    np.testing.assert_allclose(np.abs(np.corrcoef(planes, pattern.flatten())), 1)
    assert len(planes.mean(1).unique()) == 6


@pytest.mark.parametrize(("channels", "differs"), [(1, False), (3, True)])
def test_only_colour_images_train_otherwise_with_groups(channels, differs):
    X = IMAGES[..., None] // np.arange(1, channels + 1, dtype=np.uint8)
    model = DissimilarityClassifier(networks="Small80", iterations=1, batch_size=4)
    first, second = (model.fit(X, LABELS, g).members_[0].losses for g in (None, np.arange(16) // 2))
    assert (first != second).all() == differs
