"""The app's templates, which write every value as text."""

import re
import shlex
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from analysis.meaning.reasons import WORDS
from analysis.study.key import other_keys
from analysis.study.preview import ROLES
from analysis.study.questions import NoKey


def without_settings(message: str) -> str:
    """A message's first sentence, and those others that name no flag or setting."""
    first, *others = re.split(r"(?<=[.?]) (?=[A-Z])", message)
    return " ".join([first, *(one for one in others if not re.search("`| --|the study", one))])


_TEMPLATES = Environment(
    loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, auto_reload=False
)
_TEMPLATES.filters |= {"without_settings": without_settings, "for_shell": shlex.quote}
_TEMPLATES.globals |= {"other_keys": other_keys, "ROLES": ROLES, "WORDS": WORDS}
_TEMPLATES.tests["about_a_missing_key"] = lambda question: isinstance(question, NoKey)
_TEMPLATES.tests["known"] = lambda value: isinstance(value, list) or pd.notna(value)


def macros(template: str) -> Any:
    return _TEMPLATES.get_template(f"{template}.html").module
