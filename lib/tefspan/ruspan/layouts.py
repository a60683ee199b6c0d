"""Turn a question, an answer and a rubric into the segments that the engine reads."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from tefspan.engine.backbone import Backbone
from tefspan.engine.segments import Segment, Tokens
from tefspan.ruspan.prompts import Prompter
from tefspan.ruspan.questions import Question
from tefspan.ruspan.wording import INSTRUCTIONS, TAGS
from tefspan.storage import digest

# A saved scorer has learnt these layouts and this offset. Changing one needs a new scorer format.
# Rubric-first keeps this many positions free between the context and what follows, whatever its length.
ANSWER_OFFSET = 64
_FIELDS = ("passage", "question", "sample solution", "answer", "rubric")


@dataclass(frozen=True)
class Serialised:
    """One answer. `request` holds the segments whose last states the head reads."""

    request: tuple[Segment, ...]
    shortened: bool
    levels: tuple[str, ...]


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


def lay_out_rubric_first(
    context: Segment, rubrics: list[Segment], answer: Tokens, probes: list[Tokens]
) -> list[Segment]:
    """Rubrics and answer see the context alone. A short probe for each level sees both, and is read."""
    answer_span = context.then(answer, start=context.end + ANSWER_OFFSET)
    read = []
    for rubric, probe in zip(rubrics, probes, strict=True):
        after_both = max(answer_span.end, rubric.end)
        read.append(Segment(probe, sees=(context, rubric, answer_span), start=after_both))
    return read


def lay_out_rubric_first_tag(
    context: Segment, rubrics: list[Segment], answer: Tokens, closing_tag: Tokens
) -> list[Segment]:
    """RIM's very tokens, in RIM's order of positions. But of each rubric only the closing tag sees the answer."""
    answer_span = context.then(answer)
    read = []
    for rubric in rubrics:
        after_both = max(answer_span.end, rubric.end)
        read.append(Segment(closing_tag, sees=(context, rubric, answer_span), start=after_both))
    return read


class Serialiser:
    """Serialises answers to one question, so that they share its segments."""

    def __init__(self, backbone: Backbone, question: Question, layout: str, max_length: int = 2048) -> None:
        self._backbone = backbone
        self._layout = layout
        self._levels = tuple(question.levels)
        self._names = {tag: tag for tag in _FIELDS} | TAGS[question.language] | dict(question.tags)
        self._typed_tag = re.compile(f"<(?=/?(?:{'|'.join(self._names.values())})>)", re.IGNORECASE)
        bos = backbone.tokenizer.bos_token_id
        self._opening: Tokens = () if bos is None else (bos,)
        self._passage = self._content(question.passage)
        self._tags = {tag: self._tag(tag) for tag in ("passage", "answer")}
        self._rubric_end = self._tag("rubric")[1]
        self._question = self._field("question", question.question)
        self._question += self._field("sample solution", question.solution)
        shown = [] if layout == "no_rubric" else question.levels.values()
        self._rubrics = [self._field("rubric", rubric) for rubric in shown]
        self._probes = [self._probe(key, rubric) for key, rubric in question.levels.items()]
        self._instructions = [self._encode(f"\n{words}") for words in INSTRUCTIONS[question.language]]
        self._stems: dict[int, tuple[Segment, list[Segment]]] = {}
        self._max_length = min(max_length, backbone.max_length)
        self._room = self._max_length - self._uncut_length()
        if self._room < 1:
            raise question.no_room(self._max_length)

    def __call__(self, answer: str) -> Serialised:
        """Over the length limit the passage is cut first, then the answer, and never a rubric."""
        whole_answer = self._content(answer)
        kept_answer = whole_answer[: self._room]
        passage_length = min(len(self._passage), self._room - len(kept_answer))
        shortened = len(kept_answer) < len(whole_answer) or passage_length < len(self._passage)
        context, rubrics = self._stem(passage_length)
        tokens = self._tagged("answer", kept_answer)
        if self._layout == "rubric_first":
            request = lay_out_rubric_first(context, rubrics, tokens, self._probes)
        elif self._layout == "rubric_first_tag":
            request = lay_out_rubric_first_tag(context, rubrics, tokens, self._rubric_end)
        else:
            # Drawn by the answer's hash, so that a score does not depend on the other rows.
            instruction = self._instructions[int(digest(answer), 16) % len(self._instructions)]
            span = context.then(tokens)
            request = lay_out(self._layout, span, self._rubrics, instruction)
            if self._layout == "answer_aligned":  # the answer's own last state takes the place of z
                request[-1] = span
        return Serialised(tuple(request), shortened, self._levels)

    def _uncut_length(self) -> int:
        """The tokens that are never cut: all but the passage's and the answer's own."""
        longest_instruction = max(self._instructions, key=len)
        parts = [self._opening, self._question, *self._rubrics, longest_instruction, *self._tags["answer"]]
        if self._passage:
            parts += self._tags["passage"]
        return sum(map(len, parts))

    def _probe(self, key: str, rubric: str) -> Tokens:
        """It names its level by the key and the rubric's last word: probes that are alike learn slowly."""
        last_word = rubric.split()[-1].rstrip(".。")
        return self._content(f"{key} {last_word[-16:]}")

    def _stem(self, passage_length: int) -> tuple[Segment, list[Segment]]:
        """The context, with that much of the passage, and the rubrics that follow it."""
        if passage_length not in self._stems:
            passage = self._tagged("passage", self._passage[:passage_length]) if passage_length else ()
            context = Segment(self._opening + passage + self._question)
            rubrics = [self._shared_rubric(context, rubric) for rubric in self._rubrics]
            self._stems[passage_length] = (context, rubrics)
        return self._stems[passage_length]

    def _shared_rubric(self, context: Segment, rubric: Tokens) -> Segment:
        """A rubric as the rubric-first layouts read it: once, before any answer."""
        if self._layout == "rubric_first_tag":
            return context.then(rubric[: -len(self._rubric_end)], context.end + ANSWER_OFFSET)
        return context.then(rubric)

    def _encode(self, text: str) -> Tokens:
        return tuple(self._backbone.tokenizer.encode(text, add_special_tokens=False, verbose=False))

    def _content(self, text: str) -> Tokens:
        return self._encode(self._typed_tag.sub("<\u200b", self._backbone.as_text(text)))

    def _tag(self, tag: str) -> tuple[Tokens, Tokens]:
        # Tags are tokenised apart from the text, so a span's last token is always that of its `>`.
        return self._encode(f"<{self._names[tag]}>"), self._encode(f"</{self._names[tag]}>")

    def _tagged(self, tag: str, content: Tokens) -> Tokens:
        opening, closing = self._tags.get(tag) or self._tag(tag)
        return opening + content + closing

    def _field(self, tag: str, text: str) -> Tokens:
        return self._tagged(tag, self._content(text)) if text else ()


def serialiser(
    backbone: Backbone, question: Question, layout: str, max_length: int = 2048
) -> Callable[[str], Serialised]:
    """What serialises the answers to one question, in any layout."""
    if layout != "prompt":
        return Serialiser(backbone, question, layout, max_length)
    prompter = Prompter(backbone, question, min(max_length, backbone.max_length))

    def serialise(answer: str) -> Serialised:
        leaf, shortened = prompter(answer)
        return Serialised((leaf,), shortened, tuple(question.levels))

    return serialise
