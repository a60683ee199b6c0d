"""Turn readings of posts into probabilities: from the descriptions alone, and then taught by people's labels.

The head fits what the descriptions leave unexplained. So with few labels it stays near them, and a label that
has no example can still win. Its constants were chosen on eleven development tasks.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit, softmax
from sklearn.metrics import f1_score
from sklearn.preprocessing import normalize

from tefspan.learn.features import Standard, rarity_of, weigh_runs
from tefspan.learn.folds import Rows, deal_folds, held_out
from tefspan.learn.head import Array, fit_calibration, fit_ridge
from tefspan.statistics import FEWEST

LIKENESS_WEIGHT = 5.0  # log-odds, for each unit of cosine between a post and a description
PRIOR_WEIGHT = 0.22  # of a standard deviation in the log-odds, against targets that run from 0 to 1
LEAST_SPREAD = 0.3  # log-odds that vary by less say little, and are not stretched
LEAN_REMOVED = 0.3  # of an option's mean log-odds, once there are labels that can put it back
PENALTY = 1.5
BALANCE = 0.75  # at 1 each option counts alike, and at 0 each post does
# The squared length of each block of features. A block that stands alone is given more.
_LENGTHS = {"asked": 0.6, "mean": 0.4, "embedding": 0.25, "words": 1.0}
_ALONE = 4.0
_LOG_ODDS_LENGTH = 0.15
_OFFSET_LENGTH = 0.15
_USUAL_SHARPNESS = 5.0  # turns the head's scores into log-odds, before any are seen


@dataclass(frozen=True)
class Inputs:
    """A row for each post: `log_odds` has a column for each option, and `blocks` are features by name."""

    log_odds: Array
    blocks: dict[str, Array]


def believe(log_odds: Array, multiple: bool) -> Array:
    """(posts, options) -> the same, as probabilities. No post's depend on another's."""
    return expit(log_odds) if multiple else softmax(log_odds, axis=1)


def choose(p: Array, multiple: bool) -> Array:
    """(posts, options) -> the same: whether each option is the post's."""
    return p > 0.5 if multiple else p.argmax(axis=1)[:, None] == np.arange(p.shape[1])


class Scales:
    """Puts features on one scale, from a sample of posts. It sees no label."""

    def __init__(self, sample: Inputs, multiple: bool) -> None:
        self._multiple = multiple
        log_odds = self._relative(sample.log_odds)
        self._lean = log_odds.mean(axis=0)
        self._spread = float(np.hypot((log_odds - self._lean).std(), LEAST_SPREAD))
        self._fitted = {name: self._fit(name, block) for name, block in sample.blocks.items()}

    def prior(self, inputs: Inputs, labelled: int) -> Array:
        """(posts, options): the scores from which the head starts."""
        lean = LEAN_REMOVED * min(1, labelled / FEWEST) * self._lean
        return PRIOR_WEIGHT * (self._relative(inputs.log_odds) - lean) / self._spread

    def features(self, inputs: Inputs) -> Array:
        posts, options = inputs.log_odds.shape
        deviations = (self._relative(inputs.log_odds) - self._lean) / self._spread
        parts = [deviations * (_LOG_ODDS_LENGTH / options) ** 0.5, np.full((posts, 1), _OFFSET_LENGTH**0.5)]
        for name, block in inputs.blocks.items():
            length = _LENGTHS[name] * (_ALONE if len(inputs.blocks) == 1 else 1)
            parts.append(self._apply(name, block) * length**0.5)
        if "words" in inputs.blocks:
            return sparse.hstack(list(map(sparse.csr_array, parts)), format="csr", dtype=np.float32)
        return np.hstack(parts, dtype=np.float32)

    def _relative(self, log_odds: Array) -> Array:
        return log_odds / 2 if self._multiple else log_odds - log_odds.mean(axis=1, keepdims=True)

    def _fit(self, name: str, block: Array) -> Array | Standard:
        if name == "words":
            return rarity_of(block)
        return block.astype(np.float32).mean(axis=0) if name == "embedding" else Standard.of(block)

    def _apply(self, name: str, block: Array) -> Array:
        fitted = self._fitted[name]
        if isinstance(fitted, Standard):
            return fitted(block)
        return weigh_runs(block, fitted) if name == "words" else normalize(block - fitted)


@dataclass(frozen=True)
class Head:
    weights: Array  # (features, options)
    sharpness: float
    multiple: bool

    def scores(self, features: Array, prior: Array) -> Array:
        return prior + features @ self.weights

    def __call__(self, features: Array, prior: Array) -> Array:
        """(posts, options): the probabilities. With `multiple`, a label's score stands against its negative."""
        return believe((1 + self.multiple) * self.sharpness * self.scores(features, prior), self.multiple)


@dataclass(frozen=True)
class Lesson:
    """Labelled posts. `gold` is (posts, options), true where people gave the option. Copies share a unit."""

    features: Array
    prior: Array
    gold: Array
    units: Array
    multiple: bool

    def __getitem__(self, rows: Rows) -> Lesson:
        return Lesson(self.features[rows], self.prior[rows], self.gold[rows], self.units[rows], self.multiple)

    def fit(self) -> Head:
        """The head, calibrated on what it made of posts that it had not seen."""

        def scores(kept: Rows, held: Rows) -> Array:
            return self[kept].ridge().scores(self.features[held], self.prior[held])

        if len(self.gold) < FEWEST:
            return self.ridge()
        unseen = np.array(held_out(self._folds(), scores))
        if self.multiple:
            signs = np.stack([-unseen.ravel(), unseen.ravel()], axis=1)
            right = self.gold.ravel().astype(int)
        else:
            signs = unseen
            right = self.gold.argmax(axis=1)
        [sharpness] = fit_calibration(list(signs[..., None]), right, [_USUAL_SHARPNESS], [2], lowest=[0.5])
        return Head(self.ridge().weights, sharpness, self.multiple)

    def held_out(self) -> Array:
        """Each post's probabilities, from a head that was fitted and calibrated without it."""

        def probabilities(kept: Rows, held: Rows) -> Array:
            return self[kept].fit()(self.features[held], self.prior[held])

        return np.array(held_out(self._folds(), probabilities))

    def _folds(self) -> Rows:
        return deal_folds(self.units.tolist())

    def ridge(self) -> Head:
        """The head, not yet calibrated."""
        posts, options = self.gold.shape
        if not posts:
            weights = np.zeros((self.features.shape[1], options))
        elif self.multiple:
            columns = [
                self._solve(self.gold[:, [k]] - 0.5 - self.prior[:, [k]], self.gold[:, k])
                for k in range(options)
            ]
            weights = np.column_stack(columns)
        else:
            weights = self._solve(self.gold - 1 / options - self.prior, self.gold.argmax(axis=1))
        return Head(weights, _USUAL_SHARPNESS, self.multiple)

    def _solve(self, unexplained: Array, kinds: Array) -> Array:
        """Posts of a rare kind count for more."""
        counts = np.bincount(kinds.astype(int))
        weights = counts[kinds.astype(int)] ** -BALANCE
        return fit_ridge(self.features, unexplained, PENALTY, weights / weights.mean(), has_intercept=False)[
            0
        ]


class Merits(NamedTuple):
    macro_f1: float  # in points, over the options that people gave
    log_loss: float  # the mean, of one decision


def merits(p: Array, gold: Array, multiple: bool) -> Merits:
    chosen = choose(p, multiple)
    f1 = [f1_score(gold[:, k], chosen[:, k]) for k in np.flatnonzero(gold.any(axis=0))]
    right = np.where(gold, p, 1 - p) if multiple else p[gold]
    return Merits(100 * float(np.mean(f1 or [0])), float(-np.log(right.clip(1e-6)).mean()))


def suffices(own: Merits, among: Sequence[Merits]) -> bool:
    """Whether a candidate comes near the best on both counts."""
    best_f1 = max(each.macro_f1 for each in among)
    best_loss = min(each.log_loss for each in among)
    return own.macro_f1 >= best_f1 - 2 and own.log_loss <= best_loss + 0.05
