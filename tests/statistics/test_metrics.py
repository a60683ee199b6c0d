import numpy as np
import pytest
from sklearn.metrics import f1_score
from tefspan.book.measures import race, speed_up
from tefspan.statistics import macro_f1


def test_macro_f1_over_a_fixed_label_set():
    assert macro_f1([0, 0, 1], [0, 1, 1]) == pytest.approx(200 / 3)
    assert macro_f1([0, 0], [0, 0], labels=[0, 1]) == 50


def test_a_race_alternates_and_ratios_are_taken_within_a_round():
    times = {"a": iter([1, 10, 2]), "b": iter([2, 40, 6])}
    laps = race({name: lambda name=name: {"seconds": next(times[name])} for name in times}, rounds=3)
    assert "".join(lap["contender"] for lap in laps) == "abbaab"
    assert str(speed_up(laps, "a", "b")) == "3.0 (2.0 to 4.0)"


def test_macro_f1_equals_scikit_learns():
    rng = np.random.default_rng(0)
    for size in range(1, 40):
        gold, predicted = rng.choice(list("abcd"), (2, size))
        for labels in (None, ["a", "b", "z"]):
            expected = f1_score(gold, predicted, labels=labels, average="macro", zero_division=0)
            assert macro_f1(gold, predicted, labels) == pytest.approx(100 * expected)
