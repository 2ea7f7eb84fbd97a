"""Choose the capsule recipe's first rate and length, on held-out background alphabets alone."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from typer import run

from nanni_port.engine.devices import device_name, resolve_device
from nanni_port.io.dataset import Dataset
from nanni_port.oneshot.characters import Characters
from nanni_port.oneshot.episodes import Episodes, draw_episodes
from nanni_port.oneshot.omniglot import read_characters
from nanni_port.oneshot.presets import objective_for
from nanni_port.published.omniglot import TWENTY_WAY, TaskSet, measured, train_recipe
from nanni_port.published.records import write_results
from nanni_port.store.run_folder import RESULTS, SCORES, claimed
from nanni_port.training.objective import Attempt

_HOLD_OUT_EVERY = 6  # alphabets, counting back from the last by name
_TRIALS = 4000


def main(
    omniglot: Path,
    out: Path,
    rates: str = "1e-3,3e-4,1e-4",
    lengths: str = "6000,15000",
    device: str = "auto",
    processes: int = 1,
) -> None:
    """Train at each rate for each length, from seed 0. A stopped run goes on in OUT."""
    candidates = list(product(map(int, lengths.split(",")), map(float, rates.split(","))))
    _, held_out, episodes = _split(omniglot)
    with claimed(out, "Omniglot schedule", [RESULTS, SCORES, "work"]):
        with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn")) as pool:
            found = pool.map(partial(_scores, omniglot, out / "work", device), candidates)
        names = [f"{rate:g} for {steps}" for steps, rate in candidates]
        scores = dict(zip(names, found, strict=True))
        summary, variables = measured({TWENTY_WAY: episodes.answers}, scores)
        for (steps, rate), result in zip(candidates, summary["methods"].values(), strict=True):
            result |= {"steps": steps, "learning_rate": rate, "published": None}
        summary["held_out"] = sorted({str(name).rpartition("/")[0] for name in held_out.classes})
        summary["device"] = device_name(resolve_device(device))
        write_results(out, summary, variables)


def _split(omniglot: Path) -> tuple[Dataset, Dataset, Episodes]:
    """The drawings that train, those that are held out, and 20-way trials among the latter."""
    data = read_characters(omniglot, "background")
    characters = Characters(data.labels)
    names = characters.names[np.concatenate(characters.alphabets[::-_HOLD_OUT_EVERY])]
    held = np.isin(data.labels, names)
    random = np.random.default_rng(0)
    episodes = draw_episodes(Characters(data.labels[held]), 20, 1, _TRIALS, random)
    assert episodes, "Omniglot has enough characters"
    return data.take(~held), data.take(held), episodes


def _scores(
    omniglot: Path, work: Path, device: str, candidate: tuple[int, float]
) -> dict[str, np.ndarray]:
    training, held_out, episodes = _split(omniglot)
    objective = objective_for("paper", candidate[0], learning_rate=candidate[1])
    model, _ = train_recipe(training, objective, Attempt(0, resolve_device(device)), work)
    scores = TaskSet(held_out.images, {TWENTY_WAY: episodes}).scores(model)
    print(*candidate, np.mean(scores[TWENTY_WAY].argmax(axis=1) == episodes.answers), flush=True)
    return scores


if __name__ == "__main__":
    run(main)
