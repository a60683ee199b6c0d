"""One training loop for every method: LoRA or QLoRA, in one process or several, resumable."""

import math
import pickle
import random
import time
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import PartialState
from accelerate.utils import broadcast_object_list, gather_object
from numpy.typing import NDArray
from torch import Tensor
from tqdm import tqdm
from transformers import get_cosine_schedule_with_warmup

from tefspan.engine.adapters import TrainedWeights
from tefspan.engine.backbone import announce, is_out_of_memory
from tefspan.engine.backend import LOG, is_heard
from tefspan.errors import InputError
from tefspan.ruspan.layouts import Serialised
from tefspan.ruspan.network import Network, tokens_of
from tefspan.ruspan.questions import Answer, Question
from tefspan.ruspan.settings import Settings
from tefspan.statistics import fit_temperature, macro_f1
from tefspan.storage import cache_dir, digest, replacing

CHECKPOINT_SECONDS = 60.0
_CHECKPOINT_FORMAT = 2
_LONGEST_GRADIENT = 1.0
_DIVERGED = "Training diverged. Lower learning_rate, or use float32."
# PyTorch reports a cut-off file and a full disk as a RuntimeError.
_FILE_FAULTS = (OSError, RuntimeError, EOFError, ValueError, LookupError, pickle.UnpicklingError)


def fit(
    network: Network,
    training: Sequence[Answer],
    development: Sequence[Answer],
    questions: Mapping[str, Question],
    progress: bool = False,
    keep_checkpoint: bool = False,
) -> dict[str, Any]:
    """Train `network`, leave it at the epoch with the best development macro-F1, and summarise the run.

    Without development answers the last epoch stays. With `keep_checkpoint`, the finished run is left at the
    summary's `checkpoint`, for the caller to delete once the scorer is safe.
    """
    backbone, settings = network.backbone, network.settings
    place = processes(backbone.device.type)
    items = network.serialise(training, questions)
    steps = []
    for epoch in range(settings.epochs):
        steps += [[items[i] for i in step] for step in plan_steps(training, settings, epoch)]
    if place.is_main_process and is_heard():  # a step costs about two and a half forward passes
        tokens = 2.5 * sum(map(tokens_of, steps)) / place.num_processes
        announce(f"Training on {len(training):,} answers", backbone, tokens)

    stepper = Stepper(network, len(steps))
    job = [backbone.identity, network.method, asdict(settings), training, development, questions]
    checkpoint = _Checkpoint(digest([_CHECKPOINT_FORMAT, *job]), place.is_main_process)
    if saved := checkpoint.read():
        stepper.resume(saved)

    shown = progress and place.is_main_process
    remaining = range(stepper.done, len(steps))
    for number in tqdm(remaining, initial=stepper.done, total=len(steps), unit="step", disable=not shown):
        # So that a resumed run draws the same dropout.
        torch.manual_seed((settings.seed * len(steps) + number) * place.num_processes + place.process_index)
        stepper.step(steps[number])
        if development and (number + 1) % (len(steps) // settings.epochs) == 0:
            stepper.end_epoch(*_evaluate(network, development, questions))
        if checkpoint.age >= CHECKPOINT_SECONDS:
            checkpoint.write(stepper.state())

    if not stepper.summary["losses"]:
        raise InputError(_DIVERGED)
    summary = stepper.summary | {"training_answers": len(training), "development_answers": len(development)}
    summary["processes"] = place.num_processes  # `tokens` are those that one of them read
    if keep_checkpoint:
        checkpoint.write(stepper.state())
        summary["checkpoint"] = str(checkpoint.path)
    else:
        checkpoint.discard()
    stepper.finish()
    return summary


def plan_steps(answers: Sequence[Answer], settings: Settings, epoch: int) -> list[list[int]]:
    """Each step's answers, as indices: a few groups from mixed questions. The same for every method."""
    rng = random.Random(f"{settings.seed} {epoch}")
    by_question: dict[str, list[int]] = {}
    for i in rng.sample(range(len(answers)), len(answers)):
        by_question.setdefault(answers[i].question_id, []).append(i)
    groups = []
    for members in by_question.values():
        groups += _cut(members, settings.group_size)
    rng.shuffle(groups)
    # Short groups go last: one would put every later group across two steps.
    groups.sort(key=lambda group: len(group) < settings.group_size)
    order = [i for group in groups for i in group]
    return _cut(order, settings.batch_size)


def _cut(indices: list[int], size: int) -> list[list[int]]:
    return [indices[start : start + size] for start in range(0, len(indices), size)]


def processes(device: str) -> Any:
    """This process's place among those that `accelerate launch` started, or else that of a lone one."""
    return PartialState(cpu=device == "cpu")


def judge_in_shares(
    network: Network, answers: Sequence[Answer], questions: Mapping[str, Question]
) -> list[NDArray[np.float64]]:
    """Each answer's probabilities. Each process reads a share of the answers, and gets them all."""
    place = processes(network.backbone.device.type)
    with place.split_between_processes(list(answers)) as share:
        return gather_object([p for p, _ in network.probabilities(share, questions)])


def _evaluate(
    network: Network, answers: Sequence[Answer], questions: Mapping[str, Question]
) -> tuple[float, float]:
    """The macro-F1, and the temperature that calibrates the probabilities."""
    judged = judge_in_shares(network, answers, questions)
    predicted, targets = [], []
    for answer, p in zip(answers, judged, strict=True):
        levels = list(questions[answer.question_id].levels)
        predicted.append(levels[p.argmax()])
        targets.append(levels.index(str(answer.level)))
    return macro_f1([str(answer.level) for answer in answers], predicted), fit_temperature(judged, targets)


class Stepper:
    """Takes a run's `steps`, and holds all that they change: AdamW on a cosine schedule, and the best epoch."""

    def __init__(self, network: Network, steps: int) -> None:
        backbone, settings = network.backbone, network.settings
        self.network = network
        self.weights = TrainedWeights(backbone, network.weights.values())
        self.optimizer = torch.optim.AdamW(
            [self.weights.vector], lr=settings.learning_rate, weight_decay=0.0, fused=True
        )
        self.schedule = get_cosine_schedule_with_warmup(self.optimizer, steps // 100, steps)
        # Small gradients vanish in float16, so there the loss is scaled up and the gradient down again.
        self.scaler = torch.amp.GradScaler(
            backbone.device.type, 2.0**14, growth_interval=200, enabled=backbone.precision == "float16"
        )
        self.best: Tensor | None = None
        self.summary: dict[str, Any] = {
            "losses": [],
            "skipped_steps": 0,
            "development_macro_f1": [],
            "best_epoch": settings.epochs,
            "temperature": 1.0,
            "seconds": 0.0,
            "tokens": 0,
        }
        self.recomputes = False
        if settings.gradient_checkpointing:
            self._recompute_activations()

    @property
    def done(self) -> int:
        return len(self.summary["losses"]) + self.summary["skipped_steps"]

    def step(self, items: Sequence[Serialised]) -> None:
        started = time.monotonic()
        read_before = self.network.backbone.tokens_read
        loss = self.gradient(items)
        if loss is None:
            self.summary["skipped_steps"] += 1
        else:
            self.optimizer.step()
            self.schedule.step()
            self.summary["losses"].append(round(loss, 4))
        self.summary["seconds"] += time.monotonic() - started
        self.summary["tokens"] += self.network.backbone.tokens_read - read_before

    def gradient(self, items: Sequence[Serialised]) -> float | None:
        """Leave the clipped gradient of the mean loss in `weights`, and return that loss; None on an overflow.

        Each process reads a share of the answers.
        """
        gradient = self.weights.gradient
        place = processes(gradient.device.type)
        with place.split_between_processes(list(items)) as share:
            loss = self._backward_within_memory(share, len(items))
        if place.num_processes > 1:
            torch.distributed.all_reduce(gradient)
            torch.distributed.all_reduce(loss)
        self.scaler.unscale_(self.optimizer)
        mean, length = torch.stack([loss, gradient.norm()]).tolist()  # the step's one wait for a card
        overflowed = not math.isfinite(mean + length)
        if overflowed and self.scaler.get_scale() <= 1:
            raise InputError(_DIVERGED)
        self.scaler.update()
        if overflowed:
            return None
        if length > _LONGEST_GRADIENT:
            gradient *= _LONGEST_GRADIENT / length
        return mean

    def _backward(self, items: Sequence[Serialised], count: int) -> Tensor:
        """These answers' part in a mean over `count`, pack by pack, so that only one is ever in memory."""
        self.network.set_training(True)
        self.weights.forget_gradient()
        total = self.weights.gradient.new_zeros(())
        factor = self.scaler.scale(total + 1 / count)
        with self.weights.in_use():
            for loss in self.network.losses(items):
                self.weights.backward(loss * factor)
                total += loss.detach()
        return total / count

    def _backward_within_memory(self, items: Sequence[Serialised], count: int) -> Tensor:
        """Where memory runs out, start again in smaller packs, and at last with gradient checkpointing."""
        backbone = self.network.backbone
        first_size = backbone.pack_size
        while True:
            try:
                return self._backward(items, count)
            except (RuntimeError, MemoryError) as error:  # leaving this block frees the failed pass
                if not is_out_of_memory(error):
                    raise
            if backbone.halve_pack():
                continue
            if self.recomputes:
                raise backbone.out_of_memory()
            LOG.info("Memory is short, so training goes on with gradient checkpointing.")
            self._recompute_activations()
            backbone.pack_size = first_size

    def _recompute_activations(self) -> None:
        """Gradient checkpointing: the backward pass reads each layer again, in place of storing it."""
        self.network.backbone.model.activation_checkpointing_enable({"use_reentrant": False})
        self.recomputes = True

    def end_epoch(self, score: float, temperature: float) -> None:
        scores = self.summary["development_macro_f1"]
        scores.append(score)
        if score == max(scores):
            self.best = self.weights.vector.detach().to("cpu", copy=True)
            self.summary |= {"best_epoch": len(scores), "temperature": temperature}

    def finish(self) -> None:
        """Go back to the best epoch, and free the gradients."""
        if self.best is not None:
            self.weights.vector.data.copy_(self.best)
        for weight in self.network.weights.values():
            weight.grad = None
        self.network.set_training(False)

    def state(self) -> dict[str, Any]:
        parts = {name: getattr(self, name).state_dict() for name in ("optimizer", "schedule", "scaler")}
        return parts | {"weights": self.weights.vector.data, "summary": self.summary, "best": self.best}

    def resume(self, saved: Mapping[str, Any]) -> None:
        for name in ("optimizer", "schedule", "scaler"):
            getattr(self, name).load_state_dict(saved[name])
        self.weights.vector.data.copy_(saved["weights"])
        self.summary = saved["summary"]
        self.best = saved["best"]


class _Checkpoint:
    """A run's state on disk. One that cannot be used costs a warning, and never the job.

    Only the first process touches the file, since other machines do not have it.
    """

    def __init__(self, name: str, is_main_process: bool) -> None:
        self.path: Path = cache_dir() / "training" / f"{name}.pt"
        self._is_main_process = is_main_process
        self._written_at = time.monotonic()
        self._warned = False

    @property
    def age(self) -> float:
        """Seconds since it was last written."""
        return time.monotonic() - self._written_at

    def read(self) -> dict[str, Any]:
        """The saved state, the same in every process. Empty if there is none."""
        saved = {}
        try:
            if self._is_main_process and self.path.exists():
                saved = torch.load(self.path, map_location="cpu", weights_only=True)
        except _FILE_FAULTS as error:
            self._warn("read", error, "Training starts afresh.")
        return broadcast_object_list([saved])[0]

    def write(self, state: dict[str, Any]) -> None:
        try:
            if self._is_main_process:
                with replacing(self.path) as scratch:
                    torch.save(state, scratch)
        except _FILE_FAULTS as error:
            if not self._warned:
                remedy = "Free some space, or set TEFSPAN_CACHE to another folder."
                self._warn("written", error, f"Training goes on, but may not resume if stopped. {remedy}")
            self._warned = True
        self._written_at = time.monotonic()

    def discard(self) -> None:
        with suppress(OSError):
            self.path.unlink()

    def _warn(self, action: str, error: Exception, consequence: str) -> None:
        cause = str(error).partition("\n")[0][:120] or type(error).__name__
        warnings.warn(f"The checkpoint {self.path} cannot be {action} ({cause}). {consequence}", stacklevel=3)
