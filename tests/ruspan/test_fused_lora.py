import pytest
import torch
from tefspan.answers.rubrics import read_rubrics
from tefspan.engine.loading import load_backbone
from tefspan.ruspan import network as model
from tefspan.ruspan.fused_lora import FusedLinear
from tefspan.ruspan.gradients import backward
from tefspan.ruspan.questions import Answer
from tefspan.ruspan.settings import Settings

QUESTIONS = read_rubrics({"questions": {"q": {"question": "Why?", "levels": {0: "No cause.", 1: "Heat."}}}})
ANSWERS = [Answer("q", "It is warm."), Answer("q", "No idea.")]


def step(name, precision, dropout):
    """Whether the layers are fused, the loss, and every adapter's gradient."""
    backbone = load_backbone(name, "cpu", precision, frozen=False)
    network = model.Network(backbone, "rim_reindexed", Settings(lora_dropout=dropout))
    adapters = [weight for key, weight in network.weights.items() if "lora_" in key]
    for weight in adapters:  # B starts at zero, which would hide a mistake
        torch.nn.init.normal_(weight, std=0.05)
    network.set_training(True)
    loss = backward(network, network.serialise(ANSWERS, QUESTIONS), [1, 0])
    is_fused = any(isinstance(layer, FusedLinear) for layer in backbone.model.modules())
    return is_fused, loss, torch.cat([weight.grad.flatten() for weight in adapters])


@pytest.mark.parametrize(
    ("precision", "dropout", "tolerance"),
    [("float32", 0, 1e-4), ("float32", 0.3, 1e-4), ("bfloat16", 0, 0.1)],
)
def test_fused_adapters_give_the_loss_and_gradients_of_pefts(
    tiny, monkeypatch, precision, dropout, tolerance
):
    is_fused, loss, gradient = step(tiny, precision, dropout)
    monkeypatch.setattr(model, "fuse", lambda _: None)
    plain_is_fused, plain_loss, plain_gradient = step(tiny, precision, dropout)
    assert (is_fused, plain_is_fused) == (True, False)
    assert loss == pytest.approx(plain_loss, rel=tolerance / 10)
    assert (gradient - plain_gradient).norm() < tolerance * plain_gradient.norm()
