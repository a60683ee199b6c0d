"""The commands `train` and `score`."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

import tefspan
from tefspan.answers.roll import Roll, check_review, read_roll
from tefspan.answers.scorer import Scorer, is_plain_model
from tefspan.answers.train import is_main_process
from tefspan.errors import InputError, unknown
from tefspan.files.arguments import check_outputs
from tefspan.files.pages import counted
from tefspan.files.tables import check_output

Columns = Sequence[tuple[str, str]]
_ANSWER_COLUMNS = ("question_id", "answer", "score", "id", "student")


def train(
    file: Path,
    rubrics: str,
    out: Path,
    column: Columns = (),
    marks: Sequence[Path] = (),
    report: Path | None = None,
    **options: Any,
) -> int:
    check_outputs([file, rubrics, marks], [], report)
    roll = _read_roll(file, rubrics, marks, column, options)
    scorer = tefspan.train(roll, rubrics, out=out, progress=sys.stderr.isatty(), **options)
    if not is_main_process():
        return 0
    info = scorer.info
    if len(info.get("comparison", [])) > 1:
        print(pd.DataFrame(info["comparison"]).to_string(index=False))
        print(info["why"])
    overall = scorer.validation().iloc[0]
    print(
        f"Saved {out}: {info['method']}{' with ' + info['model'] if info['model'] else ''}, trained on "
        f"{counted(info['training_answers'], 'answer')}, with a macro-F1 of {100 * overall['macro-F1']:.1f} on "
        f"{overall.answers:.0f} held out. {counted(info['rows_left_out'], 'row')} had no answer or no score."
    )
    if report:
        scorer.report(report)
    _say_written(report)
    return 0


def score(
    file: Path,
    rubrics: str,
    out: Path,
    model: str,
    column: Columns = (),
    marks: Sequence[Path] = (),
    **options: Any,
) -> int:
    tables = [out, options.get("gradebook"), options.get("review")]
    report = options.get("report")
    check_outputs([file, rubrics, marks], tables, report)
    _needs_a_report(report, group=options.get("group"), second_score=options.get("second_score"))
    check_review(options.get("review"))
    roll = _read_roll(file, rubrics, marks, column, options)
    roll.to_compare(options.get("group"), options.get("second_score"))
    check_output(out, table=roll.table)
    hardware = _take(options, "device", "precision", "load_in_4bit")
    scorer = Scorer.zero_shot(model, **hardware) if is_plain_model(model) else Scorer.load(model, **hardware)
    scored = scorer.score(roll, rubrics, out=out, progress=sys.stderr.isatty(), **options)
    print(f"Wrote {out}: {_rows(scored)}")
    _say_written(*tables[1:], report)
    return 0


def _read_roll(
    file: Path, rubrics: str, marks: Sequence[Path], column: Columns, options: dict[str, Any]
) -> Roll:
    roll = read_roll(file, rubrics, marks, **_reading(options, column))
    _check_names(column, [*_ANSWER_COLUMNS, *roll.questions])
    return roll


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
