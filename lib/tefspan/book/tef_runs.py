"""TEF's experiments: judge a labelled set once, then compute every rule from the record, with no model."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from tefspan.book import measures, records
from tefspan.book.data import SETS
from tefspan.engine.backend import Backend
from tefspan.errors import unknown
from tefspan.posts.codebook import built_in, read_codebook
from tefspan.posts.sentence_rules import FITTED, Judgments
from tefspan.statistics import FEWEST, Estimate
from tefspan.storage import digest
from tefspan.tef.corrections import geometric_mean, remove_lean
from tefspan.tef.fusion import RULES, Array, fuse, fusion_of
from tefspan.tef.judge import Judge, ask_all, judge_reversed, leans
from tefspan.tef.prompts import AUTHORS_STYLES, prompt_hash
from tefspan.tef.splitting import split, tidy

BASELINES = ("direct", "majority_vote", "soft_vote")
MAIN_STYLES = ("authors", "original")  # the others are their longer and shorter forms
_CORRECTIONS = ("none", "descriptions", "orders")
ENOUGH_MASS = 0.25  # below this share of its probability, a model would mostly have said something else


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
    codebook = read_codebook(built_in(codebook_name))
    rows = pairs.to_dict("records")
    dimensions = [codebook[row["dimension"]].filled(row) for row in rows]
    judges = [Judge(backend, dimension, style, any_word=any_word) for dimension in dimensions]
    one_for_each = dict(zip(pairs.dimension, judges, strict=True))
    masses = {name: judge.label_mass() for name, judge in one_for_each.items()}

    views = {"sentences": [split(text, splitter) for text in pairs.text]}
    if direct:
        views["direct"] = [[tidy(text)] for text in pairs.text]
    found = {"lean": leans(judges)}
    flagged = 0
    for view, posts in views.items():
        asked = list(zip(judges, posts, strict=True))
        p, flags = ask_all(asked)  # the dimensions of a built-in codebook all have the same answers
        found[view] = np.vsplit(p, np.cumsum([len(post) for post in posts])[:-1])
        flagged += sum(map(bool, flags))
        if both_orders:
            found[f"{view}_reversed"] = judge_reversed(asked)

    items = []
    for place, row in enumerate(rows):
        judged = {name: values[place] for name, values in found.items()}
        if all(len(p) and np.isfinite(p).all() for p in judged.values()):
            gold = list(dimensions[place].labels).index(row["label"])
            items.append({"id": row["id"], "dimension": row["dimension"], "gold": gold} | judged)
    hashes = {"data": digest(pairs.to_numpy().tolist()), "prompts": prompt_hash(codebook, style)}
    summary = {"codebook": codebook_name, "label_mass": masses, "left_out": len(rows) - len(items)}
    return hashes, items, summary | {"flagged_prompts": flagged}


class Run:
    """A whole run's record, under one correction. `variant` tells it from another run of the same name."""

    def __init__(self, record: records.Record, correction: str = "none", variant: str = "") -> None:
        if correction not in _CORRECTIONS:
            raise unknown("correction", correction, _CORRECTIONS)
        self.record = record
        self.correction = correction
        self.variant = variant
        self.items = record["items"]
        self.parameters = record["parameters"]
        self.dataset = self.parameters["dataset"]
        self.style = self.parameters.get("style", "original")
        self.model = records.short_name(record["model"]["name"])
        self.mind_language = self.dataset.split("_")[1] if self.dataset.startswith("mind_") else ""
        self.rules = ["direct", *RULES] if all("direct" in item for item in self.items) else list(RULES)

    @property
    def title(self) -> str:
        parts = [records.run_name(self.parameters), self.variant, f"n = {len(self.items)}"]
        return ", ".join(filter(None, parts))

    @property
    def label_mass(self) -> float:
        """The share of the model's probability that its labels hold, on its worst dimension."""
        return min(self.record["summary"]["label_mass"].values())

    def corrected(self, correction: str) -> "Run":
        return Run(self.record, correction, self.variant)

    def on(self, items: Iterable[dict[str, Any]]) -> "Run":
        """The same run, on only these items."""
        return Run(self.record | {"items": list(items)}, self.correction, self.variant)

    def by_dimension(self) -> dict[str, "Run"]:
        names = sorted({item["dimension"] for item in self.items})
        return {name: self.on(item for item in self.items if item["dimension"] == name) for name in names}

    def posts(self, rule: str = "tef") -> list[Array]:
        """What the rule fuses: for each pair, (judgments, labels), corrected."""
        view = "direct" if rule == "direct" else "sentences"
        if self.correction == "orders":
            return [geometric_mean([item[view], item[f"{view}_reversed"]]) for item in self.items]
        corrected = self.correction == "descriptions"
        return [remove_lean(np.array(item[view]), item["lean"] if corrected else 1) for item in self.items]

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each pair: its gold label, and each rule's label, confidence and margin for label 1."""
        table = pd.DataFrame(self.items, columns=["id", "dimension", "gold"])
        table["commonest"] = table.groupby("dimension").gold.transform(lambda gold: gold.mode()[0])
        for rule in self.rules:
            decided = [fuse(p, fusion_of(rule)) for p in self.posts(rule)]
            table[rule] = [fused.label for fused in decided]
            table[f"{rule}_confidence"] = [fused.confidence for fused in decided]
            table[f"{rule}_margin"] = [fused.scores[1] - fused.scores[0] for fused in decided]
        return table

    def outcomes(self, side: str) -> measures.Outcomes:
        """What a rule decided, or a rule and a correction such as `tef descriptions`.

        Speeches are resampled by bill, which opens their id, and the rest by post.
        """
        rule, _, correction = side.partition(" ")
        if correction in FITTED:
            return self._fitted_by_dimension(rule, correction)
        table = self.corrected(correction).table if correction else self.table
        return table[["id", "gold", "commonest"]].assign(
            seed=0,
            cluster=table.id.str[:3] if self.dataset.startswith("speeches") else table.id,
            predicted=table[rule],
            confidence=table.get(f"{rule}_confidence"),
        )

    def _fitted_by_dimension(self, rule: str, correction: str) -> measures.Outcomes:
        """As in a job, each dimension has its own fit, since each has its own lean."""
        parts = []
        for name, part in self.by_dimension().items():
            rows = self.table.index[self.table.dimension == name]
            parts.append(part._fitted(rule, correction).set_axis(rows))
        return pd.concat(parts).sort_index()

    def _fitted(self, rule: str, correction: str) -> measures.Outcomes:
        """Each pair is decided by a fit on the labels of the other four fifths, if there are enough."""
        if len(self.items) < FEWEST:
            return self.outcomes(f"{rule} descriptions")
        posts = self.corrected("descriptions").posts(rule)
        starts = np.cumsum([0, *map(len, posts[:-1])])
        judgments = Judgments(np.vstack(posts), starts, fusion_of(rule))
        names = list(map(str, self.table.index))  # in place of the texts, which a record does not hold
        labels, p, _ = judgments.decide(correction, self.table.gold.to_dict(), names)
        return self.outcomes(rule).assign(predicted=labels, confidence=p[self.table.index, labels])

    def estimate(self, side: str, minus: str | None = None, measure: str = "accuracy") -> Estimate:
        """A rule's score, or its difference from another's, with the book's interval."""
        return measures.estimate(measure, self.outcomes(side), self.outcomes(minus) if minus else None)

    def score(self, side: str, measure: str = "accuracy") -> float:
        return self.estimate(side, measure=measure).value

    def roc_area(self, rule: str) -> float:
        """For two labels: how often a pair of the second outscores one of the first, in the same dimension.

        It is the mean over the dimensions that have both labels, weighted by their pairs.
        """
        areas, sizes = [], []
        for _, pairs in self.table.groupby("dimension"):
            if pairs.gold.nunique() == 2:
                areas.append(roc_auc_score(pairs.gold, pairs[f"{rule}_margin"]))
                sizes.append(len(pairs))
        return float(np.average(areas, weights=sizes)) if areas else np.nan


def join_parts(parts: Sequence[records.Record]) -> records.Record:
    """One record from the parts of a run. Parts that ran on different machines may differ in precision."""
    parts = sorted(parts, key=lambda part: part["parameters"].get("part", 0))
    items = [item for part in parts for item in part["items"]]
    precisions = sorted({part["model"].get("precision") or "" for part in parts})
    model = parts[0]["model"] | {"precision": " and ".join(precisions)}
    masses = pd.DataFrame([part["summary"].get("label_mass", {}) for part in parts])
    return parts[0] | {"model": model, "summary": {"label_mass": masses.min().to_dict()}, "items": items}


def _is_whole(parts: Sequence[records.Record]) -> bool:
    """Whether these are all the parts of their run. No part says how many there are, but the set's size does."""
    given = parts[0]["parameters"]
    if not given.get("part"):
        return True
    size = min(given["limit"] or np.inf, SETS.judged.get(given["dataset"], np.inf))
    numbers = sorted(part["parameters"]["part"] for part in parts)
    return numbers == list(range(1, len(parts) + 1)) and len(parts) * given["part_size"] >= size


def read_runs(
    correction: str = "none", kind: str = "tef", styles: Sequence[str] | None = MAIN_STYLES
) -> list[Run]:
    """The shipped runs and the reader's own, the largest model first, in these prompt styles or in all.

    One that lacks a part is left out. Of runs that differ only in how much they judged, it takes the fullest.
    """
    by_run: dict[str, list[records.Record]] = {}
    for record in records.read_records(kind):
        by_run.setdefault(records.run_key(record, "part"), []).append(record)
    whole = [join_parts(parts) for parts in by_run.values() if _is_whole(parts)]
    whole = [record for record in whole if record["items"]]
    fullest = {}
    for record in sorted(whole, key=lambda run: ("direct" in run["items"][0], len(run["items"]))):
        fullest[records.run_key(record, "limit", "part", "part_size", "direct", "device")] = record
    runs = [Run(record, correction, _variant(record, fullest.values())) for record in fullest.values()]
    runs = [run for run in runs if styles is None or run.style in styles]
    return sorted(runs, key=lambda run: (-records.model_size(run.model), run.dataset, run.style, run.title))


def _variant(record: records.Record, others: Iterable[records.Record]) -> str:
    """The settings in which a run differs from others of its name."""

    def settings(run: records.Record) -> dict[str, Any]:
        given = {name: run["parameters"].get(name) or None for name in ("any_word", "splitter", "base_url")}
        return given | {"precision": run["model"].get("precision"), "revision": run["model"].get("revision")}

    name = records.run_name(record["parameters"])
    namesakes = [settings(other) for other in others if records.run_name(other["parameters"]) == name]
    own = settings(record)
    differing = [key for key in own if any(other[key] != own[key] for other in namesakes)]
    return ", ".join(f"{key} {own[key] or 'off'!s:.12}" for key in differing)
