"""A source's own folds, groups and splits, from the columns that describe them."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from nanni_port.data.labels import encode, problem_list
from nanni_port.errors import InputError
from nanni_port.io.layouts.doubts import Doubt
from nanni_port.io.layouts.names import (
    EVALUATION,
    TEST,
    TRAIN,
    VALIDATION,
    is_plain_part,
    role_of,
    words,
)

Split = tuple[np.ndarray, np.ndarray]  # the rows to train on and the rows to test on, from 0

RANKED_PART = re.compile(f"({TRAIN}|{TEST}) ([0-9]+)")

_YES, _NO = {"1", "true", "yes"}, {"0", "false", "no"}


def train_and_test(parts: Sequence[str]) -> tuple[list[str], list[str]]:
    """Of the distinct names of a set's parts, those to train on and those to test on.

    Both are empty if no part is for training. The test part is ``test``, or failing that ``eval``,
    ``val``, or all the rest.

    >>> train_and_test(["test", "test_hard", "train", "val"])
    (['train'], ['test'])
    """

    def named(role: str) -> list[str]:
        names = [part for part in parts if role_of(part) == role]
        return list(filter(is_plain_part, names)) or names

    if not (train := named(TRAIN)):
        return [], []
    rest = [part for part in parts if role_of(part) != TRAIN]
    return train, named(TEST) or named(EVALUATION) or named(VALIDATION) or rest


def splits_of(folds: np.ndarray | None) -> list[Split] | None:
    """The splits that folds stand for.

    One for each fold that has its own parts, as with ``fold1/train`` and ``fold1/test``. Otherwise
    one if a fold is for training, and failing that each fold against the rest.
    """
    if folds is None or len(set(folds)) < 2:
        return None
    names, codes = encode(folds)
    parts = defaultdict(list)
    for fold, _, part in (name.rpartition("/") for name in names.tolist()):
        parts[fold].append(part)
    sides = {fold: train_and_test(each) for fold, each in parts.items()}
    if not any(train for train, _ in sides.values()):
        return [(np.flatnonzero(codes != i), np.flatnonzero(codes == i)) for i in range(len(names))]
    if lacking := [fold for fold, (train, test) in sides.items() if not (train and test)]:
        if len(lacking) == len(sides):
            return None
        raise InputError(
            f"{lacking[0] or parts[''][0]}/ needs a training and a test part, like the rest."
        )

    def rows(fold: str, chosen: list[str]) -> np.ndarray:
        return np.flatnonzero(np.isin(folds, [f"{fold}/{n}" if fold else n for n in chosen]))

    return [(rows(fold, train), rows(fold, test)) for fold, (train, test) in sides.items()]


def splits_from_ranks(cells: list[str]) -> Split:
    """A split whose order matters, from a column of cells such as ``train 12``, or blank."""
    matches = [(row, RANKED_PART.fullmatch(cell)) for row, cell in enumerate(cells)]
    ranked = sorted((int(match[2]), match[1], row) for row, match in matches if match)
    train, test = (
        np.array([row for _, part, row in ranked if part == side], np.intp)
        for side in (TRAIN, TEST)
    )
    return train, test


def splits_from_orderings(name: str, entries: list[Any], count: int) -> list[Split]:
    """The splits in a ``DATA`` cell's last three entries. Each count may be one for each fold."""
    wrong = InputError(
        f"{name}{{3}} must have a row for each fold, of distinct sample numbers from 1 to {count}; "
        f"{name}{{4}} says how many of a row train, and {name}{{5}} how many are used in all, "
        "which is more."
    )
    try:
        rows = entries[0]
        if not isinstance(rows, list):
            rows = rows.T if rows.shape[1:] == (1,) else rows
        orders = [np.ravel(row).astype(float) for row in rows]
        counts = [*entries[1:], [np.count_nonzero(order > 0) for order in orders]][:2]
        trained, totals = (np.broadcast_to(np.ravel(n), len(orders)).astype(int) for n in counts)
    except (ValueError, TypeError, AttributeError):
        raise wrong from None
    splits = []
    for order, train, total in zip(orders, trained, totals, strict=True):
        if not 0 < train < total == len(np.intersect1d(order[:total], np.arange(1, count + 1))):
            raise wrong
        used = order[:total].astype(np.intp) - 1
        splits.append((used[:train], used[train:]))
    return splits


def one_fold_column(candidates: dict[str, list[str]]) -> tuple[str, list[str]]:
    """The name and values of the column that gives the folds. Two that disagree are refused."""
    columns = {name: _as_parts(name, values) for name, values in candidates.items()}
    filled = [[value for value in row if value] for row in zip(*columns.values(), strict=True)]
    if all(len(row) == 1 for row in filled):  # as with numbered folds, and a test part beside them
        return " and ".join(columns), [row[0] for row in filled]
    varied = {name: values for name, values in columns.items() if len(set(values)) > 1}
    (name, values), *others = (varied or columns).items()
    for other, theirs in others if varied else []:
        if not len(set(zip(values, theirs, strict=True))) == len(set(values)) == len(set(theirs)):
            raise Doubt(
                f"'{name}' and '{other}' both divide the samples, and differently. "
                "Choose one with --fold-column",
                ({"fold_column": each} for each in varied),
            )
    if "" in values:
        raise Doubt(f"some rows have no '{name}'", [{"fold_column": "none"}])
    return name, values


def check_groups(
    path: object, groups: np.ndarray, folds: np.ndarray | None, splits: list[Split] | None
) -> None:
    """Refuse a group that some split both trains and tests on."""
    parted = {group for train, test in splits or [] for group in {*groups[train]} & {*groups[test]}}
    places: dict[str, set[str]] = defaultdict(set)
    for row, group in enumerate(groups):
        if group in parted:
            places[group] |= {"train", "test"} if folds is None else {folds[row]}
    if message := problem_list(
        "A group must stay within one fold, or training would see its test samples. "
        f"Give --fold-column none to draw new folds, or --group-column none. In {path}",
        (f"group '{group}' is in folds {', '.join(sorted(at))}" for group, at in places.items()),
    ):
        raise Doubt(message, [{"fold_column": "none"}, {"group_column": "none"}])


def _as_parts(name: str, values: list[str]) -> list[str]:
    """A column such as ``is_test``, of yes and no, as the names of parts."""
    role = role_of(name.rpartition(".")[2]) if "is" in words(name) else None
    if role is None or not {value.lower() for value in values} <= _YES | _NO:
        return values
    other = TEST if role == TRAIN else TRAIN
    return [role if value.lower() in _YES else other for value in values]
