"""From answers as text to a Study: coding, dropping response sets and setting items aside."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.errors import InputError
from analysis.study.arrange import ResponseSets
from analysis.study.blanks import find_absent
from analysis.study.data import BLANK_WRONG, CORRECT, MISSING, Cleaning, Item, Study
from analysis.study.key import EVERYONE, UNSCORED
from analysis.study.labels import counted, listing, natural, tidy
from analysis.study.marks import spelling
from analysis.study.one_letter import one_letter_rows
from analysis.study.options import OTHER_COMBINATION, Reading
from analysis.study.people import (
    categories,
    doubt_the_id,
    identify_students,
    names_and_emails,
    order_groups,
    order_waves,
    read_criterion,
    role,
)
from analysis.study.questions import Misread
from analysis.study.settings import MIN_ITEMS, Settings
from analysis.study.table import Column, Mask, Table
from analysis.study.versions import check_one_key
from analysis.study.vocabulary import is_version, may_be_version
from analysis.study.wording import with_wording

KEPT = "kept"
RULED = {EVERYONE: "the key credits everyone", UNSCORED: "the key leaves it unscored"}
CONSTANT = {  # by whether anyone was right, and anyone wrong
    (True, False): "everyone who answered got it right",
    (False, True): "no one got it right",
    (False, False): "no one answered it",
}


def clean(
    sets: ResponseSets, readings: Sequence[Reading], settings: Settings, keep_constant_items: bool
) -> Study:
    table, notes = sets.table, sets.table.notes
    if not readings:
        raise InputError(f"{sets.key.source}: no item has a correct answer. Correct the key.")
    waves = order_waves(sets.waves, settings, table.source) if sets.waves else None
    # Items run down these arrays, so that each one's answers lie together.
    codes = np.array([reading.codes for reading in readings])
    check_one_key(table, codes, settings)
    answered = np.any([reading.given.filled for reading in readings], axis=0)
    ids, students, repeats = identify_students(table, sets.waves, answered, settings)
    doubt_the_id(table, sets.waves, repeats, settings)
    for wave in [] if waves is None else waves.categories:
        if not answered[waves == wave].any():
            raise InputError(
                f"{table.source}: the wave '{wave}' has no answer to any item. Name the items "
                "alike in every wave, or leave this wave out."
            )
    rooms = role(table, settings.classroom, "classroom")
    sides = table.column(settings.group.column, "group.column") if settings.group else None
    # Waves that come from files or headers have no column to name.
    by_wave = settings.compare_by == "wave" and sets.waves
    compared = by_wave or role(table, settings.compare_by, "compare_by")
    measure = role(table, settings.criterion, "criterion")
    counting = [item for item in sets.answers if sets.ruled.get(item) != UNSCORED]
    credited = np.array([item in sets.ruled for item in counting])
    splits = [sides, rooms, compared, *table.headed(is_version), *table.headed(may_be_version)]
    absent = find_absent(sets, counting, readings, answered, waves, splits, settings)
    offered = ~absent[~credited]
    rules = {"no answers": ~answered, "another attempt by the same student": repeats}
    if waves is not None:
        rules["no wave"] = waves.isna()
    if limit := settings.blanks.drop_at:
        lost = (offered & (codes < 0)).sum(axis=0)
        rules[f"{limit} or more blank or unscorable answers"] = lost >= limit
    rules["no scorable answers"] = (codes < 0).all(axis=0)
    if not settings.keep_one_letter_rows:
        printed = [sets.printed.get(reading.item, reading.chosen) for reading in readings]
        rules["nearly one letter throughout"] = one_letter_rows(codes, printed)
    status = Column.of("", np.select(list(rules.values()), range(len(rules)), -1), [*rules, KEPT])
    kept = status.holds(KEPT)
    dropped = dict(status.take(~kept).counts)
    if not kept.any():
        raise InputError(
            f"{table.source}: no response set is left ({listing(dropped)}). Check that the file "
            "holds the answers, and check `options` and `blanks` in the study."
        )
    roster = pd.DataFrame(
        {
            "row": np.arange(1, len(table) + 1),
            "id": ids.values(),
            **names_and_emails(table),
            "wave": waves,
            "status": status.values(),
            "number_correct": (codes == CORRECT).sum(axis=0)
            + (~absent[credited] & answered).sum(axis=0),
            "out_of": (~absent).sum(axis=0),
        },
        index=table.index,
    )
    unscored = _unscored(readings, table)
    if dropped:  # code again, without the options that only dropped rows chose
        readings = [replace(reading, chosen=reading.chosen.take(kept)) for reading in readings]
        codes = np.array([reading.codes for reading in readings])
    set_aside = {} if keep_constant_items else _constant_items(readings, table.source)
    if settings.blanks.score == "wrong":
        codes[(codes == MISSING) & offered[:, kept]] = BLANK_WRONG
    set_aside |= {item: RULED[rule] for item, rule in sets.ruled.items()}
    worded = with_wording({r.item: _item(r, settings) for r in readings}, sets.key, settings)
    absent = absent[:, kept]
    marks = np.where(absent, np.int8(MISSING), np.int8(CORRECT))
    marks[~credited] = codes

    groups = sides and settings.group and order_groups(sides.take(kept), settings.group, table)
    classes = rooms and categories(rooms.take(kept))
    waves = _kept_waves(waves, kept, students, notes)
    parts = waves if by_wave else compared and categories(compared.take(kept))
    if compared and parts is None:
        raise InputError("`compare_by` (--by) needs a column with at least two different values.")
    fitted = [name for name in counting if name not in set_aside]
    examples = settings.examples.renamed({name: name for name in fitted}.get)
    used = {"examples": examples, "classroom": None if classes is None else settings.classroom}
    notes += [doubt.text for doubt in table.doubts]
    study = Study(
        settings=settings.model_copy(update=used),
        items=tuple(worded.get(name, Item(name, ("*",), ())) for name in counting),
        codes=np.ascontiguousarray(marks.T),
        students=students[kept],
        roster=roster,
        positions=np.flatnonzero(kept),
        cleaning=Cleaning(len(table), dropped, unscored, set_aside, tuple(dict.fromkeys(notes))),
        waves=waves,
        groups=groups,
        classes=classes,
        parts=parts,
        criterion=read_criterion(measure.take(kept), table.take(kept)) if measure else None,
        absent=absent.T if marks.min() < 0 else None,
    )
    if fitted == counting:
        return study
    return replace(study.select_items(fitted), marked=(study.items, study.codes, absent.T))


def _item(reading: Reading, settings: Settings) -> Item:
    apart = {spelling(tidy(o), reading.kind) for o in [*settings.unranked, OTHER_COMBINATION]}
    clusters = (name for name, members in settings.clusters.items() if reading.item in members)
    return Item(
        reading.item,
        reading.keys,
        reading.distractors,
        unranked=tuple(o for o in reading.distractors if spelling(o, reading.kind) in apart),
        unchosen=tuple(
            sorted(reading.options.difference(reading.counts, reading.keys), key=natural)
        ),
        cluster=next(clusters, None),
        maths=settings.maths,
    )


def _constant_items(readings: Sequence[Reading], source: str) -> dict[str, str]:
    """The items to set aside, each with its reason."""
    found = {
        reading.item: reason
        for reading in readings
        if (reason := CONSTANT.get((reading.key_was_chosen, bool(reading.distractors))))
    }
    if (usable := len(readings) - len(found)) < MIN_ITEMS:
        causes = "".join(f" '{item}': {why}." for item, why in list(found.items())[:4])
        raise Misread(
            f"{source}: {counted(usable, 'usable item')}, and at least three are needed.{causes} "
            "Check that the key covers the test and is written as the answers are."
        )
    return found


def _unscored(readings: Sequence[Reading], table: Table) -> dict[str, int]:
    rows = len(table)
    lost = {r.item: r.given.counts.total() - r.counts.total() for r in readings}
    if doubtful := [item for item, count in lost.items() if 20 * count > max(rows, 80)]:
        table.notes.append(
            f"More than 5% of the answers to {counted(len(doubtful), 'item')} "
            f"({listing(doubtful)}) are unscorable. If some are real options, list them under "
            "options."
        )
    several = sum(reading.several for reading in readings)
    reasons = {
        "blank": sum(rows - reading.given.counts.total() for reading in readings),
        "several marks": several,
        "not an option of the item": sum(lost.values()) - several,
    }
    # The plus sign drops the reasons whose count is zero.
    return dict(+Counter(reasons))


def _kept_waves(
    waves: pd.Categorical | None, kept: Mask, students: NDArray, notes: list[str]
) -> pd.Categorical | None:
    if waves is None or len((waves := waves[kept].remove_unused_categories()).categories) < 2:
        return None
    if linked := (np.bincount(students[kept]) > 1).sum():
        notes.append(f"More than one wave was answered by {counted(linked, 'student')}.")
    else:
        notes.append(
            "No id links one wave to another, so every response set counts as a different student."
        )
    return waves
