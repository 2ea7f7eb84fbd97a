"""Rewrite the tables of docs/best.md and docs/quick.md from the figures in reference/accuracy.

To renew a set's figures, copy there the NAME.json that tools/accuracy.py wrote, and run this.
"""

import json
from collections.abc import Callable
from typing import Any

from nanni_port.experiment.methods import ENSEMBLE
from tools.published_page import ROOT, filled, table

PAGES = ROOT / "docs" / "best.md", ROOT / "docs" / "quick.md"
_QUICK_ROWS = "MultiScale raw", "HASC descriptor", ENSEMBLE
_METHODS = "best", "quick", "fine-tuned", "frozen"
_HEADER = ["`best`", "`quick`", "fine-tuned", "frozen"]

Run = dict[str, Any]  # one set at one size
Figures = dict[str, dict[str, Run]]  # by set, and by "all" or the samples of each class


def read_figures() -> Figures:
    files = sorted(ROOT.glob("reference/accuracy/*.json"))
    return {file.stem: json.loads(file.read_bytes()) for file in files}


def rewritten(page: str, figures: Figures) -> str:
    """``page``, with each marked block made afresh."""
    return filled(page, lambda name: _BLOCKS[name](figures))


def _runs(figures: Figures) -> dict[str, Run]:
    return {
        name + f", {size} a class" * (size != "all"): run
        for name, sizes in figures.items()
        for size, run in sizes.items()
    }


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


def _best(figures: Figures) -> str:
    rows = (
        [name, str(run["tested"]), *_ranked(_accuracies(run)), _interval(run["best"])]
        for name, run in _runs(figures).items()
    )
    return table(["set", "tested", *_HEADER, "`best`'s 95% interval"], rows)


def _quick(figures: Figures) -> str:
    rows = (
        [
            name,
            *(_percent(run["quick"]["rows"][row]) for row in _QUICK_ROWS),
            _interval(run["quick"]),
            f"{run['quick']['calibration']['error']:.3f}",
            f"{run['quick']['n_unfamiliar'] / run['tested']:.1%}",
        ]
        for name, run in _runs(figures).items()
    )
    more = ["95% interval", "calibration error", "unfamiliar"]
    return table(["set", "network", "descriptor", "`quick`", *more], rows)


_BLOCKS: dict[str, Callable[[Figures], str]] = {"best": _best, "quick": _quick}

if __name__ == "__main__":
    for path in PAGES:
        path.write_text(rewritten(path.read_text("utf-8"), read_figures()), "utf-8")
