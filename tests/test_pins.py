import os
from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat
from sklearn.linear_model import RidgeClassifier

from nanni_port.testing import Pin

X = np.arange(12.0).reshape(6, 2)


@pytest.fixture
def pinning(tmp_path):
    return lambda update=False: Pin(tmp_path / "pins", "test", tmp_path, update)


@pytest.mark.parametrize(
    "result",
    [
        lambda shift: [X + shift],
        lambda shift: [{"cells": [X, {"deep": X + shift}], "name": "a"}],
        lambda shift: [RidgeClassifier().fit(X, list("aaabbb")), X + shift],
    ],
    ids=["array", "variables", "estimator"],
)
def test_a_pin_holds_until_it_is_updated(pinning, result):
    with pytest.raises(pytest.fail.Exception, match="no pin"):
        pinning()(*result(0))
    pinning(update=True)(*result(0))
    pinning()(*result(0))
    pinning()(*result(1e-6), atol=1e-5)
    with pytest.raises(pytest.fail.Exception, match="by up to"):
        pinning()(*result(1e-6))
    pinning(update=True)(*result(1e-6))
    pinning()(*result(1e-6))


def test_a_file_from_matlab_is_never_updated(pinning, tmp_path):
    savemat(tmp_path / "theirs.mat", {"space": X, "other": 1})
    pinning()({"space": X}, against=tmp_path / "theirs.mat")
    with pytest.raises(pytest.fail.Exception, match="space"):
        pinning(update=True)({"space": X.T}, against=tmp_path / "theirs.mat")


def test_a_run_folder_is_pinned(pinning):
    run = Path(__file__).parent / "format2" / "run"
    pinning(update=True)(run)
    pinning()(run)
    with pytest.raises(pytest.fail.Exception, match="scores"):
        pinning()(Path(__file__).parent / "format1" / "run")


def test_the_manuals_example_is_pinned_by_the_option(tmp_path):
    page = (Path(__file__).parents[1] / "docs" / "regression.md").read_text("utf-8")
    (tmp_path / "test_lab.py").write_text(page.split("```py\n")[1].split("```")[0])
    words = ["-q", "-p", "nanni_port.testing", "-p", "no:cacheprovider", "-c", os.devnull]
    words += ["--rootdir", str(tmp_path), str(tmp_path / "test_lab.py")]
    assert [pytest.main(words + more) for more in ([], ["--update-pins"], [])] == [1, 0, 0]
    assert len(list(tmp_path.glob("pins/test_lab/*.mat"))) == 2
