"""``nanni demo``."""

from pathlib import Path
from typing import Annotated

from typer import Option

from nanni_port.cli.console import say
from nanni_port.cli.options import grouped
from nanni_port.cli.running import Running
from nanni_port.cli.settings import Settings

_ITERATIONS = 60  # three textures need no more


@grouped
def demo(
    settings: Settings,
    out: Annotated[Path, Option(metavar="DIR", help="The run folder.")] = Path("demo"),
    write: Annotated[
        Path | None, Option(metavar="DIR", help="Write the patches here, and train nothing.")
    ] = None,
) -> None:
    """Train on patches of brick, grass and gravel, and test on others. Needs no download."""
    from nanni_port.experiment.demo import demo_patches, write_patches

    if write:
        say(f"Wrote {write_patches(write)} images to {write}.")
        return

    from nanni_port.experiment.plan import Plan
    from nanni_port.experiment.source import Source

    recipe = settings.recipe(iterations=_ITERATIONS)
    plan = Plan.checked(recipe, recipe.members, demo_patches(), folds=1)
    Running(out).carry_out(plan, settings.device, Source(folds=1).to_json())
