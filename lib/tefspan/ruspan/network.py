"""A backbone with LoRA adapters and a head: what training changes and a scorer holds."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

import numpy as np
import peft
import torch
from numpy.typing import NDArray
from scipy.special import softmax
from torch import Tensor
from tqdm import tqdm

from tefspan.engine.backbone import Backbone, announce
from tefspan.engine.backend import is_heard
from tefspan.engine.cache import recall_or_compute
from tefspan.engine.kernels import freeze
from tefspan.engine.segments import Pack
from tefspan.errors import InputError, unknown
from tefspan.ruspan.fused_lora import fuse
from tefspan.ruspan.heads import make_head
from tefspan.ruspan.layouts import Serialised, serialiser
from tefspan.ruspan.questions import Answer, Question
from tefspan.ruspan.settings import METHODS, ZERO_SHOT, Settings
from tefspan.storage import digest

_WINDOW = 2048  # answers serialised at a time, which keeps memory flat


def tokens_of(items: Sequence[Serialised]) -> int:
    """With what they share counted once."""
    return len(Pack.of(*(item.request for item in items)).tokens)


def _shapes(weights: Mapping[str, Tensor]) -> dict[str, torch.Size]:
    return {name: weight.shape for name, weight in weights.items()}


class Network:
    """`scale` lists the levels seen in training, which only a fixed head needs."""

    def __init__(
        self, backbone: Backbone, method: str, settings: Settings, scale: Sequence[str] = ()
    ) -> None:
        if method not in METHODS:
            raise unknown("method", method, METHODS)
        self.backbone = backbone
        self.method = method
        self.settings = settings
        self.scale = list(scale)
        self.recomputes = False
        if settings.layers:
            backbone.keep_layers(settings.layers)
        torch.manual_seed(settings.seed)
        lora = peft.LoraConfig(
            r=settings.lora_rank,
            lora_alpha=settings.lora_alpha,
            lora_dropout=settings.lora_dropout,
            target_modules="all-linear",
        )
        # This changes the backbone in place.
        self._adapted = None if method == ZERO_SHOT else peft.get_peft_model(backbone.model, lora)
        if backbone.device.type == "cpu":
            fuse(backbone.model)
        self.head = make_head(backbone, METHODS[method], scale).to(backbone.device)
        self.weights: dict[str, Tensor] = {}
        for name, weight in backbone.model.named_parameters():
            if weight.requires_grad:
                self.weights[f"adapter.{name}"] = weight
        for name, weight in self.head.named_parameters():
            self.weights[f"head.{name}"] = weight
        self.set_training(False)

    def set_training(self, training: bool) -> None:
        self.backbone.model.train(training)
        self.head.train(training)

    def recompute_activations(self) -> None:
        """Gradient checkpointing: the backward pass reads each layer again, in place of storing it."""
        self.backbone.model.activation_checkpointing_enable({"use_reentrant": False})
        self.recomputes = True

    def forget_step(self) -> None:
        """Drop what a step that failed has left behind."""
        self.head.forget()
        for weight in self.weights.values():
            weight.grad = None

    def snapshot(self) -> dict[str, Tensor]:
        return {name: weight.detach().to("cpu", copy=True) for name, weight in self.weights.items()}

    @torch.no_grad()
    def restore(self, weights: Mapping[str, Tensor]) -> None:
        if _shapes(weights) != _shapes(self.weights):
            raise InputError(f"The stored weights do not fit the backbone {self.backbone.name}.")
        for name, weight in weights.items():
            self.weights[name].copy_(weight)

    def merge(self, prepare: bool = True) -> None:
        """Fold the adapters into the backbone, which ends training. In 4 bits they would round away."""
        if self.backbone.in_4bit:
            return
        if self._adapted is not None:
            self._adapted.merge_and_unload()
        if prepare:  # otherwise its linear layers stay ordinary ones
            freeze(self.backbone.model)

    def serialise(self, answers: Sequence[Answer], questions: Mapping[str, Question]) -> list[Serialised]:
        layout = METHODS[self.method].layout
        limit = self.settings.max_length
        asked = {answer.question_id for answer in answers}
        serialisers = {key: serialiser(self.backbone, questions[key], layout, limit) for key in asked}
        return [serialisers[answer.question_id](answer.text) for answer in answers]

    def logits(self, items: Sequence[Serialised], plain: bool = False) -> Iterator[list[Tensor]]:
        """Pass by pass, each answer's logits: (levels,). `plain` takes the reference path."""
        levels = (item.levels for item in items)
        for states in self._passes(items, plain):
            with torch.autocast(self.backbone.device.type, enabled=False):
                logits = self.head.logits(states, [next(levels) for _ in states])
            yield logits

    def logits_together(self, items: Sequence[Serialised], plain: bool = False) -> Iterator[list[Tensor]]:
        """The logits of all these answers as one pass, centred on their own mean."""
        states = list(chain.from_iterable(self._passes(items, plain)))
        with torch.autocast(self.backbone.device.type, enabled=False), self.head.centred_on(states):
            logits = self.head.logits(states, [item.levels for item in items])
        yield logits

    def _passes(self, items: Sequence[Serialised], plain: bool) -> Iterator[list[Tensor]]:
        requests = [item.request for item in items]
        return ([self.backbone.read_plain(r)] for r in requests) if plain else self.backbone.read(requests)

    @torch.no_grad()
    def probabilities(
        self,
        answers: Sequence[Answer],
        questions: Mapping[str, Question],
        progress: bool = False,
        cache_as: str = "",
    ) -> list[tuple[NDArray[np.float64], bool]]:
        """For each answer, its levels' probabilities and whether it was shortened. A repeat is read once.

        With `cache_as`, a name for these very weights, each pass is stored, so that a stopped job resumes.
        """
        distinct = sorted({(answer.question_id, answer.text) for answer in answers})
        scored = {}
        with tqdm(total=len(distinct), unit="answer", disable=not progress, leave=False) as bar:
            for start in range(0, len(distinct), _WINDOW):
                window = distinct[start : start + _WINDOW]
                items = self.serialise([Answer(*pair) for pair in window], questions)
                if cache_as and not start and is_heard():
                    tokens = tokens_of(items) * len(distinct) / len(items)
                    announce(f"Scoring {len(answers):,} answers", self.backbone, tokens)
                keys = [digest([cache_as, item.levels, Pack.of(item.request).tokens]) for item in items]
                by_key = dict(zip(keys, items, strict=True))
                bar.update(len(items) - len(by_key))
                known = recall_or_compute(by_key, self._finite_logits, bar.update, use_cache=bool(cache_as))
                for pair, key, item in zip(window, keys, items, strict=True):
                    scored[pair] = softmax(known[key]), item.shortened
        return [scored[answer.question_id, answer.text] for answer in answers]

    def _finite_logits(self, items: Sequence[Serialised]) -> Iterator[list[list[float]]]:
        for rows in self.logits(items):
            if not torch.cat(rows).isfinite().all():
                raise self.backbone.overflow()
            yield [row.tolist() for row in rows]
