"""A class's answers, long or wide, and the gradebook that goes back to the teacher."""

import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from tefspan.answers.question_names import QuestionNames
from tefspan.answers.rubrics import id_key
from tefspan.answers.wide import to_long
from tefspan.errors import listed
from tefspan.files.columns import MissingColumnError, cells_at, header_key
from tefspan.files.tables import Table, TableSource, required, where, with_columns
from tefspan.ruspan.questions import Question, level_values

_LONG_HEADERS = ("question_id", "answer")
_NAME_HEADERS = ("student", "name", "student_name", "full_name", "your_name")
_NAME_PARTS = ("first_name", "given_name", "last_name", "surname", "family_name")
_ID_HEADERS = ("id", "student_id", "id_number", "sis_id", "email_address", "email", "username")


def read_class(
    source: Table,
    questions: Mapping[str, Question],
    columns: Mapping[str, str] | None = None,
    *,
    encoding: str | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """A row for each answer, from a table that has one or from a wide one with a row for each student.

    `columns` gives the file's own headers for our names, and in a wide table for question ids too. The rows
    that come from a wide table are indexed by their student's row, so that several share an index.
    """
    opened = TableSource(source, columns, encoding, sheet)
    try:
        return opened.with_names(_LONG_HEADERS)
    except MissingColumnError as error:
        not_long = error
    given_names = [*not_long.headers, *(columns or {})]
    if "question_id" in map(header_key, given_names):
        raise not_long
    names = QuestionNames(questions, columns or {})
    wide = opened.with_any(
        names.heads_answers,
        f"'question_id' and 'answer', or with the id ({listed(questions)}) or the text of a question",
    )
    long = to_long(wide, names)
    _warn_of_attempts(long)
    return long


def _warn_of_attempts(long: pd.DataFrame) -> None:
    ids = _first_filled(long[~long.index.duplicated()], _ID_HEADERS)
    repeats = ids[(ids != "") & ids.duplicated(keep=False)]
    if len(repeats):
        warnings.warn(
            f"{where(long)}, rows {listed(repeats.index)}: a student has more than one row. Each is scored "
            "as an attempt of its own.",
            stacklevel=3,
        )


def students(table: pd.DataFrame) -> pd.Series:
    """A readable name for each row's student, which no other student has."""
    if table.attrs.get("wide"):
        first_rows = table[~table.index.duplicated()]
        names = dict(zip(first_rows.index, _wide_students(first_rows), strict=True))
        return pd.Series([names[row] for row in table.index], table.index, dtype=object)
    given = _first_filled(table, ("student", "student_id", *_ID_HEADERS, *_NAME_HEADERS))
    names_in_order = [name or f"row {row}" for row, name in given.items()]
    return pd.Series(names_in_order, table.index, dtype=object)


def _wide_students(table: pd.DataFrame) -> list[str]:
    """The name or else the id; a namesake gains the id, and one who still stands twice gains the row."""
    ids = list(_first_filled(table, _ID_HEADERS))
    rows = [f"row {row}" for row in table.index]
    parts = [_first_filled(table, [header]) for header in _NAME_PARTS]
    joined_names = [" ".join(filter(None, words)) for words in zip(*parts, strict=True)]
    candidates = zip(_first_filled(table, _NAME_HEADERS), joined_names, ids, rows, strict=True)
    names = [next(filter(None, choices)) for choices in candidates]
    for details in (ids, rows):
        counts = Counter(names)
        for i, detail in enumerate(details):
            if counts[names[i]] > 1 and detail and detail != names[i]:
                names[i] = f"{names[i]} ({detail})"
    return names


def _first_filled(table: pd.DataFrame, headers: Sequence[str]) -> pd.Series:
    """Each row's cell in the first of these columns where it has one."""
    own_headers = table.attrs.get("columns", {})
    keys = [header_key(header) for header in table.columns]
    cells = [""] * len(table)
    for header in headers:
        key = header_key(own_headers.get(header, header))
        if key in keys:
            further_cells = cells_at(table, keys.index(key))
            cells = [
                cell or " ".join(further.split()) for cell, further in zip(cells, further_cells, strict=True)
            ]
    return pd.Series(cells, table.index, dtype=object)


def gradebook(
    table: pd.DataFrame,
    final_scores: Sequence[Any],
    needs_person: Sequence[bool],
    questions: Mapping[str, Question] | None = None,
) -> pd.DataFrame:
    """A row for each student: the columns that are not questions, each score, `total` and `needs_a_person`.

    Named levels stay names. With `questions` each counts in the total as its place, from 0; without, the total
    of a student who has one is empty.
    """
    ids = _spelt_alike(required(table, "question_id").str.strip(), questions or {})
    lines = _lines(table, ids)
    line_count = max(lines) + 1
    scores: dict[str, list[Any]] = {key: [None] * line_count for key in dict.fromkeys(ids)}
    totals = [0.0] * line_count
    waiting = [0] * line_count
    for line, key, score, needs in zip(lines, ids, final_scores, needs_person, strict=True):
        waiting[line] += bool(needs)
        if not pd.isna(score) and score != "":
            scores[key][line] = score
            totals[line] += _points(score, (questions or {}).get(key))
    marks = pd.DataFrame(scores).convert_dtypes()
    sums = pd.DataFrame({"total": totals, "needs_a_person": waiting}).convert_dtypes()
    return with_columns(_student_columns(table, lines), marks, sums)


def _spelt_alike(ids: pd.Series, questions: Mapping[str, Question]) -> list[str]:
    """`Q1` and `q1` are one question, unless the rubrics have both."""
    spellings = {id_key(key): key for key in questions}
    return [key if key in questions else spellings.setdefault(id_key(key), key) for key in ids]


def _lines(table: pd.DataFrame, ids: list[str]) -> list[int]:
    """Each answer's line of the gradebook. A student's second answer to a question goes on a second line."""
    answers_seen: Counter[tuple[str, str]] = Counter()
    line_of: dict[tuple[str, int], int] = {}
    lines = []
    for student, key in zip(students(table), ids, strict=True):
        answers_seen[student, key] += 1
        attempt = (student, answers_seen[student, key])
        lines.append(line_of.setdefault(attempt, len(line_of)))
    return lines


def _points(score: Any, question: Question | None) -> float:
    if question and score in question.levels:
        return level_values(question)[list(question.levels).index(score)]
    return float("nan") if isinstance(score, str) else float(score)


def _student_columns(table: pd.DataFrame, lines: list[int]) -> pd.DataFrame:
    """The columns that tell of a student and not of one answer, on each line's first row."""
    own_headers = table.attrs.get("columns", {})
    of_answers = {header_key(own_headers.get(name, name)) for name in (*_LONG_HEADERS, "score")}
    kept_positions = []
    for position, header in enumerate(table.columns):
        distinct_pairs = set(zip(lines, cells_at(table, position), strict=True))
        if header_key(header) not in of_answers and len(distinct_pairs) == max(lines) + 1:
            kept_positions.append(position)
    is_first = ~pd.Index(lines).duplicated()
    kept = table.iloc[is_first, kept_positions]
    is_named = (_first_filled(table, (*_NAME_HEADERS, *_NAME_PARTS, *_ID_HEADERS)) != "").any()
    if not is_named:
        kept = kept.copy()
        kept.insert(0, "student", list(students(table)[is_first]), allow_duplicates=True)
    return kept
