"""One page that holds a whole run. Users' text goes in the HTML, escaped."""

from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.colors import to_hex

from nanni_port.data.groups import ranks_within
from nanni_port.experiment import plots
from nanni_port.experiment.results import Results
from nanni_port.experiment.write_up import write_up
from nanni_port.model.fusion import TIE
from nanni_port.model.recipe import describe_recipe
from nanni_port.toolbox.hasc.hasc_image import hasc_image
from nanni_port.toolbox.stacks import as_batch, from_batch

_TABLE_CLASSES = 12  # the most whose confusion matrix fits a phone as a table
_LISTED_CLASSES = 20  # beyond these, the others are folded away
_GALLERY, _DOUBTFUL, _CONFUSIONS = 12, 30, 10  # how many are shown
_DASHES = {"-": "none", "--": "6 3", ":": "1 3", "-.": "7 3 1 3"}


def report(results: Results, summary: dict[str, Any]) -> str:
    count, counts = len(results.classes), np.array(summary["confusion"])
    colours = plots.class_colours(count)
    curves = [(name, losses) for name, losses in results.losses if len(losses)]
    loss_plot, styles = plots.loss_curves(curves)
    calibration, example = summary["calibration"], results.pictures(results.samples[:1])
    recalls = [np.inf if c["recall"] is None else c["recall"] for c in summary["per_class"]]
    doubtful = results.mistakes[results.doubtful_labels[results.mistakes]]
    pages = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined
    )
    return pages.get_template("report.html.j2").render(
        r=summary,
        recipe=(recipe := describe_recipe(summary["preset"], summary["overrides"])),
        write_up=write_up(summary, recipe),
        colours=[to_hex(colour) for colour in colours],
        folds=len(np.unique(results.folds)),
        listed=_LISTED_CLASSES,
        order=np.argsort(recalls, kind="stable") if count > _LISTED_CLASSES else range(count),
        confusion_plot=plots.confusion_plot(counts) if count > _TABLE_CLASSES else None,
        confusions=_commonest_confusions(counts),
        mistakes=len(results.mistakes),
        gallery=[_mistake(results, row, with_nearest=True) for row in _varied(results)[:_GALLERY]],
        doubtful=[_mistake(results, row, with_nearest=False) for row in doubtful[:_DOUBTFUL]],
        n_doubtful=len(doubtful),
        reliability=calibration
        and plots.reliability_plot(calibration["confidence"], calibration["accuracy"]),
        losses=loss_plot if curves else None,
        legend={name: (to_hex(grey), _DASHES[dashes]) for name, (grey, dashes) in styles.items()},
        roc=plots.roc_curves(results.scores[results.headline], results.codes, colours),
        space=results.space
        and {
            "name": results.space.name,
            "map": plots.scatter(results.space.points, colours[results.space.codes]),
            "by_class": len(results.space.pictures) > 1,
            "prototypes": [
                plots.picture(np.concatenate(cell, 2), stretch=True)
                for cell in results.space.pictures[:_LISTED_CLASSES]
            ],
        },
        example=[plots.picture(x[0]) for x in (example, as_batch(hasc_image(from_batch(example))))],
    )


def _varied(results: Results) -> np.ndarray:
    """The mistakes: each group's most confident one first, then each group's second, and so on."""
    turns = ranks_within(results.units[results.mistakes], np.arange(len(results.mistakes)))
    return results.mistakes[np.argsort(turns, kind="stable")]


def _mistake(results: Results, row: int, with_nearest: bool) -> dict[str, Any]:
    """The sample, and then its nearest training samples of the true and the chosen class."""
    label, chosen, shown = int(results.codes[row]), int(results.chosen[row]), [results.samples[row]]
    if with_nearest and results.nearest is not None and chosen != TIE:
        shown += [each for each in results.nearest[row, [label, chosen]].tolist() if each >= 0]
    return {
        "label": label,
        "chosen": None if chosen == TIE else chosen,
        "confidence": results.confidence[row] if results.is_calibrated else None,
        "unfamiliar": results.unfamiliarity[row] > 1,
        "names": [results.names[each] for each in shown],
        "pictures": [*map(plots.picture, results.pictures(np.array(shown)))],
    }


def _commonest_confusions(counts: np.ndarray) -> list[tuple[int, int, int]]:
    """(true class, chosen class, count)."""
    wrong = counts[:, :-1] * ~np.eye(len(counts), dtype=bool)
    pairs = (divmod(int(at), len(wrong)) for at in (-wrong).argsort(None, "stable")[:_CONFUSIONS])
    return [(true, chosen, wrong[true, chosen]) for true, chosen in pairs if wrong[true, chosen]]
