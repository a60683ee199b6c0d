"""The book's one rule for a verdict: on a comparison, and on a claim that rests on several."""

from collections.abc import Sequence
from dataclasses import dataclass

from tefspan.book import measures
from tefspan.book.measures import Outcomes
from tefspan.errors import unknown
from tefspan.statistics import Estimate

HOLDS, FAILS, INCONCLUSIVE, NOT_TESTED = VERDICTS = ("holds", "fails", "inconclusive", "not tested")

# The gates. Any one of them leaves a comparison not tested.
MISSING = "the run is not recorded"
TOO_SMALL = "the recorded run is smaller than planned"
NO_SIGNAL = "the better side does not beat the trivial baseline"
BROKEN_RIVAL = "the worse side is a trained method that does not beat the trivial baseline"
AWAITED = (MISSING, TOO_SMALL)  # the gates that the planned run would lift


@dataclass(frozen=True)
class Finding:
    """A comparison's verdict. One that is not tested names its `gate`, and has no estimate."""

    verdict: str
    estimate: Estimate | None = None
    gate: str = ""


def predicted_range(expect: str, margin: float) -> tuple[float, float]:
    """Where a claim says that the estimate lies. A speed is a ratio, and any other is a lead in points."""
    ranges = {
        "ahead": (margin, float("inf")),
        "as_good": (-margin, float("inf")),
        "faster": (margin, float("inf")),
        "about": (margin - 1, margin + 1),
    }
    if expect not in ranges:
        raise unknown("expectation", expect, ranges)
    return ranges[expect]


def decide(estimate: Estimate, expect: str = "ahead", margin: float = 0) -> Finding:
    """It holds if the whole interval is where the claim predicts, and fails if none of it is."""
    lowest, highest = predicted_range(expect, margin)
    if lowest < estimate.low and estimate.high < highest:
        return Finding(HOLDS, estimate)
    if estimate.high < lowest or highest < estimate.low:
        return Finding(FAILS, estimate)
    return Finding(INCONCLUSIVE, estimate)


def beats_trivial(outcomes: Outcomes, trained: bool = False) -> bool:
    """A trained scorer is held to macro-F1, and a fusion rule to accuracy, as in their papers."""
    return measures.lead_over_trivial("macro_f1" if trained else "accuracy", outcomes).low > 0


def compare(
    measure: str,
    first: Outcomes,
    second: Outcomes | None,
    expect: str = "ahead",
    margin: float = 0,
    trained: bool = False,
) -> Finding:
    """On the claim that `first` is ahead of `second`, or as good. With no second, that it is above zero."""
    if second is None:
        lead = measures.estimate(measure, first)
        second = first
    elif measures.MEASURES[measure].is_error:
        lead = measures.estimate(measure, second, minus=first)
    else:
        lead = measures.estimate(measure, first, minus=second)
    better, worse = (first, second) if lead.value >= 0 else (second, first)
    if not beats_trivial(better, trained):
        return Finding(NOT_TESTED, gate=NO_SIGNAL)
    if trained and not beats_trivial(worse, trained):
        return Finding(NOT_TESTED, gate=BROKEN_RIVAL)
    return decide(lead, expect, margin)


def overall(verdicts: Sequence[str]) -> str:
    """A claim holds if at least half of its tested comparisons hold and none fails, and the other way round."""
    tested = [verdict for verdict in verdicts if verdict != NOT_TESTED]
    if not tested:
        return NOT_TESTED
    for verdict, opposite in [(HOLDS, FAILS), (FAILS, HOLDS)]:
        if 2 * tested.count(verdict) >= len(tested) and opposite not in tested:
            return verdict
    return INCONCLUSIVE
