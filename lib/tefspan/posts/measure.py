"""Measure a table of posts against a codebook: read and check, judge, decide."""

import warnings
from collections.abc import Sequence
from pathlib import Path

from tefspan.defaults import AUTO, Hardware, provenance
from tefspan.errors import InputError
from tefspan.files.arguments import check_outputs
from tefspan.files.tables import Table, where, with_columns, write_table
from tefspan.posts.codebook import CodebookSource
from tefspan.posts.labelling import label_posts
from tefspan.posts.measurement import Measurement, methods_paragraph
from tefspan.posts.method import FITTED, check_method
from tefspan.posts.table import Posts, read_posts
from tefspan.statistics import FEWEST


def measure(
    table: Table | Posts,
    codebook: CodebookSource,
    model: str | Path | None = None,
    rule: str = AUTO,
    *,
    correction: str = AUTO,
    labels: Table | Sequence[Table] | None = None,
    shares: str | Path | None = None,
    language: str = "en",
    style: str = "original",
    splitter: str = "sentencex",
    base_url: str | None = None,
    device: str | None = None,
    precision: str | None = None,
    load_in_4bit: bool = False,
    encoding: str | None = None,
    sheet: str | None = None,
    progress: bool = False,
) -> Measurement:
    """Label the `text` of each row on each dimension of `codebook`: a file, a mapping, or "mind".

    `auto` reads the whole post and its sentences, and learns from people's labels, in the table or on
    the sheets `labels`. A rule alone gets the correction `descriptions`, and a correction alone the rule `tef`;
    `rule="tef", correction="none"` is the paper's. `shares` names a file for the labels' shares.
    """
    method = check_method(rule, correction, language, style, splitter)
    needs_labels = method.correction in FITTED
    posts = read_posts(table, codebook, labels, needs_labels=needs_labels, encoding=encoding, sheet=sheet)
    if needs_labels:
        _check_labels(posts)
    check_outputs([table, codebook, labels], [shares])

    hardware = Hardware(str(model or ""), device, precision, load_in_4bit)
    labelling = label_posts(posts, method, hardware, base_url, progress)

    verdicts = labelling.verdicts
    added = verdicts[["dimension", "prediction", "confidence", "evidence", "flag"]]
    documents = with_columns(posts.table.iloc[verdicts.post], added, labelling.probabilities)
    sentences = labelling.sentences(None)
    info = labelling.info | {"codebook_hash": posts.codebook_hash, "posts": len(posts.texts)} | provenance()
    info |= {"methods": methods_paragraph(info), "warnings": labelling.warnings}
    for message in info["warnings"]:
        warnings.warn(message, stacklevel=2)
    result = Measurement(documents, sentences, info, posts, verdicts)
    if shares:
        write_table(result.shares(), Path(shares))
    return result


def _check_labels(posts: Posts) -> None:
    for name, dimension in posts.codebook.items():
        count = sum(label in dimension.labels for label in posts.coders.gold(name))
        if count < FEWEST:
            raise InputError(
                f"{where(posts.table)}: a fit needs {FEWEST} posts with a `label_{name}`, not {count}."
            )
