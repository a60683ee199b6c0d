"""Choose and load a causal language model, with the device and precision that the hardware suits."""

import math
import re
import shutil
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import torch
import transformers

from tefspan.engine import int8
from tefspan.engine.attention import TILED
from tefspan.engine.backbone import Backbone, does_not_fit, is_out_of_memory
from tefspan.engine.backend import LOG, PRECISIONS
from tefspan.engine.kernels import freeze, fuse_norms, has_bfloat16, projections, unmap
from tefspan.engine.labels import Local
from tefspan.engine.models import choose_revision, locate, revision_of
from tefspan.engine.segments import Segment
from tefspan.errors import InputError, unknown

CPU_PACK = 384  # tokens in a pass
INT8_PACK = 256  # the products are so fast that it pays to keep the rest in the processor's cache
GPU_PACK = 8192  # which grows to twice that while requests share a stem
DENSE_PACK = 2048  # on a card, for a model that takes no tiles; and on a Mac
INT8_WIDTH = 1024  # in a narrower model the rounding costs about what the 8-bit products save
INT8_TOLERANCE = 0.15  # of the relative change in the last state; rounding gives 0.03, and overflow far more
_INT8_PROBE = 'Is it true?\n\nText: "The committee met on Tuesday, and most members liked the plan."\nAnswer:'
_UNUSED_CARD = (
    "PyTorch's build must suit the card and its driver: one for CUDA 13 needs driver 580, and a T4 or newer. "
    "See the manual's set-up page."
)
_KEPT: dict[tuple[Any, ...], Local] = {}

if not (sys.stderr and sys.stderr.isatty()):  # in a notebook or a log, the bars are noise
    transformers.logging.disable_progress_bar()


def choose_device(device: str | None = None) -> str:
    present = {"cuda": _has_usable_card(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if not device:
        if not present["cuda"] and shutil.which("nvidia-smi"):
            warnings.warn(
                f"An NVIDIA card seems to be present, but goes unused. {_UNUSED_CARD}", stacklevel=1
            )
        return next(name for name, found in present.items() if found)
    if device not in present:
        raise unknown("device", device, present)
    if not present[device]:
        advice = f" {_UNUSED_CARD}" if device == "cuda" else ""
        raise InputError(f"PyTorch finds no {device} device that it can use on this machine.{advice}")
    return device


def _has_usable_card() -> bool:
    """PyTorch counts a card that is older than all its kernels, and fails only at the first product."""
    if not (torch.cuda.is_available() and torch.version.cuda):
        return torch.cuda.is_available()
    major, minor = torch.cuda.get_device_capability()
    built_for = [int(re.sub(r"\D", "", name)) for name in torch.cuda.get_arch_list()]
    return 10 * major + minor >= min(built_for, default=0)


def choose_precision(device: str) -> str:
    """16 bits where the hardware multiplies them natively. Emulated, they are slower than float32."""
    if device == "cuda":
        return "bfloat16" if torch.cuda.is_bf16_supported(including_emulation=False) else "float16"
    return "bfloat16" if device == "mps" or has_bfloat16() else "float32"


def load_backbone(
    name: str | Path,
    device: str | None = None,
    precision: str | None = None,
    load_in_4bit: bool = False,
    revision: str | None = None,
    frozen: bool = True,
    depth: float = 1.0,
) -> Local:
    """Load a model from the Hugging Face hub or a folder, and probe its packed path.

    Pass `frozen=False` to add adapters; otherwise its linear layers may become inference-only.
    `depth` is the share of its layers to keep. With no `revision`, a model that the book uses takes its pin.
    """
    name = locate(name)
    device = choose_device(device)
    if precision and precision not in PRECISIONS:
        raise unknown("precision", precision, PRECISIONS)
    if precision == "int8" and (load_in_4bit or not frozen):
        raise InputError("int8 goes neither with 4-bit nor with training adapters. Choose another precision.")
    revision = choose_revision(name, revision)
    may_round = frozen and not load_in_4bit and device == "cpu"
    if precision == "int8" or (may_round and not precision):
        if rounded := _load_int8(name, device, revision, depth, asked=bool(precision)):
            return rounded
        precision = None
    backbone = _load(name, device, precision or choose_precision(device), load_in_4bit, revision, depth)
    if frozen:
        freeze(backbone.model)
    backbone.probe()
    return backbone


def shared_backbone(
    name: str | Path,
    device: str | None = None,
    precision: str | None = None,
    load_in_4bit: bool = False,
    revision: str | None = None,
    depth: float = 1.0,
) -> Local:
    """A frozen model whose weights stay in memory, so that the next job with the same ones starts at once."""
    name = locate(name)
    files = revision_of(name, None) if Path(name).is_dir() else None
    key = (name, files, choose_device(device), precision or None, load_in_4bit, revision, depth)
    if key not in _KEPT:
        release_backbone()  # first, so that two models are never held at once
        _KEPT[key] = load_backbone(name, device, precision, load_in_4bit, revision, depth=depth)
    return replace(_KEPT[key])  # with counts of its own


def release_backbone() -> None:
    """Free the model that `shared_backbone` holds."""
    _KEPT.clear()


def _load(
    name: str, device: str, precision: str, load_in_4bit: bool, revision: str | None, depth: float
) -> Local:
    dtype = "auto" if precision == "int8" else getattr(torch, precision)
    # Placed as it loads: moving 4-bit weights afterwards can corrupt them.
    options: dict[str, Any] = {"dtype": dtype, "device_map": {"": _place(device)}, "revision": revision}
    if load_in_4bit:
        if not has_bitsandbytes():
            raise InputError("4-bit needs the package bitsandbytes, which is missing or does not load here.")
        options["quantization_config"] = transformers.BitsAndBytesConfig(
            load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_compute_dtype=dtype
        )
    try:
        with naming_the_cause(name):
            # The default attention is SDPA, or eager where a model lacks it. Both take a 4D mask.
            # Left to itself, transformers would fetch kernels from the hub and run them.
            model = transformers.AutoModelForCausalLM.from_pretrained(name, use_kernels=False, **options)
            tokenizer = transformers.AutoTokenizer.from_pretrained(name, revision=revision)
    except (RuntimeError, MemoryError) as error:
        if not is_out_of_memory(error):
            raise
        raise does_not_fit(name, f"while it loads in {precision}", load_in_4bit) from error
    backbone = as_backbone(model, tokenizer, name, revision_of(name, revision), precision, load_in_4bit)
    if depth < 1:
        backbone.keep_layers(math.ceil(depth * backbone.config.num_hidden_layers))
    return backbone


def as_backbone(model: Any, tokenizer: Any, name: str, revision: str, precision: str, in_4bit: bool) -> Local:
    """A model that is already on its device, set up for the engine but not yet probed."""
    model.eval().requires_grad_(False)
    takes_tiles = model.config._attn_implementation == "sdpa" and model._supports_attention_backend
    if takes_tiles:
        model.set_attn_implementation(TILED)
    fuse_norms(model)
    for module in model.modules():
        # bitsandbytes would repack the weights for single-token decoding, after which they cannot train.
        if hasattr(module, "support_avx512bf16_for_cpu"):
            module.support_avx512bf16_for_cpu = False
    pack_sizes = {"cpu": CPU_PACK, "cuda": GPU_PACK if takes_tiles else DENSE_PACK, "mps": DENSE_PACK}
    return Local(model, tokenizer, name, revision, precision, in_4bit, pack_sizes[model.device.type])


def _place(device: str) -> str:
    """This process's own card, by its index: transformers loads in threads, where plain `cuda` is card 0."""
    return f"cuda:{torch.cuda.current_device()}" if device == "cuda" else device


def has_bitsandbytes() -> bool:
    try:
        import_module("bitsandbytes")
    except (ImportError, RuntimeError, OSError):
        return False
    return True


@contextmanager
def naming_the_cause(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot load the model {name!r}. Check the name or folder; a gated model needs `hf auth login`. "
            f"Cause: {str(error).splitlines()[0]}"
        ) from error


def _load_int8(name: str, device: str, revision: str | None, depth: float, asked: bool) -> Local | None:
    """The model in 8 bits. Where that is no good, say why and return None."""
    if device != "cpu" or not int8.can_run():
        return _without_int8("it needs an x86 CPU with AVX2", asked)
    if not asked:
        with naming_the_cause(name):
            config = transformers.AutoConfig.from_pretrained(name, revision=revision).get_text_config()
        if config.hidden_size < INT8_WIDTH:
            return None
    backbone = _load(name, device, "int8", False, revision, depth)
    if not any(projections(backbone.model)):
        return _without_int8(f"{name} has no layers of a kind that it knows", asked)
    int8.widen(backbone.model)
    if not round_to_int8(backbone):
        return _without_int8(f"{name} strays too far from float32 in it", asked)
    return backbone


@torch.no_grad()
def round_to_int8(backbone: Backbone) -> bool:
    """Round a float32 model's projections, and say whether it still reads a sentence as it did."""
    probe = [Segment(tuple(backbone.tokenizer.encode(_INT8_PROBE)))]
    with int8.finding_scales(backbone.model) as scales:
        exact = backbone.read_plain(probe)
    backbone.rounding = int8.quantise(backbone.model, scales)
    unmap(backbone.model)
    backbone.precision = "int8"
    backbone.pack_size = INT8_PACK
    change = (backbone.read_plain(probe) - exact).norm() / exact.norm()
    backbone.probe()
    return bool(change <= INT8_TOLERANCE)


def _without_int8(cause: str, asked: bool) -> Any:
    message = f"Not using int8: {cause}."
    if asked:
        warnings.warn(message, stacklevel=2)
    else:
        LOG.info(message)


_PAPERS = "Qwen/Qwen2.5-7B-Instruct"
_FOR_ENGLISH = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
_MULTILINGUAL = "ibm-granite/granite-3.3-2b-instruct"


def model_to_measure(is_english: bool, device: str | None, load_in_4bit: bool) -> str:
    """TEF's own model where a card holds it; otherwise a small one that knows the language."""
    needs_gb = 7 if load_in_4bit else 19
    # By the card's size: its free memory shrinks while a model is held, and the next call would take another.
    holds = choose_device(device) == "cuda" and torch.cuda.mem_get_info()[1] >= needs_gb * 2**30
    if holds:
        return _PAPERS
    return _FOR_ENGLISH if is_english else _MULTILINGUAL


def model_to_train(device: str | None) -> str:
    """On a card, an open model of the architecture and about the size of the paper's smallest, which is gated."""
    on_card = choose_device(device) == "cuda"
    return "HuggingFaceTB/SmolLM2-1.7B-Instruct" if on_card else "HuggingFaceTB/SmolLM2-135M-Instruct"
