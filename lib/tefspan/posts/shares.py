"""From a random draw of posts to each label's share: the draw, its weights, and the corrected estimate."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import scipy  # which loads its parts when they are first used, and a draw uses none
from numpy.typing import NDArray

from tefspan.errors import listed

Array = NDArray[np.float64]

# The columns in which a sheet says how it was drawn.
DRAWN_WITHIN = "drawn_within"  # the column whose groups each gave their part
DRAWN_CHANCE = "drawn_chance"  # the row's chance of being drawn
DRAWN_FROM = "drawn_from"  # how many posts there were to draw from
DRAWN_PLACE = "drawn_place"  # the post's place in its table, which tells it from its twins

_NEARLY_ALL = 0.95  # of a table's posts: a draw from so many stands for the table


# Drawing


def draw(groups: pd.Series, n: int, seed: int) -> pd.Series:
    """`n` of the rows, in random order, each with its chance. With the same seed, a larger draw holds a smaller one.

    A group gives in proportion to its size, and a small one as if it had half the average size.
    """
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
    chances = _expected_counts(sizes, paces, len(taken)) / sizes
    return pd.Series(chances[group[taken]], shuffled.index[taken])


def _expected_counts(sizes: NDArray[np.intp], paces: Array, n: int) -> Array:
    """What each group has handed in by the time that all together have handed in n. A group may run out."""
    distinct_ends = np.unique(sizes / paces)
    times = np.append(0, distinct_ends)
    totals = [np.minimum(sizes, time * paces).sum() for time in times]
    return np.minimum(sizes, np.interp(n, totals, times) * paces)


# Weighing


@dataclass(frozen=True)
class Draw:
    """The posts that one sheet labels. Each stands for so many posts, which is NaN where the sheet does not say."""

    name: str
    stands_for: pd.Series  # by the post's position
    within: str = ""
    drawn_from: float = np.nan

    @property
    def is_stated(self) -> bool:
        return bool(self.within or self.stands_for.notna().any())

    def within_any_of(self, groups: Mapping[str, pd.Series]) -> "Draw":
        """A sheet that does not say how it was drawn is a plain draw, unless its groups rule that out."""
        if self.is_stated:
            return self
        for name, each in groups.items():
            if is_lopsided(each, self.stands_for.index):
                warnings.warn(
                    f"{self.name}: the labelled posts are spread over {name!r} as no plain random draw would be. "
                    "The shares take them as drawn at random within its groups.",
                    stacklevel=2,
                )
                return replace(self, within=name)
        return self


def is_lopsided(kinds: pd.Series, drawn: pd.Index) -> bool:
    """Whether some kind has more or fewer of the drawn posts than chance gives it once in a thousand draws."""
    parts = kinds.value_counts(normalize=True)
    counts = kinds[drawn].value_counts().reindex(parts.index, fill_value=0)
    as_few = scipy.special.bdtr(counts, len(drawn), parts)
    as_many = scipy.special.bdtr(len(drawn) - counts, len(drawn), 1 - parts)
    return bool(2 * len(parts) * np.minimum(as_few, as_many).min() < 0.001)


def weigh(draws: Sequence[Draw], groups: Mapping[str, pd.Series]) -> pd.DataFrame:
    """For each labelled post: its `weight`, which is how many posts it stands for, and its `stratum`.

    `groups` has every post's group for each `within`; under "" all are in one.
    """
    size = len(groups[""])
    parts = [each for each in draws if each.drawn_from < _NEARLY_ALL * size]
    whole = [each for each in draws if not each.drawn_from < _NEARLY_ALL * size]
    designs = []
    if parts and _NEARLY_ALL < (joined := _joined(parts)).weight.sum() / size < 1 / _NEARLY_ALL:
        designs.append((joined, pd.Series(len(joined) / size, groups[""].index)))
    elif parts:
        _warn_of_parts(parts, size, are_left_out=bool(whole))
        whole = whole or parts
    for within in dict.fromkeys(each.within for each in whole):
        designs.append(_stratified([each for each in whole if each.within == within], groups[within]))
    if not designs:
        return pd.DataFrame({"weight": [], "stratum": []})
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
    return weighed


def _joined(parts: Sequence[Draw]) -> pd.DataFrame:
    """Draws from different parts of a table, as one draw."""
    largest_first = sorted(parts, key=lambda part: -len(part.stands_for))
    found = pd.concat(
        pd.DataFrame({"weight": part.stands_for, "stratum": str(number)})
        for number, part in enumerate(largest_first)
    )
    return found[~found.index.duplicated()]


def _warn_of_parts(parts: Sequence[Draw], size: int, are_left_out: bool) -> None:
    sources = listed(f"{part.name} was drawn from {part.drawn_from:,.0f} posts" for part in parts)
    result = "The corrected shares hold only if the model errs on the other posts as it does on those."
    if are_left_out:
        result = "Those labels teach and check the model, but do not correct the shares."
    warnings.warn(f"{sources}, and the table has {size:,}. {result}", stacklevel=2)


def _stratified(draws: Sequence[Draw], groups: pd.Series) -> tuple[pd.DataFrame, pd.Series]:
    """Draws that were made alike, as one: its posts' weights and strata, and how densely it draws around each post.

    A group with two labels or more stands for itself. The other groups form one stratum.
    """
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


# Correcting


@dataclass(frozen=True)
class Sample:
    """The labelled ones among some posts."""

    rows: NDArray[np.intp]  # their places among those posts
    people: Array  # (labelled, labels + 1), laid out as the model's verdicts are
    weights: Array
    strata: NDArray[np.intp]
    stratum_counts: NDArray[np.intp]  # the labelled posts of each stratum, in the whole table

    @classmethod
    def among(cls, weighed: pd.DataFrame, posts: pd.Index, people: Array) -> "Sample":
        """From what `weigh` gave. `people` has a row for each of `posts`, of which only the labelled are read."""
        strata = pd.factorize(weighed.stratum)[0]
        places = weighed.index.get_indexer(posts)
        rows = np.flatnonzero(places >= 0)
        own = places[rows]
        return cls(rows, people[rows], weighed.weight.to_numpy()[own], strata[own], np.bincount(strata))


def corrected_shares(model: Array, labelled: Sample, clusters: NDArray[np.intp] | None = None) -> Array:
    """(labels, 4): each share, the ends of its 95% interval, and by what part the model narrowed that interval.

    `model` is (posts, labels + 1): whether the model gave each label, and whether the post counts at all.
    This is prediction-powered inference (Angelopoulos et al., 2023): the model's share, plus its weighted mean
    error on the labelled posts. The interval is for the population that the posts come from.
    """
    if not labelled.people[:, -1].any():
        return np.full((model.shape[1] - 1, 4), np.nan)
    trust = _trust(model, labelled) if len(model) > len(labelled.rows) else 0
    helped = _estimate(model, labelled, clusters, trust)
    alone = _estimate(model, labelled, clusters, 0)
    narrowed = 1 - (helped[:, 2] - helped[:, 1]) / (alone[:, 2] - alone[:, 1])
    return np.column_stack([helped, narrowed])


def _trust(model: Array, labelled: Sample) -> float:
    """From 0 to 1: the model counts as far as it follows people (PPI++). All labels share it, so shares add up."""
    totals = labelled.weights @ labelled.people
    shares = totals[:-1] / totals[-1]
    people = _centred(labelled.people, shares)
    ours = _centred(model[labelled.rows], shares)
    ours = ours - np.average(ours, axis=0, weights=labelled.weights)
    spread = labelled.weights @ (ours**2).sum(axis=1)
    together = labelled.weights @ (ours * people).sum(axis=1)
    return float(np.clip(together / spread, 0, 1)) if spread > 1e-9 else 0.0


def _centred(verdicts: Array, shares: Array) -> Array:
    """(posts, labels): how far each post pulls each share. One that does not count pulls none."""
    return verdicts[:, :-1] - shares * verdicts[:, -1:]


def _estimate(model: Array, labelled: Sample, clusters: NDArray[np.intp] | None, trust: float) -> Array:
    """(labels, 3): the share and its interval."""
    weights = labelled.weights / labelled.weights.sum()
    errors = labelled.people - trust * model[labelled.rows]
    means = trust * model.mean(axis=0) + weights @ errors
    counted = means[-1]
    if counted <= 0:
        return np.full((len(means) - 1, 3), np.nan)
    shares = means[:-1] / counted

    # A share's error is a sum with a term for each post.
    residuals = weights[:, None] * _centred(errors - weights @ errors, shares) / counted
    terms = trust * _centred(model - model.mean(axis=0), shares) / len(model) / counted
    terms[labelled.rows] += residuals
    saved = _saved_by_strata(residuals, labelled)
    # Half an error more than was seen: a few labels that happen to show none would promise too much.
    unseen = 0.5 * (weights**4).sum() / (weights**2).sum() / counted**2
    variance = np.maximum((terms**2).sum(axis=0) - saved, 0) + unseen
    margin = _margin(variance, weights)
    if clusters is not None:
        between, parts = _jackknife(terms, clusters)
        margin = np.maximum(margin, _margin(np.maximum(between - saved, 0) + unseen, parts))
    return _wilson(shares.clip(0, 1), margin, least=0.5 * (weights**2).sum() / counted)


def _jackknife(terms: Array, clusters: NDArray[np.intp]) -> tuple[Array, Array]:
    """The variance from leaving out one cluster at a time, and each cluster's part of the posts."""
    cluster = pd.factorize(clusters)[0]
    parts = np.bincount(cluster) / len(cluster)
    shifts = _sums(terms, cluster, len(parts)) / np.maximum(1 - parts, 1e-9)[:, None]
    return (1 - 1 / len(parts)) * (shifts**2).sum(axis=0), parts


def _sums(values: Array, keys: NDArray[np.intp], count: int) -> Array:
    """(rows, labels) -> (keys, labels)."""
    return np.column_stack([np.bincount(keys, column, count) for column in values.T])


def _wilson(shares: Array, margins: Array, least: float) -> Array:
    """The interval of a plain draw that would have these margins. Near 0 and 1 it leans towards the middle."""
    inner = shares.clip(min(least, 0.5), max(1 - least, 0.5))
    pull = margins**2 / (inner * (1 - inner))  # z squared, over the size of that draw
    middle = (shares + pull / 2) / (1 + pull)
    half = np.sqrt(pull * shares * (1 - shares) + pull**2 / 4) / (1 + pull)
    return np.column_stack([shares, middle - half, middle + half]).clip(0, 1)


def _saved_by_strata(residuals: Array, labelled: Sample) -> Array:
    """The variance that is avoided because each stratum gave a fixed number of posts."""
    count = len(labelled.stratum_counts)
    stood_for = np.bincount(labelled.strata, labelled.weights, count)
    undrawn = 1 - np.bincount(labelled.strata, minlength=count) / np.maximum(stood_for, 1)
    products = _sums(residuals, labelled.strata, count) ** 2 - _sums(residuals**2, labelled.strata, count)
    return (undrawn / np.maximum(labelled.stratum_counts - 1, 1)) @ products


def _margin(variance: Array, parts: Array) -> Array:
    """Under Student's t. Units with unequal parts in the estimate count as fewer (Kish)."""
    freedom = max(1 / (parts**2).sum() - 1, 0.5)
    return scipy.special.stdtrit(freedom, 0.975) * np.sqrt(variance)
