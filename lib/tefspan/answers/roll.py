"""A class's answers with their questions and the teacher's marks: all that a job reads, checked."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from tefspan.answers.quiz import read_class, students
from tefspan.answers.rubrics import RubricSource, read_answers, read_levels, read_rubrics
from tefspan.errors import InputError
from tefspan.files.arguments import as_list, group_names, match_rows
from tefspan.files.tables import Table, column, optional, read_table, required, unguarded, where
from tefspan.ruspan.questions import Answer, Question
from tefspan.storage import digest

Sheets = Table | Sequence[Table] | None
WHY = "why"  # the column that makes a sheet one of answers under review, which are no random draw
_OUR_COLUMNS = ("prediction", "confidence", "flag", "final_score", "scored_by")


@dataclass(frozen=True)
class Compared:
    """What a report sets beside the marks, for each answer: its subgroups, and a second rater's mark."""

    groups: dict[str, list[str]]
    second: Sequence[str | None]


@dataclass(frozen=True)
class Roll:
    """`table` has a row for each of `answers`. `reviewed` are the positions of those marked in a review."""

    table: pd.DataFrame
    questions: dict[str, Question]
    answers: list[Answer]
    reviewed: frozenset[int] = frozenset()

    def to_compare(self, group: str | Sequence[str] | None, second_score: str | None) -> Compared:
        groups = {name: group_names(self.table, name) for name in as_list(group)}
        if not second_score:
            return Compared(groups, [None] * len(self.answers))
        ids = [answer.question_id for answer in self.answers]
        return Compared(
            groups, read_levels(self.table, required(self.table, second_score), ids, self.questions)
        )


def read_roll(
    source: Table | Roll,
    rubrics: RubricSource,
    marks: Sheets = None,
    *,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    limit: int | None = None,
) -> Roll:
    if isinstance(source, Roll):
        return source
    questions = read_rubrics(rubrics)
    table = read_class(source, questions, columns, encoding=encoding, sheet=sheet)
    table, answers = read_answers(_without_our_columns(table), questions)
    roll = Roll(table, questions, answers)
    for each in as_list(marks):
        roll = _with_marks(roll, each)
    return replace(roll, table=table.iloc[:limit], answers=roll.answers[:limit])


def check_review(path: str | Path | None) -> None:
    """Refuse to write over a review sheet that a person has begun to fill in."""
    if not path or not Path(path).is_file():
        return
    try:
        marks = required(read_table(path, ["score"]), "score")
    except InputError:
        return  # it is no such sheet, or one with no rows
    if marks.str.strip().any():
        raise InputError(f"{path}: this sheet holds marks. Give it back with --marks, and name a new one.")


def fingerprint(answer: Answer) -> str:
    """The same for repeats of an answer. A scorer keeps it in place of the text."""
    return digest([answer.question_id, answer.text.casefold()])[:16]


def _without_our_columns(table: pd.DataFrame) -> pd.DataFrame:
    """An output that comes back with more marks in it is scored afresh."""
    headers = list(map(str, table.columns))
    if not set(_OUR_COLUMNS) <= set(headers):
        return table
    ours = range(headers.index("prediction"), headers.index("scored_by") + 1)
    kept = [
        i for i, name in enumerate(headers) if i not in ours or not name.startswith((*_OUR_COLUMNS, "p_"))
    ]
    return table.iloc[:, kept]


def _with_marks(roll: Roll, source: Table) -> Roll:
    """A mark on the sheet takes the place of one in the table."""
    sheet = read_table(source, ["question_id", "answer", "score"])
    _, marked = read_answers(sheet, roll.questions)
    found = match_rows(_keys(optional(sheet, "student"), marked), _keys(students(roll.table), roll.answers))
    answers = list(roll.answers)
    changed, lost = set(), []
    for position, mark in enumerate(marked):
        if mark.level is None:
            continue
        if position in found:
            answers[found[position]] = replace(answers[found[position]], level=mark.level)
            changed.add(found[position])
        else:
            lost.append(sheet.index[position])
    if lost:
        message = f"{where(sheet, lost[0])}: this answer is not in {where(roll.table)}."
        warnings.warn(f"{message} Marks left out for that reason: {len(lost)}.", stacklevel=2)
    reviewed = changed if column(sheet, WHY) is not None else set()
    return replace(roll, answers=answers, reviewed=roll.reviewed | reviewed)


def _keys(names: pd.Series, answers: Sequence[Answer]) -> list[tuple[object, ...]]:
    keys: list[tuple[object, ...]] = []
    for name, answer in zip(map(unguarded, names), answers, strict=True):
        said = (answer.question_id, unguarded(answer.text))
        keys.append(((name, *said), said))
    return keys
