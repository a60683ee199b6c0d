"""The claims of book/claims.yaml: a row for every run that bears on each, and the card that shows them."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from tefspan.book import measures, published, records, ruspan_runs, tef_runs
from tefspan.book.chapter import say
from tefspan.book.figures import side_name
from tefspan.book.profiles import Planned, read_profile
from tefspan.statistics import Estimate

SUPPORTS, CONTRADICTS, UNCLEAR, NOT_RUN = RESULTS = ("supports", "contradicts", "is unclear", "is not run")
_PLURALS = ("support", "contradict", "are unclear", "are not run")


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

    @property
    def noise(self) -> float:
        """That of RUSPAN's paper, on the tests that this comparison covers."""
        return published.noise(self.table, self.split)

    def admits(self, parameters: Mapping[str, Any]) -> bool:
        return all(re.fullmatch(pattern, str(parameters.get(name))) for name, pattern in self.where.items())

    def sides_among(self, trained: Container[str]) -> dict[str, str]:
        """Each side that the `trained` methods give, and its method. One side alone is no comparison."""
        sides = {side: side.removesuffix(" tempered") for side in self.methods + self.rivals}
        sides = {side: method for side, method in sides.items() if method in trained}
        has_rival = sides.keys() & self.rivals or not self.rivals
        return sides if sides.keys() & self.methods and has_rival else {}

    def runs_among(self, runs: list[Planned]) -> list[Planned]:
        """Those of a profile's runs that would give it a row."""
        runs = [run for run in runs if run.kind == self.kind and self.admits(run.parameters)]
        if self.kind != "ruspan":
            return runs
        settings: dict[str, dict[str, list[Planned]]] = defaultdict(lambda: defaultdict(list))
        for run in runs:
            if ruspan_runs.table_of(run.parameters) == self.table:
                settings[records.run_name(run.parameters)][ruspan_runs.side_of(run.parameters)].append(run)
        needed = []
        for trained in settings.values():
            for method in self.sides_among(trained).values():
                needed += trained[method]
        return needed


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
        """Such as `1 supports, 2 are unclear`."""
        counted = Counter(row.result for row in self.rows)
        parts = []
        for result, plural in zip(RESULTS, _PLURALS, strict=True):
            if counted[result]:
                parts.append(f"{counted[result]} {result if counted[result] == 1 else plural}")
        return ", ".join(parts) or "no rows"

    def runs_among(self, runs: list[Planned]) -> set[Planned]:
        return {run for comparison in self.comparisons for run in comparison.runs_among(runs)}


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
    root = records.book_root()
    claims = read_claims(root)
    planned = read_profile(root, "cpu")
    read = cache(_read)
    found = {}
    for key in keys or claims:
        rows = []
        for comparison in claims[key].comparisons:
            rows_of = _ROWS.get(comparison.kind, _timed)
            recorded = [row for run in read(comparison.kind) for row in rows_of(comparison, run)]
            rows += recorded + _missing(comparison, recorded, planned, root)
        rows.sort(key=lambda row: (row.lead is None, -records.model_size(row.parameters["model"])))
        found[key] = replace(claims[key], rows=rows)
    return found


def _read(kind: str) -> list[Any]:
    if kind == "ruspan":
        return list(ruspan_runs.read_runs().values())
    return tef_runs.read_runs(styles=None) if kind == "tef" else records.read_records(kind)


def _missing(comparison: Comparison, recorded: list[Row], planned: list[Planned], root: Path) -> list[Row]:
    """One row for all the parts, seeds and sides of a run. A smaller run does not stand in for it."""

    def name(given: Mapping[str, Any]) -> tuple[str, int]:
        return records.run_name(given), given.get("limit", 0)

    shown = {name(row.parameters) for row in recorded}
    missing = []
    for run in comparison.runs_among(planned):
        if name(run.parameters) not in shown and not run.is_done(root):
            shown.add(name(run.parameters))
            missing.append(Row(comparison, run.parameters))
    return missing


def _compared(comparison: Comparison, given: Mapping[str, Any], sides: Mapping[str, pd.DataFrame]) -> Row:
    """The weakest of the claim's methods against the strongest of its rivals."""
    measure = comparison.measure
    sign = -1 if measures.MEASURES[measure].is_error else 1
    ranked = sorted(sides, key=lambda side: sign * measures.estimate(measure, sides[side]).value)
    methods = [side for side in ranked if side in comparison.methods]
    rivals = [side for side in ranked if side in comparison.rivals]
    chosen = methods[:1] + rivals[-1:]
    lead = measures.estimate(measure, *[sides[side] for side in chosen[::sign]])

    skill = "macro_f1" if comparison.kind == "ruspan" else "accuracy"  # as in each paper
    guessing = [side for side in chosen if not measures.beats_guessing(skill, sides[side])]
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
    if not comparison.admits(run.parameters):
        return
    parts = run.by_dimension() if comparison.by_dimension else {"": run}
    for dimension, part in parts.items():
        sides = {side: part.outcomes(side) for side in comparison.methods + comparison.rivals}
        row = _compared(comparison, run.parameters, sides)
        paper = comparison.paper
        if paper is None:
            scores = published.tef_scores(comparison.measure, run.mind_language, dimension)
            paper = f"{published_lead(comparison, scores):+.1f}" + ("" if run.mind_language else " on MIND")
        test = ", ".join(filter(None, [run.variant, dimension, f"n = {len(part.items)}"]))
        notes = list(row.notes)
        if run.label_mass < tef_runs.ENOUGH_MASS:
            notes.append(f"its labels hold only {run.label_mass:.0%} of the model's probability")
        yield replace(row, test=test, paper=paper, notes=notes)


def _on_answers(comparison: Comparison, trained: Mapping[str, ruspan_runs.Run]) -> Iterator[Row]:
    runs = {side: trained[method] for side, method in comparison.sides_among(trained).items()}
    if not runs:
        return
    first = next(iter(runs.values()))
    seeds = min(len(run.records) for run in runs.values())
    for split in first.splits:
        test = first.test_of(split)
        is_in_table = ruspan_runs.table_of(first.parameters, test) == comparison.table
        is_shared = all(split in run.splits for run in runs.values())
        if not (is_in_table and is_shared and re.match(comparison.split, test)):
            continue
        sides = {side: run.outcomes(split, calibrated=side != run.side) for side, run in runs.items()}
        row = _compared(comparison, first.parameters, sides)
        notes = list(row.notes)
        if seeds < measures.SEEDS:
            notes.append(_on_few_seeds(row))
        if test in first.records[0]["summary"].get("provenance", {}).get("unchecked", {}):
            notes.append("we could not check these answers against the authors' file")
        part = ruspan_runs.name_of_test(split) if " " in split else split
        count = next(iter(sides.values())).id.nunique()
        paper = _in_ruspan_paper(comparison, test) if comparison.paper is None else comparison.paper
        yield replace(row, test=f"{part}, n = {count:,}", paper=paper, notes=notes)


def _on_few_seeds(row: Row) -> str:
    is_decided = row.result != UNCLEAR and row.comparison.measure == "macro_f1"
    if row.lead and is_decided and abs(row.lead.value - row.comparison.above) < row.comparison.noise:
        return "its interval leaves out seeds, and another seed could undo the result"
    return "its interval leaves out seeds"


def _in_ruspan_paper(comparison: Comparison, test: str) -> str:
    cells = published.as_one_family(published.ruspan_cells(comparison.table)).loc[published.RUSPAN_MODEL]
    lead = published_lead(comparison, cells.loc[test]) if test in cells.index else np.nan
    if np.isnan(lead):
        return "no such test"
    return f"{lead:+.1f}" + (", within the noise" if abs(lead) < comparison.noise else "")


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


_ROWS: dict[str, Callable[[Comparison, Any], Iterator[Row]]] = {"tef": _on_posts, "ruspan": _on_answers}


def show_claims(*keys: str) -> None:
    say("\n\n".join(map(card, with_rows(*keys).values())))


def card(claim: Claim, folded: bool = False) -> str:
    """Markdown, with HTML that both the site and JupyterLab render."""
    parts = [f"**{claim.key}. “[{claim.words}](../{claim.chapter}.ipynb).”** {claim.sentence}"]
    if claim.counts != claim.written_from:
        parts.append("*The rows have changed since that sentence was written, so go by the rows.*")
    if claim.rows:
        state = "" if folded else " open"
        parts.append(f'<details class="claim"{state}><summary>Its rows: {claim.counts}</summary>')
        parts += [_table(comparison, claim) for comparison in claim.comparisons]
        parts.append("</details>")
    if any(row.result == NOT_RUN for row in claim.rows):
        parts.append(f"To make the missing runs: `tefspan book --profile cpu --claim {claim.key}`")
    elif not claim.rows:
        parts.append(f"It has no run. On a GPU: `tefspan book --profile gpu --claim {claim.key}`")
    return "\n\n".join(parts)


def _caption(comparison: Comparison) -> str:
    """What the figures of a table are, and where the claim says that they lie."""
    expected = f"The claim puts it above {comparison.above:g}"
    expected += f" and below {comparison.below:g}." if np.isfinite(comparison.below) else "."
    if comparison.measure == "speed":
        return f"How many times as fast the first is, with the range over the rounds. {expected}"
    measure = measures.MEASURES[comparison.measure]
    quantity = f"The {'fall' if measure.is_error else 'lead'} in {measure.name}"
    if not comparison.rivals:
        quantity = measure.name.capitalize()
    caption = f"{quantity}, in points, with its 95% interval. {expected}"
    if comparison.paper is None:
        model = published.TEF_MODEL if comparison.kind == "tef" else published.RUSPAN_MODEL
        caption += f" The paper's figure is for {records.short_name(model)}."
    if comparison.measure == "macro_f1":
        caption += (
            f" Two runs of one model can differ by {comparison.noise:.1f} points, which we call the noise."
        )
    return caption


def _table(comparison: Comparison, claim: Claim) -> str:
    rows = [row for row in claim.rows if row.comparison is comparison]
    if not rows:
        return ""
    ends = [end for row in rows if row.lead for end in (row.lead.low, row.lead.high)]
    scale = [end for end in [comparison.above, comparison.below, *ends] if np.isfinite(end)]
    lines = [f"<p>{_caption(comparison)}</p>", '<table class="rows">']
    for row in rows:
        ours = f'<b class="{row.result.split()[-1]}">{row.result}</b> {row.lead or ""}{_bar(row, scale)}'
        test = row.test.replace(" = ", "\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}")
        run = ", ".join(filter(None, [records.run_name(row.parameters), test]))
        details = "; ".join(filter(None, [row.sides, *row.notes]))
        paper = f"Paper: {row.paper}" if row.paper else ""
        about = f"{escape(run)}<br><small>{escape(details)}</small>"
        lines.append(f"<tr><td>{ours}</td><td>{about}</td><td>{paper}</td></tr>")
    return "\n".join([*lines, "</table>"])


def _bar(row: Row, scale: list[float]) -> str:
    """The interval, and the nearest line that it has to clear. book.css draws them in the page's own colours."""
    if row.lead is None:
        return ""
    bounds = np.array([row.comparison.above, row.comparison.below])
    places = [row.lead.low, row.lead.high, bounds[abs(bounds - row.lead.value).argmin()]]
    low, high, line = np.interp(places, [min(scale), max(scale) + 1e-9], [0, 100])
    style = f"--low:{low:.0f}%;--high:{high:.0f}%;--line:{line:.0f}%"
    return f'<span class="bar {row.result.split()[-1]}" style="{style}"></span>'
