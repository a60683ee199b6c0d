"""Show a claim as a card: its words, our sentence on it, and its rows."""

from collections.abc import Iterable
from html import escape

import numpy as np

from tefspan.book import measures, published, records
from tefspan.book.chapter import say
from tefspan.book.claims import NOT_RUN, Claim, Comparison, Row, with_rows


def show_claims(*keys: str) -> None:
    show_cards(with_rows(*keys).values())


def show_cards(claims: Iterable[Claim], folded: bool = False) -> None:
    say("\n\n".join(card(claim, folded) for claim in claims))


def card(claim: Claim, folded: bool = False) -> str:
    """Markdown, with HTML that both the site and JupyterLab render."""
    parts = [f"**{claim.key}. “[{claim.words}](../{claim.chapter}.ipynb).”** {claim.sentence}"]
    if claim.counts != claim.written_from:
        parts.append("*The rows have changed since that sentence was written, so go by the rows.*")
    if claim.rows:
        parts.append(
            f'<details class="claim"{"" if folded else " open"}><summary>Rows ({claim.counts})</summary>'
        )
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
            f" Two runs of one model can differ by {published.noise():.1f} points, which we call the noise."
        )
    return caption


def _table(comparison: Comparison, claim: Claim) -> str:
    rows = [row for row in claim.rows if row.comparison is comparison]
    if not rows:
        return ""
    ends = [comparison.above] + [end for row in rows if row.lead for end in (row.lead.low, row.lead.high)]
    scale = [end for end in ends if np.isfinite(end)]
    lines = [f"<p>{_caption(comparison)}</p>", '<table class="rows">']
    for row in rows:
        ours = f'<b class="{row.result.split()[-1]}">{row.result}</b> {row.lead or ""}{_bar(row, scale)}'
        test = row.test.replace(" = ", "\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}")
        run = ", ".join(filter(None, [records.run_name(row.parameters), test]))
        details = "; ".join(filter(None, [row.sides, *row.notes]))
        paper = f"Paper: {row.paper}" if row.paper else ""
        lines.append(
            f"<tr><td>{ours}</td><td>{escape(run)}<br><small>{escape(details)}</small></td><td>{paper}</td></tr>"
        )
    return "\n".join([*lines, "</table>"])


def _bar(row: Row, scale: list[float]) -> str:
    """The interval, and the line that it has to clear. book.css draws them in the page's own colours."""
    if row.lead is None:
        return ""
    places = [row.lead.low, row.lead.high, row.comparison.above]
    low, high, line = np.interp(places, [min(scale), max(scale) + 1e-9], [0, 100])
    style = f"--low:{low:.0f}%;--high:{high:.0f}%;--line:{line:.0f}%"
    return f'<span class="bar {row.result.split()[-1]}" style="{style}"></span>'
