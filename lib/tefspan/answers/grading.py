"""From a scorer's probabilities to a class's marks: which stand, which need a person, and the totals."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer

from tefspan.answers import stored
from tefspan.answers.exports import LONG, MOODLE
from tefspan.answers.roll import WHY, Roll
from tefspan.answers.rubrics import level_values, scale_of
from tefspan.answers.trust import Scales, Trust, find_trust, is_belied
from tefspan.files.table import with_columns
from tefspan.statistics import FEWEST

EMPTY = "empty answer"
NOT_ASKED = "not attempted"
SHORTENED = "shortened"
FOR_A_PERSON = "for a person to score"
_NEAREST = 3  # marked answers, in the teacher's feedback


@dataclass(frozen=True)
class Grading:
    """`rows` are the roll's, with their verdicts. `checked` has the marks that are a fair test of the scorer,
    and under `position` the row of those that are this class's.

    `lines` are the attempts that may count. With `takes_best`, only each student's best one does.
    """

    roll: Roll
    rows: pd.DataFrame
    checked: pd.DataFrame
    scales: Scales
    trust: Trust
    lines: list[int]
    takes_best: bool

    def output(self) -> pd.DataFrame:
        rows = self.rows
        levels = scale_of(self.roll.answers, self.roll.questions)
        shares = pd.DataFrame(list(rows.p), columns=levels, dtype=float).add_prefix("p_")
        verdicts = rows[["flag", "final_score", "scored_by"]]
        added = pd.concat([rows[["prediction", "confidence"]], shares, verdicts], axis=1)
        if self.roll.export.system != LONG and (rows.scale != 1).any():
            added["out_of"] = rows.out_of
        return with_columns(self.roll.table.frame, added)

    def review(self) -> pd.DataFrame:
        """The answers that need a person, with the scorer's two likeliest levels and the reason."""
        needed = self.rows[(self.rows[WHY] != "") & self.rows.line.isin(self.lines)]
        sheet = self.roll.sheet(needed.index)
        for place, name in enumerate(["likeliest", "next_likeliest"]):
            sheet[name] = needed.p.map(lambda p, place=place: _ranked(p, place))
        sheet[WHY] = needed[WHY]
        return sheet[[*sheet.columns[:4], "likeliest", "next_likeliest", WHY, "rubric", "question"]]

    def totals(self) -> pd.DataFrame:
        """For each line that counts: the whole quiz's `total`, and how many of its answers need a person."""
        people = self.roll.people
        others = self.roll.others.assign(line=people.line.to_numpy()[self.roll.others.place])
        totals = people.drop_duplicates("line").reset_index(names="place").set_index("line").loc[self.lines]
        totals["other_questions"] = others.points.groupby(others.line).sum(min_count=1)
        totals["own"] = self.rows.final_points.groupby(self.rows.line).sum(min_count=1)
        totals["total"] = totals[["own", "other_questions"]].sum(axis=1, min_count=1).round(4)
        waiting = (self.rows[WHY] != "").groupby(self.rows.line).sum()
        totals["needs_a_person"] = waiting.add(others.waits.groupby(others.line).sum(), fill_value=0)
        if not self.takes_best:
            return totals
        # Which attempt is the best is open until all of them are marked.
        totals["needs_a_person"] = totals.needs_a_person.groupby(totals.student).transform("sum")
        return (
            totals.sort_values("total", ascending=False, kind="stable")
            .drop_duplicates("student")
            .sort_index()
        )

    def gradebook(self) -> pd.DataFrame:
        """A row for each student: her own columns, each score, `total` and `needs_a_person`."""
        totals = self.totals()
        asked = self.rows[self.rows.is_asked]
        scores = asked.pivot(index="line", columns="question_id", values="final_score")
        scores = scores.reindex(index=totals.index, columns=self.rows.question_id.unique())
        sums = totals[["total", "needs_a_person"]]
        if totals.other_questions.notna().any():
            sums = sums.join(totals.other_questions)
        own = self.roll.student_columns().iloc[totals.place]
        if not (totals.name.any() or totals.id.any()):
            own = with_columns(totals.label.to_frame("student"), own)
        return with_columns(own, pd.concat([scores, sums], axis=1).convert_dtypes())

    def upload(self, title: str) -> pd.DataFrame:
        """What Canvas's or Moodle's gradebook imports. A student who still needs a person has no total."""
        totals = self.totals()
        total = totals.total.where(totals.needs_a_person == 0)
        if self.roll.export.system == MOODLE:
            students = {"Email address": totals.email}
            total = total * self._moodles_scale().reindex(totals.index)
        else:
            students = {"Student": totals.name, "ID": totals.id, "Section": totals.section}
        return with_columns(pd.DataFrame(students), total.round(2).to_frame(title).convert_dtypes())

    def _moodles_scale(self) -> pd.Series:
        """Moodle scales the sum of the marks to the quiz's maximum grade."""
        cells = pd.concat([self.rows[self.rows.is_asked], self.roll.others])
        lines = self.roll.people.line.to_numpy()[cells.place]
        scale = self.roll.export.quiz_out_of / cells.out_of.groupby(lines).sum()
        return scale.where(
            abs(scale - 1) > 0.01, 1.0
        )  # nearer than that, it has scaled and rounded each mark

    def feedback(self) -> pd.DataFrame:
        """For each student's answer, the level that it met. No row holds anything of another student's."""
        rows = self._counted()
        stands = rows[WHY] == ""
        met = [
            self.roll.questions[key].levels.get(level, "Your teacher's mark lies between two levels.")
            for key, level in zip(rows.question_id, rows.final_level, strict=True)
        ]
        table = rows[["student", "email", "question_id", "question", "text"]].rename(
            columns={"text": "answer"}
        )
        table["score"] = rows.final_score.where(stands)
        table["out_of"] = rows.out_of
        table["level_met"] = np.where(stands, np.where(rows.text == "", "No answer.", met), "Not marked yet.")
        table["scored_by"] = rows.scored_by.where(stands)
        return table.drop(columns=[] if rows.email.any() else "email").convert_dtypes()

    def nearest(self) -> pd.DataFrame:
        """For the teacher: beside each score of the scorer's, the answers most like it that she marked herself."""
        rows = self._counted()
        table = rows.loc[rows.scored_by == "model", ["student", "question_id", "text", "final_score", "flag"]]
        marked = self.rows[(self.rows.scored_by == "person") & (self.rows.text != "")]
        found: dict[int, dict[str, object]] = {}
        for key, hers in marked.drop_duplicates(["question_id", "text", "points"]).groupby("question_id"):
            if len(own := table[table.question_id == key]):
                runs = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
                known = runs.fit_transform(hers.text)
                for row, likeness in zip(own.index, runs.transform(own.text) @ known.T, strict=True):
                    found[row] = _neighbours(hers, likeness.toarray().ravel())
        table = table.rename(columns={"text": "answer", "final_score": "score"})
        return table.join(pd.DataFrame.from_dict(found, orient="index")).convert_dtypes()

    def _counted(self) -> pd.DataFrame:
        rows = self.rows.assign(
            student=self.roll.students, email=list(self.roll.people.email[self.rows.place])
        )
        rows["question"] = [self.roll.questions[key].question for key in rows.question_id]
        return rows[rows.is_asked & rows.line.isin(self.totals().index)].sort_values("line", kind="stable")


def _neighbours(marked: pd.DataFrame, likeness: np.ndarray) -> dict[str, object]:
    cells = {}
    for rank, at in enumerate(np.argsort(-likeness, kind="stable")[:_NEAREST], 1):
        cells[f"nearest_{rank}"] = marked.text.iloc[at]
        cells[f"your_mark_{rank}"] = marked.final_score.iloc[at]
    return cells


def _ranked(p: dict[str, float], place: int) -> str:
    level = sorted(p, key=p.__getitem__, reverse=True)[place]
    return f"{level} ({p[level]:.0%})"


def grade(
    roll: Roll,
    judged: Sequence[stored.Judged],
    description: stored.Description,
    lines: list[int],
    attempt: str | None,
    target: float | None,
) -> Grading:
    """`judged` is for the answers that are not empty."""
    rows = _with_predictions(roll, judged)
    asked = {key: stored.as_trained(roll.questions[key]) for key in rows.question_id.unique()}
    uncovered = description.uncovered(asked)
    scales = description.questions | asked
    checked = _fair_marks(roll, rows, description)
    checked = checked[~checked.question_id.isin(uncovered)].reset_index(drop=True)
    trust = find_trust(checked, scales, target)
    fresh = checked[~checked.fingerprint.isin([key for key, *_ in description.seen])]
    if is_belied(trust, fresh, target):  # this class is unlike the one that it learnt from
        checked, trust = fresh, find_trust(fresh, scales, target)
    rows[WHY] = _reasons(rows, checked, scales, trust, uncovered)
    flags = {
        NOT_ASKED: ~rows.is_asked,
        EMPTY: rows.text == "",
        "": rows[WHY] == "",
        SHORTENED: rows.is_shortened,
    }
    rows["flag"] = np.select(list(flags.values()), list(flags), FOR_A_PERSON)
    return Grading(roll, _with_final_scores(roll, rows), checked, scales, trust, lines, attempt == "best")


def _with_predictions(roll: Roll, judged: Sequence[stored.Judged]) -> pd.DataFrame:
    waiting = iter(judged)
    verdicts: list[tuple[dict[str, float], str, float, bool]] = []
    for answer in roll.answers:
        if not answer.text:
            verdicts.append(({}, "", np.nan, False))
            continue
        p, is_shortened = next(waiting)
        levels = list(roll.questions[answer.question_id].levels)
        verdicts.append((dict(zip(levels, p, strict=True)), levels[p.argmax()], p.max(), is_shortened))
    rows = roll.rows.join(pd.DataFrame(verdicts, columns=["p", "prediction", "confidence", "is_shortened"]))
    return rows.assign(line=roll.people.line.to_numpy()[rows.place])


def _fair_marks(roll: Roll, rows: pd.DataFrame, description: stored.Description) -> pd.DataFrame:
    """The scorer's held-out marks, and this class's. One that it learnt from keeps its held-out prediction.

    A mark from a review is left out, since those answers were picked for being hard.
    """
    learnt = {key: (prediction, confidence) for key, _, _, prediction, confidence in description.seen}
    own = []
    for row in rows[(rows.level != "") & (rows.text != "")].itertuples():
        key = stored.fingerprint(roll.answers[row.Index])
        prediction, confidence = learnt.get(key, (row.prediction, row.confidence))
        if prediction in row.p and (key in learnt or not row.is_reviewed):
            own.append((key, row.question_id, row.level, prediction, confidence, row.Index))
    earlier = description.held_out()
    here = pd.DataFrame(own, columns=[*earlier.columns, "position"])
    earlier = earlier[~earlier.fingerprint.isin(here.fingerprint)].assign(position=np.nan)
    return pd.concat([part for part in (here, earlier) if len(part)] or [here], ignore_index=True)


def _reasons(
    rows: pd.DataFrame, checked: pd.DataFrame, scales: Scales, trust: Trust, uncovered: dict[str, str]
) -> np.ndarray:
    """Why each answer needs a person: the first reason that holds, or nothing."""
    ids = rows.question_id
    gives_none = rows.prediction == ids.map({key: scale.levels[0] for key, scale in scales.items()})
    reasons = [
        (rows.points.notna() | (rows.text == ""), ""),
        (rows.may_be_unread, "the export's 0 may mean that nobody has read it"),
        (rows.is_shortened, "too long, so the scorer read only part of it"),
        (ids.isin(uncovered), ids.map(uncovered)),
        (~ids.isin(checked.question_id) | (len(checked) < FEWEST), "too few marks can check the scorer"),
        (~ids.isin(trust.questions), "on this question the scorer does no better than the commonest level"),
        (
            np.full(len(rows), np.isinf(trust.least)),
            "your marks show no confidence from which the scorer is safe",
        ),
        (rows.confidence < trust.least, f"the scorer's confidence is under {trust.least:.3g}"),
        (
            gives_none & (rows.confidence < trust.least_for_none),
            "the scorer is not sure enough to give no credit",
        ),
    ]
    return np.select([holds for holds, _ in reasons], [np.asarray(why, object) for _, why in reasons], "")


def _with_final_scores(roll: Roll, rows: pd.DataFrame) -> pd.DataFrame:
    values = {
        key: dict(zip(each.levels, level_values(each), strict=True)) for key, each in roll.questions.items()
    }
    finals: list[tuple[str, float, object, str]] = []
    for row in rows.itertuples():
        value_of = values[row.question_id]
        level = row.prediction or next(iter(value_of))
        points, by = value_of[level] * row.scale, "model" if row.prediction else "blank"
        if not np.isnan(row.points):
            level, points, by = row.level, row.points, "person"
        elif row.may_be_unread:
            level, points, by = "", 0.0, "export"
        elif not row.is_asked:
            finals.append(("", np.nan, None, ""))
            continue
        keeps_name = level and not row.has_points and level != f"{value_of[level]:g}"
        number = round(points, 4)
        finals.append(
            (level, points, level if keeps_name else int(number) if number % 1 == 0 else number, by)
        )
    added = pd.DataFrame(
        finals, columns=["final_level", "final_points", "final_score", "scored_by"], dtype=object
    )
    if any(isinstance(final, str) for final in added.final_score):  # one kind of value to a column
        added["final_score"] = added.final_score.map(str, na_action="ignore")
    return rows.join(added.infer_objects().astype({"final_points": float}))
