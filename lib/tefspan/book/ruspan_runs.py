"""RUSPAN's experiments, read from their records: each trained method with all its seeds."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from tefspan.book import measures, records
from tefspan.book.data.tasks import TASKS
from tefspan.book.figures import NAMES, side_name
from tefspan.statistics import Estimate, agreement, tempered
from tefspan.storage import digest

RUSPAN = ("ruspan_concat", "ruspan_diff", "ruspan_condiff", "ruspan_no_align")
ANCHORS = ("commonest", "tfidf")
HELD_OUT = "held-out questions"
# These add a seed or a test to a run, or move it to another machine. The rest make it another run.
_SAME_RUN = {"seed": 0, "perturb": False, "transfer": False, "device": "", "precision": ""}


def most_probable(judged: Iterable[Mapping[str, float]]) -> list[str]:
    return [max(p, key=p.__getitem__) for p in judged]


class Run:
    """The records that differ only in their seed. `items` has a row for each seed and test answer."""

    def __init__(self, seeds: Sequence[records.Record]) -> None:
        by_seed = {}
        for record in sorted(seeds, key=lambda record: len(record["items"])):
            by_seed[record["parameters"]["seed"]] = record  # of two, the one with more tests stays
        self.records = [by_seed[seed] for seed in sorted(by_seed)]
        self.parameters = self.records[0]["parameters"]
        self.dataset = self.parameters["dataset"]
        self.model = records.model_name(self.records[0])
        self.side = side_of(self.parameters)
        self.name = side_name(self.side)
        self.setting = f"{self.model} on {records.data_name(self.dataset)}"
        for limit, answers in [("train_limit", "training"), ("test_limit", "test")]:
            if self.parameters[limit]:
                self.setting += f", {self.parameters[limit]} {answers} answers"
        if self.parameters["test_on"]:
            self.setting += ", tested on " + records.data_name(self.parameters["test_on"])
        self.items = pd.concat(map(_items, self.records), ignore_index=True)
        self.splits = list(self.items.split.unique())

    @property
    def is_benchmark(self) -> bool:
        """Whether it scores students' answers, from the set that it was trained on."""
        return self.dataset not in TASKS and not self.parameters["test_on"]

    def splits_shared_with(self, other: "Run") -> list[str]:
        """Those on which the two can be paired, since both were tested on them with some seed."""
        ours, theirs = (run.items[["seed", "split"]].drop_duplicates() for run in (self, other))
        return list(ours.merge(theirs).split.unique())

    @property
    def development_score(self) -> float:
        """Macro-F1 on the answers that training held back, as the mean over seeds."""
        best = [max(record["summary"].get("development_macro_f1", [0])) for record in self.records]
        return float(np.mean(best))

    def outcomes(self, split: str, source: str = "p", calibrated: bool = False) -> measures.Outcomes:
        """What the scorer gave on a split; or what `source` did: an anchor, or a perturbed rubric.

        Unseen questions are resampled by question. Answers to known questions, or to a single unseen one,
        are resampled one by one.
        """
        items = self.items[self.items.split == split].dropna(subset=source).reset_index(drop=True)
        by_question = split.endswith(("UQ", "UD", HELD_OUT)) and items.question.nunique() > 1
        items["cluster"] = items.question if by_question else items.id
        if source in ANCHORS:
            return items.assign(predicted=items[source])
        confidence = []
        for p, temperature in zip(items[source], items.temperature, strict=True):
            confidence.append(tempered(list(p.values()), temperature if calibrated else 1).max())
        return items.assign(predicted=most_probable(items[source]), confidence=confidence)

    def estimate(self, split: str, source: str = "p") -> Estimate:
        """Macro-F1, as the mean over seeds, with the book's interval."""
        return measures.estimate("macro_f1", self.outcomes(split, source))

    def qwk(self, split: str, source: str = "p") -> float:
        """Quadratically weighted kappa, as the mean over seeds; NaN where the levels are not numbers."""
        outcomes = self.outcomes(split, source)
        if not outcomes.gold.str.isdigit().all():
            return np.nan
        levels = outcomes[["gold", "predicted"]].astype(int)
        scale = range(levels.to_numpy().max() + 1)
        by_seed = [
            agreement(own.gold, own.predicted, scale)["QWK"] for _, own in levels.groupby(outcomes.seed)
        ]
        return float(np.mean(by_seed))


def side_of(parameters: Mapping[str, str]) -> str:
    """The method, and what is unusual in its input, as book/comparisons.csv spells them."""
    words = [parameters["method"]]
    usual_rubrics = "criteria" if parameters["dataset"] == "beetle" else "own"
    if parameters["rubrics"] == "names":
        words.append("names_only")
    elif parameters["rubrics"] != usual_rubrics:
        words.append(f"{Path(parameters['rubrics']).stem}_rubrics")
    if not parameters["solution"]:
        words.append("no_solution")
    return " ".join(words)


def _items(record: records.Record) -> pd.DataFrame:
    temperature = record["summary"].get("temperature", 1)
    return pd.DataFrame(record["items"]).assign(seed=record["parameters"]["seed"], temperature=temperature)


def _runs_where(**switches: bool) -> list[Run]:
    """From the records in which these parameters are on or off."""
    by_run: dict[str, list[records.Record]] = {}
    for record in records.read_records("ruspan"):
        if all(record["parameters"].get(name, False) == is_on for name, is_on in switches.items()):
            shared = records.identity(record["parameters"] | _SAME_RUN)
            by_run.setdefault(digest(sorted(shared.items())), []).append(record)
    runs = [Run(seeds) for seeds in by_run.values()]
    return sorted(runs, key=lambda run: (run.setting, list(NAMES).index(run.parameters["method"]), run.side))


def read_runs() -> dict[str, dict[str, Run]]:
    """For each model and data set, each side's run. Tuning runs are left out.

    Where a side was run with several rates or lengths, the run with most seeds stays, and then the best on
    the development answers. The test answers choose nothing.
    """
    settings: dict[str, dict[str, Run]] = {}
    for run in _runs_where(tuning=False):
        sides = settings.setdefault(run.setting, {})
        rivals = [sides.get(run.side, run), run]
        sides[run.side] = max(rivals, key=lambda rival: (len(rival.records), rival.development_score))
    return settings


def read_perturbed() -> list[Run]:
    """The runs that were also tested on shuffled, paraphrased and vague rubrics."""
    return _runs_where(tuning=False, perturb=True)


def read_tuning() -> pd.DataFrame:
    """A row for each tuning run. `chosen` marks the best recorded rate for each way to train a method."""
    way = ["setting", "method", "steady", "epochs"]
    rows = []
    for run in _runs_where(tuning=True):
        steady = run.parameters.get("steady", False)
        epochs, rate = run.parameters["epochs"], run.parameters["learning_rate"]
        lead = measures.lead_over_trivial("macro_f1", run.outcomes(HELD_OUT))
        macro_f1, tfidf = run.estimate(HELD_OUT).value, run.estimate(HELD_OUT, "tfidf").value
        rows.append((run.setting, run.side, steady, epochs, rate, macro_f1, lead, tfidf, run))
    table = pd.DataFrame(rows, columns=[*way, "rate", "macro_f1", "over_trivial", "tfidf", "run"])
    best = table.groupby(way).macro_f1.transform("max")
    return table.assign(chosen=table.macro_f1 == best).sort_values([*way, "rate"])
