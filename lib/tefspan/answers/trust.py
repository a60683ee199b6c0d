"""What held-out marks show of a scorer: how well it agrees with people, and which answers it may be left.

`checked` has a row for each such mark: `question_id`, `mark`, `prediction` and `confidence`.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.stats import beta, binom, t

from tefspan.answers.rubrics import level_values
from tefspan.answers.stored import Trained
from tefspan.ruspan.questions import Question
from tefspan.statistics import FEWEST, agreement, macro_f1

MOST_WRONG = 0.15  # of the scores that stand without a person
MOST_DENIED = 0.04  # of the held-out answers that earned credit: those that would get none, and no flag
# Below the first, many sure answers would let a few doubtful ones pass on their average.
_THRESHOLDS = np.arange(30, 39) / 40
_RISK = 0.1
_FEWEST_KEPT = 50  # a shorter run of right answers is too often luck
ALL = "all questions"
Scales = Mapping[str, Trained]


@dataclass(frozen=True)
class Trust:
    """A score on one of `questions` stands from a confidence of `least`, or `least_for_none` if it is the lowest.

    `trade_off` has a row for each `threshold` that was tried: the marks `kept` from there up on those questions,
    their `errors`, and the `bound` on that rate, at the `risk` of being wrong.
    """

    questions: frozenset[str]
    least: float
    least_for_none: float
    trade_off: pd.DataFrame
    risk: float


def find_trust(checked: pd.DataFrame, scales: Scales, target: float | None = None) -> Trust:
    """Each threshold is held to its bound at 90%. A `target` is a promise: its ten bounds hold together at 95%."""
    if len(checked) < FEWEST:
        return Trust(frozenset(), np.inf, np.inf, pd.DataFrame(), _RISK)
    is_wrong = checked.mark != checked.prediction
    right = (~is_wrong).groupby(checked.question_id).sum()
    by_guessing = checked.groupby("question_id").mark.agg(lambda marks: marks.value_counts().max())
    questions = frozenset(right.index[right > by_guessing])

    confidence = checked.confidence.to_numpy(float)
    deciles = np.unique(np.quantile(confidence, np.arange(10) / 10, method="lower"))
    thresholds, risk = (deciles, 0.05 / 10) if target else (_THRESHOLDS, _RISK)
    is_sure = confidence >= thresholds[:, None]
    is_kept = is_sure & checked.question_id.isin(questions).to_numpy()
    table = pd.DataFrame({"threshold": thresholds, "kept": is_kept.sum(axis=1)})
    table["errors"] = is_kept[:, is_wrong].sum(axis=1)
    # The questions were picked by these same marks, so the bound must also hold without that pick.
    unpicked = error_bound(is_sure[:, is_wrong].sum(axis=1), is_sure.sum(axis=1), risk)
    table["bound"] = np.maximum(error_bound(table.errors, table.kept, risk), unpicked)
    table = table[table.kept >= (1 if target else _FEWEST_KEPT)]
    least = min(table.threshold[table.bound <= (target or MOST_WRONG)], default=np.inf)

    has_credit, is_denied = _credit(checked, scales)
    spares_credit = is_kept[:, is_denied].sum(axis=1) <= MOST_DENIED * has_credit.sum()
    least_for_none = min(thresholds[spares_credit & (thresholds >= least)], default=np.inf)
    return Trust(questions, least, least_for_none, table, risk)


def is_belied(trust: Trust, checked: pd.DataFrame, target: float | None = None) -> bool:
    """Whether these marks show clearly more errors than were to be expected of the scores that would stand."""
    kept = checked[checked.question_id.isin(trust.questions) & (checked.confidence >= trust.least)]
    errors = (kept.mark != kept.prediction).sum()
    return bool(binom.sf(errors - 1, len(kept), target or MOST_WRONG) < 0.05)


def error_bound(errors: ArrayLike, count: ArrayLike, risk: float) -> np.ndarray:
    """An exact binomial bound on an error rate."""
    return np.nan_to_num(beta.ppf(1 - risk, np.add(errors, 1), np.subtract(count, errors)), nan=1)


def _credit(checked: pd.DataFrame, scales: Scales) -> tuple[pd.Series, pd.Series]:
    """Whether a person gave each more than the lowest level, and whether the scorer then gave it that."""
    lowest = checked.question_id.map({key: scale.levels[0] for key, scale in scales.items()})
    has_credit = checked.mark != lowest
    return has_credit, has_credit & (checked.prediction == lowest)


def validation_table(checked: pd.DataFrame, scales: Scales) -> pd.DataFrame:
    """The first row is for all answers. Its rates are means over the questions, since pooling flatters."""
    has_credit, is_denied = _credit(checked, scales)
    rows = {}
    for key, own in checked.groupby("question_id", sort=False):
        rows[key] = agreement_of(own, "prediction", scales[key]) | {
            "macro-F1": macro_f1(list(own.mark), list(own.prediction)) / 100,
            "commonest": own.mark.value_counts().max() / len(own),
            "earned credit": has_credit[own.index].sum(),
            "given none": is_denied[own.index].sum(),
        }
    table = pd.DataFrame.from_dict(rows, orient="index")
    weights = table.notna().mul(table.answers, axis=0).sum()
    overall = table.mul(table.answers, axis=0).sum() / weights.replace(0, np.nan)
    counts = ["answers", "earned credit", "given none"]
    overall[counts] = table[counts].sum()
    overall["macro-F1"] = macro_f1(list(checked.mark), list(checked.prediction)) / 100
    table = pd.concat([overall.to_frame(ALL).T, table])
    return table.astype(dict.fromkeys(counts, int)).rename_axis("question_id")


def agreement_of(rows: pd.DataFrame, other: str, scale: Trained) -> dict[str, float]:
    """Of the column `other` with the marks, on one question."""
    place = {level: number for number, level in enumerate(scale.levels)}
    return {"answers": len(rows)} | agreement(rows.mark.map(place), rows[other].map(place), _values(scale))


def _values(scale: Trained) -> list[float]:
    return level_values(Question(scale.question, dict.fromkeys(scale.levels, "")))


def group_gaps(checked: pd.DataFrame, scales: Scales, groups: pd.Series, students: pd.Series) -> pd.DataFrame:
    """How much kinder the scorer is to each group than to the others, in standard deviations of the marks.

    The answers to all questions are pooled, and a student's count as one. The intervals hold together at 95%.
    """
    values = {key: dict(zip(scale.levels, _values(scale), strict=True)) for key, scale in scales.items()}
    ranges = checked.question_id.map({key: np.ptp(list(own.values())) for key, own in values.items()})

    def centred(column: str) -> pd.Series:
        points = [values[key][level] for key, level in zip(checked.question_id, checked[column], strict=True)]
        shares = pd.Series(points, checked.index) / ranges
        return shares - shares.groupby(checked.question_id).transform("mean")

    kindness = (centred("prediction") - centred("mark")) / (centred("mark").std() or np.nan)
    rows = {}
    for name in groups.unique():
        sides = [kindness[groups == name], kindness[groups != name]]
        sums = [(side - side.mean()).groupby(students).sum() for side in sides]
        fewest = min(map(len, sums))
        rows[name] = {"answers": len(sides[0]), "gap": np.nan, "low": np.nan, "high": np.nan}
        if fewest >= FEWEST:
            gap = sides[0].mean() - sides[1].mean()
            variance = sum(
                own.var() * len(own) / len(side) ** 2 for own, side in zip(sums, sides, strict=True)
            )
            tests = groups.nunique() if groups.nunique() > 2 else 1
            margin = t.ppf(1 - 0.025 / tests, fewest - 1) * np.sqrt(variance)
            rows[name] |= {"gap": gap, "low": gap - margin, "high": gap + margin}
    return pd.DataFrame.from_dict(rows, orient="index")
