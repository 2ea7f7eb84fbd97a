"""The paper's recipe gives the same bits whatever the threads, the memory and the interruptions."""

import json
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nanni_port import matlab
from nanni_port.compat.random import Stream
from nanni_port.conformance.cases import arithmetic
from nanni_port.conformance.setting import Setting
from nanni_port.engine import pairs
from nanni_port.engine.backends.cpu import spectral, training
from nanni_port.engine.portable import REVISION
from nanni_port.engine.simd.vectors import LANES
from nanni_port.store.checkpoints import FileCheckpoint
from tests.samples import PAPER, QUICK, stripes, threads, write_folders

FORMAT_2 = Path(__file__).parent / "format2"
TINY = (*PAPER, "--networks", "conv9x4/8 relu pool pool fc8", "--iterations", 4)
LAYERS = "conv5x16 relu pool conv5x32 leaky conv3x16 pool fc20"
IMAGES = np.random.default_rng(0).integers(256, size=(40, 40, 1, 300))


def differing(run):
    return [str(row) for row in arithmetic.pinned(Setting(), run) if not row.passed]


def trained(layers=LAYERS, iterations=3, **options):
    labels, how = np.arange(300) % 3, {"execution_environment": "cpu", "input_size": (40, 40)}
    return matlab.trainSiamese_Summer2020(
        IMAGES, labels, iterations, 180, metodo=layers, stream=Stream(1), **how, **options
    )[0]


@pytest.fixture
def evaluate(nanni, tmp_path):
    write_folders(tmp_path / "data", *stripes())

    def run(out, *options):
        words = "evaluate", tmp_path / "data", "--out", tmp_path / out, "--device", "cpu"
        assert nanni(*words, "--folds", 2, *options).status == 0
        return json.loads((tmp_path / out / "results.json").read_text())

    return run


@pytest.mark.parametrize("run", ["layers, colour", "layers, dropout", "NN3"])
@settings(max_examples=6)
@given(st.integers(1, 16), st.sampled_from(["1e-9", "0.02", "100"]))
def test_the_pins_hold_on_any_threads_in_any_memory(run, count, gigabytes):
    with threads(count), pytest.MonkeyPatch.context() as patch:
        patch.setenv("NANNI_MEMORY_GB", gigabytes)
        assert differing(run) == []


def test_the_pins_notice_another_order_of_sums(monkeypatch):
    monkeypatch.setattr(training, "_SHARE_IMAGES", 20)
    assert "weights" in " ".join(differing("layers, colour"))


@pytest.mark.skipif(LANES != 16, reason="the other tests use this processor's widest vectors")
def test_the_pins_hold_with_avx2(tmp_path):
    narrow = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma"}
    narrow |= {"ATEN_CPU_CAPABILITY": "avx2", "NPY_DISABLE_CPU_FEATURES": "X86_V4"}
    words = ["conformance", "--only", "digests: layers", "--only", "digests: options"]
    command = [sys.executable, "-m", "nanni_port", *words, "--page", tmp_path / "page.html"]
    done = subprocess.run(command, env=os.environ | narrow, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("layers", [LAYERS, f"dropout {LAYERS}"])
def test_a_batch_of_several_chunks_ignores_the_memory_budget(monkeypatch, layers):
    monkeypatch.setattr(pairs, "_PORTABLE_CHUNK_BYTES", 12 << 20)
    expected = trained(layers).digests
    monkeypatch.setenv("NANNI_MEMORY_GB", "0.001")
    with threads(3):
        assert trained(layers).digests == expected


def test_a_small_memory_budget_holds_one_share_at_a_time(monkeypatch):
    def blocks(gigabytes):
        monkeypatch.setenv("NANNI_MEMORY_GB", gigabytes)
        made.clear()
        trained(iterations=1)
        return len({id(memory) for memory in made})

    made, release = [], training._Pass.release
    monkeypatch.setattr(training._Pass, "release", lambda p: made.append(p.memory) or release(p))
    assert (blocks("1"), blocks("0.001")) == (4, 1)


def test_sixteen_threads_all_work_on_the_gradients(monkeypatch):
    seen, share = set(), spectral._filter_share

    def watched(*args):
        seen.add(threading.get_ident())
        share(*args)

    monkeypatch.setattr(spectral, "_filter_share", watched)
    with threads(16):
        trained(iterations=1)
    assert len(seen) == 16


def test_a_resumed_training_has_the_same_digests(tmp_path):
    trained(iterations=2, checkpoint=FileCheckpoint(tmp_path / "saved", seconds=0))
    with threads(3):
        resumed = trained(iterations=5, checkpoint=FileCheckpoint(tmp_path / "saved"))
    whole = trained(iterations=5)
    assert (resumed.digests, resumed.losses) == (whole.digests, whole.losses)
    assert list(whole.digests) == ["weights 0", "weights 1", "weights 2", "weights 5"]
    assert resumed.arithmetic == REVISION


def test_a_run_records_its_arithmetic_and_repeats_on_other_threads(evaluate, tmp_path):
    runs = [evaluate(str(count), *PAPER, "--threads", count) for count in (1, 3)]
    assert [run["arithmetic"] for run in runs] == [REVISION, REVISION]
    assert [run["machines"][0]["threads"] for run in runs] == [1, 3]
    first, second = ([job["digests"] for job in run["jobs"]] for run in runs)
    assert first == second and {"weights 1", "prototypes", "space", "test scores"} < set(first[0])
    assert len({(tmp_path / name / "predictions.csv").read_text() for name in "13"}) == 1


@pytest.mark.parametrize("options", [QUICK, (*TINY, "--precision", "float64")])
def test_what_is_not_portable_names_its_machine_instead(evaluate, nanni, tmp_path, options):
    run = evaluate("run", *options, "--threads", 1)
    assert run["arithmetic"] is None and not run["warnings"]
    assert {"processor", "threads", "memory_gb", "versions"} < set(run["machines"][0])
    words = "train", tmp_path / "data", "--out", tmp_path / "model", "--device", "cpu"
    nanni(*words, *options, "--threads", 1)
    assert "like its own (CPU, 1 threads" in nanni("info", tmp_path / "model").out


@pytest.mark.parametrize(("folder", "earlier"), [("run", 2), ("stopped", 1)])
def test_work_of_format_2_is_kept_but_not_passed_off_as_new(evaluate, tmp_path, folder, earlier):
    shutil.copytree(FORMAT_2 / folder, tmp_path / folder)
    run, then = evaluate(folder, *TINY), json.loads((FORMAT_2 / "run/results.json").read_text())
    assert run["arithmetic"] is None and f"{earlier} of the 2 jobs" in run["warnings"][0]
    assert run["confusion"] == then["confusion"]
