"""A label's share, corrected for a model's errors by prediction-powered inference (Angelopoulos et al., 2023)."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import t

from tefspan.report.metrics import Estimate


def corrected_share(predicted: ArrayLike, gold: ArrayLike) -> Estimate | None:
    """A percentage of the posts that address a dimension, with its 95% interval; None if it is undefined.

    Each post is 1 for the label, 0 for another and NaN for not addressed. `gold` is people's verdict on the
    first posts of `predicted`, which must be a random draw. The interval is for the population of such posts.
    """
    model, people = _indicators(predicted), _indicators(gold)
    n, rest = len(people), model[len(people) :]
    if n < 2 or not people[:, 1].any():
        return None
    # The model is trusted as far as it follows people, and not at all where no post is left for it (PPI++).
    centring = np.array([1, -people[:, 0].sum() / people[:, 1].sum()])
    spread = np.var(model @ centring, ddof=1)
    together = np.cov(people @ centring, model[:n] @ centring)[0, 1]
    trust = np.clip(together / spread * len(rest) / len(model), 0, 1) if spread > 1e-12 else 0.0
    errors, rest = people - trust * model[:n], trust * rest if len(rest) else np.zeros((1, 2))
    count, addressed = errors.mean(axis=0) + rest.mean(axis=0)
    if addressed <= 0:
        return None
    centring = np.array([1, -count / addressed])
    # Half an error more than was seen: a few labels that happen to show none would promise too much.
    variance = (np.var(errors @ centring) + 0.5 / n) / n + np.var(rest @ centring) / len(rest)
    margin = t.ppf(0.975, n - 1) * np.sqrt(variance)
    return Estimate(*(100 * np.clip((count + np.array([0, -margin, margin])) / addressed, 0, 1)).tolist())


def _indicators(verdicts: ArrayLike) -> np.ndarray:
    """(posts, 2): whether each has the label, and whether it addresses the dimension."""
    values = np.asarray(verdicts, dtype=float)
    return np.stack([values == 1, ~np.isnan(values)], axis=1).astype(float)
