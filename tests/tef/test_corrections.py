import numpy as np
import pandas as pd
import pytest
import tefspan
from scipy.special import softmax
from tefspan.engine import labels
from tefspan.posts.sentence_rules import Judgments
from tefspan.statistics import ece
from tefspan.tef.corrections import fit
from tefspan.tef.fusion import RULES, scores_of

pytestmark = pytest.mark.filterwarnings("ignore:The answers")


def leaning_posts(count, k, seed=0):
    rng = np.random.default_rng(seed)
    gold, lean = rng.integers(k, size=count), 1.5 * np.eye(k)[0]
    noise = [rng.normal(size=(rng.integers(3, 9), k)) for _ in gold]
    return [softmax(np.eye(k)[g] + lean + x, axis=1) for g, x in zip(gold, noise, strict=True)], gold


@pytest.mark.parametrize("rule", RULES)
def test_scoring_many_posts_at_once_agrees_with_fusing_each(rule):
    posts, _ = leaning_posts(20, 3)
    together = scores_of(np.vstack(posts), np.cumsum([0, *map(len, posts)])[:-1], rule)
    np.testing.assert_allclose(together, [tefspan.fuse(p, rule).scores for p in posts])


@pytest.mark.parametrize("k", [2, 3])
@pytest.mark.parametrize("rule", RULES)
def test_a_fit_finds_a_planted_lean_and_calibrates(rule, k):
    posts, gold = leaning_posts(600, k)
    fitted = fit(posts[:100], gold[:100], rule)
    fused = [fitted(p) for p in posts[100:]]
    right = np.array([f.label for f in fused]) == gold[100:]
    assert np.log(fitted.lean[0] / fitted.lean[1]) == pytest.approx(1.5, abs=0.5)
    assert right.mean() > 0.75 and ece([f.confidence for f in fused], right) < 0.1


@pytest.mark.parametrize("k", [2, 3])
@pytest.mark.parametrize("sureness", [1, 4, 8])
def test_thirty_labels_mend_the_lean_of_a_judge_however_sure_it_is(sureness, k):
    posts, gold = leaning_posts(400, k)
    posts = [softmax(sureness * np.log(p), axis=1) for p in posts]
    fitted = fit(posts[:30], gold[:30])
    right = np.array([fitted(p).label for p in posts[30:]]) == gold[30:]
    assert right.mean() > 0.8


@pytest.mark.parametrize("sureness", [8, 16])
def test_a_threshold_on_ten_labels_does_not_leave_a_sure_judge_too_sure(sureness):
    rng = np.random.default_rng(0)
    gold = np.arange(300) % 2
    gaps = []
    for _ in range(20):
        # Twenty sentences of a post share its error, so their sum is far surer than it is right.
        of_posts = np.eye(2)[gold] + rng.normal(size=(300, 2))
        rows = softmax(sureness * of_posts.repeat(20, axis=0) / 4, axis=1)
        judgments = Judgments(rows, 20 * np.arange(300), "tef")
        found, p, _ = judgments.decide("threshold", dict(enumerate(gold[:10])), list(map(str, range(300))))
        gaps.append(p.max(axis=1)[10:].mean() - (found == gold)[10:].mean())
    assert abs(np.mean(gaps)) < 0.06


def test_both_orders_cancel_a_lean_to_the_first_choice(tiny, codebook, monkeypatch):
    def first_choice(backbone, prompts, answers, progress):
        odds = [
            9 * (0.5 if p.request.index("(favour)") < p.request.index("(against)") else 2) for p in prompts
        ]
        return np.array([[x / (1 + x), 1 / (1 + x)] for x in odds])

    monkeypatch.setattr(labels, "label_probabilities", first_choice)
    posts = pd.DataFrame({"text": ["No.", ""]})
    assert tefspan.measure(posts, codebook, tiny, correction="none").documents.prediction[0] == "favour"
    both = tefspan.measure(posts, codebook, tiny, correction="orders")
    assert list(both.documents.prediction) == ["against", ""]
    assert both.sentences.p_against[0] == pytest.approx(2 / 3)


def test_labels_fit_the_lean_and_no_post_is_fitted_on_its_own_label(tiny, codebook, monkeypatch):
    def judged(backbone, prompts, answers, progress):
        p = [0.9 if "Yes" in x.request else 0.6 if "Meh" in x.request else 0.5 for x in prompts]
        return np.array([[x, 1 - x] for x in p])

    monkeypatch.setattr(labels, "label_probabilities", judged)
    posts = pd.DataFrame(
        {
            "text": [f"{word}, on point {i} too. " * 9 for i, word in enumerate(["Yes", "Meh"] * 16)],
            "Label": ["Favour", "against"] * 15 + ["", ""],
        }
    )
    before = tefspan.measure(posts, codebook, tiny, correction="labels").documents
    assert list(before.prediction) == ["favour", "against"] * 16
    posts.loc[0, "Label"] = "against"
    after = tefspan.measure(posts, codebook, tiny, correction="labels").documents
    assert after.confidence[0] == before.confidence[0] and after.confidence[30] != before.confidence[30]


@pytest.mark.parametrize(
    ("label", "cause"), [("favor", "row 0: unknown label 'favor'"), ("favour", "needs 10 posts")]
)
def test_bad_labels_are_refused_before_a_model_loads(codebook, label, cause):
    with pytest.raises(tefspan.InputError, match=cause):
        tefspan.measure(
            pd.DataFrame({"text": ["Yes."], "label": label}), codebook, "no/model", correction="labels"
        )
