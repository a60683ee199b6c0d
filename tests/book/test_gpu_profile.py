"""A dry run of the gpu profile on a CPU: each run, on a few rows, with a tiny model of its backbone's family."""

import ctypes
import gc
import platform
from functools import cache
from pathlib import Path

import pytest
from tefspan.book import claims, records
from tefspan.book.data import answers, posts
from tefspan.book.profiles import Planned, read_profile
from tefspan.book.random_models import ARCHITECTURES

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning")]
RUNS = read_profile(Path(__file__).parents[2], "gpu")
# Each takes the place of the run's own value, in the chapters that have that parameter.
SMALL = {
    "device": "cpu",
    "precision": "float32",
    "epochs": 1,
    "seed": 0,
    "learning_rate": 1e-4,
    "rounds": 1,
    "steps": 1,
    "questions": 1,
    "class_size": 4,
    "new_posts": 2,
    "edits": 1,
    "max_tokens": 2,
    "max_length": 8192,  # a token is a character here
    "nli_model": "",  # a pipeline of transformers' own, which is no backbone
}
LIMITS = {"tef/construction": 24, "apply/both": 12, "ruspan/rubrics": 0}


class Recorded(Exception):
    """A chapter has written its record. What follows only draws, and is the same for every run."""


def family_of(run):
    shape = ARCHITECTURES.get(run.given.get("model"))
    return shape.model_type if shape else "llama"


@pytest.fixture(scope="module")
def tiny_of(model_of, sentencepiece_tokenizer):
    @cache
    def tiny(family):
        tokenizer = sentencepiece_tokenizer if family == "mistral" else None
        # A token is a character here, so the context and Mistral's window are four times the real ones.
        window = {"sliding_window": 16384} if family == "mistral" else {}
        sizes = {
            "num_hidden_layers": 1,
            "head_dim": 16,
            "max_position_embeddings": 32768,
            "pad_token_id": None,
        }
        return model_of(family, tokenizer=tokenizer, **sizes, **window)

    return tiny


@pytest.fixture
def dry_run(stand_ins, book, run_cells, tiny_of, monkeypatch):
    """Runs that differ only in a backbone's size, the seed, the rate or the epochs are one dry run."""
    load_set = cache(answers.load_set)

    @cache
    def a_few_short_ones(name, rubrics="own"):
        table, questions = load_set(name, rubrics)
        lengths = table.question_id.map({key: len(repr(question)) for key, question in questions.items()})
        rows = table.loc[lengths.sort_values(kind="stable").index].groupby("split").head(3)
        return rows, questions if name == "alice_lp" else {key: questions[key] for key in rows.question_id}

    for language in ("en", "zh"):  # the whole of MIND needs the network
        monkeypatch.setitem(posts.POSTS, f"mind_{language}", posts.POSTS[f"mind_{language}_sample"])
    monkeypatch.setattr(claims, "show_claims", lambda *keys: None)  # it only draws
    done = set()
    write_record = records.write_record

    def write_and_stop(*given, **summary):
        raise Recorded(write_record(*given, **summary))

    def run_once(run):
        small = SMALL | {"limit": LIMITS.get(run.chapter, 2), "model": tiny_of(family_of(run))}
        if run.chapter == "apply/marks":
            small |= {"marks": 30, "test_limit": 10}
        given = run.given | {name: value for name, value in small.items() if name in run.defaults}
        if (key := repr(sorted(given.items()))) in done:
            return
        done.add(key)
        if run.chapter == "ruspan/rubrics":
            run_cells(run.chapter, given)
            assert (book / "_build/rubrics/alice_lp.yaml").is_file()
            return
        with monkeypatch.context() as patch, pytest.raises(Recorded) as stopped:
            patch.setattr(records, "write_record", write_and_stop)
            if run.chapter == "ruspan/benchmarks":
                patch.setattr(answers, "load_set", a_few_short_ones)
            run_cells(run.chapter, given)
        items = stopped.value.args[0]["items"]
        assert items and Planned(run.chapter, given, run.defaults).is_done(book), str(run)
        if run.chapter == "ruspan/benchmarks":
            assert all(sum(item["p"].values()) == pytest.approx(1, abs=1e-3) for item in items), str(run)

    return run_once


def give_memory_back():
    """One process makes all the runs. A chapter's names refer to each other, and glibc keeps what torch frees."""
    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def group_of(run):
    return run.chapter, family_of(run), run.parameters.get("dataset", "")


@pytest.mark.parametrize("group", sorted(set(map(group_of, RUNS))), ids="-".join)
def test_every_run_passes(dry_run, group):
    if group[2] == "alice_lp":  # one of its runs reads the rubrics that this chapter writes
        dry_run(next(run for run in RUNS if run.chapter == "ruspan/rubrics"))
    for run in RUNS:
        if group_of(run) == group:
            dry_run(run)
            give_memory_back()
