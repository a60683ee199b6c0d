import pytest
from tefspan import InputError
from tefspan.files.reading import read_table


def texts(path):
    return list(read_table(path, ["text"]).frame.text)


def test_a_stray_quote_never_splits_a_quoted_text(inputs, saved):
    with pytest.raises(InputError, match="stray_quote.csv, row 4: a quote"):
        texts(inputs / "stray_quote.csv")
    with pytest.raises(InputError, match="row 2: a quote"):
        texts(saved('id\ttext\n1\t"Best" film\n2\t"line one\nline two"\n', "t.tsv"))


@pytest.mark.parametrize("separator", ",;\t")
def test_an_unclosed_quote_never_swallows_rows(inputs, saved, separator):
    content = (inputs / "unclosed_quote.csv").read_text().replace(",", separator)
    with pytest.raises(InputError, match="row 2: a quote opens here and closes 2 line"):
        texts(saved(content))


def test_rows_are_known_by_the_cells_after_the_text_too(saved):
    with pytest.raises(InputError, match="row 2: a quote opens here"):
        texts(saved('text,label\n"Good,pos\nBad, very,neg\n15",pos\nPoor,neg\n'))


def test_lines_that_might_be_rows_are_announced(saved):
    with pytest.warns(UserWarning, match="row 2: a quoted text runs over lines"):
        assert texts(saved('user,text\nann,"Good\nbob,15"\n')) == ["Good\nbob,15"]


@pytest.mark.filterwarnings("ignore:.*runs over lines")
@pytest.mark.parametrize(
    "text", ["Good\nNice, but dear", "Pros\n1,cheap\n2,fast", "It cost\n200,000 dollars"]
)
def test_a_text_of_several_lines_stays_whole(saved, text):
    assert texts(saved(f'id,text\n1,"{text}"\n2,Bad\n')) == [text, "Bad"]


@pytest.mark.parametrize("content", ['id\ttext\n1\t"Best" film\n2\t"Open\n', 'text\n"Best" film\n"Open\n'])
def test_a_file_that_leaves_quotes_bare_keeps_them(saved, content):
    with pytest.warns(UserWarning, match="row 2: .*quotes are read as text"):
        assert texts(saved(content)) == ['"Best" film', '"Open']


def test_a_ragged_row_is_named(inputs):
    with pytest.warns(UserWarning, match="extra_comma.csv, row 3: not as many cells as headers"):
        assert texts(inputs / "extra_comma.csv") == ["Good", "Nice"]
    with pytest.warns(UserWarning, match="short_row.csv, rows 3, 4: not as many cells as headers"):
        assert texts(inputs / "short_row.csv") == ["Good", "Line one", "b"]


def test_a_separator_at_the_end_of_every_row_is_no_fault(saved):
    assert texts(saved("id,text\n1,Good,\n2,Bad,\n")) == ["Good", "Bad"]


def test_every_row_with_too_many_cells_is_reported(saved):
    with pytest.raises(InputError, match="rows 2, 4: more cells than the 2 headers"):
        texts(saved("id,text\n1,a,b\n2,a\n3,a,b,c\n"))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("id;text\n1;a, b, c\n2;d, e, f\n", ["a, b, c", "d, e, f"]),
        ("text\nWell, yes\nNo, never\nOh, fine\n", ["Well, yes", "No, never", "Oh, fine"]),
        ("id,text\n1,'tis'\n2,'a'\n", ["'tis'", "'a'"]),
        ('id, text\n1, "a, b"\n2, c\n', ["a, b", "c"]),
        ("id,text\r\n1,a\n2,b\r3,c\n", ["a", "b", "c"]),
        ("Export\nid;text\n1;a, b, c\n2;d, e, f\n", ["a, b, c", "d, e, f"]),
        ("sep=;\nid;text\n#1;a\n", ["a"]),
    ],
)
def test_no_row_or_character_is_lost_to_a_guess(saved, content, expected):
    assert texts(saved(content)) == expected
