"""Label posts by a sentence rule: judge each sentence, correct for the model's lean, and fuse."""

from collections.abc import Iterable, Sequence
from functools import cache, partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import softmax

from tefspan.engine.backend import Backend, is_heard
from tefspan.errors import InputError, counted, unknown
from tefspan.learn.folds import Rows, held_out
from tefspan.posts.codebook import NOT_ADDRESSED
from tefspan.posts.table import Posts, Task
from tefspan.posts.validation import Labelling
from tefspan.statistics import FEWEST, fit_temperature
from tefspan.tef.corrections import fit, geometric_mean, logits_of, midpoint, remove_lean, scale_of
from tefspan.tef.fusion import RULES, SUMMED, Array, evidence, fuse_all, fusion_of, information_gain
from tefspan.tef.judge import Asked, Judge, ask_all, in_codebook_order, leans
from tefspan.tef.prompts import STYLES
from tefspan.tef.splitting import SPLITTERS, split, tidy

COMBINED = "combined"
CORRECTIONS = ("none", "descriptions", "orders", "labels", "threshold", "auto")
FITTED = ("threshold", "labels")  # the corrections that need people's labels
_LETTERS = 26
_HOW_FUSED = {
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
_HOW_CORRECTED = {
    "none": "made no correction",
    "orders": "averaged over both orders of the labels",
    "descriptions": _LEAN,
    "threshold": f"{_LEAN}, and set the threshold on {{}} labelled posts",
    "labels": f"{_LEAN}, and fitted a further lean and a temperature on {{}} labelled posts",
}


class SentenceRule(NamedTuple):
    name: str
    correction: str
    style: str
    splitter: str

    def check(self, posts: Posts) -> None:
        """Refuse what it cannot do, before a model loads."""
        for task in posts.tasks:
            if task.dimension.multiple or len(task.dimension.options) > _LETTERS:
                raise InputError(
                    f"The rule {self.name} chooses one of at most {_LETTERS} labels, so it cannot take the "
                    f"dimension {task.name!r}. Leave out the rule and the correction."
                )
            count = task.posts.gold.isin(task.dimension.labels).sum()
            if self.correction in FITTED and count < FEWEST:
                needed = f"{FEWEST} posts with a `label_{task.name}`"
                raise InputError(f"{posts.table.name}: a fit needs {needed}, not {count}.")


def sentence_rule(name: str, correction: str, style: str, splitter: str) -> SentenceRule | None:
    """None for `branches`. A correction alone means `tef`, and a rule alone takes the correction `descriptions`."""
    for kind, given, known in [
        ("rule", name, ["auto", "branches", *RULES, "direct", COMBINED]),
        ("correction", correction or "auto", list(CORRECTIONS)),
        ("style", style, list(STYLES)),
        ("splitter", splitter, list(SPLITTERS)),
    ]:
        if given not in known:
            raise unknown(kind, given, known)
    if name in ("auto", "branches") and correction in ("", "auto"):
        return None
    if name == "branches":
        raise InputError("A correction belongs to the sentence rules. Leave it out, or name one such as tef.")
    return SentenceRule("tef" if name == "auto" else name, correction or "descriptions", style, splitter)


def combine(whole: Array, sentences: Array, starts: Rows) -> Array:
    """(posts, labels), all posts' (sentences, labels) and each post's first row -> (posts, labels).

    The sentences' mean under TEF's weights counts for three quarters: unlike a sum, it does not grow a lean with
    length. The whole post, which brings a lean of its own, counts for the rest, or not at all where it is NaN.
    """
    weights = information_gain(sentences)[:, None] + 1e-9  # where none says anything, all count alike
    logs = np.log(sentences.clip(1e-12))
    typical = np.add.reduceat(weights * logs, starts) / np.add.reduceat(weights, starts)
    of_whole = np.where(np.isnan(whole), typical, np.log(whole.clip(1e-12)))
    return softmax(of_whole / 4 + typical * 3 / 4, axis=1)


def label_by_sentences(task: Task, rule: SentenceRule, backend: Backend, progress: bool) -> Labelling:
    posts = task.readable
    labels = list(task.dimension.labels)
    pieces = [_pieces(text, rule, task.language or "en") for text in posts.text]
    judges = _judges(task, rule, backend)
    asked = list(zip(judges, pieces, strict=True))
    if rule.name == COMBINED:
        asked += [(judge, [tidy(text)]) for judge, text in zip(judges, posts.text, strict=True)]
    judges[0].label_mass()
    if is_heard():
        sample = [prompt for judge, own in asked[:: 1 + len(asked) // 200] for prompt in judge.prompts(own)]
        total = sum(len(own) for _, own in asked) * (1 + (rule.correction == "orders"))
        backend.announce(f"Measuring {task.name} in {counted(len(posts), 'post')}", sample, total)
    lean = _leans(judges, rule.correction)
    p, flags = _ask(asked, rule.correction, progress)

    # A sentence judged neutral gives no evidence, and nor does one that could not be judged.
    owner = np.repeat(np.arange(len(posts)), list(map(len, pieces)))
    p, of_wholes = np.vsplit(p, [len(owner)])
    is_judged = np.isfinite(p[:, 0])
    giving = np.flatnonzero(is_judged & (p.argmax(axis=1) < len(labels)))
    sided, starts, among_sided = np.unique(owner[giving], return_index=True, return_inverse=True)
    shares = remove_lean(p[giving, : len(labels)], lean[owner[giving]])
    judgments = Judgments(shares, starts, fusion_of(rule.name))
    if rule.name == COMBINED:
        whole = remove_lean(of_wholes[sided, : len(labels)], lean[sided])
        judgments = Judgments(combine(whole, shares, starts), np.arange(len(sided)), "soft_vote")

    gold = {row: labels.index(label) for row, label in enumerate(posts.gold.iloc[sided]) if label in labels}
    correction = rule.correction
    if correction == "auto":
        correction = "threshold" if len(gold) >= FEWEST and len(set(gold.values())) > 1 else "descriptions"
    chosen, shares_of_posts, fitted = judgments.decide(correction, gold, list(posts.text.iloc[sided]))

    texts = np.array(list(chain.from_iterable(pieces)), dtype=object)
    strength = np.zeros(len(owner))
    strength[giving] = evidence(shares)[np.arange(len(giving)), chosen[among_sided]]
    verdicts = pd.DataFrame(shares_of_posts, sided, [f"p_{label}" for label in labels])
    verdicts["prediction"] = np.array(labels, dtype=object)[chosen]
    verdicts["confidence"] = shares_of_posts[np.arange(len(sided)), chosen]
    verdicts["evidence"] = texts[giving[np.lexsort((-strength[giving], among_sided))[starts]]]
    verdicts = verdicts.reindex(range(len(posts)))
    verdicts.loc[np.setdiff1d(verdicts.index, [*sided, *owner[~is_judged]]), "prediction"] = NOT_ADDRESSED
    flagged = pd.Series(flags[: len(owner)], owner, dtype=object).loc[lambda each: each != ""]
    verdicts["flag"] = flagged.groupby(level=0).agg(lambda own: "; ".join(sorted(set(own))))

    steps = f"{_HOW_FUSED[rule.name]}. We {_HOW_CORRECTED[correction].format(len(gold))}."
    info = {
        "rule": rule.name,
        "correction": correction,
        "why": "they were asked for",
        "method": f"We read the probability of each label under tefspan's {rule.style} prompt, and {steps}",
        "labelled": len(gold),
        "prompt": backend.render(judges[0].prompts(["..."])[0]),
        "answers": list(judges[0].answers),
        "lean": lean[0].tolist(),
    }
    sentences = pd.DataFrame({"post": posts.index[owner], "sentence": texts, "evidence": strength})
    judge_alone = partial(_with_prompts, task, rule, pieces, p)
    return Labelling(task, info | fitted, verdicts.set_axis(posts.index), sentences, judge_alone)


def _pieces(text: str, rule: SentenceRule, language: str) -> list[str]:
    sentences = [] if rule.name == "direct" else split(text, rule.splitter, language)
    return sentences or [tidy(text)]


def _judges(task: Task, rule: SentenceRule, backend: Backend) -> list[Judge]:
    """For each readable post. Those that are asked alike share one."""
    appoint = cache(lambda asked: Judge(backend, asked, rule.style, language=task.prompt_language))
    return list(map(appoint, task.readable.asked))


def _with_prompts(
    task: Task, rule: SentenceRule, pieces: Sequence[list[str]], p: Array, backend: Backend, _: None
) -> pd.DataFrame:
    asked = zip(_judges(task, rule, backend), pieces, strict=True)
    prompts = [backend.render(prompt) for judge, own in asked for prompt in judge.prompts(own)]
    return pd.DataFrame(p, columns=list(task.dimension.options)).add_prefix("p_").assign(prompt=prompts)


def _ask(asked: Asked, correction: str, progress: bool) -> tuple[Array, list[str]]:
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
    distinct = list(dict.fromkeys(judges))
    lean_of = dict(zip(distinct, leans(distinct), strict=True))
    found = np.array([lean_of[judge] for judge in judges])
    if not np.isfinite(found).all():
        raise InputError("The model gave no judgment of a label's description. Use the correction `none`.")
    return found


Decision = tuple[Rows, Array, dict[str, Any]]  # each post's label and probabilities, and what was fitted


class Judgments(NamedTuple):
    """What a rule fuses: the `rows` of all posts that have any, (rows, labels), and each post's first row."""

    rows: Array
    starts: Rows
    fusion: str

    def decide(self, correction: str, gold: dict[int, int], texts: Sequence[str]) -> Decision:
        """No labelled post is judged by a fit to its own label, or to that of a copy of its text."""
        if correction not in FITTED:
            labels, scores = fuse_all(*self)
            return labels, softmax(self._logits(scores), axis=1) if self.fusion in SUMMED else scores, {}
        known = np.array(list(gold))
        units, distinct = pd.Index([tidy(texts[post]).casefold() for post in gold]).factorize()
        if len(distinct) < 2:
            raise InputError("Fewer than two different labelled posts take a side, so nothing can be fitted.")

        def fitted_on(kept: Rows) -> Decision:
            fitting = self._threshold if correction == "threshold" else self._fit
            return fitting(known[kept], [gold[post] for post in known[kept]])

        def unseen(kept: Rows, held: Rows) -> Iterable[tuple[int, Array]]:
            labels, p, _ = fitted_on(kept)
            return zip(labels[known[held]], p[known[held]], strict=True)

        labels, p, fitted = fitted_on(np.arange(len(known)))
        labels[known], p[known] = zip(*held_out(units % 5, unseen), strict=True)
        return labels, p, fitted

    def _threshold(self, posts: Rows, gold: list[int]) -> Decision:
        logits = self._logits(fuse_all(*self)[1])
        offsets = midpoint(logits[posts], gold)
        moved = logits - offsets
        scale = scale_of(moved[posts])
        temperature = scale * fit_temperature(list(softmax(moved[posts] / scale, axis=1)), gold)
        p = softmax(moved / temperature, axis=1)
        return p.argmax(axis=1), p, {"offsets": offsets.tolist(), "temperature": temperature}

    def _fit(self, posts: Rows, gold: list[int]) -> Decision:
        stops = np.append(self.starts[1:], len(self.rows))
        found = fit([self.rows[self.starts[i] : stops[i]] for i in posts], gold, self.fusion)
        labels, scores = fuse_all(remove_lean(self.rows, found.lean), self.starts, self.fusion)
        p = softmax(logits_of(scores, self.fusion) / found.temperature, axis=1)
        return labels, p, {"fitted_lean": found.lean.tolist(), "temperature": found.temperature}

    def _logits(self, scores: Array) -> Array:
        return logits_of(scores, self.fusion) if self.fusion in SUMMED else np.log(scores.clip(1e-9))
