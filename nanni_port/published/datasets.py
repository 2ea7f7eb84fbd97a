"""The data sets of the authors' Siamese and CNN experiments: their sizes, layouts and protocols."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from nanni_port.data.labels import encode
from nanni_port.io.dataset import Dataset, container_of, read_dataset
from nanni_port.io.options import ReadOptions
from nanni_port.published import layouts

_TEN_FOLDS = "The ten folds are stratified and drawn from the seed: the paper's are unpublished."
_SPECTROGRAMS = "the paper's spectrograms are unpublished"
_EVERY_ROW = {"networks": "F_NN8", "input": "both", "cnns": "eCNN"}


@dataclass(frozen=True)
class PaperSet:
    """A data set as its publication describes it.

    Attributes
    ----------
    name : str
    samples, classes, channels, folds : int
    reader : callable
        From `nanni_port.published.layouts`.
    sizes : tuple of int
        Of the classes, where they are published.
    has_own_folds : bool
        Whether the folds come with the data.
    rows : dict
        The recipe's options that run every published row.
    options : dict
        The recipe's other options that are not the ``paper`` preset's.
    assumptions : tuple of str
        What we take the authors to have done.
    obstacles : tuple of str
        Why no run on this set can have a verdict.
    """

    name: str
    samples: int
    classes: int
    channels: int
    folds: int
    reader: Callable[[Path, ReadOptions, int], Dataset] = layouts.read_plain
    sizes: tuple[int, ...] = ()
    has_own_folds: bool = False
    rows: dict[str, str] = field(default_factory=_EVERY_ROW.copy)
    options: dict[str, Any] = field(default_factory=dict)
    assumptions: tuple[str, ...] = ()
    obstacles: tuple[str, ...] = ()

    def read(self, path: Path, options: ReadOptions, seed: int = 0) -> Dataset:
        """Read a folder or zip in the publisher's layout, or a manifest or MAT file as it is."""
        if container_of(path) == "files":
            return self.reader(path, options, seed)
        return read_dataset(path, options)

    def differences(self, data: Dataset) -> list[str]:
        """Say how ``data`` differs from the published description."""
        sizes = sorted(np.bincount(encode(data.labels)[1]).tolist())
        folds = len(data.splits) if data.splits else None
        checks = [
            ("samples", len(data), self.samples),
            ("classes", len(sizes), self.classes),
            ("class sizes", sizes, sorted(self.sizes) or sizes),
            ("given folds", folds or (0 if self.has_own_folds else self.folds), self.folds),
        ]
        lines = [
            f"{what}: found {found}, the paper has {wanted}"
            for what, found, wanted in checks
            if found != wanted
        ]
        if twins := layouts.altered_twins(data).sum():
            lines.insert(0, f"{twins} clips are altered twins, and not the paper's files")
        return lines


PAPERS_SETS = {
    "inflar": PaperSet(
        "InfLar",
        samples=720,
        classes=4,
        channels=3,
        folds=3,
        reader=layouts.read_inflar,
        sizes=(180,) * 4,
        has_own_folds=True,
        options={"augment_cnns": True},
    ),
    "rpe": PaperSet(
        "RPE",
        samples=1862,
        classes=4,
        channels=3,
        folds=10,
        reader=layouts.read_rpe,
        sizes=(216, 547, 949, 150),
        assumptions=(
            f"{_TEN_FOLDS} As in the set's own paper, windows of one image may fall in several.",
            "The class is the fourth field of a window's file name.",
        ),
    ),
    "cat": PaperSet(
        "CAT",
        samples=2962,
        classes=10,
        channels=1,
        folds=layouts.CAT_FOLDS,
        reader=layouts.read_cat,
        assumptions=(_TEN_FOLDS,),
        obstacles=(_SPECTROGRAMS,),
    ),
    "birdz": PaperSet(
        "BIRDz",
        samples=3101,
        classes=12,
        channels=1,
        folds=10,
        assumptions=("Ten stratified folds stand for the paper's ten runs, unless given.",),
        obstacles=(_SPECTROGRAMS,),
    ),
}
SETS = PAPERS_SETS | {
    "lar": PaperSet(
        "LAR",
        samples=1320,
        classes=4,
        channels=3,
        folds=3,
        reader=layouts.read_lar,
        sizes=(330,) * 4,
        has_own_folds=True,
        rows={"networks": "none", "cnns": "resnet50.tv_in1k"},
        options={"epochs": 30, "augment_cnns": True},
        assumptions=("Where no folds are given, they are the blocks of 440 patches by number.",),
        obstacles=(
            "the authors' CNNs start from MATLAB's weights",
            "their chapter speaks of five folds, and the set has three",
        ),
    ),
}
