"""Cross-validation: which rows are held out together, and predictions from fits that never saw them."""

import random
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

Rows = NDArray[np.intp]
Prediction = TypeVar("Prediction")


def deal_folds(
    units: Sequence[Any], count: int = 5, seed: int = 0, strata: Sequence[Any] | None = None
) -> Rows:
    """Each row's fold. Rows of one unit stay together, and the units of each stratum are dealt out evenly."""
    distinct = sorted(set(units))
    random.Random(seed).shuffle(distinct)
    if strata is not None:
        stratum_of = dict(zip(units, strata, strict=True))
        distinct.sort(key=stratum_of.__getitem__)
    fold_of = {unit: turn % count for turn, unit in enumerate(distinct)}
    return np.array([fold_of[unit] for unit in units], dtype=np.intp)


def held_out(fold_of: ArrayLike, predict: Callable[[Rows, Rows], Iterable[Prediction]]) -> list[Prediction]:
    """For each row, what `predict(kept, held)` made of it while its fold was held out."""
    fold_of = np.asarray(fold_of)
    found: dict[int, Prediction] = {}
    for fold in np.unique(fold_of):
        kept = np.flatnonzero(fold_of != fold)
        held = np.flatnonzero(fold_of == fold)
        found.update(zip(held.tolist(), predict(kept, held), strict=True))
    return [found[row] for row in range(len(fold_of))]
