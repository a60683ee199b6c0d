"""Rubrics: each question, and what earns each of its levels."""

from collections.abc import Mapping
from math import isnan
from typing import Annotated, Any, Self, TypeAlias

from pydantic import BeforeValidator, FiniteFloat, field_validator, model_validator

from tefspan.answers.levels import level_key, lowest_first, numbers_in
from tefspan.errors import listed, unknown
from tefspan.files.mappings import Entry, OptionalText, Text, by_name, read_entries, table_entries
from tefspan.files.table import Table, TableSource
from tefspan.ruspan.questions import TAGS, Question

RubricSource: TypeAlias = Mapping[str, Any] | TableSource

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
    points: Annotated[dict[str, FiniteFloat], BeforeValidator(by_name)] = {}

    @field_validator("levels")
    @classmethod
    def _lowest_first(cls, written: dict[str, str]) -> dict[str, str]:
        rubrics = {level_key(level): rubric for level, rubric in written.items()}
        if len({level.casefold() for level in rubrics}) < max(2, len(written)):
            raise ValueError("a rubric needs two or more levels, each named once.")
        return {level: rubrics[level] for level in lowest_first(list(rubrics))}

    @model_validator(mode="after")
    def _by_points(self) -> Self:
        if not self.points:
            return self
        self.points = {level_key(level): worth for level, worth in self.points.items()}
        if odd := sorted(self.points.keys() ^ self.levels.keys()):
            raise ValueError(
                f"`points` must have a number for each level, and no other. Check {listed(odd)}."
            )
        order = sorted(self.levels, key=self.points.__getitem__)
        self.levels = {level: self.levels[level] for level in order}
        return self

    @field_validator("language")
    @classmethod
    def _known_language(cls, written: str) -> str:
        language = written.lower() or "en"
        if language not in TAGS:
            raise unknown("language", language, TAGS)
        return language


def _entries_of(table: Table) -> dict[str, Any]:
    """The table in the shape of the YAML file."""
    entries = table_entries(table, "question_id", "level", ["rubric", "points"], _SHARED_FIELDS, level_key)
    for entry in entries.values():
        parts = entry.pop("parts")
        entry["levels"] = {level: cells["rubric"] for level, cells in parts.items()}
        numbers = numbers_in([cells["points"] for cells in parts.values()])
        points = {level: number for level, number in zip(parts, numbers, strict=True) if not isnan(number)}
        if len(set(points.values())) > 1:  # or they are the whole question's
            entry["points"] = points
    return entries
