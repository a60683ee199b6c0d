"""Label posts by the rule `branches`: read the labelled ones, choose what is worth reading, and decide the rest."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score

from tefspan.engine.backend import LOG, Backend
from tefspan.errors import counted
from tefspan.learn.classifier import Classifier, Inputs, believe, choose
from tefspan.learn.embeddings import Encoder
from tefspan.learn.features import count_runs
from tefspan.learn.head import Array
from tefspan.posts.branches import word
from tefspan.posts.codebook import NOT_ADDRESSED
from tefspan.posts.method import BRANCHES, Labelling, Method
from tefspan.posts.reading import SHORTLIST, Post, Reader, Reading, relative
from tefspan.posts.table import Pair
from tefspan.statistics import FEWEST
from tefspan.tef.dimension import Dimension

LIKENESS_WEIGHT = 5.0  # log-odds, for each unit of cosine between a post and a description
SAMPLE = 100  # posts at least, labelled or not, on which the features are scaled
PILOT = 50  # posts, where none is labelled
# Reading less costs about a point of macro-F1. So it takes labels enough to judge by, and posts enough to repay it.
DROP_FROM_LABELS = 100
DROP_FROM_POSTS = 1000
_BATCH = 1000  # posts decided at a time, which keeps memory flat

_READ = {
    "branches": "We asked the model, for each label apart, whether its description is true of the post",
    "states": "We took the model's inner states after it had read the question and the post",
    "embeddings": "We prompted no model",
    "words": "We prompted no model, and counted each post's runs of two to five characters",
}


def inputs_of(readings: Sequence[Reading], candidate: str, multiple: bool) -> Inputs:
    """What `candidate` makes of posts that were read for it, or for a fuller one."""
    log_odds = LIKENESS_WEIGHT * relative(np.array([each.likeness for each in readings]))
    if candidate == "words":
        texts = [" ".join(each.post.sentences) for each in readings]
        return Inputs(np.zeros_like(log_odds), {"words": count_runs(texts)})
    if candidate == BRANCHES:
        branches = np.array([each.log_odds for each in readings])
        log_odds += branches
        if multiple:  # a label must also stand out from the others, and the more so the more there are
            log_odds += relative(branches) - np.log(max(1, branches.shape[1] - 1)) / 2
    blocks = {}
    if readings[0].embedding is not None:
        blocks["embedding"] = np.array([each.embedding for each in readings])
    if readings[0].states is not None and candidate != "embeddings":
        states = np.array([each.states for each in readings])
        blocks |= {"asked": states[:, 0], "mean": states[:, 1]}
    return Inputs(log_odds, blocks)


class Merits(NamedTuple):
    macro_f1: float  # in points, over the options that people gave
    log_loss: float  # the mean, of one decision


def merits(p: Array, gold: Array, multiple: bool) -> Merits:
    chosen = choose(p, multiple)
    f1 = [f1_score(gold[:, k], chosen[:, k]) for k in np.flatnonzero(gold.any(axis=0))]
    right = np.where(gold, p, 1 - p) if multiple else p[gold]
    return Merits(100 * float(np.mean(f1 or [0])), float(-np.log(right.clip(1e-6)).mean()))


def quickest_that_suffices(found: dict[str, Merits]) -> str:
    """The first candidate that comes near the best on both counts, or else the last."""
    best_f1 = max(each.macro_f1 for each in found.values())
    best_loss = min(each.log_loss for each in found.values())
    near = [
        name
        for name, own in found.items()
        if own.macro_f1 >= best_f1 - 2 and own.log_loss <= best_loss + 0.05
    ]
    return near[0] if near else list(found)[-1]


class Job:
    """The pairs of one dimension, and their sentences. It keeps each one's verdict, and none of its states."""

    def __init__(
        self,
        dimension: Dimension,
        pairs: Sequence[Pair],
        pieces: Sequence[list[str]],
        method: Method,
        open_model: Callable[[], Backend | None],
        encoder: Encoder | None,
        progress: bool,
    ) -> None:
        self._pairs = pairs
        self._open_reader = lambda: Reader(open_model(), encoder, dimension.multiple, progress)
        self._multiple = dimension.multiple
        # In the order of their descriptions, so that nothing depends on the codebook's, not even a tie.
        described = dimension.labels if dimension.multiple else dimension.options
        options = sorted(described, key=described.__getitem__)
        self._columns = {name: options.index(name) for name in described}
        self._labels = {name: self._columns[name] for name in dimension.labels}
        wording_of = cache(lambda each: word(each, options, method.prompt_language or each.language))
        self._posts = [Post(wording_of(pair.dimension), own) for pair, own in zip(pairs, pieces, strict=True)]

        names = [name if name in dimension.labels else NOT_ADDRESSED for name in options]
        self._gold = {}
        for i, pair in enumerate(pairs):
            if pair.gold in names or (pair.gold and dimension.multiple):
                self._gold[i] = np.isin(names, pair.gold.split("; ") if dimension.multiple else pair.gold)

        self._p = np.full((len(pairs), len(options)), np.nan)
        self._cells = [("", np.nan, "", "not in the pilot")] * len(pairs)
        self._strength: dict[int, Array] = {}
        self._candidate = BRANCHES

    def run(self, pilot: bool) -> Labelling:
        """A pilot judges only the labelled posts, and times every candidate."""
        reader = self._open_reader()
        self._candidate = reader.candidates[-1]
        reader.check(self._posts[0].wording)
        name = self._pairs[0].name
        others = [
            i for i in np.random.default_rng(0).permutation(len(self._posts)).tolist() if i not in self._gold
        ]
        may_drop = len(self._gold) >= DROP_FROM_LABELS and len(others) >= DROP_FROM_POSTS
        if pilot:
            others = [] if self._gold else others[:PILOT]
        extra = max(0, SAMPLE - len(self._gold)) if self._gold else 0
        found = dict(self._read(reader, [*self._gold, *others[:extra]]))
        sample = [i for i in [*self._gold, *others[:extra]] if not found[i].has_failed]
        known = [i for i in sample if i in self._gold]

        compares = len(known) >= FEWEST and (pilot or may_drop)
        tried = reader.candidates if compares else [self._candidate]
        classifiers = {each: self._teach([found[i] for i in sample], known, each) for each in tried if known}
        unseen = {each: classifier.held_out() for each, classifier in classifiers.items()}
        gold = np.array([self._gold[i] for i in known])
        contest = {each: merits(p, gold, self._multiple) for each, p in unseen.items() if compares}
        if contest and may_drop:
            self._candidate = quickest_that_suffices(contest)
        info = self._describe(reader, len(known), bool(contest) and may_drop)
        LOG.info(f"For {name}: {self._candidate}, since {info['why']}.")

        classifier = classifiers.get(self._candidate)
        self._decide(found, classifier, dict(zip(known, unseen.get(self._candidate, []), strict=True)))
        rest = self._read(reader, others[extra:])
        while batch := dict(islice(rest, _BATCH)):
            self._decide(batch, classifier, {})

        rows = {each: own._asdict() for each, own in contest.items()}
        for each, minutes in reader.minutes(self._posts).items() if pilot else []:
            rows.setdefault(each, {})["minutes"] = minutes
        info["pilot"] = [
            {"dimension": name, "candidate": each, **row, "chosen": each == self._candidate}
            for each, row in rows.items()
        ]
        verdicts = pd.DataFrame(self._cells, columns=["prediction", "confidence", "evidence", "flag"])
        verdicts = verdicts.assign(**{f"p_{label}": self._p[:, k] for label, k in self._labels.items()})
        return Labelling(verdicts, self._sentences, info)

    def _read(self, reader: Reader, rows: Sequence[int]) -> Iterator[tuple[int, Reading]]:
        rows = sorted(rows, key=lambda i: self._posts[i].wording)
        return zip(rows, reader.read([self._posts[i] for i in rows], self._candidate), strict=True)

    def _teach(self, sample: Sequence[Reading], known: Sequence[int], candidate: str) -> Classifier:
        gold = np.array([self._gold[i] for i in known])
        units = [" ".join(self._posts[i].sentences).casefold() for i in known]
        return Classifier(inputs_of(sample, candidate, self._multiple), gold, units, self._multiple)

    def _decide(
        self, batch: dict[int, Reading], classifier: Classifier | None, unseen: dict[int, Array]
    ) -> None:
        """A labelled post takes its `unseen` probabilities."""
        rows = [i for i, reading in batch.items() if not reading.has_failed]
        if rows:
            inputs = inputs_of([batch[i] for i in rows], self._candidate, self._multiple)
            self._p[rows] = classifier(inputs) if classifier else believe(inputs.log_odds, self._multiple)
        for i, reading in batch.items():
            self._p[i] = unseen.get(i, self._p[i])
            verdict = ("", np.nan, "") if reading.has_failed else self._verdict(i, reading)
            self._cells[i] = (*verdict, reading.flag)

    def _verdict(self, i: int, reading: Reading) -> tuple[str, float, str]:
        p = self._p[i]
        [chosen] = choose(p[None], self._multiple)
        confidence = np.where(chosen, p, 1 - p).prod() if self._multiple else p.max()
        given = {label: k for label, k in self._labels.items() if chosen[k]}
        if not given:
            return NOT_ADDRESSED, confidence, ""
        amounts = reading.evidence()[:, list(given.values())]
        self._strength[i] = amounts.max(axis=1)
        quoted = [reading.post.sentences[row] for row in amounts.argmax(axis=0)]
        is_known = amounts.any() or len(amounts) == 1  # a server with no encoder cannot tell sentences apart
        return "; ".join(given), confidence, " | ".join(quoted) if is_known else ""

    def _sentences(self, of: Sequence[int] | None) -> pd.DataFrame:
        """With None, each sentence is also read as if it were a post, and judged from the descriptions alone."""
        rows, alone = [], []
        for i, (pair, post) in enumerate(zip(self._pairs, self._posts, strict=True)):
            if (of is None or pair.post in of) and np.isfinite(self._p[i, 0]):
                strength = self._strength.get(i, np.zeros(len(post.sentences)))
                rows += [(pair.post, pair.name, *each) for each in zip(post.sentences, strength, strict=True)]
                alone += [Post(post.wording, [sentence]) for sentence in post.sentences]
        table = pd.DataFrame(rows, columns=["post", "dimension", "sentence", "evidence"])
        if of is not None or not rows:
            return table
        reader = self._open_reader()
        candidate = BRANCHES if self._candidate == BRANCHES or not reader.encoder else "embeddings"
        readings = reader.read(alone, candidate)
        log_odds = np.vstack([inputs_of([each], candidate, self._multiple).log_odds for each in readings])
        p = believe(log_odds, self._multiple)
        table.insert(3, "prompt", [_prompt(reader, post) for post in alone] if candidate == BRANCHES else "")
        return table.assign(**{f"p_{option}": p[:, k] for option, k in self._columns.items()})

    def _describe(self, reader: Reader, labelled: int, was_chosen: bool) -> dict[str, Any]:
        method = _READ[self._candidate]
        encoder = reader.encoder
        if self._candidate == BRANCHES and encoder and len(self._columns) > SHORTLIST and not self._multiple:
            method += f" (for the {SHORTLIST} labels whose descriptions lay nearest to it)"
        if encoder and self._candidate != "words":
            method += (
                f", and compared each post's embedding ({encoder.identity['name']}) with the descriptions'"
            )
        posts = counted(labelled, "labelled post")
        why = "it is the fullest reading, and there is no labelled post to learn from"
        if labelled:
            method += f". A ridge regression on these readings was fitted to {posts}, "
            method += "each of which was itself judged by a fit that had not seen it"
            why = f"it is the fullest reading, and {posts} can teach its head"
        if was_chosen:
            why = f"nothing quicker came near the best in cross-validation on {posts}"
        return {
            "rule": BRANCHES,
            "correction": "none",
            "reading": self._candidate,
            "why": why,
            "method": f"{method}.",
            "labelled": labelled,
            "prompt": _prompt(reader, Post(self._posts[0].wording, ["..."])),
        }


def _prompt(reader: Reader, post: Post) -> str:
    """The first branch, from which the others differ only in their description."""
    return reader.backend.render(post.wording.prompt(" ".join(post.sentences), 0)) if reader.backend else ""
