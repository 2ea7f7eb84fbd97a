"""``nanni conformance``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from nanni_port.cli.console import note, print_table, warn
from nanni_port.errors import InputError

if TYPE_CHECKING:
    from nanni_port.conformance.setting import Setting

_PAGE = Path("conformance.html")
_MISSED = "NOT CAUGHT"


def conformance(
    only: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A function, or part of a case's name. May be repeated."),
    ] = None,
    recordings: Annotated[
        Path | None,
        Option(metavar="DIR", help="What recordToolbox wrote, in place of the built-in set."),
    ] = None,
    external: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            envvar="NANNI_EXTERNAL",
            help="The folder that holds matlab_outputs/, other people's MATLAB files.",
        ),
    ] = None,
    device: Annotated[str, Option(metavar="NAME", help="cpu, cuda or cuda:N.")] = "cpu",
    page: Annotated[Path, Option(metavar="FILE", help="The HTML page to write.")] = _PAGE,
    junit: Annotated[Path | None, Option(metavar="FILE", help="Also write JUnit XML.")] = None,
    json: Annotated[Path | None, Option(metavar="FILE", help="Also write JSON.")] = None,
    strict: Annotated[
        bool, Option("--strict", help="Also fail if anything could not be run.")
    ] = False,
    faults: Annotated[
        bool, Option("--faults", help="Instead, plant each known fault and see it caught.")
    ] = False,
) -> None:
    """Compare the port with recordings of the original. The exit status is 1 if anything fails."""
    from nanni_port.conformance import report
    from nanni_port.conformance.recordings import COMMITTED, RecordingError
    from nanni_port.conformance.setting import Setting
    from nanni_port.conformance.suite import run_suite, select
    from nanni_port.engine.devices import device_name, resolve_device

    setting = Setting(recordings or COMMITTED, device, external)
    where = device_name(resolve_device(device))
    if faults:
        if only or recordings or junit or json:
            raise InputError("--faults takes none of --only, --recordings, --junit and --json.")
        raise Exit(0 if _catches_every_fault(setting) else 1)
    try:
        results = run_suite(setting, select(only or ()), note)
    except RecordingError as error:
        raise InputError(str(error)) from None
    if strict and results.not_run:
        results.errors.append(("--strict", "some checks were not run"))

    print_table(report.HEADER, report.table(results))
    print()
    for case, reason in results.not_run:
        print(f"NOT RUN: {case}: {reason}")
    for _, reason in results.expected_failures:
        print(f"EXPECTED FAILURE: {reason}")
    for failure in results.failures:
        print(f"FAILED: {failure}")
    passed = sum(row.passed for _, row in results.rows)
    print(f"{passed} of {len(results.rows)} comparisons pass. Not run: {len(results.not_run)}.")

    for path, render in ((junit, report.as_junit), (json, report.as_json), (page, report.as_page)):
        if path:
            _write(path, render(results, where))
    raise Exit(1 if results.failures else 0)


def _write(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        if path != _PAGE:
            raise
        warn(f"{path} cannot be written here ({error.strerror}). Name another with --page.")
    else:
        note(f"Wrote {path}.")


def _catches_every_fault(setting: "Setting") -> bool:
    from nanni_port.conformance.faults import FAULTS, failures_under
    from nanni_port.conformance.recordings import NotAvailableError

    found = {}
    for name, fault in FAULTS.items():
        try:
            found[name] = str(next(iter(failures_under(fault, setting)), _MISSED))
        except NotAvailableError as reason:
            found[name] = f"NOT RUN: {reason}"
    print_table(["planted fault", "first failure"], map(list, found.items()))
    return _MISSED not in found.values()
