import random

import pytest
import torch
from tefspan import InputError
from tefspan.engine import loading
from tefspan.engine.loading import load_backbone
from tefspan.engine.segments import Segment, share_prefixes


def branching(count=8):
    rng = random.Random(0)
    stem = tuple(rng.choices(range(20, 250), k=20))
    prompts = sorted(
        stem[: rng.choice([8, 20])] + tuple(rng.choices(range(20, 250), k=rng.randint(1, 40)))
        for _ in range(count)
    )
    return prompts, [[leaf] for leaf in share_prefixes(prompts)]


@torch.no_grad()
def read(backbone, requests):
    return torch.cat([state for states in backbone.read(requests) for state in states])


@torch.no_grad()
def by_transformers(model, prompts):
    """Shares no code with the engine."""
    from transformers import AutoModel

    network = AutoModel.from_pretrained(model, dtype=torch.float32)
    return torch.stack([network(torch.tensor([prompt])).last_hidden_state[0, -1] for prompt in prompts])


def test_packed_equals_plain_equals_transformers(any_model):
    backbone, (prompts, requests) = load_backbone(any_model, "cpu", "float32"), branching(12)
    expected = by_transformers(any_model, prompts)
    assert backbone.packed
    for backbone.pack_size in (30, 1000):  # with keys and values carried, and in one pack of several blocks
        torch.testing.assert_close(read(backbone, requests), expected, atol=1e-4, rtol=1e-4)
    plain = torch.cat([backbone.read_plain(request) for request in requests])
    torch.testing.assert_close(plain, expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("family", ["gpt2", "qwen3", "gemma2"])
def test_other_families_agree_too(model_of, family):
    model, (prompts, requests) = model_of(family, head_dim=16), branching()
    backbone = load_backbone(model, "cpu", "float32")
    assert backbone.packed
    torch.testing.assert_close(
        read(backbone, requests), by_transformers(model, prompts), atol=1e-4, rtol=1e-4
    )


def test_eager_attention_takes_the_mask(backbone, tiny):
    prompts, requests = branching()
    backbone.model.set_attn_implementation("eager")
    torch.testing.assert_close(read(backbone, requests), by_transformers(tiny, prompts), atol=1e-4, rtol=1e-4)


def test_a_prompt_longer_than_the_sliding_window_keeps_its_window(model_of):
    model, (prompts, requests) = model_of("mistral", sliding_window=32), branching()
    assert min(map(len, prompts)) < 32 < max(map(len, prompts))
    states = read(load_backbone(model, "cpu", "float32"), requests)
    torch.testing.assert_close(states, by_transformers(model, prompts), atol=1e-4, rtol=1e-4)


def test_a_model_with_convolution_layers_falls_back_and_says_so(model_of):
    model, (prompts, requests) = model_of("lfm2", layer_types=["conv", "full_attention"]), branching()
    with pytest.warns(UserWarning, match="one prompt at a time"):
        backbone = load_backbone(model, "cpu", "float32")
    torch.testing.assert_close(
        read(backbone, requests), by_transformers(model, prompts), atol=1e-4, rtol=1e-4
    )
    stem = Segment((1, 2))
    with pytest.raises(InputError, match="custom attention mask"):
        backbone.read_plain([Segment((5,), (stem, stem.then([3]), stem.then([4])), 3)])


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_the_probe_catches_a_leak_between_branches(tiny, precision):
    backbone = load_backbone(tiny, "cpu", precision)
    assert backbone.packed
    leak = lambda module, inputs, output: output + 0.05 * output.roll(1, dims=1)  # noqa: E731
    backbone.model.base_model.layers[0].mlp.register_forward_hook(leak)
    with pytest.warns(UserWarning, match="one prompt at a time"):
        backbone.probe()


@pytest.mark.parametrize(
    "error",
    [
        torch.OutOfMemoryError(),
        RuntimeError("MPS backend out of memory"),
        RuntimeError("DefaultCPUAllocator: can't allocate memory"),
    ],
)
def test_running_out_of_memory_halves_the_pack_and_loses_nothing(backbone, error):
    _, requests = branching(20)
    expected, passes = read(backbone, requests), []

    def limit(module, inputs):
        passes.append(inputs[0].shape[1])
        if len(passes) > 1 and passes[-1] > 64:
            raise error

    backbone.pack_size = 128
    backbone.model.get_input_embeddings().register_forward_pre_hook(limit)
    torch.testing.assert_close(read(backbone, requests), expected, atol=1e-4, rtol=1e-4)
    assert backbone.pack_size == 64


@pytest.mark.parametrize(
    ("features", "expected"), [({"avx2": True}, "float32"), ({"amx_bf16": True}, "bfloat16")]
)
def test_precision_follows_the_cpu(monkeypatch, features, expected):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: features)
    assert loading.choose_precision("cpu") == expected


def test_a_folder_that_is_no_model_is_bad_input(tmp_path):
    with pytest.raises(InputError, match="Cannot load the model"):
        load_backbone(tmp_path)
