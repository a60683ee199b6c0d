"""Where each system's export holds its questions, answers and marks. It is known by its own headers.

Nothing is guessed: a file that can be read in two ways stops the job. book/manual/marks.md lists those cases.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, pairwise
from math import isnan, nan

from tefspan.answers.levels import level_values
from tefspan.answers.students import WHO
from tefspan.errors import InputError, Mistakes, listed, unknown
from tefspan.files.reading import read_table
from tefspan.files.table import LOST, TableSource, header_key, means_nothing, plain_text, unguarded
from tefspan.ruspan.questions import Question

CANVAS = "a Canvas export"
NEW_QUIZZES = "a Canvas New Quizzes export"
MOODLE = "a Moodle export"
GOOGLE_FORMS = "a Google Forms export"
BLACKBOARD_LONG = "a Blackboard export by question"
LONG = "a table with a row for each answer"
WIDE = "a table with a row for each student"

# What --column may name, besides a question, `<question> score`, `<question> max` and `skip<number>`.
_OF_STUDENTS = ("student", "student_id", "id", "attempt")
_NAMES = ("question_id", "answer", "score", "out_of", *_OF_STUDENTS)
_NUMBER = r"\d+(?:[.,]\d+)?"
_SIGNED = re.compile(rf"[+-]?{_NUMBER}(?:[eE][+-]?\d\d?)?")
_MARK = r"(?:(?:earned_)?(?:score|marks?|points|grade)(?:_earned|_awarded)?)"
MAXIMUM = rf"(?:max(?:imum)?(?:_{_MARK})?|out_of|possible_points|points_possible)"
# `1.00 / 2`, `score (out of 5)`, `score (5)`
_OUT_OF = re.compile(rf"[\s(\[]*(?:/|out of|max\.?|\()\s*({_NUMBER})[\s)\]]*$", re.IGNORECASE)
_WORTH = re.compile(rf"\s*[(\[]({_NUMBER}) ?(?:points?|pts?|marks?)[)\]]$", re.IGNORECASE)  # after a question
_CANVAS_QUESTION = re.compile(r"(\d+):\s+(.*)", re.DOTALL)
_PICTURE = "[picture]"  # stands for an answer that is nothing else
_IMAGE = re.compile(r"<img\s(?![^>]*equation)")  # Canvas gives an equation's text with its picture
_RESPONSE = "(?:response|antwort)_"


@dataclass(eq=False)
class Cell:
    """What the row at `place` holds for one question."""

    place: int
    title: str  # the question, as the file calls it
    question_id: str  # empty for one outside the rubrics
    answer: str
    mark: str | None  # None where the file has no column for it
    out_of: float  # NaN where the file does not say
    is_asked: bool = True
    has_column: bool = True  # for its answers
    may_be_unread: bool = False  # it had the export's 0, which a person must confirm
    is_unreadable: bool = False  # in whole or in part, by a scorer

    @property
    def waits(self) -> bool:
        """Whether it needs a mark that the file has a place for."""
        return (
            bool(self.answer) and self.mark is not None and isnan(as_number(self.mark)) and self.out_of != 0
        )

    def strip_markup(self) -> None:
        self.answer = plain_text(self.answer) or (_PICTURE if self.is_unreadable else "")


def as_number(cell: str | None) -> float:
    """NaN for a cell that is none."""
    return float(cell.replace(",", ".")) if cell and _SIGNED.fullmatch(cell) else nan


def first_known(*numbers: float) -> float:
    return next((number for number in numbers if not isnan(number)), nan)


def stated_in(text: str, pattern: re.Pattern[str] = _OUT_OF) -> float:
    """What a mark or a header says that it is out of."""
    found = pattern.search(text)
    return as_number(found[1]) if found else nan


def key_of(header: str) -> str:
    return _whole_key(_OUT_OF.sub("", header))


def _whole_key(header: str) -> str:
    """With any number at its end, which may be part of a question."""
    return header_key(re.sub(r"[\[\]().:]|^Unnamed: \d+$", " ", header))


def _wording(text: str) -> str:
    """A question or its id without its points, and what tools change: markup, emphasis, spacing, case, quotes."""
    words = _WORTH.sub("", plain_text(text)).casefold()
    bare = re.sub(r"""[\s"'‘’“”_*]""", "", words).rstrip(".?!:。？")
    return re.sub(r"^(\d+)[.,]00?$", r"\1", bare)


class Export:
    """A class's file. Its system's reader takes the columns of the questions, and makes `cells` of them.

    `keys` are our names for its headers. `columns` gives its own headers for our names, and for questions' ids.
    """

    def __init__(
        self,
        source: TableSource,
        questions: dict[str, Question],
        columns: Mapping[str, str],
        encoding: str | None = None,
        sheet: str | None = None,
    ) -> None:
        self.questions = questions
        pairs = {(_wording(name), key) for key, each in questions.items() for name in (key, each.question)}
        counts = Counter(wording for wording, _ in pairs)
        self._ids = {wording: key for wording, key in pairs if wording and counts[wording] == 1}
        wordings = {*self._ids, *map(_wording, columns.values())}
        self.table = read_table(source, encoding=encoding, sheet=sheet, heads=partial(_heads, wordings))
        self.headers = _as_exported(self.table.headers, wordings)
        self.keys = [key_of(header) for header in self.headers]
        for name, header in columns.items():
            self._name_column(name, header)
        self.taken: set[int] = set()
        self.system, cells = _read(self)
        self.cells = sorted(cells, key=lambda cell: cell.place)
        self.left_alone = [at for at in range(len(self.keys)) if at not in self.taken]

    @property
    def is_long(self) -> bool:
        return self.system in (LONG, BLACKBOARD_LONG)

    @property
    def is_output(self) -> bool:
        """Whether it is an `--out` table that has come back."""
        return self.system == LONG and {"prediction", "final_score", "scored_by"} <= set(self.keys)

    def _name_column(self, name: str, header: str) -> None:
        wanted = header_key(header)
        places = [at for at, own in enumerate(self.headers) if wanted in (header_key(own), f"#{at + 1}")]
        if key := self.question_id(name):
            self._ids[_wording(self.headers[places[0]] if places else header)] = key
            return
        of_questions = [key_of(f"{key} {word}") for key in self.questions for word in ("score", "max")]
        if key_of(name) not in (*_NAMES, *of_questions) and not re.fullmatch(r"skip\d*", name):
            raise unknown("name after --column", name, [*_NAMES, *self.questions])
        if len(places) != 1:
            raise self.stop(
                f"{len(places)} columns are headed {header!r}. It has: {listed(self.headers, most=40)}. "
                "A column may also be given by its number, as in #3."
            )
        self.keys = [f"input_{key}" if key == key_of(name) else key for key in self.keys]
        self.keys[places[0]] = key_of(name)

    def question_id(self, *titles: str) -> str:
        """The question that the first of these names, by its id, its text or --column."""
        for title in titles:
            if key := title if title in self.questions else self._ids.get(_wording(title)):
                return key
        return ""

    def find(self, pattern: str) -> int | None:
        places = [at for at, key in enumerate(self.keys) if re.fullmatch(pattern, key)]
        if len(places) > 1:
            both = listed(repr(self.headers[at]) for at in places)
            raise self.stop(f"the columns {both} hold the same thing. Name one with --column, or rename one.")
        return places[0] if places else None

    def column(self, at: int | None) -> list[str]:
        return [""] * len(self.table) if at is None else [cell.strip() for cell in self.table.at(at)]

    def take(self, at: int | None) -> list[str]:
        if at is not None:
            self.taken.add(at)
        return self.column(at)

    def take_question(
        self, titles: list[str], answers: int | None, marks: int | None, maxima: int | None, *names: str
    ) -> list[Cell]:
        """A cell for each row, from the columns at these places. Its title or else `names` say which question.

        A mark is out of what its cell says, or else the column of maxima, or else its header.
        """
        ids = {title: self.question_id(title, *names) for title in set(titles)}
        in_header = nan if marks is None else stated_in(self.headers[marks])
        cells = []
        rows = zip(titles, self.take(answers), self.take(marks), self.take(maxima), strict=True)
        for place, (title, answer, written, maximum) in enumerate(rows):
            mark = None if marks is None else _OUT_OF.sub("", unguarded(written))
            out_of = first_known(stated_in(written), as_number(maximum), in_header)
            is_unreadable = answer in (LOST, _PICTURE) or bool(_IMAGE.search(answer))
            cells.append(Cell(place, title, ids[title], answer, mark, out_of, is_unreadable=is_unreadable))
        return cells

    def take_headed(self, at: int, marks: int | None, maxima: int | None, *names: str) -> list[Cell]:
        """The same for a question that heads the column of its answers."""
        return self.take_question([self.headers[at]] * len(self.table), at, marks, maxima, *names)

    def where(self, place: int | None) -> str:
        return self.table.where(None if place is None else self.table.rows[place])

    def stop(self, cause: str, place: int | None = None) -> InputError:
        return InputError(f"{self.where(place)}: {cause}")


def _heads(wordings: set[str], cell: str) -> bool:
    """Whether only the header would have this cell: a system's word, or a question, perhaps after a number."""
    is_systems = re.fullmatch(rf"question_id(_1)?|answer|itemid|{_RESPONSE}\d+", key_of(cell))
    return bool(is_systems) or _wording(cell) in wordings or _wording(cell.partition(" ")[2]) in wordings


def _as_exported(headers: list[str], wordings: set[str]) -> list[str]:
    """pandas renames the second `2.0` of a file to `2.0.1`. But a question may be called `2.1` or `Q2.1`."""
    restored: list[str] = []
    for header in headers:
        stem, _, count = header.rpartition(".")
        is_renamed = stem in restored and count == str(restored.count(stem))
        is_a_question = _wording(header) in wordings or re.search(r"[^\W\d] ?\d+$", stem)
        restored.append(stem if is_renamed and not is_a_question else header)
    return restored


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
    if any(re.fullmatch(rf"{_RESPONSE}\d+", key) for key in keys):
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
    ids = [file.question_id(header, re.sub(r"^\S+[:.)]\s", "", header)) for header in file.headers]
    asked = [at for at, key in enumerate(ids) if key]
    marks = _named_after(file, ids, _MARK)
    if not marks.keys() & asked:
        marks |= _following(file, asked, f"{_MARK}?")
    maxima = _following(file, asked, MAXIMUM) | _named_after(file, ids, MAXIMUM)
    comments = _named_after(file, ids, "feedback")
    for at in sorted({*asked, *marks}):
        if file.keys[at] in WHO and not ids[at]:  # a form gives even the student's name a column of points
            continue
        cells = file.take_headed(at, marks.get(at), maxima.get(at), ids[at])
        file.take(comments.get(at))
        worth = stated_in(file.headers[at], _WORTH)
        for cell in cells:
            cell.out_of = first_known(cell.out_of, worth)
        if ids[at] or any(cell.out_of != 0 for cell in cells):
            yield from cells
        else:  # it asks for her class, say, and scores that out of 0
            file.taken.remove(at)
    unmarked = [at for at in asked if at not in marks]
    for at, key in enumerate(file.keys):
        # The marks of a question that is not shown. Those of `q1a` are within those of `q1`.
        numbered = re.fullmatch(rf"((?:q|question|item|task)_?\d+)([a-z]?)(_{_MARK})", key)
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
        names = {file.keys[at], _whole_key(file.headers[at]), key_of(key)}
        stems = "|".join(map(re.escape, names - {"", "total", "max"}))
        if stems and (found := file.find(f"(?:{stems})_{word}|{word}_(?:{stems})")) is not None:
            places[at] = found
    return places


def _following(file: Export, asked: list[int], header: str) -> dict[int, int]:
    """Columns with a bare header such as `Score`, if one follows each question, and none stands elsewhere."""
    bare = {at for at, key in enumerate(file.keys) if re.fullmatch(header, key)}
    of_numbers = {at for at, key in enumerate(file.keys) if re.fullmatch(f"(?:.+_)?{_MARK}|{MAXIMUM}", key)}
    places = {at: at + 2 if at + 1 in of_numbers - bare else at + 1 for at in asked}
    filled = {at for at in bare if any(file.column(at))}
    return places if filled <= set(places.values()) <= bare else {}


def _refuse_loose_numbers(file: Export, marks: str, maxima: str, unmarked: list[int]) -> None:
    """A teacher's marks and maxima must not be passed over, nor given to a question by chance.

    `marks` and `maxima` are the names that such a column could be given, if any.
    """
    for at, key in enumerate(file.keys):
        if at in file.taken or key in _OF_STUDENTS or re.search("total|second|input_|skip|time|date", key):
            continue
        if re.search(r"(?<![a-z])(?:max|maximum|possible|out_of)(?![a-z])", key):
            name = maxima
        elif marks and (re.search(rf"(?<![a-z]){_MARK}(?![a-z])|^$", key) or at - 1 in unmarked):
            name = marks
        else:
            continue
        filled = [cell for cell in file.column(at) if not means_nothing(_OUT_OF.sub("", cell))]
        numbers = [cell for cell in filled if re.fullmatch(rf"{_NUMBER}(?: ?/ ?{_NUMBER})?", cell)]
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
    slots = (re.fullmatch(rf"(?:{_RESPONSE}|[qf]_?)(\d+)", key) for key in file.keys)
    for number in dict.fromkeys(slot[1] for slot in slots if slot):
        file.take(file.find(f"(?:right_answer|richtige_antwort)_{number}"))
        texts = ["" if text == "-" else text for text in file.take(file.find(f"(?:question|frage)_{number}"))]
        shown = list(dict.fromkeys(filter(None, texts)))
        # A place in the quiz names a question only where it is the same for all, and no text says otherwise.
        names = [f"response {number}", f"antwort {number}"] if len(shown) < 2 else []
        names += [] if shown else [number, f"q{number}", f"question {number}"]
        usual = shown[0] if shown else f"Response {number}"
        answers, marks = file.find(_RESPONSE + number), file.find(f"[qf]_?{number}")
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
