"""The verdicts follow the records. Every record here is made up, for a run that the cpu profile lists."""

import shutil
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
from scipy.special import softmax
from tefspan.book import cards, claims, readme, records, rule, ruspan_runs
from tefspan.book.profiles import read_runs

ROOT = Path(__file__).parents[2]
DIMENSIONS = {
    "Culture": 81,
    "Economy": 106,
    "Environment": 9,
    "Politics": 66,
    "Society": 81,
    "Technology": 18,
}
SPLITS = {"beetle": {"UA": (439, 47), "UQ": (819, 9)}, "semeval2016": {"UA": (1249, 5), "UQ": (707, 1)}}
QUESTIONS = ["HYBRID_BURNED_OUT_WHY_Q1", "VOLTAGE_GAP_EXPLAIN_WHY2", *(f"q{i}" for i in range(45))]
SKILLS = {"ruspan_condiff": 2.0, "trained_generation": 0.0, "answer_rubric_alignment": 3.5, "rim": 3.5}
READERS = [
    *("start/index", "start/claims", "tef/votes", "tef/results", "tef/ablations", "tef/calibration"),
    *(
        "tef/robustness",
        "ruspan/benchmarks",
        "ruspan/transfer",
        "ruspan/levels",
        "ruspan/tasks",
        "ruspan/rubrics",
    ),
]


def planned(chapter):
    """Each of a chapter's runs in the cpu profile, with the chapter's defaults."""
    return [run.parameters for run in read_runs(ROOT, "cpu", chapter)]


def write(kind, given, items, **summary):
    records.write_record(kind, given, {"name": given["model"], "precision": "float32"}, {}, items, **summary)


def write_posts(given, rng):
    """One sure sentence is nearly always right, the unsure ones are noise, and Direct is a little worse."""
    dimensions = (
        np.repeat(list(DIMENSIONS), list(DIMENSIONS.values())) if "mind" in given["dataset"] else None
    )
    items = []
    for i in range(given["limit"] or 361)[(given["part"] - 1) * given["part_size"] :][: given["part_size"]]:
        side = 1 - 2 * (i % 2)
        odds = np.append(side * rng.normal(4, 2), rng.normal(0, 0.7, rng.integers(2, 16)))
        items.append(
            {
                "id": f"{i // 2 % 28:03}_{i}",
                "dimension": "d" if dimensions is None else dimensions[i],
                "gold": i % 2,
                "lean": [0.55, 0.45],
                "sentences": softmax(np.outer(odds, [1, 0]), axis=1),
                "direct": softmax([[side * rng.normal(1, 1), 0]], axis=1),
            }
        )
    write("tef", given, items, label_mass={"d": 0.1 if given["style"] == "verbose" else 0.9})


def write_answers(given, rng):
    splits = {ruspan_runs.HELD_OUT: (300, 9)} if given["tuning"] else SPLITS[given["dataset"]]
    if given["transfer"]:
        splits = splits | {"UA, reordered": (439, 47), "UA, four levels": (439, 47)}
    skill = SKILLS.get(given["method"], 2.0) * (
        0.5 if given["learning_rate"] != 1e-3 and given["tuning"] else 1
    )
    items = []
    for split, (count, questions) in splits.items():
        levels = list("0123" if "four" in split else "012")
        if given["dataset"] == "semeval2016":
            levels = ["favor", "against", "none"]
        gold = np.arange(count) // questions % len(levels)
        p = softmax(rng.normal(size=(count, len(levels))) + skill * np.eye(len(levels))[gold], axis=1)
        for i in range(count):
            item = {
                "id": str(i),
                "question": QUESTIONS[i % questions],
                "split": split,
                "gold": levels[gold[i]],
            }
            anchors = {"commonest": levels[0], "tfidf": levels[gold[i] if i % 2 else 0]}
            item["p"] = dict(zip(levels, p[i].tolist(), strict=True))
            if given["perturb"] and split == "UQ":
                item |= {"shuffled": item["p"], "paraphrased": item["p"], "vague": {levels[0]: 1.0}}
            items.append(item | anchors)
    losses = rng.uniform(0.5, 1.1, 180)
    write("ruspan", given, items, temperature=0.5, development_macro_f1=[50.0], seconds=4800, losses=losses)


def make_up_every_run():
    rng = np.random.default_rng(0)
    for given in planned("tef/fusion"):
        if given["part"]:
            write_posts(given, rng)
    for given in planned("ruspan/benchmarks"):
        write_answers(given, rng)


def empty_book(folder):
    (folder / "notebooks" / "profiles").mkdir(parents=True)
    (folder / "_toc.yml").touch()
    for name in ("published", "tef_speed", "ruspan_speed"):
        shutil.copytree(ROOT / "book/results" / name, folder / "book/results" / name)
    shutil.copy(ROOT / "book/comparisons.csv", folder / "book")
    return folder


@pytest.fixture(scope="module")
def made_up(tmp_path_factory):
    folder = empty_book(tmp_path_factory.mktemp("made_up"))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        make_up_every_run()
    return folder


@pytest.fixture
def full(made_up, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(made_up, tmp_path / "full"))
    return tmp_path / "full"


def gates(key):
    return {comparison.finding.gate for comparison in claims.judge_claims(key)[key].comparisons}


def remove(folder, kind, **matching):
    for path in folder.glob(f"book/results/{kind}/*.json"):
        if matching.items() <= records.read_record(path)["parameters"].items():
            path.unlink()


def test_the_cpu_profile_has_a_run_for_every_comparison_and_the_verdicts_follow_it(full):
    judged = claims.judge_claims()
    found = {comparison.finding.gate for claim in judged.values() for comparison in claim.comparisons}
    assert not found & {rule.MISSING, rule.TOO_SMALL}
    assert sum(len(claim.comparisons) for claim in judged.values()) == len(claims.read_comparisons())
    expected = {"T1": "holds", "T5": "holds", "R2": "fails", "R3": "holds", "A6": "holds", "A7": "not tested"}
    assert {key: judged[key].verdict for key in expected} == expected
    assert rule.BROKEN_RIVAL in cards.card(judged["R2"]) and "Llama-3.2-1B" in cards.card(judged["R2"])
    assert "labels hold only 10%" in cards.card(judged["T5"])


def test_without_records_a_claim_names_its_gate_its_run_and_its_cost(tmp_path, monkeypatch):
    monkeypatch.chdir(empty_book(tmp_path))
    claim = claims.judge_claims("R1")["R1"]
    assert claim.verdict == "not tested"
    for words in (rule.MISSING, "--profile cpu --only benchmarks", "8 hours"):
        assert words in cards.card(claim)


def test_a_missing_part_or_seed_leaves_a_comparison_not_tested(full):
    remove(full, "tef", limit=400, dataset="imdb_test", part=5)
    remove(full, "ruspan", solution=False, seed=2)
    assert gates("T5") == gates("R8") == {rule.TOO_SMALL}


@pytest.mark.parametrize("which", [{}, {"seed": 2}])
def test_a_verdict_is_provisional_only_while_a_run_of_its_own_is_awaited(full, which):
    remove(full, "ruspan", method="rim", **which)
    remove(full, "ruspan", solution=False)
    judged = claims.judge_claims("R2", "R3", "R8")  # one with a broken rival, one half run, one not run
    assert [key for key, claim in judged.items() if "provisional" in cards.card(claim)] == ["R3"]
    assert "until more runs are recorded: R3 |" in readme.figures()


@pytest.mark.parametrize(
    "change", [{"layers": 4}, {"train_limit": 500}, {"rubrics": "own"}, {"tuning": True}]
)
def test_a_lesser_run_does_not_stand_in_for_the_planned_one(full, change):
    remove(full, "ruspan", solution=False)
    for given in planned("ruspan/benchmarks"):
        if not given["solution"]:
            write_answers(given | change, np.random.default_rng(0))
    assert gates("R8") == {rule.MISSING}


def test_of_two_rates_the_development_answers_choose(full):
    for given in planned("ruspan/benchmarks"):
        if given["method"] == "trained_generation" and not given["tuning"]:
            perfect = records.read_record(records.record_path("ruspan", given))["items"]
            perfect = [item | {"p": {item["gold"]: 1.0}} for item in perfect]
            write("ruspan", given | {"learning_rate": 0.5}, perfect, development_macro_f1=[40.0])
    assert ruspan_runs.read_runs()["SmolLM2-135M on Beetle"]["trained_generation"].estimate("UA").value < 50


def test_the_runs_on_changed_rubrics_are_read_apart_from_those_of_the_verdicts(full):
    [perturbed] = ruspan_runs.read_perturbed()
    assert perturbed.outcomes("UQ", "vague").seed.nunique() == 3
    for_verdicts = ruspan_runs.read_runs()[perturbed.setting][perturbed.side]
    assert not any(record["parameters"]["perturb"] for record in for_verdicts.records)


def test_tuning_chooses_the_best_rate_on_held_out_questions(full):
    tuning = ruspan_runs.read_tuning().query("steady and method != 'trained_generation'")
    assert len(tuning) == 6 and list(tuning[tuning.chosen].rate) == [1e-3, 1e-3]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:FigureCanvasAgg")
@pytest.mark.parametrize("chapter", READERS)
def test_a_chapter_draws_the_planned_runs_and_runs_without_them(full, run_cells, monkeypatch, chapter):
    shown = []
    plt.switch_backend("agg")
    monkeypatch.setattr("tefspan.book.figures.show_no_run", lambda *_: shown.append("no run"))
    run_cells(chapter, {}, until="the end")
    assert not shown
    remove(full, "tef")
    remove(full, "ruspan")
    run_cells(chapter, {}, until="the end")
    assert shown or chapter.startswith("start")
    plt.close("all")


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:FigureCanvasAgg")
def test_transfer_tells_a_scorer_that_follows_the_words_from_one_that_follows_the_place(full, run_cells):
    remove(full, "ruspan")
    as_trained = {"0": 0.8, "1": 0.1, "2": 0.1}
    moved = {"rim": {"1": 0.1, "0": 0.8, "2": 0.1}, "ruspan_condiff": {"1": 0.8, "0": 0.1, "2": 0.1}}
    for given in planned("ruspan/benchmarks"):
        if given["transfer"] and given["method"] in moved:
            items = []
            for split, p in [("UA", as_trained), ("UA, reordered", moved[given["method"]])]:
                alike = {"question": "q", "split": split, "commonest": "0", "tfidf": "0", "p": p}
                items += [alike | {"id": gold, "gold": gold} for gold in "012"]
            write("ruspan", given, items)
    plt.switch_backend("agg")
    kept = run_cells("ruspan/transfer", {}, until="the end")["kept"]
    plt.close("all")
    assert {name: list(shares.values()) for (_, name), shares in kept.items()} == {
        "RIM": ["100.0%", "0.0%"],
        "RUSPAN, CONDIFF": ["0.0%", "100.0%"],
    }


def test_the_readme_holds_the_figures_of_the_records(monkeypatch):
    monkeypatch.chdir(ROOT)
    text = (ROOT / "README.md").read_text(encoding="utf-8")
    assert text == readme.refreshed(text), "Run: python -m tefspan.book.readme"


def test_new_records_make_the_readme_stale(full):
    text = (ROOT / "README.md").read_text(encoding="utf-8")
    refreshed = readme.refreshed(text)
    assert refreshed != text and "SmolLM2-135M on Beetle, UQ, seeds: 3" in refreshed


def test_the_final_runs_take_what_tuning_chose(monkeypatch):
    monkeypatch.chdir(ROOT)
    tuning = ruspan_runs.read_tuning().query("steady and epochs == 1")
    finished = tuning.groupby("method").filter(lambda rates: len(rates) == 3)
    chosen = finished[finished.chosen].set_index("method")
    finals = [given for given in planned("ruspan/benchmarks") if not given["tuning"]]
    for given in finals:
        has_own_loss = given["method"] in ("rubric_retrieval", "trained_generation")
        tuned_on = given["method"] if has_own_loss else "ruspan_condiff"
        if tuned_on in chosen.index:
            assert given["learning_rate"] == chosen.rate[tuned_on]
        else:
            assert not records.record_path("ruspan", given).exists(), f"{tuned_on} is not tuned yet"
    if "ruspan_condiff" in chosen.index:
        epochs = 2 if chosen.over_trivial["ruspan_condiff"].value < 0 else 1
        assert {given["epochs"] for given in finals} == {epochs}
