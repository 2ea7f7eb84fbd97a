"""How long members take and how much disk they need, from a few real iterations."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
import torch

from nanni_port.progress import Advance, listening

TIMED_ITERATIONS = 4  # the first warms up, and is not counted
_LOW, _HIGH = 0.85, 1.2  # a machine's speed drifts about so far over a long run


class Cost(NamedTuple):
    seconds: float
    network_bytes: int = 0
    is_shared: bool = False  # whether one fold's work serves them all


class Workload(NamedTuple):
    """A fit's sizes, and where it runs."""

    channels: int
    classes: int
    train: int
    test: int
    device: torch.device
    calibration: tuple[int, float] = (0, 0.0)  # how many runs, and each one's share of a training

    def cost(self, training: float, each_image: float, network_bytes: int) -> Cost:
        """Of a member with a network, from the seconds of one training and of one forward pass."""
        runs, share = self.calibration
        passes = (1 + runs) * self.train + self.test
        return Cost(training * (1 + runs * share) + each_image * passes, network_bytes)


def time_range(seconds: float) -> tuple[float, float]:
    """The times to expect of work whose `Cost` sums to ``seconds``."""
    return _LOW * seconds, _HIGH * seconds


def iteration_seconds(train: Callable[[], Any], device: torch.device) -> tuple[float, Any]:
    """The median time of an iteration but the first while ``train`` runs, and its result."""
    ends: list[float] = []

    def record(steps: int) -> None:
        if steps:
            if device.type != "cpu":  # the host runs ahead of a GPU
                torch.accelerator.synchronize(device)
            ends.append(perf_counter())

    @contextmanager
    def listener(label: str, total: int) -> Iterator[Advance]:
        yield record if label.startswith(("Training", "Fine-tuning")) else lambda steps: None

    with listening(listener):
        result = train()
    return float(np.median(np.diff(ends))), result


def seconds_of(work: Callable[[], object]) -> float:
    """The time of a second call, since the first may compile kernels."""
    work()
    started = perf_counter()
    work()
    return perf_counter() - started
