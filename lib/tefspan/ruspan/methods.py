"""The methods, each a layout of segments and an alignment, and the head that they share."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

ALIGNMENTS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "concat": lambda z, r: torch.cat([z, r], dim=-1),
    "diff": lambda z, r: z - r,
    "condiff": lambda z, r: torch.cat([z, r, z - r], dim=-1),
    "no_align": lambda z, r: r,
}


@dataclass(frozen=True)
class Method:
    layout: str
    alignment: str = "no_align"


METHODS = {
    **{f"ruspan_{alignment}": Method("causal", alignment) for alignment in ALIGNMENTS},
    "rim": Method("rim"),
    "rim_reindexed": Method("rim_reindexed"),
    "rubric_first": Method("rubric_first"),  # ours, not the paper's
}


class Head(nn.Module):
    """Maps each level's aligned state to one logit. Always float32.

    It is a small MLP because under a linear head z cancels in the softmax, and the alignments are one model.
    """

    def __init__(self, hidden: int, method: Method) -> None:
        super().__init__()
        self.method = method
        width = ALIGNMENTS[method.alignment](torch.zeros(hidden), torch.zeros(hidden)).shape[-1]
        self.mlp = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 256), nn.GELU(), nn.Linear(256, 1))
        # The states at a `>` are nearly alike. Less their running mean, what differs is large enough to learn.
        self.centre = nn.Parameter(torch.zeros(width), requires_grad=False)
        self._seen: list[Tensor] = []
        self.eval()

    def forward(self, states: Tensor) -> Tensor:
        """(levels, hidden), with z as one more row in the causal layout -> (levels,)."""
        if self.method.layout == "causal":
            r = states[:-1]
            states = ALIGNMENTS[self.method.alignment](states[-1].expand_as(r), r)
        if self.training:
            self._seen.append(states.detach().mean(dim=0))
        with torch.autocast(states.device.type, enabled=False):
            return self.mlp(states - self.centre).squeeze(-1)

    def recentre(self, weight: float) -> None:
        """Move the centre towards the mean of the states seen in training since the last call."""
        self.centre.lerp_(torch.stack(self._seen).mean(dim=0), weight)
        self._seen.clear()
