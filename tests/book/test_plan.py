"""The plan of a profile, and the costs behind it."""

import json
import re
import shutil
from pathlib import Path

import pytest
from tefspan.book import records, site
from tefspan.book.claims import read_claims
from tefspan.book.copies import copy_book
from tefspan.book.profiles import read_profile
from tefspan.book.random_models import ARCHITECTURES
from tefspan.book.ruspan_runs import side_of
from tefspan.cli import main

QWEN = "Qwen/Qwen2.5-7B-Instruct"


@pytest.fixture
def copy(root, tmp_path, monkeypatch):
    copy_book(root, tmp_path / "copy")
    monkeypatch.chdir(tmp_path / "copy")
    return tmp_path / "copy"


@pytest.fixture
def plan(copy, capsys):
    def printed(*flags, profile="gpu"):
        capsys.readouterr()
        assert main(["book", "--profile", profile, "--plan", *flags]) == 0
        return capsys.readouterr().out

    return printed


def test_a_claim_takes_the_runs_that_it_compares(root):
    runs = read_profile(root, "gpu")
    claims = {key: claim.runs_among(runs) for key, claim in read_claims(root).items()}
    assert {side_of(run.parameters) for run in claims["R8"]} == {
        "ruspan_no_align",
        "ruspan_no_align no_solution",
    }
    assert all(run.given.get("test_on") for run in claims["R3"])
    assert not any(run.given.get("test_on") or run.given["dataset"] == "piqa" for run in claims["R1"])


@pytest.mark.parametrize("profile", ["cpu", "gpu"])
def test_the_plan_shows_which_runs_have_their_records(copy, plan, profile):
    run = read_profile(copy, profile, "fusion")[0]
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
        ("--profile gpu --claim T1 --dataset beetle", "Among the chosen runs: unknown dataset"),
        ("--profile cpu --claim R8", "None of these runs"),
        ("--claim T1", "need --profile"),
    ],
)
def test_a_mistake_in_the_choice_is_named(copy, capsys, flags, cause):
    assert main(["book", "--plan", *flags.split()]) == 2
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize("flags", [[], ["--card", "T4"]])
def test_a_card_that_was_never_measured_has_no_hours_or_memory(plan, copy, flags):
    shutil.rmtree(copy / "book/results/gpu_check", ignore_errors=True)
    printed = plan(*flags)
    assert "first run `make gpu-check`" in printed and not re.search(r"\d h\b|GB", printed)
    assert len(printed.splitlines()) < 100 and re.search(r"^T1: 0 of \d+ done$", printed, re.M)


def test_a_measured_card_gives_the_hours_and_memory_of_the_models_measured_on_it(plan, monkeypatch):
    """The figures here are made up."""
    trial = {"check": "measure", "model": QWEN, "in_4bit": False, "outcome": "skipped"}
    measured = {"in_4bit": True, "outcome": "passed", "peak_mb": 9216, "tokens": 1000, "seconds": 9}
    training = trial | measured | {"check": "train", "model": "meta-llama/Llama-3.2-1B-Instruct"}
    monkeypatch.setattr(records, "_hardware", lambda device: {"gpu": "NVIDIA L40S"})
    records.write_record(
        "gpu_check", {"dataset": "random", "model": "L40S"}, {}, {}, [trial, trial | measured, training]
    )
    lines = plan("--card", "l40s", "--dataset", "imdb_test", "--only", "fusion").splitlines()
    assert lines[-1].endswith(f"({2000 * 650 * 9 / 1000 / 3600:.1f} h, 9 GB, 4-bit)")
    assert re.search(r"^R1: .* h, 9 GB, 4-bit for", plan(), re.M)
    assert "GB" not in plan("--model", "Qwen3-14B") + plan("--card", "L4")

    own = {"dataset": "asap_sas_short", "model": training["model"]}  # a set of which we know no size
    Path("notebooks/profiles/gpu.yaml").write_text(json.dumps({"ruspan/benchmarks": [own]}))
    assert "GB" not in plan()


def test_flags_run_just_one_claims_runs(copy, monkeypatch):
    started = []
    monkeypatch.setattr(site, "_run_and_publish", lambda root, runs, refreshes: started.extend(runs) or 0)
    flags = "--claim T1 --model Qwen2.5-7B-Instruct --dataset mind_zh --load-in-4bit"
    assert main(["book", "--profile", "gpu", *flags.split()]) == 0
    assert [(run.given["dataset"], run.parameters["load_in_4bit"]) for run in started] == [("mind_zh", True)]


def test_gpu_check_can_build_every_model_of_the_papers_runs(root):
    runs = read_profile(root, "gpu", "fusion") + read_profile(root, "gpu", "benchmarks")
    assert {run.parameters["model"] for run in runs} <= set(ARCHITECTURES)
