"""What each command does: read the files, call the library, write the result. Each returns an exit status."""

import sys
from pathlib import Path
from typing import Any

import pandas as pd

import tefspan
from tefspan.data.tables import check_output, read_table, write_table
from tefspan.errors import InputError


def book(**options: Any) -> int:
    from tefspan.publishing import build

    return build(**options)


def measure(file: Path, codebook: str, out: Path, limit: int | None = None, **options: Any) -> int:
    check_output(out, file, codebook)
    posts = read_table(file, ["text"]).iloc[:limit]
    return _finish(tefspan.measure(posts, codebook, progress=sys.stderr.isatty(), **options).documents, out)


def train(file: Path, rubrics: str, out: Path, limit: int | None = None, **options: Any) -> int:
    if any(path.is_file() for path in (out, *out.parents)):
        raise InputError(f"{out}: the scorer needs a folder, and a file is in the way.")
    answers = read_table(file, ["question_id", "answer", "score"]).iloc[:limit]
    scorer = tefspan.train(answers, rubrics, progress=sys.stderr.isatty(), **options)
    scorer.save(out)
    run = scorer._training
    print(
        f"Saved {out}: {scorer._network.backbone.name} trained on {run['training_answers']} answers, "
        f"with a macro-F1 of {max(run['development_macro_f1']):.1f} on {run['development_answers']} held out. "
        f"{run['rows_left_out']} rows had no answer or no score."
    )
    return 0


def score(file: Path, rubrics: str, out: Path, model: str, limit: int | None = None, **options: Any) -> int:
    from tefspan.ruspan.rubrics import read_answers, read_rubrics

    check_output(out, file, rubrics)
    answers = read_table(file, ["question_id", "answer"]).iloc[:limit]
    read_answers(answers, read_rubrics(rubrics))  # a mistake is refused before the model loads
    return _finish(
        tefspan.Scorer.load(model, **options).score(answers, rubrics, progress=sys.stderr.isatty()), out
    )


def _finish(table: pd.DataFrame, out: Path) -> int:
    write_table(table, out)
    print(f"Wrote {out}: {len(table)} rows, {(table['flag'] != '').sum()} of them flagged.")
    return 0
