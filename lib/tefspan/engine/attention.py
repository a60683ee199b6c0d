"""Attention that skips the empty blocks of a pack's mask.

Most of a pack is hidden from any one token, but a dense kernel computes those scores all the same. Here each
run of rows attends to just the columns that one of them may see. The result is the same.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

BLOCKED = "tefspan_blocked"
ROWS = 96

Block = tuple[Tensor, Tensor]  # the columns that a run of rows sees, and the mask over just those


def cut_blocks(mask: Tensor) -> list[Block]:
    parts = mask.tensor_split(max(1, round(mask.shape[2] / ROWS)), dim=2)
    columns = [(part[0, 0] == 0).any(dim=0).nonzero()[:, 0] for part in parts]
    return [(seen, part.index_select(3, seen)) for seen, part in zip(columns, parts, strict=True)]


def _attend(
    module: Any, query: Tensor, key: Tensor, value: Tensor, attention_mask: Tensor | None, **options: Any
) -> tuple[Tensor, None]:
    """Query, key and value are (1, heads, tokens, size); the output is (1, tokens, heads, size)."""
    blocks: list[Block] | None = options.pop("blocks", None)
    if (
        blocks is None
        or any(options.get(name) for name in ("softcap", "dropout"))
        or "position_bias" in options
    ):
        return sdpa_attention_forward(module, query, key, value, attention_mask, **options)
    scale, outputs = options.get("scaling") or query.shape[3] ** -0.5, []
    for rows, (seen, mask) in zip(query.tensor_split(len(blocks), dim=2), blocks, strict=True):
        keys, values = key.index_select(2, seen), value.index_select(2, seen)
        if torch.is_grad_enabled():  # on a CPU the fused kernel's backward pass is slower than this one's
            scores = (rows * scale).unflatten(1, (keys.shape[1], -1)).flatten(2, 3) @ keys.transpose(2, 3)
            weights = (scores.unflatten(2, (-1, rows.shape[2])) + mask).softmax(dim=-1)
            output = (weights.flatten(2, 3) @ values).view(*rows.shape[:3], -1)
        else:
            output = scaled_dot_product_attention(rows, keys, values, mask, scale=scale, enable_gqa=True)
        outputs.append(output.transpose(1, 2))
    return torch.cat(outputs, dim=1), None


AttentionInterface.register(BLOCKED, _attend)
AttentionMaskInterface.register(BLOCKED, sdpa_mask)
