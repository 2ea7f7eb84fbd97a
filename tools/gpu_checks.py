"""On a CUDA machine: conformance, the GPU tests and the benchmarks, within a time limit."""

import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
import torch
from typer import BadParameter, Exit, Option, run

from nanni_port.engine.backends import CUDA_FORMS
from tests.samples import stripes, write_folders
from tools import benchmarks

ROOT = Path(__file__).parents[1]
# Each stage's share of the time. What one leaves unused goes to those after it.
SHARES = {
    "tiles": 5,
    "checks": 6,
    "compile": 2,
    "float32": 8,
    "training": 4,
    "reduced": 4,
    "forecast": 1,
}
_TAKES_DEVICE = re.compile(r"def test\w*\([^)]*\bdevice\b")
_BENCHMARKS = {
    "float32": "test_projection and float32",
    "training": "test_training",
    "reduced": "test_projection and not float32",
}


class Step(NamedTuple):
    name: str
    words: list[str]
    variables: dict[str, str]


def main(
    folder: Path,
    stages: Annotated[str, Option(help="Those to run.")] = ",".join(SHARES),
    minutes: Annotated[float, Option(help="The time limit of them all.")] = 15,
    rehearse: Annotated[bool, Option("--rehearse", help="Tiny sizes; needs no GPU.")] = False,
) -> None:
    """Write to FOLDER as results come, and go on past failures. The status is 1 if any failed."""
    deadline, waiting = time.monotonic() + 60 * minutes, stages.split(",")
    if unknown := set(waiting) - set(SHARES):
        raise BadParameter(f"There is no stage {unknown.pop()}. Choose from: {', '.join(SHARES)}.")
    if not (rehearse or torch.cuda.is_available()):
        raise BadParameter("torch finds no CUDA device. To try without one, give --rehearse.")
    folder = folder.absolute()
    folder.mkdir(parents=True, exist_ok=True)
    verdicts = []
    with tempfile.TemporaryDirectory() as scratch:
        for position, stage in enumerate(waiting):
            share = SHARES[stage] / sum(SHARES[each] for each in waiting[position:])
            steps = _steps(stage, folder, Path(scratch), rehearse)
            seconds = share * (deadline - time.monotonic())
            with ThreadPoolExecutor(len(steps)) as pool:  # only untimed stages have several
                running = [pool.submit(run_step, s, seconds, folder / "log.txt") for s in steps]
            verdicts += [each.result() for each in running]
            if stage in _BENCHMARKS:
                benchmarks.write(folder / "gpu.json", benchmarks.collected(folder / "gpu.jsonl"))
    if set(waiting) & set(_BENCHMARKS):
        benchmarks.show(folder / "gpu.json")
    print(*verdicts, sep="\n")
    raise Exit(0 if all(verdict.endswith("passed") for verdict in verdicts) else 1)


def _steps(stage: str, folder: Path, scratch: Path, rehearse: bool) -> list[Step]:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    python, nanni = [sys.executable, "-m"], [sys.executable, "-m", "nanni_port"]
    if stage in _BENCHMARKS:
        return [
            Step(stage, *benchmarks.command(_BENCHMARKS[stage], folder / "gpu.jsonl", rehearse))
        ]
    if stage == "tiles":
        options = ["--help"] if rehearse else ["--copy", str(folder / "tiles.json")]
        return [Step(stage, [*python, "tools.gpu_tiles", *options], {})]
    if stage == "compile":  # side by side, so that the timed stages find it in torch's cache
        only = "test_projection and torch.compile and not 10000 and NN{}".format
        return [
            Step(f"compile NN{n}", *benchmarks.command(only(n), scratch / "unused", rehearse))
            for n in ([3] if rehearse else range(1, 9))
        ]
    if stage == "forecast":  # the time of the paper's F_NN6 on a set of InfLar's size
        images, labels = stripes(6 if rehearse else 180, tuple("abcd"), (64, 64))
        write_folders(
            scratch / "data", images[..., None] // np.arange(1, 4, dtype=np.uint8), labels
        )
        recipe = "--networks NN3 --k 2 --batch-size 2" if rehearse else "--networks F_NN6"
        words = f"--preset paper {recipe} --folds 3 --device {device} --dry-run".split()
        places = [str(scratch / "data"), "--out", str(scratch / "run")]
        return [Step(stage, [*nanni, "evaluate", *places, *words], {})]

    # These run side by side, so each gets a part of the card's memory and of the cores.
    shared = {"NANNI_MEMORY_GB": "4", "OMP_NUM_THREADS": str(max(1, torch.get_num_threads() // 4))}
    files = [
        str(path)
        for path in sorted(ROOT.glob("tests/**/test_*.py"))
        if _TAKES_DEVICE.search(path.read_text(encoding="utf-8"))
    ]
    tests = [*python, "pytest", "-v", "--tb=short", "--continue-on-collection-errors", *files, "-k"]
    tests.append("literal_loop or uploads_in_flight" if rehearse else "cuda and not cpu")
    steps = [Step("GPU tests", tests, shared)]
    for form in CUDA_FORMS:
        words = [*nanni, "conformance", "--device", device, "--page", str(scratch / f"{form}.html")]
        words += ["--json", str(folder / f"conformance-{form}.json")]
        words += ["--only", "predictSiamese"] if rehearse else []
        steps.append(Step(f"conformance, {form}", words, shared | {"NANNI_CUDA": form}))
    return steps


def run_step(step: Step, seconds: float, log: Path) -> str:
    """Append the step's output to ``log`` line by line, and return its verdict."""
    process = subprocess.Popen(
        step.words,
        cwd=ROOT,
        env=os.environ | {"PYTHONUNBUFFERED": "1"} | step.variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        process_group=0,
    )

    def copy_output() -> None:
        for line in process.stdout or ():
            _append(log, f"[{step.name}] {line}")

    with ThreadPoolExecutor(1) as pool:
        pool.submit(copy_output)
        try:
            verdict = "FAILED" if process.wait(max(0, seconds)) else "passed"
        except subprocess.TimeoutExpired:
            verdict = "OUT OF TIME"
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)  # with its own children, such as compilers
    _append(log, f"{step.name}: {verdict}\n")
    return f"{step.name}: {verdict}"


def _append(log: Path, line: str) -> None:
    with log.open("a", encoding="utf-8") as file:
        file.write(line)


if __name__ == "__main__":
    run(main)
