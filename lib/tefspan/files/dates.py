"""Read a column of dates. Each counts as it is written, whatever its time zone, and none is guessed."""

import re
import warnings
from collections.abc import Iterable
from datetime import UTC, date, datetime
from functools import cache
from typing import TypeAlias

import pandas as pd
from dateutil import parser

from tefspan.errors import Mistakes, listed
from tefspan.files.table import Table, means_nothing

_Parts: TypeAlias = tuple[int, ...]  # a year; a year and a month; or a year, a month and a day

_MOST_PERIODS = 60
_YEAR_FIRST = re.compile(r"(\d{4})(?:[-/.](\d\d?)(?:[-/.](\d\d?)(?:[T ,].*)?)?)?")
_WITH_UNITS = re.compile(r"(\d{4}) ?[年년](?: ?(\d\d?) ?[月월](?: ?(\d\d?) ?[日号일].*)?)?")
_COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)(?:\d{4}|\d{6}|[T _].*)?")
_UNIX_TIME = re.compile(r"(\d{9,10})(?:\d{3}){0,3}(?:\.\d+)?")  # seconds, down to nanoseconds
_THREE_NUMBERS = re.compile(r"(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4}|\d\d)(?:[T ,].*)?")
_MONTH_AND_YEAR = re.compile(r"(\d\d?)[-/.](\d{4})")
_LANGUAGES = ("en", "de", "fr", "es", "pt", "it", "nl")  # of months' names
_CLOCK = re.compile(r"(\d\d?):(\d\d)(?::(\d\d))?(?:\s?([ap])\.?m)?", re.IGNORECASE)
_ORDERS = ("dmy", "mdy", "ymd")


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
    for parts, cell in zip(_read_dates(table, name), table.required(name), strict=True):
        clock = _CLOCK.search(cell)
        hour, minute, second, half = clock.groups("0") if clock else "0000"
        hour_of_day = int(hour) if half == "0" else int(hour) % 12 + 12 * (half in "pP")
        times.append((*parts, hour_of_day, int(minute), int(second)) if parts else ())
    return times


def _period(parts: _Parts) -> str:
    return "-".join(f"{part:02}" for part in parts)


def _read_dates(table: Table, name: str) -> list[_Parts]:
    """Each row's date, which is empty where the row has none."""
    cells = table.required(name).str.strip()
    first_rows = {cell: row for row, cell in cells.drop_duplicates().items() if not means_nothing(cell)}
    orders = _possible_orders(first_rows)
    dates = {}
    mistakes = Mistakes()
    for cell, row in first_rows.items():
        readings = _readings(cell, orders)
        if len(readings) == 1:
            dates[cell] = readings[0]
        elif readings:
            mistakes.add(
                f"{table.where(row)}: {cell!r} in {name!r} is not a date that reads one way only: it may be "
                f"{' or '.join(map(_period, readings))}. Write the year first, as in 2024-03-31."
            )
        else:
            mistakes.add(
                f"{table.where(row)}: {cell!r} in {name!r} is not a date such as 2024-03-31, or not in the "
                "order of the others. For periods with other names, use the column as a group."
            )
    mistakes.check()
    return [dates.get(cell, ()) for cell in cells]


def _possible_orders(cells: Iterable[str]) -> list[str]:
    """The orders of day, month and year that the column allows: one 31/03/2024 settles every 01/02/2024."""
    orders = list(_ORDERS)
    for cell in cells:
        fitting = [order for order in orders if _in_order(cell, order)]
        orders = fitting or orders
    return orders


def _readings(cell: str, orders: list[str]) -> list[_Parts]:
    if not _THREE_NUMBERS.fullmatch(cell):
        parts = _plain_date(cell)
        return [parts] if parts else []
    readings = {_in_order(cell, order) for order in orders}
    return sorted(filter(None, readings))


def _in_order(cell: str, order: str) -> _Parts | None:
    numbers = _THREE_NUMBERS.fullmatch(cell)
    if not numbers:
        return None
    written = dict(zip(order, numbers.groups(), strict=True))
    if len(written["y"]) == 1:
        return None
    year = int(written["y"])
    if len(written["y"]) == 2:
        year = datetime.strptime(f"{year:02}", "%y").year
        if year > date.today().year + 1:
            return None
    return _valid((year, int(written["m"]), int(written["d"])))


def _plain_date(cell: str) -> _Parts | None:
    for pattern in (_YEAR_FIRST, _WITH_UNITS, _COMPACT):
        if written := pattern.fullmatch(cell):
            return _valid(tuple(int(part) for part in written.groups() if part))
    if written := _MONTH_AND_YEAR.fullmatch(cell):
        return _valid((int(written[2]), int(written[1])))
    if written := _UNIX_TIME.fullmatch(cell):
        moment = datetime.fromtimestamp(int(written[1]), UTC)
        return moment.year, moment.month, moment.day
    return _worded_date(cell)


def _worded_date(cell: str) -> _Parts | None:
    """A date with its month's name. Other words, such as a newspaper's `Late Edition`, are passed over."""
    names = _month_names()
    if not any(map(names.month, re.findall(r"[^\W\d]+", cell))):
        return None
    has_full_year = bool(re.search(r"\b\d{4}\b", cell))  # or `45 days ago` is an Italian August of 2045
    # dateutil fills what is not written from a default, so only the parts on which two defaults agree count.
    try:
        first = parser.parse(cell, names, default=datetime(2000, 1, 1), ignoretz=True, fuzzy=has_full_year)
        second = parser.parse(cell, names, default=datetime(2004, 3, 15), ignoretz=True, fuzzy=has_full_year)
    except (ValueError, ArithmeticError):
        return None
    if (first.year, first.month) != (second.year, second.month):
        return None
    if first.day != second.day:
        return first.year, first.month
    return first.year, first.month, first.day


@cache
def _month_names() -> parser.parserinfo:
    from babel.dates import get_month_names  # slow to import

    spellings = [
        get_month_names(width, locale=each) for each in _LANGUAGES for width in ("wide", "abbreviated")
    ]

    class Names(parser.parserinfo):
        MONTHS = [tuple(names[month].rstrip(".") for names in spellings) for month in range(1, 13)]

    return Names()


def _valid(parts: _Parts) -> _Parts | None:
    year, month, day = (*parts, 1, 1)[:3]
    try:
        date(year, month, day)
    except ValueError:
        return None
    return parts
