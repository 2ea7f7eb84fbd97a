"""Carry a plan out in a run folder, going on from whatever is already there."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from nanni_port.experiment.methods import ENSEMBLE
from nanni_port.experiment.plan import Plan
from nanni_port.experiment.pooling import pooled_results
from nanni_port.experiment.report import report
from nanni_port.experiment.results import Results
from nanni_port.io.tables import save_csv
from nanni_port.model.executor import execute
from nanni_port.store.earlier import publish
from nanni_port.store.run_folder import (
    EVALUATION,
    RECORD,
    REPORT,
    RESULTS,
    SCORES,
    claimed,
    read_json,
    write_json,
    write_text,
)
from nanni_port.store.stages import JOBS, STAGES, FolderStore

PREDICTIONS = "predictions.csv"
NAMES = (RESULTS, REPORT, SCORES, PREDICTIONS, RECORD, JOBS, STAGES)


def with_finished_folds(plan: Plan, store: FolderStore) -> Plan:
    """The plan, with the folds that its folder last reported if their jobs are this plan's too."""
    if not (plan.only_folds and (store.folder / RESULTS).is_file()):
        return plan
    reported = {job["fold"] for job in read_json(store.folder / RESULTS).get("jobs", ())}
    others = reported & set(range(1, len(plan.protocol.splits) + 1)) - set(plan.only_folds)
    if not others:
        return plan
    jobs = replace(plan, only_folds=sorted(others)).jobs(store)
    others -= {job.label["fold"] for job in jobs if not store.has_job(job.key)}
    return replace(plan, only_folds=[*plan.only_folds, *others])


def run(
    plan: Plan,
    store: FolderStore,
    device: str = "auto",
    scheduler: str | None = None,
    headline: str = ENSEMBLE,
    additions: Callable[[Results], dict[str, Any]] = lambda results: {},
) -> tuple[dict[str, Any], str | None]:
    """Run the jobs that are not done, and write the results.

    ``additions`` gives further entries for ``results.json``. The result is that summary, and a line
    that says where earlier results were kept, if there were any.
    """
    with claimed(store.folder, EVALUATION, NAMES):
        outcomes = execute(plan.jobs(store), store, device, scheduler)
        results = pooled_results(plan, outcomes, headline)
        summary = results.summary | additions(results)
        return summary, write_results(store.folder, results, summary)


def write_results(folder: Path, results: Results, summary: dict[str, Any]) -> str | None:
    """Write the files of a claimed run folder. The result says where earlier ones were kept."""
    from nanni_port.io.mat import write_mat

    writers = {
        SCORES: lambda path: write_mat(path, results.variables),
        RECORD: lambda path: write_mat(path, results.record),
        PREDICTIONS: lambda path: save_csv(path, *results.table()),
        REPORT: lambda path: write_text(path, report(results, summary)),
        RESULTS: lambda path: write_json(path, summary),
    }
    return publish(folder, writers)
