"""Where a file holds its questions, answers and marks. Each system's export is known by its own headers.

Nothing is guessed: a file that can be read in two ways stops the job. book/manual/marks.md lists those cases.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tefspan.errors import InputError, Mistakes, listed, unknown
from tefspan.files.reading import read_table
from tefspan.files.table import Table, TableSource, header_key, means_nothing, plain_text, unguarded
from tefspan.ruspan.questions import Question

Questions = Mapping[str, Question]
CANVAS = "a Canvas export"
NEW_QUIZZES = "a Canvas New Quizzes export"
MOODLE = "a Moodle export"
BLACKBOARD_LONG = "a Blackboard export by question"
LONG = "a table with a row for each answer"
WIDE = "a table with a row for each student"

# What --column may name, besides a question, `<question> score`, `<question> max` and `skip<number>`.
_NAMES = ("question_id", "answer", "score", "out_of", "student", "student_id", "id", "attempt")
_NUMBER = r"\d+(?:[.,]\d+)?"
_MARK = r"(?:(?:earned_)?(?:score|marks?|points|grade)(?:_earned|_awarded)?)"
_MAXIMUM = rf"(?:max(?:imum)?(?:_{_MARK})?|out_of|possible_points|points_possible)"
# `1.00 / 2`, `score (out of 5)`, `score (5)`
_OUT_OF = re.compile(rf"[\s(\[]*(?:/|out of|max\.?|\()\s*({_NUMBER})[\s)\]]*$", re.IGNORECASE)
_WORTH = re.compile(rf"\s*[(\[]({_NUMBER}) ?(?:points?|pts?|marks?)[)\]]$", re.IGNORECASE)  # after a question
_SUMMARY = re.compile(rf"(?:\w+_)?(?:average|mean|median|total)|{_MAXIMUM}")
_UNMARKED = re.compile(r"(?:requires|needs) grading|not (?:yet )?graded|ungraded|.*bewert.*", re.IGNORECASE)
_CANVAS_QUESTION = re.compile(r"(\d+):\s+(.*)", re.DOTALL)
_MOODLE_RESPONSE = re.compile(r"(?:response|antwort)_(\d+)")
_MOODLE_MARKS = re.compile(r"[qf]_?(\d+)")


@dataclass(frozen=True)
class Export:
    """`cells` has a row for each student and question, in the file's order. Its columns are those of `_item`,
    `question_id` (empty for a question outside the rubrics), and `place`, the position of its row in `table`.

    `table` lacks the questions' columns, unless the file is long. `keys` are our names for its headers.
    """

    system: str
    table: Table
    keys: list[str]
    cells: pd.DataFrame
    of_answers: set[int]  # the columns of a long table that hold them
    quiz_out_of: float  # what Moodle scales its total to


class _File:
    """Hands out a table's columns, and remembers which of them hold questions."""

    def __init__(
        self, table: Table, headers: list[str], questions: Questions, columns: Mapping[str, str]
    ) -> None:
        self.table = table
        self.headers = headers
        self.keys = [_key(header) for header in headers]
        self.questions = questions
        self.taken: set[int] = set()
        self._ids = _spellings(questions)
        for name, header in columns.items():
            self._name_column(name, header)

    def _name_column(self, name: str, header: str) -> None:
        if numbered := re.fullmatch(r"#([1-9]\d*)", header):
            places = [int(numbered[1]) - 1][: int(numbered[1]) <= len(self.headers)]
        else:
            places = [at for at, each in enumerate(self.headers) if header_key(each) == header_key(header)]
        if key := self.question_id(name):
            self._ids[_wording(self.headers[places[0]] if places else header)] = key
            return
        known = [*_NAMES, *(_key(f"{key} {word}") for key in self.questions for word in ("score", "max"))]
        if _key(name) not in known and not re.fullmatch(r"skip\d*", name):
            raise unknown("name after --column", name, [*_NAMES, *self.questions])
        if len(places) != 1:
            raise self.stop(
                f"{len(places)} columns are headed {header!r}. It has: {listed(self.headers, most=40)}. "
                "A column may also be given by its number, as in #3."
            )
        self.keys = [f"input_{key}" if key == _key(name) else key for key in self.keys]
        self.keys[places[0]] = _key(name)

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

    def cells(self, at: int | None) -> pd.Series:
        if at is None:
            return pd.Series("", range(len(self.table)), dtype=object)
        return self.table.at(at).str.strip().reset_index(drop=True)

    def take(self, at: int | None) -> pd.Series:
        self.taken |= set() if at is None else {at}
        return self.cells(at)

    def take_marks(self, at: int | None, maxima_at: int | None = None) -> dict[str, pd.Series]:
        """Marks, and what they are out of: as their cell says, or else a column of maxima, or their header."""
        cells = self.take(at).map(unguarded)
        out_of = cells.map(_out_of).fillna(self.take(maxima_at).map(as_number))
        if at is None:
            return {"out_of": out_of}
        return {
            "mark": cells.str.replace(_OUT_OF, "", regex=True),
            "out_of": out_of.fillna(_out_of(self.headers[at])),
        }

    def stop(self, cause: str, place: int | None = None) -> InputError:
        return InputError(f"{self.table.where(None if place is None else self.table.rows[place])}: {cause}")


def as_number(cell: str) -> float:
    """NaN for a cell that is none."""
    is_number = re.fullmatch(rf"[+-]?{_NUMBER}(?:[eE][+-]?\d\d?)?", cell)
    return float(cell.replace(",", ".")) if is_number else np.nan


def is_unmarked(cell: str) -> bool:
    return means_nothing(cell) or bool(_UNMARKED.fullmatch(cell))


def _out_of(text: str) -> float:
    found = _OUT_OF.search(text)
    return as_number(found[1]) if found else np.nan


def _key(header: str) -> str:
    return header_key(re.sub(r"[\[\]().]|^Unnamed: \d+$", " ", _OUT_OF.sub("", header)))


def _wording(text: str) -> str:
    """A question or its id without what tools change: markup, emphasis, spacing, case, quotes, the last stop."""
    bare = re.sub(r"""[\s"'‘’“”_*]""", "", plain_text(text)).casefold().rstrip(".?!:。？")
    return re.sub(r"^(\d+)[.,]00?$", r"\1", bare)


def _spellings(questions: Questions) -> dict[str, str]:
    """From a wording to the one question that has it as its id or its text."""
    pairs = {(_wording(name), key) for key, each in questions.items() for name in (key, each.question)}
    counts = Counter(wording for wording, _ in pairs)
    return {wording: key for wording, key in pairs if wording and counts[wording] == 1}


def _item(title: Any, question_id: Any, answer: pd.Series, **given: Any) -> pd.DataFrame:
    """One question's cells, a row for each row of the file. `mark` is None where the file has no such column.

    `fills_zero` says that the system gives 0 to an answer that nobody has read.
    """
    usual = {"mark": None, "out_of": np.nan, "is_asked": True, "fills_zero": False}
    return pd.DataFrame({"title": title, "question_id": question_id, "answer": answer} | usual | given)


def _long(file: _File) -> Iterator[pd.DataFrame]:
    for name in ("question_id", "answer"):
        if file.find(name) is None:
            headers = listed(file.headers, most=40)
            raise file.stop(f"no column {name!r}. It has: {headers}. Name it with --column {name}=HEADER.")
    titles = file.take(file.find("question_id"))
    ids = titles.map({title: file.question_id(title) for title in set(titles)})
    mistakes = Mistakes()
    for place, title in titles[ids == ""].drop_duplicates()[:20].items():
        where = file.table.where(file.table.rows[place])
        mistakes.add(
            unknown("question id", title, file.questions, where) if title else f"{where}: no question_id."
        )
    mistakes.check()
    marks = file.take_marks(file.find("score"), file.find(_MAXIMUM))
    yield _item(titles, ids, file.take(file.find("answer")), **marks)
    is_unmarked = file.find("score") is None and file.find("scored_by") is None
    _refuse_loose_numbers(file, "score" if is_unmarked else "", "out_of")


def _wide(file: _File) -> Iterator[pd.DataFrame]:
    """Also Google Forms, whose marks are headed `<question> [Score]`."""
    titles = [_WORTH.sub("", header) for header in file.headers]
    ids = [
        file.question_id(header, title, re.sub(r"^\S+[:.)]\s", "", title))
        for header, title in zip(file.headers, titles, strict=True)
    ]
    asked = [at for at, key in enumerate(ids) if key]
    marks_of = _named_after(file, ids, _MARK)
    if not marks_of.keys() & asked:
        marks_of |= _following(file, asked, f"{_MARK}?")
    maxima_of = _following(file, asked, _MAXIMUM) | _named_after(file, ids, _MAXIMUM)
    for at in sorted({*asked, *marks_of}):
        marks = file.take_marks(marks_of.get(at), maxima_of.get(at))
        if worth := _WORTH.search(file.headers[at]):
            marks["out_of"] = marks["out_of"].fillna(as_number(worth[1]))
        file.take(file.find(f"{re.escape(file.keys[at])}_feedback"))
        if ids[at] or (marks["out_of"] != 0).any():  # a form scores the student's name out of 0
            is_google = at in marks_of and file.headers[marks_of[at]].casefold().endswith("[score]")
            yield _item(file.headers[at], ids[at], file.take(at), fills_zero=is_google, **marks)
    if asked:
        unmarked = [at for at in asked if at not in marks_of]
        name = ids[(unmarked or asked)[0]]
        _refuse_loose_numbers(file, f"{name} score" if unmarked else "", f"{name} max", unmarked)


def _named_after(file: _File, ids: list[str], word: str) -> dict[int, int]:
    """From a column to the one headed `<its header or its question's id> <word>`, in either order."""
    places = {}
    for at, key in enumerate(ids):
        stems = "|".join(map(re.escape, {file.keys[at], _key(key)} - {"", "total", "max"}))
        if stems and (found := file.find(f"(?:{stems})_{word}|{word}_(?:{stems})")) is not None:
            places[at] = found
    return places


def _following(file: _File, asked: list[int], header: str) -> dict[int, int]:
    """Columns with a bare header such as `Score`, if one follows each question, and none stands elsewhere."""
    bare = {at for at, key in enumerate(file.keys) if re.fullmatch(header, key)}
    places = {}
    for at in asked:
        is_past_numbers = re.fullmatch(f"(?:.+_)?{_MARK}|{_MAXIMUM}", "".join(file.keys[at + 1 : at + 2]))
        places[at] = at + 2 if at + 1 not in bare and is_past_numbers else at + 1
    filled = {at for at in bare if file.cells(at).any()}
    return places if filled <= set(places.values()) <= bare else {}


def _refuse_loose_numbers(file: _File, marks: str, maxima: str, unmarked: Sequence[int] = ()) -> None:
    """A teacher's marks and maxima must not be passed over, nor given to a question by chance.

    `marks` and `maxima` are the names that such a column could be given, if any.
    """
    for at, key in enumerate(file.keys):
        name = ""
        if re.search(r"(?<![a-z])(?:max|maximum|possible|out_of)(?![a-z])", key):
            name = maxima
        elif re.search(rf"(?<![a-z]){_MARK}(?![a-z])|^$", key) or at - 1 in unmarked:
            name = marks
        is_known = (
            at in file.taken or key in _NAMES[4:] or re.search("total|second|input_|skip|time|date", key)
        )
        numbers = (
            file.cells(at).str.fullmatch(rf"{_NUMBER}(?: ?/ ?{_NUMBER})?") if name and not is_known else []
        )
        if sum(numbers) and 2 * sum(numbers) >= (file.cells(at) != "").sum():
            raise file.stop(
                f"it is unclear what the numbers in column {at + 1}, {file.headers[at]!r}, belong to. Say so, as "
                f'in --column "{name}=#{at + 1}", or leave them alone with --column "skip{at + 1}=#{at + 1}".'
            )


def _canvas(file: _File) -> Iterator[pd.DataFrame]:
    """`4101: <question>`, then its marks under the points possible. Both cells are empty if it was not shown."""
    for at, header in enumerate(file.headers[:-1]):
        if numbered := _CANVAS_QUESTION.fullmatch(header):
            answers = file.take(at).map(plain_text)
            marks = file.take_marks(at + 1)
            points = as_number(file.headers[at + 1])
            marks["out_of"] = marks["out_of"].fillna(points)
            key = file.question_id(header, numbered[2], numbered[1] * (len(numbered[1]) > 2))
            is_asked = (answers != "") | (marks["mark"] != "")
            yield _item(header, key, answers, is_asked=is_asked, fills_zero=not np.isnan(points), **marks)


def _new_quizzes(file: _File) -> Iterator[pd.DataFrame]:
    """`ItemID, ItemType, <question>, EarnedPoints, Status`. Only the whole quiz has its points possible."""
    items = []
    for at in [at for at, key in enumerate(file.keys) if key == "itemid"]:
        if file.keys[at + 3 : at + 5] != ["earnedpoints", "status"]:
            raise file.stop(
                f"column {at + 1} must open `ItemID, ItemType, <question>, EarnedPoints, Status`."
            )
        _, _, answers, _, status = (file.take(at + step) for step in range(5))
        marks = file.take_marks(at + 3)
        is_asked = (answers != "") | (marks["mark"] != "") | (status != "")
        marks["mark"] = marks["mark"].where(status.str.casefold() == "graded", "")
        title = file.headers[at + 2]
        items.append(
            _item(title, file.question_id(title), answers.map(plain_text), is_asked=is_asked, **marks)
        )
    _check_points_possible(file, items)
    yield from items


def _check_points_possible(file: _File, items: list[pd.DataFrame]) -> None:
    """A question is out of its rubric's top level only if the quiz then adds up."""
    total = 0.0
    for item in items:
        question = file.questions.get(item.question_id[0])
        most = top_of(question) if question else item.mark.map(as_number).fillna(0).max()
        total = total + item.out_of.fillna(most) * item.is_asked
    possible = file.cells(file.find("pointspossible")).map(as_number)
    differs = (abs(possible - total) > 0.01) & (total > 0)
    if differs.any() and any(item.question_id[0] and item.out_of.isna().all() for item in items):
        raise file.stop(
            f"the quiz is out of {possible[differs.idxmax()]:g}, which the rubrics' top levels and the other "
            "questions' marks do not add up to. Head each question's marks with its points, as in "
            "`EarnedPoints /5`.",
            differs.idxmax(),
        )


def top_of(question: Question) -> float:
    """The value of its highest level."""
    values = [as_number(level) for level in question.levels]
    return len(values) - 1 if np.isnan(values).any() else values[-1]


def _moodle(file: _File) -> Iterator[pd.DataFrame]:
    """`Response 1`, perhaps with `Question 1` and `Q. 1 /2.00`. Each student may have her own order."""
    states = file.cells(file.find("status|state")).str.casefold()
    is_asked = states.isin(["finished", "submitted", "beendet"]) | (file.find("status|state") is None)
    matches = (_MOODLE_RESPONSE.fullmatch(key) or _MOODLE_MARKS.fullmatch(key) for key in file.keys)
    for number in dict.fromkeys(match[1] for match in matches if match):
        answers = file.take(file.find(f"(?:response|antwort)_{number}")).replace("-", "")
        file.take(file.find(f"(?:right_answer|richtige_antwort)_{number}"))
        marks = file.take_marks(file.find(f"[qf]_?{number}"))
        texts = file.take(file.find(f"(?:question|frage)_{number}")).replace("-", "")
        shown = [text for text in texts.unique() if text]
        # A place in the quiz names a question only where it is the same for all, and no text says otherwise.
        own_names = [f"response {number}", f"antwort {number}"] * (len(shown) < 2)
        own_names += [number, f"q{number}", f"question {number}"] * (not shown)
        titles = texts.replace("", shown[0] if shown else f"Response {number}")
        ids = titles.map({title: file.question_id(title, *own_names) for title in set(titles)})
        yield _item(titles, ids, answers, is_asked=is_asked & ((texts != "") | (not shown)), **marks)


def _blackboard(file: _File) -> Iterator[pd.DataFrame]:
    """By question and user, or by user with a number after each header."""
    for suffix in [key.removeprefix("manual_score") for key in file.keys if key.startswith("manual_score")]:
        file.take(file.find(f"question_id{suffix}"))
        titles = file.take(file.find(f"question{suffix}"))
        answers = file.take(file.find(f"answer{suffix}")).replace("<Unanswered>", "").map(plain_text)
        marks = file.take_marks(file.find(f"manual_score{suffix}"), file.find(f"possible_points{suffix}"))
        marks["mark"] = marks["mark"].where(marks["mark"] != "", file.take(file.find(f"auto_score{suffix}")))
        ids = titles.map({title: file.question_id(title) for title in set(titles)})
        yield _item(titles, ids, answers, is_asked=titles != "", **marks)


def _recognise(file: _File) -> tuple[str, Callable[[_File], Iterator[pd.DataFrame]]]:
    keys = set(file.keys)
    if {"itemid", "earnedpoints"} <= keys:
        return NEW_QUIZZES, _new_quizzes
    if {"manual_score", "possible_points"} <= keys:
        return BLACKBOARD_LONG, _blackboard
    if {"manual_score_1", "possible_points_1"} <= keys:
        return "a Blackboard export", _blackboard
    if "question_id" in keys or ("answer" in keys and not any(map(file.question_id, file.headers))):
        return LONG, _long
    if any(map(_MOODLE_RESPONSE.fullmatch, keys)):
        return MOODLE, _moodle
    neighbours = zip(file.headers, file.headers[1:], strict=False)
    if any(_CANVAS_QUESTION.fullmatch(first) and as_number(second) >= 0 for first, second in neighbours):
        return CANVAS, _canvas
    if any(header.casefold().endswith("[score]") for header in file.headers):
        return "a Google Forms export", _wide
    return WIDE, _wide


def read_export(
    source: TableSource,
    questions: Questions,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Export:
    """`columns` gives the file's own headers for our names, and for questions' ids."""
    known = {*_spellings(questions), *map(_wording, (columns or {}).values())}

    def heads(cell: str) -> bool:
        is_systems = re.fullmatch(r"question_id(_1)?|answer|itemid|(response|antwort)_\d+", _key(cell))
        return bool(is_systems) or not known.isdisjoint([_wording(cell), _wording(cell.partition(" ")[2])])

    table = read_table(source, encoding=encoding, sheet=sheet, heads=heads)
    headers = _as_exported(table.headers) if isinstance(source, pd.DataFrame) else table.headers
    file = _File(table, headers, questions, columns or {})
    system, layout = _recognise(file)
    items = list(layout(file))
    _check_questions(file, system, items)
    cells = pd.concat(items).rename_axis("place").sort_index(kind="stable").reset_index()
    if system != LONG:
        cells = _without_summaries(file, cells, system)
    kept = [at for at in range(len(headers)) if system == LONG or at not in file.taken]
    grade_at = file.find("grade|bewertung") if system == MOODLE else None
    return Export(
        system,
        table.with_frame(table.frame.iloc[:, kept]),
        [file.keys[at] for at in kept],
        cells,
        of_answers=file.taken if system == LONG else set(),
        quiz_out_of=np.nan if grade_at is None else _out_of(headers[grade_at]),
    )


def _as_exported(headers: list[str]) -> list[str]:
    """pandas renames the second `2.0` of a file to `2.0.1`."""
    restored: list[str] = []
    for header in headers:
        stem, _, count = header.rpartition(".")
        restored.append(stem if stem in restored and count == str(restored.count(stem)) else header)
    return restored


def _check_questions(file: _File, system: str, items: list[pd.DataFrame]) -> None:
    """A question whose wording differs a little from the rubrics' must not drop out of the totals."""
    found = {key for item in items for key in item.question_id}
    missing = listed(repr(key) for key in file.questions if key not in found)
    strangers = [title for item in items for title in item.title[item.question_id == ""].unique()]
    if not any(found):
        is_translated = (
            system == WIDE
            and "grade" not in file.keys
            and any(re.fullmatch(rf"\w+/{_NUMBER}", each) for each in file.headers)
        )
        hint = "Moodle's export is read in English and German. " * is_translated
        raise file.stop(
            f"it has no column `question_id`, and no question with the id or the text of {missing}. "
            f"It has: {listed(strangers or file.headers, most=40)}. {hint}Name each with --column ID=HEADER."
        )
    if system == WIDE:
        others = (at for at in range(len(file.keys)) if at not in file.taken)
        strangers += [file.headers[at] for at in others if _may_be_a_question(file, at)]
    if missing and strangers:
        raise file.stop(
            f"no question has the id or the text of {missing}, and the rubrics lack {listed(map(repr, strangers))}."
            " If they are the same, say so with --column ID=HEADER, where HEADER may be the question's text in "
            "this file. If not, give rubrics for this quiz's questions alone."
        )
    for item in items:
        unknown_rows = item[item.is_asked & (item.question_id == "") & item.mark.isna()]
        if len(unknown_rows) and item.question_id.any():
            title = listed(unknown_rows.title[:1])
            raise file.stop(
                f"no rubric has {title!r}, which others did not get. Add it.", unknown_rows.index[0]
            )


def is_prose(cells: pd.Series) -> bool:
    return bool(cells.str.contains(r"(?:[^\W\d_]{2,}\W+){3}|[^\W\d_]{2,}[.!?。]$").any())


def _may_be_a_question(file: _File, at: int) -> bool:
    return "?" in file.headers[at] or (
        not re.search("name|student", file.keys[at]) and is_prose(file.cells(at))
    )


def _without_summaries(file: _File, cells: pd.DataFrame, system: str) -> pd.DataFrame:
    """A row of averages or of the points possible is no student. The latter says what marks are out of."""
    labels = [file.cells(at) for at in range(len(file.keys)) if at not in file.taken]
    has_words = cells.answer.str.contains(r"[^\W\d_]").groupby(cells.place).any()
    for place, row in cells[~cells.place.map(has_words)].groupby("place"):
        points = row.mark.fillna("").map(as_number)
        numbers = points.fillna(row.answer.map(as_number))
        keys = [key for column in labels[:2] if _SUMMARY.fullmatch(key := _key(column[place]))]
        if keys and (keys[0] != "max" or (points > 0).any()):  # Max may be a student
            cells = cells.drop(row.index)
            if re.fullmatch(_MAXIMUM, keys[0]):
                stated = cells.title.map(dict(zip(row.title, numbers, strict=True)))
                cells = cells.assign(out_of=cells.out_of.fillna(stated))
        elif system == WIDE and (points > 0).any() and not row.answer.any():
            raise file.stop(
                "this row has marks and no answers. If it is no student's, delete it, or call it `Average` or "
                "`Points possible`. If it is, write a note in place of an answer.",
                place,
            )
        elif labels and not (row.answer.any() or any(column[place] for column in labels)):
            cells = cells.drop(row.index)
    if cells.empty:
        raise file.stop("there are no students.")
    return cells.reset_index(drop=True)
