"""How well a scorer agrees with people, and what a job tells the teacher of it, in the terminal and on a page."""

from collections import Counter
from collections.abc import Mapping, Sequence
from math import ceil, inf
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.stats import t

from tefspan.answers.grading import (
    MOST_WRONG,
    Grading,
    Scales,
    Trust,
    beats_guessing,
    by_question,
    credit,
    error_bound,
    right_by_guessing,
)
from tefspan.answers.outputs import review_sheet
from tefspan.answers.stored import Check, Trained
from tefspan.answers.students import grouped
from tefspan.errors import counted, listed
from tefspan.files.writing import write_page
from tefspan.statistics import FEWEST, agreement, confusion, macro_f1

# The limits at which assessment research asks for a second look (Williamson, Xi and Breyer, 2012).
LEAST_QWK = 0.70
MOST_BEHIND_PEOPLE = 0.10
MOST_SHIFT = 0.15
MOST_GROUP_GAP = 0.10
_COUNTS = ["answers", "earned credit", "given none"]
_LEADING = ["answers", "exact", "commonest", "QWK", "earned credit", "given none"]
_TRADE_OFF = ["from a confidence of", "held-out marks", "errors", "true rate at most"]
_MOST_LINES = 20  # of questions, in the terminal


def validation_table(checks: Sequence[Check], scales: Scales) -> pd.DataFrame:
    """The first row is for all answers. Its rates are means over the questions, since pooling flatters."""
    rows = {}
    for key, own in by_question(checks).items():
        has_credit, is_denied = credit(own, scales)
        rows[key] = _agreement(own, scales[key]) | {
            "macro-F1": _macro_f1(own),
            "commonest": right_by_guessing(own) / len(own),
            "earned credit": has_credit.sum(),
            "given none": is_denied.sum(),
        }
    overall = {}
    for name in rows[key]:
        known = [row for row in rows.values() if not np.isnan(row[name])]
        values = [row[name] for row in known]
        weights = [row["answers"] for row in known]
        overall[name] = sum(values) if name in _COUNTS else np.dot(values, weights) / (sum(weights) or np.nan)
    overall["macro-F1"] = _macro_f1(checks)
    return pd.DataFrame([overall, *rows.values()], pd.Index(["all questions", *rows], name="question_id"))


def _agreement(checks: Sequence[Check], scale: Trained) -> dict[str, float]:
    """On one question."""
    marks = [scale.levels.index(each.mark) for each in checks]
    predictions = [scale.levels.index(each.prediction) for each in checks]
    return {"answers": len(checks)} | agreement(marks, predictions, scale.values)


def _macro_f1(checks: Sequence[Check]) -> float:
    return macro_f1([each.mark for each in checks], [each.prediction for each in checks]) / 100


def group_gaps(checks: list[Check], scales: Scales, groups: ArrayLike, students: ArrayLike) -> pd.DataFrame:
    """How much kinder the scorer is to each group than to the others, in standard deviations of the marks.

    The answers to all questions are pooled, and a student's count as one. The intervals hold together at 95%.
    """
    values = {key: np.divide(scale.values, np.ptp(scale.values)) for key, scale in scales.items()}
    shares = pd.DataFrame(checks, columns=Check._fields)
    for column in ("mark", "prediction"):
        pairs = zip(shares.question_id, shares[column], strict=True)
        own = pd.Series([values[key][scales[key].levels.index(level)] for key, level in pairs], dtype=float)
        shares[column] = own - own.groupby(shares.question_id).transform("mean")
    kindness = (shares.prediction - shares.mark) / (shares.mark.std() or np.nan)
    members = pd.Series(groups, dtype=object)
    writers = pd.Series(students, dtype=object)
    tests = members.nunique() if members.nunique() > 2 else 1
    rows = {}
    for name in members.unique():
        sides = [kindness[members == name], kindness[members != name]]
        deviations = [(side - side.mean()).groupby(writers).sum() / len(side) for side in sides]
        fewest = min(map(len, deviations))
        gap = sides[0].mean() - sides[1].mean() if fewest >= FEWEST else np.nan
        variance = sum(each.var() * len(each) for each in deviations)
        margin = t.ppf(1 - 0.025 / tests, fewest - 1) * np.sqrt(variance)
        rows[name] = {"answers": len(sides[0]), "gap": gap, "low": gap - margin, "high": gap + margin}
    return pd.DataFrame.from_dict(rows, orient="index")


# In words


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


def findings(grading: Grading) -> str:
    checks = _checked_here(grading)
    agreement = [agreement_text(validation_table(checks, grading.scales))] if checks else []
    return "\n".join([*agreement, _advice(grading.trust), _outcome(grading)])


def _checked_here(grading: Grading) -> list[Check]:
    return [each for each in grading.trust.checks if each.question_id in grading.roll.by_question]


def _outcome(grading: Grading) -> str:
    by = Counter(grading.rows.scored_by.where(grading.rows.why == "", "flag"))
    return (
        f"Answers with your mark: {by['person']:,}. With the scorer's: {by['model']:,}. Blank: {by['blank']:,}. "
        f"Flagged for you: {by['flag']:,}."
    )


def _advice(trust: Trust) -> str:
    """What the checks say about scoring without a person."""
    if len(trust.checks) < FEWEST:
        return "Too few marks can check the scorer. Draw a hundred or more with `tefspan sample`, and train on them."
    if not trust.questions:
        return (
            "On no question does the scorer do better than the commonest level. Mark more, and train again."
        )
    most_wrong = f"at most {100 * (trust.target or MOST_WRONG):g}%"
    if trust.least < inf:
        cut = next(cut for cut in trust.cuts if cut.threshold == trust.least)
        promise = f", and with 95% assurance on {most_wrong} of such answers" if trust.target else ""
        return (
            f"Its marks stand from a confidence of {trust.least:.3g}, on {counted(len(trust.questions), 'question')}. "
            f"There it differed from you on {cut.errors:,} of {cut.kept:,} held-out marks{promise}."
        )
    missed = f"An error rate of {most_wrong} cannot be shown, so every unmarked answer is flagged."
    if not trust.cuts:
        return f"{missed} The scorer is sure of too few of your marks. Mark more, and train again."
    best = min(trust.cuts, key=lambda cut: cut.bound)
    return (
        f"{missed} The scorer differed from you on {best.errors:,} of its {best.kept:,} surest held-out marks, but "
        f"the true rate may be as high as {ceil(100 * best.bound)}%. {_more_marks(trust)}"
    )


def _more_marks(trust: Trust) -> str:
    """How many it would take if the error rates stayed as they are, with one error added for caution."""
    _, kept, errors, _ = np.transpose(trust.cuts)
    rates = (errors + 1) / (kept + 1)
    for times in np.geomspace(1.1, 20, 40):
        if error_bound(times * rates * kept, times * kept, trust.risk).min() <= (trust.target or MOST_WRONG):
            more = 10 * ceil((times - 1) * len(trust.checks) / 10)
            return f"Narrowing that will take about {more:,} more random marks, or more."
    return "More checking will hardly narrow that enough. Training on twice as many marks may."


def review_step(count: int, sheets: Sequence[object]) -> str:
    task = f"Mark the {counted(count, 'flagged answer')}"
    if not sheets:
        return f"{task}. `--review FILE.xlsx` writes them to a sheet."
    return (
        f"{task}, in the `score` column of {listed(sheets)}. After each sitting, run the same command again."
    )


# On a page


def write_training_report(path: Path, info: Mapping[str, Any], checks: list[Check], scales: Scales) -> None:
    step = (
        "Score the class with `tefspan score`. It flags the answers that the scorer cannot be trusted with."
    )
    flattered = "These held-out answers also chose the epoch, so the figures flatter the scorer a little."
    notes = [] if "folds" in info else [flattered]
    counts = f"{counted(len(checks), 'mark')} can be compared with a scorer that had not seen them."
    shown = _of_scorer(info, checks, scales, [])
    write_page(
        "answers", path, title="Validation of a scorer", notes=notes, steps=[step], counts=counts, **shown
    )


def write_report(
    path: Path,
    info: Mapping[str, Any],
    grading: Grading,
    groups: Mapping[str, list[str]],
    second: list[str],
    flagged: pd.DataFrame,
    sheets: Sequence[Path],
    notes: Sequence[str],
) -> None:
    """`groups` have a value for each answer, and so has `second`, another rater's levels, unless it is empty."""
    roll, own = grading.roll, grading.own
    students = [roll.responses[row].attempt.student for row in own]
    gaps = {}
    for name, cells in groups.items():
        gaps[name] = group_gaps(list(own.values()), grading.scales, [cells[row] for row in own], students)
    twice = [(check, second[row]) for row, check in own.items() if second and second[row]]
    # The page may be passed on, so it names no folder.
    steps = [review_step(len(flagged), [sheet.name for sheet in sheets])] if len(flagged) else []
    checks = _checked_here(grading)
    cuts = grading.trust.cuts
    trade = [(f"{cut.threshold:.3g}", cut.kept, cut.errors, f"{ceil(100 * cut.bound)}%") for cut in cuts]
    write_page(
        "answers",
        path,
        title=f"Scores for {Path(roll.table.name).name}",
        notes=[*notes, *(alarm for name, table in gaps.items() for alarm in _group_alarms(name, table))],
        steps=[*steps, _advice(grading.trust)],
        counts=f"{_outcome(grading)} In all, {counted(len(checks), 'mark')} can be compared fairly.",
        trade=pd.DataFrame(trade, columns=_TRADE_OFF).set_index(_TRADE_OFF[0]),
        gaps=[table.astype(object).fillna("too few").rename_axis(name) for name, table in gaps.items()],
        review=grouped(review_sheet(roll, flagged).itertuples(), lambda row: row.question_id),
        given=grading.rows.groupby(["question_id", "final_score"]).size(),
        **_of_scorer(info, checks, {key: grading.scales[key] for key in roll.by_question}, twice),
    )


def _group_alarms(column: str, gaps: pd.DataFrame) -> list[str]:
    return [
        f"The scorer is {'kinder' if row.gap > 0 else 'harsher'} to the group {row.Index} of {column} than to the "
        f"others, by {abs(row.gap):.2f} standard deviations ({row.low:+.2f} to {row.high:+.2f})."
        for row in gaps.itertuples()
        if row.low * row.high > 0 and round(abs(row.gap), 2) > MOST_GROUP_GAP
    ]


def _of_scorer(
    info: Mapping[str, Any], checks: list[Check], scales: Scales, twice: list[tuple[Check, str]]
) -> dict[str, Any]:
    """What both pages show. `twice` pairs a check with the second rater's level."""
    values: dict[str, Any] = {"info": info, "sections": {}}
    of_questions = by_question(checks)
    for key, scale in scales.items():
        pairs = [pair for pair in twice if pair[0].question_id == key]
        tables, flags = _section(of_questions[key], scale, pairs) if key in of_questions else ({}, [])
        values["sections"][key] = {"question": scale.question, "tables": tables, "flags": flags}
    if checks:
        summary = validation_table(checks, scales)
        summary = pd.concat([summary[1:], summary[:1]]).rename_axis("question")
        denied = summary["given none"].astype(str) + " of " + summary["earned credit"].astype(str)
        values["summary"] = summary[_LEADING[:4]].assign(denied=denied)
    if info.get("comparison"):
        values["comparison"] = pd.DataFrame(info["comparison"]).set_index("candidate").astype(str)
    return values


def _section(
    checks: list[Check], scale: Trained, twice: list[tuple[Check, str]]
) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """One question's tables and warnings. Each limit is held against the figure as it is shown."""
    figures = _agreement(checks, scale)
    raters = {"the scorer": figures}
    flags = []
    if len(checks) < FEWEST:
        flags.append(f"With only {counted(len(checks), 'mark')} to compare, these figures are rough.")
    if not beats_guessing(checks):
        flags.append("The scorer does no better than the commonest level, so this question is yours.")
    if round(figures["QWK"], 2) < LEAST_QWK:
        flags.append(f"QWK is {figures['QWK']:.2f}, under {LEAST_QWK:.2f}.")
    if round(abs(figures["SMD"]), 2) > MOST_SHIFT:
        flags.append(f"SMD is {figures['SMD']:+.2f}, over {MOST_SHIFT:.2f} either way.")
    if twice:
        alike = _agreement([check for check, _ in twice], scale)
        people = _agreement([check._replace(prediction=level) for check, level in twice], scale)
        raters |= {"the scorer, where there is a second rater": alike, "the second rater": people}
        if (behind := round(people["QWK"] - alike["QWK"], 2)) > MOST_BEHIND_PEOPLE:
            flags.append(f"QWK is {behind:.2f} below that between people, over {MOST_BEHIND_PEOPLE:.2f}.")
    counts = confusion([each.mark for each in checks], [each.prediction for each in checks], scale.levels)
    table = pd.DataFrame(raters.values(), list(raters), dtype=object).T
    return {"agreement with the first rater": table, "people (rows), scorer (columns)": counts}, flags
