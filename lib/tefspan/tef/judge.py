"""Ask a model about each sentence of some posts."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tefspan.engine.backend import Backend, Prompt
from tefspan.tef.corrections import geometric_mean
from tefspan.tef.dimension import Dimension
from tefspan.tef.fusion import Array
from tefspan.tef.prompts import AUTHORS_STYLES, build_prompts, letters, options

LITTLE_MASS = 0.05


@dataclass(frozen=True, eq=False)
class Judge:
    """A model that is asked one dimension's question, in one prompt style."""

    backend: Backend
    dimension: Dimension
    style: str = "original"
    nameless: bool = False  # show the descriptions under letters, and not the labels' names
    any_word: bool = False  # open the reply so that a name of any kind can follow, and not only an adjective

    @cached_property
    def answers(self) -> tuple[str, ...]:
        """The labels' own names where each is one token, which small models follow better; else letters."""
        names = list(options(self.dimension))
        needs_letters = self.nameless or self.dimension.letters or self.style in AUTHORS_STYLES
        named = not needs_letters and self.backend.can_answer(names)
        return tuple(names if named else letters(self.dimension))

    @property
    def descriptions(self) -> list[str]:
        return list(self.dimension.labels.values())

    @cached_property
    def reversed(self) -> "Judge":
        return replace(self, dimension=self.dimension.reversed())

    def prompts(self, texts: Sequence[str]) -> list[Prompt]:
        return build_prompts(self.dimension, self.answers, texts, self.style, self.nameless, self.any_word)

    def __call__(self, posts: Sequence[Sequence[str]]) -> list[Array]:
        """Each post's sentences -> each post's (sentences, options) probabilities."""
        return judge_all([(self, post) for post in posts])

    @cached_property
    def mass(self) -> float:
        """How much probability the answers hold, on the labels' descriptions."""
        return self.backend.label_mass(self.prompts(self.descriptions), self.answers)

    def label_mass(self) -> float:
        """The same, with a warning when it is little."""
        mass = self.mass
        if mass < LITTLE_MASS:
            warnings.warn(
                f"The answers {', '.join(self.answers)} hold only {mass:.1%} of the probability that "
                f"{self.backend.identity['name']} gives. It may not be following the prompt.",
                stacklevel=2,
            )
        return mass


Asked = Sequence[tuple[Judge, Sequence[str]]]
"""Posts, as their sentences, each with its judge. The judges share a backend."""


def judge_all(asked: Asked, progress: bool = False) -> list[Array]:
    """Each post's (sentences, options) probabilities. All go in together, so that all share what they can."""
    alike: dict[tuple[str, ...], list[int]] = {}
    for position, (judge, _) in enumerate(asked):
        alike.setdefault(judge.answers, []).append(position)
    judged: dict[int, Array] = {}
    for answers, members in alike.items():
        prompts: list[Prompt] = []
        rows = {}
        for position in members:
            judge, sentences = asked[position]
            rows[position] = slice(len(prompts), len(prompts) + len(sentences))
            prompts += judge.prompts(sentences)
        p = judge.backend.label_probabilities(prompts, answers, progress)
        judged |= {position: p[own] for position, own in rows.items()}
    return [judged[position] for position in range(len(asked))]


def judge_reversed(asked: Asked, progress: bool = False) -> list[Array]:
    """The same with the labels listed last to first. The columns come back in the codebook's order."""
    judged = judge_all([(judge.reversed, post) for judge, post in asked], progress)
    restored = []
    for (judge, _), p in zip(asked, judged, strict=True):
        labels, neutral = np.hsplit(p, [len(judge.dimension.labels)])
        restored.append(np.hstack([labels[:, ::-1], neutral]))
    return restored


def leans(judges: Sequence[Judge]) -> list[Array]:
    """For each judge, (labels,): the geometric mean of its judgments of the labels' own descriptions.

    Each label has one description, so a model with no lean would come out even.
    """
    judged = judge_all([(judge, judge.descriptions) for judge in judges])
    return list(map(lean_in, judged))


def lean_in(descriptions: Array) -> Array:
    """(labels, options) -> (labels,)."""
    return geometric_mean(descriptions[:, : len(descriptions)])
