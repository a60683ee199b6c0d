"""How well two sets of scores agree, as assessment research measures it, and which to leave to a person."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import beta
from sklearn.metrics import cohen_kappa_score


def agreement(first: ArrayLike, second: ArrayLike, values: Sequence[float]) -> dict[str, float]:
    """`first` is the reference. Both are places on a scale whose levels have `values`. NaN is undefined."""
    a, b = np.asarray(first, dtype=int), np.asarray(second, dtype=int)
    x, y = np.asarray(values)[a], np.asarray(values)[b]
    together, shift = np.mean((x - x.mean()) * (y - y.mean())), y.mean() - x.mean()
    varied = len({*a, *b}) > 1
    return {
        "exact": np.mean(a == b),
        "adjacent": np.mean(abs(a - b) <= 1),
        "kappa": cohen_kappa_score(a, b) if varied else np.nan,
        # Quadratically weighted kappa from its moments, which also holds for a scale that skips a level.
        "QWK": 2 * together / (x.var() + y.var() + shift**2) if varied else np.nan,
        "correlation": together / (x.std() * y.std()) if np.ptp(x) and np.ptp(y) else np.nan,
        "SMD": shift / x.std(ddof=1) if np.ptp(x) else np.nan,
    }


def automatic_threshold(confidence: ArrayLike, right: ArrayLike, target: float) -> float | None:
    """The lowest confidence from which the error rate is at most `target`, with 95% assurance; or None.

    Ten thresholds are tried, each with an exact binomial bound at a tenth of the 5%.
    """
    sure, wrong = np.asarray(confidence), ~np.asarray(right, dtype=bool)
    for threshold in np.quantile(sure, np.arange(10) / 10, method="lower") if len(sure) else []:
        kept, errors = np.sum(sure >= threshold), np.sum(wrong[sure >= threshold])
        if errors < kept and beta.ppf(1 - 0.05 / 10, errors + 1, kept - errors) <= target:
            return float(threshold)
    return None
