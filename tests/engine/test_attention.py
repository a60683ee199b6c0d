"""Tiles against the plain path, on random trees of segments."""

import logging
import os
import random
import subprocess
import sys
from types import SimpleNamespace

import pytest
import torch
from tefspan.engine import attention, kernels
from tefspan.engine import backbone as backbones
from tefspan.engine.attention import Tiling
from tefspan.engine.backbone import FINAL, Backbone
from tefspan.engine.loading import load_backbone
from tefspan.engine.segments import Pack, Segment

FAMILIES = ["llama", "mistral", "qwen2", "qwen3", "granite", "gpt2", "gemma2"]
CLOSE = {"atol": 1e-4, "rtol": 1e-4}
HEADS = {
    "llama": (2, 2),
    "mistral": (4, 2),
    "qwen2": (6, 2),
    "qwen3": (2, 1),
    "granite": (3, 3),
    "smollm3": (3, 1),
}
IS_INTERPRETED = bool(os.environ.get("TRITON_INTERPRET"))


def trees(seed=0, count=6):
    """Requests with every kind of segment: chains, branches, pooled ones, and probes that see two branches."""
    rng = random.Random(seed)

    def tokens(most):
        return tuple(rng.choices(range(20, 250), k=rng.randint(1, most)))

    stem = Segment(tokens(30))
    rubric = stem.then(tokens(20), start=stem.end + 7)
    requests = []
    for _ in range(count):
        text = stem.then(tokens(40), is_pooled=True)
        branch = text.then(tokens(9))
        probe = Segment(tokens(3), (stem, rubric, text), max(text.end, rubric.end))
        requests.append([text, branch, branch.then(tokens(9)), text.then(tokens(9)), probe])
    return requests


def packed(backbone, requests, layers=(FINAL,)):
    return torch.cat([state for states in backbone.read(requests, layers) for state in states])


def plain(backbone, requests, layers=(FINAL,)):
    return torch.cat([backbone.read_plain(request, layers) for request in requests])


@pytest.fixture(scope="module", params=FAMILIES)
def family(request, model_of):
    return load_backbone(model_of(request.param, head_dim=16), "cpu", "float32", frozen=False)


@pytest.mark.parametrize(("pack_size", "most_columns"), [(50, 10**6), (1000, 10**6), (1000, 200), (1000, 0)])
def test_tiles_give_the_plain_states_and_gradients(family, monkeypatch, pack_size, most_columns):
    monkeypatch.setattr(backbones, "tiling_for", lambda device: Tiling(24, most_columns))
    family.pack_size = pack_size
    weights = list(family.layers.requires_grad_().parameters())
    requests = trees()
    expected = plain(family, requests)
    with torch.no_grad():
        torch.testing.assert_close(packed(family, requests), expected, **CLOSE)
    found = packed(family, requests)
    torch.testing.assert_close(found, expected, **CLOSE)
    direction = torch.randn(expected.shape, generator=torch.Generator().manual_seed(0))
    ours, theirs = (torch.autograd.grad(each, weights, direction) for each in (found, expected))
    torch.testing.assert_close(ours, theirs, atol=1e-3, rtol=1e-3)


def test_the_gradients_of_a_cards_kernel_are_the_plain_ones_too(tiny):
    """With dropout, here too little to drop anything, a CPU takes the fused call as a card does."""
    backbone, requests = load_backbone(tiny, "cpu", "float32", frozen=False), trees()
    embeddings = backbone.model.get_input_embeddings().requires_grad_().weight
    for layer in backbone.layers:
        layer.self_attn.train().attention_dropout = 1e-12
    ours, theirs = (read(backbone, requests)[:, 0].sum() for read in (packed, plain))
    torch.testing.assert_close(
        *(torch.autograd.grad(each, embeddings) for each in (ours, theirs)), atol=1e-3, rtol=1e-3
    )


@pytest.mark.parametrize("seed", range(10))
def test_the_bands_hold_the_whole_mask_and_nothing_more(seed):
    pack = Pack.of(*trees(seed))
    rows = []
    for band in attention.cut_bands(pack, Tiling(16, 300), torch.zeros(1), 1):
        for columns, mask in zip(band.columns.view(len(band.mask), -1), band.mask[:, 0], strict=True):
            rows += [sorted(columns[row == 0].tolist()) for row in mask]
    assert rows[: len(pack.tokens)] == [row.nonzero()[0].tolist() for row in pack.visible()]
    assert all(rows)


@torch.no_grad()
def test_layers_and_means_are_those_of_transformers(backbone):
    text = Segment((5, 6, 7)).then((8, 9, 10, 11), is_pooled=True)
    requests = [[text, text.then((12, 13))]]
    hidden = backbone.model.base_model(torch.arange(5, 14)[None], output_hidden_states=True).hidden_states
    both = torch.cat([hidden[1][0], hidden[-1][0]], dim=1)
    expected = torch.stack([both[3:7].mean(dim=0), both[-1]])
    torch.testing.assert_close(packed(backbone, requests, (1, FINAL)), expected, **CLOSE)

    backbone.layers[1].register_forward_pre_hook(lambda *_: pytest.fail("it went too deep"))
    torch.testing.assert_close(packed(backbone, requests, (1,)), expected[:, :64], **CLOSE)


@torch.no_grad()
def test_the_kernel_is_chosen_for_our_passes_alone(backbone, monkeypatch):
    during, attend = [], attention.scaled_dot_product_attention

    def spy(*given, **options):
        during.append(torch.backends.cuda.cudnn_sdp_enabled())
        return attend(*given, **options)

    monkeypatch.setattr(attention, "scaled_dot_product_attention", spy)
    packed(backbone, trees())
    assert during and not any(during) and torch.backends.cuda.cudnn_sdp_enabled()


@pytest.mark.skipif(not (IS_INTERPRETED or torch.cuda.is_available()), reason="needs an NVIDIA card")
@pytest.mark.parametrize(("name", "heads"), HEADS.items())
def test_tritons_kernels_give_the_plain_states_and_gradients(model_of, monkeypatch, name, heads):
    config = {"head_dim": 16, "num_attention_heads": heads[0], "num_key_value_heads": heads[1]}
    config |= {"hidden_size": 96, "pad_token_id": 0, "no_rope_layer_interval": 2}
    monkeypatch.setattr(backbones, "tiling_for", lambda device: Tiling(128, 500, 64, is_whole=True))
    monkeypatch.setattr(Backbone, "_can_fuse", lambda self: kernels.is_usual(self.model))
    monkeypatch.setattr(backbones, "LOG", None)  # through which the probe would give the kernels up
    backbone = load_backbone(model_of(name, **config), precision="float16", frozen=False)
    backbone.pack_size = 1000
    assert backbone.fused
    pooled = trees(count=9)
    for requests in (pooled, [request[1:] for request in pooled]):
        expected = plain(backbone, requests, (1, FINAL))
        with torch.no_grad(), monkeypatch.context() as patch:
            patch.setattr(attention, "scaled_dot_product_attention", None)
            found = packed(backbone, requests, (1, FINAL))
        assert ((found - expected).norm(dim=1) / expected.norm(dim=1)).max() < 0.02

    weights = list(backbone.layers.requires_grad_().parameters())
    with backbone.fused(backbone.layers):
        found = packed(backbone, pooled[:3])
    expected = plain(backbone, pooled[:3])
    direction = torch.randn(expected.shape, generator=torch.Generator().manual_seed(0)).to(found.device)
    gradients = (torch.autograd.grad(each, weights, direction) for each in (found, expected))
    for ours, theirs in zip(*gradients, strict=True):
        assert (ours - theirs).float().norm() < 0.03 * theirs.float().norm()


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="Triton is made for Linux")
def test_they_do_so_in_tritons_interpreter_too(root, tmp_path):
    install = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "-c", root / "requirements.lock"]
    subprocess.run([*install, "--target", tmp_path, "triton"], check=True)
    given = os.environ | {"PYTHONPATH": str(tmp_path), "TRITON_INTERPRET": "1", "CUDA_VISIBLE_DEVICES": ""}
    test = f"{__file__}::test_tritons_kernels_give_the_plain_states_and_gradients"
    assert f"{len(HEADS)} passed" in subprocess.check_output(
        [sys.executable, "-m", "pytest", test], env=given, text=True
    )


@pytest.mark.parametrize("fault", ["is missing", "fails", "is wrong"])
@torch.no_grad()
def test_a_job_goes_on_without_triton(backbone, monkeypatch, caplog, fault):
    def fused(layers):
        if fault == "fails":
            raise subprocess.CalledProcessError(1, "gcc")
        return kernels.standing_in(
            {layer.self_attn: lambda hidden_states, **_: (hidden_states, None) for layer in layers}
        )

    monkeypatch.setitem(
        sys.modules, "tefspan.engine.fused", None if fault == "is missing" else SimpleNamespace(fused=fused)
    )
    monkeypatch.setattr(Backbone, "_can_fuse", lambda self: True)
    with caplog.at_level(logging.INFO, "tefspan"):
        backbone.probe()
    assert "without Triton's kernels" in caplog.text and backbone.packed
    torch.testing.assert_close(packed(backbone, trees(count=2)), plain(backbone, trees(count=2)), **CLOSE)
