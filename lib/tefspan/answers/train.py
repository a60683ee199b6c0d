"""The job `train`: the method that the user names, or the best that her marks find."""

from __future__ import annotations

import logging
import os
import random
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import psutil

from tefspan.answers import stored
from tefspan.answers.reading import Sheets, read_roll
from tefspan.answers.roll import LOG
from tefspan.answers.rubrics import RubricSource
from tefspan.answers.scorer import Scorer
from tefspan.engine.backend import Hardware
from tefspan.errors import InputError, counted, unknown
from tefspan.files.table import TableSource
from tefspan.files.writing import check_folder, check_outputs
from tefspan.learn.folds import deal_folds
from tefspan.ruspan.questions import Answer, Question
from tefspan.ruspan.settings import METHODS, ZERO_SHOT, Settings
from tefspan.storage import provenance

if TYPE_CHECKING:
    from tefspan.answers.frozen import Reader
    from tefspan.answers.linear import Inputs

ADAPTERS = "rim_reindexed"
MARKS_FOR_ADAPTERS = 1000  # so that the part which judges them has 200
FROZEN_GB = 6  # of memory in all, for the default model
HeldOut = dict[int, np.ndarray]  # by row, the probabilities from a fit that never saw it


def train(
    table: TableSource,
    rubrics: RubricSource,
    *,
    model: str | Path | None = None,
    method: str = "auto",
    hold_out: str = "answers",
    folds: int | None = None,
    marks: Sheets = None,
    out: str | Path | None = None,
    report: str | Path | None = None,
    device: str | None = None,
    precision: str | None = None,
    load_in_4bit: bool = False,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    limit: int | None = None,
    progress: bool = False,
    **settings: Any,
) -> Scorer:
    """Train a scorer on the rows of `table` that have a `score`, there or in the sheets `marks`.

    `auto` cross-validates the methods that the hardware can afford, in five `folds` of answers or of whole
    questions, and refits the best on all rows. A method of the papers holds out a tenth instead, and takes
    `settings` such as `epochs`; naming such a setting alone means `rim_reindexed`. With `out`, the scorer is
    saved in that folder.
    """
    seed = Settings().changed(**settings).seed
    settings = {name: value for name, value in settings.items() if value is not None and value is not False}
    method = _checked_method(method, folds, precision, settings)
    check_outputs([table, rubrics, marks], [], report)
    roll = read_roll(table, rubrics, marks, columns=columns, encoding=encoding, sheet=sheet, limit=limit)
    marked = list(filter(_is_marked, roll.answers))
    if not marked:
        raise InputError(f"{roll.table.name}: training needs rows with both an `answer` and a `score`.")
    units = _units(marked, hold_out)
    is_main_process = int(os.environ.get("RANK", 0)) == 0  # of those that accelerate starts, one writes
    if out and is_main_process:
        check_folder(Path(out))

    hardware = Hardware(str(model) if model else None, device, precision, load_in_4bit)
    facts = {"hold_out": hold_out, "rows_left_out": len(roll.answers) - len(marked)} | provenance()
    contest = _Contest(
        marked, roll.questions, facts, hardware, settings, progress, keeps_checkpoints=bool(out)
    )
    if method in METHODS:
        marker = contest.adapters(method, *split_off(marked, hold_out, seed))
    else:
        strata = [answer.question_id for answer in marked] if hold_out == "answers" else None
        marker = contest.best(method, deal_folds(units, folds or 5, seed, strata))
    scorer = Scorer(lambda: marker)
    if not is_main_process:
        return scorer
    if LOG.isEnabledFor(logging.INFO):
        LOG.info(_account(scorer))
    if out:
        scorer.save(out)
        LOG.info(f"Saved {out}.")
    for checkpoint in contest.checkpoints:
        with suppress(OSError):
            checkpoint.unlink()
    if report:
        scorer.report(report)
    return scorer


def _checked_method(
    method: str, folds: int | None, precision: str | None, settings: Mapping[str, Any]
) -> str:
    if method not in (known := ["auto", *stored.LINEAR, *METHODS]):
        raise unknown("method", method, known)
    if method == ZERO_SHOT:
        raise InputError(
            f"{ZERO_SHOT} is not trained: use `tefspan score --model NAME`, or `Scorer.zero_shot`."
        )
    if folds is not None and not (isinstance(folds, int) and folds >= 2):
        raise InputError(f"folds must be a whole number, 2 or more, not {folds!r}.")
    for_adapters = sorted(set(settings) - {"seed"})
    has_several_processes = int(os.environ.get("WORLD_SIZE", 1)) > 1
    if method == "auto" and (for_adapters or has_several_processes):
        method = ADAPTERS
    if method in METHODS and (folds or precision == "int8"):
        raise InputError(f"The method {method} takes neither folds nor int8. Those are for auto and frozen.")
    if method in stored.LINEAR and for_adapters:
        raise InputError(f"The method {method} takes no gradient step, so it has no {for_adapters[0]}.")
    if method in stored.LINEAR and has_several_processes:
        raise InputError(f"The method {method} runs in one process.")
    return method


def _account(scorer: Scorer) -> str:
    from tefspan.answers.report import agreement_text

    info = scorer.info
    reader = f" with {info['model']}" if info["model"] else ""
    lines = [
        f"Trained {info['method']}{reader} on {counted(info['training_answers'], 'mark')}. {info['why']}"
    ]
    if len(info.get("comparison", [])) > 1:
        lines.append(pd.DataFrame(info["comparison"]).to_string(index=False))
    return "\n".join([agreement_text(scorer.validation()), *lines])


def _is_marked(answer: Answer) -> bool:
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
    answers = list(filter(_is_marked, answers))
    units = _units(answers, hold_out)
    distinct = sorted(set(units))
    held = set(random.Random(seed).sample(distinct, max(1, len(distinct) // 10)))
    training: list[Answer] = []
    development: list[Answer] = []
    for answer, unit in zip(answers, units, strict=True):
        (development if unit in held else training).append(answer)
    return training, development


@dataclass(frozen=True)
class _Contest:
    """Sets the ways of scoring against each other. `answers` all have a mark, and `facts` go into the scorer."""

    answers: list[Answer]
    questions: Mapping[str, Question]
    facts: dict[str, Any]
    hardware: Hardware
    settings: Mapping[str, Any]
    progress: bool
    keeps_checkpoints: bool  # until the scorer is saved
    checkpoints: list[Path] = field(default_factory=list)

    def best(self, method: str, folds: np.ndarray) -> stored.Marker:
        from tefspan.answers.linear import cross_validate

        hold_out = self.facts["hold_out"]
        held_out, refits = {}, {}
        for name, inputs, reader in self._candidates(method):
            p, refits[name] = cross_validate(inputs, self._gold, folds, hold_out, reader)
            held_out[name] = dict(enumerate(p))
        winner = min(held_out, key=lambda name: self._loss(held_out[name]))
        why = f"Of the candidates, {winner} had the lowest log loss in {len(set(folds))} folds of {hold_out}."
        summary: dict[str, Any] = {"folds": len(set(folds)), "training_answers": len(self.answers)}
        summary["why"] = why if len(held_out) > 1 else "You named it, or nothing else could run here."
        summary["comparison"] = [self._figures(name, own) for name, own in held_out.items()]
        if method == "auto" and len(self.answers) >= MARKS_FOR_ADAPTERS and self._has_card():
            run, trial = self._try_adapters(folds)
            ours = self._loss({row: held_out[winner][row] for row in trial})
            theirs = self._loss(trial)
            summary["comparison"].append(self._figures(ADAPTERS, trial))
            summary["why"] += f" On one of them it had {ours:.3f}, and {ADAPTERS} {theirs:.3f}."
            if theirs < ours:
                finish, last_run, _ = self._train(ADAPTERS, self.answers, [], [], epochs=run["best_epoch"])
                summary = last_run | summary | {"temperature": run["temperature"]}
                return finish(self._describe(ADAPTERS, summary, trial))
        return refits[winner](self._describe(method, summary, held_out[winner]))

    def _try_adapters(self, folds: np.ndarray) -> tuple[dict[str, Any], HeldOut]:
        """The fold that judges them neither trains them nor chooses their epoch. Their model is not kept."""
        kept = [self.answers[row] for row in np.flatnonzero(folds != 0)]
        training, development = split_off(kept, "answers", 0)
        _, run, trial = self._train(ADAPTERS, training, development, np.flatnonzero(folds == 0))
        return run, trial

    def adapters(self, method: str, training: list[Answer], development: list[Answer]) -> stored.Marker:
        """A method of the papers, validated on the answers that also chose its epoch."""
        held = set(development)
        rows = [row for row, answer in enumerate(self.answers) if answer in held]
        finish, run, held_out = self._train(method, training, development, rows)
        summary = run | {"why": "You named it, or a setting that only adapters take."}
        return finish(self._describe(method, summary, held_out))

    def _candidates(self, method: str) -> Iterator[tuple[str, Inputs, Reader | None]]:
        from tefspan.answers.linear import describe

        if method != "frozen":
            no_states = np.empty((len(self.answers), 0))
            yield "words", describe(self.answers, self.questions, self._trained, no_states), None
        if method == "words":
            return
        is_required = method == "frozen" or bool(self.hardware.model)
        if not is_required and psutil.virtual_memory().total < FROZEN_GB * 2**30:
            LOG.info(f"Leaving out the method frozen, which needs {FROZEN_GB} GB of memory.")
            return

        from tefspan.answers.frozen import fit_reader

        try:
            reader, states = fit_reader(self.hardware, self.answers, self.questions, self.progress)
        except InputError as error:
            if is_required:
                raise
            warnings.warn(f"Going on with the words alone. {error}", stacklevel=2)
            return
        inputs = describe(self.answers, self.questions, self._trained, states)
        yield "frozen", inputs.without_words(), reader
        yield "frozen with words", inputs, reader

    def _has_card(self) -> bool:
        from tefspan.engine.loading import choose_device

        return choose_device(self.hardware.device) == "cuda" and self.hardware.precision != "int8"

    def _train(
        self,
        method: str,
        training: list[Answer],
        development: list[Answer],
        rows: Iterable[int],
        **settings: Any,
    ) -> tuple[Callable[[stored.Description], stored.Marker], dict[str, Any], HeldOut]:
        """Train adapters: how to make their scorer, a summary of the run, and what they make of these rows."""
        from tefspan.answers.adapter_scorer import AdapterScorer, train_network
        from tefspan.statistics import tempered

        settings = {**self.settings, **settings}
        options = self.hardware, self.progress, self.keeps_checkpoints
        network, run = train_network(training, development, self.questions, method, settings, *options)
        if "checkpoint" in run:
            self.checkpoints.append(Path(run.pop("checkpoint")))
        judged = network.probabilities([self.answers[row] for row in rows], self.questions)
        held_out = {row: tempered(p, run["temperature"]) for row, (p, _) in zip(rows, judged, strict=True)}
        return partial(AdapterScorer, network), run, held_out

    @cached_property
    def _trained(self) -> dict[str, stored.Trained]:
        asked = dict.fromkeys(answer.question_id for answer in self.answers)
        return {key: stored.as_trained(self.questions[key]) for key in asked}

    @cached_property
    def _gold(self) -> np.ndarray:
        return np.array(
            [self._trained[each.question_id].levels.index(str(each.level)) for each in self.answers]
        )

    def _loss(self, held_out: HeldOut) -> float:
        from tefspan.answers.linear import log_loss

        return log_loss(held_out.values(), self._gold[list(held_out)])

    def _figures(self, name: str, held_out: HeldOut) -> dict[str, Any]:
        from tefspan.answers.report import validation_table

        overall = validation_table(self._describe(name, {}, held_out).held_out, self._trained).iloc[0]
        return {
            "candidate": name,
            "log loss": round(self._loss(held_out), 3),
            "macro-F1": round(100 * float(overall["macro-F1"]), 1),
            "QWK": None if np.isnan(overall.QWK) else round(float(overall.QWK), 2),
            "answers": len(held_out),
        }

    def _describe(self, method: str, summary: dict[str, Any], held_out: HeldOut) -> stored.Description:
        seen = []
        for row, answer in enumerate(self.answers):
            p = held_out.get(row)
            prediction = "" if p is None else self._trained[answer.question_id].levels[p.argmax()]
            confidence = 0.0 if p is None else round(float(p.max()), 5)
            key = stored.fingerprint(answer.question_id, answer.text)
            seen.append(stored.Check(key, answer.question_id, str(answer.level), prediction, confidence))
        return stored.Description(method, training=summary | self.facts, questions=self._trained, seen=seen)
