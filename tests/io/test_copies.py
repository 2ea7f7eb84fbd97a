import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from skimage import data

from nanni_port.data import likeness
from nanni_port.data.copies import find_copies, seen_before
from nanni_port.io.dataset import read_samples
from nanni_port.toolbox.squarepad import squarepad
from tests.samples import stripes

Y, X = np.mgrid[:64, :64]


def copy_groups(pixels):
    return find_copies(pixels).groups


def fingerprints(pixels):
    return find_copies(pixels).fingerprints


def pixels_of(images):
    padded = [np.atleast_3d(squarepad(np.asarray(image))) for image in images]
    return np.stack(np.broadcast_arrays(*padded)).transpose(0, 3, 1, 2)


def jpeg(image, quality=75):
    file = io.BytesIO()
    image.save(file, "JPEG", quality=quality)
    return Image.open(file)


def resized(image, factor):
    return image.resize((round(image.width * factor), round(image.height * factor)))


def as_bytes(images):
    return np.clip(images, 0, 255).astype(np.uint8)


TWINS = {
    "identical": lambda image: image,
    "jpeg": jpeg,
    "smaller": lambda image: resized(image, 0.75),
    "larger": lambda image: resized(image, 1.7),
    "stretched": lambda image: image.resize((96, 96)),
    "mirrored": lambda image: image.transpose(Image.Transpose.FLIP_TOP_BOTTOM),
    "turned": lambda image: image.transpose(Image.Transpose.ROTATE_90),
    "grey": lambda image: image.convert("L"),
    "12 bits in 16": lambda image: np.asarray(image) * np.float32(16 / 257),
    "padded, then jpeg": lambda image: jpeg(Image.fromarray(squarepad(np.asarray(image)))),
    "three changes": lambda image: jpeg(resized(image, 1.3).rotate(180), 85),
}


@pytest.fixture(scope="module")
def originals():
    """Colour photographs, textures and noisy stripes. None is square, and their padding is odd."""
    crops = [
        photograph[top : top + 91, 100:220]
        for photograph in (data.astronaut(), data.gravel())
        for top in (0, 100, 200)
    ]
    return [Image.fromarray(image) for image in (*crops, *stripes(2, shape=(31, 40))[0])]


@pytest.mark.parametrize("twin", TWINS)
def test_each_image_is_grouped_with_its_twin_alone(originals, twin):
    groups = copy_groups(pixels_of([*originals, *map(TWINS[twin], originals)]))
    assert groups.tolist() == [*range(len(originals))] * 2


def test_many_versions_of_an_image_are_one_group_among_many_images(originals):
    versions = [twin(originals[3]) for twin in TWINS.values()] * 3
    others = stripes(100)[0]
    groups = copy_groups(pixels_of([*versions, *others, *(each[::-1] for each in others)]))
    assert groups.tolist() == [0] * len(versions) + [*range(1, 301)] * 2


@given(st.integers(0, 999), st.sampled_from(range(7)))
@settings(max_examples=20)
def test_similar_images_are_not_copies(seed, kind):
    random = np.random.default_rng(seed)
    draw = [
        lambda: 128 + 70 * np.sin(X) + random.normal(0, 8, X.shape),
        lambda: (128 + 70 * np.sin((X + Y) / 3) + random.normal(0, 8, X.shape))[:47],
        lambda: 40 + 160 * (np.hypot(X - 30, Y - 33) < 18) + random.normal(0, 8, X.shape),
        lambda: data.camera()[::8, ::8] + random.normal(0, 15, X.shape),
        lambda: random.normal(100, 2, X.shape),
        lambda: 128 + 70 * np.sin(X / 2 + random.uniform(0, 0.5)),
        lambda: np.full(X.shape, random.uniform(0, 255)),
    ][kind]
    pixels = pixels_of(np.float32(draw()) for _ in range(12))
    assert copy_groups(pixels).tolist() == [*range(12)]
    assert not seen_before(pixels[6:], fingerprints(pixels[:6])).any()


def test_a_small_object_on_one_background_makes_another_image():
    scenes = [np.where(np.hypot(X - x, Y - 50) < 3, 255, data.camera()[::8, ::8]) for x in (12, 50)]
    assert copy_groups(pixels_of(as_bytes(scenes))).tolist() == [0, 1]


def test_blank_images_are_copies_only_if_equal():
    pixels = pixels_of(as_bytes([np.full((9, 9), level) for level in (0, 7, 0, 8, 7)]))
    assert copy_groups(pixels).tolist() == [0, 1, 0, 2, 1]
    is_seen = seen_before(pixels.astype(np.float32), fingerprints(pixels[:2]))
    assert is_seen.tolist() == [True, True, True, False, True]


@pytest.mark.parametrize("twin", ["identical", "mirrored", "turned", "stretched", "12 bits in 16"])
def test_fingerprints_know_training_images_and_no_others(originals, twin):
    stored = fingerprints(pixels_of(originals[::2]))
    assert (stored.shape, stored.dtype) == ((6, 16), np.uint8)
    assert seen_before(pixels_of(map(TWINS[twin], originals)), stored).tolist() == [True, False] * 6


def test_fingerprints_know_compressed_photographs(originals):
    photographs = originals[:6]
    assert seen_before(
        pixels_of(map(jpeg, photographs)), fingerprints(pixels_of(photographs))
    ).all()


def test_a_model_with_no_fingerprints_has_seen_nothing(originals):
    assert not seen_before(pixels_of(originals), np.zeros((0, 16), np.uint8)).any()


def test_the_comparisons_grow_in_step_with_the_images(monkeypatch):
    compared, orient = [], likeness.spectral_orientations
    monkeypatch.setattr(
        likeness, "spectral_orientations", lambda s: compared.append(len(s) ** 2) or orient(s)
    )
    copy_groups(np.random.default_rng(0).integers(0, 256, (3000, 1, 32, 32), np.uint8))
    assert 0 < sum(compared) <= 6 * 128 * 3000


@pytest.mark.parametrize("name", ["kth_tips_grey", "herlev", "omniglot/images_evaluation.zip"])
def test_real_sets_of_similar_images_have_no_copies(external, name):
    images = read_samples([external / "data" / name]).images
    pixels = pixels_of(images[row] for row in range(810))
    assert copy_groups(pixels).tolist() == [*range(810)]
