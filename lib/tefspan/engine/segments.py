"""Segments of tokens, and how they are laid side by side in one row under one mask."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Segment:
    """A run of tokens, the earlier segments that it may see, and its first position.

    `sees` is complete and in order: it also lists whatever its own members see.
    """

    tokens: tuple[int, ...]
    sees: tuple[Segment, ...] = ()
    start: int = 0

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

    def then(self, tokens: Sequence[int], start: int | None = None) -> Segment:
        """A segment that sees this one and all that it sees, and by default follows straight on."""
        return Segment(tuple(tokens), self.path, self.end if start is None else start)


Request = Sequence[Segment]
"""The segments of one item whose last hidden states are wanted."""


def share_prefixes(prompts: Sequence[tuple[int, ...]]) -> list[Segment]:
    """Turn token sequences into a tree in which a common prefix stands once; return each one's leaf."""
    leaves: dict[tuple[int, ...], Segment] = {}
    root = Segment(())
    pending = [(root, sorted(set(prompts)))]
    while pending:
        parent, below = pending.pop()
        branches: dict[int, list[tuple[int, ...]]] = {}
        for prompt in below:
            if len(prompt) == parent.end:
                leaves[prompt] = parent
            else:
                branches.setdefault(prompt[parent.end], []).append(prompt)
        for branch in branches.values():
            first, last, end = branch[0], branch[-1], parent.end
            while end < len(first) and first[end] == last[end]:  # sorted, so these two bound the rest
                end += 1
            tokens = first[parent.end : end]
            pending.append((Segment(tokens) if parent is root else parent.then(tokens), branch))
    return [leaves[prompt] for prompt in prompts]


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

    @property
    def tokens(self) -> list[int]:
        return [token for segment in self.fresh for token in segment.tokens]

    @property
    def positions(self) -> list[int]:
        return [position for segment in self.fresh for position in range(segment.start, segment.end)]

    @property
    def read_at(self) -> list[int]:
        """The index, among the fresh tokens, of the last token of each requested segment."""
        rows = spans(self.fresh)
        return [rows[segment].stop - 1 for request in self.requests for segment in request]

    def visible(self) -> NDArray[np.bool_]:
        """(fresh tokens, carried + fresh tokens): whether the row's token may attend to the column's."""
        rows, columns = spans(self.fresh), spans(self.carried + self.fresh)
        last = self.fresh[-1]
        mask = np.zeros((rows[last].stop, columns[last].stop), dtype=bool)
        for segment, row in rows.items():
            for earlier in segment.sees:
                mask[row, columns[earlier]] = True
            mask[row, columns[segment]] = np.tri(len(segment.tokens), dtype=bool)
        return mask


def spans(segments: Sequence[Segment]) -> dict[Segment, slice]:
    """Where each segment lies when they stand end to end."""
    ends = np.cumsum([len(segment.tokens) for segment in segments]).tolist()
    return {s: slice(end - len(s.tokens), end) for s, end in zip(segments, ends, strict=True)}


def make_packs(requests: Sequence[Request], size: int, carry: bool) -> Iterator[Pack]:
    """Fill packs of about `size` fresh tokens, in order. A request is never split.

    With `carry`, a segment that the previous pack held is not read again. Without it, a pack may
    grow to twice `size` to keep together requests that share a stem. Put such requests next to each other.
    """
    held: dict[Segment, None] = {}
    first = 0
    while first < len(requests):
        fresh: dict[Segment, None] = {}
        stop, length = first, 0
        while stop < len(requests):
            request = requests[stop]
            # Only keys and values are carried, so a segment whose state is wanted is always read.
            new = [s for s in _needed([request]) if s not in fresh and (s not in held or s in request)]
            length += sum(len(segment.tokens) for segment in new)
            # Where nothing is carried, a longer pack is cheaper than reading its stem a second time.
            if fresh and length > (2 * size if not carry and request[0].path[0] in fresh else size):
                break
            fresh.update(dict.fromkeys(new))
            stop += 1
        needed = _needed(requests[first:stop])
        yield Pack(requests[first:stop], tuple(fresh), tuple(s for s in needed if s not in fresh))
        held, first = (needed if carry else {}), stop


def _needed(requests: Sequence[Request]) -> dict[Segment, None]:
    return dict.fromkeys(s for request in requests for segment in request for s in segment.path)
