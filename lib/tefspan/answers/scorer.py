"""A trained scorer, and the job `score`: read and check, judge, decide, write."""

from __future__ import annotations

import logging
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from tefspan.answers import outputs, stored
from tefspan.answers.reading import Sheets, read_roll
from tefspan.answers.roll import LOG
from tefspan.answers.rubrics import RubricSource
from tefspan.answers.students import grouped, that_count
from tefspan.engine.backend import Hardware
from tefspan.errors import InputError, counted, listed, unknown
from tefspan.files.table import TableSource, as_list
from tefspan.files.writing import check_fits, check_outputs, write_table
from tefspan.ruspan.settings import ZERO_SHOT

UNVALIDATED = (
    "These scores come from the rubric alone, by a model that was not trained on scored answers. "
    "They are unvalidated: compare them with a person's before you use them."
)
ATTEMPTS = ("last", "first", "best")


class Scorer:
    """Scores answers against rubrics. Get one from `tefspan.train`, `Scorer.load` or `Scorer.zero_shot`."""

    def __init__(self, make: Callable[[], stored.Marker]) -> None:
        self._make = make

    @cached_property
    def _marker(self) -> stored.Marker:
        return self._make()

    @classmethod
    def zero_shot(
        cls,
        model: str | Path,
        *,
        device: str | None = None,
        precision: str | None = None,
        load_in_4bit: bool = False,
    ) -> Scorer:
        """An instruction model that scores from the rubric alone. Its scores are unvalidated, and it says so."""
        from tefspan.answers.adapter_scorer import untrained

        marker = untrained(Hardware(str(model), device, precision, load_in_4bit))
        return cls(lambda: marker)

    @classmethod
    def load(
        cls,
        dir: str | Path,
        *,
        device: str | None = None,
        precision: str | None = None,
        load_in_4bit: bool = False,
    ) -> Scorer:
        """Load a saved scorer. One that was trained in 4 bits always loads in 4 bits."""
        description, weights = stored.read_scorer(dir)
        if description.method in stored.LINEAR:
            from tefspan.answers.linear import restore
        else:
            from tefspan.answers.adapter_scorer import restore
        if precision is None and description.precision == "float32":
            precision = "float32"  # any hardware has it, so the scores stay as they were
        hardware = Hardware(description.model, device, precision, load_in_4bit or description.load_in_4bit)
        marker = restore(dir, description, weights, hardware)
        return cls(lambda: marker)

    @classmethod
    def named(cls, name: str, **hardware: Any) -> Scorer:
        """A saved scorer or an instruction model, loaded only once a job has checked its files."""
        on_the_hub = "/" in name and not Path(name).exists() and name[0] not in "./~"
        load = cls.zero_shot if on_the_hub or Path(name, "config.json").is_file() else cls.load
        return cls(lambda: load(name, **hardware)._marker)

    @property
    def info(self) -> dict[str, Any]:
        """How it was made: the method and why, the model, the counts, the comparison, versions and date."""
        made = self._marker.description
        named = {"method": made.method, "model": made.model, "revision": made.revision}
        return named | {"precision": made.precision, "settings": dict(made.settings)} | made.training

    def save(self, dir: str | Path) -> None:
        """Write its weights and a description. The model is named, not copied. An old scorer is kept beside it."""
        description = self._marker.description
        if description.model and Path(description.model).is_dir():
            description = replace(description, model=str(Path(description.model).resolve()), revision=None)
        stored.write(Path(dir), description, self._marker.serialised())

    def score(
        self,
        table: TableSource,
        rubrics: RubricSource,
        *,
        marks: Sheets = None,
        target_error: float | None = None,
        attempt: str | None = None,
        out: str | Path | None = None,
        gradebook: str | Path | None = None,
        review: str | Path | None = None,
        upload: str | Path | None = None,
        feedback: str | Path | None = None,
        report: str | Path | None = None,
        group: str | Sequence[str] | None = None,
        second_score: str | None = None,
        columns: Mapping[str, str] | None = None,
        encoding: str | None = None,
        sheet: str | None = None,
        limit: int | None = None,
        progress: bool = False,
    ) -> pd.DataFrame:
        """A row for each answer, with `prediction`, `confidence`, `p_<level>`, `flag`, `final_score`, `scored_by`.

        `marks` are sheets that a person filled in. An answer is flagged for her unless held-out marks show that
        the scorer can be trusted with it; `target_error` makes that a promise. `attempt` is last, first or best.
        `out`, `gradebook`, `review`, `upload`, `feedback` and `report` name files to write. The marks in a
        `review` that is there already are read, and it is left as it is.
        """
        _check_options(target_error, attempt, upload)
        reviews = outputs.Reviews(Path(review)) if review else None
        sheets = reviews.with_marks(marks) if reviews else marks
        for_teacher = Path(feedback).with_stem(f"{Path(feedback).stem}_teacher") if feedback else None
        paths = [out, gradebook, reviews.free if reviews else None, upload, feedback, for_teacher]
        check_outputs([table, rubrics, sheets], paths, report)
        if (group or second_score) and not report:
            raise InputError("--group and --second-score show only in a report: add --report FILE.html.")
        roll = read_roll(table, rubrics, sheets, columns=columns, encoding=encoding, sheet=sheet, limit=limit)
        groups = {name: roll.table.groups(name) for name in as_list(group)}
        second = roll.second_marks(second_score) if second_score else []
        if gradebook or upload or feedback:
            outputs.check_totals(roll)
        if upload:
            outputs.check_upload(roll, attempt)
        counting = that_count(roll.table, roll.attempts, roll.finished, attempt) if attempt else roll.attempts
        if out:
            check_fits(roll.table.frame, Path(out))
        description = self._marker.description

        from tefspan.answers import report as reports  # only now, so that a mistake comes back at once
        from tefspan.answers.grading import grade

        written = [answer for answer in roll.answers if answer.text]
        questions = description.as_learnt(roll.questions)
        judged = self._marker.judge(written, questions, progress) if written else []
        grading = grade(roll, judged, description, target_error)
        notes = [UNVALIDATED] if description.method == ZERO_SHOT else _caveats(grading.uncovered)
        for note in notes:
            warnings.warn(note, stacklevel=2)
        if LOG.isEnabledFor(logging.INFO):
            LOG.info(reports.findings(grading))

        output = outputs.scores(roll, grading.rows)
        _write(out, output)
        rows = grading.rows[grading.rows.line.isin([each.place for each in counting])]
        if gradebook or upload or feedback:
            totals = outputs.totals_of(roll, rows, takes_best=attempt == "best")
        if gradebook:
            _write(gradebook, outputs.gradebook(roll, rows, totals))
        if upload:
            _write(upload, outputs.upload(roll, totals, Path(upload).stem))
        if feedback:
            _write(feedback, outputs.feedback(roll, rows, totals))
            _write(for_teacher, outputs.nearest(grading.rows, totals))
        flagged = rows[rows.why != ""]
        waiting = reviews.write(roll, flagged) if reviews else []
        if len(flagged):
            LOG.info(reports.review_step(len(flagged), waiting).replace("`", ""))
        if report:
            levels = [level for level, _ in second]
            reports.write_report(Path(report), self.info, grading, groups, levels, flagged, waiting, notes)
            LOG.info(f"Wrote {report}.")
        if isinstance(table, pd.DataFrame) and roll.export.is_long:  # pandas assigns a column by the index
            output.index = roll.table.rows
        return output

    def validation(self) -> pd.DataFrame:
        """Agreement with the training marks, from predictions that had not seen them: overall, then by question."""
        from tefspan.answers.report import validation_table

        return validation_table(self._held_out(), self._marker.description.questions)

    def report(
        self,
        path: str | Path,
        table: TableSource | None = None,
        rubrics: RubricSource | None = None,
        **options: Any,
    ) -> None:
        """Write a page on its validation; or with a `table` and `score`'s options, on that class."""
        from tefspan.answers.report import write_training_report

        if table is None:
            check_outputs([], [], path)
            write_training_report(Path(path), self.info, self._held_out(), self._marker.description.questions)
            LOG.info(f"Wrote {path}.")
        elif rubrics is None:
            raise InputError("A report on a table needs its rubrics.")
        else:
            self.score(table, rubrics, report=path, **options)

    def _held_out(self) -> list[stored.Check]:
        if checks := self._marker.description.held_out:
            return checks
        raise InputError("This scorer holds no validation. Score some marked answers with a report instead.")


def _check_options(target_error: float | None, attempt: str | None, upload: str | Path | None) -> None:
    if target_error is not None and not 0 < target_error < 1:
        raise InputError(f"target_error must be a share between 0 and 1, such as 0.1, not {target_error}.")
    if attempt and attempt not in ATTEMPTS:
        raise unknown("attempt", attempt, ATTEMPTS)
    if upload and Path(upload).suffix.lower() != ".csv":
        raise InputError(f"{upload}: Canvas and Moodle import CSV, so the upload must end in .csv.")


def _caveats(uncovered: Mapping[str, str]) -> list[str]:
    by_reason = grouped(uncovered, uncovered.__getitem__)
    return [
        f"All answers to {listed(keys)} go to you: {why}. Train again." for why, keys in by_reason.items()
    ]


def _write(path: str | Path | None, table: pd.DataFrame) -> None:
    if path:
        write_table(table, Path(path))
        LOG.info(f"Wrote {path}: {counted(len(table), 'row')}.")
