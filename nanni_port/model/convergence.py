"""Whether a twin has plainly failed to learn."""

import numpy as np

_LEAST_ITERATIONS = 100  # before a run can be called stuck
_NEAR_CHANCE = 0.01
_LEAST_SPREAD = 1e-6  # a few steps of single precision near one half


def find_fault(losses: list[float], chance: float | None, features: np.ndarray) -> str | None:
    """Why a network has plainly not converged, judged on its training data alone."""
    if len(losses) < _LEAST_ITERATIONS:
        return None
    if np.ptp(features, axis=0).max() < _LEAST_SPREAD:
        return "its space is constant"
    last = float(np.mean(losses[-len(losses) // 4 :]))
    if chance is not None and last > chance - _NEAR_CHANCE:
        return f"its loss stayed at chance ({last:.3f})"
    return None
