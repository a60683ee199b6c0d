"""The rules that fuse sentence probabilities into one label. Sentences are rows, labels are columns."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tefspan.errors import InputError, unknown

Array = NDArray[np.float64]

EPSILON = 1e-6
CLIP = 10.0
TEMPERATURE = 5.0


@dataclass(frozen=True)
class Fused:
    """A document's label (a column index), each label's score, and the rule's confidence in the label."""

    label: int
    scores: Array
    confidence: float


def information_gain(p: Array) -> Array:
    """(sentences, labels) -> (sentences,): w = 1 - H(p) / log K."""
    entropy = -(p * np.log(np.where(p > 0, p, 1))).sum(axis=-1)
    return np.clip(1 - entropy / np.log(p.shape[-1]), 0, 1)


def log_odds(p: Array) -> Array:
    """(sentences, labels) -> the same: each label against the rest, clipped to [-M, M]."""
    p = np.clip(p, EPSILON, 1 - EPSILON)
    return np.clip(np.log(p / (1 - p)), -CLIP, CLIP)


def evidence(p: Array) -> Array:
    """(sentences, labels) -> the same: what each sentence adds to each label's score, w * l(c)."""
    return information_gain(p)[..., None] * log_odds(p)


def remove_lean(p: Array, lean: Array) -> Array:
    """Divide by `lean`, what the model says of a balanced set of texts, and renormalise. Not in the paper."""
    corrected = p / lean
    return corrected / corrected.sum(axis=-1, keepdims=True)


def _first_best(scores: Array) -> int:
    # A tie must not be settled by the order in which floats were added.
    return int(np.argmax(scores >= scores.max() - 1e-12))


def _from_sums(scores: Array) -> Fused:
    return Fused(_first_best(scores), scores, float(1 / np.exp((scores - scores.max()) / TEMPERATURE).sum()))


def _from_shares(shares: Array) -> Fused:
    return Fused(_first_best(shares), shares, float(shares.max()))


def _majority_vote(p: Array) -> Fused:
    votes = p.argmax(axis=1)
    shares = np.bincount(votes, minlength=p.shape[1]) / len(votes)
    return Fused(int(votes[shares[votes].argmax()]), shares, float(shares.max()))  # a tie: the first voted


def _weighted_mean(p: Array) -> Fused:
    weights = information_gain(p)
    uniform = np.full(p.shape[1], 1 / p.shape[1])
    return _from_shares(weights @ p / weights.sum() if weights.sum() > 1e-12 else uniform)


RULES: dict[str, Callable[[Array], Fused]] = {
    "tef": lambda p: _from_sums(evidence(p).sum(axis=0)),
    "majority_vote": _majority_vote,
    "soft_vote": lambda p: _from_shares(p.mean(axis=0)),
    "tef_no_entropy": lambda p: _from_sums(log_odds(p).sum(axis=0)),
    "tef_no_log_odds": _weighted_mean,
}


def fuse(probabilities: ArrayLike, rule: str = "tef") -> Fused:
    """Fuse a (sentences, labels) array of probabilities, whose rows each sum to 1, into one label."""
    if rule not in RULES:
        raise unknown("rule", rule, RULES)
    try:
        p = np.asarray(probabilities, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"The probabilities must be a table of numbers: {error}") from error
    if p.ndim != 2 or p.shape[0] < 1 or p.shape[1] < 2:
        raise InputError(
            f"Expected a row per sentence and a column for each of 2 or more labels, not {p.shape}."
        )
    valid = (p >= 0).all(axis=1) & (np.abs(p.sum(axis=1) - 1) <= 0.011)  # allows rounding to two decimals
    if not valid.all():
        row = int(np.argmin(valid))
        raise InputError(f"Row {row} is not a set of probabilities that sums to 1: {p[row].tolist()}.")
    return RULES[rule](p / p.sum(axis=1, keepdims=True))
