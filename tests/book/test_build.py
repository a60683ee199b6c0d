"""`tefspan book`: what it runs, and in what order."""

import re
import shutil
import threading
from pathlib import Path
from unittest.mock import Mock

import pytest
from tefspan.book import records, site
from tefspan.book.profiles import Planned, read_profile
from tefspan.cli import main

ROOT = Path(__file__).parents[2]


def test_a_plan_runs_and_copies_nothing(tmp_path, capsys):
    assert (
        main(["book", "--profile", "cpu", "--only", "fusion", "--plan", "--dir", str(tmp_path / "new")]) == 0
    )
    assert "dataset=imdb_test" in capsys.readouterr().out and not (tmp_path / "new").exists()


def test_copying_the_book_overwrites_nothing(tmp_path, capsys):
    (tmp_path / "notebooks").mkdir()
    assert main(["book", "--dir", str(tmp_path)]) == 2
    assert "overwrite" in capsys.readouterr().err


def test_a_misspelt_parameter_fails_the_run_and_leaves_the_chapter_alone(tmp_path, capsys):
    for folder in ("tef", "profiles"):
        (tmp_path / "notebooks" / folder).mkdir(parents=True)
    original, copy = (
        (ROOT / "notebooks/tef/derivation.ipynb").read_bytes(),
        tmp_path / "notebooks/tef/derivation.ipynb",
    )
    copy.write_bytes(original)
    (tmp_path / "_toc.yml").touch()
    (tmp_path / "notebooks/profiles/quick.yaml").write_text("tef/derivation: [{sede: 1}]")
    assert main(["book", "--dir", str(tmp_path)]) == 1
    assert "Did you mean 'seed'" in capsys.readouterr().err and copy.read_bytes() == original


@pytest.fixture
def small_book(tmp_path):
    """Three chapters, and profiles for the test to write."""
    for chapter in ("tef/votes", "tef/derivation", "ruspan/benchmarks"):
        (tmp_path / "notebooks" / chapter).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / f"notebooks/{chapter}.ipynb", tmp_path / f"notebooks/{chapter}.ipynb")
    (tmp_path / "notebooks/profiles").mkdir()
    (tmp_path / "_toc.yml").touch()
    return tmp_path


def test_a_batch_reports_obstacles_first_carries_on_and_skips_what_has_its_record(
    small_book, monkeypatch, capsys
):
    (small_book / "notebooks/profiles/quick.yaml").write_text("ruspan/benchmarks: []")
    (small_book / "notebooks/profiles/cpu.yaml").write_text(
        "ruspan/benchmarks: [{seed: [1, 2]}, {dataset: istudio}]"
    )
    defaults = read_profile(small_book, "cpu")[0].defaults
    executed = []

    def execute(notebook, output, given, threads):
        executed.append((given["seed"], capsys.readouterr().err))
        output.parent.mkdir(parents=True, exist_ok=True)
        output.touch()
        if given["seed"] == 2:
            records.write_record("ruspan", defaults | given, {}, {}, [])
        return len(executed) > 1

    monkeypatch.chdir(small_book)
    monkeypatch.setenv("TEFSPAN_DATA", str(small_book))
    monkeypatch.setattr("pooch.HTTPDownloader.__call__", Mock(side_effect=ConnectionError))
    monkeypatch.setattr(site, "_execute", execute)
    monkeypatch.setattr(site, "_build_site", lambda root: 0)
    command = ["book", "--profile", "cpu", "--dir", str(small_book)]
    assert main(command) == 1 and "istudio/train.csv" in executed[0][1]
    assert re.search(
        r"failed:\n.*istudio: left out\n.*seed=1: see \S+unfinished.ipynb\n$", capsys.readouterr().err
    )
    shutil.rmtree(small_book / "_build/runs")
    main(command)
    main(command)  # seed 1 now has a finished notebook, but still no record
    main([*command, "--again"])
    assert [seed for seed, _ in executed] == [1, 2, 1, 1, 1, 2]


def test_quick_chapters_run_side_by_side_once_the_long_runs_are_done(small_book, monkeypatch):
    (small_book / "notebooks/profiles/quick.yaml").write_text("{tef/votes: [{}], tef/derivation: [{}]}")
    (small_book / "notebooks/profiles/cpu.yaml").write_text("tef/derivation: [{seed: 1}]")
    both, executed, published = threading.Barrier(2, timeout=30), [], []

    def execute(notebook, output, given, threads):
        if not given:
            both.wait()
        executed.append((given, threads))
        output.parent.mkdir(parents=True, exist_ok=True)
        output.touch()
        return notebook.stem != "votes"

    monkeypatch.setattr(site, "cpu_count", lambda: 4)
    monkeypatch.setattr(site, "_execute", execute)
    monkeypatch.setattr(site, "_publish", lambda _, notebook: published.append(notebook.stem))
    monkeypatch.setattr(site, "_build_site", lambda root: 0)
    assert main(["book", "--profile", "cpu", "--dir", str(small_book)]) == 1
    assert executed == [({"seed": 1}, None), ({}, 2), ({}, 2)] and published == ["derivation"]


def test_a_model_that_cannot_be_had_is_an_obstacle(monkeypatch):
    def gated(*_, **__):
        raise OSError("403")

    monkeypatch.setattr("transformers.utils.cached_file", gated)
    assert "hf auth login" in site._obstacle(Planned("tef/fusion", {"model": "some/gated-model"}, {}))
