from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

from nanni_port.data.copies import find_copies
from nanni_port.errors import InputError
from nanni_port.experiment.demo import demo_patches
from nanni_port.experiment.splits import make_protocol, unseen_rows

ROWS = np.arange(60)
LABELS = np.array(["a", "b"] * 30)
GROUPS = (ROWS // 3).astype(str)
HALVES = [(ROWS[:30], ROWS[30:])]


def noise(seed=0):
    return np.random.default_rng(seed).integers(0, 256, (60, 1, 32, 32), np.uint8)


def protocol(pixels, groups=None, splits=None, folds=5, seed=0):
    names = [f"{row}.png" for row in ROWS]
    data = SimpleNamespace(labels=LABELS, names=names, groups=groups, splits=splits)
    return make_protocol(data, find_copies(pixels), folds, seed)


@given(st.integers(0, 999), st.integers(2, 5), st.sampled_from([None, GROUPS]))
def test_each_sample_is_tested_once_and_apart_from_its_group_and_its_copies(seed, folds, groups):
    pixels = noise(seed)
    pixels[7], pixels[20] = pixels[0], pixels[0, :, ::-1] // 2
    splits = protocol(pixels, groups, folds=folds, seed=seed).splits
    assert sorted(np.concatenate([test for _, test in splits])) == list(ROWS)
    for train, test in splits:
        assert len({0, 7, 20} & set(test)) in (0, 3)
        assert groups is None or not set(groups[train]) & set(groups[test])


@pytest.mark.parametrize("groups", [None, GROUPS])
def test_without_copies_the_folds_are_scikit_learns(groups):
    splitter = StratifiedKFold if groups is None else StratifiedGroupKFold
    expected = splitter(5, shuffle=True, random_state=3).split(ROWS, LABELS, groups)
    found = protocol(noise(), groups, seed=3)
    np.testing.assert_equal(found.splits, list(expected))
    assert (found.notes, found.left_out) == ([], 0)


def test_a_few_test_copies_are_left_out_and_counted():
    pixels = noise()
    pixels[[40, 42]] = pixels[2], pixels[4].mT
    found = protocol(pixels, splits=HALVES)
    np.testing.assert_equal(found.splits, [(ROWS[:30], np.setdiff1d(ROWS[30:], [40, 42]))])
    assert found.left_out == 2
    assert "2 of 30" in found.notes[-1] and "42.png = 4.png" in found.notes[-1]


def test_a_copy_across_given_folds_is_tested_in_neither():
    pixels = noise()
    pixels[40] = pixels[2]
    found = protocol(pixels, splits=[HALVES[0], HALVES[0][::-1]])
    assert set(ROWS) - {*found.splits[0][1], *found.splits[1][1]} == {2, 40}


def test_many_test_copies_are_refused_by_name():
    pixels = noise()
    pixels[30:55] = pixels[:25, :, :, ::-1]
    with pytest.raises(InputError, match=r"(?s)25 of 30 test.*30\.png = 0\.png.*and 5 more"):
        protocol(pixels, splits=HALVES)


def test_a_given_split_may_not_part_a_group():
    with pytest.raises(InputError, match="group '10' is on both sides"):
        protocol(noise(), GROUPS, [(ROWS[:31], ROWS[31:])])


def test_classes_of_two_images_and_their_copies_are_refused():
    with pytest.raises(InputError, match="class 'b' has 2 distinct among 30"):
        protocol(noise()[ROWS % 4] // np.uint8(1 + ROWS % 3)[:, None, None, None])


def test_one_image_under_two_labels_is_named():
    pixels = noise()
    pixels[5] = pixels[0]
    assert "0.png ('a') = 5.png ('b')" in protocol(pixels).notes[-1]


@pytest.mark.parametrize(("count", "most"), [(2, 0), (6, 2), (20, 3), (200, 20)])
def test_where_a_few_become_many(count, most):
    names, rows = [str(row) for row in range(count)], np.arange(count)
    assert unseen_rows(names, rows < most)[0].tolist() == list(range(most, count))
    with pytest.raises(InputError, match="copies of training samples"):
        unseen_rows(names, rows <= most)


def test_the_demos_test_patches_share_no_pixel_with_its_training_patches():
    data = demo_patches()
    left = np.array([int(name.split()[2]) for name in data.names])
    ((train, test),) = data.splits
    assert left[train].max() + data.images[0].shape[1] <= left[test].min()
