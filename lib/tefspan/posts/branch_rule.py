"""Label posts by the rule `branches`: read the labelled ones, choose what is worth reading, and decide the rest."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from tefspan.engine.backend import LOG
from tefspan.errors import counted
from tefspan.learn.head import Array
from tefspan.posts.branches import word
from tefspan.posts.codebook import NOT_ADDRESSED
from tefspan.posts.deciding import Head, Lesson, Merits, Scales, believe, choose, merits, suffices
from tefspan.posts.method import BRANCHES, Labelled, Method
from tefspan.posts.reading import SHORTLIST, Post, Reader, Reading, inputs_of
from tefspan.posts.table import Pair
from tefspan.statistics import FEWEST
from tefspan.tef.dimension import Dimension
from tefspan.tef.splitting import split

SAMPLE = 100  # posts at least, labelled or not, on which the features are scaled
# Reading less costs about a point of macro-F1. So it takes labels enough to judge by, and posts enough to repay it.
DROP_FROM_LABELS = 100
DROP_FROM_POSTS = 1000
_LONGEST_SENTENCE = 1000  # bytes
_BATCH = 1000  # posts decided at a time, which keeps memory flat

_READ = {
    "branches": "We asked the model, for each label apart, whether its description is true of the post",
    "states": "We took the model's inner states after it had read the question and the post",
    "embeddings": "We embedded each post",
    "words": "We counted each post's runs of two to five characters",
}


def sentences_of(text: str, method: Method) -> list[str]:
    """All of the text. A sentence that runs on and on is cut, so that any passage can hold it."""
    sentences = []
    for sentence in split(text, "sentencex", method.language or "en"):
        width = _LONGEST_SENTENCE * len(sentence) // len(sentence.encode())
        sentences += [sentence] if len(sentence) <= width else textwrap.wrap(sentence, width)
    return sentences


@dataclass(frozen=True)
class Task:
    """One dimension's posts. Its options are in the order of their descriptions, whatever the codebook's."""

    options: list[str]
    multiple: bool
    posts: list[Post]
    gold: dict[int, Array]  # by post: for each option, whether people gave it

    @classmethod
    def of(
        cls, dimension: Dimension, pairs: Sequence[Pair], pieces: Sequence[list[str]], method: Method
    ) -> "Task":
        described = dimension.labels if dimension.multiple else dimension.options
        options = sorted(described, key=described.__getitem__)
        names = [name if name in dimension.labels else NOT_ADDRESSED for name in options]
        wording_of = cache(lambda each: word(each, options, method.prompt_language or each.language))
        posts = [Post(wording_of(pair.dimension), pieces[pair.post]) for pair in pairs]
        gold = {}
        for i, pair in enumerate(pairs):
            given = pair.gold.split("; ") if dimension.multiple else [pair.gold]
            if pair.gold and (dimension.multiple or pair.gold in names):
                gold[i] = np.isin(names, given)
        return cls(names, dimension.multiple, posts, gold)


@dataclass(frozen=True)
class Taught:
    """One candidate's head, and for each labelled post the probabilities from a head that did not see it."""

    candidate: str
    scales: Scales
    head: Head
    held_out: dict[int, Array]

    def __call__(self, readings: Sequence[Reading]) -> Array:
        inputs = inputs_of(readings, self.candidate, self.head.multiple)
        return self.head(self.scales.features(inputs), self.scales.prior(inputs, len(self.held_out)))


def teach(task: Task, sample: dict[int, Reading], candidate: str) -> Taught:
    """`sample` holds the labelled posts first."""
    known = [i for i in sample if i in task.gold]
    scales = Scales(inputs_of(list(sample.values()), candidate, task.multiple), task.multiple)
    inputs = inputs_of([sample[i] for i in known], candidate, task.multiple)
    gold = np.array([task.gold[i] for i in known])
    units = np.array([" ".join(task.posts[i].sentences).casefold() for i in known], dtype=object)
    lesson = Lesson(scales.features(inputs), scales.prior(inputs, len(known)), gold, units, task.multiple)
    return Taught(candidate, scales, lesson.fit(), dict(zip(known, lesson.held_out(), strict=True)))


def label_by_branches(
    dimension: Dimension,
    pairs: Sequence[Pair],
    pieces: Sequence[list[str]],
    method: Method,
    reader: Reader,
    only: Sequence[int] | None = None,
) -> Labelled:
    """`pairs` are of one dimension, and `pieces` are by post. A pilot labels `only` some, and times them all."""
    task = Task.of(dimension, pairs, pieces, method)
    reader.check(task.posts[0].wording)
    name = pairs[0].name
    wanted = list(range(len(pairs)) if only is None else only)
    fullest = reader.candidates[-1]

    def read(rows: Sequence[int], candidate: str) -> Any:
        rows = sorted(rows, key=lambda i: task.posts[i].wording)
        posts = [task.posts[i] for i in rows]
        return zip(
            rows,
            reader.read(posts, candidate, task.multiple, f"Measuring {name} in {counted(len(rows), 'post')}"),
            strict=True,
        )

    others = [i for i in np.random.default_rng(0).permutation(wanted).tolist() if i not in task.gold]
    sampled = [*task.gold, *others[: max(0, SAMPLE - len(task.gold))]] if task.gold else []
    found = dict(read(sampled, fullest))
    sample = {i: found[i] for i in sampled if not found[i].has_failed}
    known = [i for i in sample if i in task.gold]
    may_drop = len(known) >= DROP_FROM_LABELS and len(others if only is None else pairs) >= DROP_FROM_POSTS
    compares = len(known) >= FEWEST and (may_drop or only is not None)
    tried = {}
    if known:
        tried = {each: teach(task, sample, each) for each in (reader.candidates if compares else [fullest])}
    contest = _contest(task, tried, may_drop) if compares else {}
    candidate = next((each for each, row in contest.items() if row["chosen"]), fullest)
    taught = tried.get(candidate)

    def probabilities(readings: Sequence[Reading]) -> Array:
        if taught:
            return taught(readings)
        return believe(inputs_of(readings, candidate, task.multiple).log_odds, task.multiple)

    sheet = _Sheet(task, list(dimension.labels))
    sheet.enter(list(found.items()), probabilities, taught.held_out if taught else {})
    rest = read([i for i in wanted if i not in found], candidate)
    while batch := list(islice(rest, _BATCH)):
        sheet.enter(batch, probabilities, {})

    info = _describe(task, reader, candidate, len(known), compares and may_drop)
    if only is not None:
        for each in reader.candidates:
            minutes = reader.seconds(task.posts, each, task.multiple) / 60
            contest[each] = contest.get(each, {"chosen": each == candidate}) | {"minutes": minutes}
    info["pilot"] = [{"dimension": name, "candidate": each} | row for each, row in contest.items()]
    LOG.info(f"For {name}: {candidate}, since {info['why']}.")
    return Labelled(sheet.verdicts(), partial(sheet.sentences, pairs, reader, candidate), info)


def _contest(task: Task, tried: dict[str, Taught], may_drop: bool) -> dict[str, dict[str, Any]]:
    """Each candidate's cross-validated merits, and which is chosen: the cheapest that suffices, or the fullest."""
    found = {}
    for candidate, taught in tried.items():
        gold = np.array([task.gold[i] for i in taught.held_out])
        found[candidate] = merits(np.array(list(taught.held_out.values())), gold, task.multiple)
    chosen = _chosen(found) if may_drop else list(found)[-1]
    return {each: own._asdict() | {"chosen": each == chosen} for each, own in found.items()}


def _chosen(found: dict[str, Merits]) -> str:
    sufficient = [each for each in found if suffices(found[each], list(found.values()))]
    return sufficient[0] if sufficient else list(found)[-1]


class _Sheet:
    """The posts' results as they come in. It keeps none of their states."""

    def __init__(self, task: Task, labels: list[str]) -> None:
        self._task = task
        self._labels = labels
        self._in_order = [
            task.options.index(each) for each in [*labels, NOT_ADDRESSED] if each in task.options
        ]
        self._p = np.full((len(task.posts), len(task.options)), np.nan)
        self._cells = [("", np.nan, "", "")] * len(task.posts)
        self._strength: dict[int, Array] = {}

    def enter(
        self, batch: Sequence[tuple[int, Reading]], probabilities: Any, held_out: dict[int, Array]
    ) -> None:
        for i, reading in batch:
            self._cells[i] = ("", np.nan, "", reading.flag)
        judged = {i: reading for i, reading in batch if not reading.has_failed}
        if not judged:
            return
        rows = list(judged)
        self._p[rows] = probabilities(list(judged.values()))
        for i, p in held_out.items():
            self._p[i] = p
        for i, chosen in zip(rows, choose(self._p[rows], self._task.multiple), strict=True):
            self._cells[i] = self._verdict(i, judged[i], chosen)

    def _verdict(self, i: int, reading: Reading, chosen: Array) -> tuple[str, float, str, str]:
        p = self._p[i]
        confidence = np.where(chosen, p, 1 - p).prod() if self._task.multiple else p.max()
        given = [k for k in self._in_order[: len(self._labels)] if chosen[k]]
        if not given:
            return NOT_ADDRESSED, confidence, "", reading.flag
        amounts = reading.evidence()[:, given]
        self._strength[i] = amounts.max(axis=1)
        sentences = reading.post.sentences
        quoted = (
            [sentences[row] for row in amounts.argmax(axis=0)] if amounts.any() or len(sentences) == 1 else []
        )
        prediction = "; ".join(self._task.options[k] for k in given)
        return prediction, confidence, " | ".join(quoted), reading.flag

    def verdicts(self) -> pd.DataFrame:
        cells = pd.DataFrame(self._cells, columns=["prediction", "confidence", "evidence", "flag"])
        p = self._p[:, self._in_order[: len(self._labels)]]
        return cells.join(pd.DataFrame(p, columns=self._labels).add_prefix("p_"))

    def sentences(
        self, pairs: Sequence[Pair], reader: Reader, candidate: str, of: Sequence[int] | None
    ) -> pd.DataFrame:
        """With None, each sentence is also read as if it were a post, and judged from the descriptions alone."""
        shown = None if of is None else set(of)
        rows, alone = [], []
        for i, (pair, post) in enumerate(zip(pairs, self._task.posts, strict=True)):
            if (shown is None or pair.post in shown) and np.isfinite(self._p[i, 0]):
                strength = self._strength.get(i, np.zeros(len(post.sentences)))
                rows += [(pair.post, pair.name, *each) for each in zip(post.sentences, strength, strict=True)]
                alone += [Post(post.wording, [sentence]) for sentence in post.sentences]
        table = pd.DataFrame(rows, columns=["post", "dimension", "sentence", "evidence"])
        if of is not None:
            return table
        candidate = BRANCHES if candidate == BRANCHES or not reader.encoder else "embeddings"
        multiple = self._task.multiple
        p = np.full((len(alone), len(self._task.options)), np.nan)
        for row, reading in enumerate(
            reader.read(alone, candidate, multiple, f"Judging {counted(len(alone), 'sentence')}")
        ):
            if not reading.has_failed:
                p[row] = believe(inputs_of([reading], candidate, multiple).log_odds, multiple)
        table.insert(3, "prompt", [_prompt(reader, post, candidate) for post in alone])
        headers = [f"p_{each}" for each in [*self._labels, "neutral"]][: len(self._in_order)]
        return table.join(pd.DataFrame(p[:, self._in_order], columns=headers))


def _prompt(reader: Reader, post: Post, candidate: str) -> str:
    """The first branch, of which the others differ only in their description."""
    if not reader.backend or candidate != BRANCHES:
        return ""
    return reader.backend.render(post.wording.prompt(" ".join(post.sentences), 0))


def _describe(task: Task, reader: Reader, candidate: str, labelled: int, was_chosen: bool) -> dict[str, Any]:
    method = _READ[candidate]
    if candidate == BRANCHES and reader.encoder and len(task.options) > SHORTLIST and not task.multiple:
        method += f" (for the {SHORTLIST} labels whose descriptions lay nearest to it)"
    if reader.encoder and candidate != "words":
        method += (
            f", and compared the post's embedding ({reader.encoder.identity['name']}) with each description's"
        )
    method += "."
    why = "there is no labelled post to learn from"
    if labelled:
        method += (
            f" A ridge regression on these readings was fitted to {labelled:,} labelled posts, "
            "each of which was itself judged by a fit that had not seen it."
        )
        why = f"it is the fullest reading, and {labelled:,} labelled posts teach its head"
    if was_chosen:
        why = f"nothing quicker came near the best in cross-validation on {labelled:,} labelled posts"
    example = Post(task.posts[0].wording, ["..."])
    return {
        "rule": BRANCHES,
        "correction": "none",
        "reading": candidate,
        "why": why,
        "method": method,
        "labelled": labelled,
        "prompt": _prompt(reader, example, reader.candidates[-1]),
    }
