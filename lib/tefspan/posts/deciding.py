"""Label posts by the rule `branches`: read the labelled ones, choose what is worth reading, and decide the rest."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tefspan.engine.backend import LOG, Backend
from tefspan.errors import counted
from tefspan.learn.classifier import Classifier, Inputs, believe, choose
from tefspan.learn.embeddings import Encoder
from tefspan.learn.features import count_runs
from tefspan.learn.head import Array
from tefspan.posts.branches import Wording, word
from tefspan.posts.codebook import NOT_ADDRESSED
from tefspan.posts.coders import indicators
from tefspan.posts.label_columns import BETWEEN
from tefspan.posts.reading import SHORTLIST, Post, Reader, Reading, sentences_of
from tefspan.posts.table import Task
from tefspan.posts.validation import CELLS, Labelling
from tefspan.statistics import FEWEST, f1_of_indicators
from tefspan.tef.dimension import Dimension

BRANCHES = "branches"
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
        return Inputs(np.zeros_like(log_odds), {"words": count_runs([each.post.text for each in readings])})
    if candidate == BRANCHES:
        branches = np.array([each.heard.log_odds for each in readings])
        log_odds += branches
        if multiple:  # a label must also stand out from the others, and the more so the more there are
            log_odds += relative(branches) - np.log(max(1, branches.shape[1] - 1)) / 2
    blocks = {}
    if readings[0].embedding is not None:
        blocks["embedding"] = np.array([each.embedding for each in readings])
    if readings[0].heard.states is not None and candidate != "embeddings":
        states = np.array([each.heard.states for each in readings])
        blocks |= {"asked": states[:, 0], "mean": states[:, 1]}
    return Inputs(log_odds, blocks)


def evidence_in(reading: Reading) -> Array:
    """(sentences, options): how much more than the post's other sentences each speaks for each option.

    It pools three signs, none of which costs the language model a pass: that the encoder puts the sentence
    nearer to this description than to the others, that it puts it near at all, and that the model does.
    """
    total = _standardised(relative(reading.nearness)) + _standardised(reading.nearness) / 2
    if reading.heard.support is not None:
        sizes = np.array([len(each) for each in reading.post.sentences])[:, None]
        by_model = relative(reading.heard.support)
        total += 1.1 * _standardised(sizes * (by_model - by_model.mean(axis=0)))
    return total / 2


def relative(scores: Array) -> Array:
    """(rows, options): each option against the others."""
    return scores - scores.mean(axis=1, keepdims=True)


def _standardised(scores: Array) -> Array:
    return (scores - scores.mean(axis=0)) / (scores.std(axis=0) + 1e-9)


class Merits(NamedTuple):
    macro_f1: float  # in points, over the options that people gave
    log_loss: float  # the mean, of one decision


def quickest_that_suffices(found: dict[str, Merits]) -> str:
    """The first candidate that is the best on both counts, or else the last. The states need only come near.

    They are seldom far behind the branches, while a reading without the model often looks near by luck.
    """
    best_f1 = max(each.macro_f1 for each in found.values())
    best_loss = min(each.log_loss for each in found.values())
    for name, own in found.items():
        slack = Merits(2, 0.15) if name == "states" else Merits(0, 0)
        if own.macro_f1 >= best_f1 - slack.macro_f1 and own.log_loss <= best_loss + slack.log_loss:
            return name
    return list(found)[-1]


class Decider:
    """Turns one candidate's readings into probabilities. `sample` begins with the posts that `gold` labels."""

    def __init__(
        self, candidate: str, sample: Mapping[int, Reading], gold: Mapping[int, Array], multiple: bool
    ) -> None:
        self._inputs = partial(inputs_of, candidate=candidate, multiple=multiple)
        self._multiple = multiple
        self._gold = np.array(list(gold.values()))
        self._classifier = None
        self._unseen = {}
        if gold:
            units = [sample[i].post.text.casefold() for i in gold]
            self._classifier = Classifier(self._inputs(list(sample.values())), self._gold, units, multiple)
            self._unseen = dict(zip(gold, self._classifier.held_out(), strict=True))

    def __call__(self, readings: Mapping[int, Reading]) -> dict[int, Array]:
        """For each post that could be read. A labelled one's come from a fit that had not seen it."""
        rows = [i for i, reading in readings.items() if not reading.has_failed]
        if not rows:
            return {}
        inputs = self._inputs([readings[i] for i in rows])
        p = self._classifier(inputs) if self._classifier else believe(inputs.log_odds, self._multiple)
        return {i: self._unseen.get(i, own) for i, own in zip(rows, p, strict=True)}

    def merits(self) -> Merits:
        p, gold = np.array(list(self._unseen.values())), self._gold
        f1 = f1_of_indicators(gold, choose(p, self._multiple))[gold.any(axis=0)]
        right = np.where(gold, p, 1 - p) if self._multiple else p[gold]
        return Merits(float(f1.mean()) if gold.any() else 0.0, float(-np.log(right.clip(1e-6)).mean()))


def label_by_branches(
    task: Task, backend: Backend | None, encoder: Encoder | None, pilot: bool, progress: bool
) -> Labelling:
    """A pilot judges only the labelled posts, and times every candidate."""
    multiple = task.dimension.multiple
    posts, gold = _lay_out(task)
    reader = Reader(backend, encoder, multiple, progress)
    wording = next(iter(posts.values())).wording
    reader.check(wording)

    def read(rows: Sequence[int], candidate: str) -> Iterator[tuple[int, Reading]]:
        rows = sorted(rows, key=lambda i: posts[i].wording)
        return zip(rows, reader.read([posts[i] for i in rows], candidate), strict=True)

    others = [i for i in np.random.default_rng(0).permutation(list(posts)).tolist() if i not in gold]
    may_drop = len(gold) >= DROP_FROM_LABELS and len(others) >= DROP_FROM_POSTS
    if pilot:
        others = [] if gold else others[:PILOT]
    extra = max(0, SAMPLE - len(gold)) if gold else 0
    candidate = reader.candidates[-1]
    first = dict(read([*gold, *others[:extra]], candidate))
    sample = {i: first[i] for i in [*gold, *others[:extra]] if not first[i].has_failed}
    gold = {i: gold[i] for i in gold if i in sample}

    compares = len(gold) >= FEWEST and (pilot or may_drop)
    tried = reader.candidates if compares else [candidate]
    deciders = {each: Decider(each, sample, gold, multiple) for each in tried}
    contest = {each: decider.merits() for each, decider in deciders.items() if compares}
    if compares and may_drop:
        candidate = quickest_that_suffices(contest)
    info = _describe(reader, candidate, wording, len(gold), was_chosen=compares and may_drop)
    LOG.info(f"For {task.name}: {candidate}, since {info['why']}.")

    rest = read(others[extra:], candidate)
    batches = chain([first], iter(lambda: dict(islice(rest, _BATCH)), {}))
    verdicts, sentences = _decide(task, batches, deciders[candidate])

    rows = {each: own._asdict() for each, own in contest.items()}
    for each, minutes in reader.minutes(list(posts.values())).items() if pilot else []:
        rows.setdefault(each, {})["minutes"] = minutes
    info["pilot"] = [
        {"dimension": task.name, "candidate": each, **row, "chosen": each == candidate}
        for each, row in rows.items()
    ]
    judged = [posts[i] for i in sentences.post.unique()]
    judge_alone = partial(_judge_alone, judged, task.dimension, candidate, progress)
    return Labelling(task, info, verdicts, sentences, judge_alone if judged else None)


def _columns(dimension: Dimension) -> dict[str, int]:
    """Each option's. They follow the descriptions, so that nothing depends on the codebook's order, not even a tie."""
    described = dimension.labels if dimension.multiple else dimension.options
    options = sorted(described, key=described.__getitem__)
    return {name: options.index(name) for name in described}


def _lay_out(task: Task) -> tuple[dict[int, Post], dict[int, Array]]:
    """By position: each readable post, and which options people gave it."""
    dimension, readable = task.dimension, task.readable
    columns = _columns(dimension)
    options = sorted(columns, key=columns.__getitem__)
    wording_of = cache(lambda asked: word(asked, options, task.prompt_language or asked.language))
    posts = {
        post.Index: Post(wording_of(post.asked), sentences_of(post.text, task.language or "en"))
        for post in readable.itertuples()
    }
    names = [name if name in dimension.labels else NOT_ADDRESSED for name in options]
    given = readable.gold[readable.gold != "" if dimension.multiple else readable.gold.isin(names)]
    return posts, dict(zip(given.index, indicators(given, names, dimension.multiple), strict=True))


def _decide(
    task: Task, batches: Iterator[dict[int, Reading]], decider: Decider
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The verdicts and the sentences. It keeps no post's states or embedding."""
    columns = _columns(task.dimension)
    labels = {name: columns[name] for name in task.dimension.labels}
    cells = dict.fromkeys(task.readable.index, ("", np.nan, "", "not in the pilot"))
    p: dict[int, Array] = {}
    sentences = []
    for batch in batches:
        p |= decider(batch)
        for i, reading in batch.items():
            cells[i] = ("", np.nan, "", reading.heard.flag)
            if i in p:
                cells[i], strengths = _verdict(reading, p[i], labels, task.dimension.multiple)
                sentences += [(i, *each) for each in zip(reading.post.sentences, strengths, strict=True)]
    of_labels = [own[list(labels.values())] for own in p.values()]
    verdicts = pd.DataFrame(list(cells.values()), list(cells), CELLS)
    verdicts = verdicts.join(pd.DataFrame(of_labels, list(p), list(labels), dtype=float).add_prefix("p_"))
    return verdicts, pd.DataFrame(sentences, columns=["post", "sentence", "evidence"])


def _verdict(reading: Reading, p: Array, labels: Mapping[str, int], multiple: bool) -> tuple[Any, Array]:
    """A post's `CELLS`, and how much each sentence speaks for its labels."""
    [chosen] = choose(p[None], multiple)
    confidence = np.where(chosen, p, 1 - p).prod() if multiple else p.max()
    given = {label: k for label, k in labels.items() if chosen[k]}
    if not given:
        return (NOT_ADDRESSED, confidence, "", reading.heard.flag), np.zeros(len(reading.post.sentences))
    amounts = evidence_in(reading)[:, list(given.values())]
    is_known = amounts.any() or len(amounts) == 1  # a server with no encoder cannot tell sentences apart
    quoted = " | ".join(reading.post.sentences[row] for row in amounts.argmax(axis=0)) if is_known else ""
    return (BETWEEN.join(given), confidence, quoted, reading.heard.flag), amounts.max(axis=1)


def _judge_alone(
    posts: Sequence[Post], dimension: Dimension, candidate: str, progress: bool, backend: Any, encoder: Any
) -> pd.DataFrame:
    """Each sentence is read as if it were a post, and judged from the descriptions alone."""
    multiple = dimension.multiple
    reader = Reader(backend, encoder, multiple, progress)
    candidate = BRANCHES if candidate == BRANCHES or not encoder else "embeddings"
    alone = [Post(post.wording, [sentence]) for post in posts for sentence in post.sentences]
    log_odds = [inputs_of([each], candidate, multiple).log_odds for each in reader.read(alone, candidate)]
    p = believe(np.vstack(log_odds), multiple)
    table = pd.DataFrame({f"p_{option}": p[:, k] for option, k in _columns(dimension).items()})
    return table.assign(prompt=list(map(reader.prompt, alone)) if candidate == BRANCHES else "")


def _describe(
    reader: Reader, candidate: str, wording: Wording, labelled: int, was_chosen: bool
) -> dict[str, Any]:
    method = _READ[candidate]
    if candidate == BRANCHES and reader.shortlists(wording):
        method += f" (for the {SHORTLIST} labels whose descriptions lay nearest to it)"
    if reader.encoder and candidate != "words":
        name = reader.encoder.identity["name"]
        method += f", and compared each post's embedding ({name}) with the descriptions'"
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
        "reading": candidate,
        "why": why,
        "method": f"{method}.",
        "labelled": labelled,
        "prompt": reader.prompt(Post(wording, ["..."])),
    }
