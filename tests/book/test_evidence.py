"""The runs that the claims need are committed, at their sizes. These fail for as long as one is missing."""

import pytest
from tefspan.book import ruspan_runs, tef_runs
from tefspan.book.profiles import read_runs
from tefspan.tef.judge import LITTLE_MASS

pytestmark = pytest.mark.slow
BEETLE = {"UA": 439, "UQ": 819}
TRANSFER = BEETLE | {"UA, four levels": 439, "UA, reordered": 439}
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
    assert min(run.record["summary"]["label_mass"].values()) >= LITTLE_MASS


@pytest.mark.parametrize(
    ("data", "side", "trained_on", "splits"),
    [
        ("Beetle", "ruspan_condiff", 3941, TRANSFER),
        ("Beetle", "rim", 3941, TRANSFER),
        ("Beetle", "rim_reindexed", 3941, TRANSFER),
        ("Beetle", "rubric_first_tag", 3941, BEETLE),
        ("Beetle", "sequence_classification", 3941, BEETLE),
        ("Beetle", "sequence_classification_no_rubric", 3941, BEETLE),
        ("Beetle", "rubric_retrieval", 3941, BEETLE),
        ("Beetle", "answer_rubric_alignment", 3941, BEETLE),
        ("Beetle", "trained_generation", 3941, BEETLE),
        ("Beetle", "ruspan_condiff names_only", 3941, BEETLE),
        ("Beetle", "ruspan_condiff no_solution", 3941, BEETLE),
        ("SemEval-2016", "ruspan_condiff", 2914, SEMEVAL),
        ("SemEval-2016", "sequence_classification_no_rubric", 2914, SEMEVAL),
    ],
)
def test_a_ruspan_run_has_its_size(data, side, trained_on, splits):
    run = ruspan_runs.read_runs()[f"SmolLM2-135M on {data}"][side]
    assert [record["parameters"]["seed"] for record in run.records] == [0, 1, 2]
    for record in run.records:
        assert record["parameters"]["revision"] and not record["parameters"]["layers"]
        assert sum(record["summary"]["training_levels"].values()) == trained_on
    assert run.items.split.value_counts().to_dict() == {split: 3 * n for split, n in splits.items()}


def test_every_run_of_the_cpu_profile_has_its_record(root):
    assert not [str(run) for run in read_runs(root, "cpu") if not run.is_done(root)]
