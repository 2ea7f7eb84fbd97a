import copy

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from nanni_port import matlab as m
from nanni_port.errors import InputError

X = np.array([[0.2, 0.9, 0.4], [0.7, 0.1, 0.6]])


@pytest.mark.parametrize(
    "formula",
    [
        lambda x: np.sum(X * np.log(x) - (1 - X) / np.sqrt(x) + 2**x),
        lambda x: np.mean(np.maximum(0.5 - x, 0) ** 2) + np.power(abs(x), 3).sum(),
        lambda x: (X.T @ np.exp(-x)).mean() + np.max(np.sum(x, axis=0, keepdims=True)),
        lambda x: np.where(X > 0.5, x, 0).sum() + np.clip(x, 0.3, 0.8).sum(),
        lambda x: np.concatenate([x[:1], X], axis=0).sum() * np.float64(2) + ((x > 0.5) * x).sum(),
        lambda x: np.dot(np.transpose(x), X).sum() + np.linalg.norm(x, axis=0) @ np.round(x)[0],
        lambda x: m.crossentropy(m.softmax(x), X > 0.5) + m.mse(m.relu(x - 0.3), X),
    ],
)
def test_numpys_forms_have_numpys_values_and_their_gradients(formula):
    value, gradient = m.dlfeval(lambda x: (y := formula(x), m.dlgradient(y, x)), m.dlarray(X))
    steps = 1e-6 * np.eye(6).reshape(6, 2, 3)
    slopes = [(formula(X + step) - formula(X - step)) / 2e-6 for step in steps]
    assert float(value) == pytest.approx(formula(X)) and f"{value:.2f}" == f"{formula(X):.2f}"
    np.testing.assert_allclose(np.ravel(gradient), slopes, atol=1e-6)


@given(st.permutations(range(4)))
def test_a_format_puts_the_axes_in_matlabs_order(order):
    images = np.arange(120.0).reshape(2, 3, 4, 5)
    found = m.dlarray(images.transpose(order), "".join("SSCB"[axis] for axis in order))
    expected = images if order.index(0) < order.index(1) else images.swapaxes(0, 1)
    np.testing.assert_array_equal(m.extractdata(found), expected)


def test_a_copy_is_a_dlarray_of_its_own():
    other = copy.deepcopy(x := m.dlarray(X.copy()))
    other[0] = 0
    assert np.array_equal(x, X) and type(other) is type(x)


def test_single_wins_and_maps_flatten_by_columns():
    maps, weights = np.arange(24, dtype=np.float32).reshape(2, 3, 2, 2), m.rand(4, 12)
    y = m.fullyconnect(m.dlarray(maps, "SSCB"), weights, np.ones(4))
    assert y.dtype == (y * weights[:, :2]).dtype == torch.float32
    np.testing.assert_allclose(y, weights @ maps.reshape(12, 2, order="F") + 1, 1e-6)


def test_structs_cells_unused_parameters_and_second_derivatives():
    def gradients(p, x):
        slope = m.dlgradient((p["a"][0] * x**3).sum(), x, "EnableHigherDerivatives", True)
        return m.dlgradient(slope.sum(), p, x)

    parameters = {"a": [m.dlarray(2.0)], "unused": {"w": np.ones((1, 2))}}
    by_parameters, by_x = m.dlfeval(gradients, parameters, m.dlarray([1.0, 2.0]))
    assert (float(by_parameters["a"][0]), by_x.tolist()) == (15, [12, 24])
    new, velocity = m.sgdmupdate(parameters, by_parameters, [], 0.1)
    assert (float(new["a"][0]), float(velocity["a"][0]), new["unused"]["w"].sum()) == (0.5, -1.5, 2)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: m.dlgradient(x, x), "must be a scalar, not 2×3"),
        (lambda x: m.dlgradient(max(x.sum() - 9, 0), x), "np.maximum"),
        (lambda x: m.dlgradient(x.sum(), X), "not traced"),
        (lambda x: np.median(x), "lose the gradient"),
        (lambda x: m.dlarray(x, "SSCT"), "the letter S, C or B"),
        (lambda x: m.fullyconnect(x, np.ones((1, 4)), 0), "1×4, 2×3"),
        (lambda x: m.mse(x, X.T), "2×3 and 3×2"),
        (lambda x: m.adamupdate({"a": X}, {"b": X}, [], [], 1), "the fields a"),
    ],
)
def test_mistakes_are_named(function, message):
    with pytest.raises(InputError, match=message):
        m.dlfeval(function, m.dlarray(X))
    with pytest.raises(InputError, match="only inside"):
        m.dlgradient(m.dlarray(1.0), m.dlarray(1.0))


def test_adam_reuses_only_memory_that_nothing_refers_to():
    state, kept, addresses = [m.dlarray(X), [], []], [], set()
    for step in range(1, 9):
        state = m.adamupdate(state[0], X, *state[1:], step)
        addresses |= {each.data_ptr() for each in state}
        if step % 4 == 1:
            kept.append((view := m.extractdata(state[0])[0], view.copy()))
    assert all(np.array_equal(*pair) for pair in kept) and len(addresses) <= 8
