"""Step 2: every guess about a file's layout, as settings that a study could state.

`distractors init` writes them down and every other command just uses them. Whatever the study
states is left as it is.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import mean, mode
from typing import Any

import numpy as np

from analysis.study import vocabulary as words
from analysis.study.files import STATISTICS_FILES, Grid
from analysis.study.key import Key, headed
from analysis.study.labels import fold, natural, number_in, squash, stem
from analysis.study.marks import is_blank, is_code, is_free_text, kind_of, spelling
from analysis.study.people import has_value, repeated_rows
from analysis.study.settings import MAX_ITEMS, MAX_OPTIONS, MAX_WAVES, MIN_ITEMS, Settings
from analysis.study.slots import Slot, answer_slots, keyed
from analysis.study.table import FILE_WAVE, Column, Table

Proposal = dict[str, Any]
TIMES = "|".join(sorted(words.TIME_ORDER, key=len, reverse=True))
WAVE_WORD = rf"(?P<wave>(?:{TIMES})(?:[-_ ]?test)?)"
WAVE_FORMS = [rf"{WAVE_WORD}[-_. ]?(?P<item>.+)", rf"(?P<item>.+?)[-_. ]?{WAVE_WORD}"]


def propose_table(grid: Grid, key: Key | None, settings: Settings) -> Proposal:
    """The settings under `table`: where the rows start, and which way they run."""
    stated, start = settings.table, int(grid.cells.lines[0]) if grid.top else 1
    names = list(key.answers) if key and key.named else []
    at = grid.header_position(names) if stated.header_row is None else stated.header_row - start
    if at >= len(grid.top):
        return {}
    head = grid.top[at] if at >= 0 else []
    rows = [row for row in grid.top[at + 1 + stated.skip_rows * (at < 0) :] if any(row)]
    width = len(head) or max(map(len, rows), default=0)
    below = [[row[n] for row in rows if any(row[n : n + 1])] for n in range(width)]
    found: Proposal = {"header_row": at + start}
    wanted = set(map(fold, names))
    numeric = key and all(kind_of(answers[0]) == "numbers" for answers in key.answers.values())
    if grid.cells.source.lower().endswith(STATISTICS_FILES):
        return found | ({"value_labels": False} if numeric and stated.value_labels is None else {})
    if stated.across or (stated.across is None and _across(grid.top[: at + 1], below, wanted)):
        return found | {"across": True}
    if names and wanted <= set(map(fold, head)):
        key = None  # nothing needs a name from it
    elif stated.header_row is None and start and _is_data(head, below):
        found, head = {"header_row": 0, "skip_rows": at + stated.skip_rows}, []
    if head and (skip := _rows_about_questions(head, rows, below)):
        found["skip_rows"] = max(skip, stated.skip_rows)
    if names and not key:
        return found
    answers = [n for n, cells in enumerate(below) if _few_values(cells)]
    if not head and not stated.names:
        found["names"] = _headers(below, answers, key)
    head = stated.names or head or found["names"]
    strings = stated.split or (len(answers) < MIN_ITEMS and _strings(head, below, key))
    return found | ({"split": strings, "items": stated.items or names} if strings else {})


def _across(top: list[list[str]], below: list[list[str]], names: set[str]) -> bool:
    """The items stand once each in the first column, where students would be."""
    first = list(map(fold, below[0])) if below else []
    if len(set(first)) < len(first) or not top:
        return False
    titled = any(words.ITEM_HEADER.fullmatch(squash(row[0])) for row in top if row)
    if names:  # students can be numbered too
        return 2 * len(names & set(first)) > len(names) and (titled or not min(names).isdigit())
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
    for count, row in enumerate(rows[:2], start=1):
        if any(cell.startswith('{"ImportId"') for cell in row):
            return count
    first = rows[0] if rows else []
    cells = [(a, b[1:]) for a, b in zip(first, below, strict=False) if a and _few_values(b[1:])]
    unlike = sum(len(cell) > 5 and cell not in rest for cell, rest in cells)
    echo = any(len(a) > 3 and squash(a) == squash(b) for a, b in zip(head, first, strict=False))
    sure = echo or len(rows) > 20 or all(is_code(c) for _, rest in cells for c in rest)
    return int(sure and unlike >= max(MIN_ITEMS, 0.8 * len(cells)))


def _few_values(cells: Sequence[str]) -> bool:
    return 0 < len(set(cells)) < min(len(cells), MAX_OPTIONS)


def _strings(head: list[str], below: list[list[str]], key: Key | None) -> list[str]:
    """Columns with a character for each item: the answers, and then perhaps the key."""
    found = []
    for header, cells in zip(head, below, strict=False):
        marks = re.sub(r"[\W_]", "", "".join(set("".join(cells).upper())))
        length = max((len(re.sub(r"[\W_]+$", "", cell)) for cell in cells), default=0)
        fits = length == len(key.answers) if key else length >= MIN_ITEMS
        coded = 1 < len(marks) <= 10 and (marks.isalpha() or marks.isdigit())
        worded = any(cell.istitle() and len(cell) == length for cell in cells[:3])
        if fits and coded and not (worded or words.describes_the_student(header)):
            found.append((length, len({cell[0] for cell in cells}), len(set(cells)), header))
    if not found or max(found)[1] < 2 or any(words.ITEM_HEADER.fullmatch(squash(h)) for h in head):
        return []
    length, _, variety, answers = max(found)
    return [answers, *[h for n, _, few, h in found if n == length and 2 * few <= variety][:1]]


def _headers(below: list[list[str]], answers: list[int], key: Key | None) -> list[str]:
    """For a file that has none. The key's names go to the run of columns that fits it best."""
    kinds = {n: Counter(map(kind_of, below[n])).most_common(1)[0][0] for n in answers}
    answers = [n for n in answers if kinds[n] == mode(kinds.values())]
    items = [f"Q{n}" for n in range(1, len(answers) + 1)]
    if key and len(key.answers) <= len(answers):
        right = [spelling(accepted[0]) for accepted in key.answers.values()]

        def fit(run: list[int]) -> int:
            return sum(
                list(map(spelling, below[n])).count(a) for n, a in zip(run, right, strict=True)
            )

        answers = max(
            (answers[n : n + len(right)] for n in range(len(answers) - len(right) + 1)), key=fit
        )
        items = list(key.answers) if key.named else items
    names = dict(zip(answers, items, strict=False)) if len(answers) >= MIN_ITEMS else {}
    if len(below) > 1 and len(set(below[0])) == len(below[0]):
        names.setdefault(0, "id")
    return [names.get(n, f"Column {n + 1}") for n in range(len(below))]


def propose_columns(table: Table, key: Key | None, settings: Settings) -> Proposal:
    """The settings that say which columns hold the answers, the key and who gave them."""
    found: Proposal = {}
    if not table.labelled(settings.key_row)[1].any():
        found["key_row"] = _scanned_key(table)
    label, key_rows = table.labelled(found.get("key_row") or settings.key_row)
    found["columns"] = _long(table, key, settings)
    layout = settings.filled(found)
    if layout.columns.item:
        items = table.column(layout.columns.item, "columns.item")
        others = [
            c for c in table.columns if c.header not in (items.header, layout.columns.response)
        ]
        return found | _roles(table, others, layout, within=items) | _classes(others, layout)
    found["columns"] = _patterns(table, key, settings, has_key_row=bool(key_rows.any()))
    slots = answer_slots(table, key, layout := settings.filled(found))
    if key is None or not key.named:
        slots = _items([s for s in slots if s.column is not label], key_rows * (not key), layout)
        if not layout.columns.question:
            found["items"] = list(dict.fromkeys(slot.item for slot in slots))[: MAX_ITEMS + 1]
    elif not layout.columns.question:
        slots = keyed(slots, key)
    found["columns"]["boxes"] = _boxes(slots) or None
    answers = {slot.column for slot in slots}
    others = [c.take(~key_rows) if key_rows.any() else c for c in table.columns if c not in answers]
    found |= _roles(table, others, layout, by_wave=any(slot.wave for slot in slots))
    return found | _classes(others, settings.filled(found))


def _scanned_key(table: Table) -> list[str]:
    """Scanners read the key's sheet first, under an id of zeros that starts no count."""
    for column in headed(table, words.ID_HEADER.fullmatch):
        label = column[0]
        if re.fullmatch("0{4,}", label) and f"{label[1:]}1" not in column.labels:
            return [label]
    return []


def _is_score(column: Column) -> bool:
    return len(column.labels) < 9 and {fold(label) for label in column.counts} in words.SCORES


def _long(table: Table, key: Key | None, settings: Settings) -> Proposal:
    """The columns of a file with one row an answer."""
    stated = settings.columns
    items = table.named(stated.item) if stated.item else headed(table, words.ITEM_HEADER.fullmatch)
    if not items:
        return {}
    scores = [column for column in table.columns if _is_score(column)]
    keys = [c for c in headed(table, words.KEY_HEADERS.__contains__) if c not in scores]
    named = table.named(stated.response or "?") or headed(table, words.RESPONSE_HEADER.fullmatch)
    responses = [column for column in named if column not in scores or stated.response]
    if scores and not responses:
        # Beside a column of right and wrong, the answers are what explains it within each item.
        responses = [
            column
            for column in table.columns
            if column not in (*items, *scores, *keys)
            and len(column.counts) <= len(table) / 4
            and not words.describes_the_student(column.header)
            and (
                repeated_rows(column, items[0], scores[0]) == repeated_rows(column, items[0])
            ).all()
        ]
    if not (responses := responses or named):
        return {}
    found = {"item": items[0].header, "response": responses[0].header}
    marks = [c for c in scores if c in named or words.SCORE_PATTERN.search(c.header)]
    if keys:
        found["key"] = keys[0].header
    elif marks and key is None and responses[0] not in scores:
        found["score"] = marks[0].header
    return found


def _patterns(table: Table, key: Key | None, settings: Settings, has_key_row: bool) -> Proposal:
    """Patterns for the families of headers that an export gives each item."""
    names = list(key.answers) if key and key.named else []
    families = _families(table, names)
    keys = [p for p in families if words.KEY_PATTERN.search(p)]
    scores = [p for p in families if words.SCORE_PATTERN.search(p) and p not in keys]
    others = [p for p in families if p not in keys + scores]
    worded = [p for p in others if words.ANSWER_PATTERN.search(p)]
    questions = [p for p in others if words.QUESTION_PATTERN.fullmatch(p) and worded]
    scores = [pattern for pattern in scores if _all_scores(families[pattern])]
    found: Proposal = {"question": next(iter(questions), None)}
    if keys and not has_key_row:
        found["key"] = keys[0]
    elif scores and key is None and not has_key_row:
        found["score"] = scores[0]
    if settings.columns.answer:
        return found
    if by_wave := _waves_in_headers(table, key):
        return found | {"answer": by_wave}
    if 2 * len(set(map(fold, names)) & set(map(fold, table.headers))) > len(names):
        return found
    if key and names and not questions:
        others = worded or [p for p in others if _holds_the_key(families[p], key)]
        if len(others) > 1 and (waves := _differences(others)):
            return found | {"answer": dict(zip(waves, others, strict=True))}
    beside = found.get("key") or found.get("score") or settings.columns.key or found["question"]
    if beside in families and all(table.named(slot.item) for slot in families[beside]):
        return found  # the answers stand under the items' own names
    others = worded or [p for p in others if names or beside or "*" in p]
    return found | {"answer": others[:1] if names or beside or "*" in "".join(others) else []}


def _families(table: Table, names: list[str]) -> dict[str, list[Slot]]:
    """Headers that differ only in an item's name: its number, the key's name or another header."""
    wanted, known = set(map(fold, names)), {*names, *(h for h in table.headers if len(h) > 1)}
    families = defaultdict(list)
    for column in table.columns:
        header = column.header
        if match := re.fullmatch(r"(\d+):( .*)?", header):
            families["{item}: *"].append(Slot(match[1], "", column))
        edges = [match.start() for match in re.finditer(r"(?<![^\W_])|(?![^\W_])", header)]
        spans = {(0, at) for at in edges} | {(at, len(header)) for at in edges}
        spans = {(a, b) for a, b in spans if header[a:b] in known and b - a < len(header)}
        for a, b in sorted(spans | {m.span() for m in re.finditer(r"\d+", header)}):
            if not re.search(r"[*{}]", pattern := header[:a] + header[b:]) and pattern:
                families[f"{header[:a]}{{item}}{header[b:]}"].append(Slot(header[a:b], "", column))
    full = {p: slots for p, slots in families.items() if len(slots) >= MIN_ITEMS}
    # Where the key names the items, only what is named likewise can go with them.
    fitting = {p: slots for p, slots in full.items() if wanted <= {fold(s.item) for s in slots}}
    by_length = sorted(fitting or full, key=lambda p: (-len(full[p]), len(p)))
    return {pattern: full[pattern] for pattern in by_length}


def _all_scores(slots: list[Slot]) -> bool:
    """Mostly figures that are 0 for some students and more for others."""
    earned = [{number_in(label) for label in slot.column.counts} for slot in slots]
    return mean(0 in points and 1 < len(points) <= 3 for points in earned) > 0.5


def _holds_the_key(slots: list[Slot], key: Key) -> bool:
    held = [
        spelling(key.answers[item][0]) in map(spelling, column.counts) and not _is_score(column)
        for item, _, column, *_ in keyed(slots, key)
    ]
    return 2 * sum(held) > len(held) > 0


def _differences(patterns: list[str]) -> list[str]:
    """What tells patterns such as `{item}.x` and `{item}.y` apart."""
    parts = [re.findall(r"[^\W_]+", pattern.replace("{item}", " ")) for pattern in patterns]
    shared = set.intersection(*map(set, parts))
    waves = [" ".join(word for word in found if word not in shared) for found in parts]
    return waves if all(waves) and len(set(waves)) == len(waves) else []


def _waves_in_headers(table: Table, key: Key | None) -> dict[str, str]:
    """A pattern for each wave, from headers such as `pre_1` and `post_1`."""
    for form in WAVE_FORMS:
        matches = [m for h in table.headers if (m := re.fullmatch(form, h, re.IGNORECASE))]
        items = Counter(match["item"] for match in matches)
        if sum(count > 1 for count in items.values()) < MIN_ITEMS:
            continue
        if key and key.named and not set(map(fold, key.answers)) <= set(map(fold, items)):
            # A key that lists `pre_1` and `post_1` with one answer is a key to item `1`.
            listed = [(m["item"], *key.answers[m[0]]) for m in matches if m[0] in key.answers]
            alike = len(listed) > len(set(listed)) == len({item for item, *_ in listed})
            if len(listed) < len(key.answers) or not alike:
                continue
        found = Counter(
            (m["wave"], f"{m[0][: m.start('item')]}{{item}}{m[0][m.end('item') :]}")
            for m in matches
        )
        usual = {fold(wave): (wave, pattern) for (wave, pattern), _ in found.most_common()[::-1]}
        return dict(list(usual.values())[::-1])
    return {}


def _items(slots: list[Slot], key_rows: np.ndarray, settings: Settings) -> list[Slot]:
    """Names, ids, totals and free text are no items: their cells must never become options."""
    if settings.items:
        return [slot for slot in slots if slot.item in settings.items]
    roles = [settings.id, settings.wave, settings.classroom, FILE_WAVE, *settings.select]
    roles += [section.column for section in (settings.group, settings.versions) if section]
    slots = [
        slot
        for slot in slots
        if fold(slot.column.header) not in {fold(role) for role in roles if role}
        and not (words.describes_the_student(slot.item) or is_free_text(slot.column.counts))
    ]
    answered = [slot for slot in slots if not all(map(is_blank, slot.column.counts))]
    if key_rows.any():
        # An empty cell among the numbered columns is a forgotten key, not a column of another kind.
        filled = [slot for slot in slots if slot.column.take(key_rows).counts]
        stems = Counter(stem(slot.item) for slot in filled)
        return [s for s in slots if s in filled or (s in answered and stem(s.item) in stems)]
    if settings.columns.key or settings.columns.score:
        return [
            s
            for s in answered
            if s.key or (s.score and any(c[0].isalnum() for c in s.score.counts))
        ]
    # Where most columns are numbered alike, the rest describe the student.
    stems = Counter(stem(slot.item) for slot in answered)
    numbered = [slot for slot in answered if stems[stem(slot.item)] >= MIN_ITEMS]
    return numbered if 2 * len(numbered) > len(answered) else answered


def _boxes(slots: list[Slot]) -> bool:
    """Answers such as 00100, with a digit for each box and mostly one of them marked."""
    cells = [(label, n) for slot in slots for label, n in list(slot.column.counts.items())[:40]]
    marked = sum(n for label, n in cells if re.fullmatch(r"(?=.{3})0*10*", label))
    binary = all(re.fullmatch("[01]{3,}", label) for label, _ in cells)
    return binary and marked > 0.8 * sum(n for _, n in cells)


def _roles(
    table: Table,
    others: Sequence[Column],
    settings: Settings,
    within: Column | None = None,
    by_wave: bool = False,
) -> Proposal:
    """The id and the wave. An id may recur once for each value of `within`."""
    if not settings.columns.detect:
        return {}
    others = [column for column in others if column.header != settings.wave]
    ids = [c for c in others if c.header in [n.header for n in table.named(settings.id or "id")]]
    if not settings.id:
        ids = [column for column in others if _looks_like_ids(column, within)]
    waves = next((c for c in others if c.header == FILE_WAVE), None)
    found = {}
    if settings.wave:
        waves = next(iter(table.named(settings.wave)), None)
    elif not waves and not by_wave and (waves := _waves(others, ids, within, settings)):
        found["wave"] = waves.header
    if not settings.id and (column := _linking(others, ids, waves, within)):
        found["id"] = column.header
    return found


def _looks_like_ids(column: Column, within: Column | None) -> bool:
    if not words.ID_HEADER.fullmatch(squash(column.header)) or not column.counts:
        return False
    # `student: yes` and `candidate: A` are not ids.
    distinct, rows = len(column.counts), sum(column.counts.values())
    return within is not None or (distinct > 2 and rows <= distinct * 3 * MAX_WAVES)


def _waves(
    others: Sequence[Column], ids: Sequence[Column], within: Column | None, settings: Settings
) -> Column | None:
    repeating = [column for column in ids if repeated_rows(column, within).any()]
    group = fold(settings.group.column) if settings.group else None
    for column in others:
        header = squash(column.header)
        if fold(column.header) == group and not repeating:
            continue
        if len(column.counts) > 3 * MAX_WAVES and header not in words.WAVE_HEADERS:
            continue
        folded = column.relabel(fold)
        times = [words.time_of(label) for label in filter(has_value, folded.counts)]
        named = header in words.WAVE_HEADERS or (None not in times and {0, 1} & set(times))
        possible = header in words.POSSIBLE_WAVE_HEADERS and any(
            not repeated_rows(id_, folded, within).any() for id_ in repeating
        )
        if len(times) > 1 and (named or possible):
            return column
    return None


def _linking(
    others: Sequence[Column], ids: Sequence[Column], waves: Column | None, within: Column | None
) -> Column | None:
    if waves or within:
        names = [c for c in others if words.POSSIBLE_ID_HEADER.fullmatch(squash(c.header))]
        for candidates in (ids, names):
            sound = [c for c in candidates if not repeated_rows(c, waves, within).any()]
            # A running number is sound too, but it links no rows.
            links = {column: int(repeated_rows(column).sum()) for column in sound}
            if any(links.values()):
                return max(links, key=links.__getitem__)
            if len(sound) < len(candidates):
                break
    return max(ids, key=lambda column: sum(column.counts.values()), default=None)


def _classes(others: Sequence[Column], settings: Settings) -> Proposal:
    """The finest of the obvious columns."""
    sizes = {
        column.header: len(column.counts)
        for column in others
        if settings.columns.detect
        and words.CLASS_HEADER.fullmatch(squash(column.header))
        and 1 < len(column.counts) <= sum(column.counts.values()) / 2
    }
    return {"classroom": max(sizes, key=sizes.__getitem__, default=None)}
