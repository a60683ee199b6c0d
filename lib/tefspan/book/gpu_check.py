"""Try every GPU path on the papers' architectures, with random weights and no network: `make gpu-check`.

Each trial returns what it measured, and raises on a wrong result. Whatever is timed has first been warmed up on
another draw, so that it meets new shapes, as a real job does. With no card, tiny models show that the code runs.
"""

import gc
import os
import random
import re
import sys
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from itertools import product
from pathlib import Path
from string import ascii_lowercase
from tempfile import TemporaryDirectory
from typing import Any, TypeVar
from unittest.mock import patch

import pandas as pd
import peft
import torch
import transformers
from torch import Tensor
from torch.nn.attention import sdpa_kernel
from torch.nn.utils.rnn import pad_sequence
from transformers import DynamicCache

from tefspan.book import records
from tefspan.book.measures import watching
from tefspan.book.random_models import ARCHITECTURES, Setting
from tefspan.engine.attention import KERNELS
from tefspan.engine.backbone import Backbone, is_out_of_memory
from tefspan.engine.loading import choose_precision, has_bitsandbytes, load_backbone, release_backbone
from tefspan.engine.models import byte_tokenizer, save_tiny_model
from tefspan.engine.segments import Pack, Request, Segment
from tefspan.posts.measure import measure
from tefspan.ruspan.layouts import Serialised
from tefspan.ruspan.network import Network, tokens_of
from tefspan.ruspan.questions import Answer, Question
from tefspan.ruspan.settings import METHODS, ZERO_SHOT, Settings
from tefspan.ruspan.training import Stepper, fit, plan_steps

# Of a relative difference. Rounding in 16 bits gives hundredths, and a wrong mask tenths or more.
TOLERANCE = 0.1
SECONDS = 540  # no trial starts after this
_DEFAULT = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
_SMALLEST = "meta-llama/Llama-3.2-1B-Instruct"
_READERS = ("Qwen/Qwen2.5-7B-Instruct", "Qwen/Qwen3-14B", "meta-llama/Meta-Llama-3-8B-Instruct")
_LEARNERS = (
    _SMALLEST,
    "mistralai/Mistral-7B-v0.1",
    "meta-llama/Llama-3.2-3B-Instruct",
    "meta-llama/Llama-3.1-8B-Instruct",
)
_BATCH = 128  # sentences at a time, for transformers
_LEVELS = ("0", "1", "2")
Measured = dict[str, Any]
Trial = Callable[[Setting], Measured]
Work = TypeVar("Work")


def _require(condition: object, otherwise: str) -> None:
    if not condition:
        raise RuntimeError(otherwise)


def _require_close(ours: Tensor, reference: Tensor, name: str) -> None:
    difference = ((ours - reference).norm() / reference.norm()).item()
    _require(difference <= TOLERANCE, f"it differs from {name} by {difference:.2f}")


def load(setting: Setting) -> Measured:
    """A tiny model of the family, from a folder, as a user's model is loaded."""
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        save_tiny_model(Path(folder), ARCHITECTURES[setting.model].model_type)
        backbone = load_backbone(folder, setting.device, setting.precision, setting.in_4bit)
    _require(backbone.device.type == setting.device, f"it loads onto {backbone.device}")
    _require(backbone.packed, "it fails the probe of the packed path")
    return {}


def _timed(do: Callable[[Work], Any], warm_up: Work, work: Work) -> tuple[Any, Measured]:
    do(warm_up)
    with watching() as lap:
        result = do(work)
    return result, {"seconds": lap["seconds"], "peak_mb": lap["peak_mb"]}


def _peers_best(do: Callable[[Work], Any], warm_up: Work, work: Work) -> tuple[Any, float]:
    """Its time under the faster of PyTorch's own choice of attention kernel and ours."""
    seconds = []
    for kernels in (nullcontext(), sdpa_kernel(KERNELS)):
        with kernels:
            result, lap = _timed(do, warm_up, work)
        seconds.append(lap["seconds"])
    return result, min(seconds)


def _sentences(seed: int, count: int) -> list[Request]:
    """Of 15 to 60 tokens, after one instruction of 130."""
    draw = random.Random(seed)
    instruction = Segment(tuple(draw.choices(range(256), k=130)))
    return [[instruction.then(draw.choices(range(256), k=draw.randint(15, 60)))] for _ in range(count)]


@torch.no_grad()
def read(setting: Setting, race: bool = False, compiles: bool = False) -> Measured:
    """Packs against plain passes; and with `race`, against transformers with a prefix cache."""
    count = 6 if setting.tiny else 2400 if race else 600
    warm_up, requests = _sentences(1, count), _sentences(0, count)
    backbone = setting.backbone()
    backbone.compiles = compiles

    def packed(requests: list[Request]) -> Tensor:
        return torch.cat([state for states in backbone.read(requests) for state in states])

    ours, lap = _timed(packed, warm_up, requests)
    _require(backbone.compiles == compiles, "its layers do not compile, so long jobs will go on without")
    plain = torch.cat([backbone.read_plain(request) for request in requests[-4:]])
    _require_close(ours[-4:], plain, "plain passes")
    lap["tokens"] = len(Pack.of(*requests).tokens)
    if race:
        stock = setting.stock().base_model
        theirs, lap["peer_seconds"] = _peers_best(partial(_with_prefix_cache, stock), warm_up, requests)
        _require_close(ours, theirs, "transformers")
    return lap


def _with_prefix_cache(model: Any, requests: Sequence[Request]) -> Tensor:
    """transformers at its best: the instruction is read once, and batches are sorted to need little padding."""
    prefix = DynamicCache()
    model(torch.tensor([requests[0][0].sees[0].tokens], device=model.device), cache=prefix, use_cache=True)
    sentences = [request[0].tokens for request in requests]
    order = sorted(range(len(sentences)), key=lambda i: len(sentences[i]))
    states = []
    for start in range(0, len(order), _BATCH):
        batch = [sentences[i] for i in order[start : start + _BATCH]]
        cache = DynamicCache()
        for number, layer in enumerate(prefix.layers):
            shape = (len(batch), -1, -1, -1)
            cache.update(layer.keys.expand(shape), layer.values.expand(shape), number)
        states.append(_last_states(model, batch, cache=cache, use_cache=True))
    return torch.cat(states)[torch.tensor(order).argsort()]


def _last_states(model: Any, rows: Sequence[Sequence[int]], **options: Any) -> Tensor:
    """The padding stands on the right, where no real token can see it."""
    padded = pad_sequence([torch.tensor(row) for row in rows], batch_first=True).to(model.device)
    states = model(padded, **options).last_hidden_state
    return states[range(len(rows)), [len(row) - 1 for row in rows]].float()


def _text(draw: random.Random, length: int) -> str:
    """Random letters, from half that length to one and a half times it."""
    return "".join(draw.choices(ascii_lowercase, k=draw.randint(length // 2, 3 * length // 2)))


def whole_call(setting: Setting) -> Measured:
    """`measure` under the rule combined, on posts of twelve sentences and about 300 tokens."""
    draw = random.Random(0)
    count = 3 if setting.tiny else 500
    texts = [" ".join(f"{_text(draw, 23).capitalize()}." for _ in range(12)) for _ in range(2 * count)]
    warm_up, posts = (pd.DataFrame({"text": half}) for half in (texts[:count], texts[count:]))
    codebook = {"dimensions": {"view": {"question": "Which?", "labels": {"y": "For.", "n": "Against."}}}}
    with (
        TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        patch.dict(os.environ, TEFSPAN_CACHE=folder),
    ):
        model = Path(folder, "model")
        setting.stock().save_pretrained(model)
        byte_tokenizer().save_pretrained(model)

        def call(posts: pd.DataFrame) -> pd.DataFrame:
            return measure(posts, codebook, model, "combined", device=setting.device).documents

        labelled, lap = _timed(call, warm_up, posts)
        release_backbone()
    _require(labelled.prediction.isin(["y", "n"]).all(), "a post has no label")
    return lap | {"posts": count}


def _class(count: int, tiny: bool) -> tuple[list[Answer], dict[str, Question]]:
    """Four answers to each question. At full size their lengths are about Beetle's."""
    draw = random.Random(0)
    answer_length, rubric_length = (4, 4) if tiny else (16, 56)
    questions = {}
    answers = []
    for key in map(str, range(count // 4)):
        levels = {level: _text(draw, rubric_length) for level in _LEVELS}
        questions[key] = Question(_text(draw, rubric_length), levels)
        answers += [Answer(key, _text(draw, answer_length), draw.choice(_LEVELS)) for _ in range(4)]
    return answers, questions


def _network(setting: Setting, method: str, **changes: Any) -> Network:
    settings = Settings(epochs=1, lora_rank=4 if setting.tiny else 64, **changes)
    return Network(setting.backbone(), method, settings, _LEVELS)


def learn(setting: Setting, method: str) -> Measured:
    """A few training steps of a method, and then scoring."""
    answers, questions = _class(4 if setting.tiny else 12, setting.tiny)
    network = _network(setting, method, batch_size=2 if setting.tiny else 4)
    if method != ZERO_SHOT:
        fit(network, answers, answers[:1], questions)
        finite = [weight.isfinite().all() for weight in network.weights.values()]
        _require(all(finite), "a weight is not finite")
        moved = [weight.any() for name, weight in network.weights.items() if "lora_B" in name]
        _require(any(moved), "the adapters did not change")
    network.merge()
    for p, _ in network.probabilities(answers[:2], questions):
        _require(abs(p.sum() - 1) < 1e-6, "its probabilities do not sum to 1")
    return {}


def train(setting: Setting, race: bool = False) -> Measured:
    """Steps of RUSPAN; and with `race`, the same answers through peft, each as a sequence of its own."""
    count = 1 if setting.tiny else 15 if race else 3
    network = _network(setting, "ruspan_no_align", batch_size=4 if setting.tiny else 16)
    answers, questions = _class(2 * count * network.settings.batch_size, setting.tiny)
    items = network.serialise(answers, questions)
    steps = [[items[i] for i in step] for step in plan_steps(answers, network.settings, 0)]
    warm_up, timed = steps[:count], steps[count:]
    stepper = Stepper(network, len(steps))
    _, lap = _timed(lambda steps: list(map(stepper.step, steps)), warm_up, timed)
    _require(stepper.summary["losses"], "every step overflowed")
    if race:
        step = _pefts_step(setting, network.settings)
        _, lap["peer_seconds"] = _peers_best(lambda steps: list(map(step, steps)), warm_up, timed)
    return lap | {"tokens": sum(map(tokens_of, timed))}


def _pefts_step(setting: Setting, settings: Settings) -> Callable[[Sequence[Serialised]], None]:
    """It has no head and does not clip, which is in its favour."""
    lora = peft.LoraConfig(
        r=settings.lora_rank,
        lora_alpha=settings.lora_alpha,
        lora_dropout=settings.lora_dropout,
        target_modules="all-linear",
    )
    model = setting.stock().train()
    peft.get_peft_model(model, lora)
    adapters = [weight for weight in model.parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(adapters, fused=True)

    def step(items: Sequence[Serialised]) -> None:
        rows = [Pack.of(item.request).tokens for item in items]
        with torch.autocast(setting.device, model.dtype, enabled=setting.precision != "float32"):
            loss = _last_states(model.base_model, rows, use_cache=False).square().mean()
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    return step


def recover(setting: Setting) -> Measured:
    """A step with too little memory must give the gradient of a step with enough."""
    network = _network(setting, "rim_reindexed", lora_dropout=0.0)
    items = network.serialise(*_class(4 if setting.tiny else 8, setting.tiny))
    stepper = Stepper(network, 1)
    pack_size = network.backbone.pack_size

    for module in network.head.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 0.0

    def gradient() -> Tensor:
        while stepper.gradient(items) is None:
            pass  # each overflow halves the loss's scale, and too many raise
        return stepper.weights.gradient.to("cpu", copy=True)

    with watching() as lap:
        with_enough = gradient()
    with _short_of_memory(network.backbone, lap):
        with_too_little = gradient()
    _require(network.backbone.pack_size < pack_size or stepper.recomputes, "memory never ran out")
    _require_close(with_too_little, with_enough, "the step with enough memory")
    return {}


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

    with backbone.layers[0].register_forward_hook(watch):
        yield


def _trials(device: str) -> Iterator[tuple[str, Setting, Trial]]:
    """The races come first, so that a slow card runs out of time only on the largest models."""
    usual = choose_precision(device)
    default = Setting(_DEFAULT, device, usual)
    yield "measure", default, partial(read, race=True)
    yield "train", default, partial(train, race=True)
    yield "whole call", default, whole_call
    if device == "cuda":  # a CPU never compiles
        yield "measure, compiled", default, partial(read, race=True, compiles=True)

    halves = ["float16"] if usual == "float16" else ["bfloat16", "float16"]
    forms = [Setting(_SMALLEST, device, precision) for precision in halves]
    for setting in [*forms, Setting(_SMALLEST, device, usual, in_4bit=True)]:
        yield "load", setting, load
        yield "recover", setting, recover
    for method in METHODS:
        yield f"learn {method}", Setting(_SMALLEST, device, usual), partial(learn, method=method)
    for model, in_4bit in product(_READERS, (False, True)):
        yield "measure", Setting(model, device, usual, in_4bit), read
    for model, in_4bit in product(_LEARNERS, (False, True)):
        yield "train", Setting(model, device, usual, in_4bit), train


def _attempt(check: str, setting: Setting, trial: Trial, deadline: float) -> Measured:
    if setting.in_4bit and not has_bitsandbytes():
        return {"outcome": "skipped", "cause": "bitsandbytes is missing"}
    if time.monotonic() > deadline:
        return {"outcome": "skipped", "cause": "out of time"}
    try:
        with warnings.catch_warnings(action="ignore"):  # random weights give every label little mass
            return {"outcome": "passed", **trial(setting)}
    except Exception as error:  # one fault must not hide the others
        if is_out_of_memory(error) and check in ("measure", "train"):
            return {"outcome": "skipped", "cause": "it does not fit"}
        first_line = str(error).partition("\n")[0]
        return {"outcome": "failed", "cause": f"{type(error).__name__}: {first_line}"}


def in_words(measured: Measured) -> str:
    """What one trial of a record found."""
    words = [measured["cause"]] if "cause" in measured else []
    for unit in ("tokens", "posts"):
        if unit in measured:
            words.append(f"{measured[unit] / measured['seconds']:,.0f} {unit} a second")
            words.append(f"{measured['peak_mb'] / 1024:.1f} GB")
    if "peer_seconds" in measured:
        peer = "peft" if measured["check"] == "train" else "transformers with a prefix cache"
        words.append(f"{measured['peer_seconds'] / measured['seconds']:.2f} times as fast as {peer}")
    return ", ".join(words)


def main() -> int:
    """Run the trials and write their record. A CPU's goes where nothing draws it."""
    device = "cuda" if torch.cuda.is_available() else "cpu"
    parameters = {"dataset": "sample", "model": "cpu", "device": device}
    if device == "cuda":
        parameters |= {"dataset": "random", "model": re.sub(r"\W+", "-", torch.cuda.get_device_name())}
    else:
        print("PyTorch finds no NVIDIA card. Checking tiny models on the CPU, whose speeds mean nothing.")
    path = records.record_path("gpu_check", parameters)  # first, since it fails outside the book's folder
    transformers.logging.disable_progress_bar()
    deadline = time.monotonic() + SECONDS
    items = []
    for check, setting, trial in _trials(device):
        item = {"check": check, **setting._asdict(), **_attempt(check, setting, trial, deadline)}
        items.append(item)
        name = "a tiny " * setting.tiny + Path(setting.model).name
        words = [check, name, "4-bit" if setting.in_4bit else setting.precision, in_words(item)]
        print(f"{item['outcome']:8}{'; '.join(filter(None, words))}", flush=True)
        if device == "cuda":  # so that each peak is the trial's own
            gc.collect()
            torch.cuda.empty_cache()
    model = {"name": "random weights", "revision": "", "precision": choose_precision(device)}
    records.write_record("gpu_check", parameters, model, {}, items)
    outcomes = [item["outcome"] for item in items]
    counts = ", ".join(f"{outcomes.count(word)} {word}" for word in ("passed", "skipped", "failed"))
    print(f"{counts}. Wrote {path}.")
    return int("failed" in outcomes)


if __name__ == "__main__":
    sys.exit(main())
