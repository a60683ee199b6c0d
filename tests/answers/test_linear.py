"""The scorers without a gradient step, and the choice among all of them."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import tefspan
from tefspan.answers import contest, frozen
from tefspan.answers.rubrics import read_answers, read_rubrics
from tefspan.answers.train import assign_folds
from tefspan.engine import int8
from tefspan.engine.loading import load_backbone
from tefspan.ruspan.questions import Answer

WORDS = {"0": "zebra", "1": "quartz", "2": "mango", "3": "violin"}
SCALES = {"two": "03", "three": "013", "four": "0123"}
RUBRICS = {
    "questions": {key: {"question": key, "levels": dict.fromkeys(s, "So.")} for key, s in SCALES.items()}
}


def marked(count, keys=SCALES, seed=0):
    """Answers whose level shows in one word."""
    rng = np.random.default_rng(seed)
    rows = []
    for key in keys:
        for level in rng.choice(list(SCALES[key]), count):
            rows.append((key, f"{rng.integers(10**6)} {WORDS[level]} {rng.integers(10**6)}", str(level)))
    return pd.DataFrame(rows, columns=["question_id", "answer", "score"])


def test_words_learns_questions_of_different_scales_with_no_solution():
    scorer = tefspan.train(marked(40), RUBRICS, method="words")
    scored = scorer.score(marked(10, seed=1), RUBRICS)
    assert list(scored.prediction) == list(scored.score)
    assert scorer.validation().loc["all questions", ["answers", "exact"]].tolist() == [120, 1]


def test_a_new_question_and_a_level_that_was_never_seen_are_scored():
    training = marked(40, ["two", "three"]).query("score != '1'")
    scorer = tefspan.train(training, RUBRICS, method="words")
    with pytest.warns(UserWarning, match="not trained on four, so the validation does not cover"):
        scored = scorer.score(marked(20, seed=1), RUBRICS)
    ends = scored[scored.score.isin(["0", "3"])]
    assert list(ends.prediction) == list(ends.score)
    assert (scored[scored.question_id == "three"].p_1 > 0).all()


def test_the_validation_finds_nothing_in_random_marks_even_when_answers_repeat():
    table = marked(400, ["two"])
    table["score"] = np.random.default_rng(1).permutation(table.score)
    scorer = tefspan.train(pd.concat([table, table]), RUBRICS, method="words")
    assert scorer.validation().exact["all questions"] < 0.58
    assert scorer.score(table, RUBRICS).confidence.mean() < 0.6


def test_whole_questions_stay_in_one_fold():
    answers = [Answer(f"q{i % 7}", f"a{i}", "0") for i in range(70)]
    folds = pd.Series(assign_folds(answers, "questions", 5, 0))
    assert folds.nunique() == 5 and (folds.groupby(np.arange(70) % 7).nunique() == 1).all()


def test_packed_states_equal_plain_ones_and_come_from_three_layers(model_of, sample):
    backbone = load_backbone(model_of("llama", num_hidden_layers=12), "cpu", "float32", depth=frozen.DEPTH)
    questions = read_rubrics(sample[1])
    answers = read_answers(sample[0], questions)[1]
    packed, plain = (
        frozen.read_states(backbone, answers, questions, plain=flag)[0] for flag in (False, True)
    )
    np.testing.assert_allclose(packed, plain, atol=0.02, rtol=0.01)
    assert len(backbone.model.model.layers) == 8 and len(np.unique(packed[0].reshape(6, 64), axis=0)) == 6


@pytest.mark.parametrize("method", ["words", "frozen", "auto"])
def test_a_saved_scorer_gives_the_same_scores_and_holds_no_text(tiny, tmp_path, method):
    scorer = tefspan.train(marked(15), RUBRICS, method=method, model=tiny, out=tmp_path / "s")
    expected = scorer.score(marked(5, seed=1), RUBRICS)
    shutil.rmtree(tmp_path / "cache", ignore_errors=True)
    loaded = tefspan.Scorer.load(tmp_path / "s")
    pd.testing.assert_frame_equal(loaded.score(marked(5, seed=1), RUBRICS), expected, atol=1e-3)
    assert loaded.info == scorer.info | {"model": loaded.info["model"], "revision": None}  # a folder has none
    assert loaded.validation().equals(scorer.validation())
    assert not any(b"zebr" in path.read_bytes() for path in (tmp_path / "s").iterdir())


def test_auto_keeps_the_candidate_with_the_lowest_loss_and_tries_adapters_on_a_card(tiny, monkeypatch):
    monkeypatch.setattr(contest.Contest, "_has_card", lambda self: True)
    info = tefspan.train(marked(12), RUBRICS, method="auto", model=tiny, folds=2, epochs=1).info
    losses = {row["candidate"]: row["log loss"] for row in info["comparison"]}
    assert list(losses) == ["words", "frozen", "frozen with words", "ruspan_condiff"]
    assert (
        f"{min(losses, key=losses.get)} had the lowest" in info["why"] and info["method"] != "ruspan_condiff"
    )
    monkeypatch.setattr(contest.AdapterCandidate, "loss", 0.0)
    scorer = tefspan.train(marked(12), RUBRICS, method="auto", model=tiny, folds=2, epochs=1)
    assert scorer.info["method"] == "ruspan_condiff" and scorer.validation().answers.iloc[0] == 36


def test_auto_goes_on_with_the_words_where_the_model_cannot_be_had(tmp_path, monkeypatch):
    monkeypatch.setattr(frozen, "DEFAULT_MODEL", str(tmp_path))
    with pytest.warns(UserWarning, match="words alone"):
        assert tefspan.train(marked(10), RUBRICS).info["method"] == "words"


@pytest.mark.parametrize("given", [{"model": "tiny-random"}, {"epochs": 1}, {"load_in_4bit": True}])
def test_a_program_that_made_a_choice_gets_rubric_first(tiny, monkeypatch, given):
    monkeypatch.setattr("tefspan.answers.adapter_scorer.model_to_train", lambda device: tiny)
    assert tefspan.train(marked(2), RUBRICS, **given).info["method"] == "rubric_first"


@pytest.mark.skipif(not int8.can_run(), reason="needs oneDNN's 8-bit products")
def test_an_int8_scorer_falls_back_to_float32_with_little_drift(real, sample, tmp_path, monkeypatch):
    options = {"method": "frozen", "model": real.name, "precision": "int8", "out": tmp_path}
    expected = tefspan.train(*sample, **options).score(*sample).filter(like="p_")
    monkeypatch.setattr(int8, "can_run", lambda: False)
    with pytest.warns(UserWarning, match="Using float32"):
        found = tefspan.Scorer.load(tmp_path).score(*sample).filter(like="p_")
    assert 0 < (found - expected).abs().max(axis=None) < 0.05


def test_words_needs_no_torch(tmp_path):
    marked(10).to_csv(tmp_path / "a.csv", index=False)
    (tmp_path / "r.json").write_text(json.dumps(RUBRICS))
    program = "import sys, tefspan; tefspan.train('a.csv', 'r.json', method='words'); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=False).returncode == 0
