"""A choice among options that starts from log-odds, and that labelled texts teach.

The head fits what the log-odds leave unexplained. So with few labels it stays near them, and an option that
has no example can still win. Its constants were chosen on eleven development tasks.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit, softmax

from tefspan.learn.features import Standard, rarity_of, weigh_runs
from tefspan.learn.folds import Rows, deal_folds, held_out
from tefspan.learn.head import Array, fit_calibration, fit_ridge
from tefspan.statistics import FEWEST

PRIOR_WEIGHT = 0.22  # of a standard deviation in the log-odds, against targets that run from 0 to 1
LEAST_SPREAD = 0.3  # log-odds that vary by less say little, and are not stretched
LEAN_REMOVED = 0.3  # of an option's mean log-odds, once there are labels that can put it back
PENALTY = 1.5
BALANCE = 0.75  # at 1 each option counts alike, and at 0 each text does
# The squared length of each block of features. One that stands alone is given four times as much.
LENGTHS = {"asked": 0.6, "mean": 0.4, "embedding": 0.25, "words": 1.0, "log-odds": 0.15, "offset": 0.15}
USUAL_SHARPNESS = 5.0  # turns the head's scores into log-odds, before any are seen


class Inputs(NamedTuple):
    """A row for each text: `log_odds` has a column for each option, and `blocks` are features by name."""

    log_odds: Array
    blocks: dict[str, Array]


def believe(log_odds: Array, multiple: bool) -> Array:
    """(texts, options) -> the same, as probabilities. With `multiple`, each option stands alone."""
    return expit(log_odds) if multiple else softmax(log_odds, axis=1)


def choose(p: Array, multiple: bool) -> Array:
    """(texts, options) -> the same: whether each option is the text's."""
    return p > 0.5 if multiple else p.argmax(axis=1)[:, None] == np.arange(p.shape[1])


class Classifier:
    """The features are scaled on a `sample`, whose first rows are the labelled texts.

    `gold` is (those texts, options), true where people gave the option. Texts of one unit are held out together.
    """

    def __init__(self, sample: Inputs, gold: Array, units: list[str], multiple: bool) -> None:
        self._gold = gold
        self._units = units
        self._multiple = multiple
        log_odds = self._relative(sample.log_odds)
        self._lean = log_odds.mean(axis=0)
        self._spread = np.hypot((log_odds - self._lean).std(), LEAST_SPREAD)
        self._scales = {name: _scale_of(name, block) for name, block in sample.blocks.items()}
        self._features, self._prior = self._describe(sample)
        self._head = self._calibrated(np.arange(len(gold)))

    def __call__(self, inputs: Inputs) -> Array:
        """(texts, options): the probabilities."""
        return self._probabilities(*self._describe(inputs), *self._head)

    def held_out(self) -> Array:
        """The same for each labelled text, from a head that was fitted and calibrated without it."""

        def probabilities(kept: Rows, held: Rows) -> Array:
            return self._probabilities(self._features[held], self._prior[held], *self._calibrated(kept))

        return np.array(held_out(deal_folds(self._units), probabilities))

    def weights(self, rows: Rows) -> Array:
        """(features, options): the ridge regression on these labelled texts."""
        gold = self._gold[rows]
        options = gold.shape[1]
        if not len(rows):
            return np.zeros((self._features.shape[1], options))
        unexplained = gold - (1 / 2 if self._multiple else 1 / options) - self._prior[rows]

        def solve(targets: Array, kinds: Array) -> Array:
            weights = np.bincount(kinds)[kinds] ** -BALANCE  # a text of a rare kind counts for more
            weights /= weights.mean()
            return fit_ridge(self._features[rows], targets, PENALTY, weights, has_intercept=False)[0]

        if self._multiple:
            return np.column_stack([solve(unexplained[:, k], gold[:, k].astype(int)) for k in range(options)])
        return solve(unexplained, gold.argmax(axis=1))

    def _calibrated(self, rows: Rows) -> tuple[Array, float]:
        """The weights, and a sharpness that is fitted to the scores of texts that they had not seen."""
        if len(rows) < FEWEST:
            return self.weights(rows), USUAL_SHARPNESS

        def scores(kept: Rows, held: Rows) -> Array:
            return self._prior[rows[held]] + self._features[rows[held]] @ self.weights(rows[kept])

        signs = np.array(held_out(deal_folds([self._units[row] for row in rows]), scores))
        right = self._gold[rows].argmax(axis=1)
        if self._multiple:
            signs = np.stack([-signs.ravel(), signs.ravel()], axis=1)
            right = self._gold[rows].ravel().astype(int)
        [sharpness] = fit_calibration(list(signs[..., None]), right, [USUAL_SHARPNESS], [2], lowest=[0.5])
        return self.weights(rows), sharpness

    def _probabilities(self, features: Array, prior: Array, weights: Array, sharpness: float) -> Array:
        scores = sharpness * (prior + features @ weights)
        return believe(2 * scores if self._multiple else scores, self._multiple)

    def _relative(self, log_odds: Array) -> Array:
        """Each option against the others, or with `multiple` against its own absence."""
        return log_odds / 2 if self._multiple else log_odds - log_odds.mean(axis=1, keepdims=True)

    def _describe(self, inputs: Inputs) -> tuple[Array, Array]:
        """The features, and the scores from which the head starts."""
        log_odds = self._relative(inputs.log_odds)
        texts, options = log_odds.shape
        lean = LEAN_REMOVED * min(1, len(self._gold) / FEWEST) * self._lean
        prior = PRIOR_WEIGHT * (log_odds - lean) / self._spread

        blocks = {name: self._scales[name](block) for name, block in inputs.blocks.items()}
        if len(blocks) == 1:
            blocks = {name: 2 * block for name, block in blocks.items()}
        blocks["log-odds"] = (log_odds - self._lean) / self._spread / options**0.5
        blocks["offset"] = np.ones((texts, 1))
        parts = [block * LENGTHS[name] ** 0.5 for name, block in blocks.items()]
        if "words" in blocks:
            return sparse.hstack(list(map(sparse.csr_array, parts)), format="csr", dtype=np.float32), prior
        return np.hstack(parts, dtype=np.float32), prior


def _scale_of(name: str, sample: Array) -> Callable[[Array], Array]:
    """What gives each row of a block the length one."""
    if name == "words":
        return partial(weigh_runs, rarity=rarity_of(sample))
    standard = Standard.of(sample)
    return replace(standard, spread=np.ones(1)) if name == "embedding" else standard
