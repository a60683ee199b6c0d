"""What each command does: read and check its files, call the library, write the result.

The library is imported only after the checks, so that a mistake comes back at once. Each returns an exit status.
"""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tefspan import samples
from tefspan.files.pages import counted

Columns = Sequence[tuple[str, str]]  # what tefspan calls a column, and what the user's file does
_EXAMPLE = """Wrote {names}. All their text is model-written.

cd {folder}

Label the posts. Then label a sample yourself, in its `label` column, and give it back:
  tefspan measure posts.csv --codebook codebook.yaml --out labels.csv --report posts.html
  tefspan sample posts.csv --codebook codebook.yaml --n 12 --out mine.xlsx
  tefspan measure posts.csv --codebook codebook.yaml --labels mine.xlsx --out labels.csv --report posts.html

Learn from the marks in a quiz's export, and score the rest of the class:
  tefspan train quiz.csv --rubrics rubrics.yaml --out scorer
  tefspan score quiz.csv --rubrics rubrics.yaml --model scorer --out scores.csv --gradebook gradebook.xlsx"""


def example(dir: Path) -> int:
    names = ", ".join(path.name for path in samples.example(dir))
    print(_EXAMPLE.format(names=names, folder=shlex.quote(str(dir))))
    return 0


def sample(file: Path, n: int, out: Path, column: Columns = (), **options: Any) -> int:
    drawn = samples.sample(file, n, out, columns=dict(column), **options)
    filled, flag = ("`score` column", "--marks") if "score" in drawn else ("labels", "--labels")
    print(f"Wrote {out}: {counted(len(drawn), 'row')}. Fill in its {filled}, and give it back with {flag}.")
    return 0
