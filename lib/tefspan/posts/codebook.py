"""Codebooks: the dimensions that posts are measured on, and the labels of each."""

import logging
import re
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self, TypeAlias

import pandas as pd
from pydantic import BeforeValidator, model_validator

from tefspan.errors import listed
from tefspan.files.mappings import Entry, OptionalText, Text, by_name, one_line, read_entries, table_entries
from tefspan.files.table import Table, TableSource, as_cell, header_key
from tefspan.tef.dimension import Dimension

CodebookSource: TypeAlias = Mapping[str, Any] | TableSource

NOT_ADDRESSED = "not_addressed"
_MOST_LABELS = 200
_NEEDED_COLUMNS = ("question", "label", "description")
_SHARED_COLUMNS = ("question", "instructions", "multiple")  # by all of a dimension's labels
_OWN_COLUMNS = ("description", "examples", "exclude", "letter")
_COLUMNS = ("dimension", *_SHARED_COLUMNS, "label", *_OWN_COLUMNS)


def built_in(name: str) -> Path:
    return Path(__file__).with_name("codebooks") / f"{name}.yaml"


def read_codebook(source: CodebookSource, language: str = "en") -> dict[str, Dimension]:
    """From a YAML or JSON file, a mapping of the same shape, or a table with a row per label.

    `mind` is the paper's, in `language`. A codebook that is already read comes back as it is.
    """
    if isinstance(source, dict) and source and all(isinstance(each, Dimension) for each in source.values()):
        return source
    if isinstance(source, str) and source == "mind":
        source = built_in(f"mind_{language}")
    written = read_entries(source, "dimensions", _Dimension, _NEEDED_COLUMNS, _entries_of)
    return {name: each.dimension() for name, each in written.items()}


def _texts(written: object) -> list[str]:
    """From one text, or from a list of them."""
    return list(filter(None, map(one_line, written if isinstance(written, list | tuple) else [written])))


def _in_full(label: object) -> object:
    """A label may be written as its description alone."""
    return label if isinstance(label, Mapping) else {"description": label}


_Texts = Annotated[list[str], BeforeValidator(_texts)]


class _Label(Entry):
    description: Text
    examples: _Texts = []
    exclude: _Texts = []


def _neutral(label: object) -> object:
    return _in_full(label) if isinstance(label, Mapping) or one_line(label) else None


class _Dimension(Entry):
    question: Text
    labels: Annotated[dict[str, Annotated[_Label, BeforeValidator(_in_full)]], BeforeValidator(by_name)]
    neutral: Annotated[_Label | None, BeforeValidator(_neutral)] = None
    letters: _Texts = []
    instructions: OptionalText = ""
    multiple: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        options = [*self.labels, "neutral"] if self.neutral else list(self.labels)
        fewest = 1 if self.multiple else 2
        if not fewest <= len(self.labels) <= _MOST_LABELS:
            raise ValueError(f"a dimension needs {fewest} to {_MOST_LABELS} labels, not {len(self.labels)}.")
        if len({name.casefold() for name in (*options, NOT_ADDRESSED)}) <= len(options):
            raise ValueError(f"labels must differ from each other, `neutral` and `{NOT_ADDRESSED}`.")
        if self.multiple and any(";" in name for name in self.labels):
            raise ValueError("with `multiple`, a label's name cannot hold `;`, which stands between labels.")
        capitals = {letter for letter in self.letters if re.fullmatch("[A-Z]", letter)}
        if self.letters and not len(capitals) == len(self.letters) == len(options):
            raise ValueError("`letters` must list a different capital for each label, then for `neutral`.")
        return self

    def dimension(self) -> Dimension:
        options = self.labels | ({"neutral": self.neutral} if self.neutral else {})
        dimension = Dimension(
            question=self.question,
            labels={name: label.description for name, label in self.labels.items()},
            neutral=self.neutral.description if self.neutral else "",
            letters=tuple(self.letters),
            instructions=self.instructions,
            examples={name: tuple(label.examples) for name, label in options.items() if label.examples},
            exclude={name: " ".join(label.exclude) for name, label in options.items() if label.exclude},
            multiple=self.multiple,
        )
        return dimension if dimension.placeholders else dimension.filled({})


def _entries_of(table: Table) -> dict[str, Any]:
    """The table in the shape of the YAML file. Examples stand one to a line, in any number of columns."""
    keys = pd.Index(map(header_key, table.headers))
    is_example = keys.str.fullmatch(r"examples?_?\d*")
    if unused := [repr(key) for key in keys[~is_example] if key and key not in _COLUMNS]:
        advice = f"A codebook's columns are {', '.join(_COLUMNS)}."
        warnings.warn(f"{table.name}: the model is not shown {listed(unused)}. {advice}", stacklevel=2)
    examples = ["\n".join(map(as_cell, cells)) for cells in table.frame.loc[:, is_example].to_numpy()]
    table = table.with_frame(table.frame.loc[:, ~is_example].assign(examples=examples))
    entries = table_entries(
        table, "dimension", "label", _OWN_COLUMNS, _SHARED_COLUMNS, _label_name, "category"
    )
    for entry in entries.values():
        labels = entry["labels"] = entry.pop("parts")
        neutral_last = sorted(labels, key=lambda name: name == "neutral")
        entry["letters"] = [labels[name].pop("letter") for name in neutral_last]
        for label in labels.values():
            label["examples"] = label["examples"].splitlines()
        entry["neutral"] = labels.pop("neutral", None)
    if any(cell.strip().casefold() == "neutral" for cell in table.required("label")):
        logging.getLogger("tefspan").warning(
            f"{table.name}: `neutral` posts come out as `{NOT_ADDRESSED}`, and are left out of the shares. To give "
            "them a share, call that label something else, such as `neither`."
        )
    return entries


def _label_name(cell: str) -> str:
    return "neutral" if header_key(cell) in ("neutral", NOT_ADDRESSED) else cell
