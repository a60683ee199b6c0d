"""Training where memory runs out, float16 overflows, or the checkpoint cannot be used."""

from pathlib import Path

import pytest
import torch
from tefspan import InputError
from tefspan.engine.loading import load_backbone
from tefspan.ruspan import training
from tefspan.ruspan.network import Network
from tefspan.ruspan.questions import Answer, Question
from tefspan.ruspan.settings import Settings
from tefspan.ruspan.training import Stepper, fit

QUESTIONS = {"q": Question("Why?", {"0": "No.", "1": "Yes."})}
ANSWERS = [Answer("q", f"answer {i}", str(i % 2)) for i in range(8)]


@pytest.fixture
def network_in(tiny, monkeypatch):
    monkeypatch.setattr("tefspan.ruspan.network.HEAD_DROPOUT", 0.0)

    def network(precision="float32", epochs=2):
        settings = Settings(epochs=epochs, batch_size=4, lora_rank=4, lora_dropout=0.0)
        return Network(load_backbone(tiny, "cpu", precision, frozen=False), "rim_reindexed", settings)

    return network


def train(network, **options):
    return fit(network, ANSWERS, ANSWERS[:2], QUESTIONS, **options)


def gradient_of(stepper):
    stepper.gradient(stepper.network.serialise(ANSWERS, QUESTIONS))
    weights = stepper.network.weights
    return torch.cat([weight.grad.flatten() for name, weight in weights.items() if "lora_B" in name])


def on_the_way_back(network, act):
    """Call `act` on the gradient at the first layer's output, in each backward pass."""

    def watch(module, inputs, output):
        if output.requires_grad:
            output.register_hook(act)

    network.backbone.model.base_model.layers[0].register_forward_hook(watch)


@pytest.mark.parametrize(
    "error", [torch.OutOfMemoryError(), RuntimeError("DefaultCPUAllocator: can't allocate memory")]
)
def test_a_step_that_runs_out_of_memory_going_back_is_repeated_in_smaller_packs(network_in, error):
    expected = gradient_of(Stepper(network_in(), 1))
    stepper, passes = Stepper(network_in(), 1), []

    def limit(gradient):
        passes.append(gradient.shape[1])
        if passes[-1] > 200:  # by which time the head and the last layer have their gradients
            raise error

    on_the_way_back(stepper.network, limit)
    torch.testing.assert_close(gradient_of(stepper), expected, atol=1e-5, rtol=1e-3)
    assert passes[0] > 200 >= passes[-1] and not stepper.recomputes


def test_gradient_checkpointing_is_the_last_resort_and_then_a_message(network_in):
    expected = gradient_of(Stepper(network_in(), 1))
    stepper, full = Stepper(network_in(), 1), []
    pack_size = stepper.network.backbone.pack_size

    def limit(gradient):
        if full or not stepper.recomputes:
            raise torch.OutOfMemoryError

    on_the_way_back(stepper.network, limit)
    torch.testing.assert_close(gradient_of(stepper), expected, atol=1e-5, rtol=1e-3)
    assert stepper.recomputes and stepper.network.backbone.pack_size == pack_size
    full.append(True)
    with pytest.raises(InputError, match="runs out of memory on even one text at a time"):
        gradient_of(stepper)


def test_small_gradients_survive_float16_only_with_loss_scaling(network_in):
    def faint(precision, scaled=True):
        stepper = Stepper(network_in(precision), 1)
        stepper.network.weights["head.linear.weight"].data *= 1e-5
        if not scaled:
            stepper.scaler = torch.amp.GradScaler("cpu", enabled=False)
        return gradient_of(stepper)

    exact = faint("float32")
    assert (faint("float16") - exact).norm() < 0.05 * exact.norm()
    assert (faint("float16", scaled=False) - exact).norm() > 0.3 * exact.norm()


def test_a_step_that_overflows_in_float16_is_skipped(network_in):
    network, factors = network_in("float16"), iter([1, torch.inf])
    on_the_way_back(network, lambda gradient: gradient * next(factors, 1))
    summary = train(network)
    assert (summary["skipped_steps"], len(summary["losses"])) == (1, 3)
    assert all(weight.isfinite().all() for weight in network.weights.values())


@pytest.mark.parametrize("precision", ["float32", "float16"])
def test_steps_that_always_overflow_end_the_job(network_in, precision):
    network = network_in(precision, epochs=6)
    on_the_way_back(network, lambda gradient: gradient * torch.inf)
    with pytest.raises(InputError, match="diverged"):
        train(network)


def test_a_kept_checkpoint_spares_a_second_training(network_in, monkeypatch):
    first, second = network_in(), network_in()
    summary = train(first, keep_checkpoint=True)
    monkeypatch.setattr(Stepper, "step", None)
    assert train(second, keep_checkpoint=True) == summary
    torch.testing.assert_close(second.snapshot(), first.snapshot(), atol=0, rtol=0)


@pytest.mark.parametrize("kept", [0, 10, 5000])
def test_a_cut_off_checkpoint_is_named_and_training_starts_afresh(network_in, kept):
    summary = train(network_in(), keep_checkpoint=True)
    path = Path(summary["checkpoint"])
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.warns(UserWarning, match=f"{path.name} cannot be read"):
        assert train(network_in())["losses"] == summary["losses"]
    assert not path.exists()


@pytest.mark.parametrize(
    "fault",
    [RuntimeError("PytorchStreamWriter failed writing file data/0"), PermissionError(13, "Read-only"), None],
)
def test_a_checkpoint_that_cannot_be_written_is_named_once(network_in, tmp_path, monkeypatch, fault):
    def refuse(*_):
        raise fault

    if fault:
        monkeypatch.setattr(torch, "save", refuse)
    else:
        (tmp_path / "cache").write_text("a file, where the folder should be")
    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)
    with pytest.warns(UserWarning, match=r"training.\w+\.pt cannot be written") as heard:
        assert len(train(network_in(), keep_checkpoint=True)["losses"]) == 4
    assert len(heard) == 1
