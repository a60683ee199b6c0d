"""RUSPAN's experiments, read from their records: each trained method with all its seeds."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tefspan.book import measures, records
from tefspan.book.data.answers import TASKS
from tefspan.book.figures import side_name
from tefspan.ruspan.questions import INSTRUCTIONS, Question
from tefspan.statistics import Estimate, tempered
from tefspan.storage import digest

ANCHORS = ("commonest", "tfidf")
# These add a seed or a test to a run, or move it to another machine. The rest make it another run.
_SAME_RUN = ("seed", "perturb", "transfer", "device", "precision")


@cache
def layout_hash(layout: str, language: str = "en") -> str:
    """Changes when a layout's tags, instructions, positions or mask change."""
    from tefspan.engine.loading import load_backbone
    from tefspan.engine.models import TINY
    from tefspan.engine.segments import Pack
    from tefspan.ruspan.layouts import serialiser

    levels = {"0": "No cause.", "1": "A cause is given."}
    question = Question("Why?", levels, "Because.", "A passage.", language)
    pack = Pack.of(serialiser(load_backbone(TINY, "cpu", "float32"), question, layout)("It is so.").request)
    instructions = INSTRUCTIONS[language] if layout in ("causal", "no_rubric") else ()
    return digest([pack.tokens, pack.positions, pack.visible().tolist(), instructions])


def most_probable(judged: Iterable[Mapping[str, float]]) -> list[str]:
    return [max(p, key=p.__getitem__) for p in judged]


class Run:
    """The records that differ only in their seed. `items` has a row for each seed and test answer."""

    def __init__(self, seeds: Sequence[records.Record]) -> None:
        by_seed = {}
        for record in sorted(seeds, key=lambda record: record["parameters"].get("perturb", False)):
            by_seed[record["parameters"]["seed"]] = record  # of two, the one with more tests stays
        self.records = [by_seed[seed] for seed in sorted(by_seed)]
        self.parameters = self.records[0]["parameters"]
        self.dataset = self.parameters["dataset"]
        self.side = side_of(self.parameters)
        self.name = side_name(self.side)
        self.setting = _setting(self.records[0])
        self.items = pd.concat(map(_items, self.records), ignore_index=True)
        self.splits = list(self.items.split.unique())

    def test_of(self, split: str) -> str:
        """A split with its set, such as `beetle UQ`, which is how a run on several sets names it already."""
        return split if " " in split else f"{self.dataset} {split}"

    def is_transfer(self, split: str) -> bool:
        """Whether the split is of a set that this run did not train on."""
        return table_of(self.parameters, self.test_of(split)) == "transfer"

    @property
    def benchmark_splits(self) -> list[str]:
        """Those that hold students' answers, from a set that it trained on."""
        return [split for split in self.splits if table_of(self.parameters, self.test_of(split)) == "mono"]

    def outcomes(self, split: str, source: str = "p", calibrated: bool = False) -> measures.Outcomes:
        """What the scorer gave on a split; or what `source` did: an anchor, or a perturbed rubric.

        Questions that the run did not train on are resampled whole. Answers to known questions, or to a
        single unseen one, are resampled one by one.
        """
        items = self.items[self.items.split == split].dropna(subset=source).reset_index(drop=True)
        is_unseen = split.endswith(("UQ", "UD")) or self.is_transfer(split)
        items["cluster"] = items.question if is_unseen and items.question.nunique() > 1 else items.id
        if source in ANCHORS:
            return items.assign(predicted=items[source])
        confidence = []
        for p, temperature in zip(items[source], items.temperature, strict=True):
            confidence.append(tempered(list(p.values()), temperature if calibrated else 1).max())
        return items.assign(predicted=most_probable(items[source]), confidence=confidence)

    def estimate(self, split: str, source: str = "p") -> Estimate:
        """Macro-F1, as the mean over seeds, with the book's interval."""
        return measures.estimate("macro_f1", self.outcomes(split, source))


def default_outcomes(record: records.Record, method: str = "auto") -> measures.Outcomes:
    """From a run of the default scorer, or of `words` beside it. Unseen questions are resampled whole."""
    items = pd.DataFrame(record["items"])
    is_unseen = record["parameters"]["hold_out"] == "questions"
    return items.assign(predicted=items[method], cluster=items.question if is_unseen else items.id)


def default_beside(run: Run, split: str) -> measures.Outcomes | None:
    """The default scorer on the same test answers, if it has been run with all of the set's marks."""
    dataset = run.test_of(split).split()[0]
    tested = set(run.items.id[run.items.split == split])
    for record in records.read_records("default_scorer"):
        given = record["parameters"]
        is_whole = not any(given[name] for name in ("model", "marks", "pool"))
        if is_whole and given["dataset"] == dataset and {item["id"] for item in record["items"]} == tested:
            return default_outcomes(record)
    return None


def name_of_test(test: str) -> str:
    """`beetle UQ` in a reader's words."""
    dataset, split = test.split(" ", 1)
    return f"{records.data_name(dataset)} {split}"


def side_of(parameters: Mapping[str, Any]) -> str:
    """The method, and what is unusual in its input, as book/claims.yaml spells them."""
    words = [parameters["method"]]
    if parameters["rubrics"] == "names":
        words.append("names_only")
    elif parameters["rubrics"] != "own":
        words.append(f"{Path(parameters['rubrics']).stem}_rubrics")
    if not parameters["solution"]:
        words.append("no_solution")
    return " ".join(words)


def table_of(parameters: Mapping[str, Any], test: str = "") -> str:
    """Which of the paper's tables a run belongs with, or one `test` of it such as `beetle UQ`."""
    tested_on = test.split()[:1] or (parameters["test_on"] or parameters["dataset"]).split("+")
    if not set(tested_on) <= set(parameters["dataset"].split("+")):
        return "transfer"
    return "other_tasks" if parameters["dataset"] in TASKS else "mono"


def _setting(record: records.Record) -> str:
    """Runs are compared only within a setting, in which they have the same test answers."""
    parameters, summary = record["parameters"], record["summary"]
    name = records.run_name(parameters)
    if parameters["test_on"] and not parameters.get("trial"):
        name += f", tested on {records.data_name(parameters['test_on'])}"
    is_of_old_head = "losses" in summary and "best_epoch" not in summary  # and of other rubrics and ids
    return f"{name}, with a two-layer head" if is_of_old_head else name


def _items(record: records.Record) -> pd.DataFrame:
    temperature = record["summary"].get("temperature", 1)
    return pd.DataFrame(record["items"]).assign(seed=record["parameters"]["seed"], temperature=temperature)


def _standing(run: Run) -> tuple[int, float]:
    """Of two runs of a side, the one with more seeds stays, and then the better on the development answers."""
    scores = [max(record["summary"].get("development_macro_f1") or [0]) for record in run.records]
    return len(scores), float(np.mean(scores))


def read_runs() -> dict[str, dict[str, Run]]:
    """For each model and data set, each side's run: the largest model first. Test answers choose nothing."""
    by_run: dict[tuple[str, str], list[records.Record]] = {}
    for record in records.read_records("ruspan"):
        if not record["parameters"].get("tuning"):  # which has no test answers
            by_run.setdefault((_setting(record), records.run_key(record, *_SAME_RUN)), []).append(record)
    runs = sorted(map(Run, by_run.values()), key=lambda run: (run.setting, run.side, _standing(run)))
    settings: dict[str, dict[str, Run]] = {}
    for run in sorted(runs, key=lambda run: -records.model_size(run.parameters["model"])):
        settings.setdefault(run.setting, {})[run.side] = run
    return settings
