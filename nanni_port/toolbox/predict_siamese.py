"""``predictSiamese.m``."""

from typing import Any

import numpy as np
import torch

from nanni_port.compat.dl_operations import sigmoid
from nanni_port.compat.dlarray import untraced
from nanni_port.compat.predict import predict
from nanni_port.engine.head import paired
from nanni_port.errors import InputError

FcParams = dict[str, Any]


def head_of(fc_params: FcParams, features: int) -> tuple[np.ndarray, np.ndarray]:
    """The weights (1, features) and bias (1, 1) of ``fcParams``, checked."""
    try:
        weights, bias = (np.asarray(fc_params[key]) for key in ("FcWeights", "FcBias"))
    except (KeyError, TypeError, IndexError, ValueError):
        raise InputError("fcParams must be a dict with the keys FcWeights and FcBias.") from None
    if weights.size != features or bias.size != 1:
        raise InputError(
            f"For {features} features, FcWeights must be 1×{features} and FcBias 1×1; "
            f"got {weights.shape} and {bias.shape}."
        )
    return weights.reshape(1, -1), bias.reshape(1, 1)


def predict_siamese(fc_params: Any, f1: Any, f2: Any, x2: Any = None) -> np.ndarray:
    """Probability that each pair of embeddings shows the same class. Mirrors ``predictSiamese.m``.

    Parameters
    ----------
    fc_params : dict
        The head: ``FcWeights`` (1, features) and ``FcBias`` (1, 1).
    f1, f2 : array of shape (features, n)
        Either may be (features, 1), to score one embedding against many.
    x2 : array of shape (H, W, C, n), optional
        Only in the form of MathWorks' example, ``predictSiamese(net, fcParams, X1, X2)``, which
        takes the network and two stacks of images.

    Returns
    -------
    array of shape (1, n)
        ``sigmoid(FcWeights · abs(f1 − f2) + FcBias)``.

    Examples
    --------
    >>> predict_siamese({"FcWeights": [-1, -1], "FcBias": 0}, [[0], [1]], [[0, 1], [1, 0]]).round(2)
    array([[0.5 , 0.12]])
    """
    fc_params, f1, f2, x2 = untraced((fc_params, f1, f2, x2))
    if x2 is not None:
        dlnet, fc_params = fc_params, f1
        f1, f2 = (sigmoid(predict(dlnet, x)) for x in (f2, x2))
    a, b = (np.atleast_2d(np.transpose(f)) for f in (f1, f2))
    counts = {len(a), len(b)} - {1}
    if a.ndim != 2 or a.shape[1:] != b.shape[1:] or len(counts) > 1:
        raise InputError(
            "F1 and F2 must both be features×n, or one of them features×1; "
            f"got {np.shape(f1)} and {np.shape(f2)}."
        )
    dtype = np.float32 if np.float32 in (a.dtype, b.dtype) else np.float64  # as MATLAB mixes them
    weights, bias = head_of(fc_params, a.shape[1])
    tensors = (torch.from_numpy(np.array(x, dtype)) for x in (a, b, weights[0], bias[0]))
    return paired(*tensors).numpy()[np.newaxis]
