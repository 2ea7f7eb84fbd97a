"""``nanni reproduce omniglot``."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Option

from nanni_port.cli.console import duration, note, percent, print_table, warn
from nanni_port.cli.options import Device, Seed

if TYPE_CHECKING:
    from nanni_port.published.capsule_training import Check

_KIND, _MODEL, _WORK = "Omniglot reproduction", "model.safetensors", "work"


def omniglot(
    out: Annotated[
        Path, Option(metavar="DIR", help="The run folder. A stopped run goes on in it.")
    ],
    path: Annotated[
        Path | None,
        Argument(metavar="PATH", help="Omniglot's folder."),
    ] = None,
    iterations: Annotated[
        int | None,
        Option(min=0, metavar="N", help="Train up to this step at most [default: 50000]."),
    ] = None,
    learning_rate: Annotated[
        float | None, Option(metavar="X", help="Adam's, throughout [default: 1e-5].")
    ] = None,
    mnist: Annotated[
        Path | None,
        Option(
            metavar="CSV",
            exists=True,
            dir_okay=False,
            help="784 pixels and a digit on each line [default: mlxtend's, if installed].",
        ),
    ] = None,
    trials: Annotated[int, Option(min=2, metavar="N", help="Trials for each task.")] = 2000,
    seed: Seed = 0,
    device: Device = "auto",
    dry_run: Annotated[bool, Option("--dry-run", help="Estimate the time; run nothing.")] = False,
) -> None:
    """The capsule chapter: train by its recipe, and score that beside the shipped model.

    Training stops when accuracy on held-out background alphabets has not risen for 5,000 steps.
    With --iterations 0 nothing more is trained: the best weights so far, if any, are scored.
    """
    from nanni_port.engine.devices import device_name, resolve_device
    from nanni_port.model.cost import time_range
    from nanni_port.oneshot.cost import one_shot_seconds
    from nanni_port.oneshot.model import OneShotModel
    from nanni_port.oneshot.omniglot import find_runs, read_characters, read_runs
    from nanni_port.oneshot.scorers import hausdorff_scores
    from nanni_port.oneshot.settings import settings_for
    from nanni_port.published import omniglot as chapter
    from nanni_port.published.capsule_training import StopRule, best_of, train_until_plateau
    from nanni_port.published.records import write_results
    from nanni_port.store.run_folder import RESULTS, SCORES, check_claimable, claimed

    if path is None and not dry_run:
        raise BadParameter("Only --dry-run can do without it.", param_hint="PATH")
    settings = settings_for("paper", iterations, seed=seed, learning_rate=learning_rate)
    rule = StopRule()
    where, names = resolve_device(device), [RESULTS, SCORES, _MODEL, _WORK]
    check_claimable(out, _KIND, names)
    seconds = one_shot_seconds(settings, device)
    overview = (
        f"Up to {settings.iterations} steps of {settings.batch_size} pairs. Estimated time, if all "
        f"are needed: {' to '.join(map(duration, time_range(seconds)))} "
        f"on this machine ({device_name(where)})."
    )
    if not (mnist := mnist or chapter.find_mnist()):
        warn("MNIST is left out. For it, give --mnist or run: pip install mlxtend")
    if dry_run or path is None:
        print(overview)
        return

    background, evaluation = (
        read_characters(path, "background"),
        read_characters(path, "evaluation"),
    )
    differences = chapter.differences(background, evaluation)
    for difference in differences:
        warn(f"This is not all of Omniglot: {difference}.")
    task_sets = [chapter.omniglot_tasks(evaluation, trials, seed)]
    if mnist:
        task_sets.append(chapter.mnist_tasks(mnist, trials, seed))
    if runs := find_runs(path):
        run_images, run_episodes = read_runs(runs)
        task_sets.append(chapter.TaskSet(run_images, {chapter.LAKES_RUNS: run_episodes}))
    else:
        warn(f"Lake's runs are left out: {path} has no all_runs.")

    note(overview)
    with claimed(out, _KIND, names):
        training = train_until_plateau(background, settings, rule, out / _WORK, device, _report)
        models = {chapter.SHIPPED: OneShotModel.load(device=device)}
        if curve := training.curve:
            models = {chapter.RECIPE: OneShotModel.load(training.model, device)} | models
        scores = {
            name: {task: s for each in task_sets for task, s in each.scores(model).items()}
            for name, model in models.items()
        }
        if runs:
            baseline = hausdorff_scores(run_images, run_episodes)
            scores[chapter.HAUSDORFF] = {chapter.LAKES_RUNS: baseline}
        answers = {name: task.answers for each in task_sets for name, task in each.tasks.items()}
        summary, variables = chapter.measured(answers, scores)
        steps = curve[-1].step if curve else 0
        summary["training"] = {
            "learning_rate": settings.rate,
            "steps": steps,
            "best_step": best_of(curve).step if curve else None,
            "finished": rule.is_met(curve) or steps >= settings.recipe.iterations,
            "stop_rule": asdict(rule),
            "held_out": training.held_out,
            "curve": [check._asdict() for check in curve],
        }
        summary |= {"seed": seed, "device": device_name(where), "differences": differences}
        weights = {_MODEL: models[chapter.RECIPE].save} if curve else None
        if kept := write_results(out, summary, variables, weights):
            note(kept)
    _print_results(summary)
    note(f"Wrote {out / RESULTS}")


def _report(check: "Check") -> None:
    note(f"Step {check.step}: loss {check.loss:.3f}, held-out accuracy {percent(check.accuracy)}%.")


def _print_results(summary: dict[str, Any]) -> None:
    """A row for each task, and a column for each method."""
    cells: dict[str, dict[str, str]] = {}
    published: dict[str, float] = {}
    for name, result in summary["methods"].items():
        method, task = name.split(": ", 1)
        interval = " to ".join(map(percent, result["interval"]))
        cells.setdefault(method, {})[task] = f"{percent(result['accuracy'])} ({interval})"
        published.setdefault(task, result["published"])
    models = {method: column for method, column in cells.items() if len(column) > 1}
    print_table(
        ["task", "published %", *(f"{method} % (95% interval)" for method in models)],
        (
            [task, percent(figure), *(column[task] for column in models.values())]
            for task, figure in published.items()
        ),
    )
    print()
    for name, result in summary["methods"].items():
        if name.partition(":")[0] not in models:
            obtained, figure = percent(result["accuracy"]), percent(result["published"])
            print(f"{name}: {obtained}%, published {figure}%.")
    training = summary["training"]
    if training["steps"]:
        print(
            f"Scored the weights of step {training['best_step']}, of {training['steps']} trained."
        )
    if not training["finished"]:
        print("The chapter's recipe has not been trained to its end: leave out --iterations.")
