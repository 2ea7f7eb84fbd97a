import weakref

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from nanni_port.model import views
from nanni_port.model.texture import texture_statistics


def test_views_are_kept_while_they_fit_together(monkeypatch):
    monkeypatch.setattr(views, "_MOST_BYTES_KEPT", 30**2 + 40**2)
    each = views.Views(np.zeros((1, 1, 224, 224), np.uint8))
    kept = [weakref.ref(each.images("raw", side)) for side in (30, 40)]
    assert each.images("raw", 30) is kept[0]()
    each.images("raw", 20)
    assert [view() for view in kept] == [None, None]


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
