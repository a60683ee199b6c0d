"""A scorer's folder: a description in JSON, and the weights that it vouches for."""

import json
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
from pydantic import ConfigDict, TypeAdapter, ValidationError
from safetensors import SafetensorError

from tefspan.answers.levels import level_values
from tefspan.answers.roll import LOG
from tefspan.errors import InputError
from tefspan.ruspan.questions import Answer, Question
from tefspan.storage import checksum, digest, place_for_old, replacing

FORMAT = 3
DESCRIPTION = "scorer.json"
WEIGHTS = "scorer.safetensors"
LINEAR = ("words", "frozen")  # the methods without adapters
Judged = tuple[np.ndarray, bool]  # an answer's probability for each level, and whether it was shortened


@dataclass(frozen=True)
class Trained:
    """A question as a scorer met it. `hash` is of all that the rubrics said of it."""

    question: str
    levels: list[str]
    hash: str

    @property
    def values(self) -> list[float]:
        return level_values(Question(self.question, dict.fromkeys(self.levels, "")))


def as_trained(question: Question) -> Trained:
    wording = [question.question, question.levels, question.solution, question.passage]
    return Trained(question.question, list(question.levels), digest(wording))


def fingerprint(question_id: str, text: str) -> str:
    """The same for repeats of an answer. A scorer keeps it in place of the text."""
    return digest([question_id, text.casefold()])[:16]


class Check(NamedTuple):
    """A person's mark, beside what a scorer that had not seen it made of the answer."""

    fingerprint: str
    question_id: str
    mark: str
    prediction: str  # empty where there was no such scorer
    confidence: float


@dataclass(frozen=True)
class Description:
    """Format 1 has the fields as far as `training`. `seen` has a row for each training answer."""

    __pydantic_config__ = ConfigDict(allow_inf_nan=False)

    method: str
    model: str | None = None
    revision: str | None = None
    precision: str | None = None
    load_in_4bit: bool = False
    scale: list[str] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    training: dict[str, Any] = field(default_factory=dict)
    questions: dict[str, Trained] = field(default_factory=dict)
    seen: list[Check] = field(default_factory=list)
    checksum: str = ""

    @property
    def held_out(self) -> list[Check]:
        return [each for each in self.seen if each.prediction]

    def using(self, backbone: Any) -> "Description":
        model = {"model": backbone.name, "revision": backbone.revision, "precision": backbone.precision}
        return replace(self, **model, load_in_4bit=backbone.in_4bit)

    def as_learnt(self, questions: Mapping[str, Question]) -> dict[str, Question]:
        """With their levels in the order of training, since a head knows a level by its place."""
        ordered = dict(questions)
        for key, question in questions.items():
            learnt = self.questions[key].levels if key in self.questions else []
            if set(learnt) == set(question.levels):
                ordered[key] = replace(question, levels={level: question.levels[level] for level in learnt})
        return ordered

    def uncovered(self, asked: Mapping[str, Question]) -> dict[str, str]:
        """The questions that its validation cannot vouch for, and why. Format 1 does not say."""
        reasons = {}
        for key, question in self.as_learnt(asked).items():
            if self.questions and key not in self.questions:
                reasons[key] = "the scorer was not trained on this question"
            elif self.questions and self.questions[key] != as_trained(question):
                reasons[key] = "the rubric has changed since training"
        return reasons


class Marker(Protocol):
    """What a scorer has learnt: a linear head, or adapters."""

    description: Description

    def judge(
        self, answers: Sequence[Answer], questions: Mapping[str, Question], progress: bool
    ) -> list[Judged]: ...

    def serialised(self) -> bytes: ...


@contextmanager
def reading(folder: str | Path) -> Iterator[None]:
    """Whatever goes wrong within it means that the folder holds no sound scorer."""
    opening = f"{folder}: cannot read a scorer that `tefspan train` wrote here"
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise InputError(f"{opening}: {place} in {DESCRIPTION}: {first['msg']}.") from error
    except (OSError, ValueError, KeyError, TypeError, RecursionError, SafetensorError) as error:
        raise InputError(f"{opening}: {error}.") from error


def read_scorer(folder: str | Path) -> tuple[Description, bytes]:
    with reading(folder):
        content = json.loads(Path(folder, DESCRIPTION).read_bytes())
        if content["format"] not in (1, 2, FORMAT):
            raise ValueError(f"it has format {content['format']}, which needs a newer tefspan")
        description = TypeAdapter(Description).validate_python(content)
        weights = Path(folder, WEIGHTS).read_bytes()
        if description.checksum and description.checksum != checksum(weights):
            raise ValueError(f"{WEIGHTS} fails its checksum, so it is damaged or another scorer's")
    return description, weights


def write(folder: Path, description: Description, weights: bytes) -> None:
    content = {"format": FORMAT, **asdict(description), "checksum": checksum(weights)}
    lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in content.items()]
    with replacing(folder / DESCRIPTION) as text, replacing(folder / WEIGHTS) as tensors:
        tensors.write_bytes(weights)
        text.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
        _keep_the_old(folder.resolve(), weights)


def _keep_the_old(folder: Path, weights: bytes) -> None:
    if not (folder / WEIGHTS).is_file() or (folder / WEIGHTS).read_bytes() == weights:
        return
    kept = place_for_old(folder.parent, folder.name)
    kept.mkdir()
    for name in (DESCRIPTION, WEIGHTS):
        if (folder / name).is_file():
            shutil.copy2(folder / name, kept)
    LOG.warning(f"This replaces the scorer in {folder.name}. The old one is kept in {kept}.")
