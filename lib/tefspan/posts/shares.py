"""Each label's share of the posts: the model's own, and corrected by its errors on people's labels."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import stdtrit

from tefspan.posts.codebook import NOT_ADDRESSED
from tefspan.posts.coders import indicators
from tefspan.posts.table import ALL, Cuts, Task
from tefspan.posts.validation import Labelling
from tefspan.statistics import FEWEST

Array = NDArray[np.float64]
Numbers = NDArray[np.intp]
_COLUMNS = ["label", "posts", "share", "labelled", "corrected", "low", "high", "narrowed"]


def share_table(labellings: Sequence[Labelling], cuts: Cuts) -> pd.DataFrame:
    """First the rows for all posts, then for each way of cutting them."""
    values = cuts.groups | cuts.periods
    views = [[], *([name] for name in cuts.groups)]
    views += [[*view, time] for view in views for time in cuts.periods]
    tasks = {each.task.name: each.task for each in labellings}
    judged = pd.concat(each.judged.assign(unseen=each.unseen.prediction) for each in labellings)
    rows = []
    for view in views:
        keys = [judged.dimension, *(values[name][judged.index].to_numpy() for name in view)]
        for (name, *key), part in judged.groupby(keys):
            chosen = dict(zip(view, key, strict=True))
            place = [name, *(chosen.get(cut, ALL) for cut in values)]
            rows += [[*place, *row] for row in _shares_among(part, tasks[name], cuts)]
    headers = [f"input_{name}" if name in ("dimension", *_COLUMNS) else name for name in values]
    return pd.DataFrame(rows, columns=["dimension", *headers, *_COLUMNS])


def _shares_among(judged: pd.DataFrame, task: Task, cuts: Cuts) -> list[list[Any]]:
    labels, multiple = list(task.dimension.labels), task.dimension.multiple

    def laid_out(given: pd.Series) -> Array:
        """Where a post may have any number of labels, it counts even with none."""
        counts = (given != NOT_ADDRESSED) | multiple
        return np.column_stack([indicators(given, labels, multiple), counts]).astype(float)

    *totals, count = laid_out(judged.prediction).sum(axis=0)
    weighed = task.weights.loc[judged.index]
    labelled = np.count_nonzero(weighed.weight)
    corrected = np.full((len(labels), 4), np.nan)
    if labelled >= FEWEST:
        clusters = [each[judged.index].to_numpy() for each in cuts.clusters.values()]
        # The fit has mended its errors on the copies of labelled posts, which must not be corrected twice.
        corrected = corrected_shares(laid_out(judged.unseen), laid_out(judged.gold), weighed, *clusters)
    return [
        [label, int(count), total / count if count else np.nan, labelled, *figures]
        for label, total, figures in zip(labels, totals, corrected, strict=True)
    ]


def corrected_shares(
    model: Array, people: Array, weighed: pd.DataFrame, clusters: Numbers | None = None
) -> Array:
    """(labels, 4): each share, the ends of its 95% interval, and by what part the model narrowed that interval.

    `model` and `people` are (posts, labels + 1): whether each label was given, and whether the post counts at all.
    `weighed` is from `weigh`, and people's row is not read where its weight is 0.
    This is prediction-powered inference (Angelopoulos et al., 2023): the model's share, plus its weighted mean
    error on the labelled posts. The interval is for the population that the posts come from.
    """
    weights = weighed.weight.to_numpy()
    if not weights @ people[:, -1]:
        return np.full((model.shape[1] - 1, 4), np.nan)
    trust = 0 if weights.all() else _trust(model, people, weights)
    helped = _estimate(trust * model, people, weighed, clusters)
    alone = _estimate(0 * model, people, weighed, clusters)
    narrowed = 1 - (helped[:, 2] - helped[:, 1]) / (alone[:, 2] - alone[:, 1])
    return np.column_stack([helped, narrowed])


def _trust(model: Array, people: Array, weights: Array) -> float:
    """From 0 to 1: the model counts as far as it follows people (PPI++). All labels share it, so shares add up."""
    totals = weights @ people
    shares = totals[:-1] / totals[-1]
    ours = _centred(model - weights @ model / weights.sum(), shares)
    spread = (weights @ ours**2).sum()
    together = (weights @ (ours * _centred(people, shares))).sum()
    return float(np.clip(together / spread, 0, 1)) if spread > 1e-9 else 0.0


def _centred(verdicts: Array, shares: Array) -> Array:
    """(posts, labels): how far each post pulls each share. One that does not count pulls none."""
    return verdicts[:, :-1] - shares * verdicts[:, -1:]


def _estimate(model: Array, people: Array, weighed: pd.DataFrame, clusters: Numbers | None) -> Array:
    """(labels, 3): the share and its interval."""
    weights = weighed.weight.to_numpy()
    weights = weights / weights.sum()
    errors = people - model
    means = model.mean(axis=0) + weights @ errors
    counted = means[-1]
    if counted <= 0:
        return np.full((len(means) - 1, 3), np.nan)
    shares = means[:-1] / counted

    # A share's error is a sum with a term for each post.
    residuals = weights[:, None] * _centred(errors - weights @ errors, shares) / counted
    terms = residuals + _centred(model - model.mean(axis=0), shares) / len(model) / counted
    saved = _saved_by_strata(residuals, weighed)
    # Half an error more than was seen: a few labels that happen to show none would promise too much.
    unseen = 0.5 * (weights**4).sum() / (weights**2).sum() / counted**2
    variance = np.maximum((terms**2).sum(axis=0) - saved, 0) + unseen
    margin = _margin(variance, weights)
    if clusters is not None:
        between, parts = _jackknife(terms, clusters)
        margin = np.maximum(margin, _margin(np.maximum(between - saved, 0) + unseen, parts))
    return _wilson(shares.clip(0, 1), margin, least=0.5 * (weights**2).sum() / counted)


def _saved_by_strata(residuals: Array, weighed: pd.DataFrame) -> Array:
    """The variance that is avoided because each stratum gave a fixed number of posts."""
    weights, strata, peers = (weighed[name].to_numpy() for name in ("weight", "stratum", "peers"))
    drawn = np.bincount(strata, weights > 0) / np.maximum(np.bincount(strata, weights), 1)
    of_the_others = _sums(residuals, strata)[strata] - residuals
    return ((1 - drawn[strata]) / np.maximum(peers - 1, 1)) @ (residuals * of_the_others)


def _jackknife(terms: Array, clusters: Numbers) -> tuple[Array, Array]:
    """The variance from leaving out one cluster at a time, and each cluster's part of the posts."""
    cluster = pd.factorize(clusters)[0]
    parts = np.bincount(cluster) / len(cluster)
    shifts = _sums(terms, cluster) / np.maximum(1 - parts, 1e-9)[:, None]
    return (1 - 1 / len(parts)) * (shifts**2).sum(axis=0), parts


def _sums(values: Array, keys: Numbers) -> Array:
    """(rows, labels) -> (keys, labels)."""
    return np.column_stack([np.bincount(keys, column) for column in values.T])


def _wilson(shares: Array, margins: Array, least: float) -> Array:
    """The interval of a plain draw that would have these margins. Near 0 and 1 it leans towards the middle."""
    inner = shares.clip(min(least, 0.5), max(1 - least, 0.5))
    pull = margins**2 / (inner * (1 - inner))  # z squared, over the size of that draw
    middle = (shares + pull / 2) / (1 + pull)
    half = np.sqrt(pull * shares * (1 - shares) + pull**2 / 4) / (1 + pull)
    return np.column_stack([shares, middle - half, middle + half]).clip(0, 1)


def _margin(variance: Array, parts: Array) -> Array:
    """Under Student's t. Units with unequal parts in the estimate count as fewer (Kish)."""
    freedom = max(1 / (parts**2).sum() - 1, 0.5)
    return stdtrit(freedom, 0.975) * np.sqrt(variance)
