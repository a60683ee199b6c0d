"""The program `tefspan`, which is also `python -m tefspan`."""

import gc

from tefspan.cli import main


def program() -> int:
    """`main`, in a process of its own. Importing torch makes millions of lasting objects, not worth searching."""
    gc.set_threshold(200_000)
    status = main()
    gc.freeze()
    return status


if __name__ == "__main__":
    raise SystemExit(program())
