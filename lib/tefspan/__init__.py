"""Measure text with a language model. The names in `__all__` are the public interface; the rest is private."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tefspan.errors import InputError
from tefspan.tef.fusion import fuse

if TYPE_CHECKING:
    from tefspan.answers.scorer import Scorer
    from tefspan.answers.train import train
    from tefspan.posts.measure import Measurement, measure
    from tefspan.posts.validation import agreement
    from tefspan.samples import example, sample

__all__ = [
    "InputError",
    "Measurement",
    "Scorer",
    "agreement",
    "example",
    "fuse",
    "measure",
    "sample",
    "train",
]

# Imported when first used, so that `import tefspan` is quick.
_LAZY = {
    "Measurement": "posts.measure",
    "Scorer": "answers.scorer",
    "agreement": "posts.validation",
    "example": "samples",
    "measure": "posts.measure",
    "sample": "samples",
    "train": "answers.train",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'tefspan' has no attribute {name!r}")
    return getattr(import_module(f"tefspan.{_LAZY[name]}"), name)
