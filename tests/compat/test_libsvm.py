"""``svmtrain`` and ``svmpredict`` against LibSVM's own library."""

import ctypes
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from libsvm import svmutil

from nanni_port.compat import smo
from nanni_port.compat.libsvm import svmpredict, svmtrain
from nanni_port.errors import InputError
from reference.record_libsvm import OPTIONS, run_libsvm


@given(
    st.lists(st.integers(-2, 4), min_size=2, max_size=4, unique=True) | st.just([-1, 1]),
    st.sampled_from(OPTIONS),
    st.integers(0, 99),
)
def test_the_model_and_the_outputs_are_libsvms(classes, options, seed):
    y = np.resize(classes, 48).astype(float)
    x = np.random.default_rng(seed).normal(size=(48, 5)) + y[:, None] / 2
    theirs = run_libsvm(y[:36], x[:36], y[36:], x[36:], options)
    model = svmtrain(y[:36], theirs["x"], options)
    for field, expected in theirs["model"].items():
        np.testing.assert_allclose(np.squeeze(model[field]), np.squeeze(expected), 1e-7, 1e-7)
    outputs = svmpredict(y[36:], theirs["testX"], model, "-q")
    for actual, expected in zip(outputs, theirs["outputs"], strict=True):
        np.testing.assert_allclose(actual, expected, 1e-7, 1e-7, strict=True)


@pytest.mark.parametrize(
    "options", ["-g 0.1 -c 1000", "-t 0 -c 3", "-s 1 -n 0.3", "-c 100 -h 0", "-w1 2 -w1 3 -p 1"]
)
@pytest.mark.parametrize("cached", [1 << 26, 20_000])
def test_a_long_descent_with_ties_takes_libsvms_steps(monkeypatch, options, cached):
    monkeypatch.setattr(smo, "_CACHED", cached)
    random = np.random.default_rng(0)
    y = random.integers(2, size=300).astype(float)
    x = (random.normal(size=(300, 3)) + y[:, None]).round(1)
    model = svmtrain(y, x, options)
    for field, expected in run_libsvm(y, x, y, x, options)["model"].items():
        np.testing.assert_allclose(np.squeeze(model[field]), np.squeeze(expected), 1e-7, 1e-7)


@pytest.mark.skipif(sys.platform != "linux", reason="LibSVM shuffles by the system's rand")
@given(
    st.lists(st.integers(1, 12), min_size=2, max_size=4),
    st.sampled_from(["-c 10", "-t 0 -w1 3", "-t 1 -d 2 -r 1"]),
    st.sampled_from(["-v 2", "-v 3 -b 1", "-v 99"]),
)
def test_probabilities_and_cross_validation_are_libsvms(sizes, options, folds):
    random = np.random.default_rng(sizes)
    y = random.permutation(np.repeat(np.arange(len(sizes)), sizes)).astype(float)
    x = random.normal(size=(len(y), 3)) + y[:, None]

    def theirs(flags):
        ctypes.CDLL(None).srand(1)  # as the MATLAB interface does in each call
        return svmutil.svm_train(y.tolist(), x.tolist(), f"{options} {flags} -q")

    assert svmtrain(y, x, f"{options} {folds}") == pytest.approx(theirs(folds))
    labels, _, chances = svmutil.svm_predict(y.tolist(), x.tolist(), theirs("-b 1"), "-b 1 -q")
    ours = svmpredict(y, x, svmtrain(y, x, f"{options} -b 1"), "-b 1 -q")
    np.testing.assert_allclose(ours[2], chances, atol=1e-6)
    assert ours[0].ravel().tolist() == labels


@pytest.mark.parametrize(
    ("labels", "options", "named"),
    [
        ([1, 2], "-b 2", "-b"),
        ([1, 2], "-v 1", "-v must"),
        ([1, 2], "-s 3", "-s"),
        ([1, 2], "-c", "number after -c"),
        ([1, 2], "-c -1", "-c -1"),
        ([1, 2], "-s 1 -n 1.5", "-n must"),
        ([1, 2], "-t 4", "kernel matrix"),
        ([1, 1], "", "two classes"),
        ([1, 1.5], "", "whole numbers"),
        ([1, 2, 3], "", "a row for each label"),
    ],
)
def test_what_is_lacking_or_wrong_is_refused_by_name(labels, options, named):
    with pytest.raises(InputError, match=named):
        svmtrain(labels, np.eye(2), options)


def test_too_few_features_are_refused():
    with pytest.raises(InputError, match="needs 2 columns"):
        svmpredict([1], [[1.0]], svmtrain([1, 2], np.eye(2)))
    with pytest.raises(InputError, match="Train it with -b 1"):
        svmpredict([1], [[1.0, 0]], svmtrain([1, 2], np.eye(2)), "-b 1")
