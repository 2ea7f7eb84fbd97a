"""The paired difference in accuracy between finished runs."""

from itertools import combinations
from typing import Any

import numpy as np

from nanni_port.data.groups import merged_groups
from nanni_port.errors import InputError
from nanni_port.experiment.significance import paired_test
from nanni_port.experiment.stored_run import StoredRun
from nanni_port.model.fusion import winners


def paired_runs(runs: list[StoredRun], methods: list[str]) -> list[dict[str, Any]]:
    """`paired_test` of each run against each later one, on the samples that both tested.

    ``methods`` names the row of each run to compare; with none, it is the headline.
    """
    rows: list[str | None] = [*methods] if methods else [None] * len(runs)
    if len(rows) != len(runs):
        raise InputError(f"Give --methods a name for each of the {len(runs)} runs.")
    return [_paired(*a, *b) for a, b in combinations(zip(runs, rows, strict=True), 2)]


def _paired(a: StoredRun, row_a: str | None, b: StoredRun, row_b: str | None) -> dict[str, Any]:
    pixels = [run.summary.get("data_sha256") for run in (a, b)]
    by_name = bool(a.record and b.record) and (pixels[0] != pixels[1] or not pixels[0])
    if not (by_name or (pixels[0] and pixels[0] == pixels[1])):
        raise InputError(
            f"{a.folder} and {b.folder} are not known to have tested the same samples."
        )
    first, second = _answers(a, row_a, by_name), _answers(b, row_b, by_name)
    if not (common := [sample for sample in first if sample in second]):
        raise InputError(f"{a.folder} and {b.folder} tested no sample in common.")
    (right_a, groups_a), (right_b, groups_b) = (
        (np.array(each) for each in zip(*map(answers.get, common), strict=True))
        for answers in (first, second)
    )
    groups = merged_groups(groups_a, groups_b)
    return paired_test(right_a.T, right_b.T, groups) | {
        "first": " ".join(filter(None, [str(a.folder), row_a])),
        "second": " ".join(filter(None, [str(b.folder), row_b])),
        "n_samples": len(common),
        "n_groups": len(np.unique(groups)),
    }


def _answers(run: StoredRun, row: str | None, by_name: bool) -> dict[Any, tuple[np.ndarray, int]]:
    """For each tested sample with its class: how often each repeat was right, and its group."""
    samples, codes = (run.scores[n].ravel().astype(int) - 1 for n in ("samples", "labels"))
    if row is None and run.record:
        right = run.record["right"].astype(float)
    else:
        right = (winners(_scores_of(run, row)) == codes)[:, np.newaxis].astype(float)
    groups = (
        run.record["groups"].ravel().astype(int) if run.record else np.arange(samples.max() + 1)
    )
    names, classes = run.names("paths") if by_name else range(len(groups)), run.names("classes")
    tested, firsts, numbers = np.unique(samples, return_index=True, return_inverse=True)
    sums = np.zeros((len(tested), right.shape[1]))
    np.add.at(sums, numbers, right / np.bincount(numbers)[numbers, np.newaxis])
    return {
        (names[sample], classes[code]): (each, groups[sample])
        for sample, code, each in zip(tested, codes[firsts], sums, strict=True)
    }


def _scores_of(run: StoredRun, row: str | None) -> np.ndarray:
    if row is None:
        return run.scores["scores"]
    known = dict(
        zip(run.names("methods"), np.atleast_3d(run.scores["methodScores"]).T, strict=True)
    )
    if run.record:
        members = np.atleast_3d(run.record["memberScores"]).T
        known |= dict(zip(run.names("members"), members, strict=True))
    if row not in known:
        raise InputError(f"{run.folder} has no method '{row}'. It has: {', '.join(known)}.")
    return known[row].T
