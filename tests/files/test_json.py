import json

import pandas as pd
import pytest
from tefspan import InputError
from tefspan.files.reading import read_table
from tefspan.files.writing import write_table

POSTS = pd.DataFrame({"id": ["a", "b"], "text": ["Good", "Bad"]})
RECORDS = POSTS.to_dict("records")


def texts(path):
    return list(read_table(path, ["text"]).frame.text)


def test_columns_and_wrapped_records_are_read(inputs):
    assert texts(inputs / "pandas_columns.json") == ["Good", "Bad", "Ok"]
    assert texts(inputs / "wrapped.json") == ["Good"]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("orient", ["records", "columns", "index", "split", "table"])
def test_each_layout_of_pandas(saved, orient, indent):
    assert texts(saved(POSTS.to_json(orient=orient, indent=indent), "t.json")) == ["Good", "Bad"]


@pytest.mark.parametrize("indent", [None, 0, 2])
@pytest.mark.parametrize(
    "document",
    [POSTS.to_dict("list"), {"meta": {"n": 2}, "users": [{"name": "x"}], "result": {"posts": RECORDS}}],
)
def test_other_layouts(saved, document, indent):
    assert texts(saved(json.dumps(document, indent=indent), "t.json")) == ["Good", "Bad"]


def test_one_record_is_one_post(saved):
    assert texts(saved('{"text": "Good", "replies": [{"text": "No"}]}', "t.jsonl")) == ["Good"]


def test_half_an_emoji_in_any_place_is_replaced(inputs, saved, tmp_path):
    assert texts(inputs / "half_an_emoji.jsonl")[1] == "Waited an hour again \ufffd"
    line = r'{"text": "\ud83d\ude00", "n\ud83d": ["\ude00x"], "note": null}'
    table = read_table(saved(line, "t.jsonl"), ["text"])
    assert table.frame.iloc[0].to_dict() == {"text": "😀", "n\ufffd": '["\ufffdx"]', "note": ""}
    write_table(pd.DataFrame({"text": ["a\ud83d"]}, dtype=object), tmp_path / "out.csv")
    assert texts(tmp_path / "out.csv") == ["a\ufffd"]


def test_a_number_keeps_its_spelling(saved):
    assert texts(saved('[{"text": 1.10}, {"text": 2.0}]', "t.json")) == ["1.10", "2"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("[" * 100_000, "cannot read this as JSON .*depth"),
        ('{"text": ' + "1" * 5000 + "}", "5000 digits"),
        (json.dumps({"a": RECORDS, "b": RECORDS}), "a, b each hold a table"),
        ('{"data": [{"body": "x"}]}', "It has: body. .*--column text=HEADER"),
        ('{"id": [1], "text": ["a", "b"]}', "same length"),
        (
            '{"text": "a"}\n{oops\n{"text": "b"}\n{',
            "(?s:.*)line 2: not valid JSON(?s:.*)line 4: not valid JSON",
        ),
    ],
    ids=lambda value: value[:20],
)
def test_a_broken_document_is_refused_with_its_cause(saved, content, cause):
    with pytest.raises(InputError, match=cause):
        texts(saved(content, "t.json"))


def test_a_field_within_a_field_can_be_named(saved, tmp_path):
    records = [
        {"uri": "a", "record": {"text": "Good", "reply": {"to": 7}}},
        {"uri": "b", "record": {"text": "Bad"}},
    ]
    pd.DataFrame(records).to_parquet(tmp_path / "t.parquet")
    wrapped = saved(json.dumps({"posts": records}), "t.json")
    for path in (saved("\n".join(map(json.dumps, records)), "t.jsonl"), wrapped, tmp_path / "t.parquet"):
        table = read_table(path, ["text"], {"text": "record.text"})
        assert list(table.required("text")) == ["Good", "Bad"]
        assert list(table.required("record.reply.to")) == ["7", ""]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r", "\n\n"])
def test_lines_may_end_in_any_way(saved, ending):
    assert texts(saved(ending.join(map(json.dumps, RECORDS)), "t.jsonl")) == ["Good", "Bad"]
