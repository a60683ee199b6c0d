"""Which language model and which encoder a job takes."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from statistics import mode
from typing import Any

import pandas as pd
from py3langid.langid import MODEL_FILE, LanguageIdentifier

from tefspan.engine.backend import Backend, Hardware
from tefspan.engine.opening import open_backend
from tefspan.errors import InputError

_LOOKED_AT = 200  # posts
_OPENING = 300  # characters of each
_UNLIKELY = 0.001  # that a post is English. A lone word or an emoji is never so unlikely
_MOST_FOREIGN = 0.2  # of a table's posts. The multilingual models read English too


@dataclass(frozen=True)
class Models:
    """A job's models by name. A result keeps these and not the weights, beside which the next job's might not fit."""

    hardware: Hardware  # without a model or a server, the job has only its encoder
    base_url: str | None
    encoder: str = ""
    language: str = ""  # the posts', where the defaults had to find it out
    knows_only_english: bool = False  # of a default language model, taken on that finding

    def with_defaults(self, texts: Sequence[str], language: str, by_sentences: bool) -> "Models":
        """`language` is the one that the user named, if any."""
        if self.base_url and by_sentences:
            return self
        from tefspan.engine.loading import model_to_measure
        from tefspan.engine.models import TINY
        from tefspan.learn import embeddings

        hardware = self.hardware
        if hardware.model == TINY:  # which promises to download nothing
            return self
        if hardware.model and not self.base_url and embeddings.is_encoder(hardware.model):
            if by_sentences:
                raise InputError(
                    f"{hardware.model} is a sentence encoder, which only the rule `branches` can use."
                )
            return replace(self, hardware=replace(hardware, model=None), encoder=hardware.model)
        if hardware.model and by_sentences:
            return self

        found = "" if language else language_of_table(texts)
        is_english = "en" in (language, found)
        knows_only_english = False
        if not hardware.model and not self.base_url:
            default_for = partial(
                model_to_measure, device=hardware.device, load_in_4bit=hardware.load_in_4bit
            )
            hardware = replace(hardware, model=default_for(is_english))
            knows_only_english = found == "en" and hardware.model != default_for(False)
        encoder = embeddings.FOR_ENGLISH if is_english else embeddings.MULTILINGUAL
        return Models(hardware, self.base_url, "" if by_sentences else encoder, found, knows_only_english)

    def beyond(self, texts: pd.Series) -> pd.Index:
        """The posts that are clearly in a language that the model does not know."""
        if not self.knows_only_english:
            return texts.index[:0]
        return texts.index[[bool(other_language(text)) for text in texts]]

    def open(self) -> tuple[Any, Any]:
        """The language model and the encoder, either of which may be None."""
        backend = None
        if self.base_url:
            backend = self._server
        elif self.hardware.model:
            backend = self._open_backend()
        if not self.encoder:
            return backend, None
        from tefspan.learn.embeddings import load_encoder

        try:
            return backend, load_encoder(self.encoder, self.hardware.device)
        except InputError as error:
            if not backend:
                raise
            warnings.warn(f"Going on without embeddings, which costs some accuracy. {error}", stacklevel=2)
            return backend, None

    def _open_backend(self) -> Backend:
        given = self.hardware
        return open_backend(given.model, self.base_url, given.device, given.precision, given.load_in_4bit)

    @cached_property
    def _server(self) -> Backend:
        return self._open_backend()

    def __reduce__(self) -> tuple[Any, ...]:
        """Without the server's connection, which holds its key."""
        return Models, (self.hardware, self.base_url, self.encoder)


def language_of_table(texts: Sequence[str]) -> str:
    """English, unless a good part of the posts is clearly in other languages. Then it is the commonest of those."""
    some = texts[:: 1 + len(texts) // _LOOKED_AT]
    others = list(filter(None, map(other_language, some)))
    return mode(others) if len(others) > _MOST_FOREIGN * len(some) else "en"


def other_language(text: str) -> str:
    """Its likeliest language if that is clearly not English, and otherwise nothing."""
    ranked = _identifier().rank(text[:_OPENING])
    return ranked[0][0] if dict(ranked)["en"] < _UNLIKELY else ""


@cache
def _identifier() -> LanguageIdentifier:
    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
