"""Projections in 8-bit integers, for inference on an x86 CPU.

A few channels of a model's activations are huge. Rounded with the rest they would wipe the rest out, and they
magnify the rounding of the weights alike for every text. So each channel is first divided by a scale s that
evens them out in part. Then an orthonormal matrix H spreads what remains. Neither changes the product:
((x / s) H) ((W s) H)' = x W'.

The rounding of a prompt's shared opening is the same for every text, and so would give the model a lean.
Those rows are therefore taken twice: once rounded, and once more for what that rounding left over.
"""

import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

import torch
from scipy.linalg import hadamard
from torch import Tensor, nn

from tefspan.engine.kernels import has_onednn, projections

SCHEME = "evened"  # part of every cache key: rename it when the rounding changes
BLOCK = 64  # channels that are turned together
ZERO = 128  # the unsigned byte that stands for an activation of zero
STEPS = 127  # on either side of zero
_QUIETEST = 0.2  # of the mean energy: a channel that is silent in one passage need not be so in the next
_ROWS = 64  # of a matrix, widened to float32 at a time: few enough to stay in the processor's cache


@cache
def _hadamard(size: int) -> Tensor:
    return torch.tensor(hadamard(size) / math.sqrt(size), dtype=torch.float32)


def rotate(rows: Tensor) -> Tensor:
    """(rows, channels) -> the same, times a block-diagonal Hadamard matrix."""
    size = math.gcd(BLOCK, rows.shape[1])
    blocks = rows.reshape(-1, size)
    turned = torch.ops.mkldnn._linear_pointwise(blocks, _hadamard(size), None, "none", [], "")
    return turned.view(rows.shape)


def _largest(rows: Tensor) -> Tensor:
    """(rows, channels) -> (rows, 1): each row's largest magnitude."""
    highest = rows.amax(dim=1, keepdim=True)
    lowest = rows.amin(dim=1, keepdim=True)
    return torch.maximum(highest, -lowest).clamp(min=1e-30)


def round_tokens(states: Tensor) -> tuple[Tensor, Tensor]:
    """(tokens, channels) -> unsigned bytes, and a scale for each token, so that no token affects another."""
    return _round(rotate(states))


def round_finely(states: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
    """The same, followed by a further token for each of `rows`, which holds what its rounding left over."""
    turned = rotate(states)
    exact = turned[rows]
    tokens, scales = _round(turned)
    rest, rest_scales = _round(exact - (tokens[rows].float() - ZERO) * scales[rows])
    return torch.cat([tokens, rest]), torch.cat([scales, rest_scales])


def _round(turned: Tensor) -> tuple[Tensor, Tensor]:
    scales = _largest(turned) / STEPS
    signed = turned.mul_(1 / scales).round_().to(torch.int8)
    # A cast straight to unsigned bytes is several times slower than this sum, which wraps round.
    return signed.view(torch.uint8).add_(ZERO), scales


def round_weights(weight: Tensor, narrow: bool, evening: Tensor | float = 1.0) -> tuple[Tensor, Tensor]:
    """(outputs, channels) -> signed bytes, and a scale for each output.

    Without VNNI a CPU adds neighbouring products in 16 bits. `narrow` keeps each such pair from overflowing.
    """
    rounded = torch.empty(weight.shape, dtype=torch.int8)
    scales = torch.empty(len(weight), 1)
    for start in range(0, len(weight), _ROWS):
        rows = slice(start, start + _ROWS)
        turned = rotate(weight[rows].float() * evening)
        largest = _largest(turned)
        if narrow:
            largest = torch.maximum(largest, _largest(turned[:, 0:-1:2] + turned[:, 1::2]))
        scales[rows] = largest / STEPS
        rounded[rows] = turned.div_(scales[rows]).round_()
    return rounded, scales[:, 0]


class Product:
    """Multiplies rounded tokens by one rounded matrix, with oneDNN."""

    def __init__(self, weight: Tensor, scales: Tensor) -> None:
        self._packed = torch.ops.onednn.qlinear_prepack(weight, [256, weight.shape[1]])
        self._scales = scales.contiguous()
        self._zeros = torch.zeros(len(scales), dtype=torch.long)

    def __call__(self, tokens: Tensor) -> Tensor:
        weights = self._packed, self._scales, self._zeros
        output = 1.0, 0, torch.float32
        return torch.ops.onednn.qlinear_pointwise(tokens, 1.0, ZERO, *weights, None, *output, "none", [], "")


class SharedRounding:
    """Remembers its last input, so that q, k and v round theirs once, and so do gate and up."""

    def __init__(self) -> None:
        self.fine_rows: Tensor | None = None  # of the pass that is under way
        self._last: tuple[Tensor, tuple[Tensor, Tensor]] | None = None

    def __call__(self, states: Tensor, factors: Tensor | float) -> tuple[Tensor, Tensor]:
        last = self._last
        if last is None or last[0] is not states:
            flat = states.flatten(end_dim=-2) * factors
            rounded = round_tokens(flat) if self.fine_rows is None else round_finely(flat, self.fine_rows)
            last = self._last = states, rounded
        return last[1]


class Int8Linear(nn.Module):
    """Computes what `linear` does, up to rounding and without gradients."""

    def __init__(self, linear: Any, rounding: SharedRounding, evening: Tensor | float = 1.0) -> None:
        super().__init__()
        self._product = Product(*round_weights(linear.weight.detach(), overflows(), evening))
        self._factors = 1 / evening
        self._rounding = rounding
        self.bias = None if linear.bias is None else linear.bias.detach().float()

    def forward(self, states: Tensor) -> Tensor:
        tokens, scales = self._rounding(states, self._factors)
        output = self._product(tokens).mul_(scales)
        if (rows := self._rounding.fine_rows) is not None:
            output, rest = output.split([len(output) - len(rows), len(rows)])
            output.index_add_(0, rows, rest)
        if self.bias is not None:
            output += self.bias
        return output.view(*states.shape[:-1], -1)


class WideningLinear(nn.Module):
    """A float32 product from weights that stay as they were stored, and so take no new memory."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.weight = linear.weight.detach()  # no parameter, so that casting the model leaves it alone
        self.bias = linear.bias

    def forward(self, states: Tensor) -> Tensor:
        parts = [nn.functional.linear(states, rows.float()) for rows in self.weight.split(_ROWS)]
        output = torch.cat(parts, dim=-1)
        return output if self.bias is None else output + self.bias


_EXACT = (nn.Linear, WideningLinear)


def widen(model: Any) -> None:
    """Make a model compute in float32, whatever its weights were stored in."""
    for layer, name, linear in projections(model):
        layer.set_submodule(name, WideningLinear(linear))
    model.float()


@contextmanager
def finding_scales(model: Any) -> Iterator[dict[nn.Module, Tensor]]:
    """Each projection's s, from a pass within the block: about the square root of each channel's usual size."""
    found = {}

    def note(linear: nn.Module, given: tuple[Tensor]) -> None:
        energy = nn.functional.normalize(given[0].flatten(end_dim=-2)).square().mean(dim=0)
        found[linear] = (energy / energy.mean() + _QUIETEST) ** 0.25

    with ExitStack() as stack:
        for _, _, linear in projections(model, _EXACT):
            stack.enter_context(linear.register_forward_pre_hook(note))
        yield found


def quantise(model: Any, scales: dict[nn.Module, Tensor]) -> SharedRounding:
    """Replace a float32 model's projections. Attention, the norms and the output matrix stay as they are."""
    rounding = SharedRounding()
    for layer, name, linear in projections(model, _EXACT):
        layer.set_submodule(name, Int8Linear(linear, rounding, scales.pop(linear, 1.0)))
    return rounding


def can_run() -> bool:
    return has_onednn() and hasattr(torch.ops.onednn, "qlinear_pointwise")


@cache
def overflows() -> bool:
    """Whether this CPU gets the largest product of bytes wrong."""
    product = Product(torch.full((64, 64), STEPS, dtype=torch.int8), torch.ones(64))
    found = product(torch.full((64, 64), ZERO + STEPS, dtype=torch.uint8))
    return bool((found != 64 * STEPS * STEPS).any())
