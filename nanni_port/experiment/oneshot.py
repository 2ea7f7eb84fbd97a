"""A one-shot model's accuracy on every task, beside a nearest neighbour in pixels."""

from dataclasses import dataclass

import numpy as np

from nanni_port.data.labels import check_class_sizes
from nanni_port.experiment.measures import accuracy, interval
from nanni_port.io.dataset import Dataset
from nanni_port.io.images import FileImages
from nanni_port.oneshot.characters import Characters
from nanni_port.oneshot.episodes import Episodes, draw_episodes
from nanni_port.oneshot.model import OneShotModel
from nanni_port.oneshot.scorers import EpisodeScorer, PixelScorer

ACROSS, WITHIN, RUNS = "across alphabets", "within alphabets", "Lake's runs"
WAYS = (2, 5, 10, 20, 40)
SHOTS = (5, 10)
_USUAL_WAYS = 20


@dataclass(frozen=True)
class Result:
    """The accuracy on one task.

    Attributes
    ----------
    task : str
    ways, shots : int or None
        Characters to choose from, and examples of each. None for verification.
    trials : int
    accuracy : float
        From 0 to 1. A tie is never correct.
    nearest_neighbour : float or None
        The accuracy of choosing the example with the fewest differing pixels.
    """

    task: str
    ways: int | None
    shots: int | None
    trials: int
    accuracy: float
    nearest_neighbour: float | None

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% confidence interval of the accuracy."""
        return interval(self.accuracy, self.trials)


def evaluate(model: OneShotModel, data: Dataset, trials: int, seed: int) -> list[Result]:
    """Measure verification, one-shot at each of `WAYS` and n-shot at each of `SHOTS`.

    Parameters
    ----------
    model : OneShotModel
    data : Dataset
        Labelled ``alphabet/character``. Tasks for which it is too small are left out.
    trials : int
        For each task.
    seed : int

    Returns
    -------
    list of Result
    """
    check_class_sizes(data.labels, reason="a trial")
    characters, random = Characters(data.labels), np.random.default_rng(seed)
    usual = min(_USUAL_WAYS, len(characters))
    sizes = [(ways, 1) for ways in sorted({*WAYS, usual})] + [(usual, shots) for shots in SHOTS]
    drawn = (
        (task, draw_episodes(characters, *size, trials, random, within_alphabets=task == WITHIN))
        for task in ([ACROSS, WITHIN] if len(characters.alphabets) > 1 else [ACROSS])
        for size in sizes
    )
    tasks = [(task, episodes) for task, episodes in drawn if episodes]
    first, second, same = characters.pairs.balanced(trials, random)
    used = [first, second, *(rows.ravel() for _, episodes in tasks for rows in episodes[:2])]
    rows = np.unique(np.concatenate(used))
    images = data.images.take(rows)
    scorer = EpisodeScorer(model, model.drawings(images), rows)
    baseline = PixelScorer(images, rows)
    verified = accuracy(scorer.verification_scores(first, second), same)
    return [
        Result("verification", None, None, trials, verified, None),
        *(_recognition(task, episodes, scorer, baseline) for task, episodes in tasks),
    ]


def evaluate_runs(model: OneShotModel, images: FileImages, episodes: Episodes) -> Result:
    """The accuracy of ``model`` on Lake's runs, as `read_runs` returns them."""
    scorer = EpisodeScorer(model, model.drawings(images))
    return _recognition(RUNS, episodes, scorer, PixelScorer(images))


def _recognition(
    task: str, episodes: Episodes, scorer: EpisodeScorer, baseline: PixelScorer
) -> Result:
    trials, ways, shots = episodes.support.shape
    ours, nearest = (accuracy(s.scores(episodes), episodes.answers) for s in (scorer, baseline))
    return Result(task, ways, shots, trials, ours, nearest)
