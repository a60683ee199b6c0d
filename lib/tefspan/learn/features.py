"""What a head sees of a text: its runs of characters, and a model's states.

A saved scorer has learnt these features. Changing one needs a new scorer format.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.preprocessing import normalize

from tefspan.learn.head import Array

# Only a hash of each run of characters is kept, so a head holds nobody's text.
_RUNS = HashingVectorizer(
    analyzer="char_wb",
    ngram_range=(2, 5),
    n_features=2**18,
    alternate_sign=False,
    norm=None,
    dtype=np.float32,
)


def count_runs(texts: Sequence[str]) -> sparse.csr_array:
    """(texts, runs): one more than the logarithm of each run's count."""
    counts = sparse.csr_array(_RUNS.transform(texts))
    counts.data = 1 + np.log(counts.data)
    return counts


def rarity_of(counts: sparse.csr_array) -> Array:
    """Each run's inverse document frequency."""
    holding = np.bincount(counts.indices, minlength=counts.shape[1])
    return (1 + np.log((1 + counts.shape[0]) / (1 + holding))).astype(np.float32)


def weigh_runs(counts: sparse.csr_array, rarity: Array) -> sparse.csr_array:
    """Rare runs count most, and each text has length one."""
    return normalize(sparse.csr_array(counts * rarity))


@dataclass(frozen=True)
class Standard:
    """Standardises states, since a few channels are huge, and scales each row to length one."""

    mean: Array
    spread: Array

    @classmethod
    def of(cls, states: Array) -> Standard:
        states = states.astype(np.float32)
        return cls(states.mean(axis=0), states.std(axis=0) + 1e-6)

    def __call__(self, states: Array) -> Array:
        return normalize((states - self.mean) / self.spread, copy=False)
