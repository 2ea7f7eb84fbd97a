"""The CPU backend. The twin's kernels build on numba's internals, so they load on first use."""

import math
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from nanni_port.engine.backends.torch import TorchBackend
from nanni_port.engine.jit import jit
from nanni_port.engine.threads import spread

if TYPE_CHECKING:
    from nanni_port.engine.twin import Twin

_ROWS_IN_CACHE = 16


class CpuBackend(TorchBackend):
    """Runs float32 twins, and the head in any precision, on numba kernels."""

    def forward(self, twin: "Twin", images: Tensor) -> Tensor:
        if not has_kernels(twin) or images.dtype != torch.float32 or images.requires_grad:
            return super().forward(twin, images)
        from nanni_port.engine.backends.cpu.twin import forward

        return forward(twin, images)

    def predict(self, twin: "Twin", images: np.ndarray | Tensor) -> Tensor | None:
        if not has_kernels(twin):
            return None
        from nanni_port.engine.backends.cpu.twin import predict

        return torch.from_numpy(predict(twin, np.asarray(images)))

    def activations(self, twin: "Twin") -> int:
        if not has_kernels(twin):
            return super().activations(twin)
        return 3 * sum(map(math.prod, twin.shapes))  # the kernels keep nothing from before a pool

    def distances(self, f1: Tensor, f2: Tensor, weights: Tensor) -> Tensor:
        out = f1.new_empty(len(f1), len(f2))
        arrays = (tensor.detach().contiguous().numpy() for tensor in (f1, f2, weights, out))
        spread(_weighted_l1, -(-len(f2) // 2), *arrays)
        return out


def has_kernels(twin: "Twin") -> bool:
    """Whether the kernels run ``twin``. They compute in float32, faster than torch in bfloat16."""
    return twin.dense[0].dtype == torch.float32


@jit(fastmath={"reassoc", "contract"})
def _weighted_l1(
    start: int, stop: int, f1: np.ndarray, f2: np.ndarray, weights: np.ndarray, out: np.ndarray
) -> None:
    """Two rows by two columns at a time, so that each number loaded is used twice."""
    n, m = out.shape
    for first in range(0, n, _ROWS_IN_CACHE):
        for j in range(2 * start, 2 * stop, 2):
            for i in range(first, min(first + _ROWS_IN_CACHE, n), 2):
                i2, j2 = min(i + 1, n - 1), min(j + 1, m - 1)
                a, b, c, d = f1[i], f1[i2], f2[j], f2[j2]
                ac = ad = bc = bd = out.dtype.type(0)
                for k in range(len(weights)):
                    ac += weights[k] * abs(a[k] - c[k])
                    ad += weights[k] * abs(a[k] - d[k])
                    bc += weights[k] * abs(b[k] - c[k])
                    bd += weights[k] * abs(b[k] - d[k])
                out[i, j], out[i, j2], out[i2, j], out[i2, j2] = ac, ad, bc, bd
