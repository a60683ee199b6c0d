"""Set the ways of scoring against each other on the teacher's marks, and keep the best."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import psutil

from tefspan.answers import stored
from tefspan.answers.linear import Array, describe
from tefspan.answers.linear_scorer import Candidate, LinearCandidate, cross_validate, read_answers_with, refit
from tefspan.answers.roll import fingerprint
from tefspan.answers.scorer import Scorer, as_trained
from tefspan.answers.train import split_off
from tefspan.defaults import Hardware, provenance
from tefspan.engine.backend import LOG
from tefspan.errors import InputError
from tefspan.ruspan.questions import Answer, Question
from tefspan.statistics import fit_temperature, macro_f1, qwk, tempered

PAPERS_METHOD = "ruspan_condiff"
FROZEN_GB = 6  # of memory in all, for the default model


@dataclass(frozen=True)
class AdapterCandidate(Candidate):
    temperature: float


@dataclass(frozen=True)
class Contest:
    """`answers` all have a mark."""

    answers: list[Answer]
    questions: Mapping[str, Question]
    hold_out: str
    left_out: int
    hardware: Hardware
    settings: Mapping[str, Any]
    progress: bool
    checkpoints: list[str] | None = None  # given a list, finished checkpoints are kept and named there

    def best(self, method: str, folds: Sequence[int]) -> Scorer:
        candidates = list(self._candidates(method, np.array(folds)))
        winner = min(candidates, key=lambda candidate: candidate.loss)
        count = len(set(folds))
        why = f"Of the candidates, {winner.name} had the lowest log loss in {count} folds of {self.hold_out}."
        summary = {
            "why": why if len(candidates) > 1 else "You named it, or nothing else could run here.",
            "comparison": [self._figures(candidate) for candidate in candidates],
            "folds": count,
            "training_answers": len(self.answers),
        }
        held_out = dict(enumerate(winner.held_out))
        if isinstance(winner, LinearCandidate):
            return refit(winner, self._describe(method, summary, held_out))

        from tefspan.answers.adapter_scorer import AdapterScorer

        assert isinstance(winner, AdapterCandidate)
        network, run = self._train(PAPERS_METHOD, self.answers, split_off(self.answers, self.hold_out, 0)[1])
        summary = run | summary | {"temperature": winner.temperature}
        return AdapterScorer(network, self._describe(PAPERS_METHOD, summary, held_out))

    def adapters(self, method: str, training: list[Answer], development: list[Answer]) -> Scorer:
        """A method of the papers, validated on the answers that also chose its epoch."""
        from tefspan.answers.adapter_scorer import AdapterScorer

        network, run = self._train(method, training, development)
        judged = network.probabilities(development, self.questions)
        by_answer = {
            answer: tempered(p, run["temperature"])
            for answer, (p, _) in zip(development, judged, strict=True)
        }
        held_out = {row: by_answer[answer] for row, answer in enumerate(self.answers) if answer in by_answer}
        summary = run | {"why": "You named it, or gave a model or a setting that it takes."}
        return AdapterScorer(network, self._describe(method, summary, held_out))

    @cached_property
    def _gold(self) -> Array:
        return np.array([self._levels(answer).index(str(answer.level)) for answer in self.answers])

    @cached_property
    def _trained_on(self) -> list[str]:
        return list(dict.fromkeys(answer.question_id for answer in self.answers))

    def _levels(self, answer: Answer) -> list[str]:
        return list(self.questions[answer.question_id].levels)

    def _candidates(self, method: str, folds: Array) -> Iterator[Candidate]:
        if method != "frozen":
            inputs = describe(self.answers, self.questions, self._trained_on)
            yield cross_validate("words", inputs, self._gold, folds, self.hold_out)
        if method == "frozen" or (method == "auto" and self._has_memory()):
            yield from self._frozen(folds, required=method == "frozen" or bool(self.hardware.model))
        if method == "auto" and self._has_card():
            yield self._adapter_candidate(folds)

    def _frozen(self, folds: Array, required: bool) -> Iterator[Candidate]:
        try:
            reader, states = read_answers_with(self.hardware, self.answers, self.questions, self.progress)
        except InputError as error:
            if required or "Cannot load" not in str(error):
                raise
            warnings.warn(f"Going on with the words alone. {error}", stacklevel=2)
            return
        for name, use_words in [("frozen", False), ("frozen with words", True)]:
            inputs = describe(self.answers, self.questions, self._trained_on, states, use_words)
            yield cross_validate(name, inputs, self._gold, folds, self.hold_out, reader)

    def _has_memory(self) -> bool:
        enough = bool(self.hardware.model) or psutil.virtual_memory().total >= FROZEN_GB * 2**30
        if not enough:
            LOG.info(f"Leaving out the method frozen, which needs {FROZEN_GB} GB of memory.")
        return enough

    def _has_card(self) -> bool:
        from tefspan.engine.loading import choose_device

        return choose_device(self.hardware.device) == "cuda" and self.hardware.precision != "int8"

    def _adapter_candidate(self, folds: Array) -> Candidate:
        judged: dict[int, Array] = {}
        for fold in np.unique(folds):
            kept = [self.answers[row] for row in np.flatnonzero(folds != fold)]
            held = np.flatnonzero(folds == fold)
            network, _ = self._train(PAPERS_METHOD, *split_off(kept, "answers", 0))
            found = network.probabilities([self.answers[row] for row in held], self.questions)
            judged.update(zip(held, [p for p, _ in found], strict=True))
            del network  # before the next one loads
        in_order = [judged[row] for row in range(len(self.answers))]
        temperature = fit_temperature(in_order, self._gold.tolist())
        held_out = [tempered(p, temperature) for p in in_order]
        return AdapterCandidate(PAPERS_METHOD, held_out, self._gold, temperature)

    def _train(
        self, method: str, training: list[Answer], development: list[Answer]
    ) -> tuple[Any, dict[str, Any]]:
        from tefspan.answers.adapter_scorer import train_network

        options = self.settings, self.hardware, self.progress, self.checkpoints is not None
        network, run = train_network(training, development, self.questions, method, *options)
        if self.checkpoints is not None and "checkpoint" in run:
            self.checkpoints.append(run.pop("checkpoint"))
        return network, run

    def _figures(self, candidate: Candidate) -> dict[str, Any]:
        predicted = np.array([p.argmax() for p in candidate.held_out])
        steps = np.array([len(p) - 1 for p in candidate.held_out])
        return {
            "candidate": candidate.name,
            "log loss": round(candidate.loss, 3),
            "macro-F1": round(macro_f1(self._gold, predicted), 1),
            "QWK": round(float(np.nan_to_num(qwk(self._gold / steps, predicted / steps))), 3),
        }

    def _describe(
        self, method: str, summary: dict[str, Any], held_out: Mapping[int, Array]
    ) -> stored.Description:
        seen = []
        for row, answer in enumerate(self.answers):
            p = held_out.get(row)
            prediction = "" if p is None else self._levels(answer)[p.argmax()]
            confidence = 0.0 if p is None else round(float(p.max()), 5)
            seen.append((fingerprint(answer), answer.question_id, str(answer.level), prediction, confidence))
        training = summary | {"hold_out": self.hold_out, "rows_left_out": self.left_out} | provenance()
        questions = {key: as_trained(self.questions[key]) for key in self._trained_on}
        return stored.Description(method, training=training, questions=questions, seen=seen)
