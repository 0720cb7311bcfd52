"""What to tell a user whose file was not understood."""

from collections.abc import Sequence
from itertools import permutations

from analysis.study.key import Key
from analysis.study.propose.headers import families
from analysis.study.questions import Misread
from analysis.study.settings import Choices
from analysis.study.table import Table

WAYS = """\
State the layout in a study file, with whichever of these lines apply:
  table: {header_row: 3}                    the row of headers, or 0 if there is none
  table: {skip_rows: 2}                     rows below that which hold no answers
  table: {start: 21, width: 1}              where in a line the answers start, and how wide each is
  columns: {answer: "Response {item}"}      the pattern of the headers over the answers
  columns: {key: "Right answer {item}"}     the pattern of those over the key
  columns: {answer: "{item}_{option}"}      a column of 0 and 1 for each option
  columns: {item: task, response: given}    a row for each answer
  columns: {letters: [01, 02, 04, 08, 16]}  the codes that stand for the key's A to E
Or pass a DataFrame in Python:
  df = pd.read_csv("answers.csv", dtype=str, keep_default_na=False)
  df = ...  # a row for each student and a column for each item
  study = analysis.load_study(df, key="key.csv")"""


def explained(error: Misread, table: Table, key: Key) -> Misread:
    """With the rows as they were read, and ways on.

    These are notes, which the terminal shows and `str(error)` leaves out, since rows name students.
    """
    if key and table.unsplit:
        error = _at_fixed_positions(table.source, table.unsplit, len(key)) or error
    ways = _a_column_for_each_option(table, key) if key else _key_beside_the_answers(table)
    error.choices = ways | error.choices
    shown = table.head(3).to_string(max_cols=10, max_colwidth=24)
    error.add_note(f"\nThe first rows were read like this:\n{shown}\n\n{WAYS}")
    return error


def _a_column_for_each_option(table: Table, key: Key) -> Choices:
    return {
        f"There is a column for each option, as in ITEM{mark}A": {
            "columns": {"answer": f"{{item}}{mark}{{option}}"}
        }
        for mark in "_-. "
        for item, answer in key.first.items()
        if item + mark + answer in table.headers
    }


def _key_beside_the_answers(table: Table) -> Choices:
    """In any language, a key's column holds only some of the texts that its answers' column has."""
    texts = {
        pattern: first.column.counts.keys()
        for pattern, (first, *_) in families(table, []).items()
        if first.item.isdigit()
    }
    return {
        f"The answers are under '{answer}', and the key is under '{right}'": {
            "columns": {"answer": answer, "key": right}
        }
        for answer, right in permutations(texts, 2)
        if texts[right] < texts[answer]
    }


def _at_fixed_positions(source: str, lines: Sequence[str], items: int) -> Misread | None:
    """The settings for lines that end in a run of characters long enough to be the answers."""
    last = [line.rstrip() for line in lines[len(lines) // 2 :]]
    if not (width := max(len(line.rpartition(" ")[2]) for line in last) // items):
        return None
    end = max(map(len, last))
    # The students' lines start where two long lines follow each other.
    full = "".join("x" if len(line) > end - items * width / 2 else " " for line in lines)
    place = {
        "skip_rows": max(full.find("xx"), 0),
        "start": max(end - items * width, 0) + 1,
        "width": width,
    }
    return Misread(
        f"{source}: the lines have no separators, and the key's items were not found.",
        {"The answers are the last characters of each line": {"table": place}},
        likely=True,
    )
