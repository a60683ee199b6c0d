"""Label posts by a sentence rule: judge each sentence, correct for the model's lean, and fuse."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from tefspan.engine.backend import Backend, is_heard
from tefspan.errors import InputError, counted
from tefspan.learn.folds import Rows
from tefspan.posts.codebook import NOT_ADDRESSED
from tefspan.posts.method import COMBINED, FITTED, Labelled, Method
from tefspan.posts.table import Pair
from tefspan.statistics import FEWEST, fit_temperature
from tefspan.tef.corrections import fit, geometric_mean, logits_of, midpoint, remove_lean
from tefspan.tef.fusion import SUMMED, Array, evidence, fuse_all, fusion_of, information_gain
from tefspan.tef.judge import Asked, Judge, ask_all, in_codebook_order, lean_in
from tefspan.tef.splitting import split, tidy

_RULES = {
    "tef": "fused the sentences' judgments by their evidence (TEF; Wu et al., 2026)",
    "combined": "averaged the log-odds of the whole post (a quarter) and of its sentences (three quarters), "
    "weighting each sentence by its information gain",
    "direct": "took the model's judgment of the whole post",
    "soft_vote": "averaged the sentences' probabilities",
    "majority_vote": "took the label of most sentences",
    "tef_no_entropy": "summed the sentences' log-odds",
    "tef_no_log_odds": "averaged the sentences' probabilities, weighted by their information gain",
}
_LEAN = "removed the lean that the model showed on the labels' own descriptions"
_CORRECTIONS = {
    "none": "made no correction",
    "orders": "averaged over both orders of the labels",
    "descriptions": _LEAN,
    "threshold": f"{_LEAN}, and set the threshold on {{}} labelled posts",
    "labels": f"{_LEAN}, and fitted a further lean and a temperature on {{}} labelled posts",
}


def combine(whole: Array, sentences: Array, starts: Sequence[int] | Rows = (0,)) -> Array:
    """(posts, labels), all posts' (sentences, labels) and each post's first row -> (posts, labels).

    The sentences' mean under TEF's weights counts for three quarters: unlike a sum, it does not grow a lean with
    length. The whole post, which brings a lean of its own, counts for the rest, or not at all where it is NaN.
    """
    weights = (
        information_gain(sentences)[:, None] + 1e-9
    )  # so that sentences which all say nothing count alike
    logs = np.log(sentences.clip(1e-12))
    typical = np.add.reduceat(weights * logs, starts) / np.add.reduceat(weights, starts)
    of_whole = np.where(np.isnan(whole), typical, np.log(whole.clip(1e-12)))
    return softmax(of_whole / 4 + typical * 3 / 4, axis=1)


@dataclass(frozen=True)
class Correction:
    """What people's labels add: a further lean to take from each row, or offsets to take from each post."""

    lean: Array
    offsets: Array | None = None
    temperature: float | None = None


@dataclass(frozen=True)
class Judgments:
    """What a rule fuses: the `rows` of all posts that have any, (rows, labels), and each post's first row."""

    rows: Array
    starts: Rows
    fusion: str

    def decide(self, correction: Correction) -> tuple[Rows, Array]:
        """Each post's label, and each label's probability."""
        labels, scores = fuse_all(remove_lean(self.rows, correction.lean), self.starts, self.fusion)
        if correction.offsets is not None:
            p = softmax((self._logits(scores) - correction.offsets) / correction.temperature, axis=1)
            return p.argmax(axis=1), p
        if correction.temperature is None and self.fusion not in SUMMED:
            return labels, scores
        return labels, softmax(logits_of(scores, self.fusion) / (correction.temperature or 1), axis=1)

    def learn(self, name: str, posts: Rows, gold: Rows) -> Correction:
        even = np.ones(self.rows.shape[1])
        if name not in FITTED or not len(posts):
            return Correction(even)
        if name == "labels":
            stops = np.append(self.starts[1:], len(self.rows))
            found = fit([self.rows[self.starts[i] : stops[i]] for i in posts], gold.tolist(), self.fusion)
            return Correction(found.lean, temperature=found.temperature)
        logits = self._logits(fuse_all(self.rows, self.starts, self.fusion)[1][posts])
        offsets = midpoint(logits, gold.tolist())
        temperature = fit_temperature(list(softmax(logits - offsets, axis=1)), gold.tolist())
        return Correction(even, offsets, temperature)

    def sentence_lean(self, correction: Correction) -> Array:
        """What to take from each sentence, so that the evidence agrees with the label."""
        is_shift = correction.offsets is not None and self.fusion not in SUMMED
        return softmax(correction.offsets) if is_shift else correction.lean

    def _logits(self, scores: Array) -> Array:
        return logits_of(scores, self.fusion) if self.fusion in SUMMED else np.log(scores.clip(1e-9))


def pieces_of(text: str, method: Method) -> list[str]:
    if method.rule == "direct":
        return [tidy(text)]
    return split(text, method.splitter, method.language or "en")


def label_by_sentences(
    pairs: Sequence[Pair],
    texts: Sequence[str],
    pieces: Sequence[list[str]],
    method: Method,
    backend: Backend,
    progress: bool,
) -> Labelled:
    """`pairs` are of one dimension, and `texts` and `pieces` are by post. No post is fitted on its own label."""
    judges, judge_of = _appoint(pairs, method, backend)
    labels = list(pairs[0].dimension.labels)
    asked = [(judges[number], pieces[pair.post]) for number, pair in zip(judge_of, pairs, strict=True)]
    wholes = []
    if method.rule == COMBINED:
        wholes = [(judge, [tidy(texts[pair.post])]) for (judge, _), pair in zip(asked, pairs, strict=True)]
    if is_heard():
        sample = [prompt for judge, own in asked[:200] + wholes[:200] for prompt in judge.prompts(own)]
        total = sum(len(own) for _, own in asked + wholes) * (1 + (method.correction == "orders"))
        backend.announce(f"Measuring {pairs[0].name} in {counted(len(pairs), 'post')}", sample, total)
    leans = _leans(judges, method.correction)[judge_of]
    p, flags = _ask(asked + wholes, method.correction, progress)

    sizes = [len(own) for _, own in asked]
    owner = np.repeat(np.arange(len(pairs)), sizes)
    p, of_wholes = np.vsplit(p, [len(owner)])
    # A sentence judged neutral gives no evidence, and nor does one that could not be judged.
    is_judged = np.isfinite(p[:, 0])
    giving = np.flatnonzero(is_judged & (p.argmax(axis=1) < len(labels)))
    sided, starts, among_sided = np.unique(owner[giving], return_index=True, return_inverse=True)
    shares = remove_lean(p[giving, : len(labels)], leans[owner[giving]])
    judgments = Judgments(shares, starts, fusion_of(method.rule))
    if wholes:
        whole = remove_lean(of_wholes[sided, : len(labels)], leans[sided])
        judgments = Judgments(combine(whole, shares, starts), np.arange(len(sided)), "soft_vote")

    decided = _decide(judgments, [pairs[i] for i in sided], method.correction)
    strength = np.zeros(len(owner))
    amounts = evidence(remove_lean(shares, decided.leans[among_sided]))
    strength[giving] = amounts[np.arange(len(giving)), decided.labels[among_sided]]
    strongest = giving[np.lexsort((-strength[giving], among_sided))[starts]]

    sentences = list(chain.from_iterable(own for _, own in asked))
    verdicts = pd.DataFrame(decided.p, sided, [f"p_{label}" for label in labels]).reindex(range(len(pairs)))
    prediction = np.full(len(pairs), NOT_ADDRESSED, dtype=object)
    prediction[owner[~is_judged]] = ""
    prediction[sided] = np.array(labels, dtype=object)[decided.labels]
    quoted = np.full(len(pairs), "", dtype=object)
    quoted[sided] = [sentences[row] for row in strongest]
    confidence = pd.Series(decided.p[np.arange(len(sided)), decided.labels], sided)
    verdicts = verdicts.assign(prediction=prediction, confidence=confidence, evidence=quoted)
    verdicts["flag"] = _flags_by_post(flags, owner, len(pairs))

    def table(of: Sequence[int] | None) -> pd.DataFrame:
        posts = np.array([pair.post for pair in pairs])[owner]
        rows = pd.DataFrame({"post": posts, "dimension": pairs[0].name, "sentence": sentences})
        if of is not None:
            return rows.assign(evidence=strength)[rows.post.isin(of)]
        rows["prompt"] = [backend.render(prompt) for judge, own in asked for prompt in judge.prompts(own)]
        judged = pd.DataFrame(p, columns=[f"p_{option}" for option in pairs[0].dimension.options])
        return rows.assign(evidence=strength).join(judged)

    return Labelled(verdicts, table, _describe(judges[0], leans[0], method, decided))


def _appoint(pairs: Sequence[Pair], method: Method, backend: Backend) -> tuple[list[Judge], list[int]]:
    """A judge for each wording of the dimension, and each pair's judge."""
    numbers: dict[Any, int] = {}
    judge_of = [numbers.setdefault(pair.dimension, len(numbers)) for pair in pairs]
    judges = [Judge(backend, each, method.style, language=method.prompt_language) for each in numbers]
    judges[0].label_mass()
    return judges, judge_of


def _ask(asked: Asked, correction: str, progress: bool = False) -> tuple[Array, list[str]]:
    """All sentences' probabilities, and their flags."""
    p, flags = ask_all(asked, progress)
    if correction != "orders":
        return p, flags
    second, more = ask_all([(judge.reversed, own) for judge, own in asked], progress)
    second = in_codebook_order(second, asked[0][0].dimension)
    return geometric_mean([p, second]), [one or other for one, other in zip(flags, more, strict=True)]


def _leans(judges: Sequence[Judge], correction: str) -> Array:
    """(judges, labels)."""
    if correction in ("none", "orders"):
        return np.ones((len(judges), len(judges[0].descriptions)))
    p, _ = _ask([(judge, judge.descriptions) for judge in judges], correction)
    if not np.isfinite(p).all():
        raise InputError("The model gave no judgment of a label's description. Use the correction `none`.")
    return np.array([lean_in(each) for each in np.vsplit(p, len(judges))])


def _flags_by_post(flags: Sequence[str], owner: Rows, posts: int) -> list[str]:
    """The flags past the sentences' are the whole posts', which the sentences make up for."""
    found: dict[int, set[str]] = {}
    for post, flag in zip(owner.tolist(), flags, strict=False):
        if flag:
            found.setdefault(post, set()).add(flag)
    return ["; ".join(sorted(found.get(post, ()))) for post in range(posts)]


@dataclass(frozen=True)
class Decided:
    """For each post that takes a side: its label, each label's probability, and its sentences' further lean."""

    labels: Rows
    p: Array
    leans: Array
    name: str
    correction: Correction
    labelled: int


def _decide(judgments: Judgments, pairs: Sequence[Pair], name: str) -> Decided:
    known = np.array([i for i, pair in enumerate(pairs) if pair.gold in pair.dimension.labels], dtype=int)
    gold = np.array([list(pairs[i].dimension.labels).index(pairs[i].gold) for i in known], dtype=int)
    if name == "auto":
        name = "threshold" if len(known) >= FEWEST and len(set(gold)) > 1 else "descriptions"
    if name in FITTED and len(known) < 2:
        raise InputError("The model found no side in the labelled posts, so nothing can be fitted.")
    correction = judgments.learn(name, known, gold)
    labels, p = judgments.decide(correction)
    leans = np.tile(judgments.sentence_lean(correction), (len(labels), 1))
    if name in FITTED:
        fold_of = np.arange(len(known)) % 5
        for fold in np.unique(fold_of):
            held = known[fold_of == fold]
            unseen = judgments.learn(name, known[fold_of != fold], gold[fold_of != fold])
            labels[held], p[held] = (each[held] for each in judgments.decide(unseen))
            leans[held] = judgments.sentence_lean(unseen)
    return Decided(labels, p, leans, name, correction, len(known))


def _describe(judge: Judge, lean: Array, method: Method, decided: Decided) -> dict[str, Any]:
    steps = f"{_RULES[method.rule]}. We {_CORRECTIONS[decided.name].format(decided.labelled)}."
    described = {
        "rule": method.rule,
        "correction": decided.name,
        "why": "they were asked for",
        "method": f"We read the probability of each label under tefspan's {method.style} prompt, and {steps}",
        "labelled": decided.labelled,
        "prompt": judge.backend.render(judge.prompts(["..."])[0]),
        "answers": list(judge.answers),
        "lean": lean.tolist(),
    }
    correction = decided.correction
    if correction.offsets is not None:
        return described | {"offsets": correction.offsets.tolist(), "temperature": correction.temperature}
    if correction.temperature:
        return described | {"fitted_lean": correction.lean.tolist(), "temperature": correction.temperature}
    return described
