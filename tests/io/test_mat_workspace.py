"""``save`` and ``write_mat`` keep everything or refuse, and ``load`` gives it back."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import loadmat, savemat

from nanni_port.compat.libsvm import svmpredict, svmtrain
from nanni_port.errors import InputError
from nanni_port.io.mat import read_mat, write_mat
from nanni_port.io.mat_workspace import load, save
from nanni_port.io.networks import load_network, save_network
from tests.samples import small_twin

HEAD = {"FcWeights": np.ones((1, 9)), "FcBias": np.zeros((1, 1))}


@pytest.fixture
def twin():
    network = small_twin("conv3x4/2 leaky pool conv2x3*2 relu", (3, 24, 20))
    network.losses = [0.75, 0.5]
    return network


def assert_same_network(loaded, twin):
    assert (loaded.layers, loaded.input_shape) == (twin.layers, twin.input_shape)
    assert loaded.losses == twin.losses
    torch.testing.assert_close(loaded.cpu().state_dict(), twin.state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize("version", ["-v7", "-v7.3"])
def test_a_network_comes_back_from_any_depth(tmp_path, twin, version):
    grid = np.fromiter([twin, 1, 2, 3], object).reshape(2, 2)
    save(tmp_path / "a", {"dlnet": twin}, version, fcParams=HEAD, runs=[{"net": twin}], grid=grid)
    loaded = load(tmp_path / "a")
    for network in (loaded["dlnet"], loaded["runs"][0]["net"], loaded["grid"][0, 0]):
        assert_same_network(network, twin)
    assert_same_network(load_network(tmp_path / "a.mat")[0], twin)


def test_write_mat_and_save_network_write_the_same_arrays(tmp_path, twin):
    write_mat(tmp_path / "a.mat", {"dlnet": twin.double()})
    save_network(tmp_path / "b.mat", twin, HEAD)
    nested, flat = (read_mat(tmp_path / name) for name in ("a.mat", "b.mat"))
    np.testing.assert_equal(nested["dlnet"] | {"fcParams": HEAD}, flat)
    assert_same_network(load(tmp_path / "b.mat")["dlnet"], twin)


@pytest.mark.parametrize(
    "value",
    [
        torch.nn.Linear(2, 2),
        SimpleNamespace(_weights=1),
        {1, 2},
        len,
        b"bytes",
        10**30,
        {"_hidden": 1},
        {3: 1},
        np.ma.masked_less([1, 2], 2),
        np.array([(SimpleNamespace(),)], [("field", object)]),
    ],
    ids=lambda value: type(value).__name__,
)
def test_what_would_be_lost_is_refused_by_name_and_the_old_file_stays(tmp_path, value):
    save(tmp_path / "a.mat", old=1)
    with pytest.raises(InputError, match=r"runs\{2\}\.part"):
        save(tmp_path / "a.mat", runs=[0, {"part": value}])
    assert list(load(tmp_path / "a.mat")) == ["old"]


def test_values_of_other_libraries_are_kept(tmp_path):
    model = svmtrain([1, 2, 3], np.eye(3))
    values = {
        "tensor": torch.ones(2, 3, requires_grad=True),
        "large": 2**60 + 1,
        "records": np.array([(1.5, "a"), (2.5, "b")], [("x", float), ("name", "U1")]),
    }
    save(tmp_path / "a.mat", values, model=model, filename=tmp_path)
    loaded = load(tmp_path / "a.mat")
    np.testing.assert_array_equal(loaded["tensor"], np.ones((2, 3), np.float32), strict=True)
    assert (loaded["large"].item(), loaded["filename"]) == (2**60 + 1, str(tmp_path))
    assert loaded["records"][1] == {"x": 2.5, "name": "b"}
    outputs = (svmpredict([1, 2, 3], np.eye(3), m, "-q") for m in (loaded["model"], model))
    np.testing.assert_equal(*outputs)
    assert list(load(tmp_path / "a.mat", "l*", "model")) == ["large", "model"]


@given(st.text(st.characters(exclude_categories=["Cs", "Cc"]), max_size=5))
def test_any_text_leaves_a_file_that_scipy_opens(tmp_path_factory, text):
    path, classes = tmp_path_factory.mktemp("text") / "a.mat", [text, f"cat 🐈{text}", "é中"]
    write_mat(path, {"classes": np.array(classes), "scores": np.eye(3)})
    assert read_mat(path)["classes"] == classes
    for options in ({}, {"simplify_cells": True}):
        np.testing.assert_array_equal(loadmat(path, **options)["scores"], np.eye(3))


@pytest.mark.parametrize("numbers", [np.array([[True, False]]), np.array([[1 + 2j]])])
def test_text_that_scipy_saved_is_read_whole(tmp_path, numbers):
    names = ["café1", "café2", "é", "中文", "🐈"]
    cells = np.array(names, object)
    savemat(tmp_path / "a.mat", {"cells": cells, "rows": np.array(names), "s": {"x": numbers}})
    loaded = load(tmp_path / "a.mat")
    assert loaded["cells"] == loaded["rows"].tolist() == names
    np.testing.assert_array_equal(loaded["s"]["x"], numbers, strict=True)


def test_matlabs_other_forms_are_refused_with_the_right_one(tmp_path):
    for words in (["x"], ["-append", {"x": 1}], [np.eye(2)], []):
        with pytest.raises(InputError, match="x=x"):
            save(tmp_path / "a.mat", *words)
    save(tmp_path / "a.mat", x=1)
    with pytest.raises(InputError, match=r"no variable 'y'.*holds: x"):
        load(tmp_path / "a.mat", "y")
