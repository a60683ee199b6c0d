"""From a scorer's probabilities to a class's marks: which stand, as held-out marks show, and which need a person."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import inf, nan
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.stats import beta, binom

from tefspan.answers.roll import Response, Roll
from tefspan.answers.stored import Check, Description, Judged, Trained, as_trained, fingerprint
from tefspan.answers.students import grouped
from tefspan.ruspan.questions import Question
from tefspan.statistics import FEWEST

FOR_A_PERSON = "for a person to score"
MOST_WRONG = 0.15  # of the scores that stand without a person
MOST_DENIED = 0.04  # of the held-out answers that earned credit: those that would get none, and no flag
# Below the first, many sure answers would let a few doubtful ones pass on their average.
_THRESHOLDS = np.arange(30, 39) / 40
_RISK = 0.1
_FEWEST_KEPT = 50  # a shorter run of right answers is too often luck
Scales = Mapping[str, Trained]


class Cut(NamedTuple):
    """The checks that are `kept` from this confidence up, their `errors`, and the `bound` on that rate."""

    threshold: float
    kept: int
    errors: int
    bound: float


@dataclass(frozen=True)
class Trust:
    """A score on one of `questions` stands from a confidence of `least`, or `least_for_none` if it is the lowest.

    `checks` show that. Each of the `cuts` that were tried has a bound that may be wrong, at the `risk`.
    """

    checks: list[Check]
    target: float | None
    checked: Collection[str] = ()  # the questions that they cover, if they are enough
    questions: Collection[str] = ()
    least: float = inf
    least_for_none: float = inf
    cuts: Sequence[Cut] = ()
    risk: float = _RISK


class Guess(NamedTuple):
    """What the scorer makes of an answer."""

    p: dict[str, float]
    prediction: str = ""
    confidence: float = nan
    is_shortened: bool = False


@dataclass(frozen=True)
class Grading:
    """`rows` has one for each of the roll's responses: its `Guess`, `why` it needs a person, and its final score.

    `own` are those of the trust's checks that come from this class, by row. `uncovered` says why a question has none.
    """

    roll: Roll
    rows: pd.DataFrame
    scales: Scales
    uncovered: dict[str, str]
    trust: Trust
    own: dict[int, Check]


def grade(roll: Roll, judged: Iterable[Judged], description: Description, target: float | None) -> Grading:
    """`judged` is for the answers that are not empty, with the levels as the scorer learnt them."""
    waiting = iter(judged)
    asked = {key: roll.questions[key] for key in roll.by_question}
    as_learnt = description.as_learnt(asked)
    guesses = [
        _guess(as_learnt[each.question_id], *next(waiting)) if each.text else Guess({})
        for each in roll.responses
    ]
    scales = description.questions | {key: as_trained(question) for key, question in asked.items()}
    uncovered = description.uncovered(asked)

    learnt = {each.fingerprint: each for each in description.seen}
    own = {row: each for row, each in _checks_of(roll, guesses, learnt) if each.question_id not in uncovered}
    here = {each.fingerprint for each in own.values()}
    earlier = [each for each in description.held_out if each.question_id not in uncovered]
    earlier = [each for each in earlier if each.fingerprint not in here]
    trust = find_trust([*own.values(), *earlier], scales, target)
    fresh = {row: each for row, each in own.items() if each.fingerprint not in learnt}
    if _is_belied(trust, fresh.values()):  # this class is unlike the one that it learnt from
        own = fresh
        trust = find_trust(list(fresh.values()), scales, target)

    marked = grouped((each for each in roll.responses if each.is_marked), _as_written)
    verdicts = []
    for response, guess in zip(roll.responses, guesses, strict=True):
        why = _reason(response, guess, uncovered, trust, marked.get(_as_written(response), []))
        verdicts.append((*guess, why, _flag(response, guess, why), *_final(response, guess)))
    columns = [*Guess._fields, "why", "flag", "scored_by", "level", "points", "final_score"]
    rows = roll.rows.join(pd.DataFrame(verdicts, columns=columns))
    if any(each.worth.goes_by_names for each in roll.responses):  # one kind of value to a column
        rows["final_score"] = [None if score is None else str(score) for *_, score in verdicts]
    return Grading(roll, rows, scales, uncovered, trust, own)


def _guess(question: Question, shares: np.ndarray, is_shortened: bool) -> Guess:
    p = dict(zip(question.levels, shares.tolist(), strict=True))
    return Guess(p, max(p, key=p.__getitem__), max(p.values()), is_shortened)


def _checks_of(roll: Roll, guesses: list[Guess], learnt: dict[str, Check]) -> Iterator[tuple[int, Check]]:
    """The marks that are a fair test. One that the scorer learnt from keeps its held-out prediction.

    A mark from a review is left out, since those answers were picked for being hard.
    """
    for row, each in enumerate(roll.responses):
        if each.level and each.text:
            key = fingerprint(each.question_id, each.text)
            unseen = learnt.get(key) or guesses[row]
            if unseen.prediction in each.worth.points and (key in learnt or not each.is_reviewed):
                yield row, Check(key, each.question_id, each.level, unseen.prediction, unseen.confidence)


def _as_written(response: Response) -> tuple[str, str]:
    return response.question_id, response.text.casefold()


def _reason(
    response: Response, guess: Guess, uncovered: Mapping[str, str], trust: Trust, copies: Sequence[Response]
) -> str:
    """Why it needs a person, or nothing. `copies` are the same answer, from students whom a person has marked."""
    if response.is_marked or not response.text:
        return ""
    if response.may_be_unread:
        return "the export's 0 may mean that nobody has read it"
    if response.is_unreadable:
        return "it has a picture, or a spreadsheet has lost its text"
    if guess.is_shortened:
        return "too long, so the scorer read only part of it"
    if response.question_id not in trust.checked:
        return uncovered.get(response.question_id, "too few marks can check the scorer")
    if response.question_id not in trust.questions:
        return "on this question the scorer does no better than the commonest level"
    if trust.least == inf:
        return "your marks show no confidence from which the scorer is safe"
    if guess.confidence < trust.least:
        return f"the scorer's confidence is under {trust.least:.3g}"
    if guess.prediction == response.worth.lowest and guess.confidence < trust.least_for_none:
        return "the scorer is not sure enough to give no credit"
    if copies and all(each.level != guess.prediction for each in copies):
        return "you gave the same answer another mark"
    return ""


def _flag(response: Response, guess: Guess, why: str) -> str:
    if not response.text:
        return "empty answer" if response.is_asked else "not attempted"
    return why and ("shortened" if guess.is_shortened else FOR_A_PERSON)


def _final(response: Response, guess: Guess) -> tuple[str, str, float, object]:
    """Who scored it, its level, its points, and its score as it is shown: the points, or a named level."""
    if response.is_marked:
        source, level, points = "person", response.level, response.points
    elif response.may_be_unread:
        source, level, points = "export", "", 0.0
    elif response.is_asked:
        source = "model" if guess.prediction else "blank"
        level = guess.prediction or response.worth.lowest
        points = response.worth.points[level]
    else:
        return "", "", nan, None
    number = round(points, 4)
    if level and response.worth.goes_by_names:
        return source, level, points, level
    return source, level, points, int(number) if number % 1 == 0 else number


def by_question(checks: Iterable[Check]) -> dict[str, list[Check]]:
    return grouped(checks, lambda each: each.question_id)


def right_by_guessing(checks: Sequence[Check]) -> int:
    """How many the commonest level would get right."""
    return max(Counter(each.mark for each in checks).values())


def beats_guessing(checks: Sequence[Check]) -> bool:
    return sum(each.mark == each.prediction for each in checks) > right_by_guessing(checks)


def credit(checks: Sequence[Check], scales: Scales) -> tuple[np.ndarray, np.ndarray]:
    """Whether a person gave each more than the lowest level, and whether the scorer then gave it that."""
    has_credit = np.array([each.mark != scales[each.question_id].levels[0] for each in checks])
    gives_none = np.array([each.prediction == scales[each.question_id].levels[0] for each in checks])
    return has_credit, has_credit & gives_none


def find_trust(checks: list[Check], scales: Scales, target: float | None = None) -> Trust:
    """Each threshold is held to its bound at 90%. A `target` is a promise: its ten bounds hold together at 95%."""
    if len(checks) < FEWEST:
        return Trust(checks, target)
    checked = by_question(checks)
    questions = {key for key, own in checked.items() if beats_guessing(own)}
    is_wrong = np.array([each.mark != each.prediction for each in checks])
    confidence = np.array([each.confidence for each in checks])
    deciles = np.unique(np.quantile(confidence, np.arange(10) / 10, method="lower"))
    thresholds = deciles if target else _THRESHOLDS
    risk = 0.05 / 10 if target else _RISK
    fewest = 1 if target else _FEWEST_KEPT

    is_sure = confidence >= thresholds[:, None]
    is_kept = is_sure & [each.question_id in questions for each in checks]
    kept = is_kept.sum(axis=1)
    errors = is_kept[:, is_wrong].sum(axis=1)
    # The questions were picked by these same marks, so the bound must also hold without that pick.
    unpicked = error_bound(is_sure[:, is_wrong].sum(axis=1), is_sure.sum(axis=1), risk)
    bounds = np.maximum(error_bound(errors, kept, risk), unpicked)
    cuts = [cut for cut in map(Cut, thresholds, kept, errors, bounds) if cut.kept >= fewest]
    least = min((cut.threshold for cut in cuts if cut.bound <= (target or MOST_WRONG)), default=inf)

    has_credit, is_denied = credit(checks, scales)
    spares_credit = is_kept[:, is_denied].sum(axis=1) <= MOST_DENIED * has_credit.sum()
    least_for_none = min(thresholds[spares_credit & (thresholds >= least)], default=inf)
    return Trust(checks, target, checked, questions, least, least_for_none, cuts, risk)


def _is_belied(trust: Trust, checks: Iterable[Check]) -> bool:
    """Whether these show clearly more errors than were to be expected of the scores that would stand."""
    kept = [each for each in checks if each.question_id in trust.questions and each.confidence >= trust.least]
    errors = sum(each.mark != each.prediction for each in kept)
    return bool(binom.sf(errors - 1, len(kept), trust.target or MOST_WRONG) < 0.05)


def error_bound(errors: ArrayLike, count: ArrayLike, risk: float) -> np.ndarray:
    """An exact binomial bound on an error rate."""
    return np.nan_to_num(beta.ppf(1 - risk, np.add(errors, 1), np.subtract(count, errors)), nan=1)
