"""Show computed sentences and library code in a chapter."""

import inspect
from collections.abc import Callable
from typing import Any

from IPython.display import display


def say(markdown: str) -> None:
    """A paragraph whose numbers come from the cell. nbval compares it with the stored one."""
    display({"text/markdown": markdown}, raw=True)


def show_source(*functions: Callable[..., Any]) -> None:
    """The library's own code, so that no chapter holds a second copy."""
    say("```python\n" + "\n\n".join(map(inspect.getsource, functions)) + "```")
