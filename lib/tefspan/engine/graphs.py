"""Training passes as CUDA graphs. A short pass is thousands of small calls, and a card would wait on each."""

import gc
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from transformers.modeling_outputs import BaseModelOutput

from tefspan.engine.attention import Band

MOST_TOKENS = 8192  # a longer pass keeps a card busy by itself


class Replays:
    """Stands in for `model.forward`. The second pass of a shape is recorded, and later ones replay it.

    A replay returns no weight's gradient, so the adapters must add theirs in place. All graphs share their
    memory, so each pass must be followed by its own backward pass.
    """

    def __init__(self, model: Any) -> None:
        self._model = model
        self._pool = torch.cuda.graph_pool_handle()
        self._seen: set[torch.Size] = set()
        self.graphs: dict[torch.Size, Callable[..., Any]] = {}

    def __call__(
        self, input_ids: Tensor, position_ids: Tensor, bands: Sequence[Band] = (), **rest: Any
    ) -> Any:
        if len(bands) != 1 or input_ids.shape[1] > MOST_TOKENS:
            return self._own(input_ids=input_ids, position_ids=position_ids, bands=bands or None, **rest)
        embedded = self._model.get_input_embeddings()(input_ids).requires_grad_()
        given = (embedded, position_ids, *bands[0])
        shape = bands[0].mask.shape
        if shape in self._seen and shape not in self.graphs:
            self.graphs[shape] = self._record(given)
        self._seen.add(shape)
        return BaseModelOutput(self.graphs.get(shape, self._states)(*given))

    def _own(self, **given: Any) -> Any:
        return type(self._model).forward(self._model, **given)

    def _states(self, embedded: Tensor, positions: Tensor, *parts: Tensor) -> Tensor:
        band = Band(*parts)
        given = {"inputs_embeds": embedded, "position_ids": positions, "attention_mask": band.mask}
        return self._own(**given, bands=[band], use_cache=False).last_hidden_state

    def _record(self, given: tuple[Tensor, ...]) -> Any:
        if not self.graphs:
            gc.collect()  # an earlier run's graph that was freed during a recording would spoil it
        # The first pass was the warm-up. Another would add its gradients.
        return torch.cuda.make_graphed_callables(self._states, given, num_warmup_iters=0, pool=self._pool)
