"""A run on one of the paper's data sets, beside what the paper printed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from nanni_port.experiment.measures import wilcoxon
from nanni_port.experiment.methods import methods_of
from nanni_port.model.classifiers import RbfSvm
from nanni_port.model.members import Member
from nanni_port.model.presets import K_VALUES
from nanni_port.model.recipe import Recipe, make_recipe
from nanni_port.networks.cnn import GOOGLENET
from nanni_port.published.datasets import PaperSet
from nanni_port.published.figures import figures_for
from nanni_port.published.verdicts import verdict

PRESET = "paper"
PROPOSED = "F_NN6 hasc"

# These choose which rows run, and leave each row the paper's own.
_HARMLESS = {"networks", "input", "cnns", "cnn_input", "places365", "seed"}
_ROUNDING = {"accuracy": 0.00005, "auc": 0.0005}
_SVM_ASSUMPTION = "The SVM is an RBF one with gamma 0.1 and C 1000, on features scaled to 0–1."
_CNN_ASSUMPTIONS = (
    "CNNs learn by SGD with momentum 0.9 and weight decay 1e-4, the new layer at 20× the rate.",
    "CNNs start from torchvision's or timm's ImageNet weights, which are not MATLAB's.",
    "Fusion standardises scores by the training fold's mean and deviation.",
)


def with_wilcoxon(methods: dict[str, Any], headline: str) -> dict[str, Any]:
    """The ``methods`` of ``results.json``, with the paper's test against ``headline``."""
    against = methods[headline]["folds"]
    return {n: m | {"wilcoxon_p": wilcoxon(m["folds"], against)} for n, m in methods.items()}


@dataclass(frozen=True)
class Reproduction:
    """A run on a published data set.

    Attributes
    ----------
    dataset : PaperSet
    differences : sequence of str
        Between the data at hand and the paper's.
    only_folds : sequence of int
        The folds that were run, from 1, if some were left out.
    """

    dataset: PaperSet
    differences: Sequence[str] = ()
    only_folds: Sequence[int] = ()

    def published_members(self, recipe: Recipe) -> list[Member]:
        """The recipe's CNNs, and those of its Siamese members that some published row needs."""
        rows = {figure.row for figure in figures_for(self.dataset.name)}
        methods = methods_of(recipe.members)
        needed = {member for name in rows & set(methods) for member in methods[name]}
        return [member for member in recipe.members if member in needed | set(recipe.cnn_members)]

    def obstacles(self, recipe: Recipe) -> list[str]:
        """The reasons why a run of ``recipe`` can have no verdict."""
        usual = make_recipe(PRESET, **self.dataset.options).settings
        changed = {name for name, value in recipe.settings.items() if value != usual[name]}
        changed -= _HARMLESS
        if recipe.precision == "float64":
            changed.discard("precision")
        if set(recipe.k) == set(K_VALUES):
            changed.discard("k")
        if not recipe.cnns:
            changed -= {"epochs", "augment_cnns"}

        reasons = list(self.dataset.obstacles)
        if changed:
            reasons.append(f"settings differ from the paper's: {', '.join(sorted(changed))}")
        if folds := ", ".join(map(str, self.only_folds)):
            reasons.append(f"only fold{'s' * (len(self.only_folds) > 1)} {folds} ran")
        return reasons + [f"the data differ ({difference})" for difference in self.differences]

    def compared(
        self, recipe: Recipe, members: list[Member], measured: dict[str, Any]
    ) -> dict[str, Any]:
        """Set every published figure that this run has a row for beside the one obtained.

        Parameters
        ----------
        recipe : Recipe
        members : list of Member
            Those that ran.
        measured : dict
            The ``methods`` of ``results.json``.

        Returns
        -------
        dict
            The ``reproduction`` of ``results.json``: ``dataset``, ``rows``,
            ``no_verdict_because``, ``assumptions``, and the figures ``quoted`` from other papers.
        """
        obstacles, methods = self.obstacles(recipe), methods_of(members)
        figures, rows = figures_for(self.dataset.name), []
        for figure in figures:
            name = figure.row
            if name not in methods:
                name = name.replace("eCNN", "eCNN (three networks)")
            if name not in methods:
                continue
            obtained = measured[name][figure.measure]
            interval = measured[name][
                "interval" if figure.measure == "accuracy" else "auc_interval"
            ]
            judged = None
            if not obstacles and GOOGLENET not in {member.row for member in methods[name]}:
                judged = verdict(figure.value, interval, _ROUNDING[figure.measure])
            rows.append(
                {
                    "table": figure.table,
                    "method": name,
                    "measure": figure.measure,
                    "published": figure.value,
                    "obtained": obtained,
                    "interval": interval,
                    "verdict": judged,
                }
            )
        is_assumed = any(member.classifier == RbfSvm() for member in recipe.siamese_members)
        assumptions = [_SVM_ASSUMPTION] if is_assumed else []
        assumptions += self.dataset.assumptions
        if recipe.cnns:
            assumptions += _CNN_ASSUMPTIONS
        if GOOGLENET in recipe.cnns:
            assumptions.append(
                f"{GOOGLENET} is torchvision's, a substitute: its rows get no verdict."
            )
        return {
            "dataset": self.dataset.name,
            "rows": rows,
            "no_verdict_because": obstacles,
            "assumptions": assumptions,
            "quoted": [f._asdict() for f in figures if f.is_quoted],
        }
