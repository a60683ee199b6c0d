"""The scorers `words` and `frozen`: their candidates, cross-validated, and the one that is kept."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from tefspan.answers import stored
from tefspan.answers.linear import (
    Array,
    Head,
    Inputs,
    Reduction,
    calibrated,
    describe,
    fit_calibration,
    places_of,
)
from tefspan.answers.scorer import Judged, Scorer
from tefspan.defaults import Hardware
from tefspan.ruspan.questions import Answer, Question

_PENALTIES = {"answers": (0.5, 2.0), "questions": (2.0, 10.0)}  # a new question is served by a smoother head
_WINDOW = 2000  # answers scored at a time, which keeps memory flat


@dataclass(frozen=True)
class Reader:
    """A frozen backbone, and how its states are cut down."""

    backbone: Any
    reduction: Reduction


@dataclass(frozen=True)
class Candidate:
    """One way to score, with each training answer's probabilities from the folds that did not hold it."""

    name: str
    held_out: list[Array]
    gold: Array

    @property
    def loss(self) -> float:
        """The mean log loss, which tells candidates apart with fewer answers than any count of right ones."""
        right = [p[level] for p, level in zip(self.held_out, self.gold, strict=True)]
        return float(-np.log(np.maximum(right, 1e-6)).mean())


@dataclass(frozen=True)
class LinearCandidate(Candidate):
    inputs: Inputs
    penalty: float
    calibration: Array
    reader: Reader | None


class LinearScorer(Scorer):
    def __init__(
        self, description: stored.Description, head: Head, calibration: Array, reader: Reader | None
    ) -> None:
        super().__init__(description)
        self._head = head
        self._calibration = calibration
        self._reader = reader

    def _judge(
        self, answers: Sequence[Answer], questions: Mapping[str, Question], progress: bool
    ) -> list[Judged]:
        states = None
        shortened = np.zeros(len(answers), bool)
        if self._reader:
            from tefspan.answers.frozen import read_states

            states, shortened = read_states(self._reader.backbone, answers, questions, progress)
            states = self._reader.reduction(states)
        trained_on = list(self._description.questions)
        use_words = self._description.settings.get("words", True)
        p = []
        for start in range(0, len(answers), _WINDOW):
            window = slice(start, start + _WINDOW)
            own_states = None if states is None else states[window]
            inputs = describe(answers[window], questions, trained_on, own_states, use_words)
            p += calibrated(self._head(inputs), self._calibration)
        return list(zip(p, shortened.tolist(), strict=True))

    def _serialised(self) -> bytes:
        arrays = {"calibration": self._calibration, **vars(self._head)}
        if self._reader:
            arrays |= vars(self._reader.reduction)
        return save({name: np.ascontiguousarray(array) for name, array in arrays.items()})


def read_answers_with(
    hardware: Hardware, answers: Sequence[Answer], questions: Mapping[str, Question], progress: bool
) -> tuple[Reader, Array]:
    """A reader fitted to these answers, and their reduced states."""
    from tefspan.answers.frozen import load_reader, read_states

    backbone = load_reader(hardware)
    states, _ = read_states(backbone, answers, questions, progress)
    reduction = Reduction.fit(states)
    return Reader(backbone, reduction), reduction(states)


def cross_validate(
    name: str, inputs: Inputs, gold: Array, fold_of: Array, hold_out: str, reader: Reader | None = None
) -> LinearCandidate:
    """The candidate under the penalty that suits it best."""
    places = places_of(inputs)
    candidates = []
    for penalty in _PENALTIES[hold_out]:
        signs: dict[int, Array] = {}
        for fold in np.unique(fold_of):
            kept = np.flatnonzero(fold_of != fold)
            held = np.flatnonzero(fold_of == fold)
            head = Head.fit(inputs[kept], gold[kept], places, penalty)
            signs.update(zip(held, head(inputs[held]), strict=True))
        in_order = [signs[row] for row in range(len(gold))]
        calibration = fit_calibration(in_order, gold)
        held_out = calibrated(in_order, calibration)
        candidates.append(LinearCandidate(name, held_out, gold, inputs, penalty, calibration, reader))
    return min(candidates, key=lambda candidate: candidate.loss)


def refit(winner: LinearCandidate, description: stored.Description) -> Scorer:
    head = Head.fit(winner.inputs, winner.gold, places_of(winner.inputs), winner.penalty)
    settings = {"penalty": winner.penalty, "words": winner.inputs.words.nnz > 0}
    description = replace(description, method="words", settings=settings)
    if winner.reader:
        backbone = winner.reader.backbone
        model = {"model": backbone.name, "revision": backbone.revision, "precision": backbone.precision}
        description = replace(description, method="frozen", load_in_4bit=backbone.in_4bit, **model)
    return LinearScorer(description, head, winner.calibration, winner.reader)


def restore(
    folder: str | Path,
    description: stored.Description,
    weights: bytes,
    device: str | None,
    precision: str | None,
    load_in_4bit: bool,
) -> Scorer:
    try:
        arrays = load(weights)
        calibration = arrays["calibration"]
        head = Head(*(arrays[each.name] for each in fields(Head)))
        if description.method == "words":
            return LinearScorer(description, head, calibration, None)
        reduction = Reduction(*(arrays[each.name] for each in fields(Reduction)))
    except (SafetensorError, KeyError) as error:
        raise stored.damaged(folder, error) from error

    from tefspan.answers.frozen import has_int8, load_reader

    if precision is None and description.precision == "int8":
        precision = "int8" if has_int8(device) and not load_in_4bit else "float32"
        if precision != "int8":
            warnings.warn("This scorer was made in int8, which cannot run here. Using float32.", stacklevel=3)
    hardware = Hardware(description.model, device, precision, load_in_4bit)
    reader = Reader(load_reader(hardware, description.revision), reduction)
    return LinearScorer(description, head, calibration, reader)
