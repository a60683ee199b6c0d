"""Whose answer it is, which cell is its mark, and out of what. The files in exports/ are made up."""

import logging
import re
from dataclasses import replace
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from tefspan import InputError
from tefspan.answers.outputs import marking_sheet
from tefspan.answers.reading import read_roll
from tefspan.answers.rubrics import read_rubrics
from tefspan.files.reading import read_table
from tefspan.files.writing import write_table

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

EXPORTS = Path(__file__).with_name("exports")
QUESTIONS = read_rubrics(EXPORTS / "r2.yaml")
NUMBERED = read_rubrics(EXPORTS / "r_q.yaml")
SPOON = QUESTIONS["spoon"].question
PUDDLE = QUESTIONS["puddle"].question


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def source(given, name="class.csv"):
    """A file of exports/ by its name, or else a new one with this content."""
    if "\n" not in given:
        return EXPORTS / f"{given}.csv"
    Path(name).write_text(given)
    return Path(name)


@pytest.fixture
def book(saying):
    """The gradebook, as text. The scorer gives 1 to every unmarked answer, and flags it."""

    def of(given, questions=QUESTIONS, **options):
        saying().score(source(given), questions, out="out.csv", gradebook="book.csv", **options)
        return pd.read_csv("book.csv", dtype=str, keep_default_na=False)

    return of


def output():
    return pd.read_csv("out.csv", dtype=str, keep_default_na=False)


def students(roll):
    return [each.attempt.label for each in roll.responses]


def marks(given, questions=QUESTIONS, **options):
    return [answer.level for answer in read_roll(source(given), questions, **options).answers]


@pytest.mark.parametrize(
    ("name", "who", "expected"),
    [
        ("namesakes_long", "student_id", [("101", "4", "0"), ("202", "0", "0")]),
        ("attempts_long", "attempt", [("1", "0", "0"), ("2", "4", "0"), ("1", "2", "0")]),
        ("attempts_wide", "student", [("Ada", "2", "2"), ("Ada", "2", "2")]),
        ("name_and_answer_id", "name", [("Ada", "4", "0"), ("Bo", "0", "0")]),
        ("name_and_running_id", "name", [("Ada", "4", "0"), ("Bo", "0", "0")]),
        ("case_long", "student", [("Ada One", "4", "0")]),
        ("points_possible_row", "student", [("Bo", "2", "2")]),
        ("moodle_not_attempted", "First name", [("Ada", "2", "2"), ("Ben", "", "0"), ("Cy", "", "0")]),
        ("canvas_question_group", "name", [("Ada", "2", "0"), ("Ben", "2", "0")]),
        ("canvas_new_quizzes", "ID", [("11", "1", "0"), ("12", "4", "0")]),
        ("max_points", "student", [("Ada", "0", "0"), ("Bo", "2", "1")]),
        ("canvas_out_of_1", "name", [("Ada", "2", "0"), ("Bo", "1", "2")]),
        ("out_of_10", "student", [("Ada", "3", "0")]),
        ("canvas_half_marked", "name", [("Ada", "5", "0"), ("Ben", "2", "1"), ("Cy", "3", "1")]),
        ("canvas_mc", "attempt", [("1", "7", "0"), ("1", "3", "2"), ("2", "5", "0")]),
        ("half", "student", [("A", "3.5", "0"), ("B", "2.0", "2")]),
        ("edited_final", "student", [("Ada", "0", "0"), ("Bo", "1", "1"), ("Cy", "1", "1")]),
        ("blackboard_by_user", "Username", [("a1", "3", "1"), ("b2", "1", "1")]),
        ("blackboard_long", "Username", [("a1", "1", "0"), ("b2", "1", "1")]),
        ("moodle_italics", "First name", [("Ada", "2", "2"), ("Ben", "", "0")]),
        ("moodle_german", "Vorname", [("Ada", "2", "2")]),
    ],
)
def test_each_student_gets_her_own_total(book, name, who, expected):
    assert list(book(name)[[who, "total", "needs_a_person"]].itertuples(index=False, name=None)) == expected


def test_a_question_that_was_never_shown_has_no_score(book):
    assert book("canvas_question_group")[["spoon", "puddle"]].to_numpy().tolist() == [["2", ""], ["", "2"]]
    assert list(output().flag) == ["", "not attempted", "not attempted", ""]


def test_marked_and_unmarked_answers_share_one_scale(book):
    assert list(book("moodle_out_of_1", NUMBERED).total) == ["2", "1", "0"]
    assert marks("moodle_out_of_1", NUMBERED) == ["2", "2", None, None, "0", "0"]
    assert marks("out_of_10") == [None, None]  # a fifth and a tenth lie between the levels
    tens = "student,spoon,spoon score,puddle,puddle score\nPoints Possible,,10,,4\nAda,a,10,b,\nBo,c,,d,4\n"
    assert list(book(tens).total) == ["12", "9"] and marks(tens) == ["2", None, None, "2"]


@pytest.mark.parametrize(
    "header",
    [
        "spoon,Spoon score (out of 10),note",
        "spoon,spoon score (max 10),note",
        "spoon,Score (10),note",
        "spoon (10 points),spoon score,note",
        "spoon,Points earned,Points possible",
        "spoon,spoon score,Max. mark",
    ],
)
def test_a_header_or_a_column_may_say_what_marks_are_out_of(book, header):
    assert list(book(f"student,{header}\nAda,a,10,10\nBo,c,,10\n").total) == ["10", "5"]


def test_canvass_own_points_overrule_those_in_a_questions_text(book):
    assert list(book(f"name,1: {SPOON} (5 points),2.0\nAda,a,2.0\nBo,b,\n").total) == ["2", "1"]


def test_a_zero_that_may_be_unread_is_neither_trained_on_nor_passed(book):
    assert marks("canvas_half_marked") == ["2", "2", "1", None, "2", None]
    book("canvas_half_marked")
    assert list(output().flag[3::2]) == ["for a person to score"] * 2
    assert list(output().scored_by[3::2]) == ["export"] * 2
    header = f"name,1: {SPOON},2.0,2: {PUDDLE},2.0\n"
    assert marks(f"{header}Ada,a,2.0,b,0.0\nBo,c,0.0,d,0.0\nCy,e,,f,0.0\n") == [
        "2",
        None,
        "0",
        None,
        None,
        None,
    ]
    assert not any(each.may_be_unread for each in read_roll("class.csv", QUESTIONS).responses)


def test_an_essay_outside_the_rubrics_that_nobody_has_marked_holds_back_the_total(book):
    header = f"name,1: {SPOON},2.0,2: {PUDDLE},2.0,3: Why is the sky blue?,5.0\n"
    assert list(book(f"{header}Ada,a,2.0,b,2.0,Air scatters blue light most.,0.0\n").needs_a_person) == ["1"]


@pytest.mark.parametrize(
    ("first", "second", "waits"),
    [
        ("Air scatters blue light most.", "It mirrors the sea, I think.", "1"),
        ("report.pdf", "Lab 2.docx", "1"),
        ("Copper", "Wood", "0"),
    ],
)
def test_a_zero_outside_the_rubrics_waits_unless_the_system_could_have_marked_it(book, first, second, waits):
    header = f"name,1: {SPOON},2.0,2: {PUDDLE},2.0,3: And?,5.0\n"
    rows = f'Ada,a,2.0,b,2.0,"{first}",5.0\nBo,a,2.0,b,2.0,"{second}",0.0\n'
    assert list(book(header + rows).needs_a_person) == ["0", waits]
    assert (
        list(book(header + rows + rows.replace("Ada", "Cy").replace("Bo", "Di")).needs_a_person) == ["0"] * 4
    )


@pytest.mark.parametrize(
    ("answer", "text"),
    [
        ('<p><img src=""a.png""></p>', "[picture]"),
        ('<p>See <img src=""a.png"" alt=""a.png""></p>', "See a.png"),
        ("#NAME?", "#NAME?"),
    ],
)
def test_an_answer_that_no_scorer_can_read_goes_to_the_teacher(book, answer, text):
    book(f'name,1: {SPOON},2.0\nAda,"{answer}",0.0\n', review="review.csv")
    [row] = pd.read_csv("review.csv").itertuples()
    assert row.answer == text and "a picture" in row.why


def test_an_answer_that_a_workbook_took_for_a_formula_is_no_blank():
    workbook = openpyxl.Workbook()
    for row in (["name", "spoon", "puddle"], ["Ada", "#NAME?", "#N/A"]):
        workbook.active.append(row)
    workbook.save("class.xlsx")
    assert [each.text for each in read_roll("class.xlsx", QUESTIONS).answers] == ["#NAME?", ""]


@pytest.mark.parametrize("points", ["5.0", "5"])
def test_an_export_that_pandas_saved_keeps_its_points(book, points):
    content = f"name,1: {SPOON},{points},2: {PUDDLE},{points}\nAda,a,5,b,5\nBo,a,,b,\n"
    assert list(book(pd.read_csv(source(content)).to_csv(index=False)).total) == ["10", "5"]


def test_a_question_may_be_numbered_as_pandas_renames_a_column():
    questions = {"1": QUESTIONS["spoon"], "1.1": QUESTIONS["puddle"]}
    roll = read_roll(pd.DataFrame({"1": ["a"], "1.1": ["b"]}), questions)
    assert [each.question_id for each in roll.answers] == ["1", "1.1"]


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("Simplify 6/8,Simplify 6/8 [Score]", "3/4,3.00 / 3"),
        ("Name a metal (1),Points - Name a metal (1)", "Iron,3"),
        ("q3 score", "3"),
        ("Q3 answer,Q3 points", "B,3"),
    ],
)
def test_the_marks_of_other_questions_reach_the_total(book, header, cells):
    assert list(
        book(f"name,spoon,spoon score,puddle,puddle score,{header}\nAda,a,1,b,1,{cells}\n").total
    ) == ["5"]


def test_sub_questions_count_once(book):
    own = "name,spoon,spoon score,puddle,puddle score"
    assert list(book(f"{own},Q2,Q2 score,Q2.1,Q2.1 score\nAda,a,1,b,1,B,1,C,3\n").total) == ["6"]
    assert list(book(f"{own},q3 score,q3a score,q3b score\nAda,a,1,b,1,3,1,2\n").total) == ["5"]
    assert list(book(f"{own},q3 score\nMax,,2,,2,5\nAda,a,1,b,1,3\nBo,,,,,4\n").total) == ["5", "4"]


def test_one_wordy_answer_does_not_make_an_essay_of_a_question_that_marks_itself(book):
    said = {"Ada": "Paris,1", "Bo": "Lyon,0", "Cy": "I do not know it,0"}
    rows = [f"{name},a,2,b,2,{answer}\n" for name, answer in said.items()]
    content = f"name,101: {SPOON},2,102: {PUDDLE},2,103: Capital?,1\n" + "".join(rows)
    assert set(book(content).needs_a_person) == {"0"}


def test_a_named_id_and_a_date_come_before_a_forms_login_and_hour(book):
    content = (
        "Date,Start time,Email,Pupil,spoon,spoon score,puddle,puddle score\n"
        "2026-03-09,9:00,class@x.org,Ada,a,2,b,2\n2026-03-02,14:00,class@x.org,Ada,a,0,b,0\n"
        "2026-03-02,14:10,class@x.org,Bo,a,1,b,1\n"
    )
    assert list(book(content, columns={"student_id": "Pupil"}, attempt="last").total) == ["4", "2"]


def test_an_output_that_has_lost_who_scored_it_is_no_class(book):
    book("name,spoon,puddle\nAda,a,b\n")
    with pytest.raises(InputError, match="your marks cannot be told from the scorer's"):
        book(output().drop(columns="scored_by").to_csv(index=False))


FORMS = (
    "ID,Start time,Email,Name,Your name,Points - Your name,spoon,Points - spoon,puddle,Points - puddle\n"
    "2,3/4/26 9:10:00,ada@x.org,,Ada,,a,2,b,2\n1,3/4/26 9:00:00,ada@x.org,,Ada,,a,0,b,0\n"
)


@pytest.mark.parametrize(
    ("content", "totals"),
    [
        (FORMS, ["4"]),
        (FORMS.replace("ada@x.org", "anonymous").replace("Ada", "Bo", 1), ["4", "0"]),
        ("Name,Surname,spoon,puddle\nAna,Silva,a,b\nAna,Costa,a,\nAna,Costa,,\n", ["2", "0"]),
        ("Name,Vorname,spoon,puddle\nRoth,Ida,a,b\nRoth,Kai,a,\n", ["2", "1"]),
        ("Name:,spoon,puddle\nAda,a,b\nAda,a,\n", ["1"]),
    ],
)
def test_a_form_tells_students_from_attempts(book, content, totals):
    found = book(content, attempt="last", feedback="feedback.csv")
    assert list(found.total) == totals and not pd.read_csv("feedback.csv").student.str.match("row").any()
    assert "Points - Your name" not in content or set(found.needs_a_person) == {"0"}


def test_attempts_need_their_students_and_dates_that_sort_one_way(book):
    with pytest.raises(InputError, match="--attempt needs each row's student"):
        book("Pupil,spoon,puddle\nAda,a,b\nAda,a,\n", attempt="last")
    with pytest.raises(InputError, match="reads one way only"):
        book(FORMS.replace("3/4/26", "4/3/26", 1), attempt="last")


def test_markup_does_not_reach_the_scorer_and_plain_text_stays():
    content = (
        (EXPORTS / "canvas_new_quizzes.csv").read_text().replace("Because it is shiny.", "<p>A &amp; B</p>")
    )
    assert read_roll(source(content), QUESTIONS).answers[2].text == "A & B"
    assert read_roll(source("spoon,puddle\n<p>A</p>,x\n"), QUESTIONS).answers[0].text == "<p>A</p>"


def test_new_quizzes_needs_its_points_to_add_up(book):
    content = (EXPORTS / "canvas_new_quizzes.csv").read_text().replace(",4,", ",8,")
    with pytest.raises(InputError, match="row 2: the quiz is out of 8.*EarnedPoints /5"):
        book(content)
    assert marks(content.replace("EarnedPoints", "EarnedPoints /4")) == ["0", None, "1", "1"]
    waiting = (
        (EXPORTS / "canvas_new_quizzes.csv").read_text().replace("0.0,Graded", "0.0,Waiting for grading")
    )
    assert marks(waiting) == [None, "1", "2", "2"]


@pytest.mark.parametrize("form", ["csv", "xlsx", "frame"])
@pytest.mark.parametrize("tool", ["plain", "canvas", "google_forms", "moodle"])
def test_each_export_gives_the_same_answers(tool, form):
    given = EXPORTS / f"{tool}.csv"
    if form == "frame":
        given = pd.read_csv(given)
    elif form == "xlsx":
        write_table(read_table(given).frame, Path("class.xlsx"))
        given = "class.xlsx"
    roll = read_roll(given, EXPORTS / "ice.yaml")
    texts = ["It takes heat from my hand, fast.", "It is less dense.", "Metal is colder.", "It is light."]
    assert [answer.text for answer in roll.answers] == [*texts, "It conducts.", ""]
    expected = {"moodle": [None] * 4, "canvas": ["2", "2", None, "1"]}.get(tool, ["2", "2", "0", "1"])
    assert [answer.level for answer in roll.answers] == [*expected, None, None]
    assert students(roll)[::2] == ["Ada Okafor", "Ben Ruiz", "Cleo Dubois"]


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("spoon,mark,puddle,mark", ["1", "2"]),
        ("spoon,,puddle,", ["1", "2"]),
        ("Spoon,puddle_score,Puddle,Spoon (points)", ["2", "1"]),
        ("spoon,id,puddle,total score", [None, None]),
    ],
)
def test_marks_are_found_by_their_header(header, expected):
    assert marks(f"name,{header}\nAda,a,1,b,2\n") == expected


MOODLE = "Surname,Response 1,Q. 1 /2.00,Response 2,Q. 2 /2.00\nOne,a,0.00,b,2.00\nOverall average,,0.50,,-\n"
LONG = "student,question_id,answer,score\n"
STOPS = [
    ("marks_before", 'column 2, .Score.*"spoon score=#2"', {"spoon score": "#2", "puddle score": "#4"}),
    ("name,spoon,puddle,score\nAda,a,b,2\n", '"skip4=#4"', {"skip4": "#4"}),
    ("name,spoon,Punkte,puddle\nAda,a,2,b\n", '"spoon score=#3"', {"spoon score": "Punkte"}),
    ("name,spoon,puddle,Most possible\nAda,a,b,9\n", '"spoon max=#4"', {"puddle max": "#4"}),
    ("id,Pupil,question_id,answer\n1,Ada,spoon,a\n2,Ada,puddle,b\n", "student=HEADER", {"student": "Pupil"}),
    ("name,question_id,answer,Mark\nAda,spoon,a,2\n", '"score=#4"', {"score": "Mark"}),
    ("question_id,answer,human_score\nspoon,a,2\nspoon,b,NA\nspoon,c,NA\n", '"score=#3"', {"score": "#3"}),
    ("question_id,response\nspoon,a\n", "--column answer=HEADER", {"answer": "response"}),
    ("name,first,second\nAda,a,b\n", "It has: name, first, second", {"spoon": "first", "puddle": "second"}),
    (MOODLE, "'spoon', 'puddle'.*--column ID=HEADER", {"spoon": "Response 1", "puddle": "Response 2"}),
    (
        "name,spoon,Where does it go?\nAda,a,b\n",
        "'puddle', and the rubrics lack",
        {"puddle": "Where does it go?"},
    ),
    (
        f"name,1: {SPOON},2.0,2: Where does it go?,2.0\nAda,a,1,b,1\n",
        "'puddle', and the rubrics lack '2: Where",
        {"puddle": "Where does it go?"},
    ),
    (
        "student,try,question_id,answer\nAda,1,spoon,a\nAda,2,spoon,b\n",
        "row 3: Ada has a second answer.*--column attempt=",
        {"attempt": "try"},
    ),
    (
        "name,id,no,spoon,puddle\nAda,1,7,a,b\nBo,1,8,a,b\n",
        "row 2, 3: the names and the ids",
        {"student_id": "no"},
    ),
]


@pytest.mark.parametrize(("given", "cause", "columns"), STOPS)
def test_an_ambiguous_file_stops_and_the_flag_settles_it(book, given, cause, columns):
    with pytest.raises(InputError, match=cause):
        book(given)
    assert book(given, columns=columns).total.all()


def test_marks_that_stand_before_their_questions_can_be_named(book):
    assert marks("marks_before", columns={"spoon score": "#2", "puddle score": "#4"}) == ["2", "0", "0", "2"]


def test_moodles_order_never_overrules_its_texts():
    for columns in ({}, {"q1": "Response 1", "q2": "Response 2"}):
        with pytest.raises(InputError, match="no question with the id or the text of 'q1', 'q2'"):
            marks("moodle_text_disagrees", NUMBERED, columns=columns)
    named = {"q1": f"{SPOON} Explain.", "q2": f"{PUDDLE} Explain."}
    roll = read_roll(source("moodle_text_disagrees"), NUMBERED, columns=named)
    assert {(answer.question_id, answer.text) for answer in roll.answers} == {
        ("q1", "Metal is a conductor."),
        ("q2", "It evaporates."),
    }


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("Week 3\n\nname,spoon,spoon score\nAda,a,7\nBen,a,x\n", "(?s)row 4: .* '7'.*row 5: .* 'x'"),
        (f"name,spoon,{SPOON},puddle\nAda,a,b,c\n", "second answer to 'spoon'. Rename"),
        (f"{LONG}Ada,spon,a,1\n", "row 2: unknown question id 'spon'. Did you mean 'spoon'"),
        ("name,spoon,spoon score\nAda,a,1/5\nBo,b,1/10\nCy,c,\n", "row 4: .* out of several numbers"),
        (
            f"Surname,Question 1,Response 1\nA,{SPOON},a\nB,{PUDDLE},b\nC,Why not,c\n",
            "row 4: no rubric has 'Why not",
        ),
        ("name,spoon,spoon score\nMittel,,1.2\nAda,a,1\n", "row 2: this row has marks and no answers"),
        ('Nom,"Note/4,00",Réponse 1\nA,-,a\n', "English and German"),
    ],
)
def test_a_mistake_names_its_row_and_cause(content, cause):
    with pytest.raises(InputError, match=cause):
        marks(content)


def test_max_is_a_student_when_he_answers_with_numbers(book):
    content = "name,spoon,spoon score,puddle,puddle score\nMax,42,1,7,1\nAda,41,1,8,2\n"
    assert book(content)[["name", "total"]].to_numpy().tolist() == [["Max", "2"], ["Ada", "3"]]
    assert marks(content.replace("Max,42,1,7,1", "Max,,1,,4")) == ["2", "1"]


@pytest.mark.parametrize("header", ["name,spoon,puddle", "spoon,puddle,name"])
def test_a_markdown_fence_is_no_student(book, header):
    assert list(book(f"```csv\n{header}\na,a,a\nb,b,b\n```\n").name) == ["a", "b"]


def test_nameless_rows_of_a_data_frame_stay_apart_whatever_their_index(saying):
    saying().score(pd.DataFrame({"spoon": ["a", "b"], "puddle": "c"}, [0, 0]), QUESTIONS, gradebook="g.csv")
    assert list(pd.read_csv("g.csv").total) == [2, 2]


def test_a_data_frames_index_names_its_students_or_comes_back(saying):
    long = pd.DataFrame(
        {"student": ["Ada", "Bo"], "question_id": "spoon", "answer": ["2 0.9", "0 0.9"]}, [7, 3]
    )
    assert saying().score(long, QUESTIONS).final_score.to_dict() == {7: 2, 3: 0}
    wide = long.pivot(index="student", columns="question_id", values="answer")
    assert list(saying().score(wide, QUESTIONS).student) == ["Ada", "Bo"]


def test_a_limit_keeps_whole_students():
    content = "name,spoon,puddle\nAda,a,b\nBo,c,d\nCy,e,f\n"
    assert students(read_roll(source(content), QUESTIONS, limit=3)) == ["Ada", "Ada", "Bo", "Bo"]
    content = f"{LONG}Ada,spoon,a,\nBo,spoon,b,\nBo,puddle,c,\nAda,puddle,d,\n"
    assert students(read_roll(source(content), QUESTIONS, limit=2)) == ["Ada", "Ada"]


def test_a_job_says_what_it_read(caplog):
    with caplog.at_level(logging.INFO, "tefspan"):
        marks("canvas_mc")
    for words in ("Canvas export: 2 students, 2 questions, 6 answers, 4 marks", "out of: spoon 2, puddle 2"):
        assert words in caplog.text
    assert re.search("marks them: 42: Which is a metal.*\n.*left alone: name, id", caplog.text)


# Attempts


@pytest.mark.parametrize(
    ("attempt", "totals"), [("first", ["0", "2"]), ("last", ["4", "2"]), ("best", ["4", "2"])]
)
def test_the_flag_chooses_an_attempt(book, attempt, totals):
    assert list(book("attempts_long", attempt=attempt).total) == totals


def test_attempts_without_numbers_go_by_their_time_or_else_their_row(book):
    header = "Timestamp,Email,spoon,spoon score,puddle,puddle score\n"
    timed = header + "2026/03/03 1:10:00 PM,a@x.org,a,2,b,2\n2026/03/03 9:10:00 AM,a@x.org,a,0,b,1\n"
    assert list(book(timed, attempt="last").total) == ["4"]
    assert list(book(re.sub(r"(?m)^[^,]*,", "", timed), attempt="last").total) == ["1"]
    with pytest.raises(InputError, match="row 2, 3: it is unclear which"):
        book(timed.replace("1:10:00 PM", "9:10:00 AM"), attempt="last")


def test_the_best_attempt_is_open_until_all_are_marked(book):
    assert book("canvas_mc", attempt="best")[["total", "needs_a_person"]].to_numpy().tolist()[1] == ["5", "2"]
    assert book("canvas_mc", attempt="last")[["total", "needs_a_person"]].to_numpy().tolist()[1] == ["5", "0"]


# Sheets


def test_a_mark_goes_to_its_student_or_to_nobody():
    with pytest.warns(UserWarning, match="row 2: left out"):
        assert marks("same", marks=EXPORTS / "sheet_other.csv") == [None] * 3
    assert marks("same", marks=source(f"{LONG}bo,spoon,Metal is a conductor.,2\n", "s.csv")) == [
        None,
        "2",
        None,
    ]


@pytest.mark.parametrize(
    ("sheet", "cause"),
    [
        ("sheet_corrected", "row 3: this answer has another mark in .*row 2"),
        ("question_id,answer,score\nspoon,Metal is a conductor.,1\n", "several students gave this answer"),
        (f"{LONG}Bo,spoon,Wood is not.,1\n", "her answer in .*same.csv, row 3 is another"),
    ],
)
def test_a_mark_that_could_go_astray_stops_the_job(sheet, cause):
    with pytest.raises(InputError, match=cause):
        marks("same", marks=source(sheet, "s.csv"))


def test_the_sheets_of_release_18d702a_open():
    wide = "name,id,spoon,puddle\nAda,1,a,b\nAda,2,a,b\nAda,2,a,b\n,3,a,b\n,,a,b\n"
    names = ["Ada (1)", "Ada (2) (row 3)", "Ada (2) (row 4)", "3", "row 6"]
    sheet = LONG + "".join(f"{name},spoon,a,{i % 3}\n" for i, name in enumerate(names))
    assert marks(wide, marks=source(sheet, "s.csv"))[::2] == ["0", "1", "2", "0", "1"]
    by_answer_id = source(f"{LONG}3,spoon,Because it is shiny.,1\n", "s.csv")
    assert marks("name_and_running_id", marks=by_answer_id) == ["2", "2", "1", "0"]


def test_a_sheet_shows_the_question_and_offers_only_its_levels():
    levels = {"questions": {"a": {"question": "Why?", "levels": {0: "No.", 2: "So."}}}}
    levels["questions"]["b"] = {"question": "How?", "levels": {"poor": "No.", "good": "So."}}
    roll = read_roll(source("name,a,b\nAda,x,y\nBo,x,\n"), levels)
    sheet = marking_sheet(roll, 5, out="sheet.xlsx")
    assert list(sheet.question) == ["Why?", "Why?", "How?"] and sheet.rubric[0] == "0: No.\n2: So."
    offers = openpyxl.load_workbook("sheet.xlsx").active.data_validations.dataValidation
    assert [(str(offer.sqref), offer.formula1) for offer in offers] == [
        ("D2:D3", '"0,2"'),
        ("D4", '"poor,good"'),
    ]


@pytest.mark.parametrize("name", ["canvas_out_of_1", "canvas_half_marked", "canvas_question_group", "half"])
def test_an_output_that_comes_back_gives_the_same_scores(book, saying, name):
    book(name)
    first = output()
    saying().score(Path("out.csv").rename("back.csv"), QUESTIONS, out="out.csv")
    verdicts = ["final_score", "scored_by", "flag"]
    assert output()[verdicts].equals(first[verdicts]) and set(output()) == set(first)


def test_an_edited_final_score_stands_also_as_a_sheet(book):
    book("canvas_out_of_1")
    output().assign(final_score=["1", "1", "0", "0.5"]).to_csv("edited.csv", index=False)
    assert list(book("canvas_out_of_1", marks="edited.csv").total) == ["2.0", "0.5"]
    output().assign(final_score="0").to_csv("edited.csv", index=False)
    with pytest.raises(InputError, match="row 2: `score` and `final_score` differ"):
        book("canvas_out_of_1", marks="edited.csv")


def test_a_name_may_have_brackets_of_its_own():
    content = (
        "name,attempt,spoon,puddle\nWei (Vi) Chen,1,a,b\nWei (Vi) Chen,2,a,b\nBo (B),1,a,b\nBo (B),2,a,b\n"
    )
    sheet = marking_sheet(read_roll(source(content), QUESTIONS), 8).query("student.str.endswith('2)')")
    assert marks(content, marks=sheet.assign(score="2")) == [None, None, "2", "2"] * 2


def test_a_sheet_that_was_marked_on_another_scale_stops_the_job():
    sheet = marking_sheet(read_roll(source("name,spoon,puddle\nAda,a,b\n"), QUESTIONS), 2).assign(score="2")
    longer = replace(QUESTIONS["spoon"], levels=QUESTIONS["spoon"].levels | {"3": "Says it all."})
    with pytest.raises(InputError, match="marked on 3 levels, and the rubric of 'spoon' now has 4"):
        read_roll("class.csv", QUESTIONS | {"spoon": longer}, sheet)


def test_the_scorers_marks_never_come_back_as_the_teachers(book):
    book("canvas_out_of_1", feedback="feedback.csv")
    tidied = [output().drop(columns=name) for name in ("prediction", "scored_by")]
    for sheet in ["feedback_teacher.csv", *tidied]:
        with pytest.raises(InputError, match="`final_score`"):
            marks("canvas_out_of_1", marks=sheet)


def test_an_old_output_does_not_undo_a_later_mark(book):
    content = f"name,1: {SPOON},2.0,2: {PUDDLE},2.0\nAda,a,1.0,b,1.0\n"
    book(content)
    with pytest.raises(InputError, match="row 0: this answer has another mark in class.csv, row 2"):
        marks(content.replace("a,1.0", "a,2.0"), marks=output())


def test_an_output_gives_no_totals_without_the_questions_that_it_lacks(book):
    totals = list(book("canvas_mc").total)
    assert list(output().other_questions) == ["3.0"] * 6
    Path("out.csv").rename("back.csv")
    assert list(book("canvas_mc", marks="back.csv").total) == totals
    with pytest.raises(InputError, match="lacks the questions outside the rubrics"):
        book(Path("back.csv").read_text())


def test_an_output_in_points_comes_back_under_named_levels(book):
    named = {"spoon": replace(QUESTIONS["spoon"], levels=dict.fromkeys(["wrong", "half", "right"], "So."))}
    content = f"name,1: {SPOON},2.0\nAda,a,2.0\nBo,b,\n"
    book(content, named)
    assert list(book(content, named, marks=output().assign(final_score=["2", "0"])).total) == ["2", "0"]


def test_one_column_is_no_second_mark_of_several_questions(book):
    with pytest.raises(InputError, match="cannot be the second mark of several questions"):
        book("name,spoon,puddle,second\nAda,a,b,1\n", second_score="second", report="report.html")


# Uploads


def test_canvas_can_import_the_upload(book):
    with pytest.raises(InputError, match="several attempts by Bo.*--attempt"):
        book("canvas_mc", upload="Quiz 3.csv")
    book("canvas_mc", upload="Quiz 3.csv", attempt="first")
    lines = Path("Quiz 3.csv").read_text(encoding="utf-8-sig").splitlines()
    assert lines == ["Student,ID,Section,Quiz 3", "Ada,1,A,7", "Bo,2,A,"]
    book("canvas_new_quizzes", upload="q.csv")
    assert pd.read_csv("q.csv").to_numpy().tolist() == [["Ada One", 11, "A", 1], ["Bo Two", 12, "A", 4]]


def test_moodle_can_import_the_upload(book):
    book("moodle_out_of_1", NUMBERED, upload="q.csv")
    lines = Path("q.csv").read_text(encoding="utf-8-sig").splitlines()
    assert lines == ["Email address,q", "a@example.org,2", "b@example.org,", "c@example.org,0"]
    sheet = source(f"{LONG}Ada O,spoon,heat,1\nAda O,puddle,it becomes vapour,2\n", "s.csv")
    out_of_ten = (EXPORTS / "moodle_not_attempted.csv").read_text().replace("Grade/4.00", "Grade/10.00")
    book(out_of_ten, upload="q.csv", marks=sheet)
    assert list(pd.read_csv("q.csv", dtype=str, keep_default_na=False).q) == ["7.5", "", ""]


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("name,id,1: q1,2.0,2: q2,0.0\nAda,1,a,2.0,b,0.0\n", "gives 2: q2 no points"),
        ("half", "needs Canvas's or Moodle's export"),
        (
            "Surname,Email address,Response 1,Response 2\nA,,a,b\n",
            "row 2: --upload needs each student's email",
        ),
        ("Email address,Response 1,Response 2,Response 3\na@x.org,a,b,c\n", "has none for Response 3"),
    ],
)
def test_an_upload_that_would_be_wrong_is_refused(book, given, cause):
    with pytest.raises(InputError, match=cause):
        book(given, QUESTIONS if given == "half" else NUMBERED, upload="q.csv")


def asking(**texts):
    return {key: replace(QUESTIONS["spoon"], question=text) for key, text in texts.items()}


@pytest.mark.parametrize("header", ["Points - {}", "{} [Score]", "{} score"])
@pytest.mark.parametrize("ending", ["1/{}", "f({})", "1 out of {}"])
def test_the_number_that_ends_a_question_is_not_what_its_marks_are_out_of(header, ending):
    first, second = (f"Explain {ending.format(number)}" for number in (4, 5))
    headers = ["Name", first, header.format(first), second, header.format(second)]
    roll = read_roll(
        pd.DataFrame([["Ann", "so", "2", "thus", "1"]], columns=headers), asking(a=first, b=second)
    )
    assert [(each.question_id, each.level, each.worth.out_of) for each in roll.responses] == [
        ("a", "2", 2),
        ("b", "1", 2),
    ]


SURVEY = [
    ["StartDate", "Q1", "Q2", "Q3"],
    ["Start Date", "Your name", SPOON, PUDDLE],
    ["2026-01-05", "Ann", "heat", "vapour"],
]


@pytest.mark.parametrize("name", ["survey.csv", "survey.xlsx"])
@pytest.mark.parametrize("ids", [("q1", "q2"), ("Q1", "Q2"), ("spoon", "puddle"), ("q2", "q3")])
def test_a_survey_tools_question_goes_by_its_words_before_its_number(name, ids):
    write_table(pd.DataFrame(SURVEY[1:], columns=SURVEY[0]), Path(name))
    roll = read_roll(name, asking(**dict(zip(ids, [SPOON, PUDDLE], strict=True))))
    assert [(each.question_id, each.text) for each in roll.responses] == [
        (ids[0], "heat"),
        (ids[1], "vapour"),
    ]


@pytest.mark.parametrize("header", ["StartDate", "Start Date", "start_date"])
def test_a_survey_tools_second_header_is_no_student(header):
    write_table(pd.DataFrame(SURVEY[1:], columns=[header, *SURVEY[0][1:]]), Path("survey.csv"))
    assert [each.text for each in read_roll("survey.csv", asking(q1=SPOON)).responses] == ["heat"]


def test_a_column_that_the_teacher_names_goes_before_both():
    write_table(pd.DataFrame(SURVEY[1:], columns=SURVEY[0]), Path("survey.csv"))
    roll = read_roll("survey.csv", asking(q1=SPOON), columns={"q1": "Q3"})
    assert [each.text for each in roll.responses] == ["vapour"]


def test_marks_that_may_go_by_the_surveys_number_or_by_the_rubrics_stop_the_job():
    table = pd.DataFrame(SURVEY[1:], columns=SURVEY[0]).assign(**{"Q2 score": ["", "2"]})
    write_table(table, Path("survey.csv"))
    with pytest.raises(InputError, match="'Q2 score' may belong to any of 'Q2', 'Q3'"):
        read_roll("survey.csv", asking(q1=SPOON, q2=PUDDLE))
