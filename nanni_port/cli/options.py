"""Options that several commands share, each declared once."""

import functools
import inspect
from collections.abc import Callable
from contextvars import ContextVar
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

command_line: ContextVar[str] = ContextVar("command_line", default="")  # as results record it

Model = Annotated[Path, Argument(metavar="MODEL", help="A file from `nanni train`.")]
Paths = Annotated[
    list[str], Argument(metavar="PATH...", help="Images, sounds, folders, zips, CSV or MAT files.")
]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, metavar="N", help="The random seed.")]
Device = Annotated[str, Option(metavar="D", help="auto, cpu, cuda, cuda:N or mps.")]
PRECISION_HELP = "float32, float64, tf32, bfloat16 or auto"
Precision = Annotated[str, Option(metavar="P", help=f"{PRECISION_HELP}.")]
Iterations = Annotated[
    int | None, Option(min=0, metavar="N", help="Training iterations [default: the preset's].")
]
BatchSize = Annotated[
    int | None, Option(min=1, metavar="N", help="The batch size [default: the preset's].")
]


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Show each dataclass parameter of ``command`` to Typer as one option per field."""
    own = inspect.signature(command).parameters
    groups = {
        name: inspect.signature(parameter.annotation).parameters
        for name, parameter in own.items()
        if hasattr(parameter.annotation, "__dataclass_fields__")
    }

    @functools.wraps(command)
    def regroup(**given: Any) -> None:
        for name, fields in groups.items():
            given[name] = own[name].annotation(**{field: given.pop(field) for field in fields})
        command(**given)

    flat = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name in own
        for parameter in (groups[name].values() if name in groups else [own[name]])
    ]
    regroup.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    regroup.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return regroup
