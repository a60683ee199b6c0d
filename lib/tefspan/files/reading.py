"""Read a user's table, in any format. Every cell stays text."""

import bz2
import gzip
import io
import json
import logging
import lzma
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow.parquet
from bs4 import UnicodeDammit

from tefspan.errors import InputError, Mistakes, listed, unknown
from tefspan.files.rows import (
    Fits,
    Row,
    captions_in,
    check_cells,
    find_header,
    frame_of_rows,
    read_delimited,
    rows_of_data,
)
from tefspan.files.table import LOST, Table, TableSource, as_cell, header_key

_MEGABYTE = 10**6
_UNPACKERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_OTHER_SUFFIXES = ".dta .sav .sas7bdat .rds .rdata .ods .xlsb .numbers .docx .rtf .pdf .feather .pkl .tar"
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_ZIP = b"PK\x03\x04"
# No spreadsheet saves these, and a few accents in Windows-1252 are often taken for one of them.
_RARE_ENCODINGS = (
    "iso-8859-1 iso8859-3 iso8859-4 iso8859-10 iso-8859-13 iso8859-14 iso8859-15 iso8859-16 koi8-t "
    "maciceland maclatin2 macturkish hp-roman8 cp775 cp852 cp857 cp860 cp861 cp862 cp863 cp865"
)
_NUMBER_FORMAT = re.compile(r'"?([$€£]?)"?(#,##)?(0+)(?:\.(0+))?(%?)(?:[_;].*)?')

logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # it speaks of replacing letters, where we stop


def read_table(
    source: TableSource,
    needs: Sequence[str] = (),
    columns: Mapping[str, str] | None = None,
    *,
    encoding: str | None = None,
    sheet: str | None = None,
    heads: Callable[[str], bool] | None = None,
    may_be_empty: bool = False,
) -> Table:
    """A data frame as it is, or a CSV, TSV, xlsx, JSON, JSONL or Parquet file, with the columns `needs`.

    `columns` gives the table's own headers for our names, such as {"text": "Body"}. Where the names are not
    known beforehand, `heads` tells a cell that only the header would have.
    """
    own_headers = {header_key(name): header for name, header in (columns or {}).items()}
    wanted = {header_key(own_headers.get(header_key(name), name)) for name in needs}

    def fits(cells: Sequence[str]) -> bool:
        return wanted <= set(map(header_key, cells)) and (heads is None or any(map(heads, cells)))

    if isinstance(source, Table):
        table = source
    elif isinstance(source, pd.DataFrame):
        table = Table(_with_its_index(source), own_headers=own_headers)
    else:
        table = _read_file(Path(source), fits, encoding, sheet)
        table = replace(table, name=str(Path(source)), own_headers=own_headers)
    if not len(table) and not may_be_empty:
        raise InputError(f"{table.name}: there are no rows of data.")
    if not len(table) and not table.headers:  # as in JSON Lines with no rows
        table = table.with_frame(table.frame.reindex(columns=list(needs)))
    for name in (*own_headers, *needs):
        if table.position(name) is None:
            raise InputError(f"{table.lacks(name)} Name yours with --column {name}=HEADER.")
    return table


def _with_its_index(frame: pd.DataFrame) -> pd.DataFrame:
    """An index that has a name, such as `id`, is a column too, unless it is an id that repeats."""
    taken = {"", *map(header_key, frame.columns)}
    if not frame.index.is_unique:
        taken.add("id")
    named = [name for name in frame.index.names if header_key(name) not in taken]
    whole = frame.reset_index(named) if named else frame
    return whole.set_axis(frame.index.set_names([None] * frame.index.nlevels))


def _read_file(path: Path, fits: Fits, encoding: str | None, sheet: str | None) -> Table:
    data, suffix = read_bytes(path)
    if suffix in (".xlsx", ".xlsm") or data.startswith(_ZIP):
        with _reading(path, "an xlsx workbook"):
            return _read_workbook(path, data, fits, sheet)
    if sheet is not None:
        raise InputError(f"{path}: --sheet is for xlsx workbooks, and this file has no sheets.")
    if suffix == ".parquet":
        with _reading(path, "a Parquet file"):
            return Table(_read_parquet(path, data))
    text = decode(data, path, encoding)
    if suffix in (".json", ".jsonl", ".ndjson"):
        with _reading(path, "JSON"):
            return Table(_frame_of_records(path, _json_records(path, text, fits)))
    return read_delimited(path, text, fits)


@contextmanager
def _reading(path: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except (InputError, Warning):
        raise
    except Exception as error:  # a damaged file can make a library's parser raise anything
        raise InputError(f"{path}: cannot read this as {kind} ({error}).") from error


def _choose_table(
    path: Path, kind: str, headers: Mapping[str, Sequence[str]], fits: Fits, advice: str
) -> str:
    """The name of the one sheet or list that has what is wanted."""
    fitting = [name for name in headers if fits(headers[name]) or len(headers) == 1]
    if len(fitting) > 1:
        raise InputError(f"{path}: the {kind} {listed(fitting)} each hold a table. {advice}")
    if not fitting:
        contents = "; ".join(f"{name!r} has {listed(filter(None, cells))}" for name, cells in headers.items())
        advice += " Name your columns with --column NAME=HEADER."
        raise InputError(f"{path}: none of its {kind} has the columns that are needed: {contents}. {advice}")
    return fitting[0]


# Bytes and text


def read_bytes(path: Path) -> tuple[bytes, str]:
    """What a file holds, and the suffix that tells its format: `.csv` for `posts.csv.gz`."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error
    suffix = path.suffix.lower()
    if suffix in (*_UNPACKERS, ".zip"):
        with _reading(path, "an archive"):
            data, suffix = _unpack(path, data)
    if data.startswith(_OLD_OFFICE):
        raise InputError(f"{path}: this is Excel 97-2003, or a file with a password. Save it as CSV or xlsx.")
    if suffix in _OTHER_SUFFIXES.split():
        raise InputError(f"{path}: tefspan does not read {suffix} files. Save it as CSV or xlsx.")
    return data, suffix


def _unpack(path: Path, packed: bytes) -> tuple[bytes, str]:
    if path.suffix.lower() == ".zip":
        archive = zipfile.ZipFile(io.BytesIO(packed))
        # macOS adds a hidden file beside each.
        names = [name for name in archive.namelist() if name.rpartition("/")[2][:1] not in ("", ".")]
        if len(names) != 1:
            raise InputError(f"{path}: an archive must hold one file, not {len(names)} ({listed(names)}).")
        stream, name = archive.open(names[0]), names[0]
    else:
        stream, name = _UNPACKERS[path.suffix.lower()](io.BytesIO(packed)), path.stem
    unpacked = io.BytesIO()
    while unpacked.write(stream.read(_MEGABYTE)):
        _check_unpacked_size(path, len(packed), unpacked.tell())
    return unpacked.getvalue(), Path(name).suffix.lower()


def _check_unpacked_size(path: Path, packed: int, unpacked: int) -> None:
    megabytes = min(max(50, 100 * packed // _MEGABYTE), 500)
    if unpacked > megabytes * _MEGABYTE:
        raise InputError(f"{path}: this unpacks to more than {megabytes} MB. Give it as plain CSV.")


def decode(data: bytes, path: Path, encoding: str | None = None) -> str:
    """The text, in `encoding` or in the one that Beautiful Soup finds."""
    found = encoding or _encoding_of(data)
    try:
        text = data.decode(found).lstrip("\ufeff")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}, line {line}: this is not valid {found} text, so the file may be damaged or cut short. "
            "Save it again as UTF-8, or name its encoding with --encoding."
        ) from error
    except (LookupError, ValueError) as error:
        raise InputError(f"{path}: cannot read it as {found!r}. Try a name such as cp1252.") from error
    if found not in (encoding, "utf-8"):
        advice = "If its letters come out wrong, save it as UTF-8, or for your table give --encoding."
        warnings.warn(f"{path}: read as {found}. {advice}", stacklevel=2)
    if text.rstrip().endswith(("\n```", "\r```")):  # Markdown's fence, around what was copied from a chat
        return re.sub(r"^```\w*", "", text.rstrip().removesuffix("```"))
    return text


def _encoding_of(data: bytes) -> str:
    if _is_mostly_utf8(data):
        return "utf-8"
    guess = UnicodeDammit(data, user_encodings=["utf-8"], exclude_encodings=_RARE_ENCODINGS.split())
    return str(guess.original_encoding)


def _is_mostly_utf8(data: bytes) -> bool:
    """Then stray bytes are damage, and stop the job: any other encoding would garble every accent."""
    sound = len(data.decode("utf-8", "ignore").encode())
    plain = len(data.decode("ascii", "ignore"))
    return sound - plain >= 3 * (len(data) - sound)


# Workbooks


def _read_workbook(path: Path, data: bytes, fits: Fits, name: str | None) -> Table:
    import openpyxl  # slow to import

    parts = zipfile.ZipFile(io.BytesIO(data)).infolist()
    _check_unpacked_size(path, len(data), sum(part.file_size for part in parts))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions that it skips
        workbook = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
        sheets = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
        if name is not None:
            sheets = [sheet for sheet in workbook.worksheets if header_key(sheet.title) == header_key(name)]
        if not sheets:
            raise unknown("sheet", name, workbook.sheetnames, str(path))
        headers = {sheet.title: find_header(path, _sheet_rows(path, sheet), fits) for sheet in sheets}
        filled = {title: header.cells for title, header in headers.items() if header.cells}
        if not filled:
            return Table(pd.DataFrame())
        advice = "For the job's own table, choose one with --sheet. Otherwise save each as a file."
        title = _choose_table(path, "sheets", filled, fits, advice)
        rows = list(_sheet_rows(path, workbook[title]))
    if len(filled) > 1 and len(headers[title].filled) == 1:  # it may be a sheet of notes
        warnings.warn(f"{path}: read the sheet {title!r}. Choose another with --sheet.", stacklevel=2)
    header = headers[title]
    frame = frame_of_rows(path, header, rows_of_data(path, header, rows, fits))
    return Table(frame, captions=captions_in(header, rows))


def _sheet_rows(path: Path, sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # or one far cell would make every row as wide as its own
    spanned_cells = 0
    for number, cells in enumerate(sheet.iter_rows(max_row=2**20), 1):
        spanned_cells += len(cells)
        check_cells(path, spanned_cells)
        if cells:
            row = Row(number, [_shown(cell) for cell in cells])
            yield Row(number, row.cells[: row.extent])


def _shown(cell: Any) -> str:
    """A cell as it shows, unless that rounds it: question 1.10 is not question 1.1, nor the answer 50% 0.5."""
    if cell.value is None or (cell.data_type == "e" and cell.value != LOST):
        return ""
    if cell.data_type == "s":  # Excel writes a carriage return as _x000D_
        return as_cell(re.sub("_x([0-9A-Fa-f]{4})_", lambda code: chr(int(code[1], 16)), cell.value))
    written = _NUMBER_FORMAT.fullmatch(cell.number_format) if cell.data_type == "n" else None
    if written and cell.value >= 0:
        currency, thousands, digits, decimals, percent = written.groups("")
        number = cell.value * 100 if percent else cell.value
        if abs(round(number, len(decimals)) - number) < 1e-9:
            width = len(digits) + len(decimals) + bool(decimals)
            return f"{currency}{number:0{width}{',' if thousands else ''}.{len(decimals)}f}{percent}"
    return as_cell(cell.value)


# Records: JSON, JSON Lines and Parquet


def _read_parquet(path: Path, data: bytes) -> pd.DataFrame:
    file = pyarrow.parquet.ParquetFile(io.BytesIO(data))
    check_cells(path, file.metadata.num_rows * file.metadata.num_columns)
    stored = file.read()
    while any(map(pyarrow.types.is_struct, stored.schema.types)):
        stored = stored.flatten()
    # Cell by cell, since pandas would turn whole numbers with a gap among them into rounded floats.
    names = [name for name in stored.column_names if not name.startswith("__index_level_")]
    columns = {name: list(map(as_cell, stored[name].to_pylist())) for name in names}
    return pd.DataFrame(columns, range(1, len(stored) + 1), dtype=object)


def _json_number(written: str) -> float | str:
    """The id 1.10 does not become 1.1."""
    number = float(written)
    return number if number.is_integer() or str(number) == written else written


def _json_records(path: Path, text: str, fits: Fits) -> dict[int, Any]:
    """By row number: a record on each line, or one document that holds them all, whatever the suffix."""
    lines = {number: line for number, line in enumerate(io.StringIO(text, newline=None), 1) if line.strip()}
    first = next(iter(lines.values()), "{}").strip()
    is_document = len(lines) == 1 or not (first.startswith("{") and first.endswith("}"))
    decoder = json.JSONDecoder(parse_float=_json_number)
    values = {}
    mistakes = Mistakes()
    for number, written in [(1, text)] if is_document else lines.items():
        try:
            values[number] = decoder.decode(written.rstrip())
        except json.JSONDecodeError as error:
            mistakes.add(f"{path}, line {number + error.lineno - 1}: not valid JSON ({error.msg}).")
    mistakes.check()
    return dict(enumerate(_records_in(path, values[1], fits), 1)) if is_document else values


def _records_in(path: Path, document: Any, fits: Fits) -> list[Any]:
    """The records of a list, of any layout that pandas writes, or of an object that wraps them."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return pd.DataFrame(document["data"], columns=document["columns"], dtype=object).to_dict("records")
    if fits(list(document)) and all(isinstance(values, dict | list) for values in document.values()):
        return pd.DataFrame(document, dtype=object).to_dict("records")
    fields = _flattened(document)
    if fits(list(fields)):
        return [document]
    lists = {name: each for name, each in fields.items() if each and isinstance(each, list)}
    headers = {name: _field_names(each) for name, each in lists.items() if isinstance(each[0], dict)}
    if fits(_field_names(list(document.values()))):
        return list(document.values())
    if not headers:
        return [document]
    return lists[_choose_table(path, "lists", headers, fits, "Save the one to use alone.")]


def _field_names(records: list[Any]) -> list[str]:
    return list({name: None for each in records if isinstance(each, dict) for name in _flattened(each)})


def _flattened(record: dict[Any, Any], prefix: str = "") -> dict[str, Any]:
    """A field within a field is named with a dot, as in `record.text`."""
    fields = {}
    for key, value in record.items():
        if value and isinstance(value, dict):
            fields.update(_flattened(value, f"{prefix}{key}."))
        else:
            fields[f"{prefix}{key}"] = value
    return fields


def _frame_of_records(path: Path, records: dict[int, Any]) -> pd.DataFrame:
    if others := [number for number, record in records.items() if not isinstance(record, dict)]:
        raise InputError(f"{path}, row {listed(others)}: expected an object with named fields.")
    flat_records = [_flattened(record) for record in records.values()]
    names = list({name: None for record in flat_records for name in record})
    check_cells(path, len(records) * len(names))
    cells = [[as_cell(record.get(name, "")) for name in names] for record in flat_records]
    return pd.DataFrame(cells, list(records), [as_cell(name) for name in names], dtype=object)
