"""Settings, reading files and cleaning: everything between a user's files and a `Study`."""

from analysis.study.data import Cleaning, Item, Study
from analysis.study.load import as_study, load_study
from analysis.study.settings import Settings
from analysis.study.starter import write_study_file
from analysis.study.study_file import read_settings

__all__ = [
    "Cleaning",
    "Item",
    "Settings",
    "Study",
    "as_study",
    "load_study",
    "read_settings",
    "write_study_file",
]
