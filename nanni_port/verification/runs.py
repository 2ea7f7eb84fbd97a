"""Verify a run folder, or a record that ships with the project."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from nanni_port.data.labels import some
from nanni_port.errors import InputError
from nanni_port.experiment import measures
from nanni_port.experiment.demo import demo_patches
from nanni_port.experiment.plan import Plan
from nanni_port.experiment.pooling import folds_digest, pooled_results
from nanni_port.experiment.results import Results, pixel_digests
from nanni_port.experiment.significance import paired_test
from nanni_port.experiment.source import Source, located
from nanni_port.experiment.stored_run import StoredRun
from nanni_port.experiment.testing import results_of_model
from nanni_port.io.dataset import Dataset, read_dataset
from nanni_port.model.ensemble import Ensemble
from nanni_port.model.fusion import winners
from nanni_port.model.stored_recipe import stored_recipe
from nanni_port.published.datasets import SETS
from nanni_port.verification.checks import CLOSE, DIFFERS, NOT_CHECKED, Check, bounded, judged
from nanni_port.verification.replay import Replay

# How far the scores of fixed weights may move on another machine, and with bfloat16.
SCORE_BOUND, SCORE_BOUND_BFLOAT16 = 2e-3, 0.2
_ROUNDING = 1e-6  # of a fusion, which uses BLAS
_LEAST_P = 0.001  # below it, a network that trained elsewhere is not as accurate as recorded


def recounted(run: StoredRun) -> Iterator[Check]:
    """Whether each figure follows from the scores."""
    saved, names = run.scores, run.names("methods")
    labels, found = saved["labels"].ravel().astype(int) - 1, {}
    if "answers" in saved:
        method, true, predicted = saved["answers"].T
        for number, name in enumerate(names, 1):
            found[name] = {"accuracy": np.mean((true == predicted)[method == number])}
    else:
        for name, scores in zip(names, np.atleast_3d(saved["methodScores"]).T, strict=True):
            area = measures.auc(scores.T, labels)
            found[name] = {"accuracy": measures.accuracy(scores.T, labels), "auc": area and area[0]}
    found["the headline"] = {"accuracy": measures.accuracy(saved["scores"], labels)}
    faults = [
        f"{name} has {measure} {stated[measure]}, and its scores give {value}"
        for name, stated in (run.summary["methods"] | {"the headline": run.summary}).items()
        for measure, value in found.get(name, {"accuracy": np.nan}).items()
        if stated.get(measure) is not None and not np.isclose(stated[measure], value or 0, 0, 1e-12)
    ]
    detail = f"{len(run.summary['methods'])} methods, recounted from their scores"
    yield judged("figures", "results.json", some(faults, 1), detail)


def replayed(
    run: StoredRun, data: Path | None, device: torch.device, code: dict[str, Any]
) -> Iterator[Check]:
    """Compute the run again, stage by stage. ``code`` has the options that name the user's own."""
    summary, source = run.summary, Source.from_json(run.summary["source"])
    if source.model:
        yield from _tested_again(run, source, data, device, code)
        return
    recipe = stored_recipe(summary["settings"], summary["overrides"], **code)
    if source.published and data:
        dataset = SETS[source.published].read(data, source.options, recipe.seed)
    else:
        dataset = read_dataset(data, source.options) if data else demo_patches()
    yield _same_files(run, dataset)
    names = run.names("members")
    members = [member for member in recipe.members if str(member) in names]
    if list(map(str, members)) != names:
        raise InputError(f"The run's members are {some(names)}. Supply them as in training.")
    plan = Plan.checked(recipe, members, dataset, source.folds, bool(source.published))
    yield _same_pixels(run, dataset, pixel_digests(plan.reading.pixels))
    moved = folds_digest(plan) != summary["folds_digest"]
    yield judged("folds", "all", "the samples are split otherwise" * moved, summary["protocol"])

    records = summary["jobs"]
    repeats = max(job.get("repeat", 1) for job in records)
    plan = replace(plan, only_folds=[job["fold"] for job in records], repeats=repeats)
    replays = []
    for job, recorded, losses in zip(plan.jobs(), records, run.record["losses"], strict=True):
        numbers = [n for stage in recorded["stages"].values() for n in stage]
        machines = [summary["machines"][n] for n in numbers]
        if "job" in recorded["stages"] or not all(machines):
            raise InputError(f"An earlier release computed {job}. Run it again in a new folder.")
        replays.append(Replay(job, recorded, losses[~np.isnan(losses)], machines, device))
    for replay in replays:
        yield from _with_effect(run, replay)
    outcomes = {replay.job: replay.outcome for replay in replays if replay.outcome}
    results = pooled_results(plan, outcomes, summary["headline"])
    if all(replay.is_exact for replay in replays):
        yield from _same_fusion(run, results, _ROUNDING)
    else:
        yield _as_accurate(run, results)


def _same_files(run: StoredRun, dataset: Dataset) -> Check:
    """Labels and order count. Names do not, but they tell what has changed."""
    classes, names = run.names("classes"), run.names("paths")
    labels = [classes[int(n) - 1] for n in run.record["labels"].ravel()]
    now = dataset.labels.astype(str).tolist()
    before, after = (
        dict(zip(names, labels, strict=True)),
        dict(zip(dataset.names, now, strict=True)),
    )
    lists = {
        "missing": [name for name in before if name not in after],
        "new": [name for name in after if name not in before],
        "relabelled": [name for name in after if before.get(name, after[name]) != after[name]],
    }
    fault = "; ".join(
        f"{len(each):,} {what}: {some(each, 3)}" for what, each in lists.items() if each
    )
    fault = (fault or "they are in another order") if now != labels else ""
    return judged("samples", "labels", fault, f"{len(names):,} samples")


def _same_pixels(run: StoredRun, dataset: Dataset, digests: np.ndarray) -> Check:
    rows = np.flatnonzero(digests != run.record["pixelDigests"].ravel())
    fault = f"{len(rows):,} of {len(digests):,} differ: {some([dataset.names[i] for i in rows], 3)}"
    return judged("samples", "pixels", fault * bool(len(rows)))


def _with_effect(run: StoredRun, replay: Replay) -> Iterator[Check]:
    """A job's checks. A digest cannot tell by how much a stage differs, so the scores do."""
    job = replay.job

    def moved() -> tuple[float, int] | None:
        if not replay.outcome or job.label.get("repeat", 1) > 1:
            return None
        number = run.names("members").index(str(job.member))
        rows = run.scores["folds"].ravel() == job.label["fold"]
        then = np.atleast_3d(run.record["memberScores"])[rows, :, number]
        now = replay.outcome.arrays["test_scores"][np.argsort(job.test.rows, kind="stable")]  # type: ignore[union-attr]
        return float(np.abs(now - then).max()), int(np.sum(winners(now) != winners(then)))

    for check in replay.checks():
        if check.verdict == DIFFERS and (effect := moved()):
            said = f"the member's scores move by up to {effect[0]:.3g}, and {effect[1]} labels"
            check = check._replace(detail=f"{check.detail}; {said}")
        yield check
    if not (replay.is_exact or job.member.trains) and (effect := moved()):
        is_coarse = getattr(job.member, "precision", None) in ("auto", "bfloat16")
        bound = SCORE_BOUND_BFLOAT16 if is_coarse else SCORE_BOUND
        yield bounded("scores", str(job), "a score", effect[0], bound)


def _same_fusion(run: StoredRun, results: Results, bound: float) -> Iterator[Check]:
    now = results.variables | results.record
    for what, name, saved in (
        ("a fused score", "methodScores", run.scores),
        ("a probability", "probabilities", run.record),
    ):
        then = np.nan_to_num(np.atleast_3d(saved[name]), nan=-1)
        ours = np.nan_to_num(np.atleast_3d(now[name]), nan=-1)
        gap = np.abs(ours - then).max() if ours.shape == then.shape else np.inf
        yield bounded("fusion", "all", what, gap, bound)


def _as_accurate(run: StoredRun, results: Results) -> Check:
    if len(results.codes) != len(run.record["right"]):
        return Check("fusion", "all", NOT_CHECKED, "other samples were tested")
    test = paired_test(results.right, run.record["right"].T, results.units)
    detail = f"accuracy moved by {100 * test['difference']:+z.2f} points (p = {test['p']:.2g})"
    return Check("fusion", "all", CLOSE if test["p"] >= _LEAST_P else DIFFERS, detail)


def _tested_again(
    run: StoredRun, source: Source, data: Path | None, device: torch.device, code: dict[str, Any]
) -> Iterator[Check]:
    """A run of ``nanni test``."""
    if not (data and (path := located(source.model, run.folder))):
        raise InputError(f"The model that this run tested is no longer at {source.model[0]}.")
    model = Ensemble.load(path, str(device), code.get("networks"), code.get("members"))
    dataset = read_dataset(data, source.options).test_part()
    yield _same_files(run, dataset)
    results = results_of_model(model, dataset)
    yield _same_pixels(run, dataset, results.pixel_digests)
    is_coarse = any(fitted.precision in ("auto", "bfloat16") for fitted in model.members)
    bound = len(model.members) * (SCORE_BOUND_BFLOAT16 if is_coarse else SCORE_BOUND)
    yield next(_same_fusion(run, results, bound))._replace(stage="scores")
