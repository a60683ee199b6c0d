"""Corrections for a model that leans to one label. None is in the paper, and none changes its rule."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from tefspan.tef.fusion import SUMMED, TEMPERATURE, Array, Fused, fuse, scores_of

# The prior of a fit, as standard deviations: of each label's log lean, and of the log temperature.
LEAN_SPREAD, TEMPERATURE_SPREAD = 0.5, 1.5


def remove_lean(p: Array, lean: ArrayLike) -> Array:
    """Divide by `lean`, what the model says of a balanced set of texts, and renormalise."""
    corrected = p / np.asarray(lean)
    return corrected / corrected.sum(axis=-1, keepdims=True)


def geometric_mean(judgments: ArrayLike, weights: Array | None = None) -> Array:
    """Over the first axis, renormalised: the mean of the log-odds, in which opposite leans cancel."""
    logs = np.log(np.asarray(judgments).clip(1e-12))
    if weights is None:
        weights = np.ones(len(logs))
    mean = np.exp(np.average(logs, axis=0, weights=weights))
    return mean / mean.sum(axis=-1, keepdims=True)


@dataclass(frozen=True)
class Fit:
    """A lean to remove from each sentence, and a temperature that multiplies the rule's own."""

    rule: str
    lean: Array
    temperature: float

    def __call__(self, p: Array) -> Fused:
        fused = fuse(remove_lean(p, self.lean), self.rule)
        shares = softmax(logits_of(fused.scores, self.rule) / self.temperature)
        return Fused(fused.label, fused.scores, float(shares[fused.label]))


def fit(posts: Sequence[Array], gold: Sequence[int], rule: str = "tef") -> Fit:
    """The most probable lean and temperature, given some posts' sentence probabilities and their labels."""
    p = np.vstack(posts)
    starts = np.cumsum([0, *map(len, posts)])[:-1]
    lean_spread = LEAN_SPREAD * scale_of(np.log(p.clip(1e-12)))

    def unpack(guess: Array) -> tuple[Array, float]:
        """A guess is the log temperature, then all log leans but the last, which makes their sum zero."""
        return np.append(guess[1:], -guess[1:].sum()), float(guess[0])

    def loss(guess: Array) -> float:
        log_lean, log_temperature = unpack(guess)
        scores = scores_of(remove_lean(p, softmax(log_lean)), starts, rule)
        log_shares = log_softmax(logits_of(scores, rule) / np.exp(log_temperature), axis=1)
        likelihood = log_shares[range(len(posts)), gold].sum()
        prior = ((log_lean / lean_spread) ** 2).sum() + (log_temperature / TEMPERATURE_SPREAD) ** 2
        return prior / 2 - likelihood

    def search(start: Array) -> Any:  # a vote's scores move in steps, so it takes no gradients
        steps = np.append(0.5, np.full(len(start) - 1, lean_spread))
        simplex = np.vstack([start, start + np.diag(steps)])
        options = {"initial_simplex": simplex, "xatol": 0.01, "fatol": 0.01}
        return minimize(loss, start, method="Nelder-Mead", options=options)

    # TEF is flat where sentences are unsure, which can strand a search. So one more starts at the mean lean.
    mean = np.log(geometric_mean(p))
    guesses = [np.zeros(len(mean)), np.append(0, (mean - mean.mean())[:-1])]
    best = min(map(search, guesses), key=lambda found: found.fun)
    log_lean, log_temperature = unpack(best.x)
    return Fit(rule, softmax(log_lean), float(np.exp(log_temperature)))


def scale_of(logits: Array) -> float:
    """(rows, labels) -> how far a logit typically lies from its row's mean, and at least 1.

    A surer model has larger logits, a larger lean and a higher temperature. So the priors take this as their unit.
    """
    return max(1.0, float(np.sqrt(logits.var(axis=1).mean())))


def midpoint(logits: Array, gold: Sequence[int]) -> Array:
    """(posts, labels) -> (labels,): offsets that put the threshold midway between the labels' typical posts.

    Each label counts alike, however many posts have it. A label that no post has keeps its place.
    """
    present = np.unique(gold)
    typical = [logits[np.asarray(gold) == label].mean(axis=0) for label in present]
    middle = np.mean(typical, axis=0)[present]
    offsets = np.zeros(logits.shape[1])
    offsets[present] = middle - middle.mean()
    return offsets


def logits_of(scores: Array, rule: str) -> Array:
    # A unanimous vote is not certainty: without a floor, one wrong post would set the temperature.
    return scores / TEMPERATURE if rule in SUMMED else np.log(scores.clip(0.01))
