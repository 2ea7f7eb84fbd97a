import numpy as np
import pytest
import timm
import torch
from torch import nn

from nanni_port import DissimilarityClassifier, DissimilaritySpace, matlab
from nanni_port.compat.dlnetwork import learnables
from nanni_port.compat.random import Stream
from nanni_port.engine.network import Network
from nanni_port.errors import InputError
from nanni_port.model.members.siamese import SiameseMember
from nanni_port.networks.registry import NETWORKS, build_network
from nanni_port.networks.toolbox import TOPOLOGIES
from tests.samples import stripes, write_folders

X, Y = stripes()
SHORT = {"k": 2, "iterations": 2, "batch_size": 4, "device": "cpu"}
LAYERS = "conv5x8/4 relu pool conv3x8 relu pool fc16"
SOURCE = """
from pathlib import Path
from torch import nn

Path(__file__).with_name("imported").touch()

class Mine(nn.Sequential):
    input_size = 32

    def __init__(self):
        super().__init__(nn.LazyConv2d(6, 5, 2), nn.Dropout(0.1), nn.AdaptiveAvgPool2d(2))
"""


@pytest.fixture(autouse=True)
def no_downloads(monkeypatch):
    create = timm.create_model

    def untrained(name, pretrained, **options):
        return create("test_resnet" if name.startswith("resnet50") else name, **options)

    monkeypatch.setattr(timm, "create_model", untrained)


def small_module():
    return nn.Sequential(nn.Conv2d(3, 4, 9, 8), nn.BatchNorm2d(4), nn.AdaptiveMaxPool2d(2))


@pytest.mark.parametrize("preset", ["paper", "quick"])
@pytest.mark.parametrize(
    "network", ["Small80", "Capsule", "ResNet50", "test_vit", LAYERS, small_module]
)
def test_every_network_gets_the_pixels_that_it_expects_and_is_saved_whole(
    network, preset, tmp_path
):
    model = DissimilaritySpace(preset, network, input="raw", **SHORT).fit(X[::2], Y[::2])
    space, seen = model.transform(X[:3]), []
    model.save(tmp_path / "m")
    loaded = DissimilaritySpace.load(tmp_path / "m", "cpu", network if callable(network) else None)
    np.testing.assert_array_equal(loaded.transform(X[:3]), space)

    twin = model.members_[0].space.network
    inner = [module for module in twin.modules() if isinstance(module, Network)][-1]
    inner.register_forward_pre_hook(lambda module, inputs: seen.append(inputs[0]))
    with torch.no_grad():
        twin(torch.linspace(0, 255, twin.input_shape[2]).expand(2, *twin.input_shape))
    if preset == "quick" and inner.prefers_standardised:
        assert -4 < seen[0].min() < -1 and 1 < seen[0].max() < 4
    else:
        assert (seen[0].min(), seen[0].max()) == (0, 255)
    if preset == "quick":  # an untrained space of flat images would be constant
        assert np.ptp(space, axis=0).max() > 0.01


def test_only_the_small_networks_ask_for_standardised_pixels():
    asking = [
        name
        for name, each in NETWORKS.items()
        if each.without_weights((1, 224, 224)).prefers_standardised
    ]
    assert asking == ["Small80", "Small104", "Small144", "MultiScale"]


def test_a_layer_string_is_the_network_that_it_spells():
    images, labels = np.random.default_rng(0).random((224, 224, 1, 4)), [1, 1, 2, 2]
    named, spelled = (
        matlab.trainSiamese_Summer2020(images, labels, 0, metodo=metodo, stream=Stream(1))[0]
        for metodo in (3, TOPOLOGIES["NN3"].layers)
    )
    np.testing.assert_equal(learnables(spelled), learnables(named))
    with torch.device("meta"):
        assert build_network("conv5x16/2 relu pool conv3x32 relu", (1, 224, 224)).features == 128


def test_a_given_module_is_copied_and_its_frozen_layers_stay():
    module = nn.Sequential(small_module(), nn.Flatten(), nn.Linear(16, 8))
    frozen, free = module[0][0].requires_grad_(False).weight.clone(), module[2].weight.clone()
    for preset in ("quick", "paper"):
        model = DissimilaritySpace(preset, module, **SHORT).fit(X, Y)
        first, *_, last, _ = model.members_[0].space.network.parameters()
        assert torch.equal(first, frozen) and not torch.equal(last, free)
    assert torch.equal(module[2].weight, free)


def test_nn7s_dropout_works_under_quick():
    losses = [
        DissimilaritySpace(networks=layers, **SHORT).fit(X, Y).members_[0].losses
        for layers in (LAYERS, f"dropout {LAYERS}")
    ]
    assert not np.allclose(*losses)


@pytest.mark.parametrize(("name", "side"), [("swinv2_tiny_window8_256", 256), ("levit_128s", 224)])
def test_any_timm_model_is_a_cnn_at_its_own_size(name, side):
    model = DissimilarityClassifier(networks="none", cnns=name, epochs=0).fit(X[4:8], Y[4:8])
    assert model.members_[-1].network.input_shape == (1, side, side)


@pytest.mark.parametrize(
    ("network", "message"),
    [
        (nn.Linear(5, 2), "Linear must turn a batch of shape"),
        ("conv300x8 relu", "too small"),
        ("conv5x8 swish", "'swish' is unknown"),
        ("timm/no_such_net", "Unknown network"),
        ("os:system", "Unknown network"),
    ],
)
def test_a_network_that_cannot_run_is_refused_before_any_trains(network, message, monkeypatch):
    monkeypatch.delattr(SiameseMember, "learn")
    with pytest.raises(InputError, match=message):
        DissimilarityClassifier(networks=["Small80", network], **SHORT).fit(X, Y)


def test_a_module_is_named_on_the_command_line_and_loading_never_imports_it(nanni, tmp_path):
    (tmp_path / "mine.py").write_text(SOURCE)
    data, model, own = tmp_path / "data", tmp_path / "m", ("--networks", f"{tmp_path}/mine.py:Mine")
    write_folders(data, X, Y)
    assert nanni("train", data, "--out", model, *own, "--iterations", 2).status == 0
    (tmp_path / "imported").unlink()
    refused = nanni("predict", model, data)
    assert refused.status == 2 and "--networks FILE.py:Mine" in refused.err
    assert "Mine" in nanni("info", model).out and not (tmp_path / "imported").exists()
    assert len(nanni("predict", model, data, *own).out.splitlines()) == 19
    assert str(tmp_path).encode() not in model.read_bytes()

    evaluate = ("evaluate", data, "--out", tmp_path / "run", "--folds", 2, *own, "--iterations", 2)
    nanni(*evaluate)
    assert "0 of 4 jobs" in nanni(*evaluate).err
    (tmp_path / "mine.py").write_text(SOURCE.replace("0.1", "0.2"))
    assert "2 of 4 jobs" in nanni(*evaluate).err
