"""A sentence encoder: a small model that turns a text into a vector, so that texts of like meaning lie close."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import torch
import transformers
from sklearn.preprocessing import normalize
from transformers.models.auto.modeling_auto import MODEL_FOR_MASKED_LM_MAPPING_NAMES

from tefspan.engine.cache import through_cache
from tefspan.engine.kernels import PreparedLinear, can_prepare
from tefspan.engine.loading import choose_device, naming_the_cause
from tefspan.engine.models import choose_revision, revision_of
from tefspan.learn.head import Array
from tefspan.storage import digest

FOR_ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
WINDOW = 384  # tokens read together; a longer text takes several windows
_GROUP = 256  # texts sorted by length at a time, so that little padding is read
_BATCH = 1024  # tokens on a CPU
_CARD_BATCH = 8192


@dataclass(frozen=True)
class Encoder:
    model: Any
    tokenizer: Any
    identity: dict[str, str]

    def embed(self, texts: Sequence[str], progress: bool = False, use_cache: bool = True) -> Iterator[Array]:
        """Each text's mean state over all its tokens, scaled to length one."""

        def prepare(window: Sequence[str]) -> list[tuple[str, str]]:
            return [(digest([self.identity, WINDOW, text]), text) for text in window]

        def compute(missing: list[str]) -> Iterator[list[bytes]]:
            for start in range(0, len(missing), _GROUP):
                yield [row.tobytes() for row in self._read(missing[start : start + _GROUP])]

        for _, value in through_cache(texts, prepare, compute, progress, "text", use_cache):
            yield np.frombuffer(value, np.float16)

    @torch.no_grad()
    def _read(self, texts: list[str]) -> Array:
        length = min(WINDOW, self.tokenizer.model_max_length)
        windows = self.tokenizer(texts, truncation=True, max_length=length, return_overflowing_tokens=True)
        tokens = windows["input_ids"]
        owners = np.array(windows["overflow_to_sample_mapping"])
        sums = np.zeros((len(texts), self.model.config.hidden_size), np.float32)
        waiting = sorted(range(len(tokens)), key=lambda window: -len(tokens[window]))
        batch_size = _BATCH if self.model.device.type == "cpu" else _CARD_BATCH
        while waiting:
            count = max(1, batch_size // len(tokens[waiting[0]]))
            batch, waiting = waiting[:count], waiting[count:]
            padded = self.tokenizer.pad({"input_ids": [tokens[i] for i in batch]}, return_tensors="pt")
            padded = padded.to(self.model.device)
            states = self.model(**padded).last_hidden_state * padded["attention_mask"][..., None]
            np.add.at(sums, owners[batch], states.sum(dim=1).cpu().numpy())
        return normalize(sums).astype(np.float16)


@lru_cache(maxsize=1)
def _config_of(name: str) -> Any:
    return transformers.AutoConfig.from_pretrained(name, revision=choose_revision(name))


def is_encoder(name: str) -> bool:
    """Whether a model reads a text in both directions, and so cannot be prompted."""
    try:
        config = _config_of(name)
    except (OSError, ValueError):
        return False  # loading it will say why
    return config.model_type in MODEL_FOR_MASKED_LM_MAPPING_NAMES and not config.is_encoder_decoder


@lru_cache(maxsize=1)
def load_encoder(name: str, device: str | None = None) -> Encoder:
    revision = choose_revision(name)
    with naming_the_cause(name):
        model = transformers.AutoModel.from_pretrained(
            name, revision=revision, dtype=torch.float32, use_kernels=False
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, revision=revision)
    identity = {"name": name, "revision": revision_of(name, revision), "precision": "float32"}
    model = model.to(choose_device(device)).eval().requires_grad_(False)
    if can_prepare(model.device, torch.float32):
        for place, module in list(model.named_modules()):
            if type(module) is torch.nn.Linear:
                model.set_submodule(place, PreparedLinear(module))
    return Encoder(model, tokenizer, identity)
