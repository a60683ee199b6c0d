"""Read a class from its file and any sheets of marks, check it, and say what was read."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from math import isnan, nan

from tefspan.answers import exports
from tefspan.answers.exports import LONG, MAXIMUM, WIDE, Cell, Export, as_number, first_known, key_of
from tefspan.answers.levels import level_values
from tefspan.answers.roll import LOG, WHY, Response, Roll, Worth, take_edited_finals, take_sheets
from tefspan.answers.rubrics import RubricSource, read_rubrics
from tefspan.answers.students import Attempt, grouped, read_attempts, repeaters
from tefspan.answers.systems import read_export
from tefspan.errors import counted, listed
from tefspan.files.table import TableSource, as_list
from tefspan.ruspan.questions import Question

Sheets = TableSource | Sequence[TableSource] | None
_SUMMARY = re.compile(rf"(?:\w+_)?(?:average|mean|median|total)|{MAXIMUM}")
_LETTER = re.compile(r"[^\W\d_]")
_PROSE = re.compile(r"(?:[^\W\d_]{2,}\W+){3}|[^\W\d_]{2,}[.!?。]$")
_FILE = re.compile(r"\.(?:pdf|docx?|xlsx|pptx|png|jpe?g|zip)$", re.IGNORECASE)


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
    roll = _roll_of(read_export(source, questions, columns or {}, encoding, sheet))
    if sheets := [_roll_of(read_export(each, questions, {})) for each in as_list(marks)]:
        take_sheets(roll, sheets)
    if limit:
        roll = _first_students(roll, limit)
    LOG.info(_account(roll))
    return roll


def _roll_of(export: Export) -> Roll:
    _check_questions(export)
    _refuse_scorers_marks(export)
    cells = export.cells if export.system == LONG else _without_summaries(export)
    places = {export.keys[at]: at for at in reversed(export.left_alone)}
    titles = [cell.title for cell in export.cells] if export.is_long else None
    attempts = read_attempts(export.table, places, titles, is_vouched=export.system not in (LONG, WIDE))
    if export.system in (exports.CANVAS, exports.GOOGLE_FORMS):
        _doubt_zeros(cells, export.questions)
    responses = _responses(export, [cell for cell in cells if cell.question_id], attempts)
    others = [cell for cell in cells if cell.is_asked and not cell.question_id]
    roll = Roll(export, export.questions, responses, others, attempts)
    if not export.is_long:
        roll.refuse_repeats("Rename one of its columns.")
    for each, mark in zip(responses, roll.marks_in([each.mark for each in responses]), strict=True):
        each.level, each.points = mark
        each.is_reviewed = WHY in export.keys
    if export.is_output:
        take_edited_finals(roll)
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


def _refuse_scorers_marks(export: Export) -> None:
    """As in the feedback, or in an output that has lost some columns."""
    has_sources = "scored_by" in export.keys and not export.is_output
    was_output = export.system == LONG and {"prediction", "final_score"} <= set(export.keys)
    has_lost_them = was_output and "scored_by" not in export.keys
    if has_lost_them or (has_sources and "model" in export.column(export.keys.index("scored_by"))):
        raise export.stop(
            "your marks cannot be told from the scorer's here. Change `final_score` in a whole --out table, and "
            "give that back with --marks."
        )


def _without_summaries(export: Export) -> list[Cell]:
    """A row of averages or of the points possible is no student. The latter says what marks are out of."""
    columns = [export.column(at) for at in export.left_alone]
    kept: list[Cell] = []
    maxima = {}
    for place, row in grouped(export.cells, lambda cell: cell.place).items():
        answers = "".join(cell.answer for cell in row)
        own_cells = [column[place] for column in columns]
        has_points = any(as_number(cell.mark) > 0 for cell in row if cell.has_column)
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


def _doubt_zeros(cells: list[Cell], questions: Mapping[str, Question]) -> None:
    """Canvas and Google Forms give 0 to an answer that nobody has read.

    Where some answer to a question has no mark at all, the file tells the two apart. Where none has points,
    nobody has begun. Otherwise each 0 may be unread, and a person must decide.
    """
    for own in grouped(cells, lambda cell: cell.title).values():
        tells_apart = any(cell.answer and isnan(as_number(cell.mark)) for cell in own)
        is_begun = any(as_number(cell.mark) > 0 for cell in own)
        if not own[0].question_id and not _needs_a_reader([cell.answer for cell in own], is_begun):
            continue
        # A blank without its 0 takes the lowest level, which on a scale from 1 would be a gift.
        blank_earns = bool(own[0].question_id) and level_values(questions[own[0].question_id])[0] != 0
        for cell in own:
            stands = tells_apart if cell.answer else blank_earns
            if as_number(cell.mark) == 0 and not stands:
                cell.mark = ""
                cell.may_be_unread = is_begun and bool(cell.answer)


def _needs_a_reader(answers: list[str], is_begun: bool) -> bool:
    """Whether these are essays or files, which no system marks by itself. A choice may be prose too, but recurs."""
    written = [answer for answer in answers if _PROSE.search(answer) or _FILE.search(answer)]
    if not is_begun:
        return bool(written)
    are_most = 2 * len(written) > sum(map(bool, answers))
    are_distinct = len(set(written)) == len(written)
    return are_most and are_distinct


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
    named = [own[0].worth for own in by_question.values() if own[0].worth.has_names]
    scales = [" < ".join(f"{level} ({points:g})" for level, points in each.points.items()) for each in named]
    counts = [
        counted(len({each.student for each in roll.attempts}), "student"),
        counted(len(by_question), "question"),
        counted(sum(each.text != "" for each in responses), "answer"),
        counted(sum(each.is_marked for each in responses), "mark"),
    ]
    notes = {
        f"Read {export.table.name} as {export.system}": counts,
        "Marks are out of": maxima,
        "Levels count as": scales,
        "Students with several attempts": repeaters(roll.attempts),
        "Not attempted": [each.label for each in roll.attempts if each not in roll.finished],
        "In the totals as the file marks them": [each.title for each in roll.others if each.mark is not None],
        "Totals wait for your marks in the file on": [each.title for each in roll.others if each.waits],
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
