"""Triton kernels for a card, in place of the steps that lie between a layer's products.

Those steps only move memory, yet as PyTorch's separate calls they take as long as the products do.
The model's own layers stay the reference, and the probe compares the two at every load.
"""

from contextlib import AbstractContextManager
from functools import partial
from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor, nn

from tefspan.engine.attention import Band, attend_to_bands
from tefspan.engine.kernels import standing_in

_KEYS = 64  # at a time. A band's width must be a multiple of it
_WARPS = 8  # with fewer, a head of 128 numbers runs out of registers
_NUMBERS = 2048  # that one program gates


def fused(layers: nn.ModuleList) -> AbstractContextManager[None]:
    """For layers like Llama's. The tiles must be whole, and no keys may be carried between packs."""
    ours: dict[Any, Any] = {}
    for layer in layers:
        ours[layer.self_attn] = partial(_attention, layer.self_attn)
        ours[layer.mlp] = partial(_feed_forward, layer.mlp)
    return standing_in(ours)


def _feed_forward(module: Any, states: Tensor) -> Tensor:
    return module.down_proj(_Gated.apply(module.gate_proj(states), module.up_proj(states)))


def _attention(module: Any, hidden_states: Tensor, **given: Any) -> tuple[Tensor, None]:
    bands = given.get("bands")
    if not bands:
        return type(module).forward(module, hidden_states, **given)
    shape = (*hidden_states.shape[:2], -1, module.head_dim)
    query = module.q_proj(hidden_states).view(shape)
    key = module.k_proj(hidden_states).view(shape)
    value = module.v_proj(hidden_states).view(shape)
    if hasattr(module, "q_norm"):  # Qwen3
        query = module.q_norm(query)
        key = module.k_norm(key)
    if getattr(module, "use_rope", True):  # SmolLM3 has layers without
        query = _Turned.apply(query, *given["position_embeddings"])
        key = _Turned.apply(key, *given["position_embeddings"])
    if torch.is_grad_enabled():
        dropout = module.attention_dropout if module.training else 0.0
        output = attend_to_bands(query, key, value, bands, module.scaling, dropout)
    else:
        output = _attend_in_place(query, key, value, bands, module.scaling)
    return module.o_proj(output.flatten(2)), None


class _Gated(torch.autograd.Function):
    """silu(gate) x up"""

    @staticmethod
    def forward(context: Any, gate: Tensor, up: Tensor) -> Tensor:
        context.save_for_backward(gate, up)
        output = torch.empty_like(up)
        _gate[(triton.cdiv(up.numel(), _NUMBERS),)](gate, up, output, up.numel(), _NUMBERS)
        return output

    @staticmethod
    def backward(context: Any, by_output: Tensor) -> tuple[Tensor, Tensor]:
        gate, up = context.saved_tensors
        by_gate, by_up = torch.empty_like(gate), torch.empty_like(up)
        tensors = (gate, up, by_output.contiguous(), by_gate, by_up)
        _gate_backward[(triton.cdiv(up.numel(), _NUMBERS),)](*tensors, up.numel(), _NUMBERS)
        return by_gate, by_up


@triton.jit
def _gate(gate: tl.tensor, up: tl.tensor, output: tl.tensor, count: tl.tensor, numbers: tl.constexpr) -> None:
    places = tl.program_id(0).to(tl.int64) * numbers + tl.arange(0, numbers)
    inside = places < count
    x = tl.load(gate + places, inside).to(tl.float32)
    y = tl.load(up + places, inside).to(tl.float32)
    tl.store(output + places, x * tl.sigmoid(x) * y, inside)


@triton.jit
def _gate_backward(
    gate: tl.tensor,
    up: tl.tensor,
    by_output: tl.tensor,
    by_gate: tl.tensor,
    by_up: tl.tensor,
    count: tl.tensor,
    numbers: tl.constexpr,
) -> None:
    places = tl.program_id(0).to(tl.int64) * numbers + tl.arange(0, numbers)
    inside = places < count
    x = tl.load(gate + places, inside).to(tl.float32)
    y = tl.load(up + places, inside).to(tl.float32)
    by = tl.load(by_output + places, inside).to(tl.float32)
    sigmoid = tl.sigmoid(x)
    tl.store(by_gate + places, by * y * sigmoid * (1 + x * (1 - sigmoid)), inside)
    tl.store(by_up + places, by * x * sigmoid, inside)


class _Turned(torch.autograd.Function):
    """Rotary positions, for (1, tokens, heads, size). The gradient is turned back by the same angles."""

    @staticmethod
    def forward(context: Any, states: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        context.save_for_backward(cos, sin)
        _, tokens, heads, size = states.shape
        output = states.new_empty(states.shape)
        tensors = (states.contiguous(), cos.contiguous(), sin.contiguous(), output)
        _turn[(tokens,)](*tensors, heads, triton.next_power_of_2(heads), size)
        return output

    @staticmethod
    def backward(context: Any, by_output: Tensor) -> tuple[Tensor, None, None]:
        cos, sin = context.saved_tensors
        return _Turned.apply(by_output, cos, -sin), None, None


@triton.jit
def _turn(
    states: tl.tensor,
    cosines: tl.tensor,
    sines: tl.tensor,
    output: tl.tensor,
    heads: tl.constexpr,
    padded_heads: tl.constexpr,
    size: tl.constexpr,
) -> None:
    """One token. Each number in a head's first half turns with one in its second."""
    token = tl.program_id(0).to(tl.int64)
    head = tl.arange(0, padded_heads)[:, None]
    half = tl.arange(0, size // 2)[None, :]
    cos = tl.load(cosines + token * size + half).to(tl.float32)
    sin = tl.load(sines + token * size + half).to(tl.float32)
    first = (token * heads + head) * size + half
    second = first + size // 2
    x = tl.load(states + first, head < heads).to(tl.float32)
    y = tl.load(states + second, head < heads).to(tl.float32)
    tl.store(output + first, x * cos - y * sin, head < heads)
    tl.store(output + second, y * cos + x * sin, head < heads)


def _attend_in_place(query: Tensor, key: Tensor, value: Tensor, bands: list[Band], scale: float) -> Tensor:
    """As `attend_to_bands`, but it copies no keys. Each mask has one row for each token."""
    _, _, heads, size = query.shape
    output = torch.empty_like(query)
    first = 0
    for band in bands:
        tiles, _, rows, width = band.mask.shape
        tensors = (query[:, first:], key, value, output[:, first:], band.columns, band.mask, band.widths)
        sizes = (heads, key.shape[2], size, rows, _KEYS)
        _attend[(heads, tiles)](*tensors, width, scale, *sizes, num_warps=_WARPS)
        first += tiles * rows
    return output


@triton.jit
def _attend(
    query: tl.tensor,
    key: tl.tensor,
    value: tl.tensor,
    output: tl.tensor,
    columns: tl.tensor,
    mask: tl.tensor,
    widths: tl.tensor,
    width: tl.tensor,
    scale: tl.tensor,
    heads: tl.constexpr,
    key_heads: tl.constexpr,
    size: tl.constexpr,
    rows: tl.constexpr,
    step: tl.constexpr,
) -> None:
    """One head of one tile, by a running softmax. It stops where the tile's own columns end."""
    head = tl.program_id(0)
    tile = tl.program_id(1).to(tl.int64)
    key_head = head // (heads // key_heads)
    row = tile * rows + tl.arange(0, rows)[:, None]
    within = tl.arange(0, size)[None, :]
    own = (row * heads + head) * size + within
    queries = tl.load(query + own)

    highest = tl.full([rows], float("-inf"), tl.float32)
    total = tl.zeros([rows], tl.float32)
    weighted = tl.zeros([rows, size], tl.float32)
    for start in range(0, tl.load(widths + tile), step):
        place = start + tl.arange(0, step)
        column = tl.load(columns + tile * width + place)[:, None]
        seen = (column * key_heads + key_head) * size + within
        scores = tl.dot(queries, tl.trans(tl.load(key + seen))) * scale
        scores += tl.load(mask + row * width + place[None, :]).to(tl.float32)
        higher = tl.maximum(highest, tl.max(scores, 1))
        shrink = tl.exp(highest - higher)
        weights = tl.exp(scores - higher[:, None])
        values = tl.load(value + seen)
        weighted = tl.dot(weights.to(values.dtype), values, weighted * shrink[:, None])
        total = total * shrink + tl.sum(weights, 1)
        highest = higher
    tl.store(output + own, weighted / total[:, None])
