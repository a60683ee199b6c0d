"""The head, on simulated readings whose truth is known."""

import numpy as np
import pytest
from tefspan.learn.classifier import Classifier, Inputs, believe
from tefspan.statistics import ece, macro_f1


def simulate(shares, seed, lean=0.0, signal=1.5, count=600):
    """Branches that lean to the first option, and states that hold a signal of their own."""
    rng = np.random.default_rng(seed)
    truth = rng.choice(len(shares), count, p=shares)
    gold = np.eye(len(shares))[truth]
    log_odds = signal * gold + rng.normal(size=gold.shape)
    log_odds[:, 0] += lean
    blocks = {name: gold @ rng.normal(size=(len(shares), 60)) * signal / 5 for name in ("asked", "mean")}
    return Inputs(
        log_odds, {name: each + rng.normal(size=each.shape) for name, each in blocks.items()}
    ), truth


def taught(inputs, truth, known):
    """Every post's probabilities, and the classifier."""
    order = [*known, *np.setdiff1d(range(100), known)]
    sample = Inputs(inputs.log_odds[order], {name: block[order] for name, block in inputs.blocks.items()})
    gold = np.eye(inputs.log_odds.shape[1], dtype=bool)[truth[known]]
    classifier = Classifier(sample, gold, list(map(str, known)), multiple=False)
    return classifier(inputs), classifier


@pytest.mark.parametrize("shares", [(0.5, 0.5), (0.1, 0.9), (0.25, 0.25, 0.25, 0.25)])
def test_more_labels_do_better_on_average(shares):
    scores = []
    for seed in range(8):
        inputs, truth = simulate(shares, seed, lean=1)
        found = [believe(inputs.log_odds, False)]
        found += [taught(inputs, truth, np.arange(size))[0] for size in (10, 30, 100)]
        scores.append([macro_f1(truth[100:], p[100:].argmax(axis=1)) for p in found])
    assert (np.diff(np.mean(scores, axis=0)) > 0).all()


def test_a_table_of_nearly_one_label_is_not_pulled_towards_even():
    for seed in range(8):
        inputs, truth = simulate((0.95, 0.05), seed, signal=4)
        for size in (1, 10, 100):
            assert (taught(inputs, truth, np.arange(size))[0].argmax(axis=1) == 0).mean() > 0.9


def test_a_label_with_no_example_can_still_win():
    inputs, truth = simulate((0.4, 0.4, 0.2), 0, signal=4)
    p, _ = taught(inputs, truth, np.flatnonzero(truth < 2)[:20])
    assert (p[truth == 2].argmax(axis=1) == 2).mean() > 0.5


@pytest.mark.parametrize("signal", [0.0, 0.7, 2.0])
def test_the_probabilities_are_calibrated_however_much_the_readings_know(signal):
    inputs, truth = simulate((0.5, 0.5), 1, signal=signal, count=2000)
    p, _ = taught(inputs, truth, np.arange(200))
    assert ece(p[200:].max(axis=1), p[200:].argmax(axis=1) == truth[200:]) < 0.06


def test_held_out_posts_show_nothing_in_noise():
    inputs, truth = simulate((0.5, 0.5), 2, signal=0)
    p, classifier = taught(inputs, truth, np.arange(200))
    assert (classifier.held_out().argmax(axis=1) == truth[:200]).mean() < 0.58
    assert (p[:200].argmax(axis=1) == truth[:200]).mean() > 0.65
