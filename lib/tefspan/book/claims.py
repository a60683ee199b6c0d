"""The claims, and their verdicts: each row of book/comparisons.csv, put to the records under the one rule."""

import csv
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tefspan.book import measures, records, rule, ruspan_runs, tef_runs
from tefspan.book.measures import Outcomes
from tefspan.book.rule import MISSING, NOT_TESTED, TOO_SMALL, Finding
from tefspan.errors import unknown

# Each claim's words and its chapter. T is for TEF's paper, R for RUSPAN's, and A for our additions.
CLAIMS = {
    "T1": ("TEF beats asking once, and both votes", "tef/results"),
    "T2": ("TEF never trails by much on any of MIND's dimensions", "tef/results"),
    "T3": ("Either half of TEF still beats Soft Vote", "tef/ablations"),
    "T4": ("TEF's confidence is the best calibrated", "tef/calibration"),
    "T5": ("TEF stays best under other prompts", "tef/robustness"),
    "T6": ("Judging sentences costs about three times as much as asking once", "tef/efficiency"),
    "R1": ("RUSPAN is as good as a classifier, and as retrieval", "ruspan/benchmarks"),
    "R2": ("RUSPAN beats trained generation, and answer-rubric alignment", "ruspan/benchmarks"),
    "R3": ("RIM carries over better to a changed scale", "ruspan/transfer"),
    "R4": ("RUSPAN is faster than retrieval and generation", "ruspan/throughput"),
    "R5": ("Middle levels are hardest, and RUSPAN is as good as any on them", "ruspan/levels"),
    "R6": ("Rubric text does not help a classifier", "ruspan/rubrics"),
    "R7": ("Level names do as well as detailed rubrics", "ruspan/rubrics"),
    "R8": ("The sample solution can be left out", "ruspan/rubrics"),
    "R9": ("On another task RUSPAN loses at most a point, and gains on an unseen target", "ruspan/tasks"),
    "A1": ("Reading the instruction once makes TEF faster", "tef/efficiency"),
    "A2": ("Removing the model's lean makes TEF more accurate", "tef/results"),
    "A3": ("A fit to labelled posts improves TEF's confidence", "tef/calibration"),
    "A4": ("Putting the rubrics first makes scoring faster", "ruspan/throughput"),
    "A5": ("Putting the rubrics first makes scoring more accurate", "ruspan/throughput"),
    "A6": ("A fitted temperature improves a scorer's confidence", "ruspan/levels"),
    "A7": ("A scorer trained on sentences judges them better than a prompt does", "apply/both"),
}
Row = dict[str, str]
"""One line of book/comparisons.csv."""


@dataclass(frozen=True)
class Comparison:
    row: Row
    finding: Finding
    caution: str = ""


@dataclass(frozen=True)
class Claim:
    key: str
    words: str
    chapter: str
    comparisons: list[Comparison]

    @property
    def tested(self) -> list[Comparison]:
        return [comparison for comparison in self.comparisons if comparison.finding.verdict != NOT_TESTED]

    @property
    def verdict(self) -> str:
        return rule.overall([comparison.finding.verdict for comparison in self.comparisons])

    @property
    def is_provisional(self) -> bool:
        """It has a verdict, which a planned run that is not yet recorded may change."""
        awaits_a_run = any(comparison.finding.gate in rule.AWAITED for comparison in self.comparisons)
        return bool(self.tested) and awaits_a_run


def read_comparisons() -> list[Row]:
    with (records.book_root() / "book" / "comparisons.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def judge_claims(*keys: str) -> dict[str, Claim]:
    """The named claims, or all of them."""
    evidence = _Evidence()
    rows = read_comparisons()
    claims = {}
    for key in keys or CLAIMS:
        if key not in CLAIMS:
            raise unknown("claim", key, CLAIMS)
        comparisons = [evidence.weigh(row) for row in rows if row["claim"] == key]
        claims[key] = Claim(key, *CLAIMS[key], comparisons)
    return claims


class _Evidence:
    """The records, each kind read when a row first needs it."""

    def __init__(self) -> None:
        self._runs: dict[tuple[str, ...], tef_runs.Run | str] = {}

    @cached_property
    def tef(self) -> list[records.Record]:
        return tef_runs.read_joined()

    @cached_property
    def ruspan(self) -> dict[str, dict[str, ruspan_runs.Run]]:
        return ruspan_runs.read_runs()

    def weigh(self, row: Row) -> Comparison:
        if row["kind"] == "tef":
            key = tuple(row[column] for column in ("dataset", "part", "model", "style", "n"))
            if key not in self._runs:  # many rows share a run, and fusing it takes a while
                self._runs[key] = _planned_run(row, self.tef)
            return _on_posts(row, self._runs[key])
        if row["kind"] == "ruspan":
            setting = f"{records.short_name(row['model'])} on {records.data_name(row['dataset'])}"
            return _on_answers(row, self.ruspan.get(setting, {}))
        return _on_speed(row, records.read_records(row["kind"]))


def _stopped(row: Row, gate: str) -> Comparison:
    return Comparison(row, Finding(NOT_TESTED, gate=gate))


def _is_for(row: Row, record: records.Record) -> bool:
    given = record["parameters"]
    return given["dataset"] == row["dataset"] and Path(given["model"]).name == row["model"]


def _compare(row: Row, first: Outcomes, second: Outcomes | None) -> Finding:
    """The row's comparison, with the interval over what the row says to resample."""
    sides = []
    for side in (first, second):
        sides.append(None if side is None else side.assign(cluster=_clusters(row["resample"], side)))
    trained = row["kind"] == "ruspan"
    return rule.compare(row["measure"], sides[0], sides[1], row["expect"], float(row["margin"]), trained)


def _clusters(resample: str, outcomes: Outcomes) -> list[str]:
    if resample == "questions":
        return list(outcomes.question)
    return list(outcomes.id.str[:3] if resample == "bills" else outcomes.id)


def _planned_run(row: Row, runs: list[records.Record]) -> tef_runs.Run | str:
    """The row's run, cut to its part and size; or the gate that stops it."""
    candidates = []
    for record in filter(lambda record: _is_for(row, record), runs):
        given = record["parameters"]
        if given["style"] == row["style"] and given["splitter"] == "paper":
            candidates.append(record)
    if not candidates:
        return MISSING
    record = max(candidates, key=lambda record: (record["parameters"]["direct"], len(record["items"])))
    items = [item for item in record["items"] if row["part"] in ("", item["dimension"])]
    # Every row's run includes Direct. One without it would let a claim hold against its weaker rivals alone.
    if len(items) < int(row["n"]) or not record["parameters"]["direct"]:
        return TOO_SMALL
    return tef_runs.Run(record, items=items[: int(row["n"])])


def _on_posts(row: Row, run: tef_runs.Run | str) -> Comparison:
    if isinstance(run, str):
        return _stopped(row, run)
    return Comparison(row, _compare(row, _fused(run, row["first"]), _fused(run, row["second"])), run.caution)


def _fused(run: tef_runs.Run, side: str) -> Outcomes:
    fusion_rule, _, correction = side.partition(" ")
    if correction == "labels":
        return run.fitted_outcomes(fusion_rule)
    return (run.corrected(correction) if correction else run).outcomes(fusion_rule)


def _on_answers(row: Row, runs: dict[str, ruspan_runs.Run]) -> Comparison:
    sides = []
    for side in filter(None, (row["first"], row["second"])):
        run = runs.get(side.removesuffix(" tempered"))
        if run is None or row["part"] not in run.splits:
            return _stopped(row, MISSING)
        sides.append(run.outcomes(row["part"], calibrated=side.endswith(" tempered")))
    seeds = set(sides[0].seed) & set(sides[-1].seed)
    answers = min(side.groupby("seed").size().min() for side in sides)
    if len(seeds) < int(row["seeds"]) or answers < int(row["n"]):
        return _stopped(row, TOO_SMALL)
    first, second = measures.on_common_seeds(sides[0], sides[-1])
    return Comparison(row, _compare(row, first, second if row["second"] else None))


def _on_speed(row: Row, races: list[records.Record]) -> Comparison:
    from tefspan.book.timing import speed_up  # it loads PyTorch, which no other row needs

    candidates = []
    for record in filter(lambda record: _is_for(row, record), races):
        laps = [lap for lap in record["items"] if lap.get("job", "") == row["part"]]
        if {row["first"], row["second"]} <= {lap["contender"] for lap in laps}:
            candidates.append((record["parameters"]["rounds"], laps))
    if not candidates:
        return _stopped(row, MISSING)
    rounds, laps = max(candidates, key=lambda candidate: candidate[0])
    if rounds < int(row["n"]):
        return _stopped(row, TOO_SMALL)
    ratio = speed_up(laps, row["first"], row["second"])
    return Comparison(row, rule.decide(ratio, row["expect"], float(row["margin"])))
