import torch

from nanni_port.model.cost import iteration_seconds
from nanni_port.progress import stage


def test_an_iteration_on_a_gpu_lasts_until_the_card_has_finished(monkeypatch):
    """The host queues each iteration at once, and the mock card takes 3 seconds over it."""
    queued, finished = [], []
    monkeypatch.setattr("nanni_port.model.cost.perf_counter", lambda: sum(finished))
    monkeypatch.setattr(torch.accelerator, "synchronize", lambda _: finished.append(queued.pop()))

    def train():
        with stage("Training", 4) as advance:
            for _ in range(4):
                queued.append(3)
                advance(1)

    assert iteration_seconds(train, torch.device("cuda"))[0] == 3
