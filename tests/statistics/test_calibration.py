import numpy as np
import pytest
from sklearn.calibration import calibration_curve
from tefspan.statistics import ece, fit_temperature, reliability, tempered


def test_bins_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    confidence, right = np.append(rng.uniform(0.5, 1, 300), [0.5, 1.0]), rng.random(302) < 0.7
    correct, sure = calibration_curve(right, confidence, n_bins=10, strategy="uniform")
    np.testing.assert_allclose(reliability(confidence, right)[:, :2].T, [sure, correct])


def test_errors_in_opposite_directions_do_not_cancel():
    confidence, right = [0.95, 0.95, 0.55, 0.55], [1, 0, 1, 1]
    assert ece(confidence, right) == pytest.approx(0.45)


def test_a_fitted_temperature_undoes_overconfidence():
    rng = np.random.default_rng(0)
    true = rng.dirichlet([1, 1, 1], 1500)
    gold, judged = [rng.choice(3, p=p) for p in true], [tempered(p, 1 / 3) for p in true]
    assert fit_temperature(judged, gold) == pytest.approx(3, rel=0.15)
    assert 0.5 < fit_temperature([[0.9, 0.1]], [0]) < 1
