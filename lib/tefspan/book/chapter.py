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

from tefspan.book.records import book_root
from tefspan.errors import InputError, unknown

_CHECKED = "_tefspan_parameters"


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
    values = {name: _coerce(name, namespace[name], kind) for name, kind in namespace[_CHECKED].items()}
    namespace.update(values)
    return values


def _coerce(name: str, value: Any, kind: type) -> Any:
    if kind is bool and str(value).lower() in ("true", "false", "yes", "no", "1", "0"):
        return str(value).lower() in ("true", "yes", "1")
    if kind is str and isinstance(value, str):
        return value
    if kind in (int, float) and not isinstance(value, bool):
        try:
            if kind(float(value)) == float(value) >= 0:
                return kind(float(value))
        except (TypeError, ValueError, OverflowError):
            pass
    wanted = {
        bool: "true or false",
        int: "a whole number, 0 or more",
        float: "a number, 0 or more",
        str: "text (pass it with -r, not -p)",
    }
    raise InputError(f"The parameter {name} must be {wanted[kind]}, not {value!r}.")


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
