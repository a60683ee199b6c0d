"""The loaders and the anchors. Sets that we lack have model-written stand-ins."""

import re

import pandas as pd
import pytest
import yaml
from tefspan import InputError
from tefspan.answers.rubrics import read_answers
from tefspan.book import experiments, ruspan_runs
from tefspan.book.data.posts import load_posts
from tefspan.ruspan.questions import Question


@pytest.mark.parametrize(
    ("name", "sizes", "training_levels"),
    [
        ("asap_sas", {"train": 17043, "UA": 5224}, [6731, 5579, 3992, 741]),
        ("pt_asag", {"train": 3290, "UA": 366}, None),
        ("scientsbank", {"train": 4969, "UA": 540, "UQ": 733, "UD": 1}, [1637, 1324, 2008]),
        ("alice_lp", {"train": 3, "UA": 3, "UQ": 3}, [1, 1, 1]),
        ("istudio", {"train": 3, "dev": 1, "UA": 1}, [1, 1, 1]),
        ("piqa", {"train": 4000, "UA": 1838}, [1968, 2032]),
        ("figqa", {"train": 8016, "UA": 1094}, [4008, 4008]),
        ("xstance", {"train": 3926, "UA": 1446}, [1967, 1959]),
        ("semeval2016", {"train": 2914, "UA": 1249, "UQ": 707}, [1395, 753, 766]),
        ("imdb", {"train": 2000, "UA": 2000}, [1000, 1000]),
        ("ag_news", {"train": 4000, "UA": 7600}, [1000] * 4),
        ("eic", {"train": 7478, "dev": 1776, "UA": 2312}, [1233, 1658, 3424, 976, 187]),
    ],
)
def test_a_set_has_its_published_sizes(stand_ins, name, sizes, training_levels):
    table, questions = experiments.load_set(name)
    assert (
        len(read_answers(table, questions)[1]) == len(table) and table.split.value_counts().to_dict() == sizes
    )
    training = table[table.split == "train"]
    if training_levels:
        assert list(training.score.value_counts().sort_index()) == training_levels
    else:
        assert not len(training.merge(table[table.split == "UA"], on=["question_id", "answer"]))


def test_the_sets_of_posts_have_their_sizes(data):
    assert list(load_posts("chnsenticorp")[0].label.value_counts()) == [2443, 2443]
    assert set(load_posts("vast_test")[0].label) == {"supportive", "opposed"}


def test_asap_sas_is_cut_at_its_headings(data):
    _, own = experiments.load_set("asap_sas")
    assert [len(question.levels) for question in own.values()] == [4, 4, 3, 3, 4, 4, 3, 3, 3, 3]
    assert [key for key, question in own.items() if question.passage] == ["3", "4", "7", "8", "9"]
    _, written = experiments.load_set("asap_sas", "written")
    assert "osmosis" in own["6"].question.lower() and "osmosis" not in written["6"].question.lower()


def test_transfer_trains_on_the_sources_and_tests_on_the_targets_in_english(data, book, run_cells):
    load_experiment = run_cells("ruspan/benchmarks", {})["load_experiment"]
    table, questions = load_experiment("beetle", "pt_asag", "own", solution=False)
    assert table.split.value_counts().to_dict() == {"train": 3941, "pt_asag UA": 366}
    assert {(question.language, question.solution) for question in questions.values()} == {("en", "")}


def test_a_rubric_file_brings_its_solutions(tmp_path):
    _, own = experiments.load_set("sample")
    entries = {key: {"question": "?", "levels": dict.fromkeys(q.levels, "New.")} for key, q in own.items()}
    entries["spoon"]["solution"] = "Another."
    (tmp_path / "new.yaml").write_text(yaml.safe_dump({"questions": entries}))
    _, new = experiments.load_set("sample", str(tmp_path / "new.yaml"))
    assert (new["spoon"].solution, new["spoon"].levels["0"]) == ("Another.", "New.")
    assert new["prime"].solution == own["prime"].solution != ""


def test_level_names_are_refused_for_a_scale_that_has_none():
    with pytest.raises(InputError, match="lack level 3"):
        experiments.load_set("sample", "names")


def test_the_anchors_learn_words_and_stay_on_each_scale(book, run_cells):
    anchors = run_cells("ruspan/benchmarks", {})["anchors"]
    questions = {"a": Question("?", {"0": "", "1": "", "2": ""}), "b": Question("?", {"1": "", "3": ""})}
    training = pd.DataFrame({"question_id": "a", "answer": ["no"] * 3 + ["yes"] * 2, "score": list("00022")})
    test = pd.DataFrame({"question_id": ["a", "b"], "answer": "yes", "score": ""})
    assert anchors(training, test, questions).to_numpy().tolist() == [["0", "2"], ["1", "1"]]


def test_beetles_criteria_name_no_level(data):
    _, three = experiments.load_set("beetle", "criteria")
    table, four = experiments.load_set("beetle_four")
    rubrics = [text for question in [*three.values(), *four.values()] for text in question.levels.values()]
    assert not re.search(r"correct|partial|wrong|incomplete", " ".join(rubrics), re.IGNORECASE)
    assert list(table[table.split == "UA"].score.value_counts().sort_index()) == [40, 111, 112, 176]


def test_tuning_sees_no_test_answer_and_the_anchors_see_what_the_model_sees(data, book, run_cells):
    given = {"dataset": "beetle", "rubrics": "criteria", "train_limit": 20, "test_limit": 30}
    run = run_cells("ruspan/benchmarks", given | {"tuning": True})
    table, _ = experiments.load_set("beetle")
    assert set(run["test"].id) <= set(table[table.split == "train"].id)
    assert not set(run["test"].question_id) & set(run["pool"].question_id)
    assert len(run["seen"]) == len(run["training"]) < len(run["pool"])


def test_transfer_scores_the_same_answers_on_four_levels_and_reordered(data, book, run_cells):
    given = {"dataset": "beetle", "rubrics": "criteria", "train_limit": 10, "test_limit": 5, "transfer": True}
    items = pd.DataFrame(run_cells("ruspan/benchmarks", given)["record"]["items"])
    plain, moved, four = (items[items.split == name] for name in ("UA", "UA, reordered", "UA, four levels"))
    assert list(plain.id) == list(moved.id) == list(four.id)
    for before, after, finer in zip(plain.p, moved.p, four.p, strict=True):
        assert list(before) != list(after) and list(finer) == list("0123")
        assert after == pytest.approx(before, abs=1e-4)  # reindexed RIM does not feel the order
    run = ruspan_runs.read_runs()["tiny-random on Beetle, 10 training answers, 5 test answers"][
        "rim_reindexed"
    ]
    assert run.estimate("UA, reordered") == run.estimate("UA")
    assert list(run.outcomes("UA, four levels").cluster) == list(four.id)
    assert set(run.outcomes("UQ").cluster) == set(items[items.split == "UQ"].question)


def test_no_bill_is_among_both_the_development_and_the_test_speeches(data):
    development, test = (load_posts(f"speeches_{split}")[0] for split in ("dev", "test"))
    assert len(development) + len(test) == 1055 + 83
    assert not set(development.id.str[:3]) & set(test.id.str[:3])
    assert list(test.label[:400].value_counts()) == [200, 200]


@pytest.mark.parametrize(("rubrics", "words"), [("own", range(5, 15)), ("criteria", range(15, 30))])
def test_perturbing_scores_the_paraphrased_questions_again_and_no_others(
    data, book, run_cells, rubrics, words
):
    given = {"dataset": "beetle", "rubrics": rubrics, "train_limit": 10, "test_limit": 5, "perturb": True}
    cells = run_cells("ruspan/benchmarks", given)
    for question in cells["perturbed"](cells["questions"], "beetle", rubrics)["paraphrased"].values():
        assert all(len(level.split()) in words for level in question.levels.values())
    items = cells["record"]["items"]
    assert {item["split"] for item in items if "vague" in item} == {"UQ"}
    for item in (item for item in items if "vague" in item):
        assert list(item["shuffled"]) != list(item["p"])
        assert item["shuffled"] == pytest.approx(item["p"], abs=1e-4)  # reindexed RIM does not feel the order
        assert item["vague"] != item["p"] != item["paraphrased"]
