"""The job `measure` and its result: read and check, judge, decide, write. The command line and Python enter here."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from tefspan.engine.backend import LOG, Hardware
from tefspan.errors import InputError, counted
from tefspan.files.table import TableSource, with_columns
from tefspan.files.writing import check_fits, check_outputs, write_table
from tefspan.posts.codebook import CodebookSource
from tefspan.posts.doubts import warn_of_doubts, with_draw_inferred
from tefspan.posts.models import Models
from tefspan.posts.report import methods_paragraph, say_findings, write_report
from tefspan.posts.sentence_rules import SentenceRule, label_by_sentences, sentence_rule
from tefspan.posts.shares import share_table
from tefspan.posts.table import Cuts, Posts, Task, read_cuts, read_posts
from tefspan.posts.validation import TABLES, USELESS, Labelling, with_flag
from tefspan.storage import provenance


@dataclass(frozen=True)
class Measurement:
    """`documents` has a row for each post and dimension. `info` says how they were made.

    Its `methods` is a paragraph for a paper, and is empty for a pilot or where the labels should not be used.
    """

    documents: pd.DataFrame
    info: dict[str, Any] = field(repr=False)
    _posts: Posts = field(repr=False)
    _labellings: list[Labelling] = field(repr=False)
    _models: Models = field(repr=False)

    @cached_property
    def sentences(self) -> pd.DataFrame:
        """A row for each sentence, with its evidence. The model may have to read them when this is first asked for."""
        models = self._models.open()
        tables = []
        for each in self._labellings:
            table = each.sentences.assign(dimension=each.task.name)
            tables.append(table.join(each.judge_alone(*models)) if each.judge_alone else table)
        table = pd.concat(tables).sort_values("post", kind="stable", ignore_index=True)
        first = ["post", "dimension", "sentence", "prompt", "evidence"]
        return table.reindex(columns=[*first, *table.filter(regex="^p_")])

    def labels(self) -> pd.DataFrame:
        """For each row of `documents`: its `dimension`, people's `label`, and the posts that this label `stands_for`.

        Where there is no label, they are empty and 0.
        """
        parts = []
        for each in self._labellings:
            rows = each.rows[["dimension", "gold"]].rename(columns={"gold": "label"})
            parts.append(rows.assign(stands_for=each.task.weights.weight.reindex(rows.index, fill_value=0.0)))
        return _by_post(parts).set_axis(self.documents.index)

    def validation(self) -> dict[str, pd.DataFrame]:
        """The model against people: `labels` (precision, recall, F1), `confusion`, and `agreement` (kappa, alpha)."""
        validations = {each.task.name: each.validation for each in self._labellings if each.validation}
        found = {}
        for key in TABLES:
            parts = {name: getattr(validation, key) for name, validation in validations.items()}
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
        return share_table(*self._cut_by(group, time, cluster))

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
            labellings, cuts = self._cut_by(group, time, cluster)
        info = self.info | {"warnings": list(dict.fromkeys([*self.info["warnings"], *caught]))}
        info["methods"] = methods_paragraph(info, labellings, cuts)
        write_report(Path(path), info, self._posts.table, labellings, cuts)

    def _cut_by(
        self, group: str | Sequence[str] | None, time: str | None, cluster: str | None
    ) -> tuple[list[Labelling], Cuts]:
        """New groups or periods may show how the labelled posts were drawn."""
        given = read_cuts(self._posts.table, group, time, cluster)
        cuts = Cuts(*(new or own for new, own in zip(given, self._posts.cuts, strict=True)))
        return [with_draw_inferred(each, cuts) for each in self._labellings], cuts


def measure(
    table: TableSource,
    codebook: CodebookSource,
    model: str | Path | None = None,
    rule: str | None = None,
    *,
    correction: str | None = None,
    labels: TableSource | Sequence[TableSource] | None = None,
    pilot: bool = False,
    out: str | Path | None = None,
    shares: str | Path | None = None,
    validation: str | Path | None = None,
    report: str | Path | None = None,
    group: str | Sequence[str] | None = None,
    time: str | None = None,
    cluster: str | None = None,
    language: str | None = None,
    style: str = "original",
    splitter: str = "sentencex",
    base_url: str | None = None,
    device: str | None = None,
    precision: str | None = None,
    load_in_4bit: bool = False,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    limit: int | None = None,
    progress: bool = False,
) -> Measurement:
    """Label the `text` of each row on each dimension of `codebook`: a file, a mapping, or "mind".

    By default each label gets its own branch, and a head learns from people's labels, in the table or on the
    sheets `labels`. A sentence rule alone gets the correction `descriptions`, and a correction alone the rule
    `tef`; `rule="tef", correction="none"` is the paper's. A `pilot` judges only the labelled posts.

    `out`, `shares`, `validation` and `report` name files to write. The shares are broken down by the columns
    `group` and `time`, and their intervals allow for posts that share a value of the column `cluster`.
    """
    by_sentences = sentence_rule(rule or "auto", correction or "", style, splitter)
    if by_sentences and pilot:
        raise InputError("A pilot compares the readings of `branches`. Name no other rule or correction.")
    if out and (group or time) and not (shares or report):
        raise InputError("--group and --time break down the shares: add --report FILE.html or --shares FILE.")
    base = Path(validation or "")
    checks = {key: base.with_stem(f"{base.stem}_{key}") for key in TABLES if validation}
    check_outputs([table, codebook, labels], [out, shares, *checks.values()], report)
    with recorded_warnings() as caught:
        reading: dict[str, Any] = {"columns": columns, "encoding": encoding, "sheet": sheet, "limit": limit}
        posts = read_posts(table, codebook, labels, group, time, cluster, language, **reading)
        if by_sentences:
            by_sentences.check(posts)
        if out:
            check_fits(pd.concat([posts.table.frame] * len(posts.tasks)), Path(out))

        named = Models(Hardware(str(model or ""), device, precision, load_in_4bit), base_url)
        first = posts.tasks[0]
        models = named.with_defaults(list(first.readable.text), first.language, bool(by_sentences))
        backend, encoder = models.open()
        labellings = [_label(task, by_sentences, backend, encoder, pilot, progress) for task in posts.tasks]

        labellings = _flag_other_languages(labellings, models.beyond(first.readable.text))
        labellings = [with_draw_inferred(each, posts.cuts) for each in labellings]
        for each in labellings:
            warn_of_doubts(each, adds_up=bool(by_sentences))
        info = _info(posts, labellings, backend, encoder)
        info["language"] = first.language or models.language or "en"
        info |= {"style": style, "splitter": splitter, "is_pilot": pilot, "warnings": caught}
        info["methods"] = methods_paragraph(info, labellings, posts.cuts)
        say_findings(info, labellings, posts.cuts)
        documents = _documents(posts, labellings)
        if isinstance(table, pd.DataFrame) and len(labellings) == 1:  # pandas assigns a column by the index
            documents.index = posts.table.rows
        result = Measurement(documents, info, posts, labellings, models)

        if out:
            write_table(result.documents, Path(out))
            flagged = (result.documents.flag != "").sum()
            LOG.info(f"Wrote {out}: {counted(len(result.documents), 'row')}, {flagged:,} of them flagged.")
        if shares:
            write_table(result.shares(), Path(shares))
        for key, path in checks.items():
            write_table(result.validation()[key], path)
    if report:
        result.report(report)
    for written in filter(None, [shares, *checks.values(), report]):
        LOG.info(f"Wrote {written}.")
    return result


def _label(
    task: Task, rule: SentenceRule | None, backend: Any, encoder: Any, pilot: bool, progress: bool
) -> Labelling:
    if task.readable.empty:
        info = {"rule": rule.name if rule else "branches", "correction": rule.correction if rule else "none"}
        info |= {"prompt": "", "method": "", "why": "no post has any text"}
        return Labelling(task, info, pd.DataFrame(), pd.DataFrame(columns=["post", "sentence", "evidence"]))
    if rule:
        return label_by_sentences(task, rule, backend, progress)
    from tefspan.posts.deciding import label_by_branches

    return label_by_branches(task, backend, encoder, pilot, progress)


def _flag_other_languages(labellings: list[Labelling], posts: pd.Index) -> list[Labelling]:
    if posts.empty:
        return labellings
    warnings.warn(
        f"The model knows only English, so the rows of {counted(len(posts), 'post')} in other languages are "
        "flagged. To read them well, give --language with the commonest one's code, such as --language es.",
        stacklevel=2,
    )
    flagged = []
    for each in labellings:
        flags = with_flag(each.rows.flag, each.rows.index.isin(posts), "not in English")
        flagged.append(replace(each, verdicts=each.verdicts.assign(flag=flags)))
    return flagged


def _by_post(parts: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """The dimensions' tables as one, with each post's rows together."""
    return pd.concat(parts).sort_index(kind="stable")


def _documents(posts: Posts, labellings: Sequence[Labelling]) -> pd.DataFrame:
    added = _by_post(each.rows.drop(columns="gold") for each in labellings)
    if useless := [each.task.name for each in labellings if each.is_useless]:
        is_useless = added.dimension.isin(useless) & (added.prediction != "")
        added["flag"] = with_flag(added.flag, is_useless, USELESS)
    return with_columns(posts.table.frame.iloc[added.index], added)


def _info(posts: Posts, labellings: Sequence[Labelling], backend: Any, encoder: Any) -> dict[str, Any]:
    identity = (backend or encoder).identity
    info = {"model": identity["name"], "revision": identity["revision"], "precision": identity["precision"]}
    if encoder:
        info |= {"encoder": encoder.identity["name"], "encoder_revision": encoder.identity["revision"]}
    dimensions = {each.task.name: dict(each.info) for each in labellings}
    for key, between in [("rule", ", "), ("correction", ", "), ("prompt", "\n\n")]:
        info[key] = between.join(dict.fromkeys(each[key] for each in dimensions.values()))
    return info | {
        "pilot": [row for each in dimensions.values() for row in each.pop("pilot", [])],
        "dimensions": dimensions,
        "codebook_hash": posts.codebook_hash,
        "posts": len(posts.table),
        "judged": len(set().union(*(each.judged.index for each in labellings))),
        **provenance(),
    }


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
