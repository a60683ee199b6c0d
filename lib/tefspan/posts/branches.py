"""Read posts for the rule `branches`: an encoder embeds each, and a language model gives each label a branch.

    question -- passage -+- the question again                    (its state goes to the head)
                         +- is label A's description true of it?
                         +- is label B's?

No label sees another, and none is answered by its name. So neither their order nor their names can matter.
"""

import textwrap
import time
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, chain, groupby, islice, pairwise
from typing import NamedTuple
from unicodedata import east_asian_width

import numpy as np
import torch
from scipy.special import softmax
from sklearn.preprocessing import normalize

from tefspan.engine.backbone import FINAL, announce, seconds_for
from tefspan.engine.backend import LOG, Backend, Prompt, is_heard
from tefspan.engine.cache import WINDOW, recall, through_cache
from tefspan.engine.labels import Local, answer_tokens, encode, next_token_logits, pool_spellings
from tefspan.engine.segments import Pack, Request, Segment, Tokens
from tefspan.errors import InputError, counted
from tefspan.learn.embeddings import Encoder
from tefspan.learn.head import Array
from tefspan.storage import digest
from tefspan.tef.dimension import Dimension
from tefspan.tef.fusion import information_gain
from tefspan.tef.judge import check_mass
from tefspan.tef.splitting import split

ANSWERS = ("yes", "no")
STATE_DEPTH = 5 / 6  # layer 20 of 24: the last ones serve the next word, and say less about the passage
EVIDENCE_DEPTH = 1 / 2
PASSAGE = 4000  # bytes at most: about 900 tokens of English
SHORTLIST = 8  # options that get a branch, where a post takes one of more
NOTHING = ("N/A",)  # a text of which no label is true
_SENTENCE = 1000  # bytes at most
_TIMED = 64  # posts, from which the time for all is estimated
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


class Post(NamedTuple):
    wording: Wording
    sentences: Sequence[str]

    @property
    def text(self) -> str:
        return " ".join(self.sentences)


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


class Reading(NamedTuple):
    """Of one post: what the encoder made of it, and what the language model did."""

    post: Post
    embedding: Array | None
    likeness: Array  # (options,): the post's to each description
    nearness: Array  # (sentences, options): each sentence's
    heard: Heard = Heard(np.zeros(0))

    @property
    def has_failed(self) -> bool:
        return bool(np.isnan(self.heard.log_odds).any())


class Reader:
    """A language model, an encoder, or both. With `multiple`, a post may have any number of labels."""

    def __init__(
        self, backend: Backend | None, encoder: Encoder | None, multiple: bool, progress: bool
    ) -> None:
        self.backend = backend
        self.encoder = encoder
        self._tree = Tree(backend) if isinstance(backend, Local) else None
        self._multiple = multiple
        self._progress = progress

    @property
    def candidates(self) -> list[str]:
        """The ways in which it can read, quickest first. Each reads all that those before it need."""
        able = {"words": True, "embeddings": self.encoder, "states": self._tree, "branches": self.backend}
        return [name for name, reader in able.items() if reader]

    def check(self, wording: Wording) -> None:
        """Try one branch. A model that will not say yes or no is warned of, and a server that cannot stops."""
        if self._tree and self._tree.room(wording) < _SENTENCE:
            raise InputError(f"The codebook leaves {self._tree.backbone.name} too little room for a post.")
        if self.backend:
            answers = self._tree.answers if self._tree else ANSWERS
            check_mass(self.backend, [wording.prompt(wording.descriptions[0], 0)], answers)

    def shortlists(self, wording: Wording) -> bool:
        return bool(self.encoder) and not self._multiple and len(wording.branches) > SHORTLIST

    def prompt(self, post: Post) -> str:
        """The first branch, from which the others differ only in their description."""
        return self.backend.render(post.wording.prompt(post.text, 0)) if self.backend else ""

    def read(self, posts: Sequence[Post], candidate: str) -> Iterator[Reading]:
        """In order. Put posts with one wording next to each other, so that they share its tokens."""
        if candidate in ("words", "embeddings") or not posts:
            yield from self._embed(posts, self._progress)
            return
        passages = self._passages(posts)
        with_branches = candidate == "branches"
        self._announce(passages, with_branches)
        nothing = self._of_nothing(posts) if self._multiple and with_branches else {}
        heard = self._hear(list(chain.from_iterable(passages)), with_branches)
        for reading, own in zip(self._embed(posts), passages, strict=True):
            parts = list(islice(heard, len(own)))
            log_odds = _fuse(own[0], parts, nothing.get(own[0].wording)) if with_branches else np.zeros(0)
            yield reading._replace(heard=_joined(own, parts, log_odds))

    def minutes(self, posts: Sequence[Post]) -> dict[str, float]:
        """For each candidate, to read all the posts afresh. A server's speed cannot be tried without paying."""
        some = posts[:: 1 + len(posts) // _TIMED]
        started = time.perf_counter()
        list(self._embed(some, use_cache=False))
        seconds = dict.fromkeys(self.candidates, time.perf_counter() - started)
        if self._tree:
            passages = self._passages(some)
            for candidate in ("states", "branches"):
                tokens = self._tree.tokens(passages, candidate == "branches")
                seconds[candidate] += seconds_for(self._tree.backbone, tokens)
        elif self.backend:
            seconds["branches"] = np.nan
        return {candidate: each * len(posts) / len(some) / 60 for candidate, each in seconds.items()}

    def _announce(self, passages: Sequence[list[Passage]], with_branches: bool) -> None:
        job = f"Reading {counted(len(passages), 'text')}"
        if self._tree:
            some = passages[:: 1 + len(passages) // _TIMED]
            tokens = self._tree.tokens(some, with_branches) * len(passages) / len(some)
            self._tree.backbone.expect(tokens)
            if is_heard():
                announce(job, self._tree.backbone, tokens)
        else:
            requests = sum(len(each.asked) for each in chain.from_iterable(passages))
            LOG.info(f"{job} on the server: at most {counted(requests, 'request')}.")

    def _embed(
        self, posts: Sequence[Post], progress: bool = False, use_cache: bool = True
    ) -> Iterator[Reading]:
        if not self.encoder:
            for post in posts:
                nothing = np.zeros((len(post.sentences), len(post.wording.branches)))
                yield Reading(post, None, nothing[0], nothing)
            return
        descriptions = sorted({text for post in posts for text in post.wording.descriptions})
        vector_of = dict(zip(descriptions, self.encoder.embed(descriptions), strict=True))
        texts = [text for post in posts for text in (post.text, *post.sentences)]
        embedded = self.encoder.embed(texts, progress, use_cache)
        for post in posts:
            own = list(islice(embedded, 1 + len(post.sentences)))
            vectors = np.array([vector_of[text] for text in post.wording.descriptions], dtype=float)
            cosines = np.array(own) @ vectors.T
            # A description that resembles the others would win too often, so that resemblance is taken away.
            yield Reading(post, own[0], cosines[0] - vectors @ vectors.mean(axis=0), cosines[1:])

    def _passages(self, posts: Sequence[Post]) -> list[list[Passage]]:
        """Each post's. The embeddings that make a shortlist are not kept: the cache gives them back."""
        asked = [tuple(range(len(posts[0].wording.branches)))] * len(posts)
        if self.shortlists(posts[0].wording):
            ranks = (np.argsort(-each.likeness, kind="stable") for each in self._embed(posts, self._progress))
            asked = [tuple(sorted(ranked[:SHORTLIST].tolist())) for ranked in ranks]
        passages = []
        for (wording, sentences), own in zip(posts, asked, strict=True):
            room = self._tree.room(wording) if self._tree else PASSAGE  # in tokens, none under a byte
            runs = in_passages(sentences, max(_SENTENCE, min(PASSAGE, room)))
            passages.append([Passage(wording, run, own) for run in runs])
        return passages

    def _hear(self, passages: Sequence[Passage], with_branches: bool = True) -> Iterator[Heard]:
        if self._tree:
            return self._tree.hear(passages, with_branches, self._progress)
        assert self.backend
        return ask_apart(self.backend, passages, self._progress)

    def _of_nothing(self, posts: Sequence[Post]) -> dict[Wording, Array]:
        """What each branch says of a text with no content: the level above which a label may be true."""
        wordings = list(dict.fromkeys(post.wording for post in posts))
        heard = self._hear([Passage(each, NOTHING, tuple(range(len(each.branches)))) for each in wordings])
        return {wording: np.nan_to_num(each.log_odds) for wording, each in zip(wordings, heard, strict=True)}


def sentences_of(text: str, language: str) -> list[str]:
    """All of the text. A sentence that runs on and on is cut, so that any passage can hold it."""
    sentences = []
    for sentence in split(text, "sentencex", language):
        width = _SENTENCE * len(sentence) // len(sentence.encode())
        sentences += [sentence] if len(sentence) <= width else textwrap.wrap(sentence, width)
    return sentences


def in_passages(sentences: Sequence[str], limit: int) -> list[tuple[str, ...]]:
    """Runs of sentences of about equal size, each within `limit` bytes unless one sentence is longer."""
    sizes = [len(sentence.encode()) + 1 for sentence in sentences]
    target = sum(sizes) / np.ceil(sum(sizes) / limit)
    passages: list[list[str]] = [[]]
    filled = 0
    for sentence, size in zip(sentences, sizes, strict=True):
        if filled and (filled >= target or filled + size > limit):
            passages.append([])
            filled = 0
        passages[-1].append(sentence)
        filled += size
    return list(map(tuple, passages))


def _joined(passages: list[Passage], heard: list[Heard], log_odds: Array) -> Heard:
    """What was heard of a whole post."""
    if heard[0].states is None:
        return Heard(log_odds, flag=max(each.flag for each in heard))
    sizes = [sum(map(len, passage.sentences)) for passage in passages]
    states = np.average(np.array([each.states for each in heard], np.float32), axis=0, weights=sizes)
    return Heard(log_odds, states, np.vstack([np.asarray(each.support) for each in heard]))


def _fuse(passage: Passage, heard: list[Heard], nothing: Array | None) -> Array:
    """A post's log-odds from its passages'. Against `nothing`, a label is true of it if of any passage."""
    found = np.array([each.log_odds for each in heard])
    asked = fuse_passages(found) if nothing is None else found.max(axis=0) - nothing
    log_odds = np.full(len(passage.wording.branches), asked.mean())  # an option off the shortlist is middling
    log_odds[list(passage.asked)] = asked
    return log_odds


def fuse_passages(log_odds: Array) -> Array:
    """(passages, options) -> (options,): their mean under TEF's weights, so that a sure passage counts most.

    TEF's own sum would grow with a post's length, and so would any lean in it.
    """
    weights = information_gain(softmax(log_odds, axis=1)) + 1e-9
    return np.average(log_odds, axis=0, weights=weights)
