"""The error for a user's mistake."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from itertools import islice

_MOST_NAMES = 12  # in one message
_LONGEST_NAME = 80  # characters
_MOST_MISTAKES = 20  # in one error


class InputError(ValueError):
    """Bad input. The message names the file, the row and the cause, where there are such, for each mistake."""

    def __str__(self) -> str:
        if len(self.args) < 2:
            return super().__str__()
        lines = [f"{len(self.args):,} mistakes:", *self.args[:_MOST_MISTAKES]]
        if len(self.args) > _MOST_MISTAKES:
            lines.append(f"... and {len(self.args) - _MOST_MISTAKES:,} more.")
        return "\n  ".join(lines)


class Mistakes:
    """Gathers a file's mistakes, so that one run reports them all."""

    def __init__(self) -> None:
        self._messages: list[str] = []

    def add(self, mistake: str | InputError) -> None:
        self._messages.extend([mistake] if isinstance(mistake, str) else mistake.args)

    @contextmanager
    def collect(self) -> Iterator[None]:
        """Add an InputError that the block raises, and go on after the block."""
        try:
            yield
        except InputError as error:
            self.add(error)

    def check(self) -> None:
        """Raise one InputError with a line for each mistake, if there is any."""
        if self._messages:
            raise InputError(*dict.fromkeys(self._messages))


def counted(count: int, noun: str) -> str:
    """`1 answer`, `2 answers`."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def listed(names: Iterable[object], most: int = _MOST_NAMES) -> str:
    """The first few names on one line, for a message."""
    texts = []
    for name in islice(names, most + 1):
        text = " ".join(str(name).split())
        texts.append(text if len(text) <= _LONGEST_NAME else f"{text[:_LONGEST_NAME]}...")
    if len(texts) > most:
        texts[most] = "..."
    return ", ".join(texts)


def unknown(kind: str, name: object, known: Iterable[object], where: str = "") -> InputError:
    """The error for a name that is not among `known`, with the nearest one as a suggestion."""
    spellings = {str(each).casefold(): str(each) for each in known}
    close = get_close_matches(str(name).casefold(), spellings, n=1)
    hint = f"Expected one of: {listed(spellings.values())}."
    if close:
        hint = f"Did you mean {spellings[close[0]]!r}?"
    place = f"{where}: " if where else ""
    return InputError(f"{place}unknown {kind} {name!r}. {hint}")
