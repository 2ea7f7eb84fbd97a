"""``nanni check``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from nanni_port.cli.console import note, print_table, say
from nanni_port.cli.options import Seed, grouped
from nanni_port.cli.reading import Data, Folding, Sound, account

if TYPE_CHECKING:
    from nanni_port.io.dataset import Dataset
    from nanni_port.io.sample_format import Facts


@grouped
def check(
    data: Data,
    reading: Folding,
    sound: Sound,
    folds: Annotated[
        int | None, Option(min=2, metavar="N", help="If DATA has no folds of its own [default: 5].")
    ] = None,
    seed: Seed = 0,
    manifest: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write the table of samples, which every command reads back."),
    ] = None,
) -> None:
    """Show what is read from DATA, what is not, and what is doubtful. Trains nothing."""
    import numpy as np

    from nanni_port.data.labels import class_problems
    from nanni_port.errors import InputError
    from nanni_port.experiment.splits import split_set
    from nanni_port.io.dataset import read_dataset
    from nanni_port.io.sample_format import read_training_set
    from nanni_port.store.outputs import check_output

    if manifest:
        check_output(manifest, [data], "path,label,part,fold,group,start,end")
    dataset = read_dataset(data, reading.options(sound.options()))
    say("\n".join([*account(dataset), ""]))
    _print_classes(dataset)
    if manifest:  # before anything is decoded, since it is how a set with faults gets mended
        _write_manifest(dataset, manifest)
    problems = class_problems(dataset.labels) or [
        f"in the training part, {each}" for each in class_problems(dataset.training_part().labels)
    ]
    found = read_training_set(dataset.images, problems, published=False)
    say(f"\nRead as {found.format.describe()}.")
    _print_sounds(dataset, found.facts)
    try:
        _, copies, protocol = split_set(dataset, found, folds or 5, seed)
    except InputError as error:
        raise InputError(f"`nanni evaluate` would refuse this set. {error}") from None
    repeats = len(dataset) - len(np.unique(copies.groups))
    say(f"Exact or near copies of another sample: {repeats or 'none'}.")
    plan = f"`nanni evaluate` would use {protocol.description}."
    say("\n".join([plan, *protocol.findings, *protocol.notes]))


def _print_classes(data: "Dataset") -> None:
    """Each class's count, in all and in each fold or part."""
    import numpy as np

    from nanni_port.data.labels import encode

    classes, codes = encode(data.labels)
    columns = {"samples": codes}
    if data.folds is not None:
        columns |= {f"in {fold}": codes[data.folds == fold] for fold in encode(data.folds)[0]}
    counts = [np.bincount(each, minlength=len(classes)) for each in columns.values()]
    rows = zip(classes.tolist(), *counts, strict=True)
    print_table(["class", *columns], ([str(cell) for cell in row] for row in rows))


def _print_sounds(data: "Dataset", facts: "list[Facts]") -> None:
    """Each class's lengths and rates, either of which could give the class away."""
    from collections import defaultdict

    from nanni_port.data.sound_set import SoundFacts, SoundSet

    by_class = defaultdict(list)
    for label, fact in zip(data.labels.tolist(), facts, strict=True):
        if isinstance(fact, SoundFacts):
            by_class[label].append(fact)
    if by_class:
        say()
        rows = ([str(name), SoundSet.of(each).describe()] for name, each in by_class.items())
        print_table(["class", "lengths and rates"], rows)
        say()


def _write_manifest(data: "Dataset", path: Path) -> None:
    from nanni_port.io.manifest_writer import write_manifest
    from nanni_port.store.earlier import write_keeping

    if kept := write_keeping(path, lambda partial: write_manifest(data, partial, path.parent)):
        note(kept)
    say(f"\nWrote the table of samples to {path}.")
