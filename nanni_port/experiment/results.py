"""Scores on tested samples, and the measures and files that follow from them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from nanni_port.engine.provenance import versions
from nanni_port.experiment import measures
from nanni_port.model.fusion import TIE, winners
from nanni_port.store.files import FORMAT

_DOUBTFUL_ODDS = 10  # of the chosen class against the label


class SpaceView(NamedTuple):
    """One member's dissimilarity space, as the report shows it."""

    name: str
    points: np.ndarray  # test samples × 2
    codes: np.ndarray
    pictures: np.ndarray  # cells of prototypes × a few × C × H × W


@dataclass(frozen=True, eq=False, kw_only=True)
class Results:
    """Arrays have a row for each tested sample of each fold, in the order of the data set."""

    classes: np.ndarray
    names: list[str]  # of the whole data set
    pictures: Callable[[np.ndarray], np.ndarray]  # N×C×H×W, from positions in the data set
    samples: np.ndarray  # each row's position in the data set
    folds: np.ndarray  # from 1
    codes: np.ndarray
    scores: dict[str, np.ndarray]  # of each method
    headline: str
    probabilities: np.ndarray  # of the headline method; NaN with no calibration
    unfamiliarity: np.ndarray  # NaN if unknown
    facts: dict[str, Any]  # further entries of results.json
    losses: list[tuple[str, np.ndarray]]
    nearest: np.ndarray | None = None  # rows × classes: positions of training samples
    space: SpaceView | None = None

    @cached_property
    def chosen(self) -> np.ndarray:
        return winners(self.scores[self.headline])

    @cached_property
    def confidence(self) -> np.ndarray:
        return self.probabilities.max(axis=1)

    @cached_property
    def is_calibrated(self) -> bool:
        return not np.isnan(self.confidence).any()

    @cached_property
    def margins(self) -> np.ndarray:
        """How far the label's score lies above the best other class's. Negative for a mistake."""
        others, rows = self.scores[self.headline].copy(), np.arange(len(self.codes))
        own, others[rows, self.codes] = others[rows, self.codes], -np.inf
        return own - others.max(axis=1)

    @cached_property
    def mistakes(self) -> np.ndarray:
        """Their rows, the most confident first."""
        rows = np.flatnonzero(self.chosen != self.codes)
        doubt = -self.confidence if self.is_calibrated else self.margins
        return rows[doubt[rows].argsort(kind="stable")]

    @cached_property
    def doubtful_labels(self) -> np.ndarray:
        """Whether each row's label is likely wrong.

        The chosen class is then more likely than not, and ten times as likely as the label. With
        no calibration, it wins by more than half of the right answers do, and such wins are rare.
        """
        if self.is_calibrated:
            own = self.probabilities[np.arange(len(self.codes)), self.codes]
            return (self.confidence > 0.5) & (self.confidence >= _DOUBTFUL_ODDS * own)
        wins = self.margins[self.margins > 0]
        doubtful = -self.margins > (np.median(wins) if len(wins) else np.inf)
        return doubtful & (doubtful.sum() <= len(wins) / 5)

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The content of ``results.json``."""
        methods = {name: self._measured(name) for name in self.scores}
        counts = measures.confusion(self.scores[self.headline], self.codes)
        right, is_known = self.chosen == self.codes, not np.isnan(self.unfamiliarity).any()
        return {
            "accuracy": methods[self.headline]["accuracy"],
            "auc": methods[self.headline]["auc"],
            "classes": self.classes.astype(str).tolist(),
            "n_samples": len(self.names),
            "n_tested": len(np.unique(self.samples)),
            "balanced_accuracy": methods[self.headline]["balanced_accuracy"],
            "majority_share": float(np.bincount(self.codes).max() / len(self.codes)),
            "calibration": measures.reliability(self.confidence, right)
            if self.is_calibrated
            else None,
            "n_unfamiliar": int(np.sum(self.unfamiliarity > 1)) if is_known else None,
            "format": FORMAT,
            "headline": self.headline,
            "methods": methods,
            "per_class": measures.per_class(counts),
            "confusion": counts.tolist(),
            **self.facts,
            "versions": versions(),
        }

    @property
    def variables(self) -> dict[str, Any]:
        """The content of ``scores.mat``, which counts from 1."""
        return {
            "scores": self.scores[self.headline],
            "labels": self.codes + 1.0,
            "predicted": self.chosen + 1.0,  # 0 for a tie
            "samples": self.samples + 1.0,
            "folds": self.folds.astype(float),
            "classes": self.classes.astype(str),
            "methods": np.array(list(self.scores)),
            "methodScores": np.stack(list(self.scores.values()), axis=2),
        }

    def table(self) -> tuple[list[str], Iterator[list[Any]]]:
        """The header and the rows of ``predictions.csv``."""
        classes = self.classes.astype(str).tolist()
        header = ["path", "label", "predicted", "correct", "fold"]
        header += ["confidence", "unfamiliar", "doubtful_label"]
        header += [f"{kind}_{name}" for kind in ("score", "p") for name in classes]

        def row(i: int) -> list[Any]:
            label, chosen, far = self.codes[i], self.chosen[i], self.unfamiliarity[i]
            return [
                self.names[self.samples[i]],
                classes[label],
                "" if chosen == TIE else classes[chosen],
                int(chosen == label),
                self.folds[i],
                _number(self.confidence[i]),
                "" if np.isnan(far) else int(far > 1),
                int(self.doubtful_labels[i]),
                *map(_number, self.scores[self.headline][i]),
                *map(_number, self.probabilities[i]),
            ]

        return header, map(row, range(len(self.codes)))

    def _by_fold(self, name: str) -> np.ndarray:
        right = winners(self.scores[name]) == self.codes
        return np.array([right[self.folds == fold].mean() for fold in np.unique(self.folds)])

    def _measured(self, name: str) -> dict[str, Any]:
        accuracy = measures.accuracy(self.scores[name], self.codes)
        area, area_interval = measures.auc(self.scores[name], self.codes) or (None, None)
        return {
            "accuracy": accuracy,
            "interval": measures.interval(accuracy, len(np.unique(self.samples))),
            "balanced_accuracy": measures.balanced_accuracy(self.scores[name], self.codes),
            "auc": area,
            "auc_interval": area_interval,
            "folds": self._by_fold(name).tolist(),
            "wilcoxon_p": measures.wilcoxon(self._by_fold(name), self._by_fold(self.headline)),
        }


def _number(value: float) -> str:
    return "" if np.isnan(value) else f"{value:.7g}"
