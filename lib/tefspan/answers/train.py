"""Train a scorer on a user's table: the method that she names, or the best that cross-validation finds."""

import os
import random
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from tefspan.answers.roll import Roll, Sheets, read_roll
from tefspan.answers.rubrics import RubricSource
from tefspan.answers.scorer import Scorer
from tefspan.answers.stored import LINEAR
from tefspan.defaults import AUTO, Hardware, is_given
from tefspan.errors import InputError, unknown
from tefspan.files.tables import Table, check_folder, where
from tefspan.ruspan.questions import Answer
from tefspan.ruspan.settings import METHODS, ZERO_SHOT, Settings


def train(
    table: Table | Roll,
    rubrics: RubricSource,
    *,
    model: str | Path | None = None,
    method: str = AUTO,
    hold_out: str = "answers",
    folds: int | None = None,
    marks: Sheets = None,
    out: str | Path | None = None,
    device: str | None = None,
    precision: str | None = None,
    load_in_4bit: bool = False,
    encoding: str | None = None,
    sheet: str | None = None,
    progress: bool = False,
    **settings: Any,
) -> Scorer:
    """Train a scorer on the rows of `table` that have a `score`, there or in the sheets `marks`.

    `auto` cross-validates the methods that the hardware can afford, in five `folds` of answers or of whole
    questions, and refits the best on all rows. A method of the papers holds out a tenth instead, and takes
    `settings` such as `epochs`. Giving a model, 4-bit or a setting without a method chooses `rim_reindexed`.
    With `out`, the scorer is saved in that folder.
    """
    seed = Settings().changed(**settings).seed
    settings = {name: value for name, value in settings.items() if value is not None and value is not False}
    several_processes = int(os.environ.get("WORLD_SIZE", 1)) > 1
    if not is_given(method) and (model is not None or load_in_4bit or settings or several_processes):
        method = "rim_reindexed"
    _check_options(method, folds, precision, settings, several_processes)
    roll = read_roll(table, rubrics, marks, encoding=encoding, sheet=sheet)
    marked = [answer for answer in roll.answers if _is_scored(answer)]
    if not marked:
        raise InputError(f"{where(roll.table)}: training needs rows with both an `answer` and a `score`.")
    training, development = split_off(marked, hold_out, seed)
    if out and is_main_process():
        check_folder(Path(out))
    hardware = Hardware(str(model) if model else None, device, precision, load_in_4bit)

    from tefspan.answers.contest import Contest  # only now, so that a mistake comes back at once

    left_out = len(roll.answers) - len(marked)
    contest = Contest(
        marked, roll.questions, hold_out, left_out, hardware, settings, progress, [] if out else None
    )
    if method in METHODS:
        scorer = contest.adapters(method, training, development)
    else:
        scorer = contest.best(method, assign_folds(marked, hold_out, folds or 5, seed))
    if out and is_main_process():
        scorer.save(out)
        for checkpoint in contest.checkpoints or []:
            with suppress(OSError):
                Path(checkpoint).unlink()
    return scorer


def is_main_process() -> bool:
    """Of those that `accelerate launch` started, one writes the result."""
    return int(os.environ.get("RANK", 0)) == 0


def _check_options(
    method: str,
    folds: int | None,
    precision: str | None,
    settings: Mapping[str, Any],
    several_processes: bool,
) -> None:
    if method not in (known := [AUTO, *LINEAR, *METHODS]):
        raise unknown("method", method, known)
    if method == ZERO_SHOT:
        raise InputError(
            f"{ZERO_SHOT} is not trained: use `tefspan score --model NAME`, or `Scorer.zero_shot`."
        )
    if folds is not None and not (isinstance(folds, int) and folds >= 2):
        raise InputError(f"folds must be a whole number, 2 or more, not {folds!r}.")
    if method in METHODS and (folds or precision == "int8"):
        raise InputError(f"The method {method} takes neither folds nor int8. Name the method auto or frozen.")
    if method in LINEAR and (unused := sorted(set(settings) - {"seed"})):
        raise InputError(f"The method {method} takes no gradient step, so it has no {unused[0]}.")
    if method not in METHODS and several_processes:
        raise InputError(f"The method {method} runs in one process.")


def _is_scored(answer: Answer) -> bool:
    return answer.level is not None and bool(answer.text)


def _units(answers: Sequence[Answer], hold_out: str) -> list[tuple[str, str]]:
    """For each answer, what it is held out with: its repeats, or its whole question."""
    if hold_out not in ("answers", "questions"):
        raise unknown("hold-out", hold_out, ("answers", "questions"))
    units = [(each.question_id, each.text.casefold() if hold_out == "answers" else "") for each in answers]
    if len(set(units)) < 2:
        raise InputError(f"Holding out {hold_out} needs at least two different scored {hold_out}.")
    return units


def split_off(answers: Sequence[Answer], hold_out: str, seed: int) -> tuple[list[Answer], list[Answer]]:
    """(training, development): nine tenths of the scored answers, and one. Repeats of an answer stay on one side."""
    answers = list(filter(_is_scored, answers))
    units = _units(answers, hold_out)
    distinct = sorted(set(units))
    held = set(random.Random(seed).sample(distinct, max(1, len(distinct) // 10)))
    training: list[Answer] = []
    development: list[Answer] = []
    for answer, unit in zip(answers, units, strict=True):
        (development if unit in held else training).append(answer)
    return training, development


def assign_folds(answers: Sequence[Answer], hold_out: str, folds: int, seed: int) -> list[int]:
    """Each answer's fold. A question's answers are dealt out evenly, unless whole questions are held out."""
    units = _units(answers, hold_out)
    distinct = sorted(set(units))
    random.Random(seed).shuffle(distinct)
    if hold_out == "answers":
        distinct.sort(key=lambda unit: unit[0])
    fold_of = {unit: turn % folds for turn, unit in enumerate(distinct)}
    return [fold_of[unit] for unit in units]
