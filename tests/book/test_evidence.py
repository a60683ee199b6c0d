"""The runs that the claims need are committed, at their sizes. These fail for as long as one is missing."""

import pytest
from tefspan.book import ruspan_runs, tef_runs
from tefspan.book.profiles import read_profile
from tefspan.tef.judge import LITTLE_MASS

pytestmark = pytest.mark.slow
BEETLE = {"UA": 439, "UQ": 819}
JOINT = "SmolLM2-1.7B on Beetle and SciEntsBank"
SEMEVAL = {"UA": 1249, "UQ": 707}


@pytest.fixture(autouse=True)
def in_the_book(root, monkeypatch):
    monkeypatch.chdir(root)


@pytest.mark.parametrize(
    ("dataset", "model", "style", "pairs"),
    [
        ("mind_en_sample", "granite-3.3-8b", "authors", 361),
        ("mind_zh_sample", "granite-3.3-8b", "authors", 289),
        ("mind_en_sample", "granite-3.3-8b", "authors_verbose", 361),
        ("mind_en_sample", "granite-3.3-8b", "authors_minimal", 361),
        ("mind_en_sample", "granite-3.3-8b", "original", 361),
        ("speeches_test", "granite-3.3-8b", "authors", 400),
        ("imdb_test", "SmolLM2-1.7B", "original", 800),
        ("imdb_test", "SmolLM2-1.7B", "verbose", 400),
        ("imdb_test", "SmolLM2-1.7B", "minimal", 400),
        ("speeches_test", "SmolLM2-1.7B", "original", 400),
        ("speeches_test", "SmolLM3-3B", "original", 400),
        ("mind_en_sample", "SmolLM3-3B", "original", 361),
    ],
)
def test_a_tef_run_has_its_size(dataset, model, style, pairs):
    runs = {(run.dataset, run.model): run for run in tef_runs.read_runs(styles=[style])}
    assert (dataset, model) in runs, "It lacks a part. Run: tefspan book --profile cpu --only fusion"
    run = runs[dataset, model]
    assert len(run.items) == pairs and "direct" in run.rules
    assert run.record["parameters"]["revision"] and run.record["parameters"]["splitter"] == "paper"
    assert run.label_mass >= LITTLE_MASS


@pytest.mark.parametrize(
    ("data", "side", "seeds", "trained_on", "splits"),
    [
        ("Beetle", "ruspan_no_align", 3, 3941, BEETLE),
        ("Beetle", "ruspan_no_align names_only", 3, 3941, BEETLE),
        ("Beetle", "sequence_classification", 3, 3941, BEETLE),
        ("Beetle", "sequence_classification_no_rubric", 3, 3941, BEETLE),
        ("Beetle", "rim_reindexed", 1, 3941, BEETLE),
        ("SemEval-2016", "ruspan_no_align", 3, 2914, SEMEVAL),
        ("SemEval-2016", "sequence_classification_no_rubric", 3, 2914, SEMEVAL),
    ],
)
def test_a_ruspan_run_has_its_size(data, side, seeds, trained_on, splits):
    run = ruspan_runs.read_runs().get(f"SmolLM2-135M on {data}", {}).get(side)
    assert run, "It has no record. Run: tefspan book --profile cpu --only benchmarks"
    assert [record["parameters"]["seed"] for record in run.records] == list(range(seeds))
    for record in run.records:
        assert record["parameters"]["revision"] and record["parameters"]["epochs"] == 5
        assert sum(record["summary"]["training_levels"].values()) == trained_on
    assert run.items.split.value_counts().to_dict() == {split: seeds * n for split, n in splits.items()}
    if side == "rim_reindexed":
        assert {"shuffled", "borrowed", "vague"} <= set(run.items)


@pytest.mark.parametrize(
    ("setting", "side", "seeds", "answers"),
    [
        ("SmolLM2-135M on Beetle", "ruspan_no_align", 1, 1258),
        ("SmolLM2-1.7B on Beetle", "ruspan_no_align", 1, 1258),
        (JOINT, "ruspan_no_align", 1, 6150),
        (JOINT, "rim_reindexed", 2, 6150),
        (JOINT, "sequence_classification_no_rubric", 1, 6150),
        (JOINT, "trained_generation", 1, 6150),
        (JOINT, "zero_shot_generation", 1, 6150),
    ],
)
def test_a_trial_on_the_card_has_its_size(setting, side, seeds, answers):
    run = ruspan_runs.read_runs()[f"{setting}, H100 trial"][side]
    assert len(run.records) == seeds and len(run.items) == seeds * answers


def test_every_run_of_the_cpu_profile_has_its_record(root):
    assert not [str(run) for run in read_profile(root, "cpu") if not run.is_done(root)]
