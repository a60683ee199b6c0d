import numpy as np
from tefspan.learn.folds import deal_folds, held_out


def test_a_unit_stays_in_one_fold_and_each_stratum_is_dealt_evenly():
    units = [i // 2 for i in range(120)]
    strata = np.array(units) % 3
    folds = deal_folds(units, 5, strata=list(strata))
    assert list(folds[::2]) == list(folds[1::2])
    assert all(list(np.bincount(folds[strata == stratum])) == [8] * 5 for stratum in range(3))


def test_each_row_is_predicted_from_the_other_folds():
    found = held_out([0, 1, 0, 2], lambda kept, held: [(row, *kept) for row in held])
    assert found == [(0, 1, 3), (1, 0, 2, 3), (2, 1, 3), (3, 0, 1, 2)]
