import numpy as np
import pytest
import tefspan
import torch
from tefspan.book.data.posts import load_posts

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs an NVIDIA card")


@pytest.mark.filterwarnings("ignore:The answers")
@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-4), (None, 0.08)])
def test_a_card_agrees_with_the_cpu(any_model, codebook, monkeypatch, tmp_path, precision, tolerance):
    posts = load_posts("sample_en")[0].head(4)
    on_card = tefspan.measure(posts, codebook, any_model, device="cuda", precision=precision)
    monkeypatch.setenv("TEFSPAN_CACHE", str(tmp_path / "another"))
    on_cpu = tefspan.measure(posts, codebook, any_model, device="cpu", precision="float32")
    np.testing.assert_allclose(on_card.sentences.p_favour, on_cpu.sentences.p_favour, atol=tolerance)


@pytest.mark.parametrize("load_in_4bit", [False, True])
def test_training_on_a_card_learns_and_reloads(tiny, sample, tmp_path, load_in_4bit):
    scorer = tefspan.train(*sample, model=tiny, device="cuda", load_in_4bit=load_in_4bit, epochs=20)
    assert scorer.info["losses"][-1] < scorer.info["losses"][0]
    scorer.save(tmp_path / "scorer")
    again = tefspan.Scorer.load(tmp_path / "scorer", device="cuda")
    np.testing.assert_allclose(again.score(*sample).confidence, scorer.score(*sample).confidence, atol=1e-3)
