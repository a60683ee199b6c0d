"""The one linear head of both jobs: a ridge regression, and the calibration of its outputs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.linear_model import Ridge

Array = NDArray[Any]


def fit_ridge(
    features: Array | sparse.csr_array,
    targets: Array,
    penalty: float,
    row_weights: Array | None = None,
    has_intercept: bool = True,
) -> tuple[Array, Array]:
    """(rows, features), (rows, outputs) -> the weights, (features, outputs), and the intercept."""
    solver = "sparse_cg" if sparse.issparse(features) else "cholesky"
    ridge = Ridge(penalty, fit_intercept=has_intercept, solver=solver, tol=2e-3, copy_X=False)
    ridge.fit(features, targets.astype(np.float32), row_weights)
    return ridge.coef_.T, ridge.intercept_


def fit_calibration(
    signs: Sequence[Array], gold: Array, usual: ArrayLike, spread: ArrayLike, lowest: Sequence[float | None]
) -> Array:
    """The weights that turn held-out signs into the most believable probabilities, by conditional logit.

    A row's signs are (its options, signs). Before any row is seen, the weights are `usual`, give or take `spread`.
    """
    counts = np.array([len(each) for each in signs])
    scales = []
    for count in set(counts):
        members = np.flatnonzero(counts == count)
        scales.append((np.stack([signs[i] for i in members.tolist()]), gold[members]))

    def loss(weights: Array) -> float:
        total = (((weights - np.asarray(usual)) / np.asarray(spread)) ** 2).sum() / 2
        for stacked, options in scales:
            total -= log_softmax(stacked @ weights, axis=1)[np.arange(len(options)), options].sum()
        return total

    return minimize(loss, usual, bounds=[(low, None) for low in lowest]).x
