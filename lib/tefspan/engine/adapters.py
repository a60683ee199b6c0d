"""Training LoRA adapters in few operations, since a card's step waits on Python and not on arithmetic.

All trained weights become views of one vector, so that casting, clipping, summing over processes and the
optimiser's update are one call each. peft's own layer stays the reference, and serves 4-bit weights.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from peft.helpers import disable_input_dtype_casting
from peft.tuners.lora import Linear
from torch import Tensor, nn

from tefspan.engine.backbone import Backbone

_ADAPTER = "default"


@dataclass(frozen=True)
class _Matrix:
    """A weight as the products take it: (1, outputs, inputs), its transpose, and where its gradient adds up."""

    value: Tensor
    transposed: Tensor
    gradient: Tensor

    @classmethod
    def of(cls, value: Tensor, gradient: Tensor) -> "_Matrix":
        return cls(value[None], value[None].mT, gradient[None])


@dataclass(frozen=True)
class _Layer:
    """y = W x + scale B A (mask x), where the mask drops a share `dropout` of x."""

    base: _Matrix
    bias: Tensor | None
    down: _Matrix
    up: _Matrix
    dropout: float
    scale: float


def draw_mask(x: Tensor, dropout: float) -> Tensor:
    """0 where `x` is dropped, and 1 elsewhere."""
    if x.device.type != "cpu" or x.shape[-1] % 4:
        return torch.empty_like(x).bernoulli_(1 - dropout)
    # On a CPU, a draw for each entry costs more than the layer's product. One of 64 bits serves four.
    bits = torch.randint(-(2**63), 2**63 - 1, (*x.shape[:-1], x.shape[-1] // 4))
    return bits.view(torch.int16).ge_(round(2**16 * (dropout - 0.5))).to(x.dtype)


class _Adapted(torch.autograd.Function):
    """It adds the adapter's gradients in place. `anchor` only tells autograd that there are some to take."""

    @staticmethod
    def forward(context: Any, x: Tensor, anchor: Tensor, layer: _Layer) -> Tensor:
        mask = draw_mask(x, layer.dropout) if layer.dropout else None
        kept = x if mask is None else x * mask
        thin = kept.bmm(layer.down.transposed)
        y = x.bmm(layer.base.transposed)
        if layer.bias is not None:
            y += layer.bias
        context.layer = layer
        context.save_for_backward(kept, mask, thin)
        return y.baddbmm_(thin, layer.up.transposed, alpha=layer.scale)

    @staticmethod
    def backward(context: Any, by_y: Tensor) -> tuple[Tensor | None, None, None]:
        layer: _Layer = context.layer
        kept, mask, thin = context.saved_tensors
        by_thin = by_y.bmm(layer.up.value)
        layer.up.gradient.baddbmm_(by_y.mT, thin, alpha=layer.scale)
        layer.down.gradient.baddbmm_(by_thin.mT, kept, alpha=layer.scale)
        if not context.needs_input_grad[0]:  # the first layer reads the frozen embeddings
            return None, None, None
        by_x = by_y.bmm(layer.base.value)
        if mask is None:
            by_x.baddbmm_(by_thin, layer.down.value, alpha=layer.scale)
        else:
            by_x.addcmul_(by_thin.bmm(layer.down.value), mask, value=layer.scale)
        return by_x, None, None


class TrainedWeights:
    """`vector` holds all the `weights`, in float32, and `vector.grad` their gradients."""

    def __init__(self, backbone: Backbone, weights: Iterable[Tensor]) -> None:
        self._backbone = backbone
        self._weights = list(weights)
        self.vector = nn.Parameter(nn.utils.parameters_to_vector(self._weights).detach())
        self.vector.grad = self.gradient = torch.zeros_like(self.vector)
        values, gradients = self._views(self.vector.data), self._views(self.gradient)
        for weight in self._weights:
            weight.data = values[weight]
            weight.grad = gradients[weight]

        # A model in 16 bits takes its products with a rounded copy. In float32 these are the same tensors.
        self._dtype = backbone.model.get_input_embeddings().weight.dtype
        self._working = self.vector.data.to(self._dtype)
        self._working_gradient = self.gradient.to(self._dtype)
        self._lean = dict(self._lean_layers())

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Passes within this block read the weights as they now are, and add to `gradient`."""
        self._working.copy_(self.vector.data)
        for module, layer in self._lean.items():
            module.forward = partial(self._forward, module, layer)
        widens = self._backbone.in_4bit and self._dtype != torch.float32  # as peft would, to float32
        try:
            with (
                torch.autocast(self.vector.device.type, self._dtype if widens else None, enabled=widens),
                disable_input_dtype_casting(self._backbone.model, active=widens),
            ):
                yield
        finally:
            for module in self._lean:
                del module.forward

    def backward(self, loss: Tensor) -> None:
        """The gradients of several passes are summed in float32."""
        with torch.autocast(self.vector.device.type, enabled=False):
            loss.backward()
        if self._working_gradient is not self.gradient:
            self.gradient += self._working_gradient
            self._working_gradient.zero_()

    def forget_gradient(self) -> None:
        self.gradient.zero_()
        self._working_gradient.zero_()

    def _forward(self, module: Linear, layer: _Layer, x: Tensor) -> Tensor:
        is_one_row = x.dim() == 3 and len(x) == 1 and x.dtype == self._dtype
        return _Adapted.apply(x, self.vector, layer) if is_one_row else Linear.forward(module, x)

    def _views(self, vector: Tensor) -> dict[Tensor, Tensor]:
        parts = vector.split([weight.numel() for weight in self._weights])
        return {weight: part.view_as(weight) for weight, part in zip(self._weights, parts, strict=True)}

    def _lean_layers(self) -> Iterator[tuple[Linear, _Layer]]:
        values, gradients = self._views(self._working), self._views(self._working_gradient)
        for module in self._backbone.model.modules():
            if type(module) is Linear and type(base := module.base_layer) is nn.Linear:
                down, up = (part[_ADAPTER].weight for part in (module.lora_A, module.lora_B))
                dropout = getattr(module.lora_dropout[_ADAPTER], "p", 0.0)
                layer = _Layer(
                    base=_Matrix.of(base.weight, gradient=torch.empty(0)),
                    bias=base.bias,
                    down=_Matrix.of(values[down], gradients[down]),
                    up=_Matrix.of(values[up], gradients[up]),
                    dropout=dropout,
                    scale=module.scaling[_ADAPTER] / (1 - dropout),
                )
                yield module, layer
