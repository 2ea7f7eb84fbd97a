"""Sounds keep their time, and long recordings and large images are cut into parts."""

import csv
import tracemalloc

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy.stats import ttest_ind

from nanni_port import DissimilarityClassifier
from nanni_port.data.quiet import loud_part
from nanni_port.data.spectrograms import band_frames, streamed_frames
from nanni_port.io.dataset import read_dataset
from nanni_port.io.images import as_images
from nanni_port.io.sample_format import SampleWarning, read_training_set
from nanni_port.model.ensemble import Ensemble
from nanni_port.model.recordings import predict_parts
from tests.samples import stripes

RATE, FLOOR = 16000, 0.002
CALLS = {"high": (5000, 0.3), "long": (1000, 0.5), "short": (1000, 0.15)}  # hertz and seconds


def noise(seconds, random, rate=RATE):
    """The same power per hertz at every rate."""
    return FLOOR * np.sqrt(rate / RATE) * random.standard_normal(round(seconds * rate))


def call(hertz, seconds, random, rate=RATE):
    time = np.arange(round(seconds * random.uniform(0.9, 1.1) * rate)) / rate
    tone = np.sin(2 * np.pi * hertz * random.uniform(0.95, 1.05) * time)
    return 0.3 * np.hanning(len(time)) * tone


def clip(hertz, seconds, random, rate=RATE, before=0.2, length=1.0):
    sound, tone = noise(length, random, rate), call(hertz, seconds, random, rate)
    sound[round(before * rate) :][: len(tone)] += tone
    return sound, rate


def fitted(sounds):
    return read_training_set(sounds, [], published=False)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    random, path = np.random.default_rng(0), tmp_path_factory.mktemp("model") / "calls.model"
    sounds = [clip(*CALLS[name], random) for name in CALLS for _ in range(12)]
    DissimilarityClassifier(networks="none").fit(sounds, np.repeat(list(CALLS), 12)).save(path)
    return path


def recording(path, names, seconds=30):
    """Calls at random times, and when each starts."""
    random = np.random.default_rng(1)
    sound = noise(seconds, random)
    starts = (
        (np.arange(len(names)) + random.uniform(0.1, 0.5, len(names)))
        * seconds
        / max(len(names), 1)
    )
    for name, start in zip(names, starts, strict=True):
        tone = call(*CALLS[name], random)
        sound[round(start * RATE) :][: len(tone)] += tone
    soundfile.write(path, sound, RATE)
    return starts


def table(outcome):
    return list(csv.DictReader(outcome.out.splitlines()))


@given(
    name=st.sampled_from(list(CALLS)),
    before=st.floats(0, 3),
    after=st.floats(0.6, 3),
    zeros=st.integers(0, 9000),
    rate=st.sampled_from([16000, 22050, 48000]),
    repeats=st.sampled_from([1, 1, 4]),
)
@settings(derandomize=True, max_examples=25, deadline=None)
def test_a_label_depends_on_neither_quiet_nor_place_nor_rate(
    model, name, before, after, zeros, rate, repeats
):
    sound, _ = clip(*CALLS[name], np.random.default_rng(zeros), rate, before, before + after)
    sound = np.tile(np.pad(sound, zeros), repeats)
    assert DissimilarityClassifier.load(model).predict([(sound, rate)]).tolist() == [name]


@pytest.mark.parametrize(
    ("pitches", "rates", "seconds", "highest"),
    [
        ((14000, 19000), [48000], 0.3, (20000, 24000)),
        ((1200, 3000), [8000, 44100], 0.3, (3300, 4000)),
        ((82, 98), [192000] + [44100] * 9, 0.5, (150, 700)),
        ((18, 50), [250], 8, (55, 125)),
        ((45000, 110000), [384000], 0.02, (120000, 192000)),
    ],
)
def test_the_band_follows_the_calls_within_what_every_rate_holds(pitches, rates, seconds, highest):
    random = np.random.default_rng(0)
    sounds = [clip(p, seconds, random, rate, 0, 1.2 * seconds) for p in pitches for rate in rates]
    reading = fitted(sounds)
    low, high = reading.format.spectrogram.band
    assert low < pitches[0] and highest[0] < high < highest[1]
    rows = reading.pixels[:, 0].sum(axis=2).argmax(axis=1).reshape(2, -1)
    assert rows[0].min() > rows[1].max()


@given(softer=st.floats(8, 20), frames=st.integers(10, 60))
def test_a_softer_call_at_either_end_is_not_taken_for_quiet(softer, frames):
    decibels = np.repeat([-softer, -35, 0, -35, -softer], frames)
    assert loud_part(10 ** (decibels / 10)) == slice(0, 5 * frames)


def test_a_rate_does_not_show_in_the_picture():
    random = np.random.default_rng(0)
    sounds = [clip(3000, 0.4, random, rate, 0, 0.5) for rate in (8000, 44100) for _ in range(30)]
    pixels = fitted(sounds).pixels[:, 0].astype(float)
    for rows in (pixels, abs(np.diff(pixels, axis=1))):  # their brightness, and their roughness
        assert abs(ttest_ind(*np.split(rows.mean(axis=2), 2)).statistic).max() < 4.5


def test_a_fold_has_the_format_that_its_training_rows_decide():
    random = np.random.default_rng(0)
    sounds = as_images([clip(hertz, 0.3, random, 44100) for hertz in [1000] * 6 + [15000] * 2])
    reading, rows = fitted(sounds), np.arange(8)
    assert reading.format_of_fold(rows[:6], rows[6:]) is None
    assert reading.format_of_fold(rows[1:], rows[:1]) == fitted(sounds[1:]).format


def test_a_rate_that_is_too_low_is_flagged_with_both_rates(model, tmp_path, nanni):
    sound = clip(*CALLS["long"], np.random.default_rng(0), 8000)
    with pytest.warns(SampleWarning, match="8,000 Hz, but the model was trained at 16,000 Hz"):
        DissimilarityClassifier.load(model).predict([sound])
    soundfile.write(tmp_path / "a.wav", *sound)
    outcome = nanni("predict", model, tmp_path)
    assert table(outcome)[0]["unfamiliar"] == "1" and "8,000 Hz" in outcome.err
    assert "1 to 1 s (median 1) at 16,000 Hz" in nanni("info", model).out


def test_a_long_recording_gets_a_row_for_each_call_and_none_for_background(model, tmp_path, nanni):
    names = list(CALLS) * 4
    starts = recording(path := tmp_path / "a.wav", names)
    rows = table(nanni("predict", model, path, "--probabilities"))
    assert [row["label"] for row in rows] == [each for name in names for each in ("", name)] + [""]
    np.testing.assert_allclose([float(row["start"]) for row in rows[1::2]], starts, atol=0.06)
    assert [row["start"] for row in rows] == ["0.0"] + [row["end"] for row in rows[:-1]]
    assert len(table(nanni("predict", model, path, "--whole"))) == 1
    (group,) = table(nanni("predict", model, path, "--group-pattern", r"(\w+)\.wav"))
    assert (group["group"], group["samples"]) == ("a", "12")
    mean = np.mean([float(row["p_high"]) for row in rows[1::2]])
    assert float(group["p_high"]) == pytest.approx(mean)


@pytest.mark.parametrize("gain", [0, 1, 100])
def test_silence_and_noise_get_no_label(model, gain):
    sound = gain * noise(10, np.random.default_rng(0))
    (row,) = predict_parts(Ensemble.load(model), [(sound, RATE)])
    assert row.scores is None and row.span == (0, 10)


@pytest.mark.parametrize(("form", "recordings"), [("raven", "ab"), ("audacity", "a")])
def test_train_reads_the_tables_that_predict_writes(model, tmp_path, nanni, form, recordings):
    paths = [tmp_path / f"{name}.wav" for name in recordings]
    starts = [recording(path, list(CALLS), 6) for path in paths]
    assert (
        nanni("predict", model, *paths, "--format", form, "--out", tmp_path / "a.txt").status == 0
    )
    data = read_dataset(tmp_path / "a.txt")
    assert data.labels.tolist() == list(CALLS) * len(paths)
    assert len(set(data.groups)) == len(paths)
    np.testing.assert_allclose([f.span[0] for f in data.images.files], np.ravel(starts), atol=0.06)


def test_memory_does_not_grow_with_a_recording(model, tmp_path):
    ensemble, peaks = Ensemble.load(model), []
    for seconds in (140, 420):
        recording(tmp_path / "a.wav", [], seconds)
        tracemalloc.start()
        predict_parts(ensemble, [tmp_path / "a.wav"])
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


def test_frames_keep_their_times_across_blocks(model):
    options = Ensemble.load(model).sample_format.spectrogram
    sound = clip(1000, 2, np.random.default_rng(0), 44100, length=3)[0]
    pieces = np.hstack(list(streamed_frames(np.array_split(sound, 7), 44100, options)))
    np.testing.assert_allclose(pieces.max(0), band_frames(sound, 44100, options).max(0), 0.01, 1e-8)


def test_a_large_image_is_named_and_can_be_tiled(tmp_path, nanni):
    images, labels = stripes()
    DissimilarityClassifier(networks="none").fit(images, labels).save(model := tmp_path / "m")
    patches, expected = stripes(2, seed=1)
    Image.fromarray(np.block([list(patches[:3]), list(patches[3:])])).save(
        path := tmp_path / "a.png"
    )
    assert "120×60 pixels" in nanni("predict", model, path).err
    rows = table(nanni("predict", model, path, "--tile"))
    assert [row["label"] for row in rows] == expected.tolist()
    assert [rows[4][name] for name in ("x", "y", "width", "height")] == ["40", "30", "40", "30"]


def test_a_sound_with_no_pause_keeps_what_lies_under_it(model):
    random = np.random.default_rng(0)
    sound = np.concatenate([call(*CALLS["high"], random) for _ in range(20)])
    sound += noise(len(sound) / RATE, random)
    rows = predict_parts(ensemble := Ensemble.load(model), [(sound, RATE)])
    assert len(rows) > 3
    assert {ensemble.classes[row.scores.argmax()] for row in rows} == {"high"}
