"""The plan of a profile, and the costs behind it."""

import re

import pytest
from tefspan.book import costs, records, site
from tefspan.book.architectures import ARCHITECTURES
from tefspan.book.claims import runs_by_claim
from tefspan.book.copies import copy_book
from tefspan.book.profiles import read_runs
from tefspan.book.ruspan_runs import side_of
from tefspan.cli import main
from tefspan.engine.loading import GPU_PACK

QWEN = "Qwen/Qwen2.5-7B-Instruct"


@pytest.fixture
def copy(root, tmp_path, monkeypatch):
    copy_book(root, tmp_path / "copy")
    monkeypatch.chdir(tmp_path / "copy")
    return tmp_path / "copy"


@pytest.fixture
def plan(copy, capsys):
    def printed(*flags, profile="gpu"):
        assert main(["book", "--profile", profile, "--plan", *flags]) == 0
        return capsys.readouterr().out

    return printed


def least(printed):
    """Each claim's least hours, and the flags that run it."""
    found = re.findall(r"^(\w\d).*\n +least: ([\d.]+) h.*:  (--claim.*)", printed, re.M)
    return {claim: (float(hours), flags.split()) for claim, hours, flags in found}


@pytest.mark.parametrize(
    ("name", "billions"),
    [
        ("HuggingFaceTB/SmolLM2-1.7B-Instruct", 1.71),
        ("HuggingFaceTB/SmolLM3-3B", 3.08),
        ("Qwen/Qwen2.5-1.5B-Instruct", 1.54),
        (QWEN, 7.61),
        ("Qwen/Qwen3-14B", 14.77),
        ("meta-llama/Llama-3.2-1B-Instruct", 1.24),
        ("meta-llama/Llama-3.2-3B-Instruct", 3.21),
        ("meta-llama/Llama-3.1-8B-Instruct", 8.03),
        ("mistralai/Mistral-7B-v0.1", 7.24),
    ],
)
def test_an_architecture_has_its_models_size(name, billions):
    shape = ARCHITECTURES[name]
    assert (shape.layer_weights + shape.embedding_weights) / 1e9 == pytest.approx(billions, abs=0.01)


def test_the_gpu_plan_is_short_and_gives_each_of_the_papers_claims_a_cost(plan):
    printed = plan()
    assert len(printed.splitlines()) < 100 and "estimates for one T4" in printed
    on_t4, on_a100 = least(printed), least(plan("--card", "a100"))
    assert {f"T{n}" for n in range(1, 7)} | {f"R{n}" for n in range(1, 10)} <= set(on_t4)
    assert on_t4["T1"][0] < 2 < on_t4["R3"][0] and on_a100["R3"][0] < on_t4["R3"][0]
    assert "--load-in-4bit" in on_t4["T1"][1] and "--load-in-4bit" not in on_a100["T1"][1]


@pytest.mark.parametrize(("claim", "count"), [("T1", 1), ("T5", 2), ("R6", 2)])
def test_the_flags_that_the_plan_prints_run_just_that_claim(plan, monkeypatch, claim, count):
    started = []
    monkeypatch.setattr(site, "_run_and_publish", lambda root, runs, refreshes: started.extend(runs) or 0)
    assert main(["book", "--profile", "gpu", *least(plan())[claim][1]]) == 0
    assert len(started) == count and len({(run.model, run.dataset) for run in started}) == 1
    assert {run.parameters["load_in_4bit"] for run in started} == {claim.startswith("T")}


def test_a_claim_takes_the_runs_that_it_compares(root):
    claims = runs_by_claim(root, read_runs(root, "gpu"))
    assert {side_of(run.parameters) for run in claims["R8"]} == {
        "ruspan_condiff",
        "ruspan_condiff no_solution",
    }
    assert all(run.given.get("test_on") for run in claims["R3"])
    assert not any(run.given.get("test_on") or run.dataset == "piqa" for run in claims["R1"])


@pytest.mark.parametrize("profile", ["cpu", "gpu"])
def test_the_plan_shows_which_runs_have_their_records(copy, plan, profile):
    run = read_runs(copy, profile, "fusion")[0]
    records.write_record("tef", run.parameters, {}, {}, [])
    assert f"{run} (done)\n" in plan("--only", "fusion", profile=profile)
    records.record_path("tef", run.parameters).unlink()
    printed = plan("--only", "fusion", profile=profile)
    assert str(run) in printed and f"{run} (done)" not in printed


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--profile gpu --claim T9", "unknown claim 'T9'"),
        ("--profile gpu --model Qwen2.5-7B", "Did you mean 'Qwen2.5-7B-Instruct'"),
        ("--profile gpu --dataset betle", "Did you mean 'beetle'"),
        ("--profile gpu --card T5", "unknown card"),
        ("--profile gpu --claim T1 --dataset beetle", "No run"),
        ("--claim T1", "need --profile"),
    ],
)
def test_a_mistake_in_the_choice_is_named(copy, capsys, flags, cause):
    assert main(["book", "--plan", *flags.split()]) == 2
    assert cause in capsys.readouterr().err


def test_a_cards_record_takes_the_place_of_the_estimates():
    """The figures here are made up."""
    item = {"check": "measure", "outcome": "passed", "model": QWEN, "in_4bit": False, "shrank": False}
    check = {
        "hardware": {"gpu": "NVIDIA L4"},
        "items": [item | {"peak_mb": 20480, "tokens": 1000, "seconds": 2}],
    }
    assert costs.memory("measure", QWEN, False, [check]) == costs.Memory(21, measured=True)
    assert not costs.memory("measure", QWEN, True, [check]).measured
    assert costs.find_card("T4", [check]) == costs.CARDS["T4"]
    given = {"dataset": "imdb_test", "limit": 2000}
    seconds = 3600 * costs.hours("tef/fusion", given, QWEN, costs.find_card("L4", [check]))
    assert seconds == pytest.approx(90 + 2000 * 650 / 500)


def test_every_model_of_the_gpu_profile_can_be_costed(root):
    named = {run.given.get("model") for run in read_runs(root, "gpu")}
    assert named - {None, ""} <= set(ARCHITECTURES)


@pytest.mark.slow
def test_the_presets_allow_for_the_longest_packs_of_asap_sas(data, real):
    from tefspan.answers.rubrics import read_answers
    from tefspan.book.experiments import load_set
    from tefspan.engine.segments import make_packs
    from tefspan.ruspan.layouts import serialiser
    from tefspan.ruspan.settings import Settings
    from tefspan.ruspan.training import plan_steps

    table, questions = load_set("asap_sas")
    answers = read_answers(table.sample(1600, random_state=0), questions)[1]
    serialise = {key: serialiser(real, question, "causal") for key, question in questions.items()}
    lengths = []
    for step in plan_steps(answers, Settings(), epoch=0):
        requests = [serialise[answers[i].question_id](answers[i].text).request for i in step]
        lengths += [len(pack.tokens) for pack in make_packs(requests, GPU_PACK, carry=False)]
    assert 0.75 * costs.TRAINING_PACK < max(lengths) <= costs.TRAINING_PACK
