"""``nanni check``."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from nanni_port.cli.console import print_table, say
from nanni_port.cli.options import Seed, grouped
from nanni_port.cli.reading import Data, Folding, Sound, account

if TYPE_CHECKING:
    from nanni_port.io.dataset import Dataset


@grouped
def check(
    data: Data,
    reading: Folding,
    sound: Sound,
    folds: Annotated[
        int | None, Option(min=2, metavar="N", help="If DATA has no folds of its own [default: 5].")
    ] = None,
    seed: Seed = 0,
) -> None:
    """Show what is read from DATA, what is not, and what is doubtful. Trains nothing."""
    import numpy as np

    from nanni_port.data.copies import find_copies
    from nanni_port.data.labels import class_problems
    from nanni_port.errors import InputError
    from nanni_port.experiment.splits import make_protocol
    from nanni_port.io.dataset import read_dataset
    from nanni_port.io.sample_format import read_training_set

    dataset = read_dataset(data, reading.options(sound.options()))
    say("\n".join([*account(dataset), ""]))
    _print_classes(dataset)
    reading = read_training_set(dataset.images, class_problems(dataset.labels))
    sample_format, pixels = reading.format, reading.pixels
    say(f"\nRead as {sample_format.describe()}.")
    copies = find_copies(pixels)
    repeats = len(pixels) - len(np.unique(copies.groups))
    say(f"Exact or near copies of another sample: {repeats or 'none'}.")
    try:
        protocol = make_protocol(dataset, copies, folds or 5, seed)
    except InputError as error:
        raise InputError(f"`nanni evaluate` would refuse this set. {error}") from None
    say("\n".join([f"`nanni evaluate` would use {protocol.description}.", *protocol.notes]))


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
