"""What ``demo``, ``evaluate`` and ``reproduce`` share: announce a plan, run it, show the result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from nanni_port.cli.console import note, percent, print_table, say, warn
from nanni_port.cli.options import Scheduler, command_line
from nanni_port.errors import InputError, import_extra
from nanni_port.progress import duration, stage

if TYPE_CHECKING:
    from nanni_port.experiment.plan import Plan
    from nanni_port.experiment.results import Results
    from nanni_port.model.cost import Workload
    from nanni_port.model.jobs import Job
    from nanni_port.model.members import Member
    from nanni_port.model.recipe import Recipe
    from nanni_port.store.stages import FolderStore

_TRAINED = "trained"
_WORTH_TIMING = 100  # iterations; a shorter run would end about as soon as its estimate
_SAMPLES_WORTH_TIMING = 3000  # summed over members, where the samples set the iterations
_PICTURE_BYTES = 20 * 4 * 64 * 64 * 4  # the most, for each job and channel


@dataclass(frozen=True)
class Running:
    out: Annotated[Path, Option(metavar="DIR", help="The run folder. A stopped run goes on in it.")]
    scheduler: Scheduler = None
    dry_run: Annotated[
        bool, Option("--dry-run", help="List the jobs, time and disk needed; run nothing.")
    ] = False
    only_folds: Annotated[
        str | None, Option(metavar="N,N", help="Run these folds alone, counted from 1.")
    ] = None
    repeats: Annotated[
        int, Option(min=1, metavar="N", help="Train so many times on the same folds.")
    ] = 1
    keep_gb: Annotated[
        float,
        Option(
            min=0, metavar="GB", help="Disk for networks and spaces that a later run can reuse."
        ),
    ] = 2.0

    @property
    def store(self) -> "FolderStore":
        from nanni_port.store.stages import FolderStore

        return FolderStore(self.out.absolute(), self.keep_gb)

    @property
    def folds(self) -> list[int]:
        """Those of ``--only-folds``; none if it was not given."""
        words = (self.only_folds or "").replace(",", " ").split()
        if not all(word.isdecimal() and int(word) for word in words):
            raise InputError(f"--only-folds takes numbers from 1; got {self.only_folds!r}.")
        return list(map(int, words))

    def check(self) -> None:
        """Refuse now what would be refused after reading the data."""
        from nanni_port.experiment.run import NAMES
        from nanni_port.store.run_folder import EVALUATION, check_claimable

        check_claimable(self.out, EVALUATION, NAMES)
        if self.scheduler:
            import_extra("distributed", "cluster")

    def planned(self, plan: "Plan") -> "Plan":
        """The plan for these folds and repeats, with the folds that the folder has done."""
        from nanni_port.experiment.run import with_finished_folds

        plan = replace(plan, only_folds=self.folds, repeats=self.repeats)
        return with_finished_folds(plan, self.store)

    def carry_out(
        self,
        plan: "Plan",
        device: str,
        source: dict[str, Any],
        additions: Callable[["Results"], dict[str, Any]] = lambda results: {},
        **how: Any,
    ) -> dict[str, Any] | None:
        """The summary of the results, with ``additions`` to it; None for a dry run.

        ``source`` says how to read the data again.
        """
        from nanni_port.engine.devices import resolve_device
        from nanni_port.experiment.run import run

        store = self.store
        jobs = plan.jobs(store)
        waiting = [job for job in jobs if not store.has_job(job.key)]
        workload = plan.workload(resolve_device("auto" if self.scheduler else device))
        for line in [*plan.protocol.findings, *plan.protocol.notes]:
            note(line)
        if self.dry_run:
            listed = [(str(job), job.member, _state(job, store)) for job in jobs]
            print_forecast(f"{plan.description}; {plan.recipe}", listed, workload, self.keep_gb)
            return None

        note(f"{plan.description}; {plan.recipe}.\n{len(waiting)} of {len(jobs)} jobs to run.")
        if not self.scheduler:
            announce_work(plan.recipe, waiting, store, workload)

        def recorded(results: "Results") -> dict[str, Any]:
            return {"command": command_line.get(), "source": source} | additions(results)

        summary, kept = run(plan, store, device, self.scheduler, additions=recorded, **how)
        print_summary(summary, self.out, kept)
        return summary


def announce_work(
    recipe: "Recipe", jobs: Sequence["Job"], store: "FolderStore", workload: "Workload"
) -> None:
    """Try the members that are to be trained, and say how long they will take."""
    from nanni_port.model.executor import check_members

    members = [job.member for job in jobs if not _state(job, store)]
    if kept := sum(_state(job, store) == _TRAINED for job in jobs):
        note(f"{kept} of them train nothing: their networks or spaces were kept.")
    check_members(members, workload)
    if members:
        announce_time(recipe, members, workload)


def _state(job: "Job", store: "FolderStore") -> str | None:
    """How far a job has come, unless it has still to be trained."""
    if store.has_job(job.key):
        return "done"
    keys = ((job.network_key(run), job.space_key(run)) for run in job.runs)
    return _TRAINED if all(any(map(store.has_stage, each)) for each in keys) else None


def announce_time(recipe: "Recipe", members: Sequence["Member"], workload: "Workload") -> None:
    """Say how long ``members`` will take, one after another, if that is long."""
    from nanni_port.model.executor import costs_of

    if recipe.iterations is None:
        is_long = workload.train * len(members) >= _SAMPLES_WORTH_TIMING
    else:
        is_long = recipe.iterations >= _WORTH_TIMING
    if (recipe.networks and is_long) or (recipe.cnns and recipe.epochs > 2):
        seconds = 0.0
        with stage("Timing", len(members)) as advance:
            for cost in costs_of(members, workload):
                seconds += cost.seconds
                advance(1)
        note(_estimate(seconds, workload))


def print_forecast(
    title: str,
    jobs: Sequence[tuple[str, "Member", str | None]],
    workload: "Workload",
    keep_gb: float,
) -> None:
    """A dry run, printed as it is timed. Each job is its name, its member, and its `_state`."""
    from nanni_port.model.executor import costs_of

    say(f"{title}.\n{sum(state != 'done' for *_, state in jobs)} of {len(jobs)} jobs to run.\n")
    width, costs = max(len(name) for name, *_ in jobs), []
    coming = iter(costs_of([member for _, member, state in jobs if not state], workload))
    for name, _, state in jobs:
        if not state:
            costs.append(next(coming))
        say(f"{name:{width}}  {state or duration(costs[-1].seconds)}")
    say(f"\n{_estimate(sum(cost.seconds for cost in costs), workload)}")
    samples, runs = workload.train + workload.test, 1 + workload.calibration[0]
    results = len(jobs) * (14 * samples * workload.classes + workload.channels * _PICTURE_BYTES)
    widths = {member: member.width(workload) for member in {member for _, member, _ in jobs}}
    stages = runs * sum(4 * samples * widths[member] for _, member, _ in jobs)
    stages += runs * sum(cost.network_bytes for cost in costs)
    # A checkpoint has Adam's two averages too, and a new one is written beside the old.
    passing = 6 * max((cost.network_bytes for cost in costs), default=0)
    say(
        f"Disk: {results / 1e6:,.0f} MB of results, and up to {passing / 1e6:,.0f} MB for each "
        f"running job. Of {stages / 1e6:,.0f} MB of networks and spaces, up to {keep_gb:g} GB are "
        "kept (--keep-gb)."
    )


def print_summary(summary: dict[str, Any], folder: Path, kept: str | None) -> None:
    """A run's results, and the line that says where earlier ones are ``kept``."""
    from nanni_port.data.labels import some
    from nanni_port.model.recipe import describe_recipe
    from nanni_port.store.run_folder import REPORT

    def cells(name: str, m: dict[str, Any]) -> list[str]:
        return [
            name,
            percent(m["accuracy"]),
            between(m["interval"]),
            percent(m["balanced_accuracy"]),
            area(m["auc"]),
        ]

    rows = (cells(*method) for method in summary["methods"].items())
    print_table(["method", "accuracy %", "95% interval", "balanced %", "AUC"], rows)
    accuracy, balanced, majority = (
        percent(summary[name]) for name in ("accuracy", "balanced_accuracy", "majority_share")
    )
    recipe = describe_recipe(summary["preset"], summary["overrides"])
    over = f", over {summary['n_groups']:,} groups" if summary["n_groups"] else ""
    say(
        f"\nAccuracy {accuracy}% (balanced {balanced}%; the majority class is {majority}%), "
        f"95% interval {between(summary['interval'])}{over}: {summary['headline']}, {recipe}."
    )
    for line in summary["findings"]:
        say(line)
    if verdicts := summary["group_verdicts"]:
        say(
            f"With one verdict for each group, {percent(verdicts['accuracy'])}% are right "
            f"({between(verdicts['interval'])})."
        )
    if repeats := summary["repeats"]:
        say(
            f"That is the first of {len(repeats['accuracies'])} trainings: "
            f"{', '.join(map(percent, repeats['accuracies']))}. Their mean is "
            f"{percent(repeats['mean'])}% ({between(repeats['interval'])}). The standard deviation "
            f"is {percent(repeats['training_sd'])} points by training, and "
            f"{percent(repeats['sampling_sd'])} by sampling."
        )
    if count := summary["n_unfamiliar"]:
        say(f"{count:,} of {summary['n_tested']:,} tested samples are unfamiliar.")
    recalls = zip(summary["classes"], summary["per_class"], strict=True)
    if missed := [name for name, each in recalls if each["recall"] == 0]:
        warn(
            f"No sample of {some(missed)} was found. --class-weight balanced may help a rare class."
        )
    for message in summary["warnings"]:
        warn(message)
    if kept:
        note(kept)
    note(f"Report: {folder / REPORT}")


def between(ends: Sequence[float]) -> str:
    return " to ".join(map(percent, ends))


def area(auc: float | None) -> str:
    return "-" if auc is None else f"{auc:.3f}"


def _estimate(seconds: float, workload: "Workload") -> str:
    from nanni_port.engine.devices import device_name
    from nanni_port.model.cost import time_range

    low, high = map(duration, time_range(seconds))
    return f"Estimated time: {low} to {high} on this machine ({device_name(workload.device)})."
