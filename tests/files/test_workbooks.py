import datetime
import tracemalloc

import pytest
import xlsxwriter
from tefspan import InputError
from tefspan.files.reading import read_table

POSTS = [["id", "text"], [1, "Good"], [2, "Bad"]]


@pytest.fixture
def workbook(tmp_path):
    def save(**sheets):
        with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for number, cells in enumerate(rows):
                    sheet.write_row(number, 0, cells)
        return tmp_path / "t.xlsx"

    return save


def test_line_breaks_are_line_breaks(inputs):
    table = read_table(inputs / "windows_line_breaks.xlsx", ["text"])
    assert list(table.frame.text) == ["The room was clean.\r\nThe staff were rude.\r\n\r\nNever again.", ""]


def test_question_1_10_is_not_question_1_1(inputs):
    assert list(read_table(inputs / "question_1.10.xlsx").required("question_id")) == ["1.1", "1.10"]


@pytest.mark.parametrize(
    ("value", "number_format", "expected"),
    [
        (0.5, "0%", "50%"),
        (7, "000", "007"),
        (1234.5, "$#,##0.00", "$1,234.50"),
        (2.0, "General", "2"),
        (7, "@", "7"),
        (1.5, "0", "1.5"),
        (123456789012, "0.00E+00", "123456789012"),
        (0, '0;-0;"-"', "0"),
        (datetime.date(2024, 2, 1), "dd/mm/yy", "2024-02-01 00:00:00"),
    ],
)
def test_a_cell_reads_as_it_shows_unless_that_hides_something(tmp_path, value, number_format, expected):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "text")
        sheet.write(1, 0, value, book.add_format({"num_format": number_format}))
    assert list(read_table(tmp_path / "t.xlsx", ["text"]).frame.text) == [expected]


LEGEND = [["column", "meaning"], ["text", "the post"], ["date", "when"]]


def test_a_sheet_of_notes_gives_way_to_the_data(workbook):
    assert list(read_table(workbook(Notes=LEGEND, Data=POSTS), ["text"]).frame.text) == ["Good", "Bad"]


def test_a_sheet_of_notes_is_never_read_in_place_of_the_data(workbook):
    comments = [["id", "Comment"], *POSTS[1:]]
    with pytest.raises(
        InputError, match="'Notes' has column, meaning; 'Data' has id, Comment.*--sheet.*--column"
    ):
        read_table(workbook(Notes=LEGEND, Data=comments), ["text"])
    title = [["Text"], ["Collected in March."]]
    with pytest.raises(InputError, match="the sheets Notes, Data each hold a table"):
        read_table(workbook(Notes=title, Data=POSTS), ["text"])
    with pytest.warns(UserWarning, match="read the sheet 'Notes'.*--sheet"):
        read_table(workbook(Notes=title, Data=comments), ["text"])


def test_two_tables_need_a_choice(workbook, inputs):
    path = workbook(March=POSTS, April=POSTS[:2])
    with pytest.raises(InputError, match="the sheets March, April each hold a table.*--sheet"):
        read_table(path, ["text"])
    assert list(read_table(path, ["text"], sheet="april").frame.text) == ["Good"]
    with pytest.raises(InputError, match="unknown sheet 'Apirl'. Did you mean 'April'"):
        read_table(path, ["text"], sheet="Apirl")
    with pytest.raises(InputError, match="has no sheets"):
        read_table(inputs / "posts.csv", ["text"], sheet="April")


def test_a_far_cell_costs_little(inputs):
    read_table(inputs / "windows_line_breaks.xlsx", ["text"])  # so that no import is counted
    tracemalloc.start()
    table = read_table(inputs / "far_cell.xlsx", ["text"])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert table.frame.to_numpy().tolist() == [["1", "Good"]]
    assert peak < 20_000_000


def test_a_sheets_extent_is_bounded(inputs, monkeypatch):
    monkeypatch.setattr("tefspan.files.rows.MOST_CELLS", 10_000)
    with pytest.raises(InputError, match="more than 10,000 cells"):
        read_table(inputs / "far_cell.xlsx", ["text"])


def test_a_column_without_a_header_is_kept(workbook):
    table = read_table(workbook(Data=[["text"], ["Good", "", "seen"]]), ["text"])
    assert table.headers == ["text", ""] and table.frame.to_numpy().tolist() == [["Good", "seen"]]
