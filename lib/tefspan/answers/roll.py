"""A class: each answer with its student and the teacher's mark, and how her later marks find their answers."""

import logging
import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from math import isnan, nan

import pandas as pd

from tefspan.answers.exports import LONG, Cell, Export, as_number
from tefspan.answers.levels import level_key, level_values
from tefspan.answers.students import Attempt, grouped
from tefspan.errors import InputError, Mistakes, listed
from tefspan.files.table import Table, means_nothing, plain_text, unguarded, with_columns
from tefspan.ruspan.questions import Answer, Question

WHY = "why"  # the column that makes a sheet one of answers under review, which are no random draw
OUR_COLUMNS = re.compile(r"prediction|confidence|flag|final_score|scored_by|p_.+")
LOG = logging.getLogger("tefspan")
_ROUNDING = 0.0051  # exports round to two places
_UNMARKED = re.compile(r"(?:requires|needs) grading|not (?:yet )?graded|ungraded|.*bewert.*", re.IGNORECASE)


class Worth:
    """The `points` of a question's levels, for marked and unmarked answers alike. Its file may state their top."""

    def __init__(self, question: Question, out_of: float) -> None:
        values = level_values(question)
        self.is_stated = out_of > 0
        self.scale = out_of / values[-1] if self.is_stated and values[-1] > 0 else 1.0
        self.points = {
            level: value * self.scale for level, value in zip(question.levels, values, strict=True)
        }
        self.out_of = values[-1] * self.scale
        self.lowest = next(iter(question.levels))
        self.has_names = list(question.levels) != [f"{each:g}" for each in values]
        self.goes_by_names = self.has_names and not self.is_stated
        self.read = cache(self._read)

    def _read(self, cell: str | None) -> tuple[str, float]:
        """A mark's level, and its points. One between two levels has only points."""
        cell = unguarded(cell or "").strip()
        points = as_number(cell)
        if isnan(points) or not self.is_stated:
            for level in self.points:
                if level.casefold() == level_key(cell).casefold():
                    return level, self.points[level]
        if means_nothing(cell) or _UNMARKED.fullmatch(cell):
            return "", nan
        if self.goes_by_names or not min(0, *self.points.values()) <= points <= self.out_of + _ROUNDING:
            as_points = "said to be points" if self.goes_by_names else f"a mark out of {self.out_of:g}"
            raise InputError(
                f"the score {cell!r} is neither a level ({listed(self.points)}) nor {as_points}. "
                "To say what marks are out of, put it after their header, as in `score /10`."
            )
        nearest = min(self.points, key=lambda level: abs(self.points[level] - points))
        return nearest if abs(self.points[nearest] - points) < _ROUNDING else "", points


@dataclass(kw_only=True, eq=False)
class Response(Cell):
    """An answer to a question of the rubrics. A person's mark is in `points`, and in `level` if it is one."""

    attempt: Attempt
    text: str  # on one line, and empty if the question was not asked
    worth: Worth
    level: str = ""
    points: float = nan
    is_reviewed: bool = False

    @property
    def is_marked(self) -> bool:
        return not isnan(self.points)


@dataclass(frozen=True)
class Roll:
    """`others` answer the questions outside the rubrics. `attempt_at` has one for each row of the file."""

    export: Export
    questions: dict[str, Question]
    responses: list[Response]
    others: list[Cell]
    attempt_at: list[Attempt]

    @cached_property
    def answers(self) -> list[Answer]:
        return [Answer(each.question_id, each.text, each.level or None) for each in self.responses]

    @cached_property
    def by_question(self) -> dict[str, list[Response]]:
        return grouped(self.responses, lambda each: each.question_id)

    @cached_property
    def attempts(self) -> list[Attempt]:
        return list(dict.fromkeys(each.attempt for each in self.responses))

    @cached_property
    def finished(self) -> set[Attempt]:
        return {each.attempt for each in self.responses if each.is_asked}

    @cached_property
    def rows(self) -> pd.DataFrame:
        """What the outputs show of each answer. `line` is the place of its attempt."""
        rows = [
            (
                each.attempt.label,
                each.question_id,
                each.text,
                each.attempt.place,
                each.is_asked,
                each.worth.out_of,
            )
            for each in self.responses
        ]
        return pd.DataFrame(rows, columns=["student", "question_id", "answer", "line", "is_asked", "out_of"])

    @cached_property
    def table(self) -> Table:
        """The user's own columns, with a row for each answer."""
        export = self.export
        frame = export.table.frame.iloc[[each.place for each in self.responses]]
        if export.system != LONG:
            cells = [(each.question_id, each.answer, each.mark or "") for each in self.responses]
            added = pd.DataFrame(cells, columns=["question_id", "answer", "score"])
            frame = with_columns(frame.iloc[:, export.left_alone], added).set_axis(frame.index)
        elif "scored_by" in export.keys:  # an output that comes back is scored afresh
            first = export.keys.index("prediction") if "prediction" in export.keys else 0
            is_ours = [at >= first and bool(OUR_COLUMNS.fullmatch(key)) for at, key in enumerate(export.keys)]
            frame = frame.loc[:, [not each for each in is_ours]]
        return Table(frame, export.table.name)

    def marks_in(self, cells: Sequence[str | None]) -> list[tuple[str, float]]:
        """The level and the points of each of these marks, which has one for each answer."""
        marks = []
        mistakes = Mistakes()
        for each, cell in zip(self.responses, cells, strict=True):
            try:
                marks.append(each.worth.read(cell))
            except InputError as error:
                mistakes.add(f"{self.export.where(each.place)}: for {each.question_id!r}, {error}")
        mistakes.check()
        return marks

    def second_marks(self, name: str) -> list[tuple[str, float]]:
        if len(self.by_question) > 1 and not self.export.is_long:
            raise self.export.stop(
                f"{name!r} cannot be the second mark of several questions. Add it to the --out table, and score that."
            )
        return self.marks_in(list(self.table.required(name)))

    def refuse_repeats(self, remedy: str) -> None:
        asked = [each for each in self.responses if each.is_asked]
        for _, *again in grouped(asked, lambda each: (each.attempt, each.question_id)).values():
            for each in again:
                cause = f"{each.attempt.label} has a second answer to {each.question_id!r}."
                raise self.export.stop(f"{cause} {remedy}", each.place)


def take_edited_finals(roll: Roll) -> None:
    """In an output that comes back, a `final_score` that is not the scorer's is a person's mark."""
    export = roll.export
    last = {key: at for at, key in enumerate(export.keys)}
    predictions, finals, sources = (
        export.column(last[key]) for key in ("prediction", "final_score", "scored_by")
    )
    rows = zip(roll.responses, predictions, roll.marks_in(finals), sources, strict=True)
    for each, prediction, (level, points), source in rows:
        levels = each.worth.points
        lowest = 0 if source == "export" else levels[each.worth.lowest]
        given = levels.get(level_key(prediction), lowest) if source == "model" else lowest
        is_hers = not isnan(points) and (source == "person" or abs(points - given) > _ROUNDING)
        if is_hers and abs(points - each.points) > _ROUNDING:
            raise export.stop("`score` and `final_score` differ. Keep one.", each.place)
        each.is_reviewed = is_hers and not each.is_marked
        if each.is_reviewed:
            each.level, each.points = level, points
        each.is_asked = bool(source or each.text)
        each.may_be_unread = source == "export" and not each.is_marked


def take_sheets(roll: Roll, sheets: list[Roll]) -> None:
    """A mark on a sheet goes to its student's answer or to nobody, and takes the place of one in the table."""
    by_text = grouped(roll.responses, _as_compared)
    known = {word for each in roll.attempts for word in each.known_as}
    given: dict[Response, tuple[float, str]] = {}
    mistakes = Mistakes()
    for sheet in sheets:
        table = sheet.export.table
        table.required("score")
        _check_sheet(sheet)
        strays = []
        for mark in filter(lambda each: each.is_marked, sheet.responses):
            where = sheet.export.where(mark.place)
            value = mark.points / mark.worth.scale
            with mistakes.collect():
                found = _whose(roll, mark, by_text.get(_as_compared(mark), []), known, where)
                strays += [] if found else [table.rows[mark.place]]
                for each in found:
                    earlier, there = given.setdefault(each, (value, where))
                    if abs(earlier - value) > 0.01:
                        raise InputError(f"{where}: this answer has another mark in {there}. Keep one.")
                    points = value * each.worth.scale
                    is_copied = sheet.export.is_output and not mark.is_reviewed  # from an earlier export
                    if is_copied and abs(points - each.points) > 0.01:
                        cause = f"this answer has another mark in {roll.export.where(each.place)}"
                        raise InputError(f"{where}: {cause}. Delete this row, or empty that mark.")
                    if there == where:
                        each.level, each.points = mark.level, points
                        each.is_reviewed, each.may_be_unread = mark.is_reviewed, False
        if strays:
            cause = f"{roll.export.table.name} has no such student"
            warnings.warn(f"{table.where(listed(strays))}: left out, since {cause}.", stacklevel=3)
    mistakes.check()


def _check_sheet(sheet: Roll) -> None:
    export = sheet.export
    if "final_score" in export.keys and not export.is_output:
        raise export.stop(
            "`final_score` is read only beside `prediction` and `scored_by`. Restore them, or drop it."
        )
    shown = export.column(export.find("rubric"))
    for each in filter(lambda each: each.is_marked, sheet.responses):
        count = len(re.findall(r"(?m)^.+: ", shown[each.place]))
        if count > 1 and count != len(each.worth.points):
            raise export.stop(
                f"this was marked on {count} levels, and the rubric of {each.question_id!r} now has "
                f"{len(each.worth.points)}. Mark that question's rows again, and empty their `rubric`.",
                each.place,
            )


def _whose(roll: Roll, mark: Response, alike: list[Response], known: set[str], where: str) -> list[Response]:
    """Of the answers that are `alike`, those of the student whom a sheet names, as in `Ada (7) (attempt 2)`."""
    named = mark.attempt
    label = named.name.casefold()
    words = {named.id.casefold(), named.number and f"attempt {named.number}"}
    while label not in known and (bracketed := re.fullmatch(r"(.*) \((.*)\)", label)):
        label = bracketed[1]
        words.add(bracketed[2])
    words.add(label)
    names = {word for word in words if not re.fullmatch(r"(row \d+)?", word)}
    found = [each for each in alike if names <= each.attempt.known_as]
    found = [each for each in found if f"row {each.attempt.row}" in words] or found
    if len({each.attempt.student for each in found if each.attempt.name or each.attempt.id}) > 1:
        raise InputError(f"{where}: several students gave this answer. Say whose it is, under `student`.")
    if names and names <= known and not found:
        for each in roll.by_question.get(mark.question_id, []):
            if names <= each.attempt.known_as:
                cause = f"her answer in {roll.export.where(each.place)} is another"
                raise InputError(f"{where}: {cause}. Copy that one here, or delete the row.")
    return found


def _as_compared(response: Response) -> tuple[str, str]:
    return response.question_id, "".join(plain_text(unguarded(response.text)).split()).casefold()
