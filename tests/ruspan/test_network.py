import pytest
import torch
from tefspan import InputError
from tefspan.engine.loading import load_backbone
from tefspan.engine.segments import Pack
from tefspan.ruspan.network import Network
from tefspan.ruspan.questions import Answer, Question
from tefspan.ruspan.settings import METHODS, ZERO_SHOT, Settings
from tefspan.ruspan.training import Stepper

LEVELS = {"0": "No cause.", "1": "Names heat and nothing else.", "3": "Turns to gas."}
QUESTIONS = {"a": Question("Why dry?", LEVELS, "Vapour."), "b": Question("Prime?", {"0": "Yes.", "1": "No."})}
ANSWERS = [
    Answer("a", "It boils.", "0"),
    Answer("a", "It turns into vapour in the sun.", "3"),
    Answer("b", "No", "1"),
]


def network(model, method, load_in_4bit=False):
    backbone = load_backbone(model, "cpu", "float32", load_in_4bit, frozen=False)
    made = Network(backbone, method, Settings(lora_rank=8, lora_alpha=16, lora_dropout=0.0), list(LEVELS))
    for name, weight in made.weights.items():
        # These start at zero, which would hide the other adapters' gradients.
        if "lora_B" in name or "matrix" in name:
            torch.nn.init.normal_(weight, std=0.005)
    return made


@torch.no_grad()
def logits_of(made, items):
    """Every answer's logits, end to end, without the padding."""
    padded = torch.cat([logits.flatten() for logits in made.logits(items)])
    return padded[padded > -torch.inf]


def check_packed_against_plain(made):
    items = made.serialise(ANSWERS, QUESTIONS)
    # The reference: a pass for each span, and the head on one answer at a time.
    alone = [([made.backbone.read_plain(item.request)], [item.levels]) for item in items]
    plain = torch.cat([made.head(*answer)[0] for answer in alone]).detach()
    targets = torch.tensor([[item.target] for item in items])
    plain_loss = sum(made.head.loss(*answer, target) for answer, target in zip(alone, targets, strict=True))
    assert len(plain) == 3 + 3 + 2
    torch.testing.assert_close(logits_of(made, items), plain, atol=1e-4, rtol=0)
    gradients = []
    for loss in (sum(made.losses(items)), plain_loss):
        parts = torch.autograd.grad(loss, list(made.weights.values()))
        gradients.append(torch.cat([part.flatten() for part in parts]))
    assert (gradients[0] - gradients[1]).norm() < 1e-3 * gradients[1].norm()

    made.merge()
    made.backbone.pack_size = 20
    torch.testing.assert_close(logits_of(made, items), plain, atol=1e-4, rtol=0)


@pytest.mark.parametrize("method", ["ruspan_condiff", "rim", "rim_reindexed"])
def test_packed_equals_plain_in_outputs_and_gradients(any_model, method):
    check_packed_against_plain(network(any_model, method))


@pytest.mark.parametrize("method", [method for method in list(METHODS)[6:] if method != ZERO_SHOT])
def test_the_baselines_packed_equal_plain(tiny, method):
    check_packed_against_plain(network(tiny, method))


@pytest.mark.parametrize(
    ("method", "matching"),
    [
        ("ruspan_concat", lambda w, other: [other, w]),
        ("ruspan_diff", lambda w, other: [-w]),
        ("ruspan_condiff", lambda w, other: [other.flip(1), w + other, other]),
    ],
)
def test_the_four_alignments_give_the_same_probabilities_for_matching_weights(tiny, method, matching):
    """Whatever weight z has, it adds the same to every level's logit."""
    plain, aligned = network(tiny, "ruspan_no_align"), network(tiny, method)
    weights = plain.snapshot()
    on_r = weights["head.linear.weight"]
    aligned.restore(weights | {"head.linear.weight": torch.cat(matching(on_r, torch.randn_like(on_r)), 1)})
    items = plain.serialise(ANSWERS, QUESTIONS)
    assert (logits_of(plain, items) - logits_of(aligned, items)).abs().min() > 1e-3
    both = [made.probabilities(ANSWERS, QUESTIONS) for made in (plain, aligned)]
    for (p, _), (q, _) in zip(*both, strict=True):
        assert q == pytest.approx(p, abs=1e-5) and p.std() > 1e-3


def test_retrievals_logits_equal_reindexed_rims_on_the_same_tokens(any_model):
    """Retrieval gives each pair of an answer and a level an ordinary sequence, and reads its last state."""
    made = network(any_model, "rim_reindexed")
    items = made.serialise(ANSWERS, QUESTIONS)
    retrieved = []
    with torch.no_grad():
        for span in (span for item in items for span in item.request):
            sequence = torch.tensor([Pack.of([span]).tokens])
            last_state = made.backbone.model.base_model(sequence).last_hidden_state[0, -1]
            retrieved.append(made.head.linear(last_state))
    torch.testing.assert_close(logits_of(made, items), torch.cat(retrieved), atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("method", "independent"), [("rim_reindexed", True), ("rim", False), ("ruspan_no_align", False)]
)
def test_whether_a_level_depends_on_the_others(any_model, method, independent):
    made = network(any_model, method)

    def logits(levels):
        question = Question("Why dry?", {key: LEVELS[key] for key in levels})
        found = logits_of(made, made.serialise(ANSWERS[:1], {"a": question}))
        return dict(zip(levels, found.tolist(), strict=True))

    before = logits("013")
    for levels in ("310", "03"):
        moved = max(abs(value - before[key]) for key, value in logits(levels).items())
        assert (moved < 1e-4) == independent


def test_generations_loss_is_the_language_models_own(tiny):
    made = network(tiny, "trained_generation")
    [item] = made.serialise(ANSWERS[1:2], QUESTIONS)
    tokens = torch.tensor([Pack.of(item.request).tokens + made.backbone.tokenizer.encode("3")])
    labels = tokens.masked_fill(torch.arange(tokens.shape[1]) < tokens.shape[1] - 1, -100)
    [loss] = made.losses([item])
    torch.testing.assert_close(loss, made.backbone.model(tokens, labels=labels).loss, atol=1e-4, rtol=0)


def test_a_fixed_head_refuses_a_level_that_it_never_saw(tiny):
    made = network(tiny, "sequence_classification")
    with pytest.raises(InputError, match="no output for the level '2'"):
        made.probabilities(ANSWERS[:1], {"a": Question("?", {"0": "a", "2": "b"})})


def test_a_4_bit_model_takes_a_training_step(any_model):
    made = network(any_model, "rim_reindexed", load_in_4bit=True)
    items = made.serialise(ANSWERS[2:], QUESTIONS)
    assert any(weight.dtype == torch.uint8 for weight in made.backbone.model.parameters())
    assert {weight.dtype for weight in made.weights.values()} == {torch.float32}
    before, weights = sum(made.losses(items)), made.snapshot()
    Stepper(made, steps=1).step(items)
    made.set_training(False)
    assert sum(made.losses(items)) < before
    assert not any(made.weights[name].equal(weights[name]) for name in weights if "lora_" in name)


def test_a_step_reads_back_one_value_however_many_packs_it_takes(tiny, monkeypatch):
    """Each is a wait for a card."""
    made = network(tiny, "rim_reindexed")
    made.backbone.pack_size = 32
    items, stepper, reads = made.serialise(ANSWERS, QUESTIONS), Stepper(made, steps=2), []
    assert len(list(made.logits(items))) > 1
    for name in ("item", "tolist", "numpy", "__bool__", "__float__"):
        read = getattr(torch.Tensor, name)
        monkeypatch.setattr(torch.Tensor, name, lambda self, read=read: reads.append(read) or read(self))
    stepper.step(items)
    assert len(reads) == 1
