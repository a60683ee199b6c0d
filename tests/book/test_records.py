from pathlib import Path

import numpy as np
import pytest
from tefspan import InputError
from tefspan.book import records
from tefspan.book.data.answers import rubric_hash
from tefspan.book.profiles import Planned
from tefspan.book.ruspan_runs import layout_hash
from tefspan.posts.codebook import built_in, read_codebook
from tefspan.tef.prompts import prompt_hash

SHIPPED = sorted((Path(__file__).parents[2] / "book" / "results").glob("*/*.json"))


def test_only_a_run_on_real_data_counts_as_evidence(tmp_path, monkeypatch):
    (tmp_path / "notebooks" / "profiles").mkdir(parents=True)
    (tmp_path / "_toc.yml").touch()
    monkeypatch.chdir(tmp_path / "notebooks")
    for dataset in ("sample_film", "imdb_test"):
        written = records.write_record(
            "tef", {"dataset": dataset, "model": "a/b"}, {}, {}, [{"p": np.array([1e-9, 0.5])}]
        )
    assert records.read_records("tef") == [written] and written["items"] == [{"p": [1e-9, 0.5]}]


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "r.json").write_text('{"format": 2}')
    with pytest.raises(InputError, match="newer tefspan"):
        records.read_record(tmp_path / "r.json")


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_no_shipped_record_is_stale(path, defined_in):
    record = records.read_record(path)
    given = record["parameters"]
    if record["kind"] == "ruspan":
        expected = defined_in("ruspan/benchmarks").wording_hashes(given)
    elif record["kind"] == "gpu_check":  # random tokens, which no wording can make stale
        assert record["hardware"]["gpu"] and not record["hashes"]
        return
    elif record["kind"] == "rerun":
        expected = records.read_record(path.parents[1] / given["record"])["hashes"]
    elif record["kind"] == "ruspan_speed":
        expected = {"rubrics": rubric_hash(given["dataset"]), "layout": layout_hash("rim_reindexed")}
    elif record["kind"] == "branches":
        chapter = defined_in("apply/both")
        expected = chapter.method_hashes(chapter.CODEBOOKS[given["dataset"]])
    elif record["kind"] == "default_scorer":
        expected = defined_in("apply/marks").default_scorer_hashes(given["dataset"])
    else:
        codebook = read_codebook(built_in(record["summary"]["codebook"]))
        expected = {"prompts": prompt_hash(codebook, given.get("style") or "original")}
    assert record["hashes"] == expected | {"data": record["hashes"]["data"]}


def test_a_record_is_found_by_the_parameters_that_change_its_result(book):
    given = {"dataset": "imdb_test", "model": "a/b", "limit": 5}
    records.write_record("tef", given, {}, {}, [])
    assert records.record_path("tef", given | {"new": "", "out": "elsewhere"}).exists()
    assert not records.record_path("tef", given | {"new": "on"}).exists()
    assert not records.record_path("tef", given | {"limit": 0}).exists()


def test_a_run_is_recorded_only_for_the_chapter_that_wrote_it(book, monkeypatch):
    given = {"dataset": "imdb_train", "model": "a/b", "limit": 5}

    def is_done(chapter):
        return Planned(chapter, given, {}).is_done(book)

    assert not is_done("tef/prompts")
    records.write_record("tef_prompts", given, {}, {}, [])
    assert is_done("tef/prompts")
    assert not is_done("tef/mind") and not is_done("tef/votes")
    monkeypatch.chdir(book.parent)
    assert is_done("tef/prompts")
