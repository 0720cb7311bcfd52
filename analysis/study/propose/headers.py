"""Patterns for the families of headers that an export gives each item."""

import re
from collections import Counter, defaultdict
from statistics import mean

from analysis.study import vocabulary as words
from analysis.study.key import Key
from analysis.study.labels import fold, folded
from analysis.study.marks import is_points, is_right_or_wrong, spelling
from analysis.study.settings import MIN_ITEMS, Proposal, Settings
from analysis.study.slots import Slot, item_names, keyed
from analysis.study.table import Table

TIMES = "|".join(sorted(words.TIME_ORDER, key=len, reverse=True))
WAVE_WORD = rf"(?P<wave>(?:{TIMES})(?:[-_ ]?test)?)"
WAVE_FORMS = [rf"{WAVE_WORD}[-_. ]?(?P<item>.+)", rf"(?P<item>.+?)[-_. ]?{WAVE_WORD}"]


def propose_patterns(table: Table, key: Key, settings: Settings, has_key_row: bool) -> Proposal:
    names = key.names
    patterns = families(table, names)
    keys = list(filter(words.KEY_PATTERN.search, patterns))
    scores = [p for p in patterns if words.SCORE_PATTERN.search(p) and p not in keys]
    others = [p for p in patterns if p not in keys + scores]
    worded = list(filter(words.ANSWER_PATTERN.search, others))
    scores = [p for p in scores if mean(is_points(s.column.counts) for s in patterns[p]) > 0.5]
    question = next(filter(words.QUESTION_PATTERN.fullmatch, others), "") if worded else ""
    found: Proposal = {"question": question}
    if keys and not has_key_row:
        found["key"] = keys[0]
    if scores and not has_key_row and key.named:
        found["score"] = scores[0]
    if settings.columns.answer:
        return found
    if by_wave := _waves_in_headers(table, key):
        return found | {"answer": by_wave}
    # Columns under the items' own names hold the answers, unless they hold the marks.
    own = table.headed(lambda header: fold(header) in map(fold, names))
    if 2 * len(own) > len(names) and not all(is_points(column.counts) for column in own):
        return found
    if names and not question:
        others = worded or [p for p in others if _holds_the_key(patterns[p], key)]
        if len(others) > 1:  # two sittings side by side, as under {item}.x and {item}.y
            return found | {"answer": {p.replace("{item}", "").strip("._- "): p for p in others}}
    beside = (
        found.get("key") or (not key and found.get("score")) or settings.columns.key or question
    )
    if beside in patterns and all(map(table.named, item_names(patterns[beside]))):
        return found  # the answers stand under the items' own names
    # With nothing to check a pattern against, only headers such as `501: Why?` are trusted.
    return found | {"answer": [p for p in worded or others if names or beside or "*" in p][:1]}


def families(table: Table, names: list[str]) -> dict[str, list[Slot]]:
    """Headers that differ only in an item's name: its number, the key's name or another header."""
    known = {*names, *(header for header in table.headers if len(header) > 1)}
    members = defaultdict(list)
    for column in table.columns:
        header = column.header
        if match := re.fullmatch(r"(\d+):( .*)?", header):
            members["{item}: *"].append(Slot(match[1], "", column))
        spans = {match.span() for match in re.finditer(r"\d+", header)}
        for edge in re.finditer(r"(?<![^\W_])|(?![^\W_])", header):
            spans |= {
                (a, b)
                for a, b in [(0, edge.end()), (edge.end(), len(header))]
                if header[a:b] in known
            }
        for a, b in sorted(spans):
            if re.fullmatch(r"[^*{}]+", header[:a] + header[b:]):
                members[f"{header[:a]}{{item}}{header[b:]}"].append(Slot(header[a:b], "", column))
    full = {p: slots for p, slots in members.items() if len(slots) >= MIN_ITEMS}
    # Where the key names the items, only what is named likewise can go with them.
    fitting = [pattern for pattern in full if folded(names) <= folded(item_names(full[pattern]))]
    by_length = sorted(fitting or full, key=lambda p: (-len(full[p]), len(p)))
    return {pattern: full[pattern] for pattern in by_length}


def _holds_the_key(slots: list[Slot], key: Key) -> bool:
    held = [
        spelling(key[item][0]) in map(spelling, column.counts)
        and not is_right_or_wrong(column.counts)
        for item, _, column, *_ in keyed(slots, key)
    ]
    return 2 * sum(held) > len(held)


def _waves_in_headers(table: Table, key: Key) -> dict[str, str]:
    """A pattern for each wave, from headers such as `pre_1` and `post_1`."""
    for form in WAVE_FORMS:
        matches = [m for h in table.headers if (m := re.fullmatch(form, h, re.IGNORECASE))]
        items = Counter(match["item"] for match in matches)
        if sum(count > 1 for count in items.values()) < MIN_ITEMS:
            continue
        if not folded(key.names) <= folded(items):
            # A key that lists `pre_1` and `post_1` with one answer is a key to item `1`.
            listed = [(m["item"], *key[m[0]]) for m in matches if m[0] in key]
            alike = len(listed) > len(set(listed)) == len({item for item, *_ in listed})
            if len(listed) < len(key) or not alike:
                continue
        spelt = {fold(match["wave"]): match for match in matches if items[match["item"]] > 1}
        return {
            m["wave"]: f"{m[0][: m.start('item')]}{{item}}{m[0][m.end('item') :]}"
            for m in spelt.values()
        }
    return {}
