"""How a job is asked to measure: its rule, correction, prompt and splitter, checked."""

from dataclasses import dataclass

from tefspan.defaults import AUTO, is_given
from tefspan.errors import unknown
from tefspan.tef.fusion import RULES
from tefspan.tef.prompts import STYLES
from tefspan.tef.splitting import SPLITTERS, check_language, split, tidy

COMBINED = "combined"
CORRECTIONS = ("none", "descriptions", "orders", "labels", "threshold", "auto")
FITTED = ("threshold", "labels")  # the corrections that need people's labels


@dataclass(frozen=True)
class Method:
    """How a job was asked to measure. The rule and the correction may be `auto`."""

    rule: str
    correction: str
    style: str
    splitter: str
    language: str

    @property
    def asks_about_whole_posts(self) -> bool:
        return self.rule in ("auto", COMBINED)

    @property
    def may_use_letters(self) -> bool:
        return self.rule in ("auto", COMBINED) or self.correction in ("auto", "threshold")

    def pieces(self, text: str) -> list[str]:
        if not tidy(text):
            return []
        return [tidy(text)] if self.rule == "direct" else split(text, self.splitter, self.language)


def check_method(
    rule: str = AUTO,
    correction: str = AUTO,
    language: str = "en",
    style: str = "original",
    splitter: str = "sentencex",
) -> Method:
    """A caller who names only one of the rule and the correction gets the other's classic value."""
    if not is_given(rule) and is_given(correction) and correction != "auto":
        rule = "tef"
    elif not is_given(correction) and rule != "auto":
        correction = "descriptions"
    for kind, name, known in [
        ("rule", rule, [*RULES, "direct", COMBINED, "auto"]),
        ("correction", correction, list(CORRECTIONS)),
        ("style", style, list(STYLES)),
        ("splitter", splitter, list(SPLITTERS)),
    ]:
        if name not in known:
            raise unknown(kind, name, known)
    return Method(str(rule), str(correction), style, splitter, check_language(language))
