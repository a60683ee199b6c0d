"""Read posts for the rule `branches`: in passages, with an encoder and a language model, or with less."""

import textwrap
import time
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from tefspan.engine.backbone import announce, seconds_for
from tefspan.engine.backend import LOG, Backend, is_heard
from tefspan.engine.labels import Local
from tefspan.errors import InputError, counted
from tefspan.learn.embeddings import Encoder
from tefspan.learn.head import Array
from tefspan.posts.branches import ANSWERS, Heard, Passage, Tree, Wording, ask_apart
from tefspan.tef.fusion import information_gain
from tefspan.tef.judge import check_mass
from tefspan.tef.splitting import split

PASSAGE = 4000  # bytes at most: about 900 tokens of English
SHORTLIST = 8  # options that get a branch, where a post takes one of more
NOTHING = ("N/A",)  # a text of which no label is true
_SENTENCE = 1000  # bytes at most
_TIMED = 64  # posts, from which the time for all is estimated


class Post(NamedTuple):
    wording: Wording
    sentences: Sequence[str]

    @property
    def text(self) -> str:
        return " ".join(self.sentences)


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
