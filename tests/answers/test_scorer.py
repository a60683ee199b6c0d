import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import tefspan
from tefspan.answers.reading import read_roll
from tefspan.engine.backbone import Backbone
from tefspan.ruspan.settings import METHODS, ZERO_SHOT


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
    scorer = tefspan.train(*sample, model=tiny, precision="float32", epochs=1)
    network, forward, passes = scorer._marker.network, Backbone._forward, []
    expected = [
        p.max() for p, _ in network.probabilities(read_roll(*sample).answers, read_roll(*sample).questions)
    ]
    scorer._marker.description.training["temperature"] = 1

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
    scorer, found = tefspan.train(*sample, model=tiny, epochs=1), {}
    for temperature in (1, 2):
        scorer._marker.description.training["temperature"] = temperature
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
    scorer = tefspan.train(*sample, model=tiny, epochs=1)
    table = pd.DataFrame({"question_id": ["survey", "prime", "survey"], "answer": ["NA", "", "word " * 600]})
    scored = scorer.score(table, sample[1])
    released = ["question_id", "answer", "prediction", "confidence", "p_0", "p_1", "p_3", "flag"]
    assert list(scored) == [*released, "final_score", "scored_by"]
    assert (
        list(scored.flag) == ["for a person to score", "empty answer", "shortened"]
        and scored.prediction[1] == ""
    )
    assert (
        scored.loc[0, f"p_{scored.prediction[0]}"]
        == scored.confidence[0]
        == scored.filter(like="p_").loc[0].max()
    )


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "No such file"), ('{"format": 99}', "newer"), ("{", "Expecting")]
)
def test_a_folder_that_is_no_scorer_is_bad_input(tmp_path, content, cause):
    if content:
        (tmp_path / "scorer.json").write_text(content)
    with pytest.raises(tefspan.InputError, match=cause):
        tefspan.Scorer.load(tmp_path)
