"""Run a job again, and compare each of its stages with what was recorded."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from nanni_port.engine.portable import REVISION
from nanni_port.engine.provenance import machine
from nanni_port.model.jobs import Job, Outcome
from nanni_port.store.stages import Store
from nanni_port.verification.checks import DIFFERS, NOT_CHECKED, SAME, Check, bounded, judged
from nanni_port.verification.machines import Machine, is_alike

# Of the first loss, on a machine that rounds otherwise. Later ones drift apart.
FIRST_LOSS_BOUND = 0.03
_STAGES = {"prototypes": "prototypes", "space": "space", "head": "head", "test scores": "scores"}


class OutOfTime(BaseException):
    """Not an Exception, so that nothing in the training code catches it."""


class _Parted(BaseException):
    """Training has left its recorded course."""


@dataclass
class Replay(Store):
    """One recorded job. As the job's store and checkpoint it keeps nothing, and watches it train.

    Attributes
    ----------
    recorded : dict
        Its ``seeds``, ``digests`` and ``arithmetic``.
    losses : array
    machines : list
        That computed it.
    """

    job: Job
    recorded: dict[str, Any]
    losses: np.ndarray
    machines: list[Machine]
    device: torch.device
    outcome: Outcome | None = None
    _network: Check | None = field(default=None, init=False)

    @property
    def is_exact(self) -> bool:
        """Whether the same bits are promised."""
        is_portable = self.recorded["arithmetic"] == REVISION and self.device.type == "cpu"
        return is_portable or is_alike(self.machines, machine(self.device))

    def checks(self) -> Iterator[Check]:
        """Run it. This ends at the first iteration that differs, and raises `OutOfTime` last."""
        try:
            self.outcome = self.job.run(self, self.device)
        except (OutOfTime, _Parted) as stop:
            yield from filter(None, [self._network])
            if isinstance(stop, OutOfTime):
                raise
            return
        arrays, notes = self.outcome
        if self.job.member.trains:
            yield self._training(arrays["losses"], notes["digests"])
        for name, stage in _STAGES.items():
            if (then := self.recorded["digests"].get(name)) and self.is_exact:
                now = notes["digests"].get(name)
                yield judged(stage, str(self.job), f"digest {then} → {now}" * (now != then))

    def checkpoint(self, key: str, attempt: int, *others: Any) -> Any:
        is_last = attempt == len(self.recorded["seeds"]) - 1
        return self if is_last and key == self.job.network_key(self.job.main) else None

    def load(self) -> None:
        return None

    def due(self) -> bool:
        return True

    def save(self, tensors: dict[str, torch.Tensor]) -> None:
        digests = (
            json.loads(tensors["digests"].numpy().tobytes())[1] if "digests" in tensors else {}
        )
        self._network = self._training(tensors["losses"].numpy(), digests)
        if self._network.verdict == DIFFERS:
            raise _Parted

    finish = save

    def _training(self, losses: np.ndarray, digests: dict[str, str]) -> Check:
        name, then, done = str(self.job), self.losses, len(losses)
        if done > len(then):
            return Check("network", name, DIFFERS, f"it trains past {len(then)} iterations")
        if not self.is_exact:
            if not done:
                return Check("network", name, NOT_CHECKED, "this machine rounds otherwise")
            gap, bound = abs(losses[0] - then[0]), FIRST_LOSS_BOUND * max(abs(then[0]), 1)
            return bounded("network", name, "the first loss", gap, bound)
        if len(parted := np.flatnonzero(losses != then[:done])):
            gap = abs(losses - then[:done])[parted[0]]
            return bounded("network", name, f"the loss of iteration {parted[0] + 1}", gap, 0)
        for step, now in digests.items():
            if step.startswith("weights") and now != self.recorded["digests"].get(step):
                after = step.removeprefix("weights").strip() or done
                return Check("network", name, DIFFERS, f"the weights after {after} iterations")
        return Check("network", name, SAME, f"bit for bit, {done:,} of {len(then):,} iterations")
