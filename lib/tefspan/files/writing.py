"""Write tables, sheets to fill in and pages, and find out beforehand whether that will work."""

import io
import logging
import math
import os
import traceback
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date
from itertools import groupby
from numbers import Real
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeAlias

import pandas as pd
import xlsxwriter
from xlsxwriter.exceptions import FileCreateError
from xlsxwriter.utility import xl_range

from tefspan.errors import InputError, counted, listed
from tefspan.files.table import as_cell, as_list, looks_like_formula, whole_characters
from tefspan.storage import replacing, replacing_output

Choices: TypeAlias = Mapping[str, Sequence[Sequence[str]]]  # for a column, the values that each row may take

_SUFFIXES = [".csv", ".tsv", ".xlsx", ".jsonl", ".parquet"]
_PROBE_SIZE = 4096  # bytes
_TYPED = {"show_error": False, "input_message": "Put ; between several labels."}

# Excel's limits
_MOST_ROWS = 2**20 - 1  # beneath the header
_MOST_COLUMNS = 2**14
_LONGEST_CELL = 32_767
_LONGEST_INLINE_LIST = 255
_LARGEST_EXACT_NUMBER = 10**15


def check_outputs(
    inputs: Sequence[Any], tables: Sequence[str | Path | None], report: str | Path | None = None
) -> None:
    """Refuse a file that cannot be written, or that would replace an input or another output."""
    sources = [Path(each) for given in inputs for each in as_list(given) if isinstance(each, str | Path)]
    outputs = [(Path(table), _SUFFIXES) for table in tables if table]
    outputs += [(Path(report), [".html"])] if report else []
    for path, suffixes in outputs:
        if path.suffix.lower() not in suffixes:
            raise InputError(f"{path}: the output must end in {' or '.join(suffixes)}.")
        _try_writing(path)
        if path.exists() and any(source.exists() and path.samefile(source) for source in sources):
            raise InputError(f"{path}: the output would replace an input file. Choose another name.")
        if sum(path.resolve() == other.resolve() for other, _ in outputs) > 1:
            raise InputError(f"{path}: two outputs have this name. Give each its own.")


def check_folder(path: Path) -> None:
    """Refuse a scorer's folder that could not be made."""
    _try_writing(path / "scorer.json")


def _try_writing(path: Path) -> None:
    """Write a file of the same name in a scratch folder, within the nearest folder that exists."""
    with _writing(path):
        folder = next(parent for parent in path.absolute().parents if os.path.lexists(parent))
        if folder.is_file():
            raise OSError("a file is in the way")
        with TemporaryDirectory(dir=folder) as scratch, replacing(Path(scratch, path.name)) as probe:
            probe.write_bytes(os.urandom(_PROBE_SIZE))
        if path.exists():
            path.open("ab").close()  # fails if it is a folder, read-only, or open in Excel on Windows


def check_fits(frame: pd.DataFrame, path: Path) -> None:
    """Refuse an output whose format could not hold this table."""
    suffix = path.suffix.lower()
    repeated = list(map(repr, frame.columns[frame.columns.duplicated()]))
    if suffix in (".jsonl", ".parquet") and repeated:
        raise InputError(f"{path}: two columns cannot both be called {listed(repeated)}. Write .csv instead.")
    if suffix != ".xlsx":
        return
    if len(frame) > _MOST_ROWS or len(frame.columns) > _MOST_COLUMNS:
        size = f"{len(frame):,} rows of {len(frame.columns):,} columns"
        raise InputError(f"{path}: a sheet cannot hold {size}. Write .csv instead.")
    for name, cells in frame.items():
        rows = [row for row, cell in cells.items() if isinstance(cell, str) and len(cell) > _LONGEST_CELL]
        if rows:
            cause = f"is longer than a spreadsheet cell can be ({_LONGEST_CELL:,} characters)"
            raise InputError(f"{path}: the {name!r} of row {listed(rows)} {cause}. Write .csv instead.")


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = error.strerror or error
        raise InputError(f"{path}: cannot write here ({cause}). Choose another place.") from error


def write_table(
    frame: pd.DataFrame, path: Path, *, choices: Choices | None = None, also_typed: Sequence[str] = ()
) -> None:
    """Write atomically, so that no text runs as a formula and nobody's edits are lost.

    xlsx offers `choices` in drop-downs. In the columns `also_typed`, a person may type several of them instead.
    """
    suffix = path.suffix.lower()
    # A data frame of the user's own may hold half an emoji, which no format can store.
    frame = _map_texts(frame, whole_characters)
    check_fits(frame, path)
    with _writing(path), replacing_output(path) as scratch:
        if suffix == ".xlsx":
            _write_workbook(frame, scratch, choices or {}, also_typed)
        elif suffix == ".jsonl":
            exactly = {"force_ascii": False, "double_precision": 15, "date_format": "iso"}
            frame.apply(_with_spans_as_text).to_json(scratch, orient="records", lines=True, **exactly)
        elif suffix == ".parquet":
            frame.apply(_of_one_type).to_parquet(scratch, index=False)
        else:
            separator = "\t" if suffix == ".tsv" else ","
            guarded = _guarded(frame, path)
            # Under another line ending, Python leaves a carriage return within a text unquoted.
            guarded.to_csv(scratch, sep=separator, index=False, encoding="utf-8-sig", lineterminator="\r\n")


def _map_texts(frame: pd.DataFrame, change: Callable[[str], str]) -> pd.DataFrame:
    """With `change` made to each header and each cell that is a text."""
    changed = frame.set_axis([change(str(name)) for name in frame.columns], axis=1)
    for position, dtype in enumerate(frame.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            cells = [
                change(cell) if isinstance(cell, str) else cell for cell in frame.iloc[:, position].tolist()
            ]
            changed.isetitem(position, pd.Series(cells, frame.index, dtype=object))
    return changed


def _guarded(frame: pd.DataFrame, path: Path) -> pd.DataFrame:
    formulas = []

    def guard(text: str) -> str:
        if not looks_like_formula(text):
            return text
        formulas.append(text)
        return f"'{text}"

    guarded = _map_texts(frame, guard)
    if formulas:
        logging.getLogger("tefspan").info(
            f"{path}: put a ' before {counted(len(formulas), 'cell')} that a spreadsheet would take for a "
            "formula (=, +, - or @ comes first). xlsx, JSONL and Parquet keep such cells exact."
        )
    return guarded


def _of_one_type(cells: pd.Series) -> pd.Series:
    """Parquet cannot hold numbers and texts in one column."""
    is_mixed = pd.api.types.infer_dtype(cells) in ("mixed", "mixed-integer")
    return cells.map(as_cell) if is_mixed else _with_spans_as_text(cells)


def _with_spans_as_text(cells: pd.Series) -> pd.Series:
    """No format has a type for pandas' periods and intervals."""
    return cells.map(as_cell) if pd.api.types.infer_dtype(cells) in ("period", "interval") else cells


def _write_workbook(frame: pd.DataFrame, path: Path, choices: Choices, also_typed: Sequence[str]) -> None:
    packed = io.BytesIO()
    # This mode writes each text in its cell, from where openpyxl reads it back exactly.
    options = {"constant_memory": True, "default_date_format": "yyyy-mm-dd hh:mm:ss", "remove_timezone": True}
    with TemporaryDirectory(dir=path.parent, prefix=".tefspan-") as scratch_folder:
        workbook = xlsxwriter.Workbook(packed, options | {"tmpdir": scratch_folder})
        _fill_sheet(workbook, frame, choices, also_typed)
        try:
            workbook.close()
        except FileCreateError as error:
            cause = error.args[0]
            traceback.clear_frames(cause.__traceback__)  # or its open archive complains at exit
            raise cause from None
    path.write_bytes(packed.getvalue())


def _fill_sheet(workbook: Any, frame: pd.DataFrame, choices: Choices, also_typed: Sequence[str]) -> None:
    """A sheet that a person can read and fill in."""
    sheet = workbook.add_worksheet()
    sheet.freeze_panes(1, 0)
    bold = workbook.add_format({"bold": True, "bottom": 1, "text_wrap": True, "valign": "top"})
    wrapped = workbook.add_format({"text_wrap": True, "valign": "top"})
    for position, (name, cells) in enumerate(frame.items()):
        offers = [tuple(map(str, allowed)) for allowed in choices.get(name, ())]
        shown = [name, *cells.head(1000), *(choice for allowed in set(offers) for choice in allowed)]
        longest = max(len(value) for value in shown if isinstance(value, str))
        sheet.set_column(position, position, min(max(longest + 2, 10), 70), wrapped)
        _add_drop_downs(workbook, sheet, position, offers, _TYPED if name in also_typed else {})
        _write_cell(sheet, 0, position, name, bold)
    for row, values in enumerate(frame.itertuples(index=False, name=None), 1):
        for position, value in enumerate(values):
            _write_cell(sheet, row, position, value, wrapped)


def _add_drop_downs(
    workbook: Any, sheet: Any, position: int, offers: list[tuple[str, ...]], settings: Mapping[str, Any]
) -> None:
    """One rule for each list of values, over all the rows that offer it."""
    ranges = defaultdict(list)
    for allowed, run in groupby(range(1, len(offers) + 1), lambda row: offers[row - 1]):
        rows = list(run)
        if allowed:
            ranges[allowed].append(xl_range(rows[0], position, rows[-1], position))
    for allowed, places in ranges.items():
        source: list[str] | str = list(allowed)
        if len(",".join(allowed)) > _LONGEST_INLINE_LIST or set("".join(allowed)) & set(',"'):
            hidden = workbook.add_worksheet(f"choices_{len(workbook.worksheets())}")
            hidden.hide()
            for row, choice in enumerate(allowed):
                hidden.write_string(row, 0, choice)
            source = f"={hidden.name}!$A$1:$A${len(allowed)}"
        sheet.data_validation(
            places[0], {"validate": "list", "source": source, "multi_range": " ".join(places), **settings}
        )


def _write_cell(sheet: Any, row: int, position: int, value: Any, style: Any) -> None:
    if pd.isna(value) is True or (isinstance(value, str) and not value):
        return
    if pd.api.types.is_bool(value):
        sheet.write_boolean(row, position, bool(value), style)
    elif isinstance(value, Real) and math.fabs(value) < _LARGEST_EXACT_NUMBER:  # a longer id has to be text
        sheet.write_number(row, position, value, style)
    elif isinstance(value, date):
        sheet.write_datetime(row, position, value)
    elif str(value).startswith("<r>") and str(value).endswith("</r>"):
        # XlsxWriter would take this text for markup of its own.
        sheet.write_rich_string(row, position, value[0], value[1], value[2:], style)
    else:
        sheet.write_string(row, position, str(value), style)


def write_page(template: str, path: Path, **values: Any) -> None:
    """A self-contained HTML report. Every value is escaped, and the page runs no script and fetches nothing."""
    import jinja2  # slow to import

    loader = jinja2.FileSystemLoader(Path(__file__).with_name("templates"))
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters.update(cell=_shown, counted=counted)
    page = environment.get_template(f"{template}.html").render(values)
    with _writing(path), replacing_output(path) as scratch:
        scratch.write_text(page, encoding="utf-8")


def _shown(value: object) -> object:
    if isinstance(value, float):
        return "undefined" if math.isnan(value) else f"{value:.2f}"
    return value
