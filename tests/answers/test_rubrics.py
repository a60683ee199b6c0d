import gzip
import json
from pathlib import Path

import pandas as pd
import pytest
from tefspan import InputError
from tefspan.answers.reading import read_roll
from tefspan.answers.rubrics import read_rubrics
from tefspan.ruspan.questions import Question

INPUTS = Path(__file__).parents[1] / "files" / "inputs"
QUESTIONS = {"007": Question("Why?", {"0": "None.", "2": "Some.", "10": "All."}, "So.")}


def test_yaml_and_a_table_give_the_same_rubric_lowest_level_first(tmp_path):
    (tmp_path / "r.yaml").write_text(
        "questions:\n  007:\n    question: Why?\n    solution: So.\n    levels: {10: All., 0: None., 2.0: Some.}"
    )
    (tmp_path / "r.csv").write_text(
        "Question ID;question;solution;level;rubric\n007;Why?;So.;10;All.\n007;;;0;None.\n007;Why?;;2,0;Some."
    )
    for name in ("r.yaml", "r.csv"):
        found = read_rubrics(tmp_path / name)
        assert found == QUESTIONS and list(found["007"].levels) == ["0", "2", "10"]


def test_a_score_is_read_however_it_was_typed():
    table = pd.DataFrame(
        {"question_id": "007", "answer": "x", "score": [2, 2.0, "2,0", " 2.00", "2E+00", None, ""]}
    )
    assert [answer.level for answer in read_roll(table, QUESTIONS).answers] == ["2"] * 5 + [None] * 2


@pytest.mark.parametrize("levels", [{0: "Only."}, {"1": "One.", "1.0": "Again.", "2": "Two."}])
def test_a_rubric_needs_distinct_levels(levels):
    with pytest.raises(InputError, match="two or more levels, each named once"):
        read_rubrics({"questions": {"q": {"question": "Why?", "levels": levels}}})


def test_an_accent_matches_however_it_is_encoded():
    questions = read_rubrics(
        {"questions": {"caf\u00e9": {"question": "Why?", "levels": {0: "No.", 1: "Yes."}}}}
    )
    table = pd.DataFrame({"question_id": ["cafe\u0301"], "answer": "x"})
    assert read_roll(table, questions).answers[0].question_id == "caf\u00e9"


def test_a_question_id_matches_in_another_case_or_number_format():
    entry = {"question": "?", "levels": {0: "No.", 1: "Yes."}}
    table = pd.DataFrame({"question_id": ["Q1", "7.0"], "answer": "So."})
    questions = read_rubrics({"questions": {"q1": entry, 7: entry}})
    assert [answer.question_id for answer in read_roll(table, questions).answers] == ["q1", "7"]


def test_json_as_python_writes_it():
    questions = read_rubrics(INPUTS / "rubrics_from_json_dump.json")
    assert questions == {"q": Question("Why 😀?", {"0": "a", "1": "b"})}
    assert read_rubrics(questions) is questions


def test_an_empty_cell_continues_the_question_above():
    assert read_rubrics(INPUTS / "rubrics_merged_cells.csv") == {"q1": Question("Why", {"0": "a", "1": "b"})}


def test_a_placeholder_is_no_score_unless_it_names_a_level():
    answers = read_roll(INPUTS / "score_na.csv", read_rubrics(INPUTS / "rubrics.yaml")).answers
    assert [answer.level for answer in answers] == [None]
    table = pd.DataFrame(
        {"question_id": "q", "answer": "NA", "score": ["-", "'-", "n/a", "Requires grading", "None"]}
    )
    answers = read_roll(table, {"q": Question("Why?", {"none": "No.", "full": "Yes."})}).answers
    assert [answer.level for answer in answers] == [None, None, None, None, "none"]
    assert answers[0].text == "NA"


def test_all_mistakes_come_together(tmp_path):
    (tmp_path / "r.csv").write_text("question_id,question,level,rubric\n,Why,0,a\nq,Why,0,a\n,How,0,b\n")
    with pytest.raises(
        InputError, match="(?s)row 2: .*filled in.*row 4: `question` differs.*row 4: level '0' stands twice"
    ):
        read_rubrics(tmp_path / "r.csv")


def test_a_packed_rubric_file_is_read_as_what_it_holds(tmp_path):
    (tmp_path / "r.yaml.gz").write_bytes(gzip.compress((INPUTS / "rubrics.yaml").read_bytes()))
    assert read_rubrics(tmp_path / "r.yaml.gz") == read_rubrics(INPUTS / "rubrics.yaml")


def test_a_missing_column_is_named():
    with pytest.raises(InputError, match="no column 'level'. It has: question_id, question, rubric.$"):
        read_rubrics(pd.DataFrame({"question_id": ["q"], "question": "Why?", "rubric": "So."}))


def test_json_may_be_indented_with_tabs(tmp_path):
    written = {
        "questions": {"007": {"question": "Why?", "solution": "So.", "levels": QUESTIONS["007"].levels}}
    }
    (tmp_path / "r.json").write_text(json.dumps(written, indent="\t"))
    assert read_rubrics(tmp_path / "r.json") == QUESTIONS
