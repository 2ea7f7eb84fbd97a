"""The outcomes of all jobs, fused within each fold and pooled over the folds."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from nanni_port.engine.portable import REVISION
from nanni_port.engine.provenance import MIXED
from nanni_port.experiment.jobs import Outcome
from nanni_port.experiment.methods import methods_of
from nanni_port.experiment.plan import Job, Plan
from nanni_port.experiment.results import Results, SpaceView
from nanni_port.model.familiarity import Familiarity
from nanni_port.model.fusion import Fusion
from nanni_port.model.member import PROVENANCE, Member, convergence_warning
from nanni_port.model.views import Part, TrainingSet


def pooled_results(plan: Plan, outcomes: dict[Job, Outcome], headline: str) -> Results:
    """Everything that is fitted here is fitted on a fold's training samples."""
    arrays = {(job.fold, job.member): outcome.arrays for job, outcome in outcomes.items()}
    tests = [test for _, test in plan.splits.values()]
    order = np.concatenate(tests).argsort(kind="stable")

    def pooled(of_each_fold: Sequence[np.ndarray]) -> np.ndarray:
        return np.concatenate(of_each_fold)[order]

    def fused(fold: int, members: list[Member]) -> tuple[Fusion, np.ndarray]:
        records = [arrays[fold, member] for member in members]
        fusion = plan.recipe.fuse(members, records, plan.codes[plan.splits[fold][0]])
        return fusion, fusion([record["test_scores"] for record in records])

    def unfamiliarity(fold: int) -> np.ndarray:
        (train, test), none = plan.splits[fold], np.empty(0)
        data, unseen = TrainingSet(plan.views, plan.codes, train), Part(plan.views, test)
        of_members = [arrays[fold, member].get("remoteness", none) for member in plan.members]
        return Familiarity.fit(data.statistics(), data.slices)(unseen.statistics(), of_members)

    methods = methods_of(plan.members)
    found = {name: [fused(fold, methods[name]) for fold in plan.splits] for name in methods}
    # Neighbours come from the member that counts most. Jobs of format 1 have none.
    strongest = [methods[headline][fusion.weights.argmax()] for fusion, _ in found[headline]]
    nearest = [arrays[each].get("nearest") for each in zip(plan.splits, strongest, strict=True)]
    known = [each for each in nearest if each is not None]
    weights = {
        (fold, member): weight
        for fold, (fusion, _) in zip(plan.splits, found[headline], strict=True)
        for member, weight in zip(methods[headline], fusion.weights.tolist(), strict=True)
    }
    return Results(
        classes=plan.data.classes,
        names=plan.data.names,
        pictures=plan.pixels.__getitem__,
        samples=pooled(tests),
        folds=pooled([np.full(len(test), fold) for fold, (_, test) in plan.splits.items()]),
        codes=plan.codes[pooled(tests)],
        scores={name: pooled([scores for _, scores in each]) for name, each in found.items()},
        headline=headline,
        probabilities=pooled([fusion.probabilities(scores) for fusion, scores in found[headline]]),
        unfamiliarity=pooled([unfamiliarity(fold) for fold in plan.splits]),
        facts=_facts(plan, outcomes, weights),
        losses=[
            (job.member.row, each.arrays.get("losses", np.empty(0)))
            for job, each in outcomes.items()
        ],
        nearest=pooled(known) if len(known) == len(nearest) else None,
        space=_first_space(plan, outcomes),
    )


def _first_space(plan: Plan, outcomes: dict[Job, Outcome]) -> SpaceView | None:
    for job, (arrays, _) in outcomes.items():
        if "map" in arrays:
            codes = plan.codes[plan.splits[job.fold][1]]
            return SpaceView(str(job), arrays["map"], codes, arrays["pictures"])
    return None


def _facts(
    plan: Plan, outcomes: dict[Job, Outcome], weights: dict[tuple[int, Member], float]
) -> dict[str, Any]:
    revisions = [notes.get("arithmetic", MIXED) for _, notes in outcomes.values()]
    warnings = [
        message
        for job, (_, notes) in outcomes.items()
        if (message := convergence_warning(f"In fold {job.fold}, {job.member}", notes))
    ]
    if earlier := sum(each not in (None, REVISION) for each in revisions):
        warnings.append(
            f"An earlier release computed or began {earlier} of the {len(outcomes)} jobs. It "
            "rounded otherwise, so a run in a new folder will give other scores."
        )
    return {
        "preset": plan.recipe.preset,
        "overrides": plan.recipe.overrides,
        "protocol": plan.description,
        "n_left_out": plan.protocol.left_out,
        "notes": plan.protocol.notes,
        "warnings": warnings,
        "settings": plan.recipe.settings,
        "spectrogram": asdict(plan.sample_format.spectrogram),
        "data_sha256": plan.data_key,
        "arithmetic": REVISION if set(revisions) == {REVISION} else None,
        "jobs": [
            {"fold": job.fold, "member": str(job.member), "weight": weights.get(job[:2])}
            | {name: notes[name] for name in ("seeds", "fault", "seconds", "device")}
            | {name: notes.get(name) for name in PROVENANCE}
            for job, (_, notes) in outcomes.items()
        ],
    }
