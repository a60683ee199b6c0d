"""What a job tells the teacher, in the terminal and on a page: what to do next, and how far to trust the scorer."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tefspan.answers.grading import Grading
from tefspan.answers.stored import Trained
from tefspan.answers.trust import (
    MOST_WRONG,
    Scales,
    Trust,
    agreement_of,
    error_bound,
    group_gaps,
    validation_table,
)
from tefspan.errors import counted
from tefspan.files.writing import write_page
from tefspan.statistics import FEWEST, confusion

# The limits at which assessment research asks for a second look (Williamson, Xi and Breyer, 2012).
LEAST_QWK = 0.70
MOST_BEHIND_PEOPLE = 0.10
MOST_SHIFT = 0.15
MOST_GROUP_GAP = 0.10
_LEADING = ["answers", "exact", "commonest", "QWK", "earned credit", "given none"]
_MOST_LINES = 20  # of questions, in the terminal


def agreement_text(validation: pd.DataFrame) -> str:
    """The weakest questions first, and then the mean."""
    questions = validation.iloc[1:].sort_values("QWK", na_position="first")
    shown = pd.concat([questions[:_MOST_LINES], validation[:1]])[_LEADING].rename_axis(None)
    which = f"the {_MOST_LINES} weakest questions" if len(questions) > _MOST_LINES else "each question"
    table = shown.to_string(float_format="{:.2f}".format, na_rep="undefined")
    overall = validation.iloc[0]
    return (
        f"Agreement with your held-out marks, on {which}:\n{table}\nOf {overall['earned credit']:,.0f} answers that "
        f"earned credit, the scorer alone would give none to {overall['given none']:,.0f}."
    )


def findings(grading: Grading, advice: str) -> str:
    checked = _checked_here(grading)
    agreement = [agreement_text(validation_table(checked, grading.scales))] if len(checked) else []
    return "\n".join([*agreement, advice, _outcome(grading)])


def _checked_here(grading: Grading) -> pd.DataFrame:
    return grading.checked[grading.checked.question_id.isin(grading.rows.question_id)]


def _outcome(grading: Grading) -> str:
    rows = grading.rows
    by = rows.scored_by[rows.why == ""].value_counts()
    return (
        f"Answers with your mark: {by.get('person', 0):,}. With the scorer's: {by.get('model', 0):,}. "
        f"Blank: {by.get('blank', 0):,}. Flagged for you: {(rows.why != '').sum():,}."
    )


def advice(grading: Grading, target: float | None) -> str:
    """What the checked marks say about scoring without a person."""
    checked, trust = grading.checked, grading.trust
    if len(checked) < FEWEST:
        return "Too few marks can check the scorer. Draw a hundred or more with `tefspan sample`, and train on them."
    if not trust.questions:
        return (
            "On no question does the scorer do better than the commonest level. Mark more, and train again."
        )
    table = trust.trade_off
    if np.isfinite(trust.least):
        row = table[table.threshold == trust.least].iloc[0]
        promise = f", and with 95% assurance on at most {100 * target:g}% of such answers" if target else ""
        return (
            f"Its marks stand from a confidence of {trust.least:.3g}, on {counted(len(trust.questions), 'question')}. "
            f"There it differed from you on {row.errors:,.0f} of {row.kept:,.0f} held-out marks{promise}."
        )
    missed = (
        f"An error rate of at most {100 * (target or MOST_WRONG):g}% cannot be shown, so every unmarked answer "
        "is flagged."
    )
    if table.empty:
        return f"{missed} The scorer is sure of too few of your marks. Mark more, and train again."
    best = table.loc[table.bound.idxmin()]
    evidence = (
        f"The scorer differed from you on {best.errors:,.0f} of its {best.kept:,.0f} surest held-out marks, but "
        f"the true rate may be as high as {np.ceil(100 * best.bound):.0f}%."
    )
    return f"{missed} {evidence} {_more_marks(trust, len(checked), target or MOST_WRONG)}"


def _more_marks(trust: Trust, marks: int, target: float) -> str:
    """How many it would take if the error rates stayed as they are, with one error added for caution."""
    table = trust.trade_off
    rates = (table.errors + 1) / (table.kept + 1)
    for times in np.geomspace(1.1, 20, 40):
        if (error_bound(times * rates * table.kept, times * table.kept, trust.risk) <= target).any():
            more = 10 * int(np.ceil((times - 1) * marks / 10))
            return f"Narrowing that will take about {more:,} more random marks, or more."
    return "More checking will hardly narrow that enough. Training on twice as many marks may."


def write_training_report(path: Path, info: Mapping[str, Any], checked: pd.DataFrame, scales: Scales) -> None:
    steps = [
        "Score the class with `tefspan score`. It flags the answers that the scorer cannot be trusted with."
    ]
    counts = f"{counted(len(checked), 'mark')} can be compared with a scorer that had not seen them."
    notes = ["These held-out answers also chose the epoch, so the figures flatter the scorer a little."]
    values = {"steps": steps, "counts": counts, "notes": [] if "folds" in info else notes}
    _write(path, "Validation of a scorer", info, checked, scales, list(scales), **values)


def write_report(
    path: Path,
    info: Mapping[str, Any],
    grading: Grading,
    groups: Mapping[str, list[str]],
    second: list[str] | None,
    steps: Sequence[str],
    notes: Sequence[str],
) -> None:
    """`groups` and `second`, another rater's levels, have a value for each answer."""
    rows = grading.rows
    asked = list(rows.question_id.unique())
    checked = _checked_here(grading)
    own = checked.dropna(subset="position")

    def of_own(values: Sequence[Any]) -> pd.Series:
        return pd.Series([values[int(at)] for at in own.position], own.index, dtype=object)

    if second:
        checked = checked.assign(second=of_own(second).replace("", np.nan))
    students = of_own(list(grading.roll.people.student[rows.place]))
    gaps = {name: group_gaps(own, grading.scales, of_own(cells), students) for name, cells in groups.items()}
    _write(
        path,
        f"Scores for {Path(grading.roll.table.name).name}",
        info,
        checked,
        grading.scales,
        asked,
        steps=steps,
        trade=_shown_trade_off(grading.trust.trade_off),
        counts=f"{_outcome(grading)} In all, {counted(len(checked), 'mark')} can be compared fairly.",
        notes=[*notes, *(alarm for name, table in gaps.items() for alarm in _group_alarms(name, table))],
        review=[
            (key, own.to_dict("records")) for key, own in grading.review().groupby("question_id", sort=False)
        ],
        given={
            key: part.final_score.value_counts().sort_index() for key, part in rows.groupby("question_id")
        },
        gaps=[table.astype(object).fillna("too few").rename_axis(name) for name, table in gaps.items()],
    )


def _group_alarms(column: str, gaps: pd.DataFrame) -> list[str]:
    return [
        f"The scorer is {'kinder' if row.gap > 0 else 'harsher'} to the group {row.Index} of {column} than to the "
        f"others, by {abs(row.gap):.2f} standard deviations ({row.low:+.2f} to {row.high:+.2f})."
        for row in gaps.itertuples()
        if row.low * row.high > 0 and round(abs(row.gap), 2) > MOST_GROUP_GAP
    ]


def _write(
    path: Path,
    title: str,
    info: Mapping[str, Any],
    checked: pd.DataFrame,
    scales: Scales,
    asked: list[str],
    **values: Any,
) -> None:
    sections = [_section(scales[key], checked[checked.question_id == key]) | {"name": key} for key in asked]
    if len(checked):
        summary = validation_table(checked, scales)
        values["summary"] = pd.concat([summary[1:], summary[:1]])[_LEADING]
    if info.get("comparison"):
        values["comparison"] = pd.DataFrame(info["comparison"]).set_index("candidate").astype(str)
    write_page("answers", path, title=title, info=info, sections=sections, **values)


def _shown_trade_off(table: pd.DataFrame) -> pd.DataFrame | None:
    if table.empty:
        return None
    most = np.ceil(100 * table.bound).map("{:.0f}%".format)
    shown = pd.DataFrame({"held-out marks": table.kept, "errors": table.errors, "true rate at most": most})
    return shown.set_axis(table.threshold.map("{:.3g}".format)).rename_axis("from a confidence of")


def _section(scale: Trained, rows: pd.DataFrame) -> dict[str, Any]:
    if rows.empty:
        return {"question": scale.question, "tables": [], "flags": []}
    figures = {"the scorer": agreement_of(rows, "prediction", scale)}
    flags = _flags(rows, figures["the scorer"])
    if "second" in rows and len(twice := rows[rows.second.notna()]):
        figures["the scorer, where there is a second rater"] = alike = agreement_of(
            twice, "prediction", scale
        )
        figures["the second rater"] = people = agreement_of(twice, "second", scale)
        if (behind := round(people["QWK"] - alike["QWK"], 2)) > MOST_BEHIND_PEOPLE:
            flags.append(f"QWK is {behind:.2f} below that between people, over {MOST_BEHIND_PEOPLE:.2f}.")
    tables = [
        pd.DataFrame.from_dict(figures, orient="index").rename_axis("agreement with the first rater"),
        confusion(rows.mark, rows.prediction, scale.levels).rename_axis("people (rows), scorer (columns)"),
    ]
    return {"question": scale.question, "tables": tables, "flags": flags}


def _flags(rows: pd.DataFrame, figures: Mapping[str, float]) -> list[str]:
    """Each limit is held against the figure as it is shown."""
    flags = []
    if len(rows) < FEWEST:
        flags.append(f"With only {counted(len(rows), 'mark')} to compare, these figures are rough.")
    if (rows.mark == rows.prediction).sum() <= rows.mark.value_counts().max():
        flags.append("The scorer does no better than the commonest level, so this question is yours.")
    if round(figures["QWK"], 2) < LEAST_QWK:
        flags.append(f"QWK is {figures['QWK']:.2f}, under {LEAST_QWK:.2f}.")
    if round(abs(figures["SMD"]), 2) > MOST_SHIFT:
        flags.append(f"SMD is {figures['SMD']:+.2f}, over {MOST_SHIFT:.2f} either way.")
    return flags
