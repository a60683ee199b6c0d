"""One training loop for every method: LoRA or QLoRA, resumable, keeping the best epoch."""

import random
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from peft.helpers import disable_input_dtype_casting
from tqdm import tqdm
from transformers import get_cosine_schedule_with_warmup

from tefspan.data.tables import Table, where
from tefspan.engine.loading import choose_device, load_backbone
from tefspan.errors import InputError, unknown
from tefspan.report.metrics import macro_f1
from tefspan.ruspan.methods import METHODS
from tefspan.ruspan.rubrics import Answer, Question, RubricSource, read_answers, read_rubrics
from tefspan.ruspan.scorer import Network, Scorer
from tefspan.ruspan.serialising import Serialised
from tefspan.ruspan.settings import SMALL_BACKBONE, Settings
from tefspan.storage import cache_dir, digest, replacing

CPU_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
GPU_MODEL = "meta-llama/Llama-3.2-1B-Instruct"
CHECKPOINT_SECONDS = 60.0


def train(
    table: Table,
    rubrics: RubricSource,
    *,
    model: str | Path | None = None,
    method: str = "rim_reindexed",
    hold_out: str = "answers",
    device: str | None = None,
    precision: str | None = None,
    load_in_4bit: bool = False,
    progress: bool = False,
    **settings: Any,
) -> Scorer:
    """Train a scorer on the rows of `table` that have a `score`.

    A tenth of the answers, or of the questions, is held out to choose the best epoch. `settings` may give
    epochs, learning_rate, batch_size, group_size, lora_rank, lora_alpha, lora_dropout, max_length and seed.
    """
    if method not in METHODS:
        raise unknown("method", method, METHODS)
    seed = Settings().changed(**settings).seed  # checks them before a model loads
    questions = read_rubrics(rubrics)
    frame, answers = read_answers(table, questions)
    scored = [answer for answer in answers if answer.level is not None and answer.text]
    if not scored:
        raise InputError(f"{where(frame)}: training needs rows with both an `answer` and a `score`.")
    training, development = split_off(scored, hold_out, seed)
    model = model or (GPU_MODEL if choose_device(device) == "cuda" else CPU_MODEL)
    backbone = load_backbone(model, device, precision, load_in_4bit, frozen=False)
    size = backbone.model.num_parameters()
    defaults = SMALL_BACKBONE if size < 5e8 else Settings(learning_rate=2e-4 if size < 5e9 else 5e-5)
    torch.manual_seed(seed)
    network = Network(backbone, method, defaults.changed(**settings))
    summary = fit(network, training, development, questions, progress)
    return Scorer(network, summary | {"hold_out": hold_out, "rows_left_out": len(answers) - len(scored)})


def split_off(answers: Sequence[Answer], hold_out: str, seed: int) -> tuple[list[Answer], list[Answer]]:
    """(training, development), nine tenths and one. Repeats of an answer stay on one side."""
    if hold_out not in ("answers", "questions"):
        raise unknown("hold-out", hold_out, ("answers", "questions"))
    keys = [(a.question_id, a.text.casefold() if hold_out == "answers" else "") for a in answers]
    distinct = sorted(set(keys))
    if len(distinct) < 2:
        raise InputError(f"Holding out {hold_out} needs at least two different scored {hold_out}.")
    held = set(random.Random(seed).sample(distinct, max(1, len(distinct) // 10)))
    sides: tuple[list[Answer], list[Answer]] = [], []
    for answer, key in zip(answers, keys, strict=True):
        sides[key in held].append(answer)
    return sides


def plan_steps(answers: Sequence[Answer], settings: Settings, epoch: int) -> list[list[int]]:
    """Each step's answers, as indices: a few groups from mixed questions. The same for every method."""
    rng = random.Random(f"{settings.seed} {epoch}")
    by_question: dict[str, list[int]] = {}
    for i in rng.sample(range(len(answers)), len(answers)):
        by_question.setdefault(answers[i].question_id, []).append(i)
    size = settings.group_size
    groups = [members[i : i + size] for members in by_question.values() for i in range(0, len(members), size)]
    rng.shuffle(groups)
    groups.sort(
        key=lambda group: len(group) < size
    )  # a short group would put every later one across two steps
    order = [i for group in groups for i in group]
    return [order[i : i + settings.batch_size] for i in range(0, len(order), settings.batch_size)]


def backward(
    network: Network, items: Sequence[Serialised], targets: Sequence[int], plain: bool = False
) -> float:
    """Add the gradient of the mean cross-entropy over `items`, one pack at a time; return that loss."""
    backbone, total, waiting = network.backbone, 0.0, iter(targets)
    # The adapters' weights stay float32; only their products are taken in 16 bits.
    mixed = backbone.precision == "bfloat16"
    with (
        torch.autocast(backbone.device.type, torch.bfloat16, enabled=mixed),
        disable_input_dtype_casting(backbone.model, active=mixed),
    ):
        for logits in network.logits(items, plain):
            loss = -torch.stack([row.log_softmax(dim=0)[next(waiting)] for row in logits]).sum() / len(items)
            with torch.autocast(backbone.device.type, enabled=False):
                loss.backward()
            total += loss.item()
    return total


def fit(
    network: Network,
    training: Sequence[Answer],
    development: Sequence[Answer],
    questions: Mapping[str, Question],
    progress: bool = False,
) -> dict[str, Any]:
    """Train `network`, leave it at the epoch with the best development macro-F1, and summarise the run."""
    backbone, settings, weights = network.backbone, network.settings, list(network.weights.values())
    items = network.serialise(training, questions)
    targets = [list(questions[a.question_id].levels).index(str(a.level)) for a in training]
    steps = [step for epoch in range(settings.epochs) for step in plan_steps(training, settings, epoch)]
    optimizer = _optimizer(network)
    schedule = get_cosine_schedule_with_warmup(optimizer, len(steps) // 100, len(steps))

    run = [backbone.identity, network.method, asdict(settings), training, development, questions]
    checkpoint = cache_dir() / "training" / f"{digest(run)}.pt"
    summary: dict[str, Any] = {"losses": [], "development_macro_f1": [], "seconds": 0.0, "tokens": 0}
    best = network.snapshot()
    if checkpoint.exists():
        state = torch.load(checkpoint, map_location="cpu", weights_only=True)
        network.restore(state["weights"])
        optimizer.load_state_dict(state["optimizer"])
        schedule.load_state_dict(state["schedule"])
        summary, best = state["summary"], state["best"]

    saved_at, done = time.monotonic(), len(summary["losses"])
    for number in tqdm(
        range(done, len(steps)), initial=done, total=len(steps), unit="step", disable=not progress
    ):
        started, tokens = time.monotonic(), backbone.tokens_read
        torch.manual_seed(settings.seed * len(steps) + number)  # so a resumed run draws the same dropout
        network.set_training(True)
        batch = [items[i] for i in steps[number]]
        if number == 0:  # the head's centre starts at the first step's mean
            with torch.no_grad():
                list(network.logits(batch))
            network.head.recentre(1.0)
        loss = backward(network, batch, [targets[i] for i in steps[number]])
        if not torch.nn.utils.clip_grad_norm_(weights, 1.0).isfinite():
            raise InputError(f"Training diverged at step {number + 1}. Lower learning_rate, or use float32.")
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        network.head.recentre(0.25)
        network.set_training(False)
        summary["losses"].append(round(loss, 4))
        summary["seconds"] += time.monotonic() - started
        summary["tokens"] += backbone.tokens_read - tokens
        if (number + 1) % (len(steps) // settings.epochs) == 0:
            score = _evaluate(network, development, questions)
            if score >= max(summary["development_macro_f1"], default=0):
                best = network.snapshot()
            summary["development_macro_f1"].append(score)
        if time.monotonic() - saved_at >= CHECKPOINT_SECONDS:
            state = {"optimizer": optimizer.state_dict(), "schedule": schedule.state_dict()}
            with replacing(checkpoint) as scratch:
                torch.save(state | {"weights": network.snapshot(), "best": best, "summary": summary}, scratch)
            saved_at = time.monotonic()
    checkpoint.unlink(missing_ok=True)
    network.restore(best)
    return summary | {"training_answers": len(training), "development_answers": len(development)}


def _optimizer(network: Network) -> torch.optim.Optimizer:
    weights, rate = list(network.weights.values()), network.settings.learning_rate
    if network.backbone.device.type == "cuda":
        import bitsandbytes

        return bitsandbytes.optim.PagedAdamW32bit(weights, lr=rate, weight_decay=0.0)
    return torch.optim.AdamW(weights, lr=rate, weight_decay=0.0, fused=True)


def _evaluate(network: Network, answers: Sequence[Answer], questions: Mapping[str, Question]) -> float:
    scored = zip(answers, network.probabilities(answers, questions), strict=True)
    predicted = [list(questions[answer.question_id].levels)[p.argmax()] for answer, (p, _) in scored]
    return macro_f1([str(answer.level) for answer in answers], predicted)
