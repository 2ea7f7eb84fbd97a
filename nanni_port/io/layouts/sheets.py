"""The header and rows of a text table or a workbook, as a spreadsheet shows them."""

import re
import zipfile
from collections.abc import Iterable
from io import BytesIO, StringIO
from typing import Any, NamedTuple

from nanni_port.data.labels import some
from nanni_port.errors import InputError
from nanni_port.io.files import SAMPLES, File, suffix_of
from nanni_port.io.layouts.doubts import Doubt
from nanni_port.io.layouts.names import columns_for
from nanni_port.io.options import ReadOptions
from nanni_port.io.tables import from_text
from nanni_port.io.text import decoded

TEXT, WORKBOOKS = (".csv", ".tsv", ".txt", ".jsonl"), (".xlsx", ".xlsm", ".xls", ".ods")

_SEPARATORS = (",", ";", "\t", "|", r" +(?!.*\.[A-Za-z]\w{1,3}\b)")  # or spaces after the path
_TITLE_ROWS = 100  # how far down the header may be
_FILLED_CELL = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>]*[^/]>|<c r="([A-Z]+)(\d+)">')
_MOST_EMPTY_CELLS = 5_000_000  # calamine takes 32 bytes for each
_SECONDS = re.compile(r"\d+[.,]\d+")

Row = tuple[int, list[str]]  # a line number and its cells


class Sheet(NamedTuple):
    """A table's headings, its rows, and notes on what was not used."""

    header: list[str]
    rows: list[Row]
    notes: list[str]


def read_sheet(file: File, options: ReadOptions) -> Sheet:
    """The table that lists samples, below any title rows. Rows are as long as the header."""
    read = _read_workbook if file.suffix in WORKBOOKS else _read_text
    rows, notes = read(file, options)
    known, header, rows = _find_header(rows, options)
    if not known:
        first = rows[0][1] if rows and file.suffix != ".txt" else []
        raise Doubt(
            f"{file.name} has no header with a '{options.path_column or 'path'}' column; it begins "
            f"with '{', '.join(rows[0][1] if rows else [])[:100]}'. A manifest has the columns "
            "path and label, and may have fold and group. Name other headings with --path-column "
            "and --label-column.",
            ({"path_column": name} for name in first[:2] if name and len(first) > 1),
        )
    rows = [
        (line, [from_text(cell) for cell in cells] + [""] * (len(header) - len(cells)))
        for line, cells in rows
        if cells != header
    ]
    return Sheet(header, rows, notes)


def names_sample(cell: str) -> bool:
    """Whether a cell looks like the path of an image or a sound."""
    return suffix_of(cell) in SAMPLES


def _find_header(rows: list[Row], options: ReadOptions) -> tuple[float, list[str], list[Row]]:
    """How well the best header fits (0 if there is none), its headings, and the rows below it."""
    top = [cells for _, cells in rows[:_TITLE_ROWS]]
    known = [_known_headings(cells, options) for cells in top]
    if any(known):
        at = known.index(max(known))
        return max(known), top[at], rows[at + 1 :]
    if top and len(top[0]) in (2, 3) and all(map(_SECONDS.fullmatch, top[0][:2])):  # Audacity's
        return 1, ["start", "end", "label"], [row for row in rows if row[1][0] != "\\"]
    for at, cells in enumerate(top[:2]):
        if paths := [column for column, cell in enumerate(cells) if names_sample(cell)]:
            fit = 0.5 if len(cells) > 1 else 0.25
            if at and len(top[0]) >= len(cells):
                return fit, top[0], rows[1:]
            header = ["label"] * 2 if len(cells) == 2 else list(map(str, range(1, len(cells) + 1)))
            header[paths[0]] = "path"
            return fit, header, rows[at:]
    return 0, [], rows


def _known_headings(cells: list[str], options: ReadOptions) -> int:
    """How many of a manifest's columns a row names; 0 without a path or a start and an end."""
    columns = ("path", "start", "end", "label", "fold", "group")
    named = [bool(columns_for(column, cells, options)) for column in columns]
    return sum(named) if (named[0] or all(named[1:3])) and not any(map(names_sample, cells)) else 0


def _read_text(file: File, options: ReadOptions) -> tuple[list[Row], list[str]]:
    """Split at the separator that reveals the best header."""
    import pandas as pd

    text, notes = decoded(file.read(), file.name, options.encoding)
    text = StringIO(text, newline=None).read()
    top = text.split("\n", _TITLE_ROWS)[:_TITLE_ROWS]

    unquoted = "\n".join(top).replace('"', "")

    def split(text: str, separator: str) -> list[Row]:
        width = 2 + max(line.count(separator if len(separator) == 1 else " ") for line in top)
        frame = pd.read_csv(
            StringIO("\n" + text),  # pandas would take a long first line to hold an index
            sep=separator,
            names=range(width),
            dtype=str,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            engine="python",  # which tells an empty cell from one that is not there
        )
        return _filled(enumerate(frame.to_numpy(object, na_value=None).tolist()))

    def fit(separator: str) -> float:
        known, header, _ = _find_header(split(unquoted, separator), options)
        is_prose = len(separator) > 1 and re.search("[,;\t|]", "".join(header))
        return 0 if is_prose else known

    try:
        if file.suffix == ".jsonl":
            frame = pd.read_json(StringIO(text), lines=True, dtype=False, convert_dates=False)
            cells = frame.astype(object).fillna("").to_numpy().tolist()
            return _filled(enumerate([list(frame), *cells])), notes
        best = max(_SEPARATORS, key=lambda each: (fit(each), top[0].count(each)))
        return split(text if fit(best) else unquoted, best), notes
    except ValueError as error:
        raise InputError(
            f"{file.name} is not a valid table ({str(error).strip()}). Is a quote left open?"
        ) from None


def _read_workbook(file: File, options: ReadOptions) -> tuple[list[Row], list[str]]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    content = BytesIO(file.read())
    knows_merges = file.suffix != ".ods"  # calamine cannot read them there
    try:
        _check_extent(file.name, content, options)
        content.seek(0)
        book = CalamineWorkbook.from_filelike(content)
        sheets = {
            name: _rows(book.get_sheet_by_name(name, load_merged_cells=knows_merges), knows_merges)
            for name in book.sheet_names
        }
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"{file.name} is not a workbook, or is damaged ({error}).") from None
    visible = {s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible}
    fits = {name: _find_header(rows, options)[0] for name, rows in sheets.items() if rows}
    ranks = {name: (fit > 0 and name in visible, fit) for name, fit in fits.items()}
    best = [name for name in ranks if ranks[name] == max(ranks.values())]
    if len(best) > 1 and fits[best[0]]:
        raise InputError(f"{file.name} lists samples on the sheets {some(best)}. Put them on one.")
    unused = [name for name in fits if name not in best]
    return sheets[best[0]] if best else [], [f"Sheets not used: {some(unused)}"] if unused else []


def _check_extent(name: str, content: BytesIO, options: ReadOptions) -> None:
    """Refuse an xlsx sheet whose stray cell would make calamine allocate gigabytes."""
    if not zipfile.is_zipfile(content):
        return
    book = zipfile.ZipFile(content)
    options.check_unpacked(name, sum(member.file_size for member in book.infolist()))
    for member in (each for each in book.namelist() if each.startswith("xl/worksheets/")):
        cells = [(a or c, int(b or d)) for a, b, c, d in _FILLED_CELL.findall(book.read(member))]
        rows = [row for _, row in cells]
        columns = {
            sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1]))
            for letters in {letters for letters, _ in cells}
        }
        area = (max(rows) - min(rows) + 1) * (max(columns) - min(columns) + 1) if cells else 0
        if area > _MOST_EMPTY_CELLS + 4 * len(cells):
            far = max(cells, key=lambda cell: cell[1] * 26 ** len(cell[0]))
            raise InputError(
                f"{name} has a stray cell at {far[0].decode()}{far[1]}, far from the rest of its "
                "sheet. Clear it."
            )


def _rows(sheet: Any, knows_merges: bool) -> list[Row]:
    """A cell that is merged over several rows, such as a class or a patient, counts in each."""
    rows, (first, margin) = sheet.to_python(), sheet.start or (0, 0)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if knows_merges else ():
        if top >= first and 0 <= left - margin < sheet.width:
            for row in rows[top - first + 1 : bottom - first + 1]:
                row[left - margin] = rows[top - first][left - margin]
    return _filled(enumerate(rows, first + 1))


def _filled(rows: Iterable[tuple[int, list[Any]]]) -> list[Row]:
    """The rows that are not empty, as text."""
    filled = []
    for line, values in rows:
        # A spreadsheet stores the label 1 as 1.0.
        cells = [
            str(int(v) if isinstance(v, float) and v.is_integer() else v).strip()
            for v in values
            if v is not None
        ]
        if any(cells):
            filled.append((line, cells))
    return filled
