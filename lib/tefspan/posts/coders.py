"""The labels that people have given: in the posts' own table, or on sheets that come back from coders."""

import json
import logging
import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from tefspan.errors import InputError, Mistakes, counted, listed, unknown
from tefspan.files.reading import read_table
from tefspan.files.table import (
    Table,
    TableSource,
    as_cell,
    header_key,
    means_nothing,
    plain_text,
    unguarded,
)
from tefspan.posts.codebook import NOT_ADDRESSED
from tefspan.posts.shares import DRAWN_CHANCE, DRAWN_FROM, DRAWN_PLACE, DRAWN_WITHIN, Draw
from tefspan.tef.dimension import Dimension

BETWEEN = "; "  # stands between the labels of a post that has several

_LABEL_HEADER = re.compile(r"label([_.].+|\d+)?")
_CODER_HEADER = re.compile(r"coder|rater|annotator|human|manual")
_WHO = ("annotator", "annotator_id", "coder", "coder_id", "rater", "rater_id", "worker_id")
_SPOILT = re.compile(r"[^!->@-~]")  # what is not ASCII, the ? that replaces it, and spaces
_LOOKED_AT = 50  # values of a column, to tell whether it holds labels
_NO_CODERS = ("id", "text", "dimension", "prediction", "evidence", DRAWN_WITHIN, *_WHO)


@dataclass(frozen=True)
class Coders:
    """What people said on one dimension: each coder's labels by the post's position, and each sheet's draw."""

    labels: dict[str, dict[int, str]] = field(default_factory=dict)
    draws: list[Draw] = field(default_factory=list)

    def majority(self, post: int, dimension: Dimension) -> str:
        """The label that most of a post's coders gave, the first coder's in a tie, or an empty one."""
        given = [labels[post] for labels in self.labels.values() if post in labels]
        if not given:
            return ""
        if not dimension.multiple:
            return max(given, key=given.count)
        sets = [each.split(BETWEEN) for each in given]
        votes = Counter(label for each in sets for label in each)
        return _joined(
            [label for label in votes if 2 * votes[label] + (label in sets[0]) > len(sets)], dimension
        )


def read_coders(
    posts: Table, codebook: Mapping[str, Dimension], sources: Sequence[TableSource]
) -> dict[str, Coders]:
    """For each dimension."""
    coders = {name: Coders() for name in codebook}
    mistakes = Mistakes()
    sheets = [source for source in sources if not _is_file_of(posts, source)]
    with mistakes.collect():
        is_a_sheet = len(sheets) < len(sources)
        columns = _sheet_columns(posts, codebook, skipped=[]) if is_a_sheet else _own_columns(posts, codebook)
        if columns:
            _add(coders, posts, columns, [("", {row: row for row in range(len(posts))})], codebook)
    for source in sheets:
        with mistakes.collect():
            sheet = _read_sheet(source, posts)
            columns = _sheet_columns(sheet, codebook, skipped=posts.headers)
            prefix = Path(sheet.name).stem if len(sheets) > 1 else ""
            _add(coders, sheet, columns, _matches(sheet, posts, codebook), codebook, prefix)
    mistakes.check()
    return coders


def _is_file_of(table: Table, source: TableSource) -> bool:
    return isinstance(source, str | Path) and Path(source).resolve() == Path(table.name).resolve()


def _read_sheet(source: TableSource, posts: Table) -> Table:
    """A sheet has our headers, or is a copy of the posts' table with that table's."""
    text_keys = {"text", header_key(posts.own_headers.get("text", "text"))}
    sheet = read_table(source, heads=lambda cell: header_key(cell) in text_keys)
    if sheet.position("text") is None:
        sheet = replace(sheet, own_headers=posts.own_headers)
    if sheet.position("text") is None:
        raise InputError(
            f"{sheet.lacks('text')} A label finds its post by the text, and never by an id alone."
        )
    return sheet


# Which columns hold labels: each is given by its position, with the dimension that it labels.


def _own_columns(posts: Table, codebook: Mapping[str, Dimension]) -> dict[int, str]:
    """Among a table's many columns, only a header can tell people's labels from some other tool's."""
    columns = {}
    for column in _columns(posts, codebook):
        is_a_coders = column.mostly_labels and _CODER_HEADER.search(header_key(column.header))
        if column.is_named or (column.is_headed and column.labels) or is_a_coders:
            columns[column.position] = column.dimension
        elif column.is_headed:
            cause = f"holds no label of the codebook, but {listed(column.cells, most=3)}"
            cause = cause if column.dimension else "names no dimension of the codebook"
            warnings.warn(
                f"{posts.name}: the column {column.header!r} {cause}. It is not used.", stacklevel=2
            )
        elif column.mostly_labels and len(column.labels) > 1:
            warnings.warn(
                f"{posts.name}: the column {column.header!r} seems to hold labels, and is not used. "
                f"If people gave them, begin its header with `label_`.",
                stacklevel=2,
            )
    return columns


def _sheet_columns(sheet: Table, codebook: Mapping[str, Dimension], skipped: Sequence[str]) -> dict[int, str]:
    """Those headed `label...`, and any other that mostly holds labels and is not among the `skipped`."""
    skipped_keys = set(map(header_key, skipped))
    columns = {}
    for column in _columns(sheet, codebook):
        if column.is_headed and not column.dimension:
            raise InputError(f"{sheet.name}: the column {column.header!r} names none of {listed(codebook)}.")
        if column.is_headed or (column.mostly_labels and header_key(column.header) not in skipped_keys):
            columns[column.position] = column.dimension
    if not columns:
        headers = "label" if len(codebook) == 1 else listed(f"label_{name}" for name in codebook)
        raise InputError(f"{sheet.name}: no column holds labels. Fill in {headers}.")
    return columns


@dataclass(frozen=True)
class _Column:
    """A column that is not empty. `cells` counts its commonest values, and `labels` those that are like a label."""

    position: int
    header: str
    dimension: str  # empty, if its header does not say which
    is_named: bool  # as `label_<dimension>`
    is_headed: bool  # by any header that begins with `label`
    cells: Counter[str]
    labels: Counter[str]

    @property
    def mostly_labels(self) -> bool:
        return 2 * self.labels.total() > self.cells.total()


def _columns(table: Table, codebook: Mapping[str, Dimension]) -> Iterator[_Column]:
    named = {table.position(f"label_{name}"): name for name in codebook}
    others = {table.position(name) for name in _NO_CODERS}
    for position, header in enumerate(table.headers):
        is_headed = position in (table.position("label"), *named) or _LABEL_HEADER.fullmatch(
            header_key(header)
        )
        name = named.get(position) or _dimension_in(header, codebook)
        if not is_headed and (position in others or not name):
            continue
        given = table.frame.iloc[:, position].dropna().astype(object)
        commonest = Counter(map(as_cell, given)).most_common(_LOOKED_AT)
        cells = Counter({cell: count for cell, count in commonest if _is_filled(cell)})
        labels = Counter(
            {cell: cells[cell] for cell in cells if name and _is_like_a_label(cell, codebook[name])}
        )
        if cells:
            yield _Column(position, header, name, position in named, bool(is_headed), cells, labels)


def _dimension_in(header: str, codebook: Mapping[str, Dimension]) -> str:
    """The only dimension, or the one that the header names."""
    key = header_key(header).removeprefix("label")
    return max(
        (name for name in codebook if len(codebook) == 1 or header_key(name) in key), key=len, default=""
    )


def _is_filled(cell: str) -> bool:
    """`None` may be a label."""
    return cell.strip() != "[]" and (not means_nothing(cell) or cell.casefold() == "none")


def _is_like_a_label(cell: str, dimension: Dimension) -> bool:
    """Also if it is cut short or misspelt, so that such a column is refused and not passed over."""
    known = _spellings(dimension)
    for word in map(str.casefold, _items(cell, dimension)):
        is_cut_short = any(label.casefold().startswith(word) for label in dimension.labels)
        if is_cut_short or get_close_matches(word[:80], known, cutoff=0.75):
            return True
    return False


# What a cell says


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
    return _joined(list(labels), dimension) if labels else ""


def _joined(labels: Sequence[str], dimension: Dimension) -> str:
    return BETWEEN.join(label for label in dimension.labels if label in labels) or NOT_ADDRESSED


# Which post a row is about

Key = tuple[str, ...] | None
Keys = list[Key]  # what a row is known by, from the strictest to the loosest
# For each coder: her name if the sheet gives it, and the post of each of her rows.
Matches = list[tuple[str, dict[int, int]]]


def _matches(sheet: Table, posts: Table, codebook: Mapping[str, Dimension]) -> Matches:
    """A sheet may have a row for each coder. Where it does not say whose, a post's second row is a second coder's."""
    placeholders = {name for dimension in codebook.values() for name in dimension.placeholders}
    shown = sorted(name for name in placeholders if sheet.position(name) is not None)
    by_place = sheet.position(DRAWN_PLACE) is not None
    post_names = [str(place + 1) for place in range(len(posts))] if by_place else posts.optional("id")
    post_keys = _keys(posts, post_names, map(plain_text, posts.required("text")), shown)
    sheet_keys = _keys(
        sheet, sheet.optional(DRAWN_PLACE if by_place else "id"), sheet.required("text"), shown
    )
    # A row that has a post's id and text is about that post alone, and never about its twin.
    exact = {key for keys in post_keys for key in keys[:2] if key}
    sheet_keys = [[*keys[:2], None, None, None] if keys[0] in exact else keys for keys in sheet_keys]

    who = next(
        (name for name in _WHO if sheet.position(name) is not None and posts.position(name) is None), ""
    )
    names = pd.Series([f"{who} {name}" for name in sheet.groups(who)] if who else [""] * len(sheet))
    wanted = {key for keys in sheet_keys for key in enumerate(keys) if key[1]}
    posts_by_key = defaultdict(list)
    for post, keys in enumerate(post_keys):
        for key in wanted.intersection(enumerate(keys)):
            posts_by_key[key].append(post)
    matches = []
    for name, own in names.groupby(names, sort=False):
        rows = {row: sheet_keys[row] for row in own.index}
        while found := _match_once(rows, posts_by_key):
            matches.append((name, found))
            rows = {row: keys for row, keys in rows.items() if row not in found}
    return matches


def _match_once(
    rows: Mapping[int, Keys], posts_by_key: Mapping[tuple[int, Key], list[int]]
) -> dict[int, int]:
    """No post goes to two rows, and a stricter key comes first."""
    post_of: dict[int, int] = {}
    taken = set()
    for strictness in range(max(map(len, rows.values()), default=0)):
        for row, keys in rows.items():
            free = (
                post for post in posts_by_key.get((strictness, keys[strictness]), []) if post not in taken
            )
            if row not in post_of and (post := next(free, None)) is not None:
                post_of[row] = post
                taken.add(post)
    return post_of


def _keys(
    table: Table, ids: Iterable[str], as_read: Iterable[str], placeholders: Sequence[str]
) -> list[Keys]:
    """A spreadsheet can spoil an id, and a tool can give its own. So an id counts only together with the text."""
    keys: list[Keys] = []
    for cells in zip(ids, as_read, *map(table.required, ["text", *placeholders]), strict=True):
        name, read, written, *values = (" ".join(unguarded(cell).split()) for cell in cells)
        by_text = [(written, *values), (read, *values)]
        by_both = [(name, *key) if name else None for key in by_text]
        # A sheet that was saved in a narrow encoding has lost its emoji and some letters.
        kept = _SPOILT.sub("", read)
        is_enough = name and 2 * len(kept) > len(read)
        keys.append([*by_both, *by_text, (name, kept, *values) if is_enough else None])
    return keys


# Gathering


def _add(
    coders: Mapping[str, Coders],
    sheet: Table,
    columns: Mapping[int, str],
    matches: Matches,
    codebook: Mapping[str, Dimension],
    prefix: str = "",
) -> None:
    given = _read_columns(sheet, columns, codebook)
    post_of = {row: post for _, found in matches for row, post in found.items()}
    labelled_rows = set().union(*given.values())
    _check_lost(sheet, labelled_rows - post_of.keys(), are_all=labelled_rows.isdisjoint(post_of))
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
            coders[name].draws.append(_draw_of(sheet, post_of, labelled))
    count = counted(len({post_of[row] for row in labelled_rows & post_of.keys()}), "post")
    headers = listed(sheet.headers[position] for position in columns)
    logging.getLogger("tefspan").info(f"Read labels for {count} from {sheet.name}: {headers}.")


def _read_columns(
    sheet: Table, columns: Mapping[int, str], codebook: Mapping[str, Dimension]
) -> dict[int, dict[int, str]]:
    """For each column's position, its labels by the position of their row."""
    given: dict[int, dict[int, str]] = {position: {} for position in columns}
    mistakes = Mistakes()
    for position, name in columns.items():
        for place, (row, cell) in enumerate(sheet.at(position).items()):
            with mistakes.collect():
                if cell and (label := _label(cell, codebook[name], sheet.where(row))):
                    given[position][place] = label
        if codebook[name].multiple:
            _check_gaps(sheet, position, given[position])
    mistakes.check()
    return given


def _check_gaps(sheet: Table, position: int, given: Mapping[int, str]) -> None:
    """A coder who leaves a cell empty where no label applies would make every share too high."""
    is_drawn = sheet.position(DRAWN_CHANCE) is not None
    if is_drawn and max(given, default=0) > len(given) and NOT_ADDRESSED not in given.values():
        warnings.warn(
            f"{sheet.name}: an empty cell of {sheet.headers[position]!r} counts as a post that nobody has read. "
            f"Where none of the labels applies, write `{NOT_ADDRESSED}`, or the shares come out too high.",
            stacklevel=2,
        )


def _check_lost(sheet: Table, lost: set[int], are_all: bool) -> None:
    if lost and are_all:
        raise InputError(f"{sheet.name}: none of its labelled texts is in the table of posts.")
    if lost:
        rows = listed(sheet.rows[place] for place in sorted(lost))
        warnings.warn(
            f"{sheet.name}, row {rows}: no post has the same text. Labelled rows that are left out: {len(lost):,}.",
            stacklevel=2,
        )


def _draw_of(sheet: Table, post_of: Mapping[int, int], labelled: set[int]) -> Draw:
    """The labelled rows also stand for those that were drawn and left empty."""
    chances = _numbers(sheet, DRAWN_CHANCE, most=1).iloc[list(post_of)].set_axis(list(post_of.values()))
    chances = chances[~chances.index.duplicated()]
    own = chances[sorted(labelled)]
    if own.isna().any() and own.notna().any():
        raise InputError(
            f"{sheet.name}: some labelled rows lack their {DRAWN_CHANCE}. Put those on another sheet."
        )
    withins = set(sheet.optional(DRAWN_WITHIN).str.strip()) - {""}
    if len(withins) > 1:
        raise InputError(
            f"{sheet.name}: its rows were drawn within {listed(sorted(withins))}. Give each a sheet."
        )
    stands_for = chances.count() / len(own) / own
    return Draw(sheet.name, stands_for, min(withins, default=""), _numbers(sheet, DRAWN_FROM, np.inf).max())


def _numbers(sheet: Table, name: str, most: float) -> pd.Series:
    """A column of positive numbers, with NaN for none. A spreadsheet may have written a decimal comma."""
    cells = sheet.optional(name)
    numbers = pd.to_numeric(cells.str.replace(",", "."), errors="coerce")
    for row, cell in cells[~numbers.between(0, most, inclusive="right")].items():
        if not means_nothing(cell):
            raise InputError(
                f"{sheet.where(row)}: {cell!r} cannot be a {name}. Restore it from the drawn sheet."
            )
    return numbers
