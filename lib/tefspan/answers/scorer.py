"""A trained scorer: scoring a class, checking it, saving and loading."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from tefspan.answers import stored
from tefspan.answers.roll import Roll, Sheets, check_review, read_roll
from tefspan.answers.rubrics import RubricSource
from tefspan.answers.stored import LINEAR
from tefspan.errors import InputError, listed
from tefspan.files.arguments import check_outputs
from tefspan.files.tables import Table, write_table
from tefspan.ruspan.questions import Answer, Question
from tefspan.ruspan.settings import ZERO_SHOT
from tefspan.storage import digest

UNVALIDATED = (
    "These scores come from the rubric alone, by a model that was not trained on scored answers. "
    "They are unvalidated: compare them with a person's before you use them."
)
Judged = tuple[Any, bool]  # an answer's probability for each level, and whether it was shortened


def is_plain_model(name: str) -> bool:
    """Whether this names a model on the hub or in a folder, and not a trained scorer."""
    on_the_hub = "/" in name and not Path(name).exists() and name[0] not in "./~"
    return on_the_hub or Path(name, "config.json").is_file()


def as_trained(question: Question) -> stored.Trained:
    wording = [question.question, question.levels, question.solution, question.passage]
    return stored.Trained(question.question, list(question.levels), digest(wording))


class Scorer:
    """Scores answers against rubrics. Get one from `tefspan.train`, `Scorer.load` or `Scorer.zero_shot`."""

    def __init__(self, description: stored.Description) -> None:
        self._description = description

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

        return untrained(model, device, precision, load_in_4bit)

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
        description = stored.read_description(dir)
        weights = stored.read_weights(dir, description)
        if description.method in LINEAR:
            from tefspan.answers.linear_scorer import restore
        else:
            from tefspan.answers.adapter_scorer import restore
        if precision is None and description.precision == "float32":
            precision = "float32"  # any hardware has it, so the scores stay as they were
        return restore(dir, description, weights, device, precision, load_in_4bit or description.load_in_4bit)

    @property
    def info(self) -> dict[str, Any]:
        """How it was made: the method and why, the model, the counts, the comparison, versions and date."""
        made = self._description
        named = {"method": made.method, "model": made.model, "revision": made.revision}
        return named | {"precision": made.precision, "settings": dict(made.settings)} | made.training

    def save(self, dir: str | Path) -> None:
        """Write its weights and a description. The model is named, not copied. An old scorer is kept beside it."""
        description = self._description
        if description.model and Path(description.model).is_dir():
            description = replace(description, model=str(Path(description.model).resolve()), revision=None)
        stored.write(Path(dir), description, self._serialised())

    def score(
        self,
        table: Table | Roll,
        rubrics: RubricSource,
        *,
        marks: Sheets = None,
        target_error: float | None = None,
        out: str | Path | None = None,
        gradebook: str | Path | None = None,
        review: str | Path | None = None,
        report: str | Path | None = None,
        group: str | Sequence[str] | None = None,
        second_score: str | None = None,
        encoding: str | None = None,
        sheet: str | None = None,
        progress: bool = False,
    ) -> pd.DataFrame:
        """A row for each answer, with `prediction`, `confidence`, `p_<level>`, `flag`, `final_score`, `scored_by`.

        `marks` are sheets that a person filled in. With `target_error`, unsure answers are flagged for her.
        `out`, `gradebook`, `review` and `report` name files to write.
        """
        from tefspan.answers.grading import grade
        from tefspan.answers.report import write_report

        roll = read_roll(table, rubrics, marks, encoding=encoding, sheet=sheet)
        compared = roll.to_compare(group, second_score)
        check_outputs([table, rubrics, marks], [out, gradebook, review], report)
        check_review(review)
        if target_error is not None and not 0 < target_error < 1:
            raise InputError(
                f"target_error must be a share between 0 and 1, such as 0.1, not {target_error}."
            )
        notes, unchecked = self._caveats(roll)
        for note in notes:
            warnings.warn(note, stacklevel=2)

        written = [answer for answer in roll.answers if answer.text]
        judged = self._judge(written, roll.questions, progress) if written else []
        grading = grade(roll, judged, self._description.seen, unchecked, target_error)

        output = grading.output()
        if out:
            write_table(output, Path(out))
        if gradebook:
            write_table(grading.gradebook(), Path(gradebook))
        if review:
            write_table(grading.review(), Path(review), choices={"score": grading.levels})
        if report:
            write_report(Path(report), self.info, grading, compared, notes)
        return output

    def validation(self) -> pd.DataFrame:
        """Agreement with the training marks, from predictions that had not seen them: overall, then by question."""
        from tefspan.answers.report import validation_table

        return validation_table(self._held_out(), self._description.questions)

    def report(
        self,
        path: str | Path,
        table: Table | None = None,
        rubrics: RubricSource | None = None,
        **options: Any,
    ) -> None:
        """Write a page on its validation; or with a `table` and `score`'s options, on that class."""
        from tefspan.answers.report import write_training_report

        if table is None:
            check_outputs([], [], path)
            write_training_report(Path(path), self.info, self._held_out(), self._description.questions)
        elif rubrics is None:
            raise InputError("A report on a table needs its rubrics.")
        else:
            self.score(table, rubrics, report=path, **options)

    def _held_out(self) -> pd.DataFrame:
        from tefspan.answers.grading import held_out

        rows = held_out(self._description.seen)
        if rows.empty:
            raise InputError(
                "This scorer holds no validation. Score some marked answers with a report instead."
            )
        return rows

    def _caveats(self, roll: Roll) -> tuple[list[str], set[str]]:
        """What its validation does not cover: as sentences, and as the ids of questions."""
        if self._description.method == ZERO_SHOT:
            return [UNVALIDATED], set()
        uncovered = "so the validation does not cover it"
        trained = self._description.questions
        asked = dict.fromkeys(answer.question_id for answer in roll.answers)
        if not trained:  # format 1 does not say
            return [], set()
        changed = [key for key in asked if key in trained and trained[key] != as_trained(roll.questions[key])]
        new = [key for key in asked if key not in trained]
        if self._description.training.get("hold_out") == "questions":
            new = []  # that is what it was validated on
        notes = []
        if changed:
            notes.append(f"The rubric of {listed(changed)} has changed since training, {uncovered}.")
        if new:
            notes.append(f"The scorer was not trained on {listed(new)}, {uncovered}.")
        return notes, {*changed, *new}

    def _judge(
        self, answers: Sequence[Answer], questions: Mapping[str, Question], progress: bool
    ) -> list[Judged]:
        raise NotImplementedError

    def _serialised(self) -> bytes:
        raise NotImplementedError
