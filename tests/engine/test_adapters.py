import peft
import pytest
import torch
from tefspan.engine import adapters
from tefspan.engine.loading import load_backbone
from tefspan.engine.segments import Segment

REQUESTS = [[Segment(tuple(range(20, 45)))], [Segment(tuple(range(50, 80)))]]


def adapted(name, precision, dropout):
    backbone = load_backbone(name, "cpu", precision, frozen=False)
    backbone.pack_size = 20  # so that the gradients of two passes add up
    torch.manual_seed(0)
    lora = peft.LoraConfig(r=4, lora_alpha=8, lora_dropout=dropout, target_modules="all-linear")
    peft.get_peft_model(backbone.model, lora).train()
    weights = [weight for weight in backbone.model.parameters() if weight.requires_grad]
    for weight in weights:  # B starts at zero, which would hide a mistake
        torch.nn.init.normal_(weight, std=0.05)
    return backbone, weights


def losses(backbone):
    return (torch.cat(states)[:, :5].sum() for states in backbone.read(REQUESTS))


@pytest.mark.parametrize(
    ("family", "precision", "dropout", "tolerance"),
    [
        ("llama", "float32", 0, 1e-4),
        ("qwen2", "float32", 0.3, 1e-4),
        ("llama", "bfloat16", 0.3, 0.1),
        ("llama", "float16", 0, 0.02),
    ],
)
def test_lean_adapters_give_the_gradients_of_pefts(
    model_of, monkeypatch, family, precision, dropout, tolerance
):
    def same_mask(x, share):
        return torch.rand(x.shape, generator=torch.Generator().manual_seed(0)) >= share

    monkeypatch.setattr(adapters, "draw_mask", same_mask)
    monkeypatch.setattr(torch.nn.Dropout, "forward", lambda self, x: x * same_mask(x, self.p) / (1 - self.p))
    name = model_of(family)
    backbone, weights = adapted(name, precision, dropout)
    parts = torch.autograd.grad(sum(losses(backbone)), weights)
    expected = torch.cat([part.flatten() for part in parts])

    backbone, weights = adapted(name, precision, dropout)
    trained = adapters.TrainedWeights(backbone, weights)
    monkeypatch.setattr(peft.tuners.lora.Linear, "forward", None)
    with trained.in_use():
        for loss in losses(backbone):
            trained.backward(loss)
    assert (trained.gradient - expected).norm() < tolerance * expected.norm()


@pytest.mark.parametrize("width", [64, 63])
@pytest.mark.parametrize("share", [0.1, 0.75])
def test_a_mask_drops_its_share_of_every_column(width, share):
    torch.manual_seed(0)
    mask = adapters.draw_mask(torch.ones(1, 20_000, width), share).float()
    assert set(mask.unique().tolist()) == {0, 1}
    assert (mask.mean(dim=1) - (1 - share)).abs().max() < 0.015
