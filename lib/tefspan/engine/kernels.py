"""Faster layers in place of a model's own: a fused norm, oneDNN's linear layers, and compiled decoder layers."""

import os
import warnings
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.fx.experimental import _config as shape_settings

# oneDNN and PyTorch each keep the kernels of the last 1,024 shapes, and nearly every pack has new ones. Those pin
# the memory between them, so that a long job grows by gigabytes and slows down. These hold a few passes' worth.
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "128")
os.environ.setdefault("LRU_CACHE_CAPACITY", "128")

# Other linear layers, such as routers and mixers, may have their `weight` read directly.
_PROJECTIONS = (
    *(f"{name}_proj" for name in ("q", "k", "v", "o", "gate", "up", "down")),
    "shared_mlp.input_linear",
    "shared_mlp.output_linear",
)

# Other families' norms of this name differ: Gemma's adds one to its weights.
_USUAL_NORMS = [f"{family}RMSNorm" for family in ("Llama", "Mistral", "Qwen2", "Qwen3", "Granite", "SmolLM3")]


def has_bfloat16() -> bool:
    features = torch.cpu.get_capabilities()
    return bool(features.get("avx512_bf16") or features.get("amx_bf16"))


def has_onednn() -> bool:
    is_x86 = bool(torch.cpu.get_capabilities().get("avx2"))
    return is_x86 and torch.backends.mkldnn.is_available()


def can_prepare(device: torch.device, dtype: torch.dtype) -> bool:
    native = dtype == torch.float32 or (dtype == torch.bfloat16 and has_bfloat16())
    return device.type == "cpu" and native and has_onednn()


def projections(model: Any, kinds: Collection[type] = (nn.Linear,)) -> Iterator[tuple[nn.Module, str, Any]]:
    """Each projection that may be replaced: its layer, its name there, and itself."""
    for layer in getattr(model.base_model, "layers", []):
        for name, module in list(layer.named_modules()):
            if type(module) in kinds and name.endswith(_PROJECTIONS):
                yield layer, name, module


class PreparedLinear(nn.Module):
    """Computes what `linear` does, without gradients."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.prepared = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), 256)
        self.bias = linear.bias

    def forward(self, states: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise(states, self.prepared, self.bias, "none", [], "")


def freeze(model: Any) -> None:
    """Replace a model's projections where the hardware allows. It cannot be trained afterwards."""
    embeddings = model.get_input_embeddings().weight
    if not can_prepare(embeddings.device, embeddings.dtype):
        return
    for layer, name, linear in projections(model):
        layer.set_submodule(name, PreparedLinear(linear))
    unmap(model)


def unmap(model: Any) -> None:
    """Weights that still map the checkpoint's file would keep a second copy of all of it in memory."""
    for weight in model.parameters():
        if weight.is_floating_point():
            weight.data = weight.data.clone()


class FusedNorm(nn.Module):
    """A root-mean-square norm in one call, where transformers makes eight."""

    def __init__(self, norm: Any) -> None:
        super().__init__()
        self.weight = norm.weight
        self.epsilon = norm.variance_epsilon

    def forward(self, states: Tensor) -> Tensor:
        with torch.autocast(states.device.type, enabled=False):  # which would widen the result
            return torch.rms_norm(states, self.weight.shape, self.weight, self.epsilon)


def fuse_norms(model: Any) -> None:
    for name, module in list(model.named_modules()):
        if type(module).__name__ in _USUAL_NORMS:
            model.set_submodule(name, FusedNorm(module))


@contextmanager
def compiled(layers: nn.ModuleList) -> Iterator[None]:
    """Within the block the layers run compiled. They are alike, so one compilation serves them all."""
    for layer in layers:
        layer.forward = partial(_compiled_forward(), layer)
    try:
        # Otherwise two sizes that happen to be equal are taken to stay so, and the next pack is compiled anew.
        with shape_settings.patch(use_duck_shape=False):  # type: ignore[attr-defined]
            yield
    finally:
        for layer in layers:
            del layer.forward


@cache
def _compiled_forward() -> Callable[..., Any]:
    def forward(layer: nn.Module, *given: Any, **options: Any) -> Any:
        return type(layer).forward(layer, *given, **options)

    with warnings.catch_warnings(action="ignore"):  # importing the compiler warns of its own old code
        return torch.compile(forward, dynamic=True)
