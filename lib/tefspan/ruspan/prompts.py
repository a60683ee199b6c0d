"""The prompt of the two generation baselines, which ask the model to write the level."""

import os.path
from collections.abc import Sequence
from string import ascii_uppercase, digits

from tefspan.engine.backbone import Backbone
from tefspan.engine.backend import Prompt
from tefspan.engine.labels import tokenise
from tefspan.engine.segments import Segment
from tefspan.errors import InputError
from tefspan.ruspan.questions import Question


def marks(levels: Sequence[str]) -> list[str]:
    """What the model writes for each level, in one token: the level's own digit, or else a letter."""
    if set(levels) <= set(digits):
        return list(levels)
    if len(levels) > len(ascii_uppercase):
        raise InputError(f"Scoring by prompt takes at most 26 levels, not {len(levels)}. Train a scorer.")
    return list(ascii_uppercase[: len(levels)])


def build_prompt(question: Question, answer: str, passage: str) -> Prompt:
    """The answer comes last, so that all before it is read once for a class."""
    fields = {"passage": passage, "question": question.question, "sample solution": question.solution}
    named = marks(list(question.levels))
    lines = [
        "Score the answer by the rubric. Reply with its level and nothing else.",
        *(f"{name.capitalize()}: {text}" for name, text in fields.items() if text),
        *(f"Level {mark}: {rubric}" for mark, rubric in zip(named, question.levels.values(), strict=True)),
        f'Answer: "{answer}"',
    ]
    return Prompt("\n".join(lines), "Level " if named[0] in digits else "Level")


class Prompter:
    """Tokenises each whole prompt, and shares what the prompts for one question open with."""

    def __init__(self, backbone: Backbone, question: Question, max_length: int) -> None:
        self._backbone = backbone
        self._question = question
        self._max_length = max_length
        alike = os.path.commonprefix([self._tokens(answer, question.passage) for answer in ("x", "7")])
        self._stem = Segment(tuple(alike[:-1]))  # the last token can merge with an answer's first character

    def __call__(self, answer: str) -> tuple[Segment, bool]:
        """The prompt's last segment, and whether the passage, and then the answer, had to be cut."""
        passage = self._question.passage
        tokens = self._tokens(answer, passage)
        shortened = len(tokens) > self._max_length
        while len(tokens) > self._max_length:
            excess = len(tokens) - self._max_length
            if passage:
                passage = self._cut(passage, excess)
            elif answer:
                answer = self._cut(answer, excess)
            else:
                raise self._question.no_room(self._max_length)
            tokens = self._tokens(answer, passage)
        stem = self._stem
        if tokens[: stem.end] == stem.tokens:
            return stem.then(tokens[stem.end :]), shortened
        return Segment(tokens), shortened

    def _tokens(self, answer: str, passage: str) -> tuple[int, ...]:
        return tokenise(self._backbone, [build_prompt(self._question, answer, passage)])[0]

    def _cut(self, text: str, tokens: int) -> str:
        count = len(self._backbone.tokenizer.encode(text, add_special_tokens=False, verbose=False))
        return text[: len(text) * max(0, count - tokens) // max(1, count)]
