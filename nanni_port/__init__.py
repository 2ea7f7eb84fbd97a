"""Image classification in Siamese dissimilarity spaces, ported from Nanni et al.'s MATLAB toolbox.

The estimators are here; the toolbox under its original names is in :mod:`nanni_port.matlab`.
"""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

# Loaded on first use, so that `nanni --help` does not wait for torch.
_HOMES = {
    "DissimilarityClassifier": "nanni_port.estimators",
    "DissimilaritySpace": "nanni_port.estimators",
    "Preset": "nanni_port.model.presets",
    "OneShotClassifier": "nanni_port.oneshot.classifier",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
