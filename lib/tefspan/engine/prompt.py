"""A prompt, apart from any model's chat template."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Prompt:
    """A user's turn, and the words that the model's reply is made to open with."""

    request: str
    opening: str = ""
