"""A manifest: a table with a row for each sample, as typed or as a spreadsheet saves it."""

import csv
from io import StringIO
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from nanni_port.data.labels import refuse, some, spelling_problems
from nanni_port.errors import InputError
from nanni_port.io.files import File
from nanni_port.io.layouts.locate import Locator
from nanni_port.io.layouts.names import check_named_column, columns_for, is_plain_part
from nanni_port.io.layouts.parts import Found, joined_groups, one_fold_column
from nanni_port.io.options import ReadOptions
from nanni_port.io.tables import from_text

TEXT, WORKBOOKS = (".csv", ".tsv", ".txt"), (".xlsx", ".xlsm", ".xls", ".ods")
COLUMNS = ("label", "fold", "group")

_DELIMITERS = ",;\t|"
_TITLE_ROWS = 100  # how far down the header may be

Row = tuple[int, list[str]]  # a line number and its cells


class _Table(NamedTuple):
    header: list[str]
    rows: list[Row]
    notes: list[str]


def read_manifest(path: Path, options: ReadOptions, columns: tuple[str, ...] = COLUMNS) -> Found:
    """The files in the manifest's order, and those of ``columns`` that it has."""
    read = _read_workbook if path.suffix.lower() in WORKBOOKS else _read_text
    header, rows, notes = read(path, options)
    rows = [
        (line, [from_text(cell) for cell in cells] + [""] * (len(header) - len(cells)))
        for line, cells in rows
        if any(cells) and cells != header
    ]
    try:
        places = _places(header, rows, options, columns)
    except InputError as error:
        raise InputError(f"{path}: {error}.") from None
    one_hot = _one_hot_places(header, rows, places) if places.get("label") == [] else []
    if places.get("label") == [] and not one_hot:
        raise InputError(
            f"{path} has no 'label' column. Name one of {some(filter(None, header), 20)} with "
            "--label-column, or give --label-pattern."
        )

    used = [at for each in places.values() for at in each]
    files, kept, excluded = _files(path, header, rows, places, options, unique=bool(columns))
    values = {at: [normalize("NFC", cells[at]) for cells in kept] for at in used + one_hot}
    found = Found(files, notes=notes)
    if one_hot:
        found.columns["label"] = [header[max(one_hot, key=lambda at: row[at])] for row in kept]
    elif "label" in places:
        found.columns["label"] = values[places["label"][0]]
    if places.get("fold"):
        try:
            name, folds = one_fold_column({header[at]: values[at] for at in places["fold"]})
        except InputError as error:
            raise InputError(f"{path}: {error}.") from None
        found.columns["fold"] = folds
        notes.append(f"Folds or parts are from the column {name}")
    if groups := places.get("group"):
        found.columns["group"] = joined_groups([values[at] for at in groups])
        notes.append(f"Groups are from the column {' and '.join(header[at] for at in groups)}")
    refuse(
        f"{path} cannot be used",
        (
            problem
            for column in columns
            for at in places[column]
            for problem in spelling_problems(column, values[at])
        ),
    )
    unused = [name for at, name in enumerate(header) if name and at not in used + one_hot]
    if unused and columns:
        notes.append(f"Columns not used: {some(unused, 20)}")
    if excluded:
        notes.append(f"Left out by --exclude: {some(excluded)}")
    return found


def _places(
    header: list[str], rows: list[Row], options: ReadOptions, columns: tuple[str, ...]
) -> dict[str, list[int]]:
    """The position of the path and of the label, and of every column of folds and of groups."""
    places: dict[str, list[int]] = {}
    for column in ("path", *columns):
        check_named_column(column, header, options)
        taken = [at for each in places.values() for at in each]
        found = [at for at in columns_for(column, header, options) if at not in taken]
        if (
            found
            and (count := [name.lower() for name in header].count(header[found[0]].lower())) > 1
        ):
            raise InputError(f"{count} columns are named '{header[found[0]]}'. Keep one")
        if column == "fold" and not options.fold_column:
            others = (at for at in range(len(header)) if at not in taken + found)
            found += [at for at in others if _names_parts({cells[at] for _, cells in rows})]
        if column in ("path", "label"):
            places[column] = found[:1]
        else:  # a column that was left blank says nothing
            places[column] = [at for at in found if any(cells[at] for _, cells in rows)]
    return places


def _names_parts(values: set[str]) -> bool:
    """Whether a column holds only words such as ``train`` and ``test``, whatever its heading."""
    return len(values - {""}) > 1 and all(map(is_plain_part, values - {""}))


def _one_hot_places(header: list[str], rows: list[Row], places: dict[str, list[int]]) -> list[int]:
    """Columns of 0 and 1, one for each class, if each row has a 1 in exactly one of them."""
    taken = [at for each in places.values() for at in each]
    flags = [
        at
        for at in range(len(header))
        if at not in taken and all(cells[at] in ("0", "1", "0.0", "1.0") for _, cells in rows)
    ]
    is_one_hot = all(sum(float(cells[at]) for at in flags) == 1 for _, cells in rows)
    return flags if len(flags) > 1 and is_one_hot else []


def _files(
    path: Path,
    header: list[str],
    rows: list[Row],
    places: dict[str, list[int]],
    options: ReadOptions,
    unique: bool,
) -> tuple[list[File], list[list[str]], list[str]]:
    """The files, their rows' cells, and the names that ``--exclude`` leaves out."""
    files, kept, excluded, problems = [], [], [], []
    first_lines: dict[str, int] = {}
    locator = Locator(path.absolute().parent)
    hints = [at for column in ("label", "fold") for at in columns_for(column, header, options)]
    for line, cells in rows:
        name = cells[places["path"][0]]
        missing = [column for column, each in places.items() for at in each if not cells[at]]
        if options.excludes(name.replace("\\", "/")):
            excluded.append(name)
        elif any(cells[len(header) :]):
            problems.append(f"line {line} has more cells than the header: is a comma unquoted?")
        elif missing:
            problems.append(f"line {line} has no {' and no '.join(missing)}")
        else:
            try:
                file = locator.find(name, tuple(cells[at] for at in hints))
            except InputError as error:
                problems.append(f"line {line}: {error}")
                continue
            if unique and first_lines.setdefault(file.location, line) != line:
                problems.append(
                    f"line {line} repeats {name} from line {first_lines[file.location]}"
                )
            files.append(file)
            kept.append(cells)
    refuse(f"{path} cannot be used", problems + locator.problems())
    return files, kept, excluded


def _read_text(path: Path, options: ReadOptions) -> _Table:
    """Split by the delimiter that reveals the most known headings."""
    from bs4 import UnicodeDammit

    text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
    text = StringIO(text, newline=None).read()
    try:
        headers = [
            (known, -number, delimiter in line, delimiter)
            for number, line in enumerate(text.split("\n", _TITLE_ROWS)[:_TITLE_ROWS])
            for delimiter in _DELIMITERS
            if (known := _known_headings(_split(line, delimiter)[0][1], options))
        ]
        if not headers:
            raise _no_header(path, text.strip().partition("\n")[0], options)
        _, above, _, delimiter = max(headers)
        (_, header), *rows = _split(text.split("\n", -above)[-1], delimiter, -above)
    except csv.Error as error:
        raise InputError(f"{path} is not valid CSV ({error}). Is a quote left open?") from None
    return _Table(header, rows, [])


def _split(text: str, delimiter: str, lines_above: int = 0) -> list[Row]:
    reader = csv.reader(StringIO(text or "\n"), delimiter=delimiter, skipinitialspace=True)
    return [(lines_above + reader.line_num, [cell.strip() for cell in row]) for row in reader]


def _read_workbook(path: Path, options: ReadOptions) -> _Table:
    from nanni_port.io.layouts.workbooks import read_sheets  # calamine is needed for nothing else

    sheets, tables = read_sheets(path), {}
    for name, cells in sheets.items():
        rows = list(enumerate(cells, 1))
        known = [_known_headings(row, options) for _, row in rows[:_TITLE_ROWS]]
        if any(known):
            at = known.index(max(known))
            tables[name] = max(known), rows[at][1], rows[at + 1 :]
    if not tables:
        first = next((row for cells in sheets.values() for row in cells if any(row)), [])
        raise _no_header(path, ", ".join(first), options)
    most = max(known for known, _, _ in tables.values())
    best = [name for name, table in tables.items() if table[0] == most]
    if len(best) > 1:
        raise InputError(f"{path} lists samples on the sheets {some(best)}. Put them on one.")
    unused = [name for name, cells in sheets.items() if cells and name not in best]
    return _Table(*tables[best[0]][1:], [f"Sheets not used: {some(unused)}"] if unused else [])


def _known_headings(cells: list[str], options: ReadOptions) -> int:
    """How many of a manifest's columns a row names; 0 unless the path is among them."""
    if not columns_for("path", cells, options):
        return 0
    return 1 + sum(bool(columns_for(column, cells, options)) for column in COLUMNS)


def _no_header(path: Path, first_row: str, options: ReadOptions) -> InputError:
    return InputError(
        f"{path} has no header with a '{options.path_column or 'path'}' column; it begins with "
        f"'{first_row[:100]}'. A manifest has the columns path and label, and may have fold and "
        "group. Name other headings with --path-column and --label-column."
    )
