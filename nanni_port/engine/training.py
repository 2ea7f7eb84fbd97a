"""The one training loop."""

import math
from collections.abc import Callable
from typing import Protocol

import torch
from torch import Tensor, nn

from nanni_port.engine.provenance import WeightDigests
from nanni_port.errors import InputError
from nanni_port.progress import stage

_READ_EVERY = 25  # iterations; reading a loss from a GPU makes the host wait for it


class Optimiser(Protocol):
    """Turns the parameters' ``.grad`` into an update."""

    @property
    def state(self) -> dict[str, Tensor]:
        """Everything it remembers between steps. A resumed run overwrites these in place."""

    def step(self, iteration: int) -> None:
        """Apply update number ``iteration``, counted from 1."""


class Checkpoint(Protocol):
    """Where an unfinished run is kept."""

    def load(self) -> dict[str, Tensor] | None:
        """What was last saved, if anything."""

    def due(self) -> bool:
        """Whether it is time to save again."""

    def save(self, tensors: dict[str, Tensor]) -> None:
        """Replace what was last saved."""

    def finish(self, tensors: dict[str, Tensor]) -> None:
        """Take the finished run, without its optimiser. If `load` gives it back, nothing trains."""


def train(
    model: nn.Module,
    optimiser: Optimiser,
    backward: Callable[[int], float | Tensor],
    iterations: int,
    *,
    checkpoint: Checkpoint | None = None,
    digests: WeightDigests | None = None,
    label: str = "Training",
) -> list[float]:
    """Train ``model`` in place, leave it in evaluation mode, and return each iteration's loss.

    Parameters
    ----------
    model : Module
    optimiser : Optimiser
    backward : callable
        ``backward(iteration)`` adds the gradients of batch number ``iteration`` (from 1) to
        ``.grad`` and returns its loss. A loss that is returned as a tensor is read back only now
        and then, which keeps a GPU busy. A batch, with all its randomness, must follow from that
        number alone: a resumed run then ends exactly where an unbroken one does.
    iterations : int
    checkpoint : Checkpoint, optional
    digests : WeightDigests, optional
        Receives digests of the model's parameters along the way.
    label : str
        Shown beside the progress bar.
    """
    weights = {f"model.{name}": tensor for name, tensor in model.state_dict().items()}
    state = weights | {f"optimiser.{name}": tensor for name, tensor in optimiser.state.items()}
    losses: list[float] = []

    def history() -> dict[str, Tensor]:
        tensors = {"losses": torch.tensor(losses, dtype=torch.float64)}
        return tensors | (digests.state if digests else {})

    if checkpoint and (saved := checkpoint.load()):
        losses = saved.pop("losses").tolist()
        for name, tensor in (state if len(losses) < iterations else weights).items():
            tensor.copy_(saved.pop(name))
        if digests:
            digests.resume(saved)
        if len(losses) >= iterations:
            model.eval()
            return losses
    elif digests:
        digests.add(0, model.parameters())

    model.train()
    unread: list[float | Tensor] = []
    with stage(label, iterations) as advance, torch.enable_grad():
        advance(len(losses))
        for iteration in range(len(losses) + 1, iterations + 1):
            loss = backward(iteration)
            unread.append(loss.detach() if isinstance(loss, Tensor) else loss)
            optimiser.step(iteration)
            model.zero_grad()
            if digests:
                digests.add(iteration, model.parameters())
            is_due = checkpoint is not None and checkpoint.due()
            can_wait = isinstance(loss, Tensor) and len(unread) < _READ_EVERY
            if is_due or iteration == iterations or not can_wait:
                for each in unread:
                    losses.append(_finite(float(each), len(losses) + 1))
                unread.clear()
            if checkpoint and is_due:
                checkpoint.save(state | history())
            advance(1)
    if checkpoint and iterations:
        checkpoint.finish(weights | history())
    model.eval()
    return losses


def _finite(loss: float, iteration: int) -> float:
    if not math.isfinite(loss):
        raise InputError(
            f"The loss is {loss} at iteration {iteration}: training overflowed. "
            "Check the scale of the pixels and the learning rate."
        )
    return loss
