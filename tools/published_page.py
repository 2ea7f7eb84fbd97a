"""Rewrite the tables of docs/published.md from the runs in reference/reproductions.

To add a run, copy its results.json and scores.mat to reference/reproductions/NAME, and run this.
NAME is brodatz or omniglot, or it starts with cat or lar.
"""

import json
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from nanni_port.cli.console import percent
from nanni_port.model.recipe import describe_recipe
from nanni_port.published import omniglot as chapter
from nanni_port.published.figures import figures_for
from nanni_port.published.verdicts import verdict

ROOT = Path(__file__).parents[1]
PAGE, RUNS = ROOT / "docs" / "published.md", ROOT / "reference" / "reproductions"
BLOCK = re.compile(r"<!-- from the runs: ([\w-]+) -->\n.*?<!-- end -->", re.DOTALL)

Results = dict[str, Any]  # one results.json
Runs = dict[str, Results]

_NOT_RUN = "not run"
_COLUMNS = ["published", "obtained (95% interval)", "our interval is"]


def read_runs() -> Runs:
    """Every run's results, by the name of its folder."""
    files = sorted(RUNS.glob("*/results.json"))
    return {file.parent.name: json.loads(file.read_bytes()) for file in files}


def rewritten(page: str, runs: Runs) -> str:
    """``page``, with each marked block made afresh from ``runs``."""
    return filled(page, lambda name: _BLOCKS[name](runs))


def filled(page: str, block: Callable[[str], str]) -> str:
    """``page``, with the text that ``block`` gives for the name of each marked block."""
    return BLOCK.sub(
        lambda m: f"<!-- from the runs: {m[1]} -->\n\n{block(m[1])}\n\n<!-- end -->", page
    )


def table(header: list[str], rows: Iterable[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _obtained(result: Results | None) -> str:
    if result is None:
        return _NOT_RUN
    return f"{percent(result['accuracy'])} ({' to '.join(map(percent, result['interval']))})"


def _compared(published: float | None, result: Results | None) -> list[str]:
    """The cells of `_COLUMNS`."""
    judged = verdict(published, result["interval"]) if published and result else "-"
    return [percent(published), _obtained(result), judged]


def _published(dataset: str) -> dict[str, float]:
    return {f.row: f.value for f in figures_for(dataset) if f.measure == "accuracy"}


def _method(runs: Runs, run: str, method: str) -> Results | None:
    return runs.get(run, {}).get("methods", {}).get(method)


def _summary(runs: Runs) -> str:
    def of_folds(run: str, dataset: str, method: str) -> list[str]:
        name = f"[{dataset}](#{run}), `{method}`"
        if run in runs:
            name += f": {_setting(runs[run])}"
        return [name, *_compared(_published(dataset)[method], _method(runs, run, method))]

    hasc = runs["brodatz"]["methods"]["HASC, 5 maps"]
    recipe = _method(runs, "omniglot", f"{chapter.RECIPE}: {chapter.TWENTY_WAY}")
    baseline = runs["omniglot"]["methods"][f"{chapter.HAUSDORFF}: {chapter.LAKES_RUNS}"]
    rows = [
        of_folds("cat", "CAT", "NN3 hasc"),
        of_folds("lar", "LAR", "resnet50.tv_in1k"),
        ["[Brodatz](#brodatz), HASC", *_compared(hasc["published"], hasc)],
        [
            "[Omniglot](#omniglot), 20-way, the chapter's recipe at a constant rate",
            *_compared(chapter.CHAPTER[chapter.TWENTY_WAY] / 100, recipe),
        ],
        ["Lake's runs, his Hausdorff baseline", *_compared(baseline["published"], baseline)],
    ]
    return table(["experiment", *_COLUMNS], rows)


def _setting(results: Results) -> str:
    return f"{results['protocol']}; {describe_recipe(results['preset'], results['overrides'])}"


def _fold_runs(runs: Runs, dataset: str) -> str:
    """A table for each run on ``dataset``, with a row for each of its methods."""
    published, parts = _published(dataset), []
    for name, results in runs.items():
        if name.startswith(dataset.lower()):
            methods = dict(results["methods"])
            if len(methods) == 2:  # one row, and the ensemble of that row alone
                del methods["ensemble"]
            rows = ([f"`{m}`", *_compared(published.get(m), r)] for m, r in methods.items())
            devices = " and ".join(sorted({job["device"] for job in results["jobs"]}))
            parts += [
                f"Run `{name}`: {_setting(results)}. {results['n_tested']} of "
                f"{results['n_samples']:,} samples tested. Device: {devices}.",
                table(["method", *_COLUMNS], rows),
            ]
    return "\n\n".join(parts) or f"**No run on {dataset}'s test folds has been finished.**"


def _brodatz(runs: Runs) -> str:
    methods = runs["brodatz"]["methods"].items()
    return table(["method", *_COLUMNS], ([n, *_compared(r["published"], r)] for n, r in methods))


def _omniglot(runs: Runs) -> str:
    run, training = runs["omniglot"], runs["omniglot"]["training"]
    status = f"{training['steps']:,} steps. Device: {run['device']}."
    rows = (
        [
            task.replace("_", " "),
            percent(chapter.CHAPTER[task] / 100 if task in chapter.CHAPTER else None),
            _obtained(_method(runs, "omniglot", f"{chapter.RECIPE}: {task}")),
            percent(run["methods"][f"{chapter.SHIPPED}: {task}"]["accuracy"]),
        ]
        for task in [*list(chapter.CHAPTER)[:4], chapter.LAKES_RUNS, *list(chapter.CHAPTER)[4:]]
    )
    return f"{status}\n\n{table(['task', 'published', *_MODELS], rows)}"


_MODELS = (chapter.RECIPE, chapter.SHIPPED)
_BLOCKS: dict[str, Callable[[Runs], str]] = {
    "summary": _summary,
    "cat": lambda runs: _fold_runs(runs, "CAT"),
    "lar": lambda runs: _fold_runs(runs, "LAR"),
    "brodatz": _brodatz,
    "omniglot": _omniglot,
}

if __name__ == "__main__":
    PAGE.write_text(rewritten(PAGE.read_text(encoding="utf-8"), read_runs()), encoding="utf-8")
