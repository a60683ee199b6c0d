"""The heads, which turn an answer's hidden states into a logit for each level. All are float32."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from tefspan.engine.backbone import Backbone
from tefspan.engine.labels import answer_tokens, next_token_logits
from tefspan.errors import InputError
from tefspan.ruspan.prompts import marks
from tefspan.ruspan.settings import Method

ALIGNMENTS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "concat": lambda z, r: torch.cat([z, r], dim=-1),
    "diff": lambda z, r: z - r,
    "condiff": lambda z, r: torch.cat([z, r, z - r], dim=-1),
    "no_align": lambda z, r: r,
}

Levels = Sequence[str]


class Head(nn.Module):
    """The states at a `>` are nearly alike. Less their running mean, what differs is large enough to learn."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.centre = nn.Parameter(torch.zeros(width), requires_grad=False)
        self._seen: list[Tensor] = []
        self._own_mean: Tensor | None = None

    def features(self, states: Tensor) -> Tensor:
        """What the head centres, for one answer: (segments, hidden) -> (rows, width)."""
        return states

    def logits(self, states: Sequence[Tensor], levels: Sequence[Levels]) -> list[Tensor]:
        """For each answer, (segments, hidden) -> (levels,)."""
        return [self(each) for each in states]

    def centred(self, features: Tensor) -> Tensor:
        if self._own_mean is not None:
            return features - self._own_mean
        if self.training:
            self._seen.append(features.detach().mean(dim=0))
        return features - self.centre

    @contextmanager
    def centred_on(self, states: Sequence[Tensor]) -> Iterator[None]:
        """Subtract these answers' own mean, and take the gradient through it.

        A running mean lags. Training can then move all states away from it together, which drowns what differs.
        """
        means = [self.features(each).mean(dim=0) for each in states]
        self._own_mean = torch.stack(means).mean(dim=0)
        try:
            yield
        finally:
            self._own_mean = None

    def recentre(self, weight: float, total: Callable[[Tensor], Tensor]) -> None:
        """Move the centre towards the mean since the last call. `total` sums over the processes."""
        count = total(self.centre.new_tensor(len(self._seen)))
        mean = total(sum(self._seen, torch.zeros_like(self.centre))) / count
        if mean.isfinite().all():  # an overflow in float16 must not outlast its step
            self.centre.lerp_(mean, weight)
        self.forget()

    def forget(self) -> None:
        self._seen.clear()


def small_network(width: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 256), nn.GELU(), nn.Linear(256, outputs))


class AlignedHead(Head):
    """RUSPAN's. It is not linear, because then z would cancel and the alignments would be one model."""

    def __init__(self, hidden: int, method: Method) -> None:
        align = ALIGNMENTS[method.head]
        width = len(align(torch.zeros(hidden), torch.zeros(hidden)))
        super().__init__(width)
        self.align = align
        self.has_z = method.layout == "causal"
        self.mlp = small_network(width, 1)

    def features(self, states: Tensor) -> Tensor:
        """(levels, hidden), with z as one more row in the causal layout -> (levels, width)."""
        if not self.has_z:
            return states
        r = states[:-1]
        z = states[-1].expand_as(r)
        return self.align(z, r)

    def forward(self, states: Tensor) -> Tensor:
        """A logit for each level."""
        return self.mlp(self.centred(self.features(states))).squeeze(-1)


class FixedHead(Head):
    """An output for each level of `scale`, from z alone."""

    def __init__(self, hidden: int, scale: Levels) -> None:
        super().__init__(hidden)
        self.scale = list(scale)
        self.mlp = small_network(hidden, len(scale))

    def features(self, states: Tensor) -> Tensor:
        return states[-1:]

    def logits(self, states: Sequence[Tensor], levels: Sequence[Levels]) -> list[Tensor]:
        if new := {key for keys in levels for key in keys} - set(self.scale):
            raise InputError(f"This scorer has a fixed head with no output for the level {min(new)!r}.")
        logits = []
        for answer_states, keys in zip(states, levels, strict=True):
            z = self.features(answer_states)
            whole_scale = self.mlp(self.centred(z))[0]
            logits.append(whole_scale[[self.scale.index(key) for key in keys]])
        return logits


class BilinearHead(Head):
    """r_k' W h, where h, the last row, is the state at the end of the answer."""

    def __init__(self, hidden: int) -> None:
        super().__init__(2 * hidden)
        self.norm = nn.LayerNorm(hidden)
        self.matrix = nn.Linear(hidden, hidden, bias=False)
        nn.init.zeros_(self.matrix.weight)

    def features(self, states: Tensor) -> Tensor:
        r = states[:-1]
        return ALIGNMENTS["concat"](states[-1].expand_as(r), r)

    def forward(self, states: Tensor) -> Tensor:
        joined = self.centred(self.features(states))
        h, r = map(self.norm, joined.chunk(2, dim=1))
        return (self.matrix(h) * r).sum(dim=1) / h.shape[1] ** 0.5


class VocabularyHead(Head):
    """The model's own logits for writing each level. In training, a last one stands for any other token."""

    def __init__(self, backbone: Backbone) -> None:
        super().__init__(0)
        self.backbone = backbone

    def logits(self, states: Sequence[Tensor], levels: Sequence[Levels]) -> list[Tensor]:
        spelt = {keys: answer_tokens(self.backbone, marks(keys)) for keys in set(map(tuple, levels))}
        spellings = [spelt[tuple(keys)] for keys in levels]
        if not self.training:
            return list(map(self._of_levels, states, spellings))
        vocabulary = next_token_logits(self.backbone, torch.cat(list(states)), slice(None))
        return list(map(self._of_levels_and_rest, vocabulary, spellings))

    def _of_levels(self, state: Tensor, spellings: list[list[int]]) -> Tensor:
        rows = [token for ids in spellings for token in ids]
        logits = next_token_logits(self.backbone, state, rows)[0]
        parts = logits.split([len(ids) for ids in spellings])
        return torch.stack([part.logsumexp(dim=0) for part in parts])

    def _of_levels_and_rest(self, vocabulary: Tensor, spellings: list[list[int]]) -> Tensor:
        rows = [token for ids in spellings for token in ids]
        parts = vocabulary[rows].split([len(ids) for ids in spellings])
        rest = vocabulary.index_fill(0, torch.tensor(rows, device=vocabulary.device), -torch.inf)
        return torch.stack([part.logsumexp(dim=0) for part in (*parts, rest)])


def make_head(backbone: Backbone, method: Method, scale: Levels) -> Head:
    hidden = backbone.config.hidden_size
    if method.head == "vocabulary":
        return VocabularyHead(backbone)
    if method.head == "fixed":
        return FixedHead(hidden, scale)
    return BilinearHead(hidden) if method.head == "bilinear" else AlignedHead(hidden, method)
