"""What a prompt is put to: a model on this machine, or one behind a server."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

TOO_LONG = "too long for the model, in part or whole"


@dataclass(frozen=True)
class Prompt:
    """A user's turn, and the words that the model's reply is made to open with."""

    request: str
    opening: str = ""


@dataclass(frozen=True)
class Hardware:
    """A model, and how to run it. None leaves the choice to the job."""

    model: str | None = None
    device: str | None = None
    precision: str | None = None
    load_in_4bit: bool = False


class Probabilities(NamedTuple):
    p: NDArray[np.float64]  # (prompts, answers), each row summing to 1; NaN where there is no judgment
    flags: list[str]  # for each prompt, why its judgment is missing or inexact; empty where it is neither


def is_heard() -> bool:
    return LOG.isEnabledFor(logging.INFO)


LOG = logging.getLogger("tefspan")
logging.getLogger("bitsandbytes").setLevel(logging.ERROR)  # its import advises a kernel that we do not use
PRECISIONS = ("float32", "bfloat16", "float16", "int8")


class Backend(Protocol):
    """Its two jobs are `ask` and `generate`. The rest says how they went."""

    @property
    def identity(self) -> dict[str, str]:
        """What a result depends on, besides its prompt."""

    @property
    def tokens_read(self) -> int: ...

    def ask(self, prompts: Sequence[Prompt], answers: Sequence[str], progress: bool = False) -> Probabilities:
        """How likely the model is to reply to each prompt with each answer."""

    def generate(self, prompt: Prompt, max_tokens: int, seed: int | None = None) -> str:
        """The reply after its opening: greedy, or sampled if there is a `seed`."""

    def label_mass(self, prompts: Sequence[Prompt], answers: Sequence[str]) -> float:
        """The mean share of next-token probability that the answers hold."""

    def can_answer(self, words: Sequence[str]) -> bool:
        """Whether each word is known to be one token, and a different one."""

    def announce(self, job: str, sample: Sequence[Prompt], total: int) -> None:
        """Log the model, and if it can be known, the time that `total` prompts like `sample` will take."""

    def render(self, prompt: Prompt) -> str:
        """The text that the model is given."""
