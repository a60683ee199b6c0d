"""A class, read and checked: each answer with its student and the teacher's mark, from the file or a sheet."""

import logging
import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from math import isnan, nan

import pandas as pd

from tefspan.answers import exports
from tefspan.answers.exports import LONG, MAXIMUM, WIDE, Cell, Export, as_number, first_known, key_of
from tefspan.answers.rubrics import RubricSource, level_key, level_values, read_rubrics
from tefspan.answers.students import Attempt, grouped, read_attempts, repeaters
from tefspan.errors import InputError, Mistakes, counted, listed
from tefspan.files.table import (
    Table,
    TableSource,
    as_list,
    means_nothing,
    plain_text,
    unguarded,
    with_columns,
)
from tefspan.ruspan.questions import Answer, Question

Sheets = TableSource | Sequence[TableSource] | None
WHY = "why"  # the column that makes a sheet one of answers under review, which are no random draw
OUR_COLUMNS = re.compile(r"prediction|confidence|flag|final_score|scored_by|p_.+")
LOG = logging.getLogger("tefspan")
_ROUNDING = 0.0051  # exports round to two places
_SUMMARY = re.compile(rf"(?:\w+_)?(?:average|mean|median|total)|{MAXIMUM}")
_UNMARKED = re.compile(r"(?:requires|needs) grading|not (?:yet )?graded|ungraded|.*bewert.*", re.IGNORECASE)
_LETTER = re.compile(r"[^\W\d_]")
_PROSE = re.compile(r"(?:[^\W\d_]{2,}\W+){3}|[^\W\d_]{2,}[.!?。]$")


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
        self.goes_by_names = not self.is_stated and list(question.levels) != [f"{each:g}" for each in values]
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
            raise InputError(
                f"the score {cell!r} is neither a level ({listed(self.points)}) nor a mark out of {self.out_of:g}. "
                "If marks are out of another number, put it after their header, as in `score /10`."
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

    def refuse_repeats(self, remedy: str) -> None:
        asked = [each for each in self.responses if each.is_asked]
        for _, *again in grouped(asked, lambda each: (each.attempt, each.question_id)).values():
            for each in again:
                cause = f"{each.attempt.label} has a second answer to {each.question_id!r}."
                raise self.export.stop(f"{cause} {remedy}", each.place)


def read_roll(
    source: TableSource,
    rubrics: RubricSource,
    marks: Sheets = None,
    *,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    limit: int | None = None,
) -> Roll:
    """`limit` keeps the first students, as many as it takes to have so many answers."""
    questions = read_rubrics(rubrics)
    roll = _roll_of(Export(source, questions, columns or {}, encoding, sheet))
    if sheets := [_roll_of(Export(each, questions, {})) for each in as_list(marks)]:
        _take_sheets(roll, sheets)
    if limit:
        roll = _first_students(roll, limit)
    LOG.info(_account(roll))
    return roll


def _roll_of(export: Export) -> Roll:
    _check_questions(export)
    cells = export.cells if export.system == LONG else _without_summaries(export)
    is_long = export.system in (LONG, exports.BLACKBOARD_LONG)
    places = {export.keys[at]: at for at in reversed(export.left_alone)}
    titles = [cell.title for cell in export.cells] if is_long else None
    attempts = read_attempts(export.table, places, titles, is_vouched=export.system not in (LONG, WIDE))
    if export.system in (exports.CANVAS, exports.GOOGLE_FORMS):
        _doubt_zeros(cells)
    responses = _responses(export, [cell for cell in cells if cell.question_id], attempts)
    others = [cell for cell in cells if cell.is_asked and not cell.question_id]
    roll = Roll(export, export.questions, responses, others, attempts)
    if not is_long:
        roll.refuse_repeats("Rename one of its columns.")
    for each, mark in zip(responses, roll.marks_in([each.mark for each in responses]), strict=True):
        each.level, each.points = mark
        each.is_reviewed = WHY in export.keys
    if export.system == LONG and {"prediction", "final_score", "scored_by"} <= set(export.keys):
        _take_edited_finals(roll)
    return roll


def _check_questions(export: Export) -> None:
    """A question whose wording differs a little from the rubrics' must not drop out of the totals."""
    found = {cell.question_id for cell in export.cells}
    missing = listed(repr(key) for key in export.questions if key not in found)
    strangers = list(dict.fromkeys(cell.title for cell in export.cells if not cell.question_id))
    if not any(found):
        raise export.stop(
            f"it has no column `question_id`, and no question with the id or the text of {missing}. It has: "
            f"{listed(strangers or export.headers, most=40)}. Name each with --column ID=HEADER. Moodle's own "
            "headers are known in English and German."
        )
    for at in export.left_alone if export.system == WIDE else []:
        may_hold_answers = not re.search("name|student", export.keys[at])
        if "?" in export.headers[at] or (may_hold_answers and any(map(_PROSE.search, export.column(at)))):
            strangers.append(export.headers[at])
    if missing and strangers:
        raise export.stop(
            f"no question has the id or the text of {missing}, and the rubrics lack {listed(map(repr, strangers))}."
            " If they are the same, say so with --column ID=HEADER, where HEADER may be the question's text in "
            "this file. If not, give rubrics for this quiz's questions alone."
        )


def _without_summaries(export: Export) -> list[Cell]:
    """A row of averages or of the points possible is no student. The latter says what marks are out of."""
    columns = [export.column(at) for at in export.left_alone]
    kept: list[Cell] = []
    maxima = {}
    for place, row in grouped(export.cells, lambda cell: cell.place).items():
        answers = "".join(cell.answer for cell in row)
        own_cells = [column[place] for column in columns]
        has_points = any(as_number(cell.mark) > 0 for cell in row)
        has_only_marks = has_points and not answers
        keys = [] if _LETTER.search(answers) else map(key_of, own_cells[:2])
        summary = next(filter(_SUMMARY.fullmatch, keys), "")
        if summary and (summary != "max" or has_only_marks):  # Max may be a student
            if re.fullmatch(MAXIMUM, summary):
                maxima = {
                    cell.title: first_known(as_number(cell.mark), as_number(cell.answer)) for cell in row
                }
        elif has_only_marks and export.system == WIDE:
            raise export.stop(
                "this row has marks and no answers. If it is no student's, delete it, or call it `Average` or "
                "`Points possible`. If it is, write a note in place of an answer.",
                place,
            )
        elif answers or any(own_cells) or not columns:
            kept += row
    if not kept:
        raise export.stop("there are no students.")
    return [replace(cell, out_of=first_known(cell.out_of, maxima.get(cell.title, nan))) for cell in kept]


def _responses(export: Export, cells: list[Cell], attempts: list[Attempt]) -> list[Response]:
    stated = grouped((cell for cell in cells if cell.out_of > 0), lambda cell: cell.question_id)
    maxima = {key: {cell.out_of for cell in own} for key, own in stated.items()}
    worth_of = cache(lambda key, out_of: Worth(export.questions[key], out_of))
    responses = []
    for cell in cells:
        possible = {cell.out_of} if cell.out_of > 0 else maxima.get(cell.question_id, {0})
        if len(possible) > 1 and cell.is_asked:
            cause = f"the marks of {cell.question_id!r} are out of several numbers, and this row has none."
            raise export.stop(f"{cause} Use one.", cell.place)
        text = " ".join(cell.answer.split()) if cell.is_asked else ""
        worth = worth_of(cell.question_id, max(possible))
        responses.append(Response(**vars(cell), attempt=attempts[cell.place], text=text, worth=worth))
    return responses


def _doubt_zeros(cells: list[Cell]) -> None:
    """Canvas and Google Forms give 0 to an answer that nobody has read.

    Where some answer to a question has no mark at all, the file tells the two apart. Where none has points,
    nobody has begun. Otherwise each 0 may be unread, and a person must decide.
    """
    for own in grouped(cells, lambda cell: cell.title).values():
        tells_apart = any(cell.answer and isnan(as_number(cell.mark)) for cell in own)
        is_begun = any(as_number(cell.mark) > 0 for cell in own)
        if not own[0].question_id and (is_begun or not any(_PROSE.search(cell.answer) for cell in own)):
            continue  # outside the rubrics, only an untouched essay can be told from what the system marks itself
        for cell in own:
            if as_number(cell.mark) == 0 and not (tells_apart and cell.answer):
                cell.mark = ""
                cell.may_be_unread = is_begun and bool(cell.answer)


def _take_edited_finals(roll: Roll) -> None:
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


def _take_sheets(roll: Roll, sheets: list[Roll]) -> None:
    """A mark on a sheet goes to its student's answer or to nobody, and takes the place of one in the table."""
    by_text = grouped(roll.responses, _as_compared)
    known = {word for each in roll.attempts for word in each.known_as}
    given: dict[Response, tuple[float, str]] = {}
    mistakes = Mistakes()
    for sheet in sheets:
        table = sheet.export.table
        table.required("score")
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
                    if there == where:
                        each.level, each.points = mark.level, value * each.worth.scale
                        each.is_reviewed, each.may_be_unread = mark.is_reviewed, False
        if strays:
            cause = f"{roll.export.table.name} has no such student"
            warnings.warn(f"{table.where(listed(strays))}: left out, since {cause}.", stacklevel=3)
    mistakes.check()


def _whose(roll: Roll, mark: Response, alike: list[Response], known: set[str], where: str) -> list[Response]:
    """Of the answers that are `alike`, those of the student whom a sheet names, as in `Ada (7) (attempt 2)`."""
    named = mark.attempt
    label = named.name.casefold()
    words = {label} if label in known else set(re.split(r" \(|\) ?\(?", label))
    words |= {named.id.casefold(), named.number and f"attempt {named.number}"}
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


def _first_students(roll: Roll, limit: int) -> Roll:
    kept = set()
    for student, own in grouped(roll.responses, lambda each: each.attempt.student).items():
        if limit > 0:
            kept.add(student)
        limit -= len(own)
    return replace(roll, responses=[each for each in roll.responses if each.attempt.student in kept])


def _account(roll: Roll) -> str:
    export, responses, by_question = roll.export, roll.responses, roll.by_question
    maxima = [f"{key} {max(each.worth.out_of for each in own):g}" for key, own in by_question.items()]
    counts = [
        counted(len({each.student for each in roll.attempts}), "student"),
        counted(len(by_question), "question"),
        counted(sum(each.text != "" for each in responses), "answer"),
        counted(sum(each.is_marked for each in responses), "mark"),
    ]
    notes = {
        f"Read {export.table.name} as {export.system}": counts,
        "Marks are out of": maxima,
        "Students with several attempts": repeaters(roll.attempts),
        "Not attempted": [each.label for each in roll.attempts if each not in roll.finished],
        "In the totals as the file marks them": [each.title for each in roll.others if each.mark is not None],
        "Not in the totals, since the file has no marks for them": [
            each.title for each in roll.others if each.mark is None
        ],
        "In the rubrics, but not in the file": [key for key in roll.questions if key not in by_question],
        "Columns left alone": [export.headers[at] for at in export.left_alone],
    }
    lines = [f"{note}: {listed(dict.fromkeys(names))}." for note, names in notes.items() if names]
    if zeros := sum(each.may_be_unread for each in responses):
        lines.append(
            f"{counted(zeros, 'zero')} may stand for answers that nobody has read, so they go to you. To settle "
            "that, empty the marks of the unread answers in the file."
        )
    return "\n  ".join(lines)
