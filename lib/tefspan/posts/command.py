"""The command `measure`."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

import tefspan
from tefspan.errors import InputError, unknown
from tefspan.files.arguments import check_outputs
from tefspan.files.dates import periods
from tefspan.files.pages import counted
from tefspan.files.tables import check_output, required, write_table
from tefspan.posts.method import FITTED, check_method
from tefspan.posts.table import read_posts

Columns = Sequence[tuple[str, str]]
_VALIDATION = ("labels", "confusion", "agreement")


def measure(
    file: Path,
    codebook: str,
    out: Path,
    column: Columns = (),
    labels: Sequence[Path] = (),
    shares: Path | None = None,
    validation: Path | None = None,
    report: Path | None = None,
    group: Sequence[str] = (),
    time: str | None = None,
    **options: Any,
) -> int:
    checks = (
        {key: validation.with_stem(f"{validation.stem}_{key}") for key in _VALIDATION} if validation else {}
    )
    check_outputs([file, codebook, labels], [out, shares, *checks.values()], report)
    _needs_a_report(report or shares, group=group, time=time)
    method = check_method(
        **{name: options[name] for name in ("rule", "correction", "language") if name in options}
    )
    needs_labels = bool(report or shares or validation) or method.correction in FITTED
    posts = read_posts(file, codebook, labels, needs_labels=needs_labels, **_reading(options, column))
    names = [name for key, each in posts.codebook.items() for name in (f"label_{key}", *each.placeholders)]
    _check_names(column, ["text", "id", "label", *names])
    for name in group:
        required(posts.table, name)
    if time:
        periods(posts.table, time)
    check_output(out, table=posts.table.iloc[[pair.post for pair in posts.pairs]])

    result = tefspan.measure(posts, codebook, progress=sys.stderr.isatty(), **options)
    write_table(result.documents, out)
    print(f"Wrote {out}: {_rows(result.documents)}")
    if shares:
        write_table(result.shares(group, time), shares)
    for key, table in result.validation().items() if checks else []:
        write_table(table, checks[key])
    if report:
        result.report(report, group, time)
    _say_written(shares, *checks.values(), report)
    return 0


def _take(options: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: options.pop(name) for name in names if name in options}


def _reading(options: dict[str, Any], column: Columns) -> Mapping[str, Any]:
    return _take(options, "encoding", "sheet", "limit") | {"columns": dict(column)}


def _check_names(column: Columns, known: Sequence[str]) -> None:
    for name, _ in column:
        if name.strip().casefold() not in map(str.casefold, known):
            raise unknown("name after --column", name, known)


def _needs_a_report(report: object, **flags: object) -> None:
    for name, value in flags.items():
        if value and not report:
            raise InputError(f"--{name.replace('_', '-')} shows only in a report: add --report FILE.html.")


def _rows(table: pd.DataFrame) -> str:
    return f"{counted(len(table), 'row')}, {(table['flag'] != '').sum():,} of them flagged."


def _say_written(*paths: Path | None) -> None:
    for path in filter(None, paths):
        print(f"Wrote {path}.")
