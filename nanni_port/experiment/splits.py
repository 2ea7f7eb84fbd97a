"""Which samples each fold trains on and tests, so that every score is of unseen samples."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nanni_port.data.copies import Copies, find_copies
from nanni_port.data.labels import encode, problem_list, refuse
from nanni_port.errors import InputError
from nanni_port.experiment.folds import stratified_splits
from nanni_port.io.dataset import Dataset, Split
from nanni_port.io.sample_format import Reading
from nanni_port.model.families import Families, find_families

_FEW, _FEW_SHARE = 3, 0.1  # up to this many seen test samples, or this share, are left out
_LEAST_TO_TRAIN = 2  # distinct samples of a class
_MOST_LABELS_NAMED = 5


class Protocol(NamedTuple):
    """How a data set is split.

    Attributes
    ----------
    splits : list of (train, test)
        Rows of the data set, counted from 0.
    description : str
        Such as ``"5 stratified folds"``.
    notes : list of str
        For the user: copies, images under two labels, and test samples that were left out.
    left_out : int
        How many samples were taken out of the test rows, as copies of training samples.
    findings : tuple of str
        Of groups that nobody named, and of whatever else tells the class. They go beside the score.
    """

    splits: list[Split]
    description: str
    notes: list[str]
    left_out: int = 0
    findings: tuple[str, ...] = ()


def split_set(
    data: Dataset, reading: Reading, folds: int, seed: int, as_published: bool = False
) -> tuple[Dataset, Copies, Protocol]:
    """`make_protocol`, on the set with the groups that its files show; and its copies."""
    codes = encode(data.labels)[1]
    copies = find_copies(reading.pixels, codes)
    _, groups, notes = Families() if as_published else find_families(reading, codes, data.groups)
    drawn = data
    if data.groups is None and groups is not None:
        if not data.splits:
            drawn = replace(data, groups=groups)
            folds = min(folds, copies.linked_with(groups).max() + 1)
        elif shared := {g for a, b in data.splits for g in np.intersect1d(groups[a], groups[b])}:
            notes += (
                f"The set's own split is kept, but {len(shared):,} of those groups lie on both its "
                "sides, so the score flatters. --fold-column none draws new folds.",
            )
    protocol = make_protocol(drawn, copies, folds, seed)
    data = data if groups is None else replace(data, groups=groups)
    return data, copies, protocol._replace(findings=notes)


def make_protocol(data: Dataset, found: Copies, folds: int, seed: int) -> Protocol:
    """The data's own splits, or stratified folds that keep groups and copies together.

    Parameters
    ----------
    data : Dataset
    found : Copies
        Among the data's images.
    folds, seed : int
        How many folds to draw, and from which seed, if the data has no splits.

    Raises
    ------
    InputError
        If given splits part a group or share many copies between training and test, or if a class
        has too few distinct samples.
    """
    copies = found.groups
    notes = copy_notes(data, copies)
    if data.splits:
        _check_groups(data, data.splits)
        splits, left_out, more = _without_seen(data.names, copies, data.splits)
        description = _counted(len(splits), "given split")
    else:
        # One more than training needs, since each is tested in its turn.
        _check_distinct(data, copies, np.arange(len(copies)), _LEAST_TO_TRAIN + 1, "")
        splits, left_out, more = _drawn(data, found.linked_with(data.groups), folds, seed), 0, []
        description = f"{len(splits)} stratified{'' if data.groups is None else ', grouped'} folds"
    for fold, (train, _) in enumerate(splits, 1):
        _check_distinct(data, copies, train, _LEAST_TO_TRAIN, f" to train on in fold {fold}")
    return Protocol(splits, description, notes + more, left_out)


def unseen_rows(names: Sequence[str], is_seen: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Leave out a few test samples that training saw, or refuse if there are many.

    Parameters
    ----------
    names : sequence of str
        The test samples, as messages should name them.
    is_seen : bool array of shape (n,)
        Which of them are copies of training samples.

    Returns
    -------
    rows : int array
        The samples to score.
    notes : list of str
        A line that counts and names the others, if there are any.
    """
    seen = [names[row] for row in np.flatnonzero(is_seen).tolist()]
    if not seen:
        return np.arange(len(names)), []
    share = f"{len(seen):,} of {_counted(len(names), 'test sample')}"
    if len(seen) > max(_FEW, _FEW_SHARE * len(names)) or 2 * len(seen) >= len(names):
        refuse(
            f"{share} are copies of training samples, so a score would say little about unseen "
            "ones. Remove them from one side, or leave them out with --exclude",
            seen,
        )
    note = problem_list(f"Left out of the score, as copies of training samples, are {share}", seen)
    return np.flatnonzero(np.logical_not(is_seen)), [note]


def split_problems(labels: np.ndarray, splits: list[Split], least: int, reason: str) -> list[str]:
    """A line for each class that has fewer than ``least`` samples to train on in some fold."""
    classes, codes = encode(labels)
    counts = np.array([np.bincount(codes[train], minlength=len(classes)) for train, _ in splits])
    return [
        f"class '{name}' has {each.min()} to train on in fold {each.argmin() + 1}; "
        f"{reason} needs at least {least}"
        for name, each in zip(classes, counts.T, strict=True)
        if each.min() < least
    ]


def _drawn(data: Dataset, groups: np.ndarray, folds: int, seed: int) -> list[Split]:
    codes = encode(data.labels)[1]
    if (most := min(np.bincount(codes).max(), groups.max() + 1)) < folds:
        raise InputError(
            f"The samples, their groups and their copies allow {most} folds at most, not {folds}."
        )
    is_grouped = groups.max() + 1 < len(codes)
    return stratified_splits(codes, folds, seed, groups if is_grouped else None)


def _without_seen(
    names: Sequence[str], copies: np.ndarray, splits: list[Split]
) -> tuple[list[Split], int, list[str]]:
    """The splits without test copies of training samples, how many those are, and a note."""
    original = np.full(len(copies), -1)  # for each seen sample, a training sample that it copies
    unseen = []
    for train, test in splits:
        trained = np.full(len(copies), -1)
        trained[copies[train]] = train
        found = trained[copies[test]]
        original[test[found >= 0]] = found[found >= 0]
        unseen.append((train, test[found < 0]))
    tested = np.unique(np.concatenate([test for _, test in splits]))
    pairs = [f"{names[i]} = {names[original[i]]}" if original[i] >= 0 else "" for i in tested]
    rows, notes = unseen_rows(pairs, original[tested] >= 0)
    for fold, ((_, test), (_, left)) in enumerate(zip(splits, unseen, strict=True), 1):
        if len(test) and not len(left):
            refuse(
                f"Fold {fold} tests only copies of its training samples", (names[i] for i in test)
            )
    return unseen, len(tested) - len(rows), notes


def _check_groups(data: Dataset, splits: list[Split]) -> None:
    if (groups := data.groups) is not None:
        refuse(
            "A group must stay within one fold, or training would see its test samples",
            (
                f"group '{group}' is on both sides of split {fold}"
                for fold, (train, test) in enumerate(splits, 1)
                for group in np.intersect1d(groups[train], groups[test])
            ),
        )


def _check_distinct(
    data: Dataset, copies: np.ndarray, rows: np.ndarray, least: int, where: str
) -> None:
    """Refuse the classes whose ``rows`` are too few once copies count as one."""
    classes, codes = encode(data.labels)
    counts = np.bincount(codes[rows], minlength=len(classes))
    pairs = np.unique(codes[rows] * len(copies) + copies[rows])
    distinct = np.bincount(pairs // len(copies), minlength=len(classes))
    refuse(
        "These classes have too few distinct samples, as the rest are copies of them",
        (
            f"class '{classes[c]}' has {distinct[c]} distinct among {counts[c]}{where}; "
            f"at least {least} are needed"
            for c in np.flatnonzero((distinct < least) & (distinct < counts))
        ),
    )


def copy_notes(data: Dataset, copies: np.ndarray) -> list[str]:
    """Lines that name the groups of ``copies`` in a set, and any image under two labels."""
    order = np.argsort(copies, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(copies[order])) + 1)
    if not (repeated := [rows for rows in groups if len(rows) > 1]):
        return []
    names, labels = data.names, data.labels
    examples = [
        f"{names[rows[0]]} = {names[rows[1]]}"
        + (f" and {len(rows) - 2} more" if rows[2:].size else "")
        for rows in repeated
    ]
    count = f"{len(copies):,} samples hold {_counted(len(groups), 'distinct image')}"
    notes = [problem_list(f"{count}. The copies are", examples)]
    conflicts = [
        " = ".join(
            f"{names[row]} ('{labels[row]}')" for row in rows[np.sort(firsts)[:_MOST_LABELS_NAMED]]
        )
        for rows in repeated
        if len(firsts := np.unique(labels[rows], return_index=True)[1]) > 1
    ]
    if conflicts:
        heading = f"{_counted(len(conflicts), 'image')} under more than one label"
        notes.append(problem_list(heading, conflicts))
    return notes


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
