"""Give checked posts their labels: judge, then decide."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import spearmanr

from tefspan.defaults import Hardware
from tefspan.engine.backend import LOG, open_backend
from tefspan.errors import InputError
from tefspan.posts.choice import Decision, choose, held_out_decisions, shortlist
from tefspan.posts.codebook import NOT_ADDRESSED
from tefspan.posts.method import FITTED, Method
from tefspan.posts.panel import Judged, judge_posts
from tefspan.posts.table import Pair, Posts
from tefspan.statistics import FEWEST
from tefspan.tef.corrections import remove_lean
from tefspan.tef.dimension import language_of
from tefspan.tef.fusion import Array, evidence
from tefspan.tef.prompts import options

_ROWS = 10_000  # of sentences, gathered at a time: a frame holds their prompts in far less memory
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
    "threshold": f"{_LEAN}, and set the threshold on {{labelled}} labelled posts",
    "labels": f"{_LEAN}, and fitted a further lean and a temperature on {{labelled}} labelled posts",
}


@dataclass(frozen=True)
class Labelling:
    """`verdicts` and `probabilities` have a row for each of `posts.pairs`."""

    verdicts: pd.DataFrame
    probabilities: pd.DataFrame
    sentences: Callable[[Sequence[int] | None], pd.DataFrame]  # of the posts at these positions, or of all
    info: dict[str, Any]


def label_posts(
    posts: Posts, method: Method, hardware: Hardware, base_url: str | None = None, progress: bool = False
) -> Labelling:
    for name, dimension in posts.codebook.items() if method.correction in FITTED else []:
        count = sum(pair.name == name and pair.gold in dimension.labels for pair in posts.pairs)
        if count < FEWEST:
            raise InputError(
                f"{posts.table.name}: a fit needs {FEWEST} posts with a `label_{name}`, not {count}."
            )
    model = hardware.model
    if not (model or base_url):
        from tefspan.engine.loading import model_to_measure

        some = " ".join(posts.texts[:: 1 + len(posts.texts) // 1000])
        model = model_to_measure(language_of(some), hardware.device, hardware.load_in_4bit)
    backend = open_backend(model, base_url, hardware.device, hardware.precision, hardware.load_in_4bit)
    judged = judge_posts(posts, method, backend, progress)

    decisions: dict[int, Decision] = {}
    dimensions = {}
    for name in posts.codebook:
        own, dimensions[name] = _decisions(name, posts.pairs, judged, method)
        decisions |= own
    probabilities, table, verdicts = _tables(posts, judged, decisions)

    def sentences(of: Sequence[int] | None) -> pd.DataFrame:
        return table if of is None else table[table.post.isin(of)]

    info = _info(backend.identity, method, dimensions, posts)
    for message in _warnings(verdicts, posts):
        warnings.warn(message, stacklevel=2)
    return Labelling(verdicts, probabilities, sentences, info)


def _decisions(
    name: str, pairs: Sequence[Pair], judged: Sequence[Judged], method: Method
) -> tuple[dict[int, Decision], dict[str, Any]]:
    """The decision for each pair of one dimension, and what to say of it. No post is fitted on its own label."""
    members = [i for i, pair in enumerate(pairs) if pair.name == name]
    labels = list(pairs[members[0]].dimension.labels)
    known = [i for i in members if pairs[i].gold in labels and judged[i].counted.any()]
    if method.correction in FITTED and len(known) < 2:
        raise InputError(
            f"The model found no side in the posts labelled on {name!r}, so nothing can be fitted."
        )
    judgments = [judged[i].judgments for i in known]
    gold = [labels.index(pairs[i].gold) for i in known]
    tried, why = shortlist(method.rule, method.correction, gold, len(labels))
    chosen = choose(tried, judgments, gold)
    decisions = dict.fromkeys(members, chosen)
    if len(tried) > 1 or chosen.correction in FITTED:
        decisions.update(zip(known, held_out_decisions(tried, judgments, gold), strict=True))
    if (chosen.rule, chosen.correction) != tried[0]:
        why = f"they were clearly the best in cross-validation on {len(gold)} labelled posts"
    if "auto" in (method.rule, method.correction):
        LOG.info(f"For {name}: the rule {chosen.rule} and the correction {chosen.correction}, since {why}.")
    if method.correction == "auto" and len(known) < FEWEST:
        LOG.info(
            "Ten labelled posts would set its threshold: draw them with `tefspan sample`, and add --labels."
        )
    steps = f"We {_RULES[chosen.rule]}. We {_CORRECTIONS[chosen.correction].format(labelled=len(known))}."
    return decisions, _describe(chosen, judged[members[0]]) | {
        "why": why,
        "labelled": len(known),
        "method": steps,
    }


def _describe(chosen: Decision, example: Judged) -> dict[str, Any]:
    judge = example.judge
    described = {
        "rule": chosen.rule,
        "correction": chosen.correction,
        "prompt": judge.backend.render(judge.prompts(["..."])[0]),
        "answers": list(judge.answers),
        "both_orders": example.both_orders,
        "lean": example.lean.tolist(),
    }
    if chosen.fitted:
        described |= {"fitted_lean": chosen.fitted.lean.tolist(), "temperature": chosen.fitted.temperature}
    if chosen.offsets is not None:
        described |= {"offsets": chosen.offsets.tolist(), "temperature": chosen.temperature}
    return described


def _tables(
    posts: Posts, judged: Sequence[Judged], decisions: dict[int, Decision]
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """The output table, the sentences, and the output's own columns beside each pair's post and gold label."""
    rows, probabilities, frames = [], [], []
    sentences: list[dict[str, Any]] = []
    for i, (pair, each) in enumerate(zip(posts.pairs, judged, strict=True)):
        verdict, p, strength = _decide(each, decisions[i])
        rows.append({"dimension": pair.name, "flag": each.flag} | verdict)
        probabilities.append(p)
        sentences += _sentence_rows(pair, each, strength)
        if len(sentences) >= _ROWS or (sentences and i == len(judged) - 1):
            frames.append(pd.DataFrame(sentences))
            sentences = []
    added = pd.DataFrame(rows, columns=["dimension", "prediction", "confidence", "evidence", "flag"])
    labels = list(dict.fromkeys(label for each in posts.codebook.values() for label in each.labels))
    newer = pd.DataFrame(probabilities, columns=labels, dtype=float).add_prefix("p_")
    positions = [pair.post for pair in posts.pairs]
    nothing = pd.DataFrame(columns=["post", "dimension", "sentence", "prompt", "evidence"])
    return (
        newer,
        pd.concat(frames, ignore_index=True) if frames else nothing,
        added.assign(post=positions, gold=[pair.gold for pair in posts.pairs]),
    )


def _decide(judged: Judged, decision: Decision) -> tuple[dict[str, Any], dict[str, float], Array]:
    """A post's output cells, each label's probability, and each sentence's evidence for its label."""
    strength = np.zeros(len(judged.sentences))
    if not judged.counted.any():
        is_neutral = judged.sentences and np.isfinite(judged.p).all()
        return {"prediction": NOT_ADDRESSED if is_neutral else "", "evidence": ""}, {}, strength
    label, p = decision(judged.judgments)
    amounts = evidence(remove_lean(judged.judgments.sentences, decision.sentence_lean))[:, label]
    strength[judged.counted] = amounts
    strongest = np.flatnonzero(judged.counted)[amounts.argmax()]
    names = list(judged.judge.dimension.labels)
    verdict = {
        "prediction": names[label],
        "confidence": float(p[label]),
        "evidence": judged.sentences[strongest],
    }
    return verdict, dict(zip(names, p, strict=True)), strength


def _sentence_rows(pair: Pair, judged: Judged, strength: Array) -> list[dict[str, Any]]:
    judge = judged.judge
    headers = [f"p_{option}" for option in options(pair.dimension)]
    rows = []
    for i, prompt in enumerate(judge.prompts(judged.sentences)):
        row = {"post": pair.post, "dimension": pair.name, "sentence": judged.sentences[i]}
        row |= {"prompt": judge.backend.render(prompt), "evidence": strength[i]}
        rows.append(row | dict(zip(headers, judged.p[i], strict=True)))
    return rows


def _info(model: dict[str, str], method: Method, dimensions: dict[str, Any], posts: Posts) -> dict[str, Any]:
    info: dict[str, Any] = {
        "model": model["name"],
        "revision": model["revision"],
        "precision": model["precision"],
    }
    for key, between in [("rule", ", "), ("correction", ", "), ("prompt", "\n\n")]:
        info[key] = between.join(dict.fromkeys(each[key] for each in dimensions.values()))
    info |= {"style": method.style, "splitter": method.splitter, "language": method.language}
    return info | {"dimensions": dimensions}


def _warnings(verdicts: pd.DataFrame, posts: Posts) -> list[str]:
    found = []
    cure = "Label ten posts or more yourself, and measure again with the rule and the correction `auto`."
    for name, part in verdicts.groupby("dimension", sort=False):
        judged = part[part.prediction != ""]
        sided = judged[judged.prediction != NOT_ADDRESSED]
        shares = sided.prediction.value_counts(normalize=True)
        if len(judged) and sided.empty:
            found.append(
                f"Every post came out `{NOT_ADDRESSED}` on {name!r}. Its `neutral` may be worded too widely."
            )
        elif len(sided) >= 20 and shares.iloc[0] >= 0.9:
            found.append(
                f"{shares.iloc[0]:.0%} of the posts came out {shares.index[0]!r} on {name!r}. "
                f"The model may lean to that label. {cure}"
            )
        elif label := _label_of_long_posts(sided, posts.texts):
            found.append(
                f"On {name!r}, the longer a post, the likelier it came out {label!r}. "
                "That may be true of your posts, or a lean that adds up: check some long ones."
            )
    return found


def _label_of_long_posts(sided: pd.DataFrame, texts: Sequence[str]) -> str:
    lengths = [len(texts[post]) for post in sided.post]
    if len(sided) < 20 or len(set(lengths)) < 2:
        return ""
    for label in sided.prediction.unique():
        found = spearmanr(lengths, sided.prediction == label)
        if found.statistic > 0.3 and found.pvalue < 0.01:
            return label
    return ""
