"""How a job is asked to measure, checked: its rule, its correction, and the models that read for it."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from typing import Any

from tefspan.engine.backend import Backend
from tefspan.engine.opening import open_backend
from tefspan.errors import InputError, unknown
from tefspan.posts.table import Posts
from tefspan.statistics import FEWEST
from tefspan.tef.fusion import RULES
from tefspan.tef.prompts import STYLES
from tefspan.tef.splitting import SPLITTERS, check_language

BRANCHES = "branches"
COMBINED = "combined"
CORRECTIONS = ("none", "descriptions", "orders", "labels", "threshold", "auto")
FITTED = ("threshold", "labels")  # the corrections that need people's labels
_LETTERS = 26


@dataclass(frozen=True)
class Method:
    """`language` is empty where none was named. The correction, style and splitter are the sentence rules'."""

    rule: str
    correction: str
    style: str
    splitter: str
    language: str
    is_pilot: bool

    @property
    def prompt_language(self) -> str:
        """Prompts exist in Chinese and English. Empty leaves the choice to the codebook's own language."""
        return self.language if self.language in ("", "zh") else "en"

    def check(self, posts: Posts) -> None:
        """Refuse what a sentence rule cannot do."""
        for task in posts.tasks if self.rule != BRANCHES else []:
            if task.dimension.multiple or len(task.dimension.options) > _LETTERS:
                raise InputError(
                    f"The rule {self.rule} chooses one of at most {_LETTERS} labels, so it cannot take the "
                    f"dimension {task.name!r}. Leave out the rule and the correction."
                )
            count = task.posts.gold.isin(task.dimension.labels).sum()
            if self.correction in FITTED and count < FEWEST:
                needed = f"{FEWEST} posts with a `label_{task.name}`"
                raise InputError(f"{posts.table.name}: a fit needs {needed}, not {count}.")


def choose_method(
    rule: str | None, correction: str | None, style: str, splitter: str, language: str | None, pilot: bool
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
    if not rule or rule == "auto":
        rule = "tef" if is_corrected else BRANCHES
    if rule == BRANCHES and is_corrected:
        raise InputError("A correction belongs to the sentence rules. Leave it out, or name one such as tef.")
    if rule != BRANCHES and pilot:
        raise InputError("A pilot compares the readings of `branches`. Name no other rule or correction.")
    correction = "none" if rule == BRANCHES else correction or "descriptions"
    return Method(rule, correction, style, splitter, check_language(language) if language else "", pilot)


@dataclass(frozen=True)
class Models:
    """A job's models by name. A result keeps these and not the weights, beside which the next job's might not fit."""

    name: str | None  # the language model's; None for a job that has only an encoder
    base_url: str | None
    device: str | None
    precision: str | None
    load_in_4bit: bool
    encoder: str = ""

    def with_defaults(self, method: Method, texts: Sequence[str]) -> "Models":
        if self.base_url and method.rule != BRANCHES:
            return self
        from tefspan.engine.loading import TINY, model_to_measure
        from tefspan.learn import embeddings

        if self.name and self.name != TINY and not self.base_url and embeddings.is_encoder(self.name):
            if method.rule != BRANCHES:
                raise InputError(
                    f"{self.name} is a sentence encoder, which only the rule `branches` can use."
                )
            return replace(self, name=None, encoder=self.name)
        language = method.language or _language_of(texts)
        name = self.name
        if not name and not self.base_url:
            name = model_to_measure(language, self.device, self.load_in_4bit)
        if method.rule != BRANCHES or name == TINY:  # which promises to download nothing
            return replace(self, name=name)
        encoder = embeddings.FOR_ENGLISH if language == "en" else embeddings.MULTILINGUAL
        return replace(self, name=name, encoder=encoder)

    def open(self) -> tuple[Any, Any]:
        """The language model and the encoder, either of which may be None."""
        backend = None if self.name is None else self._server if self.base_url else self._open_backend()
        if not self.encoder:
            return backend, None
        from tefspan.learn.embeddings import load_encoder

        try:
            return backend, load_encoder(self.encoder, self.device)
        except InputError as error:
            if not backend:
                raise
            warnings.warn(f"Going on without embeddings, which costs some accuracy. {error}", stacklevel=2)
            return backend, None

    def _open_backend(self) -> Backend:
        return open_backend(self.name, self.base_url, self.device, self.precision, self.load_in_4bit)

    @cached_property
    def _server(self) -> Backend:
        return self._open_backend()

    def __reduce__(self) -> tuple[Any, ...]:
        return Models, astuple(self)  # without the server's connection, which holds its key


def _language_of(texts: Sequence[str]) -> str:
    """`en`, unless most of the writing is in some other alphabet."""
    some = " ".join(texts[:: 1 + len(texts) // 1000])
    others = re.findall(r"[^\W\d_\x00-\u024f]", some)
    return "other" if len(others) > len(re.findall("[A-Za-z]+", some)) else "en"
