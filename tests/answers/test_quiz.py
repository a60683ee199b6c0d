from contextlib import nullcontext
from pathlib import Path

import pandas as pd
import pytest
from tefspan import InputError
from tefspan.answers.quiz import gradebook, read_class, students
from tefspan.answers.rubrics import read_answers, read_rubrics
from tefspan.files.tables import read_table, write_table
from tefspan.ruspan.questions import Question

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

EXPORTS = Path(__file__).parents[1] / "files" / "inputs" / "quiz"
QUESTIONS = read_rubrics(EXPORTS / "rubrics.yaml")
SPOON = QUESTIONS["spoon"].question
ICE = QUESTIONS["ice"].question
NUMBERED = {"q1": QUESTIONS["spoon"], "q2": QUESTIONS["ice"]}
TEXTS = [
    "It takes heat from my hand, fast.",
    "It is less dense.",
    "Metal is colder.",
    "It is light.",
    "It conducts.",
    "",
]
MARKS = ["2", "2", "0", "1", None, None]


@pytest.fixture
def read(tmp_path):
    def read_saved(content, questions=QUESTIONS, columns=None):
        (tmp_path / "class.csv").write_text(content)
        return read_class(tmp_path / "class.csv", questions, columns)

    return read_saved


def levels(table, questions=QUESTIONS):
    return [answer.level for answer in read_answers(table, questions)[1]]


@pytest.mark.parametrize("form", ["csv", "xlsx", "frame"])
@pytest.mark.parametrize("tool", ["plain", "canvas", "google_forms", "moodle"])
def test_each_export_gives_the_same_answers(tmp_path, tool, form):
    source = EXPORTS / f"{tool}.csv"
    if form == "frame":
        source = pd.read_csv(source)
    elif form == "xlsx":
        write_table(read_table(source, []), tmp_path / "class.xlsx")
        source = tmp_path / "class.xlsx"
    with pytest.warns(UserWarning, match="a 0 for") if tool == "canvas" else nullcontext():
        table = read_class(source, QUESTIONS)
    assert list(table)[-3:] == ["question_id", "answer", "score"]
    assert list(table.question_id) == ["spoon", "ice"] * 3
    assert list(table.answer) == TEXTS
    assert levels(table) == ([None] * 6 if tool == "moodle" else MARKS)
    assert list(students(table))[::2] == ["Ada Okafor", "Ben Ruiz", "Cleo Dubois"]
    assert read_class(table, QUESTIONS) is table


def test_a_zero_that_nobody_may_have_given_is_announced(read):
    with pytest.warns(UserWarning, match="0 for 'spoon'.*not yet marked in row 4, and as your mark in row 3"):
        read_class(EXPORTS / "canvas.csv", QUESTIONS)
    with pytest.warns(UserWarning, match="0 for 'ice'.*not yet marked in row 2, 3"):
        table = read(f"name,1: {SPOON},2.0,2: {ICE},2.0\nAda,a,2.0,b,0.0\nBen,c,1.0,d,0.0\n")
    assert levels(table) == ["2", None, "1", None]


def test_a_zero_stands_where_the_teacher_wrote_it(read):
    table = read(f"name,1: {SPOON},spoon score,2: {ICE},2.0\nAda,a,0,b,0.0\nBen,c,0,d,\n")
    assert levels(table) == ["0", "0", "0", None]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("name,spoon,mark,ice,mark\nAda,a,1,b,2\n", ["1", "2"]),
        ("name,spoon,,ice,\nAda,a,1,b,2\n", ["1", "2"]),
        ("name,Spoon,Ice,ice_score,Spoon (points)\nAda,a,b,2,1\n", ["1", "2"]),
        ("name,spoon,ice,score\nAda,a,b,2\n", [None, None]),
        ("name,spoon,year,ice,total score\nAda,a,1,b,2\n", [None, None]),
    ],
)
def test_marks_are_found_by_their_header(read, content, expected):
    assert levels(read(content)) == expected


def test_moodle_without_the_questions_texts(read):
    header = "Surname,First name,Response 1,Q. 1 /2.00,Response 2,Q. 2 /2.00\n"
    rows = "Okafor,Ada,a,0.00,b,Requires grading\n"
    with pytest.warns(UserWarning, match="row 3: left out"):
        table = read(f"{header}{rows}Overall average,,,0.50,,-\n", NUMBERED)
    assert table.to_numpy().tolist() == [
        ["Okafor", "Ada", "q1", "a", "0.00"],
        ["Okafor", "Ada", "q2", "b", ""],
    ]
    with pytest.raises(InputError, match=r"\(spoon, ice\).*--column ID=HEADER"):
        read(header + rows)
    named = read(header + rows, columns={"ice": "Response 1", "spoon": "Response 2"})
    assert list(named.question_id) == ["ice", "spoon"]


def test_moodle_may_draw_each_students_question(read):
    content = f"Surname,Question 1,Response 1\nOkafor,{SPOON},a\nRuiz,<p>{ICE}</p>,b\n"
    assert list(read(content).question_id) == ["spoon", "ice"]
    with pytest.raises(InputError, match="row 4: no rubric has the question 'Why not'"):
        read(f"{content}Dubois,Why not,c\n")


def test_a_mistake_names_the_files_row(read):
    with pytest.raises(InputError, match="(?s)class.csv, row 4: the score '7'.*row 5: the score 'x'"):
        levels(read("Week 3\n\nname,spoon,spoon score,ice,ice score\nAda,a,1,b,7\nBen,a,x,b,1\n"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (
            "name,first,second\nAda,a,b\n",
            r"'question_id' and 'answer', or with the id \(spoon, ice\).*It has: name",
        ),
        ("question_id,response\nspoon,a\n", "--column answer=HEADER"),
        (f"name,spoon,{SPOON},ice\nAda,a,b,c\n", "both hold the question 'spoon'"),
    ],
)
def test_a_table_of_neither_kind_is_refused(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_a_question_without_a_column_is_announced(read):
    with pytest.warns(UserWarning, match="no column holds the question 'ice'"):
        assert list(read("name,spoon,Why does ice sink?\nAda,a,b\n").question_id) == ["spoon"]


def test_each_student_has_a_name_of_her_own(read):
    with pytest.warns(UserWarning, match="rows 3, 4: a student has more than one row"):
        table = read("name,id,spoon,ice\nAda,1,a,b\nAda,2,a,b\nAda,2,a,b\n,3,a,b\n,,a,b\n")
    assert list(students(table))[::2] == ["Ada (1)", "Ada (2) (row 3)", "Ada (2) (row 4)", "3", "row 6"]
    assert levels(table) == [None] * 10
    long = read("student,id,question_id,answer\nAda,1,ice,a\n,2,ice,a\n,,ice,a\n")
    assert list(students(long)) == ["Ada", "2", "row 4"]


def test_the_gradebook_of_a_wide_table():
    table = read_class(EXPORTS / "plain.csv", QUESTIONS)
    book = gradebook(table, [2.0, 2.0, 0.0, 1.0, 1.0, 0.0], [False] * 4 + [True, False])
    assert book.to_csv(index=False).splitlines() == [
        "name,id,spoon,ice,total,needs_a_person",
        "Ada Okafor,11,2,2,4,0",
        "Ben Ruiz,12,0,1,1,0",
        "Cleo Dubois,13,1,0,1,1",
    ]


def test_the_gradebook_of_a_long_table(read):
    rows = ["Ben,7b,x,ice,a", "Ada,7a,y,spoon,a", "Ben,7b,z,Spoon,a", "Ben,7b,z,ice,again"]
    table = read("\n".join(["student,class,note,question_id,answer", *rows]))
    book = gradebook(table, [1, 2, 0.5, None], [True, False, True, True])
    assert book.to_csv(index=False).splitlines() == [
        "student,class,ice,spoon,total,needs_a_person",
        "Ben,7b,1,0.5,1.5,2",
        "Ada,7a,,2.0,2.0,0",
        "Ben,7b,,,0.0,1",
    ]


def test_named_levels_count_by_their_place():
    questions = {"q": Question("Why?", {"wrong": "No.", "partly": "So.", "right": "Yes."})}
    table = read_class(pd.DataFrame({"q": ["a"], "total": ["mine"]}), questions)
    assert gradebook(table, ["right"], [False], questions).iloc[0].to_dict() == {
        "student": "row 0",
        "total": "mine",
        "q": "right",
        "tefspan_total": 2,
        "needs_a_person": 0,
    }
    assert gradebook(table, ["right"], [False]).tefspan_total.isna().all()
