import math
from fractions import Fraction

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from nanni_port.compat.interpolation import _cube
from nanni_port.engine import portable
from tests.samples import threads

TYPES = st.sampled_from([np.float32, np.float64])


@given(st.floats(-745, 709))
def test_exp_is_within_a_unit_in_the_last_place(x):
    assert abs(portable.scalar_exp(x) - math.exp(x)) <= math.ulp(math.exp(x))


@given(st.floats(5e-324, 1e308))
def test_log_is_within_a_unit_in_the_last_place(x):
    assert abs(portable.scalar_log(x) - math.log(x)) <= math.ulp(math.log(x))


def test_overflow_and_nan_pass_through():
    x = np.array([np.nan, np.inf, -np.inf, 0, -800, 800])
    np.testing.assert_equal(portable.exp(x), [np.nan, np.inf, 0, 1, 0, np.inf])
    np.testing.assert_equal(portable.sigmoid(x), [np.nan, 1, 0, 0.5, 0, 1])
    np.testing.assert_equal(portable.log(x[:5]), [np.nan, np.inf, np.nan, -np.inf, np.nan])


def test_the_cubes_of_imresize_are_correctly_rounded():
    x = 2 * np.random.default_rng(0).random(2000)
    assert _cube(x).tolist() == [float(Fraction(each) ** 3) for each in x]


@given(st.integers(1, 600), st.integers(1, 300), st.integers(1, 700), TYPES, st.integers(1, 5))
def test_a_product_is_right_and_each_element_stands_alone(rows, depth, columns, dtype, count):
    random = np.random.default_rng(0)
    a, b = (random.random(shape, dtype) for shape in ((rows, depth), (depth, columns)))
    with threads(count):
        whole = portable.product(a, b)
    np.testing.assert_allclose(whole, a.astype(float) @ b, 30 * np.finfo(dtype).eps)
    assert whole.dtype == dtype
    np.testing.assert_equal(portable.product(a[-1:], b[:, ::3]), whole[-1:, ::3])


@given(st.integers(1, 300), st.integers(1, 200))
def test_a_gram_matrix_has_the_bits_of_the_product(rows, columns):
    x = np.random.default_rng(0).normal(size=(rows, columns))
    np.testing.assert_equal(portable.gram(x), portable.product(x, x.T))


@given(st.integers(1, 40), st.integers(1, 40), st.integers(1, 70), TYPES, st.booleans())
def test_distances_are_right_and_each_stands_alone(n, m, features, dtype, is_weighted):
    random = np.random.default_rng(0)
    a, b, w = (random.random(s, dtype) for s in ((n, features), (m, features), features))
    gaps, weights = np.abs(a[:, None].astype(float) - b), w if is_weighted else None
    whole = portable.distances(a, b, weights)
    expected = (gaps * (w if is_weighted else gaps)).sum(axis=2)
    np.testing.assert_allclose(whole, expected, 8 * np.finfo(dtype).eps)
    np.testing.assert_equal(portable.distances(a[-1:], b[::3], weights), whole[-1:, ::3])


@given(st.integers(1, 9), st.integers(1, 200))
def test_sums_go_term_by_term_in_any_memory_order(rows, columns):
    x = np.random.default_rng(0).normal(size=(rows, columns))
    for laid_out in x, np.asfortranarray(x):
        np.testing.assert_equal(portable.sums(laid_out), x.cumsum(axis=1)[:, -1])
