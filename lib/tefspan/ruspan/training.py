"""One training loop for every method: LoRA or QLoRA, in one process or several, resumable."""

import random
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import torch
from tqdm import tqdm
from transformers import get_cosine_schedule_with_warmup

from tefspan.engine.backbone import announce
from tefspan.engine.backend import is_heard
from tefspan.engine.loading import has_bitsandbytes
from tefspan.errors import InputError
from tefspan.ruspan.checkpoints import Checkpoint, discard_checkpoint
from tefspan.ruspan.gradients import LossScale, place_centre, processes, take_gradient
from tefspan.ruspan.layouts import Serialised
from tefspan.ruspan.network import Network, tokens_of
from tefspan.ruspan.questions import Answer, Question
from tefspan.ruspan.settings import Settings
from tefspan.statistics import fit_temperature, macro_f1
from tefspan.storage import cache_dir, digest

CHECKPOINT_SECONDS = 60.0
_STEADY_HEAD_SHARE = 0.2  # of the learning rate
_CENTRE_STEPS = 16  # whose answers give a steady head its centre for scoring


def plan_steps(
    answers: Sequence[Answer], settings: Settings, epoch: int, steady: bool = False
) -> list[list[int]]:
    """Each step's answers, as indices: a few groups from mixed questions. The same for every method."""
    rng = random.Random(f"{settings.seed} {epoch}")
    by_question: dict[str, list[int]] = {}
    for i in rng.sample(range(len(answers)), len(answers)):
        by_question.setdefault(answers[i].question_id, []).append(i)
    groups = []
    for members in by_question.values():
        if steady:
            groups += _deal(members, answers, settings.group_size)
        else:
            groups += _cut(members, settings.group_size)
    rng.shuffle(groups)
    # Short groups go last: one would put every later group across two steps.
    groups.sort(key=lambda group: len(group) < settings.group_size)
    order = [i for group in groups for i in group]
    return _cut(order, settings.batch_size)


def _cut(indices: list[int], size: int) -> list[list[int]]:
    return [indices[start : start + size] for start in range(0, len(indices), size)]


def _deal(indices: list[int], answers: Sequence[Answer], size: int) -> list[list[int]]:
    """Groups that each hold the levels in about the shares of all. Those left over make a short group."""
    count = len(indices) // size
    dealt, left_over = indices[: count * size], indices[count * size :]
    dealt.sort(key=lambda i: str(answers[i].level))
    return [dealt[first::count] for first in range(count)] + _cut(left_over, size)


class _Progress:
    """All that training changes besides the weights, and so all that a checkpoint holds with them."""

    def __init__(self, network: Network, steps: int, steady: bool) -> None:
        self.network = network
        self.steady = steady
        self.optimizer = _optimizer(network, steady)
        self.schedule = get_cosine_schedule_with_warmup(self.optimizer, steps // 100, steps)
        self.scale = LossScale.of(network.backbone.precision)
        self.summary: dict[str, Any] = {"losses": [], "development_macro_f1": [], "seconds": 0.0, "tokens": 0}
        self.best = network.snapshot()

    @property
    def steps_done(self) -> int:
        return len(self.summary["losses"]) + self.summary.get("skipped_steps", 0)

    def step(self, items: Sequence[Serialised], targets: Sequence[int]) -> None:
        started = time.monotonic()
        read_before = self.network.backbone.tokens_read
        loss = take_gradient(
            self.network, items, targets, not self.summary["losses"], self.scale, self.steady
        )
        self.optimizer.step()  # which leaves alone any weight that has no gradient
        self.schedule.step()
        self.optimizer.zero_grad()
        if loss is None:
            self.summary["skipped_steps"] = self.summary.get("skipped_steps", 0) + 1
        else:
            self.summary["losses"].append(round(loss, 4))
        self.summary["seconds"] += time.monotonic() - started
        self.summary["tokens"] += self.network.backbone.tokens_read - read_before

    def end_epoch(self, score: float, temperature: float) -> None:
        if score >= max(self.summary["development_macro_f1"], default=0):
            self.best = self.network.snapshot()
            self.summary["temperature"] = temperature
        self.summary["development_macro_f1"].append(score)

    def state(self) -> dict[str, Any]:
        return {
            "weights": self.network.snapshot(),
            "optimizer": self.optimizer.state_dict(),
            "schedule": self.schedule.state_dict(),
            "scale": asdict(self.scale),
            "summary": self.summary,
            "best": self.best,
        }

    def resume(self, saved: Mapping[str, Any]) -> None:
        self.network.restore(saved["weights"])
        self.optimizer.load_state_dict(saved["optimizer"])
        self.schedule.load_state_dict(saved["schedule"])
        if "scale" in saved:
            self.scale = LossScale(**saved["scale"])
        self.summary = saved["summary"]
        self.best = saved["best"]


def fit(
    network: Network,
    training: Sequence[Answer],
    development: Sequence[Answer],
    questions: Mapping[str, Question],
    progress: bool = False,
    keep_checkpoint: bool = False,
    steady: bool = False,
) -> dict[str, Any]:
    """Train `network`, leave it at the epoch with the best development macro-F1, and summarise the run.

    With `keep_checkpoint`, the finished run stays at the summary's `checkpoint` until the caller discards it.
    `steady` takes noise out of the steps: each group mixes its question's levels, the head learns slowly,
    and it centres each step on the step's own mean. All of a step is then in memory at once, in one process.
    """
    backbone, settings = network.backbone, network.settings
    state = processes(backbone.device.type)
    if steady and state.num_processes > 1:
        raise InputError("Steady steps need one process. Start a single one, or set steady to false.")
    items = network.serialise(training, questions)
    targets = _places(training, questions)
    steps = []
    for epoch in range(settings.epochs):
        steps += plan_steps(training, settings, epoch, steady)
    if settings.gradient_checkpointing:
        network.recompute_activations()
    if state.is_main_process and is_heard():  # a step costs about two and a half forward passes
        tokens = 2.5 * sum(tokens_of([items[i] for i in step]) for step in steps) / state.num_processes
        announce(f"Training on {len(training):,} answers", backbone, tokens)

    run = _Progress(network, len(steps), steady)
    job = [backbone.identity, network.method, asdict(settings), training, development, questions]
    if not isinstance(run.optimizer, torch.optim.AdamW):  # whose state has another form
        job.append("paged")
    if steady:
        job.append("steady")
    checkpoint = Checkpoint(cache_dir() / "training" / f"{digest(job)}.pt", state.is_main_process)
    if saved := checkpoint.read():
        run.resume(saved)

    shown = progress and state.is_main_process
    remaining = range(run.steps_done, len(steps))
    for number in tqdm(remaining, initial=run.steps_done, total=len(steps), unit="step", disable=not shown):
        # So that a resumed run draws the same dropout.
        torch.manual_seed((settings.seed * len(steps) + number) * state.num_processes + state.process_index)
        run.step([items[i] for i in steps[number]], [targets[i] for i in steps[number]])
        if (number + 1) % (len(steps) // settings.epochs) == 0:
            if steady and len(network.head.centre):  # generation has none
                place_centre(network, [items[i] for step in steps[:_CENTRE_STEPS] for i in step])
            run.end_epoch(*_evaluate(network, development, questions))
        if checkpoint.age >= CHECKPOINT_SECONDS:
            checkpoint.write(run.state())

    summary = run.summary | {"training_answers": len(training), "development_answers": len(development)}
    if keep_checkpoint:
        checkpoint.write(run.state())
        summary["checkpoint"] = str(checkpoint.path)
    else:
        discard_checkpoint(checkpoint.path)
    network.restore(run.best)
    return summary


def _optimizer(network: Network, steady: bool = False) -> torch.optim.Optimizer:
    """On a card, the paper's paged AdamW, which lends its memory when it runs short. The update is the same."""
    rate = network.settings.learning_rate
    groups: list[dict[str, Any]] = [{"params": list(network.weights.values())}]
    if steady:
        adapters = [weight for name, weight in network.weights.items() if name.startswith("adapter.")]
        head = list(network.head.parameters())
        groups = [{"params": adapters}, {"params": head, "lr": _STEADY_HEAD_SHARE * rate}]
    if network.backbone.device.type == "cuda" and has_bitsandbytes():
        import bitsandbytes

        return bitsandbytes.optim.PagedAdamW32bit(groups, lr=rate, weight_decay=0.0)
    return torch.optim.AdamW(groups, lr=rate, weight_decay=0.0, fused=True)


def _places(answers: Sequence[Answer], questions: Mapping[str, Question]) -> list[int]:
    return [list(questions[answer.question_id].levels).index(str(answer.level)) for answer in answers]


def _evaluate(
    network: Network, answers: Sequence[Answer], questions: Mapping[str, Question]
) -> tuple[float, float]:
    """The macro-F1, and the temperature that calibrates the probabilities."""
    judged = [p for p, _ in network.probabilities(answers, questions)]
    predicted = []
    for answer, p in zip(answers, judged, strict=True):
        levels = list(questions[answer.question_id].levels)
        predicted.append(levels[p.argmax()])
    temperature = fit_temperature(judged, _places(answers, questions))
    return macro_f1([str(a.level) for a in answers], predicted), temperature
