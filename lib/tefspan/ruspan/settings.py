"""The methods that train adapters, and their settings. Naming one loads no PyTorch."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from tefspan.errors import InputError, unknown


@dataclass(frozen=True)
class Method:
    """How the tokens are laid out, and which head reads them. The loss is always the cross-entropy."""

    layout: str
    head: str = "no_align"  # an alignment, or fixed, bilinear or vocabulary


ZERO_SHOT = "zero_shot_generation"
METHODS = {
    "ruspan_concat": Method("causal", "concat"),
    "ruspan_diff": Method("causal", "diff"),
    "ruspan_condiff": Method("causal", "condiff"),
    "ruspan_no_align": Method("causal", "no_align"),
    "rim": Method("rim"),
    "rim_reindexed": Method("rim_reindexed"),
    "sequence_classification": Method("causal", "fixed"),
    "sequence_classification_no_rubric": Method("no_rubric", "fixed"),
    # A sequence for each level gives reindexed RIM's logits, so they are computed its cheaper way.
    "rubric_retrieval": Method("rim_reindexed"),
    "answer_rubric_alignment": Method("answer_aligned", "bilinear"),
    "trained_generation": Method("prompt", "vocabulary"),
    ZERO_SHOT: Method("prompt", "vocabulary"),
}


@dataclass(frozen=True)
class Settings:
    """The defaults are the paper's for its 1B and 3B backbones."""

    epochs: int = 5
    learning_rate: float = 2e-4
    batch_size: int = 16
    group_size: int = 4  # answers to one question that a step takes together, sharing its segments
    lora_rank: int = 64
    lora_alpha: int = 64
    lora_dropout: float = 0.1
    max_length: int = 2048
    seed: int = 0
    layers: int = 0  # use only the backbone's first layers; 0 takes all
    gradient_checkpointing: bool = False

    def __post_init__(self) -> None:
        counts = ("epochs", "batch_size", "group_size", "lora_rank", "lora_alpha", "max_length")
        for name in (*counts, "seed", "layers"):
            value = getattr(self, name)
            least = 1 if name in counts else 0
            if not isinstance(value, int) or value < least:
                raise InputError(f"{name} must be a whole number, {least} or more, not {value!r}.")
        if not (self.learning_rate > 0 and 0 <= self.lora_dropout < 1):
            raise InputError("learning_rate must be above 0, and lora_dropout from 0 to under 1.")

    def changed(self, **changes: Any) -> Settings:
        for name in changes:
            if name not in vars(self):
                raise unknown("setting", name, vars(self))
        return replace(self, **{name: value for name, value in changes.items() if value is not None})


def papers_settings(method: str, weights: int) -> Settings:
    """What the paper takes for this method, on a backbone of so many weights."""
    if method == "trained_generation":
        return Settings(epochs=3, learning_rate=1e-4)
    return Settings() if weights < 5e9 else Settings(learning_rate=5e-5)
