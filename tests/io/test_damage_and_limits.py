"""A file that is damaged, or past a limit, is named with its true cause, and cheaply."""

import struct
import tracemalloc

import h5py
import imagecodecs
import matio
import numpy as np
import pytest
import soundfile
import tifffile
from pydicom import dcmread, uid
from scipy.io import savemat

from nanni_port.errors import InputError
from nanni_port.io.dataset import read_dataset, read_samples
from nanni_port.io.decoders.audio import read_sound
from nanni_port.io.files import File
from nanni_port.io.images import as_images
from nanni_port.io.options import ReadOptions
from nanni_port.io.sample_format import read_training_set
from tests.io.test_dicom import STORED
from tests.io.test_dicom import write as write_dicom
from tests.io.test_sample_format import IMAGES, PIXELS, fit, streamed

WAVE = np.random.default_rng(0).uniform(-0.5, 0.5, 20000)


def read(path, **options):
    return read_samples([path], ReadOptions(**options)).images[0]


def sound(path):
    return read_sound(File(path.name, str(path)), 60).samples


@pytest.mark.parametrize("suffix", ["wav", "aiff", "au", "w64"])
def test_half_a_sound_file_is_named(tmp_path, suffix):
    soundfile.write(path := tmp_path / f"a.{suffix}", WAVE, 8000)
    path.write_bytes(path.read_bytes()[:20000])
    with pytest.raises(InputError, match=f"a.{suffix} is cut short"):
        read(path)


@pytest.mark.parametrize("size", [bytes(4), b"\xff" * 4, b"\xff\xff\xff\x7f"])
def test_a_wav_whose_header_was_never_closed(tmp_path, size):
    soundfile.write(path := tmp_path / "a.wav", WAVE, 8000)
    expected, whole = sound(path), path.read_bytes()
    path.write_bytes(whole[:4] + size + whole[8:40] + size + whole[44:])
    np.testing.assert_array_equal(sound(path), expected)


def test_a_flac_with_no_length(tmp_path):
    soundfile.write(path := tmp_path / "a.flac", WAVE, 8000)
    expected, whole = sound(path), path.read_bytes()
    path.write_bytes(whole[:22] + bytes(4) + whole[26:])
    np.testing.assert_array_equal(sound(path), expected)
    with pytest.raises(InputError, match="--max-minutes"):
        read(path, max_minutes=0.01)


@pytest.mark.parametrize("name", ["a.png", "a.wav", "a.npy"])
def test_a_git_lfs_pointer(tmp_path, name):
    (tmp_path / name).write_text("version https://git-lfs.github.com/spec/v1\noid sha256:0\n")
    with pytest.raises(InputError, match="Git LFS"):
        read(tmp_path)


def test_a_phones_recording_among_sounds_is_no_image(tmp_path):
    soundfile.write(tmp_path / "a.wav", WAVE, 8000)
    (tmp_path / "b.3gp").write_bytes(bytes(20))
    with pytest.raises(InputError, match=r"b\.3gp is in a format that cannot be read"):
        read_training_set(read_samples([tmp_path]).images, [])


@pytest.mark.parametrize("shape", [(32, 32, 5), (40, 60, 7)])
def test_a_tiff_has_the_shape_that_it_records(tmp_path, shape):
    stains = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    tifffile.imwrite(tmp_path / "a.tif", stains)
    with pytest.raises(InputError, match="--channels"):
        read(tmp_path)
    np.testing.assert_array_equal(read(tmp_path, channels=(1, 2, 4)), stains[..., [0, 1, 3]])


@pytest.mark.parametrize("bits", [10, 12])
def test_avif_keeps_its_depth(tmp_path, bits):
    deep = np.random.default_rng(0).integers(0, 2**bits, (8, 12, 3), np.uint16)
    (tmp_path / "a.avif").write_bytes(imagecodecs.avif_encode(deep, bitspersample=bits))
    np.testing.assert_allclose(read(tmp_path), deep * (255 / (2**bits - 1)), atol=0.01)


def test_three_planes_could_be_one_image():
    colour = fit(np.stack([IMAGES, IMAGES, ~IMAGES], axis=-1))[0]
    with pytest.raises(InputError, match="one colour image or three grey ones"):
        streamed(colour, IMAGES[:3])
    assert len(streamed(colour, IMAGES[:3, :, :, None])) == 3
    np.testing.assert_array_equal(as_images(IMAGES[None, :3])[0], np.dstack(IMAGES[:3]))


@pytest.mark.parametrize("dtype", ["uint16", "int16", "int32", "float32"])
@pytest.mark.parametrize("hot", [4096, 32767])
def test_hot_pixels_never_set_the_scale(dtype, hot):
    images = IMAGES.astype(dtype) * 16
    images[1] = 100  # a dark frame
    images[:2, 3, 3] = hot
    assert fit(images)[0].scale.white == 4095


@pytest.mark.parametrize("training", [IMAGES, IMAGES + 0.25, IMAGES / 255])
def test_an_images_pixels_do_not_depend_on_its_neighbours(training):
    sample_format, unit = fit(training)[0], IMAGES[0] / 255
    for others in ([], list(IMAGES + 0.5), list(IMAGES / 255)):
        np.testing.assert_array_equal(streamed(sample_format, [unit, *others])[0], PIXELS[0])


def test_a_dark_image_keeps_the_scale_of_a_set_that_has_such():
    images = IMAGES + 0.25
    images[0] /= 200
    sample_format, pixels = fit(images)
    np.testing.assert_array_equal(streamed(sample_format, images[:1]), pixels[:1])


@pytest.mark.parametrize("padding", [-32768, -2000])
def test_dicom_padding_is_black_and_sets_no_scale(tmp_path, padding):
    stored = STORED[0].astype(np.int16) // 4 + 24
    stored[:4, :4] = padding
    write_dicom(path := tmp_path / "IM0001", stored[4:], RescaleSlope=1, RescaleIntercept=-1024)
    scan = dcmread(path)
    scan.set_pixel_data(stored, "MONOCHROME2", 16)
    scan.add_new("PixelPaddingValue", "SS", padding)
    scan.save_as(path)
    assert fit(read_samples([tmp_path]).images)[0].scale.black == -1024
    assert not read(tmp_path)[:4, :4].any()


def assert_refused_cheaply(reading, message):
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=message):
            reading()
        assert tracemalloc.get_traced_memory()[1] < 60e6
    finally:
        tracemalloc.stop()


def test_deflated_dicom(tmp_path):
    scan = dcmread(path := write_dicom(tmp_path / "a.dcm", STORED[0]))
    expected = read(path)
    scan.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    scan.save_as(path)
    np.testing.assert_array_equal(read(path), expected)
    scan.PixelData = bytes(72_000_000)
    for side, message in ((16, "unpacks to far more"), (6000, "--max-megapixels")):
        scan.Rows = scan.Columns = side
        scan.save_as(path)
        assert_refused_cheaply(lambda: read(path, max_megapixels=1), message)


def test_the_limits_hold_inside_cells(tmp_path):
    cell, path = np.empty((1, 2), object), tmp_path / "a.mat"
    cell[0] = [np.zeros((1000, 1000), np.uint8), np.ones((1000, 1000), np.uint8)]
    variables = {"images": cell, "labels": np.array([[1.0, 2]])}
    savemat(path, variables, do_compression=True)
    with pytest.raises(InputError, match="--max-unpacked-gb"):
        read_dataset(path, ReadOptions(max_unpacked_gb=0.001))
    with pytest.raises(InputError, match="--max-megapixels"):
        read(path, max_megapixels=0.5)
    savemat(path, variables)
    content = path.read_bytes()
    path.write_bytes(content[:160] + struct.pack("<2I", 50000, 50000) + content[168:])
    assert_refused_cheaply(lambda: read(path), "a cell of 50,000×50,000")
    matio.save_to_mat(str(path), variables, "v7.3")
    with h5py.File(path, "r+") as file:
        file["#refs#"].create_dataset("big", (50000, 50000), "u1", chunks=(1000, 1000))
    assert_refused_cheaply(lambda: read(path), "--max-megapixels")
