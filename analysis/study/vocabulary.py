"""Words by which columns, rows and waves are recognised, as `labels.squash` spells them."""

import re

from analysis.study.labels import squash

ITEM_HEADERS = {"item", "items", "itemid", "itemname", "question", "questionid", "questionnumber"}
KEY_HEADERS = {"key", "answerkey", "correctanswer", "correctresponse", "rightanswer", "correct"}
RESPONSE_HEADERS = {"response", "resp", "answer", "choice", "studentresponse", "studentanswer"}
VERSION_HEADERS = {"keyversion", "version", "testversion", "examversion", "testform"}
GROUP_HEADERS = {"group", "gender", "sex", "class", "section", "school", "major", "cohort"}
WAVE_HEADERS = {"wave", "timepoint", "occasion", "prepost", "administration"}
POSSIBLE_WAVE_HEADERS = {"time", "test", "phase", "session", "round", "stage", "when"}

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

KEY_ROW_LABELS = {"key", "answer key"}
SUMMARY_ROW_LABELS = {"overall average", "average", "mean", "total", "totals", "sum"}
NO_VALUE = {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "-", "--", ".", "?", "*"}
UNKNOWN_GROUPS = NO_VALUE | {
    "blank",
    "declined",
    "missing",
    "no answer",
    "not reported",
    "not specified",
    "not stated",
    "prefer not to answer",
    "prefer not to say",
    "unknown",
    "unspecified",
}

TIME_ORDER = {
    **dict.fromkeys(["pre", "before", "baseline", "initial", "start"], 0),
    **dict.fromkeys(["mid", "midterm"], 1),
    **dict.fromkeys(["post", "after", "final", "end"], 2),
    **dict.fromkeys(["delayed", "delayedpost", "followup", "retention"], 3),
}


def time_of(wave: str) -> int | None:
    """The place in time of a wave named by a word such as `Pre-test`."""
    return TIME_ORDER.get(squash(wave).removesuffix("test"))


def describes_the_student(header: str) -> bool:
    word = squash(header)
    patterns = (CLASS_HEADER, ID_HEADER, POSSIBLE_ID_HEADER, NOT_AN_ITEM_HEADER)
    known = GROUP_HEADERS | WAVE_HEADERS | POSSIBLE_WAVE_HEADERS | VERSION_HEADERS
    return word in known or any(pattern.fullmatch(word) for pattern in patterns)
