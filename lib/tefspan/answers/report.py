"""The report on a scorer or on a scored class: what to do next, and how well it agrees with people."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tefspan.answers.grading import Grading
from tefspan.answers.roll import Compared
from tefspan.answers.scorer import as_trained
from tefspan.answers.stored import Trained
from tefspan.files.pages import counted, write_page
from tefspan.files.tables import where
from tefspan.ruspan.questions import Question, level_values
from tefspan.statistics import FEWEST, agreement, beats_commonest, confusion, error_by_threshold, macro_f1

SHOWN = 200  # answers that need a person, at most
# The limits at which assessment research asks for a second look (Williamson, Xi and Breyer, 2012).
LEAST_QWK = 0.70
MOST_BEHIND_PEOPLE = 0.10
MOST_SHIFT = 0.15
MOST_SUBGROUP_GAP = 0.10


def validation_table(checked: pd.DataFrame, questions: Mapping[str, Trained]) -> pd.DataFrame:
    """The first row is for all answers. Its other figures are means over questions, since pooling flatters."""
    rows = {}
    for key, part in checked.groupby("question_id", sort=False):
        rows[key] = _agreement(questions[key], part, "prediction") | {"macro-F1": _macro_f1(part)}
    table = pd.DataFrame.from_dict(rows, orient="index")
    weights = table.notna().mul(table.answers, axis=0).sum()
    overall = table.mul(table.answers, axis=0).sum() / weights.replace(0, np.nan)
    overall[["answers", "macro-F1"]] = [len(checked), _macro_f1(checked)]
    table = pd.concat([overall.to_frame("all questions").T, table])
    return table.astype({"answers": int}).rename_axis("question_id")


def write_training_report(
    path: Path, info: Mapping[str, Any], checked: pd.DataFrame, questions: Mapping[str, Trained]
) -> None:
    step = (
        "Score the class with `tefspan score`. Add --target-error to have the unsure answers flagged for you."
    )
    marks = counted(len(checked), "mark")
    counts = f"{marks} can be compared with a prediction from a scorer that had not seen them."
    notes = []
    if "folds" not in info:
        notes.append(
            "These held-out answers also chose the epoch, so the figures flatter the scorer a little."
        )
    _write(
        path, "Validation of a scorer", info, checked, questions, {}, steps=[step], counts=counts, notes=notes
    )


def write_report(
    path: Path, info: Mapping[str, Any], grading: Grading, compared: Compared, notes: Sequence[str]
) -> None:
    rows = grading.rows
    asked = dict.fromkeys(rows.question_id)
    questions = {key: as_trained(grading.roll.questions[key]) for key in asked}
    checked = grading.checked[grading.checked.question_id.isin(asked)]
    groups = {}
    if not grading.from_training:
        checked = checked.assign(second=[compared.second[row] for row in checked.index])
        groups = {name: pd.Series(cells) for name, cells in compared.groups.items()}
    review = grading.review()
    steps = [grading.advice()]
    if len(review):
        steps.insert(0, _review_step(len(review)))
    _write(
        path,
        f"Scores for {Path(where(grading.roll.table)).name}",
        info,
        checked,
        questions,
        groups,
        steps=steps,
        counts=_counts(grading),
        notes=notes,
        review=review[:SHOWN].to_dict("records"),
        more=max(0, len(review) - SHOWN),
        given={
            key: part.final_score.value_counts().sort_index() for key, part in rows.groupby("question_id")
        },
    )


def _review_step(count: int) -> str:
    return (
        f"Mark the {counted(count, 'answer')} listed below. `--review FILE.xlsx` writes them to a sheet: "
        "fill in its `score` column, and run the command again with `--marks FILE.xlsx`."
    )


def _counts(grading: Grading) -> str:
    by = grading.rows.scored_by.value_counts()
    text = (
        f"{counted(len(grading.rows), 'answer')}: {by.get('person', 0):,} marked by a person, "
        f"{by.get('model', 0):,} by the scorer, and {by.get('blank', 0):,} blank. "
    )
    if grading.from_training:
        return f"{text}The figures below come from the scorer's own held-out marks."
    text += f"{len(grading.checked):,} can be compared fairly."
    if grading.checked.trained_on.any():
        text += (
            f" The scorer was trained on {grading.checked.trained_on.sum():,} of those, so they are compared with "
            "the prediction of a scorer that had not seen them."
        )
    unfair = (grading.rows.mark.notna() & (grading.rows.prediction != "")).sum() - len(grading.checked)
    if unfair:
        text += f" Left out because the scorer learnt from them, or because they were reviewed: {unfair:,}."
    return text


def _write(
    path: Path,
    title: str,
    info: Mapping[str, Any],
    checked: pd.DataFrame,
    questions: Mapping[str, Trained],
    groups: Mapping[str, pd.Series],
    **values: Any,
) -> None:
    sections = []
    for key, question in questions.items():
        section = _section(question, checked[checked.question_id == key], groups)
        sections.append(section | {"name": key, "question": question.question})
    if len(checked):
        values["summary"] = validation_table(checked, questions)
        values["beats"] = beats_commonest(checked.mark, checked.prediction, checked.question_id)
        values["trade"] = _trade_off(checked)
    if info.get("comparison"):
        values["comparison"] = pd.DataFrame(info["comparison"]).set_index("candidate").astype(str)
    write_page("answers", path, title=title, info=info, sections=sections, **values)


def _trade_off(checked: pd.DataFrame) -> pd.DataFrame:
    table = error_by_threshold(checked.confidence, checked.mark == checked.prediction)
    shares = {
        "answers kept": table.kept / len(checked),
        "errors seen": table.errors / table.kept,
        "errors at most": table.bound,
    }
    shown = pd.DataFrame(shares).map("{:.0%}".format)
    return shown.set_axis(table.threshold.map("{:.2f}".format)).rename_axis("from a confidence of")


def _section(question: Trained, rows: pd.DataFrame, groups: Mapping[str, pd.Series]) -> dict[str, Any]:
    if rows.empty:
        return {"tables": [], "flags": []}
    figures = {"the scorer": _agreement(question, rows, "prediction")}
    twice = rows[rows.second.notna()] if "second" in rows else rows[:0]
    behind = np.nan
    if len(twice):
        figures["the scorer, where there is a second rater"] = alike = _agreement(
            question, twice, "prediction"
        )
        figures["the second rater"] = people = _agreement(question, twice, "second")
        behind = people["QWK"] - alike["QWK"]
    flags = _flags(figures["the scorer"], behind)
    tables = [
        pd.DataFrame.from_dict(figures, orient="index").rename_axis("agreement with the first rater"),
        confusion(rows.mark, rows.prediction, question.levels).rename_axis("people (rows), scorer (columns)"),
    ]
    for name, cells in groups.items():
        gaps = subgroup_differences(question, rows, cells[rows.index])
        judged = gaps.answers >= FEWEST
        for subgroup, gap in gaps.difference[judged & (gaps.difference.abs() > MOST_SUBGROUP_GAP)].items():
            flags.append(f"The subgroup {subgroup} differs by {gap:+.2f}, over {MOST_SUBGROUP_GAP:.2f}.")
        gaps["difference"] = gaps.difference.astype(object).where(judged, "too small to judge")
        tables.append(gaps.rename_axis(name))
    return {"tables": tables, "flags": flags}


def _flags(ours: Mapping[str, float], behind: float) -> list[str]:
    flags = []
    if ours["answers"] < FEWEST:
        flags.append(
            f"With only {counted(int(ours['answers']), 'mark')} to compare, these figures are rough."
        )
    if ours["QWK"] < LEAST_QWK:
        flags.append(f"QWK is {ours['QWK']:.2f}, under {LEAST_QWK:.2f}.")
    if behind > MOST_BEHIND_PEOPLE:
        flags.append(f"QWK is {behind:.2f} below that between people, over {MOST_BEHIND_PEOPLE:.2f}.")
    if abs(ours["SMD"]) > MOST_SHIFT:
        flags.append(f"SMD is {ours['SMD']:+.2f}, over {MOST_SHIFT:.2f}.")
    return flags


def subgroup_differences(question: Trained, rows: pd.DataFrame, subgroups: pd.Series) -> pd.DataFrame:
    """Each subgroup's size, and its mean standardised score from the scorer less that from people."""
    values = dict(zip(question.levels, _values(question), strict=True))
    scores = rows[["prediction", "mark"]].map(values.get).astype(float)
    standard = (scores - scores.mean()) / scores.std()
    return (standard.prediction - standard.mark).groupby(subgroups).agg(answers="size", difference="mean")


def _agreement(question: Trained, rows: pd.DataFrame, other: str) -> dict[str, float]:
    place = {level: number for number, level in enumerate(question.levels)}
    return {"answers": len(rows)} | agreement(rows.mark.map(place), rows[other].map(place), _values(question))


def _values(question: Trained) -> list[float]:
    return level_values(Question(question.question, dict.fromkeys(question.levels, "")))


def _macro_f1(rows: pd.DataFrame) -> float:
    return macro_f1(list(rows.mark), list(rows.prediction)) / 100
