"""``nanni train``."""

from pathlib import Path
from typing import Annotated

from typer import Option

from nanni_port.cli.console import note, say, warn
from nanni_port.cli.options import grouped
from nanni_port.cli.reading import Data, Folding, Sound, announce
from nanni_port.cli.running import announce_time
from nanni_port.cli.settings import Settings, suggest_best


@grouped
def train(
    data: Data,
    out: Annotated[Path, Option(metavar="MODEL", help="The file to write.")],
    settings: Settings,
    reading: Folding,
    sound: Sound,
) -> None:
    """Fit a model for `nanni predict`. The default preset is quick. A stopped run goes on."""
    from nanni_port.engine.devices import resolve_device
    from nanni_port.experiment.splits import copy_notes
    from nanni_port.io.dataset import read_dataset
    from nanni_port.model.ensemble import KIND
    from nanni_port.model.fitting import Fit
    from nanni_port.store.earlier import write_keeping
    from nanni_port.store.files import check_writable
    from nanni_port.store.workspace import stopped_work, workspace

    recipe, device = settings.recipe(), resolve_device(settings.device)
    check_writable(out, KIND)
    whole = read_dataset(data, reading.options(sound.options()))
    announce(whole)
    samples = whole.training_part()
    if len(samples) < len(whole):
        note(f"Leaving out the {len(whole) - len(samples)} test samples of {data}.")
    fit = Fit.prepare(samples.images, samples.labels, samples.groups, recipe, device)
    note(f"Read as {fit.sample_format.describe()}.")
    for line in copy_notes(samples, fit.copies.groups):
        note(line)
    suggest_best(recipe, samples)
    with workspace(out, KIND, fit.key) as work:
        announce_time(recipe, fit.members, fit.workload)
        (work / fit.key).mkdir(exist_ok=True)
        ensemble = fit.run(work / fit.key)
        kept = write_keeping(out, ensemble.save)
    for line in filter(None, [kept, stopped_work(out)]):
        note(line)
    for message in ensemble.warnings:
        warn(message)
    say(f"Saved {out}: {recipe}.")
