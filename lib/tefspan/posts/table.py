"""Posts with their codebook and people's labels: all that a job reads, checked before any model loads."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache, cached_property
from typing import Any, NamedTuple

import pandas as pd

from tefspan.errors import InputError, Mistakes, listed, unknown
from tefspan.files.reading import read_table
from tefspan.files.table import LOST, Table, TableSource, as_list, header_key, periods, plain_text
from tefspan.posts.codebook import CodebookSource, read_codebook
from tefspan.posts.coders import Coders, read_coders
from tefspan.posts.label_columns import Codebook
from tefspan.posts.sheets import Draw, weigh
from tefspan.storage import digest
from tefspan.tef.dimension import Dimension, language_of
from tefspan.tef.splitting import check_language, tidy

ALL = "all"  # in a table of shares, stands for every group or period

_REMOVED = re.compile(r"\[ ?(removed|deleted)( by \w+)? ?\]", re.IGNORECASE)  # what Reddit leaves of a post
# What R, SPSS, Stata, Excel and survey tools write for a missing answer. "None" may be someone's answer.
_NO_ANSWER = re.compile(
    r"#?n/?a|<na>|nan|#?null!?|[-.–—]+|\.[a-z]|(-\d{1,4}|9{1,3}[789])(\.0+)?", re.IGNORECASE
)


@dataclass(frozen=True)
class Task:
    """One dimension, put to a table's posts.

    `posts` has, by position, each one's `text` as a model reads it, the dimension as it is `asked` of that post, and
    people's `gold` label. Where there is nothing to judge the text is empty, and `flag` says why.
    """

    name: str
    dimension: Dimension
    posts: pd.DataFrame
    coders: Coders
    groups: pd.DataFrame  # of the readable posts, in each column that a draw was made within
    weights: pd.DataFrame  # of those posts, from `weigh`
    language: str  # the posts', or empty where none was named

    @property
    def prompt_language(self) -> str:
        """Prompts exist in Chinese and English. Empty leaves the choice to the codebook's own language."""
        return self.language if self.language in ("", "zh") else "en"

    @cached_property
    def readable(self) -> pd.DataFrame:
        return self.posts[self.posts.text != ""]

    def drawn_as(self, draws: list[Draw], more_groups: Mapping[str, pd.Series]) -> "Task":
        groups = self.groups.assign(**more_groups)
        coders = self.coders._replace(draws=draws)
        return replace(self, coders=coders, groups=groups, weights=weigh(draws, groups))


class Cuts(NamedTuple):
    """How the shares are broken down. Each has the user's columns that were named for it, by the post's position."""

    groups: dict[str, pd.Series]
    periods: dict[str, pd.Series]
    clusters: dict[str, pd.Series]


class Posts(NamedTuple):
    table: Table
    tasks: list[Task]
    cuts: Cuts

    @property
    def codebook_hash(self) -> str:
        """Papers cite it, so `multiple` counts only where it is set."""
        dimensions = {task.name: asdict(task.dimension) for task in self.tasks}
        for fields in dimensions.values():
            if not fields["multiple"]:
                del fields["multiple"]
        return digest(dimensions)


def read_posts(
    source: TableSource,
    codebook: CodebookSource,
    labels: TableSource | Sequence[TableSource] | None = None,
    group: str | Sequence[str] | None = None,
    time: str | None = None,
    cluster: str | None = None,
    language: str | None = None,
    limit: int | None = None,
    **reading: Any,
) -> Posts:
    """`reading` goes to `read_table`."""
    language = check_language(language) if language else ""
    mistakes = Mistakes()
    with mistakes.collect():
        dimensions = read_codebook(codebook)
    with mistakes.collect():
        whole = read_table(source, ["text"], **reading)
    mistakes.check()
    table = whole.with_frame(whole.frame.iloc[:limit])
    texts = read_texts(table)
    with mistakes.collect():
        _refuse_an_output(table)
        table.refuse_repeats()
    with mistakes.collect():
        _check_names(table, texts, dimensions, "the codebook" if isinstance(codebook, Mapping) else codebook)
    with mistakes.collect():
        cuts = read_cuts(table, group, time, cluster)
    with mistakes.collect():
        sheets = as_list(labels)  # which may go beyond the limit
        coders = read_coders(whole if sheets else table, dimensions, sheets)
    mistakes.check()

    asked = {name: _filled(table, dimension) for name, dimension in dimensions.items()}
    if isinstance(codebook, str) and codebook == "mind":  # the only one that comes in two languages
        editions = {"en": dimensions, "zh": read_codebook("mind", "zh")}
        languages = list(map(language_of, texts.text))
        asked = {name: [editions[each][name] for each in languages] for name in dimensions}
    readable = texts.index[texts.text != ""]
    tasks = []
    for name, dimension in dimensions.items():
        gold = coders[name].gold(dimension)
        posts = texts.assign(asked=asked[name], gold=[gold.get(post, "") for post in texts.index])
        draws = _among(coders[name].draws, readable, table)
        groups = pd.DataFrame({each.within: groups_of(table, each.within) for each in draws}, readable)
        drawn = coders[name]._replace(draws=draws)
        tasks.append(Task(name, dimension, posts, drawn, groups, weigh(draws, groups), language))
    return Posts(table, tasks, cuts)


def _refuse_an_output(table: Table) -> None:
    """One with several dimensions, whose posts would each count several times."""
    is_output = all(table.position(name) is not None for name in ("dimension", "prediction", "evidence"))
    if is_output and table.required("dimension").nunique() > 1 and table.required("text").duplicated().any():
        raise InputError(
            f"{table.name}: this output has each post once for each dimension. Measure the table that it came "
            "from, and give any labels in this one with --labels."
        )


def read_texts(table: Table) -> pd.DataFrame:
    """By position: each post's plain `text`, or an empty one and a `flag` where there is nothing to judge."""
    texts = map(plain_text, table.required("text"))
    rows = [("", flag) if (flag := _flag(text)) else (text, "") for text in texts]
    return pd.DataFrame(rows, columns=["text", "flag"], dtype=object)


def _flag(text: str) -> str:
    text = tidy(text)
    if _REMOVED.fullmatch(text):
        return "removed by the platform"
    if text == LOST:
        return "lost by a spreadsheet"
    if _NO_ANSWER.fullmatch(text):
        return "a code for no answer"
    return "" if text else "empty text"


def read_cuts(table: Table, group: str | Sequence[str] | None, time: str | None, cluster: str | None) -> Cuts:
    if time in as_list(group):
        raise InputError(f"{time!r} is both a group and the time. Give it as one of them.")
    groups = {name: groups_of(table, name).replace(ALL, f"{ALL} (the group)") for name in as_list(group)}
    return Cuts(
        groups,
        periods={time: periods(table, time).reset_index(drop=True)} if time else {},
        clusters={cluster: _clusters(table, cluster)} if cluster else {},
    )


def groups_of(table: Table, name: str | None) -> pd.Series:
    """By position. With no name, all are in one group."""
    return pd.Series(table.groups(name) if name else [""] * len(table), dtype=object)


def _clusters(table: Table, name: str) -> pd.Series:
    """A number for each post. Unknown authors differ from each other, but -99 may be someone's id."""
    numbers = pd.Series(pd.factorize(groups_of(table, name))[0])
    is_unknown = [bool(_flag(cell)) and not cell[-1:].isdigit() for cell in table.required(name)]
    return numbers.mask(is_unknown, -1 - numbers.index.to_series())


def _check_names(table: Table, texts: pd.DataFrame, codebook: Codebook, codebook_name: object) -> None:
    """Refuse each `{name}` that a post has no value for, and each name after `--column` that means nothing."""
    mistakes = Mistakes()
    known = ["text", "id", "label"]
    for key, dimension in codebook.items():
        known += [f"label_{key}", *dimension.placeholders]
        for name in dimension.placeholders:
            if table.position(name) is None:
                mistakes.add(
                    f"{codebook_name}, dimension {key!r}: {{{name}}} is no column of {table.name}, which has "
                    f"{listed(table.headers)}. For braces that are plain text, write {{{{{name}}}}}."
                )
                continue
            for row, cell, text in zip(table.rows, table.required(name), texts.text, strict=True):
                if text and not tidy(cell):
                    mistakes.add(f"{table.where(row)}: the codebook needs {name!r}, which is empty.")
    for name in table.own_headers.keys() - set(map(header_key, known)):
        mistakes.add(unknown("name after --column", name, known))
    mistakes.check()


def _filled(table: Table, dimension: Dimension) -> list[Dimension]:
    """For each post, with its own values in the placeholders. Posts that are asked alike share one."""
    names = dimension.placeholders
    if not names:
        return [dimension] * len(table)
    fill = cache(lambda *cells: dimension.filled(dict(zip(names, map(tidy, cells), strict=True))))
    return list(map(fill, *map(table.required, names)))


def _among(draws: Sequence[Draw], readable: pd.Index, table: Table) -> list[Draw]:
    """Without the posts that have nothing to judge, or lie beyond the limit."""
    for draw in draws:
        if draw.within and table.position(draw.within) is None:
            raise InputError(f"{draw.name}: it was drawn within {draw.within!r}, no column of {table.name}.")
    kept = [replace(each, stands_for=each.stands_for[each.stands_for.index.isin(readable)]) for each in draws]
    return [each for each in kept if len(each.stands_for)]
