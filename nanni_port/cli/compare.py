"""``nanni compare``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from nanni_port.cli.console import note, percent, print_table, say
from nanni_port.errors import InputError

if TYPE_CHECKING:
    from nanni_port.experiment.compare import Difference


def compare(
    paths: Annotated[
        list[Path],
        Argument(metavar="A B...", help="Two MAT files, or run folders. B is the reference."),
    ],
    atol: Annotated[float, Option(min=0, metavar="X", help="The absolute tolerance.")] = 1e-9,
    rtol: Annotated[float, Option(min=0, metavar="X", help="Plus this times |B|.")] = 0.0,
    spread: Annotated[float, Option(min=0, metavar="X", help="Plus this times B's range.")] = 0.0,
    variables: Annotated[
        str | None, Option(metavar="X,Y=Z", help="Only these; Y=Z is A's Y against B's Z.")
    ] = None,
    methods: Annotated[
        str | None, Option(metavar="X,Y", help="Each run's row to test [default: the headline].")
    ] = None,
    json: Annotated[
        Path | None, Option(metavar="FILE", help="Write the runs' paired tests here.")
    ] = None,
) -> None:
    """Compare results variable by variable, and test the difference in accuracy between runs.

    The exit status is 1 if any variable differs.
    """
    from nanni_port.experiment.compare import Tolerance, compare_variables, read_results
    from nanni_port.store.outputs import check_output

    are_runs = all(path.is_dir() for path in paths)
    if len(paths) < 2 or (not are_runs and (len(paths) > 2 or methods or json)):
        raise InputError("Give two MAT files, or two or more run folders for a paired test.")
    if json:
        check_output(json, paths, r"\{\s*$")
    *others, reference = map(read_results, paths)
    tolerance = Tolerance(atol, rtol, spread)
    found = [compare_variables(each, reference, tolerance, variables) for each in others]
    if len(found) == 1:
        _print_variables(found[0])
    if are_runs:
        _test_runs(paths, [name.strip() for name in methods.split(",")] if methods else [], json)
    raise Exit(0 if all(row.agrees for rows in found for row in rows) else 1)


def _test_runs(paths: list[Path], methods: list[str], json: Path | None) -> None:
    from nanni_port.experiment.paired_runs import paired_runs
    from nanni_port.experiment.stored_run import StoredRun
    from nanni_port.store.earlier import write_keeping
    from nanni_port.store.run_folder import write_json

    try:
        tests = paired_runs([StoredRun(path) for path in paths], methods)
    except InputError as error:
        if methods or json or len(paths) > 2:
            raise
        note(f"No paired test: {error}")
        return
    for test in tests:
        unit = "samples" if test["n_groups"] == test["n_samples"] else "groups"
        alike = "" if test["correlation"] is None else f" (correlation {test['correlation']:.2f})"
        say(
            f"\n{test['first']} minus {test['second']}: {100 * test['difference']:+z.2f} points of "
            f"accuracy, 95% interval {' to '.join(map(percent, test['interval']))}, "
            f"p = {test['p']:.2g}, over {test['n_groups']:,} {unit}.\nMistakes: "
            f"{test['both_wrong']:,} by both, {test['only_first_wrong']:,} by the first alone and "
            f"{test['only_second_wrong']:,} by the second alone{alike}."
        )
    content = tests[0] | {"pairs": tests}
    if json and (kept := write_keeping(json, lambda path: write_json(path, content))):
        note(kept)


def _print_variables(rows: list["Difference"]) -> None:
    print_table(
        ["variable", "result", "largest error", "at", "note"],
        (
            [
                r.name,
                "same" if r.agrees else "DIFFERS",
                "-" if r.error is None else f"{r.error:.3g}",
                r.place,
                r.note,
            ]
            for r in rows
        ),
    )
    differing = sum(not row.agrees for row in rows)
    print(f"\n{differing} of {len(rows)} differ." if differing else f"\nAll {len(rows)} agree.")
