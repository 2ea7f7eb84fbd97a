"""``nanni train``."""

from pathlib import Path
from typing import Annotated

from typer import Option

from nanni_port.cli.console import note, say, warn
from nanni_port.cli.options import Scheduler, grouped
from nanni_port.cli.reading import Data, Folding, Sound, announce
from nanni_port.cli.running import announce_work
from nanni_port.cli.settings import Settings, suggest_best


@grouped
def train(
    data: Data,
    out: Annotated[Path, Option(metavar="MODEL", help="The file to write.")],
    settings: Settings,
    reading: Folding,
    sound: Sound,
    start: Annotated[
        Path | None,
        Option("--from", metavar="MODEL", help="Keep its networks, and fit the rest on DATA."),
    ] = None,
    scheduler: Scheduler = None,
) -> None:
    """Fit a model for `nanni predict`. The default preset is quick. A stopped run goes on."""
    from nanni_port.engine.devices import resolve_device
    from nanni_port.experiment.splits import copy_notes
    from nanni_port.io.dataset import read_dataset
    from nanni_port.model.ensemble import KIND, Ensemble
    from nanni_port.model.executor import execute
    from nanni_port.model.fitting import Fit
    from nanni_port.model.stored_recipe import recipe_on
    from nanni_port.store.earlier import write_keeping
    from nanni_port.store.files import check_writable, digest
    from nanni_port.store.stages import FolderStore, Store
    from nanni_port.store.workspace import stopped_work, workspace

    earlier, device = None, resolve_device("auto" if scheduler else settings.device)
    if start:
        given = settings.given()
        earlier = Ensemble.load(start, settings.device, given.get("networks"), given.get("members"))
        recipe = recipe_on(earlier, **given)
    else:
        recipe = settings.recipe(remote=bool(scheduler))
    check_writable(out, KIND)
    whole = read_dataset(data, reading.options(sound.options()))
    announce(whole)
    samples = whole.training_part()
    if len(samples) < len(whole):
        note(f"Leaving out the {len(whole) - len(samples)} test samples of {data}.")
    fit = Fit.prepare(samples.images, samples.labels, samples.groups, recipe, start=earlier)
    note(f"Read as {fit.sample_format.describe()}.")
    for line in [*fit.families.notes, *copy_notes(samples, fit.copies.groups)]:
        note(line)
    suggest_best(recipe, samples)
    key = digest({}, [job.key for job in fit.jobs])[:16]
    with workspace(out, KIND, key) as work:
        (work / key).mkdir(exist_ok=True)
        store = FolderStore((work / key).absolute(), kept_gb=0)
        if not (scheduler or earlier):
            announce_work(recipe, fit.jobs, store, fit.workload(device))
        outcomes = execute(fit.jobs, Store() if earlier else store, settings.device, scheduler)
        ensemble = fit.ensemble(outcomes, device)
        kept = write_keeping(out, ensemble.save)
    for line in filter(None, [kept, stopped_work(out)]):
        note(line)
    for message in ensemble.warnings:
        warn(message)
    say(f"Saved {out}: {recipe}{f', on the networks of {start}' if start else ''}.")
