import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nanni_port.experiment.measures import accuracy, reliability
from nanni_port.model.calibration import Validation
from nanni_port.model.fusion import Fusion, plain_sum, weighted_by_validation
from nanni_port.model.inner_folds import inner_folds
from nanni_port.model.recipe import make_recipe

MEMBERS = make_recipe("quick", networks="Small").members


def scores(codes, skill, random):
    return skill * np.eye(5)[codes] + random.normal(size=(len(codes), 5))


def validation(codes, skills, random, groups=None):
    rows = np.arange(len(codes))
    records = [{"held_out_rows": rows, "held_out_scores": scores(codes, s, random)} for s in skills]
    return Validation.of(records, codes, rows if groups is None else groups)


def confidence(fusion, fused):
    return fusion.probabilities(fused, np.zeros(len(fused))).max(axis=1)


@pytest.mark.parametrize("skills", [(1, 1, 1, 0), (0, 0, 0, 2), (1, 1, 1, 2)])
def test_a_weak_member_does_not_drag_the_ensemble_down_and_probabilities_are_right(skills):
    random, codes, new = np.random.default_rng(0), np.arange(3000) % 5, np.arange(5000) % 5
    fusion = weighted_by_validation(MEMBERS, validation(codes, skills, random))
    unseen = [scores(new, skill, random) for skill in skills]
    fused, best = fusion(unseen), max(accuracy(s, new) for s in (sum(unseen[:3]), unseen[3]))
    assert accuracy(fused, new) > best - 0.01
    assert reliability(confidence(fusion, fused), fused.argmax(axis=1) == new)["error"] < 0.05


@pytest.mark.parametrize("preset", ["quick", "best"])
@given(st.data())
@settings(derandomize=True, max_examples=25, deadline=None)
def test_whichever_members_are_weak_a_preset_is_about_its_best_member_or_better(preset, data):
    members, random = make_recipe(preset).members, np.random.default_rng(0)
    skills = [data.draw(st.sampled_from([0, 0.5, 1, 2])) for _ in members]
    codes, new = np.arange(300) % 5, np.arange(5000) % 5
    unseen = [scores(new, skill, random) for skill in skills]
    # The mean over several training sets leaves out the sampling error of any one's validation.
    fusions = (weighted_by_validation(members, validation(codes, skills, random)) for _ in range(8))
    fused = [accuracy(fusion(unseen), new) for fusion in fusions]
    assert np.mean(fused) > max(accuracy(each, new) for each in unseen) - 0.02


def test_with_no_validation_the_priors_hold_and_there_are_no_probabilities():
    codes = np.arange(10) % 5
    fusion = weighted_by_validation(MEMBERS, Validation.of([{}] * 4, codes, np.arange(10)))
    assert fusion.weights / fusion.weights[0] == pytest.approx([1, 1, 1, 1.05])
    assert np.isnan(confidence(fusion, np.eye(5))).all()


def test_calibration_leaves_the_papers_sum_alone():
    members, random = make_recipe("paper", networks="NN3").members, np.random.default_rng(0)
    fusion = plain_sum(members, [], validation(np.arange(2000) % 5, [0.5] * 4, random))
    assert fusion.weights.tolist() == [1] * 4
    assert fusion.temperature == pytest.approx(2, rel=0.1)  # by Bayes' rule


def test_a_few_groups_that_are_all_right_give_softer_probabilities_than_many():
    codes, random = np.arange(600) % 5, np.random.default_rng(0)
    few, many = (
        weighted_by_validation(MEMBERS[3:], validation(codes, [8], random, np.arange(600) % count))
        for count in (5, 600)
    )
    unseen = scores(codes, 8, random)
    assert confidence(few, unseen).mean() < 0.95 < 0.98 < confidence(many, unseen).mean()


def test_an_unfamiliar_sample_keeps_its_label_and_loses_its_confidence():
    shares = Fusion(np.ones(1), 0, 1).probabilities(np.array([[0, 9.0]] * 2), np.array([0.9, 1.1]))
    assert shares[0, 1] > 0.99 and 0.5 < shares[1, 1] < 0.67 and shares[1].sum() == pytest.approx(1)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 30)), min_size=1, max_size=80))
def test_inner_folds_keep_groups_whole_and_take_no_whole_class(samples):
    codes, groups = (np.unique(each, return_inverse=True)[1] for each in np.transpose(samples))
    held = inner_folds(codes, groups).held
    assert sum(len(set(groups[rows])) for rows in held) == len({g for r in held for g in groups[r]})
    assert all(set(np.delete(codes, rows)) == set(codes) for rows in held)


@given(st.integers(2, 5), st.integers(3, 20), st.sampled_from([1, 15, 750]))
def test_every_inner_fold_holds_out_every_class(classes, patients, each):
    groups = np.repeat(np.arange(classes * patients), each)
    held = inner_folds(groups % classes, groups).held
    assert len(held) == 3 and all(len(set(groups[rows] % classes)) == classes for rows in held)
