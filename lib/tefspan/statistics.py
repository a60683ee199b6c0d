"""Each statistic that a job reports, in one place. Accuracy and F1 are percentages."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import krippendorff
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import minimize_scalar
from scipy.stats import binomtest

from tefspan.errors import listed

FEWEST = 10  # rows that people have labelled or marked: with fewer, nothing is fitted or checked
MOST_PAIRED = 12  # coders: a larger crowd is compared only as a whole


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        """An end near zero gets more digits, since its side of zero decides what the interval says."""
        ends = [round(float(end), 3 if abs(end) < 0.05 else 1) for end in (self.low, self.high)]
        return f"{self.value:.1f} ({ends[0]:z} to {ends[1]:z})"


# How often a model is right


def accuracy(gold: ArrayLike, predicted: ArrayLike) -> float:
    return float(100 * np.mean(np.asarray(gold) == np.asarray(predicted)))


def exact_accuracy(gold: ArrayLike, predicted: ArrayLike) -> Estimate:
    """With Wilson's interval, which stays honest when every row is right."""
    right = np.asarray(gold) == np.asarray(predicted)
    interval = binomtest(int(right.sum()), len(right)).proportion_ci(method="wilson")
    return Estimate(100 * right.mean(), 100 * interval.low, 100 * interval.high)


def _f1(right: NDArray[Any], given: NDArray[Any]) -> NDArray[np.float64]:
    """From how often both sides gave a label together, and how often each gave it, added up. NaN for never."""
    return 200 * right / np.where(given > 0, given, np.nan)


def f1_of_counts(counts: NDArray[Any]) -> NDArray[np.float64]:
    """(..., gold, predicted) -> (..., labels). It takes the hundreds of tables of a jackknife at once."""
    return _f1(counts.diagonal(axis1=-2, axis2=-1), counts.sum(axis=-1) + counts.sum(axis=-2))


def f1_of_indicators(gold: NDArray[Any], predicted: NDArray[Any]) -> NDArray[np.float64]:
    """(rows, labels), true where a row has the label -> (labels,). A row may have several."""
    return _f1((gold * predicted).sum(axis=0), gold.sum(axis=0) + predicted.sum(axis=0))


def f1_by_label(gold: ArrayLike, predicted: ArrayLike) -> dict[Any, float]:
    """For each label that occurs on either side."""
    sides = np.asarray([gold, predicted])
    names = np.unique(sides)
    found = f1_of_indicators(*(sides[..., None] == names))
    return dict(zip(names.tolist(), found.tolist(), strict=True))


def macro_f1(gold: ArrayLike, predicted: ArrayLike, labels: Sequence[Any] | None = None) -> float:
    """The mean F1 over `labels`; by default over those that occur on either side."""
    found = f1_by_label(gold, predicted)
    counted = found if labels is None else labels
    return float(np.mean([found.get(label, 0) for label in counted]))


def confusion(gold: ArrayLike, predicted: ArrayLike, labels: Sequence[str]) -> pd.DataFrame:
    """Counts, with people's labels as rows and the model's as columns."""
    sides = [np.asarray(side)[:, None] == np.asarray(labels) for side in (gold, predicted)]
    return pd.DataFrame(sides[0].T.astype(int) @ sides[1], labels, labels)


# Whether its confidence can be believed


def binned(confidence: ArrayLike, right: ArrayLike, bins: int = 10) -> NDArray[np.float64]:
    """(rows, bins, 3): in each row's bin its confidence, whether it is right, and 1. Sums of these are counts."""
    rows = np.column_stack([confidence, right, np.ones(np.shape(right))]).astype(float)
    place = np.ceil(rows[:, 0] * bins - 1e-9) - 1  # the bins are of equal width, each with its upper edge
    return np.eye(bins)[place.clip(0, bins - 1).astype(int), :, None] * rows[:, None]


def reliability(confidence: ArrayLike, right: ArrayLike, bins: int = 10) -> NDArray[np.float64]:
    """(bins that hold something, 3): mean confidence, accuracy and count."""
    counts = binned(confidence, right, bins).sum(axis=0)
    sure, correct, count = counts[counts[:, 2] > 0].T
    return np.column_stack([sure / count, correct / count, count])


def ece_of_counts(counts: NDArray[Any]) -> NDArray[np.float64]:
    """(..., bins, 3) -> (...): the mean of |confidence - accuracy| over the bins, weighted by count."""
    return abs(counts[..., 0] - counts[..., 1]).sum(axis=-1) / counts[..., 2].sum(axis=-1)


def ece(confidence: ArrayLike, right: ArrayLike) -> float:
    """Expected calibration error, from 0 to 1."""
    return float(ece_of_counts(binned(confidence, right).sum(axis=0)))


def tempered(p: ArrayLike, temperature: float) -> NDArray[np.float64]:
    """(labels,) -> the same: flatter for a temperature above 1. The order of the labels stays."""
    given = np.asarray(p, float)
    raised = (given / given.max()) ** (1 / temperature)
    return raised / raised.sum()


def fit_temperature(judged: Sequence[ArrayLike], gold: Sequence[int]) -> float:
    """The most probable temperature. Its prior keeps it near 1 when there are few items."""

    def loss(log: float) -> float:
        right = [tempered(p, np.exp(log))[k] for p, k in zip(judged, gold, strict=True)]
        return (log / 0.5) ** 2 / 2 - np.log(np.maximum(right, 1e-300)).sum()

    return float(np.exp(minimize_scalar(loss, bounds=(-2, 3), method="bounded").x))


# How well raters agree


def kappa(first: ArrayLike, second: ArrayLike) -> float:
    """Cohen's. NaN where only one label occurs, since agreement is then no achievement."""
    codes, kinds = pd.factorize(np.concatenate([first, second]))
    ours, theirs = codes.reshape(2, -1)
    if len(kinds) < 2:
        return np.nan
    by_chance = np.bincount(ours, minlength=len(kinds))[theirs].mean() / len(ours)
    return float((np.mean(ours == theirs) - by_chance) / (1 - by_chance))


def qwk(gold: ArrayLike, predicted: ArrayLike) -> float:
    """Quadratically weighted kappa of numeric scores. From its moments, so that a scale may skip a level."""
    x = np.asarray(gold, dtype=float)
    y = np.asarray(predicted, dtype=float)
    covariance = np.mean((x - x.mean()) * (y - y.mean()))
    spread = x.var() + y.var() + (x.mean() - y.mean()) ** 2
    return float(2 * covariance / spread) if spread > 1e-12 else np.nan


def alpha(labels: pd.DataFrame) -> float:
    """Krippendorff's, for unordered labels: a row for each item, a column for each coder, NaN for no label."""
    shared = labels[labels.count(axis=1) > 1]
    codes, kinds = pd.factorize(shared.to_numpy().ravel())
    if len(kinds) < 2:
        return np.nan
    counts = (codes.reshape(shared.shape)[:, :, None] == np.arange(len(kinds))).sum(axis=1)
    return float(krippendorff.alpha(value_counts=counts, level_of_measurement="nominal"))


def coder_agreement(labels: pd.DataFrame) -> pd.DataFrame:
    """A row for all the coders together if there are three or more, and one for each pair."""
    rows = []
    if labels.shape[1] > 2:
        shared = int((labels.count(axis=1) > 1).sum())
        rows.append((listed(labels.columns, MOST_PAIRED), shared, np.nan, np.nan, alpha(labels)))
    for first, second in combinations(labels.columns if labels.shape[1] <= MOST_PAIRED else [], 2):
        both = labels[[first, second]].dropna()
        same = (both[first] == both[second]).mean()
        rows.append((f"{first}, {second}", len(both), same, kappa(both[first], both[second]), alpha(both)))
    return pd.DataFrame(rows, columns=["coders", "n", "exact", "kappa", "alpha"])


def agreement(first: ArrayLike, second: ArrayLike, values: Sequence[float]) -> dict[str, float]:
    """`first` is the reference. Both are places on a scale whose levels have `values`. NaN is undefined."""
    x = np.asarray(values)[np.asarray(first, dtype=int)]
    y = np.asarray(values)[np.asarray(second, dtype=int)]
    return {
        "exact": np.mean(x == y),
        "adjacent": np.mean(abs(x - y) <= 1),
        "kappa": kappa(first, second),
        "QWK": qwk(x, y),
        "correlation": np.corrcoef(x, y)[0, 1] if np.ptp(x) and np.ptp(y) else np.nan,
        "SMD": (y.mean() - x.mean()) / x.std(ddof=1) if np.ptp(x) else np.nan,
    }
