"""The models that the book names, built on their device with random weights: no file, and no network."""

from typing import Any, NamedTuple

import torch
import transformers
from accelerate import init_empty_weights
from torch import nn

from tefspan.engine.backbone import Backbone
from tefspan.engine.loading import as_backbone
from tefspan.engine.models import byte_tokenizer


class Architecture(NamedTuple):
    """In the words of transformers' configurations."""

    model_type: str
    num_hidden_layers: int
    hidden_size: int
    intermediate_size: int
    num_attention_heads: int
    num_key_value_heads: int
    vocab_size: int
    tie_word_embeddings: bool = False


_LLAMA_8B = Architecture("llama", 32, 4096, 14336, 32, 8, 128256)
ARCHITECTURES = {
    "HuggingFaceTB/SmolLM2-1.7B-Instruct": Architecture("llama", 24, 2048, 8192, 32, 32, 49152, True),
    "Qwen/Qwen2.5-7B-Instruct": Architecture("qwen2", 28, 3584, 18944, 28, 4, 152064),
    "Qwen/Qwen3-14B": Architecture("qwen3", 40, 5120, 17408, 40, 8, 151936),
    "meta-llama/Llama-3.2-1B-Instruct": Architecture("llama", 16, 2048, 8192, 32, 8, 128256, True),
    "meta-llama/Llama-3.2-3B-Instruct": Architecture("llama", 28, 3072, 8192, 24, 8, 128256, True),
    "meta-llama/Llama-3.1-8B-Instruct": _LLAMA_8B,
    "meta-llama/Meta-Llama-3-8B-Instruct": _LLAMA_8B,
    "mistralai/Mistral-7B-v0.1": Architecture("mistral", 32, 4096, 14336, 32, 8, 32000),
}


class Setting(NamedTuple):
    """A model, and how it is held. On a CPU it is tiny, and keeps only its family."""

    model: str
    device: str
    precision: str
    in_4bit: bool = False

    @property
    def tiny(self) -> bool:
        return self.device == "cpu"

    def backbone(self) -> Backbone:
        """In our engine. One token is one byte."""
        tokenizer = byte_tokenizer()
        backbone = as_backbone(self.stock(), tokenizer, self.model, "random", self.precision, self.in_4bit)
        backbone.probe()
        if not backbone.packed:
            raise RuntimeError("it fails the probe of the packed path")
        return backbone

    def stock(self) -> Any:
        """As transformers gives it. It is made a matrix at a time, so in 4 bits the whole is never in 16."""
        shape = ARCHITECTURES[self.model]
        if self.tiny:
            shape = Architecture(shape.model_type, 2, 64, 128, 4, 2, 272, shape.tie_word_embeddings)
        dtype = getattr(torch, self.precision)
        head_size = shape.hidden_size // shape.num_attention_heads
        config = transformers.AutoConfig.for_model(
            max_position_embeddings=8192, head_dim=head_size, **shape._asdict()
        )
        with init_empty_weights(include_buffers=False):
            model = transformers.AutoModelForCausalLM.from_config(config, dtype=dtype)
        torch.manual_seed(0)
        for path, module in list(model.named_modules()):
            for key, buffer in list(module.named_buffers(recurse=False)):
                setattr(module, key, buffer.to(self.device))
            for key, empty in list(module.named_parameters(recurse=False)):
                weight = torch.empty(empty.shape, dtype=dtype, device=self.device)
                if "norm" in path:
                    weight.fill_(1)
                else:
                    weight.normal_(std=shape.hidden_size**-0.5)
                setattr(module, key, nn.Parameter(weight, requires_grad=False))
            if self.in_4bit and isinstance(module, nn.Linear) and module is not model.lm_head:
                model.set_submodule(path, _quantised(module))
                module.to("meta")
        if shape.tie_word_embeddings:
            model.lm_head.weight = model.get_input_embeddings().weight
        model.is_loaded_in_4bit = self.in_4bit  # by which peft knows which adapters to add
        return model.eval()


def _quantised(linear: Any) -> nn.Module:
    from bitsandbytes.nn import Linear4bit, Params4bit

    weight = linear.weight.data
    options: dict[str, Any] = {"quant_type": "nf4", "compress_statistics": False}  # as transformers loads it
    layer = Linear4bit(*weight.shape[::-1], bias=False, compute_dtype=weight.dtype, device="meta", **options)
    layer.weight = Params4bit(weight, requires_grad=False, module=layer, **options).to(weight.device)
    layer.bias = linear.bias
    return layer
