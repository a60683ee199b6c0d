"""Our five findings, for the front page and the README. To refresh the README: python -m tefspan.book.readme

The figures come from the records. The words are ours, and tests/book/test_findings.py holds them to the records.
"""

from tefspan.book import claims, published, records, tef_runs
from tefspan.errors import InputError

START = "<!-- Findings: `python -m tefspan.book.readme` writes them from book/results. -->"
END = "<!-- End of findings. -->"


def findings(chapters: str) -> str:
    """A numbered list in Markdown. `chapters` is the path to the folder of notebooks."""
    found = [_asking_once(), _noise(), _speed()]
    return "\n".join(
        f"{number}. **[{heading}]({chapters}/{chapter}.ipynb).** {words}"
        for number, (heading, chapter, words) in enumerate(found, 1)
    )


def _asking_once() -> tuple[str, str, str]:
    run = next(run for run in tef_runs.read_runs() if run.dataset == "mind_en_sample")
    lead = run.estimate("direct", minus="tef")
    words = (
        f"On {len(run.items)} items of the TEF paper's own benchmark, asking {run.model} once about the whole post "
        f"was {lead.value:.1f} points more accurate than TEF (95% interval {lead.low:.1f} to {lead.high:.1f})."
    )
    return "TEF did not beat simply asking once", "tef/results", words


def _noise() -> tuple[str, str, str]:
    words = f"So a lead of under {published.noise():.1f} points in the paper's tables may be chance."
    return "RUSPAN's four variants are one model", "ruspan/architecture", words


def _speed() -> tuple[str, str, str]:
    ratio = next(row.lead for row in claims.with_rows("A1")["A1"].rows if row.lead)
    words = (
        f"It made TEF {ratio.value:.1f} times as fast as plain batches on a CPU "
        f"(from {ratio.low:.1f} to {ratio.high:.1f} over the timed rounds)."
    )
    return "Reading shared text once saves most of the time", "tef/efficiency", words


def refreshed(readme: str) -> str:
    """The README's text, with the present findings between its two markers."""
    before, start, rest = readme.partition(START)
    _, end, after = rest.partition(END)
    if not (start and end):
        raise InputError(f"README.md must hold the lines {START} and {END}")
    return f"{before}{START}\n{findings('notebooks')}\n{END}{after}"


if __name__ == "__main__":
    path = records.book_root() / "README.md"
    path.write_text(refreshed(path.read_text(encoding="utf-8")), encoding="utf-8")
