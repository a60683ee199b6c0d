"""Load a causal language model, with the device and precision that the hardware suits."""

import logging
import sys
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers.utils import cached_file

from tefspan.engine.attention import BLOCKED
from tefspan.engine.linear import freeze, has_bfloat16
from tefspan.engine.local import Local
from tefspan.engine.tiny import save_tiny_model
from tefspan.errors import InputError, unknown
from tefspan.storage import cache_dir, digest

TINY = "tiny-random"  # a model name that needs no download
PRECISIONS = ("float32", "bfloat16", "float16")


def choose_device(device: str | None = None) -> str:
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if not device:
        return next(name for name, found in present.items() if found)
    if device not in present:
        raise unknown("device", device, present)
    if not present[device]:
        raise InputError(f"PyTorch finds no {device} device on this machine.")
    return device


def choose_precision(device: str) -> str:
    """16 bits where the hardware multiplies them natively. Emulated, they are slower than float32."""
    if device == "cuda":
        return "bfloat16" if torch.cuda.is_bf16_supported(including_emulation=False) else "float16"
    return "bfloat16" if device == "cpu" and has_bfloat16() else "float32"


def load_backbone(
    name: str | Path,
    device: str | None = None,
    precision: str | None = None,
    load_in_4bit: bool = False,
    revision: str | None = None,
    frozen: bool = True,
) -> Local:
    """Load a model from the Hugging Face hub or a folder, and probe its packed path.

    Pass `frozen=False` to add adapters; otherwise its linear layers may become inference-only.
    """
    name, device = str(name), choose_device(device)
    precision = precision or choose_precision(device)
    if precision not in PRECISIONS:
        raise unknown("precision", precision, PRECISIONS)
    dtype = getattr(torch, precision)
    if not sys.stderr.isatty():  # in a notebook or a log, the bars are noise
        transformers.logging.disable_progress_bar()
    if name == TINY:
        folder = cache_dir() / TINY
        name = str(folder if (folder / "tokenizer.json").exists() else save_tiny_model(folder))
    # Placed as it loads: moving 4-bit weights afterwards can corrupt them.
    options: dict[str, Any] = {"dtype": dtype, "device_map": {"": device}, "revision": revision}
    if load_in_4bit:
        options["quantization_config"] = transformers.BitsAndBytesConfig(
            load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_compute_dtype=dtype
        )
    logging.getLogger("bitsandbytes").setLevel(logging.ERROR)  # advice on a kernel that we do not use
    try:
        # The default attention is SDPA, or eager where a model lacks it. Both take a 4D mask.
        model = transformers.AutoModelForCausalLM.from_pretrained(name, **options)
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, revision=revision)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot load the model {name!r}. Check the name or folder; a gated model needs `hf auth login`. "
            f"Cause: {str(error).splitlines()[0]}"
        ) from error
    model.eval().requires_grad_(False)
    if device == "cpu" and model.config._attn_implementation == "sdpa" and model._supports_attention_backend:
        model.set_attn_implementation(BLOCKED)
    for module in model.modules():
        # bitsandbytes would repack the weights for single-token decoding, after which they cannot train.
        if hasattr(module, "support_avx512bf16_for_cpu"):
            module.support_avx512bf16_for_cpu = False
    backbone = Local(
        model,
        tokenizer,
        name,
        _revision(name, revision),
        precision,
        load_in_4bit,
        pack_size=384 if device == "cpu" else 2048,
    )
    if frozen:
        freeze(model)
    backbone.probe()
    return backbone


def _revision(name: str, revision: str | None) -> str:
    """The hub's commit, or for a folder a hash of its files' names, sizes and times."""
    if Path(name).is_dir():
        files = sorted(path for path in Path(name).iterdir() if path.is_file())
        return digest([(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files])
    return Path(cached_file(name, "config.json", revision=revision)).parent.name
