"""Copy the five findings from the book's front page to the README: `python scripts/readme.py`.

It takes the page's stored output, so after new records first run `tefspan book --only index`.
"""

from pathlib import Path

import nbformat

ROOT = Path(__file__).parents[1]
START = "<!-- Findings: `python scripts/readme.py` copies them from the front page. -->"
END = "<!-- End of findings. -->"


def with_findings(readme: str, findings: str) -> str:
    """The README's text with `findings` between its two markers, and their links made from the root."""
    before, rest = readme.split(START)
    _, after = rest.split(END)
    return before + "\n".join([START, findings.strip().replace("](../", "](notebooks/"), END]) + after


if __name__ == "__main__":
    page = nbformat.read(ROOT / "notebooks/start/index.ipynb", as_version=4)
    [cell] = [cell for cell in page.cells if "findings" in cell.metadata.get("tags", [])]
    path = ROOT / "README.md"
    text = with_findings(path.read_text(encoding="utf-8"), cell.outputs[0].data["text/markdown"])
    path.write_text(text, encoding="utf-8")
