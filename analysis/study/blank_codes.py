"""Answers that may stand for a blank are never ranked until the user says what they are."""

import re
import shlex
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from analysis.study.arrange import ResponseSets
from analysis.study.data import CORRECT
from analysis.study.labels import counted, listing, natural
from analysis.study.marks import kind_of
from analysis.study.options import Reading, answers_are_text
from analysis.study.questions import Question
from analysis.study.settings import Settings

NINES = re.compile(r"-9+|99+")
WIDEST_LETTER_GAP = 5  # tests skip letters, as from E to J for "none of these"
SLIPS = 1 / 1000  # a stray code in no more than this share of the answers was mistyped
LUCK = 0.2  # an option is nobody's key by design if luck would do that less often than this
FEWEST_ITEMS = 5  # that share an answer, before its pattern over them says anything


def check_blank_codes(sets: ResponseSets, readings: Sequence[Reading], settings: Settings) -> None:
    """Codes are judged across the test, because one item may well lack takers for a real option."""
    stated = {*settings.ranked, *settings.unranked}
    for kind in ("letters", "numbers", "text"):
        alike = [r for r in readings if r.kind == kind and not r.options <= set("TFYN")]
        answers = sum((reading.counts for reading in alike), Counter[str]())
        offers = Counter(o for r in alike for o in r.options if kind in ("text", kind_of(o)))
        codes = sorted(offers, key=natural)
        if not (keys := [code for code in codes if any(code in r.keys for r in alike)]):
            continue
        shared = [code for code in codes if 2 * offers[code] > len(alike)]
        found = set(filter(NINES.fullmatch, codes)).difference(keys)
        if any(len(code) > 1 and kind_of(code) == "numbers" for code in offers.keys() - found):
            found.clear()  # 99 is an ordinary answer beside 12 and 45
        coded = kind != "text"
        if coded and not answers_are_text(sets):
            found |= _strays(codes, keys, shared, answers)
        slips = {code: "" for code in found if answers[code] <= SLIPS * answers.total()}
        for reading in alike:
            reading.chosen = reading.chosen.renamed(slips)
        # Any text may stand for a blank, but a code only if it comes after all the keys. That may
        # also be a last option that is never right, so the way that it is given has to decide.
        later = codes[codes.index(keys[-1]) + 1 :] if coded else []
        never = set(later if coded else shared).difference(keys, found, stated)
        # In a short test whose items share their options, one may be nobody's key by luck.
        by_design = len(never) < len(keys) and (1 - 1 / max(len(shared), 1)) ** len(alike) < LUCK
        asked = []
        for code in never:
            if code not in shared or offers[code] < FEWEST_ITEMS:
                continue
            apart = kind == "letters" and chr(ord(code) - 1) not in offers
            if _is_skipping(code, alike, apart):
                # A scanner's code for several marks lies next to it, and is rarer.
                found |= {code, *(c for c in later if 2 * answers[c] < answers[code])}
            # Many tests go from H to J, since I looks like 1.
            elif (apart and not (code == "J" and "H" in offers)) if coded else by_design:
                asked.append(code)
        if doubted := sorted(found.difference(slips, stated) or asked, key=natural):
            flags = " ".join(f"--missing {shlex.quote(code)}" for code in doubted)
            first = next(reading for reading in alike if doubted[0] in reading.counts)
            place = sets.table.place(first.chosen.holds(doubted[0]).argmax())
            raise Question(
                f"{place}, item '{first.item}': "
                f"the answer {listing(doubted)} may stand for a blank. It is no item's key, and "
                f"most items have it or it lies outside the options. If so, pass {flags} or list "
                "it as a blank.",
                {
                    "It stands for a blank": {"blanks": {"codes": settings.blanks.codes + doubted}},
                    "It is an option, not to be ranked": {"unranked": settings.unranked + doubted},
                    "It is an option like the others": {"ranked": settings.ranked + doubted},
                },
                likely=doubted[0] in found,
            )
    if named := [reading.item for reading in readings if "NA" in reading.distractors]:
        sets.table.notes.append(
            f"NA was read as an option of {counted(len(named), 'item')} with text for answers "
            f"({listing(named)}). If it stands for a blank, list it under blanks.codes."
        )


def _strays(
    codes: list[str], keys: list[str], shared: list[str], answers: Counter[str]
) -> set[str]:
    """Whatever follows a jump above every key; among numbers, also a last 9, and 0 or less.

    That holds where numbers are codes: neighbours that the items share. Quantities can be anything.
    """
    place: Any = ord if keys[0].isalpha() else float
    low, high = place(keys[0]), place(keys[-1])
    values = np.array([value for value in map(place, codes) if value > 0 or value >= low], float)
    gaps, above = np.diff(values), values[1:] > high
    widest = WIDEST_LETTER_GAP
    if place is float:
        neighbours = np.diff(list(map(float, shared))).min(initial=3) <= 2
        if not neighbours or 3 * sum(map(answers.__getitem__, shared)) < 2 * answers.total():
            return set()
        # The widest step between real options. With just two codes, a step of two is allowed.
        widest = gaps[~above].max(initial=gaps.min() if len(gaps) > 1 else 2)
    last_nine = values[-1] == 9 > high and widest == 1
    ceiling = values[1:][above & (gaps > widest)].min(initial=9 if last_nine else np.inf)
    return {code for code in codes if not values.min() <= place(code) < ceiling}


def _is_skipping(code: str, readings: Sequence[Reading], apart: bool) -> bool:
    """Whether an answer is given as blanks are, and not as wrong answers are.

    Either it is as common on easy items as on hard ones, or it makes up too much of some students'
    wrong answers. The second sign is ignored for a letter set `apart` from the others, since some
    students really do favour J for "none of these".
    """
    given = np.array([reading.chosen.holds(code) for reading in readings])
    wrong = np.array([reading.codes > CORRECT for reading in readings])
    counts, chances = given.sum(axis=1), np.maximum(wrong.sum(axis=1), 1)
    even, as_wrong = (  # Pearson's statistic for each way of spreading it over the items
        ((counts - expected) ** 2 / expected).sum()
        for expected in (counts.mean(), chances * counts.sum() / chances.sum())
    )
    # Beyond chance, how far each student's count varies from what their wrong answers predict.
    share = counts / chances
    expected, spread = (np.einsum("i,ij->j", p, wrong) for p in (share, share * (1 - share)))
    excess = (given.sum(axis=0) - expected) ** 2 - spread
    clustered = excess.sum() > max(2 * spread.sum(), 4 * np.linalg.norm(excess))
    return even < min(2 * len(readings), as_wrong - 12) or (clustered and not apart)
