from itertools import count

import pytest

from nanni_port.oneshot.cost import one_shot_seconds
from nanni_port.oneshot.settings import settings_for


@pytest.mark.parametrize("preset", ["paper", "quick"])
def test_slow_first_iterations_do_not_count(preset, monkeypatch):
    clock = (min(i, 3) * 50 + 2 * i for i in count())  # three of 52 seconds, and then 2 each
    monkeypatch.setattr("nanni_port.model.cost.perf_counter", lambda: next(clock))
    assert one_shot_seconds(settings_for(preset, 1000, 4), "cpu") == 2000
