"""A user's table: its columns by name, its rows by their number in the file, and its cells as text or dates."""

import html
import json
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd
from dateutil import parser

from tefspan.errors import InputError, Mistakes, listed

LOST = "#NAME?"  # what a spreadsheet leaves of a text that it took for a formula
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
    `captions` gives what a survey tool wrote beneath each header: for `Q1`, that question's words.
    """

    frame: pd.DataFrame
    name: str = "the table"
    own_headers: Mapping[str, str] = field(default_factory=dict)
    captions: Mapping[str, str] = field(default_factory=dict)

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

    def required(self, name: str) -> pd.Series:
        position = self.position(name)
        if position is None:
            raise InputError(self.lacks(name))
        return self.at(position)

    def optional(self, name: str) -> pd.Series:
        """That column, or empty cells if the table lacks it."""
        position = self.position(name)
        return pd.Series("", self.rows, dtype=object) if position is None else self.at(position)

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


# Dates. Each counts as it is written, whatever its time zone, and none is guessed.

_Parts: TypeAlias = tuple[int, ...]  # a year; a year and a month; or a year, a month and a day

_MOST_PERIODS = 60
_YEAR_FIRST = (
    re.compile(r"(\d{4})(?:[-/.](\d\d?)(?:[-/.](\d\d?)(?:[T ,].*)?)?)?"),
    re.compile(r"(\d{4}) ?[年년](?: ?(\d\d?) ?[月월](?: ?(\d\d?) ?[日号일].*)?)?"),
    re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)(?:\d{4}|\d{6}|[T _].*)?"),
)
_MONTH_AND_YEAR = re.compile(r"(\d\d?)[-/.](\d{4})")
_UNIX_TIME = re.compile(r"(\d{9,10})(?:\d{3}){0,3}(?:\.\d+)?")  # seconds, down to nanoseconds
_THREE_NUMBERS = re.compile(r"(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4}|\d\d)(?:[T ,].*)?")
_ORDERS = ("dmy", "mdy", "ymd")
_LANGUAGES = ("en", "de", "fr", "es", "pt", "it", "nl")  # of months' names
_CLOCK = re.compile(r"(\d\d?):(\d\d)(?::(\d\d))?(?:\s?([ap])\.?m)?", re.IGNORECASE)


def periods(table: Table, name: str) -> pd.Series:
    """Each row's day, month or year: the finest that nearly all dates give and that makes a readable table."""
    dates = _read_dates(table, name)
    lengths = sorted(len(parts) for parts in dates if parts) or [1]
    for count in range(lengths[len(lengths) // 5], 0, -1):  # up to a fifth may be coarser
        if len({parts[:count] for parts in dates if len(parts) >= count}) <= _MOST_PERIODS:
            break
    if coarse := [row for row, parts in zip(table.rows, dates, strict=True) if 0 < len(parts) < count]:
        warnings.warn(
            f"{table.where(listed(coarse))}: {name!r} gives no {('month', 'day')[count - 2]}, as the other rows "
            "do, and so counts as no date.",
            stacklevel=2,
        )
    named = [_period(parts[:count]) if len(parts) >= count else "no date" for parts in dates]
    return pd.Series(named, table.rows, dtype=object)


def moments(table: Table, name: str) -> list[tuple[int, ...]]:
    """Each row's date and time of day, as numbers that sort in order of time."""
    times = []
    for parts, cell in zip(_read_dates(table, name, only_to_sort=True), table.required(name), strict=True):
        clock = _CLOCK.search(cell)
        hour, minute, second, half = clock.groups("0") if clock else "0000"
        hour_of_day = int(hour) if half == "0" else int(hour) % 12 + 12 * (half in "pP")
        times.append((*parts, hour_of_day, int(minute), int(second)) if parts else ())
    return times


def _period(parts: _Parts) -> str:
    return "-".join(f"{part:02}" for part in parts)


def _read_dates(table: Table, name: str, only_to_sort: bool = False) -> list[_Parts]:
    """Each row's date, which is empty where the row has none. One 31/03/2024 settles every 01/02/2024."""
    cells = table.required(name).str.strip()
    first_rows = {cell: row for row, cell in cells.drop_duplicates().items() if not means_nothing(cell)}
    readings = {cell: _readings(cell) for cell in first_rows}
    orders = set(_ORDERS)
    for by_order in readings.values():
        orders = orders.intersection(by_order) or orders
    if only_to_sort and len({_ranked(readings, order) for order in orders}) == 1:
        orders = {min(orders)}
    dates = {}
    mistakes = Mistakes()
    for cell, row in first_rows.items():
        possible = sorted({parts for order, parts in readings[cell].items() if order in orders})
        if len(possible) == 1:
            dates[cell] = possible[0]
            continue
        place = f"{table.where(row)}: {cell!r} in {name!r} is not a date"
        if possible:
            options = " or ".join(map(_period, possible))
            mistakes.add(f"{place} that reads one way only: it may be {options}. Write the year first.")
        else:
            advice = "For periods with other names, use the column as a group."
            mistakes.add(f"{place} such as 2024-03-31, or not in the order of the others. {advice}")
    mistakes.check()
    return [dates.get(cell, ()) for cell in cells]


def _ranked(readings: Mapping[str, dict[str, _Parts]], order: str) -> tuple[str, ...]:
    return tuple(sorted(readings, key=lambda cell: readings[cell].get(order, ())))


def _readings(cell: str) -> dict[str, _Parts]:
    """What the cell means under each order of day, month and year that it allows."""
    if numbers := _THREE_NUMBERS.fullmatch(cell):
        return _in_each_order(numbers.groups())
    try:
        return dict.fromkeys(_ORDERS, _valid(_plain_date(cell)))
    except (ValueError, ArithmeticError):
        return {}


@lru_cache(4096)  # many times of day share a date
def _in_each_order(numbers: tuple[str, ...]) -> dict[str, _Parts]:
    readings = {}
    for order in _ORDERS:
        written = dict(zip(order, numbers, strict=True))
        with suppress(ValueError):
            is_full = len(written["y"]) == 4
            year = int(written["y"]) if is_full else datetime.strptime(written["y"], "%y").year
            if is_full or year <= date.today().year + 1:
                readings[order] = _valid((year, int(written["m"]), int(written["d"])))
    return readings


def _valid(parts: _Parts) -> _Parts:
    year, month, day = (*parts, 1, 1)[:3]
    date(year, month, day)  # raises ValueError on a 13th month
    return parts


def _plain_date(cell: str) -> _Parts:
    """A date whose order is not in doubt. Other words, such as a newspaper's `Late Edition`, are passed over."""
    for pattern in _YEAR_FIRST:
        if written := pattern.fullmatch(cell):
            return tuple(int(part) for part in written.groups() if part)
    if written := _MONTH_AND_YEAR.fullmatch(cell):
        return int(written[2]), int(written[1])
    if written := _UNIX_TIME.fullmatch(cell):
        return datetime.fromtimestamp(int(written[1]), UTC).timetuple()[:3]
    names = _month_names()
    if not any(map(names.month, re.findall(r"[^\W\d]+", cell))):
        raise ValueError("no month is named")
    has_full_year = bool(re.search(r"\b\d{4}\b", cell))  # or `45 days ago` is an Italian August of 2045
    # dateutil fills what is not written from a default, so only the parts on which two defaults agree count.
    first = parser.parse(cell, names, default=datetime(2000, 1, 1), ignoretz=True, fuzzy=has_full_year)
    second = parser.parse(cell, names, default=datetime(2004, 3, 15), ignoretz=True, fuzzy=has_full_year)
    if (first.year, first.month) != (second.year, second.month):
        raise ValueError("no year is given")
    return first.timetuple()[: 3 if first.day == second.day else 2]


@cache
def _month_names() -> parser.parserinfo:
    from babel.dates import get_month_names  # slow to import

    spellings = [
        get_month_names(width, locale=each) for each in _LANGUAGES for width in ("wide", "abbreviated")
    ]

    class Names(parser.parserinfo):
        MONTHS = [tuple(names[month].rstrip(".") for names in spellings) for month in range(1, 13)]

    return Names()
