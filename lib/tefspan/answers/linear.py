"""The scorers that take no gradient step: ridge regression on an answer's words, on a model's states, or both.

Each feature counts twice: once for all questions, which serves a new question, and once for its own.
A level stands for its place on its scale, from 0 to 1, so that questions with different scales share a head.
"""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save
from scipy import sparse
from scipy.special import softmax
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from tefspan.answers import stored
from tefspan.defaults import Hardware
from tefspan.learn.features import Standard, count_runs, rarity_of, weigh_runs
from tefspan.learn.folds import held_out
from tefspan.learn.head import Array, fit_calibration, fit_ridge
from tefspan.ruspan.questions import Answer, Question

# A saved scorer has learnt these features. Changing one needs a new scorer format.
COMPONENTS = 1000
_STATES_LENGTH = 2**0.5  # the words have length one, so the states count double
_FITTED_ON = 5000  # answers at most, for the components
_MOST_PLACES = 13  # on the scale, at which the head has an output
_USUAL_WEIGHTS = np.array([4.0, 0.0, 0.0, 0.0])  # of the calibration, before any answer is seen
_PENALTIES = {"answers": (0.5, 2.0), "questions": (2.0, 10.0)}  # a new question is served by a smoother head
_WINDOW = 2000  # answers scored at a time, which keeps memory flat


@dataclass(frozen=True)
class Reduction:
    """A model's states, standardised, scaled to one length, and cut to their leading components."""

    mean: Array
    spread: Array
    components: Array

    @classmethod
    def fit(cls, states: Array) -> Reduction:
        some = states[np.random.default_rng(0).permutation(len(states))[:_FITTED_ON]]
        standard = Standard.of(some)
        components = randomized_svd(standard(some), min(COMPONENTS, *some.shape), n_iter=2, random_state=0)[2]
        return cls(standard.mean, standard.spread, (_STATES_LENGTH * components).astype(np.float16))

    def __call__(self, states: Array) -> Array:
        components = self.components.astype(np.float32)
        parts = np.array_split(states, 1 + len(states) // 1000)  # so that no second copy of all is made
        return np.vstack([Standard(self.mean, self.spread)(part) @ components.T for part in parts])


@dataclass(frozen=True)
class Inputs:
    """A row for each answer. `question` is a number from 1, or 0 for a question that was not trained on."""

    question: Array
    levels: Array  # how many its scale has
    words: sparse.csr_array
    numbers: Array

    def __getitem__(self, rows: Array) -> Inputs:
        return Inputs(self.question[rows], self.levels[rows], self.words[rows], self.numbers[rows])


def describe(
    answers: Sequence[Answer],
    questions: Mapping[str, Question],
    trained_on: Sequence[str],
    states: Array | None = None,
    use_words: bool = True,
) -> Inputs:
    """Every answer also has a constant, its length, and its likeness to the sample solution."""
    asked = [questions[answer.question_id] for answer in answers]
    words = count_runs([answer.text for answer in answers])
    solutions = count_runs([each.solution or list(each.levels.values())[-1] for each in asked])
    likeness = sparse.csr_array(normalize(words) * normalize(solutions)).sum(axis=1)
    length = np.log1p([len(answer.text) for answer in answers])
    numbers = np.column_stack([np.full(len(answers), 0.5), (length - 4) / 4, likeness])
    number_of = {key: number for number, key in enumerate(trained_on, 1)}
    return Inputs(
        np.array([number_of.get(answer.question_id, 0) for answer in answers]),
        np.array([len(each.levels) for each in asked]),
        words if use_words else sparse.csr_array(words.shape, dtype=np.float32),
        (numbers if states is None else np.hstack([numbers, states])).astype(np.float32),
    )


def places_on(levels: int) -> Array:
    return np.linspace(0, 1, levels)


@dataclass(frozen=True)
class Head:
    """For an answer, how well each of `places` fits it, and last the place that is expected."""

    rarity: Array  # of each run of characters: its inverse document frequency
    columns: Array  # the features that occurred in training
    weights: Array  # (columns, places + 1)
    intercept: Array
    places: Array

    @classmethod
    def fit(cls, inputs: Inputs, gold: Array, places: Array, penalty: float) -> Head:
        """`gold` is each answer's level, counted from 0."""
        rarity = rarity_of(inputs.words)
        features = _features(inputs, rarity)
        columns = np.unique(features.indices)
        steps = inputs.levels[:, None] - 1
        place = gold[:, None] / steps
        # 1 at the answer's own place, falling to 0 at the next level: on its own scale, an indicator.
        width = np.maximum(1 / steps, 1 / (_MOST_PLACES - 1))
        fits = (1 - abs(places - place) / width).clip(0)
        weights, intercept = fit_ridge(_keep(features, columns), np.hstack([fits, place]), penalty)
        return cls(rarity, columns, weights, intercept, places)

    def __call__(self, inputs: Inputs) -> list[Array]:
        """For each answer, (levels, 4): what the calibration knows of each of its levels."""
        outputs = _keep(_features(inputs, self.rarity), self.columns) @ self.weights + self.intercept
        signs = []
        for (*fits, expected), levels in zip(outputs, inputs.levels, strict=True):
            own = places_on(levels)
            is_between = (own > 0) & (own < 1)
            signs.append(
                np.column_stack(
                    [np.interp(own, self.places, fits), -((own - expected) ** 2), own, is_between]
                )
            )
        return signs


def places_of(inputs: Inputs) -> Array:
    """Every place that some question's scale has, or an even grid where those are many."""
    places = np.unique(np.hstack([places_on(levels) for levels in set(inputs.levels)]).round(6))
    return places if len(places) <= _MOST_PLACES else places_on(_MOST_PLACES)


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


def calibrated(signs: Sequence[Array], weights: Array) -> list[Array]:
    return [softmax(each @ weights) for each in signs]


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
    # Were the first two weights negative, a level would become likelier the less it fits.
    calibration = fit_calibration(signs, gold, _USUAL_WEIGHTS, [3, 3, 1, 1], lowest=[0, 0, None, None])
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
