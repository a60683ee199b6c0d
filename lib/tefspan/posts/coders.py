"""The labels that people have given: in the posts' own table, or on sheets that come back from coders."""

import json
import logging
import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tefspan.errors import InputError, Mistakes, counted, listed, unknown
from tefspan.files.reading import read_table
from tefspan.files.table import Table, TableSource, as_cell, header_key, means_nothing, unguarded
from tefspan.posts.codebook import NOT_ADDRESSED
from tefspan.posts.sheets import DRAWN_CHANCE, DRAWN_WITHIN, WHO, Draw, Matches, match_rows, read_draw
from tefspan.tef.dimension import Dimension

Codebook = Mapping[str, Dimension]
BETWEEN = "; "  # stands between the labels of a post that has several

_LABEL_HEADER = re.compile(r"label([_.].+|\d+)?")
_CODER_HEADER = re.compile(r"coder|rater|annotator|human|manual")
_NO_CODERS = ("id", "text", "dimension", "prediction", "evidence", DRAWN_WITHIN, *WHO)
_LOOKED_AT = 50  # values of a column, to tell whether it holds labels


class Coders(NamedTuple):
    """What people said on one dimension: each coder's labels by the post's position, and each sheet's draw."""

    labels: dict[str, dict[int, str]]
    draws: list[Draw]

    def majority(self, dimension: Dimension) -> dict[int, str]:
        """For each labelled post: what most of its coders gave, or in a tie the first of them."""
        by_post = defaultdict(list)
        for labels in self.labels.values():
            for post, label in labels.items():
                by_post[post].append(label)
        if not dimension.multiple:
            return {post: max(given, key=given.count) for post, given in by_post.items()}
        found = {}
        for post, given in by_post.items():
            sets = [each.split(BETWEEN) for each in given]
            votes = Counter(label for each in sets for label in each)
            won = [label for label in votes if 2 * votes[label] + (label in sets[0]) > len(sets)]
            found[post] = _joined(won, dimension)
        return found


def indicators(verdicts: pd.Series, labels: Sequence[str], multiple: bool) -> NDArray[np.bool_]:
    """(posts, labels): whether a post has the label."""
    kind, kinds = pd.factorize(verdicts)
    sets = [each.split(BETWEEN) if multiple else [each] for each in kinds]
    rows = [[label in each for label in labels] for each in sets]
    return np.array(rows, dtype=bool).reshape(len(kinds), len(labels))[kind]


def read_coders(posts: Table, codebook: Codebook, sources: Sequence[TableSource]) -> dict[str, Coders]:
    """For each dimension. The posts' own file may be given as a sheet, and its columns then count as a sheet's."""
    coders = {name: Coders({}, []) for name in codebook}
    placeholders = [name for dimension in codebook.values() for name in dimension.placeholders]
    files = [Path(each).resolve() if isinstance(each, str | Path) else None for each in sources]
    sheets = [each for each, file in zip(sources, files, strict=True) if file != Path(posts.name).resolve()]
    mistakes = Mistakes()
    with mistakes.collect():
        if columns := _label_columns(posts, codebook, is_sheet=len(sheets) < len(sources)):
            _add(coders, posts, columns, [("", {row: row for row in range(len(posts))})], codebook)
    for source in sheets:
        with mistakes.collect():
            sheet = _read_sheet(source, posts)
            columns = _label_columns(sheet, codebook, is_sheet=True, copied=posts.headers)
            prefix = Path(sheet.name).stem if len(sheets) > 1 else ""
            _add(coders, sheet, columns, match_rows(sheet, posts, placeholders), codebook, prefix)
    mistakes.check()
    return coders


def _read_sheet(source: TableSource, posts: Table) -> Table:
    """A sheet has our headers, or is a copy of the posts' table with that table's."""
    text_keys = {"text", header_key(posts.own_headers.get("text", "text"))}
    sheet = read_table(source, heads=lambda cell: header_key(cell) in text_keys)
    if sheet.position("text") is None:
        sheet = replace(sheet, own_headers=posts.own_headers)
    if sheet.position("text") is None:
        raise InputError(f"{sheet.lacks('text')} A label finds its post by the text, never by an id alone.")
    return sheet


def _add(
    coders: Mapping[str, Coders],
    sheet: Table,
    columns: Mapping[int, str],
    matches: Matches,
    codebook: Codebook,
    prefix: str = "",
) -> None:
    given = _read_columns(sheet, columns, codebook)
    post_of = {row: post for _, found in matches for row, post in found.items()}
    labelled_rows = set().union(*given.values())
    if lost := sorted(labelled_rows - post_of.keys()):
        if len(lost) == len(labelled_rows):
            raise InputError(f"{sheet.name}: none of its labelled texts is in the table of posts.")
        place = sheet.where(listed(sheet.rows[lost]))
        warnings.warn(
            f"{place}: no post has the same text. Labelled rows that are left out: {len(lost):,}.",
            stacklevel=2,
        )
    for name in dict.fromkeys(columns.values()):
        positions = [position for position in columns if columns[position] == name]
        labelled: set[int] = set()
        for position, (who, found) in product(positions, matches):
            header = "" if who and len(positions) == 1 else sheet.headers[position]
            coder = " ".join(filter(None, [prefix, who, header]))
            while coder in coders[name].labels:
                coder += "'"
            if own := {post: given[position][row] for row, post in found.items() if row in given[position]}:
                coders[name].labels[coder] = own
                labelled |= own.keys()
        if labelled:
            coders[name].draws.append(read_draw(sheet, post_of, labelled))
    count = counted(len({post_of[row] for row in labelled_rows & post_of.keys()}), "post")
    headers = listed(sheet.headers[position] for position in columns)
    logging.getLogger("tefspan").info(f"Read labels for {count} from {sheet.name}: {headers}.")


# Which columns hold labels


def _label_columns(
    table: Table, codebook: Codebook, is_sheet: bool, copied: Sequence[str] = ()
) -> dict[int, str]:
    """Each one's position, and the dimension that it labels.

    On a sheet, any column that mostly holds labels is a coder's, unless it is `copied` from the posts' table.
    Among that table's many columns, only a header can tell people's labels from some other tool's.
    """
    named = {table.position(f"label_{name}"): name for name in codebook}
    headed = {table.position("label"), *named}
    others = set(map(table.position, _NO_CODERS))
    columns = {}
    for position, header in enumerate(table.headers):
        key = header_key(header)
        name = named.get(position) or _dimension_in(key, codebook)
        is_headed = position in headed or _LABEL_HEADER.fullmatch(key)
        is_other = position in others or not name or key in map(header_key, copied)
        if (is_other and not is_headed) or not (cells := _commonest(table, position)):
            continue
        labels = [cell for cell in cells if name and _is_like_a_label(cell, codebook[name])]
        is_mostly_labels = 2 * sum(cells[cell] for cell in labels) > sum(cells.values())
        column = f"{table.name}: the column {header!r}"
        if is_sheet and not name:
            raise InputError(f"{column} names none of {listed(codebook)}.")
        if is_headed and (is_sheet or labels or position in named):
            columns[position] = name
        elif is_headed:
            cause = f"holds no label of the codebook, but {listed(cells, most=3)}"
            cause = cause if name else "names no dimension of the codebook"
            warnings.warn(f"{column} {cause}. It is not used.", stacklevel=2)
        elif is_mostly_labels and (is_sheet or _CODER_HEADER.search(key)):
            columns[position] = name
        elif is_mostly_labels and len(labels) > 1:
            advice = "If people gave them, begin its header with `label_`."
            warnings.warn(f"{column} seems to hold labels, and is not used. {advice}", stacklevel=2)
    if is_sheet and not columns:
        headers = "label" if len(codebook) == 1 else listed(f"label_{name}" for name in codebook)
        raise InputError(f"{table.name}: no column holds labels. Fill in {headers}.")
    return columns


def _dimension_in(key: str, codebook: Codebook) -> str:
    """The only dimension, or the one that a header names."""
    names = [name for name in codebook if len(codebook) == 1 or header_key(name) in key.removeprefix("label")]
    return max(names, key=len, default="")


def _commonest(table: Table, position: int) -> dict[str, int]:
    """A column's commonest cells that say something, with their counts. `None` may be a label."""
    values = table.frame.iloc[:, position].dropna().astype(object)
    counts = Counter(map(as_cell, values)).most_common(_LOOKED_AT)
    filled = [(cell, n) for cell, n in counts if cell.strip() != "[]"]
    return {cell: n for cell, n in filled if cell.casefold() == "none" or not means_nothing(cell)}


def _is_like_a_label(cell: str, dimension: Dimension) -> bool:
    """Also if it is cut short or misspelt, so that such a column is refused and not passed over."""
    known = _spellings(dimension)
    for word in map(str.casefold, _items(cell, dimension)):
        is_cut_short = any(label.casefold().startswith(word) for label in dimension.labels)
        if is_cut_short or get_close_matches(word[:80], known, cutoff=0.75):
            return True
    return False


# What a cell says


def _read_columns(sheet: Table, columns: Mapping[int, str], codebook: Codebook) -> dict[int, dict[int, str]]:
    """For each column's position, its labels by the position of their row."""
    given: dict[int, dict[int, str]] = {}
    mistakes = Mistakes()
    for position, name in columns.items():
        own = given[position] = {}
        for place, (row, cell) in enumerate(sheet.at(position).items()):
            with mistakes.collect():
                if cell and (label := _label(cell, codebook[name], sheet.where(row))):
                    own[place] = label
        has_gaps = sheet.position(DRAWN_CHANCE) is not None and max(own, default=0) > len(own)
        if codebook[name].multiple and has_gaps and NOT_ADDRESSED not in own.values():
            warnings.warn(
                f"{sheet.name}: an empty cell of {sheet.headers[position]!r} counts as a post that nobody has "
                f"read. Where no label applies, write `{NOT_ADDRESSED}`, or the shares come out too high.",
                stacklevel=2,
            )
    mistakes.check()
    return given


def _spellings(dimension: Dimension) -> dict[str, str]:
    nothing = ["neutral", "not addressed", NOT_ADDRESSED, *["none"] * dimension.multiple]
    return dict.fromkeys(nothing, NOT_ADDRESSED) | {label.casefold(): label for label in dimension.labels}


def _items(cell: str, dimension: Dimension) -> list[str]:
    """Annotation tools export a list, which Label Studio calls `choices`. People put a sign between labels."""
    cell = unguarded(cell).strip()
    known = _spellings(dimension)
    if cell.casefold() in known:
        return [cell]
    if cell.startswith(("[", "{")):
        try:
            items = json.loads(cell)
            return [str(item).strip() for item in (items["choices"] if isinstance(items, dict) else items)]
        except (ValueError, RecursionError, KeyError, TypeError):
            return [cell]
    if not dimension.multiple:
        return [cell] if cell else []
    signs = [sign for sign in ";\n,|#" if not any(sign in label for label in known)]
    return [item.strip() for item in re.split(f"[{''.join(signs)}]", cell) if item.strip()]


def _label(cell: str, dimension: Dimension, place: str) -> str:
    """As the codebook spells it. R's `NA` and the like are no label."""
    known = _spellings(dimension)
    items = [item for item in _items(cell, dimension) if item.casefold() in known or not means_nothing(item)]
    for item in items:
        if item.casefold() not in known:
            raise unknown("label", item, [*dimension.labels, NOT_ADDRESSED], place)
    labels = {known[item.casefold()] for item in items}
    if len(labels) > 1 and not dimension.multiple:
        raise InputError(f"{place}: a post has one label, unless its dimension has `multiple: true`.")
    return _joined(labels, dimension) if labels else ""


def _joined(labels: Collection[str], dimension: Dimension) -> str:
    return BETWEEN.join(label for label in dimension.labels if label in labels) or NOT_ADDRESSED
