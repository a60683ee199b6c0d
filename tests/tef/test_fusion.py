import math

import numpy as np
import pytest
from tefspan import InputError, fuse
from tefspan.tef.corrections import remove_lean
from tefspan.tef.fusion import RULES


def two(*first):
    return [[p, 1 - p] for p in first]


def test_one_sure_sentence_outweighs_four_unsure_ones():
    p = two(0.9, 0.35, 0.35, 0.35, 0.35)
    assert [fuse(p, rule).label for rule in ("tef", "majority_vote", "soft_vote")] == [0, 1, 1]
    assert fuse(p).scores[0] == pytest.approx(
        0.5310 * math.log(9) + 4 * 0.06593 * math.log(0.35 / 0.65), abs=1e-3
    )
    assert (fuse(p, "majority_vote").confidence, fuse(p, "soft_vote").confidence) == pytest.approx(
        (0.8, 0.54)
    )


@pytest.mark.parametrize("seed", range(20))
def test_rules_equal_their_equations_for_any_number_of_labels(seed):
    rng = np.random.default_rng(seed)
    count = int(rng.integers(2, 7))
    p = rng.dirichlet([0.4] * count, size=rng.integers(1, 9))
    weights = [1 + sum(x * math.log(x) for x in row) / math.log(count) for row in p]
    odds = [[max(-10, min(10, math.log(x / (1 - x)))) for x in row] for row in p]
    expected = {
        "tef": np.dot(weights, odds),
        "tef_no_entropy": np.sum(odds, axis=0),
        "tef_no_log_odds": np.average(p, axis=0, weights=weights),
    }
    for rule, scores in expected.items():
        np.testing.assert_allclose(fuse(p, rule).scores, scores, atol=1e-8)
        assert fuse(p, rule).label == scores.argmax()
    assert fuse(p).confidence == pytest.approx(
        max(np.exp(expected["tef"] / 5)) / sum(np.exp(expected["tef"] / 5))
    )


def test_ties():
    assert fuse(two(0.2, 0.8)).label == fuse(two(0.8, 0.2)).label == 0
    assert fuse(two(0.2, 0.8), "majority_vote").label == 1
    assert fuse([[1 / 3] * 3], "tef_no_log_odds").scores.tolist() == pytest.approx([1 / 3] * 3)


@pytest.mark.parametrize("rule", RULES)
def test_certainty_is_clipped(rule):
    fused = fuse(two(0, 0, 1), rule)
    assert fused.label == 1 and abs(fused.scores).max() <= 10


def test_removing_the_lean_undoes_a_shift_in_log_odds():
    fair, lean = np.array(two(0.3, 0.6)), np.array([0.9, 0.1])
    np.testing.assert_allclose(remove_lean(fair * lean / (fair @ lean)[:, None], lean), fair)


@pytest.mark.parametrize(
    "bad", [[], [0.5, 0.5], [[1.0]], [[0.5, 0.2]], [[np.nan, 1]], [[-1, 2]], [["a", "b"]]]
)
def test_what_is_not_probabilities_is_refused(bad):
    with pytest.raises(InputError):
        fuse(bad)


def test_a_misspelt_rule_gets_a_suggestion():
    with pytest.raises(InputError, match="Did you mean 'soft_vote'"):
        fuse(two(0.5), "softvote")
