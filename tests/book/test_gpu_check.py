"""`make gpu-check`, at its tiny size on the CPU."""

import nbformat
import pytest
import torch
from tefspan.book import chapter, gpu_check, records
from tefspan.book.random_models import Setting
from tefspan.engine import backbone
from tefspan.engine.attention import cut_bands
from tefspan.ruspan.settings import METHODS

QWEN = "Qwen/Qwen2.5-7B-Instruct"
SETTING = Setting(QWEN, "cpu", "bfloat16")


def test_every_trial_passes_and_a_cpus_record_is_never_taken_for_a_cards(book, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    shipped = records.read_records("gpu_check")
    assert gpu_check.main() == 0
    [path] = book.glob("_build/quick/gpu_check/*.json")
    items = records.read_record(path)["items"]
    assert [item for item in items if item["outcome"] != "passed"] == []
    assert {f"learn {method}" for method in METHODS} <= {item["check"] for item in items}
    for check in ("load", "recover"):
        assert {
            "4-bit" if item["in_4bit"] else item["precision"] for item in items if item["check"] == check
        } == {"bfloat16", "float16", "4-bit"}
    reading, training, call = map(gpu_check.in_words, items[:3])
    assert "as fast as transformers" in reading and "as fast as peft" in training and "posts a second" in call
    assert records.read_records("gpu_check") == shipped


def test_what_is_timed_has_shapes_that_the_warm_up_had_not(monkeypatch):
    lengths = []
    monkeypatch.setattr(backbone.Backbone, "probe", lambda self: None)
    monkeypatch.setattr(
        backbone, "cut_bands", lambda pack, *rest: lengths.append(len(pack.tokens)) or cut_bands(pack, *rest)
    )
    gpu_check.read(SETTING)
    gpu_check.train(SETTING)
    assert len(set(lengths)) == len(lengths) >= 4


def test_a_leaking_mask_fails_the_check_and_the_other_trials_still_run(book, monkeypatch, capsys):
    def leaking(pack, *rest):
        return [band._replace(mask=band.mask * (len(pack.requests) < 4)) for band in cut_bands(pack, *rest)]

    monkeypatch.setattr(backbone, "cut_bands", leaking)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    trials = [
        ("measure", SETTING, gpu_check.read),
        ("load", SETTING, gpu_check.load),
    ]
    monkeypatch.setattr(gpu_check, "_trials", lambda *_: trials)
    assert gpu_check.main() == 1
    printed = capsys.readouterr().out
    assert "differs from plain passes" in printed and "1 passed, 0 skipped, 1 failed" in printed


def test_a_model_that_does_not_fit_is_skipped_and_so_is_a_late_trial():
    def too_large(setting):
        raise torch.OutOfMemoryError

    trial = ("measure", SETTING, too_large)
    assert gpu_check._attempt(*trial, float("inf")) == {"outcome": "skipped", "cause": "it does not fit"}
    assert gpu_check._attempt(*trial, float("-inf")) == {"outcome": "skipped", "cause": "out of time"}


@pytest.mark.parametrize(
    ("name", "billions"),
    [
        ("HuggingFaceTB/SmolLM2-1.7B-Instruct", 1.71),
        (QWEN, 7.61),
        ("Qwen/Qwen3-14B", 14.77),
        ("meta-llama/Llama-3.2-1B-Instruct", 1.24),
        ("meta-llama/Llama-3.2-3B-Instruct", 3.21),
        ("meta-llama/Llama-3.1-8B-Instruct", 8.03),
        ("mistralai/Mistral-7B-v0.1", 7.24),
    ],
)
def test_a_random_model_has_its_namesakes_size(name, billions):
    assert Setting(name, "meta", "bfloat16").stock().num_parameters() / 1e9 == pytest.approx(
        billions, abs=0.01
    )


def test_the_hardware_chapter_shows_a_cards_figures_only_from_its_record(root, book, monkeypatch):
    """The card here is made up: its record holds one trial of a tiny model on the CPU."""
    cells = nbformat.read(root / "notebooks/manual/hardware.ipynb", 4).cells
    imports, checks = (
        next(c.source for c in cells if part in c.source) for part in ("use_theme()", "checks =")
    )
    said = []
    monkeypatch.setattr(chapter, "say", said.append)
    for path in book.glob("book/results/gpu_check/*"):
        path.unlink()
    exec(f"{imports}\n{checks}", {})
    assert "No card has been checked" in said[-1]

    item = {"check": "measure", "model": QWEN, "precision": "bfloat16", "in_4bit": False}
    item |= gpu_check._attempt("measure", SETTING, gpu_check.read, float("inf"))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda: "Made-up card")
    records.write_record("gpu_check", {"dataset": "random", "model": "made-up"}, {}, {}, [item])
    exec(f"{imports}\n{checks}", {})
    assert "Measured on one Made-up card" in said[-1]
