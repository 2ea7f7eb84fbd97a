"""What a result records of how it was computed."""

import hashlib
import json
import platform
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, distribution, version
from pathlib import Path
from typing import Any

import numpy as np
import torch
from llvmlite import binding

from nanni_port import __version__
from nanni_port.engine.backends import chosen_form
from nanni_port.engine.devices import device_name, memory_budget
from nanni_port.engine.portable import REVISION

_LIBRARIES = ("torch", "numpy", "scipy", "scikit-learn", "numba", "timm")
_DECODERS = ("pillow", "imagecodecs", "soundfile")
_EARLY, _EVERY = (1, 2, 5, 10, 20, 50), 100  # the iterations after which weights get a digest
MIXED = 0  # in place of a revision, for a training that was begun in another arithmetic


def short_digest(*arrays: Any) -> str:
    """16 hexadecimal digits that stand for every bit of the arrays' values, in C order."""
    sha = hashlib.sha256()
    for array in arrays:
        sha.update(np.ascontiguousarray(array).data)
    return sha.hexdigest()[:16]


class WeightDigests:
    """Digests of the weights along a training of so many ``iterations``.

    Attributes
    ----------
    found : dict
        Such as ``{"weights 0": …, "weights 100": …}``, by the iterations done.
    arithmetic : int
        The revision that the whole training was computed in, or `MIXED`.
    """

    def __init__(self, iterations: int) -> None:
        self._last, self.arithmetic = iterations, REVISION
        self.found: dict[str, str] = {}

    def add(self, iteration: int, weights: Iterable[torch.Tensor]) -> None:
        """Take the digest after that iteration, if it gets one."""
        if iteration in (*_EARLY, self._last) or iteration % _EVERY == 0:
            arrays = (each.numpy(force=True) for each in weights)
            self.found[f"weights {iteration}"] = short_digest(*arrays)

    @property
    def state(self) -> dict[str, torch.Tensor]:
        """What a checkpoint keeps."""
        text = json.dumps([self.arithmetic, self.found])
        return {"digests": torch.tensor([*text.encode()], dtype=torch.uint8)}

    def resume(self, saved: dict[str, torch.Tensor]) -> None:
        """Go on from a checkpoint. One of format 2 or before may hold no digests."""
        arithmetic = MIXED
        if "digests" in saved:
            arithmetic, self.found = json.loads(saved["digests"].numpy().tobytes())
        self.arithmetic = REVISION if arithmetic == REVISION else MIXED


@cache
def versions() -> dict[str, str]:
    """Of this package, Python, and the installed libraries that compute or decode."""
    found = {"nanni_port": __version__, "python": platform.python_version()}
    for name in _LIBRARIES + _DECODERS:
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return found


@cache
def source() -> dict[str, str | None]:
    """A digest of this package's code, and its commit if it is a checkout or came from git."""
    package = Path(__file__).parents[1]
    files = sorted(package.rglob("*.py"), key=Path.as_posix)
    text = b"".join(file.read_bytes().replace(b"\r\n", b"\n") for file in files)
    commit = None
    with suppress(OSError, PackageNotFoundError, subprocess.CalledProcessError):
        if (package.parent / ".git").exists():
            words = ["git", "-C", str(package), "rev-parse", "HEAD"]
            commit = subprocess.check_output(words, text=True, stderr=subprocess.DEVNULL).strip()
        else:  # PEP 610
            origin = json.loads(distribution("nanni-port").read_text("direct_url.json") or "{}")
            commit = origin.get("vcs_info", {}).get("commit_id")
    return {"commit": commit, "code": hashlib.sha256(text).hexdigest()[:16]}


def machine(device: torch.device) -> dict[str, Any]:
    """All that decides a result of ours beside its data and settings, unless it is portable."""
    found = {
        "device": device_name(device),
        "system": f"{platform.system()} {platform.machine()}",
        "processor": f"{binding.get_host_cpu_name()}, {torch.backends.cpu.get_cpu_capability()}",
        "threads": torch.get_num_threads(),
        "memory_gb": round(memory_budget(device) / 2**30, 6),
        "versions": versions(),
        **source(),
    }
    if device.type == "cuda":
        found |= {"cuda": torch.version.cuda, "cudnn": torch.backends.cudnn.version()}
        found["form"] = chosen_form()
    return found
