"""The gradient of one training step: shared among processes, within memory, and scaled in float16."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from accelerate import PartialState
from accelerate.utils import reduce
from peft.helpers import disable_input_dtype_casting
from torch import Tensor

from tefspan.engine.backend import LOG
from tefspan.errors import InputError
from tefspan.ruspan.layouts import Serialised
from tefspan.ruspan.network import Network
from tefspan.ruspan.settings import METHODS

_HALF = {"bfloat16": torch.bfloat16, "float16": torch.float16}
_FIRST_SCALE = 1024.0
_STEPS_TO_DOUBLE = 200


@dataclass
class LossScale:
    """Small gradients vanish in float16. So the loss is multiplied by `factor`, and the gradient divided."""

    adapts: bool
    factor: float
    good_steps: int = 0

    @classmethod
    def of(cls, precision: str) -> "LossScale":
        return cls(True, _FIRST_SCALE) if precision == "float16" else cls(False, 1.0)

    def update(self, overflowed: bool) -> None:
        if overflowed and self.factor <= 1:
            raise InputError("Training diverged. Lower learning_rate, or use float32.")
        self.good_steps = 0 if overflowed else self.good_steps + 1
        if overflowed:
            self.factor /= 2
        elif self.adapts and self.good_steps % _STEPS_TO_DOUBLE == 0:
            self.factor *= 2


def processes(device: str) -> Any:
    """This process's place among those that `accelerate launch` started, or else that of a lone one."""
    return PartialState(cpu=device == "cpu")


def _total(value: Tensor) -> Tensor:
    return reduce(value, "sum")


def backward(
    network: Network,
    items: Sequence[Serialised],
    targets: Sequence[int],
    plain: bool = False,
    scale: float = 1.0,
    together: bool = False,
) -> float:
    """Add `scale` times the gradient of the summed loss over `items`, and return that loss.

    It goes a pack at a time, unless the answers are centred `together`.
    """
    backbone = network.backbone
    loss_of = METHODS[network.method].loss
    passes = network.logits_together if together else network.logits
    waiting = iter(targets)
    total = 0.0
    # The adapters' weights stay float32; only their products are taken in 16 bits.
    half = _HALF.get(backbone.precision)
    with (
        torch.autocast(backbone.device.type, half or torch.bfloat16, enabled=half is not None),
        disable_input_dtype_casting(backbone.model, active=half is not None),
    ):
        for logits in passes(items, plain):
            loss = torch.stack([loss_of(row, next(waiting)) for row in logits]).sum()
            with torch.autocast(backbone.device.type, enabled=False):
                (loss * scale).backward()
            total += loss.item()
    return total


def _backward_within_memory(
    network: Network, items: Sequence[Serialised], targets: Sequence[int], scale: float, together: bool
) -> float:
    """Where memory runs out, start the step again in smaller packs, and at last with gradient checkpointing.

    A step that is centred `together` holds all its packs at once, so it tries checkpointing first.
    """
    backbone = network.backbone
    first_size = backbone.pack_size
    while True:
        try:
            return backward(network, items, targets, False, scale, together)
        except torch.OutOfMemoryError:
            pass  # leaving this block frees the tensors of the failed pass
        network.forget_step()
        smaller_packs_help = network.recomputes or not together
        if smaller_packs_help and backbone.halve_pack():
            continue
        if network.recomputes:
            raise backbone.out_of_memory()
        LOG.info("Memory is short, so training goes on with gradient checkpointing.")
        network.recompute_activations()
        backbone.pack_size = first_size


@torch.no_grad()
def place_centre(network: Network, items: Sequence[Serialised]) -> None:
    """Put the head's centre at the mean of these answers, over all processes."""
    network.set_training(True)
    list(network.logits(items))
    network.head.recentre(1.0, _total)
    network.set_training(False)


def take_gradient(
    network: Network,
    items: Sequence[Serialised],
    targets: Sequence[int],
    first: bool,
    scale: LossScale,
    together: bool = False,
) -> float | None:
    """Leave the gradient of a step's mean loss on the weights, and return that loss. Each process reads a share.

    A step that overflows in float16 leaves no gradient, and returns None.
    """
    state = processes(network.backbone.device.type)
    share = np.array_split(range(len(items)), state.num_processes)[state.process_index]
    mine = [items[i] for i in share]
    if first and not together:
        place_centre(network, mine)
    network.set_training(True)
    own_loss = _backward_within_memory(network, mine, [targets[i] for i in share], scale.factor, together)
    if not together:
        network.head.recentre(0.25, _total)
    network.set_training(False)

    weights = [weight for weight in network.weights.values() if weight.requires_grad]
    loss = _average(weights, own_loss, len(items), scale.factor)
    norm = torch.nn.utils.clip_grad_norm_(weights, 1.0).item()
    overflowed = not math.isfinite(norm + loss)
    scale.update(overflowed)
    if overflowed:
        network.forget_step()
        return None
    return loss


def _average(weights: Sequence[Tensor], loss: float, answers: int, scale: float) -> float:
    """Turn each process's summed gradients and loss into means over the step's answers, in one exchange."""
    parts = []
    for weight in weights:
        gradient = torch.zeros_like(weight) if weight.grad is None else weight.grad
        parts.append(gradient.flatten())
    sums = torch.cat([*parts, parts[0].new_tensor([loss])])
    means = _total(sums).div_(answers)
    gradients = means[:-1].div_(scale).split([len(part) for part in parts])
    for weight, gradient in zip(weights, gradients, strict=True):
        weight.grad = gradient.view_as(weight)
    return means[-1].item()
