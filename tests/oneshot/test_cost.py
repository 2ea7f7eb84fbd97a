from itertools import count

import pytest
import torch

from nanni_port.oneshot.presets import objective_for
from nanni_port.training.objective import Attempt


@pytest.mark.parametrize("preset", ["paper", "quick"])
def test_slow_first_iterations_do_not_count(preset, monkeypatch):
    clock = (min(i, 3) * 50 + 2 * i for i in count())  # three of 52 seconds, and then 2 each
    monkeypatch.setattr("nanni_port.model.cost.perf_counter", lambda: next(clock))
    assert objective_for(preset, 1000, 4).seconds(Attempt(0, torch.device("cpu")), 4) == 2000
