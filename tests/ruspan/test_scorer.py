import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import tefspan
import torch
from tefspan.engine.loading import load_backbone
from tefspan.engine.segments import Pack
from tefspan.ruspan.methods import METHODS
from tefspan.ruspan.rubrics import Answer, Question
from tefspan.ruspan.scorer import Network
from tefspan.ruspan.settings import SMALL_BACKBONE
from tefspan.ruspan.training import backward

LEVELS = {"0": "No cause.", "1": "Names heat and nothing else.", "3": "Turns to gas."}
QUESTIONS = {"a": Question("Why dry?", LEVELS, "Vapour."), "b": Question("Prime?", {"0": "Yes.", "1": "No."})}
ANSWERS = [Answer("a", "It boils."), Answer("a", "It turns into vapour in the sun."), Answer("b", "No")]


def network(model, method, load_in_4bit=False):
    torch.manual_seed(0)
    made = Network(load_backbone(model, "cpu", "float32", load_in_4bit, frozen=False), method, SMALL_BACKBONE)
    for name, weight in made.weights.items():
        if "lora_B" in name:  # they start at zero, which would hide the other adapters' gradients
            torch.nn.init.normal_(weight, std=0.005)
    return made


@torch.no_grad()
def logits(made, levels):
    question = Question("Why dry?", {key: LEVELS[key] for key in levels})
    [[row]] = made.logits(made.serialise(ANSWERS[:1], {"a": question}))
    return dict(zip(levels, row.tolist(), strict=True))


@pytest.mark.parametrize("method", ["ruspan_condiff", "rim", "rim_reindexed", "rubric_first"])
def test_packed_equals_plain_in_outputs_and_gradients(any_model, method):
    made, found = network(any_model, method), {}
    items = made.serialise(ANSWERS, QUESTIONS)
    for plain in (False, True):
        with torch.no_grad():
            outputs = torch.cat([row for rows in made.logits(items, plain) for row in rows])
        backward(made, items, [0, 2, 1], plain)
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
        merged = torch.cat([row for rows in made.logits(items) for row in rows])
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
    expected, found = scorer.score(answers, rubrics).filter(like="p_"), pd.read_csv(tmp_path / "out.csv")
    np.testing.assert_allclose(found[expected.columns], expected, atol=1e-6)


@pytest.mark.parametrize("load_in_4bit", [False, True])
@pytest.mark.parametrize("method", METHODS)
def test_every_method_trains_saves_and_loads(tiny, sample, tmp_path, method, load_in_4bit):
    scorer = tefspan.train(sample[0].head(6), sample[1], model=tiny, method=method, load_in_4bit=load_in_4bit)
    scorer.save(tmp_path)
    pd.testing.assert_frame_equal(tefspan.Scorer.load(tmp_path).score(*sample), scorer.score(*sample))


def test_the_output_keeps_rows_and_level_keys(tiny, sample):
    scorer = tefspan.train(*sample, model=tiny)
    table = pd.DataFrame({"question_id": ["survey", "prime", "survey"], "answer": ["NA", "", "word " * 600]})
    scored = scorer.score(table, sample[1])
    assert list(scored) == ["question_id", "answer", "prediction", "confidence", "p_0", "p_1", "p_3", "flag"]
    assert list(scored.flag) == ["", "empty answer", "shortened"] and scored.prediction[1] == ""
    assert (
        scored.loc[0, f"p_{scored.prediction[0]}"]
        == scored.confidence[0]
        == scored.filter(like="p_").loc[0].max()
    )


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "No such file"), ('{"format": 2}', "newer"), ("{", "Expecting")]
)
def test_a_folder_that_is_no_scorer_is_bad_input(tmp_path, content, cause):
    if content:
        (tmp_path / "scorer.json").write_text(content)
    with pytest.raises(tefspan.InputError, match=cause):
        tefspan.Scorer.load(tmp_path)
