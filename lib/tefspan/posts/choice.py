"""Turn a post's judgments into its label: by the rule and correction that were named, or by the best ones."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product

import numpy as np
from scipy.special import softmax

from tefspan.posts.method import COMBINED
from tefspan.statistics import FEWEST, fit_temperature
from tefspan.tef.corrections import Fit, fit, geometric_mean, logits_of, midpoint
from tefspan.tef.fusion import SUMMED, Array, fuse, information_gain

AUTO_RULES = (COMBINED, "direct", "tef", "soft_vote")
AUTO_CORRECTIONS = ("descriptions", "threshold", "labels")
CHOOSE_FROM = 30  # labelled posts: with fewer, a comparison of rules would choose by luck
_FOLDS = 5
_MOST_LABELS_TO_SEARCH = 5  # beyond it, the search of the correction `labels` is too slow to cross-validate


@dataclass(frozen=True, slots=True)
class Judgments:
    """Of one post, with the lean removed: (sentences, labels), and the whole post's, (labels,), if it was asked."""

    sentences: Array
    whole: Array | None
    _logits: dict[str, Array] = field(default_factory=dict, repr=False)

    def rows(self, rule: str) -> tuple[Array, str]:
        """What `rule` fuses, and by which of the paper's rules. The mean of one judgment is that judgment."""
        if rule not in ("direct", COMBINED):
            return self.sentences, rule
        whole = typical(self.sentences) if self.whole is None else self.whole
        return (whole if rule == "direct" else combine(whole, self.sentences))[None], "soft_vote"

    def logits(self, rule: str) -> Array:
        if rule not in self._logits:
            p, fusion = self.rows(rule)
            scores = fuse(p, fusion).scores
            self._logits[rule] = logits_of(scores, fusion) if fusion in SUMMED else np.log(scores.clip(1e-9))
        return self._logits[rule]


def typical(sentences: Array) -> Array:
    """The sentences' mean under TEF's weights. A mean, unlike a sum, does not grow a lean with length."""
    weights = information_gain(sentences) + 1e-9  # so that sentences which all say nothing count alike
    return geometric_mean(sentences, weights)


def combine(whole: Array, sentences: Array) -> Array:
    """The whole post counts for a quarter: a long text brings a lean of its own, which no description shows."""
    return geometric_mean([whole, typical(sentences)], np.array([1 / 4, 3 / 4]))


@dataclass(frozen=True)
class Decision:
    """A rule and a correction, with what was fitted for it: a `Fit`, or a threshold's offsets and temperature."""

    rule: str
    correction: str
    fitted: Fit | None = None
    offsets: Array | None = None
    temperature: float = 1.0

    def __call__(self, post: Judgments) -> tuple[int, Array]:
        """The label, and each label's probability."""
        if self.offsets is not None:
            p = softmax((post.logits(self.rule) - self.offsets) / self.temperature)
            return int(p.argmax()), p
        rows, fusion = post.rows(self.rule)
        if self.fitted:
            fused = self.fitted(rows)
            return fused.label, softmax(logits_of(fused.scores, fusion) / self.fitted.temperature)
        fused = fuse(rows, fusion)
        return fused.label, softmax(logits_of(fused.scores, fusion)) if fusion in SUMMED else fused.scores

    @property
    def sentence_lean(self) -> Array:
        """What the fit would take from each sentence, so that the evidence agrees with the label."""
        if self.fitted:
            return self.fitted.lean
        return softmax(self.offsets) if self.offsets is not None and self.rule not in SUMMED else np.ones(1)


def prepare(rule: str, correction: str, posts: Sequence[Judgments], gold: Sequence[int]) -> Decision:
    if correction == "labels":
        rows = [post.rows(rule)[0] for post in posts]
        return Decision(rule, correction, fitted=fit(rows, gold, posts[0].rows(rule)[1]))
    if correction != "threshold":
        return Decision(rule, correction)
    logits = np.array([post.logits(rule) for post in posts])
    offsets = midpoint(logits, gold)
    temperature = fit_temperature(list(softmax(logits - offsets, axis=1)), gold)
    return Decision(rule, correction, offsets=offsets, temperature=temperature)


def shortlist(
    rule: str, correction: str, gold: Sequence[int], labels: int
) -> tuple[list[tuple[str, str]], str]:
    """The (rule, correction) pairs to try, the favourite first; and why, in words."""
    if "auto" not in (rule, correction):
        return [(rule, correction)], "they were asked for"
    rules = AUTO_RULES if rule == "auto" else (rule,)
    unfitted = (rules[0], AUTO_CORRECTIONS[0] if correction == "auto" else correction)
    if len(gold) < FEWEST:
        return [unfitted], "they need no labelled post"
    if len(set(gold)) < 2:
        return [unfitted], "the labelled posts all have one label, and so cannot set a threshold"
    favourite = (rules[0], "threshold" if correction == "auto" else correction)
    if len(gold) < CHOOSE_FROM:
        return [
            favourite
        ], f"{len(gold)} labelled posts can set a threshold, but are too few to compare rules"
    tried = [favourite]
    for pair in product(rules, AUTO_CORRECTIONS if correction == "auto" else (correction,)):
        is_slow = (
            correction == "auto"
            and pair[1] == "labels"
            and (pair[0] != "tef" or labels > _MOST_LABELS_TO_SEARCH)
        )
        if pair != favourite and not is_slow:
            tried.append(pair)
    return tried, f"no other pair was clearly better in cross-validation on {len(gold)} labelled posts"


def choose(tried: Sequence[tuple[str, str]], posts: Sequence[Judgments], gold: Sequence[int]) -> Decision:
    """The favourite, unless another pair's mean recall is ahead by more than twice its standard error."""
    best = tried[0]
    if len(tried) > 1:
        counts = np.bincount(gold)
        weights = 1 / counts[gold] / np.count_nonzero(counts)
        right = {pair: _held_out_labels([pair], posts, gold) == gold for pair in tried}
        best_lead = 0.0
        for pair in tried[1:]:
            gains = weights * (right[pair].astype(float) - right[tried[0]])
            error = gains.std() * np.sqrt(len(gains))
            if gains.sum() > max(2 * error, best_lead):
                best, best_lead = pair, gains.sum()
    return prepare(*best, posts, gold)


def held_out_decisions(
    tried: Sequence[tuple[str, str]], posts: Sequence[Judgments], gold: Sequence[int]
) -> list[Decision]:
    """For each post, a choice and a fit made on the other four fifths, so that its label remains a fair test."""
    folds = min(_FOLDS, len(posts))
    decisions = []
    for fold in range(folds):
        kept = [i for i in range(len(posts)) if i % folds != fold]
        decisions.append(choose(tried, [posts[i] for i in kept], [gold[i] for i in kept]))
    return [decisions[i % folds] for i in range(len(posts))]


def _held_out_labels(
    tried: Sequence[tuple[str, str]], posts: Sequence[Judgments], gold: Sequence[int]
) -> Array:
    decisions = held_out_decisions(tried, posts, gold)
    return np.array([decide(post)[0] for decide, post in zip(decisions, posts, strict=True)])
