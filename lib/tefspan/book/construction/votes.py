"""Three rounds of annotation, from people's votes in a table or from a model's."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Protocol

import numpy as np
import pandas as pd

from tefspan.book.construction.taxonomy import ORIENTATIONS, ROUNDS, choices
from tefspan.engine.backend import Backend
from tefspan.errors import InputError, unknown
from tefspan.files.reading import read_table
from tefspan.files.table import TableSource
from tefspan.statistics import alpha
from tefspan.tef.corrections import remove_lean
from tefspan.tef.dimension import Dimension, language_of
from tefspan.tef.fusion import fuse
from tefspan.tef.judge import Judge, judge_all, leans
from tefspan.tef.prompts import OUR_STYLES
from tefspan.tef.splitting import split, tidy

Case = tuple[str, str, Dimension]  # a post's id, its text, and the round's question for it


class Annotators(Protocol):
    def __call__(self, level: str, cases: Sequence[Case], arbitrating: bool) -> list[list[str]]:
        """Each case's votes: the annotators', or the arbiters'."""

    def kind(self, post: str) -> str:
        """Who labelled a post: `people` or `model`."""


def majority(votes: Sequence[str]) -> str | None:
    """The label with more than half of the votes, if there is one."""
    return next((label for label, count in Counter(votes).items() if 2 * count > len(votes)), None)


def settle(votes: Sequence[str], arbiters: Sequence[str] = ()) -> tuple[str | None, str]:
    """The label, if any, and how it came about. Arbiters may choose only what an annotator chose."""
    if len(votes) < 3:
        return None, "awaiting votes"
    if label := majority(votes):
        return label, "accepted"
    if not arbiters:
        return None, "awaiting arbitration"
    return (label, "arbitrated") if (label := majority(arbiters)) in votes else (None, "discarded")


def agreement(votes: Sequence[Sequence[str]]) -> tuple[float, float]:
    """The share of pairs of votes on an item that agree, and Krippendorff's alpha. NaN where undefined."""
    same = [first == second for item in votes for first, second in combinations(item, 2)]
    if not same:
        return np.nan, np.nan
    return float(np.mean(same)), alpha(pd.DataFrame(map(list, votes)))


def annotate(posts: pd.DataFrame, annotators: Annotators) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The posts that pass all three rounds, with their labels; and a row for each post in each round."""
    texts, log = dict(zip(posts.id, posts.text, strict=True)), []
    paths: dict[str, list[str]] = {key: [] for key in texts}
    for level in ROUNDS:
        cases = [
            (key, texts[key], choices(level, path, language_of(texts[key]))) for key, path in paths.items()
        ]
        votes = dict(zip(paths, annotators(level, cases, False), strict=True))
        disputed = [case for case in cases if settle(votes[case[0]])[1] == "awaiting arbitration"]
        rulings = dict(zip((case[0] for case in disputed), annotators(level, disputed, True), strict=True))
        for key, _, question in cases:
            label, outcome = settle(votes[key], rulings.get(key, []))
            if label in question.labels:
                paths[key].append(str(label))
            else:
                outcome = "discarded" if label else outcome  # it contradicts the round before
                del paths[key]
            log.append((key, level, votes[key], outcome))
    kept = posts[posts.id.isin(paths)]
    labels: dict[str, Any] = {level: [paths[key][i] for key in kept.id] for i, level in enumerate(ROUNDS)}
    labels["labelled_by"] = [annotators.kind(key) for key in kept.id]
    return kept.assign(**labels), pd.DataFrame(log, columns=["id", "round", "votes", "outcome"])


class TableVotes:
    """A row for each vote: `id`, `round`, `annotator`, `label`, and optionally `role` and `labelled_by`."""

    def __init__(self, source: TableSource, ids: Sequence[str]) -> None:
        table = read_table(source, ["id", "round", "annotator", "label"])

        def cells(name: str, default: str) -> pd.Series:
            return table.optional(name).str.strip().replace("", default)

        def spelt(kind: str, cell: str, known: Sequence[str], row: object) -> str:
            for name in known:
                if name.casefold() == cell.casefold():
                    return name
            raise unknown(kind, cell, known, table.where(row))

        self._votes: dict[tuple[str, str, bool], dict[str, str]] = {}
        self._by_model: set[str] = set()
        keys, levels, names, labels = (
            table.required(n).str.strip() for n in ("id", "round", "annotator", "label")
        )
        extras, posts = (cells("role", "annotator"), cells("labelled_by", "people")), set(ids)
        for row, key, level, name, label, role, by in zip(
            table.rows, keys, levels, names, labels, *extras, strict=True
        ):
            if key not in posts:
                raise unknown("post", key, ids, table.where(row))
            if not label:  # not voted on yet
                continue
            level = spelt("round", level, ROUNDS, row)
            arbiter = spelt("role", role, ["annotator", "arbiter"], row) == "arbiter"
            votes = self._votes.setdefault((key, level, arbiter), {})
            if name in votes:
                raise InputError(f"{table.where(row)}: {name!r} has already voted on the {level} of {key!r}.")
            votes[name] = spelt(level, label, [getattr(each, level) for each in ORIENTATIONS.values()], row)
            if spelt("labelled_by", by, ["people", "model"], row) == "model":
                self._by_model.add(key)

    def __call__(self, level: str, cases: Sequence[Case], arbitrating: bool) -> list[list[str]]:
        return [list(self._votes.get((key, level, arbitrating), {}).values()) for key, _, _ in cases]

    def kind(self, post: str) -> str:
        return "model" if post in self._by_model else "people"


@dataclass(frozen=True)
class ModelVotes:
    """Three annotators, one for each prompt style, read the whole post. The arbiter reads it by TEF."""

    backend: Backend

    def __call__(self, level: str, cases: Sequence[Case], arbitrating: bool) -> list[list[str]]:
        votes: list[list[str]] = [[] for _ in cases]
        pieces = [split(text) if arbitrating else [tidy(text)] for _, text, _ in cases]
        for style in OUR_STYLES[:1] if arbitrating else OUR_STYLES:
            judges = [Judge(self.backend, question, style) for _, _, question in cases]
            judged = judge_all(list(zip(judges, pieces, strict=True)))
            for given, judge, p, lean in zip(votes, judges, judged, leans(judges), strict=True):
                if len(p) and np.isfinite(p).all():
                    given.append(list(judge.dimension.labels)[fuse(remove_lean(p, lean)).label])
        return votes

    def kind(self, post: str) -> str:
        return "model"
