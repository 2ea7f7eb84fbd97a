"""What the commands that apply a saved model share."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from nanni_port.cli.console import warn
from nanni_port.cli.options import Device
from nanni_port.cli.settings import imported_list, warn_of_unusable_gpu

if TYPE_CHECKING:
    from nanni_port.model.ensemble import Ensemble


@dataclass(frozen=True)
class Applying:
    device: Device = "auto"
    networks: Annotated[
        str | None,
        Option(metavar="FILE.py:NAME", help="The model's own torch modules, as in training."),
    ] = None
    members: Annotated[
        str | None, Option(metavar="FILE.py:NAME", help="The model's own members, as in training.")
    ] = None

    def load(self, model: Path) -> "Ensemble":
        from nanni_port.model.ensemble import Ensemble

        warn_of_unusable_gpu(self.device)
        code = (imported_list(each) if each else None for each in (self.networks, self.members))
        ensemble = Ensemble.load(model, self.device, *code)
        for message in ensemble.warnings:
            warn(message)
        return ensemble


@dataclass
class Skipped:
    """Collects the samples that cannot be read, so that every other one gets its row."""

    problems: dict[int, str] = field(default_factory=dict)

    def __call__(self, position: int, problem: str) -> None:
        self.problems[position] = problem

    def others(self, names: list[str]) -> list[str]:
        return [name for position, name in enumerate(names) if position not in self.problems]

    def report(self) -> None:
        """Raise an error that names them, if there are any."""
        from nanni_port.data.labels import refuse

        refuse(f"{len(self.problems):,} of the samples have no row", self.problems.values())
