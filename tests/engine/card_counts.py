"""Run as a script: what an iteration of each objective asks of a stand-in card, as JSON."""

import json
from collections import Counter
from contextlib import contextmanager, suppress

from tests import stand_in_card as card

card.install()

import numpy as np  # noqa: E402
import torch  # noqa: E402

from nanni_port.engine.lazy import LazyImages  # noqa: E402
from nanni_port.networks.registry import find_network  # noqa: E402
from nanni_port.oneshot.presets import objective_for  # noqa: E402
from nanni_port.progress import listening  # noqa: E402
from nanni_port.training import BalancedBatches, RandomPairs  # noqa: E402
from nanni_port.training.objective import Attempt, Examples  # noqa: E402
from nanni_port.training.prototypes import Prototypes  # noqa: E402

ATTEMPT, LABELS = Attempt(0, torch.device("cuda"), "auto"), np.arange(8) % 2


def images(side):
    return np.random.default_rng(0).integers(0, 256, (8, 1, side, side), np.uint8)


def third_iteration(train):
    """The weights' digests are taken after the first two."""
    seen = []

    def advance(steps):
        seen.extend([(Counter(card.launches), Counter(card.waits))] * steps)
        if len(seen) == 3:
            raise StopIteration

    @contextmanager
    def listener(label, total):
        yield advance if label.startswith("Training") else lambda steps: None

    with suppress(StopIteration), listening(listener):
        train()
    launches, waits = (after - before for before, after in zip(*seen[1:], strict=True))
    return {"operators": launches.total(), "waits": list(waits)}


EXAMPLES = Examples(images(128), LABELS)
LARGE = Examples(LazyImages(images(224).__getitem__, (8, 1, 224, 224)), LABELS)
TRAININGS = {
    "quick": lambda: BalancedBatches(batch_size=8).learn(
        find_network("MultiScale"), EXAMPLES, Prototypes(1), ATTEMPT
    ),
    "paper": lambda: RandomPairs(batch_size=2).learn(
        find_network("dropout conv7x8/4 pool conv5x8/4 fc8"), LARGE, Prototypes(1), ATTEMPT
    ),
    "one-shot quick": lambda: objective_for("quick", 9, 4).fit(images(105), LABELS, ATTEMPT),
    "one-shot paper": lambda: objective_for("paper", 9, 4).fit(images(105), LABELS, ATTEMPT),
}
print(json.dumps({name: third_iteration(train) for name, train in TRAININGS.items()}))
