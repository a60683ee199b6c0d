"""Posts with their codebook and people's labels: all that a job reads, checked before any model loads."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tefspan.errors import InputError, Mistakes, listed, unknown
from tefspan.files.reading import read_table
from tefspan.files.table import Table, TableSource, as_list, header_key, periods, plain_text
from tefspan.posts.codebook import CodebookSource, read_codebook
from tefspan.posts.coders import Coders, read_coders
from tefspan.posts.shares import DRAWN_WITHIN, Draw, weigh
from tefspan.storage import digest
from tefspan.tef.dimension import Dimension, language_of
from tefspan.tef.splitting import tidy

ALL = "all"  # in a table of shares, stands for every group or period

_REMOVED = re.compile(r"\[ ?(removed|deleted)( by \w+)? ?\]", re.IGNORECASE)  # what Reddit leaves of a post
# What R, SPSS, Stata, Excel and survey tools write for a missing answer. "None" may be someone's answer.
_NO_ANSWER = re.compile(
    r"#?n/?a|<na>|nan|#?null!?|[-.–—]+|\.[a-z]|(-\d{1,4}|9{1,3}[789])(\.0+)?", re.IGNORECASE
)


@dataclass(frozen=True, slots=True)
class Pair:
    """A post's position, a dimension's name, that dimension as it is put for this post, and people's label."""

    post: int
    name: str
    dimension: Dimension
    gold: str


@dataclass(frozen=True)
class Cuts:
    """How the shares are broken down: by a column's name, each post's group or period. And its cluster."""

    groups: dict[str, pd.Series]
    periods: dict[str, pd.Series]
    cluster: str = ""
    clusters: NDArray[np.intp] | None = None


@dataclass(frozen=True)
class Posts:
    """`texts` are what the model reads. Where there is nothing to judge a text is empty, and its flag says why.

    `pairs` has every post on every dimension, in output order. `coders` and `weights` are by dimension, from `weigh`.
    """

    table: Table
    texts: list[str]
    flags: list[str]
    codebook: dict[str, Dimension]
    coders: dict[str, Coders]
    weights: dict[str, pd.DataFrame]
    cuts: Cuts
    pairs: list[Pair]

    @property
    def codebook_hash(self) -> str:
        """Papers cite it, so `multiple` counts only where it is set."""
        dimensions = {name: asdict(dimension) for name, dimension in self.codebook.items()}
        for fields in dimensions.values():
            if not fields["multiple"]:
                del fields["multiple"]
        return digest(dimensions)


def read_posts(
    source: TableSource,
    codebook: CodebookSource,
    labels: TableSource | Sequence[TableSource] | None = None,
    *,
    group: str | Sequence[str] | None = None,
    time: str | None = None,
    cluster: str | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    limit: int | None = None,
) -> Posts:
    mistakes = Mistakes()
    with mistakes.collect():
        dimensions = read_codebook(codebook)
    with mistakes.collect():
        whole = read_table(source, ["text"], columns, encoding=encoding, sheet=sheet)
    mistakes.check()
    table = whole.with_frame(whole.frame.iloc[:limit])
    sheets = as_list(labels)
    with mistakes.collect():
        table.refuse_repeats()
    with mistakes.collect():
        _check_names(
            table, dimensions, str(codebook) if not isinstance(codebook, Mapping) else "the codebook"
        )
    with mistakes.collect():
        cuts = read_cuts(table, group, time, cluster)
    with mistakes.collect():
        coders = read_coders(
            whole if sheets else table, dimensions, sheets
        )  # a sheet may go beyond the limit
    mistakes.check()

    texts, flags = read_texts(table)
    readable = np.flatnonzero([text != "" for text in texts])
    coders = {name: replace(each, draws=_among(each.draws, readable, cuts)) for name, each in coders.items()}
    weights = {name: _weights(each.draws, table, readable) for name, each in coders.items()}
    # The paper's codebook is the only one that comes in two languages.
    chinese = read_codebook("mind", "zh") if isinstance(codebook, str) and codebook == "mind" else dimensions
    pairs = _pairs(table, texts, {"en": dimensions, "zh": chinese}, coders)
    return Posts(table, texts, flags, dimensions, coders, weights, cuts, pairs)


def read_texts(table: Table) -> tuple[list[str], list[str]]:
    """Each post as plain text, and the flag of each that has nothing to judge. Its text is then empty."""
    texts = [plain_text(cell) for cell in table.required("text")]
    flags = [_flag(text.strip()) for text in texts]
    return ["" if flag else text for text, flag in zip(texts, flags, strict=True)], flags


def _flag(text: str) -> str:
    if _REMOVED.fullmatch(text):
        return "removed by the platform"
    if _NO_ANSWER.fullmatch(text):
        return "a code for no answer"
    return "" if text else "empty text"


def read_cuts(table: Table, group: str | Sequence[str] | None, time: str | None, cluster: str | None) -> Cuts:
    if time in as_list(group):
        raise InputError(f"{time!r} is both a group and the time. Give it as one of them.")
    groups = {name: groups_of(table, name).replace(ALL, f"{ALL} (the group)") for name in as_list(group)}
    cuts = Cuts(groups, {time: periods(table, time).reset_index(drop=True)} if time else {})
    if not cluster:
        return cuts
    names = groups_of(table, cluster)
    is_alone = np.array(
        [bool(_flag(cell.strip())) and not cell[-1:].isdigit() for cell in table.required(cluster)]
    )
    clusters = np.where(
        is_alone, -1 - np.arange(len(table)), pd.factorize(names)[0]
    )  # unknown authors differ
    return replace(cuts, cluster=cluster, clusters=clusters)


def groups_of(table: Table, name: str | None) -> pd.Series:
    """By position. With no name, all are in one group."""
    return pd.Series(table.groups(name) if name else [""] * len(table), dtype=object)


def _check_names(table: Table, codebook: Mapping[str, Dimension], codebook_name: str) -> None:
    """Refuse each `{name}` that is no column of the posts, and each name after `--column` that means nothing."""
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
    for name in table.own_headers.keys() - set(map(header_key, known)):
        mistakes.add(unknown("name after --column", name, known))
    mistakes.check()


def _among(draws: Sequence[Draw], readable: NDArray[np.intp], cuts: Cuts) -> list[Draw]:
    """Without the posts that have nothing to judge, or lie beyond the limit."""
    groups = {name: each[readable] for name, each in cuts.groups.items()}
    kept = [replace(each, stands_for=each.stands_for[each.stands_for.index.isin(readable)]) for each in draws]
    return [each.within_any_of(groups) for each in kept if len(each.stands_for)]


def _weights(draws: Sequence[Draw], table: Table, readable: NDArray[np.intp]) -> pd.DataFrame:
    for each in draws:
        if each.within and table.position(each.within) is None:
            raise InputError(
                f"{each.name}: it was {DRAWN_WITHIN} {each.within!r}, no column of {table.name}."
            )
    withins = {"", *(each.within for each in draws)}
    return weigh(draws, {name: groups_of(table, name)[readable] for name in withins})


def _pairs(
    table: Table,
    texts: list[str],
    codebooks: Mapping[str, dict[str, Dimension]],
    coders: Mapping[str, Coders],
) -> list[Pair]:
    names = {name for dimension in codebooks["en"].values() for name in dimension.placeholders}
    cells = {name: list(map(tidy, table.required(name))) for name in names}
    mistakes = Mistakes()
    filled: dict[tuple[str, ...], Dimension] = {}  # so that posts which are asked alike share one
    pairs = []
    for post, text in enumerate(texts):
        values = {name: cells[name][post] for name in names}
        for name in names:
            if text and not values[name]:
                mistakes.add(f"{table.where(table.rows[post])}: the codebook needs {name!r}, which is empty.")
        language = "en" if codebooks["zh"] is codebooks["en"] else language_of(text)
        for name, dimension in codebooks[language].items():
            key = (language, name, *values.values())
            if key not in filled:
                filled[key] = dimension.filled(values)
            pairs.append(Pair(post, name, filled[key], coders[name].majority(post, dimension)))
    mistakes.check()
    return pairs
