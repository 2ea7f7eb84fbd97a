"""Where the arithmetic runs, in which precision, and in how much memory."""

import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext

import numpy as np
import psutil
import torch

from nanni_port.engine.lazy import LazyImages
from nanni_port.engine.network import Network
from nanni_port.errors import InputError, one_of

PRECISIONS = ("float32", "float64", "tf32", "bfloat16", "auto")
_CPU_BUDGET = 2 << 30  # larger chunks are no faster on a CPU
_generators = threading.RLock()  # torch has one for all threads
_settings = threading.Lock()
_open_blocks: dict[object, str] = {}
_users_settings: dict[tuple[object, str], object] = {}
_TORCH_BUILDS = "https://pytorch.org/get-started/locally/"


def resolve_device(name: str | torch.device = "auto") -> torch.device:
    """A usable device from torch's name for it, or from MATLAB's ``"auto"`` and ``"gpu"``.

    ``"auto"`` is CUDA if torch can use the card, and otherwise the CPU: see `gpu_problem`.
    """
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() and not gpu_problem() else "cpu"
    elif name == "gpu":
        name = "mps" if torch.backends.mps.is_available() else "cuda"
    kind, _, index = str(name).partition(":")
    present = {
        "cpu": 1,
        "cuda": torch.cuda.device_count(),
        "mps": int(torch.backends.mps.is_available()),
    }
    if kind not in present or not (index or "0").isdigit():
        raise InputError(f"Unknown device {name!r}. Choose from: auto, cpu, gpu, cuda:N, mps.")
    if kind == "cuda" and (problem := gpu_problem(int(index or 0))):
        raise InputError(f"Device {name!r} is not available. {problem}")
    if int(index or 0) >= present[kind]:
        raise InputError(f"Device {name!r} is not available on this machine. Use 'auto' or 'cpu'.")
    return torch.device(name)


def gpu_problem(index: int = 0) -> str | None:
    """Why torch cannot use this machine's NVIDIA card, and what to do about it.

    Parameters
    ----------
    index : int
        The card's number, as in ``cuda:N``.

    Returns
    -------
    str or None
        None if the card works, or if there is no sign of one.
    """
    if not torch.backends.cuda.is_built():  # as is PyPI's torch for Windows
        if not shutil.which("nvidia-smi"):
            return None
        return (
            "This machine has an NVIDIA driver, but this build of torch has no CUDA. "
            f"To use the card, install a CUDA build from {_TORCH_BUILDS}"
        )
    if not torch.version.cuda or index >= torch.cuda.device_count():
        return None  # ROCm's builds have no CUDA version, and name their architectures otherwise
    if not torch.cuda.is_available():  # device_count asks the driver's own library, and not CUDA
        return (
            f"This machine has an NVIDIA card, but torch's CUDA {torch.version.cuda} cannot start. "
            f"Update the driver, or install a build for its CUDA version from {_TORCH_BUILDS}"
        )
    major, minor = torch.cuda.get_device_capability(index)
    builds = torch.cuda.get_arch_list()
    if not builds or any(_runs_on(build, 10 * major + minor) for build in builds):
        return None
    return (
        f"This build of torch has no code for the {torch.cuda.get_device_name(index)} "
        f"(sm_{major}{minor}), only for {', '.join(builds)}. "
        f"To use the card, install a build for its CUDA version from {_TORCH_BUILDS}"
    )


def _runs_on(build: str, card: int) -> bool:
    """Machine code (sm_N) runs on later cards of one major version; PTX (compute_N) on all."""
    kind, _, version = build.partition("_")
    number = int(version.rstrip("af"))
    return number <= card and (kind == "compute" or number // 10 == card // 10)


def channels_last(images: torch.Tensor) -> torch.Tensor:
    """N×C×H×W ``images`` in the memory order that is fastest for a network with batch norm.

    On Apple's GPU they stay channels-first, since batch norm's gradients are wrong there for
    channels-last tensors in torch 2.11 (pytorch issue 175189).
    """
    order = torch.contiguous_format if images.is_mps else torch.channels_last
    return images.contiguous(memory_format=order)


def storage_dtype(precision: str, device: torch.device) -> torch.dtype:
    """The type that weights are kept in. Only ``float64`` changes more than the products."""
    one_of("precision", precision, PRECISIONS)
    if precision == "float64" and device.type == "mps":
        raise InputError("Apple's GPU has no float64. Use device 'cpu' or precision 'float32'.")
    return torch.float64 if precision == "float64" else torch.float32


def place(network: Network, device: torch.device, precision: str) -> None:
    """Move ``network`` to where it will run, in the precision that it will run in."""
    if precision == "auto" and not network.takes_bfloat16:
        precision = "float32"
    network.to(device, storage_dtype(precision, device)).precision = precision


@contextmanager
def arithmetic(precision: str) -> Iterator[None]:
    """Make CUDA repeatable, and exact unless ``tf32`` is asked for; then restore torch's settings.

    torch lets cuDNN use TF32 by default, which keeps only 10 bits of each factor. Its settings are
    the whole process's, so among threads the latest open block decides, and the last restores.
    """
    block = object()
    try:
        with _settings:
            _open_blocks[block] = "tf32" if precision == "tf32" else "ieee"
            _apply_settings()
        yield
    finally:
        with _settings:
            del _open_blocks[block]
            _apply_settings()


def _apply_settings() -> None:
    """Set torch's flags for the latest open `arithmetic` block, or else back to the user's."""
    if not _open_blocks:
        for (owner, name), value in _users_settings.items():
            setattr(owner, name, value)
        _users_settings.clear()
        return
    products, cudnn = next(reversed(_open_blocks.values())), torch.backends.cudnn
    # An operator's own flag is set only if it overrides CUDA's: once set, it never inherits again.
    for owner, name, value in (
        (cudnn, "deterministic", True),
        (cudnn, "benchmark", False),
        (cudnn, "fp32_precision", products),
        (cudnn.conv, "fp32_precision", products),  # type: ignore[attr-defined]
        (torch.backends.cuda.matmul, "fp32_precision", products),
    ):
        if (before := getattr(owner, name)) != value:
            is_inherited = owner is cudnn and before == torch.backends.fp32_precision  # type: ignore[attr-defined]
            _users_settings.setdefault((owner, name), "none" if is_inherited else before)
            setattr(owner, name, value)


def autocast(precision: str, device: torch.device) -> torch.autocast:
    """The context for a forward pass: bfloat16 products if `uses_bfloat16`, otherwise no change."""
    return torch.autocast(device.type, torch.bfloat16, enabled=uses_bfloat16(precision, device))


def uses_bfloat16(precision: str, device: torch.device) -> bool:
    """Whether torch's products take bfloat16. A CPU never emulates it, which is very slow."""
    if precision not in ("auto", "bfloat16"):
        return False
    if device.type == "cpu":
        return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    if precision == "auto":
        return device.type == "cuda" and torch.cuda.get_device_capability(device) >= (8, 0)
    return True


def memory_budget(device: torch.device) -> int:
    """Bytes that the activations of one chunk of images may take; ``NANNI_MEMORY_GB`` sets it.

    It follows the memory installed, not the memory free, so that a rerun rounds the same way.
    """
    if setting := os.environ.get("NANNI_MEMORY_GB"):
        try:
            return int(float(setting) * 2**30)
        except ValueError:
            raise InputError(f"NANNI_MEMORY_GB must be a number, not {setting!r}.") from None
    if device.type == "cuda":
        return _installed(device) // 4
    return min(_CPU_BUDGET, _installed(device) // 4)


def check_fits(what: str, size: int, device: torch.device) -> None:
    """Raise `InputError` if ``what``, of ``size`` bytes, exceeds the memory of ``device``."""
    if size > _installed(device):
        raise InputError(
            f"{what} alone need {size / 1e9:.0f} GB, "
            f"and {device} has {_installed(device) / 1e9:.0f} GB."
        )


def to_device(
    array: np.ndarray, device: torch.device, dtype: torch.dtype | None = None
) -> torch.Tensor:
    """``array`` on ``device``. The host does not wait for a CUDA card to take it."""
    tensor, is_cuda = torch.from_numpy(array), device.type == "cuda"
    staged = torch.empty(array.shape, dtype=dtype or tensor.dtype, pin_memory=is_cuda)
    return staged.copy_(tensor).to(device, non_blocking=is_cuda)


class Resident:
    """Images on a GPU, which the host can index without waiting for it."""

    def __init__(self, images: torch.Tensor) -> None:
        self._images, self.shape = images, images.shape

    def __len__(self) -> int:
        return len(self._images)

    def __getitem__(self, rows: np.ndarray | slice) -> torch.Tensor:
        if isinstance(rows, slice):
            return self._images[rows]
        return self._images[to_device(rows, self._images.device)]


def resident(
    images: np.ndarray | LazyImages, device: torch.device
) -> np.ndarray | LazyImages | Resident:
    """``images`` on the GPU, if they fit, so that a batch costs only its indices."""
    if device.type == "cpu" or 4 * images.size > memory_budget(device):
        return images
    return Resident(torch.from_numpy(np.array(images[:], np.float32, order="C")).to(device))


def _installed(device: torch.device) -> int:
    if device.type == "cuda":
        return torch.cuda.get_device_properties(device).total_memory
    return psutil.virtual_memory().total


@contextmanager
def seeded(seed: int, device: torch.device | None = None) -> Iterator[None]:
    """Seed torch's own generators inside the block, and leave the caller's as they were."""
    gpus = [device] if device and device.type != "cpu" else []
    with _generators, torch.random.fork_rng([]), ExitStack() as restore:
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            module = getattr(torch, gpu.type)
            restore.callback(module.set_rng_state, module.get_rng_state(gpu), gpu)
            with torch.cuda.device(gpu) if gpu.type == "cuda" else nullcontext():
                module.manual_seed(seed)
        yield


def device_name(device: torch.device) -> str:
    """The name to print for ``device``, such as ``"CPU, 2 threads"``."""
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return f"CPU, {torch.get_num_threads()} threads" if device.type == "cpu" else device.type
