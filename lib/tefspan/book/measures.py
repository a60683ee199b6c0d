"""What the book measures: how right a method is, with one kind of 95% interval, and how fast, with a range.

Each measure is a function of a small table of counts. The table without one cluster is then a subtraction,
so a jackknife over hundreds of clusters costs no more than the measure itself.
"""

import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import psutil
from scipy.stats import t

from tefspan.errors import InputError, unknown
from tefspan.statistics import Estimate, binned, ece_of_counts, f1_of_counts
from tefspan.tef.fusion import Array

Outcomes: TypeAlias = pd.DataFrame
"""A row for each seed and item: seed, id, cluster, gold, predicted, confidence and the commonest label."""

SEEDS = 3  # with fewer, an interval leaves out the variation between seeds


@dataclass(frozen=True)
class Scores:
    """A measure for each seed: (seeds,) on all the items, and (clusters, seeds) without each cluster."""

    whole: Array
    left_out: Array

    def __sub__(self, other: "Scores") -> "Scores":
        if len(self.whole) != len(other.whole):
            return self.over_seeds() - other.over_seeds()
        return Scores(self.whole - other.whole, self.left_out - other.left_out)

    def over_seeds(self) -> "Scores":
        return Scores(self.whole.mean(keepdims=True), self.left_out.mean(axis=1, keepdims=True))

    def interval(self) -> Estimate:
        """The jackknife's variance plus that over seeds, under Student's t with Satterthwaite's freedom."""
        clusters, seeds = self.left_out.shape
        value = float(self.whole.mean())
        if clusters < 2:
            return Estimate(value, -np.inf, np.inf)
        variances = [(clusters - 1) * self.left_out.mean(axis=1).var()]
        freedoms = [clusters - 1]
        if seeds >= SEEDS:
            variances.append(self.whole.var(ddof=1) / seeds)
            freedoms.append(seeds - 1)
        variance = sum(variances)
        if variance < 1e-18:
            return Estimate(value, value, value)
        freedom = variance**2 / np.sum(np.square(variances) / freedoms)
        margin = float(t.ppf(0.975, freedom) * np.sqrt(variance))
        return Estimate(value, value - margin, value + margin)


def _share(part: Array, whole: Array) -> Array:
    return 100 * part / np.maximum(whole, 1e-12)


def _margins(confusion: Array) -> tuple[Array, Array, Array]:
    """(..., gold, predicted) -> for each level: the items that it got right, has, and was given."""
    return confusion.diagonal(axis1=-2, axis2=-1), confusion.sum(axis=-1), confusion.sum(axis=-2)


def _dealt(confusion: Array) -> Array:
    """The table to expect if the same predictions were shuffled among the items."""
    _, gold, given = _margins(confusion)
    return gold[..., :, None] * given[..., None, :] / gold.sum(axis=-1).clip(1)[..., None, None]


def _accuracy(confusion: Array) -> Array:
    right, gold, _ = _margins(confusion)
    return _share(right.sum(axis=-1), gold.sum(axis=-1))


def _macro_f1(confusion: Array) -> Array:
    """Over the levels that occur on either side."""
    return np.nanmean(f1_of_counts(confusion), axis=-1)


def _middle_f1(confusion: Array) -> Array:
    return np.nan_to_num(f1_of_counts(confusion))[..., 1:-1].mean(axis=-1)


def _ends_over_middle(confusion: Array) -> Array:
    """Each level's kappa against the rest: that of the ends minus the middle's. Guessing scores zero."""
    right, gold, given = _margins(confusion)
    by_chance = gold * given / gold.sum(axis=-1, keepdims=True).clip(1)
    kappa = _share(right - by_chance, (gold + given) / 2 - by_chance)
    return kappa[..., [0, -1]].mean(axis=-1) - kappa[..., 1:-1].mean(axis=-1)


def _qwk(confusion: Array) -> Array:
    """Kappa in which a miss costs the square of its distance in levels."""
    levels = np.arange(confusion.shape[-1])
    cost = np.subtract.outer(levels, levels) ** 2
    found = (cost * confusion).sum(axis=(-2, -1))
    by_chance = (cost * _dealt(confusion)).sum(axis=(-2, -1))
    return _share(by_chance - found, by_chance)


def _mean(sums: Array) -> Array:
    """(..., [sum, items]) -> (...), in points."""
    return _share(sums[..., 0], sums[..., 1])


def _confusion(outcomes: Outcomes) -> Array:
    """(rows, levels, levels), with a one at each row's gold and predicted level. Numbers keep their order."""
    labels = outcomes[["gold", "predicted"]].to_numpy(dtype=str)
    levels = sorted(np.unique(labels), key=lambda level: (len(level), level))
    marks = labels[..., None] == np.array(levels)
    return (marks[:, 0, :, None] & marks[:, 1, None, :]).astype(float)


def _binned(outcomes: Outcomes) -> Array:
    return binned(outcomes.confidence, outcomes.gold == outcomes.predicted)


def _overconfidence(outcomes: Outcomes) -> Array:
    """(rows, 2): the confidence, less 1 if the row is right; and a 1 that counts the row."""
    gaps = outcomes.confidence.to_numpy(float) - (outcomes.gold == outcomes.predicted).to_numpy()
    return np.column_stack([gaps, np.ones(len(gaps))])


@dataclass(frozen=True)
class Measure:
    name: str
    count: Callable[[Outcomes], Array]  # a table for each row
    score: Callable[[Array], Array]  # of a sum of those tables, in points
    is_error: bool = False
    limits: tuple[float, float] = (0, 100)


MEASURES = {
    "accuracy": Measure("accuracy", _confusion, _accuracy),
    "macro_f1": Measure("macro-F1", _confusion, _macro_f1),
    "qwk": Measure("QWK", _confusion, _qwk, limits=(-100, 100)),
    "middle_f1": Measure("F1 on the middle level", _confusion, _middle_f1),
    "ends_over_middle": Measure(
        "kappa on the end levels over the middle", _confusion, _ends_over_middle, limits=(-200, 200)
    ),
    "calibration": Measure(
        "calibration error", _binned, lambda bins: 100 * ece_of_counts(bins), is_error=True
    ),
    "gap": Measure("overconfidence gap", _overconfidence, _mean, is_error=True, limits=(-100, 100)),
    "brier": Measure("Brier score", lambda outcomes: _overconfidence(outcomes) ** 2, _mean, is_error=True),
}


def scores(measure: str, outcomes: Outcomes, dealt_at_random: bool = False) -> Scores:
    """With `dealt_at_random`, the expected score of the same predictions, shuffled among the items."""
    if measure not in MEASURES:
        raise unknown("measure", measure, MEASURES)
    counts = MEASURES[measure].count(outcomes)
    cluster, clusters = pd.factorize(outcomes.cluster, sort=True)
    seed, seeds = pd.factorize(outcomes.seed, sort=True)
    by_cluster = np.zeros((len(clusters), len(seeds), *counts.shape[1:]))
    np.add.at(by_cluster, (cluster, seed), counts)
    total = by_cluster.sum(axis=0)
    left_out = total - by_cluster if len(clusters) > 1 else by_cluster  # one cluster gives no interval
    tables = np.concatenate([total[None], left_out])
    if dealt_at_random:
        tables = _dealt(tables)
    values = MEASURES[measure].score(tables)
    return Scores(values[0], values[1:])


def estimate(measure: str, outcomes: Outcomes, minus: Outcomes | None = None) -> Estimate:
    """A measure's mean over seeds, or its paired difference from another side's."""
    if minus is None:
        found = scores(measure, outcomes).interval()
        lowest, highest = MEASURES[measure].limits
        return Estimate(found.value, max(found.low, lowest), min(found.high, highest))
    if _items(outcomes) != _items(minus):
        raise InputError("Two runs can be compared only on the same items.")
    return (scores(measure, outcomes) - scores(measure, minus)).interval()


def panels(measure: str, tests: Mapping[str, Mapping[str, Outcomes]]) -> dict[str, dict[str, Estimate]]:
    """For each test, the estimate of each side."""
    found = {}
    for heading, sides in tests.items():
        found[heading] = {name: estimate(measure, outcomes) for name, outcomes in sides.items()}
    return found


def _items(outcomes: Outcomes) -> set[tuple[str, str]]:
    return set(zip(outcomes.id, outcomes.gold, strict=True))


def guessing(measure: str, outcomes: Outcomes) -> float:
    """The better of two scores that need no text: the commonest label's, and the right labels' dealt at random."""
    commonest = scores(measure, outcomes.assign(predicted=outcomes.commonest))
    dealt = scores(measure, outcomes.assign(predicted=outcomes.gold), dealt_at_random=True)
    return float(max(commonest.whole.mean(), dealt.whole.mean()))


def beats_guessing(measure: str, outcomes: Outcomes) -> bool:
    """Whether it clearly beats the better of the commonest label, and its own predictions dealt at random."""
    commonest = scores(measure, outcomes.assign(predicted=outcomes.commonest))
    dealt = scores(measure, outcomes, dealt_at_random=True)
    better = max(commonest, dealt, key=lambda baseline: baseline.whole.mean())
    return (scores(measure, outcomes) - better).interval().low > 0


@contextmanager
def watching() -> Iterator[dict[str, float]]:
    """Yield a mapping that, after the block, holds its `seconds`, and its `peak_mb` and `extra_mb` of memory.

    Memory is the GPU's if this process uses one, and otherwise its resident memory, sampled every 20 ms.
    """
    import torch

    on_gpu = torch.cuda.is_initialized()
    process = psutil.Process()
    stop = threading.Event()
    samples = [torch.cuda.memory_allocated() if on_gpu else process.memory_info().rss]

    def sample() -> None:
        while not on_gpu and not stop.wait(0.02):
            samples.append(process.memory_info().rss)

    if on_gpu:
        torch.cuda.synchronize()
        torch.cuda.reset_peak_memory_stats()
    measured: dict[str, float] = {}
    sampler = threading.Thread(target=sample)
    started = time.perf_counter()
    sampler.start()
    try:
        yield measured
        if on_gpu:
            torch.cuda.synchronize()
            samples.append(torch.cuda.max_memory_allocated())
        measured["seconds"] = time.perf_counter() - started
    finally:
        stop.set()
        sampler.join()
    measured.update(peak_mb=max(samples) / 2**20, extra_mb=(max(samples) - samples[0]) / 2**20)


def race(contenders: Mapping[str, Callable[[], Mapping[str, Any]]], rounds: int) -> list[dict[str, Any]]:
    """Run every contender once in each round, in alternating order, so that a slow spell hits them alike."""
    laps = []
    for number in range(rounds):
        names = reversed(list(contenders)) if number % 2 else list(contenders)
        for name in names:
            with watching() as measured:
                result = contenders[name]()
            laps.append({"contender": name, "round": number, **measured, **result})
    return laps


def speed_up(laps: Sequence[Mapping[Any, Any]], ours: str, other: str) -> Estimate:
    """How many times as fast `ours` is: the median over a race's rounds, with the lowest and the highest."""
    seconds = pd.DataFrame(laps).pivot(index="round", columns="contender", values="seconds")
    ratios = seconds[other] / seconds[ours]
    return Estimate(ratios.median(), ratios.min(), ratios.max())
