import hashlib
from typing import NamedTuple

import pytest
import torch
from safetensors.torch import save_file

from nanni_port.cli import main
from nanni_port.networks.backbones import SOURCES


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def nanni(capsys):
    """Run a command in this process."""

    def run(*args):
        capsys.readouterr()
        status = main([str(arg) for arg in args])
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture
def offline(monkeypatch):
    """No connection to Hugging Face, and nothing in its cache."""

    def refuse(*args, **options):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.hf_hub_download", refuse)
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *args, **options: None)


@pytest.fixture
def weights(offline, monkeypatch, tmp_path):
    """A folder of weights for timm's tiny test networks, which stand in for the real ones."""
    import timm

    folder = tmp_path / "weights"
    folder.mkdir()
    for name, model in zip(SOURCES, ["test_convnext", "test_convnext2", "test_vit"], strict=True):
        torch.manual_seed(0)
        save_file(timm.create_model(model).state_dict(), path := folder / f"{model}.safetensors")
        checksum = hashlib.sha256(path.read_bytes()).hexdigest()
        side = 144 if name == "ConvNeXt-Atto" else 224  # test_vit has patches of 16
        own = {"model": model, "side": side, "stages": (1, 2, 3), "sha256": checksum}
        monkeypatch.setitem(SOURCES, name, SOURCES[name]._replace(**own))
    return folder
