"""The scorers `words` and `frozen`: their candidates, cross-validated, and the one that is kept."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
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
from tefspan.defaults import Hardware
from tefspan.learn.folds import held_out
from tefspan.ruspan.questions import Answer, Question

_PENALTIES = {"answers": (0.5, 2.0), "questions": (2.0, 10.0)}  # a new question is served by a smoother head
_WINDOW = 2000  # answers scored at a time, which keeps memory flat


@dataclass(frozen=True)
class Reader:
    """A frozen backbone, and how its states are cut down."""

    backbone: Any
    reduction: Reduction


@dataclass
class LinearScorer:
    description: stored.Description
    head: Head
    calibration: Array
    reader: Reader | None

    def judge(
        self, answers: Sequence[Answer], questions: Mapping[str, Question], progress: bool
    ) -> list[stored.Judged]:
        states = None
        shortened = np.zeros(len(answers), bool)
        if self.reader:
            from tefspan.answers.frozen import read_states

            states, shortened = read_states(self.reader.backbone, answers, questions, progress)
            states = self.reader.reduction(states)
        trained_on = list(self.description.questions)
        use_words = self.description.settings.get("words", True)
        p = []
        for start in range(0, len(answers), _WINDOW):
            window = slice(start, start + _WINDOW)
            own_states = None if states is None else states[window]
            inputs = describe(answers[window], questions, trained_on, own_states, use_words)
            p += calibrated(self.head(inputs), self.calibration)
        return list(zip(p, shortened.tolist(), strict=True))

    def serialised(self) -> bytes:
        arrays = {"calibration": self.calibration, **vars(self.head)}
        if self.reader:
            arrays |= vars(self.reader.reduction)
        return save({name: np.ascontiguousarray(array) for name, array in arrays.items()})


def read_with(
    hardware: Hardware, answers: Sequence[Answer], questions: Mapping[str, Question], progress: bool
) -> tuple[Reader, Array]:
    """A reader fitted to these answers, and their reduced states."""
    from tefspan.answers.frozen import load_reader, read_states

    backbone = load_reader(hardware)
    states, _ = read_states(backbone, answers, questions, progress)
    reduction = Reduction.fit(states)
    return Reader(backbone, reduction), reduction(states)


@dataclass(frozen=True)
class Candidate:
    """One way to score, with each training answer's probabilities from the folds that did not hold it."""

    name: str
    inputs: Inputs
    gold: Array
    reader: Reader | None
    penalty: float
    calibration: Array
    held_out: list[Array]

    def refit(self, description: stored.Description) -> LinearScorer:
        head = Head.fit(self.inputs, self.gold, places_of(self.inputs), self.penalty)
        settings = {"penalty": self.penalty, "words": self.inputs.words.nnz > 0}
        description = replace(description, method="words", settings=settings)
        if self.reader:
            backbone = self.reader.backbone
            model = {"model": backbone.name, "revision": backbone.revision, "precision": backbone.precision}
            description = replace(description, method="frozen", load_in_4bit=backbone.in_4bit, **model)
        return LinearScorer(description, head, self.calibration, self.reader)


def candidates(
    answers: Sequence[Answer],
    questions: Mapping[str, Question],
    folds: Array,
    hold_out: str,
    reading: tuple[Reader, Array] | None = None,
) -> Iterator[Candidate]:
    """The words; or with a `reading`, the states without and with them. Each has the penalty that suits it best."""
    reader, states = reading or (None, None)
    trained_on = list(dict.fromkeys(answer.question_id for answer in answers))
    gold = np.array([list(questions[each.question_id].levels).index(str(each.level)) for each in answers])
    for name in ["frozen", "frozen with words"] if reading else ["words"]:
        inputs = describe(answers, questions, trained_on, states, use_words="words" in name)
        tried = [
            Candidate(name, inputs, gold, reader, penalty, *_cross_validate(inputs, gold, folds, penalty))
            for penalty in _PENALTIES[hold_out]
        ]
        yield min(tried, key=lambda candidate: log_loss(candidate.held_out, gold))


def _cross_validate(inputs: Inputs, gold: Array, folds: Array, penalty: float) -> tuple[Array, list[Array]]:
    """The calibration, and each answer's held-out probabilities under it."""
    places = places_of(inputs)
    signs = held_out(
        folds, lambda kept, held: Head.fit(inputs[kept], gold[kept], places, penalty)(inputs[held])
    )
    calibration = fit_calibration(signs, gold)
    return calibration, calibrated(signs, calibration)


def log_loss(judged: Iterable[Array], gold: Iterable[int]) -> float:
    """It tells candidates apart with fewer answers than any count of right ones."""
    right = [p[level] for p, level in zip(judged, gold, strict=True)]
    return float(-np.log(np.maximum(right, 1e-6)).mean())


def restore(
    folder: str | Path,
    description: stored.Description,
    weights: bytes,
    device: str | None,
    precision: str | None,
    load_in_4bit: bool,
) -> stored.Marker:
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
