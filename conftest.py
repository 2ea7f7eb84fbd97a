"""Settings and fixtures that every test shares."""

import os
from pathlib import Path

import pytest
import torch
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes():
    """Workers share the cores, so their idle threads must not spin."""
    os.environ["OMP_WAIT_POLICY"] = "PASSIVE"


@pytest.fixture(scope="session")
def external():
    """The folder of other people's files. Once it is named, a missing file fails."""
    if "NANNI_EXTERNAL" not in os.environ:
        pytest.skip("NANNI_EXTERNAL is not set")
    return Path(os.environ["NANNI_EXTERNAL"])


def pytest_collection_modifyitems(config, items):
    if "octave" not in config.option.markexpr:
        items[:] = [item for item in items if not item.get_closest_marker("octave")]


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("no CUDA device")
    return request.param
