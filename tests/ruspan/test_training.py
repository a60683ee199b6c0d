import json
import signal
import socket
import subprocess
import sys

import pandas as pd
import pytest
import tefspan
import torch
from safetensors.torch import load_file
from tefspan.answers import train
from tefspan.answers.rubrics import read_rubrics
from tefspan.engine.loading import load_backbone
from tefspan.ruspan import training
from tefspan.ruspan.layouts import build_prompt
from tefspan.ruspan.network import Network
from tefspan.ruspan.questions import Answer
from tefspan.ruspan.settings import METHODS, ZERO_SHOT, Settings, papers_settings

ANSWERS = [Answer(f"q{i % 10}", f"answer {i % 130}", "0") for i in range(400)]


@pytest.mark.parametrize("method", [method for method in METHODS if method != ZERO_SHOT])
def test_every_trained_method_overfits_16_answers(tiny, method, monkeypatch):
    rubrics = {"questions": {"q": {"question": "?", "levels": {0: "a", 1: "b", 3: "c"}}}}
    said = [letter * 6 for letter in "defghijklmnopqrs"]
    table = pd.DataFrame({"question_id": "q", "answer": said, "score": list("0130310031130103")})
    monkeypatch.setattr(train, "split_off", lambda answers, *_: (answers, answers))
    options = {
        "precision": "float32",
        "epochs": 40,
        "learning_rate": 3e-3,
        "batch_size": 16,
        "group_size": 16,
    }
    scorer = tefspan.train(table, rubrics, model=tiny, method=method, **options)
    assert list(scorer.score(table, rubrics).prediction) == list(table.score)
    if method == "trained_generation":  # transformers' own greedy decoding writes the same level
        backbone, question = scorer._marker.network.backbone, read_rubrics(rubrics)["q"]
        written = [backbone.generate(build_prompt(question, answer, ""), 1) for answer in said]
        assert written == list(table.score)


@pytest.fixture
def files(sample, tmp_path):
    sample[0].to_csv(tmp_path / "answers.csv", index=False)
    (tmp_path / "rubrics.json").write_text(json.dumps(sample[1]))
    return str(tmp_path / "answers.csv"), str(tmp_path / "rubrics.json")


def test_a_killed_run_resumes_to_the_same_weights(tiny, files, monkeypatch):
    options = {"model": tiny, "device": "cpu", "precision": "float32", "batch_size": 6, "epochs": 2}
    program = f"""
import os, signal, tefspan
from tefspan.ruspan import training
training.CHECKPOINT_SECONDS, step, steps = 0, training.Stepper.step, iter(range(9))
training.Stepper.step = lambda *given: os.kill(os.getpid(), signal.SIGKILL) if next(steps) == 4 else step(*given)
tefspan.train(*{files}, **{options})
"""
    expected, step, steps = tefspan.train(*files, **options), training.Stepper.step, []
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == -signal.SIGKILL
    monkeypatch.setattr(training.Stepper, "step", lambda *given: steps.append(None) or step(*given))
    resumed = tefspan.train(*files, **options)
    assert len(steps) == len(expected.info["losses"]) - 4
    torch.testing.assert_close(resumed._marker._weights, expected._marker._weights)


def test_two_processes_reach_the_weights_of_one(tiny, files, tmp_path, monkeypatch):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = str(free.getsockname()[1])
    launch = [
        "accelerate.commands.launch",
        "--multi_gpu",
        "--num_processes",
        "2",
        "--main_process_port",
        port,
    ]
    # Without dropout, which each process draws for itself.
    options = {"model": tiny, "device": "cpu", "precision": "float32", "epochs": 4, "lora_dropout": 0.0}
    (tmp_path / "job.py").write_text(f"""
import tefspan, tefspan.ruspan.network
tefspan.ruspan.network.HEAD_DROPOUT = 0.0
tefspan.train(*{files}, out={str(tmp_path / "two")!r}, **{options})
""")
    subprocess.run([sys.executable, "-m", *launch, tmp_path / "job.py"], check=True)
    monkeypatch.setattr("tefspan.ruspan.network.HEAD_DROPOUT", 0.0)
    one = tefspan.train(*files, method="rim_reindexed", **options)
    two, run = (
        load_file(tmp_path / "two/scorer.safetensors"),
        json.loads((tmp_path / "two/scorer.json").read_text()),
    )
    assert run["training"]["tokens"] < 0.7 * one.info["tokens"]  # the work was shared
    assert (run["training"]["processes"], one.info["processes"]) == (2, 1)
    for chosen in ("development_macro_f1", "temperature"):  # each process judged half of the held-out answers
        assert run["training"][chosen] == pytest.approx(one.info[chosen], rel=1e-2)
    assert run["training"]["losses"] == pytest.approx(one.info["losses"], abs=2e-4)
    # This bias cancels in the softmax, so its gradient is rounding error, which Adam scales up.
    del two["head.linear.bias"]
    torch.testing.assert_close(two, {name: one._marker._weights[name] for name in two}, atol=5e-5, rtol=0)
    assert max(weight.abs().max() for name, weight in two.items() if "lora_B" in name) > 3e-4


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_gradient_checkpointing_reads_each_layer_twice_and_changes_nothing(
    tiny, sample, precision, monkeypatch
):
    from transformers.models.llama.modeling_llama import LlamaMLP

    forward, calls, weights = LlamaMLP.forward, {False: 0, True: 0}, {}

    def counted(self, states):
        calls[saving] += torch.is_grad_enabled()
        return forward(self, states)

    monkeypatch.setattr(LlamaMLP, "forward", counted)
    for saving in calls:
        weights[saving] = tefspan.train(
            *sample, model=tiny, precision=precision, epochs=1, gradient_checkpointing=saving
        )._marker._weights
    assert calls[True] == 2 * calls[False] > 0
    torch.testing.assert_close(weights[True], weights[False])


def test_a_model_cut_to_its_first_layer_is_saved_and_loaded_so(tiny, sample, tmp_path):
    tefspan.train(*sample, model=tiny, layers=1, epochs=1).save(tmp_path)
    assert len(tefspan.Scorer.load(tmp_path)._marker.network.backbone.model.model.layers) == 1
    with pytest.raises(tefspan.InputError, match="first 3 layers"):
        tefspan.train(*sample, model=tiny, layers=3)


def test_the_epoch_with_the_best_development_score_is_kept(tiny, sample, monkeypatch):
    scores, seen = iter([10.0, 50.0, 20.0]), []
    monkeypatch.setattr(
        training,
        "_evaluate",
        lambda network, *_: seen.append(network.snapshot()) or (next(scores), len(seen)),
    )
    scorer = tefspan.train(*sample, model=tiny, epochs=3)
    kept = scorer._marker._weights
    assert scorer.info["temperature"] == scorer.info["best_epoch"] == 2
    assert [all(torch.equal(kept[name], epoch[name]) for name in kept) for epoch in seen] == [
        False,
        True,
        False,
    ]


@pytest.mark.parametrize(
    ("hold_out", "key"), [("answers", lambda a: a), ("questions", lambda a: a.question_id)]
)
def test_nothing_straddles_the_split(hold_out, key):
    kept, held = train.split_off(ANSWERS, hold_out, seed=0)
    assert len(kept) + len(held) == 400 and 30 <= len(held) <= 55
    assert not set(map(key, kept)) & set(map(key, held))


def test_a_step_mixes_questions_and_an_epoch_sees_each_answer_once():
    steps = training.plan_steps(ANSWERS, Settings(), epoch=0)
    assert sorted(i for step in steps for i in step) == list(range(400))
    assert 3 < sum(len({ANSWERS[i].question_id for i in step}) for step in steps) / len(steps) <= 4
    assert steps != training.plan_steps(ANSWERS, Settings(), epoch=1)


def test_without_development_answers_the_last_epoch_stays(tiny):
    questions = read_rubrics({"questions": {"q": {"question": "?", "levels": {0: "a", 1: "b"}}}})
    answers = [Answer("q", "yes", "1"), Answer("q", "no", "0")]
    backbone = load_backbone(tiny, "cpu", "float32", frozen=False)
    network = Network(backbone, "rim", Settings(epochs=1, learning_rate=0.01))
    before = network.snapshot()
    summary = training.fit(network, answers, [], questions)
    assert (summary["best_epoch"], summary["temperature"]) == (1, 1)
    moved = max((weight - before[name]).abs().max() for name, weight in network.snapshot().items())
    assert moved == pytest.approx(0.01, rel=0.01)  # Adam's first step moves a weight by the rate


def test_the_defaults_are_the_papers_whatever_the_models_size():
    cases = [("rim", 135e6), ("rim", 3e9), ("rim", 8e9), ("trained_generation", 8e9)]
    found = [papers_settings(*case) for case in cases]
    assert [(each.epochs, each.learning_rate) for each in found] == [
        (5, 2e-4),
        (5, 2e-4),
        (5, 5e-5),
        (3, 1e-4),
    ]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"method": "rimm"}, "'rim'"),
        ({"method": ZERO_SHOT}, "not trained"),
        ({"epoch": 1}, "'epochs'"),
        ({"epochs": 0}, "1 or more"),
        ({"hold_out": "x"}, "hold-out"),
    ],
)
def test_mistakes_are_refused_before_a_model_loads(sample, options, cause):
    with pytest.raises(tefspan.InputError, match=cause):
        tefspan.train(*sample, model="no/such-model", **options)
