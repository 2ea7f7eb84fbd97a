"""Scores on tested samples, and the measures and files that follow from them."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from nanni_port.data.pixels import narrowed
from nanni_port.engine.provenance import versions
from nanni_port.experiment import measures
from nanni_port.experiment.significance import CROSS_VALIDATED, paired_test, spread_of_repeats
from nanni_port.io.dataset import Split
from nanni_port.model.fusion import TIE, winners
from nanni_port.store.files import FORMAT

_MOST_PAIRED = 12  # members that are each tested against all the others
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
    names: list[str]  # of the whole data set, as are the next four
    labels: np.ndarray  # from 0
    groups: np.ndarray | None
    merged_groups: np.ndarray  # one number for a group with its copies
    pixel_digests: np.ndarray
    splits: list[Split]
    pictures: Callable[[np.ndarray], np.ndarray]  # N×C×H×W, from positions in the data set
    samples: np.ndarray  # each row's position in the data set
    folds: np.ndarray  # from 1
    scores: dict[str, np.ndarray]  # of each method
    members: dict[str, np.ndarray]  # the scores of each member
    repeats: Sequence[np.ndarray] = ()  # the headline's scores in each later repeat
    headline: str
    probabilities: np.ndarray  # of the headline method; NaN with no calibration
    unfamiliarity: np.ndarray  # NaN if unknown
    facts: dict[str, Any]  # further entries of results.json
    losses: list[tuple[str, np.ndarray]]  # of each job
    nearest: np.ndarray | None = None  # rows × classes: positions of training samples, or −1
    space: SpaceView | None = None

    @cached_property
    def codes(self) -> np.ndarray:
        return self.labels[self.samples]

    @cached_property
    def units(self) -> np.ndarray:
        """Each row's merged group, which is the unit of every interval and test."""
        return self.merged_groups[self.samples]

    @cached_property
    def chosen(self) -> np.ndarray:
        return winners(self.scores[self.headline])

    @cached_property
    def confidence(self) -> np.ndarray:
        return self.probabilities[np.arange(len(self.codes)), self.scores[self.headline].argmax(1)]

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

        The chosen class is then more likely than not, and ten times as likely as the label, with
        neither favoured for being the more common. The model must know the sample's kind, and find
        most of its class. With no calibration, the chosen class wins by more than half of the right
        answers do, and such wins are rare.
        """
        sizes = np.bincount(self.codes, minlength=len(self.classes))
        recalls = np.bincount(self.codes, self.chosen == self.codes)[self.codes] / sizes[self.codes]
        is_known = ~(self.unfamiliarity > 1) & (recalls > 0.5)
        if self.is_calibrated:
            own = self.probabilities[np.arange(len(self.codes)), self.codes]
            odds = _DOUBTFUL_ODDS * np.maximum(sizes[self.chosen] / sizes[self.codes], 1)
            return is_known & (self.confidence > 0.5) & (self.confidence >= odds * own)
        wins = self.margins[self.margins > 0]
        doubtful = -self.margins > (np.median(wins) if len(wins) else np.inf)
        return is_known & doubtful & (doubtful.sum() <= len(wins) / 5)

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The content of ``results.json``."""
        methods = {name: self._measured(each) for name, each in self.scores.items()}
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
            "interval": methods[self.headline]["interval"],
            "n_groups": None if self.groups is None else len(np.unique(self.units)),
            "format": FORMAT,
            "headline": self.headline,
            "methods": methods,
            "members": {name: self._measured(each) for name, each in self.members.items()},
            "pairs": self._pairs(),
            "group_verdicts": self._group_verdicts(),
            "repeats": spread_of_repeats(self.right, self.units, self._overlap)
            if self.repeats
            else None,
            "per_class": measures.per_class(counts),
            "confusion": counts.tolist(),
            "versions": versions(),
            **self.facts,
        }

    @property
    def right(self) -> np.ndarray:
        """Repeats × rows: whether the headline method is right."""
        each = [self.scores[self.headline], *self.repeats]
        return np.array([winners(scores) == self.codes for scores in each])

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

    @property
    def record(self) -> dict[str, Any]:
        """The content of ``record.mat``: what `nanni verify` and `nanni compare` need besides."""
        parts = np.zeros((len(self.names), len(self.splits)), np.uint8)
        for column, (train, test) in enumerate(self.splits):
            parts[train, column], parts[test, column] = 1, 2
        losses = np.full((len(self.losses), max(len(each) for _, each in self.losses) + 1), np.nan)
        for row, (_, each) in zip(losses, self.losses, strict=True):
            row[: len(each)] = each
        return {
            "paths": np.array(self.names),
            "labels": self.labels + 1.0,
            "groups": self.merged_groups + 1.0,
            "parts": parts,
            "pixelDigests": self.pixel_digests,
            "members": np.array(list(self.members)),
            "memberScores": np.stack(list(self.members.values()), axis=2),
            "probabilities": self.probabilities,
            "right": self.right.T,
            "losses": losses,
        }

    def table(self) -> tuple[list[str], Iterator[list[Any]]]:
        """The header and the rows of ``predictions.csv``."""
        classes = self.classes.astype(str).tolist()
        header = ["path", "label", "predicted", "correct", "fold"]
        header += ["confidence", "unfamiliar", "doubtful_label"]
        header += [f"{kind}_{name}" for kind in ("score", "p") for name in classes]
        header += ["group"]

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
                "" if self.groups is None else self.groups[self.samples[i]],
            ]

        return header, map(row, range(len(self.codes)))

    @property
    def _overlap(self) -> float:
        is_crossed = self.groups is not None and len(np.unique(self.folds)) > 1
        return CROSS_VALIDATED if is_crossed else 1.0

    def _measured(self, scores: np.ndarray) -> dict[str, Any]:
        right = winners(scores) == self.codes
        area, area_interval = measures.auc(scores, self.codes, self.units, self._overlap) or (
            None,
            None,
        )
        return {
            "accuracy": float(right.mean()),
            "interval": measures.accuracy_interval(right, self.units, self._overlap),
            "balanced_accuracy": measures.balanced_accuracy(scores, self.codes),
            "auc": area,
            "auc_interval": area_interval,
            "folds": [float(right[self.folds == fold].mean()) for fold in np.unique(self.folds)],
            "wilcoxon_p": None,  # `nanni reproduce` gives it
            "against_headline": paired_test(right, self.chosen == self.codes, self.units),
        }

    def _group_verdicts(self) -> dict[str, Any] | None:
        """The accuracy of each group's mean probabilities, if no group has two labels."""
        if self.groups is None or not self.is_calibrated:
            return None
        _, firsts, rows = np.unique(
            self.groups[self.samples], return_index=True, return_inverse=True
        )
        if (self.codes[firsts][rows] != self.codes).any():
            return None
        sums = np.zeros((len(firsts), len(self.classes)))
        np.add.at(sums, rows, self.probabilities)
        right = winners(sums) == self.codes[firsts]
        return {
            "accuracy": float(right.mean()),
            "interval": measures.interval(right.mean(), round(len(right) / self._overlap) or 1),
        }

    def _pairs(self) -> list[dict[str, Any]]:
        """Paired tests between the members; of very many, between the networks."""
        rows = self.members
        if len(rows) > _MOST_PAIRED:
            names = dict.fromkeys(name for name, _ in self.losses)
            rows = {name: self.scores[name] for name in names if name in self.scores}
        right = {name: winners(scores) == self.codes for name, scores in rows.items()}
        return [
            {"first": a, "second": b} | paired_test(right[a], right[b], self.units)
            for a, b in combinations(right, 2)
        ]


def pixel_digests(pixels: Any) -> np.ndarray:
    """A CRC-32 of each of N×C×H×W images, the same for equal values in any type."""
    images = (narrowed(pixels[row].transpose(1, 2, 0)) for row in range(len(pixels)))
    return np.array([zlib.crc32(np.ascontiguousarray(each).data) for each in images], np.uint32)


def _number(value: float) -> str:
    return "" if np.isnan(value) else f"{value:.7g}"
