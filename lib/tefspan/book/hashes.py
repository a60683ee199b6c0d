"""The hashes by which a scorer's record goes stale: of its rubrics and its layout. They need no data."""

from tefspan.answers import frozen
from tefspan.book.data.answers import rubric_hash
from tefspan.storage import digest


def default_scorer_hashes(dataset: str) -> dict[str, str]:
    """Of a benchmark's rubrics, and of what the frozen model is shown and where it is read."""
    return {
        "rubrics": rubric_hash(dataset),
        "layout": digest([frozen.TASK, frozen.CLOSING, frozen.DEPTH, frozen.TAPS, frozen.COMPONENTS]),
    }
