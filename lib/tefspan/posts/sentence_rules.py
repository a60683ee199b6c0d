"""Label posts by a sentence rule: judge each sentence, correct for the model's lean, and fuse."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import softmax

from tefspan.engine.backend import Backend, is_heard
from tefspan.errors import InputError, counted
from tefspan.learn.folds import Rows, held_out
from tefspan.posts.codebook import NOT_ADDRESSED
from tefspan.posts.method import COMBINED, FITTED, Labelling, Method
from tefspan.posts.table import Pair
from tefspan.statistics import FEWEST, fit_temperature
from tefspan.tef.corrections import fit, geometric_mean, logits_of, midpoint, remove_lean
from tefspan.tef.dimension import Dimension
from tefspan.tef.fusion import SUMMED, Array, evidence, fuse_all, fusion_of, information_gain
from tefspan.tef.judge import Asked, Judge, ask_all, in_codebook_order, leans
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


def combine(whole: Array, sentences: Array, starts: Rows) -> Array:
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


def pieces_of(text: str, method: Method) -> list[str]:
    return [tidy(text)] if method.rule == "direct" else split(text, method.splitter, method.language or "en")


def label_by_sentences(
    pairs: Sequence[Pair],
    texts: Sequence[str],
    pieces: Sequence[list[str]],
    method: Method,
    open_model: Callable[[], Backend],
    progress: bool,
) -> Labelling:
    """`pairs` are of one dimension, and each has its post's text and pieces."""
    name, dimension = pairs[0].name, pairs[0].dimension
    labels = list(dimension.labels)
    numbers: dict[Dimension, int] = {}
    judge_of = [numbers.setdefault(pair.dimension, len(numbers)) for pair in pairs]

    def appoint(backend: Backend) -> tuple[list[Judge], list[tuple[Judge, Sequence[str]]]]:
        """A judge for each wording, and each post with its judge."""
        judges = [Judge(backend, each, method.style, language=method.prompt_language) for each in numbers]
        return judges, [(judges[number], own) for number, own in zip(judge_of, pieces, strict=True)]

    backend = open_model()
    judges, asked = appoint(backend)
    judges[0].label_mass()
    wholes: list[tuple[Judge, Sequence[str]]] = []
    if method.rule == COMBINED:
        wholes = [(judge, [tidy(text)]) for (judge, _), text in zip(asked, texts, strict=True)]
    if is_heard():
        sample = [prompt for judge, own in asked[:200] + wholes[:200] for prompt in judge.prompts(own)]
        total = sum(len(own) for _, own in asked + wholes) * (1 + (method.correction == "orders"))
        backend.announce(f"Measuring {name} in {counted(len(pairs), 'post')}", sample, total)
    lean = _leans(judges, method.correction)[judge_of]
    p, flags = _ask(asked + wholes, method.correction, progress)

    sentences = pd.DataFrame({"sentence": list(chain.from_iterable(pieces))}, dtype=object)
    owner = np.repeat(np.arange(len(pairs)), list(map(len, pieces)))
    p, of_wholes = np.vsplit(p, [len(owner)])
    # A sentence judged neutral gives no evidence, and nor does one that could not be judged.
    is_judged = np.isfinite(p[:, 0])
    giving = np.flatnonzero(is_judged & (p.argmax(axis=1) < len(labels)))
    sided, starts, among_sided = np.unique(owner[giving], return_index=True, return_inverse=True)
    shares = remove_lean(p[giving, : len(labels)], lean[owner[giving]])
    judgments = Judgments(shares, starts, fusion_of(method.rule))
    if wholes:
        whole = remove_lean(of_wholes[sided, : len(labels)], lean[sided])
        judgments = Judgments(combine(whole, shares, starts), np.arange(len(sided)), "soft_vote")

    gold = {row: labels.index(pairs[i].gold) for row, i in enumerate(sided) if pairs[i].gold in labels}
    correction = method.correction
    if correction == "auto":
        correction = "threshold" if len(gold) >= FEWEST and len(set(gold.values())) > 1 else "descriptions"
    chosen, shares_of_posts, fitted = judgments.decide(correction, gold)
    strength = np.zeros(len(owner))
    strength[giving] = evidence(shares)[np.arange(len(giving)), chosen[among_sided]]
    strongest = giving[np.lexsort((-strength[giving], among_sided))[starts]]

    verdicts = pd.DataFrame(shares_of_posts, sided, [f"p_{label}" for label in labels])
    verdicts["prediction"] = np.array(labels, dtype=object)[chosen]
    verdicts["confidence"] = shares_of_posts[np.arange(len(sided)), chosen]
    verdicts["evidence"] = sentences.sentence.to_numpy()[strongest]
    verdicts = verdicts.reindex(range(len(pairs)))
    verdicts.loc[np.setdiff1d(verdicts.index, [*sided, *owner[~is_judged]]), "prediction"] = NOT_ADDRESSED
    flagged = pd.Series(flags[: len(owner)], owner, dtype=object).loc[lambda each: each != ""]
    verdicts["flag"] = flagged.groupby(level=0).agg(lambda own: "; ".join(sorted(set(own))))

    def table(of: Sequence[int] | None) -> pd.DataFrame:
        rows = sentences.assign(evidence=strength)
        rows.insert(0, "post", np.array([pair.post for pair in pairs])[owner])
        rows.insert(1, "dimension", name)
        if of is not None:
            return rows[rows.post.isin(of)]
        model = open_model()
        prompts = [prompt for judge, own in appoint(model)[1] for prompt in judge.prompts(own)]
        rows.insert(3, "prompt", list(map(model.render, prompts)))
        return rows.join(pd.DataFrame(p, columns=list(dimension.options)).add_prefix("p_"))

    steps = f"{_RULES[method.rule]}. We {_CORRECTIONS[correction].format(len(gold))}."
    info = {
        "rule": method.rule,
        "correction": correction,
        "why": "they were asked for",
        "method": f"We read the probability of each label under tefspan's {method.style} prompt, and {steps}",
        "labelled": len(gold),
        "prompt": backend.render(judges[0].prompts(["..."])[0]),
        "answers": list(judges[0].answers),
        "lean": lean[0].tolist(),
    }
    return Labelling(verdicts, table, info | fitted)


def _ask(asked: Asked, correction: str, progress: bool = False) -> tuple[Array, list[str]]:
    """All sentences' probabilities, and their flags."""
    p, flags = ask_all(asked, progress)
    if correction != "orders":
        return p, flags
    second, more = ask_all([(judge.reversed, own) for judge, own in asked], progress)
    second = in_codebook_order(second, asked[0][0].dimension)
    return geometric_mean([p, second]), list(map(max, flags, more))


def _leans(judges: Sequence[Judge], correction: str) -> Array:
    """(judges, labels)."""
    if correction in ("none", "orders"):
        return np.ones((len(judges), len(judges[0].descriptions)))
    found = np.array(leans(judges))
    if not np.isfinite(found).all():
        raise InputError("The model gave no judgment of a label's description. Use the correction `none`.")
    return found


class Judgments(NamedTuple):
    """What a rule fuses: the `rows` of all posts that have any, (rows, labels), and each post's first row."""

    rows: Array
    starts: Rows
    fusion: str

    def decide(self, correction: str, gold: dict[int, int]) -> tuple[Rows, Array, dict[str, Any]]:
        """Each post's label, each label's probability, and what was fitted. No post is fitted on its own label."""
        if correction not in FITTED:
            labels, scores = fuse_all(*self)
            return labels, softmax(self._logits(scores), axis=1) if self.fusion in SUMMED else scores, {}
        if len(gold) < 2:
            raise InputError("The model found no side in the labelled posts, so nothing can be fitted.")
        known = np.array(list(gold))

        def fitted_on(kept: Rows) -> tuple[Rows, Array, dict[str, Any]]:
            fitting = self._threshold if correction == "threshold" else self._fit
            return fitting(known[kept], [gold[post] for post in known[kept]])

        def unseen(kept: Rows, held: Rows) -> Iterable[tuple[int, Array]]:
            labels, p, _ = fitted_on(kept)
            return zip(labels[known[held]], p[known[held]], strict=True)

        labels, p, fitted = fitted_on(np.arange(len(known)))
        labels[known], p[known] = zip(*held_out(np.arange(len(known)) % 5, unseen), strict=True)
        return labels, p, fitted

    def _threshold(self, posts: Rows, gold: list[int]) -> tuple[Rows, Array, dict[str, Any]]:
        logits = self._logits(fuse_all(*self)[1])
        offsets = midpoint(logits[posts], gold)
        temperature = fit_temperature(list(softmax(logits[posts] - offsets, axis=1)), gold)
        p = softmax((logits - offsets) / temperature, axis=1)
        return p.argmax(axis=1), p, {"offsets": offsets.tolist(), "temperature": temperature}

    def _fit(self, posts: Rows, gold: list[int]) -> tuple[Rows, Array, dict[str, Any]]:
        stops = np.append(self.starts[1:], len(self.rows))
        found = fit([self.rows[self.starts[i] : stops[i]] for i in posts], gold, self.fusion)
        labels, scores = fuse_all(remove_lean(self.rows, found.lean), self.starts, self.fusion)
        p = softmax(logits_of(scores, self.fusion) / found.temperature, axis=1)
        return labels, p, {"fitted_lean": found.lean.tolist(), "temperature": found.temperature}

    def _logits(self, scores: Array) -> Array:
        return logits_of(scores, self.fusion) if self.fusion in SUMMED else np.log(scores.clip(1e-9))
