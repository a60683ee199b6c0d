"""A prompt, apart from any model's chat template."""

from dataclasses import dataclass

TOO_LONG = "too long for the model, in part or whole"


@dataclass(frozen=True)
class Prompt:
    """A user's turn, and the words that the model's reply is made to open with."""

    request: str
    opening: str = ""
