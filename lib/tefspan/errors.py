"""The error for a user's mistake."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message names the file, the row and the cause, where there are such."""


def unknown(kind: str, name: object, known: Iterable[object], where: str = "") -> InputError:
    """The error for a name that is not among `known`, with the nearest one as a suggestion."""
    names = list(dict.fromkeys(map(str, known)))
    folded = {each.casefold(): each for each in names}
    close = [folded[match] for match in get_close_matches(str(name).casefold(), folded, n=1)]
    listed = ", ".join(names[:12]) + (", ..." if len(names) > 12 else "")
    hint = f"Did you mean {close[0]!r}?" if close else f"Expected one of: {listed}."
    return InputError(f"{where + ': ' if where else ''}unknown {kind} {name!r}. {hint}")
