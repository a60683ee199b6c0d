import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import tefspan
import torch
from tefspan.answers.rubrics import read_answers, read_rubrics
from tefspan.engine.backbone import Backbone
from tefspan.engine.loading import load_backbone
from tefspan.engine.segments import Pack
from tefspan.ruspan.gradients import backward
from tefspan.ruspan.network import Network
from tefspan.ruspan.questions import Answer, Question
from tefspan.ruspan.settings import METHODS, SMALL_BACKBONE, ZERO_SHOT, pairwise

LEVELS = {"0": "No cause.", "1": "Names heat and nothing else.", "3": "Turns to gas."}
QUESTIONS = {"a": Question("Why dry?", LEVELS, "Vapour."), "b": Question("Prime?", {"0": "Yes.", "1": "No."})}
ANSWERS = [Answer("a", "It boils."), Answer("a", "It turns into vapour in the sun."), Answer("b", "No")]


def network(model, method, load_in_4bit=False):
    backbone = load_backbone(model, "cpu", "float32", load_in_4bit, frozen=False)
    made = Network(backbone, method, SMALL_BACKBONE, list(LEVELS))
    for name, weight in made.weights.items():
        if (
            "lora_B" in name or "matrix" in name
        ):  # they start at zero, which would hide the other adapters' gradients
            torch.nn.init.normal_(weight, std=0.005)
    return made


@torch.no_grad()
def logits(made, levels):
    question = Question("Why dry?", {key: LEVELS[key] for key in levels})
    [[row]] = made.logits(made.serialise(ANSWERS[:1], {"a": question}))
    return dict(zip(levels, row.tolist(), strict=True))


@pytest.mark.parametrize("method", ["ruspan_condiff", "rim", "rim_reindexed", "rubric_first"])
def test_packed_equals_plain_in_outputs_and_gradients(any_model, method):
    check_packed_against_plain(network(any_model, method))


@pytest.mark.parametrize("method", [method for method in list(METHODS)[7:] if method != ZERO_SHOT])
def test_the_baselines_packed_equal_plain(tiny, method):
    check_packed_against_plain(network(tiny, method))


CENTRED = ["ruspan_condiff", "rim", "sequence_classification", "answer_rubric_alignment"]


@pytest.mark.parametrize("method", CENTRED)
def test_answers_centred_together_packed_equal_plain(tiny, method):
    made = network(tiny, method)
    made.backbone.pack_size = 64  # so that the mean spans several packs
    check_packed_against_plain(made, together=True)


@pytest.mark.parametrize("method", CENTRED)
def test_moving_all_states_together_gains_a_steady_step_nothing(tiny, method):
    made = network(tiny, method)
    items = made.serialise(ANSWERS, QUESTIONS)
    shift = torch.zeros(made.backbone.config.hidden_size, requires_grad=True)
    made.backbone.model.get_decoder().norm.register_forward_hook(lambda _, __, states: states + shift)
    pulls = {}
    for together in (False, True):
        shift.grad = None
        backward(made, items, [0, 2, 1], together=together)
        pulls[together] = shift.grad.norm()
    assert pulls[True] < 1e-4 * pulls[False]


def test_generation_has_no_centre_so_its_gradient_is_the_same_together(tiny):
    found = []
    for together in (False, True):
        made = network(tiny, "trained_generation")
        made.set_training(True)
        backward(made, made.serialise(ANSWERS, QUESTIONS), [0, 2, 1], together=together)
        found.append([w.grad for w in made.weights.values() if w.requires_grad])
    torch.testing.assert_close(*found)


def test_retrievals_loss_is_the_binary_cross_entropy_of_each_level():
    row = torch.tensor([0.3, -1.0, 2.0])
    assert pairwise(row, 1) == pytest.approx(torch.nn.BCEWithLogitsLoss()(row, torch.eye(3)[1]))


def test_generations_loss_is_the_language_models_own(tiny):
    made = network(tiny, "trained_generation")
    [item] = made.serialise(ANSWERS[:1], QUESTIONS)
    tokens = torch.tensor([Pack.of(item.request).tokens + made.backbone.tokenizer.encode("3")])
    labels = tokens.masked_fill(torch.arange(tokens.shape[1]) < tokens.shape[1] - 1, -100)
    made.set_training(True)
    assert backward(made, [item], [2]) == pytest.approx(
        made.backbone.model(tokens, labels=labels).loss.item(), 1e-4
    )


def test_a_fixed_head_refuses_a_level_that_it_never_saw(tiny):
    with pytest.raises(tefspan.InputError, match="no output for the level '2'"):
        network(tiny, "sequence_classification").probabilities(
            ANSWERS[:1], {"a": Question("?", {"0": "a", "2": "b"})}
        )


def check_packed_against_plain(made, together=False):
    passes = made.logits_together if together else made.logits
    found = {}
    items = made.serialise(ANSWERS, QUESTIONS)
    for plain in (False, True):
        with torch.no_grad():
            outputs = torch.cat([row for rows in passes(items, plain) for row in rows])
        backward(made, items, [0, 2, 1], plain, together=together)
        found[plain] = (
            outputs,
            torch.cat([w.grad.flatten() for w in made.weights.values() if w.requires_grad]),
        )
        for weight in made.weights.values():
            weight.grad = None
    torch.testing.assert_close(found[False], found[True], atol=1e-4, rtol=0)
    (_, packed), (_, reference) = found[False], found[True]
    assert (packed - reference).norm() < 1e-3 * reference.norm()

    made.merge()
    made.backbone.pack_size = 20
    with torch.no_grad():
        merged = torch.cat([row for rows in passes(items) for row in rows])
    torch.testing.assert_close(merged, found[True][0], atol=1e-4, rtol=0)


def test_reindexed_rim_equals_an_ordinary_pass_for_each_level(any_model):
    made = network(any_model, "rim_reindexed")
    [item] = made.serialise(ANSWERS[:1], QUESTIONS)
    with torch.no_grad():
        rows = [torch.tensor([Pack.of([span]).tokens]) for span in item.request]
        separate = made.head(
            torch.stack([made.backbone.model.base_model(row).last_hidden_state[0, -1] for row in rows])
        )
        [[together]] = made.logits([item])
    torch.testing.assert_close(together, separate, atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("method", "independent"),
    [("rim_reindexed", True), ("rubric_first", True), ("rim", False), ("ruspan_no_align", False)],
)
def test_whether_a_level_depends_on_the_others(any_model, method, independent):
    made = network(any_model, method)
    before = logits(made, ["0", "1", "3"])
    for levels in (["3", "1", "0"], ["0", "3"]):
        moved = max(abs(value - before[key]) for key, value in logits(made, levels).items())
        assert (moved < 1e-4) == independent


def test_a_4_bit_model_takes_a_training_step(any_model):
    made = network(any_model, "rim_reindexed", load_in_4bit=True)
    items = made.serialise(ANSWERS[2:], QUESTIONS)
    assert any(weight.dtype == torch.uint8 for weight in made.backbone.model.parameters())
    assert {weight.dtype for weight in made.weights.values()} == {torch.float32}
    before = backward(made, items, [1])
    torch.optim.Adam([w for name, w in made.weights.items() if name.startswith("adapter")], lr=1e-4).step()
    assert backward(made, items, [1]) < before


def test_a_scorer_reloaded_in_a_fresh_process_gives_the_same_probabilities(any_model, sample, tmp_path):
    answers, rubrics = sample[0].head(4), sample[1]
    scorer = tefspan.train(answers, rubrics, model=any_model, precision="float32", batch_size=2)
    scorer.save(tmp_path / "scorer")
    answers.to_csv(tmp_path / "answers.csv", index=False)
    (tmp_path / "rubrics.json").write_text(json.dumps(rubrics))
    command = "score answers.csv --rubrics rubrics.json --model scorer --out out.csv"
    subprocess.run([sys.executable, "-m", "tefspan", *command.split()], cwd=tmp_path, check=True)
    shutil.rmtree(tmp_path / "cache")
    expected, found = scorer.score(answers, rubrics).filter(like="p_"), pd.read_csv(tmp_path / "out.csv")
    np.testing.assert_allclose(found[expected.columns], expected, atol=1e-6)


@pytest.mark.parametrize("load_in_4bit", [False, True])
@pytest.mark.parametrize("method", [method for method in METHODS if method != ZERO_SHOT])
def test_every_method_trains_saves_and_loads(tiny, sample, tmp_path, method, load_in_4bit):
    scorer = tefspan.train(sample[0].head(6), sample[1], model=tiny, method=method, load_in_4bit=load_in_4bit)
    scorer.save(tmp_path)
    expected = scorer.score(*sample)
    shutil.rmtree(tmp_path / "cache")
    pd.testing.assert_frame_equal(tefspan.Scorer.load(tmp_path).score(*sample), expected)


def test_stopped_scoring_resumes_and_repeats_one_pack(tiny, sample, monkeypatch):
    scorer = tefspan.train(*sample, model=tiny, precision="float32")
    network, forward, passes = scorer._network, Backbone._forward, []
    expected = [
        p.max()
        for p, _ in network.probabilities(
            read_answers(sample[0], read_rubrics(sample[1]))[1], read_rubrics(sample[1])
        )
    ]
    scorer._training["temperature"] = 1

    def stop_once(self, pack, *given, **options):
        passes.append(len(pack.requests))
        if len(passes) == 4:
            raise KeyboardInterrupt
        return forward(self, pack, *given, **options)

    monkeypatch.setattr(Backbone, "_forward", stop_once)
    with pytest.raises(KeyboardInterrupt):
        scorer.score(*sample)
    assert list(scorer.score(*sample).confidence) == pytest.approx(expected, abs=1e-5)
    assert sum(passes) == len(sample[0]) + passes[3]


def test_the_temperature_moves_the_confidence_and_not_the_prediction(tiny, sample):
    scorer, found = tefspan.train(*sample, model=tiny), {}
    for temperature in (1, 2):
        scorer._training["temperature"] = temperature
        found[temperature] = scorer.score(*sample)
    assert (
        found[1].prediction.equals(found[2].prediction) and (found[2].confidence < found[1].confidence).all()
    )


def test_scoring_from_the_rubric_alone_says_that_it_is_unvalidated(tiny):
    rubrics = {
        "questions": {
            "q": {"question": "Why?", "passage": "far " * 900, "levels": {"low": "No.", "high": "So."}}
        }
    }
    table = pd.DataFrame({"question_id": "q", "answer": ["So.", "word " * 5000]})
    with pytest.warns(UserWarning, match="unvalidated"):
        scored = tefspan.Scorer.zero_shot(tiny).score(table, rubrics)
    assert set(scored.prediction) <= {"low", "high"} and list(scored.flag) == ["shortened"] * 2


def test_the_output_keeps_rows_and_level_keys(tiny, sample):
    scorer = tefspan.train(*sample, model=tiny)
    table = pd.DataFrame({"question_id": ["survey", "prime", "survey"], "answer": ["NA", "", "word " * 600]})
    scored = scorer.score(table, sample[1])
    released = ["question_id", "answer", "prediction", "confidence", "p_0", "p_1", "p_3", "flag"]
    assert list(scored) == [*released, "final_score", "scored_by"]
    assert list(scored.flag) == ["", "empty answer", "shortened"] and scored.prediction[1] == ""
    assert (
        scored.loc[0, f"p_{scored.prediction[0]}"]
        == scored.confidence[0]
        == scored.filter(like="p_").loc[0].max()
    )


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "No such file"), ('{"format": 3}', "newer"), ("{", "Expecting")]
)
def test_a_folder_that_is_no_scorer_is_bad_input(tmp_path, content, cause):
    if content:
        (tmp_path / "scorer.json").write_text(content)
    with pytest.raises(tefspan.InputError, match=cause):
        tefspan.Scorer.load(tmp_path)
