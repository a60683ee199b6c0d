"""The scorers without a gradient step, and the choice among all of them."""

import json
import re
import shutil
import subprocess
import sys
import weakref

import numpy as np
import pandas as pd
import pytest
import tefspan
from tefspan.answers import adapter_scorer, frozen, train
from tefspan.answers.reading import read_roll
from tefspan.engine import int8
from tefspan.engine.loading import load_backbone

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
    with pytest.warns(UserWarning, match="answers to four go to you"):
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


def test_packed_states_equal_plain_ones_and_come_from_three_layers(model_of, sample):
    backbone = load_backbone(model_of("llama", num_hidden_layers=12), "cpu", "float32", depth=frozen.DEPTH)
    roll = read_roll(*sample)
    answers, questions = roll.answers, roll.questions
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


def test_auto_goes_on_with_the_words_where_the_model_cannot_be_had(tmp_path, monkeypatch):
    monkeypatch.setattr(frozen, "DEFAULT_MODEL", str(tmp_path))
    with pytest.warns(UserWarning, match="words alone"):
        assert tefspan.train(marked(10), RUBRICS).info["method"] == "words"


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


def test_holding_out_questions_finds_nothing_in_words_that_only_one_question_has():
    table = marked(60, ["two", "three"]).query("score != '1'")
    table = table.assign(
        answer=table.answer.where(table.question_id == "two", table.score.map({"0": "xx", "3": "ww"}))
    )
    exact = {
        way: tefspan.train(table, RUBRICS, method="words", hold_out=way, folds=2).validation().exact["two"]
        for way in ("answers", "questions")
    }
    assert exact["answers"] == 1 and exact["questions"] < 0.7


@pytest.mark.parametrize(
    ("given", "methods"),
    [
        ({"seed": 0}, ("words", "frozen")),
        ({"load_in_4bit": True}, ("words", "frozen")),
        ({"epochs": 1}, ("rim_reindexed",)),
    ],
)
def test_only_a_setting_of_the_adapters_changes_the_method(tiny, given, methods):
    assert tefspan.train(marked(3), RUBRICS, model=tiny, **given).info["method"] in methods


def test_on_a_card_auto_tries_adapters_once_and_only_with_enough_marks(tiny, monkeypatch):
    runs, train_network = [], adapter_scorer.train_network
    alive = weakref.WeakSet()

    def spied(training, development, questions, method, settings, *options):
        runs.append((set(training), set(development), settings))
        assert not alive  # a card may have no room for the trial's model beside the refit's
        network, run = train_network(
            training, development, questions, method, {"epochs": 2} | settings, *options
        )
        alive.add(network.backbone.model)
        return network, run

    monkeypatch.setattr(adapter_scorer, "train_network", spied)
    monkeypatch.setattr(train._Contest, "_has_card", lambda self: True)
    monkeypatch.setattr(train, "MARKS_FOR_ADAPTERS", 36)
    assert len(tefspan.train(marked(11), RUBRICS, model=tiny).info["comparison"]) == 3 and not runs

    info = tefspan.train(marked(12), RUBRICS, model=tiny).info
    *linear, trial = info["comparison"]
    assert f"{min(linear, key=lambda row: row['log loss'])['candidate']} had the lowest" in info["why"]
    [(training, development, _)] = runs
    assert trial["candidate"] == "rim_reindexed" != info["method"]
    assert len(training | development) + trial["answers"] == 36

    losses = iter([3, 2, 1, *[1] * 4, 0, 0])  # the choice, its table, the rival, the adapters, their row
    monkeypatch.setattr(train._Contest, "_loss", lambda *_: next(losses))
    scorer = tefspan.train(marked(12), RUBRICS, model=tiny)
    training, development, settings = runs[-1]
    assert len(runs) == 3 and len(training) == 36 and not development and settings["epochs"] in (1, 2)
    assert (
        scorer.info["method"] == "rim_reindexed" and scorer.validation().answers.iloc[0] == trial["answers"]
    )


def test_one_scorer_has_one_qwk(tmp_path, caplog):
    table = marked(30)
    table.loc[::3, "answer"] = [f"hmm {i}" for i in range(30)]
    with caplog.at_level("INFO", "tefspan"):
        scorer = tefspan.train(table, RUBRICS, method="words")
        scorer.score(table, RUBRICS, report=tmp_path / "r.html")
    qwk = f"{scorer.validation().QWK.iloc[0]:.2f}"
    said = [line.split()[5] for line in caplog.text.splitlines() if line.startswith("all questions")]
    assert said == [qwk, qwk] and f"{scorer.info['comparison'][0]['QWK']:.2f}" == qwk
    assert re.search(rf"all questions</th>(<td>[^<]*</td>){{3}}<td>{qwk}<", (tmp_path / "r.html").read_text())


def test_in_the_recorded_runs_the_scores_that_stand_are_safe(root):
    standing = {}
    for path in (root / "book" / "results" / "default_scorer").glob("*.json"):
        run = json.loads(path.read_text())
        items = pd.DataFrame(run["items"]).set_index("seed")
        stands = items.auto_stands
        wrong = (items.auto != items.gold)[stands].groupby("seed").mean()
        denied = (stands & (items.auto == "0"))[items.gold != "0"]
        assert (wrong.empty or wrong.mean() <= 0.15) and denied.mean() <= 0.05, path.name
        if run["parameters"]["hold_out"] == "answers":
            standing[run["parameters"]["dataset"], run["summary"]["marks"]] = stands.mean()
    table = (
        pd.Series(standing).unstack().loc[["beetle", "scientsbank", "istudio", "asap_sas"], [150, 300, 1000]]
    )
    assert table.notna().all(axis=None) and table[1000].mean() >= 0.25
    assert min(share for (_, marks), share in standing.items() if marks > 1000) > 0.5
