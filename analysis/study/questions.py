"""What the reader cannot settle alone, as questions whose answers are settings."""

import yaml

from analysis.errors import InputError
from analysis.study.settings import Choices, Proposal


class Question(InputError):
    """Something to ask the user, with the `choices` that would answer it.

    Raised, it stops the reading, and its message lists the choices. `distractors init` takes the
    first choice of a question that has a `likely` one, and marks it for checking.
    """

    def __init__(self, text: str, choices: Choices | None = None, likely: bool = False) -> None:
        super().__init__(text)
        self.text, self.choices, self.likely = text, choices or {}, likely

    def __str__(self) -> str:
        return self.text + "".join(
            f"\n  {label}: put `{_one_line(settings)}` in the study."
            for label, settings in self.choices.items()
        )


class Misread(Question):
    """The file's layout was not understood, so the user is shown how it was read."""


class NoKey(Misread):
    """No key was given, and the responses hold none."""


def _one_line(settings: Proposal) -> str:
    text = yaml.safe_dump(
        settings, default_flow_style=True, allow_unicode=True, sort_keys=False, width=10**6
    )
    return text.strip()[1:-1]
