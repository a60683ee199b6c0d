"""A profile's runs: what they are, which of them are done, and what the rest would cost on a measured card."""

import ast
import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from tefspan.book import records
from tefspan.book.data import SETS
from tefspan.errors import InputError, unknown
from tefspan.storage import digest

_READINGS_IN_A_STEP = 2.5  # what training on a token costs, against reading it


@dataclass(frozen=True, eq=False)
class Planned:
    """A run of a chapter. `given` is what the profile sets, and `defaults` is the chapter's parameters cell."""

    chapter: str
    given: dict[str, Any]
    defaults: Mapping[str, Any]

    def __str__(self) -> str:
        return " ".join([self.chapter, *(f"{name}={value}" for name, value in self.given.items())])

    @property
    def parameters(self) -> dict[str, Any]:
        return {**self.defaults, **self.given}

    @property
    def kind(self) -> str | None:
        return records.KINDS.get(self.chapter)

    def notebook(self, root: Path) -> Path:
        """Where its executed notebook is kept."""
        return root / "_build" / "runs" / f"{self.chapter}-{digest(sorted(self.given.items()))[:8]}.ipynb"

    def is_done(self, root: Path) -> bool:
        """Whether it has its record. A chapter that writes none goes by its kept notebook."""
        path = records.record_path(self.kind, self.parameters, root) if self.kind else self.notebook(root)
        return path.exists()


def read_profile(root: Path, profile: str, only: str | None = None, in_4bit: bool = False) -> list[Planned]:
    """A profile lists, for each chapter, the parameters of its runs. A list stands for a run with each value."""
    folder = root / "notebooks" / "profiles"
    chapters = list(yaml.safe_load((folder / "quick.yaml").read_text(encoding="utf-8")))
    wanted = [name for name in chapters if only in (None, name, Path(name).name)]
    if not wanted:
        raise unknown("chapter", only, chapters)
    entries = yaml.safe_load((folder / f"{profile}.yaml").read_text(encoding="utf-8"))
    runs = []
    for chapter in filter(entries.get, wanted):
        defaults = read_defaults(root / "notebooks" / f"{chapter}.ipynb")
        for entry in entries[chapter]:
            if in_4bit and "load_in_4bit" in defaults:
                entry = entry | {"load_in_4bit": True}
            choices = [value if isinstance(value, list) else [value] for value in entry.values()]
            for values in product(*choices):
                runs.append(Planned(chapter, dict(zip(entry, values, strict=True)), defaults))
    return runs


def read_defaults(notebook: Path) -> dict[str, Any]:
    """What its parameters cell sets."""
    try:
        cells = json.loads(notebook.read_bytes())["cells"]
        tagged = [
            "".join(cell["source"]) for cell in cells if "parameters" in cell["metadata"].get("tags", [])
        ]
        lines = [line for line in ast.parse("\n".join(tagged)).body if isinstance(line, ast.AnnAssign)]
        return {ast.unparse(line.target): ast.literal_eval(line.value) for line in lines if line.value}
    except (OSError, ValueError, KeyError, SyntaxError) as error:
        raise InputError(f"{notebook}: cannot read its parameters as literals ({error}).") from error


def having(runs: list[Planned], parameter: str, value: str) -> list[Planned]:
    """The runs with this value of a parameter. A model may be named without its owner."""
    values = {run: Path(run.parameters.get(parameter, "")).name for run in runs}
    chosen = [run for run in runs if values[run] == Path(value).name]
    if not chosen:
        raise unknown(parameter, value, sorted(set(values.values()) - {""}), "Among the chosen runs")
    return chosen


class _Cost(NamedTuple):
    hours: float
    gb: float
    in_4bit: bool

    def __str__(self) -> str:
        return f"{max(self.hours, 0.1):,.1f} h, {self.gb:.0f} GB{', 4-bit' * self.in_4bit}"


def print_plan(
    root: Path, runs: list[Planned], claims: Mapping[str, set[Planned]], card: str | None, list_all: bool
) -> None:
    """`root` holds the records. A `card` of None gives no costs, and an empty one those of any measured card."""
    done = {run for run in runs if run.is_done(root)}
    print(f"{len(done)} of {len(runs)} runs are done.")
    costs = {}
    if card is not None and (check := _find_check(root, card)):
        print(
            f"Hours and memory follow from what `make gpu-check` measured on one {check['hardware']['gpu']}."
        )
        costs = {run: cost for run in runs if run not in done and (cost := _cost(run, check["items"]))}
    elif card is not None:
        print(f"For hours and memory, first run `make gpu-check` on your {card or 'card'}.")

    print()
    others = set(runs).difference(*claims.values())
    for heading, members in {**claims, "The runs that no claim needs": others}.items():
        line = f"{heading}: {len(members & done)} of {len(members)} done"
        if known := [costs[run] for run in members if run in costs]:
            hours, gb, in_4bit = zip(*known, strict=True)
            line += f"; {_Cost(sum(hours), max(gb), any(in_4bit))} for {len(known)} of the rest"
        if members:
            print(line)

    print()
    for run in runs:
        if run in done:
            print(f"{run} (done)")
        elif list_all:
            print(f"{run} ({costs[run]})" if run in costs else run)
    if not list_all:
        print("Add --claim, --model, --dataset or --only to list some runs, and leave out --plan to do them.")


def _find_check(root: Path, card: str) -> records.Record | None:
    """`RTX4090` names an `NVIDIA GeForce RTX 4090`, but `L4` no `NVIDIA L40S`."""
    wanted = card.upper().replace(" ", "")
    for check in records.read_records("gpu_check", root):
        words = check["hardware"]["gpu"].upper().replace("RTX ", "RTX").replace("-", " ").split()
        if not wanted or wanted in words:
            return check
    return None


def _cost(run: Planned, trials: Iterable[Mapping[str, Any]]) -> _Cost | None:
    """From the trial of its model: in 4 bits only where that is asked for, or where 16 did not fit."""
    given = run.parameters
    job = {"tef": "measure", "ruspan": "train"}.get(run.kind or "")
    for trial in trials:
        is_alike = (trial["check"], trial["model"], trial["outcome"]) == (job, given.get("model"), "passed")
        if is_alike and (trial["in_4bit"] or not given.get("load_in_4bit")):
            hours = _tokens(run) * trial["seconds"] / trial["tokens"] / 3600
            return None if math.isnan(hours) else _Cost(hours, trial["peak_mb"] / 1024, trial["in_4bit"])
    return None


def _tokens(run: Planned) -> float:
    """That a TEF run reads, or that a RUSPAN run trains on. NaN for a set of unknown size."""
    given = run.parameters
    tested = SETS.reindex((given.get("test_on") or given["dataset"]).split("+"))
    if run.kind == "tef":
        tested = tested.assign(judged=given["part_size"] or given["limit"] or tested.judged)
        return tested.judged @ tested.tokens
    sources = SETS.reindex(given["dataset"].split("+"))
    sources = sources.assign(training=given["train_limit"] or sources.training)
    epochs = 0 if given["method"] == "zero_shot_generation" else given["epochs"]
    in_an_epoch = sources.training @ sources.tokens
    in_the_test = tested.judged @ tested.tokens
    return epochs * in_an_epoch + in_the_test / _READINGS_IN_A_STEP
