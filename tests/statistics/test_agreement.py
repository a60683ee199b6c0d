import krippendorff
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score, confusion_matrix
from tefspan.statistics import Estimate, agreement, alpha, coder_agreement, confusion, exact_accuracy, kappa


def test_the_figures_agree_with_their_definitions_on_a_scale_that_skips_a_level():
    a, b, values = [0, 0, 1, 2, 2, 1], [0, 2, 1, 2, 1, 2], np.array([0, 1, 3])
    x, y = values[a], values[b]
    assert agreement(a, b, values) == pytest.approx(
        {
            "exact": 3 / 6,
            "adjacent": 3 / 6,
            "kappa": 0.25,
            "QWK": cohen_kappa_score(x, y, labels=range(4), weights="quadratic"),
            "correlation": np.corrcoef(x, y)[0, 1],
            "SMD": 0.5 / x.std(ddof=1),
        }
    )


def test_with_one_level_kappa_is_undefined():
    assert [name for name, value in agreement([1, 1], [1, 1], [0, 1]).items() if not np.isnan(value)] == [
        "exact",
        "adjacent",
    ]


def test_adjacent_goes_by_value():
    assert agreement([0, 1], [1, 0], [0, 2])["adjacent"] == 0
    assert agreement([0, 1], [1, 0], [0, 1])["adjacent"] == 1


@pytest.mark.parametrize("seed", range(5))
def test_alpha_and_kappa_agree_with_independent_implementations_when_labels_are_missing(seed):
    rng = np.random.default_rng(seed)
    codes = np.where(rng.random((60, 3)) < 0.3, rng.integers(3, size=(60, 3)), rng.integers(3, size=(60, 1)))
    codes = np.where(rng.random((60, 3)) < 0.25, np.nan, codes)
    together, pair, *_ = coder_agreement(pd.DataFrame(codes, columns=list("abc"))).itertuples()
    assert together.alpha == pytest.approx(krippendorff.alpha(codes.T, level_of_measurement="nominal"))
    a, b = codes[~np.isnan(codes[:, :2]).any(axis=1), :2].T
    chance = sum(np.mean(a == label) * np.mean(b == label) for label in range(3))
    assert (pair.n, pair.kappa) == pytest.approx((len(a), (np.mean(a == b) - chance) / (1 - chance)))


def test_kappa_and_the_confusion_table_equal_scikit_learns():
    gold, predicted = np.random.default_rng(0).choice(list("abc"), (2, 40), p=[0.6, 0.3, 0.1])
    assert kappa(gold, predicted) == pytest.approx(cohen_kappa_score(gold, predicted))
    found = confusion(gold, predicted, list("cbaz"))
    np.testing.assert_array_equal(found, confusion_matrix(gold, predicted, labels=list("cbaz")))


def test_alpha_is_undefined_without_two_labels_on_shared_items():
    assert np.isnan(alpha(pd.DataFrame({"a": ["x", "y", None], "b": ["x", None, "y"]})))


def test_twelve_right_of_twelve_is_no_certainty():
    assert str(exact_accuracy([1] * 12, [1] * 12)) == "100.0 (75.8 to 100.0)"


@pytest.mark.parametrize(
    ("estimate", "written"),
    [
        ((1.1, 0.0123, 2.16), "1.1 (0.012 to 2.2)"),
        ((-4.2, -8.46, -0.031), "-4.2 (-8.5 to -0.031)"),
        ((50, -1e-15, 100), "50.0 (0.0 to 100.0)"),
    ],
)
def test_a_written_interval_shows_on_which_side_of_zero_it_ends(estimate, written):
    assert str(Estimate(*estimate)) == written
