"""The job `train`: the method that the user names, or the best that her marks find."""

from __future__ import annotations

import os
import random
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import psutil

from tefspan.answers import stored
from tefspan.answers.roll import LOG, Sheets, read_roll
from tefspan.answers.rubrics import RubricSource
from tefspan.answers.scorer import Scorer
from tefspan.defaults import Hardware, provenance
from tefspan.errors import InputError, counted, unknown
from tefspan.files.table import TableSource
from tefspan.files.writing import check_folder, check_outputs
from tefspan.learn.folds import deal_folds
from tefspan.ruspan.questions import Answer, Question
from tefspan.ruspan.settings import METHODS, ZERO_SHOT, Settings

if TYPE_CHECKING:
    from tefspan.answers.linear import Candidate

ADAPTERS = "rim_reindexed"
MARKS_FOR_ADAPTERS = 1000  # so that the part which judges them has 200
FROZEN_GB = 6  # of memory in all, for the default model
HeldOut = dict[
    int, np.ndarray
]  # for some of the marked answers, probabilities from a fit that never saw them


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
        candidates = {each.name: each for each in self._candidates(method, folds)}
        held_out = {name: dict(enumerate(each.held_out)) for name, each in candidates.items()}
        winner = min(held_out, key=lambda name: self._loss(held_out[name]))
        count = len(set(folds))
        why = f"Of the candidates, {winner} had the lowest log loss in {count} folds of {self.facts['hold_out']}."
        summary: dict[str, Any] = {"folds": count, "training_answers": len(self.answers)}
        summary["why"] = why if len(candidates) > 1 else "You named it, or nothing else could run here."
        summary["comparison"] = [self._figures(name, own) for name, own in held_out.items()]
        if method == "auto" and len(self.answers) >= MARKS_FOR_ADAPTERS and self._has_card():
            trial, run = self._try_adapters(folds == 0)
            summary["comparison"].append(self._figures(ADAPTERS, trial))
            ours, theirs = self._loss({row: held_out[winner][row] for row in trial}), self._loss(trial)
            summary["why"] += f" On one of them it had {ours:.3f}, and {ADAPTERS} {theirs:.3f}."
            if theirs < ours:
                return self._refit_adapters(run, summary, trial)
        return candidates[winner].refit(self._describe(method, summary, held_out[winner]))

    def adapters(self, method: str, training: list[Answer], development: list[Answer]) -> stored.Marker:
        """A method of the papers, validated on the answers that also chose its epoch."""
        from tefspan.answers.adapter_scorer import AdapterScorer

        network, run = self._train(method, training, development)
        is_held = set(development).__contains__
        held_out = self._judged(network, run, [row for row, each in enumerate(self.answers) if is_held(each)])
        summary = run | {"why": "You named it, or a setting that only adapters take."}
        return AdapterScorer(network, self._describe(method, summary, held_out))

    def _candidates(self, method: str, folds: np.ndarray) -> Iterator[Candidate]:
        from tefspan.answers.linear import candidates, read_with

        given = (self.answers, self.questions, folds, self.facts["hold_out"])
        if method != "frozen":
            yield from candidates(*given)
        is_required = method == "frozen" or bool(self.hardware.model)
        if method == "words":
            return
        if not is_required and psutil.virtual_memory().total < FROZEN_GB * 2**30:
            LOG.info(f"Leaving out the method frozen, which needs {FROZEN_GB} GB of memory.")
            return
        try:
            reading = read_with(self.hardware, self.answers, self.questions, self.progress)
        except InputError as error:
            if is_required:
                raise
            warnings.warn(f"Going on with the words alone. {error}", stacklevel=2)
        else:
            yield from candidates(*given, reading)

    def _has_card(self) -> bool:
        from tefspan.engine.loading import choose_device

        return choose_device(self.hardware.device) == "cuda" and self.hardware.precision != "int8"

    def _try_adapters(self, is_held: np.ndarray) -> tuple[HeldOut, dict[str, Any]]:
        """One run. The held-out part neither trains it nor chooses its epoch."""
        kept = [self.answers[row] for row in np.flatnonzero(~is_held)]
        network, run = self._train(ADAPTERS, *split_off(kept, "answers", 0))
        return self._judged(network, run, np.flatnonzero(is_held).tolist()), run

    def _refit_adapters(
        self, trial: dict[str, Any], summary: dict[str, Any], held_out: HeldOut
    ) -> stored.Marker:
        """On all the marks, for as many epochs as the trial chose."""
        from tefspan.answers.adapter_scorer import AdapterScorer

        network, run = self._train(ADAPTERS, self.answers, [], epochs=trial["best_epoch"])
        summary = run | summary | {"temperature": trial["temperature"]}
        return AdapterScorer(network, self._describe(ADAPTERS, summary, held_out))

    def _train(
        self, method: str, training: list[Answer], development: list[Answer], **settings: Any
    ) -> tuple[Any, dict[str, Any]]:
        from tefspan.answers.adapter_scorer import train_network

        options = {**self.settings, **settings}, self.hardware, self.progress, self.keeps_checkpoints
        network, run = train_network(training, development, self.questions, method, *options)
        if "checkpoint" in run:
            self.checkpoints.append(Path(run.pop("checkpoint")))
        return network, run

    def _judged(self, network: Any, run: Mapping[str, Any], rows: list[int]) -> HeldOut:
        from tefspan.statistics import tempered

        judged = network.probabilities([self.answers[row] for row in rows], self.questions)
        return {row: tempered(p, run["temperature"]) for row, (p, _) in zip(rows, judged, strict=True)}

    def _levels(self, row: int) -> list[str]:
        return list(self.questions[self.answers[row].question_id].levels)

    def _loss(self, held_out: HeldOut) -> float:
        from tefspan.answers.linear import log_loss

        gold = [self._levels(row).index(str(self.answers[row].level)) for row in held_out]
        return log_loss(held_out.values(), gold)

    def _figures(self, name: str, held_out: HeldOut) -> dict[str, Any]:
        from tefspan.answers.trust import validation_table

        description = self._describe(name, {}, held_out)
        overall = validation_table(description.held_out(), description.questions).iloc[0]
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
            prediction = "" if p is None else self._levels(row)[p.argmax()]
            confidence = 0.0 if p is None else round(float(p.max()), 5)
            seen.append(
                (stored.fingerprint(answer), answer.question_id, str(answer.level), prediction, confidence)
            )
        trained_on = dict.fromkeys(answer.question_id for answer in self.answers)
        questions = {key: stored.as_trained(self.questions[key]) for key in trained_on}
        return stored.Description(method, training=summary | self.facts, questions=questions, seen=seen)
