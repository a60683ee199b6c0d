"""Read posts for the rule `branches`: in passages, with an encoder and a language model, or with less."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from tefspan.engine.backbone import announce, seconds_for
from tefspan.engine.backend import LOG, Backend, is_heard
from tefspan.engine.labels import Local
from tefspan.learn.embeddings import Encoder
from tefspan.learn.features import count_runs
from tefspan.learn.head import Array
from tefspan.posts.branches import ANSWERS, Heard, Passage, Tree, Wording, ask_apart
from tefspan.posts.deciding import LIKENESS_WEIGHT, Inputs
from tefspan.tef.fusion import information_gain
from tefspan.tef.judge import check_mass

PASSAGE = 4000  # bytes at most: about 900 tokens of English
SHORTLIST = 8  # options that get a branch, where a post takes one of more
NOTHING = ("N/A",)  # a text of which no label is true
_TEMPLATE = 300  # bytes allowed for a model's chat template
_TIMED = 64  # posts, from which the time for all is estimated


class Post(NamedTuple):
    wording: Wording
    sentences: Sequence[str]


@dataclass(frozen=True)
class Reading:
    """Of one post. A field is None where its reader took no part, or where `flag` says that it failed."""

    post: Post
    embedding: Array | None
    likeness: Array  # (options,): the post's to each description
    nearness: Array  # (sentences, options): each sentence's
    log_odds: Array | None = None  # (options,): the branches'
    states: Array | None = None  # (2, hidden)
    support: Array | None = None  # (sentences, options), from the language model's states
    flag: str = ""
    has_failed: bool = False

    def evidence(self) -> Array:
        """(sentences, options): how much more than the post's other sentences each speaks for each option.

        It pools three signs, none of which costs the language model a token: that the encoder puts the sentence
        nearer to this description than to the others, that it puts it near at all, and that the model does.
        """
        total = _standardised(_relative(self.nearness)) + _standardised(self.nearness) / 2
        if self.support is not None:
            sizes = np.array([len(each) for each in self.post.sentences])[:, None]
            by_model = _relative(self.support)
            total += 1.1 * _standardised(sizes * (by_model - by_model.mean(axis=0)))
        return total / 2


def _relative(scores: Array) -> Array:
    """Each option against the others. An option that has none stands alone."""
    return scores - scores.mean(axis=1, keepdims=True) * (scores.shape[1] > 1)


def _standardised(scores: Array) -> Array:
    return (scores - scores.mean(axis=0)) / (scores.std(axis=0) + 1e-9)


def inputs_of(readings: Sequence[Reading], candidate: str, multiple: bool) -> Inputs:
    """What the head would get if the posts had been read for `candidate`, or for more."""
    likeness = _relative(np.array([each.likeness for each in readings]))
    if candidate == "words":
        return Inputs(
            0 * likeness, {"words": count_runs([" ".join(each.post.sentences) for each in readings])}
        )
    log_odds = LIKENESS_WEIGHT * likeness
    if candidate == "branches":
        branches = np.array([each.log_odds for each in readings])
        log_odds += branches
        if multiple:  # a label must also stand out from the others, and the more so the more there are
            log_odds += _relative(branches) - np.log(max(1, branches.shape[1] - 1)) / 2
    blocks = {}
    if readings[0].embedding is not None:
        blocks["embedding"] = np.array([each.embedding for each in readings])
    if readings[0].states is not None and candidate != "embeddings":
        states = np.array([each.states for each in readings])
        blocks |= {"asked": states[:, 0], "mean": states[:, 1]}
    return Inputs(log_odds, blocks)


class Reader:
    """A language model, an encoder, or both."""

    def __init__(self, backend: Backend | None, encoder: Encoder | None, progress: bool = False) -> None:
        self.backend = backend
        self.encoder = encoder
        self._tree = Tree(backend) if isinstance(backend, Local) else None
        self._progress = progress

    @property
    def candidates(self) -> list[str]:
        """The ways in which it can read, cheapest first. Each but `words` includes those before it."""
        able = {"words": True, "embeddings": self.encoder, "states": self._tree, "branches": self.backend}
        return [name for name, reader in able.items() if reader]

    def check(self, wording: Wording) -> None:
        """Try one branch. A model that will not say yes or no is warned of, and a server that cannot stops."""
        if self.backend:
            answers = self._tree.answers if self._tree else ANSWERS
            check_mass(self.backend, [wording.prompt(wording.descriptions[0], 0)], answers)

    def read(self, posts: Sequence[Post], candidate: str, multiple: bool, job: str) -> Iterator[Reading]:
        """In order. Put posts with one wording next to each other, so that they share its tokens."""
        if not posts:
            return
        embedded = self._embed(posts)
        if candidate in ("words", "embeddings"):
            yield from embedded
            return
        readings = list(embedded)
        passages = [self._passages(reading, multiple) for reading in readings]
        self._announce(job, passages, candidate)
        nothing = self._of_nothing(posts) if multiple and candidate == "branches" else {}
        heard = self._hear(list(chain.from_iterable(passages)), candidate == "branches")
        for reading, own in zip(readings, passages, strict=True):
            parts = list(islice(heard, len(own)))
            yield _fuse(reading, own, parts, nothing.get(reading.post.wording))

    def seconds(self, posts: Sequence[Post], candidate: str, multiple: bool) -> float:
        """To read all the posts afresh. NaN for a server, whose speed cannot be tried without paying."""
        some = posts[:: 1 + len(posts) // _TIMED]
        scale = len(posts) / len(some)
        started = time.perf_counter()
        if candidate == "words":
            count_runs([" ".join(post.sentences) for post in some])
        readings = list(self._embed(some, use_cache=False))
        seconds = scale * (time.perf_counter() - started)
        if candidate in ("words", "embeddings"):
            return seconds
        if not self._tree:
            return np.nan
        passages = [each for reading in readings for each in self._passages(reading, multiple)]
        tokens = scale * self._tree.tokens(passages, candidate == "branches")
        return seconds + seconds_for(self._tree.backbone, tokens)

    def _announce(self, job: str, passages: Sequence[list[Passage]], candidate: str) -> None:
        if self._tree:
            some = passages[:: 1 + len(passages) // _TIMED]
            tokens = self._tree.tokens(list(chain.from_iterable(some)), candidate == "branches")
            tokens *= len(passages) / len(some)
            self._tree.backbone.expect(tokens)
            if is_heard():
                announce(job, self._tree.backbone, tokens)
        elif self.backend:
            requests = sum(len(each.asked) for each in chain.from_iterable(passages))
            LOG.info(f"{job} with {self.backend.identity['name']}: at most {requests:,} requests.")

    def _embed(self, posts: Sequence[Post], use_cache: bool = True) -> Iterator[Reading]:
        if not self.encoder:
            for post in posts:
                nothing = np.zeros((len(post.sentences), len(post.wording.branches)))
                yield Reading(post, None, nothing[0], nothing)
            return
        descriptions = sorted({text for post in posts for text in post.wording.descriptions})
        vector_of = dict(zip(descriptions, self.encoder.embed(descriptions), strict=True))
        texts = [text for post in posts for text in (" ".join(post.sentences), *post.sentences)]
        embedded = self.encoder.embed(texts, self._progress, use_cache)
        for post in posts:
            own = list(islice(embedded, 1 + len(post.sentences)))
            vectors = np.array([vector_of[text] for text in post.wording.descriptions], dtype=float)
            cosines = np.array(own) @ vectors.T
            # A description that resembles the others would win too often, so that resemblance is taken away.
            resemblance = vectors @ vectors.mean(axis=0) if len(vectors) > 1 else cosines[0]
            yield Reading(post, own[0], cosines[0] - resemblance, cosines[1:])

    def _passages(self, reading: Reading, multiple: bool) -> list[Passage]:
        wording, sentences = reading.post
        ranked = np.argsort(-reading.likeness, kind="stable")
        asked = ranked if multiple or not self.encoder else ranked[:SHORTLIST]
        limit = PASSAGE
        if self._tree:  # no token is shorter than a byte
            around = wording.before + wording.again + wording.fork + max(wording.branches, key=len)
            limit = min(limit, self._tree.backbone.max_length - len(around.encode()) - _TEMPLATE)
        groups = in_passages(sentences, max(limit, _TEMPLATE))
        return [Passage(wording, group, tuple(sorted(asked.tolist()))) for group in groups]

    def _hear(self, passages: Sequence[Passage], with_branches: bool = True) -> Iterator[Heard]:
        if self._tree:
            return self._tree.hear(passages, with_branches, self._progress)
        assert self.backend
        return ask_apart(self.backend, passages, self._progress)

    def _of_nothing(self, posts: Iterable[Post]) -> dict[Wording, Array]:
        """What each branch says of a text with no content: the level above which a label may be true."""
        wordings = list(dict.fromkeys(post.wording for post in posts))
        heard = self._hear([Passage(each, NOTHING, tuple(range(len(each.branches)))) for each in wordings])
        found = zip(wordings, heard, strict=True)
        return {wording: np.zeros(1) if each.log_odds is None else each.log_odds for wording, each in found}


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


def _fuse(reading: Reading, passages: list[Passage], heard: list[Heard], nothing: Array | None) -> Reading:
    """One reading from its passages'. With `nothing`, a label is true of a post if it is of any passage."""
    flag = "; ".join(sorted({each.flag for each in heard} - {""}))
    judged = [each.log_odds for each in heard if each.log_odds is not None]
    if not judged:
        return replace(reading, flag=flag, has_failed=True)

    log_odds = None
    if len({len(each) for each in judged}) == 1 and len(judged[0]):
        asked = fuse_passages(np.array(judged)) if nothing is None else np.max(judged, axis=0) - nothing
        log_odds = np.full(len(reading.likeness), asked.mean())  # an option off the shortlist is middling
        log_odds[list(passages[0].asked)] = asked

    states = support = None
    read = [(each, passage) for each, passage in zip(heard, passages, strict=True) if each.states is not None]
    if read:
        sizes = [sum(map(len, passage.sentences)) for _, passage in read]
        states = np.average(np.array([each.states for each, _ in read], np.float32), axis=0, weights=sizes)
    if len(read) == len(heard):
        support = np.vstack([each.support for each in heard])
    return replace(reading, log_odds=log_odds, states=states, support=support, flag=flag)


def fuse_passages(log_odds: Array) -> Array:
    """(passages, options) -> (options,): their mean under TEF's weights, so that a sure passage counts most.

    TEF's own sum would grow with a post's length, and so would any lean in it.
    """
    weights = information_gain(softmax(log_odds, axis=1)) + 1e-9
    return np.average(log_odds, axis=0, weights=weights)
