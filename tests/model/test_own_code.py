"""Members, presets, clusterings and losses from outside the package. The manual has examples."""

from dataclasses import dataclass

import numpy as np
import pytest
from torch import nn

from nanni_port import DissimilarityClassifier, Preset
from nanni_port.errors import InputError
from nanni_port.model.members import FeatureMember, SiameseMember
from nanni_port.networks.identity import described
from nanni_port.training import RandomPairs
from tests.samples import stripes, write_folders

X, Y = stripes()
LAYERS = "conv9x4/8 relu pool pool fc8"
SOURCE = """
import numpy as np
from nanni_port.model.members import FeatureMember

class Spectrum(FeatureMember):
    def features(self, images):
        return np.abs(np.fft.rfft(images[:, 0, %d]))[:, :20]
"""


@dataclass(frozen=True)
class Row(FeatureMember):
    at: int = 100

    def features(self, images):
        return np.abs(np.fft.rfft(images[:, 0, self.at]))[:, :20]


class Net(nn.Sequential):
    input_size = 32

    def __init__(self):
        super().__init__(nn.Conv2d(1, 4, 3, 2), nn.ReLU(), nn.AdaptiveAvgPool2d(1))


def test_a_preset_is_its_list_and_options_reach_every_member():
    preset = Preset([SiameseMember(LAYERS), Row(90), Row()], "sum")
    model = DissimilarityClassifier(preset, iterations=2, k=[1, 2], batch_size=4).fit(X, Y)
    assert [(each.name.split()[-1], len(each.losses)) for each in model.members_] == [
        ("k=1", 2),
        ("k=2", 2),
        ("at=90", 0),
        ("at=100", 0),
    ]
    assert model.weights_.tolist() == [1] * 4


def test_a_member_is_named_on_the_command_line_and_an_edited_one_is_refused(nanni, tmp_path):
    write_folders(tmp_path / "data", X, Y)
    data, model, own = tmp_path / "data", tmp_path / "m", f"{tmp_path}/mine.py:Spectrum"
    (tmp_path / "mine.py").write_text(SOURCE % 100)
    assert nanni("train", data, "--out", model, "--members", own).status == 0
    assert "--members FILE.py:Spectrum" in nanni("predict", model, data).err
    assert nanni("predict", model, data, "--members", own).out.count(",wide,") == 6
    (tmp_path / "mine.py").write_text(SOURCE % 101)
    assert "no longer computes" in nanni("predict", model, data, "--members", own).err


@pytest.mark.parametrize(
    "edit", [("input_size", 96), ("forward", lambda self, x: self[0](x)[..., 0, 0])]
)
def test_an_edited_module_is_refused(tmp_path, monkeypatch, edit):
    DissimilarityClassifier(networks=Net, iterations=2).fit(X, Y).save(tmp_path / "m")
    DissimilarityClassifier.load(tmp_path / "m", networks=Net)
    monkeypatch.setattr(Net, *edit)
    with pytest.raises(InputError, match="no longer computes"):
        DissimilarityClassifier.load(tmp_path / "m", networks=Net)


def test_the_cross_entropy_as_a_loss_of_ones_own_trains_as_the_paper_does():
    def cross_entropy(pairs):
        scores = pairs.score(pairs.first, pairs.second)
        return nn.functional.binary_cross_entropy(scores, pairs.same.float())

    options = {"networks": LAYERS, "k": 2, "iterations": 5, "batch_size": 8, "input": "raw"}
    usual, own = (
        DissimilarityClassifier("paper", objective=objective, **options).fit(X, Y).members_[0]
        for objective in (None, RandomPairs(loss=cross_entropy))
    )
    np.testing.assert_allclose(own.losses, usual.losses, 1e-5)
    assert usual.provenance["arithmetic"] and not own.provenance["arithmetic"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"members": [Row(), Row()]}, "both named Row at=100"),
        ({"members": []}, "at least one member"),
        ({"members": [len]}, "Give members such as"),
        ({"members": type("Flat", (Row,), {"features": lambda _, x: x[0]})}, "a row of features"),
        ({"networks": LAYERS, "clustering": lambda x, k, seed: x[0]}, "must give 6 × 8"),
    ],
)
def test_wrong_code_is_named(options, message):
    with pytest.raises(InputError, match=message):
        DissimilarityClassifier(iterations=0, **options).fit(X, Y)


@pytest.mark.parametrize(
    "cell",
    [
        "MARGIN = %d\ndef code(x): return x + MARGIN",
        "def helper(): return %d\ndef code(): return [helper() for _ in 'a']",
        "class code:\n def forward(self): return %d",
    ],
)
def test_code_that_a_notebook_runs_again_gets_another_key(cell):
    def key(number):
        exec(cell % number, names := {"__name__": "notebook"})
        return described(names["code"])

    assert key(1) == key(1) != key(2)
