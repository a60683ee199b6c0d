"""What `make gpu-check` tries. Each trial returns what it measured, and raises `Failed` on a wrong result."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from string import ascii_lowercase
from tempfile import TemporaryDirectory
from typing import Any

import torch
from torch import Tensor
from transformers import DynamicCache

from tefspan.book.architectures import ARCHITECTURES
from tefspan.book.random_models import random_backbone
from tefspan.book.timing import watching
from tefspan.engine.backbone import Backbone
from tefspan.engine.loading import load_backbone
from tefspan.engine.segments import Segment, Tokens
from tefspan.engine.tiny import save_tiny_model
from tefspan.ruspan.network import Network
from tefspan.ruspan.questions import Answer, Question
from tefspan.ruspan.settings import ZERO_SHOT, Settings
from tefspan.ruspan.training import Stepper, fit

TOLERANCE = (
    0.1  # of a relative difference. Rounding in 16 bits gives hundredths, and a wrong mask tenths or more.
)
_BATCH = 32  # sentences at a time, for transformers
_LEVELS = ("0", "1", "2")
Measured = dict[str, Any]


class Failed(Exception):
    """A trial ran, and its result is wrong."""


@dataclass(frozen=True)
class Setting:
    model: str
    device: str
    precision: str
    in_4bit: bool
    tiny: bool

    def build(self) -> Backbone:
        backbone = random_backbone(self.model, self.device, self.precision, self.in_4bit, self.tiny)
        _require(backbone.packed, "it fails the probe of the packed path")
        return backbone


def _require(condition: object, otherwise: str) -> None:
    if not condition:
        raise Failed(otherwise)


def _difference(ours: Tensor, reference: Tensor, name: str) -> float:
    difference = ((ours - reference).norm() / reference.norm()).item()
    _require(difference <= TOLERANCE, f"it differs from {name} by {difference:.2f}")
    return difference


def load(setting: Setting) -> Measured:
    """A tiny model of the family, from a folder, as a user's model is loaded."""
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        save_tiny_model(Path(folder), ARCHITECTURES[setting.model].family)
        backbone = load_backbone(folder, setting.device, setting.precision, setting.in_4bit)
    _require(backbone.device.type == setting.device, f"it loads onto {backbone.device}")
    _require(backbone.packed, "it fails the probe of the packed path")
    return {}


@torch.no_grad()
def measure(setting: Setting, pack_size: int = 0) -> Measured:
    """Sentences after one instruction: packed, against plain passes, and against transformers' prefix cache."""
    backbone = setting.build()
    backbone.pack_size = pack_size = pack_size or backbone.pack_size
    draw = random.Random(0)
    instruction = Segment(tuple(draw.choices(range(256), k=20 if setting.tiny else 200)))
    sentences = [tuple(draw.choices(range(256), k=40)) for _ in range(12 if setting.tiny else 128)]
    requests = [[instruction.then(sentence)] for sentence in sentences]

    def packed() -> Tensor:
        return torch.cat([state for states in backbone.read(requests) for state in states])

    # The first time, which also warms the kernels, is for the results. The second is timed.
    ours = packed()
    plain = torch.cat([backbone.read_plain(request) for request in requests[-4:]])
    from_plain = _difference(ours[-4:], plain, "plain passes")
    backbone.tokens_read = 0
    with watching() as our_lap:
        packed()
    _difference(ours, _with_prefix_cache(backbone, instruction.tokens, sentences), "transformers")
    with watching() as their_lap:
        _with_prefix_cache(backbone, instruction.tokens, sentences)
    return {
        "difference": from_plain,
        "tokens": backbone.tokens_read,
        "seconds": our_lap["seconds"],
        "peak_mb": our_lap["peak_mb"],
        "pack_size": pack_size,
        "shrank": backbone.pack_size < pack_size,
        "prefix_cache_seconds": their_lap["seconds"],
        "prefix_cache_peak_mb": their_lap["peak_mb"],
    }


def _with_prefix_cache(backbone: Backbone, instruction: Tokens, sentences: list[Tokens]) -> Tensor:
    """transformers at its best: the instruction is read once, and the batches need no padding."""
    model = backbone.model.base_model
    prefix = DynamicCache()
    model(torch.tensor([instruction], device=backbone.device), cache=prefix, use_cache=True)
    states = []
    for start in range(0, len(sentences), _BATCH):
        batch = torch.tensor(sentences[start : start + _BATCH], device=backbone.device)
        cache = DynamicCache()
        for number, layer in enumerate(prefix.layers):
            shape = (len(batch), -1, -1, -1)
            cache.update(layer.keys.expand(shape), layer.values.expand(shape), number)
        states.append(model(batch, cache=cache, use_cache=True).last_hidden_state[:, -1].float())
    return torch.cat(states)


def _class(count: int, passage: int, span: int) -> tuple[list[Answer], dict[str, Question]]:
    """Answers to one question, in random letters. `span` is the length of an answer, and of a rubric."""
    draw = random.Random(0)

    def text(length: int) -> str:
        return "".join(draw.choices(ascii_lowercase, k=length))

    question = Question(text(span), {level: text(span) for level in _LEVELS}, passage=text(passage))
    answers = [Answer("q", text(span), _LEVELS[i % len(_LEVELS)]) for i in range(count)]
    return answers, {"q": question}


def step(setting: Setting, method: str) -> Measured:
    """A few training steps of a method on short answers, and then scoring."""
    answers, questions = _class(4 if setting.tiny else 12, passage=0, span=4 if setting.tiny else 30)
    settings = _settings(setting, batch_size=2 if setting.tiny else 4)
    network = Network(setting.build(), method, settings, _LEVELS)
    if method != ZERO_SHOT:
        _fit(network, answers, questions)
    network.merge()
    for p, _ in network.probabilities(answers[:2], questions):
        _require(abs(p.sum() - 1) < 1e-6, "its probabilities do not sum to 1")
    return {}


def train(setting: Setting) -> Measured:
    """Training at its largest: a reading passage and four long answers in one pack, as in ASAP-SAS."""
    passage, span = (20, 4) if setting.tiny else (1100, 125)
    answers, questions = _class(8, passage, span)
    settings = _settings(setting, batch_size=4, gradient_checkpointing=True)
    network = Network(setting.build(), "ruspan_condiff", settings, _LEVELS)
    pack_size = network.backbone.pack_size
    with watching() as lap:
        summary = _fit(network, answers, questions)
    return {
        "tokens": summary["tokens"],
        "seconds": summary["seconds"],
        "peak_mb": lap["peak_mb"],
        "shrank": network.backbone.pack_size < pack_size,
    }


def _settings(setting: Setting, **changes: Any) -> Settings:
    return Settings(epochs=1, lora_rank=4 if setting.tiny else 64).changed(**changes)


def _fit(network: Network, answers: list[Answer], questions: dict[str, Question]) -> dict[str, Any]:
    before = network.snapshot()
    summary = fit(network, answers, answers[:1], questions)
    after = network.snapshot()
    _require(summary["losses"], "every step overflowed")
    _require(all(weight.isfinite().all() for weight in after.values()), "a weight is not finite")
    moved = [name for name in after if "lora_B" in name and not torch.equal(before[name], after[name])]
    _require(moved, "the adapters did not change")
    return summary


def recover(setting: Setting) -> Measured:
    """A step with too little memory must give the gradient of a step with enough."""
    answers, questions = _class(4 if setting.tiny else 8, passage=0, span=4 if setting.tiny else 30)
    network = Network(setting.build(), "rim_reindexed", _settings(setting, lora_dropout=0.0), _LEVELS)
    items = network.serialise(answers, questions)
    network.head.dropout = torch.nn.Identity()
    stepper = Stepper(network, steps=1)
    pack_size = network.backbone.pack_size

    def gradient() -> Tensor:
        while stepper.gradient(items) is None:
            pass  # each overflow halves the scale, and too many raise
        return stepper.weights.gradient.to("cpu", copy=True)

    with watching() as lap:
        with_enough = gradient()
    with _short_of_memory(network.backbone, lap):
        with_too_little = gradient()
    _require(network.backbone.pack_size < pack_size or stepper.recomputes, "memory never ran out")
    return {"difference": _difference(with_too_little, with_enough, "the step with enough memory")}


@contextmanager
def _short_of_memory(backbone: Backbone, lap: dict[str, float]) -> Iterator[None]:
    """On a card, allow this process only part of what the step took. A CPU's shortage is staged."""
    if backbone.device.type == "cuda":
        allowed = (lap["peak_mb"] - 0.3 * lap["extra_mb"]) * 2**20
        torch.cuda.empty_cache()
        torch.cuda.set_per_process_memory_fraction(allowed / torch.cuda.mem_get_info()[1])
        try:
            yield
        finally:
            torch.cuda.set_per_process_memory_fraction(1.0)
        return

    def refuse_long_packs(gradient: Tensor) -> None:
        if gradient.shape[1] > 200:
            raise torch.OutOfMemoryError

    def watch(module: Any, inputs: Any, output: Tensor) -> None:
        if output.requires_grad:
            output.register_hook(refuse_long_packs)

    with backbone.model.base_model.layers[0].register_forward_hook(watch):
        yield
