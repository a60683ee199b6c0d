"""What every chapter does: check its parameters, and show computed sentences and library code."""

# ruff: noqa: E402
import inspect
import textwrap
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

# Every chapter imports this module first, and the imports below load tqdm. The chapters use no widgets, and the
# warning holds a local path.
warnings.filterwarnings("ignore", "IProgress not found")

from IPython.display import display
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt, TypeAdapter, ValidationError

from tefspan.book.records import book_root
from tefspan.errors import InputError, unknown

_CHECKED = "_tefspan_parameters"
_WANTED: dict[type, tuple[Any, str]] = {
    bool: (bool, "true or false"),
    int: (NonNegativeInt, "a whole number, 0 or more"),
    float: (NonNegativeFloat, "a number, 0 or more"),
    str: (str, "text (pass it with -r, not -p)"),
}
# Counts of which a chapter needs at least one. For most others, 0 means all or none.
_NEVER_ZERO = [
    "bins",
    "class_size",
    "documents",
    "draws",
    "labelled",
    "max_tokens",
    "questions",
    "rounds",
    "sentences",
]
_A_COUNT = PositiveInt, "a whole number, 1 or more"


def check_parameters(namespace: dict[str, Any]) -> dict[str, Any]:
    """Coerce, in `namespace`, each annotated name of the parameters cell to its type, and return them all.

    Call it as `check_parameters(globals())` in the next cell. Any other literal there is a misspelt name.
    """
    if _CHECKED not in namespace:  # later, the namespace also holds the chapter's own variables
        declared = dict(namespace.get("__annotations__", {}))
        for name, value in namespace.items():
            literal = value is None or isinstance(value, str | int | float | list | dict)
            if literal and name not in (*declared, "In", "Out") and not name.startswith(("_", "PAPERMILL_")):
                raise unknown("parameter", name, declared)
        namespace[_CHECKED] = declared
    for name, kind in namespace[_CHECKED].items():
        value = namespace[name]
        checked, words = _A_COUNT if name in _NEVER_ZERO else _WANTED[kind]
        try:  # strictly for True and False, which would pass for numbers
            namespace[name] = TypeAdapter(checked).validate_python(value, strict=isinstance(value, bool))
        except ValidationError:
            raise InputError(f"The parameter {name} must be {words}, not {value!r}.") from None
    return {name: namespace[name] for name in namespace[_CHECKED]}


def output_folder(out: str, name: str) -> Path:
    """The folder that the reader named, or else `_build/name`: in the book if this runs there, and otherwise here."""
    return Path(out) if out else book_root(otherwise=Path()) / "_build" / name


def say(markdown: str) -> None:
    """A paragraph whose numbers come from the cell. nbval compares it with the stored one."""
    display({"text/markdown": markdown}, raw=True)


def show_source(*functions: Callable[..., Any]) -> None:
    """The library's own code, so that no chapter holds a second copy."""
    sources = [textwrap.dedent(inspect.getsource(function)) for function in functions]
    say("```python\n" + "\n\n".join(sources) + "```")
