from types import SimpleNamespace

import imagecodecs
import numpy as np
import pydicom
import pytest
import soundfile
import tifffile
from PIL import Image

from nanni_port import matlab
from nanni_port.data.spectrograms import spectrogram_image
from nanni_port.errors import InputError
from nanni_port.io.dataset import read_samples
from nanni_port.io.images import stack_images
from nanni_port.io.options import ReadOptions, SpectrogramOptions

COLOUR = np.random.default_rng(0).integers(0, 2, (12, 20, 3), np.uint8) * 255


def read(path, **limits):
    return read_samples([path], ReadOptions(**limits)).images[0]


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        ("a.png", "RGB", {}),
        ("a.png", "P", {}),
        ("a.png", "RGBA", {}),
        ("a.bmp", "RGB", {}),
        ("a.tif", "RGB", {"compression": "tiff_lzw"}),
        ("a.tif", "CMYK", {}),
        ("a.webp", "RGB", {"lossless": True}),
    ],
)
def test_lossless_formats_give_the_picture(tmp_path, name, mode, options):
    Image.fromarray(COLOUR).convert(mode).save(tmp_path / name, **options)
    np.testing.assert_array_equal(read(tmp_path / name), COLOUR)


def test_one_bit_is_black_and_white(tmp_path):
    Image.fromarray(COLOUR[..., 0] > 0).save(tmp_path / "a.png")
    np.testing.assert_array_equal(read(tmp_path / "a.png"), COLOUR[..., 0])


def test_alpha_lies_over_white(tmp_path):
    Image.fromarray(np.uint8([[[0, 0, 0, 0], [0, 0, 0, 255], [0, 0, 255, 51]]])).save(
        tmp_path / "a.png"
    )
    assert read(tmp_path / "a.png").tolist() == [[[255] * 3, [0] * 3, [204, 204, 255]]]


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation_is_undone_as_pillow_shows_it(tmp_path, name, orientation):
    from PIL.ImageOps import exif_transpose

    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(COLOUR).save(tmp_path / name, exif=exif)
    with Image.open(tmp_path / name) as image:
        np.testing.assert_array_equal(read(tmp_path / name), exif_transpose(image))


@pytest.mark.parametrize("shape", [(6, 9), (6, 9, 3)])
def test_sixteen_bits_keep_their_depth(tmp_path, shape):
    deep = np.random.default_rng(0).integers(0, 65536, shape, np.uint16)
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(deep))
    tifffile.imwrite(tmp_path / "a.tif", deep, compression="lzw")
    for name in ("a.png", "a.tif"):
        np.testing.assert_allclose(read(tmp_path / name), deep / 257, 1e-6)


def test_grey_and_colour_of_any_size_make_one_stack():
    grey = COLOUR[:7, :, 0]
    padded = matlab.squarepad(grey, [16, 16])
    np.testing.assert_array_equal(
        stack_images([grey, COLOUR], (16, 16))[0], np.dstack([padded] * 3)
    )
    expected = matlab.squarepad(matlab.rgb2gray(COLOUR), [16, 16])
    np.testing.assert_array_equal(
        stack_images([grey, COLOUR], (16, 16), 1)[..., 0], [padded, expected]
    )


def chirp(rate):
    time = np.arange(rate) / rate
    return 0.5 * np.sin(2 * np.pi * (300 + 1500 * time) * time)


@pytest.mark.parametrize(
    ("name", "subtype", "rate", "channels"),
    [
        ("a.wav", "PCM_U8", 22050, 1),
        ("a.wav", "PCM_24", 44100, 2),
        ("a.wav", "PCM_32", 48000, 1),
        ("a.flac", "PCM_16", 16000, 2),
        ("a.ogg", "VORBIS", 44100, 1),
        ("a.mp3", "MPEG_LAYER_III", 44100, 2),
    ],
)
def test_one_sound_gives_one_spectrogram(tmp_path, name, subtype, rate, channels):
    soundfile.write(tmp_path / "clean.wav", chirp(22050), 22050, "PCM_16")
    soundfile.write(tmp_path / name, np.tile(chirp(rate)[:, None], channels), rate, subtype)
    clean, other = (read(tmp_path / each).astype(int) for each in ("clean.wav", name))
    loud = clean > 128  # within 40 dB of the peak: below that lies each format's own noise
    assert loud.any(axis=0).all() and np.abs(clean - other)[loud].mean() < 2


def test_silence_is_black(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.zeros(100), 8000)
    assert read(tmp_path / "a.wav").shape == (224, 224) and not read(tmp_path / "a.wav").any()


def test_inputs_past_a_limit_are_refused_from_their_headers(tmp_path):
    Image.new("1", (15000, 14000)).save(tmp_path / "a.png")
    with pytest.raises(InputError, match="limit of 200 megapixels"):
        read(tmp_path / "a.png")
    soundfile.write(tmp_path / "a.flac", np.zeros(100 * 3700), 100)
    with pytest.raises(InputError, match="limit of 60"):
        read(tmp_path / "a.flac")


def test_a_set_larger_than_the_disk_is_refused_at_its_first_deep_image(monkeypatch):
    monkeypatch.setattr("nanni_port.data.spool.MOST_BYTES_IN_MEMORY", 1000 * 20 * 20 * 3)
    monkeypatch.setattr("shutil.disk_usage", lambda path: SimpleNamespace(free=2_000_000))
    assert len(stack_images([COLOUR] * 1000, (20, 20))) == 1000
    with pytest.raises(InputError, match="1,000 images need"):
        stack_images([COLOUR / 2] + [COLOUR] * 999, (20, 20))


def test_a_sliver_of_an_image_is_refused_by_name(tmp_path):
    Image.new("1", (10_000_000, 1)).save(tmp_path / "a.png")
    with pytest.raises(InputError, match=r"a\.png is 10,000,000×1 pixels"):
        read(tmp_path / "a.png")
    with pytest.raises(InputError, match="image 0 is 1×200,000 pixels"):
        stack_images([np.zeros((200_000, 1), np.uint8)], (8, 8))


STAINS = np.random.default_rng(1).integers(0, 256, (5, 12, 20), np.uint8)
SAMPLES = {"photometric": "minisblack", "planarconfig": "contig"}


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize("layout", ["imagej", "ome", "samples", "planes"])
def test_two_or_three_channels_are_colour(tmp_path, layout, count):
    planes, axes = STAINS[:count], {"axes": "CYX"}
    data, options = {
        "imagej": (planes, {"imagej": True, "metadata": axes}),
        "ome": (planes, {"ome": True, "metadata": axes}),
        "samples": (np.dstack(planes), SAMPLES),
        "planes": (planes, SAMPLES | {"planarconfig": "separate"}),
    }[layout]
    tifffile.imwrite(tmp_path / "a.tif", data, **options)
    expected = np.dstack([*planes, 0 * planes[0]][:3])
    np.testing.assert_array_equal(read(tmp_path / "a.tif"), expected)


@pytest.mark.parametrize("depth", [1, 257])
@pytest.mark.parametrize("options", [{"photometric": "rgb"}, SAMPLES], ids=["as alpha", "untagged"])
def test_a_fourth_stain_is_refused_until_channels_are_picked(tmp_path, options, depth):
    stains = np.dstack(STAINS[:4]) * np.min_scalar_type(depth).type(depth)
    tifffile.imwrite(tmp_path / "a.tif", stains, **options)
    with pytest.raises(InputError, match="--channels"):
        read(tmp_path / "a.tif")
    np.testing.assert_array_equal(read(tmp_path / "a.tif", channels=(4,)), STAINS[3])


@pytest.mark.parametrize("writer", ["imagej", "page by page", "pillow", "apng"])
def test_a_stack_is_refused_until_it_is_picked_from_or_projected(tmp_path, writer):
    path = tmp_path / ("a.png" if writer == "apng" else "a.tif")
    if writer == "imagej":
        tifffile.imwrite(path, STAINS, imagej=True, metadata={"axes": "ZYX"})
    elif writer == "page by page":
        for plane in STAINS:
            tifffile.imwrite(path, plane, append=True)
    else:
        first, *rest = map(Image.fromarray, STAINS)
        first.save(path, save_all=True, append_images=rest)
    with pytest.raises(InputError, match=r"5 slices.*--slices"):
        read(path)
    for slices, expected in (("max", STAINS.max(0)), (2, STAINS[1]), ("mean", STAINS.mean(0))):
        assert np.abs(np.atleast_3d(read(path, slices=slices))[..., 0] - expected).max() <= 0.5


@pytest.mark.parametrize("tagged", [0, 1])
def test_a_leading_thumbnail_is_passed_over(tmp_path, tagged):
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        tiff.write(COLOUR[::4, ::4], subfiletype=tagged, metadata=None)
        tiff.write(COLOUR, metadata=None)
    np.testing.assert_array_equal(read(tmp_path / "a.tif"), COLOUR)


@pytest.mark.parametrize(
    ("dtype", "options"),
    [
        (np.uint8, {"bigtiff": True, "byteorder": ">"}),
        (np.uint8, {"compression": "jpeg2000", "compressionargs": {"reversible": True}}),
        (np.uint8, {"compression": "webp", "compressionargs": {"lossless": True}}),
        (np.int32, {}),
    ],
)
def test_every_valid_tiff_is_read(tmp_path, dtype, options):
    tifffile.imwrite(tmp_path / "a.tif", COLOUR.astype(dtype), photometric="rgb", **options)
    np.testing.assert_array_equal(read(tmp_path / "a.tif"), COLOUR)


def test_signed_bytes_rise_from_black_to_white(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.arange(-128, 128, dtype=np.int8).reshape(8, 32))
    np.testing.assert_array_equal(read(tmp_path / "a.tif").ravel(), np.arange(256))


def test_deep_colour_keeps_its_depth_in_ppm_and_jpeg_2000(tmp_path):
    deep = np.random.default_rng(0).integers(0, 65536, (6, 9, 3), np.uint16)
    (tmp_path / "a.ppm").write_bytes(b"P6 9 6 65535\n" + deep.astype(">u2").tobytes())
    (tmp_path / "b.ppm").write_text("P3 9 6 65535\n" + " ".join(map(str, deep.ravel())))
    (tmp_path / "a.jp2").write_bytes(imagecodecs.jpeg2k_encode(deep, level=0))
    for name in ("a.ppm", "b.ppm", "a.jp2"):
        np.testing.assert_allclose(read(tmp_path / name), deep / 257, 1e-6)


def test_dicom_is_read_in_its_own_units(tmp_path):
    units = STAINS[0].astype(np.int16) * 8 - 1000
    scan = pydicom.Dataset()
    scan.SOPClassUID = pydicom.uid.CTImageStorage
    scan.set_pixel_data((units + 1024).astype(np.uint16), "MONOCHROME2", 12)
    scan.RescaleSlope, scan.RescaleIntercept = 1, -1024
    scan.save_as(tmp_path / "a.dcm", enforce_file_format=True)
    tifffile.imwrite(tmp_path / "a.tif", units)
    np.testing.assert_allclose(read(tmp_path / "a.dcm"), read(tmp_path / "a.tif"), 1e-6)


def test_channels_in_opposite_phase_do_not_cancel(tmp_path):
    soundfile.write(tmp_path / "mono.wav", chirp(22050), 22050, "FLOAT")
    soundfile.write(tmp_path / "stereo.wav", np.c_[chirp(22050), -chirp(22050)], 22050, "FLOAT")
    np.testing.assert_array_equal(read(tmp_path / "stereo.wav"), read(tmp_path / "mono.wav"))


@pytest.mark.parametrize("seconds", [0.5, 2])
def test_the_gaussian_window_is_that_of_sgram(seconds):
    rate, options = 8000, SpectrogramOptions(window="gauss", scale="linear", low_hz=0, high_hz=4000)
    time = np.arange(int(rate * seconds)) / rate
    tone = spectrogram_image(np.sin(2 * np.pi * 2000 * time), rate, options)
    click = spectrogram_image(1.0 * (time == seconds / 2), rate, options)
    height, width = (np.count_nonzero(line > 160) for line in (tone[:, 112], click[112]))
    # exp(-πt²/N) falls by 29.6 dB, from white to 160, at this share of the clip or of the rate
    # (the bands average neighbouring bins, which widens a tone by about a row)
    reach = np.sqrt(2.96 * np.log(10) / (2 * np.pi * len(time)))
    np.testing.assert_allclose([width, height], [2 * reach * 224, 4 * reach * 224], atol=1.5)
