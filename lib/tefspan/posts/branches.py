"""Put a passage to a language model, with each label on a branch of its own.

    question -- passage -+- the question again                    (its state goes to the head)
                         +- is label A's description true of it?
                         +- is label B's?

No label sees another, and none is answered by its name. So neither their order nor their names can matter.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, chain, compress, pairwise
from typing import NamedTuple
from unicodedata import east_asian_width

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from tefspan.engine.backbone import FINAL
from tefspan.engine.backend import TOO_LONG, Backend, Prompt
from tefspan.engine.cache import WINDOW, recall, through_cache
from tefspan.engine.labels import Local, answer_tokens, encode, next_token_logits, pool_spellings
from tefspan.engine.segments import Pack, Segment, Tokens
from tefspan.learn.head import Array
from tefspan.storage import digest
from tefspan.tef.dimension import Dimension

ANSWERS = ("yes", "no")
STATE_DEPTH = 5 / 6  # layer 20 of 24: the last ones serve the next word, and say less about the passage
EVIDENCE_DEPTH = 1 / 2
_SUREST = 20.0  # log-odds

_WORDS = {
    "en": {
        "opening": "Read the text. {}",
        "text": '\n\nText: "',
        "end": '"\n\n',
        "is it true": 'Is this true of the text? "',
        "description": '{}"',
        "example": ' For example: "{}"',
        "exclude": " It does not cover: {}",
        "answer": " Answer yes or no.",
        "reply": "Answer:",
    },
    "zh": {
        "opening": "请阅读文本。{}",
        "text": "\n\n文本：“",
        "end": "”\n\n",
        "is it true": "这句话符合文本吗？“",
        "description": "{}”",
        "example": "例如：“{}”",
        "exclude": "不包括：{}",
        "answer": "请回答 yes 或 no。",
        "reply": "Answer:",
    },
}


class Wording(NamedTuple):
    """All that a model reads of a dimension. The labels' names are no part of it."""

    before: str  # the passage
    again: str
    fork: str  # what every label's branch opens with
    branches: tuple[str, ...]
    reply: str
    descriptions: tuple[str, ...]

    def prompt(self, text: str, option: int) -> Prompt:
        return Prompt(self.before + text + self.fork + self.branches[option], self.reply)


def word(dimension: Dimension, options: Sequence[str], language: str) -> Wording:
    words = _WORDS[language]
    descriptions = tuple(dimension.options[name] for name in options)
    branches = []
    for name, description in zip(options, descriptions, strict=True):
        parts = [words["description"].format(description)]
        parts += map(words["example"].format, dimension.examples.get(name, ()))
        if name in dimension.exclude:
            parts.append(words["exclude"].format(dimension.exclude[name]))
        branches.append("".join(parts) + words["answer"])
    task = f"{dimension.question} {dimension.instructions}".strip()
    return Wording(
        before=words["opening"].format(task) + words["text"],
        again=words["end"] + dimension.question,
        fork=words["end"] + words["is it true"],
        branches=tuple(branches),
        reply=words["reply"],
        descriptions=descriptions,
    )


class Passage(NamedTuple):
    wording: Wording
    sentences: tuple[str, ...]
    asked: tuple[int, ...]  # the options that get a branch

    @property
    def pieces(self) -> list[str]:
        """The sentences as they stand in a row: with spaces between, but for scripts that use none."""
        pieces = [self.sentences[0]]
        for previous, sentence in pairwise(self.sentences):
            pieces.append(sentence if east_asian_width(previous[-1]) in "WF" else f" {sentence}")
        return pieces


@dataclass(frozen=True)
class Heard:
    """What a model made of a passage. A server gives only `log_odds`; one that gave nothing says why in `flag`."""

    log_odds: Array | None  # (asked,): of yes against no
    states: Array | None = None  # (2, hidden): after the repeated question, and the mean over the passage
    support: Array | None = None  # (sentences, options): how near each sentence lies to each description
    flag: str = ""


def ask_apart(backend: Backend, passages: Sequence[Passage], progress: bool = False) -> Iterator[Heard]:
    """Each branch as a prompt of its own, which is all that a server takes."""
    for start in range(0, len(passages), WINDOW):
        window = passages[start : start + WINDOW]
        prompts = [each.wording.prompt("".join(each.pieces), k) for each in window for k in each.asked]
        p, flags = backend.ask(prompts, ANSWERS, progress)
        log_odds = _log_odds(p)
        for first, last in pairwise(accumulate((len(each.asked) for each in window), initial=0)):
            own = log_odds[first:last]
            flag = "; ".join(sorted(set(flags[first:last]) - {""}))
            yield Heard(own if np.isfinite(own).all() else None, flag=flag)


def _log_odds(p: Array) -> Array:
    logs = np.log(p.clip(1e-300))
    return (logs[:, 0] - logs[:, 1]).clip(-_SUREST, _SUREST)


class Trunk(NamedTuple):
    """A wording in tokens. `anchors` are its descriptions, read as if each were a passage."""

    stem: Segment
    again: Tokens
    fork: Tokens
    branches: list[Tokens]
    anchors: list[Segment]


class Layout(NamedTuple):
    sentences: list[Segment]
    sizes: Array  # of the sentences, in tokens
    again: Segment
    branches: list[Segment]

    @property
    def request(self) -> list[Segment]:
        return [*self.sentences, self.again, *self.branches]


class Tree:
    """Lays passages out for a model on this machine, which reads each once for all its branches."""

    def __init__(self, backbone: Local) -> None:
        self.backbone = backbone
        self.trunk = lru_cache(maxsize=WINDOW)(self._trunk)
        self._opening, _, self._closing = backbone.render(Prompt("\0")).partition("\0")
        self.answers = ANSWERS if backbone.can_answer(ANSWERS) else ("y", "n")
        self._answers = answer_tokens(backbone, self.answers)
        depth = len(backbone.layers)
        self._layers = [max(1, round(share * depth)) for share in (EVIDENCE_DEPTH, STATE_DEPTH)]

    def lay_out(self, passage: Passage) -> Layout:
        trunk = self.trunk(passage.wording)
        pieces = list(map(self.backbone.as_text, passage.pieces))
        found = self.backbone.tokenizer(
            "".join(pieces), add_special_tokens=False, return_offsets_mapping=True, verbose=False
        )
        token_ends = [end for _, end in found["offset_mapping"]]
        cuts = np.searchsorted(token_ends, list(accumulate(map(len, pieces))), side="right")
        last = trunk.stem
        sentences = []
        for start, stop in pairwise([0, *cuts]):
            if stop > start:  # one that has no token of its own goes with its neighbour
                last = last.then(found["input_ids"][start:stop], is_pooled=True)
            sentences.append(last)
        fork = last.then(trunk.fork)
        branches = [fork.then(trunk.branches[option]) for option in passage.asked]
        return Layout(sentences, np.diff([0, *cuts]), last.then(trunk.again), branches)

    def tokens(self, passages: Sequence[Passage], with_branches: bool = True) -> float:
        """How many the model will read. One that skips the last layers counts for less."""
        if not with_branches:
            return STATE_DEPTH * self.tokens([passage._replace(asked=()) for passage in passages])
        requests = [self.lay_out(passage).request for passage in passages]
        anchors = [self.trunk(wording).anchors for wording in {passage.wording for passage in passages}]
        return len(Pack.of(*requests, *anchors).tokens)

    def hear(
        self,
        passages: Sequence[Passage],
        with_branches: bool = True,
        progress: bool = False,
        plain: bool = False,
    ) -> Iterator[Heard]:
        """In order. Put passages with one wording next to each other, so that they share its tokens.

        `plain` takes the reference path, which reads each segment apart and never uses the cache.
        """

        def prepare(window: Sequence[Passage]) -> list[tuple[str, Passage]]:
            if not with_branches:  # an earlier reading with the branches holds the same states
                stored = recall(map(self._key, window))
                window = [each if self._key(each) in stored else each._replace(asked=()) for each in window]
            return [(self._key(passage), passage) for passage in window]

        def read(missing: list[Passage]) -> Iterator[list[bytes]]:
            return self._read(missing, plain)

        for passage, value in through_cache(passages, prepare, read, progress, "post", use_cache=not plain):
            yield self._unpack(passage, value) if value else Heard(None, flag=TOO_LONG)

    def _trunk(self, wording: Wording) -> Trunk:
        def tokens(text: str, before: str = "", after: str = "") -> Tokens:
            return encode(self.backbone, [before + self.backbone.as_text(text) + after])[0]

        stem = Segment(tokens(wording.before, before=self._opening), is_common=True)
        return Trunk(
            stem,
            again=tokens(wording.again, after=self._closing),
            fork=tokens(wording.fork),
            branches=[tokens(text, after=self._closing + wording.reply) for text in wording.branches],
            anchors=[stem.then(tokens(text), is_pooled=True) for text in wording.descriptions],
        )

    def _key(self, passage: Passage) -> str:
        return digest([self.backbone.identity, self._opening, self._closing, self._layers, passage])

    @torch.no_grad()
    def _read(self, passages: Sequence[Passage], plain: bool) -> Iterator[list[bytes]]:
        """Each passage's value for the cache. It is empty where the prompt is too long for the model."""
        layouts = list(map(self.lay_out, passages))
        fits = [max(each.end for each in layout.request) <= self.backbone.max_length for layout in layouts]
        requests = []
        previous = None
        for passage, layout in compress(zip(passages, layouts, strict=True), fits):
            if passage.wording != previous:
                requests.append(self.trunk(passage.wording).anchors)
            requests.append(layout.request)
            previous = passage.wording

        layers = [*self._layers, FINAL] if any(passage.asked for passage in passages) else self._layers
        if plain:
            found: Iterator[Tensor] = (self.backbone.read_plain(request, layers) for request in requests)
        else:
            found = chain.from_iterable(self.backbone.read(requests, layers))
        previous = None
        for passage, layout, fit in zip(passages, layouts, fits, strict=True):
            if fit and passage.wording != previous:
                anchors = next(found)
                previous = passage.wording
            yield [self._pack(layout, next(found), anchors) if fit else b""]

    def _pack(self, layout: Layout, states: Tensor, anchors: Tensor) -> bytes:
        """From the states of a layout's request and of its anchors, each (segments, layers x hidden)."""
        if not states.isfinite().all():
            raise self.backbone.overflow()
        hidden = self.backbone.config.hidden_size
        count = len(layout.sentences)
        middle, late, *final = states.split(hidden, dim=1)
        support = normalize(middle[:count]) @ normalize(anchors[:, :hidden]).T
        mean = np.average(late[:count].cpu().numpy(), axis=0, weights=layout.sizes + 1e-6)
        kept = np.stack([late[count].cpu().numpy(), mean]).clip(-6e4, 6e4)
        numbers = [support.cpu().numpy().ravel()]
        if layout.branches:
            logits = next_token_logits(self.backbone, final[0][count + 1 :], sum(self._answers, []))
            numbers.append(_log_odds(pool_spellings(logits, self._answers).numpy()))
        return kept.astype(np.float16).tobytes() + np.hstack(numbers).astype(np.float32).tobytes()

    def _unpack(self, passage: Passage, value: bytes) -> Heard:
        states = np.frombuffer(value, np.float16, 2 * self.backbone.config.hidden_size)
        numbers = np.frombuffer(value, np.float32, offset=states.nbytes).astype(float)
        support, log_odds = np.split(numbers, [len(numbers) - len(passage.asked)])
        return Heard(log_odds, states.reshape(2, -1), support.reshape(len(passage.sentences), -1))
