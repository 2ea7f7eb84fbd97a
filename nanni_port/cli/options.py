"""Options that several commands share, each declared once."""

import functools
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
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
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="A Dask scheduler to run the jobs on.")
]
Threads = Annotated[
    int | None,
    Option(min=1, max=1024, metavar="N", help="CPU threads [default: one for each core]."),
]


def threaded(command: Callable[..., None]) -> Callable[..., None]:
    """Give ``command`` the option ``--threads``."""

    @functools.wraps(command)
    def limited(threads: int | None, **given: Any) -> None:
        with using_threads(threads) if threads else nullcontext():
            command(**given)

    own = inspect.signature(command).parameters.values()
    option = inspect.Parameter(
        "threads", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Threads
    )
    return _with_parameters(limited, [*own, option])


@contextmanager
def using_threads(threads: int) -> Iterator[None]:
    import scipy.linalg  # noqa: F401  # only libraries that are loaded can be limited
    import sklearn  # noqa: F401
    import torch
    from threadpoolctl import threadpool_limits

    before = torch.get_num_threads()
    try:
        with threadpool_limits(threads):
            torch.set_num_threads(threads)
            yield
    finally:
        torch.set_num_threads(before)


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
    return _with_parameters(regroup, flat)


def _with_parameters(function: Any, parameters: list[inspect.Parameter]) -> Callable[..., None]:
    function.__signature__ = inspect.Signature(parameters)
    function.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return function
