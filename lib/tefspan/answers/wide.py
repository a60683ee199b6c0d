"""Turn a quiz tool's export, with a row per student and a column per question, into a row per answer.

Canvas heads a question `<its number>: <its text>`, and its marks with the points possible. Google Forms heads
them `<text>` and `<text> [Score]`. Moodle has `Response 1`, and may have `Question 1` and `Q. 1 /2.00`.
"""

import re
import warnings
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from tefspan.answers.question_names import MOODLE_RESPONSE, NUMBERED, QuestionNames
from tefspan.answers.rubrics import is_unmarked
from tefspan.errors import InputError, Mistakes, listed
from tefspan.files.columns import as_cell, cells_at, header_key
from tefspan.files.tables import where, with_columns
from tefspan.ruspan.questions import level_key

_POINTS_POSSIBLE = re.compile(r"\d+([.,]\d+){0,2}([eE]\+?\d+)?")  # pandas calls the second `1.0` `1.0.1`
_SUMMARY_ROWS = ("overall average", "group average", "average", "mean", "total")
_MARK_WORDS = ("score", "mark", "marks", "points", "grade")
_OUT_OF = re.compile(r"\s*/\s*\d+([.,]\d+)?\s*$")  # `1.00 / 2`


@dataclass
class _Item:
    """A question's place in the export. `ids` has one for each student, since Moodle may draw them at random."""

    position: int
    ids: list[str]
    marks_position: int | None = None
    other_positions: list[int] = field(default_factory=list)


def to_long(table: pd.DataFrame, names: QuestionNames) -> pd.DataFrame:
    """The other columns, then question_id, answer and score. Each answer keeps its student's row number."""
    table = _without_summaries(table)
    headers = [as_cell(header).strip() for header in table.columns]
    items = _find_items(table, headers, names)
    _find_marks(items, headers)
    answers = [_answers(table, item, headers) for item in items]
    marks = _marks(table, items, headers, answers)
    for item, column in zip(items, marks, strict=True):
        _clear_placeholders(column, names.questions[item.ids[0]].levels)

    used = set()
    for item in items:
        used.update([item.position, item.marks_position, *item.other_positions])
    others = [position for position in range(len(headers)) if position not in used]
    rows = np.repeat(np.arange(len(table)), len(items))
    students = table.iloc[rows, others].set_axis([_own_name(headers, i) for i in others], axis=1)
    by_question = {"question_id": [item.ids for item in items], "answer": answers, "score": marks}
    added = {name: np.array(cells, dtype=object).T.ravel() for name, cells in by_question.items()}
    long = with_columns(students, pd.DataFrame(added, dtype=object))
    long.index = table.index[rows] if table.index.is_unique else pd.Index(rows)
    own_headers = table.attrs.get("columns", {})
    kept_headers = {name: own_headers[name] for name in ("id", "student") if name in own_headers}
    long.attrs = {"source": where(table), "columns": kept_headers, "wide": True}
    return long


def _without_summaries(table: pd.DataFrame) -> pd.DataFrame:
    """Moodle, or a teacher, may close the table with rows of averages."""
    first_cells = list(cells_at(table, 0))
    count = len(table)
    while count > 1 and first_cells[count - 1].strip().casefold() in _SUMMARY_ROWS:
        count -= 1
    if count < len(table):
        rows = listed(table.index[count:])
        warnings.warn(f"{where(table, rows)}: left out, as a summary and no student.", stacklevel=2)
    return table.iloc[:count]


def _own_name(headers: list[str], position: int) -> str:
    """Canvas's marks for a question without a rubric would be headed only by a number."""
    is_points = _POINTS_POSSIBLE.fullmatch(headers[position])
    if position and is_points and NUMBERED.fullmatch(headers[position - 1]):
        return f"{headers[position - 1]} score"
    return headers[position]


def _find_items(table: pd.DataFrame, headers: list[str], names: QuestionNames) -> list[_Item]:
    keys = [header_key(header) for header in headers]
    items = []
    for position, header in enumerate(headers):
        if _is_canvas_points(headers, position):
            continue
        key = names.by_header(header)
        response = MOODLE_RESPONSE.fullmatch(keys[position])
        if response:
            item = _moodle_item(table, keys, response[1], key, names)
            items.extend([item] if item else [])
        elif key and not _is_moodle_question(keys, position):
            feedback = _positions(keys, f"{keys[position]}_[feedback]")
            items.append(_Item(position, [key] * len(table), other_positions=feedback))
    _check_items(table, items, headers, names)
    return items


def _positions(keys: list[str], *wanted: str) -> list[int]:
    return [position for position, key in enumerate(keys) if key in wanted]


def _is_canvas_points(headers: list[str], position: int) -> bool:
    is_number = _POINTS_POSSIBLE.fullmatch(headers[position])
    return bool(position and is_number and re.match(r"\d+:\s", headers[position - 1]))


def _is_moodle_question(keys: list[str], position: int) -> bool:
    return keys[position].startswith("question_") and keys[position].replace("question", "response") in keys


def _moodle_item(
    table: pd.DataFrame, keys: list[str], number: str, key: str | None, names: QuestionNames
) -> _Item | None:
    """`Response 3` answers the text in `Question 3`, or else the question whose id is 3, q3 or `Question 3`."""
    text_positions = _positions(keys, f"question_{number}")
    ids = [key] * len(table) if key else []
    if text_positions and not ids:
        ids = _ids_of_texts(table, text_positions[0], names)
    for spelling in (number, f"q{number}", f"question {number}", f"question_{number}"):
        if not ids and (key := names.by_id(spelling)):
            ids = [key] * len(table)
    if not ids:
        return None
    item = _Item(keys.index(f"response_{number}"), ids)
    item.other_positions = text_positions + _positions(keys, f"right_answer_{number}")
    for position, other_key in enumerate(keys):
        if re.fullmatch(rf"q\._?{number}_?/.*", other_key):
            item.marks_position = position
    return item


def _ids_of_texts(table: pd.DataFrame, position: int, names: QuestionNames) -> list[str]:
    """Each row's question by its text; none at all if the rubrics have no question of this column."""
    texts = cells_at(table, position).str.strip()
    ids = {text: names.by_text(text) for text in texts.unique()}
    counts = Counter(ids[text] for text in texts if ids[text])
    if not counts:
        return []
    mistakes = Mistakes()
    for row, text in texts.items():
        if not ids[text] and text not in ("", "-"):
            mistakes.add(f"{where(table, row)}: no rubric has the question {listed([text])!r}.")
    mistakes.check()
    commonest = str(counts.most_common(1)[0][0])  # for a student who never opened the quiz
    return [ids[text] or commonest for text in texts]


def _check_items(table: pd.DataFrame, items: list[_Item], headers: list[str], names: QuestionNames) -> None:
    if not items:
        raise InputError(
            f"{where(table)}: no column is headed by the id or the text of a question in the rubrics "
            f"({listed(names.questions)}). It has: {listed(headers, most=40)}. Name each with --column ID=HEADER."
        )
    mistakes = Mistakes()
    first_positions: dict[str, int] = {}
    for item in items:
        key = item.ids[0]
        first = first_positions.setdefault(key, item.position)
        if first != item.position and len(set(item.ids)) == 1:
            both = f"{headers[first]!r} and {headers[item.position]!r}"
            mistakes.add(f"{where(table)}: the columns {both} both hold the question {key!r}. Rename one.")
    mistakes.check()
    asked = set().union(*(item.ids for item in items))
    unasked = [key for key in names.questions if key not in asked]
    if unasked:
        warnings.warn(
            f"{where(table)}: no column holds the question {listed(map(repr, unasked))} of the rubrics. If one "
            "should, name it with --column ID=HEADER.",
            stacklevel=2,
        )


def _find_marks(items: list[_Item], headers: list[str]) -> None:
    """In `<header> score` or `<id> score`, or else in the next column if its header says so."""
    keys = [header_key(re.sub(r"[\[\]()]", " ", header)) for header in headers]
    for item in items:
        wanted: list[str] = []
        for stem in (keys[item.position], header_key(item.ids[0])):
            wanted.extend(f"{stem}_{word}" for word in _MARK_WORDS)
            wanted.extend(f"{word}_{stem}" for word in _MARK_WORDS)
        named_positions = _positions(keys, *wanted)
        if named_positions:
            item.marks_position = named_positions[0]
    taken = {item.position for item in items} | {item.marks_position for item in items}
    marked_by_neighbour = 0
    for item in items:
        after = item.position + 1
        if item.marks_position is not None or after in taken or after == len(headers):
            continue
        # A lone `score` after the last of several questions is the total of them all.
        may_be_total = len(items) > 1 and item is items[-1] and not marked_by_neighbour
        if _is_canvas_points(headers, after) or (_heads_marks(keys[after]) and not may_be_total):
            item.marks_position = after
            marked_by_neighbour += 1


def _heads_marks(key: str) -> bool:
    words = re.findall(r"[a-z]+", key)
    if "total" in words or len(words) > 3:
        return False
    return not key or "unnamed" in words or any(word in _MARK_WORDS for word in words)


def _answers(table: pd.DataFrame, item: _Item, headers: list[str]) -> list[str]:
    answers = list(cells_at(table, item.position))
    if MOODLE_RESPONSE.fullmatch(header_key(headers[item.position])):
        return ["" if answer.strip() == "-" else answer for answer in answers]
    return answers


def _marks(
    table: pd.DataFrame, items: list[_Item], headers: list[str], answers: list[list[str]]
) -> list[list[str]]:
    """Each question's marks, without the points possible and without a 0 that nobody gave."""
    marks = []
    for item in items:
        cells = [""] * len(table) if item.marks_position is None else cells_at(table, item.marks_position)
        marks.append([_OUT_OF.sub("", cell).strip() for cell in cells])
    has_points = np.zeros(len(table), dtype=bool)
    for column in marks:
        has_points |= [_is_points(mark) for mark in column]
    for item, column, texts in zip(items, marks, answers, strict=True):
        if item.marks_position is not None and _fills_with_zero(headers, item.marks_position):
            _clear_doubtful_zeros(table, item.ids[0], column, texts, has_points)
    return marks


def _clear_placeholders(marks: list[str], levels: Iterable[str]) -> None:
    """Empty each `-` or `Requires grading`, unless a level has that name."""
    level_names = {level.casefold() for level in levels}
    for i, mark in enumerate(marks):
        if is_unmarked(mark) and mark.casefold() not in level_names:
            marks[i] = ""


def _is_points(mark: str) -> bool:
    return not is_unmarked(mark) and level_key(mark) != "0"


def _fills_with_zero(headers: list[str], position: int) -> bool:
    return _is_canvas_points(headers, position) or headers[position].casefold().endswith("[score]")


def _clear_doubtful_zeros(
    table: pd.DataFrame, key: str, marks: list[str], answers: list[str], has_points: np.ndarray
) -> None:
    """Canvas and Google Forms may give 0 to an answer that nobody has read.

    Where some answer has no mark at all, the file tells the two apart. Otherwise a 0 counts only if both the
    question and the student have points elsewhere, which shows that someone has marked them.
    """
    answered = [i for i, answer in enumerate(answers) if answer.strip()]
    zeros = [i for i in answered if level_key(marks[i]) == "0"]
    if not zeros or any(is_unmarked(marks[i]) for i in answered):
        return
    question_has_points = any(map(_is_points, marks))
    cleared = [i for i in zeros if not (question_has_points and has_points[i])]
    kept = sorted(set(zeros) - set(cleared))
    for i in cleared:
        marks[i] = ""
    outcomes = []
    for positions, outcome in ((cleared, "not yet marked"), (kept, "your mark")):
        if positions:
            outcomes.append(f"as {outcome} in row {listed(table.index[positions])}")
    warnings.warn(
        f"{where(table)}: a 0 for {key!r} may stand for an answer that nobody has marked. It is read "
        f"{', and '.join(outcomes)}. To settle it, head the marks `{key} score` and empty those not given.",
        stacklevel=2,
    )
