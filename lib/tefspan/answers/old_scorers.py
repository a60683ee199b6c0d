"""What adapter scorers of formats 1 and 2 need in order to score: their heads, and the rubric-first layouts."""

from collections.abc import Callable, Mapping, Sequence

import torch
from torch import Tensor, nn

from tefspan.engine.backbone import Backbone
from tefspan.engine.segments import Segment, Tokens
from tefspan.ruspan.layouts import Serialised, Serialiser
from tefspan.ruspan.network import ALIGNMENTS, AlignedHead, BilinearHead, FixedHead, Head, Levels, Network
from tefspan.ruspan.questions import Question
from tefspan.ruspan.settings import METHODS, Method, Settings

_RUBRIC_FIRST = {name: Method(name) for name in ("rubric_first", "rubric_first_tag")}
_OFFSET = 64  # positions left free after the context


def is_old(weights: Mapping[str, Tensor]) -> bool:
    return "head.centre" in weights


class OldNetwork(Network):
    methods = METHODS | _RUBRIC_FIRST

    def __init__(self, backbone: Backbone, method: str, settings: Settings, scale: Sequence[str]) -> None:
        super().__init__(backbone, method, settings, scale)
        self.weights = {name.replace("head.linear.", "head."): each for name, each in self.weights.items()}

    def _make_head(self) -> Head:
        head = super()._make_head()
        if isinstance(head, AlignedHead | FixedHead):
            head.set_submodule("linear", _TwoLayers(head.linear.in_features, head.linear.out_features))
        elif isinstance(head, BilinearHead):
            head = _NormedBilinearHead(self.backbone.config.hidden_size)
        else:  # generation stored an empty centre
            head.centre = nn.Parameter(torch.zeros(0))
        return head

    def _serialiser(self, question: Question) -> Callable[[str], Serialised]:
        if self.method in _RUBRIC_FIRST:
            return _RubricFirst(self.backbone, question, self.method, self.settings.max_length)
        return super()._serialiser(question)


class _TwoLayers(nn.Module):
    """In place of the linear layer: a small network on the states, less their mean in training."""

    def __init__(self, width: int, outputs: int) -> None:
        super().__init__()
        self.centre = nn.Parameter(torch.zeros(width))
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 256), nn.GELU(), nn.Linear(256, outputs)
        )

    def forward(self, states: Tensor) -> Tensor:
        return self.mlp(states - self.centre)


class _NormedBilinearHead(Head):
    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.centre = nn.Parameter(torch.zeros(2 * hidden))
        self.norm = nn.LayerNorm(hidden)
        self.matrix = nn.Linear(hidden, hidden, bias=False)

    def score(self, z: Tensor, r: Tensor, levels: Levels) -> Tensor:
        joined = ALIGNMENTS["concat"](z.expand_as(r), r) - self.centre
        z, r = map(self.norm, joined.chunk(2, dim=-1))
        return (self.matrix(z) * r).sum(dim=-1) / r.shape[-1] ** 0.5


class _RubricFirst(Serialiser):
    """Rubrics and answer see the context alone. A short probe for each level sees both, and is read."""

    def __init__(self, backbone: Backbone, question: Question, layout: str, max_length: int) -> None:
        super().__init__(backbone, question, layout, max_length)
        self._shared: dict[Segment, list[Segment]] = {}  # each context's rubrics
        self._probes: Sequence[Tokens]
        if layout == "rubric_first_tag":  # the probe is the rubric's closing tag
            closing = self._tags["rubric"][1]
            self._rubrics = [rubric[: -len(closing)] for rubric in self._rubrics]
            self._probes = [closing] * len(self._rubrics)
            self._rubric_offset, self._answer_offset = _OFFSET, 0
        else:  # it is the level's key and the rubric's last word
            words = {key: rubric.split()[-1].rstrip(".。") for key, rubric in question.levels.items()}
            self._probes = [self._content(f"{key} {word[-16:]}") for key, word in words.items()]
            self._rubric_offset, self._answer_offset = 0, _OFFSET

    def _lay_out(self, context: Segment, answer: Tokens, instruction: Tokens) -> list[Segment]:
        if context not in self._shared:
            start = context.end + self._rubric_offset
            self._shared[context] = [context.then(rubric, start) for rubric in self._rubrics]
        span = context.then(answer, context.end + self._answer_offset)
        read = []
        for rubric, probe in zip(self._shared[context], self._probes, strict=True):
            read.append(Segment(probe, sees=(context, rubric, span), start=max(span.end, rubric.end)))
        return read
