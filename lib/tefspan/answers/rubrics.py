"""Rubrics: each question, and what earns each of its levels."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, TypeAlias

from pydantic import BeforeValidator, field_validator

from tefspan.errors import unknown
from tefspan.files.mappings import Entry, OptionalText, Text, by_name, read_entries, table_entries
from tefspan.files.table import Table, TableSource
from tefspan.ruspan.questions import TAGS, Answer, Question

RubricSource: TypeAlias = Mapping[str, Any] | TableSource

_NUMBER = re.compile(r"[+-]?\d{1,5}([.,]\d{1,2}|[.,]0+)?([eE][+-]\d\d)?")
_NEEDED_COLUMNS = ("question_id", "question", "level", "rubric")
_SHARED_FIELDS = ("question", "solution", "passage", "language")  # by all of a question's levels


def read_rubrics(source: RubricSource) -> dict[str, Question]:
    """From a YAML or JSON file, a mapping of the same shape, or a table with a row per level.

    Rubrics that are already read come back as they are.
    """
    if isinstance(source, dict) and source and all(isinstance(each, Question) for each in source.values()):
        return source
    written = read_entries(source, "questions", _Question, _NEEDED_COLUMNS, _entries_of)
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


def _entries_of(table: Table) -> dict[str, Any]:
    """The table in the shape of the YAML file."""
    entries = table_entries(table, "question_id", "level", ["rubric"], _SHARED_FIELDS, level_key)
    for entry in entries.values():
        entry["levels"] = {level: cells["rubric"] for level, cells in entry.pop("parts").items()}
    return entries


def level_key(cell: str) -> str:
    """One spelling for each number, so that `2`, `2.0` and `2,0` are the same level."""
    cell = cell.strip()
    if not _NUMBER.fullmatch(cell):
        return cell
    number = float(cell.replace(",", "."))
    return f"{number:g}"


def _are_numbers(levels: Iterable[str]) -> bool:
    return all(_NUMBER.fullmatch(level) for level in levels)


def in_order(levels: list[str]) -> list[str]:
    """Numbers from low to high; names as they were listed."""
    return sorted(levels, key=float) if _are_numbers(levels) else levels


def scale_of(answers: Sequence[Answer], questions: Mapping[str, Question]) -> list[str]:
    """Every level that the answers' questions have."""
    levels: dict[str, str] = {}
    for key in dict.fromkeys(answer.question_id for answer in answers):
        levels.update(questions[key].levels)
    return in_order(list(levels))


def level_values(question: Question) -> list[float]:
    """The levels as numbers: their own, or for names their places."""
    if _are_numbers(question.levels):
        return [float(level) for level in question.levels]
    return [float(place) for place in range(len(question.levels))]
