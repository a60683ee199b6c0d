"""A codebook kept as a spreadsheet, with a row for each label, put in the shape of the YAML file."""

import re
import warnings
from pathlib import Path
from typing import Any

import pandas as pd

from tefspan.errors import InputError, Mistakes, listed
from tefspan.files.columns import cells_at, header_key
from tefspan.files.tables import Table, optional, read_table, where

_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".jsonl", ".parquet")
_NEEDED = ("question", "label", "description")
_OPTIONAL = ("dimension", "instructions", "exclude", "letter")
_EXAMPLE_HEADER = re.compile(r"examples?_?\d*")
_ONLY_DIMENSION = "category"  # its name, where the table gives none
_NEUTRAL_NAMES = ("neutral", "not_addressed")


def is_table(source: Table) -> bool:
    return isinstance(source, pd.DataFrame) or Path(source).suffix.lower() in _TABLE_SUFFIXES


def read_codebook_table(source: Table, encoding: str | None) -> tuple[dict[str, Any], str]:
    """Each dimension's entry, and a name for messages. An empty `dimension` continues the one above."""
    table = read_table(source, _NEEDED, encoding=encoding)
    _warn_of_unused_columns(table)
    columns = {name: list(optional(table, name).str.strip()) for name in (*_NEEDED, *_OPTIONAL)}
    examples = _examples(table)
    dimensions: dict[str, Any] = {}
    spellings: dict[str, str] = {}
    name = _ONLY_DIMENSION
    mistakes = Mistakes()
    for i, row in enumerate(table.index):
        cells = {header: column[i] for header, column in columns.items()}
        if cells["dimension"]:
            name = spellings.setdefault(cells["dimension"].casefold(), cells["dimension"])
        entry = dimensions.setdefault(name, {"labels": {}, "letters": []})
        with mistakes.collect():
            _add_shared_texts(entry, cells, where(table, row))
        with mistakes.collect():
            _add_label(entry, cells, examples[i], where(table, row))
    mistakes.check()
    for entry in dimensions.values():
        entry["letters"].extend(entry.pop("neutral_letters", []))
    return dimensions, where(table)


def _warn_of_unused_columns(table: pd.DataFrame) -> None:
    known = (*_NEEDED, *_OPTIONAL)
    unused = []
    for header in table.columns:
        key = header_key(header)
        if key and key not in known and not _EXAMPLE_HEADER.fullmatch(key):
            unused.append(repr(header))
    if unused:
        warnings.warn(
            f"{where(table)}: the model is not shown {listed(unused)}. A codebook's columns are "
            f"{', '.join(known)} and examples.",
            stacklevel=2,
        )


def _examples(table: pd.DataFrame) -> list[list[str]]:
    """Each row's examples: one to a line, in `examples` or in `example 1`, `example 2` and so on."""
    examples: list[list[str]] = [[] for _ in table.index]
    for position, header in enumerate(table.columns):
        if _EXAMPLE_HEADER.fullmatch(header_key(header)):
            for row_examples, cell in zip(examples, cells_at(table, position), strict=True):
                row_examples.extend(cell.splitlines())
    return examples


def _add_shared_texts(entry: dict[str, Any], cells: dict[str, str], place: str) -> None:
    for key in ("question", "instructions"):
        text = " ".join(cells[key].split())
        if text and entry.setdefault(key, text) != text:
            raise InputError(
                f"{place}: `{key}` differs from that in an earlier row. If this is another dimension, name it "
                "in a column `dimension`."
            )


def _add_label(entry: dict[str, Any], cells: dict[str, str], examples: list[str], place: str) -> None:
    name = cells["label"]
    if not name and not cells["description"] and not examples and not cells["exclude"]:
        return  # a row that only introduces its dimension
    if not name or not cells["description"]:
        raise InputError(f"{place}: label and description must both be filled in.")
    label = {"description": cells["description"], "examples": examples, "exclude": cells["exclude"]}
    letters = [cells["letter"]] if cells["letter"] else []
    is_neutral = header_key(name) in _NEUTRAL_NAMES
    if name in entry["labels"] or (is_neutral and "neutral" in entry):
        raise InputError(f"{place}: the label {name!r} stands twice.")
    if is_neutral:
        entry["neutral"] = label
        entry["neutral_letters"] = letters
    else:
        entry["labels"][name] = label
        entry["letters"].extend(letters)
