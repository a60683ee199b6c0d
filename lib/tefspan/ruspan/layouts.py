"""Turn a question, an answer and a rubric into the segments that the engine reads.

A saved scorer has learnt these layouts. Changing one needs a new scorer format.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from os.path import commonprefix
from string import ascii_uppercase, digits

from tefspan.engine.backbone import Backbone
from tefspan.engine.backend import Prompt
from tefspan.engine.labels import tokenise
from tefspan.engine.segments import Segment, Tokens
from tefspan.errors import InputError
from tefspan.ruspan.questions import INSTRUCTIONS, TAGS, Question
from tefspan.storage import digest

_FIELDS = ("passage", "question", "sample solution", "answer", "rubric")


@dataclass(frozen=True)
class Serialised:
    """One answer. `request` holds the segments whose last states the head reads."""

    request: tuple[Segment, ...]
    shortened: bool
    levels: tuple[str, ...]
    target: int | None = None  # the place among `levels` of the one that a person gave


def lay_out(layout: str, answer: Segment, rubrics: list[Tokens], instruction: Tokens) -> list[Segment]:
    """The paper's three layouts. Each segment's last token is one that the head reads."""
    if layout.startswith("rim"):
        # RIM: each rubric span sees the context and the answer, but no other span.
        spans = []
        start = answer.end
        for rubric in rubrics:
            spans.append(answer.then(rubric, start))
            # Reindexed, every span starts where the answer ends. Otherwise the positions run on.
            if layout != "rim_reindexed":
                start += len(rubric)
        return spans

    # Causal: each span follows the one before it, and sees all that came earlier.
    spans = []
    previous = answer
    for tokens in [*rubrics, instruction]:
        previous = previous.then(tokens)
        spans.append(previous)
    return spans


def cut_to_fit(passage: Tokens, answer: Tokens, room: int) -> tuple[Tokens, Tokens]:
    """The passage is cut first, then the answer, and never a rubric."""
    answer = answer[:room]
    return passage[: room - len(answer)], answer


def _encode(backbone: Backbone, text: str) -> Tokens:
    return tuple(backbone.tokenizer.encode(text, add_special_tokens=False, verbose=False))


class Serialiser:
    """Writes answers to one question between tags, so that they share its segments."""

    def __init__(self, backbone: Backbone, question: Question, layout: str, max_length: int = 2048) -> None:
        self._backbone = backbone
        self._layout = layout
        self._levels = tuple(question.levels)
        names = {tag: tag for tag in _FIELDS} | TAGS[question.language] | dict(question.tags)
        self._typed_tag = re.compile(f"<(?=/?(?:{'|'.join(names.values())})>)", re.IGNORECASE)
        # Tags are tokenised apart from the text, so a span's last token is always that of its `>`.
        self._tags = {
            tag: (_encode(backbone, f"<{name}>"), _encode(backbone, f"</{name}>"))
            for tag, name in names.items()
        }
        bos = backbone.tokenizer.bos_token_id
        self._opening: Tokens = () if bos is None else (bos,)
        self._passage = self._content(question.passage)
        self._question = self._field("question", question.question)
        self._question += self._field("sample solution", question.solution)
        shown = [] if layout == "no_rubric" else question.levels.values()
        self._rubrics = [self._field("rubric", rubric) for rubric in shown]
        self._instructions = [_encode(backbone, f"\n{words}") for words in INSTRUCTIONS[question.language]]
        self._contexts: dict[int, Segment] = {}  # by the length of their passage
        max_length = min(max_length, backbone.max_length)
        self._room = max_length - self._uncut_length()
        if self._room < 1:
            raise question.no_room(max_length)

    def __call__(self, answer: str) -> Serialised:
        whole = self._passage, self._content(answer)
        passage, kept = cut_to_fit(*whole, self._room)
        # Drawn by the answer's hash, so that a score does not depend on the other rows.
        instruction = self._instructions[int(digest(answer), 16) % len(self._instructions)]
        request = self._lay_out(self._context(passage), self._tagged("answer", kept), instruction)
        return Serialised(tuple(request), (passage, kept) != whole, self._levels)

    def _lay_out(self, context: Segment, answer: Tokens, instruction: Tokens) -> list[Segment]:
        span = context.then(answer)
        request = lay_out(self._layout, span, self._rubrics, instruction)
        if self._layout == "answer_aligned":  # the answer's own last state takes the place of z
            request[-1] = span
        return request

    def _uncut_length(self) -> int:
        """The tokens that are never cut: all but the passage's and the answer's own."""
        longest_instruction = max(self._instructions, key=len)
        parts = [self._opening, self._question, *self._rubrics, longest_instruction, *self._tags["answer"]]
        if self._passage:
            parts += self._tags["passage"]
        return sum(map(len, parts))

    def _context(self, passage: Tokens) -> Segment:
        if len(passage) not in self._contexts:
            tagged = self._tagged("passage", passage) if passage else ()
            self._contexts[len(passage)] = Segment(self._opening + tagged + self._question)
        return self._contexts[len(passage)]

    def _content(self, text: str) -> Tokens:
        return _encode(self._backbone, self._typed_tag.sub("<\u200b", self._backbone.as_text(text)))

    def _tagged(self, tag: str, content: Tokens) -> Tokens:
        opening, closing = self._tags[tag]
        return opening + content + closing

    def _field(self, tag: str, text: str) -> Tokens:
        return self._tagged(tag, self._content(text)) if text else ()


def marks(levels: Sequence[str]) -> list[str]:
    """What a generating model writes for each level, in one token: the level's own digit, or else a letter."""
    if set(levels) <= set(digits):
        return list(levels)
    if len(levels) > len(ascii_uppercase):
        raise InputError(f"Scoring by prompt takes at most 26 levels, not {len(levels)}. Train a scorer.")
    return list(ascii_uppercase[: len(levels)])


def build_prompt(question: Question, answer: str, passage: str) -> Prompt:
    """The generation baselines' prompt. The answer comes last, so all before it is read once for a class."""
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
        self._max_length = min(max_length, backbone.max_length)
        alike = commonprefix([self._tokens(question.passage, answer) for answer in ("x", "7")])
        self._stem = Segment(tuple(alike[:-1]))  # the last token can merge with an answer's first character

    def __call__(self, answer: str) -> Serialised:
        tokens = self._tokens(self._question.passage, answer)
        shortened = len(tokens) > self._max_length
        if shortened:
            tokens = self._shortened(answer, len(tokens) - self._max_length)
        stem = self._stem
        leaf = stem.then(tokens[stem.end :]) if tokens[: stem.end] == stem.tokens else Segment(tokens)
        return Serialised((leaf,), shortened, tuple(self._question.levels))

    def _shortened(self, answer: str, excess: int) -> Tokens:
        """A text can take other tokens inside the prompt than alone, so one cut may not be enough."""
        whole = [_encode(self._backbone, text) for text in (self._question.passage, answer)]
        room = sum(map(len, whole))
        while excess > 0:
            if room == 0:
                raise self._question.no_room(self._max_length)
            room = max(0, room - excess)
            kept = cut_to_fit(whole[0], whole[1], room)
            tokens = self._tokens(*map(self._backbone.tokenizer.decode, kept))
            excess = len(tokens) - self._max_length
        return tokens

    def _tokens(self, passage: str, answer: str) -> Tokens:
        return tokenise(self._backbone, [build_prompt(self._question, answer, passage)])[0]


def serialiser(
    backbone: Backbone, question: Question, layout: str, max_length: int = 2048
) -> Callable[[str], Serialised]:
    """What serialises the answers to one question, in any layout."""
    if layout == "prompt":
        return Prompter(backbone, question, max_length)
    return Serialiser(backbone, question, layout, max_length)
