import json
import pickle
import subprocess
import sys

import pandas as pd
import pytest
from tefspan import InputError
from tefspan.errors import Mistakes
from tefspan.files.reading import read_table
from tefspan.files.table import plain_text, with_columns
from tefspan.files.writing import write_table

ROWS = [["007", "NA"], ["2", 'Un café, s’il vous plaît; "très" bon.\nMerci'], ["3", "None"]]


def cells(table):
    return [list(pair) for pair in zip(table.required("id"), table.required("text"), strict=True)]


@pytest.mark.filterwarnings("ignore:.*read as")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("separator", ",;\t|")
def test_an_ordinary_file_reads_like_a_clean_one(tmp_path, encoding, separator):
    body = pd.DataFrame(ROWS, columns=["ID", " Text"]).to_csv(
        index=False, sep=separator, lineterminator="\r\n"
    )
    (tmp_path / "t.csv").write_bytes(f"My survey, 2026\r\n\r\n{body}{separator}\r\n".encode(encoding))
    table = read_table(tmp_path / "t.csv", ["text"])
    assert cells(table) == ROWS and list(table.rows) == [4, 5, 6]


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".jsonl", ".parquet"])
def test_what_is_written_reads_back(tmp_path, suffix):
    write_table(pd.DataFrame(ROWS, columns=["id", "text"]), tmp_path / f"t{suffix}")
    assert cells(read_table(tmp_path / f"t{suffix}", ["text"])) == ROWS


def test_json_keeps_unusual_line_ends_and_large_ids(tmp_path):
    items = [{"id": 2**62 + 1, "text": "a\x85b"}, {"text": None}]
    (tmp_path / "t.jsonl").write_text(
        "\n".join(json.dumps(i, ensure_ascii=False) for i in items), encoding="utf-8"
    )
    assert cells(read_table(tmp_path / "t.jsonl", ["text"])) == [[str(2**62 + 1), "a\x85b"], ["", ""]]


def test_parquet_keeps_large_ids_beside_a_gap(tmp_path):
    pd.DataFrame({"id": pd.array([2**62 + 1, None]), "text": ["a", None]}, [5, 9]).to_parquet(
        tmp_path / "t.parquet"
    )
    table = read_table(tmp_path / "t.parquet", ["text"])
    assert cells(table) == [[str(2**62 + 1), "a"], ["", ""]] and table.headers == ["id", "text"]
    (tmp_path / "t.parquet").write_text("text\na")
    with pytest.raises(InputError, match="as a Parquet file"):
        read_table(tmp_path / "t.parquet", ["text"])


def test_columns_may_have_other_names(tmp_path):
    (tmp_path / "t.csv").write_text("Survey\nNr;Body;text\n7;Yes, it is;other\n")
    table = read_table(tmp_path / "t.csv", ["text"], {"Text": "body", "id": "Nr"})
    assert cells(table) == [["7", "Yes, it is"]] and table.headers == ["Nr", "Body", "text"]
    with pytest.raises(InputError, match="no column 'No'"):
        read_table(tmp_path / "t.csv", ["text"], {"id": "No"})


def test_a_single_column_keeps_its_commas(tmp_path):
    (tmp_path / "t.csv").write_text('text\nWell, yes\n"No, never"\n')
    assert list(read_table(tmp_path / "t.csv", ["text"]).frame.text) == ["Well, yes", "No, never"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.csv", "id,text\n1,a,b\n", "row 2: more cells than the 2 headers"),
        ("t.csv", 'id,text\n1,ok\n2,"open\n3,swallowed\n', "row 3: a quote"),
        ("t.csv", "id,body\n1,a\n", "no column 'text'"),
        ("t.csv", "id,text\n", "no rows"),
        ("t.csv", "text,Text\na,b\n", "more than one column"),
        ("t.jsonl", '{"text": "a"}\n{broken\n', "line 2: not valid JSON"),
        ("t.xlsx", "text", "xlsx workbook"),
    ],
)
def test_a_broken_file_is_named_with_its_row_and_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read_table(tmp_path / name, ["text"])


def test_every_repeated_id_is_reported(saved):
    with pytest.raises(
        InputError, match=r"(?s)2 mistakes.*row 4: the id 'a' is already in row 2.*row 5: the id 'b'"
    ):
        read_table(saved("id,text\na,x\nb,x\na,x\nb,x\n"), ["text"]).refuse_repeats()


def test_mistakes_nest_and_are_capped():
    inner = Mistakes()
    for number in range(30):
        inner.add(f"mistake {number}")
    outer = Mistakes()
    outer.check()
    outer.add(InputError("first"))
    with outer.collect():
        inner.check()
    with pytest.raises(InputError) as raised:
        outer.check()
    lines = str(pickle.loads(pickle.dumps(raised.value))).splitlines()
    assert lines[:3] == ["31 mistakes:", "  first", "  mistake 0"]
    assert lines[21:] == ["  ... and 11 more."]


def test_a_clashing_name_falls_to_the_added_column():
    table = pd.DataFrame([[1, 2, 3]], columns=["Flag", "final score", "input_final_score"], index=[7])
    joined = with_columns(table, pd.DataFrame({"flag": [4], "final_score": [5]}))
    assert list(joined) == [
        "input_Flag",
        "input_input_final score",
        "input_final_score",
        "flag",
        "final_score",
    ]
    assert joined.iloc[0].tolist() == [1, 2, 3, 4, 5]


def test_a_data_frame_may_have_other_names_too():
    assert list(read_table(pd.DataFrame({"Body": [7.0]}), ["text"], {"text": "body"}).required("text")) == [
        "7"
    ]


def test_spellings_of_a_group_are_one_group():
    table = read_table(pd.DataFrame({"site": ["blog", "Blog ", "Blog", "", "all"]}))
    assert table.groups("site") == ["Blog", "Blog", "Blog", "(empty)", "all"]


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("Bad.<br>Good.<br><br>It&#39;s fine &amp; cheap.", "Bad.\nGood.\n\nIt's fine & cheap."),
        ('<a href="https://example.org/?v=x&amp;t=37s">0:37</a> Good', "0:37 Good"),
        ("<p>One&nbsp;two.</p>\n<ul><li>a</li><li>b</li></ul>", "One two.\n\na\n\nb"),
        (
            '<P>10<sup>2</sup> H<sub>2</sub>O <img class="e" alt="x &lt; 2" src="a.png" /></P>',
            "10^2 H2O x < 2",
        ),
        ("<p>Write &lt;b&gt;a&lt;/b&gt; &amp;amp;</p>", "Write <b>a</b> &amp;"),
        ("Salt &amp; pepper", "Salt & pepper"),
        (
            '{"takeoutSegments": [{"text": "@bo", "mention": {"id": "1"}}, {"text": " \\"Yes\\""}]}',
            '@bo "Yes"',
        ),
        ('{"text":"One."},{"text":"\\n"},{"text":"Two."}', "One.\nTwo."),
    ],
)
def test_markup_becomes_what_a_reader_sees(markup, text):
    assert plain_text(markup) == text


@pytest.mark.parametrize(
    "text",
    [
        "a < b > c <3",
        "x<b and y>a",
        "</answer><rubric>",
        "Use the <b> tag.",
        "R&D; ?a=1&copy=2",
        '{"text": 1}',
    ],
)
def test_a_text_that_only_resembles_markup_is_unchanged(text):
    assert plain_text(text) == text


def test_the_readers_load_no_heavy_library():
    modules = "files.writing", "posts.codebook", "answers.rubrics"
    program = f"import sys, tefspan.{', tefspan.'.join(modules)}; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout
    assert not {"torch", "scipy", "sklearn"} & set(loaded.split())
