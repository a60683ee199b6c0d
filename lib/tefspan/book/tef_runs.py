"""TEF's experiments: judge a labelled set once, then compute every rule from the record, with no model."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from tefspan.book import measures, records
from tefspan.engine.backend import Backend
from tefspan.errors import unknown
from tefspan.posts.choice import combine
from tefspan.posts.codebook import built_in, read_codebook
from tefspan.statistics import Estimate, Metric, accuracy
from tefspan.storage import digest
from tefspan.tef.corrections import geometric_mean, held_out, remove_lean
from tefspan.tef.fusion import RULES, Array, Fused, fuse, fusion_of
from tefspan.tef.judge import Judge, judge_all, judge_reversed, leans
from tefspan.tef.prompts import AUTHORS_STYLES, prompt_hash
from tefspan.tef.splitting import split, tidy

BASELINES = ("direct", "majority_vote", "soft_vote")
LITTLE_MASS = 0.25  # below this share of its probability, a model would mostly have said something else


def judge_pairs(
    backend: Backend,
    pairs: pd.DataFrame,
    codebook_name: str,
    style: str = "original",
    splitter: str = "paper",
    direct: bool = True,
    both_orders: bool = False,
    any_word: bool = False,
) -> tuple[dict[str, str], list[dict[str, Any]], dict[str, Any]]:
    """A record's hashes, items and summary. A pair that lacks any of its judgments is left out, and counted."""
    if style in AUTHORS_STYLES and codebook_name.startswith("mind"):
        codebook_name += "_names"  # the authors give each orientation's name, and no description
    codebook, rows = read_codebook(built_in(codebook_name)), pairs.to_dict("records")
    dimensions = [codebook[row["dimension"]].filled(row) for row in rows]
    judges = [Judge(backend, dimension, style, any_word=any_word) for dimension in dimensions]
    masses = {name: j.label_mass() for name, j in dict(zip(pairs.dimension, judges, strict=True)).items()}
    views = {"sentences": [split(text, splitter) for text in pairs.text]}
    views |= {"direct": [[tidy(text)] for text in pairs.text]} if direct else {}
    asked = [pair for posts in views.values() for pair in zip(judges, posts, strict=True)]
    found = {"lean": leans(judges)}
    for suffix, ask in [("", judge_all), ("_reversed", judge_reversed)][: 1 + both_orders]:
        judged = iter(ask(asked))
        found |= {view + suffix: [next(judged) for _ in rows] for view in views}
    items = [
        {"id": row["id"], "dimension": row["dimension"], "gold": list(judge.dimension.labels).index(row["label"])}
        | {name: values[i] for name, values in found.items()}
        for i, (row, judge) in enumerate(zip(rows, judges, strict=True))
        if all(len(values[i]) and np.isfinite(values[i]).all() for values in found.values())
    ]  # fmt: skip
    hashes = {"data": digest(pairs.to_numpy().tolist()), "prompts": prompt_hash(codebook, style)}
    summary = {"codebook": codebook_name, "label_mass": masses, "left_out": len(rows) - len(items)}
    return hashes, items, summary | {"flagged_prompts": len(backend.flags)}


class Run:
    """A record, or some of its `items`, under one correction: none, descriptions or orders.

    `table` has a row for each pair, with its gold label and each rule's label and confidence.
    """

    def __init__(
        self, record: records.Record, correction: str = "none", items: Sequence[Mapping[str, Any]] = ()
    ) -> None:
        if correction not in (known := ("none", "descriptions", "orders")):
            raise unknown("correction", correction, known)
        self.record = record
        self.correction = correction
        self.items = items or record["items"]
        self.dataset = record["parameters"]["dataset"]
        self.style = record["parameters"].get("style", "original")
        self.data = records.data_name(self.dataset)
        self.model = records.model_name(record)
        self.title = f"{self.model} on {self.data}, n = {len(self.items)}"
        self.rules = ["direct", *RULES] if self.items[0].get("direct") else list(RULES)

        table = pd.DataFrame(self.items, columns=["id", "dimension", "gold"])
        table["commonest"] = table.groupby("dimension").gold.transform(lambda gold: gold.mode()[0])
        self._fused: dict[str, list[Fused]] = {}
        for rule in self.rules:
            self._fused[rule] = [fuse(p, fusion_of(rule)) for p in self.posts(rule)]
            table[rule] = [fused.label for fused in self._fused[rule]]
            table[f"{rule}_confidence"] = [fused.confidence for fused in self._fused[rule]]
        self.table = table

    def posts(self, rule: str = "tef") -> list[Array]:
        """What the rule fuses: for each pair, (judgments, labels), corrected."""
        view = "direct" if rule == "direct" else "sentences"
        if self.correction == "orders":
            return [geometric_mean([item[view], item[f"{view}_reversed"]]) for item in self.items]
        corrected = self.correction == "descriptions"
        return [remove_lean(np.array(item[view]), item["lean"] if corrected else 1) for item in self.items]

    def corrected(self, correction: str) -> "Run":
        return Run(self.record, correction, self.items)

    def outcomes(self, rule: str) -> measures.Outcomes:
        """What a rule decided. Speeches are resampled by bill, which opens their id, and the rest by post."""
        table = self.table[["id", "gold", "commonest"]]
        return table.assign(
            seed=0,
            cluster=table.id.str[:3] if self.dataset.startswith("speeches") else table.id,
            predicted=self.table[rule],
            confidence=self.table.get(f"{rule}_confidence"),
        )

    def fitted_outcomes(self, rule: str) -> measures.Outcomes:
        """The same under the correction `labels`: each pair is decided by a fit on the other four fifths."""
        posts = self.corrected("descriptions").posts(rule)
        fits = held_out(posts, list(self.table.gold), fusion_of(rule))
        decided = [fit(post) for fit, post in zip(fits, posts, strict=True)]
        return self.outcomes(rule).assign(
            predicted=[fused.label for fused in decided], confidence=[fused.confidence for fused in decided]
        )

    def score(self, rule: str, metric: Metric = accuracy) -> float:
        return metric(self.table.gold, self.table[rule])

    def estimate(self, rule: str, minus: str | None = None, measure: str = "accuracy") -> Estimate:
        """A rule's score, or its difference from another's, with the book's interval."""
        return measures.estimate(measure, self.outcomes(rule), self.outcomes(minus) if minus else None)

    def beats_guessing(self) -> bool:
        """Whether TEF's accuracy is clearly above the trivial baseline."""
        return measures.lead_over_trivial("accuracy", self.outcomes("tef")).low > 0

    def roc_area(self, rule: str) -> float:
        """For two labels: how often a pair of the second outscores one of the first, in the same dimension.

        It is the mean over the dimensions that have both labels, weighted by their pairs.
        """
        leads = [fused.scores[1] - fused.scores[0] for fused in self._fused[rule]]
        areas, sizes = [], []
        for _, pairs in self.table.assign(lead=leads).groupby("dimension"):
            if pairs.gold.nunique() == 2:
                areas.append(roc_auc_score(pairs.gold, pairs.lead))
                sizes.append(len(pairs))
        return float(np.average(areas, weights=sizes)) if areas else np.nan

    @property
    def caution(self) -> str:
        """A warning for a run whose labels hold little of the model's probability; otherwise empty."""
        least = min(self.record["summary"]["label_mass"].values())
        return f"its labels hold only {least:.0%} of the model's probability" if least < LITTLE_MASS else ""


def default_labels_hashes(codebook: str | Path) -> dict[str, str]:
    """Of a codebook's prompts, and of what the default rule makes of one example."""
    sentences = np.array([[0.9, 0.1], [0.4, 0.6]])
    example = combine(np.array([0.2, 0.8]), sentences)
    return {
        "prompts": prompt_hash(read_codebook(codebook), "original"),
        "rule": digest(example.round(6).tolist()),
    }


def join_parts(parts: Sequence[records.Record]) -> records.Record:
    """One record from the parts of a run. Parts that ran on different machines may differ in precision."""
    parts = sorted(parts, key=lambda part: part["parameters"].get("part", 0))
    items = []
    for part in parts:
        items += part["items"]
    precisions = sorted({part["model"].get("precision") or "" for part in parts})
    model = parts[0]["model"] | {"precision": " and ".join(precisions)}
    masses: dict[str, float] = {}
    warnings = []
    for part in parts:
        for dimension, mass in part["summary"].get("label_mass", {}).items():
            masses[dimension] = min(mass, masses.get(dimension, mass))
        warnings += part["summary"].get("warnings", [])
    summary = parts[0]["summary"] | {"label_mass": masses, "warnings": warnings}
    for total in ("left_out", "flagged_prompts", "seconds", "tokens"):
        summary[total] = sum(part["summary"].get(total, 0) for part in parts)
    return parts[0] | {"model": model, "summary": summary, "items": items}


def read_joined(kind: str = "tef") -> list[records.Record]:
    """Every run of a kind, with its parts joined."""
    by_run: dict[str, list[records.Record]] = {}
    for record in records.read_records(kind):
        shared = records.identity(record["parameters"] | {"part": 0})
        by_run.setdefault(digest(sorted(shared.items())), []).append(record)
    return [join_parts(parts) for parts in by_run.values()]


def read_runs(correction: str = "none", kind: str = "tef", style: str | None = "original") -> list[Run]:
    """The shipped runs and the reader's own, in one prompt style or, with None, in all.

    Of runs with one data set, model and splitter it takes the largest, and of those one that has Direct.
    """
    fullest = {}
    for record in sorted(read_joined(kind), key=lambda run: (len(run["items"]), "direct" in run["items"][0])):
        given = record["parameters"]
        own_style = given.get("style", "original")
        if style in (None, own_style):
            fullest[given["dataset"], given["model"], own_style, given.get("splitter", "")] = record
    return [Run(fullest[key], correction) for key in sorted(fullest)]
