"""``nanni predict``."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from nanni_port.cli.applying import Applying, Skipped
from nanni_port.cli.console import note, prediction_table, print_csv, printable, warn
from nanni_port.cli.options import Model, Paths, grouped
from nanni_port.cli.reading import Limits
from nanni_port.errors import InputError, one_of

if TYPE_CHECKING:
    from nanni_port.io.dataset import Samples
    from nanni_port.model.ensemble import Ensemble
    from nanni_port.model.recordings import Row

# How an earlier output of each format begins. A label track has no header to tell it from the
# user's own labels, so none is written over.
_FORMATS = {
    "csv": "(path|group),label,(score_|confidence,)",
    "raven": r"Selection\t.*\tBegin Path\tFile Offset \(s\)\tAnnotation$",
    "audacity": "(?!)",
}


@grouped
def predict(
    model: Model,
    paths: Paths,
    applying: Applying,
    reading: Limits,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write the table here, not to stdout.")
    ] = None,
    probabilities: Annotated[
        bool,
        Option("--probabilities", help="Give confidence and p_CLASS in place of scores."),
    ] = False,
    form: Annotated[
        str, Option("--format", metavar="F", help="csv; or for sounds, raven or audacity.")
    ] = "csv",
    group_pattern: Annotated[
        str | None,
        Option(metavar="REGEX", help="Give a row for each group that this captures in the paths."),
    ] = None,
    tile: Annotated[
        bool, Option("--tile", help="Cut each image into tiles of the training images' size.")
    ] = False,
) -> None:
    """Print CSV: each sample's path, label and scores. A long recording is cut into windows."""
    from nanni_port.io.dataset import read_samples
    from nanni_port.io.tables import save_csv
    from nanni_port.model.recordings import predict_parts
    from nanni_port.store.earlier import write_keeping
    from nanni_port.store.outputs import check_output

    one_of("format", form, _FORMATS)
    if out:
        check_output(out, [model, *paths], _FORMATS[form])
    ensemble = applying.load(model)
    if probabilities or group_pattern:
        ensemble.check_calibrated()
    samples, skipped = read_samples(paths, reading.options()), Skipped()
    if form != "csv":
        _check_recordings(samples, form)
    groups = _groups(samples, group_pattern, form) if group_pattern else None
    for line in samples.notes:
        note(line)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        rows = predict_parts(ensemble, samples.images, skipped, tile)
    for each in caught:
        warn(f"{each.message}.")

    if groups:
        table = _group_table(ensemble, groups, rows)
    elif form == "csv":
        table = _table(
            ensemble,
            [file.name for file in samples.images.files],
            rows,
            probabilities,
        )
    else:
        lines = list(_selections(ensemble, samples, rows, form))

    def save(path: Path) -> None:
        if form == "csv":
            save_csv(path, *table)
        else:
            path.write_text("".join(f"{line}\n" for line in lines), "utf-8", "surrogateescape")

    if out:
        if kept := write_keeping(out, save):
            note(kept)
    elif form != "csv":
        print("".join(printable(line, keep="\t") + "\n" for line in lines), end="")
    elif rows:
        print_csv(*table)
    if ensemble.novelty and (labelled := [row for row in rows if row.scores is not None]):
        count = sum(row.unfamiliarity > 1 for row in labelled)
        meaning = ": unlike anything that the model was trained on, so their labels mean little"
        note(f"{count:,} of {len(labelled):,} samples are unfamiliar{meaning if count else ''}.")
    skipped.report()


def _table(
    ensemble: "Ensemble", names: list[str], rows: "list[Row]", probabilities: bool
) -> tuple[list[str], list[list[Any]]]:
    """The columns of spans and of tiles come last, and only if some row has one."""
    import numpy as np

    labelled = [row for row in rows if row.scores is not None]
    scores = np.reshape([row.scores for row in labelled], (-1, len(ensemble.classes)))
    header, plain = prediction_table([names[n.sample] for n in labelled], ensemble.classes, scores)
    flags = (int(row.unfamiliarity > 1) for row in labelled)
    cells: Iterator[list[Any]] = plain
    if probabilities:
        shares = np.array([row.probabilities for row in labelled])
        header = [*header[:2], "confidence", "unfamiliar", *(f"p_{n}" for n in ensemble.classes)]
        cells = (
            [*line[:2], f"{p[best]:.7g}", flag, *(f"{each:.7g}" for each in p)]
            for line, p, flag, best in zip(plain, shares, flags, scores.argmax(1), strict=True)
        )
    elif ensemble.novelty:
        header.append("unfamiliar")
        cells = ([*line, flag] for line, flag in zip(plain, flags, strict=True))
    blank = [""] * (len(header) - 1)
    table = [[names[row.sample], *blank] if row.scores is None else next(cells) for row in rows]
    for field, columns in (("span", ["start", "end"]), ("tile", ["x", "y", "width", "height"])):
        if any(getattr(row, field) for row in rows):
            header += columns
            for line, row in zip(table, rows, strict=True):
                line += [round(n, 4) for n in getattr(row, field) or ()] or [""] * len(columns)
    return header, table


def _groups(samples: "Samples", pattern: str, form: str) -> list[str]:
    from nanni_port.io.layouts.table import Table
    from nanni_port.io.options import ReadOptions

    if form != "csv":
        raise InputError(f"--group-pattern gives CSV, and not --format {form}.")
    ReadOptions(group_pattern=pattern)  # which checks it
    table = Table(samples.images.files)
    table.capture("group", pattern)
    return table.columns["group"]


def _group_table(
    ensemble: "Ensemble", groups: list[str], rows: "list[Row]"
) -> tuple[list[str], list[list[Any]]]:
    """Each group's mean probabilities, and the share of its samples that are unfamiliar."""
    import numpy as np

    from nanni_port.model.fusion import TIE, winners

    members: dict[str, list[Row]] = {groups[row.sample]: [] for row in rows}
    for row in rows:
        if row.scores is not None:
            members[groups[row.sample]].append(row)
    table: list[list[Any]] = []
    for group, own in members.items():
        if not own:  # nothing but background
            table.append([group, "", "", "", 0, *[""] * len(ensemble.classes)])
            continue
        shares = np.array([row.probabilities for row in own]).mean(axis=0)
        best, far = winners(shares[np.newaxis])[0], np.mean([row.unfamiliarity > 1 for row in own])
        label = "" if best == TIE else str(ensemble.classes[best])
        table.append(
            [
                group,
                label,
                f"{shares.max():.7g}",
                f"{far:.4g}",
                len(own),
                *(f"{p:.7g}" for p in shares),
            ]
        )
    header = ["group", "label", "confidence", "unfamiliar", "samples"]
    return header + [f"p_{name}" for name in ensemble.classes], table


def _check_recordings(samples: "Samples", form: str) -> None:
    from nanni_port.io.decoders.decode import is_sound

    if not all(map(is_sound, samples.images.files)):
        raise InputError(f"--format {form} is for sounds.")
    if form == "audacity" and len({file.name for file in samples.images.files}) > 1:
        raise InputError("An Audacity label track holds one recording. Give one at a time.")


def _selections(
    ensemble: "Ensemble", samples: "Samples", rows: "list[Row]", form: str
) -> Iterator[str]:
    from nanni_port.io.decoders.audio import header_of
    from nanni_port.io.files import File
    from nanni_port.io.selections import Selection, audacity_lines, raven_lines

    selections, total = [], 0.0
    places: dict[str, tuple[float, float]] = {}  # each recording's start in the series, and length
    for row, (_, label, *_) in zip(
        rows, _table(ensemble, samples.names, rows, False)[1], strict=True
    ):
        file = samples.images.files[row.sample]
        assert isinstance(file, File)
        if file.location not in places:
            length = header.seconds if (header := header_of(file)) else 0.0
            places[file.location], total = (total, length), total + length
        before, length = places[file.location]
        if label:
            start, end = row.span or (0, length)
            selections.append(Selection(file.location, before, start, end, label))
    if form == "audacity":
        return audacity_lines(selections)
    return raven_lines(selections, ensemble.sample_format.spectrogram.band)
