"""``nanni table``."""

import re
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from nanni_port.cli.console import percent, print_csv, printable, say
from nanni_port.errors import one_of

_HEADER = ["run", "recipe", "method", "split", "tested", "accuracy %", "95% low", "95% high"]
_HEADER += ["balanced %", "AUC"]
_TEXT_COLUMNS = 4
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
_LATEX |= {character: f"\\{character}" for character in "&%$#_{}"}


def table(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="Run folders.")],
    format: Annotated[str, Option(metavar="F", help="markdown, csv or latex.")] = "markdown",
    every: Annotated[bool, Option("--all", help="Every method, not only the headline.")] = False,
) -> None:
    """Print a row of figures for each run."""
    from nanni_port.experiment.stored_run import StoredRun
    from nanni_port.store.files import reading_content

    one_of("format", format, ("markdown", "csv", "latex"))
    rows = []
    for folder in runs:
        with reading_content(folder):
            summary = StoredRun(folder).summary
            names = (
                [summary["headline"]] if "headline" in summary and not every else summary["methods"]
            )
            rows += [[str(folder), *_cells(summary, name)] for name in names]
    numbers = len(_HEADER) - _TEXT_COLUMNS
    if format == "csv":
        print_csv(_HEADER, rows)
    elif format == "markdown":
        header, *lines = (" | ".join(map(_markdown, row)) for row in (_HEADER, *rows))
        rule = " | ".join(["---"] * _TEXT_COLUMNS + ["--:"] * numbers)
        say("\n".join(f"| {line} |" for line in (header, rule, *lines)))
    else:
        header, *lines = (" & ".join(map(_latex, row)) + r" \\" for row in (_HEADER, *rows))
        start = rf"\begin{{tabular}}{{{'l' * _TEXT_COLUMNS}{'r' * numbers}}}"
        say("\n".join([start, r"\hline", header, r"\hline", *lines, r"\hline", r"\end{tabular}"]))


def _cells(summary: dict[str, Any], name: str) -> list[str]:
    from nanni_port.model.recipe import describe_recipe

    method, preset = summary["methods"][name], summary.get("preset")
    accuracy, interval = method["accuracy"], method["interval"]
    if name == summary.get("headline") and (repeats := summary.get("repeats")):
        name += f", mean of {len(repeats['accuracies'])} trainings"
        method, accuracy, interval = {}, repeats["mean"], repeats["interval"]
    return [
        describe_recipe(preset, summary.get("overrides", {})) if preset else "",
        name,
        summary.get("protocol", ""),
        str(summary.get("n_tested") or method.get("trials", "")),
        *map(percent, [accuracy, *interval, method.get("balanced_accuracy")]),
        "-" if method.get("auc") is None else f"{method['auc']:.3f}",
    ]


def _markdown(cell: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&$~]", r"\\\g<0>", printable(cell))


def _latex(cell: str) -> str:
    return printable(cell).translate(str.maketrans(_LATEX))
