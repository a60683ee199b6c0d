"""Which posts a coder's sheet is about: their random draw, finding them again, and how many each stands for."""

import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import cycle

import numpy as np
import pandas as pd

from tefspan.errors import InputError, listed
from tefspan.files.table import Table, means_nothing, plain_text, unguarded

# The columns in which a sheet says how it was drawn.
DRAWN_WITHIN = "drawn_within"  # the column whose groups each gave their part
DRAWN_CHANCE = "drawn_chance"  # the row's chance of being drawn
DRAWN_FROM = "drawn_from"  # how many posts there were to draw from
DRAWN_PLACE = "drawn_place"  # the post's place in its table, which tells it from its twins
DRAWN = (DRAWN_WITHIN, DRAWN_CHANCE, DRAWN_FROM, DRAWN_PLACE)

WHO = ("annotator", "annotator_id", "coder", "coder_id", "rater", "rater_id", "worker_id")
_SPOILT = re.compile(r"[^!->@-~]")  # what is not ASCII, the ? that replaces it, and spaces
_NEARLY_ALL = 0.95  # of a table's posts: a draw from so many stands for the table


# Drawing


def draw(groups: pd.Series, n: int, seed: int) -> pd.Series:
    """`n` of the rows, in random order, each with its chance. With the same seed, a larger draw holds a smaller one.

    A group gives in proportion to its size, and a small one as if it had half the average size.
    """
    if groups.empty:
        raise InputError("There is nothing to draw: every row is empty.")
    rng = np.random.default_rng(seed)
    shuffled = groups.iloc[rng.permutation(len(groups))]
    group = pd.factorize(shuffled, sort=True)[0]
    sizes = np.bincount(group)
    paces = np.maximum(sizes, sizes.mean() / 2)
    # Each group hands in its rows at its own steady pace, from a random start. The first n are taken.
    turns = shuffled.groupby(group).cumcount().to_numpy()
    times = (turns + rng.random(len(sizes))[group]) / paces[group]
    taken = np.argsort(times)[:n]
    if len(sizes) > 1:
        taken = rng.permutation(taken)  # so that a coder who stops early has a random part of the draw
    # A group's chance is the part that it has handed in by the time that all have handed in n. It may run out.
    ends = np.append(0, np.unique(sizes / paces))
    totals = [np.minimum(sizes, end * paces).sum() for end in ends]
    chances = np.minimum(sizes, np.interp(len(taken), totals, ends) * paces) / sizes
    return pd.Series(chances[group[taken]], shuffled.index[taken])


# Finding

Key = tuple[str, ...]
Matches = list[tuple[str, dict[int, int]]]  # for each coder: her name if it is given, and each row's post


def match_rows(sheet: Table, posts: Table, placeholders: Sequence[str]) -> Matches:
    """A sheet may have a row for each coder. Where it does not say whose, a post's second row is a second coder's."""
    found, posts_of = _look_up(sheet, posts, placeholders)
    who = [name for name in WHO if sheet.position(name) is not None and posts.position(name) is None]
    coders = [f"{who[0]} {name}" for name in sheet.groups(who[0])] if who else [""] * len(sheet)
    matches: dict[tuple[str, int], dict[int, int]] = defaultdict(dict)
    seen: Counter[tuple[str, int]] = Counter()
    twins: dict[tuple[str, Key], Iterator[int]] = {}
    # Equal posts are handed out in turn, once the rows with less choice, such as by an id, have had theirs.
    for row in sorted(found, key=lambda row: len(posts_of[found[row]])):
        coder, key = coders[row], found[row]
        if (coder, key) not in twins:
            twins[coder, key] = cycle(sorted(posts_of[key], key=lambda post: seen[coder, post]))
        post = next(twins[coder, key])
        matches[coder, seen[coder, post]][row] = post
        seen[coder, post] += 1
    return [(coder, rows) for (coder, _), rows in sorted(matches.items(), key=lambda each: min(each[1]))]


def _look_up(
    sheet: Table, posts: Table, placeholders: Sequence[str]
) -> tuple[dict[int, Key], dict[Key, list[int]]]:
    """Each row's strictest key that some post has, and the posts that have each key."""
    shown = [name for name in placeholders if sheet.position(name) is not None]
    rows = list(map(_keys, *map(sheet.optional, ["id", DRAWN_PLACE, "text", *shown])))
    wanted = set().union(*rows)
    posts_of = defaultdict(list)
    cells = zip(posts.optional("id"), *map(posts.required, ["text", *shown]), strict=True)
    for post, (name, text, *values) in enumerate(cells):
        # A copy of the table has the text as it stands, and a drawn sheet has it plain.
        keys = [key for each in {text, plain_text(text)} for key in _keys(name, str(post + 1), each, *values)]
        for key in wanted.intersection(keys):
            posts_of[key].append(post)
    known = {row: [key for key in keys if key in posts_of] for row, keys in enumerate(rows)}
    return {row: keys[0] for row, keys in known.items() if keys}, posts_of


def _keys(*cells: str) -> list[Key]:
    """From an id, a place, a text and its placeholders. An id never counts alone, since a tool can spoil it."""
    name, place, text, *values = (" ".join(unguarded(cell).split()) for cell in cells)
    marks = [mark for mark in [("id", name), ("place", place)] if mark[1]]
    keys = [(*mark, text, *values) for mark in marks]
    keys.append(("text", text, *values))
    kept = _SPOILT.sub("", text)  # a sheet that was saved in a narrow encoding has lost its emoji
    if 2 * len(kept) > len(text):
        keys += [("most of the text", *mark, kept, *values) for mark in marks]
    return keys


# Weighing


@dataclass(frozen=True, eq=False)
class Draw:
    """The posts that one sheet labels. Each stands for so many posts, which is NaN where the sheet does not say."""

    name: str
    stands_for: pd.Series  # by the post's position
    within: str = ""
    drawn_from: float = np.nan
    posts: frozenset[int] = frozenset()  # that have a chance on the sheet, with a label or without

    @property
    def is_stated(self) -> bool:
        return bool(self.within or self.stands_for.notna().any())


def read_draws(sheet: Table, post_of: Mapping[int, int], labelled: set[int]) -> list[Draw]:
    """From each row's post, and the posts that were labelled. Those also stand for the rows left empty.

    A sheet holds several draws if those from different tables were pasted together.
    """
    numbers = {"chance": _numbers(sheet, DRAWN_CHANCE, most=1), "size": _numbers(sheet, DRAWN_FROM, np.inf)}
    rows = pd.DataFrame({name: own.to_numpy()[list(post_of)] for name, own in numbers.items()})
    rows.index = pd.Index(post_of.values())
    if rows.chance.notna().groupby(level=0).any()[sorted(labelled)].nunique() > 1:
        raise InputError(
            f"{sheet.name}: some labelled rows lack their {DRAWN_CHANCE}. Put those on another sheet."
        )
    withins = sorted(set(sheet.optional(DRAWN_WITHIN).str.strip()) - {""})
    if len(withins) > 1:
        raise InputError(f"{sheet.name}: its rows were drawn within {listed(withins)}. Give each a sheet.")
    draws = []
    for size, part in rows.chance.groupby(rows["size"].ffill().bfill().to_numpy(), dropna=False):
        chances = part.groupby(level=0).first()
        own = chances[chances.index.isin(labelled)]
        if len(own):
            stands_for = chances.count() / len(own) / own
            shown = frozenset(chances.dropna().index)
            draws.append(Draw(sheet.name, stands_for, min(withins, default=""), size, shown))
    return draws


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


def weigh(draws: Sequence[Draw], groups: pd.DataFrame) -> pd.DataFrame:
    """`groups` has a row for each post, and a column for each `within`.

    For each post: its `weight`, which is how many posts it stands for, or 0 without a label; the number of its
    `stratum`; and the labelled posts of that stratum, its `peers`.
    """
    designs = _designs(draws, groups)
    if not designs:
        return pd.DataFrame({"weight": 0.0, "stratum": 0, "peers": 0}, groups.index)
    # Each design stands for the whole table. They share a post by how densely each draws from its kind.
    all_rates = sum(rates for _, rates in designs)
    shared = [
        found.assign(weight=found.weight * rates / all_rates, stratum=f"{number} " + found.stratum)
        for number, (found, rates) in enumerate(designs)
    ]
    weighed = pd.concat(shared).groupby(level=0).agg({"weight": "sum", "stratum": "first"})
    worth = weighed.weight.sum() ** 2 / (weighed.weight**2).sum()
    if worth < len(weighed) / 4:
        warnings.warn(
            f"{listed(each.name for each in draws)}: a few of the labelled posts stand for most of the table, so "
            f"for the overall shares all {len(weighed):,} are worth only {worth:.0f}. "
            "Label a plain draw as well, from `tefspan sample` without --group.",
            stacklevel=2,
        )
    strata = pd.factorize(weighed.stratum)[0]
    weighed = weighed.assign(stratum=strata, peers=np.bincount(strata)[strata])
    return weighed.reindex(groups.index, fill_value=0)


def _designs(draws: Sequence[Draw], groups: pd.DataFrame) -> list[tuple[pd.DataFrame, pd.Series]]:
    """Each way in which the whole table was drawn from: weights and strata, and how densely it draws at each post."""
    size = len(groups)
    draws = _with_own_design(_pooled(_without_second_looks(draws)), size)
    parts = [each for each in draws if each.drawn_from < _NEARLY_ALL * size]
    whole = [each for each in draws if not each.drawn_from < _NEARLY_ALL * size]
    designs = []
    if parts and _NEARLY_ALL < (joined := _joined(parts)).weight.sum() / size < 1 / _NEARLY_ALL:
        designs.append((joined, pd.Series(len(joined) / size, groups.index)))
    elif parts:
        sources = listed(f"{part.name} was drawn from {part.drawn_from:,.0f} posts" for part in parts)
        result = "The corrected shares hold only if the model errs on the other posts as it does on those."
        if whole:
            result = "Those labels teach and check the model, but do not correct the shares."
        warnings.warn(f"{sources}, and the table has {size:,}. {result}", stacklevel=2)
        whole = whole or parts
    for within in dict.fromkeys(each.within for each in whole):
        alike = [each for each in whole if each.within == within]
        designs.append(_stratified(alike, groups[within] if within else pd.Series("", groups.index)))
    return designs


def _without_second_looks(draws: Sequence[Draw]) -> list[Draw]:
    """A sheet that states no draw, and only returns to drawn posts, as to settle their labels, is no draw."""
    drawn = {post for each in draws if each.is_stated for post in each.stands_for.index}
    return [each for each in draws if each.is_stated or not drawn.issuperset(each.stands_for.index)]


def _pooled(draws: Sequence[Draw]) -> list[Draw]:
    """Coders who each filled in their copy of one drawn sheet have labelled one draw."""
    copies = defaultdict(list)
    for number, each in enumerate(draws):
        copies[each.posts or number].append(each)
    pooled = []
    for own in copies.values():
        scaled = _distinct([each.stands_for * len(each.stands_for) for each in own])
        pooled.append(
            replace(own[0], name=listed(each.name for each in own), stands_for=scaled / len(scaled))
        )
    return pooled


def _with_own_design(draws: list[Draw], size: int) -> list[Draw]:
    """Sheets with the user's own chances are one design if together, rather than each, they stand for the table."""
    stated = [each for each in draws if each.is_stated and not each.within]
    own = [each for each in stated if not each.drawn_from < _NEARLY_ALL * size]
    if not own:
        return draws
    design = Draw(listed(each.name for each in own), _distinct([each.stands_for for each in own]))
    each_alone = np.mean([each.stands_for.sum() for each in own])
    if abs(each_alone - size) <= abs(design.stands_for.sum() - size):
        return draws
    return [design, *(each for each in draws if each not in own)]


def _distinct(parts: Sequence[pd.Series]) -> pd.Series:
    return pd.concat(parts).groupby(level=0).first()


def _joined(parts: Sequence[Draw]) -> pd.DataFrame:
    """Draws from different parts of a table, as one draw."""
    largest_first = sorted(parts, key=lambda part: -len(part.stands_for))
    found = pd.concat(
        pd.DataFrame({"weight": part.stands_for, "stratum": str(number)})
        for number, part in enumerate(largest_first)
    )
    return found[~found.index.duplicated()]


def _stratified(draws: Sequence[Draw], groups: pd.Series) -> tuple[pd.DataFrame, pd.Series]:
    """Draws that were made alike, as one. A group with two labels is a stratum, and the others together are one."""
    sizes = groups.map(groups.value_counts())
    relative = []
    for each in draws:
        own = groups[each.stands_for.index]
        weights = each.stands_for.fillna(sizes / own.map(own.value_counts()))
        relative.append(weights / weights.mean())
    weights = pd.concat(relative).groupby(level=0).mean()
    if draws[0].within:
        weights = weights.groupby(groups).transform("mean")
    counts = groups.map(groups[weights.index].value_counts()).fillna(0)
    is_thin = counts < 2
    if is_thin.any() and not is_thin[weights.index].any():
        is_thin |= sizes == sizes[~is_thin].min()  # someone has to stand for the groups with no label
    strata = ("group " + groups).mask(is_thin, "thin")
    drawn = strata[weights.index]
    in_stratum = strata.map(strata.value_counts())
    weights = weights / weights.groupby(drawn).transform("sum") * in_stratum[weights.index]
    rates = strata.map(drawn.value_counts()) / in_stratum
    return pd.DataFrame({"weight": weights, "stratum": drawn}), rates
