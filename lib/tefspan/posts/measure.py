"""The job `measure`: read and check, judge, decide, write. The command line and Python both enter here."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tefspan.defaults import Hardware
from tefspan.errors import InputError, counted
from tefspan.files.table import TableSource
from tefspan.files.writing import check_fits, check_outputs, write_table
from tefspan.posts.codebook import CodebookSource
from tefspan.posts.labelling import label_posts
from tefspan.posts.measurement import Measurement, conclude, recorded_warnings
from tefspan.posts.method import check_method
from tefspan.posts.table import read_posts

_LOG = logging.getLogger("tefspan")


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
    method = check_method(rule, correction, language, style, splitter)
    if out and (group or time) and not (shares or report):
        raise InputError("--group and --time break down the shares: add --report FILE.html or --shares FILE.")
    checks = _validation_paths(validation)
    check_outputs([table, codebook, labels], [out, shares, *checks.values()], report)
    with recorded_warnings() as caught:
        reading: dict[str, Any] = {"columns": columns, "encoding": encoding, "sheet": sheet, "limit": limit}
        posts = read_posts(table, codebook, labels, group=group, time=time, cluster=cluster, **reading)
        if out:
            check_fits(posts.table.frame.iloc[[pair.post for pair in posts.pairs]], Path(out))

        hardware = Hardware(str(model or ""), device, precision, load_in_4bit)
        labelling = label_posts(posts, method, hardware, base_url, progress, pilot)
        info = labelling.info | {"is_pilot": pilot}
        result = conclude(posts, labelling.verdicts, info, labelling.sentences, caught)

        if out:
            write_table(result.documents, Path(out))
            flagged = (result.documents.flag != "").sum()
            _LOG.info(f"Wrote {out}: {counted(len(result.documents), 'row')}, {flagged:,} of them flagged.")
        if shares:
            write_table(result.shares(), Path(shares))
        for key, path in checks.items():
            write_table(result.validation()[key], path)
    if report:
        result.report(report)
    for written in filter(None, [shares, *checks.values(), report]):
        _LOG.info(f"Wrote {written}.")
    return result


def _validation_paths(validation: str | Path | None) -> dict[str, Path]:
    if not validation:
        return {}
    path = Path(validation)
    return {key: path.with_stem(f"{path.stem}_{key}") for key in ("labels", "confusion", "agreement")}
