"""The labels that people have given: in the posts' own table, or on sheets that come back from coders."""

import logging
import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tefspan.errors import InputError, Mistakes, counted, listed
from tefspan.files.reading import read_table
from tefspan.files.table import Table, TableSource, header_key
from tefspan.posts.codebook import NOT_ADDRESSED
from tefspan.posts.label_columns import BETWEEN, Codebook, is_final, joined, label_columns, read_columns
from tefspan.posts.sheets import Draw, Matches, match_rows, read_draws
from tefspan.tef.dimension import Dimension

Labels = dict[int, str]  # by the post's position
_LOG = logging.getLogger("tefspan")
_SLIPS = 0.2  # of the posts that have several labels, at most
_NUMBERED = re.compile(r"(label.*?)[_ .]?\d(?=$|[_ .]\D+$)", re.IGNORECASE)  # `label2`, `label2_ann`


class _Voice(NamedTuple):
    """One column's labels, from the rows of one coder."""

    who: str
    header: str
    labels: Labels


class Coders(NamedTuple):
    """What people said on one dimension: each coder's labels, those that they settled on, and each sheet's draw."""

    labels: dict[str, Labels]
    final: dict[str, Labels]
    draws: list[Draw]
    told_apart: set[str]  # the coders whom one sheet shows side by side

    def gold(self, dimension: Dimension) -> Labels:
        return _majority(self.labels, dimension) | _majority(self.final, dimension)

    def without_copies(self) -> "Coders":
        """Labels that were given twice, and never differ, are no sign that two people agree."""
        alone = [own.items() for coder, own in self.labels.items() if coder not in self.told_apart]
        if self.told_apart:
            kept = dict(self.labels)
            for coder in self.told_apart:
                was_pasted = any(self.labels[coder].items() <= own for own in alone)
                if was_pasted:
                    del kept[coder]
            return self._replace(labels=kept)
        given = [pair for own in alone for pair in own]
        by_post = dict(given)
        never_differ = len(by_post) == len(set(given))
        overlap = len(by_post) < len(given)
        if not (overlap and never_differ):
            return self
        _LOG.info(f"{listed(self.labels)} never differ, so they count as one coder.")
        return self._replace(labels={next(iter(self.labels)): by_post})

    def with_finals_as_coders(self) -> "Coders":
        """Where all labels are called final, as in `label_ann_final`, they overrule nobody."""
        return self if self.labels else self._replace(labels=self.final, final={})


def _majority(coders: Mapping[str, Labels], dimension: Dimension) -> Labels:
    """For each labelled post: what most of its coders gave, or in a tie the first of them."""
    by_post = defaultdict(list)
    for labels in coders.values():
        for post, label in labels.items():
            by_post[post].append(label)
    if not dimension.multiple:
        return {post: max(given, key=given.count) for post, given in by_post.items()}
    found = {}
    for post, given in by_post.items():
        sets = [each.split(BETWEEN) for each in given]
        votes = Counter(label for each in sets for label in each)
        won = [label for label in votes if 2 * votes[label] + (label in sets[0]) > len(sets)]
        found[post] = joined(won, dimension)
    return found


def indicators(verdicts: pd.Series, labels: Sequence[str], multiple: bool) -> NDArray[np.bool_]:
    """(posts, labels): whether a post has the label."""
    kind, kinds = pd.factorize(verdicts)
    sets = [each.split(BETWEEN) if multiple else [each] for each in kinds]
    rows = [[label in each for label in labels] for each in sets]
    return np.array(rows, dtype=bool).reshape(len(kinds), len(labels))[kind]


def read_coders(posts: Table, codebook: Codebook, sources: Sequence[TableSource]) -> dict[str, Coders]:
    """For each dimension. The posts' own file may be given as a sheet, and its columns then count as a sheet's."""
    coders = {name: Coders({}, {}, [], set()) for name in codebook}
    placeholders = [name for dimension in codebook.values() for name in dimension.placeholders]
    files = [Path(each).resolve() if isinstance(each, str | Path) else None for each in sources]
    sheets = [each for each, file in zip(sources, files, strict=True) if file != Path(posts.name).resolve()]
    mistakes = Mistakes()
    with mistakes.collect():
        if columns := label_columns(posts, codebook, is_sheet=len(sheets) < len(sources)):
            _add(coders, posts, columns, [("", {row: row for row in range(len(posts))})], codebook)
    for source in sheets:
        with mistakes.collect():
            sheet = _read_sheet(source, posts)
            columns = label_columns(sheet, codebook, is_sheet=True, copied=posts.headers)
            prefix = Path(sheet.name).stem if len(sheets) > 1 else ""
            _add(coders, sheet, columns, match_rows(sheet, posts, placeholders), codebook, prefix)
    mistakes.check()
    return {name: each.with_finals_as_coders().without_copies() for name, each in coders.items()}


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
    given = read_columns(sheet, columns, codebook)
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
        voices = []
        for position, (who, found) in product(positions, matches):
            own = {post: given[position][row] for row, post in found.items() if row in given[position]}
            if own:
                voices.append(_Voice(who, sheet.headers[position], own))
        if codebook[name].multiple:
            voices = _in_one_voice(voices, codebook[name])
        entered = defaultdict(list)
        for who, header, own in voices:
            coder = " ".join(filter(None, [prefix, who, "" if who and len(positions) == 1 else header]))
            if is_final(f"{who} {header}", name):
                _enter(coders[name].final, coder, own)
            else:
                entered[coder].append(_enter(coders[name].labels, coder, own))
        if len(entered) > 1:
            coders[name].told_apart.update(*entered.values())
        rows = {row for position in positions for row in given[position]}
        if labelled := {post_of[row] for row in rows & post_of.keys()}:
            coders[name].draws.extend(read_draws(sheet, post_of, labelled))
    count = counted(len({post_of[row] for row in labelled_rows & post_of.keys()}), "post")
    headers = listed(sheet.headers[position] for position in columns)
    _LOG.info(f"Read labels for {count} from {sheet.name}: {headers}.")


def _enter(coders: dict[str, Labels], name: str, own: Labels) -> str:
    """Returns the name, which is marked if it was taken."""
    while name in coders:
        name += "'"
    coders[name] = own
    return name


def _in_one_voice(voices: Sequence[_Voice], dimension: Dimension) -> list[_Voice]:
    """One person may list a post's labels in numbered columns, or a row each."""
    alike = defaultdict(list)
    for each in voices:
        alike[each.who, _NUMBERED.sub(r"\1", each.header)].append(each)
    found = []
    for (who, stem), parts in alike.items():
        lists: dict[int, list[str]] = defaultdict(list)
        for part in parts:
            for post, labels in part.labels.items():
                lists[post] += [label for label in labels.split(BETWEEN) if label != NOT_ADDRESSED]
        if len(parts) > 1 and _seldom_repeat(lists.values()):
            parts = [_Voice(who, stem, {post: joined(each, dimension) for post, each in lists.items()})]
        found += parts
    return found


def _seldom_repeat(lists: Iterable[list[str]]) -> bool:
    """Coders give a post the same label most of the time. One person does so only by a slip."""
    repeats = [len(set(labels)) < len(labels) for labels in lists if len(labels) > 1]
    return sum(repeats) <= _SLIPS * len(repeats)
