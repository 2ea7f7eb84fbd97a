"""``nanni evaluate``."""

from typing import Annotated

from typer import Option

from nanni_port.cli.console import note
from nanni_port.cli.options import grouped
from nanni_port.cli.reading import Data, Folding, Sound, announce
from nanni_port.cli.running import Running
from nanni_port.cli.settings import Settings, suggest_best


@grouped
def evaluate(
    data: Data,
    running: Running,
    settings: Settings,
    reading: Folding,
    sound: Sound,
    folds: Annotated[
        int | None, Option(min=2, metavar="N", help="If DATA has no folds of its own [default: 5].")
    ] = None,
) -> None:
    """Cross-validate on a data set, and write a report. The default preset is quick."""
    from nanni_port.experiment.plan import Plan
    from nanni_port.experiment.source import Source
    from nanni_port.io.dataset import read_dataset

    recipe = settings.recipe(remote=bool(running.scheduler))
    running.check()
    dataset = read_dataset(data, options := reading.options(sound.options()))
    if folds and dataset.splits:
        note(f"{data} has folds of its own, which are used in place of --folds.")
    announce(dataset)
    plan = Plan.checked(recipe, recipe.members, dataset, folds or 5)
    note(f"Read as {plan.reading.format.describe()}.")
    suggest_best(recipe, dataset)
    source = Source.of(data, running.out, options, folds=folds or 5)
    running.carry_out(running.planned(plan), settings.device, source.to_json())
