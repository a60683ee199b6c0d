import csv
import io
import random

import pytest
from tefspan import InputError
from tefspan.files import rows
from tefspan.files.reading import read_table


def texts(path, columns=None):
    return list(read_table(path, ["text"], columns).required("text"))


def test_a_row_of_data_is_not_the_header(inputs):
    with pytest.raises(InputError, match="It has: id, type, body. .*--column text=HEADER"):
        texts(inputs / "cell_named_text.csv")
    assert texts(inputs / "cell_named_text.csv", {"text": "body"}) == ["Great plan", "Bad plan", "Fine"]


@pytest.mark.parametrize(
    "content",
    [
        "id;type;body\nt1;photo;Bad\nt2;Text;Fine\n",
        "type,body\ntext,Great\nphoto,Bad\ntext,Fine\n",
        "Export\n\nday\ttype\tbody\n2024-01-01\ttext\tGreat\n2024-01-02\tphoto\tBad\n",
    ],
)
def test_data_is_told_by_its_neighbours(saved, content):
    with pytest.raises(InputError, match="no column 'text'. It has: .*type, body"):
        texts(saved(content))


def test_a_row_right_beneath_one_as_wide_is_not_the_header(saved):
    with pytest.raises(InputError, match="It has: Source, Twitter. .*--column"):
        texts(saved("Source,Twitter\nuser,text\nbob,Hello\n"))


@pytest.mark.parametrize("gap", ["", "\n"])
def test_a_student_is_not_the_header_for_holding_a_questions_text(saved, gap):
    content = f"User,Question 1,Answer 1,Points\n{gap}a1,Why?,So.,2\nb2,How?,Thus.,2\n"
    table = read_table(saved(content), heads=lambda cell: cell == "Why?")
    assert list(table.required("user")) == ["a1", "b2"]


def test_a_header_that_might_be_data_is_announced(saved):
    with pytest.warns(
        UserWarning, match=r"row 3 is taken for the header.*row 1 \(Source, Twitter\).*--column"
    ):
        assert texts(saved("Source,Twitter\n\nuser,text\nbob,Hello\n")) == ["Hello"]


def test_a_title_is_not_the_header(inputs, saved):
    for path in (inputs / "title_named_text.csv", saved("Text;;\n;;\nid;text;n\n1;Good;2\n2;Bad;2\n")):
        with pytest.warns(UserWarning, match="row 3 is taken for the header"):
            assert texts(path) == ["Good", "Bad"]


def test_a_legend_that_could_be_the_header_stops_the_job(saved):
    with pytest.raises(InputError, match="row 1 and row 3 could each be the header"):
        texts(saved("text,what was said\n\nid,text\n1,Good\n"))


def test_a_post_is_not_the_header_under_another_separator(saved):
    with pytest.raises(InputError, match="no column 'text'"):
        texts(saved("id;body\n1;Call, text, or write\n2;Fine\n"))
    assert texts(saved("Survey\nid, text\n1, Good\n")) == ["Good"]


def test_a_post_that_mentions_the_header_stays_a_post(saved):
    posts = ["Call, text, or write", "text", "Fine"]
    assert texts(saved("\n".join(["text", *posts]))) == posts


def test_a_header_may_hold_a_line_break(inputs):
    table = read_table(inputs / "line_break_in_header.csv", ["question_id", "answer"])
    assert list(table.frame.answer) == ["It is less dense.", "It is cold."]


def test_a_surveys_further_headers_are_no_posts(inputs, saved, caplog):
    caplog.set_level("INFO", "tefspan")
    assert texts(inputs / "qualtrics.csv", {"text": "Q1"}) == ["The desks are lovely.", "Too noisy to work."]
    assert "rows 2, 3: left out" in caplog.text
    annotated = 'Q1,checked\nWhy?,\n"{""ImportId"":""QID1""}",yes\nGood,yes\n'
    assert texts(saved(annotated), {"text": "Q1"}) == ["Good"]
    assert texts(saved("ResponseId,Q1\nResponse ID,Why?\nR_1,Good\n"), {"text": "Q1"}) == ["Good"]
    assert texts(saved("Respondent ID,Why?\n,Open-Ended Response\n11,Good\n"), {"text": "Why?"}) == ["Good"]


def test_a_header_that_comes_again_is_no_post(saved):
    assert texts(saved("id,text\n1,Good\nid,text\n2,Bad\n")) == ["Good", "Bad"]


@pytest.mark.filterwarnings("ignore:.*not as many cells")
def test_padding_is_bounded(saved, monkeypatch):
    monkeypatch.setattr(rows, "MOST_CELLS", 100)
    with pytest.raises(InputError, match="more than 100 cells"):
        texts(saved("text" + ",c" * 20 + "\na" * 20))


def test_where_nothing_is_wanted_the_first_wide_row_is_the_header(saved):
    table = read_table(saved("Export\nname,text,town\nAda,Good,York\n\nBo,Bad,Bath\n"))
    assert (table.headers, list(table.rows)) == (["name", "text", "town"], [3, 5])


@pytest.mark.filterwarnings("ignore:.*row [23] is taken for the header")  # under a title, with one column
@pytest.mark.parametrize("seed", range(40))
def test_any_ordinary_table_reads_whole(saved, seed):
    generator = random.Random(seed)
    words = ["text", "Text", "Good, but dear", "a; b", "x|y", "12", "2024-01-02", "R_17", "", 'He said "no"']
    header = generator.sample(["id", "type", "2024", "Why, then?", "site"], generator.randrange(4))
    header.insert(generator.randint(0, len(header)), "text")
    data = [[generator.choice(words) for _ in header] for _ in range(generator.randint(3, 40))]
    data = [row for row in data if any(row) and row != header]
    content = io.StringIO()
    content.write(generator.choice(["", "My survey\r\n", "My survey\r\n\r\n"]))
    writer = csv.writer(content, delimiter=generator.choice(",;\t"))
    for row in [header, *data]:
        writer.writerows([row, []] if generator.random() < 0.1 else [row])
    table = read_table(saved(content.getvalue()), ["text"])
    assert (table.headers, table.frame.to_numpy().tolist()) == (header, data)


def test_a_row_after_a_gap_is_no_rival_for_holding_a_questions_id(saved):
    content = "student,question_id,answer\nAda,spoon,So.\n\nBo,puddle,Thus.\n"
    assert list(read_table(saved(content), heads=lambda cell: cell in ("answer", "puddle")).rows) == [2, 4]


@pytest.mark.parametrize("table", ["id,text\n1,Good\n2,Bad", "text;id\nGood;1\nBad;2", "text\nGood\nBad"])
def test_a_markdown_fence_is_no_row(saved, table):
    assert texts(saved(f"```csv\n{table}\n```\n")) == ["Good", "Bad"]
    assert texts(saved(f"{table}\n```")) == ["Good", "Bad"]
    with pytest.raises(InputError, match="row 4: ``` is no part of a table"):
        texts(saved(f"{table}\n```\nAnything else, just ask.\n"))


@pytest.mark.parametrize("padding", ["", ","])
def test_a_note_beneath_the_table_is_no_row(saved, padding):
    with pytest.warns(UserWarning, match="rows 5, 6: left out as a note"):
        assert texts(saved(f"id,text\n1,Good\n2,\n\nSource: us{padding}\nMarch{padding}\n")) == ["Good", ""]


def test_a_last_row_with_one_cell_may_be_data(saved):
    assert texts(saved("text,label\nGood,pos\n\nBad,\n")) == ["Good", "Bad"]
    assert texts(saved("id,text\n\n1,Good\n\n2,\n")) == ["Good", ""]
