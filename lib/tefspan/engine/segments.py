"""Segments of tokens, and how they are laid side by side in one row under one mask."""

from __future__ import annotations

from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from os.path import commonprefix

import numpy as np
from numpy.typing import NDArray

Tokens = tuple[int, ...]
_MANY = 8  # prompts, from which a run of tokens that they share counts as common


@dataclass(frozen=True, eq=False)
class Segment:
    """A run of tokens, the earlier segments that it may see, and its first position.

    `sees` is complete and in order: it also lists whatever its own members see.
    `is_common` marks one that many texts see. Rounding it would move them all one way, so int8 reads it finely.
    A segment's state is that of its last token; or with `is_pooled`, the mean over its tokens.
    """

    tokens: Tokens
    sees: tuple[Segment, ...] = ()
    start: int = 0
    is_common: bool = False
    is_pooled: bool = False

    @property
    def end(self) -> int:
        return self.start + len(self.tokens)

    @property
    def path(self) -> tuple[Segment, ...]:
        return (*self.sees, self)

    @property
    def is_chain(self) -> bool:
        """Whether its path is an ordinary causal prompt, which needs no custom mask."""
        return all(len(segment.sees) == i for i, segment in enumerate(self.path))

    def then(self, tokens: Sequence[int], start: int | None = None, is_pooled: bool = False) -> Segment:
        """A segment that sees this one and all that it sees, and by default follows straight on."""
        return Segment(tuple(tokens), self.path, self.end if start is None else start, is_pooled=is_pooled)


Request = Sequence[Segment]
"""The segments of one item whose hidden states are wanted."""


def share_prefixes(prompts: Sequence[Tokens]) -> list[Segment]:
    """Turn token sequences into a tree in which a common prefix stands once; return each one's leaf."""
    leaves: dict[Tokens, Segment] = {}
    root = Segment(())
    pending = [(root, sorted(set(prompts)))]
    while pending:
        parent, below = pending.pop()
        by_next_token: dict[int, list[Tokens]] = {}
        start = parent.end
        for prompt in below:
            if len(prompt) == start:
                leaves[prompt] = parent
            else:
                by_next_token.setdefault(prompt[start], []).append(prompt)
        sees = () if parent is root else parent.path
        many = 2 if parent is root else _MANY
        for branch in by_next_token.values():
            child = Segment(_common_run(branch, start), sees, start, is_common=len(branch) >= many)
            if len(branch) == 1:
                leaves[branch[0]] = child
            else:
                pending.append((child, branch))
    return [leaves[prompt] for prompt in prompts]


def _common_run(prompts: Sequence[Tokens], start: int) -> Tokens:
    """The tokens from `start` on that sorted prompts all share. The first and the last bound the rest."""
    first = prompts[0][start:]
    return first if len(prompts) == 1 else tuple(commonprefix([first, prompts[-1][start:]]))


@dataclass(frozen=True)
class Pack:
    """One forward pass: `fresh` segments are read, and `carried` ones lend their keys and values."""

    requests: Sequence[Request]
    fresh: tuple[Segment, ...]
    carried: tuple[Segment, ...] = ()

    @classmethod
    def of(cls, *requests: Request) -> Pack:
        """A pack that holds everything that the requests see."""
        return cls(requests, tuple(_needed(requests)))

    @cached_property
    def tokens(self) -> list[int]:
        return list(chain.from_iterable(segment.tokens for segment in self.fresh))

    @property
    def positions(self) -> list[int]:
        return list(chain.from_iterable(range(segment.start, segment.end) for segment in self.fresh))

    @cached_property
    def rows(self) -> dict[Segment, slice]:
        return spans(self.fresh)

    @property
    def common_rows(self) -> list[int]:
        """The fresh tokens that lie in common segments."""
        places = [place for segment, place in self.rows.items() if segment.is_common]
        return [row for place in places for row in range(place.start, place.stop)]

    @cached_property
    def read_at(self) -> list[int]:
        """The index, among the fresh tokens, of the last token of each requested segment."""
        return [self.rows[segment].stop - 1 for request in self.requests for segment in request]

    @cached_property
    def is_pooled(self) -> bool:
        return any(segment.is_pooled for segment in chain.from_iterable(self.requests))

    def read_rows(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The rows of which the requested states are the means, end to end; and where each state's start."""
        requested = chain.from_iterable(self.requests)
        counts = np.array([len(segment.tokens) if segment.is_pooled else 1 for segment in requested])
        starts = counts.cumsum() - counts
        first_rows = self.read_at - counts + 1
        within_segment = np.arange(counts.sum()) - starts.repeat(counts)
        return first_rows.repeat(counts) + within_segment, starts

    def visible(self) -> NDArray[np.bool_]:
        """(fresh tokens, carried + fresh tokens): whether the row's token may attend to the column's."""
        rows = self.rows
        columns = spans(self.carried + self.fresh)
        mask = np.zeros((_length(rows), _length(columns)), dtype=bool)
        for segment in self.fresh:
            # A token sees the whole of each earlier segment that its own segment sees,
            for earlier in segment.sees:
                mask[rows[segment], columns[earlier]] = True
            # and of its own segment, the tokens up to itself.
            causal = np.tri(len(segment.tokens), dtype=bool)
            mask[rows[segment], columns[segment]] = causal
        return mask


def spans(segments: Sequence[Segment]) -> dict[Segment, slice]:
    """Where each segment lies when they stand end to end."""
    places = {}
    start = 0
    for segment in segments:
        stop = start + len(segment.tokens)
        places[segment] = slice(start, stop)
        start = stop
    return places


def make_packs(requests: Sequence[Request], size: int, carry: bool) -> Iterator[Pack]:
    """Fill packs of about `size` fresh tokens, in order. A request is never split.

    With `carry`, a segment that the previous pack held is not read again. Without it, a pack may
    grow to twice `size` to keep together requests that share a stem. Put such requests next to each other.
    """
    members: list[Request] = []
    fresh: dict[Segment, None] = {}
    held: dict[Segment, None] = {}
    length = 0
    for request in requests:
        unread = _unread(request, fresh, held)
        # Where nothing is carried, a longer pack is cheaper than reading its stem a second time.
        shares_stem = request[0].path[0] in fresh
        limit = 2 * size if shares_stem and not carry else size
        if fresh and length + _length(unread) > limit:
            yield _pack(members, fresh)
            held = _needed(members) if carry else {}
            members = []
            fresh = {}
            length = 0
            unread = _unread(request, fresh, held)
        members.append(request)
        fresh.update(dict.fromkeys(unread))
        length += _length(unread)
    if members:
        yield _pack(members, fresh)


def _unread(request: Request, fresh: Container[Segment], held: Container[Segment]) -> list[Segment]:
    """What a request adds to a pack that has the `fresh` segments, and can borrow the `held` ones."""
    unread = []
    for segment in _needed([request]):
        # Only keys and values are carried, so a segment whose state is wanted is always read.
        borrowed = segment in held and segment not in request
        if segment not in fresh and not borrowed:
            unread.append(segment)
    return unread


def _pack(requests: Sequence[Request], fresh: Collection[Segment]) -> Pack:
    carried = [segment for segment in _needed(requests) if segment not in fresh]
    return Pack(requests, tuple(fresh), tuple(carried))


def _length(segments: Iterable[Segment]) -> int:
    return sum(len(segment.tokens) for segment in segments)


def _needed(requests: Sequence[Request]) -> dict[Segment, None]:
    """Every segment that the requests hold or see, once, and each after all that it sees."""
    paths = (segment.path for segment in chain.from_iterable(requests))
    return dict.fromkeys(chain.from_iterable(paths))
