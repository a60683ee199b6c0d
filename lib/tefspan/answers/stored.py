"""A scorer's folder: a description in JSON, and the weights that it vouches for."""

import hashlib
import json
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from itertools import count
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd
from pydantic import ConfigDict, TypeAdapter, ValidationError

from tefspan.engine.backend import LOG
from tefspan.errors import InputError
from tefspan.ruspan.questions import Answer, Question
from tefspan.storage import digest, replacing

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


def as_trained(question: Question) -> Trained:
    wording = [question.question, question.levels, question.solution, question.passage]
    return Trained(question.question, list(question.levels), digest(wording))


def fingerprint(answer: Answer) -> str:
    """The same for repeats of an answer. A scorer keeps it in place of the text."""
    return digest([answer.question_id, answer.text.casefold()])[:16]


@dataclass(frozen=True)
class Description:
    """Format 1 has the fields as far as `training`.

    `seen` has a row for each training answer: its fingerprint, question and mark, then the prediction and
    confidence of a scorer that had not seen it, or an empty prediction where there was none.
    """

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
    seen: list[tuple[str, str, str, str, float]] = field(default_factory=list)
    checksum: str = ""

    def held_out(self) -> pd.DataFrame:
        """The training marks that have a prediction from a scorer that had not seen them."""
        rows = pd.DataFrame(
            self.seen, columns=["fingerprint", "question_id", "mark", "prediction", "confidence"]
        )
        return rows[rows.prediction != ""]

    def uncovered(self, asked: Mapping[str, Trained]) -> dict[str, str]:
        """The questions that its validation cannot vouch for, and why. Format 1 does not say."""
        reasons = {}
        for key, question in asked.items():
            if self.questions and key not in self.questions:
                reasons[key] = "the scorer was not trained on this question"
            elif self.questions and self.questions[key] != question:
                reasons[key] = "the rubric has changed since training"
        return reasons


class Marker(Protocol):
    """What a scorer has learnt: a linear head, or adapters."""

    description: Description

    def judge(
        self, answers: Sequence[Answer], questions: Mapping[str, Question], progress: bool
    ) -> list[Judged]: ...

    def serialised(self) -> bytes: ...


def read_description(folder: str | Path) -> Description:
    try:
        content = json.loads(Path(folder, DESCRIPTION).read_bytes())
        if content["format"] not in (1, 2, FORMAT):
            raise InputError(f"it has format {content['format']}, which needs a newer tefspan")
        return TypeAdapter(Description).validate_python(content)
    except ValidationError as error:
        first = error.errors()[0]
        raise damaged(
            folder, f"{'.'.join(map(str, first['loc']))} in {DESCRIPTION}: {first['msg']}"
        ) from error
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise damaged(folder, error) from error


def read_weights(folder: str | Path, description: Description) -> bytes:
    try:
        weights = Path(folder, WEIGHTS).read_bytes()
    except OSError as error:
        raise damaged(folder, error) from error
    if description.checksum and description.checksum != checksum(weights):
        raise damaged(folder, f"{WEIGHTS} fails its checksum, so it is damaged or another scorer's")
    return weights


def damaged(folder: str | Path, cause: object) -> InputError:
    return InputError(f"{folder}: cannot read a scorer that `tefspan train` wrote here: {cause}.")


def checksum(weights: bytes) -> str:
    return hashlib.sha256(weights).hexdigest()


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
    places = (folder.with_name(f"{folder.name}.old-{number}") for number in count(1))
    kept = next(place for place in places if not place.exists())
    kept.mkdir()
    for name in (DESCRIPTION, WEIGHTS):
        if (folder / name).is_file():
            shutil.copy2(folder / name, kept)
    LOG.warning(f"This replaces the scorer in {folder.name}. The old one is kept in {kept}.")
