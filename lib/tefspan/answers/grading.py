"""From a scorer's probabilities to a class's final scores: which stand, and which need a person."""

import warnings
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tefspan.answers import quiz
from tefspan.answers.roll import WHY, Roll, fingerprint
from tefspan.engine.backend import LOG
from tefspan.files.tables import with_columns
from tefspan.ruspan.questions import level_values, scale_of
from tefspan.statistics import FEWEST, automatic_threshold, beats_commonest, error_bound, error_by_threshold

EMPTY = "empty answer"
SHORTENED = "shortened"
FOR_A_PERSON = "for a person to score"
Seen = Sequence[tuple[str, str, str, str, float]]  # a scorer's training answers, as it stores them


@dataclass(frozen=True)
class Grading:
    """`rows` has one for each answer. `checked` has the marks that are a fair test, each with a prediction.

    Those are the table's own, under its positions; or with `from_training`, the scorer's held-out ones.
    """

    roll: Roll
    rows: pd.DataFrame
    checked: pd.DataFrame
    from_training: bool
    target: float | None
    threshold: float | None

    @property
    def levels(self) -> list[str]:
        return scale_of(self.roll.answers, self.roll.questions)

    def output(self) -> pd.DataFrame:
        rows = self.rows
        shares = pd.DataFrame(list(rows.p), columns=self.levels, dtype=float).add_prefix("p_")
        added = pd.concat([rows[["prediction", "confidence"]], shares, rows.flag], axis=1)
        return with_columns(self.roll.table, added, rows[["final_score", "scored_by"]])

    def gradebook(self) -> pd.DataFrame:
        return quiz.gradebook(
            self.roll.table, list(self.rows.final_score), list(self.rows[WHY] != ""), self.roll.questions
        )

    def review(self) -> pd.DataFrame:
        """The answers that need a person, question by question, with a column for her mark."""
        order = {key: place for place, key in enumerate(self.roll.questions)}
        needed = self.rows[self.rows[WHY] != ""]
        needed = needed.sort_values("question_id", key=lambda ids: ids.map(order), kind="stable")
        sheet = needed[["student", "question_id", "answer"]].assign(score="")
        for place, name in enumerate(["likeliest", "next_likeliest"]):
            sheet[name] = [_ranked(p, place) for p in needed.p]
        return sheet.join(needed[WHY])

    def advice(self) -> str:
        """What the checked marks say about scoring without a person."""
        if len(self.checked) < FEWEST:
            return "Too few marks can check the scorer. Mark fifty or more answers, drawn at random."
        table = error_by_threshold(self.checked.confidence, self.checked.mark == self.checked.prediction)
        if self.target is not None and self.threshold is not None:
            return (
                f"From a confidence of {self.threshold:.2f}, the scorer differs from a person on at most "
                f"{100 * self.target:g}% of answers, over all questions together and with 95% assurance."
            )
        best = table.loc[table.bound.idxmin()]
        attainable = (
            f"The lowest error rate that these {len(self.checked):,} marks can promise is "
            f"{np.ceil(100 * best.bound):.0f}%, for the surest {best.kept / len(self.checked):.0%} of answers."
        )
        if self.target is None:
            return f"Give --target-error to have the unsure answers flagged. {attainable}"
        missed = f"An error rate of {100 * self.target:g}% cannot be promised, so every unmarked answer is flagged."
        return f"{missed} {attainable} {_more_marks(table, len(self.checked), self.target)}"


def _ranked(p: dict[str, float], place: int) -> str:
    level = sorted(p, key=p.__getitem__, reverse=True)[place]
    return f"{level} ({p[level]:.0%})"


def _more_marks(table: pd.DataFrame, marks: int, target: float) -> str:
    """How many it would take if the error rates stayed as they are, with one error added for caution."""
    rates = (table.errors + 1) / (table.kept + 1)
    for times in np.geomspace(1.1, 20, 40):
        if (error_bound(times * rates * table.kept, times * table.kept) <= target).any():
            more = 10 * int(np.ceil((times - 1) * marks / 10))
            return f"About {more:,} more random marks would be likely to reach your target."
    return (
        f"Even among its surest answers the scorer errs on {(table.errors / table.kept).min():.0%}, so more checking "
        "will hardly reach your target. Training on twice as many marks may."
    )


def held_out(seen: Seen) -> pd.DataFrame:
    """A scorer's training marks that have a prediction from a scorer that had not seen them."""
    rows = pd.DataFrame(seen, columns=["fingerprint", "question_id", "mark", "prediction", "confidence"])
    return rows[rows.prediction != ""]


def grade(
    roll: Roll,
    judged: Sequence[tuple[Any, bool]],
    seen: Seen,
    unchecked: Collection[str],
    target: float | None,
) -> Grading:
    """`judged` is for the answers that are not empty. `unchecked` are questions that no validation covers."""
    rows = _predictions(roll, judged)
    checked = _fair_marks(roll, rows, seen)
    stored = held_out(seen)
    stored = stored[~stored.question_id.isin(unchecked)]
    from_training = len(checked) < FEWEST <= len(stored)
    if from_training:
        checked = stored
    if len(checked) >= FEWEST and not beats_commonest(checked.mark, checked.prediction, checked.question_id):
        warnings.warn(
            "On the scored rows this does no better than each question's commonest level.", stacklevel=3
        )

    threshold = None
    rows[WHY] = np.where(rows.flag == SHORTENED, "too long, so the scorer read only part of it", "")
    if target is not None:
        threshold = automatic_threshold(checked.confidence, checked.mark == checked.prediction, target)
        counts = checked.question_id.value_counts()
        untested = [key for key in unchecked if counts.get(key, 0) < FEWEST]
        _flag(rows, rows.question_id.isin(untested), "the scorer was not checked on this question")
        if threshold is None:
            _flag(rows, rows.flag == "", "no confidence is safe at the target error rate")
        else:
            _flag(rows, rows.confidence < threshold, f"the scorer's confidence is under {threshold:.2f}")
    is_marked = rows.mark.notna() & (rows.flag != EMPTY)
    rows.loc[is_marked, ["flag", WHY]] = ""

    grading = Grading(roll, _with_final_scores(roll, rows), checked, from_training, target, threshold)
    if target is not None:
        LOG.info(grading.advice())
    return grading


def _predictions(roll: Roll, judged: Sequence[tuple[Any, bool]]) -> pd.DataFrame:
    waiting = iter(judged)
    rows = []
    for student, answer in zip(quiz.students(roll.table), roll.answers, strict=True):
        row = {
            "student": student,
            "question_id": answer.question_id,
            "answer": answer.text,
            "mark": answer.level,
        }
        if not answer.text:
            rows.append(row | {"p": {}, "prediction": "", "confidence": np.nan, "flag": EMPTY})
            continue
        p, shortened = next(waiting)
        levels = list(roll.questions[answer.question_id].levels)
        verdict = {
            "prediction": levels[p.argmax()],
            "confidence": p.max(),
            "flag": SHORTENED if shortened else "",
        }
        rows.append(row | {"p": dict(zip(levels, p, strict=True))} | verdict)
    return pd.DataFrame(rows)


def _fair_marks(roll: Roll, rows: pd.DataFrame, seen: Seen) -> pd.DataFrame:
    """A mark that the scorer was trained on gets its out-of-fold prediction, or is left out if it has none."""
    trained_on = {key: (prediction, confidence) for key, _, _, prediction, confidence in seen}
    fair = {}
    for row in rows[rows.mark.notna() & (rows.prediction != "")].itertuples():
        key = fingerprint(roll.answers[row.Index])
        prediction, confidence = trained_on.get(key, (row.prediction, row.confidence))
        if prediction in row.p and row.Index not in roll.reviewed:
            fair[row.Index] = (row.question_id, row.mark, prediction, confidence, key in trained_on)
    columns = ["question_id", "mark", "prediction", "confidence", "trained_on"]
    return pd.DataFrame(list(fair.values()), index=list(fair), columns=columns)


def _flag(rows: pd.DataFrame, which: pd.Series, why: str) -> None:
    rows.loc[which & (rows.flag == ""), ["flag", WHY]] = [FOR_A_PERSON, why]


def _with_final_scores(roll: Roll, rows: pd.DataFrame) -> pd.DataFrame:
    scales = {key: _as_numbers(roll.questions[key]) for key in set(rows.question_id)}
    finals, scorers = [], []
    for answer, prediction in zip(roll.answers, rows.prediction, strict=True):
        scale = scales[answer.question_id]
        lowest = next(iter(scale))
        finals.append(scale[answer.level or prediction or lowest])
        scorers.append("person" if answer.level else "model" if prediction else "blank")
    if any(isinstance(final, str) for final in finals):
        finals = list(map(str, finals))  # one kind of value to a column
    return rows.assign(final_score=finals, scored_by=scorers)


def _as_numbers(question: Any) -> dict[str, Any]:
    """Each level as a number where it is one, and otherwise as its name."""
    scale = {}
    for level, value in zip(question.levels, level_values(question), strict=True):
        number = int(value) if value.is_integer() else value
        scale[level] = number if level == f"{value:g}" else level
    return scale
