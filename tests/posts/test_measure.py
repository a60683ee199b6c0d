import numpy as np
import pandas as pd
import pytest
import tefspan
from tefspan.engine import labels
from tefspan.tef.fusion import RULES

pytestmark = pytest.mark.filterwarnings("ignore:The answers")
POSTS = pd.DataFrame(
    {"id": ["007", "b", "c"], "Text": ["It rained. I am for it.", " ", "I am against it. Truly."]}
)


@pytest.fixture
def judge_by(monkeypatch):
    """Stand in for the model with a function of the prompt's last line."""

    def install(rule):
        def probabilities(backbone, prompts, answers, progress):
            return np.array([rule(prompt.request.splitlines()[-1]) for prompt in prompts]).reshape(
                -1, len(answers)
            )

        monkeypatch.setattr(labels, "label_probabilities", probabilities)

    return install


@pytest.mark.parametrize("rule", RULES)
def test_every_row_comes_out_in_order_with_its_sentences_fused(tiny, codebook, rule):
    result = tefspan.measure(POSTS, codebook, tiny, rule, correction="none")
    documents = result.documents
    released = ["id", "Text", "dimension", "prediction", "confidence", "evidence", "flag"]
    assert list(documents) == [*released, "p_favour", "p_against"]
    assert (list(documents.id), list(documents.flag)) == (["007", "b", "c"], ["", "empty text", ""])
    for post, part in result.sentences.groupby("post"):
        fused = tefspan.fuse(part[["p_favour", "p_against"]], rule)
        assert documents.prediction[post] == ["favour", "against"][fused.label]
        assert documents.confidence[post] == pytest.approx(fused.confidence)
        assert documents.loc[post, f"p_{documents.prediction[post]}"] == documents.confidence[post]
        assert all(sentence in prompt for sentence, prompt in zip(part.sentence, part.prompt, strict=True))


def test_direct_asks_once_about_the_whole_post(tiny, codebook):
    result = tefspan.measure(POSTS, codebook, tiny, "direct", correction="none")
    assert list(result.sentences.sentence) == [POSTS.Text[0], POSTS.Text[2]]
    assert result.documents.confidence[0] == pytest.approx(
        result.sentences.loc[0, ["p_favour", "p_against"]].max()
    )


def test_the_correction_rescues_a_leaning_model(tiny, codebook, judge_by):
    judge_by(
        lambda text: (
            [0.5, 0.5]
            if "against" in text or "opposes" in text
            else [0.99, 0.01]
            if "supports" in text
            else [0.9, 0.1]
        )
    )
    assert tefspan.measure(POSTS, codebook, tiny, correction="none").documents.prediction[2] == "favour"
    corrected = tefspan.measure(POSTS, codebook, tiny, correction="descriptions").documents
    assert (corrected.prediction[2], corrected.evidence[2]) == ("against", "I am against it.")


def test_neutral_sentences_give_no_evidence(tiny, codebook, judge_by):
    codebook["dimensions"]["stance"]["neutral"] = "It takes no side."
    judge_by(lambda text: [0.2, 0.5, 0.3] if "against" in text else [0.39, 0.001, 0.609])
    assert list(tefspan.measure(POSTS, codebook, tiny, correction="none").documents.prediction) == [
        "not_addressed",
        "",
        "against",
    ]


def test_one_label_for_nearly_everything_warns(tiny, codebook, judge_by):
    judge_by(lambda text: [0.9, 0.1])
    with pytest.warns(UserWarning, match="100% of the posts came out 'favour'"):
        tefspan.measure(
            pd.DataFrame({"text": [f"Post {i}." for i in range(20)]}), codebook, tiny, correction="none"
        )


def test_a_placeholder_is_filled_once_from_the_row(tiny, codebook):
    codebook["dimensions"]["stance"]["question"] = "Support {topic}?"
    posts = pd.DataFrame({"text": ["Yes {topic}.", "No."], "topic": ["{text}", "tax"]})
    first, second = tefspan.measure(posts, codebook, tiny, "tef").sentences.prompt
    assert "Support {text}?" in first and "Yes {topic}." in first and "Support tax?" in second


@pytest.mark.parametrize("rule", ["tef", "branches"])
def test_mind_asks_each_post_in_its_own_language(rule):
    posts = pd.DataFrame({"text": ["Open it.", "应当开放。"]})
    sentences = tefspan.measure(posts, "mind", "tiny-random", rule).sentences
    assert list(sentences.prompt.str.contains("文本")) == [False] * 6 + [True] * 6


def test_an_overlong_text_is_flagged_and_not_guessed(tiny, codebook):
    row = tefspan.measure(pd.DataFrame({"text": ["word " * 1000]}), codebook, tiny, "direct").documents.iloc[
        0
    ]
    assert row.prediction == "" and row.flag.startswith("too long")


def test_an_input_column_is_never_overwritten(tiny, codebook):
    documents = tefspan.measure(POSTS.assign(prediction="mine"), codebook, tiny).documents
    assert set(documents.input_prediction) == {"mine"}


def test_mistakes_are_refused_before_a_model_loads(codebook):
    with pytest.raises(tefspan.InputError, match="row 1: the id 'a' is already in row 0"):
        tefspan.measure(POSTS.assign(id="a"), codebook, "no/such-model")
    codebook["dimensions"]["stance"]["question"] = "Support {topic}?"
    with pytest.raises(tefspan.InputError, match="topic"):
        tefspan.measure(POSTS, codebook, "no/such-model")


def test_a_4_bit_model_measures(any_model, codebook):
    exact, small = (
        tefspan.measure(
            POSTS[:1], codebook, any_model, device="cpu", precision="float32", load_in_4bit=flag
        ).sentences
        for flag in (False, True)
    )
    assert 0 < abs(exact.p_favour - small.p_favour).max() < 0.5
