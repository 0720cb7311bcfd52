"""Bytes to text."""

from pathlib import Path

from charset_normalizer import from_bytes

from analysis.errors import InputError

ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(
            f"{path}: cannot read this file ({error.strerror}). Check its name and folder."
        ) from None


def read_text(path: Path) -> str:
    # Tables are mostly punctuation, which the default threshold takes for a wrong encoding.
    match = from_bytes(read_bytes(path), cp_isolation=ENCODINGS, threshold=10.0).best()
    text = "\0" if match is None else str(match)
    if "\0" in text:
        raise InputError(f"{path}: this is not a text file. Save it as CSV (UTF-8) or as .xlsx.")
    if not text or text.isspace():
        raise InputError(f"{path}: the file is empty. Check that it was saved or exported whole.")
    return text
