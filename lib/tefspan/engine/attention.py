"""Attention in tiles. A tile is a run of a pack's tokens, with just the columns that any of them sees.

So a pack may be long without costing its square. Tiles that follow each other form a band, which is one
call of PyTorch's attention.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

from tefspan.engine.segments import Pack

TILED = "tefspan_tiled"
_ALIGNMENT = 16  # a card's kernel copies a mask whose width is no multiple of this
# Not cuDNN's, which plans anew for each shape, and nearly every pack has a new one.
KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]

Indices = NDArray[np.int64]


class Band(NamedTuple):
    columns: Tensor  # (tiles x width,): the keys of each tile
    mask: Tensor  # (tiles, 1, rows x query heads of one key head, width): added to the scores


class Tiling(NamedTuple):
    rows: int  # in a tile, at most
    columns: int  # that a band gathers, at most, unless it is a single tile

    def shape(self, pack: Pack) -> tuple[int, int]:
        """(tiles, rows): tiles of one size, which leave the pack with little padding."""
        tiles = math.ceil(len(pack.tokens) / self.rows)
        return tiles, math.ceil(len(pack.tokens) / tiles)


def tiling_for(device: torch.device) -> Tiling:
    """A CPU reads fastest in bands that stay in its cache. A card wants the whole pack in one call."""
    if device.type == "cpu":
        return Tiling(64, 8192 if torch.is_grad_enabled() else 1024)
    return Tiling(128, 2**17)


def cut_bands(pack: Pack, tiling: Tiling, like: Tensor, group: int) -> list[Band]:
    """A pack's bands, on the device and in the type of `like`. `group` query heads share a key head."""
    owners, sees, tiles = _layout(pack, tiling)
    seen = [_columns_seen(rows, owners, sees) for rows in tiles]
    sees_there = to_device(sees, like.device)
    hidden = like.new_full((), torch.finfo(like.dtype).min)
    bands = []
    for members in _group([len(columns) for columns in seen], tiling.columns):
        rows = tiles[members].repeat(group, axis=1)
        columns = _side_by_side(seen[members], len(owners))
        # An unused place lies past every row, so it is masked. It gathers whichever key it wraps round to.
        keys = columns % len(owners)
        row, row_owner = to_device(np.stack([rows, owners[rows]]), like.device)
        column, key, key_owner = to_device(np.stack([columns, keys, owners[keys]]), like.device)[:, :, None]
        visible = sees_there[row_owner].gather(2, key_owner.expand(-1, row.shape[1], -1))
        visible &= column <= row[:, :, None]
        bands.append(Band(key.flatten(), torch.where(visible, 0, hidden)[:, None]))
    return bands


def to_device(array: NDArray[Any], device: torch.device) -> Tensor:
    """Without waiting for what a card is still doing."""
    return torch.from_numpy(array).to(device, non_blocking=device.type == "cuda")


def _layout(pack: Pack, tiling: Tiling) -> tuple[Indices, NDArray[np.bool_], Indices]:
    """Each column's segment; whether one segment sees another; and the tiles' own columns, (tiles, rows).

    The padding is a last segment, which sees only itself.
    """
    segments = pack.carried + pack.fresh
    numbers = {segment: number for number, segment in enumerate(segments)}
    sees = np.eye(len(segments) + 1, dtype=bool)
    for segment in pack.fresh:
        for earlier in segment.sees:
            sees[numbers[segment], numbers[earlier]] = True
    length = math.prod(tiling.shape(pack))
    lengths = [len(segment.tokens) for segment in segments]
    owners = np.repeat(np.arange(len(sees)), [*lengths, length - len(pack.tokens)])
    fresh = np.arange(len(owners) - length, len(owners))
    return owners, sees, fresh.reshape(tiling.shape(pack))


def _columns_seen(rows: Indices, owners: Indices, sees: NDArray[np.bool_]) -> Indices:
    first = rows[0]
    last = rows[-1]
    is_needed = sees[owners[first] : owners[last] + 1].any(axis=0)
    return np.flatnonzero(is_needed[owners[: last + 1]])


def _group(widths: list[int], most_columns: int) -> Iterator[slice]:
    """Runs of tiles. Each tile of a run is made as wide as its widest."""
    start = 0
    for end in range(1, len(widths)):
        with_the_next = widths[start : end + 1]
        if len(with_the_next) * max(with_the_next) > most_columns:
            yield slice(start, end)
            start = end
    yield slice(start, len(widths))


def _side_by_side(seen: list[Indices], total: int) -> Indices:
    """(tiles, width). The unused places are numbered from `total` on: a repeated index slows the gradient."""
    width = _ALIGNMENT * math.ceil(max(map(len, seen)) / _ALIGNMENT)
    columns = total + np.arange(len(seen) * width).reshape(len(seen), width)
    for row, own in zip(columns, seen, strict=True):
        row[: len(own)] = own
    return columns


def _attend(
    module: Any, query: Tensor, key: Tensor, value: Tensor, attention_mask: Tensor | None, **options: Any
) -> tuple[Tensor, None]:
    """Query, key and value are (1, heads, tokens, size); the output is (1, tokens, heads, size)."""
    bands: list[Band] | None = options.pop("bands", None)
    with sdpa_kernel(KERNELS):
        if bands is None:
            return sdpa_attention_forward(module, query, key, value, attention_mask, **options)
        query, key, value = (each.transpose(1, 2) for each in (query, key, value))
        if len(bands) == 1:
            return _attend_to_band(query, key, value, bands[0], options), None
        group = query.shape[2] // key.shape[2]
        lengths = [len(band.mask) * band.mask.shape[2] // group for band in bands]
        parts = zip(query.split(lengths, dim=1), bands, strict=True)
        return torch.cat([_attend_to_band(rows, key, value, band, options) for rows, band in parts], 1), None


def _attend_to_band(query: Tensor, key: Tensor, value: Tensor, band: Band, options: dict[str, Any]) -> Tensor:
    """All are (1, tokens, heads, size). The query heads that share a key head become rows of one tile."""
    tiles, _, _, width = band.mask.shape
    _, tokens, heads, size = query.shape
    key_heads = key.shape[2]
    by_key_head = query.reshape(tiles, tokens // tiles, key_heads, -1).transpose(1, 2)
    queries = by_key_head.reshape(tiles, key_heads, -1, size)
    keys = key.index_select(1, band.columns).view(tiles, width, key_heads, -1).transpose(1, 2)
    values = value.index_select(1, band.columns).view(tiles, width, key_heads, -1).transpose(1, 2)
    scale = options.get("scaling") or size**-0.5
    dropout = options.get("dropout", 0.0)
    if query.is_cpu and torch.is_grad_enabled() and not dropout:
        # On a CPU the fused kernel's backward pass takes twice as long as this one's.
        scores = torch.add(band.mask, queries @ keys.transpose(2, 3), alpha=scale)
        output = scores.softmax(dim=-1) @ values
    else:
        output = scaled_dot_product_attention(queries, keys, values, band.mask, dropout, scale=scale)
    by_token = output.reshape(tiles, key_heads, tokens // tiles, -1).transpose(1, 2)
    return by_token.reshape(1, tokens, heads, -1)


AttentionInterface.register(TILED, _attend)
AttentionMaskInterface.register(TILED, sdpa_mask)
