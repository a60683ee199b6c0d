import pandas as pd
import pytest
import tefspan
import torch
from tefspan.ruspan import training
from tefspan.ruspan.rubrics import Answer
from tefspan.ruspan.settings import Settings

ANSWERS = [Answer(f"q{i % 10}", f"answer {i % 130}", "0") for i in range(400)]


@pytest.mark.parametrize("method", ["ruspan_condiff", "rim_reindexed", "rubric_first"])
def test_training_fits_a_few_answers(tiny, method):
    rubrics = {"questions": {"q": {"question": "?", "levels": {0: "a", 1: "b"}}}}
    table = pd.DataFrame(
        {"question_id": "q", "answer": [c * n for c in "xy" for n in range(3, 8)], "score": [0] * 5 + [1] * 5}
    )
    scorer = tefspan.train(
        table, rubrics, model=tiny, method=method, precision="float32", epochs=40, learning_rate=3e-3
    )
    assert list(scorer.score(table, rubrics).prediction) == ["0"] * 5 + ["1"] * 5


def test_a_stopped_run_resumes_to_the_same_weights(tiny, sample, monkeypatch):
    options = {
        "model": tiny,
        "device": "cpu",
        "precision": "float32",
        "epochs": 2,
        "batch_size": 6,
        "lora_dropout": 0.1,
    }
    expected, backward, steps = tefspan.train(*sample, **options), training.backward, []

    def stop_once(*arguments):
        steps.append(None)
        if len(steps) == 5:
            raise KeyboardInterrupt
        return backward(*arguments)

    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(training, "backward", stop_once)
    with pytest.raises(KeyboardInterrupt):
        tefspan.train(*sample, **options)
    resumed = tefspan.train(*sample, **options)
    assert len(steps) == len(expected._training["losses"]) + 1
    torch.testing.assert_close(resumed._weights, expected._weights)


def test_the_epoch_with_the_best_development_score_is_kept(tiny, sample, monkeypatch):
    scores, seen = iter([10.0, 50.0, 20.0]), []
    monkeypatch.setattr(
        training, "_evaluate", lambda network, *_: seen.append(network.snapshot()) or next(scores)
    )
    kept = tefspan.train(*sample, model=tiny, epochs=3)._weights
    assert [all(torch.equal(kept[name], epoch[name]) for name in kept) for epoch in seen] == [
        False,
        True,
        False,
    ]


@pytest.mark.parametrize(
    ("hold_out", "key"), [("answers", lambda a: a), ("questions", lambda a: a.question_id)]
)
def test_nothing_straddles_the_split(hold_out, key):
    kept, held = training.split_off(ANSWERS, hold_out, seed=0)
    assert len(kept) + len(held) == 400 and 30 <= len(held) <= 55
    assert not set(map(key, kept)) & set(map(key, held))


def test_a_step_mixes_questions_and_an_epoch_sees_each_answer_once():
    steps = training.plan_steps(ANSWERS, Settings(), epoch=0)
    assert sorted(i for step in steps for i in step) == list(range(400))
    assert 3 < sum(len({ANSWERS[i].question_id for i in step}) for step in steps) / len(steps) <= 4
    assert steps != training.plan_steps(ANSWERS, Settings(), epoch=1)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"method": "rimm"}, "'rim'"),
        ({"epoch": 1}, "'epochs'"),
        ({"epochs": 0}, "1 or more"),
        ({"hold_out": "x"}, "hold-out"),
    ],
)
def test_mistakes_are_refused_before_a_model_loads(sample, options, cause):
    with pytest.raises(tefspan.InputError, match=cause):
        tefspan.train(*sample, model="no/such-model", **options)
