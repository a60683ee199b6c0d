import errno
import os
import random
import unicodedata
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from tefspan import InputError
from tefspan.files.reading import read_table
from tefspan.files.table import unguarded
from tefspan.files.writing import check_fits, check_folder, check_outputs, write_table

SUFFIXES = [".csv", ".tsv", ".xlsx", ".jsonl", ".parquet"]
PIECES = [
    *"ab 07,;|\t\"'\\/=+-@#{}<>&\r\n\0\x01\x1f\x7f\x85\xa0\u2028\ufeff\ufffeé你😀",
    *("\r\n", "NA", "null", "1e5", "TRUE", "_x000D_ ", "x005F_", "<r>", "</r>", "{=1}", "http://a.b", "text"),
]


def random_cell(generator):
    text = "".join(generator.choices(PIECES, k=generator.choice([0, 1, 1, 2, 3, 8])))
    return unicodedata.normalize("NFC", text)


@pytest.mark.filterwarnings("ignore:.*runs over lines")
@pytest.mark.parametrize("seed", range(int(os.environ.get("TEFSPAN_SEEDS", 5))))
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_any_cells_read_back_unchanged_but_for_the_guard(tmp_path, suffix, seed):
    generator = random.Random(seed)
    rows = [[random_cell(generator), random_cell(generator), f"row{i}"] for i in range(150)]
    names = ["text", f"x{random_cell(generator)}x", "id"]
    write_table(pd.DataFrame(rows, columns=names), tmp_path / f"t{suffix}")
    table = read_table(tmp_path / f"t{suffix}", ["text"]).frame
    assert list(table) == names
    for written, read in zip(np.ravel(np.array(rows, dtype=object)), table.to_numpy().ravel(), strict=True):
        is_guarded = suffix in (".csv", ".tsv") and read == f"'{written}"
        assert (unguarded(read) if is_guarded else read) == written


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_numbers_gaps_and_mixed_columns_are_written(tmp_path, suffix):
    table = pd.DataFrame(
        {"text": ["a", None], "p": [-0.125, np.nan], "id": [2**62 + 1, 3], "level": [2, "good"]}
    )
    write_table(table, tmp_path / f"t{suffix}")
    cells = read_table(tmp_path / f"t{suffix}", ["text"]).frame.to_numpy().tolist()
    assert cells == [["a", "-0.125", str(2**62 + 1), "2"], ["", "", "3", "good"]]


def test_a_text_that_looks_like_a_sheets_markup_stays_text(tmp_path):
    texts = ["<r>a & <b></r>", "<r></r>", "{=1+1}", "_x000D_"]
    write_table(pd.DataFrame({"text": texts}), tmp_path / "t.xlsx")
    assert list(read_table(tmp_path / "t.xlsx", ["text"]).frame.text) == texts


def test_formulas_stay_text_and_the_guard_is_announced(tmp_path, caplog):
    caplog.set_level("INFO", "tefspan")
    table = pd.DataFrame({"text": ["=1+1", "@x", "+a", "-a", "-1", "'tis"]})
    write_table(table, tmp_path / "t.csv")
    write_table(table, tmp_path / "t.xlsx")
    guarded = list(read_table(tmp_path / "t.csv", ["text"]).frame.text)
    assert guarded == ["'=1+1", "'@x", "'+a", "'-a", "-1", "'tis"]
    assert [unguarded(cell) for cell in guarded] == list(table.text)
    [message] = caplog.messages
    assert "4 cells" in message and "xlsx, JSONL and Parquet keep such cells exact" in message
    column = openpyxl.load_workbook(tmp_path / "t.xlsx").active["A"][1:]
    assert [(cell.value, cell.data_type) for cell in column] == [(text, "s") for text in table.text]


def test_a_lone_carriage_return_stays_in_its_cell(inputs, tmp_path):
    write_table(read_table(inputs / "lone_carriage_return.csv", ["text"]).frame, tmp_path / "t.csv")
    assert b'1,"a\r=1+1"' in (tmp_path / "t.csv").read_bytes()


@pytest.mark.parametrize("suffix", [".jsonl", ".parquet"])
def test_a_repeated_header_is_found_first_where_the_format_forbids_it(inputs, tmp_path, suffix):
    table = read_table(inputs / "repeated_header.csv", ["text"]).frame
    check_fits(table, tmp_path / "t.csv")
    for refuses in (check_fits, write_table):
        with pytest.raises(InputError, match="two columns cannot both be called 'x'"):
            refuses(table, tmp_path / f"t{suffix}")


def test_a_sheet_is_ready_to_fill_in(tmp_path):
    table = pd.DataFrame({"text": ["word " * 90, "b"], "label": "", "other": ""})
    write_table(
        table, tmp_path / "t.xlsx", choices={"label": [["yes", "no"]] * 2, "other": [["yes, but", "no"]] * 2}
    )
    book = openpyxl.load_workbook(tmp_path / "t.xlsx")
    sheet = book.active
    rules = {str(rule.sqref): rule.formula1 for rule in sheet.data_validations.dataValidation}
    assert rules == {"B2:B3": '"yes,no"', "C2:C3": "choices_1!$A$1:$A$2"}
    assert [cell.value for cell in book["choices_1"]["A"]] == ["yes, but", "no"]
    assert sheet.freeze_panes == "A2" and sheet["A2"].alignment.wrap_text
    assert 60 < sheet.column_dimensions["A"].width < 80
    assert read_table(tmp_path / "t.xlsx", ["text"]).frame.to_numpy().tolist() == table.to_numpy().tolist()


def test_the_output_never_replaces_an_input(tmp_path):
    (tmp_path / "t.csv").touch()
    with pytest.raises(InputError, match="replace an input"):
        check_outputs([tmp_path / "t.csv"], [tmp_path / "." / "t.csv"])


def test_a_check_leaves_nothing_behind(tmp_path):
    check_outputs([], [tmp_path / "new" / "t.csv"])
    check_fits(pd.DataFrame({"text": ["a"]}), tmp_path / "new" / "t.csv")
    check_folder(tmp_path / "scorer")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("code", [errno.EROFS, errno.ENOSPC])
def test_a_place_that_takes_nothing_is_found_first(tmp_path, monkeypatch, code):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(Path, "write_bytes", refuse)
    for check in (
        lambda path: check_outputs([], [path]),
        check_folder,
        lambda path: write_table(pd.DataFrame({"a": [1]}), path),
    ):
        with pytest.raises(InputError, match=f"t.xlsx.*: cannot write here .{os.strerror(code)}"):
            check(tmp_path / "t.xlsx")


def test_a_name_that_cannot_be_is_found_first(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="cannot write here"):
        check_outputs([], [tmp_path / f"{'a' * 250}.csv"])
    with pytest.raises(InputError, match="a file is in the way"):
        check_folder(tmp_path / "file" / "scorer")


def test_a_text_too_long_for_a_sheet_is_found_first(tmp_path):
    table = pd.DataFrame({"text": ["a", "a" * 40_000]}, index=[2, 3])
    check_fits(table, tmp_path / "t.csv")
    with pytest.raises(InputError, match="the 'text' of row 3 is longer than a spreadsheet cell"):
        check_fits(table, tmp_path / "t.xlsx")


def test_each_row_has_its_own_drop_down(tmp_path):
    levels = [["0", "1"], ["0", "1", "2"], [], ["0", "1"], ["0", "1"]]
    write_table(pd.DataFrame({"score": [""] * 5}), tmp_path / "t.xlsx", choices={"score": levels})
    rules = openpyxl.load_workbook(tmp_path / "t.xlsx").active.data_validations.dataValidation
    assert {str(rule.sqref): rule.formula1 for rule in rules} == {"A2 A5:A6": '"0,1"', "A3": '"0,1,2"'}


@pytest.mark.parametrize("rows", [20, 5000])
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_disk_that_fills_gives_a_message_and_keeps_the_old_file(tmp_path, suffix, rows):
    resource = pytest.importorskip("resource")
    path = tmp_path / f"t{suffix}"
    path.write_text("old")
    table = pd.DataFrame({"text": [random.Random(row).randbytes(40).hex() for row in range(rows)]})
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(InputError, match="cannot write here"):
            write_table(table, path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"


def test_a_column_may_take_typed_text_besides_its_drop_down(tmp_path):
    choices = {"one": [["a", "b"]], "several": [["a", "b"]]}
    write_table(
        pd.DataFrame({"one": [""], "several": ""}),
        tmp_path / "t.xlsx",
        choices=choices,
        also_typed=["several"],
    )
    rules = openpyxl.load_workbook(tmp_path / "t.xlsx").active.data_validations.dataValidation
    assert [bool(rule.showErrorMessage) for rule in rules] == [True, False]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_sheet_without_rows_reads_back_where_that_is_allowed(tmp_path, suffix):
    write_table(pd.DataFrame(columns=["id", "text"]), tmp_path / f"t{suffix}", choices={"text": []})
    table = read_table(tmp_path / f"t{suffix}", ["id", "text"], may_be_empty=True)
    assert (len(table), table.headers) == (0, ["id", "text"])
