"""What each command does: read the files, call the library, write the result. Each returns an exit status."""

import inspect
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

import tefspan
from tefspan.data.tables import check_output, read_table, write_table
from tefspan.errors import InputError

Columns = Sequence[tuple[str, str]]  # what tefspan calls a column, and what the user's file does


def book(**options: Any) -> int:
    from tefspan.publishing import build

    return build(**options)


def measure(
    file: Path,
    codebook: str,
    out: Path,
    limit: int | None = None,
    column: Columns = (),
    report: Path | None = None,
    group: str | None = None,
    time: str | None = None,
    **options: Any,
) -> int:
    from tefspan.tef.measuring import DEFAULT_MODEL
    from tefspan.tef.reporting import PostsReport

    check_output(out, file, codebook)
    _check_report(report, [file, codebook], group=group, time=time)
    posts = read_table(file, ["text"], dict(column)).iloc[:limit]
    page = PostsReport(posts, codebook, group, time) if report else None
    used = {name: p.default for name, p in inspect.signature(tefspan.measure).parameters.items()} | options
    model = used["model"] or ("the server's model" if used["base_url"] else DEFAULT_MODEL)
    print(f"Measuring {len(posts):,} posts with {model}.", file=sys.stderr)
    result = tefspan.measure(posts, codebook, progress=sys.stderr.isatty(), **options)
    _finish(result.documents, out)
    if page and report:
        page.write(
            result, report, f"Judged by {model}; rule {used['rule']}, correction {used['correction']}."
        )
        print(f"Wrote {report}.")
    return 0


def train(
    file: Path, rubrics: str, out: Path, limit: int | None = None, column: Columns = (), **options: Any
) -> int:
    if any(path.is_file() for path in (out, *out.parents)):
        raise InputError(f"{out}: the scorer needs a folder, and a file is in the way.")
    answers = read_table(file, ["question_id", "answer", "score"], dict(column)).iloc[:limit]
    scorer = tefspan.train(answers, rubrics, progress=sys.stderr.isatty(), **options)
    scorer.save(out)
    run = scorer._training
    print(
        f"Saved {out}: {scorer._network.backbone.name} trained on {run['training_answers']} answers, "
        f"with a macro-F1 of {max(run['development_macro_f1']):.1f} on {run['development_answers']} held out. "
        f"{run['rows_left_out']} rows had no answer or no score."
    )
    return 0


def score(
    file: Path,
    rubrics: str,
    out: Path,
    model: str,
    limit: int | None = None,
    column: Columns = (),
    report: Path | None = None,
    group: str | None = None,
    second_score: str | None = None,
    target_error: float | None = None,
    **options: Any,
) -> int:
    from tefspan.ruspan.reporting import AnswersReport

    check_output(out, file, rubrics)
    _check_report(report, [file, rubrics], group=group, second_score=second_score)
    needs = ["question_id", "answer", *(["score"] if target_error else [])]
    answers = read_table(file, needs, dict(column)).iloc[:limit]
    page = AnswersReport(answers, rubrics, group, second_score, target_error)
    scored = tefspan.Scorer.load(model, **options).score(answers, rubrics, progress=sys.stderr.isatty())
    _finish(page.route(scored), out)
    if report:
        page.write(scored, report)
        print(f"Wrote {report}.")
    return 0


def _check_report(report: Path | None, inputs: Sequence[str | Path], **for_report: str | None) -> None:
    if report:
        check_output(report, *inputs, suffixes=(".html",))
    elif given := [name for name, value in for_report.items() if value]:
        raise InputError(f"--{given[0].replace('_', '-')} shows only in a report: add --report FILE.html.")


def _finish(table: pd.DataFrame, out: Path) -> None:
    write_table(table, out)
    print(f"Wrote {out}: {len(table)} rows, {(table['flag'] != '').sum()} of them flagged.")
