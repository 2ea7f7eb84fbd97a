"""The cells of a workbook, as a spreadsheet shows them."""

from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from nanni_port.errors import InputError


def read_sheets(path: Path) -> dict[str, list[list[str]]]:
    """The rows of each sheet, from its first row and column."""
    knows_merges = path.suffix.lower() != ".ods"  # calamine cannot read them there
    try:
        book = CalamineWorkbook.from_path(str(path))
        return {
            name: _rows(book.get_sheet_by_name(name, load_merged_cells=knows_merges), knows_merges)
            for name in book.sheet_names
        }
    except CalamineError as error:
        raise InputError(f"{path} is not a workbook, or is damaged ({error}).") from None


def _rows(sheet: CalamineSheet, knows_merges: bool) -> list[list[str]]:
    """A cell that is merged over several rows, such as a class or a patient, counts in each."""
    rows = [list(map(_text, row)) for row in sheet.to_python(skip_empty_area=False)]
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if knows_merges else ():
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _text(cell: Any) -> str:
    """A spreadsheet stores the label 1 as 1.0."""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()
