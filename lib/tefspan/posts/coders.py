"""The labels that people have given: in the posts' own table, or on sheets that come back from coders."""

import json
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from tefspan.errors import InputError, Mistakes, unknown
from tefspan.files.arguments import Keys, group_names, match_rows
from tefspan.files.tables import Table, column, optional, read_table, required, unguarded, where
from tefspan.posts.codebook import NOT_ADDRESSED
from tefspan.tef.dimension import Dimension
from tefspan.tef.splitting import tidy

DRAWN_WITHIN = "drawn_within"  # on a sheet: the column within whose groups its posts were drawn
_NO_CODERS = ("id", "text", "dimension", "prediction", DRAWN_WITHIN)


@dataclass(frozen=True)
class Coders:
    """For each dimension, a frame with a row for each post and a column for each coder. None is no label."""

    labels: dict[str, pd.DataFrame]
    strata: list[str] | None = None

    def gold(self, name: str) -> list[str]:
        """Each post's commonest label, the first coder's in a tie, or an empty one."""
        found = []
        for given in self.labels[name].to_numpy():
            counts = Counter(label for label in given if isinstance(label, str))
            found.append(counts.most_common(1)[0][0] if counts else "")
        return found

    def first(self, count: int) -> "Coders":
        labels = {name: frame.iloc[:count] for name, frame in self.labels.items()}
        return Coders(labels, self.strata and self.strata[:count])


def no_coders(posts: pd.DataFrame, codebook: Mapping[str, Dimension]) -> Coders:
    return Coders({name: pd.DataFrame(index=range(len(posts))) for name in codebook})


def read_coders(posts: pd.DataFrame, codebook: Mapping[str, Dimension], sheets: Sequence[Table]) -> Coders:
    labels = no_coders(posts, codebook).labels
    mistakes = Mistakes()
    strata = None
    for name, dimension in codebook.items():
        plain = len(codebook) == 1 and column(posts, f"label_{name}") is None
        header = "label" if plain else f"label_{name}"
        own = _spell(posts, optional(posts, header), dimension, mistakes)
        if any(own) and where(posts) not in map(str, sheets):
            labels[name][header] = own
    for source in sheets:
        sheet = read_table(source, ["text"], _own_headers(source, posts))
        found = match_rows(_keys(sheet, codebook), _keys(posts, codebook))
        for header, name in _coder_columns(sheet, posts, codebook).items():
            given = _spell(sheet, required(sheet, header), codebook[name], mistakes)
            _warn_of_lost(
                [row for row, label in enumerate(given) if label and row not in found], sheet, posts
            )
            coder = (
                header
                if len(sheets) == 1 and header not in labels[name]
                else f"{Path(where(sheet)).stem} {header}"
            )
            while coder in labels[name]:
                coder += "'"
            labels[name][coder] = pd.Series({post: given[row] for row, post in found.items()}, dtype=object)
        if within := next(filter(None, optional(sheet, DRAWN_WITHIN)), ""):
            strata = group_names(posts, within)
    mistakes.check()
    return Coders(labels, strata)


def _own_headers(source: Table, posts: pd.DataFrame) -> Mapping[str, str]:
    """The posts' own file may serve as a sheet, and then keeps its `--column` names."""
    return posts.attrs.get("columns", {}) if str(source) == where(posts) else {}


def _keys(table: pd.DataFrame, codebook: Mapping[str, Dimension]) -> list[Keys]:
    """A spreadsheet can spoil an id, so the text is trusted first."""
    names = sorted({name for dimension in codebook.values() for name in dimension.placeholders})
    cells = [optional(table, name) for name in ["id", "text", *names]]
    keys: list[Keys] = []
    for row in zip(*cells, strict=True):
        key, text, *values = (tidy(unguarded(cell)) for cell in row)
        keys.append(((key, text, *values), (text, *values), key or None, text))
    return keys


def _coder_columns(
    sheet: pd.DataFrame, posts: pd.DataFrame, codebook: Mapping[str, Dimension]
) -> dict[str, str]:
    """Each coder's header, with the dimension that it labels: the only one, or the one that it names."""
    found = {}
    for header in map(str, sheet.columns):
        named = [name for name in codebook if name.casefold() in header.casefold() or len(codebook) == 1]
        if not named or header.casefold() in _NO_CODERS:
            continue
        name = max(named, key=len)
        cells = [cell for cell in map(_unlisted, required(sheet, header)) if cell]
        known = _spellings(codebook[name])
        holds_labels = 2 * sum(cell.casefold() in known for cell in cells) > len(cells)
        is_the_posts_own = column(posts, header) is not None and where(sheet) != where(posts)
        if cells and (
            header.casefold() in ("label", f"label_{name}".casefold())
            or (holds_labels and not is_the_posts_own)
        ):
            found[header] = name
    if not found:
        headers = ", ".join(f"label_{name}" for name in codebook)
        raise InputError(f"{where(sheet)}: no column holds labels. Fill in {headers}.")
    return found


def _spellings(dimension: Dimension) -> dict[str, str]:
    others = {"neutral": NOT_ADDRESSED, "not addressed": NOT_ADDRESSED, NOT_ADDRESSED: NOT_ADDRESSED}
    return others | {label.casefold(): label for label in dimension.labels}


def _unlisted(cell: str) -> str:
    """Annotation tools export a label as a list of one, and no label as an empty list."""
    cell = cell.strip()
    if not cell.startswith("["):
        return cell
    try:
        items = json.loads(cell)
    except (ValueError, RecursionError):
        return cell
    return "".join(map(str, items)).strip() if len(items) <= 1 else cell


def _spell(
    table: pd.DataFrame, cells: pd.Series, dimension: Dimension, mistakes: Mistakes
) -> list[str | None]:
    """A column of labels as the codebook spells them."""
    known = _spellings(dimension)
    labels = []
    for row, cell in zip(table.index, map(_unlisted, cells), strict=True):
        label = known.get(cell.casefold()) or known.get(unguarded(cell).casefold())
        if cell and not label:
            mistakes.add(unknown("label", cell, [*dimension.labels, NOT_ADDRESSED], where(table, row)))
        labels.append(label)
    return labels


def _warn_of_lost(rows: Sequence[int], sheet: pd.DataFrame, posts: pd.DataFrame) -> None:
    if rows:
        message = f"{where(sheet, sheet.index[rows[0]])}: this post is not in {where(posts)}."
        warnings.warn(f"{message} Labels left out for that reason: {len(rows)}.", stacklevel=2)
