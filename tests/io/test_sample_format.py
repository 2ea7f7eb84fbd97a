"""The training set decides once, and every later sample goes through that or is refused."""

import json

import imagecodecs
import numpy as np
import pytest
import soundfile
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy.io import savemat
from sklearn.model_selection import train_test_split

from nanni_port.errors import InputError
from nanni_port.io.dataset import read_samples
from nanni_port.io.images import as_images
from nanni_port.io.options import ReadOptions, SpectrogramOptions
from nanni_port.io.sample_format import SampleFormat, read_training_set
from tests.samples import stripes

IMAGES = stripes(2)[0]
FORMS = {
    "bytes": lambda x: x,
    "0-1": lambda x: x / 255,
    "0-1 single": lambda x: (x / 255).astype(np.float32),
    "0-255 floats": lambda x: x.astype(np.float32),
    "16 bits": lambda x: x.astype(np.uint16) * 257,
    "16 bits as floats": lambda x: x * 257.0,
    "int32": lambda x: x.astype(np.int32),
}
CONTAINERS = ("array", "list", "tif", "npy", "mat", "npz")


def held(images, container, folder, **options):
    """The images as they are read back from a container."""
    if container in ("array", "list"):
        return images if container == "array" else list(images)
    folder.mkdir(exist_ok=True)
    if container == "mat":
        savemat(folder := folder / "set.mat", {"images": np.moveaxis(images, 0, -1)})
    elif container == "npz":
        np.savez(folder := folder / "set.npz", images=images)
    else:
        save = {"tif": tifffile.imwrite, "npy": np.save}[container]
        for i, image in enumerate(images):
            save(folder / f"{i}.{container}", image)
    return read_samples([folder], ReadOptions(**options)).images


def fit(images):
    reading = read_training_set(images, [])
    sample_format, pixels = reading.format, reading.pixels
    stored = SampleFormat.from_json(json.loads(json.dumps(sample_format.to_json())))
    assert stored == sample_format
    return stored, pixels


def streamed(sample_format, images):
    return np.concatenate(list(sample_format.stream(images, 4)))


PIXELS = fit(IMAGES)[1]
ways = st.tuples(st.sampled_from(list(FORMS)), st.sampled_from(CONTAINERS))


@settings(max_examples=60)
@given(first=ways, second=ways, seed=st.integers(0, 9), dark=st.integers(3, 40))
def test_the_same_pictures_give_the_same_pixels_from_any_two_containers(
    tmp_path_factory, first, second, seed, dark
):
    images = stripes(2, seed=seed)[0]
    images[1] = np.rint(images[1] * (dark / 255))
    expected = fit(images)[1]
    training, later = (
        held(FORMS[form](images), container, tmp_path_factory.mktemp("set"))
        for form, container in (first, second)
    )
    sample_format, pixels = fit(training)
    np.testing.assert_array_equal(pixels, expected, strict=True)
    np.testing.assert_array_equal(streamed(sample_format, later), expected, strict=True)


@pytest.mark.parametrize("gain", [1, 255])
@pytest.mark.parametrize("form", ["bytes", "0-1", "0-255 floats", "16 bits"])
def test_a_format_1_model_takes_every_scale(gain, form):
    old = SampleFormat.from_format_1(1, gain, {"window_ms": 46.44, "high_hz": 11025.0})
    assert old.kind is None and "sounds" in old.describe()
    np.testing.assert_array_equal(streamed(old, FORMS[form](IMAGES)), PIXELS)


@pytest.mark.parametrize(("low", "types"), [(-1000, "int16 float32"), (0, "uint16 int16 float64")])
def test_measured_values_have_one_scale_whatever_holds_them(tmp_path, low, types):
    values = IMAGES.astype(int) * 12 + low
    sample_format, pixels = fit(values)
    assert 150 < pixels.max() <= 255
    for dtype in types.split():
        for container in ("tif", "mat"):
            images = held(values.astype(dtype), container, tmp_path / f"{dtype}{container}")
            np.testing.assert_allclose(fit(images)[1], pixels, atol=1e-3)
            np.testing.assert_allclose(streamed(sample_format, images), pixels, atol=1e-3)
            np.testing.assert_allclose(streamed(sample_format, list(images)), pixels, atol=1e-3)


@pytest.mark.parametrize(
    ("training", "later"),
    [
        (IMAGES, IMAGES * 16.0),
        (IMAGES / 255, IMAGES - 128.0),
        (IMAGES, (IMAGES - 128.0) / 50),
        (IMAGES * 12.0 - 1000, (IMAGES - 128.0) / 50),
        (IMAGES * 12.0 - 1000, IMAGES),
        (IMAGES * 12.0 - 1000, IMAGES / 255),
        (IMAGES * 16.0, IMAGES * 1.0),
    ],
)
def test_another_scale_is_refused_with_both_ranges(training, later):
    both = r"has values from \S+ to \S+, but .* trained on values from \S+ to .*--value-range"
    with pytest.raises(InputError, match=both):
        streamed(fit(training)[0], later)


def test_a_given_range_settles_it_and_the_model_keeps_it():
    twelve_bits = as_images(IMAGES * 16.0, ReadOptions(value_range=(0, 4080)))
    np.testing.assert_array_equal(streamed(fit(IMAGES)[0], twelve_bits), PIXELS)
    window = fit(as_images(IMAGES * 2.0 - 100, ReadOptions(value_range=(-100, 410))))[0]
    np.testing.assert_array_equal(streamed(window, IMAGES * 2.0 - 100), PIXELS)
    assert streamed(window, [np.full((224, 224), 3000.0)]).max() == 255


@pytest.mark.parametrize(("hot", "side"), [(1.6, 1), (1000, 1), (1.4, 8)])
def test_hot_pixels_do_not_darken_their_image(tmp_path, hot, side):
    images = (IMAGES / 255).astype(np.float32)
    images[0, :side, :side] = hot
    files = held(images, "tif", tmp_path)
    sample_format, pixels = fit(files)
    for result in (pixels, streamed(sample_format, files[:1]), streamed(fit(IMAGES)[0], files)):
        np.testing.assert_allclose(result[0, :, 100:180], PIXELS[0, :, 100:180], atol=1.5)


def test_a_sample_that_the_first_guess_missed_still_decides():
    images = np.tile(IMAGES.astype(np.uint16), (5, 1, 1))
    images[1] *= 16
    sample_format, pixels = fit(images)
    assert sample_format.scale.white == 4095
    np.testing.assert_array_equal(streamed(sample_format, images), pixels)


def test_a_set_of_floats_on_two_scales_is_refused():
    with pytest.raises(InputError, match=r"(?s)others from 0 to 1.*image 3"):
        fit([*(IMAGES[:3] * 1.0), *(IMAGES[3:] / 255)])


def test_types_may_be_mixed_in_one_set():
    forms = ["bytes", "0-1", "16 bits"] * 2
    images = [FORMS[form](image) for form, image in zip(forms, IMAGES, strict=True)]
    sample_format, pixels = fit(images)
    np.testing.assert_array_equal(pixels, PIXELS)
    np.testing.assert_array_equal(streamed(sample_format, images), PIXELS)


def test_a_pil_image_is_what_its_palette_shows():
    images = [Image.fromarray(255 - image).convert("P") for image in IMAGES]
    for image in images:
        image.putpalette(np.repeat(np.arange(255, -1, -1, dtype=np.uint8), 3).tobytes())
    np.testing.assert_array_equal(streamed(fit(IMAGES)[0], images), PIXELS)


def test_skip_gives_every_other_row(tmp_path):
    files = held(IMAGES, "tif", tmp_path)
    for row in (0, 1, 4):
        (tmp_path / f"{row}.tif").write_bytes(b"II*\0")
    skipped = {}
    pieces = list(fit(IMAGES)[0].stream(files, 2, skipped.__setitem__))
    np.testing.assert_array_equal(np.concatenate(pieces), PIXELS[[2, 3, 5]])
    assert list(skipped) == [0, 1, 4] and "4.tif" in skipped[4]


def test_the_model_keeps_its_channels_and_slices(tmp_path):
    stack = np.zeros((3, 4, 30, 40), np.uint8)
    stack[1, 2] = IMAGES[0]
    tifffile.imwrite(tmp_path / "a.tif", stack, imagej=True, metadata={"axes": "ZCYX"})
    chosen = ReadOptions(channels=(3,), slices="max")
    sample_format, pixels = fit(read_samples([tmp_path], chosen).images)
    np.testing.assert_array_equal(pixels, PIXELS[:1])
    np.testing.assert_array_equal(streamed(sample_format, read_samples([tmp_path]).images), pixels)


def calls(folder, rate, *pitches):
    time = np.arange(rate // 20) / rate
    for pitch in pitches:
        call = 0.4 * np.hanning(len(time)) * np.sin(2 * np.pi * pitch * time)
        soundfile.write(folder / f"{pitch}.wav", call, rate)
    return read_samples([folder]).images


def test_the_band_follows_ultrasound_and_the_model_keeps_it(tmp_path):
    calls(tmp_path, 192_000, 25_000)
    files = calls(tmp_path, 384_000, 45_000, 110_000)
    sample_format, pixels = fit(files)
    assert (sample_format.spectrogram.high_hz, sample_format.kind) == (192_000, "sound")
    rows = pixels[:, 0].sum(axis=2).argmax(axis=1)
    pitches = np.geomspace(720, 192_700, 226)[::-1][rows + 1] - 700
    np.testing.assert_allclose(pitches, [25_000, 45_000, 110_000], 0.03)
    np.testing.assert_array_equal(streamed(sample_format, files[:1]), pixels[:1])


def test_one_stray_recording_does_not_move_the_band(tmp_path):
    calls(tmp_path, 44_100, *range(1000, 2100, 100))
    assert fit(calls(tmp_path, 192_000, 500))[0].spectrogram.high_hz == 11025


def test_sounds_get_the_models_spectrogram_however_they_were_listed(tmp_path):
    files = calls(tmp_path, 22_050, 500, 1000, 2000, 4000)
    linear = ReadOptions(spectrogram=SpectrogramOptions(scale="linear", range_db=40))
    sample_format, pixels = fit(read_samples([tmp_path], linear).images)
    assert not np.array_equal(fit(files)[1], pixels)
    for later in (files, list(files), [file.location for file in files.files]):
        np.testing.assert_array_equal(streamed(sample_format, later), pixels)
    first, _ = train_test_split(files, train_size=2, shuffle=False)
    np.testing.assert_array_equal(streamed(sample_format, first), pixels[:2])


def test_sounds_and_images_stand_for_one_another_only_on_request(tmp_path):
    sounds = calls(tmp_path, 22_050, 500)
    of_sounds, pixels = fit(sounds)
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(pixels[0, 0]))
    pictures = read_samples([tmp_path / "a.png"]).images
    for sample_format, other in ((of_sounds, pictures), (fit(pictures)[0], sounds)):
        with pytest.raises(InputError, match="--spectrograms"):
            streamed(sample_format, other)
        told = as_images(other, ReadOptions(spectrograms=True))
        np.testing.assert_array_equal(streamed(sample_format, told), pixels)
