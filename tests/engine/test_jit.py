import importlib
import os
import re
import subprocess
import sys
from pathlib import Path

import numba
import pytest

import nanni_port
from nanni_port.engine import jit

KERNEL = """
from nanni_port.engine.jit import jit
from trial import middle

@jit
def answer():
    return middle.SIZE
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Import afresh a package whose kernel uses a constant from two imports away."""
    package = tmp_path / "trial"
    package.mkdir()
    (package / "kernel.py").write_text(KERNEL)
    (package / "middle.py").write_text("from trial.constants import SIZE")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")

    def forget():
        jit._cache_key.cache_clear()
        for name in [name for name in sys.modules if name.split(".")[0] == "trial"]:
            del sys.modules[name]

    def load(size):
        forget()
        (package / "constants.py").write_text(f"SIZE = {size}")
        importlib.invalidate_caches()
        return importlib.import_module("trial.kernel").answer

    yield load
    forget()


def test_a_change_in_an_imported_file_recompiles_and_no_change_does_not(install):
    assert install(1)() == 1
    unchanged = install(1)
    assert unchanged() == 1 and unchanged.stats.cache_hits
    assert install(2)() == 2


def test_another_processor_does_not_load_the_cache(install, monkeypatch):
    install(1)()
    monkeypatch.setattr(jit, "_host_features", lambda: "+another")
    elsewhere = install(1)
    assert elsewhere() == 1 and not elsewhere.stats.cache_hits


def test_kernels_run_when_no_folder_is_writable(install, monkeypatch):
    def refuse(*args, **options):
        raise PermissionError

    monkeypatch.setattr(os, "makedirs", refuse)
    assert install(3)() == 3


def test_no_kernel_has_a_cache_of_its_own():
    sources = Path(nanni_port.__file__).parent.rglob("*.py")
    cached = [p.name for p in sources if re.search(r"jit\(.*cache=True", p.read_text("utf-8"))]
    assert cached == ["jit.py"]


def test_vector_code_loads_only_for_twins_and_follows_numbas_target():
    script = """
import sys, torch
from nanni_port.engine import head, pairs, projection, twin
assert "numba" not in sys.modules
twin.Twin("conv1x1", (1, 2, 2), 1).activations
assert not [name for name in sys.modules if name.endswith(("simd.vectors", "engine.backends.cuda"))]
from nanni_port.engine.simd.vectors import LANES
assert LANES == 4, LANES
"""
    environment = os.environ | {"NUMBA_CPU_NAME": "generic"}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)
