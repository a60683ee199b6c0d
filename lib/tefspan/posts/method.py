"""How a job is asked to measure, checked; and what any rule gives back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from tefspan.errors import InputError, unknown
from tefspan.tef.fusion import RULES
from tefspan.tef.prompts import STYLES
from tefspan.tef.splitting import SPLITTERS, check_language

BRANCHES = "branches"
COMBINED = "combined"
CORRECTIONS = ("none", "descriptions", "orders", "labels", "threshold", "auto")
FITTED = ("threshold", "labels")  # the corrections that need people's labels


@dataclass(frozen=True)
class Method:
    """`language` is empty where none was named. The correction, style and splitter are the sentence rules'."""

    rule: str
    correction: str
    style: str
    splitter: str
    language: str

    @property
    def prompt_language(self) -> str:
        """Prompts exist in Chinese and English. Empty leaves the choice to the codebook's own language."""
        return self.language if self.language in ("", "zh") else "en"


class Labelling(NamedTuple):
    """`verdicts` has a row for each pair: `prediction`, `confidence`, `evidence`, `flag` and each `p_<label>`.

    `sentences` gives a row for each sentence of the posts at some positions. With None it gives all, and then with
    each one's prompt and its own judgment.
    """

    verdicts: pd.DataFrame
    sentences: Callable[[Sequence[int] | None], pd.DataFrame]
    info: dict[str, Any]


def check_method(
    rule: str | None = None,
    correction: str | None = None,
    language: str | None = None,
    style: str = "original",
    splitter: str = "sentencex",
) -> Method:
    """A correction alone means the rule `tef`, and a sentence rule alone takes the correction `descriptions`."""
    for kind, name, known in [
        ("rule", rule or "auto", ["auto", BRANCHES, *RULES, "direct", COMBINED]),
        ("correction", correction or "auto", list(CORRECTIONS)),
        ("style", style, list(STYLES)),
        ("splitter", splitter, list(SPLITTERS)),
    ]:
        if name not in known:
            raise unknown(kind, name, known)
    is_corrected = correction not in (None, "", "auto")
    if rule == BRANCHES and is_corrected:
        raise InputError(
            "A correction belongs to the sentence rules. Leave it out, or name one, such as tef."
        )
    if not rule or rule == "auto":
        rule = "tef" if is_corrected else BRANCHES
    correction = "none" if rule == BRANCHES else correction or "descriptions"
    return Method(rule, correction, style, splitter, check_language(language) if language else "")
