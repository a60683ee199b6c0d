"""A trained scorer: scoring, saving and loading."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import peft
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor
from tqdm import tqdm

from tefspan.data.tables import Table, with_columns
from tefspan.engine.backbone import Backbone
from tefspan.engine.linear import freeze
from tefspan.engine.loading import load_backbone
from tefspan.errors import InputError
from tefspan.ruspan.methods import METHODS, Head
from tefspan.ruspan.rubrics import Answer, Question, RubricSource, in_order, read_answers, read_rubrics
from tefspan.ruspan.serialising import Serialised, Serialiser
from tefspan.ruspan.settings import Settings
from tefspan.storage import replacing

FORMAT = 1
_DESCRIPTION, _WEIGHTS = "scorer.json", "scorer.safetensors"
_WINDOW = 2048  # answers serialised at a time, which keeps memory flat


class Network:
    """A backbone with LoRA adapters and a head: what training changes and a scorer holds."""

    def __init__(self, backbone: Backbone, method: str, settings: Settings) -> None:
        self.backbone, self.method, self.settings = backbone, method, settings
        lora = peft.LoraConfig(
            r=settings.lora_rank,
            lora_alpha=settings.lora_alpha,
            lora_dropout=settings.lora_dropout,
            target_modules="all-linear",
        )
        self._adapted = peft.get_peft_model(backbone.model, lora)  # changes the backbone in place
        self.head = Head(backbone.config.hidden_size, METHODS[method]).to(backbone.device)
        self.weights: dict[str, Tensor] = {
            **{f"adapter.{name}": p for name, p in backbone.model.named_parameters() if p.requires_grad},
            **{f"head.{name}": p for name, p in self.head.named_parameters()},
        }
        self.set_training(False)

    def set_training(self, training: bool) -> None:
        self.backbone.model.train(training)
        self.head.train(training)

    def snapshot(self) -> dict[str, Tensor]:
        return {name: weight.detach().to("cpu", copy=True) for name, weight in self.weights.items()}

    @torch.no_grad()
    def restore(self, weights: Mapping[str, Tensor]) -> None:
        if {k: w.shape for k, w in weights.items()} != {k: w.shape for k, w in self.weights.items()}:
            raise InputError(f"The stored weights do not fit the backbone {self.backbone.name}.")
        for name, weight in weights.items():
            self.weights[name].copy_(weight)

    def merge(self) -> None:
        """Fold the adapters into the backbone, which ends training. In 4 bits they would round away."""
        if not self.backbone.in_4bit:
            self._adapted.merge_and_unload()
            freeze(self.backbone.model)

    def serialise(self, answers: Sequence[Answer], questions: Mapping[str, Question]) -> list[Serialised]:
        layout, limit = METHODS[self.method].layout, self.settings.max_length
        asked = {answer.question_id for answer in answers}
        serialisers = {key: Serialiser(self.backbone, questions[key], layout, limit) for key in asked}
        return [serialisers[answer.question_id](answer.text) for answer in answers]

    def logits(self, items: Sequence[Serialised], plain: bool = False) -> Iterator[list[Tensor]]:
        """Pass by pass, each answer's logits: (levels,). `plain` takes the reference path."""
        requests = [item.request for item in items]
        passes = ([self.backbone.read_plain(r)] for r in requests) if plain else self.backbone.read(requests)
        for states in passes:
            yield [self.head(state) for state in states]

    @torch.no_grad()
    def probabilities(
        self, answers: Sequence[Answer], questions: Mapping[str, Question], progress: bool = False
    ) -> list[tuple[NDArray[np.float64], bool]]:
        """For each answer, its levels' probabilities and whether it was shortened. A repeat is read once."""
        distinct = sorted({(answer.question_id, answer.text) for answer in answers})
        scored = {}
        with tqdm(total=len(distinct), unit="answer", disable=not progress, leave=False) as bar:
            for window in (distinct[i : i + _WINDOW] for i in range(0, len(distinct), _WINDOW)):
                items = self.serialise([Answer(*pair) for pair in window], questions)
                logits = (row for rows in self.logits(items) for row in rows)
                for pair, item, row in zip(window, items, logits, strict=True):
                    scored[pair] = row.cpu().double().softmax(dim=0).numpy(), item.shortened
                    bar.update()
        return [scored[answer.question_id, answer.text] for answer in answers]


class Scorer:
    """Scores answers against rubrics. Get one from `tefspan.train` or `Scorer.load`."""

    def __init__(self, network: Network, training: dict[str, Any]) -> None:
        self._network, self._training, self._weights = network, training, network.snapshot()
        network.merge()

    def score(self, table: Table, rubrics: RubricSource, *, progress: bool = False) -> pd.DataFrame:
        """The table's rows in order, with `prediction`, `confidence`, `p_<level>` and `flag` added."""
        questions = read_rubrics(rubrics)
        frame, answers = read_answers(table, questions)
        scored = iter(self._network.probabilities([a for a in answers if a.text], questions, progress))
        rows: list[dict[str, Any]] = []
        for answer in answers:
            if not answer.text:
                rows.append({"prediction": "", "flag": "empty answer"})
                continue
            levels, (p, shortened) = list(questions[answer.question_id].levels), next(scored)
            rows.append(
                {
                    "prediction": levels[p.argmax()],
                    "confidence": p.max(),
                    "flag": "shortened" if shortened else "",
                }
                | {f"p_{level}": share for level, share in zip(levels, p, strict=True)}
            )
        levels = in_order(
            list(dict.fromkeys(key for a in answers for key in questions[a.question_id].levels))
        )
        columns = ["prediction", "confidence", *(f"p_{level}" for level in levels), "flag"]
        return with_columns(frame, pd.DataFrame(rows, columns=columns))

    def save(self, dir: str | Path) -> None:
        """Write the adapters, the head and a description. The backbone is named, not copied."""
        backbone = self._network.backbone
        local = Path(backbone.name).is_dir()
        description = {
            "format": FORMAT,
            "model": str(Path(backbone.name).resolve()) if local else backbone.name,
            "revision": None if local else backbone.revision,
            "precision": backbone.precision,
            "load_in_4bit": backbone.in_4bit,
            "method": self._network.method,
            "settings": asdict(self._network.settings),
            "training": self._training,
        }
        with replacing(Path(dir, _DESCRIPTION)) as text, replacing(Path(dir, _WEIGHTS)) as weights:
            save_file(self._weights, weights)
            text.write_text(json.dumps(description, indent=2) + "\n", encoding="utf-8")

    @classmethod
    def load(
        cls,
        dir: str | Path,
        *,
        device: str | None = None,
        precision: str | None = None,
        load_in_4bit: bool = False,
    ) -> Scorer:
        """Load a saved scorer. One that was trained in 4 bits always loads in 4 bits."""
        try:
            saved = json.loads(Path(dir, _DESCRIPTION).read_text(encoding="utf-8"))
            if saved["format"] != FORMAT:
                raise InputError(f"it has format {saved['format']}, which needs a newer tefspan")
            weights, settings = load_file(Path(dir, _WEIGHTS)), Settings(**saved["settings"])
            model, method, revision, training = (
                saved[key] for key in ("model", "method", "revision", "training")
            )
            load_in_4bit |= saved["load_in_4bit"]
        except (OSError, ValueError, KeyError, TypeError, SafetensorError) as error:
            raise InputError(
                f"{dir}: cannot read a scorer that `tefspan train` wrote here: {error}."
            ) from error
        if precision is None and saved.get("precision") == "float32":
            precision = "float32"  # any hardware has it, so the scores stay as they were
        network = Network(
            load_backbone(model, device, precision, load_in_4bit, revision, frozen=False), method, settings
        )
        network.restore(weights)
        return cls(network, training)
