"""Run segments through a transformers model: packed, or one prompt at a time as the reference."""

from __future__ import annotations

import re
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import Any

import torch
from torch import Tensor
from transformers import DynamicCache

from tefspan.engine.backend import LOG
from tefspan.engine.cpu_kernels import BLOCKED, cut_blocks
from tefspan.engine.int8 import SharedRounding
from tefspan.engine.segments import Pack, Request, Segment, make_packs, spans
from tefspan.errors import InputError

SMALLEST_PACK = 32


class DoesNotFit(InputError, torch.OutOfMemoryError):
    """Memory ran out, and nothing is left to try."""


@dataclass
class Backbone:
    """A loaded causal language model. `tokens_read` counts every token that has passed through it."""

    model: Any
    tokenizer: Any
    name: str
    revision: str
    precision: str
    in_4bit: bool
    pack_size: int
    packed: bool = True
    rounding: SharedRounding | None = None  # of a model in int8
    tokens_read: int = field(default=0, init=False)

    @property
    def device(self) -> torch.device:
        return self.model.get_input_embeddings().weight.device

    @cached_property
    def config(self) -> Any:
        return self.model.config.get_text_config()

    @property
    def max_length(self) -> int:
        return getattr(self.config, "max_position_embeddings", None) or 2**20

    @property
    def identity(self) -> dict[str, str]:
        """What a result depends on, besides its prompt."""
        precision = f"nf4+{self.precision}" if self.in_4bit else self.precision
        return {"name": self.name, "revision": self.revision, "precision": precision}

    def keep_layers(self, count: int) -> None:
        """Drop all but the first `count` layers. What is left is a smaller model, to be trained."""
        base = self.model.base_model
        if not 0 < count <= len(getattr(base, "layers", [])):
            raise InputError(f"{self.name} cannot be cut to its first {count} layers.")
        base.layers = base.layers[:count]
        self.config.num_hidden_layers = count

    def overflow(self) -> InputError:
        return InputError(f"{self.name} overflows in {self.precision}; choose float32 precision.")

    def halve_pack(self) -> bool:
        """Read fewer tokens at a time from now on. False if the packs are as small as they get."""
        if self.pack_size <= SMALLEST_PACK:
            return False
        self.pack_size //= 2
        return True

    def out_of_memory(self) -> DoesNotFit:
        return does_not_fit(self.name, "on even one text at a time", self.in_4bit)

    def as_text(self, text: str) -> str:
        """Break each control token in `text` with a zero-width space, so that it is read as text."""
        return self._control.sub(lambda found: f"{found[0][0]}\u200b{found[0][1:]}", text)

    @cached_property
    def _control(self) -> re.Pattern[str]:
        added = self.tokenizer.added_tokens_decoder.values()
        names = [t.content for t in added if t.special or t.content.startswith(("<", "["))]
        return re.compile("|".join(map(re.escape, names)) or "(?!)")

    def read(self, requests: Sequence[Request]) -> Iterator[list[Tensor]]:
        """Yield, pass by pass and in order, each request's last states: (segments, hidden), float32.

        Without gradients, shared keys and values are carried from pack to pack. With them each pack
        stands alone, so that the caller can run a backward pass for each.
        """
        done = 0
        while done < len(requests):
            try:
                for states in self._passes(requests[done:]):
                    done += len(states)
                    yield states
            except torch.OutOfMemoryError as error:
                if not self.halve_pack():
                    raise self.out_of_memory() from error

    def read_plain(self, request: Request) -> Tensor:
        """The reference: one pass for each segment, over just what it sees, with nothing shared."""
        states = []
        for segment in request:
            pack = Pack.of([segment])
            # Without a mask, transformers would take a jump in the positions for a new sequence.
            ones = torch.ones(1, len(pack.tokens), dtype=torch.long, device=self.device)
            if not segment.is_chain and not self._fits([segment]):
                raise InputError(f"{self.name} cannot take the custom attention mask that this method needs.")
            states.append(self._forward(pack, ones if segment.is_chain else self.mask(pack)))
        return torch.cat(states)

    def mask(self, pack: Pack) -> Tensor:
        """The additive mask that the model gets: (1, 1, fresh tokens, carried + fresh tokens)."""
        dtype = self.model.get_input_embeddings().weight.dtype
        visible = torch.from_numpy(pack.visible()).to(self.device)
        mask = torch.zeros_like(visible, dtype=dtype)
        mask.masked_fill_(~visible, torch.finfo(dtype).min)
        return mask[None, None]

    @torch.no_grad()
    def probe(self) -> None:
        """Check the packed path against the plain one, and fall back to plain passes if they differ."""

        def branches(middle: int) -> list[Request]:
            stem = Segment((11, 12, 13))
            return [[stem.then(tokens)] for tokens in [(14, 15), (middle,) * 4, (17, 18)]]

        def packed(requests: list[Request]) -> Tensor:
            return torch.cat([state for states in self._packed_passes(requests, 6) for state in states])

        try:
            plain = torch.cat([self.read_plain(request) for request in branches(16)])
            ours = packed(branches(16))
            neighbour_changed = packed(branches(19))
            # Rounding in 16 bits can hide a leak from the first test, but not from the second.
            tolerance = 1e-3 if self.precision == "float32" else 0.1
            agrees = (ours - plain).norm() <= tolerance * plain.norm()
            is_sealed = (ours[2] - neighbour_changed[2]).norm() <= 1e-5 * ours[2].norm()
            self.packed = bool(agrees and is_sealed)
        except torch.OutOfMemoryError as error:
            raise self.out_of_memory() from error
        except (RuntimeError, ValueError, TypeError, IndexError, AttributeError):
            self.packed = False
        self.tokens_read = 0
        if not self.packed:
            message = f"{self.name} does not follow a packed attention mask; reading one prompt at a time."
            warnings.warn(message, stacklevel=2)

    def _fits(self, request: Request) -> bool:
        """A custom mask bypasses a sliding window, so it is exact only for prompts inside the window."""
        window = getattr(self.config, "sliding_window", None) or getattr(self.config, "window_size", None)
        return self.packed and (not window or all(segment.end <= window for segment in request))

    def _passes(self, requests: Sequence[Request]) -> Iterator[list[Tensor]]:
        for fits, run in groupby(requests, self._fits):
            if fits:
                yield from self._packed_passes(list(run), self.pack_size)
            else:
                yield from ([self.read_plain(request)] for request in run)

    def _packed_passes(self, requests: Sequence[Request], size: int) -> Iterator[list[Tensor]]:
        carry = not torch.is_grad_enabled()
        cache: Any = None
        columns: dict[Segment, slice] = {}
        for pack in make_packs(requests, size, carry):
            if carry:
                cache = self._carry(cache, [columns[segment] for segment in pack.carried])
                columns = spans(pack.carried + pack.fresh)
            mask = self.mask(pack)
            blocked = {"blocks": cut_blocks(mask)} if self.config._attn_implementation == BLOCKED else {}
            skips = carry and not pack.common_rows
            with self._last_mlp_only_at(pack.read_at if skips else None), self._finely(pack.common_rows):
                states = self._forward(pack, mask, cache, **blocked)
            yield list(states.split([len(request) for request in pack.requests]))

    def _carry(self, previous: Any, kept: Sequence[slice]) -> Any:
        """A new cache that holds the keys and values in the `kept` columns of the previous one."""
        cache = DynamicCache()
        if kept:
            index = torch.cat([torch.arange(span.start, span.stop) for span in kept]).to(self.device)
            for number, layer in enumerate(previous.layers):
                keys = layer.keys.index_select(2, index)
                values = layer.values.index_select(2, index)
                cache.update(keys, values, number)
        return cache

    def _forward(self, pack: Pack, mask: Tensor, cache: Any = None, **options: Any) -> Tensor:
        output = self.model.base_model(
            input_ids=torch.tensor([pack.tokens], device=self.device),
            position_ids=torch.tensor([pack.positions], device=self.device),
            attention_mask=mask,
            cache=cache,
            use_cache=cache is not None,
            **options,
        )
        self.tokens_read += len(pack.tokens)
        return output.last_hidden_state[0, pack.read_at].float()

    @contextmanager
    def _finely(self, rows: list[int]) -> Iterator[None]:
        if self.rounding is None or not rows:
            yield
            return
        self.rounding.fine_rows = torch.tensor(rows)
        try:
            yield
        finally:
            self.rounding.fine_rows = None

    @contextmanager
    def _last_mlp_only_at(self, rows: list[int] | None) -> Iterator[None]:
        """Nothing attends to the last layer's output, so its feed-forward block can skip unread tokens."""
        mlp = getattr(getattr(self.model.base_model, "layers", [None])[-1], "mlp", None)
        if rows is None or mlp is None or not hasattr(mlp, "down_proj"):
            yield
            return
        whole = mlp.forward

        def at_rows(states: Tensor) -> Tensor:
            output = torch.zeros_like(states)
            output[:, rows] = whole(states[:, rows])
            return output

        mlp.forward = at_rows
        try:
            yield
        finally:
            mlp.forward = whole


def does_not_fit(name: str, when: str, in_4bit: bool) -> DoesNotFit:
    remedy = "Choose a smaller model" if in_4bit else "Use --load-in-4bit or a smaller model"
    return DoesNotFit(
        f"{name} runs out of memory {when}. {remedy}, or stop other programs that use the card."
    )


@torch.no_grad()
def announce(job: str, backbone: Backbone, tokens: float) -> None:
    """Time one pass, and scale it to `tokens`."""
    length = min(backbone.pack_size // 2, backbone.max_length)
    read_before = backbone.tokens_read
    started = time.perf_counter()
    states = next(backbone.read([[Segment((11,) * length)]]))
    states[0].sum().item()  # reading a value waits for a GPU
    minutes = (time.perf_counter() - started) * tokens / length / 60
    backbone.tokens_read = read_before
    span = f"about {minutes / 60:.1f} hours" if minutes > 90 else f"about {minutes:.0f} minutes"
    LOG.info(
        f"{job} with {backbone.name} ({backbone.device.type}, {backbone.identity['precision']}): "
        f"{span if minutes >= 1.5 else 'a minute or so'}, less any part that an earlier run did."
    )
