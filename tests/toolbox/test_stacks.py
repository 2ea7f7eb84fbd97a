import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nanni_port import matlab
from nanni_port.errors import InputError
from nanni_port.toolbox.stacks import as_stack, select


@given(
    st.integers(1, 30),
    st.integers(1, 30),
    st.integers(1, 40),
    st.sampled_from(["uint8", "float64"]),
    st.sampled_from("CF"),
)
def test_squarepad_is_padding_then_imresize(height, width, side, dtype, order):
    image = np.random.default_rng(0).integers(0, 256, (height, width, 3)).astype(dtype, order)
    spare = [max(height, width) - length for length in (height, width)]
    padded = np.pad(image, [((n + 1) // 2, n // 2) for n in spare] + [(0, 0)])
    ours = matlab.squarepad(image, [side, side])
    assert ours.dtype == dtype
    np.testing.assert_allclose(ours, matlab.imresize(padded, [side, side]), 0, 1e-10)


def test_lists_and_stacks_of_four_or_five_axes_are_one_thing():
    stack = np.arange(120).reshape(5, 4, 3, 2)
    for form in (stack[:, :, :, None], [stack[..., 0], stack[..., 1]]):
        np.testing.assert_array_equal(as_stack(form), stack)


def test_images_of_two_sizes_are_refused_by_name():
    with pytest.raises(InputError, match=r"Image 2 is 3×4×1.*cellsToMultiArray"):
        as_stack([np.ones((4, 4)), np.ones((3, 4))])


def test_a_view_of_a_batch_outlives_later_batches():
    stack = np.arange(24.0).reshape(2, 2, 1, 6)
    view = select(stack, np.array([1, 4]))[0, :, 0]
    for _ in range(3):
        later = select(stack, np.array([0, 0]))
    assert view.tolist() == [[1, 4], [7, 10]] and later.max() == 18
    assert select(stack, np.array([], int)).shape == (2, 2, 1, 0)
