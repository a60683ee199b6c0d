"""The result of measuring, and what a researcher takes from it: its validation, its shares, and how to cite it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tefspan.files.arguments import as_list, check_outputs, group_names
from tefspan.files.dates import periods
from tefspan.posts.codebook import NOT_ADDRESSED
from tefspan.posts.report import ALL, write_report
from tefspan.posts.table import Posts
from tefspan.statistics import FEWEST, coder_agreement, confusion, corrected_share, scores_by_label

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
class Measurement:
    """`documents` has a row for each post and dimension, and `sentences` one for each sentence behind them.

    `info` says how they were made, and its `methods` is a paragraph for a paper.
    """

    documents: pd.DataFrame
    sentences: pd.DataFrame
    info: dict[str, Any] = field(repr=False)
    _posts: Posts = field(repr=False)
    _verdicts: pd.DataFrame = field(repr=False)  # for each document: its post, prediction and gold label

    def labels(self) -> pd.DataFrame:
        """For each row of `documents`: its `dimension`, and people's `label`, which is empty where there is none."""
        return self._verdicts[["dimension", "gold"]].rename(columns={"gold": "label"})

    def validation(self) -> dict[str, pd.DataFrame]:
        """The model against people: `labels` (precision, recall, F1), `confusion`, and `agreement` (kappa, alpha)."""
        tables: dict[str, list[pd.DataFrame]] = {"labels": [], "confusion": [], "agreement": []}
        for name, verdicts in self._verdicts.groupby("dimension", sort=False):
            checked = verdicts[(verdicts.gold != "") & (verdicts.prediction != "")]
            if checked.empty:
                continue
            labels = list(self._posts.codebook[name].labels)
            if NOT_ADDRESSED in {*checked.gold, *checked.prediction}:
                labels.append(NOT_ADDRESSED)
            counts = confusion(checked.gold, checked.prediction, labels)
            found = {
                "labels": scores_by_label(list(checked.gold), list(checked.prediction), labels).reset_index(),
                "confusion": counts.add_prefix("model_").rename_axis("people").reset_index(),
                "agreement": self._agreement(name, checked),
            }
            for key, table in found.items():
                table.insert(0, "dimension", name)
                tables[key].append(table)
        empty = pd.DataFrame(columns=["dimension"])
        return {key: pd.concat(parts, ignore_index=True) if parts else empty for key, parts in tables.items()}

    def shares(self, group: str | Sequence[str] | None = None, time: str | None = None) -> pd.DataFrame:
        """Each label's share, from 0 to 1, of the posts that address a dimension: overall, by group and by time.

        Where ten posts have people's labels, `corrected` allows for the model's errors, from `low` to `high`.
        """
        table = self._posts.table
        cuts = {name: np.array(group_names(table, name)) for name in as_list(group)}
        strata = self._posts.coders.strata or next(iter(cuts.values()), [""] * len(table))
        views = [[], *([name] for name in cuts)]
        if time:
            views += [[*view, time] for view in views]
            cuts[time] = periods(table, time).to_numpy()
        judged = self._verdicts[self._verdicts.prediction != ""]
        judged = judged.assign(stratum=np.asarray(strata)[judged.post])
        cells, figures = [], []
        for view in views:
            keys = [judged.dimension, *(cuts[name][judged.post] for name in view)]
            for (name, *values), part in judged.groupby(keys):
                for label in self._posts.codebook[name].labels:
                    cells.append(
                        [name, *(dict(zip(view, values, strict=True)).get(cut, ALL) for cut in cuts)]
                    )
                    figures.append(_share(part, label))
        columns = ["label", "posts", "share", "labelled", "corrected", "low", "high"]
        headers = [f"input_{name}" if name in ("dimension", *columns) else name for name in cuts]
        parts = [pd.DataFrame(cells, columns=["dimension", *headers]), pd.DataFrame(figures, columns=columns)]
        return pd.concat(parts, axis=1)

    def report(
        self, path: str | Path, group: str | Sequence[str] | None = None, time: str | None = None
    ) -> None:
        """Write a page with what to do next, the validation, the shares, posts to read, and the methods."""
        check_outputs([], [], path)
        tables = self.validation() | {"shares": self.shares(group, time)}
        write_report(Path(path), self.info, self._posts, self._verdicts, self.sentences, tables)

    def _agreement(self, name: str, checked: pd.DataFrame) -> pd.DataFrame:
        """Among people, then between the model and each of them, then between it and their majority."""
        people = self._posts.coders.labels[name].rename(columns={"model": "input_model"})
        model = checked.set_index("post").prediction
        against = {coder: people[coder] for coder in people}
        parts = []
        if len(against) > 1:
            parts.append(coder_agreement(people))
            against["people's majority"] = checked.set_index("post").gold
        for coder, labels in against.items():
            parts.append(coder_agreement(pd.DataFrame({"model": model, coder: labels})))
        return pd.concat(parts, ignore_index=True)


def _share(verdicts: pd.DataFrame, label: str) -> list[Any]:
    verdicts = verdicts.sort_values("gold", key=lambda gold: gold == "", kind="stable")  # the labelled first
    predicted = _indicate(verdicts.prediction, label)
    gold = _indicate(verdicts.gold[verdicts.gold != ""], label)
    found = corrected_share(predicted, gold, verdicts.stratum) if len(gold) >= FEWEST else None
    corrected = [found.value / 100, found.low / 100, found.high / 100] if found else [np.nan] * 3
    return [label, predicted.count(), predicted.mean(), len(gold), *corrected]


def _indicate(labels: pd.Series, label: str) -> pd.Series:
    return (labels == label).astype(float).mask(labels == NOT_ADDRESSED)


def methods_paragraph(info: Mapping[str, Any]) -> str:
    versions = ", ".join(f"{name} {version}" for name, version in info["versions"].items())
    posts = "one post" if info["posts"] == 1 else f"{info['posts']:,} posts"
    sentences = [
        f"We labelled {posts} on {info['date']} with the language model {info['model']} "
        f"(revision {info['revision'] or 'unknown'}, precision {info['precision']}), reading the probability that it "
        f"gave each label under tefspan's {info['style']} prompt and our codebook (hash {info['codebook_hash']})."
    ]
    alike: dict[str, list[str]] = {}
    for name, made in info["dimensions"].items():
        steps = f"{_RULES[made['rule']]}. We {_CORRECTIONS[made['correction']].format_map(made)}."
        if made["both_orders"] and made["correction"] != "orders":
            steps += " The labels stood under letters, in both orders."
        alike.setdefault(steps, []).append(name)
    sentences += [f"For {', '.join(names)} we {steps}" for steps, names in alike.items()]
    return " ".join([*sentences, f"Software: {versions}."])
