"""Step 1: a file or a DataFrame becomes a grid of text, whatever its cells mean."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import filterfalse, islice, pairwise, zip_longest
from pathlib import Path

import chardet
import numpy as np
import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from analysis.errors import InputError
from analysis.study.labels import cell_text, fold, listing, tidy
from analysis.study.settings import MAX_COLUMNS, MAX_ITEMS, MAX_ROWS, TablePlace
from analysis.study.table import Column, Table
from analysis.study.vocabulary import is_id
from analysis.study.workbook_trial import is_too_large

TOP_ROWS = 100  # titles and notes above the header fit in these
SAMPLE_BYTES = 1_000_000
UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-32"]
CODE_PAGES = [*(f"cp{page}" for page in (874, 932, 949, *range(1250, 1258))), "gb18030", "big5"]
SURE = 0.1  # a few accents or symbols score less in any code page, and most often are Western
PLAUSIBLE = 0.03  # enough for bytes that spell nothing in a Western language:
NOT_WESTERN = re.compile(rb"[\x80-\xff]{3}|([\xa1-\xaf][@-\xfe] ?){3}")
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # a zip archive; the older binary format
STATISTICS_FILES = (".sav", ".zsav", ".dta")
BARE_LINE = "\x1f"  # marks a line with nothing on it, which pandas would read like `,,,`
QUOTING = 'Put quotes (") around each cell that holds the separator, and close every quote.'
LIMITS = {
    "rows": (MAX_ROWS, "Analyse a random sample of the students."),
    "columns": (MAX_COLUMNS, "It needs a row for each student and a column for each item."),
    "items": (MAX_ITEMS, "Keep those of one test, or list them under `items` in the study."),
}


@dataclass(frozen=True, eq=False, kw_only=True)
class Grid(Table):
    """Every line as written, headers included. A DataFrame's header is its line 0."""

    top: list[list[str]]  # the first lines, tidied, each with as many cells as the file gives it
    encoding: str | None = None  # where it is not Unicode
    sheets: Sequence[str] = ()  # of a workbook
    value_labels: dict[str, dict[str, str]] = field(default_factory=dict)  # header -> code -> label


def read_grid(path: Path, place: TablePlace, encoding: str | None, holds: str) -> Grid:
    """`holds` is a word in the name of the sheet that a workbook would keep this table on."""
    if _read_bytes(path, 4) in WORKBOOKS:
        return _workbook(path, place.sheet, holds)
    if path.suffix.lower() in STATISTICS_FILES:
        return _statistics_file(path, encoding)
    return _delimited(path, place, encoding)


def frame_grid(frame: pd.DataFrame, source: str | Path, captions: Sequence[str] = ()) -> Grid:
    """A named index counts as a column, and so does an index of text, which may label the key."""
    check_size(source, rows=len(frame), columns=frame.shape[1])
    if frame.empty:
        raise InputError(f"{source}: it is empty. Pass a row for each response set.")
    levels = [
        (level.name or "", level)
        for level in map(frame.index.get_level_values, range(frame.index.nlevels))
        if level.name not in frame and (level.name or not pd.api.types.is_numeric_dtype(level))
    ]
    columns = []
    for (name, cells), caption in zip_longest([*levels, *frame.items()], captions):
        body = _column(cells)
        codes = np.append(len(body.labels), body.codes)
        columns.append(Column.of("", codes, [*body.labels, _header(name)], caption or ""))
    return _grid(columns, source, frame.index)


def read_text(path: Path, encoding: str | None = None) -> tuple[str, str | None]:
    """The text, and its code page unless it is Unicode. `encoding` is the code page to expect."""
    data = _read_bytes(path)
    # A table is mostly codes and separators, which drown the few words that show its encoding.
    lines = islice(filterfalse(bytes.isascii, data.splitlines()), 1000)
    cells = dict.fromkeys(re.split(rb"[,;\t]", b",".join(lines)))
    words = b" ".join(cell for cell in cells if not cell.isascii())
    guess = chardet.detect(words, include_encodings=UNICODE + CODE_PAGES, compat_names=False)
    if (found := guess["encoding"] or "") not in UNICODE:
        # Bytes that are neither Western nor anything else fail as UTF-8, so the user is asked.
        needed, otherwise = (PLAUSIBLE, "utf-8") if NOT_WESTERN.search(words) else (SURE, "cp1252")
        found = encoding or (found if found and guess["confidence"] > needed else otherwise)
    text = data.decode(found, errors="replace")
    if "\0" in text:
        raise InputError(f"{path}: this is not a text file. Save it as CSV (UTF-8) or as .xlsx.")
    if "\ufffd" in text and "\ufffd".encode() not in data:
        line = text.count("\n", 0, text.index("\ufffd")) + 1
        raise InputError(
            f"{path}, line {line}: this is not text in {found}. Save the file as CSV (UTF-8), or "
            "set `encoding` in the study, as in `encoding: cp950`."
        )
    return text, None if found in UNICODE else found


def check_size(source: str | Path, **sizes: int) -> None:
    for name, size in sizes.items():
        limit, remedy = LIMITS[name]
        if size > limit:
            raise InputError(f"{source}: more {name} than the limit of {limit:,}. {remedy}")


def _read_bytes(path: Path, size: int = -1) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(size)
    except OSError as error:
        raise InputError(
            f"{path}: cannot read this file ({error.strerror}). Check its name and folder."
        ) from None


def _header(name: object) -> str:
    """The levels of a DataFrame's header are joined, as in `pre_Q1`."""
    parts = map(cell_text, name if isinstance(name, tuple) else [name])
    return "_".join(filter(None, map(tidy, parts)))


def _column(values: pd.Series | pd.Index) -> Column:
    if "mixed" in pd.api.types.infer_dtype(values):
        values = values.map(cell_text, na_action="ignore")  # or True and 1 would be one value
    codes, distinct = pd.factorize(values)
    # A missing value has the code -1, which picks the last label.
    return Column.of("", codes, [*map(cell_text, distinct.tolist()), ""])


def _grid(columns: list[Column], source: str | Path, index: pd.Index | None = None) -> Grid:
    """`index` is a DataFrame's, whose header is line 0."""
    rows = len(columns[0].codes) if columns else 0
    top = [[tidy(column[row]) for column in columns] for row in range(rows)[:TOP_ROWS]]
    if not any(map(any, top)):
        raise InputError(f"{source}: the file is empty. Check that it was saved or exported whole.")
    lines = np.arange(rows) + (index is None)
    labels = pd.Index(lines) if index is None else index[lines - 1]
    return Grid(columns, lines, labels, Column.constant("", str(source), rows), top=top)


def _delimited(path: Path, place: TablePlace, stated: str | None) -> Grid:
    text, encoding = read_text(path, stated)
    # Old scanner software ends a file with Ctrl-Z.
    text = text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\n\x1a")
    check_size(path, rows=text.count("\n") - TOP_ROWS)
    delimiters = ",;\t|" + " " * ('" "' in text[:100])  # R puts spaces between quoted cells
    tops = {delimiter: _top_rows(text[:SAMPLE_BYTES], delimiter) for delimiter in delimiters}
    delimiter = max(tops, key=lambda candidate: _regularity(tops[candidate]))
    top = tops[delimiter]
    check_size(path, columns=(width := max(map(len, top), default=0)))
    if width < 2 or place.start:
        lines = text.split("\n")
        grid = _grid(_fixed_width(lines, place), path)
        grid = replace(grid, unsplit=() if place.start else lines[:TOP_ROWS])
    else:
        if _has_row_names(*top):
            text, top[0] = delimiter + text, ["", *top[0]]
        grid = _grid(_parse(text, delimiter, top, path), path)
        for full, row in zip(grid.top, top, strict=False):
            del full[len(row) :]
    if encoding and not stated:
        grid.notes.append(f"A file was read as {encoding}. If letters look wrong, set encoding.")
    return replace(grid, encoding=encoding)


def _has_row_names(header: list[str], *rows: list[str]) -> bool:
    """R numbers the rows in a first column that has no header, so the header is a cell short."""
    names = {row[0] for row in rows if len(row) == len(header) + 1 and row[0].isdigit()}
    return len(names) == len(rows) and any(row[-1] for row in rows) and not is_id(header[0])


def _top_rows(sample: str, delimiter: str) -> list[list[str]]:
    rows = csv.reader(io.StringIO(sample), delimiter=delimiter, skipinitialspace=True)
    top: list[list[str]] = []
    with suppress(csv.Error):  # a cell without end; pandas will say where it starts
        top.extend(islice(rows, TOP_ROWS))
    return top


def _regularity(top: list[list[str]]) -> tuple[bool, int, int]:
    """The true separator cuts most rows into one number of cells."""
    widths = Counter(len(row) for row in top if len(row) > 1)
    width, rows = max(widths.items(), key=lambda pair: pair[::-1], default=(0, 0))
    filled = sum(map(bool, top))
    return (rows > 0.75 * filled or (width > 2 and widths.total() * 2 > filled), rows, width)


def _fixed_width(lines: list[str], place: TablePlace) -> list[Column]:
    """Columns that line up. `pandas.read_fwf` would strip the space that is a first blank."""
    used = {at for line in lines[:1000] for at, mark in enumerate(line[:2000]) if mark != " "}
    starts = [at for at in sorted(used) if at - 1 not in used]
    if place.start:
        starts = [0, *range(place.start - 1, max(used, default=0) + 1, place.width)]
    cells = pd.Series(lines)
    return [_column(cells.str[start:end]) for start, end in pairwise([*starts, None])]


def _parse(text: str, delimiter: str, top: list[list[str]], path: Path) -> list[Column]:
    text = re.sub(r"\n *(?=\n)", f"\n{BARE_LINE}", f"\n{text}")
    # pandas takes its width from the first line, which may be a short title, so we add a wide one.
    cells = {str(n): {row[n] for row in top if row[n:]} for n in range(max(map(len, top)) + 1)}
    try:
        frame = pd.read_csv(
            io.BytesIO(f"{delimiter.join(cells)}{text}".encode()),
            sep=delimiter,
            # Categories are quick for answers, and slow for ids.
            dtype={n: object if len(seen) > 50 else "category" for n, seen in cells.items()},
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=f'{delimiter} "' in text[:SAMPLE_BYTES],
        )
    except pd.errors.ParserError as error:
        if found := re.search(r"in line (\d+)", str(error)):
            problem = f", row {int(found[1]) - 1}: more cells than the header has"
        elif found := re.search(r"starting at row (\d+)", str(error)):
            problem = f", row {found[1]}: a quote opens and never closes"
        else:
            problem = ": the rows cannot be told apart"
        raise InputError(f"{path}{problem}. {QUOTING}") from None
    return [_column(values) for _, values in frame.items()]


def _workbook(path: Path, stated: str | None, usual: str) -> Grid:
    if is_too_large(path.absolute(), path.stat().st_mtime):
        raise InputError(
            f"{path} has a sheet that is too large, perhaps for a stray cell far from the "
            "table. Copy the table into a new workbook, or save it as CSV."
        )
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(_read_bytes(path)))
        visible = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        names = [name for name in book.sheet_names if fold(name) == fold(stated or usual)]
        if stated and not names:
            raise InputError(
                f"{path}: there is no sheet '{stated}'. Set `table.sheet` to one of "
                f"{listing(book.sheet_names)}."
            )
        names = names or [name for name in visible if fold(name).endswith(usual)] or visible
        sheets = list(map(book.get_sheet_by_name, names or book.sheet_names))
        sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
        check_size(path, columns=sheet.width)
        frame = pd.DataFrame(sheet.to_python(skip_empty_area=False), dtype=object)
    # An impossible date in a cell raises OverflowError.
    except (CalamineError, OverflowError) as error:
        raise InputError(
            f"{path}: cannot open this as a workbook ({error}). Save it as CSV, or again as .xlsx "
            "with no password and no date or time that shows as ####."
        ) from None
    grid = _grid([_column(cells) for _, cells in frame.items()], path)
    if sum(sheet.height > 0 for sheet in sheets) > 1:
        grid.notes.append(
            f"The workbook with the {usual} has several sheets. Only the largest, sheet "
            f"{sheets.index(sheet) + 1}, was read."
        )
    return replace(grid, sheets=book.sheet_names)


def _statistics_file(path: Path, encoding: str | None) -> Grid:
    """Dates stay numbers, since one impossible date would stop their conversion."""
    import pyreadstat

    read = pyreadstat.read_dta if path.suffix.lower() == ".dta" else pyreadstat.read_sav
    try:
        frame, described = read(path, encoding=encoding, disable_datetime_conversion=True)
    except (pyreadstat.ReadstatError, UnicodeError) as error:
        raise InputError(
            f"{path}: cannot open this as an SPSS or Stata file ({error}). Save it as CSV, or set "
            "`encoding` in the study."
        ) from None
    labels = {
        name: {cell_text(code): tidy(label) for code, label in found.items()}
        for name, found in described.variable_value_labels.items()
    }
    return replace(frame_grid(frame, path, described.column_labels), value_labels=labels)
