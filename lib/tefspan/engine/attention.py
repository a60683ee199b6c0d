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


class _Tile(NamedTuple):
    """The rows of one segment are of one kind: they see the same segments."""

    columns: Indices
    seen: NDArray[np.bool_]  # (kinds, columns)
    kinds: Indices  # of each row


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
    owners, sees, rows = _layout(pack, tiling)
    tiles = [_tile(own, owners, sees) for own in rows]
    hidden = torch.finfo(like.dtype).min
    # A tile's first columns are its own tokens, of which each sees none that comes after it.
    later = like.new_full((rows.shape[1], rows.shape[1]), hidden).triu_(1).repeat_interleave(group, dim=0)
    bands = []
    for members in _group([len(tile.columns) for tile in tiles], tiling.columns):
        columns, unseen, kinds = _side_by_side(tiles[members], len(owners))
        scores = to_device(unseen, like.device).to(like.dtype) * hidden
        mask = scores.index_select(0, to_device(kinds.repeat(group), like.device))
        mask = mask.view(len(columns), 1, len(later), -1)
        mask[..., : rows.shape[1]].clamp_(max=later)
        bands.append(Band(to_device(columns.ravel(), like.device), mask))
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


def _tile(rows: Indices, owners: Indices, sees: NDArray[np.bool_]) -> _Tile:
    first = rows[0]
    kinds = owners[rows] - owners[first]
    own_segments_see = sees[owners[first] : owners[rows[-1]] + 1]
    earlier = np.flatnonzero(own_segments_see.max(axis=0)[owners[:first]])
    columns = np.concatenate([rows, earlier])
    return _Tile(columns, own_segments_see.take(owners[columns], axis=1), kinds)


def _group(widths: list[int], most_columns: int) -> Iterator[slice]:
    """Runs of tiles. Each tile of a run is made as wide as its widest."""
    start = 0
    for end in range(1, len(widths)):
        with_the_next = widths[start : end + 1]
        if len(with_the_next) * max(with_the_next) > most_columns:
            yield slice(start, end)
            start = end
    yield slice(start, len(widths))


def _side_by_side(tiles: list[_Tile], total: int) -> tuple[Indices, NDArray[np.bool_], Indices]:
    """Tiles made equally wide: their columns, the columns that each kind of row cannot see, and each row's kind."""
    width = _ALIGNMENT * math.ceil(max(len(tile.columns) for tile in tiles) / _ALIGNMENT)
    # The unused places gather keys from all over the pack, since a repeated index slows the gradient.
    columns = np.arange(len(tiles) * width).reshape(len(tiles), width) % total
    unseen = np.ones((sum(len(tile.seen) for tile in tiles), width), dtype=bool)
    kinds = []
    first_kind = 0
    for number, tile in enumerate(tiles):
        columns[number, : len(tile.columns)] = tile.columns
        unseen[first_kind : first_kind + len(tile.seen), : len(tile.columns)] = ~tile.seen
        kinds.append(first_kind + tile.kinds)
        first_kind += len(tile.seen)
    return columns, unseen, np.concatenate(kinds)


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
        key, value = key.contiguous(), value.contiguous()  # or each band's gathering would copy them whole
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
