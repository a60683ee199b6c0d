import pytest
import torch
from tefspan import InputError
from tefspan.engine import int8, loading
from tefspan.engine.backend import Prompt
from tefspan.engine.labels import label_probabilities
from tefspan.engine.loading import load_backbone
from tefspan.engine.opening import open_backend

PROMPTS = [Prompt(f"Is this kind? {text}") for text in ("Well done.", "Go away, and stay away.", "No.")]
on_x86 = pytest.mark.skipif(not int8.can_run(), reason="needs oneDNN's 8-bit products")


def with_outliers(channels):
    torch.manual_seed(0)
    states = torch.randn(20, channels)
    states[:, 3] *= 200
    return states, torch.randn(48, channels)


def plain_product(states, weight, narrow):
    """The reference: the same bytes, multiplied in double precision."""
    tokens, token_scales = int8.round_tokens(states)
    rounded, scales = int8.round_weights(weight, narrow)
    return ((tokens.double() - int8.ZERO) @ rounded.double().T * token_scales * scales).float()


@pytest.mark.parametrize("narrow", [False, True])
@pytest.mark.parametrize("channels", [64, 96, 576])
def test_the_rounded_product_is_close_to_the_exact_one(channels, narrow):
    states, weight = with_outliers(channels)
    exact = states @ weight.T
    assert (plain_product(states, weight, narrow) - exact).norm() < 0.015 * exact.norm()


def test_turning_keeps_the_small_channels_that_plain_rounding_loses(monkeypatch):
    states, weight = with_outliers(576)
    weight[:, 3] = 0

    def error():
        return (plain_product(states, weight, narrow=False) - states @ weight.T).norm()

    turned = error()
    monkeypatch.setattr(int8, "BLOCK", 1)
    assert error() > 4 * turned


def test_narrow_weights_cannot_overflow_sixteen_bits():
    rounded, _ = int8.round_weights(with_outliers(576)[1], narrow=True)
    assert 255 * rounded.int().view(-1, 2).sum(dim=1).abs().max() < 2**15


@on_x86
def test_the_kernel_agrees_with_the_reference():
    states, weight = with_outliers(576)
    linear = torch.nn.Linear(576, 48).requires_grad_(False)
    linear.weight.copy_(weight)
    found = int8.Int8Linear(linear, int8.SharedRounding())(states)
    expected = plain_product(states, weight, int8.overflows()) + linear.bias
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-3)


@on_x86
def test_fine_rows_lose_nothing_but_the_rounding_of_the_weights():
    states, weight = with_outliers(576)
    linear = torch.nn.Linear(576, 48, bias=False).requires_grad_(False)
    linear.weight.copy_(weight)
    rounded, scales = int8.round_weights(weight, int8.overflows())
    best = int8.rotate(states) @ rounded.float().T * scales
    rounding = int8.SharedRounding()
    rounding.fine_rows = torch.tensor([2, 3, 7])
    errors = (int8.Int8Linear(linear, rounding)(states) - best).norm(dim=1)
    assert errors[[2, 3, 7]].max() < errors[[0, 1, 4, 5, 6]].min() / 20


@on_x86
def test_evening_out_the_channels_keeps_the_product_and_lessens_its_error(tiny):
    model = load_backbone(tiny, "cpu", "float32", frozen=False).model
    linear = model.base_model.layers[0].mlp.up_proj
    linear.weight[:, 3] /= 200
    states, _ = with_outliers(64)
    with int8.finding_scales(model) as scales:
        exact = linear(states)
    evened, plain = (int8.Int8Linear(linear, int8.SharedRounding(), s)(states) for s in (scales[linear], 1.0))
    assert (evened - exact).norm() < (plain - exact).norm() / 3


@on_x86
def test_a_model_in_int8_stays_packed_and_near_float32(any_model):
    exact, rounded = (load_backbone(any_model, "cpu", name) for name in ("float32", "int8"))
    assert rounded.packed and rounded.identity["precision"] == "int8"
    ours, theirs = (label_probabilities(each, PROMPTS, ["A", "B"]) for each in (rounded, exact))
    assert 0 < abs(ours - theirs).max() < 0.1


@on_x86
def test_projections_that_share_an_input_round_it_once(tiny, monkeypatch):
    backbone, rounded, rotate = load_backbone(tiny, "cpu", "int8"), [], int8.rotate
    monkeypatch.setattr(int8, "rotate", lambda states: rounded.append(1) or rotate(states))
    label_probabilities(backbone, PROMPTS, ["A", "B"])
    assert len(rounded) == 2 * 4  # in each layer, for seven projections


@on_x86
@pytest.mark.parametrize("has_bfloat16", [True, False])
def test_int8_is_the_default_for_reading_with_a_wide_model(tiny, monkeypatch, has_bfloat16):
    monkeypatch.setattr(loading, "has_bfloat16", lambda: has_bfloat16)
    assert load_backbone(tiny, "cpu").precision != "int8"  # too narrow to gain
    monkeypatch.setattr(loading, "INT8_WIDTH", 0)
    assert load_backbone(tiny, "cpu").precision == "int8"
    assert load_backbone(tiny, "cpu", frozen=False).precision != "int8"


@on_x86
def test_wrong_products_fail_the_check_at_load(tiny, monkeypatch):
    product = int8.Product.__call__
    monkeypatch.setattr(int8.Product, "__call__", lambda self, tokens: product(self, tokens).clamp(-1, 1))
    with pytest.warns(UserWarning, match="strays too far from float32"):
        assert load_backbone(tiny, "cpu", "int8").precision != "int8"


def test_other_hardware_goes_on_without_int8_and_says_so(tiny, monkeypatch):
    monkeypatch.setattr(int8, "can_run", lambda: False)
    with pytest.warns(UserWarning, match="needs an x86 CPU"):
        assert load_backbone(tiny, "cpu", "int8").precision != "int8"
    with pytest.raises(InputError, match="training adapters"):
        load_backbone(tiny, "cpu", "int8", frozen=False)


def test_a_second_job_reuses_the_weights_but_not_the_counts(tiny):
    first = open_backend(tiny, precision="float32")
    first.ask(PROMPTS, ["A", "B"])
    second = open_backend(tiny, precision="float32")
    assert second.model is first.model and second.tokens_read == 0 < first.tokens_read
    assert open_backend(tiny, precision="bfloat16").model is not first.model


@on_x86
def test_judgments_from_another_way_of_rounding_are_not_reused(tiny, monkeypatch):
    def tokens_read(precision):
        backbone = load_backbone(tiny, precision=precision)
        label_probabilities(backbone, [Prompt("Is the film good?")], ["A", "B"])
        return backbone.tokens_read

    assert tokens_read("int8") and tokens_read("float32")
    assert tokens_read("int8") == 0
    monkeypatch.setattr("tefspan.engine.backbone.SCHEME", "another")
    assert tokens_read("int8")
    assert tokens_read("float32") == 0
