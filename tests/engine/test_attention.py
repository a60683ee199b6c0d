"""Tiles against the plain path, on random trees of segments."""

import logging
import random
import shutil

import pytest
import torch
from tefspan.engine import attention, kernels
from tefspan.engine import backbone as backbones
from tefspan.engine.attention import Tiling
from tefspan.engine.backbone import FINAL
from tefspan.engine.loading import load_backbone
from tefspan.engine.segments import Pack, Segment

FAMILIES = ["llama", "mistral", "qwen2", "qwen3", "granite", "gpt2", "gemma2"]
CLOSE = {"atol": 1e-4, "rtol": 1e-4}
needs_a_compiler = pytest.mark.skipif(not shutil.which("g++"), reason="PyTorch compiles with g++ on a CPU")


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


def compiled_equals_plain(family, monkeypatch):
    torch._dynamo.reset()
    torch._dynamo.utils.counters.clear()
    monkeypatch.setattr(backbones, "tiling_for", lambda device: Tiling(128, 2**17))
    monkeypatch.setattr(family, "compiles", True)
    family.pack_size = 1000
    with torch.no_grad():
        for seed, count in [(0, 6), (1, 9), (2, 8)]:
            requests = trees(seed, count)
            found = packed(family, requests, (1, FINAL))
            torch.testing.assert_close(found, plain(family, requests, (1, FINAL)), **CLOSE)
    assert family.compiles
    return torch._dynamo.utils.counters["stats"]["unique_graphs"]


@pytest.mark.slow
@needs_a_compiler
def test_compiled_layers_give_the_plain_states(family, monkeypatch):
    graphs = compiled_equals_plain(family, monkeypatch)
    assert graphs == (family.config._attn_implementation == attention.TILED)


@torch.no_grad()
def test_a_job_goes_on_where_the_compiler_fails(backbone, monkeypatch, caplog):
    def fails(*given, **options):
        raise RuntimeError("no working compiler")

    monkeypatch.setattr(kernels, "_compiled_forward", lambda: fails)
    monkeypatch.setattr(backbones, "tiling_for", lambda device: Tiling(16, 2**17))
    backbone.compiles = True
    with caplog.at_level(logging.INFO, "tefspan"):
        torch.testing.assert_close(packed(backbone, trees(count=2)), plain(backbone, trees(count=2)), **CLOSE)
    assert "without the compiler: no working compiler" in caplog.text and not backbone.compiles
