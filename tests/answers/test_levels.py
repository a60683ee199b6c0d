"""Which level is the lowest, and what each is worth."""

import logging

import pandas as pd
import pytest
import tefspan
from tefspan.answers.levels import level_values
from tefspan.answers.rubrics import read_rubrics
from tefspan.ruspan.questions import Question


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def rubric(names, **columns):
    described = [f"What earns {name}." for name in names]
    return pd.DataFrame(
        {"question_id": "q", "question": "Why?", "level": names, "rubric": described} | columns
    )


def worth(table):
    question = read_rubrics(table)["q"]
    return list(zip(question.levels, level_values(question), strict=True))


@pytest.mark.parametrize(
    ("names", "values"),
    [
        (["Poor", "Fair", "Good", "Excellent"], [0, 1, 2, 3]),
        (["Incorrect", "Partially correct", "Correct"], [0, 1, 2]),
        (["Needs work", "Proficient"], [0, 1]),
        (["Does not meet", "Meets", "Exceeds expectations"], [0, 1, 2]),
        (["None", "Partial", "FULL CREDIT"], [0, 1, 2]),
        (["Weak evidence", "Some evidence", "Strong evidence"], [0, 1, 2]),
        (["Low", "Medium", "High"], [0, 1, 2]),
        (["no", "yes"], [0, 1]),
        (["Bad", "Okay", "Good"], [0, 1, 2]),
        (["Basic", "Developing", "Proficient"], [0, 1, 2]),
        (["Not achieved", "Partly achieved", "Achieved"], [0, 1, 2]),
        (["Approaching expectations", "Meets expectations"], [0, 1]),
        (["Limited understanding", "Some understanding", "Thorough understanding"], [0, 1, 2]),
        (["Fail", "Pass"], [0, 1]),
        (["D", "C", "B", "A"], [0, 1, 2, 3]),
        (["falsch", "teilweise richtig", "richtig"], [0, 1, 2]),
        (["0 points", "1,5 points", "10pts"], [0, 1.5, 10]),
        (["Level 1", "Level 2", "Level 3"], [1, 2, 3]),
        (["1 - Beginning", "2 - Developing", "4 - Proficient"], [1, 2, 4]),
        (["0/4", "1 / 4", "4 out of 4"], [0, 1, 4]),
        (["0-4", "5-7", "8-10"], [4, 7, 10]),
        (["3 (poor)", "2 (fair)", "1 (excellent)"], [0, 1, 2]),  # these numbers are ranks
    ],
)
def test_a_scale_counts_the_same_from_whichever_end_it_is_listed(names, values):
    assert worth(rubric(names)) == worth(rubric(names[::-1])) == list(zip(names, values, strict=True))


@pytest.mark.parametrize(
    "names",
    [
        ["Good", "Better", "Best"],
        ["Pass", "Merit", "Honours"],
        ["Satisfactory", "Good"],
        ["Many errors", "Some errors", "Minimal errors"],
        ["Great difficulty", "Some difficulty", "Ease"],
        ["Copied", "Not copied"],
        ["Many errors", "Few errors", "No errors"],
        ["Correct", "Correct and explained"],
        ["A1", "A2", "B1"],
        ["High support", "Some support", "Independent"],
        ["Complete misunderstanding", "Partial understanding", "Sound understanding"],
        ["3+ errors", "1-2 errors", "0 errors"],
        ["3rd", "2nd", "1st"],
        ["A start", "Nearly", "Faultless"],
    ],
)
def test_names_that_show_no_other_order_count_as_they_are_listed(names):
    assert worth(rubric(names)) == [(name, place) for place, name in enumerate(names)]


def test_a_rubric_may_give_each_level_its_points():
    names = ["Gold", "Silver", "Tin"]
    expected = [("Tin", 0), ("Silver", 2.5), ("Gold", 10)]
    assert worth(rubric(names, Points=["10", "2,5", "0"])) == expected
    entry = {"question": "Why?", "levels": dict.fromkeys(names, "So."), "points": dict(expected)}
    assert worth({"questions": {"q": entry}}) == expected
    with pytest.raises(tefspan.InputError, match="'q': `points` must have a number for each level"):
        read_rubrics({"questions": {"q": entry | {"points": {"Gold": 10}}}})


def test_points_may_have_a_unit_or_a_range_and_a_gap_among_them_stops():
    names = ["Gold", "Silver", "Tin"]
    expected = [("Tin", -1), ("Silver", 2.5), ("Gold", 10)]
    assert worth(rubric(names, points=["8-10", "2.5 pts", "-1"])) == expected
    fractions = [("Tin", 0.125), ("Silver", 0.5), ("Gold", 5 / 3)]
    assert worth(rubric(names, points=[5 / 3, ".5", "0,125"])) == fractions
    for gap in ("", "n/a", "NaN", "1/2"):
        with pytest.raises(tefspan.InputError, match="'q': `points` must have a number.*Check Silver"):
            read_rubrics(rubric(names, points=["10", gap, "0"]))


@pytest.mark.parametrize("points", [["5", "5"], ["5", ""], ["", ""]])
def test_the_points_of_a_whole_question_are_no_levels(points):
    assert worth(rubric(["0", "1"], points=points)) == [("0", 0), ("1", 1)]


def test_the_best_student_gets_the_highest_total_and_the_job_says_how_levels_count(saying, caplog):
    names = ["Excellent", "Fair", "Poor"]
    table = pd.DataFrame(
        {"name": ["Ada", "Bo", "Cy"], "q": ["So.", "Poor 0.9", ""], "q score": ["Excellent", "", ""]}
    )
    with caplog.at_level(logging.INFO, "tefspan"):
        saying().score(table, rubric(names, points=[5, 3, 0]), gradebook="g.csv")
    assert pd.read_csv("g.csv")[["q", "total"]].to_numpy().tolist() == [
        ["Excellent", 5],
        ["Poor", 0],
        ["Poor", 0],
    ]
    assert "Levels count as: Poor (0) < Fair (3) < Excellent (5)." in caplog.text


def test_numbered_levels_with_other_points_reach_the_student_as_points_and_survive_a_round_trip(saying):
    rubrics = pd.concat([rubric(list("012"), points=[0, 2, 5]).assign(question_id=key) for key in "ab"])
    rubrics["question"] = rubrics.question_id + "?"
    table = pd.DataFrame({"name": ["Ada"], "a": "So.", "a score /5": 5, "b": "So.", "b score": 1})
    saying().score(table, rubrics, out="out.csv", feedback="f.csv", gradebook="first.csv")
    assert pd.read_csv("f.csv")[["score", "out_of"]].to_numpy().tolist() == [[5, 5], [2, 5]]
    saying().score(table, rubrics, marks="out.csv", gradebook="second.csv")
    assert pd.read_csv("first.csv").total[0] == pd.read_csv("second.csv").total[0] == 7


def test_a_scorer_that_learnt_the_levels_best_first_scores_as_it_did():
    names = ["Excellent", "Fair", "Poor"]
    said = {"Excellent": "heat flows away", "Fair": "it conducts", "Poor": "metal is cold"}
    rows = [("q", f"{text} {number}", name) for name, text in said.items() for number in range(10)]
    table = pd.DataFrame(rows, columns=["question_id", "answer", "score"])
    as_listed = {"q": Question("Why?", {name: f"What earns {name}." for name in names})}
    tefspan.train(table, as_listed, method="words", out="scorer")
    scorer = tefspan.Scorer.load("scorer")
    before, after = (scorer.score(table.assign(score=""), each) for each in (as_listed, rubric(names)))
    assert list(after.prediction) == list(table.score)
    pd.testing.assert_frame_equal(after, before, check_like=True)


def test_a_blank_keeps_the_exports_zero_on_a_scale_from_one(saying):
    rows = [["Ada", 1, "So.", 4], ["Bo", 2, "", 0]]
    export = pd.DataFrame(rows, columns=["name", "id", "4101: Why?", "4.0"])
    saying().score(export, rubric(["1", "2", "3", "4"]), gradebook="g.csv")
    assert list(pd.read_csv("g.csv").total) == [4, 0]
