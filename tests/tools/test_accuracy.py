import json

import huggingface_hub
import pytest
from typer import Typer

from nanni_port.model.members import siamese
from tests.samples import stripes, write_folders
from tools import accuracy
from tools.accuracy_page import PAGES, read_figures, rewritten


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_manual_shows_the_recorded_figures(page):
    text = page.read_text("utf-8")
    assert "<!-- from the runs" in text
    assert rewritten(text, read_figures()) == text, "Run: python -m tools.accuracy_page"


def test_the_presets_and_their_peers_meet_on_the_same_few_samples(weights, tmp_path, monkeypatch):
    def cached(repository, file, revision):
        return str(weights / f"{repository.removeprefix('timm/')}.safetensors")

    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", cached)
    monkeypatch.setattr(siamese, "_USUAL_SAMPLES", 10**7)  # so that training is a few iterations
    write_folders(tmp_path / "data", *stripes(10))
    app = Typer()
    app.command()(accuracy.main)
    options = "--name", "S", "--work", tmp_path, "--per-class", 7, "--no-full"
    app(list(map(str, [tmp_path / "data", *options])), standalone_mode=False)

    found = json.loads((tmp_path / "S.json").read_bytes())["7"]
    assert found["protocol"].startswith("7 samples a class from fold 1") and found["tested"] == 6
    assert found["best"]["rows"]["MultiScale raw"] == found["quick"]["rows"]["MultiScale raw"]
    assert found["best"]["rows"]["ensemble"] == found["frozen"] == 1
    assert 0 <= found["fine-tuned"] <= 1 and found["seconds"] > 0
