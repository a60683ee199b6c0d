"""Where a model's files come from: the hub, at a pinned commit; a folder; or for the tiny model, this module."""

import warnings
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
import transformers
from safetensors.torch import save_file
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers.utils import cached_file

from tefspan.storage import cache_dir, digest

PINS = {
    "HuggingFaceTB/SmolLM2-135M-Instruct": "12fd25f77366fa6b3b4b768ec3050bf629380bac",
    "HuggingFaceTB/SmolLM2-360M-Instruct": "a10cc1512eabd3dde888204e902eca88bddb4951",
    "HuggingFaceTB/SmolLM2-1.7B-Instruct": "31b70e2e869a7173562077fd711b654946d38674",
    "HuggingFaceTB/SmolLM3-3B": "fcdab600285a1a9288ed2b08a38e2499bb9cca79",
    "facebook/bart-large-mnli": "d7645e127eaf1aefc7862fd59a17a5aa8558b8ce",
    "ibm-granite/granite-3.3-2b-instruct": "707f574c62054322f6b5b04b6d075f0a8f05e0f0",
    "ibm-granite/granite-3.3-8b-instruct": "51dd4bc2ade4059a6bd87649d68aa11e4fb2529b",
    "ibm-granite/granite-4.0-350m": "bd8a1497065c0d6ba1ef19af6b0d2b14bacf71c2",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "sentence-transformers/all-mpnet-base-v2": "e8c3b32edf5434bc2275fc9bab85f82640a19130",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    # We have not loaded these. Each is the snapshot that several public repositories name.
    "Qwen/Qwen2.5-1.5B-Instruct": "989aa7980e4cf806f80c7fef2b1adb7bc71aa306",
    "Qwen/Qwen2.5-7B-Instruct": "a09a35458c702b33eeacc393d103063234e8bc28",
    "Qwen/Qwen3-14B": "40c069824f4251a91eefaf281ebe4c544efd3e18",
    "meta-llama/Llama-3.1-8B-Instruct": "0e9e39f249a16976918f6564b8830bc894c89659",
    "meta-llama/Llama-3.2-1B-Instruct": "9213176726f574b556790deb65791e0c5aa438b6",
    "meta-llama/Llama-3.2-3B-Instruct": "0cb88a4f764b7a12671c53f0838cd831a0843b95",
    "meta-llama/Meta-Llama-3-8B-Instruct": "8afb486c1db24fe5011ec46dfbe5b5dccdb575c2",
    "mistralai/Mistral-7B-v0.1": "27d67f1b5f57dc0953326b2601d68371d40ea8da",
}

TINY = "tiny-random"  # for quick runs and tests
_TEMPLATE = (
    "{% for m in messages %}<|start|>{{ m.role }}\n{{ m.content }}<|end|>{% endfor %}<|start|>assistant\n"
)
_SIZES = {
    "hidden_size": 64,
    "intermediate_size": 128,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "initializer_range": 0.1,
}


def choose_revision(name: str, revision: str | None = None) -> str | None:
    """The revision to load. Where the hub cannot serve a pin, warn and take its newest.

    A revision that the caller names, as a saved scorer does, is never replaced: it loads, or the job stops.
    """
    pin = PINS.get(name)
    if not pin or Path(name).is_dir() or revision:
        return revision or None
    if _served(name, pin):
        return pin
    newest = _served(name, None)
    if newest and newest != pin:
        warnings.warn(
            f"The hub cannot serve {name} at {pin[:8]}, the revision that tefspan pins. Using {newest[:8]}, "
            "which the results will name. They may differ from the book's.",
            stacklevel=2,
        )
    return None


def revision_of(name: str, revision: str | None) -> str:
    """The hub's commit, or for a folder a hash of its files' names, sizes and times."""
    if Path(name).is_dir():
        files = sorted(path for path in Path(name).iterdir() if path.is_file())
        return digest([(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files])
    return Path(cached_file(name, "config.json", revision=revision)).parent.name


def _served(name: str, revision: str | None) -> str | None:
    """The commit that the hub, or the copy on this machine, gives for a revision."""
    try:
        return revision_of(name, revision)
    except (OSError, ValueError):
        return None


def locate(name: str | Path) -> str:
    """A hub name or a folder. The tiny model has random weights: it needs no download, and knows nothing."""
    if str(name) != TINY:
        return str(name)
    folder = cache_dir() / TINY
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder.parent) as scratch:
            whole = save_tiny_model(Path(scratch, TINY))
            with suppress(OSError):  # another process was first
                whole.rename(folder)
    return str(folder)


def byte_tokenizer() -> Any:
    """One token for each byte, and a chat template."""
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    inner = Tokenizer(models.BPE({byte: i for i, byte in enumerate(alphabet)}, []))
    inner.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    inner.decoder = decoders.ByteLevel()
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=inner, bos_token="<|start|>", eos_token="<|end|>", chat_template=_TEMPLATE
    )


def save_tiny_model(folder: Path, family: str = "llama", tokenizer: Any = None, **config: Any) -> Path:
    """Write a two-layer model of a transformers `family`, by default with one token for each byte."""
    tokenizer = tokenizer or byte_tokenizer()
    settings = _SIZES | {"vocab_size": len(tokenizer) + 14} | config  # real models have spare rows too
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        model = transformers.AutoModelForCausalLM.from_config(
            transformers.AutoConfig.for_model(family, **settings)
        )
    model.config.save_pretrained(folder)
    # Among several processes, the model's own `save_pretrained` writes weights only in the first.
    weights = {name: weight.clone() for name, weight in model.state_dict().items()}  # which unties them
    save_file(weights, folder / "model.safetensors")
    tokenizer.save_pretrained(folder)
    return folder
