"""People's part of the work: a random draw of posts or answers to label or mark, and example files."""

import logging
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tefspan.answers.outputs import marking_sheet
from tefspan.answers.reading import read_roll
from tefspan.answers.rubrics import RubricSource
from tefspan.errors import InputError, counted
from tefspan.files.reading import read_table
from tefspan.files.table import Table, TableSource, header_key
from tefspan.files.writing import check_outputs, write_table
from tefspan.posts.codebook import NOT_ADDRESSED, CodebookSource, read_codebook
from tefspan.posts.label_columns import Codebook
from tefspan.posts.sheets import DRAWN_CHANCE, DRAWN_FROM, DRAWN_PLACE, DRAWN_WITHIN, draw
from tefspan.posts.table import groups_of, read_texts

_LOG = logging.getLogger("tefspan")
_EMBEDDED = Path(__file__).with_name("embedded")
_EXAMPLE = """Wrote {names}. All their text is model-written.

cd {folder}

Label the posts. Then label a sample yourself, in its `label` column, and give it back:
  tefspan measure posts.csv --codebook codebook.yaml --out labels.csv --report posts.html
  tefspan sample posts.csv --codebook codebook.yaml --n 12 --out mine.xlsx
  tefspan measure posts.csv --codebook codebook.yaml --labels mine.xlsx --out labels.csv --report posts.html

Learn from the marks in a quiz's export, and score the rest of the class:
  tefspan train quiz.csv --rubrics rubrics.yaml --out scorer
  tefspan score quiz.csv --rubrics rubrics.yaml --model scorer --out scores.csv \
--review review.xlsx --gradebook gradebook.xlsx"""


def sample(
    table: TableSource,
    n: int,
    out: str | Path | None = None,
    *,
    codebook: CodebookSource | None = None,
    rubrics: RubricSource | None = None,
    group: str | None = None,
    seed: int = 0,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """A random draw of `n` posts or answers, with an empty column for a person and no prediction in sight.

    With `group`, each group of posts gives in proportion to its size, and a small one gives more. A `codebook`
    or `rubrics` puts a drop-down in an xlsx `out`. With the same seed, a larger draw holds a smaller one.
    """
    if n < 1 or (codebook is not None and rubrics is not None):
        raise InputError("A sample needs an n of 1 or more, and a codebook or rubrics but not both.")
    check_outputs([table, codebook, rubrics], [out])
    if out and Path(out).exists():
        raise InputError(f"{out}: this file exists, and may hold someone's labels. Choose another name.")
    reading: dict[str, Any] = {"columns": columns, "encoding": encoding, "sheet": sheet}
    if rubrics is not None:
        drawn = marking_sheet(read_roll(table, rubrics, **reading), n, seed, group, out)
    elif codebook is not None:
        source = read_table(table, ["text"], **reading)
        drawn = _posts_sheet(source, n, seed, group, out, read_codebook(codebook))
    else:
        keys = {"text", "question_id", *map(header_key, (columns or {}).values())}
        source = read_table(table, heads=lambda cell: header_key(cell) in keys, **reading)
        if source.position("text") is None:
            drawn = _answers_sheet(source, n, seed, group, out)
        else:
            drawn = _posts_sheet(source, n, seed, group, out, {})
    if out:
        filled, flag = ("`score` column", "--marks") if "score" in drawn else ("labels", "--labels")
        _LOG.info(
            f"Wrote {out}: {counted(len(drawn), 'row')}. Fill in its {filled}, and give it back with {flag}."
        )
    return drawn


def _posts_sheet(
    table: Table, n: int, seed: int, group: str | None, out: str | Path | None, codebook: Codebook
) -> pd.DataFrame:
    shown = ["id"] * (table.position("id") is not None)
    shown += [name for dimension in codebook.values() for name in dimension.placeholders]
    posts = pd.DataFrame({name: list(table.required(name)) for name in shown})
    posts["text"] = read_texts(table).text
    is_drawable = posts.text != ""
    if table.position("prediction") is not None:  # an output has each post once for each dimension
        dimensions = table.optional("dimension").to_numpy()
        is_drawable &= dimensions == dimensions[0]
    chances = draw(groups_of(table, group)[is_drawable], n, seed)

    to_fill = {"label" if len(codebook) == 1 else f"label_{name}": each for name, each in codebook.items()}
    drawn = posts.loc[chances.index].assign(**dict.fromkeys(to_fill or ["label"], ""))
    if group:
        drawn[DRAWN_WITHIN] = group
    drawn[DRAWN_CHANCE] = chances
    drawn[DRAWN_FROM] = is_drawable.sum()
    if posts.text[is_drawable].duplicated().any():  # an id may not survive a spreadsheet
        drawn[DRAWN_PLACE] = drawn.index + 1
    if out:
        choices = {header: [[*each.labels, NOT_ADDRESSED]] * len(drawn) for header, each in to_fill.items()}
        several = [header for header, each in to_fill.items() if each.multiple]
        write_table(drawn, Path(out), choices=choices, also_typed=several)
    return drawn.reset_index(drop=True)


def _answers_sheet(
    table: Table, n: int, seed: int, group: str | None, out: str | Path | None
) -> pd.DataFrame:
    """Without rubrics, a sheet can show neither the question nor its levels."""
    if table.position("question_id") is None or table.position("answer") is None:
        raise InputError(f"{table.lacks('text')} For a quiz's answers, add --rubrics.")
    names = ("student", "question_id", "answer")
    answers = pd.DataFrame({name: list(table.optional(name)) for name in names})
    groups = groups_of(table, group or "question_id")[answers.answer.str.strip() != ""]
    drawn = answers.loc[draw(groups, n, seed).index].assign(score="")
    drawn = drawn.sort_values("question_id", kind="stable", ignore_index=True)
    if out:
        write_table(drawn, Path(out))
    return drawn


def example(dir: str | Path) -> list[Path]:
    """Write model-written example files for both jobs into a folder, print what to try, and return their paths."""
    tables = {"posts.csv": _example_posts(), **_example_answers()}
    copies = {"codebook.yaml": _EMBEDDED / "codebook.yaml", "rubrics.yaml": _EMBEDDED / "rubrics.yaml"}
    paths = {name: Path(dir, name) for name in [*tables, *copies]}
    for path in paths.values():
        if path.exists():
            raise InputError(f"{path}: this file exists, and would be overwritten. Choose another folder.")
    check_outputs([], [paths[name] for name in tables])
    for name, table in tables.items():
        write_table(table, paths[name])
    for name, original in copies.items():
        shutil.copyfile(original, paths[name])
    print(_EXAMPLE.format(names=", ".join(sorted(paths)), folder=shlex.quote(str(dir))))
    return sorted(paths.values())


def _example_posts() -> pd.DataFrame:
    posts = read_table(_EMBEDDED / "posts.csv", ["text"]).frame.query("codebook == 'film'")
    turn = np.arange(len(posts))
    sites = np.where(turn % 4 < 2, "forum", "blog")
    dates = np.where(turn < len(posts) / 2, "2026-03-02", "2026-03-09")
    return posts[["id", "origin"]].assign(site=sites, date=dates, text=posts.text)


def _example_answers() -> dict[str, pd.DataFrame]:
    """The same class twice, with three quarters of its students marked: long, and as a quiz tool exports it."""
    answers = read_table(_EMBEDDED / "answers.csv", ["answer"]).frame
    number = answers.groupby("question_id").cumcount() + 1
    answers = answers.assign(student=number.map("Student {:02}".format))
    answers.loc[number % 4 == 0, "score"] = ""
    wide = pd.DataFrame(index=answers.student.unique())
    for key, part in answers.set_index("student").groupby("question_id", sort=False):
        wide[key] = part.answer
        wide[f"{key} score"] = part.score
    long = answers[["student", "question_id", "answer", "score", "origin"]]
    return {"answers.csv": long, "quiz.csv": wide.reset_index(names="student")}
