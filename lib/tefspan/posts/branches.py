"""Put a passage to a language model, with each label on a branch of its own.

    question -- passage -+- the question again                    (its state goes to the head)
                         +- is label A's description true of it?
                         +- is label B's?

No label sees another, and none is answered by its name. So neither their order nor their names can matter.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, chain, groupby, pairwise
from typing import NamedTuple
from unicodedata import east_asian_width

import numpy as np
import torch
from sklearn.preprocessing import normalize

from tefspan.engine.backbone import FINAL
from tefspan.engine.backend import Backend, Prompt
from tefspan.engine.cache import WINDOW, recall, through_cache
from tefspan.engine.labels import Local, answer_tokens, encode, next_token_logits, pool_spellings
from tefspan.engine.segments import Pack, Request, Segment, Tokens
from tefspan.learn.head import Array
from tefspan.storage import digest
from tefspan.tef.dimension import Dimension

ANSWERS = ("yes", "no")
STATE_DEPTH = 5 / 6  # layer 20 of 24: the last ones serve the next word, and say less about the passage
EVIDENCE_DEPTH = 1 / 2
_SUREST = 20.0  # log-odds

_WORDS = {
    "en": {
        "before": 'Read the text. {}\n\nText: "',
        "again": '"\n\n{}',
        "fork": '"\n\nIs this true of the text? "',
        "description": '{}"',
        "example": ' For example: "{}"',
        "exclude": " It does not cover: {}",
        "answer": " Answer yes or no.",
    },
    "zh": {
        "before": "请阅读文本。{}\n\n文本：“",
        "again": "”\n\n{}",
        "fork": "”\n\n这句话符合文本吗？“",
        "description": "{}”",
        "example": "例如：“{}”",
        "exclude": "不包括：{}",
        "answer": "请回答 yes 或 no。",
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
    before = words["before"].format(f"{dimension.question} {dimension.instructions}".strip())
    again = words["again"].format(dimension.question)
    return Wording(before, again, words["fork"], tuple(branches), "Answer:", descriptions)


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


class Heard(NamedTuple):
    """What a model made of a passage. A server gives only `log_odds`, which are NaN where `flag` says why."""

    log_odds: Array  # (asked,): of yes against no
    states: Array | None = None  # (2, hidden): after the repeated question, and the mean over the passage
    support: Array | None = None  # (sentences, options): how near each sentence lies to each description
    flag: str = ""


def ask_apart(backend: Backend, passages: Sequence[Passage], progress: bool = False) -> Iterator[Heard]:
    """Each branch as a prompt of its own, which is all that a server takes."""
    for start in range(0, len(passages), WINDOW):
        window = passages[start : start + WINDOW]
        prompts = [each.wording.prompt("".join(each.pieces), k) for each in window for k in each.asked]
        p, flags = backend.ask(prompts, ANSWERS, progress)
        for first, last in pairwise(accumulate((len(each.asked) for each in window), initial=0)):
            yield Heard(_log_odds(p[first:last]), flag=max(flags[first:last]))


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


class Tree:
    """Lays passages out for a model on this machine, which reads each once for all its branches."""

    def __init__(self, backbone: Local) -> None:
        self.backbone = backbone
        self.answers = ANSWERS if backbone.can_answer(ANSWERS) else ("y", "n")
        self._trunk = lru_cache(maxsize=WINDOW)(self._tokenise)
        self._opening, _, self._closing = backbone.render(Prompt("\0")).partition("\0")
        depth = len(backbone.layers)
        self._layers = [max(1, round(share * depth)) for share in (EVIDENCE_DEPTH, STATE_DEPTH)]

    def room(self, wording: Wording) -> int:
        """The tokens that are left for a passage."""
        trunk = self._trunk(wording)
        after = max(len(trunk.again), len(trunk.fork) + max(map(len, trunk.branches)))
        return self.backbone.max_length - trunk.stem.end - after

    def lay_out(self, passage: Passage) -> list[Segment]:
        """A segment for each sentence, then the repeated question, then the branches."""
        trunk = self._trunk(passage.wording)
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
        return [*sentences, last.then(trunk.again), *(fork.then(trunk.branches[k]) for k in passage.asked)]

    def tokens(self, posts: Sequence[Sequence[Passage]], with_branches: bool = True) -> float:
        """How many the model will read of these posts' passages. One that skips the last layers counts for less."""
        passages = list(chain.from_iterable(posts))
        if not with_branches:
            return STATE_DEPTH * self.tokens([[passage._replace(asked=()) for passage in passages]])
        anchors = [self._trunk(passage.wording).anchors for passage in passages]
        return len(Pack.of(*map(self.lay_out, passages), *anchors).tokens)

    def hear(
        self, passages: Sequence[Passage], with_branches: bool = True, progress: bool = False
    ) -> Iterator[Heard]:
        """In order. Put passages with one wording next to each other, so that they share its tokens."""

        def key(passage: Passage) -> str:
            return digest([self.backbone.fingerprint, self._opening, self._closing, self._layers, passage])

        def prepare(window: Sequence[Passage]) -> list[tuple[str, Passage]]:
            if not with_branches:  # an earlier reading with the branches holds the same states
                stored = recall(map(key, window))
                window = [each if key(each) in stored else each._replace(asked=()) for each in window]
            return [(key(passage), passage) for passage in window]

        for passage, value in through_cache(passages, prepare, self._read, progress, "post"):
            states = np.frombuffer(value, np.float16, 2 * self.backbone.config.hidden_size)
            numbers = np.frombuffer(value, np.float32, offset=states.nbytes).astype(float)
            support, log_odds = np.split(numbers, [len(numbers) - len(passage.asked)])
            yield Heard(log_odds, states.reshape(2, -1), support.reshape(len(passage.sentences), -1))

    def _tokenise(self, wording: Wording) -> Trunk:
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

    def _read(self, passages: Sequence[Passage]) -> Iterator[list[bytes]]:
        """Each passage's value for the cache: its two states, its sentences' support, and its log-odds."""
        runs = [list(run) for _, run in groupby(passages, lambda passage: passage.wording)]
        requests = []
        for run in runs:
            requests += [self._trunk(run[0].wording).anchors, *map(self.lay_out, run)]
        results = zip(requests, self._states(requests, any(each.asked for each in passages)), strict=True)
        for run in runs:
            _, (anchors, _, _) = next(results)
            for passage, (request, (middle, late, log_odds)) in zip(run, results, strict=False):
                count = len(passage.sentences)
                sizes = np.diff([request[0].path[0].end, *(each.end for each in request[:count])])
                mean = np.average(late[:count], axis=0, weights=sizes + 1e-6)
                states = np.stack([late[count], mean]).clip(-6e4, 6e4).astype(np.float16)
                support = normalize(middle[:count]) @ normalize(anchors).T
                numbers = np.append(support, log_odds[count + 1 :]).astype(np.float32)
                yield [states.tobytes() + numbers.tobytes()]

    @torch.no_grad()
    def _states(self, requests: Sequence[Request], to_the_end: bool) -> Iterator[tuple[Array, ...]]:
        """For each request's segments: their states after the two layers, and their log-odds of yes."""
        hidden = self.backbone.config.hidden_size
        spellings = answer_tokens(self.backbone, self.answers)
        for found in self.backbone.read(requests, [*self._layers, FINAL] if to_the_end else self._layers):
            states = torch.cat(found)
            logits = next_token_logits(self.backbone, states[:, -hidden:], [*spellings[0], *spellings[1]])
            log_odds = _log_odds(pool_spellings(logits, spellings).numpy())
            middle, late = np.hsplit(states[:, : 2 * hidden].cpu().numpy(), 2)
            if not (np.isfinite(late).all() and np.isfinite(log_odds).all()):
                raise self.backbone.overflow()
            for first, last in pairwise(accumulate(map(len, found), initial=0)):
                yield middle[first:last], late[first:last], log_odds[first:last]
