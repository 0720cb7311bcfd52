"""Settings, reading files and cleaning: everything between a user's files and a `Study`."""

from analysis.study.data import Cleaning, Item, Study
from analysis.study.load import as_study, load_study
from analysis.study.preview import Preview, preview
from analysis.study.questions import Question
from analysis.study.settings import Settings
from analysis.study.starter import save_study, write_study_file
from analysis.study.study_file import merged, read_settings

__all__ = [
    "Cleaning",
    "Item",
    "Preview",
    "Question",
    "Settings",
    "Study",
    "as_study",
    "load_study",
    "merged",
    "preview",
    "read_settings",
    "save_study",
    "write_study_file",
]
