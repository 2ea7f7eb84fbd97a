"""The options that choose a recipe."""

from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import median_low
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from nanni_port.cli.console import note, warn
from nanni_port.cli.options import PRECISION_HELP, BatchSize, Device, Iterations, Seed

if TYPE_CHECKING:
    from nanni_port.io.dataset import Dataset
    from nanni_port.model.recipe import Recipe

_FEW_PER_CLASS = 50

Words = str | None
Number = float | None


def _option(metavar: str, text: str, *names: str) -> Any:
    return Option(*names, metavar=metavar, help=text)


@dataclass(frozen=True)
class _Options:
    def given(self) -> dict[str, Any]:
        """The options that the user gave, with any code of their own imported."""
        usual = asdict(type(self)())
        given = {name: value for name, value in asdict(self).items() if value != usual[name]}
        given.pop("device", None)
        for name in given.keys() & {"networks", "members"}:
            given[name] = imported_list(given[name])
        for name in given.keys() & {"preset", "objective", "clustering"}:
            given[name] = imported(given[name])
        return given


@dataclass(frozen=True)
class OwnCode(_Options):
    """What a record names, and cannot hold."""

    networks: Annotated[Words, _option("FILE.py:NAME", "Torch modules, as in training.")] = None
    members: Annotated[Words, _option("FILE.py:NAME", "Members, or a preset, likewise.")] = None
    objective: Annotated[Words, _option("FILE.py:NAME", "An Objective, likewise.")] = None
    clustering: Annotated[Words, _option("FILE.py:NAME", "A clustering, likewise.")] = None
    places365: Annotated[Words, _option("FILE", "Places365 GoogLeNet's weights.")] = None
    weights: Annotated[Words, _option("DIR", "The best preset's pretrained weights.")] = None


@dataclass(frozen=True)
class Settings(_Options):
    preset: Annotated[Words, _option("NAME", "quick, best or paper; or FILE.py:NAME.")] = None
    members: Annotated[
        Words, _option("FILE.py:NAME", "Members, or a list of them, in place of the preset's.")
    ] = None
    networks: Annotated[
        Words,
        _option(
            "A,B",
            'NN1 to NN8, F_NN6, MultiScale, Capsule and more; layers such as "conv5x16 relu pool"; '
            "a timm model; FILE.py:NAME for a torch module; or none.",
        ),
    ] = None
    k: Annotated[Words, _option("N,N", "Prototypes for each class.", "--k")] = None
    input: Annotated[Words, _option("I", "hasc, raw or both.")] = None
    iterations: Iterations = None
    batch_size: BatchSize = None
    learning_rate: Annotated[Number, _option("X", "Of every network.")] = None
    grad_decay: Annotated[Number, _option("X", "Adam's first decay [default: 0.9].")] = None
    grad_decay_sq: Annotated[Number, _option("X", "Adam's second decay [default: 0.99].")] = None
    objective: Annotated[Words, _option("FILE.py:NAME", "An Objective of your own.")] = None
    clustering: Annotated[
        Words,
        _option(
            "TYPE", "k-means, k-medoids, fcm, hierarchical, spectral, dbscan, EM, or FILE.py:NAME."
        ),
    ] = None
    clustering_options: Annotated[
        Words, _option("A,B", "As MATLAB takes them, such as Distance=cityblock,Replicates=3.")
    ] = None
    unsupervised: Annotated[
        bool, Option("--unsupervised", help="Find the prototypes among all classes together.")
    ] = False
    svm_c: Annotated[Number, _option("X", "LibSVM's C.")] = None
    svm_gamma: Annotated[Number, _option("X", "LibSVM's gamma, on the scaled features.")] = None
    class_weight: Annotated[Words, _option("balanced", "Let every class count the same.")] = None
    sensitivity: Annotated[
        Words, _option("CLASS=SHARE", "Move the threshold to find that share of one class.")
    ] = None
    fusion: Annotated[Words, _option("RULE", "weighted or sum [default: the preset's].")] = None
    seed: Seed = 0
    device: Device = "auto"
    precision: Annotated[Words, _option("P", f"{PRECISION_HELP} [default: the preset's].")] = None
    cnns: Annotated[
        Words, _option("A,B", "CNNs to fine-tune and fuse: eCNN, VGG16, timm's names.")
    ] = None
    cnn_input: Annotated[Words, _option("I", "raw, hasc or both [default: raw].")] = None
    epochs: Annotated[
        int | None, Option(min=0, metavar="N", help="Of fine-tuning [default: 20].")
    ] = None
    augment_cnns: Annotated[
        bool | None, Option(help="Mirror and stretch the CNNs' training images.")
    ] = None
    places365: Annotated[
        Path | None,
        Option(metavar="FILE", exists=True, dir_okay=False, help="Places365 GoogLeNet's weights."),
    ] = None
    weights: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            exists=True,
            file_okay=False,
            help="The best preset's pretrained weights.",
        ),
    ] = None

    def recipe(self, preset: str = "quick", remote: bool = False, **defaults: Any) -> "Recipe":
        """``preset`` and ``defaults`` hold wherever the user gave nothing.

        A ``remote`` run is on other machines, so this one's hardware plays no part in it.
        """
        from nanni_port.engine.devices import resolve_device, storage_dtype
        from nanni_port.model.recipe import make_recipe

        if not remote:
            storage_dtype(self.precision or "auto", resolve_device(self.device))
            warn_of_unusable_gpu(self.device)
        given = self.given()
        return make_recipe(given.pop("preset", preset), **defaults | given)


def suggest_best(recipe: "Recipe", data: "Dataset") -> None:
    """Say so if the data is of a kind on which ``best`` gains most over ``quick``."""
    if recipe.preset != "quick" or "networks" in recipe.overrides:
        return
    if (typical := median_low(Counter(data.labels.tolist()).values())) < _FEW_PER_CLASS:
        kind = f"With {typical} samples in a typical class"
    elif data.groups is not None:
        kind = "On groups that it has not seen"
    else:
        return
    note(f"{kind}, --preset best is usually more accurate. It downloads 280 MB, once.")


def warn_of_unusable_gpu(device: str) -> None:
    """Say why ``auto`` passes over this machine's card, if it does."""
    from nanni_port.engine.devices import gpu_problem

    if device == "auto" and (problem := gpu_problem()):
        warn(problem)


def imported_list(text: str) -> list[Any]:
    """The `imported` items of an option such as ``--networks``."""
    return [imported(item.strip()) for item in text.split(",")]


def imported(text: str) -> Any:
    """What ``FILE.py:NAME`` or ``module:NAME`` stands for. Other text stays as it is."""
    from nanni_port.networks.imports import import_named

    return import_named(text) if ":" in text else text
