import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nanni_port.data import spool
from nanni_port.model.texture import texture_statistics


@given(
    st.lists(st.tuples(st.sampled_from([1, 3]), st.sampled_from("Bf")), min_size=1, max_size=4),
    st.integers(0, 300),
)
def test_images_on_disk_are_those_in_memory(kinds, most_bytes):
    random = np.random.default_rng(0)
    chunks = [random.integers(256, size=(2, 4, 5, c)).astype(dtype) for c, dtype in kinds]
    whole = spool.gather(chunks, 2 * len(chunks)).transpose(0, 3, 1, 2)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(spool, "MOST_BYTES_IN_MEMORY", most_bytes)
        kept = spool.gather(chunks, 2 * len(chunks)).transpose(0, 3, 1, 2)
    assert isinstance(kept, spool.Spool) == (whole.nbytes > most_bytes)
    for rows in (1, slice(None), np.array([1, 0, 1])):
        np.testing.assert_array_equal(kept[rows], whole[rows], strict=True)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(kept)), whole)


@given(st.integers(0, 999), st.sampled_from([1, 3]), st.sampled_from([np.uint8, np.float32]))
@settings(derandomize=True, max_examples=12, deadline=None)
def test_texture_statistics_are_those_of_colour_and_haar_wavelets(seed, channels, dtype):
    pixels = np.random.default_rng(seed).uniform(0, 255, (2, channels, 224, 224)).astype(dtype)
    pixels[1] = 77
    grey = pixels.mean(1, float, keepdims=True)
    colour = pixels - grey
    expected = [colour.mean((2, 3)), np.log1p(colour.std((2, 3), ddof=1))] * (channels > 1)
    for _ in range(5):
        a, b, c, d = (grey[..., row::2, column::2] for row in (0, 1) for column in (0, 1))
        steps = np.abs(np.hstack([a - b + c - d, a + b - c - d, a - b - c + d]))
        expected += [np.log(steps.mean((2, 3)) + 0.3), np.log((steps**2).mean((2, 3)) + 0.1) / 2]
        grey = (a + b + c + d) / 4
    np.testing.assert_allclose(texture_statistics(pixels), np.hstack(expected), atol=1e-4)
