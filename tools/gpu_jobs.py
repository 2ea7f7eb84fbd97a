"""Train a run's jobs on a GPU machine that has neither the data nor the readers for it.

Where the data is, run `prepare BUNDLE -- WORDS`, with the words of a nanni command. On the GPU, run
`train` until its status is not 3. Then `collect` its zips, and run that command: it trains nothing.

Use the same commit on both sides. A pretrained member needs its weights on the GPU machine.
"""

import io
import pickle
import shutil
import signal
import zipfile
from pathlib import Path
from typing import Annotated, Any
from unittest import mock

import numpy as np
from PIL import Image
from typer import Argument, BadParameter, Exit, Option, Typer

from nanni_port import cli
from nanni_port.cli.running import Running
from nanni_port.experiment.run import NAMES
from nanni_port.model.executor import execute
from nanni_port.model.views import data_digest
from nanni_port.store.run_folder import EVALUATION, claimed
from nanni_port.store.stages import JOBS, FolderStore

UNFINISHED = 3  # the exit status when time ran out
_PLAN = "plan.pickle"
_MOST_ZIP_BYTES = 15_000_000

app = Typer(help=__doc__, no_args_is_help=True, add_completion=False)


class _OutOfTime(BaseException):
    """Not an Exception, so that nothing in the training code catches it."""


@app.command()
def prepare(
    bundle: Path,
    words: Annotated[list[str], Argument(help="After --, a nanni command with its options.")],
    part_mb: Annotated[float, Option(help="The size of each file of pixels.")] = 35,
) -> None:
    """Write to BUNDLE the pixels, and the jobs that the command's run folder still lacks."""
    with mock.patch.object(Running, "carry_out", autospec=True, return_value=None) as carry_out:
        if status := cli.main(words):
            raise Exit(status)
    if not carry_out.called:
        raise BadParameter("That command has no jobs. Give evaluate, or reproduce on folds.")
    running, plan = carry_out.call_args.args[:2]
    jobs = [job for job in plan.jobs(running.store) if not running.store.has_job(job.key)]

    pixels = plan.reading.pixels
    packed, step = pickle.dumps([_to_png(image) for image in pixels]), int(part_mb * 1e6)
    starts = range(0, len(packed), step)
    bundle.mkdir(parents=True, exist_ok=True)
    for part, start in zip(_parts(bundle, len(starts)), starts, strict=True):
        part.write_bytes(packed[start : start + step])
    with (bundle / _PLAN).open("wb") as file:
        pickle.dump((pixels[:0].copy(), plan.codes, plan.data_key, len(starts)), file)
        pickler = pickle.Pickler(file)
        pickler.persistent_id = lambda each: "pixels" if each is pixels else None  # type: ignore
        pickler.dump(jobs)
    print(f"{len(jobs)} jobs. Copy {bundle / _PLAN} and pixels-1 to pixels-{len(starts)}.")


@app.command()
def train(
    bundle: Path,
    out: Path,
    device: str = "cuda",
    minutes: Annotated[float, Option(help="Stop after this long, with status 3.")] = 9,
) -> None:
    """Run the jobs of BUNDLE, a pickle that must be your own. Each goes into a zip in OUT.

    The same command goes on from the jobs and checkpoints that it keeps in BUNDLE.
    """

    def stop(*_: Any) -> None:
        raise _OutOfTime

    before = signal.signal(signal.SIGALRM, stop)
    signal.setitimer(signal.ITIMER_REAL, 60 * minutes)
    try:
        _train(bundle, out, device)
    except _OutOfTime:
        print("Out of time. Run the same command again to go on.")
        raise Exit(UNFINISHED) from None
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)


@app.command()
def collect(run_folder: Path, zips: list[Path]) -> None:
    """Put the jobs of ZIPS into RUN_FOLDER. The prepared command then writes its results."""
    with claimed(run_folder, EVALUATION, NAMES):
        for path in zips:
            shutil.unpack_archive(path, run_folder / JOBS)


def _train(bundle: Path, out: Path, device: str) -> None:
    with (bundle / _PLAN).open("rb") as file:
        like, codes, data_key, count = pickle.load(file)
        pixels = _pixels(like, _parts(bundle, count))
        if data_digest(pixels, codes) != data_key:
            raise BadParameter(f"The parts in {bundle} are not those of its {_PLAN}.")
        unpickler = pickle.Unpickler(file)
        unpickler.persistent_load = lambda name: pixels  # type: ignore
        jobs = unpickler.load()
    out.mkdir(parents=True, exist_ok=True)
    for job in jobs:
        execute([job], FolderStore(bundle, kept_gb=0), device)
        _add_to_zips(bundle / JOBS / f"{job.key}.safetensors", out)
        print(f"Done: {job}", flush=True)


def _add_to_zips(file: Path, out: Path) -> None:
    """To the last zip, or to a new one if that is full. A stop never leaves a zip half written."""
    zips = sorted(out.glob("jobs-*.zip"))
    for path in zips:
        with zipfile.ZipFile(path) as archive:
            if file.name in archive.namelist():
                return
    fits = bool(zips) and zips[-1].stat().st_size + file.stat().st_size < _MOST_ZIP_BYTES
    target, draft = out / f"jobs-{len(zips) + (not fits):03}.zip", out / "draft"
    draft.unlink(missing_ok=True)
    if fits:
        shutil.copyfile(target, draft)
    with zipfile.ZipFile(draft, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.write(file, file.name)
    draft.replace(target)


def _parts(bundle: Path, count: int) -> list[Path]:
    return [bundle / f"pixels-{number}" for number in range(1, count + 1)]


def _to_png(image: np.ndarray) -> bytes:
    """The bytes of a C×H×W image of any type, as one grey picture."""
    rows, file = np.ascontiguousarray(image).reshape(-1, image.shape[-1]), io.BytesIO()
    Image.fromarray(rows.view(np.uint8)).save(file, "PNG")
    return file.getvalue()


def _pixels(like: np.ndarray, parts: list[Path]) -> np.ndarray:
    if missing := [str(part) for part in parts if not part.exists()]:
        raise BadParameter(f"These parts are missing: {', '.join(missing)}.")
    pictures = pickle.loads(b"".join(part.read_bytes() for part in parts))
    raw = np.stack([np.asarray(Image.open(io.BytesIO(picture))) for picture in pictures])
    return raw.view(like.dtype).reshape(-1, *like.shape[1:])


if __name__ == "__main__":
    app()
