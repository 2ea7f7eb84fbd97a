"""The ``--published`` option of the tools that take the data of ``nanni evaluate``."""

from pathlib import Path
from typing import Annotated

from typer import Option

from nanni_port.errors import one_of
from nanni_port.io.dataset import Dataset, ReadOptions, read_dataset
from nanni_port.published.datasets import SETS

Published = Annotated[
    str | None, Option(metavar="SET", help="Read and split DATA as `nanni reproduce SET` does.")
]


def samples_and_folds(
    data: Path, published: str | None, options: ReadOptions, seed: int
) -> tuple[Dataset, int]:
    """The data set, and how many folds to draw if it has none of its own."""
    if not published:
        return read_dataset(data, options), 5
    one_of("--published", published, SETS)
    return SETS[published].read(data, options, seed), SETS[published].folds
