from dataclasses import fields

import numpy as np
import pytest

from nanni_port import DissimilarityClassifier, DissimilaritySpace, matlab
from nanni_port.cli.settings import Settings
from nanni_port.errors import InputError
from nanni_port.model.fitting import Fit
from nanni_port.model.recipe import Recipe, make_recipe
from nanni_port.toolbox.clustering import TYPES
from nanni_port.training import BalancedBatches
from tests.samples import stripes

X, Y = stripes(12)
TINY = {"networks": "conv8x4/8 relu pool fc8", "k": 2, "iterations": 2, "batch_size": 4}
CHANGES = {
    "learning_rate": 0.01,
    "grad_decay": 0.5,
    "grad_decay_sq": 0.5,
    "clustering": "k-medoids",
    "clustering_options": "Distance=cityblock",
    "unsupervised": True,
    "svm_c": 0.01,
    "svm_gamma": 3.0,
    "objective": BalancedBatches(loss=lambda distances, same: distances[same].mean()),
}


def test_every_option_is_on_the_command_line_and_in_the_estimators():
    options = {each.name for each in fields(Recipe)} - {"base", "given"}
    assert options <= {each.name for each in fields(Settings)}
    assert options - {"seed", "places365"} <= set(DissimilarityClassifier().get_params())


@pytest.mark.parametrize("preset", ["paper", "quick"])
def test_every_option_changes_the_scores_and_the_key_of_saved_work(preset):
    def outcome(**change):
        key = Fit.prepare(X[6:18], Y[6:18], None, make_recipe(preset, **TINY, **change)).jobs[0].key
        model = DissimilarityClassifier(preset, input="raw", **TINY, **change).fit(X[::2], Y[::2])
        return key, model.class_scores(X[:2]).tobytes()

    outcomes = [outcome(), *(outcome(**{name: value}) for name, value in CHANGES.items())]
    assert [len(set(each)) for each in zip(*outcomes, strict=True)] == [len(outcomes)] * 2


@pytest.mark.parametrize("clustering", TYPES)
def test_every_clustering_works_among_embeddings(clustering):
    model = DissimilaritySpace(**TINY | {"k": 15}, clustering=clustering).fit(X, Y)
    assert 3 <= model.transform(X[:1]).shape[1] == len(model.feature_names_) <= 36


@pytest.mark.parametrize(
    ("clustering", "options", "superv"),
    [("k-means", ["Distance", "cityblock"], 2), ("hierarchical", ["average"], 1), ("fcm", [], 1)],
)
def test_under_paper_the_options_are_the_drivers(clustering, options, superv):
    images, codes = [matlab.squarepad(image) for image in X[::3]], np.repeat([1, 2, 3], 4)
    ours = DissimilaritySpace(
        "paper",
        **TINY,
        input="raw",
        learning_rate=0.01,
        clustering=clustering,
        clustering_options=options,
        unsupervised=superv == 2,
    ).fit(images, codes)
    matlab.rng(ours.members_[0].seeds[0])
    arguments = 2, clustering, options, TINY["networks"], 0.01, superv, False
    driver = matlab.TestsSiameseDissimilarity_TOOL2021color(
        [codes, images, codes, images], *arguments, iterations=2, batch_size=4
    )
    np.testing.assert_array_equal(ours.transform(images), driver.diss_space_test)


@pytest.mark.parametrize("preset", ["paper", "quick"])
def test_no_networks_gives_the_descriptor_alone(preset):
    model = DissimilarityClassifier(preset, "none").fit(X, Y)
    assert [member.name for member in model.members_] == ["HASC descriptor"]
    assert model.score(*stripes(seed=1)) == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"learning_rate": 0}, "learning_rate must be"),
        ({"grad_decay": 1}, "below 1"),
        ({"svm_c": float("nan")}, "svm_c must be"),
        ({"clustering": "ward"}, "Unknown clustering"),
        ({"clustering_options": {"Colour": 1}}, "Colour"),
        ({"objective": len}, "BalancedBatches"),
    ],
)
def test_a_wrong_option_is_named(change, message):
    with pytest.raises(InputError, match=message):
        make_recipe("quick", **change)


def test_a_remote_run_needs_no_gpu_here():
    assert Settings(device="cuda").recipe(remote=True) == make_recipe("quick")


@pytest.mark.parametrize("preset", ["quick", "best"])
def test_iterations_follow_the_samples_unless_they_are_given(preset):
    def iterations(samples, **options):
        member = make_recipe(preset, **options).siamese_members[-1]
        return member.resolved(samples, 1).objective.iterations

    assert [iterations(n) for n in (50, 1000, 30_000)] == [332, 1100, 4288]
    assert iterations(50, iterations=1100) == iterations(30_000, iterations=1100) == 1100
    assert iterations(50, objective=BalancedBatches(iterations=7)) == 7
    assert make_recipe("paper").members[0].resolved(50, 1).objective.iterations == 3000
