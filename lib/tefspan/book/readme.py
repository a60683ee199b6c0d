"""The README's figures, written from the records. To refresh them: python -m tefspan.book.readme"""

from collections import Counter

from tefspan.book import cards, claims, records, rule, ruspan_runs, tef_runs
from tefspan.errors import InputError

START = "<!-- Figures: `python -m tefspan.book.readme` writes them from book/results. -->"
END = "<!-- End of figures. -->"


def figures() -> str:
    judged = claims.judge_claims()
    papers = [claim for key, claim in judged.items() if not key.startswith("A")]
    counts = Counter(claim.verdict for claim in papers)
    tally = ", ".join(f"{verdict}: {counts[verdict]}" for verdict in rule.VERDICTS)
    if provisional := [claim.key for claim in papers if claim.is_provisional]:
        tally += f". Provisional, until more runs are recorded: {', '.join(provisional)}"
    rows = [(f"[The papers' {counts.total()} claims](notebooks/start/claims.ipynb)", tally)]
    rows += _posts() + _answers()
    for key in ("A1", "A4"):
        for comparison in judged[key].tested:
            link = f"[{cards.what_is_compared(comparison.row)}](notebooks/{judged[key].chapter}.ipynb)"
            rows.append((f"{link}, {cards.run_of(comparison.row)}", str(comparison.finding.estimate)))
    lines = [f"| {what} | {result} |" for what, result in rows]
    return "\n".join(["| Our runs | Result |", "|---|---|", *lines])


def _posts() -> list[tuple[str, str]]:
    rows = []
    for run in tef_runs.read_runs():
        parts = [f"Accuracy {run.estimate('tef')}", f"ROC area {run.roc_area('tef'):.2f}"]
        if "direct" in run.rules:
            parts.append(f"asking once {run.score('direct'):.1f}")
        parts += [f"the commonest label {run.score('commonest'):.1f}", run.caution]
        rows.append((f"[TEF](notebooks/tef/results.ipynb), {run.title}", "; ".join(filter(None, parts))))
    return rows


def _answers() -> list[tuple[str, str]]:
    rows = []
    for setting, sides in ruspan_runs.read_runs().items():
        run = sides.get("ruspan_condiff")
        for split in ("UA", "UQ"):
            if run and split in run.splits:
                what = f"[RUSPAN](notebooks/ruspan/benchmarks.ipynb), {setting}, {split}, seeds: {len(run.records)}"
                ours = f"Macro-F1 {run.estimate(split)}"
                rows.append((what, f"{ours}; logistic regression {run.estimate(split, 'tfidf').value:.1f}"))
    return rows


def refreshed(readme: str) -> str:
    """The README's text, with the present figures between its two markers."""
    before, start, rest = readme.partition(START)
    _, end, after = rest.partition(END)
    if not (start and end):
        raise InputError(f"README.md must hold the lines {START} and {END}")
    return f"{before}{START}\n{figures()}\n{END}{after}"


if __name__ == "__main__":
    path = records.book_root() / "README.md"
    path.write_text(refreshed(path.read_text(encoding="utf-8")), encoding="utf-8")
