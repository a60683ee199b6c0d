"""Final scores, who needs a person, and the report, with a scorer that reads its verdict off the answer."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from tefspan import InputError, Scorer
from tefspan.answers.grading import FOR_A_PERSON
from tefspan.answers.roll import fingerprint
from tefspan.answers.rubrics import read_rubrics
from tefspan.answers.scorer import as_trained
from tefspan.answers.stored import Description
from tefspan.ruspan.questions import Answer

LEVELS = {"low": "No.", "mid": "Partly.", "high": "Yes."}
RUBRICS = {"questions": {"q": {"question": "Why <i>?", "levels": LEVELS}}}


class Reading(Scorer):
    def __init__(self, **known):
        super().__init__(Description("words", **known))

    def _judge(self, answers, questions, progress):
        judged = []
        for answer in answers:
            level, sure, *_ = answer.text.split()
            levels = np.array(list(questions[answer.question_id].levels))
            judged.append(
                (np.where(levels == level, float(sure), (1 - float(sure)) / (len(levels) - 1)), False)
            )
        return judged


def answers(scores, predictions, confidence=0.9, **columns):
    table = pd.DataFrame({"question_id": "q", "answer": predictions, "score": scores, **columns})
    sure = np.broadcast_to(confidence, len(table))
    return table.assign(answer=[f"{said} {sure[i]} <b>{i}" for i, said in enumerate(table.answer)])


@pytest.fixture
def page(tmp_path):
    def of(table, scorer=None, **options):
        (scorer or Reading()).report(tmp_path / "r.html", table, RUBRICS, **options)
        return (tmp_path / "r.html").read_text()

    return of


def test_a_scorer_that_favours_one_group_raises_every_flag(page):
    human = ["low", "mid", "high"] * 8
    columns = {"other": human[:-1] + [""], "school": ["<a>"] * 12 + ["b"] * 12}
    options = {"group": "school", "second_score": "other"}
    text = page(answers(human, ["high"] * 12 + human[12:], **columns), **options)
    for flag in [
        "QWK is 0.44, under",
        "below that between people",
        "SMD is +0.60",
        "&lt;a&gt; differs by +0.64",
    ]:
        assert flag in text
    assert "low</th><td>4</td><td>0</td><td>4</td>" in text and "<i>" not in text
    assert 'class="warning"' not in page(answers(human, human, **columns), **options)


def test_a_subgroup_of_one_is_too_small_to_judge(page):
    human = ["low", "high"] * 6
    text = page(answers(human, ["high"] + human[1:], school=["a"] + ["b"] * 11), group="school")
    assert "too small to judge" in text and "subgroup a differs" not in text


def test_without_scores_or_with_one_level_it_says_so(page):
    text = page(answers([""], ["low"]))
    assert "Unvalidated" in text and "1 answer: 0 marked" in text
    text = page(answers(["low"] * 2, ["low"] * 2))
    assert "<td>undefined</td>" in text and "no better than" in text


def test_a_target_error_rate_sends_unsure_answers_to_a_person_but_never_her_own_marks(page, tmp_path):
    predicted = ["low", "high"] * 50 + ["mid"] * 102
    table = answers(["low", "high"] * 100 + ["", ""], predicted, [0.9] * 100 + [0.5] * 100 + [0.95, 0.6])
    with pytest.warns(UserWarning, match="no better than"):
        scored = Reading().score(table, RUBRICS, target_error=0.1, review=tmp_path / "review.csv")
    assert list(scored.flag) == [""] * 201 + [FOR_A_PERSON]
    assert list(scored.final_score) == ["low", "high"] * 100 + ["mid", "mid"]
    [row] = pd.read_csv(tmp_path / "review.csv").itertuples()
    assert (row.student, row.likeliest, row.next_likeliest) == ("row 201", "mid (60%)", "low (20%)")
    text = page(table, target_error=0.1)
    assert "Mark the 1 answer listed" in text and "mid 0.6 &lt;b&gt;201" in text and row.why.endswith("0.90")


@pytest.mark.parametrize(
    ("errors", "advice"), [(0, "more random marks would be likely"), (10, "errs on 25%")]
)
def test_a_target_that_cannot_be_met_says_what_can_and_what_would_help(page, errors, advice):
    human = ["low", "high"] * 20
    text = page(answers(human + [""], ["mid"] * errors + human[errors:] + ["low"]), target_error=0.1)
    assert "10% cannot be promised" in text and advice in text
    bound = binomtest(errors, 40).proportion_ci(0.99).high
    assert f"can promise is {np.ceil(100 * bound):.0f}%" in text


def test_rows_that_were_trained_on_are_checked_by_their_held_out_prediction_or_left_out(page):
    human = ["low", "high"] * 12
    table = answers(human, human)
    keys = [fingerprint(Answer("q", text.upper())) for text in table.answer]
    seen = [(key, "q", "low", "mid" if i < 12 else "", 0.5) for i, key in enumerate(keys)]
    with pytest.warns(UserWarning, match="no better than"):
        text = page(table, Reading(seen=seen))
    assert "all questions</th><td>12</td><td>0.00</td>" in text and "were reviewed: 12" in text


def test_a_changed_rubric_is_warned_of_and_left_to_a_person():
    seen = [(str(i), "q", level, level, 0.9) for i, level in enumerate(["low", "high"] * 50)]
    scorer = Reading(seen=seen, questions={"q": as_trained(read_rubrics(RUBRICS)["q"])})
    table = answers([""], ["low"])
    assert scorer.score(table, RUBRICS, target_error=0.1).flag[0] == ""
    changed = {"questions": {"q": {"question": "Why <i>?", "levels": LEVELS | {"mid": "Half."}}}}
    with pytest.warns(UserWarning, match="rubric of q has changed"):
        assert scorer.score(table, changed, target_error=0.1).flag[0] == FOR_A_PERSON


def test_final_scores_are_numbers_and_a_blank_gets_the_lowest():
    rubrics = {"questions": {"q": {"question": "?", "levels": {1: "No.", 1.5: "Half.", 3: "Yes."}}}}
    table = pd.DataFrame({"question_id": "q", "answer": ["3 0.9", "3 0.9", " "], "score": ["1.5", "", ""]})
    scored = Reading().score(table.assign(final_score="mine"), rubrics)
    assert list(scored.tefspan_final_score) == [1.5, 3, 1] and set(scored.final_score) == {"mine"}
    assert list(scored.scored_by) == ["person", "model", "blank"]
    assert list(scored.iloc[2][["prediction", "flag"]]) == ["", "empty answer"]


def test_an_output_can_be_marked_and_given_back():
    first = Reading().score(answers(["", ""], ["low", "mid"]), RUBRICS)
    second = Reading().score(first.assign(score=["high", ""]), RUBRICS)
    assert list(second) == list(first) and list(second.final_score) == ["high", "mid"]


def test_a_second_score_outside_the_rubric_is_refused():
    with pytest.raises(InputError, match="row 0: the score '7'"):
        Reading().score(answers(["low"], ["low"], other="7"), RUBRICS, second_score="other")


def test_a_review_sheet_with_marks_in_it_is_never_written_over(tmp_path):
    table, path = answers([""], ["low"]), tmp_path / "review.csv"
    for _ in range(2):
        Reading().score(table, RUBRICS, target_error=0.1, review=path)
    pd.read_csv(path).assign(score="mid").to_csv(path, index=False)
    with pytest.raises(InputError, match="holds marks"):
        Reading().score(table, RUBRICS, review=path)
    assert Reading().score(table, RUBRICS, marks=path).final_score[0] == "mid"
