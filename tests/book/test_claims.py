"""A claim's rows follow the records, and what we wrote follows the rows. Records written here are made up."""

import shutil
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
from scipy.special import softmax
from tefspan.book import claims, published, records
from tefspan.book.profiles import read_profile
from tefspan.statistics import Estimate

ROOT = Path(__file__).parents[2]
DIMENSIONS = ["Culture", "Economy", "Environment", "Politics", "Society", "Technology"]
LARGEST = "ibm-granite/granite-3.3-8b-instruct"


def planned(chapter, **matching):
    runs = [run.parameters for run in read_profile(ROOT, "cpu", chapter)]
    return [given for given in runs if matching.items() <= given.items()]


def write(kind, given, items, **summary):
    records.write_record(kind, given, {"name": given["model"], "precision": "float32"}, {}, items, **summary)


def write_posts(given, direct_skill=1.0):
    """One sure sentence is nearly always right, and the unsure ones are noise."""
    rng = np.random.default_rng(given["part"])
    items = []
    for i in range((given["part"] - 1) * given["part_size"], given["part"] * given["part_size"]):
        side = 1 - 2 * (i % 2)
        odds = np.append(side * rng.normal(3, 2), rng.normal(0, 0.7, rng.integers(2, 16)))
        items.append(
            {
                "id": f"{i // 2 % 28:03}_{i}",
                "dimension": DIMENSIONS[i // 2 % 6],
                "gold": i % 2,
                "lean": [0.55, 0.45],
                "sentences": softmax(np.outer(odds, [1, 0]), axis=1),
                "direct": softmax([[side * rng.normal(direct_skill, 1), 0]], axis=1),
            }
        )
    write("tef", given, items, label_mass={"d": 0.9})


def write_answers(given, skill):
    rng = np.random.default_rng([given["seed"], len(given["method"])])
    items = []
    for split in ("UA", "UQ"):
        for i in range(600):
            p = softmax(rng.normal(size=3) + skill * np.eye(3)[i % 3])
            item = {"id": str(i), "question": f"q{i % 20}", "split": split, "gold": str(i % 3)}
            items.append(
                item | {"p": dict(zip("012", p.tolist(), strict=True)), "commonest": "0", "tfidf": "0"}
            )
    write("ruspan", given, items)


@pytest.fixture
def empty(tmp_path, monkeypatch):
    """The book with none of our runs."""
    shutil.copytree(ROOT / "notebooks", tmp_path / "notebooks")
    shutil.copytree(ROOT / "book/results/published", tmp_path / "book/results/published")
    shutil.copy(ROOT / "book/claims.yaml", tmp_path / "book")
    (tmp_path / "_toc.yml").touch()
    monkeypatch.chdir(tmp_path)


def claim(key):
    return claims.with_rows(key)[key]


def recorded(key):
    return [row for row in claim(key).rows if row.lead]


@pytest.mark.parametrize(
    ("low", "high", "above", "below", "result"),
    [
        (0.1, 5, 0, np.inf, "supports"),
        (0, 5, 0, np.inf, "is unclear"),
        (-5, -0.1, 0, np.inf, "contradicts"),
        (-2.9, -0.1, -3, np.inf, "supports"),
        (-9, -0.1, -3, np.inf, "is unclear"),
        (2.5, 3.5, 2, 4, "supports"),
        (3.5, 4.5, 2, 4, "is unclear"),
        (5, 6, 2, 4, "contradicts"),
    ],
)
def test_a_row_goes_by_its_whole_interval(low, high, above, below, result):
    assert claims.result_of(Estimate((low + high) / 2, low, high), above, below) == result


def test_a_row_is_against_the_strongest_rival_and_the_largest_model_is_first(empty):
    for given in planned("fusion", model=LARGEST, dataset="mind_en_sample", style="authors"):
        write_posts(given, direct_skill=5)
    for given in planned("fusion", dataset="speeches_test", model="HuggingFaceTB/SmolLM3-3B"):
        write_posts(given, direct_skill=0)
    large, small = recorded("T1")
    assert (large.result, large.sides) == ("contradicts", "TEF against Direct")
    assert (small.result, small.sides) == ("supports", "TEF against Soft Vote")
    assert (large.paper, small.paper) == ("+8.3", "+8.6 on MIND")
    assert recorded("T4")[0].result == "contradicts"  # a lower error is the better one
    assert len(recorded("T2")) == 6


def test_an_unfinished_run_and_a_smaller_one_leave_the_planned_row_not_run(empty):
    def not_run():
        return sum(row.result == "is not run" for row in claim("T1").rows)

    before = not_run()
    *parts, last = planned("fusion", model=LARGEST, dataset="mind_en_sample", style="authors")
    for given in parts:
        write_posts(given)
    assert not recorded("T1")
    write_posts(last | {"limit": 61, "part": 1})
    assert [row.test for row in recorded("T1")] == ["n = 61"] and not_run() == before
    write_posts(last)
    assert len(recorded("T1")) == 1 and not_run() == before - 1


@pytest.mark.parametrize("size", [0, 1, 2])
def test_a_readers_tiny_run_breaks_no_card(empty, size):
    given = planned("fusion", model=LARGEST)[0]
    if size:
        write_posts(given | {"limit": size, "part_size": size})
    else:  # as when a server refuses every post
        write("tef", given | {"part": 0}, [])
    found = claims.with_rows("T1", "T2", "T4", "A3")
    assert all(map(claims.card, found.values())) and len(recorded("T1")) == min(size, 1)


def test_a_side_that_guesses_keeps_its_row_and_few_seeds_are_said(empty):
    for seed in range(3):
        write_answers(
            planned("benchmarks", dataset="beetle", method="sequence_classification", seed=seed)[-1], 0
        )
        if seed == 0:
            assert not recorded("R6")
        given = planned("benchmarks", dataset="beetle", method="sequence_classification_no_rubric", seed=seed)
        write_answers(given[-1], 2)
        row = recorded("R6")[0]
        assert (
            row.result == "supports" and "Fixed head, with rubric does not clearly beat guessing" in row.notes
        )
        assert ("its interval leaves out seeds" in row.notes) == (seed < 2)


def test_without_records_every_claim_gives_a_command_that_has_runs(empty):
    runs = {name: read_profile(ROOT, name) for name in ("cpu", "gpu")}
    for key, found in claims.with_rows().items():
        profile = "cpu" if found.rows else "gpu"
        assert f"`tefspan book --profile {profile} --claim {key}`" in claims.card(found)
        assert found.runs_among(runs[profile]) and all(row.result == "is not run" for row in found.rows)


def test_a_card_says_when_its_sentence_is_older_than_its_rows(empty):
    assert "go by the rows" in claims.card(claim("T1"))


def test_the_noise_is_the_spread_of_the_papers_alignments(monkeypatch):
    monkeypatch.chdir(ROOT)
    assert published.alignment_spread() == pytest.approx(1.5, abs=0.05)


def test_a_claim_is_read_against_the_noise_of_its_own_table(monkeypatch):
    monkeypatch.chdir(ROOT)
    found = claims.with_rows("R1", "R3", "R9")
    noises = [each.noise for key in found for each in found[key].comparisons]
    assert noises == pytest.approx([4.2, 4.2, 4.2, 1.7, 22.9], abs=0.1)
    _, unseen = found["R9"].rows
    assert unseen.paper == "-11.3, within the noise"


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:FigureCanvasAgg")
@pytest.mark.parametrize(
    "chapter",
    ["start/claims", "tef/votes", "tef/results", "tef/ablations", "tef/calibration", "tef/robustness"],
)
def test_a_chapter_runs_without_the_planned_runs_and_draws_them(empty, run_cells, monkeypatch, chapter):
    gaps = []
    plt.switch_backend("agg")
    monkeypatch.setattr("tefspan.book.figures.show_no_run", lambda *_: gaps.append("no run"))
    run_cells(chapter, {}, until="the end")
    assert gaps or chapter == "start/claims"
    gaps.clear()
    for given in planned("fusion", model=LARGEST):
        write_posts(given)
    run_cells(chapter, {}, until="the end")
    assert not gaps
    plt.close("all")
