"""Where each system's export holds its questions, answers and marks. It is known by its own headers.

Nothing is guessed: a file that can be read in two ways stops the job. book/manual/marks.md lists those cases.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import islice, pairwise
from math import isnan

from tefspan.answers.exports import (
    BLACKBOARD_LONG,
    CANVAS,
    GOOGLE_FORMS,
    LONG,
    MARK,
    MAXIMUM,
    MOODLE,
    NEW_QUIZZES,
    NUMBER,
    OF_STUDENTS,
    OUT_OF,
    RESPONSE,
    WIDE,
    WORTH,
    Cell,
    Export,
    as_number,
    first_known,
    key_of,
    stated_in,
    whole_key,
)
from tefspan.answers.levels import level_values
from tefspan.answers.students import WHO, grouped
from tefspan.errors import Mistakes, listed, unknown
from tefspan.files.table import TableSource, means_nothing
from tefspan.ruspan.questions import Question

_CANVAS_QUESTION = re.compile(r"(\d+):\s+(.*)", re.DOTALL)


def read_export(
    source: TableSource,
    questions: dict[str, Question],
    columns: Mapping[str, str],
    encoding: str | None = None,
    sheet: str | None = None,
) -> Export:
    file = Export(source, questions, columns, encoding, sheet)
    file.system, cells = _read(file)
    file.cells = sorted(cells, key=lambda cell: cell.place)
    return file


def _read(file: Export) -> tuple[str, Iterable[Cell]]:
    """The system that these headers are of, and what its reader finds."""
    keys = set(file.keys)
    if {"itemid", "earnedpoints"} <= keys:
        return NEW_QUIZZES, _new_quizzes(file)
    if {"manual_score", "possible_points"} <= keys:
        return BLACKBOARD_LONG, _blackboard(file)
    if {"manual_score_1", "possible_points_1"} <= keys:
        return "a Blackboard export", _blackboard(file)
    if "question_id" in keys or ("answer" in keys and not file.question_id(*file.headers)):
        return LONG, _long(file)
    if any(re.fullmatch(rf"{RESPONSE}\d+", key) for key in keys):
        return MOODLE, _moodle(file)
    neighbours = pairwise(file.headers)
    if any(_CANVAS_QUESTION.fullmatch(left) and as_number(right) >= 0 for left, right in neighbours):
        return CANVAS, _canvas(file)
    is_google = any(header.casefold().endswith("[score]") for header in file.headers)
    return GOOGLE_FORMS if is_google else WIDE, _wide(file)


def _long(file: Export) -> list[Cell]:
    for name in ("question_id", "answer"):
        if file.find(name) is None:
            headers = listed(file.headers, most=40)
            raise file.stop(f"no column {name!r}. It has: {headers}. Name it with --column {name}=HEADER.")
    titles = file.take(file.find("question_id"))
    cells = file.take_question(titles, file.find("answer"), file.find("score"), file.find(MAXIMUM))
    mistakes = Mistakes()
    for title in islice({cell.title: None for cell in cells if not cell.question_id}, 20):
        where = file.where(titles.index(title))
        mistakes.add(unknown("question id", title, file.questions, where))
    mistakes.check()
    has_marks = "score" in file.keys or "scored_by" in file.keys
    _refuse_loose_numbers(file, "" if has_marks else "score", "out_of", [])
    return cells


def _wide(file: Export) -> Iterator[Cell]:
    """Also Google Forms, whose marks are headed `<question> [Score]`."""
    ids = file.questions_by_column()
    asked = [at for at, key in enumerate(ids) if key]
    marks = _named_after(file, ids, MARK)
    if not marks.keys() & asked:
        marks |= _following(file, asked, f"{MARK}?")
    maxima = _following(file, asked, MAXIMUM) | _named_after(file, ids, MAXIMUM)
    comments = _named_after(file, ids, "feedback")
    for at in sorted({*asked, *marks}):
        if file.keys[at] in WHO and not ids[at]:  # a form gives even the student's name a column of points
            continue
        cells = file.take_headed(at, marks.get(at), maxima.get(at))
        file.take(comments.get(at))
        worth = stated_in(file.headers[at], WORTH)
        for cell in cells:
            cell.question_id = ids[at]
            cell.out_of = first_known(cell.out_of, worth)
        if ids[at] or any(cell.out_of != 0 for cell in cells):
            yield from cells
        else:  # it asks for her class, say, and scores that out of 0
            file.taken.remove(at)
    unmarked = [at for at in asked if at not in marks]
    for at, key in enumerate(file.keys):
        # The marks of a question that is not shown. Those of `q1a` are within those of `q1`.
        numbered = re.fullmatch(rf"((?:q|question|item|task)_?\d+)([a-z]?)(_{MARK})", key)
        is_a_part = numbered and numbered[2] and numbered[1] + numbered[3] in file.keys
        if numbered and not is_a_part and at not in file.taken and not unmarked:
            cells = file.take_question([file.headers[at]] * len(file.table), None, at, None)
            yield from (replace(cell, has_column=False) for cell in cells)
    if asked:
        name = ids[(unmarked or asked)[0]]
        _refuse_loose_numbers(file, f"{name} score" if unmarked else "", f"{name} max", unmarked)


def _named_after(file: Export, ids: list[str], word: str) -> dict[int, int]:
    """From a column to the one headed `<its header or its question's id> <word>`, in either order."""
    places = {}
    for at, key in enumerate(ids):
        names = {file.keys[at], whole_key(file.headers[at]), key_of(key)}
        stems = "|".join(map(re.escape, names - {"", "total", "max"}))
        if stems and (found := file.find(f"(?:{stems})_{word}|{word}_(?:{stems})")) is not None:
            places[at] = found
    for place, owners in grouped(places, places.__getitem__).items():
        if len(owners) > 1:
            headers = listed(repr(file.headers[at]) for at in owners)
            cause = f"{file.headers[place]!r} may belong to any of {headers}."
            raise file.stop(f"{cause} Rename them, so that each question's column is headed by its own id.")
    return places


def _following(file: Export, asked: list[int], header: str) -> dict[int, int]:
    """Columns with a bare header such as `Score`, if one follows each question, and none stands elsewhere."""
    bare = {at for at, key in enumerate(file.keys) if re.fullmatch(header, key)}
    of_numbers = {at for at, key in enumerate(file.keys) if re.fullmatch(f"(?:.+_)?{MARK}|{MAXIMUM}", key)}
    places = {at: at + 2 if at + 1 in of_numbers - bare else at + 1 for at in asked}
    filled = {at for at in bare if any(file.column(at))}
    return places if filled <= set(places.values()) <= bare else {}


def _refuse_loose_numbers(file: Export, marks: str, maxima: str, unmarked: list[int]) -> None:
    """A teacher's marks and maxima must not be passed over, nor given to a question by chance.

    `marks` and `maxima` are the names that such a column could be given, if any.
    """
    for at, key in enumerate(file.keys):
        if at in file.taken or key in OF_STUDENTS or re.search("total|second|input_|skip|time|date", key):
            continue
        if re.search(r"(?<![a-z])(?:max|maximum|possible|out_of)(?![a-z])", key):
            name = maxima
        elif marks and (re.search(rf"(?<![a-z]){MARK}(?![a-z])|^$", key) or at - 1 in unmarked):
            name = marks
        else:
            continue
        filled = [cell for cell in file.column(at) if not means_nothing(OUT_OF.sub("", cell))]
        numbers = [cell for cell in filled if re.fullmatch(rf"{NUMBER}(?: ?/ ?{NUMBER})?", cell)]
        if numbers and 2 * len(numbers) >= len(filled):
            raise file.stop(
                f"it is unclear what the numbers in column {at + 1}, {file.headers[at]!r}, belong to. Say so, as "
                f'in --column "{name}=#{at + 1}", or leave them alone with --column "skip{at + 1}=#{at + 1}".'
            )


def _canvas(file: Export) -> Iterator[Cell]:
    """`4101: <question>`, then its marks under the points possible. Both cells are empty if it was not shown."""
    for at, (header, points) in enumerate(pairwise(file.headers)):
        if numbered := _CANVAS_QUESTION.fullmatch(header):
            number, text = numbered.groups()
            canvas_id = number if len(number) > 2 else ""  # a short one is only a place in the quiz
            for cell in file.take_headed(at, at + 1, None, text, canvas_id):
                cell.strip_markup()
                cell.out_of = first_known(cell.out_of, as_number(points))
                cell.is_asked = bool(cell.answer or cell.mark)
                yield cell


def _new_quizzes(file: Export) -> list[Cell]:
    """`ItemID, ItemType, <question>, EarnedPoints, Status`. Only the whole quiz has its points possible."""
    cells = []
    totals = [0.0] * len(file.table)
    for at in [at for at, key in enumerate(file.keys) if key == "itemid"]:
        if file.keys[at + 3 : at + 5] != ["earnedpoints", "status"]:
            raise file.stop(
                f"column {at + 1} must open `ItemID, ItemType, <question>, EarnedPoints, Status`."
            )
        file.taken |= {at, at + 1}
        own = file.take_headed(at + 2, at + 3, None)
        for cell, status in zip(own, file.take(at + 4), strict=True):
            cell.strip_markup()
            cell.is_asked = bool(cell.answer or cell.mark or status)
            cell.mark = cell.mark if status.casefold() == "graded" else ""
        if own[0].question_id:
            most = level_values(file.questions[own[0].question_id])[-1]
        else:
            most = max(first_known(as_number(cell.mark), 0) for cell in own)
        for cell in own:
            totals[cell.place] += first_known(cell.out_of, most) * cell.is_asked
        cells += own
    # A question is out of its rubric's top level only if the quiz then adds up.
    if any(cell.question_id and cell.is_asked and isnan(cell.out_of) for cell in cells):
        for place, possible in enumerate(file.column(file.find("pointspossible"))):
            if totals[place] and abs(as_number(possible) - totals[place]) > 0.01:
                raise file.stop(
                    f"the quiz is out of {possible}, which the rubrics' top levels and the other questions' marks "
                    "do not add up to. Head each question's marks with its points, as in `EarnedPoints /5`.",
                    place,
                )
    return cells


def _moodle(file: Export) -> Iterator[Cell]:
    """`Response 1`, perhaps with `Question 1` and `Q. 1 /2.00`. Each student may have her own order."""
    states = file.find("status|state")
    finished = [state.casefold() in ("finished", "submitted", "beendet") for state in file.column(states)]
    slots = (re.fullmatch(rf"(?:{RESPONSE}|[qf]_?)(\d+)", key) for key in file.keys)
    for number in dict.fromkeys(slot[1] for slot in slots if slot):
        file.take(file.find(f"(?:right_answer|richtige_antwort)_{number}"))
        texts = ["" if text == "-" else text for text in file.take(file.find(f"(?:question|frage)_{number}"))]
        shown = list(dict.fromkeys(filter(None, texts)))
        # A place in the quiz names a question only where it is the same for all, and no text says otherwise.
        names = [f"response {number}", f"antwort {number}"] if len(shown) < 2 else []
        names += [] if shown else [number, f"q{number}", f"question {number}"]
        usual = shown[0] if shown else f"Response {number}"
        answers, marks = file.find(RESPONSE + number), file.find(f"[qf]_?{number}")
        cells = file.take_question([text or usual for text in texts], answers, marks, None, *names)
        is_lost_to_some = marks is None and any(cell.question_id for cell in cells)
        for cell, text, is_finished in zip(cells, texts, finished, strict=True):
            cell.answer = "" if cell.answer == "-" else cell.answer
            cell.is_asked = (is_finished or states is None) and bool(text or not shown)
            if cell.is_asked and not cell.question_id and is_lost_to_some:
                cause = f"no rubric has {listed([text])!r}, which others did not get."
                raise file.stop(f"{cause} Add it, or name it with --column ID=TEXT.", cell.place)
            yield cell


def _blackboard(file: Export) -> Iterator[Cell]:
    """By question and user, or by user with a number after each header."""
    names = ("question_id", "question", "answer", "manual_score", "possible_points", "auto_score")
    for suffix in [key.removeprefix("manual_score") for key in file.keys if key.startswith("manual_score")]:
        ids, titles, answers, marks, maxima, automatic = (file.find(name + suffix) for name in names)
        file.take(ids)
        cells = file.take_question(file.take(titles), answers, marks, maxima)
        for cell, mark in zip(cells, file.take(automatic), strict=True):
            cell.answer = "" if cell.answer == "<Unanswered>" else cell.answer
            cell.strip_markup()
            cell.mark = cell.mark or mark
            cell.is_asked = bool(cell.title)
            yield cell
