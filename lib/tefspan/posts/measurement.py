"""The result of measuring, and what a researcher takes from it: its validation, its shares, and how to cite it."""

import logging
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tefspan.defaults import provenance
from tefspan.errors import listed
from tefspan.files.table import with_columns
from tefspan.files.writing import check_outputs
from tefspan.posts.codebook import NOT_ADDRESSED
from tefspan.posts.report import Sentences, methods_paragraph, narrowing, write_report
from tefspan.posts.shares import Sample, corrected_shares, is_lopsided
from tefspan.posts.table import ALL, Cuts, Posts, read_cuts
from tefspan.posts.validation import Validation, indicators, validate
from tefspan.statistics import FEWEST

USELESS = "no better than the commonest label"
_SHARES = ["label", "posts", "share", "labelled", "corrected", "low", "high", "narrowed"]


@dataclass(frozen=True)
class Measurement:
    """`documents` has a row for each post and dimension. `info` says how they were made.

    Its `methods` is a paragraph for a paper, and is empty for a pilot or where the labels should not be used.
    """

    documents: pd.DataFrame
    info: dict[str, Any] = field(repr=False)
    _posts: Posts = field(repr=False)
    _verdicts: pd.DataFrame = field(repr=False)  # by post: each document's dimension, verdict and gold label
    _validations: dict[str, Validation] = field(repr=False)  # of the dimensions that have labelled posts
    _sentences: Sentences = field(repr=False)

    @cached_property
    def sentences(self) -> pd.DataFrame:
        """A row for each sentence, with its evidence. The model may have to read them when this is first asked for."""
        return self._sentences(None)

    def labels(self) -> pd.DataFrame:
        """For each row of `documents`: its `dimension`, people's `label`, and the posts that this label `stands_for`.

        Where there is no label, they are empty and 0.
        """
        weights = {name: each.weight.to_dict() for name, each in self._posts.weights.items()}
        rows = [(pair.name, pair.gold, weights[pair.name].get(pair.post, 0.0)) for pair in self._posts.pairs]
        return pd.DataFrame(rows, columns=["dimension", "label", "stands_for"])

    def validation(self) -> dict[str, pd.DataFrame]:
        """The model against people: `labels` (precision, recall, F1), `confusion`, and `agreement` (kappa, alpha)."""
        found = {}
        for key in ("labels", "confusion", "agreement"):
            parts = {name: each.tables[key] for name, each in self._validations.items()}
            table = pd.concat(parts or {"": pd.DataFrame()}, names=["dimension"])
            found[key] = table.reset_index("dimension").reset_index(drop=True)
        return found

    def shares(
        self, group: str | Sequence[str] | None = None, time: str | None = None, cluster: str | None = None
    ) -> pd.DataFrame:
        """Each label's share, from 0 to 1, of the posts that address a dimension: overall, by group and by time.

        Where ten posts have people's labels, `corrected` allows for the model's errors, from `low` to `high`.
        That interval is `narrowed` by so much, against people's labels alone. It is wider where posts that
        share a value of the column `cluster` are alike. The arguments default to those of `measure`.
        """
        return _shares(self._posts, self._verdicts, self._cuts(group, time, cluster))

    def report(
        self,
        path: str | Path,
        group: str | Sequence[str] | None = None,
        time: str | None = None,
        cluster: str | None = None,
    ) -> None:
        """Write a page with what to do next, the validation, the shares, posts to read, and the methods."""
        check_outputs([], [], path)
        with recorded_warnings() as caught:
            posts = replace(self._posts, cuts=self._cuts(group, time, cluster))
        info = self.info | {"warnings": list(dict.fromkeys([*self.info["warnings"], *caught]))}
        info["methods"] = methods_paragraph(info, posts, self._validations)
        shares = _shares(posts, self._verdicts, posts.cuts)
        write_report(Path(path), info, posts, self._verdicts, self._validations, shares, self._sentences)

    def _cuts(self, group: str | Sequence[str] | None, time: str | None, cluster: str | None) -> Cuts:
        given = read_cuts(self._posts.table, group, time, cluster)
        own = self._posts.cuts
        clustered = given if cluster else own
        return replace(clustered, groups=given.groups or own.groups, periods=given.periods or own.periods)


@contextmanager
def recorded_warnings() -> Iterator[list[str]]:
    """Gather the block's warnings, even those that the caller has silenced. Each still reaches her at once."""
    caught: list[str] = []
    callers_filters = list(warnings.filters)
    callers_way = warnings.showwarning

    def record(message: Warning | str, category: type[Warning], filename: str, line: int, *_: Any) -> None:
        if category is UserWarning:
            if str(message) in caught:
                return
            caught.append(str(message))
        with warnings.catch_warnings():
            warnings.filters = callers_filters
            warnings.showwarning = callers_way
            warnings.warn_explicit(message, category, filename, line)

    with warnings.catch_warnings(action="always", category=UserWarning):
        warnings.showwarning = record  # type: ignore[assignment]
        yield caught


def conclude(
    posts: Posts, verdicts: pd.DataFrame, info: Mapping[str, Any], sentences: Sentences, caught: list[str]
) -> Measurement:
    """From a row for each of `posts.pairs`, with its prediction, confidence, evidence, flag and `p_<label>`."""
    own = verdicts[["prediction", "confidence", "evidence", "flag"]].set_axis(
        [pair.post for pair in posts.pairs]
    )
    own.insert(0, "dimension", [pair.name for pair in posts.pairs])
    own["flag"] = [posts.flags[post] or flag for post, flag in own.flag.items()]
    with_gold = own.assign(gold=[pair.gold for pair in posts.pairs])
    validations = _validate(posts, with_gold)

    useless = [name for name, each in validations.items() if each.is_useless]
    is_useless = own.dimension.isin(useless) & (own.prediction != "")
    own["flag"] = own.flag.mask(is_useless, (own.flag + f"; {USELESS}").str.removeprefix("; "))
    added = pd.concat(
        [own.reset_index(drop=True), verdicts.filter(regex="^p_").reset_index(drop=True)], axis=1
    )
    documents = with_columns(posts.table.frame.iloc[own.index], added)

    info = {**info, "codebook_hash": posts.codebook_hash, "posts": len(posts.texts), **provenance()}
    info["judged"] = own.index[own.prediction != ""].nunique()
    info |= {"methods": methods_paragraph(info, posts, validations), "warnings": caught}
    if not info["is_pilot"]:
        _say_findings(posts, with_gold, validations)
    return Measurement(documents, info, posts, with_gold, validations, sentences)


def _validate(posts: Posts, verdicts: pd.DataFrame) -> dict[str, Validation]:
    validations = {}
    for name, judged in verdicts[verdicts.prediction != ""].groupby("dimension", sort=False):
        checked = judged[judged.gold != ""]
        if checked.empty:
            continue
        found = validations[name] = validate(checked, posts.coders[name].labels, posts.codebook[name])
        if found.is_useless:
            warnings.warn(
                f"On the labelled posts, {name!r} does {USELESS}: the model is right on "
                f"{found.accuracy.value:.1f}%, and that label on {found.commonest:.1f}%. Its rows are flagged.",
                stacklevel=2,
            )
        _check_spread(posts, name, judged.prediction, checked.index)
    return validations


def _say_findings(posts: Posts, verdicts: pd.DataFrame, validations: Mapping[str, Validation]) -> None:
    overall = _shares(posts, verdicts, replace(posts.cuts, groups={}, periods={}))
    for name, rows in overall.dropna(subset="corrected").groupby("dimension", sort=False):
        found = validations[name]
        shares = (
            f"{row.label} {row.corrected:.1%} ({row.low:.1%} to {row.high:.1%})" for row in rows.itertuples()
        )
        logging.getLogger("tefspan").info(
            f"On {name}, the model agrees with people on {found.accuracy.value:.1f}% of {found.posts:,} posts, "
            f"and the commonest label on {found.commonest:.1f}%.\n"
            f"Corrected shares: {listed(shares)}. {narrowing(rows)}"
        )


def _check_spread(posts: Posts, name: str, predictions: pd.Series, checked: pd.Index) -> None:
    """Labels that came with no word on their draw may be the first rows, or posts that were picked out."""
    for each in posts.coders[name].draws:
        if each.is_stated:
            checked = checked.difference(each.stands_for.index)
    if checked.empty:
        return
    kinds = {"the model's labels": predictions} | {
        repr(key): each for key, each in posts.cuts.periods.items()
    }
    for kind, values in kinds.items():
        if is_lopsided(values, checked):
            warnings.warn(
                f"The posts labelled on {name!r} are spread over {kind} as no random draw would be, so their "
                "validation and corrected shares may be off. Draw them with `tefspan sample`.",
                stacklevel=2,
            )


def _shares(posts: Posts, verdicts: pd.DataFrame, cuts: Cuts) -> pd.DataFrame:
    """First the rows for all posts, then for each way of cutting them."""
    values = cuts.groups | cuts.periods
    views = [[], *([name] for name in cuts.groups)]
    views += [[*view, time] for view in views for time in cuts.periods]
    judged = verdicts[verdicts.prediction != ""]
    rows = []
    for view in views:
        keys = [judged.dimension, *(values[name][judged.index].to_numpy() for name in view)]
        for (name, *key), part in judged.groupby(keys):
            chosen = dict(zip(view, key, strict=True))
            place = [name, *(chosen.get(cut, ALL) for cut in values)]
            rows += [[*place, *row] for row in _shares_among(part, name, posts, cuts)]
    headers = [f"input_{name}" if name in ("dimension", *_SHARES) else name for name in values]
    return pd.DataFrame(rows, columns=["dimension", *headers, *_SHARES])


def _shares_among(verdicts: pd.DataFrame, name: str, posts: Posts, cuts: Cuts) -> list[list[Any]]:
    dimension = posts.codebook[name]

    def laid_out(given: pd.Series) -> Any:
        """Where a post may have any number of labels, it counts even with none."""
        counts = (given != NOT_ADDRESSED) | dimension.multiple
        return np.column_stack([indicators(given, list(dimension.labels)), counts])

    model = laid_out(verdicts.prediction)
    *totals, count = model.sum(axis=0)
    is_labelled = verdicts.index.isin(posts.weights[name].index)
    corrected = np.full((len(totals), 4), np.nan)
    if is_labelled.sum() >= FEWEST:
        labelled = Sample.among(posts.weights[name], verdicts.index, laid_out(verdicts.gold))
        clusters = None if cuts.clusters is None else cuts.clusters[verdicts.index]
        corrected = corrected_shares(model, labelled, clusters)
    return [
        [label, int(count), total / count if count else np.nan, int(is_labelled.sum()), *figures]
        for label, total, figures in zip(dimension.labels, totals, corrected, strict=True)
    ]
