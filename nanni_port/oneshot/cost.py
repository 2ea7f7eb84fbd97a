"""How long the capsule network takes to train."""

import numpy as np

from nanni_port.engine.devices import resolve_device
from nanni_port.model.cost import iteration_seconds
from nanni_port.networks.capsule import SIDE
from nanni_port.oneshot.settings import Settings
from nanni_port.oneshot.training import Trainer

_TIMED_ITERATIONS = 8  # the first few are slow, while the process's memory grows


def one_shot_seconds(
    settings: Settings, device: str, precision: str = "float32", characters: int | None = None
) -> float:
    """Estimate the seconds of a whole run, from a few real iterations on random drawings.

    ``characters`` is how many the run has, if they may be too few to fill a batch.
    """
    if not settings.iterations:
        return 0.0
    labels = np.arange(min(characters or settings.batch_size, settings.batch_size)).repeat(2)
    drawings = np.random.default_rng(0).integers(256, size=(len(labels), 1, SIDE, SIDE))
    trainer = Trainer(drawings.astype(np.uint8), labels, settings, device, precision)
    timed = min(_TIMED_ITERATIONS, settings.iterations + 1)
    each, _ = iteration_seconds(lambda: trainer.run(timed), resolve_device(device))
    return settings.iterations * each
