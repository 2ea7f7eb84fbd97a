"""The ``nanni`` command: results on stdout, progress and messages on stderr.

Commands import what they compute with inside their bodies, so that ``--help`` is instant.
"""

import atexit
import gc
import io
import os
import re
import shlex
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from nanni_port import __version__
from nanni_port.cli import (
    audit,
    check,
    compare,
    conformance,
    demo,
    evaluate,
    info,
    oneshot,
    predict,
    project,
    reproduce,
    table,
    test,
    train,
    verify,
)
from nanni_port.cli.console import note, progress_bars, warn
from nanni_port.cli.options import command_line, threaded
from nanni_port.errors import InputError

INTERRUPTED = 130
# torch's words for it on a GPU and on a CPU, where its error has no type of its own.
_OUT_OF_MEMORY = re.compile("out of memory|can't allocate memory|not enough memory|ALLOC_FAILED")
_HUGE_PAGES = Path("/sys/kernel/mm/transparent_hugepage")

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    demo.demo,
    check.check,
    evaluate.evaluate,
    train.train,
    test.test,
    predict.predict,
    project.project,
    info.info,
    audit.audit,
    verify.verify,
    compare.compare,
    table.table,
    conformance.conformance,
):
    takes_threads = command not in (
        info.info,
        audit.audit,
        compare.compare,
        table.table,
        verify.verify,
    )
    app.command()(threaded(command) if takes_threads else command)
app.add_typer(reproduce.app, name="reproduce")
app.add_typer(oneshot.app, name="oneshot")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"nanni_port {__version__}")
        raise typer.Exit


@app.callback()
def _nanni(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Classify images and sounds in Siamese dissimilarity spaces. Start with: nanni demo"""


def _skip_last_collection() -> None:
    """Collecting torch's modules would only delay the exit. Triton would report them as leaks."""
    if "triton" not in sys.modules:
        gc.freeze()


def main(args: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status. A user's mistake is one message."""
    for stream, errors in ((sys.stdout, "surrogateescape"), (sys.stderr, "backslashreplace")):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=errors)  # names, on any system
    if _HUGE_PAGES.exists():  # they spare training a fifth of its time in page faults
        os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # torch's own switch
    atexit.register(_skip_last_collection)
    command_line.set(shlex.join(["nanni", *(sys.argv[1:] if args is None else args)]))
    try:
        with progress_bars(), warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: warn(str(message))
            app(args, prog_name="nanni")
    except SystemExit as stop:
        if stop.code == INTERRUPTED:
            note("Stopped. Run the same command again to go on from the last saved work.")
        return int(stop.code or 0)
    except (InputError, OSError) as error:
        note(f"Error: {error}")
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and not _OUT_OF_MEMORY.search(str(error)):
            raise
        note("Error: out of memory. Use fewer images, or lower NANNI_MEMORY_GB or --batch-size.")
    return 2
