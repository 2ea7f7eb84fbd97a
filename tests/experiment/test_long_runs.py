"""Real processes, really killed."""

import json
import subprocess
import sys
import time

import numpy as np
import pytest
import torch
from scipy.io import loadmat

from nanni_port.cli import main
from nanni_port.model import cluster, executor
from nanni_port.store.checkpoints import FileCheckpoint
from tests.samples import stripes, write_folders

OPTIONS = [
    "--folds",
    "2",
    "--iterations",
    "15",
    "--batch-size",
    "6",
    "--device",
    "cpu",
    "--networks",
    "Small80",
]
LOCAL = ("--host", "127.0.0.1", "--no-dashboard")
OF_A_FOLD = 15 + 3 * 4  # with its calibration runs
ITERATIONS = 2 * OF_A_FOLD


def counting(log, stop_at=0):
    """Code that saves after every iteration and counts each in ``log``. It hangs at ``stop_at``.

    A process that is killed there has saved ``stop_at - 1`` iterations.
    """
    return f"""
import os, time
from nanni_port.store.checkpoints import FileCheckpoint

def due(self):
    with open({str(log)!r}, "a") as file:
        file.write(".")
    if os.path.getsize({str(log)!r}) == {stop_at}:
        time.sleep(600)
    return {bool(stop_at)}

FileCheckpoint.due = due
"""


def counted(log):
    return len(log.read_text()) if log.exists() else 0


@pytest.fixture(scope="module")
def evaluate(tmp_path_factory):
    """The command's words for a run folder, and the scores of an unbroken run."""
    folder = tmp_path_factory.mktemp("long")
    write_folders(folder / "data", *stripes())

    def words(out, *more):
        return ["evaluate", str(folder / "data"), "--out", str(out), *OPTIONS, *more]

    assert main(words(folder / "run")) == 0
    return words, scores(folder / "run")


@pytest.fixture
def start():
    processes = []

    def python(*args, **options):
        processes.append(subprocess.Popen([sys.executable, *map(str, args)], **options))
        return processes[-1]

    yield python
    for process in processes:
        process.kill()
        process.wait()


@pytest.fixture
def scheduler(start, tmp_path):
    """A scheduler's process and its address."""
    contact = tmp_path / "scheduler.json"
    ports = ("--port", 0, "--dashboard-address", "127.0.0.1:0")
    process = start("-m", "dask", "scheduler", *LOCAL, *ports, "--scheduler-file", contact)
    return process, json.loads(wait_for(lambda: contact.exists() and contact.read_text()))[
        "address"
    ]


def worker(address, code):
    return "-m", "dask", "worker", address, *LOCAL, "--nthreads", 1, "--no-nanny", "--preload", code


def scores(folder):
    return loadmat(folder / "scores.mat")["methodScores"]


def wait_for(condition):
    deadline = time.monotonic() + 180
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def test_a_killed_run_resumes_from_its_checkpoint(evaluate, start, tmp_path, monkeypatch):
    words, expected = evaluate
    out, log = tmp_path / "run", tmp_path / "log"
    process = start("-c", f"{counting(log, 8)}from nanni_port.cli import main; main()", *words(out))
    wait_for(lambda: counted(log) == 8)
    process.kill()
    process.wait()
    assert not (out / "results.json").exists()

    iterations = []
    monkeypatch.setattr(FileCheckpoint, "due", lambda self: iterations.append(1))
    assert main(words(out)) == 0
    assert len(iterations) == ITERATIONS - 7
    np.testing.assert_array_equal(scores(out), expected)
    assert {path.suffix for path in (out / "jobs").iterdir()} == {".safetensors"}


def test_a_killed_workers_job_resumes_on_another(evaluate, start, scheduler, tmp_path):
    (words, expected), address = evaluate, scheduler[1]
    first, second, err = (tmp_path / name for name in ("first", "second", "err"))
    with err.open("w") as file:
        command = words(tmp_path / "run", "--scheduler", address)
        client = start("-m", "nanni_port", *command, stderr=file)
    waiting = f"Waiting for a Dask worker. Start one with: dask worker {address}"
    wait_for(lambda: waiting in err.read_text())
    doomed = start(*worker(address, counting(first, 8)))
    wait_for(lambda: counted(first) == 8)
    doomed.kill()
    wait_for(lambda: err.read_text().count(waiting) == 2)
    start(*worker(address, counting(second)))
    assert client.wait(180) == 0
    assert counted(second) == ITERATIONS - 7
    np.testing.assert_array_equal(scores(tmp_path / "run"), expected)


def test_a_killed_scheduler_is_one_message_and_finished_jobs_are_kept(
    evaluate, start, scheduler, tmp_path
):
    (words, expected), (process, address) = evaluate, scheduler
    out, log = tmp_path / "run", tmp_path / "log"
    start(*worker(address, counting(log, OF_A_FOLD + 1)))
    impatient = "from nanni_port.model import cluster; cluster._CONNECT_SECONDS = 3"
    code = f"{impatient}; from nanni_port.cli import main; raise SystemExit(main())"
    client = start("-c", code, *words(out, "--scheduler", address), stderr=subprocess.PIPE)
    wait_for(lambda: counted(log) == OF_A_FOLD + 1 and list(out.glob("jobs/*.safetensors")))
    process.kill()
    err = client.communicate(timeout=180)[1].decode()
    assert client.returncode == 2
    assert err.splitlines()[-1].startswith(f"Error: Lost the Dask scheduler at {address}")
    assert "Traceback" not in err and "distributed" not in err
    finished = {path: path.stat().st_mtime_ns for path in out.glob("jobs/*.safetensors")}
    assert main(words(out)) == 0
    assert finished == {path: path.stat().st_mtime_ns for path in finished}
    np.testing.assert_array_equal(scores(out), expected)


def test_two_gpus_need_no_dask(evaluate, tmp_path, monkeypatch):
    words, expected = evaluate
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(cluster, "gpu_problem", lambda index: None)
    assert cluster.local_gpus("auto") == ["cuda:0", "cuda:1"]
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.setattr(executor, "local_gpus", lambda device: cluster.local_gpus("auto"))
    assert main(words(tmp_path)) == 0
    np.testing.assert_array_equal(scores(tmp_path), expected)


def test_a_card_that_torch_cannot_use_gets_no_worker(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 3)
    monkeypatch.setattr(cluster, "gpu_problem", lambda index: "Too old." if index == 1 else None)
    assert cluster.local_gpus("auto") == ["cuda:0", "cuda:2"]


def test_a_local_worker_for_each_device_gives_the_same_result(evaluate, tmp_path, monkeypatch):
    words, expected = evaluate
    monkeypatch.setattr(executor, "local_gpus", lambda device: ["cpu", "cpu"])
    assert main(words(tmp_path)) == 0
    np.testing.assert_array_equal(scores(tmp_path), expected)
