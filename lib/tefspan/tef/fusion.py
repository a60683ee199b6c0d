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
    """(sentences, labels) -> the same: what each sentence adds to each label's score, w * l(k)."""
    return information_gain(p)[..., None] * log_odds(p)


# What each sentence adds to each label's score under each rule: (sentences, labels) -> the same.
RULES: dict[str, Callable[[Array], Array]] = {
    "tef": evidence,
    "majority_vote": lambda p: np.eye(p.shape[1])[p.argmax(axis=1)],
    "soft_vote": lambda p: p,
    "tef_no_entropy": log_odds,
    "tef_no_log_odds": lambda p: information_gain(p)[:, None] * p,
}
SUMMED = ("tef", "tef_no_entropy")  # their scores are sums of log-odds; the other rules' are shares


def scores_of(p: Array, starts: ArrayLike, rule: str) -> Array:
    """(sentences of all documents, labels), and each document's first row -> (documents, labels)."""
    sums = np.add.reduceat(RULES[rule](p), np.asarray(starts))
    if rule in SUMMED:
        return sums
    total = sums.sum(axis=1, keepdims=True)
    return np.where(total > 1e-12, sums / total.clip(1e-12), 1 / p.shape[1])


def fusion_of(rule: str) -> str:
    """Direct has one judgment for a post, and the mean of one judgment is that judgment."""
    return "soft_vote" if rule == "direct" else rule


def fuse_all(p: Array, starts: ArrayLike, rule: str) -> tuple[NDArray[np.intp], Array]:
    """(sentences of all documents, labels), and each document's first row -> each one's label and scores."""
    starts = np.asarray(starts, dtype=np.intp)
    scores = scores_of(p, starts, rule)
    # A tie must not be settled by the order in which floats were added.
    best = scores >= scores.max(axis=1, keepdims=True) - 1e-12
    if rule != "majority_vote":
        return best.argmax(axis=1), scores
    # Of tied labels, the first that was voted for wins.
    votes = p.argmax(axis=1)
    documents = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(p)))
    rows = np.where(best[documents, votes], np.arange(len(p)), len(p))
    return votes[np.minimum.reduceat(rows, starts)], scores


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
    [label], [scores] = fuse_all(p / p.sum(axis=1, keepdims=True), [0], rule)
    confidence = 1 / np.exp((scores - scores.max()) / TEMPERATURE).sum() if rule in SUMMED else scores.max()
    return Fused(int(label), scores, float(confidence))
