"""The claims of book/claims.yaml, each with a row for every run that bears on it."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from tefspan.book import measures, profiles, published, records, ruspan_runs, tef_runs
from tefspan.book.data.answers import TASKS
from tefspan.book.figures import side_name
from tefspan.errors import unknown
from tefspan.statistics import Estimate

SUPPORTS, CONTRADICTS, UNCLEAR, NOT_RUN = RESULTS = ("supports", "contradicts", "is unclear", "is not run")


@dataclass(frozen=True)
class Comparison:
    """What a claim sets against what. The head of book/claims.yaml explains the fields."""

    kind: str
    methods: list[str]
    rivals: list[str] = field(default_factory=list)
    measure: str = "accuracy"
    above: float = 0
    below: float = np.inf
    where: dict[str, str] = field(default_factory=dict)
    table: str = "mono"
    split: str = ".*"
    by_dimension: bool = False
    paper: str | None = None

    def admits(self, parameters: Mapping[str, Any]) -> bool:
        return all(re.fullmatch(pattern, str(parameters.get(name))) for name, pattern in self.where.items())


@dataclass(frozen=True)
class Row:
    """One run's word on one comparison. Without a `lead`, the run is planned and has no record."""

    comparison: Comparison
    parameters: Mapping[str, Any]
    lead: Estimate | None = None
    sides: str = ""
    test: str = ""
    paper: str = ""
    notes: Sequence[str] = ()

    @property
    def result(self) -> str:
        return result_of(self.lead, self.comparison.above, self.comparison.below)


@dataclass(frozen=True)
class Claim:
    key: str
    words: str
    chapter: str
    sentence: str
    written_from: str  # the counts that its rows had when the sentence was written
    comparisons: list[Comparison]
    rows: Sequence[Row] = ()

    @property
    def counts(self) -> str:
        counted = Counter(row.result for row in self.rows)
        parts = [f"{result}: {counted[result]}" for result in RESULTS if counted[result]]
        return "; ".join(parts) or "no rows"


def result_of(lead: Estimate | None, above: float = 0, below: float = np.inf) -> str:
    """The claim is that the lead lies between `above` and `below`."""
    if lead is None:
        return NOT_RUN
    if above < lead.low and lead.high < below:
        return SUPPORTS
    if lead.high < above or below < lead.low:
        return CONTRADICTS
    return UNCLEAR


def read_claims(root: Path) -> dict[str, Claim]:
    """Every claim, without its rows."""
    claims = {}
    for key, entry in yaml.safe_load((root / "book" / "claims.yaml").read_text(encoding="utf-8")).items():
        comparisons = [Comparison(**given) for given in entry.pop("comparisons")]
        claims[key] = Claim(key, comparisons=comparisons, **entry)
    return claims


def with_rows(*keys: str) -> dict[str, Claim]:
    """The named claims, or all of them, each with its rows: the largest model first, and missing runs last."""
    claims = read_claims(records.book_root())
    evidence = _Evidence()
    found = {}
    for key in keys or claims:
        if key not in claims:
            raise unknown("claim", key, claims)
        rows = [row for comparison in claims[key].comparisons for row in evidence.rows(comparison)]
        rows.sort(key=lambda row: (row.lead is None, -records.model_size(row.parameters["model"])))
        found[key] = replace(claims[key], rows=rows)
    return found


def runs_by_claim(root: Path, runs: list[profiles.Run]) -> dict[str, list[profiles.Run]]:
    """For each claim, those of a profile's `runs` that would give it a row."""
    needed = {}
    for key, claim in read_claims(root).items():
        sides = {str(run) for comparison in claim.comparisons for run in _runs_for(comparison, runs)}
        needed[key] = [run for run in runs if str(run) in sides]
    return needed


def _runs_for(comparison: Comparison, runs: list[profiles.Run]) -> list[profiles.Run]:
    runs = [run for run in runs if records.KINDS.get(run.chapter) == comparison.kind]
    runs = [run for run in runs if comparison.admits(run.parameters)]
    if comparison.kind != "ruspan":
        return runs
    # Each side of a trained comparison is a run of its own, and one side alone gives no row.
    named = {side.removesuffix(" tempered") for side in comparison.methods + comparison.rivals}
    settings: dict[str, dict[str, list[profiles.Run]]] = {}
    for run in runs:
        side = ruspan_runs.side_of(run.parameters)
        if side in named and _table_of(run.parameters) == comparison.table:
            settings.setdefault(records.run_name(run.parameters), {}).setdefault(side, []).append(run)
    whole = [sides for sides in settings.values() if _has_both_sides(comparison, sides)]
    return [run for sides in whole for seeds in sides.values() for run in seeds]


def _has_both_sides(comparison: Comparison, sides: Mapping[str, Any]) -> bool:
    def has_one(named: list[str]) -> bool:
        return any(side.removesuffix(" tempered") in sides for side in named)

    return has_one(comparison.methods) and (has_one(comparison.rivals) or not comparison.rivals)


def _table_of(parameters: Mapping[str, Any], test: str = "") -> str:
    """Which of the RUSPAN paper's tables a run belongs with, or one `test` of it such as `beetle UQ`."""
    if parameters["dataset"] in TASKS:
        return "other_tasks"
    tested_on = test.split()[:1] or (parameters.get("test_on") or parameters["dataset"]).split("+")
    return "mono" if set(tested_on) <= set(parameters["dataset"].split("+")) else "transfer"


class _Evidence:
    """The records and the cpu profile, each read when a comparison first needs it."""

    @cached_property
    def tef(self) -> list[tef_runs.Run]:
        return tef_runs.read_runs(styles=None)

    @cached_property
    def ruspan(self) -> list[dict[str, ruspan_runs.Run]]:
        return list(ruspan_runs.read_runs().values())

    @cached_property
    def planned(self) -> list[profiles.Run]:
        return profiles.read_runs(records.book_root(), "cpu")

    def rows(self, comparison: Comparison) -> list[Row]:
        if comparison.kind == "tef":
            rows = [row for run in self.tef for row in _on_posts(comparison, run)]
            done = [row.parameters for row in rows]
        elif comparison.kind == "ruspan":
            rows = [row for sides in self.ruspan for row in _on_answers(comparison, sides)]
            done = [row.parameters for row in rows]
        else:
            races = records.read_records(comparison.kind)
            rows = [row for race in races for row in _timed(comparison, race)]
            done = [race["parameters"] for race in races]  # a race need not have had these contenders

        missing = {_name_and_size(run.parameters): run for run in _runs_for(comparison, self.planned)}
        for parameters in done:
            missing.pop(_name_and_size(parameters), None)
        return rows + [Row(comparison, run.parameters) for run in missing.values()]


def _name_and_size(parameters: Mapping[str, Any]) -> tuple[str, int]:
    return records.run_name(parameters), parameters.get("limit", 0)


def _compared(comparison: Comparison, given: Mapping[str, Any], sides: Mapping[str, pd.DataFrame]) -> Row:
    """The weakest of the claim's methods against the strongest of its rivals."""
    measure = comparison.measure
    sign = -1 if measures.MEASURES[measure].is_error else 1
    ranked = sorted(sides, key=lambda side: sign * measures.estimate(measure, sides[side]).value)
    method = next(side for side in ranked if side in comparison.methods)
    chosen = [method, *[side for side in ranked if side in comparison.rivals][-1:]]
    lead = measures.estimate(measure, *[sides[side] for side in chosen][::sign])

    skill = "macro_f1" if comparison.kind == "ruspan" else "accuracy"  # as in each paper
    guessing = [side for side in chosen if measures.lead_over_trivial(skill, sides[side]).low <= 0]
    notes = [f"{side_name(side)} does not clearly beat guessing" for side in guessing]
    if len(guessing) == 2:
        notes = ["neither clearly beats guessing"]
    if absent := [side_name(side) for side in comparison.rivals if side not in sides]:
        notes.append(f"not run: {' and '.join(absent)}")
    return Row(comparison, given, lead, " against ".join(map(side_name, chosen)), notes=notes)


def published_lead(comparison: Comparison, scores: pd.Series) -> float:
    """The same comparison among a paper's scores for each method. NaN if the paper lacks one side."""
    return scores.filter(comparison.methods).min() - scores.filter(comparison.rivals).max()


def _on_posts(comparison: Comparison, run: tef_runs.Run) -> Iterator[Row]:
    if not comparison.admits(run.record["parameters"]):
        return
    parts = run.by_dimension() if comparison.by_dimension else {"": run}
    for dimension, part in parts.items():
        sides = {side: part.outcomes(side) for side in comparison.methods + comparison.rivals}
        row = _compared(comparison, run.record["parameters"], sides)
        paper = comparison.paper
        if paper is None:
            scores = published.tef_scores(comparison.measure, run.mind_language, dimension)
            paper = f"{published_lead(comparison, scores):+.1f}" + ("" if run.mind_language else " on MIND")
        test = ", ".join(filter(None, [run.variant, dimension, f"n = {len(part.items)}"]))
        yield replace(row, test=test, paper=paper, notes=list(filter(None, [*row.notes, run.caution])))


def _on_answers(comparison: Comparison, runs: Mapping[str, ruspan_runs.Run]) -> Iterator[Row]:
    if not _has_both_sides(comparison, runs):
        return
    named = {side: side.removesuffix(" tempered") for side in comparison.methods + comparison.rivals}
    ours = {side: runs[name] for side, name in named.items() if name in runs}
    first = next(iter(ours.values()))
    for split in first.splits:
        test = first.test_of(split)
        is_wanted = _table_of(first.parameters, test) == comparison.table and re.match(comparison.split, test)
        if not is_wanted or any(split not in run.splits for run in ours.values()):
            continue
        sides = {side: run.outcomes(split, calibrated=side != named[side]) for side, run in ours.items()}
        row = _compared(comparison, first.parameters, sides)
        part = ruspan_runs.name_of_test(split) if " " in split else split
        words = f"{part}, n = {next(iter(sides.values())).id.nunique():,}"
        notes = [*row.notes, *_on_seeds(row, min(side.seed.nunique() for side in sides.values()))]
        if test in first.records[0]["summary"].get("provenance", {}).get("unchecked", {}):
            notes.append("we could not check these answers against the authors' file")
        paper = _in_ruspan_paper(comparison, test) if comparison.paper is None else comparison.paper
        yield replace(row, test=words, paper=paper, notes=notes)


def _on_seeds(row: Row, seeds: int) -> list[str]:
    if seeds >= measures.SEEDS:
        return []
    is_decided = row.result != UNCLEAR and row.comparison.measure == "macro_f1"
    if row.lead and is_decided and abs(row.lead.value - row.comparison.above) < published.noise():
        return ["its interval leaves out seeds, and another seed could undo the result"]
    return ["its interval leaves out seeds"]


def _in_ruspan_paper(comparison: Comparison, test: str) -> str:
    cells = published.as_one_family(published.ruspan_cells(comparison.table)).loc[published.RUSPAN_MODEL]
    lead = published_lead(comparison, cells.loc[test]) if test in cells.index else np.nan
    if np.isnan(lead):
        return "no such test"
    return f"{lead:+.1f}" + (", within the noise" if abs(lead) < published.noise() else "")


def _timed(comparison: Comparison, race: records.Record) -> Iterator[Row]:
    [method] = comparison.methods
    laps = [lap for lap in race["items"] if re.match(comparison.split, lap.get("job", ""))]
    contenders = {lap["contender"] for lap in laps}
    rivals = [rival for rival in comparison.rivals if {method, rival} <= contenders]
    if rivals:
        ratios = {rival: measures.speed_up(laps, method, rival) for rival in rivals}
        fastest = min(rivals, key=lambda rival: ratios[rival].value)
        sides = f"“{method}” against “{fastest}”"
        test = f"{race['parameters']['rounds']} rounds, {records.machine(race)}"
        yield Row(comparison, race["parameters"], ratios[fastest], sides, test, comparison.paper or "")
