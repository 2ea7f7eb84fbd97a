"""The one-shot presets, and the settings of one training run."""

from dataclasses import dataclass

from nanni_port.compat.options import real_number
from nanni_port.errors import one_of, whole_number
from nanni_port.oneshot.objectives import BalancedPairs, LookAlikes, Objective


@dataclass(frozen=True)
class Preset:
    """A way to train the network and to show it drawings.

    Attributes
    ----------
    objective : type
        The batches, the loss and the optimiser.
    iterations, batch_size : int
        The defaults. The objective says whether a batch counts drawings or pairs.
    learning_rate : float
        Adam's, by default.
    redrawn : bool
        Whether every drawing is first redrawn with one pen at one size.
    orientations : tuple of int
        The turns and reflections of a drawing over which its scores are averaged.
    """

    objective: type[Objective]
    iterations: int
    batch_size: int
    learning_rate: float
    redrawn: bool
    orientations: tuple[int, ...]


PRESETS = {
    "quick": Preset(LookAlikes, 5000, 96, 2e-3, redrawn=True, orientations=(0, 3, 5, 6)),
    "paper": Preset(BalancedPairs, 50_000, 32, 1e-5, redrawn=False, orientations=(0,)),
}


@dataclass(frozen=True)
class Settings:
    """What a model file records of its training.

    Attributes
    ----------
    preset : str
        A key of `PRESETS`.
    iterations, batch_size, seed : int
    learning_rate : float, optional
        Adam's, if it is not the preset's.
    """

    preset: str
    iterations: int
    batch_size: int
    seed: int = 0
    learning_rate: float | None = None

    @property
    def rate(self) -> float:
        """Adam's learning rate."""
        return self.learning_rate or self.recipe.learning_rate

    @property
    def recipe(self) -> Preset:
        """The preset itself."""
        one_of("preset", self.preset, PRESETS)
        return PRESETS[self.preset]


def settings_for(
    preset: str,
    iterations: int | None = None,
    batch_size: int | None = None,
    seed: int = 0,
    learning_rate: float | None = None,
) -> Settings:
    """Check the choices for a run, and fill in the preset's defaults.

    Parameters
    ----------
    preset : str
        ``"quick"`` or ``"paper"``.
    iterations, batch_size : int, optional
        The preset's if None.
    seed : int
    learning_rate : float, optional
        The preset's if None.

    Returns
    -------
    Settings
    """
    one_of("preset", preset, PRESETS)
    iterations = PRESETS[preset].iterations if iterations is None else iterations
    batch_size = PRESETS[preset].batch_size if batch_size is None else batch_size
    if learning_rate is not None:
        learning_rate = real_number("The learning rate", learning_rate, positive=True)
    return Settings(
        preset,
        whole_number("iterations", iterations, least=0),
        whole_number("The batch size", batch_size, least=2),
        whole_number("The seed", seed, least=0),
        None if learning_rate == PRESETS[preset].learning_rate else learning_rate,
    )
