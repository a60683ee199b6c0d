"""The sentence rules and their corrections, with a stand-in model that reads each sentence's log-odds off its text."""

import re

import numpy as np
import pandas as pd
import pytest
import tefspan
from scipy.special import expit
from tefspan.engine import labels
from tefspan.tef.corrections import midpoint


@pytest.fixture
def model_that(monkeypatch):
    """Stand in for the model with a function from a text to the log-odds of `favour`."""

    def install(log_odds):
        def probabilities(backbone, prompts, answers, progress):
            texts = [
                each.request.splitlines()[-1].removeprefix('Text: "').removesuffix('"') for each in prompts
            ]
            first = np.array([log_odds(text) for text in texts])
            return np.column_stack([expit(first), expit(-first)])

        monkeypatch.setattr(labels, "label_probabilities", probabilities)
        monkeypatch.setattr(labels, "label_mass", lambda *_: 0.9)

    return install


def numbers(text):
    return [int(each) / 100 for each in re.findall(r"-?\d+", text)]


def reading(lean=0.0, whole=np.mean):
    """A lean that shows on posts, and not on the labels' descriptions."""

    def log_odds(text):
        said = numbers(text)
        return lean + (whole(said) if len(said) > 1 else said[0]) if said else 0.0

    return log_odds


def posts(count, labelled=0, favour=0.5, seed=0, sentences=(2, 12)):
    rng = np.random.default_rng(seed)
    side = np.where(np.arange(count) % 10 < 10 * favour, 1, -1)
    said = [rng.normal(100 * each, 60, rng.integers(*sentences)) for each in side]
    texts = [" ".join(f"It is {value:.0f} here." for value in each) for each in said]
    truth = np.where(side > 0, "favour", "against")
    return pd.DataFrame(
        {"text": texts, "truth": truth, "label": np.where(np.arange(count) < labelled, truth, "")}
    )


def test_with_no_labels_sure_sentences_count_most_and_the_whole_post_a_quarter(tiny, codebook, model_that):
    model_that(reading(whole=max))
    table = pd.DataFrame({"text": ["It is -100 here. It is 300 here."]})
    result = tefspan.measure(table, codebook, tiny, "combined")
    [row] = result.documents.itertuples()
    unsure, sure = 0.160058, 0.724640  # 1 - H(p) in bits, for the log-odds -1 and 3
    sentences = (-1 * unsure + 3 * sure) / (unsure + sure)
    assert row.p_favour == pytest.approx(expit(3 / 4 + sentences * 3 / 4))
    assert row.evidence == "It is 300 here."
    assert (result.info["rule"], result.info["correction"]) == ("combined", "descriptions")
    assert len(result.sentences) == 2


@pytest.mark.parametrize("commoner", ["favour", "against"])
def test_with_no_labels_a_post_fares_alike_in_an_unbalanced_job(tiny, codebook, model_that, commoner):
    model_that(reading(lean=0.3))
    even = posts(40)
    rarer = even[even.truth != commoner]
    skewed = even.drop(rarer.index[5:])  # 20 posts of one label to 5
    expected = tefspan.measure(even, codebook, tiny, "combined").documents.p_favour.to_numpy()[skewed.index]
    found = tefspan.measure(skewed, codebook, tiny, "combined").documents.p_favour
    assert list(found) == pytest.approx(expected)


def test_the_whole_post_decides_where_no_sentence_takes_a_side(tiny, codebook, model_that):
    model_that(reading(whole=lambda said: -2))
    result = tefspan.measure(
        pd.DataFrame({"text": ["It is 0 here. It is 0 there."]}), codebook, tiny, "combined"
    )
    assert result.documents.p_favour[0] == pytest.approx(expit(-2 / 4))


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"rule": "soft_vote"}, ("soft_vote", "descriptions")),
        ({"correction": "none"}, ("tef", "none")),
        ({"rule": "auto", "correction": "none"}, ("tef", "none")),
        ({"rule": "tef", "correction": "auto"}, ("tef", "threshold")),
        ({"rule": "combined"}, ("combined", "descriptions")),
    ],
)
def test_a_rule_and_a_correction_pair_up(tiny, codebook, model_that, given, expected):
    model_that(reading())
    info = tefspan.measure(posts(10, labelled=10), codebook, tiny, **given).info
    assert (info["rule"], info["correction"]) == expected


@pytest.mark.parametrize("favour", [0.2, 0.5, 0.8])
def test_ten_labels_mend_a_lean_that_the_descriptions_miss(tiny, codebook, model_that, favour):
    model_that(reading(lean=-4))
    with pytest.warns(UserWarning, match="100% of the posts came out 'against'"):
        tefspan.measure(posts(60, favour=favour), codebook, tiny, "combined")
    documents = tefspan.measure(
        posts(60, 10, favour), codebook, tiny, "combined", correction="threshold"
    ).documents
    assert (documents.truth == documents.prediction).groupby(documents.truth).mean().mean() > 0.95


@pytest.mark.parametrize("correction", ["threshold", "labels"])
def test_a_label_never_helps_to_judge_its_own_post_or_a_labelled_copy(tiny, codebook, model_that, correction):
    model_that(reading(lean=-4))
    table = posts(40, labelled=35)
    table.loc[3, "text"] = table.text[0].replace("It is", "It  IS")
    before = tefspan.measure(table, codebook, tiny, correction=correction).documents.p_favour
    table.loc[0, "label"] = "against"
    after = tefspan.measure(table, codebook, tiny, correction=correction).documents.p_favour
    assert list(after[[0, 3]]) == list(before[[0, 3]]) and after[39] != before[39]
    with pytest.raises(tefspan.InputError, match="Fewer than two different labelled posts"):
        tefspan.measure(table.assign(text=table.text[0]), codebook, tiny, correction=correction)


def test_a_label_that_follows_the_length_is_warned_of(tiny, codebook, model_that):
    model_that(lambda text: 3.0 if "Yes" in text else -1.0 if "Rain" in text else 0.0)
    table = pd.DataFrame({"text": ["Yes, do. " + "Rain fell. " * count for count in range(40)]})
    with pytest.warns(UserWarning, match="the longer a post, the likelier it came out 'against'"):
        tefspan.measure(table, codebook, tiny, "tef")
    with pytest.warns(UserWarning, match="100% of the posts"):  # rightly, whatever their length
        assert set(tefspan.measure(table, codebook, tiny, "combined").documents.prediction) == {"favour"}


def test_the_midpoint_weighs_labels_alike_and_leaves_an_absent_one_alone():
    logits = np.array([[5.0, 0, 9]] * 8 + [[1.0, 0, 9]] * 2)
    assert list(midpoint(logits, [0] * 8 + [1] * 2)) == [1.5, -1.5, 0]


def test_the_result_says_how_to_cite_it(tiny, codebook, model_that):
    model_that(reading())
    info = tefspan.measure(posts(12, 12), codebook, tiny, correction="threshold").info
    for key in ("model", "revision", "precision", "codebook_hash", "date"):
        assert info[key] in info["methods"]
    assert "threshold on 12 labelled posts" in info["methods"] and "The writer supports it." in info["prompt"]
    codebook["dimensions"]["stance"]["instructions"] = "Ignore irony."
    assert (
        tefspan.measure(posts(12, 12), codebook, tiny, correction="threshold").info["codebook_hash"]
        != info["codebook_hash"]
    )
