import sys
import time
import zipfile

import numpy as np
import pytest
from typer import BadParameter, Exit

from nanni_port.model.jobs import Job
from nanni_port.store.files import load_arrays
from tests.samples import stripes, write_folders
from tools import gpu_jobs
from tools.gpu_checks import Step, run_step


@pytest.mark.parametrize(
    ("ending", "verdict"),
    [("pass", "passed"), ("exit(1)", "FAILED"), ("import time; time.sleep(60)", "OUT OF TIME")],
)
def test_a_step_keeps_its_output_however_it_ends(tmp_path, ending, verdict):
    step = Step("a", [sys.executable, "-S", "-c", f"from sys import exit; print(7); {ending}"], {})
    assert run_step(step, 3 if "sleep" in ending else 60, tmp_path / "log") == f"a: {verdict}"
    assert (tmp_path / "log").read_text() == f"[a] 7\na: {verdict}\n"


def test_jobs_trained_elsewhere_in_pieces_are_the_commands_own(tmp_path, nanni, monkeypatch):
    write_folders(tmp_path / "data", *stripes(4, ("a", "b")))
    options = (
        "--preset paper --input raw --k 2 --iterations 1 --batch-size 2 --folds 2 --device cpu"
    )
    words = [
        "evaluate",
        str(tmp_path / "data"),
        *options.split(),
        "--networks",
        "conv5x4/8 fc8",
        "--out",
    ]
    bundle, out, here, there = (tmp_path / name for name in ("bundle", "out", "here", "there"))
    gpu_jobs.prepare(bundle, [*words, str(there)], part_mb=0.05)

    (bundle / "pixels-2").rename(bundle / "late")
    with pytest.raises(BadParameter, match="pixels-2"):
        gpu_jobs.train(bundle, out, "cpu")
    (bundle / "late").rename(bundle / "pixels-2")
    with monkeypatch.context() as patch, pytest.raises(Exit) as stopped:
        patch.setattr(Job, "run", lambda *_: time.sleep(60))
        gpu_jobs.train(bundle, out, "cpu", minutes=0.005)
    assert stopped.value.exit_code == gpu_jobs.UNFINISHED
    gpu_jobs.train(bundle, out, "cpu")

    assert nanni(*words, here).status == 0
    with zipfile.ZipFile(out / "jobs-001.zip") as archive:
        assert sorted(archive.namelist()) == sorted(p.name for p in (here / "jobs").iterdir())
    monkeypatch.setattr(Job, "run", None)  # nothing may be trained again
    gpu_jobs.train(bundle, out, "cpu")
    gpu_jobs.collect(there, [out / "jobs-001.zip"])
    assert nanni(*words, there).status == 0 and (there / "scores.mat").exists()
    for path in (here / "jobs").iterdir():
        own, sent = (load_arrays(run / "jobs" / path.name, "job")[0] for run in (here, there))
        np.testing.assert_array_equal(sent["test_scores"], own["test_scores"])
