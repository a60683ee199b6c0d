"""The scorers that take no gradient step: ridge regression on an answer's words, on a model's states, or both.

Each feature counts twice: once for all questions, which serves a new question, and once for its own.
A level stands for its place on its scale, from 0 to 1, so that questions with different scales share a head.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from safetensors.numpy import load, save
from scipy import sparse
from scipy.special import softmax
from sklearn.preprocessing import normalize

from tefspan.answers import stored
from tefspan.engine.backend import Hardware
from tefspan.learn.features import count_runs, rarity_of, weigh_runs
from tefspan.learn.folds import held_out
from tefspan.learn.head import Array, fit_calibration, fit_ridge
from tefspan.ruspan.questions import Answer, Question

if TYPE_CHECKING:
    from tefspan.answers.frozen import Reader

# A saved scorer has learnt these features. Changing one needs a new scorer format.
_MOST_PLACES = 13  # on the scale, at which the head has an output
_USUAL_WEIGHTS = np.array([4.0, 0.0, 0.0, 0.0])  # of the calibration, before any answer is seen
_PENALTIES = {"answers": (0.5, 2.0), "questions": (2.0, 10.0)}  # a new question is served by a smoother head
_WINDOW = 2000  # answers scored at a time, which keeps memory flat


@dataclass(frozen=True)
class Inputs:
    """A row for each answer. `question` is a number from 1, or 0 for a question that was not trained on."""

    question: Array
    levels: Array  # how many its scale has
    words: sparse.csr_array
    numbers: Array

    def __getitem__(self, rows: Array) -> Inputs:
        return Inputs(self.question[rows], self.levels[rows], self.words[rows], self.numbers[rows])

    def without_words(self) -> Inputs:
        return replace(self, words=sparse.csr_array(self.words.shape, dtype=np.float32))


def describe(
    answers: Sequence[Answer], questions: Mapping[str, Question], trained_on: Iterable[str], states: Array
) -> Inputs:
    """Every answer also has a constant, its length, and its likeness to the sample solution."""
    asked = [questions[answer.question_id] for answer in answers]
    words = _count_once([answer.text for answer in answers])
    solutions = _count_once([each.solution or list(each.levels.values())[-1] for each in asked])
    likeness = sparse.csr_array(normalize(words) * normalize(solutions)).sum(axis=1)
    length = np.log1p([len(answer.text) for answer in answers])
    numbers = np.column_stack([np.full(len(answers), 0.5), (length - 4) / 4, likeness, states])
    number_of = {key: number for number, key in enumerate(trained_on, 1)}
    question = np.array([number_of.get(answer.question_id, 0) for answer in answers])
    return Inputs(question, np.array([len(each.levels) for each in asked]), words, numbers.astype(np.float32))


def _count_once(texts: list[str]) -> sparse.csr_array:
    rows = {text: row for row, text in enumerate(dict.fromkeys(texts))}
    return count_runs(list(rows))[[rows[text] for text in texts]]


@dataclass(frozen=True)
class Head:
    """For an answer, how well each of `places` fits it, and last the place that is expected."""

    rarity: Array  # of each run of characters: its inverse document frequency
    columns: Array  # the features that occurred in training
    weights: Array  # (columns, places + 1)
    intercept: Array
    places: Array

    @classmethod
    def fit(cls, inputs: Inputs, gold: Array, places: Array, penalties: Sequence[float]) -> list[Head]:
        """One for each penalty. `gold` is each answer's level, counted from 0."""
        rarity = rarity_of(inputs.words)
        features = _features(inputs, rarity)
        columns = np.unique(features.indices)
        steps = inputs.levels[:, None] - 1
        place = gold[:, None] / steps
        # 1 at the answer's own place, falling to 0 at the next level: on its own scale, an indicator.
        width = np.maximum(1 / steps, 1 / (_MOST_PLACES - 1))
        targets = np.hstack([(1 - abs(places - place) / width).clip(0), place])
        kept = _keep(features, columns)
        return [cls(rarity, columns, *fit_ridge(kept, targets, penalty), places) for penalty in penalties]

    def __call__(self, inputs: Inputs) -> list[Array]:
        """For each answer, (levels, 4): what the calibration knows of each of its levels."""
        outputs = _keep(_features(inputs, self.rarity), self.columns) @ self.weights + self.intercept
        signs: dict[int, Array] = {}
        for levels in set(inputs.levels):
            rows = np.flatnonzero(inputs.levels == levels)
            own = np.linspace(0, 1, levels)
            interpolation = [np.interp(own, self.places, unit) for unit in np.eye(len(self.places))]
            fits = outputs[rows, :-1] @ interpolation
            nearness = -((own - outputs[rows, -1:]) ** 2)
            is_between = (own > 0) & (own < 1)
            stacked = np.stack(np.broadcast_arrays(fits, nearness, own, is_between), axis=-1)
            signs.update(zip(rows.tolist(), stacked, strict=True))
        return [signs[row] for row in range(len(outputs))]


def _features(inputs: Inputs, rarity: Array) -> sparse.csr_array:
    """Block 0 is shared by all questions, and block q is question q's own."""
    words = weigh_runs(inputs.words, rarity)
    shared = sparse.hstack([words, sparse.csr_array(inputs.numbers)], format="csr")
    own = sparse.csr_array(shared * (inputs.question[:, None] > 0))
    own.eliminate_zeros()
    width = shared.shape[1]
    shape = (shared.shape[0], width * (1 + int(inputs.question.max())))
    shifted = own.indices + np.repeat(inputs.question * width, np.diff(own.indptr))
    shared.resize(shape)
    return shared + sparse.csr_array((own.data, shifted, own.indptr), shape=shape)


def _keep(features: sparse.csr_array, columns: Array) -> sparse.csr_array:
    """`features[:, columns]`, which would itself take memory for every column that there could be."""
    found = np.searchsorted(columns, features.indices).clip(max=len(columns) - 1)
    values = features.data * (columns[found] == features.indices)
    parts = (values, found.astype(np.int32), features.indptr.astype(np.int32))
    return sparse.csr_array(parts, shape=(features.shape[0], len(columns)))


def _calibrated(signs: Iterable[Array], weights: Array) -> list[Array]:
    return [softmax(each @ weights) for each in signs]


def log_loss(judged: Iterable[Array], gold: Iterable[int]) -> float:
    """It tells candidates apart with fewer answers than any count of right ones."""
    right = [p[level] for p, level in zip(judged, gold, strict=True)]
    return float(-np.log(np.maximum(right, 1e-6)).mean())


@dataclass
class LinearScorer:
    description: stored.Description
    head: Head
    calibration: Array
    reader: Reader | None

    def judge(
        self, answers: Sequence[Answer], questions: Mapping[str, Question], progress: bool
    ) -> list[stored.Judged]:
        states, shortened = np.empty((len(answers), 0)), np.zeros(len(answers), bool)
        if self.reader:
            states, shortened = self.reader(answers, questions, progress)
        p = []
        for start in range(0, len(answers), _WINDOW):
            window = slice(start, start + _WINDOW)
            inputs = describe(answers[window], questions, self.description.questions, states[window])
            if not self.description.settings.get("words", True):
                inputs = inputs.without_words()
            p += _calibrated(self.head(inputs), self.calibration)
        return list(zip(p, shortened.tolist(), strict=True))

    def serialised(self) -> bytes:
        arrays = {"calibration": self.calibration, **vars(self.head)}
        if self.reader:
            arrays |= self.reader.arrays
        return save({name: np.ascontiguousarray(array) for name, array in arrays.items()})


def cross_validate(
    inputs: Inputs, gold: Array, folds: Array, hold_out: str, reader: Reader | None
) -> tuple[list[Array], Callable[[stored.Description], stored.Marker]]:
    """Under the penalty that suits best: each answer's held-out probabilities, and how to refit on all of them."""
    # Every place that some question's scale has, or an even grid where those are many.
    places = np.unique(np.hstack([np.linspace(0, 1, levels) for levels in set(inputs.levels)]).round(6))
    if len(places) > _MOST_PLACES:
        places = np.linspace(0, 1, _MOST_PLACES)
    penalties = _PENALTIES[hold_out]

    def predict(kept: Array, held: Array) -> Iterable[tuple[Array, ...]]:
        heads = Head.fit(inputs[kept], gold[kept], places, penalties)
        return zip(*(head(inputs[held]) for head in heads), strict=True)

    of_answers = held_out(folds, predict)  # each one's signs under each penalty
    tried = []
    for at, penalty in enumerate(penalties):
        signs = [each[at] for each in of_answers]
        # Were the first two weights negative, a level would become likelier the less it fits.
        calibration = fit_calibration(signs, gold, _USUAL_WEIGHTS, [3, 3, 1, 1], lowest=[0, 0, None, None])
        tried.append((_calibrated(signs, calibration), penalty, calibration))
    p, penalty, calibration = min(tried, key=lambda each: log_loss(each[0], gold))

    def refit(description: stored.Description) -> LinearScorer:
        [head] = Head.fit(inputs, gold, places, [penalty])
        settings = {"penalty": penalty, "words": inputs.words.nnz > 0}
        if reader:
            description = description.using(reader.backbone)
        description = replace(description, method="frozen" if reader else "words", settings=settings)
        return LinearScorer(description, head, calibration, reader)

    return p, refit


def restore(
    folder: str | Path, description: stored.Description, weights: bytes, hardware: Hardware
) -> stored.Marker:
    with stored.reading(folder):
        arrays = load(weights)
        calibration = arrays["calibration"]
        head = Head(*(arrays[each.name] for each in fields(Head)))
        if description.method == "words":
            return LinearScorer(description, head, calibration, None)
        reduction = {name: arrays[name] for name in ("mean", "spread", "components")}

    from tefspan.answers.frozen import restore_reader

    return LinearScorer(description, head, calibration, restore_reader(description, reduction, hardware))
