"""``imread`` gives back what was stored."""

import imagecodecs
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

from nanni_port.compat.imread import imread
from nanni_port.errors import InputError

DEEP = np.random.default_rng(0).integers(0, 2**16, (5, 7, 4), np.uint16)
BYTES = np.uint8(DEEP >> 8)


@pytest.mark.parametrize("suffix", ["png", "tif", "bmp"])
@pytest.mark.parametrize("pixels", [BYTES[..., 0], BYTES[..., :3], BYTES[..., 0] > 99])
def test_values_and_class(tmp_path, suffix, pixels):
    Image.fromarray(pixels).save(path := tmp_path / f"a.{suffix}")
    assert_array_equal(imread(path), pixels, strict=True)
    assert imread(path).flags.writeable


def test_sixteen_bits_and_alpha(tmp_path):
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(DEEP))
    pixels, colours, alpha = imread(tmp_path / "a.png", nargout=3)
    assert_array_equal(np.dstack([pixels, alpha]), DEEP, strict=True)
    assert (pixels.shape[2], colours.size) == (3, 0)
    planes = DEEP[..., :3].transpose(2, 0, 1)
    tifffile.imwrite(tmp_path / "a.tif", planes, photometric="rgb", planarconfig="separate")
    assert_array_equal(imread(tmp_path / "a.tif"), DEEP[..., :3], strict=True)


def test_sixteen_bit_colour_in_ppm_and_jpeg_2000(tmp_path):
    deep = DEEP[..., :3].copy()
    (tmp_path / "a.ppm").write_bytes(b"P6 7 5 65535\n" + deep.astype(">u2").tobytes())
    (tmp_path / "a.jp2").write_bytes(imagecodecs.jpeg2k_encode(deep, level=0))
    for name in ("a.ppm", "a.jp2"):
        assert_array_equal(imread(tmp_path / name), deep, strict=True)


def test_white_is_true_in_a_1_bit_tiff_that_stores_it_as_zero(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", is_black := BYTES[..., 0] > 99, photometric="miniswhite")
    assert_array_equal(imread(tmp_path / "a.tif"), ~is_black, strict=True)


def test_an_indexed_image_gives_its_indices_and_colours(tmp_path):
    image = Image.fromarray(BYTES[..., :3]).quantize(8)
    image.save(tmp_path / "a.png")
    indices, colours = imread(tmp_path / "a.png", nargout=2)
    np.testing.assert_allclose(colours[indices] * 255, image.convert("RGB"))


@pytest.mark.parametrize("content", [None, b"", b"text", b"II*\0\0\0\0\0"])
def test_a_missing_or_damaged_file_is_named(tmp_path, content):
    if content is not None:
        (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(InputError, match=r"Cannot read .*a\.png"):
        imread(tmp_path / "a.png")
