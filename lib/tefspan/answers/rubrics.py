"""Questions with their rubrics, and the tables of answers to them."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, TypeAlias

import pandas as pd
from pydantic import BeforeValidator, field_validator

from tefspan.errors import Mistakes, unknown
from tefspan.files import reading
from tefspan.files.columns import means_nothing
from tefspan.files.mappings import Entry, OptionalText, Text, by_name, checked, read_mapping
from tefspan.files.reading import read_bytes
from tefspan.files.tables import Table, optional, read_table, refuse_repeats, required, unguarded, where
from tefspan.ruspan.questions import (
    TAGS,
    Answer,
    Question,
    in_order,
    level_key,
)

RubricSource: TypeAlias = Mapping[str, Any] | Table

_SHARED_FIELDS = ("question", "solution", "passage", "language")  # by all of a question's levels
_UNMARKED = ("requires grading", "needs grading", "not yet graded", "not graded", "ungraded")
_MOST_SUGGESTIONS = 20  # each is a search through every question id


def read_rubrics(source: RubricSource, *, encoding: str | None = None) -> dict[str, Question]:
    """From a YAML or JSON file, a mapping of the same shape, or a table with a row per level.

    Rubrics that are already read come back as they are.
    """
    if isinstance(source, dict) and source and all(isinstance(each, Question) for each in source.values()):
        return source
    if isinstance(source, Mapping) or (
        isinstance(source, str | Path) and read_bytes(Path(source))[1] in (".yaml", ".yml", ".json")
    ):
        entries, file_name = read_mapping(source, "questions", encoding)
    else:
        table = reading.read_table(source, ["question_id", "question", "level", "rubric"], encoding=encoding)
        entries, file_name = _entries_of(table), table.name
    written = checked(_Question, entries, f"{file_name}, question")
    return {key: Question(**each.model_dump()) for key, each in written.items()}


class _Question(Entry):
    question: Text
    levels: Annotated[dict[str, Text], BeforeValidator(by_name)]
    solution: OptionalText = ""
    passage: OptionalText = ""
    language: OptionalText = "en"

    @field_validator("levels")
    @classmethod
    def _lowest_first(cls, written: dict[str, str]) -> dict[str, str]:
        rubrics = {level_key(level): rubric for level, rubric in written.items()}
        if len({level.casefold() for level in rubrics}) < max(2, len(written)):
            raise ValueError("a rubric needs two or more levels, each named once.")
        return {level: rubrics[level] for level in in_order(list(rubrics))}

    @field_validator("language")
    @classmethod
    def _known_language(cls, written: str) -> str:
        language = written.lower() or "en"
        if language not in TAGS:
            raise unknown("language", language, TAGS)
        return language


def _entries_of(table: reading.Table) -> dict[str, Any]:
    """The table in the shape of the YAML file. An empty `question_id`, as in merged cells, continues the last."""
    entries: dict[str, Any] = {}
    key = ""
    mistakes = Mistakes()
    for row, cells in table.records(["question_id", "level", "rubric", *_SHARED_FIELDS]):
        key = cells["question_id"] or key
        if not (key and cells["level"] and cells["rubric"]):
            mistakes.add(f"{table.where(row)}: question_id, level and rubric must all be filled in.")
            continue
        entry = entries.setdefault(key, {"levels": {}})
        level = level_key(cells["level"])
        if level in entry["levels"]:
            mistakes.add(f"{table.where(row)}: level {level} of question {key!r} stands twice.")
        entry["levels"][level] = cells["rubric"]
        for name in _SHARED_FIELDS:
            if cells[name] and entry.setdefault(name, cells[name]) != cells[name]:
                mistakes.add(
                    f"{table.where(row)}: the {name} differs from that in an earlier row of {key!r}."
                )
    mistakes.check()
    return entries


def read_answers(source: Table, questions: Mapping[str, Question]) -> tuple[pd.DataFrame, list[Answer]]:
    """The table, and its rows checked against the rubrics."""
    table = read_table(source, ["question_id", "answer"])
    ids = _question_ids(table, questions)
    mistakes = Mistakes()
    if not table.attrs.get("wide"):  # there a row is an attempt, and a student may have several
        with mistakes.collect():
            refuse_repeats(table, within=ids)
    with mistakes.collect():
        _refuse_unknown_ids(table, ids, questions)
    with mistakes.collect():
        levels = read_levels(table, optional(table, "score"), list(ids), questions)
    mistakes.check()
    answers = []
    for key, text, level in zip(ids, required(table, "answer"), levels, strict=True):
        answers.append(Answer(key, " ".join(text.split()), level))
    return table, answers


def _question_ids(table: pd.DataFrame, questions: Mapping[str, Question]) -> pd.Series:
    """Each row's `question_id`, as the rubrics spell it if they have it."""
    spellings = id_spellings(questions)
    written = required(table, "question_id").str.strip()
    return written.map(lambda key: spellings.get(id_key(key), key))


def id_spellings(questions: Mapping[str, Question]) -> dict[str, str]:
    """From each `id_key` to its id; nothing if the rubrics themselves tell such spellings apart."""
    spellings = {id_key(key): key for key in questions}
    return spellings if len(spellings) == len(questions) else {}


def id_key(cell: str) -> str:
    """`Q1` is `q1`, and `7.0` is `7`; but `007` is not."""
    return re.sub(r"^(\d+)[.,]00?$", r"\1", cell).casefold()


def _refuse_unknown_ids(table: pd.DataFrame, ids: pd.Series, questions: Mapping[str, Question]) -> None:
    first_rows: dict[str, object] = {}
    for row, key in ids.items():
        if key not in questions:
            first_rows.setdefault(key, row)
    mistakes = Mistakes()
    for key, row in first_rows.items():
        if not key:
            mistakes.add(f"{where(table, row)}: the question_id is empty.")
        elif len(mistakes) < _MOST_SUGGESTIONS:
            mistakes.add(unknown("question id", key, questions, where(table, row)))
        else:
            mistakes.add(f"{where(table, row)}: unknown question id {key!r}.")
    mistakes.check()


def is_unmarked(cell: str) -> bool:
    """Whether a cell in a column of scores says that there is none."""
    text = unguarded(cell).strip()
    return means_nothing(text) or text.casefold() in _UNMARKED


def read_levels(
    table: pd.DataFrame, scores: pd.Series, ids: Sequence[str], questions: Mapping[str, Question]
) -> Sequence[str | None]:
    """A column of scores as the rubrics spell their levels, and None where there is no score."""
    spellings = {}
    for key, question in questions.items():
        spellings[key] = {level.casefold(): level for level in question.levels}
    levels = []
    mistakes = Mistakes()
    for row, key, cell in zip(table.index, ids, scores, strict=True):
        known = spellings.get(key, {})
        score = level_key(cell)
        level = known.get(score.casefold()) or known.get(unguarded(score).casefold())
        if known and level is None and not is_unmarked(cell):
            names = ", ".join(known.values())
            mistakes.add(f"{where(table, row)}: the score {score!r} is not a level of {key!r} ({names}).")
        levels.append(level)
    mistakes.check()
    return levels
