import os
import shutil

import numpy as np
import pytest
import timm
import torch

from nanni_port import DissimilarityClassifier
from nanni_port.engine.projection import outputs
from nanni_port.errors import InputError
from nanni_port.model.members import frozen
from nanni_port.networks.backbones import SOURCES, Backbone, weights_file
from tests.samples import stripes, write_folders

X, Y = stripes()
SHORT = {"k": 2, "iterations": 2, "batch_size": 4, "device": "cpu"}
OPTIONS = "--preset", "best", "--iterations", 2, "--batch-size", 4, "--k", 2, "--device", "cpu"


@pytest.mark.parametrize("precision", [None, "float64"])
def test_a_saved_model_needs_neither_the_weights_nor_a_connection(weights, precision, tmp_path):
    model = DissimilarityClassifier("best", weights=weights, precision=precision, **SHORT)
    model.fit(X[::2], Y[::2]).save(tmp_path / "model")
    shutil.rmtree(weights)
    loaded = DissimilarityClassifier.load(tmp_path / "model", "cpu")
    assert [member.name for member in loaded.members_] == [
        "ConvNeXt-Atto raw k=2",
        "MultiScale raw k=2",
        "ConvNeXt-Tiny frozen",
        "DINOv2-Small frozen",
    ]
    np.testing.assert_array_equal(loaded.class_scores(X[1::2]), model.class_scores(X[1::2]))
    assert loaded.score(X[1::2], Y[1::2]) == 1
    assert loaded.transform(X[:3]).shape == (3, 2 * 2 * len(set(Y)))
    assert str(tmp_path).encode() not in (tmp_path / "model").read_bytes()


def test_the_twin_starts_from_the_weights_and_keeps_its_first_stage(weights):
    model = DissimilarityClassifier("best", "ConvNeXt-Atto", weights=weights, **SHORT)
    tuned = model.fit(X[::2], Y[::2]).members_[0].space.network.body.state_dict()
    start = Backbone("ConvNeXt-Atto", 3, weights_file("ConvNeXt-Atto", weights)).state_dict()
    moved = {name: float((tuned[name] - start[name]).abs().max()) for name in start}
    assert not any(moved[name] for name in moved if ".stem." in name or ".stages.0." in name)
    assert 0 < max(moved.values()) < 0.01


def test_folds_share_the_frozen_features(weights, nanni, tmp_path, monkeypatch):
    seen = []

    def counted(network, pixels):
        seen.append(len(pixels))
        return outputs(network, pixels)

    monkeypatch.setattr(frozen, "outputs", counted)
    write_folders(tmp_path / "data", X, Y)
    options = *OPTIONS, "--weights", weights, "--networks", "none", "--folds", 2
    result = nanni("evaluate", tmp_path / "data", "--out", tmp_path / "run", *options)
    assert result.status == 0 and "DINOv2-Small frozen" in result.out
    assert [count for count in seen if count > 2] == [len(X)] * 2  # a trial batch has 2


def test_with_no_connection_it_says_what_to_fetch_before_training(offline, nanni, tmp_path):
    write_folders(tmp_path / "data", X, Y)
    result = nanni("train", tmp_path / "data", "--out", tmp_path / "model", *OPTIONS)
    assert result.status == 2 and "--weights DIR" in result.err
    assert all(each.url in result.err and each.file_name in result.err for each in SOURCES.values())


def test_missing_or_damaged_weights_are_named(weights):
    path = weights / SOURCES["DINOv2-Small"].file_name
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(InputError, match="is not the weights of DINOv2-Small, or is cut short"):
        DissimilarityClassifier("best", weights=weights, **SHORT).fit(X, Y)
    path.unlink()
    with pytest.raises(InputError, match=r"There is no .*test_vit\.safetensors"):
        DissimilarityClassifier("best", weights=weights, **SHORT).fit(X, Y)


def test_quick_downloads_nothing_and_points_to_best_when_samples_are_few(offline, nanni, tmp_path):
    write_folders(tmp_path / "data", X, Y)
    result = nanni("train", tmp_path / "data", "--out", tmp_path / "model", *OPTIONS[2:])
    assert result.status == 0
    assert sum("--preset best" in line for line in result.err.splitlines()) == 1


@pytest.mark.skipif(not os.environ.get("NANNI_EXTERNAL"), reason="downloads 280 MB")
@pytest.mark.parametrize("name", SOURCES)
def test_the_real_weights_give_timms_own_features(name):
    try:
        backbone = Backbone(name, 3, weights_file(name, None)).eval()
    except InputError as error:
        if not str(error).startswith("Cannot download"):
            raise
        pytest.skip("Hugging Face is out of reach")
    side, source = SOURCES[name].side, SOURCES[name]
    size = {"img_size": side} if backbone.is_transformer else {}
    theirs = timm.create_model(source.model, pretrained=True, num_classes=0, **size).eval()
    images = 255 * torch.rand(1, 3, side, side, generator=torch.Generator().manual_seed(0))
    mean, std = (torch.tensor(theirs.pretrained_cfg[k])[:, None, None] for k in ("mean", "std"))
    with torch.no_grad():
        features, statistics = backbone.describe(images).tensor_split([backbone.features], 1)
        torch.testing.assert_close(features, theirs((images / 255 - mean) / std), atol=1e-4, rtol=0)
    assert statistics.shape == (1, backbone.statistics)
