"""Read a column of dates. Each counts as it is written, whatever its time zone, and none is guessed."""

import re
from collections.abc import Iterable
from datetime import UTC, date, datetime
from typing import TypeAlias

import pandas as pd
from dateutil import parser

from tefspan.errors import Mistakes
from tefspan.files.table import Table, means_nothing

_Parts: TypeAlias = tuple[int, ...]  # a year; a year and a month; or a year, a month and a day

_MOST_PERIODS = 60
_YEAR_FIRST = re.compile(r"(\d{4})(?:[-/.](\d\d?)(?:[-/.](\d\d?)(?:[T ,].*)?)?)?")
_WITH_UNITS = re.compile(r"(\d{4}) ?[年년](?: ?(\d\d?) ?[月월](?: ?(\d\d?) ?[日号일].*)?)?")
_COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)(?:\d{4}|\d{6}|[T _].*)?")
_UNIX_TIME = re.compile(r"(\d{9,10})(?:\d{3}){0,3}(?:\.\d+)?")  # seconds, down to nanoseconds
_THREE_NUMBERS = re.compile(r"(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4}|\d\d)(?:[T ,].*)?")
_MONTH_AND_YEAR = re.compile(r"(\d\d?)[-/.](\d{4})")
_MONTH_NAME = re.compile(r"jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", re.IGNORECASE)
_ORDERS = ("dmy", "mdy", "ymd")


def periods(table: Table | pd.DataFrame, name: str) -> pd.Series:
    """Each row's day, month or year: the finest that all dates give and that makes a readable table."""
    if isinstance(table, pd.DataFrame):
        table = Table(table, table.attrs.get("source", "the table"))
    cells = table.required(name).str.strip()
    dates = _read_dates(table, cells, name)
    finest = min(map(len, dates.values()), default=1)
    for count in range(finest, 0, -1):
        named = {cell: _period(parts[:count]) for cell, parts in dates.items()}
        if len(set(named.values())) <= _MOST_PERIODS:
            break
    return pd.Series([named.get(cell, "no date") for cell in cells], table.rows, dtype=object)


def _period(parts: _Parts) -> str:
    return "-".join(f"{part:02}" for part in parts)


def _read_dates(table: Table, cells: pd.Series, name: str) -> dict[str, _Parts]:
    first_rows: dict[str, object] = {}
    for row, cell in cells.items():
        if not means_nothing(cell):
            first_rows.setdefault(cell, row)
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
    return dates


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
    return _worded_date(cell) if _MONTH_NAME.search(cell) else None


def _worded_date(cell: str) -> _Parts | None:
    # dateutil fills what is not written from a default, so only the parts on which two defaults agree count.
    try:
        first = parser.parse(cell, default=datetime(2000, 1, 1), ignoretz=True)
        second = parser.parse(cell, default=datetime(2004, 3, 15), ignoretz=True)
    except (ValueError, ArithmeticError):
        return None
    if (first.year, first.month) != (second.year, second.month):
        return None
    if first.day != second.day:
        return first.year, first.month
    return first.year, first.month, first.day


def _valid(parts: _Parts) -> _Parts | None:
    year, month, day = (*parts, 1, 1)[:3]
    try:
        date(year, month, day)
    except ValueError:
        return None
    return parts
