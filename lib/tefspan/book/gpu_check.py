"""Try every GPU path on the papers' architectures, with random weights and no network: `make gpu-check`.

With no card it does the same at a tiny size on the CPU, which shows only that the code runs.
"""

import gc
import re
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import torch
import transformers

from tefspan.book import gpu_trials as trials
from tefspan.book import records
from tefspan.book.gpu_trials import Measured, Setting
from tefspan.engine.backbone import is_out_of_memory
from tefspan.engine.loading import choose_precision, has_bitsandbytes
from tefspan.ruspan.settings import METHODS

KIND = "gpu_check"
SECONDS = 540  # no trial starts after this
_DEFAULT = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
_SMALLEST = "meta-llama/Llama-3.2-1B-Instruct"
_READERS = ("Qwen/Qwen2.5-7B-Instruct", "Qwen/Qwen3-14B", "meta-llama/Meta-Llama-3-8B-Instruct")
_LEARNERS = (
    _SMALLEST,
    "mistralai/Mistral-7B-v0.1",
    "meta-llama/Llama-3.2-3B-Instruct",
    "meta-llama/Llama-3.1-8B-Instruct",
)


class _Trial(NamedTuple):
    check: str
    setting: Setting
    run: Callable[[Setting], Measured]


def _trials(device: str) -> Iterator[_Trial]:
    """The races come first, so that a slow card runs out of time only on the largest models."""
    usual = choose_precision(device)
    default = Setting(_DEFAULT, device, usual)
    yield _Trial("measure", default, partial(trials.read, race=True))
    yield _Trial("train", default, partial(trials.train, race=True))
    yield _Trial("whole call", default, trials.whole_call)
    if device == "cuda":  # a CPU never compiles
        yield _Trial("measure, compiled", default, partial(trials.read, race=True, compiles=True))

    halves = ["float16"] if usual == "float16" else ["bfloat16", "float16"]
    forms = [Setting(_SMALLEST, device, precision) for precision in halves]
    for setting in [*forms, Setting(_SMALLEST, device, usual, in_4bit=True)]:
        yield _Trial("load", setting, trials.load)
        yield _Trial("recover", setting, trials.recover)
    for method in METHODS:
        yield _Trial(
            f"learn {method}", Setting(_SMALLEST, device, usual), partial(trials.learn, method=method)
        )
    for check, run, models in [("measure", trials.read, _READERS), ("train", trials.train, _LEARNERS)]:
        for model in models:
            for in_4bit in (False, True):
                yield _Trial(check, Setting(model, device, usual, in_4bit), run)


def _attempt(trial: _Trial, deadline: float) -> Measured:
    if trial.setting.in_4bit and not has_bitsandbytes():
        return {"outcome": "skipped", "cause": "bitsandbytes is missing"}
    if time.monotonic() > deadline:
        return {"outcome": "skipped", "cause": "out of time"}
    try:
        with warnings.catch_warnings(action="ignore"):  # random weights give every label little mass
            measured = trial.run(trial.setting)
    except Exception as error:  # one fault must not hide the others
        if is_out_of_memory(error) and trial.check in ("measure", "train"):
            return {"outcome": "skipped", "cause": "it does not fit"}
        first_line = str(error).partition("\n")[0]
        return {"outcome": "failed", "cause": f"{type(error).__name__}: {first_line}"}
    return {"outcome": "passed", **measured}


def in_words(measured: Measured) -> str:
    """What one trial of a record found."""
    words = [measured["cause"]] if "cause" in measured else []
    for unit in ("tokens", "posts"):
        if unit in measured:
            words.append(f"{measured[unit] / measured['seconds']:,.0f} {unit} a second")
            words.append(f"{measured['peak_mb'] / 1024:.1f} GB")
    if "peer_seconds" in measured:
        peer = "peft" if measured["check"] == "train" else "transformers with a prefix cache"
        words.append(f"{measured['peer_seconds'] / measured['seconds']:.2f} times as fast as {peer}")
    return ", ".join(words)


def check(device: str) -> records.Record:
    """Run the trials and write their record. A CPU's is of tiny models, and goes where nothing draws it."""
    tiny = device == "cpu"
    machine = "cpu" if tiny else re.sub(r"\W+", "-", torch.cuda.get_device_name())
    parameters = {"dataset": "sample" if tiny else "random", "model": machine, "device": device}
    path = records.record_path(KIND, parameters)  # first, since it fails outside the book's folder
    transformers.logging.disable_progress_bar()
    deadline = time.monotonic() + SECONDS
    items = []
    for trial in _trials(device):
        setting = trial.setting
        form = "4-bit" if setting.in_4bit else setting.precision
        found = _attempt(trial, deadline)
        items.append(
            {
                "check": trial.check,
                "model": setting.model,
                "precision": setting.precision,
                "in_4bit": setting.in_4bit,
                **found,
            }
        )
        name = f"{'a tiny ' * tiny}{Path(setting.model).name}"
        words = filter(None, [trial.check, name, form, in_words(items[-1])])
        print(f"{found['outcome']:8}{'; '.join(words)}", flush=True)
        if not tiny:  # so that each peak is the trial's own
            gc.collect()
            torch.cuda.empty_cache()
    model = {"name": "random weights", "revision": "", "precision": choose_precision(device)}
    record = records.write_record(KIND, parameters, model, {}, items)
    print(f"Wrote {path.relative_to(records.book_root())}.")
    return record


def main() -> int:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    if device == "cpu":
        print(
            "PyTorch finds no NVIDIA card. Checking tiny models on the CPU, which says nothing of a card's speed."
        )
    outcomes = [item["outcome"] for item in check(device)["items"]]
    print(", ".join(f"{outcomes.count(word)} {word}" for word in ("passed", "skipped", "failed")) + ".")
    return int("failed" in outcomes)


if __name__ == "__main__":
    sys.exit(main())
