import csv
import io
import pickle
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import soundfile
import torch
from scipy.io import savemat

from nanni_port import DissimilarityClassifier
from nanni_port.io.dataset import read_dataset
from nanni_port.io.options import ReadOptions, SpectrogramOptions
from nanni_port.model.members.siamese import SiameseMember
from tests.samples import PAPER, QUICK, stripes, write_folders

IMAGES, LABELS = stripes()
TESTS = Path(__file__).parents[1]


@pytest.fixture
def data(tmp_path):
    write_folders(tmp_path / "data", IMAGES, LABELS)
    return tmp_path / "data"


def rows(outcome):
    assert outcome.status == 0, outcome.err
    return list(csv.reader(io.StringIO(outcome.out)))


def test_predict_prints_each_path_as_given(nanni, data, tmp_path, monkeypatch):
    assert nanni("train", data, "--out", tmp_path / "m", *QUICK).status == 0
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data", "m"]
    monkeypatch.chdir(data)
    header, first, *others = rows(nanni("predict", tmp_path / "m", "./10/7.png", "wide"))
    assert header == ["path", "label", "score_2", "score_10", "score_wide", "unfamiliar"]
    assert first[:2] == ["./10/7.png", "10"]
    assert [row[:2] for row in others] == [[f"wide/{i}.png", "wide"] for i in range(12, 18)]


def test_every_container_and_the_estimator_give_the_same_model(nanni, data, tmp_path):
    lines = [f"{label}/{i}.png,{label}" for i, label in enumerate(LABELS)]
    (data / "list.csv").write_text("\n".join(["path,label", *lines]))
    savemat(
        tmp_path / "a.mat",
        {"images": np.moveaxis(IMAGES, 0, 2) * 1.0, "labels": LABELS.astype(object)},
    )
    sources = (
        data,
        shutil.make_archive(tmp_path / "a", "zip", data),
        data / "list.csv",
        tmp_path / "a.mat",
    )
    DissimilarityClassifier(networks="Small80", iterations=3, batch_size=6).fit(
        IMAGES, LABELS
    ).save(tmp_path / "m")
    expected = (tmp_path / "m").read_bytes()
    for source in sources:
        assert nanni("train", source, "--out", tmp_path / "m", *QUICK).status == 0
        assert (tmp_path / "m").read_bytes() == expected


def test_one_message_names_every_bad_file_and_class(nanni, data, tmp_path):
    (data / "2" / "0.png").write_bytes((data / "2" / "0.png").read_bytes()[:200])
    (data / "10" / "song.m4a").write_bytes(b"ftyp")
    write_folders(data, IMAGES[:1], ["lonely"])
    status, out, err = nanni("train", data, "--out", tmp_path / "m")
    assert (status, out, err.count("Error:")) == (2, "", 1)
    assert all(name in err for name in ("2/0.png", "10/song.m4a", "'lonely'"))
    assert [path.name for path in tmp_path.iterdir()] == ["data"]


@pytest.mark.parametrize("out", ["data", "data/2/0.png", "data/2/0.png/m"])
def test_an_unusable_output_is_refused_before_training(nanni, data, tmp_path, out):
    before = (data / "2" / "0.png").read_bytes()
    outcome = nanni("train", data, "--out", tmp_path / out)
    assert outcome.status == 2 and "Estimated" not in outcome.err
    assert (data / "2" / "0.png").read_bytes() == before


def test_a_stopped_run_keeps_its_finished_members(nanni, data, tmp_path, monkeypatch):
    options, fit, started = (*PAPER, "--input", "both"), SiameseMember.learn, []

    def stopping(member, *args, **kwargs):
        started.append(member.input)
        if len(started) == 3:
            raise KeyboardInterrupt
        return fit(member, *args, **kwargs)

    nanni("train", data, "--out", tmp_path / "unbroken", *options)
    monkeypatch.setattr(SiameseMember, "learn", stopping)
    stopped = nanni("train", data, "--out", tmp_path / "m", *options)
    assert stopped.status == 130 and "same command" in stopped.err and not (tmp_path / "m").exists()
    assert nanni("train", data, "--out", tmp_path / "m", *options).status == 0
    assert started == ["hasc"] * 2 + ["raw"] * 3  # each has a calibration run
    assert (tmp_path / "m").read_bytes() == (tmp_path / "unbroken").read_bytes()


def test_sounds_are_read_with_the_models_own_spectrogram(nanni, tmp_path):
    for name, pitch in (("=SUM(A1)", 300), ("high", 3000)):
        (tmp_path / "data" / name).mkdir(parents=True)
        for i in range(3):
            tone = np.sin(2 * np.pi * (pitch + 20 * i) * np.arange(4000) / 8000) / 2
            soundfile.write(tmp_path / "data" / name / f"{i}.wav", tone, 8000)
    nanni("train", tmp_path / "data", "--out", tmp_path / "m", *QUICK, "--bands", "linear")
    table = rows(nanni("predict", tmp_path / "m", tmp_path / "data"))
    assert [row[1] for row in table[1:]] == ["'=SUM(A1)"] * 3 + ["high"] * 3
    linear = ReadOptions(spectrogram=SpectrogramOptions(scale="linear"))
    pictures = list(read_dataset(tmp_path / "data", linear).images)
    model = DissimilarityClassifier(networks="Small80", iterations=3, batch_size=6)
    expected = model.fit(pictures, [0, 0, 0, 1, 1, 1]).class_scores(pictures)
    np.testing.assert_allclose(np.array(table)[1:, 2:-1].astype(float), expected, 0, 1e-4)


def test_a_pickle_is_not_opened(nanni, data, tmp_path):
    class Payload:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    (tmp_path / "m").write_bytes(pickle.dumps(Payload()))
    outcome = nanni("predict", tmp_path / "m", data)
    assert outcome.status == 2 and "not a nanni_port model" in outcome.err
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("format1/model", "format1/predictions"),
        ("format1/capsule", "format1/capsule"),
        ("format2/paper", "format2/paper"),
        ("format2/quick", "format2/quick"),
    ],
)
def test_a_released_model_opens_and_scores_as_it_did(nanni, data, monkeypatch, model, expected):
    monkeypatch.chdir(data)
    now = rows(nanni("predict", TESTS / f"{model}.safetensors", "2", "10", "wide"))
    then = list(csv.reader((TESTS / f"{expected}.csv").read_text().splitlines()))
    assert [row[:2] for row in now] == [row[:2] for row in then]
    np.testing.assert_allclose(*(np.array(t)[1:, 2:5].astype(float) for t in (now, then)), 0, 1e-3)


def test_other_settings_keep_the_earlier_model(nanni, data, tmp_path):
    nanni("train", data, "--out", tmp_path / "m", *QUICK)
    first = (tmp_path / "m").read_bytes()
    assert "m.earlier-1" in nanni("train", data, "--out", tmp_path / "m", *QUICK, "--seed", 1).err
    assert (tmp_path / "m.earlier-1").read_bytes() == first != (tmp_path / "m").read_bytes()


@pytest.mark.parametrize(
    "error",
    [
        torch.OutOfMemoryError("CUDA out of memory."),
        RuntimeError("can't allocate memory: you tried"),
    ],
)
def test_running_out_of_memory_is_one_message(nanni, data, tmp_path, monkeypatch, error):
    monkeypatch.setattr(SiameseMember, "learn", Mock(side_effect=error))
    outcome = nanni("train", data, "--out", tmp_path / "m", *QUICK)
    assert outcome.status == 2 and "Error: out of memory" in outcome.err


def test_help_imports_nothing_heavy():
    code = "import sys; from nanni_port.cli import main; main(['--help']); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert "evaluate" in loaded.stdout and not {"torch", "numpy"} & set(loaded.stdout.split())
