"""The outcomes of all jobs, fused within each fold and pooled over the folds."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from nanni_port.engine.portable import REVISION
from nanni_port.engine.provenance import MIXED, short_digest, source, versions
from nanni_port.experiment.methods import methods_of
from nanni_port.experiment.plan import Plan
from nanni_port.experiment.results import Results, SpaceView, pixel_digests
from nanni_port.model.fusion import Fusion
from nanni_port.model.jobs import Job, Outcome
from nanni_port.model.members.base import Member, convergence_warning


def pooled_results(plan: Plan, outcomes: dict[Job, Outcome], headline: str) -> Results:
    """Everything that is fitted here is fitted on a fold's training samples."""
    found = {(*_place(job), str(job.member)): outcome for job, outcome in outcomes.items()}
    tests = [test for _, test in plan.splits.values()]
    order = np.concatenate(tests).argsort(kind="stable")

    def pooled(of_each_fold: Sequence[np.ndarray]) -> np.ndarray:
        return np.concatenate(of_each_fold)[order]

    def fused(members: list[Member], fold: int, repeat: int = 1) -> tuple[Fusion, np.ndarray]:
        own = {member: found[fold, repeat, str(member)] for member in members}
        fusion = plan.fits[fold, repeat].fusion(own)
        return fusion, fusion([each.arrays["test_scores"] for each in own.values()])

    def of_folds(member: Member, name: str) -> list[Any]:
        return [found[fold, 1, str(member)].arrays.get(name) for fold in plan.splits]

    methods = methods_of(plan.members)
    sums = {name: [fused(methods[name], fold) for fold in plan.splits] for name in methods}
    far, probabilities, nearest, weights = [], [], [], dict[Any, float]()
    for fold, (fusion, scores) in zip(plan.splits, sums[headline], strict=True):
        fit, own = plan.fits[fold, 1], [found[fold, 1, str(m)].arrays for m in methods[headline]]
        assert fit.test
        far.append(
            fit.novelty(fit.test.textures(), [each.get("novelty", np.empty(0)) for each in own])
        )
        probabilities.append(fusion.probabilities(scores, far[-1]))
        # Neighbours come from the member that counts most. Jobs of format 1 have none.
        rows = own[fusion.weights.argmax()].get("nearest", np.full(scores.shape, -1))
        is_shared = fit.data.views is plan.views
        nearest.append(rows if is_shared else np.where(rows < 0, -1, plan.splits[fold][0][rows]))
        names = ((fold, 1, str(member)) for member in methods[headline])
        weights |= dict(zip(names, fusion.weights.tolist(), strict=True))
    return Results(
        classes=plan.data.classes,
        names=plan.data.names,
        labels=plan.codes,
        groups=plan.data.groups,
        merged_groups=plan.copies.linked_with(plan.data.groups),
        splits=plan.protocol.splits,
        pictures=plan.reading.pixels.__getitem__,
        pixel_digests=pixel_digests(plan.reading.pixels),
        samples=pooled(tests),
        folds=pooled([np.full(len(test), fold) for fold, (_, test) in plan.splits.items()]),
        scores={name: pooled([scores for _, scores in each]) for name, each in sums.items()},
        members={str(m): pooled(of_folds(m, "test_scores")) for m in plan.members},
        repeats=[
            pooled([fused(methods[headline], fold, repeat)[1] for fold in plan.splits])
            for repeat in range(2, plan.repeats + 1)
        ],
        headline=headline,
        probabilities=pooled(probabilities),
        unfamiliarity=pooled(far),
        facts=_facts(plan, outcomes, weights),
        losses=[
            (job.member.row, each.arrays.get("losses", np.empty(0)))
            for job, each in outcomes.items()
        ],
        nearest=pooled(nearest),
        space=_first_space(outcomes),
    )


def folds_digest(plan: Plan) -> str:
    return short_digest(
        *(np.r_[rows, -1].astype("<i8") for each in plan.protocol.splits for rows in each)
    )


def _place(job: Job) -> tuple[int, int]:
    return job.label["fold"], job.label.get("repeat", 1)


def _first_space(outcomes: dict[Job, Outcome]) -> SpaceView | None:
    for job, (arrays, _) in outcomes.items():
        if "map" in arrays and job.test:
            return SpaceView(str(job), arrays["map"], job.test.truth, arrays["pictures"])
    return None


def _facts(plan: Plan, outcomes: dict[Job, Outcome], weights: dict[Any, float]) -> dict[str, Any]:
    machines: list[dict[str, Any]] = []

    def numbered(machine: dict[str, Any]) -> int:
        if machine not in machines:
            machines.append(machine)
        return machines.index(machine)

    jobs: list[dict[str, Any]] = []
    for job, (_, notes) in outcomes.items():
        stages = notes.get("stages") or {"job": [notes.get("machine", {})]}  # formats 1 and 2
        jobs.append(
            job.label
            | {"member": str(job.member), "weight": weights.get((*_place(job), str(job.member)))}
            | {name: notes[name] for name in ("seeds", "fault", "seconds")}
            | {"device": notes.get("device") or stages["head"][0]["device"]}
            | {name: notes.get(name) for name in ("arithmetic", "digests")}
            | {"stages": {name: list(map(numbered, each)) for name, each in stages.items()}}
        )
    revisions = [notes.get("arithmetic", MIXED) for _, notes in outcomes.values()]
    warnings = [
        message
        for job, (_, notes) in outcomes.items()
        if (message := convergence_warning(f"In {job}", notes))
    ]
    is_current = [
        each.get("versions") == versions() and each.get("code") == source()["code"]
        for each in machines
    ]
    if earlier := sum(
        not all(is_current[n] for each in job["stages"].values() for n in each) for job in jobs
    ):
        warnings.append(
            f"{earlier} of the {len(jobs)} jobs were computed or begun earlier, by other code or "
            "other libraries, and were not computed again. `nanni verify` does that."
        )
    theirs = [each.get("versions", {}) for each in machines]
    return {
        "preset": plan.recipe.preset,
        "overrides": plan.recipe.overrides,
        "protocol": plan.description,
        "n_left_out": plan.protocol.left_out,
        "notes": plan.protocol.notes,
        "findings": plan.protocol.findings,
        "warnings": warnings,
        "settings": plan.recipe.settings,
        "spectrogram": asdict(plan.reading.format.spectrogram),
        "data_sha256": plan.data_key,
        "folds_digest": folds_digest(plan),
        "arithmetic": REVISION if set(revisions) == {REVISION} else None,
        "jobs": jobs,
        "machines": machines,
        # Of what computed the jobs; null where that is unknown, or differs between them.
        "versions": {
            name: found.pop() if len(found := {each.get(name) for each in theirs}) == 1 else None
            for name in versions()
        },
    }
