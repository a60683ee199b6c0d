"""People's part of the work: a random draw to label or mark, how well coders agree, and example files."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from tefspan.answers.quiz import students
from tefspan.answers.roll import read_roll
from tefspan.answers.rubrics import RubricSource
from tefspan.errors import InputError
from tefspan.files.arguments import check_outputs, group_names
from tefspan.files.tables import Table, column, read_table, required, write_table
from tefspan.posts.codebook import NOT_ADDRESSED, CodebookSource, read_codebook
from tefspan.posts.coders import DRAWN_WITHIN
from tefspan.posts.table import is_removed
from tefspan.ruspan.questions import scale_of

_EMBEDDED = Path(__file__).with_name("embedded")


def sample(
    table: Table,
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

    With `group`, each group gives as many as it can of an equal part. A `codebook` or `rubrics` puts a
    drop-down in an xlsx `out`. With the same seed, a larger draw holds a smaller one.
    """
    if n < 1 or (codebook is not None and rubrics is not None):
        raise InputError("A sample needs an n of 1 or more, and a codebook or rubrics but not both.")
    check_outputs([table, codebook, rubrics], [out])
    if out and Path(out).exists():
        raise InputError(f"{out}: this file exists, and may hold someone's labels. Choose another name.")
    if rubrics is not None:
        roll = read_roll(table, rubrics, columns=columns, encoding=encoding, sheet=sheet)
        source = roll.table
        blank = _answers_sheet(source)
        blank = blank[[roll.answers[row].level is None for row in blank.index]]
        choices = {"score": scale_of(roll.answers, roll.questions)}
    else:
        source = _read_either(table, codebook is not None, columns, encoding, sheet)
        is_posts = column(source, "text") is not None
        blank, choices = _posts_sheet(source, codebook) if is_posts else (_answers_sheet(source), {})
    if blank.empty:
        raise InputError("There is nothing to draw: every row is empty, or has its mark already.")
    groups = pd.Series(group_names(source, group) if group else [""] * len(source))
    if "question_id" in blank and not group:
        groups = pd.Series(list(required(source, "question_id")))  # so that every question gets its marks
    drawn = blank.loc[_draw(groups[blank.index], n, seed)].reset_index(drop=True)
    if "question_id" in drawn:
        drawn = drawn.sort_values("question_id", kind="stable", ignore_index=True)
    elif group:
        drawn[DRAWN_WITHIN] = group
    if out:
        write_table(drawn, Path(out), choices=choices)
    return drawn


def _read_either(
    table: Table, is_posts: bool, columns: Mapping[str, str] | None, encoding: str | None, sheet: str | None
) -> pd.DataFrame:
    try:
        return read_table(table, ["text"], columns, encoding=encoding, sheet=sheet)
    except InputError as as_posts:
        if is_posts:
            raise
        try:
            return read_table(table, ["question_id", "answer"], columns, encoding=encoding, sheet=sheet)
        except InputError:
            raise InputError(f"{as_posts} For a quiz's answers, add --rubrics.") from None


def _posts_sheet(
    table: pd.DataFrame, source: CodebookSource | None
) -> tuple[pd.DataFrame, dict[str, list[str]]]:
    codebook = {} if source is None else read_codebook(source)
    shown = ["id"] * (column(table, "id") is not None)
    shown += [name for dimension in codebook.values() for name in dimension.placeholders]
    blank = pd.DataFrame({name: list(required(table, name)) for name in [*shown, "text"]})
    blank = blank[(blank.text.str.strip() != "") & ~blank.text.map(is_removed)]
    if (dimension := column(table, "dimension")) is not None and column(table, "prediction") is not None:
        blank = blank[dimension.to_numpy()[blank.index] == dimension.iloc[0]]  # an output repeats each post
    choices = {}
    for name, each in codebook.items():
        choices["label" if len(codebook) == 1 else f"label_{name}"] = [*each.labels, NOT_ADDRESSED]
    return blank.assign(**dict.fromkeys(choices or ["label"], "")), choices


def _answers_sheet(table: pd.DataFrame) -> pd.DataFrame:
    cells = {name: list(required(table, name)) for name in ("question_id", "answer")}
    blank = pd.DataFrame({"student": list(students(table)), **cells, "score": ""})
    return blank[blank.answer.str.strip() != ""]


def _draw(groups: pd.Series, n: int, seed: int) -> Sequence[int]:
    """The groups take turns."""
    shuffled = groups.iloc[np.random.default_rng(seed).permutation(len(groups))]
    turns = shuffled.groupby(shuffled).cumcount()
    return list(turns.sort_values(kind="stable").index[:n])


def agreement(table: Table, columns: Sequence[str]) -> pd.DataFrame:
    """Krippendorff's alpha and Cohen's kappa between coders, people or models. Each has a column of labels.

    An empty cell is no label, and letter case does not count. There is a row for each pair, after one for all.
    """
    from tefspan.statistics import coder_agreement

    if isinstance(columns, str) or len(set(columns)) < 2:
        raise InputError("Agreement needs two or more columns.")
    source = read_table(table, columns)
    labels = pd.DataFrame({name: required(source, name).str.strip().str.casefold() for name in columns})
    return coder_agreement(labels.mask(labels == "").reset_index(drop=True))


def example(dir: str | Path) -> list[Path]:
    """Write model-written example files for both jobs into a folder, and return their paths."""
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
    return sorted(paths.values())


def _example_posts() -> pd.DataFrame:
    posts = read_table(_EMBEDDED / "posts.csv", ["text"]).query("codebook == 'film'")
    turn = np.arange(len(posts))
    sites = np.where(turn % 4 < 2, "forum", "blog")
    dates = np.where(turn < len(posts) / 2, "2026-03-02", "2026-03-09")
    return posts[["id", "origin"]].assign(site=sites, date=dates, text=posts.text)


def _example_answers() -> dict[str, pd.DataFrame]:
    """The same class twice, with three quarters of its students marked: long, and as a quiz tool exports it."""
    answers = read_table(_EMBEDDED / "answers.csv", ["answer"])
    number = answers.groupby("question_id").cumcount() + 1
    answers = answers.assign(
        student=number.map("Student {:02}".format), score=answers.score.mask(number % 4 == 0, "")
    )
    wide = pd.DataFrame(index=answers.student.unique())
    for key, part in answers.set_index("student").groupby("question_id", sort=False):
        wide[key] = part.answer
        wide[f"{key} score"] = part.score
    long = answers[["student", "question_id", "answer", "score", "origin"]]
    return {"answers.csv": long, "quiz.csv": wide.reset_index(names="student")}
