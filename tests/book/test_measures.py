"""The measures and their interval, on made-up outcomes whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import brier_score_loss, cohen_kappa_score, f1_score
from tefspan import InputError
from tefspan.book import measures
from tefspan.statistics import ece


def side_of_zero(lead):
    return int(lead.low > 0) - int(lead.high < 0)


def scorer(rng, skill, questions=40, answers=30, seeds=3, spread=0.0):
    """It knows the level with probability `skill`, which varies by question and by seed; else it guesses."""
    count = questions * answers
    gold = np.tile(np.random.default_rng(0).choice(3, count, p=[0.4, 0.2, 0.4]), seeds)
    seed = np.repeat(range(seeds), count)
    question = np.tile(np.repeat(range(questions), answers), seeds)
    chance = skill + rng.normal(0, spread, questions)[question] + rng.normal(0, spread / 2, seeds)[seed]
    predicted = np.where(rng.random(len(gold)) < chance, gold, rng.integers(3, size=len(gold)))
    columns = {"seed": seed, "id": np.tile(range(count), seeds), "cluster": question, "gold": gold}
    return pd.DataFrame(columns).assign(predicted=predicted, commonest=0, confidence=rng.random(len(gold)))


@pytest.mark.parametrize(("first", "second", "side"), [(0.7, 0.5, 1), (0.5, 0.7, -1), (0.6, 0.6, 0)])
def test_what_is_planted_is_called_rightly(first, second, side):
    rng = np.random.default_rng(1)
    sides = [scorer(rng, skill, answers=100) for skill in (first, second)]
    assert side_of_zero(measures.estimate("macro_f1", *sides)) == side


@pytest.mark.parametrize("spread", [0.0, 0.1])
def test_with_no_effect_nine_questions_and_three_seeds_few_are_decided(spread):
    rng = np.random.default_rng(2)
    decided = 0
    for _ in range(1000):
        first, second = (scorer(rng, 0.5, questions=9, spread=spread) for _ in range(2))
        decided += abs(side_of_zero(measures.estimate("macro_f1", first, second)))
    print(f"{decided} of 1,000 are decided")
    assert 0 < decided <= 70


def test_one_lucky_seed_decides_nothing():
    rng = np.random.default_rng(3)
    first, second = scorer(rng, 0.5), scorer(rng, 0.5)
    first.loc[first.seed == 0, "predicted"] = first.gold
    lead = measures.estimate("macro_f1", first, second)
    assert lead.value > 10 and side_of_zero(lead) == 0


def test_two_seeds_against_one_are_averaged_and_add_nothing_to_the_interval():
    rng = np.random.default_rng(3)
    first, second = scorer(rng, 0.5, seeds=2), scorer(rng, 0.5, seeds=1)
    first.loc[first.seed == 0, "predicted"] = first.gold
    lead = measures.estimate("accuracy", first, second)
    assert lead.value == pytest.approx(
        100 * (first.gold == first.predicted).mean() - 100 * (second.gold == second.predicted).mean()
    )
    assert lead.high - lead.low < 10


def test_the_measures_are_the_usual_ones():
    outcomes = scorer(np.random.default_rng(4), 0.5, seeds=1)
    gold, predicted, right = outcomes.gold, outcomes.predicted, outcomes.gold == outcomes.predicted
    kappa = [cohen_kappa_score(gold == level, predicted == level) for level in range(3)]
    expected = {
        "accuracy": right.mean(),
        "macro_f1": f1_score(gold, predicted, average="macro"),
        "qwk": cohen_kappa_score(gold, predicted, weights="quadratic"),
        "middle_f1": f1_score(gold == 1, predicted == 1),
        "ends_over_middle": (kappa[0] + kappa[2]) / 2 - kappa[1],
        "calibration": ece(outcomes.confidence, right),
        "gap": outcomes.confidence.mean() - right.mean(),
        "brier": brier_score_loss(right, outcomes.confidence),
    }
    assert set(expected) == set(measures.MEASURES)
    for measure, value in expected.items():
        assert measures.estimate(measure, outcomes).value == pytest.approx(100 * value)


def test_for_single_items_and_one_seed_the_interval_is_students():
    outcomes = scorer(np.random.default_rng(5), 0.5, answers=1, seeds=1)
    expected = stats.ttest_1samp(100.0 * (outcomes.gold == outcomes.predicted), 0).confidence_interval()
    found = measures.estimate("accuracy", outcomes)
    assert (found.low, found.high) == pytest.approx(tuple(expected))


@pytest.mark.parametrize("measure", ["accuracy", "macro_f1", "calibration", "brier"])
def test_an_interval_ends_where_its_measure_does(measure):
    outcomes = scorer(np.random.default_rng(5), 0.5, answers=1, seeds=1)
    outcomes = outcomes.assign(predicted=outcomes.gold, confidence=1.0)
    outcomes.loc[outcomes.index[0], "predicted"] = (outcomes.gold.iloc[0] + 1) % 3
    found = measures.estimate(measure, outcomes)
    assert 0 < found.value < 100
    assert found.low == 0 if measures.MEASURES[measure].is_error else found.high == 100


def test_dealing_at_random_gives_the_mean_of_shuffles_and_no_gap_between_levels():
    rng = np.random.default_rng(6)
    outcomes = scorer(rng, 0.8, seeds=1)
    shuffles = [outcomes.assign(predicted=rng.permutation(outcomes.predicted)) for _ in range(100)]
    mean = np.mean([measures.estimate("macro_f1", shuffle).value for shuffle in shuffles])
    assert measures.scores("macro_f1", outcomes, dealt_at_random=True).whole[0] == pytest.approx(
        mean, abs=0.5
    )
    assert measures.beats_guessing("macro_f1", outcomes) and not measures.beats_guessing(
        "macro_f1", shuffles[0]
    )
    assert measures.scores("ends_over_middle", outcomes, dealt_at_random=True).whole == pytest.approx(0)


def test_guessing_is_the_commonest_label_by_accuracy_and_a_random_one_by_macro_f1():
    gold = [0] * 8 + [1] * 2
    outcomes = pd.DataFrame({"seed": 0, "cluster": range(10), "gold": gold, "commonest": 0})
    assert measures.guessing("accuracy", outcomes) == pytest.approx(80)
    assert measures.guessing("macro_f1", outcomes) == pytest.approx(50)


def test_sides_must_have_judged_the_same_items():
    outcomes = scorer(np.random.default_rng(8), 0.5)
    with pytest.raises(InputError, match="same items"):
        measures.estimate("accuracy", outcomes, outcomes.assign(id=outcomes.id + 1))
