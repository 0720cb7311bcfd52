"""Words for what the data cannot show, such as which column is an id, as `squash` spells them."""

import re

from analysis.study.labels import squash

ITEM_HEADER = re.compile(r"(item|question)(s|id|identifier|name|no|number)?")
KEY_HEADERS = {"key", "answerkey", "correct", "solution"} | {
    right + answer for right in ("correct", "right") for answer in ("answer", "response", "option")
}
RESPONSE_HEADER = re.compile(r"(student)?(response|resp|answer|choice|option)(value|text)?")
VERSION_HEADERS = {"keyversion", "version", "testversion", "examversion", "testform"}
WAVE_HEADERS = {"wave", "timepoint", "occasion", "prepost", "administration"}
POSSIBLE_WAVE_HEADERS = {"time", "test", "phase", "session", "round", "stage", "when"}
GROUP_HEADERS = {"group", "gender", "sex", "major", "cohort"}
CLASS_HEADER = re.compile(
    r"(class|classroom|(class|course|lab)?section|school|(test)?cent(er|re)|teacher|instructor)"
    r"(id|no|number|code|name)?"
)
ID_HEADER = re.compile(
    r"(student|respondent|participant|person|examinee|candidate|pupil|learner)(id|no|number|code)?"
    r"|(subject|user|anon|anonymous|external|zipgrade|sis|s|p)?id|idnumber"
)
# Two students can share a name, so these only ever link waves.
POSSIBLE_ID_HEADER = re.compile(r"(student|full|user)?name|email(address)?|subject|user|code")
NOT_AN_ITEM_HEADER = re.compile(
    r"(first|last|given|family|sur)name|(total|raw)?(score|points|marks)|total|sum|grade"
    r"|percent(age|correct)?|(num|number|n)correct|date|timestamp|age|comments?|notes?"
)
ABOUT_AN_ITEM = re.compile(r"(question|item)?(weight|points|type|category|topic|text)|mean|total")

# Found anywhere in a pattern such as `Question {item} Correct Response`.
KEY_PATTERN = re.compile(r"key|solution|(correct|right).?(answer|response|option)", re.IGNORECASE)
ANSWER_PATTERN = re.compile(r"stu|response|answer|option", re.IGNORECASE)
SCORE_PATTERN = re.compile(r"score|points|mark|correct|check", re.IGNORECASE)
QUESTION_PATTERN = re.compile(r"question ?(text)? ?\{item\}", re.IGNORECASE)

SCORES = ({"0", "1"}, {"false", "true"}, {"incorrect", "correct"}, {"wrong", "right"})
KEY_ROW_LABELS = ["key", "answer key"]
SUMMARY_ROW_LABELS = {"overall average", "average", "mean", "total", "totals", "sum"}
NO_VALUE = {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "-", "--", ".", "?", "*"}
UNKNOWN_GROUPS = (
    NO_VALUE
    | {"blank", "declined", "missing", "no answer", "unknown", "unspecified"}
    | {f"not {word}" for word in ("reported", "specified", "stated")}
    | {"prefer not to answer", "prefer not to say"}
)
TIME_ORDER = {
    **dict.fromkeys(["pre", "before", "baseline", "initial", "start"], 0),
    **dict.fromkeys(["mid", "midterm"], 2),
    **dict.fromkeys(["post", "after", "final", "end", "retest"], 3),
    **dict.fromkeys(["delayed", "delayedpost", "followup", "retention"], 4),
}


def time_of(wave: str) -> int | None:
    """The place in time of a wave named by a word such as `Pre-test`. A series starts below 2."""
    word = squash(wave)
    return 1 if word == "test" else TIME_ORDER.get(word, TIME_ORDER.get(word.removesuffix("test")))


def is_about_keys(word: str) -> bool:
    return bool(
        word in KEY_HEADERS or ITEM_HEADER.fullmatch(word) or RESPONSE_HEADER.fullmatch(word)
    )


def describes_the_student(header: str) -> bool:
    word = squash(header)
    patterns = (CLASS_HEADER, ID_HEADER, POSSIBLE_ID_HEADER, NOT_AN_ITEM_HEADER)
    known = GROUP_HEADERS | WAVE_HEADERS | POSSIBLE_WAVE_HEADERS | VERSION_HEADERS
    return word in known or any(pattern.fullmatch(word) for pattern in patterns)
