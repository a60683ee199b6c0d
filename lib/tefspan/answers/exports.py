"""A class's file, whatever wrote it: its headers, the questions that they name, and its cells."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from math import isnan, nan

from tefspan.errors import InputError, listed, unknown
from tefspan.files.reading import read_table
from tefspan.files.table import LOST, TableSource, header_key, plain_text, unguarded
from tefspan.ruspan.questions import Question

CANVAS = "a Canvas export"
NEW_QUIZZES = "a Canvas New Quizzes export"
MOODLE = "a Moodle export"
GOOGLE_FORMS = "a Google Forms export"
BLACKBOARD_LONG = "a Blackboard export by question"
LONG = "a table with a row for each answer"
WIDE = "a table with a row for each student"

# What --column may name, besides a question, `<question> score`, `<question> max` and `skip<number>`.
OF_STUDENTS = ("student", "student_id", "id", "attempt")
_NAMES = ("question_id", "answer", "score", "out_of", *OF_STUDENTS)
NUMBER = r"\d+(?:[.,]\d+)?"
_SIGNED = re.compile(rf"[+-]?{NUMBER}(?:[eE][+-]?\d\d?)?")
MARK = r"(?:(?:earned_)?(?:score|marks?|points|grade)(?:_earned|_awarded)?)"
MAXIMUM = rf"(?:max(?:imum)?(?:_{MARK})?|out_of|possible_points|points_possible)"
# `1.00 / 2`, `score (out of 5)`, `score (5)`
OUT_OF = re.compile(rf"[\s(\[]*(?:/|out of|max\.?|\()\s*({NUMBER})[\s)\]]*$", re.IGNORECASE)
WORTH = re.compile(rf"\s*[(\[]({NUMBER}) ?(?:points?|pts?|marks?)[)\]]$", re.IGNORECASE)  # after a question
_ITEM_NUMBER = re.compile(r"^\S+[:.)]\s")  # before a question: `3. `, `Q3: `
_PICTURE = "[picture]"  # stands for an answer that is nothing else
_IMAGE = re.compile(r"<img\s(?![^>]*equation)")  # Canvas gives an equation's text with its picture
RESPONSE = "(?:response|antwort)_"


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


def stated_in(text: str, pattern: re.Pattern[str] = OUT_OF) -> float:
    """What a mark or a header says that it is out of."""
    found = pattern.search(text)
    return as_number(found[1]) if found else nan


def key_of(header: str) -> str:
    return whole_key(OUT_OF.sub("", header))


def whole_key(header: str) -> str:
    """With any number at its end, which may be part of a question."""
    return header_key(re.sub(r"[\[\]().:]|^Unnamed: \d+$", " ", header))


def _wording(text: str) -> str:
    """A question or its id without its points, and what tools change: markup, emphasis, spacing, case, quotes."""
    words = WORTH.sub("", plain_text(text)).casefold()
    bare = re.sub(r"""[\s"'‘’“”_*]""", "", words).rstrip(".?!:。？")
    return re.sub(r"^(\d+)[.,]00?$", r"\1", bare)


class Export:
    """A class's file. `read_export` takes the columns of its questions, and makes `cells` of them.

    `keys` are our names for its headers. `columns` gives its own headers for our names, and for questions' ids.
    """

    system: str
    cells: list[Cell]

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
        self._quoting = _quoting(self.headers)
        self.keys = [whole_key(each) if each in self._quoting else key_of(each) for each in self.headers]
        self._named: dict[int, str] = {}  # the question that --column gave a place
        for name, header in columns.items():
            self._name_column(name, header)
        self.taken: set[int] = set()

    @property
    def left_alone(self) -> list[int]:
        return [at for at in range(len(self.keys)) if at not in self.taken]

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
            self._named |= dict.fromkeys(places, key)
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

    def questions_by_column(self) -> list[str]:
        """The question that each column holds, if any. --column decides, or else a caption, or else the header."""
        ids = [self._named.get(at, "") for at in range(len(self.headers))]
        by_caption = [self.question_id(self.table.captions.get(header, "")) for header in self.headers]
        by_header = [self.question_id(header, _ITEM_NUMBER.sub("", header)) for header in self.headers]
        for found in (by_caption, by_header):
            settled = set(ids)
            for at, key in enumerate(found):
                if not ids[at] and key not in settled:
                    ids[at] = key
        return ids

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
        marks_header = "" if marks is None else self.headers[marks]
        in_header = nan if marks_header in self._quoting else stated_in(marks_header)
        cells = []
        rows = zip(titles, self.take(answers), self.take(marks), self.take(maxima), strict=True)
        for place, (title, answer, written, maximum) in enumerate(rows):
            mark = None if marks is None else OUT_OF.sub("", unguarded(written))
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
    is_systems = re.fullmatch(rf"question_id(_1)?|answer|itemid|{RESPONSE}\d+", key_of(cell))
    return bool(is_systems) or _wording(cell) in wordings or _wording(cell.partition(" ")[2]) in wordings


def _quoting(headers: list[str]) -> set[str]:
    """Those such as `Points - What is 1/4`, whose last number is their question's own, and no maximum."""
    questions = {whole_key(header) for header in headers if OUT_OF.search(header)}
    quoted = {header: re.fullmatch(rf"(?:{MARK}|feedback)_(.+)", whole_key(header)) for header in headers}
    return {header for header, found in quoted.items() if found and found[1] in questions}


def _as_exported(headers: list[str], wordings: set[str]) -> list[str]:
    """pandas renames the second `2.0` of a file to `2.0.1`. But a question may be called `2.1` or `Q2.1`."""
    restored: list[str] = []
    for header in headers:
        stem, _, count = header.rpartition(".")
        is_renamed = stem in restored and count == str(restored.count(stem))
        is_a_question = _wording(header) in wordings or re.search(r"[^\W\d] ?\d+$", stem)
        restored.append(stem if is_renamed and not is_a_question else header)
    return restored
