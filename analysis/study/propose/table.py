"""Where a file's rows start, which way they run, and what its columns are called."""

import re
from collections.abc import Collection, Sequence
from itertools import pairwise
from statistics import mode

from analysis.errors import InputError
from analysis.study import vocabulary as words
from analysis.study.files import STATISTICS_FILES, Grid
from analysis.study.key import Key
from analysis.study.labels import folded, natural, squash, stem
from analysis.study.marks import is_code, kind_of, spelling
from analysis.study.settings import MAX_OPTIONS, MIN_ITEMS, Proposal, Settings, TablePlace
from analysis.study.shape import starts_as_key

CANVAS_MARKS = "earnedpoints"


def propose_table(grid: Grid, key: Key, settings: Settings) -> Proposal:
    stated, start, names = settings.table, int(grid.lines[0]), key.names
    if stated.start:
        numbered = [f"Q{n}" for n in range(1, len(grid.columns))]
        return {"header_row": 0, "names": ["id", *(names or numbered)]}
    at = _header(grid, names, settings.key_row)
    at = at if stated.header_row is None else stated.header_row - start
    found: Proposal = {"header_row": at + start}
    if stated.value_labels is None and not stated.coded:
        found["coded"] = _coded(grid, key)
    if at >= len(grid.top) or grid.source.lower().endswith(STATISTICS_FILES):
        return found
    head = grid.top[at] if at >= 0 else []
    rows = list(filter(any, grid.top[at + 1 + stated.skip_rows :]))
    width = len(head) or max(map(len, rows), default=1)
    below = [[row[n] for row in rows if any(row[n : n + 1])] for n in range(width)]
    if stated.across or (stated.across is None and _across(grid.top[: at + 1], below, names)):
        return found | {"across": True}
    if head and (extra := _rows_about_questions(head, rows, below)):
        # Empty rows may lie among them, and `skip_rows` counts those too.
        found["skip_rows"] = grid.top.index(rows[extra - 1], at + 1) - at
    if names and folded(names) <= folded(head):
        return found
    if [*map(squash, head)].count(CANVAS_MARKS) > 1:  # each is the mark for the question before it
        marked = [
            f"{a} [Score]" if squash(b) == CANVAS_MARKS else b for a, b in pairwise(["", *head])
        ]
        return found | {"names": marked}
    if stated.header_row is None and start and _is_data(head, below):
        found, head = {"header_row": 0, "skip_rows": _header(grid)}, []
    answers = [n for n, cells in enumerate(below) if _few_values(cells)]
    if not (head := stated.names or head):
        head = found["names"] = _headers(below, answers, key)
    strings = stated.split or (len(answers) < MIN_ITEMS and _strings(head, below, key))
    return found | ({"split": strings, "items": names} if strings else {})


def propose_key_table(grid: Grid) -> TablePlace:
    """A key may have no header: it is one row, one column, or an item and its answer a row."""
    at = _header(grid)
    head, *rest = (list(filter(None, row)) for row in grid.top[at:] if any(row))
    line = grid.lines[at]
    if not rest:
        return TablePlace(header_row=0, skip_rows=line - 1)
    alike = is_code(head[-1]) or stem(head[0]) == stem(rest[-1][0])
    if len(head) > 2 or not alike or not line or any(map(words.is_about_keys, head)):
        return TablePlace(header_row=line)
    return TablePlace(header_row=0, skip_rows=line - 1, names=["item", "key"][-len(head) :])


def _header(grid: Grid, names: Collection[str] = (), key_row: Collection[str] = ()) -> int:
    """The first row that has these `names`, or headers such as `item` and `key`.

    Failing that, the first row that is nearly full and is not labelled as the key.
    """
    if not grid.lines[0]:  # a DataFrame
        return 0
    filled = [sum(map(bool, row)) for row in grid.top]
    wanted = folded(names) if not all(map(str.isdigit, names)) else None
    for position, row in enumerate(grid.top):
        titled = sum(map(words.is_about_keys, row)) > 1 and 2 * filled[position] > max(filled)
        if titled or (wanted and wanted <= folded(row)):
            return position
    full = [position for position, n in enumerate(filled) if 3 * n > 2 * max(filled)]
    return min(full, key=lambda position: starts_as_key(grid.top[position], key_row))


def _coded(grid: Grid, key: Key) -> list[str]:
    """The labelled columns whose key is one of the numbers behind the labels."""
    coded, doubtful = [], False
    for header, labels in grid.value_labels.items():
        for item, answer in key.first.items():
            named = re.search(rf"(?i)(?<!\d){re.escape(item)}(?!\d)", header)
            if (named or words.is_response(header)) and labels.get(answer, answer) != answer:
                coded.append(header)
                doubtful |= answer in labels.values()
    if doubtful:
        raise InputError(
            f"{grid.source}: a key is both one answer's label and the number behind another. "
            "If the key gives the labels, put `table: {value_labels: true}` in the study. If it "
            f"gives the numbers, put `table: {{coded: [{', '.join(grid.value_labels)}]}}`, "
            "listing only the items."
        )
    return coded


def _across(top: list[list[str]], below: list[list[str]], names: list[str]) -> bool:
    """The items stand once each in the first column, where students would be."""
    first = folded(below[0])
    titled = any(words.is_item(row[0]) for row in top if row)
    if len(first) < len(below[0]) or not top:
        return False
    if names:  # students can be numbered too
        return 2 * len(first & folded(names)) > len(names) and (titled or not min(names).isdigit())
    return titled and len(below) > 3


def _is_data(row: list[str], below: list[list[str]]) -> bool:
    """A header is unlike the cells below it, unless it counts 1, 2, 3."""
    pairs = [(cell, cells) for cell, cells in zip(row, below, strict=True) if cell and cells]
    recurring = [cell for cell, cells in pairs if cell in cells]
    if len(recurring) > 1 and recurring == sorted(set(recurring), key=natural):
        return False
    alike = [
        cell in cells
        or cell.casefold() in words.KEY_ROW_LABELS
        or (len(cell) in map(len, cells) and set(cell) <= set("".join(cells)))
        for cell, cells in pairs
    ]
    return sum(alike) > 0.7 * len(alike)


def _rows_about_questions(head: list[str], rows: list[list[str]], below: list[list[str]]) -> int:
    """Survey exports put the questions, and then perhaps import ids, under the header."""
    if ids := [n for n, row in enumerate(rows[:2], start=1) if '{"ImportId"' in "".join(row)]:
        return ids[0]
    first = rows[0] if rows else []
    cells = [(a, b[1:]) for a, b in zip(first, below, strict=False) if a and _few_values(b[1:])]
    unlike = sum(len(cell) > 5 and cell not in rest for cell, rest in cells)
    echo = any(len(a) > 3 and squash(a) == squash(b) for a, b in zip(head, first, strict=False))
    sure = echo or len(rows) > 20 or all(is_code(c) for _, rest in cells for c in rest)
    return int(sure and unlike >= max(MIN_ITEMS, 0.8 * len(cells)))


def _few_values(cells: Sequence[str]) -> bool:
    return len(set(cells)) < min(len(cells), MAX_OPTIONS)


def _strings(head: list[str], below: list[list[str]], key: Key) -> list[str]:
    """Columns with a character for each item: the answers, and then perhaps the key."""
    found = []
    for header, cells in zip(head, below, strict=False):
        marks = re.sub(r"[\W_]", "", "".join(set("".join(cells).upper())))
        length = max((len(re.sub(r"[\W_]+$", "", cell)) for cell in cells), default=0)
        fits = length == len(key) if key else length >= MIN_ITEMS
        coded = re.fullmatch(r"\d{2,10}|\D{2,10}", marks)
        worded = any(cell.istitle() and len(cell) == length for cell in cells[:3])
        if fits and coded and not (worded or words.describes_the_student(header)):
            found.append((length, len({cell[0] for cell in cells}), len(set(cells)), header))
    length, starts, variety, answers = max(found, default=(0, 0, 0, ""))
    if starts < 2 or any(map(words.is_item, head)):
        return []
    return [answers, *[h for n, _, few, h in found if n == length and 2 * few <= variety][:1]]


def _headers(below: list[list[str]], answers: list[int], key: Key) -> list[str]:
    """For a file that has none. The key's names go to the run of columns that fits it best."""
    kinds = {n: mode(map(kind_of, below[n])) for n in answers}
    answers = [n for n in answers if kinds[n] == mode(kinds.values())]
    items = [f"Q{n}" for n in range(1, len(answers) + 1)]
    if key and len(key) <= len(answers):
        right = [spelling(accepted[0]) for accepted in key.values()]
        runs = [answers[n : n + len(right)] for n in range(len(answers) - len(right) + 1)]
        answers = max(
            runs,
            key=lambda run: sum(
                [*map(spelling, below[n])].count(a) for n, a in zip(run, right, strict=True)
            ),
        )
        items = key.names or items
    names = dict(zip(answers, items, strict=False)) if len(answers) >= MIN_ITEMS else {}
    if len(below) > 1 and len(set(below[0])) == len(below[0]):
        names.setdefault(0, "id")
    return [names.get(n, f"Column {n + 1}") for n in range(len(below))]
