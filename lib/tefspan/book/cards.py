"""Show a claim as a card: its verdict and its intervals at a glance, and every comparison a click away."""

from base64 import b64encode
from collections.abc import Iterable

import numpy as np
from IPython.display import display

from tefspan.book import records, rule
from tefspan.book.claims import Claim, Comparison, Row, judge_claims
from tefspan.book.figures import side_name
from tefspan.book.measures import MEASURES

_COLOURS = {rule.HOLDS: "#029e73", rule.FAILS: "#d55e00", rule.INCONCLUSIVE: "#949494"}
_CHAPTERS = {"tef": "fusion", "ruspan": "benchmarks", "tef_speed": "efficiency", "ruspan_speed": "throughput"}
_WIDTH = 150
_NO_ROW = (
    "No comparison is planned for it, so it has no run to be tested on. The run that would test it is "
    "`tefspan book --profile gpu --only both`, which we estimate at 40 hours on one CPU core."
)


def show_claims(*keys: str) -> None:
    show_cards(judge_claims(*keys).values())


def show_cards(claims: Iterable[Claim]) -> None:
    display({"text/markdown": "\n\n".join(map(card, claims))}, raw=True)


def card(claim: Claim) -> str:
    """Markdown, with HTML that both the site and JupyterLab render."""
    verdict = f'<b class="verdict {claim.verdict.replace(" ", "-")}">{claim.verdict}</b>'
    count = f"<small>({len(claim.tested)} of {len(claim.comparisons)} tested)</small>"
    if claim.is_provisional:
        count += "<small>provisional</small>"
    if not claim.comparisons:
        count = ""
    summary = (
        f"<span><b>{claim.key}</b> {claim.words}:</span> <span>{verdict} {count}</span> {_picture(claim)}"
    )
    details = [*_table(claim.tested), "", *_reasons(claim)]
    source = f"It is the subject of [this chapter](../{claim.chapter}.ipynb)."
    if any(comparison.row["analogue"] == "yes" for comparison in claim.comparisons):
        source += " Our test is an analogue: its model or its data are not the paper's."
    return "\n".join(
        [
            '<details class="claim">',
            f"<summary>{summary}</summary>",
            "",
            *details,
            "",
            source,
            "",
            "</details>",
        ]
    )


def what_is_compared(row: Row) -> str:
    first, second = side_name(row["first"]), side_name(row["second"])
    if row["measure"] == "speed":
        return f"Speed of “{first}”, times that of “{second}”"
    measure = MEASURES[row["measure"]]
    if not second:
        return f"{first}: {measure.name}"
    return f"{first}, against {second}: {'fall' if measure.is_error else 'lead'} in {measure.name}"


def run_of(row: Row) -> str:
    words = f"{records.short_name(row['model'])} on {records.data_name(row['dataset'])}"
    if row["style"] not in ("", "original"):
        words += f", {row['style']} prompt"
    return words


def _size(row: Row) -> str:
    if row["measure"] == "speed":
        return f"range of {row['n']} rounds"
    parts = [row["part"], f"n = {row['n']}", row["seeds"] and f"{row['seeds']} seeds"]
    return ", ".join(filter(None, parts))


def _lines(row: Row) -> list[float]:
    """The finite ends of the range that the claim predicts."""
    return [end for end in rule.predicted_range(row["expect"], float(row["margin"])) if np.isfinite(end)]


def _table(tested: list[Comparison]) -> list[str]:
    lines = ["| Comparison | Our run | Estimate | Predicted | Verdict |", "|---|---|---|---|---|"]
    for comparison in tested:
        row, finding = comparison.row, comparison.finding
        run = "; ".join(filter(None, [run_of(row), _size(row), comparison.caution]))
        ends = [f"{end + 0:g}" for end in _lines(row)]
        predicted = " to ".join(ends) if len(ends) == 2 else f"above {ends[0]}"
        lines.append(
            f"| {what_is_compared(row)} | {run} | {finding.estimate} | {predicted} | {finding.verdict} |"
        )
    return lines if tested else []


def _reasons(claim: Claim) -> list[str]:
    """For what is not tested: the gate, the run that would test it, and that run's cost."""
    stopped: dict[tuple[str, str], list[Row]] = {}
    for comparison in claim.comparisons:
        if gate := comparison.finding.gate:
            stopped.setdefault((run_of(comparison.row), gate), []).append(comparison.row)
    lines = []
    for (run, gate), rows in stopped.items():
        row = rows[0]
        if gate in rule.AWAITED:
            remedy = f"`tefspan book --profile cpu --only {_CHAPTERS[row['kind']]}`"
            hours = row["hours"]
        else:
            remedy = f"the same on the paper's {row['larger_model']}"
            hours = row["larger_hours"]
        lines.append(
            f"- **Not tested** on {run} ({len(rows)} of the comparisons): {gate}. The run that would test it "
            f"is {remedy}. We estimate what one such comparison needs at {hours} hours on one CPU core."
        )
    return lines if claim.comparisons else [_NO_ROW]


def _picture(claim: Claim) -> str:
    """Each tested comparison's interval as a bar, and the line that it has to clear, on one scale."""
    tested = [
        (c.finding.estimate, c.finding.verdict, _lines(c.row)) for c in claim.tested if c.finding.estimate
    ]
    if not tested:
        return '<i class="no-bars"></i>'
    ends = []
    for estimate, _, lines in tested:
        ends += [estimate.low, estimate.high, *lines]

    def x(value: float) -> int:
        return round(np.interp(value, [min(ends), max(ends) + 1e-9], [5, _WIDTH - 5]))

    step = max(5, 20 // len(tested))
    shapes = ""
    for place, (estimate, verdict, lines) in enumerate(tested):
        top, middle, colour = place * step, (place + 0.5) * step, _COLOURS[verdict]
        for line in lines:
            shapes += f'<path d="M{x(line)} {top}v{step}" stroke="#777"/>'
        shapes += (
            f'<path d="M{x(estimate.low)} {middle}H{x(estimate.high)}" stroke="{colour}" stroke-width="2"/>'
        )
        shapes += f'<circle cx="{x(estimate.value)}" cy="{middle}" r="2.5" fill="{colour}"/>'
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{step * len(tested)}">{shapes}</svg>'
    alt = "; ".join(str(estimate) for estimate, _, _ in tested)
    return f'<img alt="{alt}" src="data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}">'
