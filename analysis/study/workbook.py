"""Reading a sheet of an Excel or OpenDocument workbook."""

from pathlib import Path

import numpy as np
import pandas as pd
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from analysis.errors import InputError
from analysis.study.column import Column
from analysis.study.header import TOP_ROWS, check_size, find_header
from analysis.study.labels import cell_text, fold, listing
from analysis.study.table import Table
from analysis.study.text import read_bytes

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # a zip archive; the older binary format


def is_workbook(path: Path) -> bool:
    return read_bytes(path, 4) in SIGNATURES


def read_workbook(
    path: Path, header_row: int | None, sheet: str | None, usual_sheet: str, notes: list[str]
) -> tuple[Table, int]:
    """Every row of one sheet, without headers, and the line that holds the header."""
    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        chosen = _choose_sheet(book, sheet, usual_sheet, path, notes)
        check_size(str(path), chosen.height - TOP_ROWS, chosen.width)
        rows = chosen.to_python(skip_empty_area=False)
    except CalamineError as error:
        raise InputError(
            f"{path}: cannot open this as a workbook ({error}). Save it again as .xlsx, without "
            "a password, or as CSV."
        ) from None
    top = [[cell_text(cell) for cell in row] for row in rows[:TOP_ROWS]]
    header = find_header(top, header_row, str(path))
    frame = pd.DataFrame(rows, dtype=object)
    columns = [Column.from_values("", cells) for _, cells in frame.items()]
    lines = np.arange(1, len(rows) + 1)
    return Table(columns, lines, Column.constant("", str(path), len(rows))), header + 1


def _choose_sheet(
    book: CalamineWorkbook, stated: str | None, usual: str, path: Path, notes: list[str]
) -> CalamineSheet:
    names = {fold(name): name for name in book.sheet_names}
    if stated is not None and fold(stated) not in names:
        raise InputError(
            f"{path}: there is no sheet '{stated}'. Set `table.sheet` to one of "
            f"{listing(book.sheet_names)}."
        )
    if name := names.get(fold(stated or usual)):
        return book.get_sheet_by_name(name)
    visible = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    sheets = [book.get_sheet_by_name(name) for name in visible or book.sheet_names]
    largest = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    if (filled := sum(sheet.height > 0 for sheet in sheets)) > 1:
        notes.append(
            f"The workbook with the {usual} has {filled} sheets. Only the largest, sheet "
            f"{sheets.index(largest) + 1}, was read."
        )
    return largest
