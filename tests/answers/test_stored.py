import json
import shutil

import pandas as pd
import pytest
import tefspan
from tefspan.answers import stored
from tefspan.engine import int8


@pytest.fixture
def saved(sample, tmp_path):
    tefspan.train(*sample, method="words", out=tmp_path / "s")
    return tmp_path / "s"


def test_damaged_weights_and_another_scorers_are_refused(saved, sample, tmp_path):
    tefspan.train(sample[0][:9], sample[1], method="words", out=tmp_path / "other")
    weights = (saved / stored.WEIGHTS).read_bytes()
    for wrong in (weights[:-64] + bytes(64), (tmp_path / "other" / stored.WEIGHTS).read_bytes()):
        (saved / stored.WEIGHTS).write_bytes(wrong)
        with pytest.raises(tefspan.InputError, match="fails its checksum"):
            tefspan.Scorer.load(saved)


@pytest.mark.parametrize("change", [{"seen": [[1]]}, {"method": []}, {"questions": {"q": 3}}, {"format": []}])
def test_a_damaged_description_is_refused(saved, change):
    path = saved / stored.DESCRIPTION
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(tefspan.InputError, match="cannot read a scorer"):
        tefspan.Scorer.load(saved)


def test_a_scorer_that_is_replaced_is_kept_beside_the_new_one(saved, sample, caplog):
    tefspan.train(sample[0][:9], sample[1], method="words", out=saved)
    counts = [tefspan.Scorer.load(each).info["training_answers"] for each in (saved, f"{saved}.old-1")]
    assert counts == [9, 18] and "s.old-1" in caplog.text


def test_the_folder_is_checked_first_and_the_checkpoint_stays_until_the_scorer_is_saved(
    tiny, sample, tmp_path, monkeypatch
):
    (tmp_path / "file").touch()
    with pytest.raises(tefspan.InputError, match="file"):
        tefspan.train(*sample, model="no/such-model", out=tmp_path / "file" / "s")
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(stored, "write", lambda *_: (_ for _ in ()).throw(OSError("No space left")))
        tefspan.train(*sample, model=tiny, epochs=1, out=tmp_path / "s")
    assert len(list(tmp_path.glob("cache/training/*.pt"))) == 1
    tefspan.train(*sample, model=tiny, epochs=1, out=tmp_path / "s")
    assert not list(tmp_path.glob("cache/training/*.pt"))


@pytest.mark.skipif(not int8.can_run(), reason="needs oneDNN's 8-bit products")
def test_new_adapters_may_score_in_int8_and_released_ones_never_do(tiny, sample, tmp_path, root, monkeypatch):
    expected = tefspan.train(*sample, model=tiny, epochs=1, precision="float32", out=tmp_path / "s").score(
        *sample
    )
    rounded = tefspan.Scorer.load(tmp_path / "s", precision="int8").score(*sample)
    assert 0 < (rounded.p_0 - expected.p_0).abs().max() < 0.05
    monkeypatch.chdir(root / "tests" / "formats")
    with pytest.warns(UserWarning, match="Using float32"):
        assert tefspan.Scorer.load("scorer-1-rubric_first", precision="int8").info["precision"] == "float32"


def test_a_released_scorer_can_be_saved_again(root, tmp_path, monkeypatch):
    shutil.copytree(root / "tests" / "formats", tmp_path / "formats")
    monkeypatch.chdir(tmp_path / "formats")
    tefspan.Scorer.load("scorer-1-rubric_first").save("again")
    expected = pd.read_csv("scorer-1-rubric_first/scores.csv")
    scored = tefspan.Scorer.load("again").score(expected[["question_id", "answer"]], "rubrics.yaml")
    assert list(scored.p_2) == pytest.approx(list(expected.p_2), abs=1e-5)


def test_a_scorer_whose_pinned_model_cannot_be_had_stops(root, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    shutil.copytree(root / "tests" / "formats" / "scorer-2-frozen", tmp_path / "s")
    path = tmp_path / "s" / stored.DESCRIPTION
    pinned = {"model": "HuggingFaceTB/SmolLM2-135M-Instruct", "revision": "0" * 40}
    path.write_text(json.dumps(json.loads(path.read_text()) | pinned))
    with pytest.raises(tefspan.InputError, match="Cannot load the model"):
        tefspan.Scorer.load(tmp_path / "s")
