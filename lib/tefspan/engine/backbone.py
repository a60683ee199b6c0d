"""Run segments through a transformers model: packed, or one prompt at a time as the reference."""

from __future__ import annotations

import math
import re
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import groupby
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag
from transformers import DynamicCache

from tefspan.engine.attention import TILED, cut_bands, tiling_for, to_device
from tefspan.engine.backend import LOG
from tefspan.engine.int8 import SCHEME, SharedRounding
from tefspan.engine.kernels import compiled
from tefspan.engine.segments import Pack, Request, Segment, make_packs, spans
from tefspan.errors import InputError

SMALLEST_PACK = 32
FINAL = -1  # among layers, stands for the model's last state, after its final norm
COMPILE_FROM = 5_000_000  # tokens: on an H100, compiling took 18 s, and saved 3 s in each million
_NO_MEMORY = re.compile("out of memory|can't allocate memory|not enough memory")


class DoesNotFit(InputError, torch.OutOfMemoryError):
    """Memory ran out, and nothing is left to try."""


class _DeepEnough(Exception):
    """Ends a pass at the last layer that is read."""


def is_out_of_memory(error: BaseException) -> bool:
    """On a Mac and on a CPU, PyTorch says so only in the text of a RuntimeError."""
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or bool(_NO_MEMORY.search(str(error)))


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
    compiles: bool | None = None  # None until a long job asks, and False once the compiler has failed
    rounding: SharedRounding | None = None  # of a model in int8
    tokens_read: int = field(default=0, init=False)

    @cached_property
    def _embedding(self) -> Any:
        """Its weight has the device and the type in which the model computes."""
        return self.model.get_input_embeddings()

    @property
    def device(self) -> torch.device:
        return self._embedding.weight.device

    @cached_property
    def config(self) -> Any:
        return self.model.config.get_text_config()

    @property
    def layers(self) -> torch.nn.ModuleList:
        """The decoder layers, which each family calls by a name of its own."""
        children = self.model.base_model.modules()
        return next(child for child in children if isinstance(child, torch.nn.ModuleList))

    @property
    def max_length(self) -> int:
        return getattr(self.config, "max_position_embeddings", None) or 2**20

    @property
    def identity(self) -> dict[str, str]:
        """The model, as a record or a report names it."""
        precision = f"nf4+{self.precision}" if self.in_4bit else self.precision
        return {"name": self.name, "revision": self.revision, "precision": precision}

    @property
    def fingerprint(self) -> dict[str, str]:
        """What a cached result depends on, besides its prompt. In int8 that includes the way of rounding."""
        return self.identity | {"rounding": SCHEME} if self.rounding else self.identity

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

    def expect(self, tokens: float) -> None:
        """Say how much is about to be read. A card compiles its layers for a job that will repay it."""
        would_gain = self.device.type == "cuda" and not self.in_4bit and tokens >= COMPILE_FROM
        if would_gain and self.compiles is None:
            self.compiles = True

    def read(self, requests: Sequence[Request], layers: Sequence[int] = (FINAL,)) -> Iterator[list[Tensor]]:
        """Yield, pass by pass and in order, each request's states: (segments, layers x hidden), float32.

        `layers` are counted from 1, and a pass goes no deeper than it must. With gradients each pack stands
        alone, so that the caller can run a backward pass for each.
        """
        done = 0
        while done < len(requests):
            try:
                for states in self._passes(requests[done:], layers):
                    done += len(states)
                    yield states
            except (RuntimeError, MemoryError) as error:
                self._recover_from(error)

    def read_plain(self, request: Request, layers: Sequence[int] = (FINAL,)) -> Tensor:
        """The reference: one pass for each segment, over just what it sees, with nothing shared."""
        states = []
        for segment in request:
            pack = Pack.of([segment])
            # Without a mask, transformers would take a jump in the positions for a new sequence.
            ones = torch.ones(1, len(pack.tokens), dtype=torch.long, device=self.device)
            if not segment.is_chain and not self._fits([segment]):
                raise InputError(f"{self.name} cannot take the custom attention mask that this method needs.")
            states.append(self._forward(pack, layers, ones if segment.is_chain else self.mask(pack)))
        return torch.cat(states)

    def mask(self, pack: Pack) -> Tensor:
        """The additive mask that tiles are cut from: (1, 1, fresh tokens, carried + fresh tokens)."""
        dtype = self._embedding.weight.dtype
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
            return torch.cat(
                [state for states in self._packed_passes(requests, 6, [FINAL]) for state in states]
            )

        try:
            plain = torch.cat([self.read_plain(request) for request in branches(16)])
            ours = packed(branches(16))
            neighbour_changed = packed(branches(19))
            # Rounding in 16 bits can hide a leak from the first test, but not from the second.
            tolerance = 1e-3 if self.precision == "float32" else 0.1
            agrees = (ours - plain).norm() <= tolerance * plain.norm()
            is_sealed = (ours[2] - neighbour_changed[2]).norm() <= 1e-5 * ours[2].norm()
            self.packed = bool(agrees and is_sealed)
        except (RuntimeError, ValueError, TypeError, IndexError, AttributeError) as error:
            if is_out_of_memory(error):
                raise self.out_of_memory() from error
            self.packed = False
        self.tokens_read = 0
        if not self.packed:
            message = f"{self.name} does not follow a packed attention mask; reading one prompt at a time."
            warnings.warn(message, stacklevel=2)

    @cached_property
    def _window(self) -> int | None:
        return getattr(self.config, "sliding_window", None) or getattr(self.config, "window_size", None)

    def _fits(self, request: Request) -> bool:
        """A custom mask bypasses a sliding window, so it is exact only for prompts inside the window."""
        return self.packed and (not self._window or all(segment.end <= self._window for segment in request))

    def _recover_from(self, error: Exception) -> None:
        """Go on in smaller packs, or without the compiler. Any other error is raised."""
        if is_out_of_memory(error):
            if not self.halve_pack():
                raise self.out_of_memory() from error
        elif self.compiles:
            LOG.info(f"Going on without the compiler: {str(error).strip().splitlines()[0][:200]}")
            self.compiles = False
        else:
            raise error

    def _passes(self, requests: Sequence[Request], layers: Sequence[int]) -> Iterator[list[Tensor]]:
        for fits, run in groupby(requests, self._fits):
            if fits:
                yield from self._packed_passes(list(run), self.pack_size, layers)
            else:
                yield from ([self.read_plain(request, layers)] for request in run)

    def _packed_passes(
        self, requests: Sequence[Request], size: int, layers: Sequence[int]
    ) -> Iterator[list[Tensor]]:
        """A card takes long packs. Elsewhere they are short, so shared keys and values are carried along."""
        carry = not (torch.is_grad_enabled() or self.compiles or self.device.type == "cuda")
        takes_tiles = self.config._attn_implementation == TILED
        cache: Any = None
        columns: dict[Segment, slice] = {}
        for pack in make_packs(requests, size, carry):
            if carry:
                cache = self._carry(cache, [columns[segment] for segment in pack.carried])
                columns = spans(pack.carried + pack.fresh)
            if takes_tiles:
                states = self._forward_in_tiles(pack, layers, cache)
            else:  # a model that keeps its own attention, such as one that caps its scores
                states = self._forward(pack, layers, self.mask(pack), cache)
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

    @cached_property
    def _heads_of_a_key(self) -> int:
        return max(getattr(module, "num_key_value_groups", 1) for module in self.layers.modules())

    def _forward_in_tiles(self, pack: Pack, layers: Sequence[int], cache: Any) -> Tensor:
        like = self._embedding.weight
        tiling = tiling_for(self.device)
        bands = cut_bands(pack, tiling, like, self._heads_of_a_key)
        padding = math.prod(tiling.shape(pack)) - len(pack.tokens)
        with ExitStack() as stack:
            # A lone tile or several bands would be compiled anew, and so would a backward pass, for minutes.
            is_usual = len(bands) == 1 and len(bands[0].mask) > 1
            if self.compiles and is_usual and not torch.is_grad_enabled():
                stack.enter_context(compiled(self.layers))
            elif self.device.type == "cpu" and not (torch.is_grad_enabled() or pack.is_pooled):
                stack.enter_context(self._sparing(pack, layers, len(pack.tokens) + padding))
            # Given any mask of four axes, transformers builds none of its own.
            return self._forward(pack, layers, bands[0].mask, cache, padding, bands=bands)

    def _forward(
        self,
        pack: Pack,
        layers: Sequence[int],
        mask: Tensor,
        cache: Any = None,
        padding: int = 0,
        **options: Any,
    ) -> Tensor:
        pad = [0] * padding
        tokens, positions = to_device(np.array([[pack.tokens + pad], [pack.positions + pad]]), self.device)
        rows, starts = (to_device(each, self.device) for each in pack.read_rows())
        found = {}

        def keep(layer: int, states: Tensor) -> None:
            if pack.is_pooled:
                found[layer] = embedding_bag(rows, states[0].float(), starts, mode="mean")
            else:
                found[layer] = states[0].index_select(0, rows).float()

        with self._tapped(layers, keep), self._finely(pack), suppress(_DeepEnough):
            output = self.model.base_model(
                input_ids=tokens,
                position_ids=positions,
                attention_mask=mask,
                cache=cache,
                use_cache=cache is not None,
                **options,
            )
            keep(FINAL, output.last_hidden_state)
        self.tokens_read += len(pack.tokens)
        return torch.cat([found[layer] for layer in layers], dim=1)

    @contextmanager
    def _tapped(self, layers: Sequence[int], keep: Callable[[int, Tensor], None]) -> Iterator[None]:
        """Hand each of these layers' outputs to `keep`."""

        def hook(layer: int, module: Any, given: Any, output: Any) -> None:
            keep(layer, output[0] if isinstance(output, tuple) else output)
            if FINAL not in layers and layer == max(layers):
                raise _DeepEnough

        with ExitStack() as stack:
            for layer in set(layers) - {FINAL}:
                stack.enter_context(self.layers[layer - 1].register_forward_hook(partial(hook, layer)))
            yield

    @contextmanager
    def _sparing(self, pack: Pack, layers: Sequence[int], length: int) -> Iterator[None]:
        """Nothing attends to the deepest layer's output, so its feed-forward block skips the unread tokens."""
        deepest = self.layers[-1 if FINAL in layers else max(layers) - 1]
        mlp: Any = getattr(deepest, "mlp", None)
        rows = torch.tensor(pack.read_at)

        def narrow(module: Any, given: tuple[Tensor]) -> Tensor:
            if self.rounding:
                self.rounding.fine_rows = None
            return given[0][:, rows]

        def widen(module: Any, given: Any, output: Tensor) -> Tensor:
            return output.new_zeros(1, length, output.shape[-1]).index_copy_(1, rows, output)

        with ExitStack() as stack:
            if hasattr(mlp, "down_proj"):
                stack.enter_context(mlp.register_forward_pre_hook(narrow))
                stack.enter_context(mlp.register_forward_hook(widen))
            yield

    @contextmanager
    def _finely(self, pack: Pack) -> Iterator[None]:
        if self.rounding is None or not pack.common_rows:
            yield
            return
        self.rounding.fine_rows = torch.tensor(pack.common_rows)
        try:
            yield
        finally:
            self.rounding.fine_rows = None


def does_not_fit(name: str, when: str, in_4bit: bool) -> DoesNotFit:
    remedy = "Choose a smaller model" if in_4bit else "Use --load-in-4bit or a smaller model"
    return DoesNotFit(
        f"{name} runs out of memory {when}. {remedy}, or stop other programs that use the card."
    )


@torch.no_grad()
def seconds_for(backbone: Backbone, tokens: float) -> float:
    """Time one pass, and scale it to `tokens`."""
    length = min(backbone.pack_size // 2, backbone.max_length)
    read_before = backbone.tokens_read
    started = time.perf_counter()
    states = next(backbone.read([[Segment((11,) * length)]]))
    states[0].sum().item()  # reading a value waits for a GPU
    seconds = time.perf_counter() - started
    backbone.tokens_read = read_before
    return seconds * tokens / length


def announce(job: str, backbone: Backbone, tokens: float) -> None:
    minutes = seconds_for(backbone, tokens) / 60
    span = f"about {minutes / 60:.1f} hours" if minutes > 90 else f"about {minutes:.0f} minutes"
    LOG.info(
        f"{job} with {backbone.name} ({backbone.device.type}, {backbone.identity['precision']}): "
        f"{span if minutes >= 1.5 else 'a minute or so'}, less any part that an earlier run did."
    )
