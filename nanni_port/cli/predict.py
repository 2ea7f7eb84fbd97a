"""``nanni predict``."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from nanni_port.cli.applying import Applying, Skipped
from nanni_port.cli.console import note, prediction_table, print_csv
from nanni_port.cli.options import Model, Paths, grouped
from nanni_port.cli.reading import Limits

if TYPE_CHECKING:
    from nanni_port.model.ensemble import Ensemble, Prediction


@grouped
def predict(
    model: Model,
    paths: Paths,
    applying: Applying,
    reading: Limits,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write the CSV here, not to stdout.")
    ] = None,
    probabilities: Annotated[
        bool,
        Option(
            "--probabilities", help="Give confidence, unfamiliar and p_CLASS in place of scores."
        ),
    ] = False,
) -> None:
    """Print CSV: each sample's path, its label, and its score for every class."""
    from nanni_port.io.dataset import read_samples
    from nanni_port.io.tables import save_csv
    from nanni_port.store.earlier import write_keeping
    from nanni_port.store.outputs import check_output

    if out:
        check_output(out, [model, *paths], "path,label,(score_|confidence,)")
    ensemble = applying.load(model)
    if probabilities:
        ensemble.check_calibrated()
    samples, skipped = read_samples(paths, reading.options()), Skipped()
    for line in samples.notes:
        note(line)
    prediction = ensemble.predict(samples.images, skipped)
    names = skipped.others(samples.names)
    table: tuple[list[str], Iterator[list[Any]]]
    if probabilities:
        table = _probability_table(names, ensemble, prediction)
    else:
        table = prediction_table(names, ensemble.classes, prediction.scores)

    if out:
        if kept := write_keeping(out, lambda path: save_csv(path, *table)):
            note(kept)
    elif names:
        print_csv(*table)
    if ensemble.novelty and names:
        count = (prediction.unfamiliarity > 1).sum()
        meaning = ": unlike anything that the model was trained on, so their labels mean little"
        note(f"{count:,} of {len(names):,} samples are unfamiliar{meaning if count else ''}.")
    skipped.report()


def _probability_table(
    names: list[str], ensemble: "Ensemble", prediction: "Prediction"
) -> tuple[list[str], Iterator[list[Any]]]:
    shares = prediction.probabilities
    plain = prediction_table(names, ensemble.classes, prediction.scores)[1]
    rows = (
        [*row[:2], f"{p.max():.7g}", int(far > 1), *(f"{each:.7g}" for each in p)]
        for row, p, far in zip(plain, shares, prediction.unfamiliarity, strict=True)
    )
    header = ["path", "label", "confidence", "unfamiliar"]
    return header + [f"p_{name}" for name in ensemble.classes], rows
