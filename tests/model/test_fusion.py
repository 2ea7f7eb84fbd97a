import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nanni_port.experiment.measures import accuracy, reliability
from nanni_port.model.fusion import calibrated, sum_rule, weigh_by_evidence
from nanni_port.model.recipe import make_recipe
from nanni_port.model.slices import deal_slices

MEMBERS = make_recipe("quick", networks="Small").members


def scores(codes, skill, random, shared=None):
    """Real networks make many of the same mistakes: most of their noise is ``shared``."""
    noise = random.normal(size=(len(codes), 5))
    if shared is not None:
        noise = 0.25**0.5 * noise + 0.75**0.5 * shared
    return skill * np.eye(5)[codes] + noise


def records(codes, skills, random, members=None):
    """Perfect on their training set, as networks are, whatever their skill on unseen samples."""
    found = []
    for number, skill in enumerate(skills):
        slices = members[number].held_out if members else (0, 1, 2)
        rows = np.flatnonzero(np.isin(np.arange(len(codes)) % 3, slices))
        held_out = {"held_out_rows": rows, "held_out_scores": scores(codes[rows], skill, random)}
        found.append({"scores": 9 * np.eye(5)[codes]} | held_out)
    return found


@pytest.mark.parametrize("skills", [(1, 1, 1, 0), (0, 0, 0, 2), (1, 1, 1, 2)])
def test_a_weak_member_does_not_drag_the_ensemble_down_and_probabilities_are_right(skills):
    random, codes, new = np.random.default_rng(0), np.arange(3000) % 5, np.arange(5000) % 5
    fusion = weigh_by_evidence(MEMBERS, records(codes, skills, random, MEMBERS), codes)
    shared = random.normal(size=(len(new), 5))
    unseen = [scores(new, skill, random, shared) for skill in skills[:3]]
    unseen.append(scores(new, skills[3], random))
    fused, best = fusion(unseen), max(accuracy(s, new) for s in (sum(unseen[:3]), unseen[3]))
    assert accuracy(fused, new) > best - 0.01
    confidence = fusion.probabilities(fused).max(axis=1)
    assert reliability(confidence, fused.argmax(axis=1) == new)["error"] < 0.05


@pytest.mark.parametrize("preset", ["quick", "best"])
@given(st.data())
@settings(derandomize=True, max_examples=25, deadline=None)
def test_whichever_members_are_weak_a_preset_is_about_its_best_member_or_better(preset, data):
    members, random = make_recipe(preset).members, np.random.default_rng(0)
    skills = [data.draw(st.sampled_from([0, 0.5, 1, 2])) for _ in members]
    codes, new = np.arange(900) % 5, np.arange(5000) % 5
    unseen = [scores(new, skill, random) for skill in skills]
    # The mean over several training sets leaves out the sampling error of any one's evidence.
    evidence = (records(codes, skills, random, members) for _ in range(8))
    fused = [accuracy(weigh_by_evidence(members, each, codes)(unseen), new) for each in evidence]
    assert np.mean(fused) > max(accuracy(each, new) for each in unseen) - 0.02


def test_with_no_evidence_the_priors_hold_and_there_are_no_probabilities():
    codes = np.arange(10) % 5
    fusion = weigh_by_evidence(MEMBERS, [{"scores": np.eye(5)[codes]}] * 4, codes)
    assert fusion.weights / fusion.weights[0] == pytest.approx([1, 1, 1, 1.05])
    assert np.isnan(fusion.probabilities(np.eye(5))).all()


def test_the_papers_members_hold_nothing_out_and_rehearse_at_a_sixth_of_their_cost():
    for networks, k in (("F_NN6", None), ("NN3", None), ("NN3", 15), ("F_NN8", None)):
        recipe = make_recipe("paper", networks=networks, k=k)
        assert not any(member.held_out for member in recipe.members)
        extra = sum(each.objective.iterations for each in recipe.rehearsals if each.held_out)
        assert extra == pytest.approx(len(recipe.members) * 3000 / 6, abs=6)


def test_calibration_by_rehearsal_leaves_the_papers_sum_alone():
    recipe, random = make_recipe("paper", networks="NN3"), np.random.default_rng(0)
    codes = np.arange(2000) % 5
    plain = sum_rule(recipe.members, records(codes, [1] * 4, random), codes)
    rehearsed = recipe.rehearsals, records(codes, [2], random)
    fusion = calibrated(plain, recipe.members, *rehearsed, codes)
    assert fusion.weights.tolist() == [1] * 4
    assert fusion.sharpness == pytest.approx(2 / 4, rel=0.1)  # Bayes' rule, for a sum of four


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 30)), min_size=1, max_size=80))
def test_slices_keep_groups_whole_and_take_no_whole_class(samples):
    codes, groups = np.transpose(samples)
    slices = deal_slices(codes, groups)
    for group in set(groups):
        assert len(set(slices[(groups == group) & (slices >= 0)])) <= 1
    for each in set(slices) - {-1}:
        for code in set(codes[slices == each]):
            assert np.sum((codes == code) & (slices != each)) >= 1
