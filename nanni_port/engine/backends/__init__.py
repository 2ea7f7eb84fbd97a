"""The ways to run a twin and its head, and the one place that chooses among them.

Each backend is imported when it is first chosen.
"""

import os
from importlib.util import find_spec
from typing import TYPE_CHECKING

from nanni_port.errors import InputError, one_of

if TYPE_CHECKING:
    from torch import Tensor

    from nanni_port.engine.backends.torch import TorchBackend

CUDA_FORMS = ("cudnn", "split", "triton")


def backend_for(tensor: "Tensor") -> "TorchBackend":
    """The backend for weights or embeddings on the device of ``tensor``, and in its type.

    On CUDA, the environment variable ``NANNI_CUDA`` chooses among `CUDA_FORMS`.
    """
    if tensor.is_cpu:
        from nanni_port.engine.backends.cpu.backend import CpuBackend

        return CpuBackend()
    is_cuda_single = tensor.is_cuda and tensor.element_size() == 4
    return cuda_backend(chosen_form() if is_cuda_single else "cudnn")


def chosen_form() -> str:
    """The form that float32 twins take on CUDA."""
    return os.environ.get("NANNI_CUDA") or "cudnn"


def cuda_backend(form: str) -> "TorchBackend":
    """The backend for one of `CUDA_FORMS`. ``"cudnn"`` is plain torch."""
    one_of("NANNI_CUDA", form, CUDA_FORMS)
    if form == "triton":
        if not find_spec("triton"):
            raise InputError("Triton is not installed. Set NANNI_CUDA to 'split' or 'cudnn'.")
        from nanni_port.engine.backends.cuda.fused import TritonBackend

        return TritonBackend()
    if form == "split":
        from nanni_port.engine.backends.cuda.split import SplitBackend

        return SplitBackend()
    from nanni_port.engine.backends.torch import TorchBackend

    return TorchBackend()
