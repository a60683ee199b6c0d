"""Ask a model about each sentence of some posts, on one dimension."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tefspan.engine.backbone import Backbone
from tefspan.engine.labels import answer_tokens, label_mass, label_probabilities
from tefspan.engine.prompt import Prompt
from tefspan.errors import InputError
from tefspan.tef.codebook import Dimension
from tefspan.tef.fusion import Array
from tefspan.tef.prompts import build_prompts, letters, options


@dataclass(frozen=True)
class Judge:
    """A model that is asked one dimension's question, in one prompt style."""

    backbone: Backbone
    dimension: Dimension
    style: str = "original"

    @cached_property
    def answers(self) -> list[str]:
        """The labels' own names where each is one token, which small models follow better; else letters."""
        names = list(options(self.dimension))
        try:
            answer_tokens(self.backbone, names)
        except InputError:
            return letters(self.dimension)
        return list(self.dimension.letters) or names

    def prompts(self, texts: Sequence[str]) -> list[Prompt]:
        return build_prompts(self.dimension, self.answers, texts, self.style)

    def __call__(self, posts: Sequence[Sequence[str]], progress: bool = False) -> list[Array]:
        """Each post's sentences -> each post's (sentences, options) probabilities."""
        prompts = self.prompts([sentence for post in posts for sentence in post])
        judged = label_probabilities(self.backbone, prompts, self.answers, progress=progress)
        return np.split(judged, np.cumsum([len(post) for post in posts]))[:-1]

    def lean(self) -> Array:
        """(labels,): the geometric mean of its judgments of the labels' own descriptions.

        Each label has one description, so a model with no lean would come out even.
        """
        labels = self.dimension.labels
        judged = self([list(labels.values())])[0][:, : len(labels)]
        lean = np.exp(np.log(judged.clip(1e-12)).mean(axis=0))
        return lean / lean.sum()

    def label_mass(self) -> float:
        """How much probability the answers hold, on those same descriptions. Warns when it is little."""
        return label_mass(self.backbone, self.prompts(list(self.dimension.labels.values())), self.answers)
