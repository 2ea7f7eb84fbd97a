"""``nanni verify``."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from nanni_port.cli.console import note, printable, say
from nanni_port.cli.options import Device, Threads, grouped, using_threads
from nanni_port.cli.reading import Folding, Sound
from nanni_port.cli.settings import OwnCode
from nanni_port.errors import InputError
from nanni_port.progress import watching

if TYPE_CHECKING:
    from nanni_port.verification.checks import Check

Machines = list[dict[str, Any]]


@grouped
def verify(
    run: Annotated[Path, Argument(metavar="RUN", help="A run folder, a record or a model.")],
    code: OwnCode,
    reading: Folding,
    sound: Sound,
    data: Annotated[
        Path | None, Option("--data", metavar="DATA", help="[default: where the run found it].")
    ] = None,
    minutes: Annotated[
        float | None, Option(min=0, metavar="M", help="Stop then, and say how far it got.")
    ] = None,
    junit: Annotated[Path | None, Option(metavar="FILE", help="Write JUnit XML here.")] = None,
    device: Device = "auto",
    threads: Threads = None,
) -> None:
    """Compute a run or a model again, reusing nothing, and name the first stage that differs.

    The exit status is 0 if it is the same as far as it got, 1 if it differs, and 2 if it cannot be
    checked. A run records how its data was read. For a model, give those options again.
    """
    deadline = time.monotonic() + 60 * minutes if minutes is not None else float("inf")

    from nanni_port.engine.devices import resolve_device
    from nanni_port.engine.provenance import machine
    from nanni_port.store.outputs import check_output
    from nanni_port.verification.checks import DIFFERS, NOT_CHECKED, Check
    from nanni_port.verification.machines import changes, memory_as_in
    from nanni_port.verification.replay import OutOfTime

    def check_time() -> None:
        if time.monotonic() > deadline:
            raise OutOfTime

    if junit:
        check_output(junit, [run], r"<\?xml")
    if run.is_file():
        options = reading.options(sound.options())
        machines, is_portable, checks = _of_model(run, data, options, device, code.given())
    else:
        machines, is_portable, checks = _of_run(run, data, device, code.given())
    found: list[Check] = []
    with ExitStack() as stack:
        if machines and not is_portable:  # torch's sums depend on both
            stack.enter_context(memory_as_in(machines[0]))
            threads = threads or machines[0].get("threads")
        if threads:
            stack.enter_context(using_threads(threads))
        since = changes(machines, machine(resolve_device(device)))
        try:
            with watching(check_time):
                for check in checks():
                    found.append(check)
                    about = ": ".join(filter(None, [check.subject, check.detail]))
                    say(f"{check.verdict:13}  {check.stage:10}  {about}")
                    if check.verdict == DIFFERS:
                        break
        except OutOfTime:
            found.append(
                Check("the rest", "all", NOT_CHECKED, f"stopped after {minutes:g} minutes")
            )
    if junit:
        _write_junit(junit, run, found)
    raise Exit(_conclude(found, since))


def _of_run(
    folder: Path, data: Path | None, device: str, code: dict[str, Any]
) -> tuple[Machines, bool, Callable[[], Iterator["Check"]]]:
    """The machines that computed it, whether it is portable, and its checks."""
    from nanni_port.engine.devices import resolve_device
    from nanni_port.experiment.source import located
    from nanni_port.experiment.stored_run import StoredRun
    from nanni_port.store.files import reading_content
    from nanni_port.store.run_folder import MARKER
    from nanni_port.verification.checks import NOT_CHECKED, Check
    from nanni_port.verification.runs import recounted, replayed

    run = StoredRun(folder)
    summary = run.summary
    source = summary.get("source")
    is_published = "reproduction" in summary or not (folder / MARKER).exists()

    def checks() -> Iterator[Check]:
        with reading_content(folder):
            yield from recounted(run)
        path = data or (source and located(source["data"], folder))
        if source and (path or not source["data"]):
            yield from replayed(run, path, resolve_device(device), code)
        elif is_published and not data:
            how = "give --data" if source else "run its command again, and use `nanni compare`"
            yield Check("the rest", "all", NOT_CHECKED, f"to compute it again, {how}")
        elif source:
            raise InputError(f"The data is no longer at {source['data'][0]}. Give --data DATA.")
        else:
            raise InputError(
                f"{folder} has no record of its stages. Run its command again in a new folder, "
                "and use `nanni compare`."
            )

    return summary.get("machines", []), bool(summary.get("arithmetic")), checks


def _of_model(
    path: Path, data: Path | None, options: Any, device: str, code: dict[str, Any]
) -> tuple[Machines, bool, Callable[[], Iterator["Check"]]]:
    """As `_of_run`."""
    from nanni_port.engine.devices import resolve_device
    from nanni_port.io.dataset import read_dataset
    from nanni_port.model.ensemble import Ensemble
    from nanni_port.verification.models import probed, retrained

    model = Ensemble.load(path, device, code.get("networks"), code.get("members"), checked=False)
    notes = [fitted.provenance for fitted in model.members]

    def checks() -> Iterator["Check"]:
        yield from probed(model, resolve_device(device))
        if data:
            samples = read_dataset(data, options).training_part()
            yield from retrained(model, samples, resolve_device(device), code)

    machines = [each["machine"] for each in notes if "machine" in each]
    return machines, all(each.get("arithmetic") for each in notes), checks


def _conclude(found: list["Check"], since: dict[str, list[str]]) -> int:
    """Print the verdict, and give the exit status."""
    from nanni_port.verification.checks import CLOSE, DIFFERS, NOT_CHECKED

    last = found[-1]
    if last.verdict == DIFFERS:
        say(f"\nThe first stage that differs is {last.stage} ({last.subject}): {last.detail}.")
        if last.stage == "samples":
            since = {"data": [last.detail]} | since
    else:
        is_bounded = any(each.verdict == CLOSE and each.stage != "fusion" for each in found)
        same = "The same, within the bounds for another machine" if is_bounded else "The same"
        rest = f", as far as it got: {last.detail}" if last.verdict == NOT_CHECKED else ""
        say(f"\n{same}{rest}.")
    for topic, lines in since.items():
        say(f"Changed since, in the {topic}: {'; '.join(lines)}.")
    if last.verdict == DIFFERS and not since:
        note("The package, its libraries and the machine are as recorded.")
    return int(last.verdict == DIFFERS)


def _write_junit(path: Path, run: Path, found: list["Check"]) -> None:
    from nanni_port.store.run_folder import write_text
    from nanni_port.verification.checks import Check, junit

    shown = [Check(*map(printable, check)) for check in found]
    write_text(path, junit(printable(f"nanni verify {run}"), shown))
