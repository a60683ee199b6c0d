"""Ask a model about each sentence of some posts."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tefspan.engine.backend import Backend, Probabilities, Prompt
from tefspan.tef.corrections import geometric_mean
from tefspan.tef.dimension import Dimension
from tefspan.tef.fusion import Array
from tefspan.tef.prompts import AUTHORS_STYLES, build_prompts, letters

LITTLE_MASS = 0.05


@dataclass(frozen=True, eq=False)
class Judge:
    """A model that is asked one dimension's question, in one prompt style."""

    backend: Backend
    dimension: Dimension
    style: str = "original"
    any_word: bool = False  # open the reply so that a name of any kind can follow, and not only an adjective
    language: str = ""  # of the prompt, where it is not the codebook's

    @cached_property
    def answers(self) -> tuple[str, ...]:
        """The labels' own names where each is one token, which small models follow better; else letters."""
        names = list(self.dimension.options)
        needs_letters = self.dimension.letters or self.style in AUTHORS_STYLES
        named = not needs_letters and self.backend.can_answer(names)
        return tuple(names if named else letters(self.dimension))

    @property
    def descriptions(self) -> list[str]:
        return list(self.dimension.labels.values())

    @cached_property
    def reversed(self) -> "Judge":
        return replace(self, dimension=self.dimension.reversed())

    @cached_property
    def _frame(self) -> Prompt:
        [frame] = build_prompts(
            self.dimension, self.answers, ["\0"], self.style, self.any_word, self.language
        )
        return frame

    def prompts(self, texts: Sequence[str]) -> list[Prompt]:
        before, _, after = self._frame.request.rpartition("\0")
        return [Prompt(before + text + after, self._frame.opening) for text in texts]

    def __call__(self, posts: Sequence[Sequence[str]]) -> list[Array]:
        """Each post's sentences -> each post's (sentences, options) probabilities."""
        return judge_all([(self, post) for post in posts])

    def label_mass(self) -> float:
        return check_mass(self.backend, self.prompts(self.descriptions), self.answers)


def check_mass(backend: Backend, prompts: Sequence[Prompt], answers: Sequence[str]) -> float:
    """How much of the model's probability the answers hold. It warns when that is little."""
    mass = backend.label_mass(prompts, answers)
    if mass < LITTLE_MASS:
        warnings.warn(
            f"The answers {', '.join(answers)} hold only {mass:.1%} of the probability that "
            f"{backend.identity['name']} gives. It may not be following the prompt.",
            stacklevel=2,
        )
    return mass


Asked = Sequence[tuple[Judge, Sequence[str]]]
"""Posts, as their sentences, each with its judge. The judges share a backend."""


def ask_all(asked: Asked, progress: bool = False) -> Probabilities:
    """Of all sentences, end to end, for judges with the same answers. In one call they share what they can."""
    prompts = [prompt for judge, sentences in asked for prompt in judge.prompts(sentences)]
    first = asked[0][0]
    return first.backend.ask(prompts, first.answers, progress)


def judge_all(asked: Asked, progress: bool = False) -> list[Array]:
    """Each post's (sentences, options) probabilities."""
    alike: dict[tuple[str, ...], list[int]] = {}
    for position, (judge, _) in enumerate(asked):
        alike.setdefault(judge.answers, []).append(position)
    judged: dict[int, Array] = {}
    for members in alike.values():
        p = ask_all([asked[position] for position in members], progress).p
        stops = np.cumsum([len(asked[position][1]) for position in members])
        judged.update(zip(members, np.vsplit(p, stops[:-1]), strict=True))
    return [judged[position] for position in range(len(asked))]


def judge_reversed(asked: Asked, progress: bool = False) -> list[Array]:
    """The same with the labels listed last to first. The columns come back in the codebook's order."""
    judged = judge_all([(judge.reversed, post) for judge, post in asked], progress)
    return [in_codebook_order(p, judge.dimension) for (judge, _), p in zip(asked, judged, strict=True)]


def in_codebook_order(p: Array, dimension: Dimension) -> Array:
    """From the columns of its reversed judge. `neutral` stays last."""
    labels, neutral = np.hsplit(p, [len(dimension.labels)])
    return np.hstack([labels[:, ::-1], neutral])


def leans(judges: Sequence[Judge]) -> list[Array]:
    """For each judge, (labels,): the geometric mean of its judgments of the labels' own descriptions.

    Each label has one description, so a model with no lean would come out even.
    """
    judged = judge_all([(judge, judge.descriptions) for judge in judges])
    return [geometric_mean(p[:, : len(p)]) for p in judged]
