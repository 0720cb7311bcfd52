"""Words for what the data cannot show, such as which column is an id."""

import re
from collections.abc import Callable

from analysis.study.labels import squash


def _any_of(*patterns: str) -> Callable[[str], bool]:
    """A test of a whole header, whatever its case, spaces and punctuation."""
    form = re.compile("|".join(patterns))
    return lambda header: bool(form.fullmatch(squash(header)))


is_item = _any_of("(q|item|question)(s|id|identifier|name|no|number)?")
is_key = _any_of("key|answerkey|correct|solution|(correct|right)(answer|response|option)")
is_response = _any_of("(student)?(response|resp|answer|choice|option)(value|text)?")
is_about_an_item = _any_of("(question|item)?(weight|points|type|category|topic|text)|mean|total")
is_version = _any_of("(key|test|exam)?version|testform(code)?")
may_be_version = _any_of("(test|exam|question)?(form|booklet|variant|set|paper)(code|id|no)?")
is_attempt = _any_of(
    "attempt(s|no|number|start|end)?|orderofsubmission.*",
    "timestamp|date|(start|completion|submission|recorded)(date|time)|started(on)?|submitted(at)?",
)
is_wave = _any_of("wave|timepoint|occasion|prepost|administration")
may_be_wave = _any_of("time|test|phase|session|round|stage|when")
is_class = _any_of(
    "(class|classroom|(class|course|lab)?section|school|(test)?cent(er|re)|teacher|instructor)"
    "(id|no|number|code|name)?"
)
is_id = _any_of(
    "(student|respondent|participant|person|examinee|candidate|pupil|learner)(id|no|number|code)?",
    "(subject|user|anon|anonymous|external|zipgrade|orgdefined|sis|s|p)?id|idnumber",
)
# Two students can share a name, so these only ever link waves.
may_be_id = _any_of("(student|full|user)?name|email(address)?|subject|user|code")
is_name = _any_of(
    "(student|full|first|last|given|family|sur|fore|vor|nach)?name|(pré)?nom|nombre|apellidos?"
)
is_email = _any_of("(student)?email(add?resse?)?")
is_total = _any_of(
    "(total|raw|overall|earned)(score|points|marks)|score|total|sc0|grade\\d+|(num|number|n)correct"
)
may_mark_previews = _any_of("status|responsetype|distributionchannel|(user|student)?name")
is_other_detail = _any_of(
    "(first|last|given|family|sur)name|group|gender|sex|major|cohort|age|date|timestamp",
    "(total|raw)?(score|points|marks)|total|sum|grade|percent(age|correct)?|(num|number|n)correct",
    "comments?|notes?",
)

# Found anywhere in a pattern such as `Question {item} Correct Response`.
KEY_PATTERN = re.compile(r"key|solution|(correct|right).?(answer|response|option)", re.IGNORECASE)
ANSWER_PATTERN = re.compile(r"stu|response|answer|option", re.IGNORECASE)
SCORE_PATTERN = re.compile(r"score|points|mark|correct|check", re.IGNORECASE)
QUESTION_PATTERN = re.compile(r"question ?(text)? ?\{item\}", re.IGNORECASE)

# Qualtrics' previews and test responses, and the dummy students of Blackboard and Canvas.
PREVIEW = re.compile(r"preview|Survey (Preview|Test)|.*_previewuser|Test Student|Student, Test")

SCORES = ({"0", "1"}, {"false", "true"}, {"incorrect", "correct"}, {"wrong", "right"})
KEY_ROW_LABELS = ["key", "answer key", "correct answer", "correct answers", "right answer"]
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
PRE, TEST, MID, POST, DELAYED = range(1, 6)  # a plain `test` comes before its retest
TIME_ORDER = {
    **dict.fromkeys(["pre", "before", "baseline", "initial", "start"], PRE),
    **dict.fromkeys(["mid", "midterm"], MID),
    **dict.fromkeys(["post", "after", "final", "end", "retest"], POST),
    **dict.fromkeys(["delayed", "delayedpost", "followup", "retention"], DELAYED),
}


def time_of(wave: str) -> int:
    """The place in time of a wave named by a word such as `Pre-test`, and 0 for any other name."""
    word = squash(wave)
    return (
        TEST
        if word == "test"
        else TIME_ORDER.get(word) or TIME_ORDER.get(word.removesuffix("test"), 0)
    )


def is_about_keys(header: str) -> bool:
    return is_item(header) or is_key(header) or is_response(header)


def describes_the_student(header: str) -> bool:
    tests = (is_id, may_be_id, is_wave, may_be_wave, is_class, is_version, is_other_detail)
    return any(test(header) for test in tests)
