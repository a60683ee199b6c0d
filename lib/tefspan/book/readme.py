"""Our five findings, for the front page and the README. To refresh the README: python -m tefspan.book.readme

The figures come from the records. The words are ours, and tests/book/test_findings.py holds them to the records.
"""

from tefspan.book import claims, published, records, ruspan_runs, tef_runs
from tefspan.errors import InputError
from tefspan.statistics import Estimate

START = "<!-- Findings: `python -m tefspan.book.readme` writes them from book/results. -->"
END = "<!-- End of findings. -->"
_WORST_CASE = ("SmolLM2-1.7B", "speeches_test")


def findings(chapters: str) -> str:
    """A numbered list in Markdown. `chapters` is the path to the folder of notebooks."""
    found = [_asking_once(), _threshold(), _ruspan(), _noise(), _speed()]
    items = [f"**[{heading}]({chapters}/{chapter}.ipynb).** {words}" for heading, chapter, words in found]
    return "\n".join(f"{number}. {item}" for number, item in enumerate(items, 1))


def _points(lead: Estimate) -> str:
    return f"{lead.value:.1f} points (95% interval {lead.low:.1f} to {lead.high:.1f})"


def _asking_once() -> tuple[str, str, str]:
    run = next(run for run in tef_runs.read_runs() if run.dataset == "mind_en_sample")  # the largest model's
    words = (
        f"On {len(run.items)} items of the TEF paper's own benchmark, with a model of "
        f"{records.model_size(run.model) / 1e9:g} billion weights (the paper's open models have 7 or more), "
        f"TEF was right {run.score('tef'):.1f}% of the time. "
        f"One question about the whole post was right {run.score('direct'):.1f}% of the time, "
        f"a difference of {_points(run.estimate('direct', minus='tef'))}. "
        f"Always giving the commonest label was right {run.score('commonest'):.1f}% of the time."
    )
    return "TEF did not beat simply asking once", "tef/results", words


def _threshold() -> tuple[str, str, str]:
    run = next(run for run in tef_runs.read_runs() if (run.model, run.dataset) == _WORST_CASE)
    gain = run.estimate("tef descriptions", minus="tef")
    words = (
        "A model favours one label a little, and TEF adds that favour once for every sentence. In our worst case, "
        f"on speeches, taking it out raised TEF's accuracy by {_points(gain)}. "
        "But that cure can fail: with our largest model it did harm."
    )
    return "A small bias can ruin TEF", "tef/corrections", words


def _ruspan() -> tuple[str, str, str]:
    ours = ruspan_runs.read_runs()["SmolLM2-1.7B on Beetle, H100 trial"]["ruspan_no_align"].estimate("UQ")
    cells = published.as_one_family(published.ruspan_cells("mono"))
    theirs = cells.loc[(published.RUSPAN_MODEL, "beetle UQ"), "ruspan_no_align"]
    words = (
        f"On science questions that it had not been trained on, it scored a macro-F1 of {ours.value:.1f} "
        f"(95% interval {ours.low:.1f} to {ours.high:.1f}), where the paper's model of like size has {theirs:.1f}. "
        "But it had no clear lead over an ordinary classifier."
    )
    return "RUSPAN works about as well as its paper says", "ruspan/benchmarks", words


def _noise() -> tuple[str, str, str]:
    words = (
        "What sets them apart in the paper's tables is therefore chance, and shows that two runs of one model can "
        f"differ by {published.noise():.1f} points of macro-F1. Most of the paper's leads are smaller than that."
    )
    return "RUSPAN's four variants are one and the same model", "ruspan/architecture", words


def _speed() -> tuple[str, str, str]:
    ratio = next(row.lead for row in claims.with_rows("A1")["A1"].rows if row.lead)
    words = (
        f"On a CPU it made TEF {ratio.value:.1f} times as fast as sending each prompt whole "
        f"(from {ratio.low:.1f} to {ratio.high:.1f} over the timed rounds)."
    )
    return "Reading the shared instruction only once saves most of the time", "tef/efficiency", words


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
