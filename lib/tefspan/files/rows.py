"""Rows of cells become a table: which is the header, which are data, and whether a quote has gone astray.

The csv module splits the rows, and CleverCSV judges a doubtful separator. DuckDB's reader would do both, but it
guesses in silence: it skips the rows above a longer one, and does not say which row of the file a cell is in.
"""

import csv
import io
import logging
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import median_low
from typing import Any, TypeAlias

import pandas as pd

from tefspan.errors import InputError, listed
from tefspan.files.table import Table, header_key

Fits: TypeAlias = Callable[[Sequence[str]], bool]  # whether these could be the headers that are wanted

MOST_CELLS = 50_000_000
_HEADER_WITHIN = 30  # rows that are not empty
_QUALTRICS_LABELS = ("start_date", "recorded_date", "response_id")  # each stands beneath itself
_NO_SEPARATOR = "\ud800"  # no decoded text holds it, so each line is one cell
_LINE_BREAK = re.compile(r"\r\n?|\n")


@dataclass(slots=True)
class Row:
    number: int  # as a spreadsheet shows it
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell.strip() for cell in self.cells if cell.strip()]

    @property
    def keys(self) -> set[str]:
        return set(map(header_key, self.filled))

    @property
    def extent(self) -> int:
        """How many cells it has, up to the last that is filled."""
        extent = len(self.cells)
        while extent and not self.cells[extent - 1].strip():
            extent -= 1
        return extent

    @property
    def is_prose(self) -> bool:
        """In a sentence a space follows a comma, and between cells seldom."""
        return any(cell.startswith(" ") for cell in self.cells[1:])


def find_header(path: Path, rows: Iterator[Row], fits: Fits) -> Row:
    """The row that has what is wanted and opens a table. Failing that, the first as wide as a usual row.

    People put titles and notes above a table, and a wanted word such as `text` can be a cell of data too.
    """
    opening = list(islice((row for row in rows if row.extent), _HEADER_WITHIN))
    if not opening:
        return Row(0, [])
    usual_extent = median_low(row.extent for row in opening[-10:])
    first_wide = next(row for row in opening if 2 * row.extent > usual_extent)
    found = [row for i, row in enumerate(opening) if fits(row.cells) and _opens_a_table(i, opening)]
    if not found or (fits(first_wide.cells) and (first_wide.number < found[0].number or fits([]))):
        return first_wide
    header = found[0]
    others = [row for row in found[1:] if not row.is_prose and row.keys != header.keys]
    if others and len(header.filled) == 1:  # a title that is a wanted word
        header = others[0]
    elif legends := [row for row in others if row.keys & header.keys]:
        raise InputError(
            f"{path}: row {header.number} and row {legends[0].number} could each be the header. Delete the "
            "rows that are no part of the table."
        )
    above = [row for row in opening if row.number < header.number and not row.is_prose]
    if rivals := [row for row in above if row is found[0] or len(row.filled) >= len(header.filled)]:
        warnings.warn(
            f"{path}: row {header.number} is taken for the header, and the rows above it are left out. If the "
            f"header is row {rivals[0].number} ({listed(rivals[0].filled)}), name your column with --column.",
            stacklevel=2,
        )
    return header


def _opens_a_table(position: int, opening: list[Row]) -> bool:
    """Whether the rows above are narrower or set apart, and this one is unlike the data around it."""
    if position == 0:
        return True
    row, above = opening[position], opening[:position]
    is_set_apart = above[-1].number < row.number - 1
    are_titles = all(len(each.filled) < len(row.filled) for each in above)
    are_sentences = all(each.is_prose or each.extent == 1 for each in above)
    if not is_set_apart and (row.is_prose or not (are_titles or are_sentences)):
        return False
    neighbours = [other.cells for other in opening if other.cells != row.cells and other.extent > 1]
    return not any(any(map(_are_alike, row.cells, cells)) for cells in neighbours)


def _are_alike(cell: str, other: str) -> bool:
    """Whether two cells are the same, or are numbers, dates or ids of one shape, such as `R_204` and `R_317`."""
    if not re.search(r"\d", cell):
        return cell == other and bool(cell.strip())
    return _shape(cell) == _shape(other)


def _shape(cell: str) -> str:
    return re.sub(r"\d", "9", re.sub(r"[^\W\d_]+", "a", cell.strip()))


def rows_of_data(path: Path, header: Row, rows: list[Row], fits: Fits) -> list[Row]:
    """The filled rows beneath the header, less notes, a survey tool's further headers, and those of joined files."""
    body = [row for row in rows if row.number > header.number and row.extent]
    body = _without_notes(path, header, body, fits)
    left_out = {row.number for row in body[: _survey_header_rows(header, body)]}
    if header.extent > 1:
        left_out |= {row.number for row in body if row.cells == header.cells}
    if left_out:
        logging.getLogger("tefspan").info(f"{_place(path, sorted(left_out))}: left out as further headers.")
    return [row for row in body if row.number not in left_out]


def _without_notes(path: Path, header: Row, body: list[Row], fits: Fits) -> list[Row]:
    """A table ends at an empty row with only lone cells beneath, such as `Source: ...`."""
    if fences := [row.number for row in body if row.cells[0] == "```"]:
        raise InputError(f"{_place(path, fences)}: ``` is no part of a table. Delete all but the table.")
    if not body or fits(header.cells[:1]) or body[0].number > header.number + 1:
        return body  # a lone cell may be a whole post, or every row stands apart
    end = len(body)
    for at in range(len(body) - 1, 0, -1):
        if body[at].extent > 1:
            break
        if body[at].number > body[at - 1].number + 1:
            end = at
    if notes := [row.number for row in body[end:]]:
        advice = "If that is data, delete the empty row above it."
        warnings.warn(f"{_place(path, notes)}: left out as a note beneath the table. {advice}", stacklevel=2)
    return body[:end]


def _survey_header_rows(header: Row, body: list[Row]) -> int:
    """How many more rows of headers Qualtrics or SurveyMonkey has put beneath the first."""
    for count, row in enumerate(body[:2], 1):
        if any(cell.startswith('{"ImportId"') for cell in row.filled):
            return count
    cells = body[0].cells if body else []
    names = [header_key(name).replace("_", "") for name in header.cells]
    pairs = set(zip(names, map(header_key, cells), strict=False))
    is_qualtrics = any((label.replace("_", ""), label) in pairs for label in _QUALTRICS_LABELS)
    return int(is_qualtrics or "Open-Ended Response" in cells)


def captions_in(header: Row, rows: list[Row]) -> dict[str, str]:
    """For each header, the cell beneath it, if a survey tool has put a further row of headers there."""
    beneath = list(islice((row for row in rows if row.number > header.number and row.extent), 2))
    if not _survey_header_rows(header, beneath):
        return {}
    return dict(zip(map(str.strip, header.cells), beneath[0].cells, strict=False))


def _place(path: Path, numbers: list[int]) -> str:
    return f"{path}, {'row' if len(numbers) == 1 else 'rows'} {listed(numbers)}"


def frame_of_rows(path: Path, header: Row, rows: list[Row]) -> pd.DataFrame:
    """Short rows are padded. A column with neither a header nor a value is left out."""
    width = max(row.extent for row in (header, *rows))
    check_cells(path, width * len(rows))
    names, *cells = (row.cells[:width] + [""] * (width - len(row.cells)) for row in (header, *rows))
    frame = pd.DataFrame(cells, [row.number for row in rows], [name.strip() for name in names], dtype=object)
    is_used = [bool(name) or any(map(str.strip, column)) for name, column in frame.items()]
    return frame.loc[:, is_used]


def read_delimited(path: Path, text: str, fits: Fits) -> Table:
    csv.field_size_limit(2**31 - 1)
    separator = _separator(text[:100_000], fits)
    header = find_header(path, _split(text, separator), fits)
    if len(header.cells) == 1:
        separator = _NO_SEPARATOR
    all_rows = _split_strictly(path, text, separator, header)
    header = next((row for row in all_rows if row.number == header.number), header)
    rows = rows_of_data(path, header, all_rows, fits)
    _check_widths(path, header, rows)
    _check_swallowed_rows(path, rows, separator)
    return Table(frame_of_rows(path, header, rows), captions=captions_in(header, all_rows))


def _separator(sample: str, fits: Fits) -> str:
    """The one under which the wanted header shows. Among several, that which gives the most regular rows."""
    openings = {each: islice(_split(sample, each), _HEADER_WITHIN) for each in ",;\t|"}
    fitting = [each for each, rows in openings.items() if any(fits(row.cells) for row in rows)]
    if len(fitting) == 1:
        return fitting[0]
    from clevercsv.detect_pattern import pattern_score  # slow to import
    from clevercsv.dialect import SimpleDialect

    return max(fitting or openings, key=lambda each: pattern_score(sample, SimpleDialect(each, '"', "")))


def _split(text: str, separator: str, **dialect: Any) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, **dialect)
    return (Row(number, cells) for number, cells in enumerate(reader, 1))


def _split_strictly(path: Path, text: str, separator: str, header: Row) -> list[Row]:
    """Quotes must enclose whole cells, but for files with tabs or with one column, which often leave them bare."""
    rows: list[Row] = []
    try:
        rows.extend(_split(text, separator, strict=True, skipinitialspace=header.is_prose))
    except csv.Error as error:
        place = f"{path}, row {len(rows) + 1}"
        bare_rows = list(_split(text, separator, quoting=csv.QUOTE_NONE))
        widths = {len(row.cells) for row in bare_rows if row.number >= header.number and row.cells}
        edge = rf"[^{re.escape(separator)}\r\n]"
        quoted_cells = re.findall(rf'(?<!{edge})"(?:[^"]++|"")*+"(?!{edge})', text)
        is_regular = len(widths) == 1 and separator != _NO_SEPARATOR
        if separator in ",;" or (not is_regular and any(map(_LINE_BREAK.search, quoted_cells))):
            raise InputError(
                f"{place}: a quote is unclosed or misplaced. Put quotes around the whole text, and double each "
                "quote within it."
            ) from error
        warnings.warn(f"{place}: a quote encloses no cell, so all quotes are read as text.", stacklevel=2)
        return bare_rows
    return rows


def _check_widths(path: Path, header: Row, rows: list[Row]) -> None:
    width = len(header.cells)
    advice = "Put quotes around a text that holds the separator or a line break."
    if overfull := [row.number for row in rows if len(row.cells) > width and row.extent > width]:
        raise InputError(f"{_place(path, overfull)}: more cells than the {width} headers. {advice}")
    # A separator that ends every row is the writer's habit; one that ends a few may have cut a text.
    all_end_alike = len(rows) > 1 and len({len(row.cells) for row in rows}) == 1
    usual = range(header.extent, 1 + (len(rows[0].cells) if all_end_alike else width))
    if ragged := [row.number for row in rows if len(row.cells) not in usual]:
        cause = "not as many cells as headers, so a text may be cut"
        warnings.warn(f"{_place(path, ragged)}: {cause}. {advice}", stacklevel=2)


def _check_swallowed_rows(path: Path, rows: list[Row], separator: str) -> None:
    """A quote that opens one text and an inch mark that ends a later one make a single cell of all between.

    That is sound CSV, so no library minds it.
    """
    between_cells = re.escape(separator) + ("(?! )" if separator in ",;" else "")
    ends = {end: {row.cells[end] for row in rows} for end in (0, -1)}
    doubtful = []
    for row in rows:
        joined = separator.join(row.cells)
        if len(row.cells) == 1 or ("\n" not in joined and "\r" not in joined):
            continue
        lines = [re.split(between_cells, line) for line in _LINE_BREAK.split(joined) if line.strip()]
        if len(lines) < 2 or any(len(line) < len(row.cells) for line in lines):
            continue
        end, swallowed = (-1, lines[:-1]) if _LINE_BREAK.search(row.cells[0]) else (0, lines[1:])
        # An id that is taken already belongs to a numbered list within the text.
        holds_ids = end == 0 and len(ends[0]) == len(rows)
        cells = [line[end] for line in swallowed]
        if all(not holds_ids if cell in ends[end] else _are_alike(cell, row.cells[end]) for cell in cells):
            raise InputError(
                f"{path}, row {row.number}: a quote opens here and closes {len(swallowed)} line(s) later, and "
                "those lines look like rows. Put quotes around the whole text and double each quote within it; "
                "or, if it is all one text, save the table as xlsx."
            )
        if all(len(line) == len(row.cells) for line in lines):
            doubtful.append(row.number)
    if doubtful:
        warnings.warn(
            f"{_place(path, doubtful)}: a quoted text runs over lines that could be rows of their own. "
            "It is read as one text; check that its quote is meant.",
            stacklevel=2,
        )


def check_cells(path: Path, count: int) -> None:
    if count > MOST_CELLS:
        raise InputError(f"{path}: the table spans more than {MOST_CELLS:,} cells, which is the limit.")
