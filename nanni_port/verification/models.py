"""Verify a saved model: what it computes, and with its data, how it was trained."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from nanni_port.engine.portable import REVISION
from nanni_port.errors import InputError
from nanni_port.io.dataset import Dataset
from nanni_port.model.ensemble import Ensemble
from nanni_port.model.fitting import Fit
from nanni_port.model.stored_recipe import stored_recipe
from nanni_port.verification.checks import Check, bounded, judged
from nanni_port.verification.replay import Replay

_ROUNDING = 1e-6  # of a fusion, which uses BLAS


def probed(model: Ensemble, device: torch.device) -> Iterator[Check]:
    """Whether each member makes of four fixed patterns what it did when it was trained."""
    if not all(fitted.probed for fitted in model.members):
        raise InputError(
            "This model is from an earlier release, and holds no outputs to compare with. "
            "Keep a run of `nanni test` on it, and verify that."
        )
    for fitted in model.members:
        is_exact = fitted.provenance["arithmetic"] == REVISION and device.type == "cpu"
        for stage, (gap, bound) in fitted.drift().items():
            yield bounded(
                stage, fitted.name, "its output for fixed patterns", gap, bound * (not is_exact)
            )


def retrained(
    model: Ensemble, data: Dataset, device: torch.device, code: dict[str, Any]
) -> Iterator[Check]:
    """Train it again, stage by stage. ``code`` has the options that name the user's own."""
    if not model.data_key:
        raise InputError("A model made by --from cannot be trained again. Leave out --data.")
    recipe = stored_recipe(model.settings, model.overrides, **code)
    fit = Fit.prepare(data.images, data.labels, data.groups, recipe, space_only=not model.fusion)
    fault = (
        f"the pixels or labels of these {len(data):,} samples are not those of its "
        f"{model.samples:,}. Give the reading options of its training too"
    )
    yield judged("samples", "all", fault * (fit.data_key != model.data_key))
    replays = [
        Replay(job, fitted.notes, fitted.losses, [fitted.provenance["machine"]], device)
        for job, fitted in zip(fit.jobs, model.members, strict=True)
    ]
    for replay in replays:
        yield from replay.checks()
    if model.fusion and all(replay.is_exact for replay in replays):
        fusion = fit.fusion({each.job.member: each.outcome for each in replays if each.outcome})
        now, then = (np.r_[f.weights, f.offset, f.temperature or 0] for f in (fusion, model.fusion))
        yield bounded("fusion", "all", "a weight", np.abs(now - then).max(), _ROUNDING)
