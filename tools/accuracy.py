"""The accuracy of the quick and best presets beside their peers, on the same folds.

    python -m tools.accuracy DATA --name NAME --work DIR --per-class 5 --per-class 20

DATA takes the options of ``nanni evaluate``. Each ``--per-class`` adds a run on the first fold with
so many training samples of each class. The figures go to DIR/NAME.json; a stopped run goes on.
The fine-tuned peer trains for as many CPU-seconds as the best preset took on the same fold, so
run this on one thread of an idle machine.
"""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import torch
from typer import Option, run

from nanni_port.cli.console import progress_bars
from nanni_port.cli.options import grouped
from nanni_port.cli.reading import Data, Folding
from nanni_port.engine.devices import device_name
from nanni_port.experiment.measures import accuracy
from nanni_port.experiment.plan import Plan
from nanni_port.experiment.run import run as run_plan
from nanni_port.model.recipe import make_recipe
from nanni_port.model.views import Part, TrainingSet, Views
from nanni_port.store.stages import FolderStore
from nanni_port.toolbox.separate_classes_idx import class_members
from tools import accuracy_peers
from tools.published_option import Published, samples_and_folds

CPU = torch.device("cpu")
_TIMED_IMAGES = 32


@grouped
def main(
    data: Data,
    name: Annotated[str, Option(help="Of the set, in the tables.")],
    work: Annotated[Path, Option(metavar="DIR", help="Where the runs and the figures are kept.")],
    reading: Folding,
    per_class: Annotated[list[int] | None, Option(min=2, metavar="N")] = None,
    only_folds: Annotated[list[int] | None, Option(min=1, metavar="N")] = None,
    full: Annotated[bool, Option(help="Run on whole training folds too.")] = True,
    published: Published = None,
) -> None:
    """Write the figures of one data set."""
    recipe = make_recipe("best")
    samples, folds = samples_and_folds(data, published, reading.options(), recipe.seed)
    plan = Plan.checked(recipe, recipe.members, samples, folds, bool(published))
    plans = {"all": replace(plan, only_folds=only_folds or ())} if full else {}
    plans |= {str(count): with_few(plan, count) for count in per_class or ()}
    figures = {size: measure(each, plan.views, work / name / size) for size, each in plans.items()}
    (work / f"{name}.json").write_text(json.dumps(figures, indent=1) + "\n")


def with_few(plan: Plan, count: int) -> Plan:
    """Its first fold, with ``count`` training samples of each class, drawn at random."""
    (train, test), random = plan.splits[1], np.random.default_rng(0)
    drawn = [random.permutation(rows)[:count] for rows in class_members(plan.codes[train])]
    splits = [(np.sort(train[np.concatenate(drawn)]), test)]
    description = f"{count} samples a class from fold 1 of {plan.description}"
    return replace(plan, protocol=plan.protocol._replace(splits=splits, description=description))


def measure(plan: Plan, views: Views, folder: Path) -> dict[str, Any]:
    """Both presets share a run ``folder``, and so the network that they have in common."""
    figures: dict[str, Any] = {"protocol": plan.description, "device": device_name(CPU)}
    for preset in ("quick", "best"):
        recipe = make_recipe(preset)
        own = replace(plan, recipe=recipe, members=recipe.members)
        vars(own)["views"] = views  # so that frozen features are worked out once for every size
        summary = run_plan(own, FolderStore(folder), "cpu")[0]
        figures[preset] = {
            "rows": {row: each["accuracy"] for row, each in summary["methods"].items()},
            "interval": summary["methods"][summary["headline"]]["interval"],
            "calibration": summary["calibration"],
            "n_unfamiliar": summary["n_unfamiliar"],
        }
    seconds = _seconds(plan, summary["jobs"])
    scores: dict[str, list[np.ndarray]] = {"fine-tuned": [], "frozen": []}
    for fold, (train, test) in plan.splits.items():
        parts = TrainingSet(views, plan.codes[train], train), Part(views, test)
        peers = {
            "fine-tuned": partial(accuracy_peers.fine_tuned, *parts, seconds[fold]),
            "frozen": partial(accuracy_peers.frozen, *parts, plan.fits[fold, 1].merged_groups),
        }
        for peer, score in peers.items():
            if not (path := folder.parent / f"{folder.name} {peer} {fold}.npy").exists():
                np.save(path, score())
            scores[peer].append(np.load(path))
    codes = plan.codes[np.concatenate([test for _, test in plan.splits.values()])]
    found = {peer: accuracy(np.concatenate(each), codes) for peer, each in scores.items()}
    return figures | found | {"tested": len(codes), "seconds": np.mean(list(seconds.values()))}


def _seconds(plan: Plan, jobs: list[dict[str, Any]]) -> dict[int, float]:
    """Each fold's time under the best preset, as if no other fold shared its features."""
    trained = [job for job in jobs if job["seeds"]]
    seconds = {f: sum(job["seconds"] for job in trained if job["fold"] == f) for f in plan.splits}
    each = accuracy_peers.frozen_seconds(plan.reading.pixels[:_TIMED_IMAGES])
    return {fold: seconds[fold] + each * sum(map(len, plan.splits[fold])) for fold in seconds}


if __name__ == "__main__":
    with progress_bars():
        run(main)
