"""Codebooks: the dimensions that posts are measured on, and the labels of each."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from tefspan.errors import InputError, Mistakes, listed
from tefspan.files.mappings import entries, fields, read_mapping, text_of
from tefspan.files.tables import Table, column, where
from tefspan.posts.codebook_table import is_table, read_codebook_table
from tefspan.tef.dimension import Dimension

CodebookSource: TypeAlias = Mapping[str, Any] | Table

NOT_ADDRESSED = "not_addressed"
_MOST_LABELS = 25  # with `neutral`, a letter of the alphabet each


@dataclass(frozen=True)
class _Label:
    description: str
    examples: tuple[str, ...] = ()
    exclude: str = ""


def built_in(name: str) -> Path:
    return Path(__file__).with_name("codebooks") / f"{name}.yaml"


def read_codebook(
    source: CodebookSource, language: str = "en", *, encoding: str | None = None
) -> dict[str, Dimension]:
    """From a YAML or JSON file, a mapping of the same shape, or a table with a row per label.

    `mind` is the paper's, in `language`. A codebook that is already read comes back as it is.
    """
    if isinstance(source, dict) and source and all(isinstance(each, Dimension) for each in source.values()):
        return source
    if isinstance(source, str) and source == "mind":
        return read_codebook(built_in(f"mind_{language}"))
    if not isinstance(source, Mapping) and is_table(source):
        written, file_name = read_codebook_table(source, encoding)
    else:
        written, file_name = read_mapping(source, "dimensions", encoding)
    codebook = {}
    mistakes = Mistakes()
    for name, entry in written.items():
        with mistakes.collect():
            codebook[name] = _dimension(entry, f"{file_name}, dimension {name!r}")
    mistakes.check()
    return codebook


def check_placeholders(codebook: Mapping[str, Dimension], table: pd.DataFrame, codebook_name: str) -> None:
    """Refuse each `{name}` that is no column of the posts, as the codebook's mistake."""
    mistakes = Mistakes()
    for dimension_name, dimension in codebook.items():
        for name in dimension.placeholders:
            if column(table, name) is None:
                mistakes.add(
                    f"{codebook_name}, dimension {dimension_name!r}: {{{name}}} is no column of {where(table)}, "
                    f"which has {listed(table.columns)}. For braces that are plain text, write {{{{{name}}}}}."
                )
    mistakes.check()


def _dimension(entry: object, place: str) -> Dimension:
    given = fields(entry, place, ["question", "labels"], ["neutral", "letters", "instructions"])
    written_labels = entries(given["labels"], f"{place}, labels")
    mistakes = Mistakes()
    texts = {}
    for key in ("question", "instructions"):
        with mistakes.collect():
            texts[key] = text_of(given.get(key), f"{place}, {key}", optional=key != "question")
    labels = {}
    for name, written in written_labels.items():
        with mistakes.collect():
            labels[name] = _label(written, f"{place}, label {name!r}")
    neutral = _Label("")
    with mistakes.collect():
        neutral = _label(given.get("neutral"), f"{place}, neutral", optional=True)
    has_neutral = bool(neutral.description)
    with mistakes.collect():
        _check_names(list(written_labels), has_neutral, place)
    with mistakes.collect():
        letters = _letters(given.get("letters"), len(written_labels) + has_neutral, place)
    mistakes.check()

    options = labels | ({"neutral": neutral} if has_neutral else {})
    dimension = Dimension(
        question=texts["question"],
        labels={name: label.description for name, label in labels.items()},
        neutral=neutral.description,
        letters=letters,
        instructions=texts["instructions"],
        examples={name: label.examples for name, label in options.items() if label.examples},
        exclude={name: label.exclude for name, label in options.items() if label.exclude},
    )
    return dimension if dimension.placeholders else dimension.filled({})


def _label(written: object, place: str, optional: bool = False) -> _Label:
    """A description alone, or a mapping that adds examples and what to exclude."""
    if not isinstance(written, Mapping):
        return _Label(text_of(written, place, optional))
    given = fields(written, place, ["description"], ["examples", "exclude"])
    return _Label(
        description=text_of(given["description"], place),
        examples=_texts(given.get("examples"), f"{place}, examples"),
        exclude=" ".join(_texts(given.get("exclude"), f"{place}, exclude")),
    )


def _texts(written: object, place: str) -> tuple[str, ...]:
    """From one text, or from a list of them."""
    items = written if isinstance(written, list | tuple) else [written]
    texts = [text_of(item, place, optional=True) for item in items]
    return tuple(filter(None, texts))


def _check_names(labels: list[str], has_neutral: bool, place: str) -> None:
    if not 2 <= len(labels) <= _MOST_LABELS:
        raise InputError(f"{place}: a dimension needs 2 to {_MOST_LABELS} labels, not {len(labels)}.")
    names = [*labels, NOT_ADDRESSED]
    if has_neutral:
        names.append("neutral")
    if len({name.casefold() for name in names}) < len(names):
        raise InputError(
            f"{place}: labels must differ from each other, from `neutral` and from `{NOT_ADDRESSED}`."
        )


def _letters(written: object, count: int, place: str) -> tuple[str, ...]:
    if not written:
        return ()
    letters = tuple(written) if isinstance(written, list) else ()
    are_capitals = all(isinstance(letter, str) and re.fullmatch("[A-Z]", letter) for letter in letters)
    if not are_capitals or len(letters) != count or len(set(letters)) != count:
        raise InputError(
            f"{place}: `letters` must list a different capital for each label, then for `neutral`."
        )
    return letters
