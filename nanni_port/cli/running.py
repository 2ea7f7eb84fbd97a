"""What ``demo``, ``evaluate`` and ``reproduce`` share: announce a plan, run it, show the result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from nanni_port.cli.console import duration, note, percent, print_table, say, warn
from nanni_port.cli.options import command_line
from nanni_port.errors import InputError, import_extra
from nanni_port.progress import stage

if TYPE_CHECKING:
    from nanni_port.experiment.plan import Plan
    from nanni_port.model.cost import Workload
    from nanni_port.model.member import Member
    from nanni_port.model.recipe import Recipe

_WORTH_TIMING = 100  # iterations; a shorter run would end about as soon as its estimate
_SAMPLES_WORTH_TIMING = 3000  # summed over members, where the samples set the iterations
_PICTURE_BYTES = 20 * 4 * 64 * 64 * 4  # the most, for each job and channel


@dataclass(frozen=True)
class Running:
    out: Annotated[Path, Option(metavar="DIR", help="The run folder. A stopped run goes on in it.")]
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="A Dask scheduler to run the jobs on.")
    ] = None
    dry_run: Annotated[
        bool, Option("--dry-run", help="List the jobs, time and disk needed; run nothing.")
    ] = False
    only_folds: Annotated[
        str | None, Option(metavar="N,N", help="Run these folds alone, counted from 1.")
    ] = None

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

    def carry_out(
        self,
        plan: "Plan",
        device: str,
        additions: Callable[[dict[str, Any]], dict[str, Any]] = lambda summary: {},
        **how: Any,
    ) -> dict[str, Any] | None:
        """The summary of the results, with ``additions`` to it; None for a dry run."""
        from nanni_port.engine.devices import resolve_device
        from nanni_port.experiment.jobs import is_done
        from nanni_port.experiment.run import run
        from nanni_port.model.fitting import check_members

        plan = replace(plan, only_folds=self.folds)
        jobs = plan.jobs(self.out)
        waiting = [job for job in jobs if not is_done(self.out, job)]
        workload = plan.workload(resolve_device("auto" if self.scheduler else device))
        for line in plan.protocol.notes:
            note(line)
        if self.dry_run:
            listed = [(job.fold, job.member, job not in waiting) for job in jobs]
            print_forecast(f"{plan.description}; {plan.recipe}", listed, workload)
            return None

        note(f"{plan.description}; {plan.recipe}.\n{len(waiting)} of {len(jobs)} jobs to run.")
        if waiting and not self.scheduler:
            members = [job.member for job in waiting]
            check_members(members, workload.channels, workload.device)
            announce_time(plan.recipe, members, workload)

        def recorded(summary: dict[str, Any]) -> dict[str, Any]:
            return {"command": command_line.get()} | additions(summary)

        summary, kept = run(plan, self.out, device, self.scheduler, additions=recorded, **how)
        print_summary(summary, self.out, kept)
        return summary


def announce_time(recipe: "Recipe", members: Sequence["Member"], workload: "Workload") -> None:
    """Say how long ``members`` will take, one after another, if that is long."""
    from nanni_port.model.fitting import costs_of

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
    title: str, jobs: Sequence[tuple[int, "Member", bool]], workload: "Workload"
) -> None:
    """A dry run, printed as it is timed. Each job is its fold, its member, and if it is done."""
    from nanni_port.model.fitting import costs_of

    waiting = [member for _, member, is_done in jobs if not is_done]
    say(f"{title}.\n{len(waiting)} of {len(jobs)} jobs to run.\n")
    names, costs = [f"fold {fold}, {member}" for fold, member, _ in jobs], []
    width, coming = max(map(len, names)), iter(costs_of(waiting, workload))
    for name, (_, _, is_done) in zip(names, jobs, strict=True):
        if not is_done:
            costs.append(next(coming))
        say(f"{name:{width}}  {'done' if is_done else duration(costs[-1].seconds)}")
    seconds = sum(cost.seconds for cost in costs)
    samples = workload.train + workload.test
    kept = len(jobs) * (14 * samples * workload.classes + workload.channels * _PICTURE_BYTES)
    # A new checkpoint is written beside the old one.
    passing = 2 * max((cost.checkpoint_bytes for cost in costs), default=0)
    say(f"\n{_estimate(seconds, workload)}")
    say(f"Disk: {kept / 1e6:,.0f} MB, and up to {passing / 1e6:,.0f} MB for each running job.")


def print_summary(summary: dict[str, Any], folder: Path, kept: str | None) -> None:
    """A run's results, and the line that says where earlier ones are ``kept``."""
    from nanni_port.model.recipe import describe_recipe
    from nanni_port.store.run_folder import REPORT

    def cells(name: str, m: dict[str, Any]) -> list[str]:
        interval = " to ".join(map(percent, m["interval"]))
        return [
            name,
            percent(m["accuracy"]),
            interval,
            percent(m["balanced_accuracy"]),
            area(m["auc"]),
        ]

    rows = (cells(*method) for method in summary["methods"].items())
    print_table(["method", "accuracy %", "95% interval", "balanced %", "AUC"], rows)
    accuracy, balanced, majority = (
        percent(summary[name]) for name in ("accuracy", "balanced_accuracy", "majority_share")
    )
    recipe = describe_recipe(summary["preset"], summary["overrides"])
    say(
        f"\nAccuracy {accuracy}% (balanced {balanced}%; the majority class is {majority}%): "
        f"{summary['headline']}, {recipe}."
    )
    for message in summary["warnings"]:
        warn(message)
    if kept:
        note(kept)
    note(f"Report: {folder / REPORT}")


def area(auc: float | None) -> str:
    return "-" if auc is None else f"{auc:.3f}"


def _estimate(seconds: float, workload: "Workload") -> str:
    from nanni_port.engine.devices import device_name
    from nanni_port.model.cost import time_range

    low, high = map(duration, time_range(seconds))
    return f"Estimated time: {low} to {high} on this machine ({device_name(workload.device)})."
