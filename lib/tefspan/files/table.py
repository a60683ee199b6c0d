"""A user's table: its cells as text, its columns by name, and its rows by their number in the file."""

import html
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from tefspan.errors import InputError, Mistakes, listed

_SURROGATE = re.compile("[\ud800-\udfff]")
_MISSING = {"", "-", "--", "–", "—", ".", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none"}
_BLOCK_TAGS = "br|p|div|li|[ou]l|tr|h[1-6r]|blockquote|pre|table"
_INLINE_TAGS = "a|b|i|u|s|em|strong|span|font|code|su[bp]|img|t[dh]|tbody|thead|del|ins|mark|small|wbr"
_ATTRIBUTE = r"""\s+[\w:-]+=(?:"[^"<]*"|'[^'<]*'|[^\s"'<>]+)"""
_TAG = re.compile(
    rf"<(?P<end>/?)(?P<name>{_BLOCK_TAGS}|{_INLINE_TAGS})(?:{_ATTRIBUTE})*\s*/?>", re.IGNORECASE
)
_ENTITY = re.compile(r"&(?:#\d{1,7}|#x[\da-f]{1,6}|[a-z]+\d*);", re.IGNORECASE)
_SIGNED_NUMBER = re.compile(r"[+-]\d+([.,]\d+)?")


@dataclass(frozen=True, eq=False)
class Table:
    """`frame` is indexed by the row numbers that a spreadsheet shows, and `name` is its file's.

    `own_headers` gives the file's header for the `header_key` of any of our names, such as {"text": "Body"}.
    """

    frame: pd.DataFrame
    name: str = "the table"
    own_headers: Mapping[str, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def rows(self) -> pd.Index:
        return self.frame.index

    @property
    def headers(self) -> list[str]:
        return [as_cell(header).strip() for header in self.frame.columns]

    def with_frame(self, frame: pd.DataFrame) -> "Table":
        return replace(self, frame=frame)

    def where(self, row: object = None) -> str:
        """The file and row, for a message."""
        return self.name if row is None else f"{self.name}, row {row}"

    def position(self, name: str) -> int | None:
        """Where the column of this name stands, in any letter case; None if the table lacks it."""
        header = self.own_headers.get(header_key(name), name)
        positions = [i for i, each in enumerate(self.headers) if header_key(each) == header_key(header)]
        if len(positions) > 1:
            raise InputError(f"{self.name}: more than one column is called {header!r}.")
        return positions[0] if positions else None

    def at(self, position: int) -> pd.Series:
        """The column at this position, as text."""
        cells = [as_cell(value) for value in self.frame.iloc[:, position].astype(object)]
        return pd.Series(cells, self.rows, dtype=object, name=self.frame.columns[position])

    def column(self, name: str) -> pd.Series | None:
        position = self.position(name)
        return None if position is None else self.at(position)

    def optional(self, name: str) -> pd.Series:
        """That column, or empty cells if the table lacks it."""
        cells = self.column(name)
        return pd.Series("", self.rows, dtype=object) if cells is None else cells

    def required(self, name: str) -> pd.Series:
        cells = self.column(name)
        if cells is None:
            raise InputError(self.lacks(name))
        return cells

    def lacks(self, name: str) -> str:
        header = self.own_headers.get(header_key(name), name)
        return f"{self.name}: no column {header!r}. It has: {listed(filter(None, self.headers), most=40)}."

    def groups(self, name: str) -> list[str]:
        """Each row's group. `Blog` and `blog` are one, under the commoner spelling."""
        cells = [" ".join(cell.split()) or "(empty)" for cell in self.required(name)]
        spellings = {cell.casefold(): cell for cell, _ in reversed(Counter(cells).most_common())}
        return [spellings[cell.casefold()] for cell in cells]

    def refuse_repeats(self) -> None:
        """Refuse each `id` that stands twice."""
        first_rows: dict[str, object] = {}
        mistakes = Mistakes()
        for row, name in self.optional("id").str.strip().items():
            if name and name in first_rows:
                mistakes.add(f"{self.where(row)}: the id {name!r} is already in row {first_rows[name]}.")
            first_rows.setdefault(name, row)
        mistakes.check()


TableSource: TypeAlias = Table | pd.DataFrame | str | Path


def as_list(given: Any) -> list[Any]:
    """An argument that may be nothing, one thing or several."""
    if isinstance(given, list | tuple):
        return list(given)
    return [given] if isinstance(given, pd.DataFrame) or given else []


def as_cell(value: object) -> str:
    """A value as a person would type it: nothing for a missing one, 2 for 2.0, and é as one character."""
    if isinstance(value, str):
        return value if value.isascii() else unicodedata.normalize("NFC", whole_characters(value))
    if isinstance(value, dict | list):
        return whole_characters(json.dumps(value, ensure_ascii=False, default=str))
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return as_cell(str(value))


def whole_characters(text: str) -> str:
    """The two halves of an emoji, as JSON writes it, become the emoji; a half alone becomes U+FFFD."""
    if text.isascii() or not _SURROGATE.search(text):
        return text
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def header_key(name: object) -> str:
    """One spelling for `Question ID`, `question-id` and `question_id`."""
    return "_".join(as_cell(name).casefold().replace("-", " ").split())


def means_nothing(cell: str) -> bool:
    """Whether this is how programs and people write a missing number or date. Never ask it of a text."""
    return cell.strip().casefold() in _MISSING


def looks_like_formula(cell: str) -> bool:
    return cell.lstrip().startswith(("=", "+", "-", "@")) and not _SIGNED_NUMBER.fullmatch(cell)


def unguarded(cell: str) -> str:
    """A cell without the `'` that `write_table` puts before a formula in CSV and TSV."""
    return cell[1:] if cell.startswith("'") and looks_like_formula(cell[1:]) else cell


def plain_text(text: str) -> str:
    """What a reader sees of a text that a platform exported with HTML in it, or as YouTube's list of segments.

    An HTML parser would eat `x<b and y>a` or `</answer>`, which in posts and answers are only text.
    """
    if text.startswith(('{"takeoutSegments"', '{"text"')):
        with suppress(ValueError):
            pieces = re.findall(r'"text": ?("(?:[^"\\]|\\.)*")', text)
            return as_cell("".join(map(json.loads, pieces))) or text
    tags = list(_TAG.finditer(text))
    if any(tag["end"] or tag["name"].lower() in ("br", "img") for tag in tags):  # not `use the <b> tag`
        text = re.sub(r"\n\s*\n\s*", "\n\n", _TAG.sub(_tag_as_text, text)).strip()
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]).replace("\xa0", " "), text)


def _tag_as_text(tag: re.Match[str]) -> str:
    name = tag["name"].lower()
    if name == "img":  # Canvas writes an equation as a picture, and some platforms an emoji
        alt = re.search(r'\salt="([^"]*)"', tag[0])
        return alt[1] if alt else ""
    if name == "sup" and not tag["end"]:
        return "^"
    if name in ("td", "th"):
        return " "
    return "\n" if re.fullmatch(_BLOCK_TAGS, name) else ""


def with_columns(frame: pd.DataFrame, added: pd.DataFrame) -> pd.DataFrame:
    """`frame`, then `added`. A column of `frame` with the name of an added one becomes `input_<name>`."""
    added_keys = {header_key(name) for name in added.columns}
    taken_keys = added_keys | {header_key(name) for name in frame.columns}
    new_names = {}
    for name in frame.columns:
        if header_key(name) in added_keys:
            new_name = f"input_{name}"
            while header_key(new_name) in taken_keys:
                new_name = f"input_{new_name}"
            new_names[name] = new_name
    parts = [frame.rename(columns=new_names), added]
    return pd.concat([part.reset_index(drop=True) for part in parts], axis=1)
