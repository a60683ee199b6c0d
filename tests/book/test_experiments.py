"""The loaders and the anchors. Sets that we lack have model-written stand-ins."""

from dataclasses import replace

import pandas as pd
import pytest
import yaml
from tefspan import InputError
from tefspan.book import records, ruspan_runs
from tefspan.book.chapter import check_parameters
from tefspan.book.data import answers
from tefspan.book.data.posts import load_posts
from tefspan.ruspan.questions import Question


@pytest.mark.parametrize(
    ("name", "sizes", "training_levels"),
    [
        ("asap_sas", {"train": 17043, "UA": 5224}, [6731, 5579, 3992, 741]),
        ("pt_asag", {"train": 3290, "UA": 366}, [1507, 835, 559, 389]),
        ("beetle", {"train": 3941, "UA": 439, "UQ": 819}, [1357, 919, 1665]),
        ("scientsbank", {"train": 4969, "UA": 540, "UQ": 733, "UD": 4562}, [1637, 1324, 2008]),
        ("alice_lp", {"train": 3, "UA": 3, "UQ": 3}, [1, 1, 1]),
        ("istudio", {"train": 5226, "dev": 653, "UA": 653}, [2402, 1882, 942]),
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
    table, questions = answers.load_set(name)
    assert table.split.value_counts().to_dict() == sizes
    assert all(answer.level in questions[answer.question_id].levels for answer in answers.as_answers(table))
    training = table[table.split == "train"]
    assert list(training.score.value_counts().sort_index()) == training_levels


def test_the_sets_of_posts_have_their_sizes(data):
    assert list(load_posts("chnsenticorp")[0].label.value_counts()) == [2443, 2443]
    assert set(load_posts("vast_test")[0].label) == {"supportive", "opposed"}


def test_levels_stand_lowest_first_and_no_id_names_a_respondent(data):
    _, asap = answers.load_set("asap_sas")
    assert ["".join(question.levels) for question in asap.values()][1:3] == ["0123", "012"]
    table, questions = answers.load_set("istudio")
    assert table.id.is_unique and table.id.str.fullmatch(r"(train|dev|UA)-\d+").all()
    assert all(question.passage for question in questions.values())


def test_level_names_are_what_the_rubrics_open_with(data):
    _, named = answers.load_set("beetle", "names")
    names = {tuple(question.levels.values()) for question in named.values()}
    assert names == {("Incorrect", "Partially Correct", "Correct")}


def test_transfer_trains_on_the_sources_and_tests_on_the_targets_in_english(data, book, run_cells):
    load_experiment = run_cells("ruspan/benchmarks", {})["load_experiment"]
    table, questions = load_experiment("beetle", "pt_asag", "own", solution=False)
    assert table.split.value_counts().to_dict() == {"train": 3941, "pt_asag UA": 366}
    assert {(question.language, question.solution) for question in questions.values()} == {("en", "")}


def test_a_rubric_file_brings_its_solutions(tmp_path):
    _, own = answers.load_set("sample")
    entries = {key: {"question": "?", "levels": dict.fromkeys(q.levels, "New.")} for key, q in own.items()}
    entries["spoon"]["solution"] = "Another."
    (tmp_path / "new.yaml").write_text(yaml.safe_dump({"questions": entries}))
    _, new = answers.load_set("sample", str(tmp_path / "new.yaml"))
    assert (new["spoon"].solution, new["spoon"].levels["0"]) == ("Another.", "New.")
    assert new["prime"].solution == own["prime"].solution != ""


def test_level_names_are_refused_for_a_scale_that_has_none():
    with pytest.raises(InputError, match="have no names"):
        answers.load_set("sample", "names")


def test_the_anchors_learn_words_and_stay_on_each_scale(book, run_cells):
    anchors = run_cells("ruspan/benchmarks", {})["anchors"]
    questions = {"a": Question("?", {"0": "", "1": "", "2": ""}), "b": Question("?", {"1": "", "3": ""})}
    training = pd.DataFrame({"question_id": "a", "answer": ["no"] * 3 + ["yes"] * 2, "score": list("00022")})
    test = pd.DataFrame({"question_id": ["a", "b"], "answer": "yes", "score": ""})
    assert anchors(training, test, questions).to_numpy().tolist() == [["0", "2"], ["1", "1"]]


def test_no_bill_is_among_both_the_development_and_the_test_speeches(data):
    development, test = (load_posts(f"speeches_{split}")[0] for split in ("dev", "test"))
    assert len(development) + len(test) == 1055 + 83
    assert not set(development.id.str[:3]) & set(test.id.str[:3])
    assert list(test.label[:400].value_counts()) == [200, 200]


def test_perturbing_scores_the_same_answers_on_altered_rubrics(book, run_cells):
    given = {"train_limit": 10, "test_limit": 5, "epochs": 1, "perturb": True}
    cells = run_cells("ruspan/benchmarks", given)
    assert (
        len(cells["seen"]) == len(cells["training"]) < len(cells["pool"])
    )  # which the anchors are fitted on
    for item in cells["record"]["items"]:
        assert list(item["shuffled"]) != list(item["p"])
        assert item["shuffled"] == pytest.approx(item["p"], abs=1e-4)  # reindexed RIM does not feel the order
        assert item["vague"] != item["p"]
    own, borrowed = cells["questions"], cells["altered"]["borrowed"]
    assert borrowed["price"].levels in (own["spoon"].levels, own["puddle"].levels)
    assert borrowed["price"].question == own["price"].question
    [new, *_] = (item for item in cells["record"]["items"] if item["question"] == "price")
    assert new["borrowed"] != pytest.approx(new["p"], abs=1e-4)


def test_a_rubric_that_cannot_be_altered_stops_a_run_before_it_trains(book, run_cells, monkeypatch):
    monkeypatch.setattr(
        "tefspan.answers.adapter_scorer.train_network", lambda *_, **__: pytest.fail("trained")
    )
    table, questions = answers.load_set("sample", "own")
    questions["price"] = replace(questions["price"], levels={str(n): f"{n} points." for n in range(5)})
    monkeypatch.setattr(answers, "load_set", lambda *_: (table, questions))
    with pytest.raises(InputError, match="at most 4 levels"):
        run_cells("ruspan/benchmarks", {"perturb": True})


def test_every_shipped_row_is_the_authors_or_is_marked_as_unchecked(data, book):
    for sides in ruspan_runs.read_runs().values():
        for run in sides.values():
            unchecked = run.records[0]["summary"].get("provenance", {}).get("unchecked", {})
            for split, items in run.items[~run.items.split.isin(unchecked)].groupby("split"):
                dataset, part = run.test_of(split).split()
                rows = answers.load_set(dataset)[0].query("split == @part").set_index("id").loc[items.id]
                assert list(rows.score) == list(items.gold)
                assert list(rows.question_id) == list(items.question.str.removeprefix(f"{dataset} "))


def test_a_trial_says_how_it_was_made_and_its_command_gives_its_parameters(book, run_cells):
    trials = [record for record in records.read_records("ruspan") if "trial" in record["parameters"]]
    assert len(trials) == 8
    for record in trials:
        provenance = record["summary"]["provenance"]
        assert "18d702a" in provenance["made_by"] and provenance["differs_from_the_paper"]
        words = provenance["command"].split()[3:]
        given = dict(zip(words[1::3], words[2::3], strict=True))
        parameters = check_parameters(run_cells("ruspan/benchmarks", given, until="parameters"))
        expected = dict(record["parameters"])
        if "leaves out PT-ASAG" in provenance.get("command_differs", ""):
            expected["test_on"] = expected["test_on"].replace("+pt_asag", "")
        assert parameters | {"trial": "H100"} == expected


def test_questions_that_a_run_did_not_train_on_are_resampled_whole(book):
    run = ruspan_runs.read_runs()["SmolLM2-1.7B on Beetle and SciEntsBank, H100 trial"]["ruspan_no_align"]
    clusters = [run.outcomes(split).cluster.nunique() for split in ("beetle UA", "beetle UQ", "pt_asag UA")]
    assert clusters == [439, 9, 15]


def test_a_record_of_the_two_layer_head_opens_apart_from_the_others(book):
    [run] = ruspan_runs.read_runs()["SmolLM2-135M on Beetle, H100 trial"].values()
    [record] = run.records
    parameters = record["parameters"] | {"trial": "", "method": "rubric_first_tag", "steady": True}
    records.write_record("ruspan", parameters, record["model"], {}, record["items"], losses=[1.1])
    old = ruspan_runs.read_runs()["SmolLM2-135M on Beetle, with a two-layer head"]["rubric_first_tag"]
    assert old.estimate("UA") == run.estimate("UA")


def test_a_fixed_head_is_refused_another_scale_before_it_trains(data, book, run_cells):
    given = {
        "dataset": "beetle",
        "test_on": "pt_asag",
        "method": "sequence_classification",
        "model": "no/such",
    }
    with pytest.raises(InputError, match="no output for the level '3'"):
        run_cells("ruspan/benchmarks", given)


def test_the_shipped_survey_of_rubrics_is_that_of_the_authors_files(data, root, run_cells, monkeypatch):
    monkeypatch.chdir(root)
    cells = run_cells("ruspan/rubrics", {}, until="survey")
    found = pd.concat(map(cells["survey"], ["beetle", "scientsbank"]), ignore_index=True)
    pd.testing.assert_frame_equal(found, records.read_published("ruspan_rubrics"))


@pytest.mark.parametrize(
    ("dataset", "test_on", "table"),
    [
        ("beetle+istudio", "beetle", "mono"),
        ("beetle", "istudio", "transfer"),
        ("piqa", "", "other_tasks"),
        ("piqa", "beetle", "transfer"),
    ],
)
def test_a_run_belongs_with_one_of_the_papers_tables(dataset, test_on, table):
    assert ruspan_runs.table_of({"dataset": dataset, "test_on": test_on}) == table
