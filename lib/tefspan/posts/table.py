"""Posts with their codebook and people's labels: all that a job reads, checked before any model loads."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

import pandas as pd

from tefspan.errors import InputError, Mistakes
from tefspan.files.arguments import as_list
from tefspan.files.tables import Table, read_table, refuse_repeats, required, where
from tefspan.posts.codebook import CodebookSource, check_placeholders, read_codebook
from tefspan.posts.coders import Coders, no_coders, read_coders
from tefspan.storage import digest
from tefspan.tef.dimension import Dimension, language_of
from tefspan.tef.splitting import tidy

REMOVED = ("[removed]", "[deleted]")  # what Reddit leaves in place of a post


@dataclass(frozen=True, slots=True)
class Pair:
    """A post's position, a dimension's name, that dimension as it is put for this post, and people's label."""

    post: int
    name: str
    dimension: Dimension
    gold: str


@dataclass(frozen=True)
class Posts:
    """`pairs` has every post on every dimension, in output order."""

    table: pd.DataFrame
    texts: list[str]
    codebook: dict[str, Dimension]
    coders: Coders
    pairs: list[Pair]

    @property
    def codebook_hash(self) -> str:
        """Papers cite it, so `multiple` counts only where it is set."""
        dimensions = {name: asdict(dimension) for name, dimension in self.codebook.items()}
        for fields in dimensions.values():
            if not fields["multiple"]:
                del fields["multiple"]
        return digest(dimensions)


def is_removed(text: str) -> bool:
    return text.strip().casefold() in REMOVED


def read_posts(
    source: Table | Posts,
    codebook: CodebookSource,
    labels: Table | Sequence[Table] | None = None,
    *,
    needs_labels: bool = False,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    limit: int | None = None,
) -> Posts:
    """Unless `needs_labels`, a `label` column that holds something else is passed over with a warning."""
    if isinstance(source, Posts):
        return source
    mistakes = Mistakes()
    with mistakes.collect():
        dimensions = read_codebook(codebook)
    with mistakes.collect():
        table = read_table(source, ["text"], columns, encoding=encoding, sheet=sheet)
    mistakes.check()
    sheets = as_list(labels)
    whole = table if sheets else table.iloc[:limit]  # a sheet may hold posts from beyond the limit
    table = table.iloc[:limit]
    with mistakes.collect():
        refuse_repeats(table)
    with mistakes.collect():
        check_placeholders(
            dimensions, table, "the codebook" if isinstance(codebook, Mapping) else str(codebook)
        )
    with mistakes.collect():
        coders = _coders(whole, dimensions, sheets, needs_labels).first(len(table))
    mistakes.check()
    # The paper's codebook is the only one that comes in two languages.
    chinese = (
        read_codebook(codebook, "zh") if isinstance(codebook, str) and codebook == "mind" else dimensions
    )
    texts = list(required(table, "text"))
    return Posts(
        table, texts, dimensions, coders, _pairs(table, texts, {"en": dimensions, "zh": chinese}, coders)
    )


def _coders(table: pd.DataFrame, codebook: dict[str, Dimension], sheets: list[Table], needed: bool) -> Coders:
    try:
        return read_coders(table, codebook, sheets)
    except InputError as error:
        if needed or sheets:
            raise
        warnings.warn(f"{error} The labels are not used.", stacklevel=4)
        return no_coders(table, codebook)


def _pairs(
    table: pd.DataFrame, texts: list[str], codebooks: Mapping[str, dict[str, Dimension]], coders: Coders
) -> list[Pair]:
    names = {name for dimension in codebooks["en"].values() for name in dimension.placeholders}
    cells = {name: list(map(tidy, required(table, name))) for name in names}
    gold = {name: coders.gold(name) for name in codebooks["en"]}
    mistakes = Mistakes()
    filled: dict[tuple[str, ...], Dimension] = {}  # so that posts which are asked alike share one
    pairs = []
    for post, text in enumerate(texts):
        values = {name: cells[name][post] for name in names}
        for name in names:
            if text.strip() and not values[name]:
                mistakes.add(
                    f"{where(table, table.index[post])}: the codebook needs {name!r}, which is empty."
                )
        language = "en" if codebooks["zh"] is codebooks["en"] else language_of(text)
        for name, dimension in codebooks[language].items():
            key = (language, name, *values.values())
            if key not in filled:
                filled[key] = dimension.filled(values)
            pairs.append(Pair(post, name, filled[key], gold[name][post]))
    mistakes.check()
    return pairs
