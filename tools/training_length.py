"""Accuracy against iterations, for one member of the paper's recipe on one fold of any data set.

    python -m tools.training_length DATA 0 200 600 --work DIR --networks NN3 --k 15

It takes the options of ``nanni evaluate``. One network is trained once, and scored at each length.
Choose settings on an inner split only: a manifest without the test fold.
"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from typer import Argument, BadParameter, Option, run

from nanni_port.cli.console import percent, progress_bars
from nanni_port.cli.options import grouped
from nanni_port.cli.reading import Data, Folding, Sound
from nanni_port.cli.settings import Settings
from nanni_port.engine.devices import resolve_device
from nanni_port.experiment.measures import accuracy, interval
from nanni_port.experiment.plan import Plan
from nanni_port.model.jobs import NONE, Run
from nanni_port.model.members.base import Context
from nanni_port.published.records import write_results
from nanni_port.store.checkpoints import FileCheckpoint
from nanni_port.training import RandomPairs
from tools.published_option import Published, samples_and_folds


@grouped
def main(
    data: Data,
    lengths: Annotated[list[int], Argument(min=0, help="Numbers of iterations.")],
    work: Annotated[
        Path, Option(metavar="DIR", help="Where the checkpoint and the results are kept.")
    ],
    settings: Settings,
    reading: Folding,
    sound: Sound,
    fold: Annotated[int, Option(min=1, help="The fold to score.")] = 1,
    published: Published = None,
) -> None:
    """Print a row of a table for each length, and write results.json and scores.mat."""
    recipe = settings.recipe("paper", networks="NN3", k="15")
    if len(recipe.siamese_members) != 1 or not isinstance(recipe.objective, RandomPairs):
        raise BadParameter(
            "Choose one member of the paper preset, whose learning rate is constant."
        )
    member, options = recipe.siamese_members[0], reading.options(sound.options())
    samples, folds = samples_and_folds(data, published, options, recipe.seed)
    plan = replace(
        Plan.checked(recipe, [member], samples, folds, bool(published)), only_folds=[fold]
    )
    (job,) = plan.jobs()
    training, test = job.data, job.test
    assert test and member.classifier
    work.mkdir(parents=True, exist_ok=True)

    # Neither the length nor the SVM is part of the key, so both may change between calls.
    key = job.network_key(Run(member.shortened(0)))
    context = Context(
        recipe.seed,
        resolve_device(settings.device),
        job.draw,
        checkpoints=lambda attempt: FileCheckpoint(work / f"{key}-{attempt}.checkpoint", key=key),
    )

    print(f"{member}, {plan.description}\n")
    print(
        "| iterations | loss | training accuracy | test accuracy | 95% interval |\n"
        + "|---" * 5
        + "|"
    )
    labels, scores = test.truth, {}
    methods: dict[str, dict[str, Any]] = {}
    for length in sorted(lengths):
        shortened = replace(member, objective=replace(member.objective, iterations=length))
        fitted, features, _ = shortened.learn(training, NONE, context)
        fitted.classifier = member.classifier.fit(features, training.codes)
        name = str(len(fitted.losses))  # more than `length` if the checkpoint is already past it
        scores[name] = fitted.scores(fitted.features(test))
        tested = accuracy(scores[name], labels)
        loss = np.mean(fitted.losses[-20:]).item() if len(fitted.losses) else None
        methods[name] = {
            "loss": loss,
            "training_accuracy": accuracy(fitted.scores(features), training.codes),
            "accuracy": tested,
            "interval": interval(tested, len(test)),
        }
        cells = [
            name,
            "-" if loss is None else f"{loss:.3f}",
            percent(methods[name]["training_accuracy"]),
            percent(tested),
            " to ".join(map(percent, methods[name]["interval"])),
        ]
        print(f"| {' | '.join(cells)} |", flush=True)

    summary = {"member": str(member), "accuracy": tested, "n_tested": len(test), "methods": methods}
    variables = {
        "scores": scores[name],
        "labels": labels + 1.0,
        "methods": np.array(list(scores)),
        "methodScores": np.stack(list(scores.values()), axis=2),
    }
    if kept := write_results(work, summary, variables):
        print(kept)


if __name__ == "__main__":
    with progress_bars():
        run(main)
