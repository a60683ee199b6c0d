"""Final scores, who needs a person, and the report, with a scorer that reads its verdict off the answer."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from tefspan import InputError
from tefspan.answers.grading import FOR_A_PERSON
from tefspan.answers.report import group_gaps
from tefspan.answers.rubrics import read_rubrics
from tefspan.answers.stored import Check, as_trained, fingerprint

LEVELS = {"low": "No.", "mid": "Partly.", "high": "Yes."}
RUBRICS = {"questions": {key: {"question": f"Why <i>{key}?", "levels": LEVELS} for key in "qr"}}
SCALES = {key: as_trained(question) for key, question in read_rubrics(RUBRICS).items()}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def answers(scores, predictions, confidence=0.9, question_id="q", **columns):
    table = pd.DataFrame({"question_id": question_id, "answer": predictions, "score": scores, **columns})
    sure = np.broadcast_to(confidence, len(table))
    return table.assign(answer=[f"{said} {sure[i]} <b>{i}" for i, said in enumerate(table.answer)])


def seen(key, marks, predictions, confidence=0.9):
    """A scorer's held-out marks for one question."""
    return [
        (f"{key}{i}", key, *pair, confidence) for i, pair in enumerate(zip(marks, predictions, strict=True))
    ]


SOUND = seen("q", ["low", "high"] * 100, ["low", "high"] * 100)


@pytest.fixture
def reasons(saying):
    """Why each answer needs a person, or "" if it does not."""

    def of(table, rubrics=RUBRICS, target_error=None, **known):
        table = table.assign(student=[f"s{i}" for i in range(len(table))])
        scored = saying(**known).score(table, rubrics, review="review.csv", target_error=target_error)
        why = table.student.map(pd.read_csv("review.csv").set_index("student").why.to_dict().get).fillna("")
        assert list(scored.flag == FOR_A_PERSON) == list(why != "")
        return list(why)

    return of


@pytest.fixture
def page(saying):
    def of(table, scorer=None, **options):
        (scorer or saying()).report("r.html", table, RUBRICS, **options)
        return Path("r.html").read_text()

    return of


def test_with_no_marks_every_answer_goes_to_the_teacher(reasons):
    assert reasons(answers([""], ["high"], 0.99)) == ["too few marks can check the scorer"]


def test_an_answer_stands_only_at_a_confidence_that_held_out_marks_vouch_for(reasons):
    unsure = [(f"u{i}", "q", "low", "mid", 0.5) for i in range(200)]
    table = answers(["", "", "low"], ["high"] * 3, [0.95, 0.6, 0.6])
    for target in (None, 0.1):
        sure, doubtful, hers = reasons(table, seen=SOUND * 3 + unsure, questions=SCALES, target_error=target)
        assert sure == hers == "" and "confidence is under" in doubtful


@pytest.mark.parametrize(
    ("hers", "goes_to_her"),
    [(["low"], True), (["high"], False), (["low", "high"], False)],
)
def test_no_score_stands_against_her_mark_for_the_same_answer(reasons, hers, goes_to_her):
    table = pd.DataFrame({"question_id": "q", "answer": "high 0.95 Because", "score": hers})
    unmarked = pd.DataFrame(
        {"question_id": "q", "answer": ["high 0.95  because", "high 0.95 no"], "score": ""}
    )
    *_, same, other = reasons(pd.concat([table, unmarked], ignore_index=True), seen=SOUND, questions=SCALES)
    assert same == "you gave the same answer another mark" * goes_to_her and other == ""


def test_a_question_on_which_it_only_gives_the_commonest_level_goes_to_the_teacher_whole(reasons):
    lazy = seen("r", ["low"] * 46 + ["mid"] * 4, ["low"] * 50)
    found = reasons(answers(["", ""], ["low"] * 2, 0.99, ["q", "r"]), seen=SOUND + lazy, questions=SCALES)
    assert found[0] == "" and "no better than the commonest level" in found[1]


def test_no_credit_needs_more_confidence_where_credit_would_be_denied(reasons):
    marks = seen("q", ["low"] * 370 + ["high"] * 30, ["low"] * 400, 0.9)
    marks += [(f"h{i}", "q", "high", "high", 0.9) for i in range(100)]
    found = reasons(answers(["", ""], ["high", "low"]), seen=marks, questions=SCALES)
    assert found == ["", "the scorer is not sure enough to give no credit"]


def test_a_new_question_and_a_changed_rubric_go_to_the_teacher_whatever_the_marks_say(reasons):
    levels = ["low", "high"] * 50
    known = {"seen": SOUND, "questions": {"q": SCALES["q"]}, "training": {"hold_out": "questions"}}
    with pytest.warns(UserWarning, match="answers to r go to you"):
        found = reasons(answers([*levels, ""], [*levels, "high"], question_id="r"), **known)
    assert "not trained on this question" in found[-1]
    changed = {"questions": {"q": {"question": "Why <i>q?", "levels": LEVELS | {"mid": "Half."}}}}
    with pytest.warns(UserWarning, match="rubric has changed"):
        assert "changed" in reasons(answers([*levels, ""], [*levels, "high"]), changed, **known)[-1]


def test_a_new_class_on_which_it_fails_is_not_vouched_for_by_the_old_one(reasons):
    table = answers(["low", "mid"] * 15 + [""], ["high"] * 31)
    assert reasons(table, seen=SOUND * 5, questions=SCALES)[-1] != ""


def test_agreement_is_by_question_and_counts_the_credit_that_would_be_denied(saying):
    easy, hard = (
        seen("q", ["high"] * 9 + ["mid"], ["high"] * 10),
        seen("r", ["low"] * 9 + ["mid"], ["low"] * 10),
    )
    table = saying(seen=easy + hard, questions=SCALES).validation()
    assert list(table.QWK) == [0, 0, 0]  # pooled, it would be 0.95
    assert list(table["earned credit"]) == [11, 10, 1] and list(table["given none"]) == [1, 0, 1]


def test_a_scorer_that_favours_one_group_raises_every_flag(page):
    human = ["low", "mid", "high"] * 8
    columns = {"other": human[:-1] + [""], "school": ["<a>"] * 12 + ["b"] * 12}
    options = {"group": "school", "second_score": "other"}
    text = page(answers(human, ["high"] * 12 + human[12:], **columns), **options)
    for flag in [
        "QWK is 0.44, under",
        "below that between people",
        "SMD is +0.60",
        "kinder to the group &lt;a",
    ]:
        assert flag in text
    assert "low</th><td>4</td><td>0</td><td>4</td>" in text and "<i>" not in text
    assert 'class="warning"' not in page(answers(human, human, **columns), **options)


@pytest.mark.parametrize("sections", [2, 8])
def test_arbitrary_groups_seldom_raise_an_alarm(sections):
    rng = np.random.default_rng(sections)
    names = np.array(list(LEVELS))
    students = pd.Series(np.repeat(np.arange(160), 2))
    alarms = 0
    for _ in range(100):
        marks = rng.integers(3, size=320)
        slips = rng.choice([-1, 0, 0, 1], 160)[students]  # the scorer misjudges a student's style throughout
        rows = zip(["q", "r"] * 160, names[marks], names[(marks + slips).clip(0, 2)], strict=True)
        gaps = group_gaps([Check("", *row, 0.9) for row in rows], SCALES, students % sections, students)
        alarms += (gaps.low * gaps.high > 0).any()
    assert 1 <= alarms <= 10


def test_a_group_of_one_is_too_small_to_judge(page):
    human = ["low", "high"] * 6
    text = page(answers(human, ["high"] + human[1:], school=["a"] + ["b"] * 11), group="school")
    assert "too few" in text and "kinder to" not in text


def test_without_scores_or_with_one_level_it_says_so(page):
    text = page(answers([""], ["low"]))
    assert "Unvalidated" in text and "Flagged for you: 1." in text
    text = page(answers(["low"] * 2, ["low"] * 2))
    assert "<td>undefined</td>" in text and "no better than" in text


def test_the_report_lists_every_flagged_answer(page):
    assert page(answers([""] * 250, ["mid"] * 250)).count("mid 0.9 &lt;b&gt;") == 250


def test_the_report_names_the_review_sheet_without_its_folder(page, tmp_path):
    text = page(answers([""], ["low"]), review=tmp_path / "review.xlsx")
    assert "column of review.xlsx" in text and str(tmp_path) not in text


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_every_table_of_the_report_fits_a_phone(saying):
    from playwright.sync_api import sync_playwright

    key = "VOLTAGE_DIFFERENCE_DISCUSS_2_Q"
    human = ["low"] * 2 + ["low", "mid", "high"] * 400
    columns = {"other": human, "school": ["Northumberland", "b"] * 601}
    table = answers(human, human, question_id=["q"] * 2 + [key] * 1200, **columns)
    rubrics = {"questions": dict.fromkeys(["q", key], RUBRICS["questions"]["q"])}
    saying().report("r.html", table, rubrics, group="school", second_score="other")
    with (
        sync_playwright() as driver,
        driver.chromium.launch(executable_path=shutil.which("chromium")) as browser,
    ):
        tab = browser.new_page(viewport={"width": 390, "height": 800})
        tab.goto(Path("r.html").resolve().as_uri())
        hidden = tab.eval_on_selector_all(
            "html, .table", "all => all.map(e => e.scrollWidth - e.clientWidth)"
        )
    assert len(hidden) > 5 and not any(hidden)


def test_a_limit_is_held_against_the_figure_as_it_is_shown(page):
    human = ["low", "high"] * 100
    flipped = ["high"] * 32 + human[32:170] + ["low"] * 28 + human[198:]
    assert "<td>0.70</td>" in (text := page(answers(human[:-1], flipped[:-1]))) and "under 0.70" not in text


@pytest.mark.parametrize(("errors", "advice"), [(0, "more random marks"), (10, "hardly")])
def test_a_target_that_cannot_be_met_says_what_can_and_what_would_help(page, errors, advice):
    human = ["low", "high"] * 20
    text = page(answers(human + [""], ["mid"] * errors + human[errors:] + ["low"]), target_error=0.1)
    assert "10% cannot be shown" in text and advice in text
    bound = binomtest(errors, 40).proportion_ci(0.99).high
    assert f"on {errors} of its 40 surest" in text and f"as high as {np.ceil(100 * bound):.0f}%" in text


def test_rows_that_were_trained_on_are_checked_by_their_held_out_prediction_or_left_out(page, saying):
    human = ["low", "high"] * 12
    table = answers(human, human)
    keys = [fingerprint("q", text.upper()) for text in table.answer]
    marks = [(key, "q", "low", "mid" if i < 12 else "", 0.5) for i, key in enumerate(keys)]
    assert "all questions</th><td>12</td><td>0.00</td>" in page(table, saying(seen=marks))


def test_final_scores_are_numbers_and_a_blank_gets_the_lowest(saying):
    rubrics = {"questions": {"q": {"question": "?", "levels": {1: "No.", 1.5: "Half.", 3: "Yes."}}}}
    table = pd.DataFrame({"question_id": "q", "answer": ["3 0.9", "3 0.9", " "], "score": ["1.5", "", ""]})
    scored = saying().score(table.assign(final_score="mine"), rubrics)
    assert list(scored.final_score) == [1.5, 3, 1] and set(scored.input_final_score) == {"mine"}
    assert list(scored.scored_by) == ["person", "model", "blank"]
    assert list(scored.iloc[2][["prediction", "flag"]]) == ["", "empty answer"]


def test_named_levels_keep_their_names_and_count_by_their_place(saying):
    saying().score(pd.DataFrame({"q": ["high 0.9"], "r": ["mid 0.9"]}), RUBRICS, gradebook="g.csv")
    assert pd.read_csv("g.csv").to_numpy().tolist() == [["row 0", "high", "mid", 3, 2]]


def test_an_output_can_be_marked_and_given_back(saying):
    first = saying().score(answers(["", ""], ["low", "mid"]), RUBRICS)
    second = saying().score(first.assign(score=["high", ""]), RUBRICS)
    assert list(second) == list(first) and list(second.final_score) == ["high", "mid"]


@pytest.mark.parametrize("name", ["scores.csv", "scores.xlsx"])
def test_an_edited_output_is_kept_when_the_job_runs_again(saying, caplog, name):
    table = answers(["", ""], ["low", "mid"], student=["a", "b"])
    out = Path(name)
    for _ in range(2):
        first = saying().score(table, RUBRICS, out=out)
    assert list(Path().glob("scores*")) == [out]

    edited = first.assign(final_score=["high", "mid"])
    (edited.to_csv if out.suffix == ".csv" else edited.to_excel)(out, index=False)
    for _ in range(2):
        saying().score(table, RUBRICS, out=out)
    [kept] = Path().glob("scores.old-*")
    assert kept.name in caplog.text
    assert list(saying().score(table, RUBRICS, marks=kept).final_score) == ["high", "mid"]


@pytest.mark.parametrize(
    ("option", "name"), [("out", "a.csv"), ("gradebook", "a.xlsx"), ("report", "a.html")]
)
def test_a_file_of_unknown_origin_is_kept_and_an_output_that_was_only_moved_is_not(saying, option, name):
    table = answers(["", ""], ["low", "mid"], student=["a", "b"])
    Path(name).write_text("From another machine, or another program.")
    saying().score(table, RUBRICS, **{option: name})
    [kept] = Path().glob("a.old-*")
    assert kept.read_text() == "From another machine, or another program."

    moved = Path(name).rename(Path(name).with_stem("b"))
    saying().score(table[:1], RUBRICS, **{option: moved})
    assert list(Path().glob("b.*")) == [moved]


def test_a_second_score_outside_the_rubric_is_refused(page):
    with pytest.raises(InputError, match="row 0: .* the score '7'"):
        page(answers(["low"], ["low"], other="7"), second_score="other")


def test_a_review_sheet_is_read_back_and_never_written_over(saying):
    table = answers([""] * 3, ["low"] * 3, student=["a", "b", "c"])
    saying().score(table[:2], RUBRICS, review="review.csv")
    pd.read_csv("review.csv").assign(score=["mid", ""], note="mine").to_csv("review.csv", index=False)
    begun = Path("review.csv").read_bytes()
    assert list(saying().score(table, RUBRICS, review="review.csv").final_score) == ["mid", "low", "low"]
    assert list((more := pd.read_csv("review-2.csv")).student) == ["c"]
    more.assign(score="high").to_csv("review-2.csv", index=False)
    scored = saying().score(table, RUBRICS, marks="review.csv", review="review.csv")
    assert list(scored.final_score) == ["mid", "low", "high"]
    assert Path("review.csv").read_bytes() == begun and not Path("review-3.csv").exists()
    Path("review.csv").unlink()
    assert list(saying().score(table, RUBRICS, review="review.csv").final_score) == ["low", "low", "high"]


def test_feedback_shows_a_student_only_her_own_answer_and_the_teacher_her_nearest_marks(saying):
    texts = ["high 0.9 the kite lifts", "low 0.9 no idea", "high 0.95 a kite lifts", "mid 0.4 hmm"]
    table = pd.DataFrame({"student": list("abcd"), "q": texts, "q score": ["high", "low", "", ""]})
    saying(seen=SOUND, questions=SCALES).score(table, RUBRICS, feedback="f.csv")
    theirs, hers = pd.read_csv("f.csv"), pd.read_csv("f_teacher.csv")
    assert list(theirs.level_met) == ["Yes.", "No.", "Yes.", "Not marked yet."] and pd.isna(theirs.score[3])
    assert all(Path("f.csv").read_text().count(text) == 1 for text in texts)
    assert hers.loc[0, ["student", "nearest_1", "your_mark_1"]].tolist() == ["c", texts[0], "high"]
