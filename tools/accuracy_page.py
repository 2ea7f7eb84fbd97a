"""Rewrite the tables of docs/best.md and docs/quick.md from the figures in reference/accuracy.

To renew a set's figures, copy there the NAME.json that tools/accuracy.py wrote, and run this.
"""

import json
from collections.abc import Callable
from functools import partial
from statistics import mean
from typing import Any

from nanni_port.experiment.methods import ENSEMBLE
from tools.published_page import ROOT, filled, table

PAGES = ROOT / "docs" / "best.md", ROOT / "docs" / "quick.md"
SETS = "CAT", "LAR", "ESC-10", "Herlev", "KTH-TIPS"
_METHODS = "best", "quick", "fine-tuned", "frozen"
_HEADER = ["`best`", "`quick`", "fine-tuned", "frozen"]

Run = dict[str, Any]  # one set at one size
Figures = dict[str, dict[str, Run]]  # by set, and by "all" or the samples of each class


def read_figures() -> Figures:
    folder = ROOT / "reference" / "accuracy"
    return {name: json.loads((folder / f"{name}.json").read_bytes()) for name in SETS}


def rewritten(page: str, figures: Figures) -> str:
    """``page``, with each marked block made afresh."""
    return filled(page, lambda name: _BLOCKS[name](figures))


def _runs(figures: Figures, size: str) -> dict[str, Run]:
    return {name: sizes[size] for name, sizes in figures.items() if size in sizes}


def _accuracies(run: Run) -> list[float]:
    return [run[m]["rows"][ENSEMBLE] if isinstance(run[m], dict) else run[m] for m in _METHODS]


def _percent(share: float) -> str:
    return f"{100 * share:.1f}"


def _ranked(shares: list[float]) -> list[str]:
    """The highest is in bold."""
    cells = list(map(_percent, shares))
    return [f"**{cell}**" if cell == _percent(max(shares)) else cell for cell in cells]


def _interval(result: Run) -> str:
    return " to ".join(map(_percent, result["interval"]))


def _whole(figures: Figures) -> str:
    rows = (
        [
            name,
            f"{run['tested']:,}",
            *_ranked(_accuracies(run)),
            _interval(run["best"]),
            f"{run['best']['calibration']['error']:.3f}",
            f"{run['seconds'] / 60:.1f}",
        ]
        for name, run in _runs(figures, "all").items()
    )
    more = ["`best`'s 95% interval", "its calibration error", "its CPU-minutes a fold"]
    return table(["set", "tested", *_HEADER, *more], rows)


def _few(figures: Figures) -> str:
    rows = []
    for size in ("5", "20"):
        runs = _runs(figures, size)
        found = {name: _accuracies(run) for name, run in runs.items()}
        rows += [[size, n, str(runs[n]["tested"]), *_ranked(found[n])] for n in found]
        means = [mean(each) for each in zip(*found.values(), strict=True)]
        rows.append([size, "*mean*", "", *_ranked(means)])
    return table(["samples a class", "set", "tested", *_HEADER], rows)


def _members(preset: str, figures: Figures) -> str:
    runs = {
        f"{name}, {size}" + " a class" * (size != "all"): run[preset]["rows"]
        for size in ("all", "20", "5")
        for name, run in _runs(figures, size).items()
    }
    names = [row for row in next(iter(runs.values())) if not row.endswith(("members", "networks"))]
    found = {label: [rows[name] for name in names] for label, rows in runs.items()}
    found["*mean*"] = [mean(each) for each in zip(*found.values(), strict=True)]
    header = ["training samples", *(name.removesuffix(" raw") for name in names)]
    return table(header, ([label, *_ranked(shares)] for label, shares in found.items()))


def _quick(figures: Figures) -> str:
    rows = (
        [
            name,
            _percent(run["quick"]["rows"][ENSEMBLE]),
            _interval(run["quick"]),
            f"{run['quick']['calibration']['error']:.3f}",
            f"{run['quick']['n_unfamiliar'] / run['tested']:.1%}",
        ]
        for name, run in _runs(figures, "all").items()
    )
    return table(["set", "accuracy", "95% interval", "calibration error", "unfamiliar"], rows)


_BLOCKS: dict[str, Callable[[Figures], str]] = {
    "whole": _whole,
    "few": _few,
    "quick": _quick,
    "best-members": partial(_members, "best"),
    "quick-members": partial(_members, "quick"),
}

if __name__ == "__main__":
    for path in PAGES:
        path.write_text(rewritten(path.read_text("utf-8"), read_figures()), "utf-8")
