"""What `tefspan book --plan` prints: a profile's runs by claim, which are done, and what the rest would cost.

Costs are given only for a card that `make gpu-check` has measured, and for the models that it measured there.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from tefspan.book import records
from tefspan.book.profiles import Run

# Training answers, other answers, and the mean tokens that one costs in a group of four. ALICE-LP's are a guess.
_ANSWERS = {
    "beetle": (3941, 1258, 280),
    "scientsbank": (4969, 5835, 220),
    "asap_sas": (17043, 5224, 230),
    "pt_asag": (3290, 366, 710),
    "alice_lp": (10781, 5791, 300),
    "istudio": (5226, 1306, 220),
    "piqa": (4000, 1838, 90),
    "figqa": (8016, 1094, 60),
    "xstance": (3926, 1446, 130),
    "semeval2016": (2914, 1956, 90),
    "imdb": (2000, 2000, 330),
    "ag_news": (4000, 7600, 120),
    "eic": (7478, 4088, 120),
}
# Labelled pairs, and about the tokens that one costs, by its sentences and whole.
_PAIRS = {"mind_en": (4621, 370), "mind_zh": (10330, 370), "imdb_test": (2000, 650), "vast_test": (1895, 330)}
_READINGS_IN_A_STEP = 2.5  # what training on a token costs, against reading it


class _Cost(NamedTuple):
    hours: float
    gb: float
    in_4bit: bool

    def __str__(self) -> str:
        return f"{max(self.hours, 0.1):,.1f} h, {self.gb:.0f} GB{', 4-bit' * self.in_4bit}"


def print_plan(
    root: Path, runs: list[Run], claims: Mapping[str, list[Run]], card: str | None, list_all: bool
) -> None:
    """`root` holds the records. A `card` of None gives no costs, and an empty one those of any measured card."""
    done = {str(run) for run in runs if run.is_done(root)}
    print(f"{len(done)} of {len(runs)} runs are done.")
    check = None if card is None else _find_check(root, card)
    costs = {}
    if check:
        print(
            f"Hours and memory follow from what `make gpu-check` measured on one {check['hardware']['gpu']}."
        )
        costs = {str(run): cost for run in runs if (cost := _cost(run, check))}
    elif card is not None:
        print(
            f"For hours and memory, first run `make gpu-check` on {f'the {card}' if card else 'your card'}."
        )

    print()
    for claim, members in claims.items():
        if members:
            print(f"{claim}: {_summary(members, done, costs)}")
    claimed = {str(run) for members in claims.values() for run in members}
    if others := [run for run in runs if str(run) not in claimed]:
        print(f"The runs that no claim needs: {_summary(others, done, costs)}")

    print()
    for name in map(str, runs):
        if name in done:
            print(f"{name} (done)")
        elif list_all:
            print(f"{name} ({costs[name]})" if name in costs else name)
    if not list_all:
        print("Add --claim, --model, --dataset or --only to list some runs, and leave out --plan to do them.")


def _summary(runs: Sequence[Run], done: set[str], costs: Mapping[str, _Cost]) -> str:
    waiting = [str(run) for run in runs if str(run) not in done]
    count = f"{len(runs) - len(waiting)} of {len(runs)} done"
    known = [costs[name] for name in waiting if name in costs]
    if not known:
        return count
    hours, gb, in_4bit = zip(*known, strict=True)
    return f"{count}; {_Cost(sum(hours), max(gb), any(in_4bit))} for {len(known)} of the rest"


def _find_check(root: Path, card: str) -> records.Record | None:
    """`RTX4090` names an `NVIDIA GeForce RTX 4090`, but `L4` no `NVIDIA L40S`."""
    wanted = card.upper().replace(" ", "")
    for path in sorted(root.glob("book/results/gpu_check/[!.]*.json")):
        check = records.read_record(path)
        words = check["hardware"]["gpu"].upper().replace("RTX ", "RTX").replace("-", " ").split()
        if not wanted or wanted in words:
            return check
    return None


def _cost(run: Run, check: records.Record) -> _Cost | None:
    """In 4 bits only where that is asked for, or where 16 did not fit."""
    job, tokens = _work(run)
    for item in check["items"]:
        in_4bit = item["in_4bit"]
        is_the_runs = (item["check"], item["model"]) == (job, run.parameters.get("model"))
        is_allowed = in_4bit or not run.parameters.get("load_in_4bit")
        if is_the_runs and is_allowed and item["outcome"] == "passed":
            return _Cost(tokens * item["seconds"] / item["tokens"] / 3600, item["peak_mb"] / 1024, in_4bit)
    return None


def _work(run: Run) -> tuple[str, float]:
    """The trial that is like this run, and its tokens. Only the two chapters of the papers' runs are costed."""
    given = run.parameters
    if run.chapter == "tef/fusion" and run.dataset in _PAIRS:
        pairs, length = _PAIRS[run.dataset]
        return "measure", (given["part_size"] or given["limit"] or pairs) * length
    if run.chapter != "ruspan/benchmarks":
        return "", 0
    epochs = 0 if given["method"] == "zero_shot_generation" else given["epochs"] or 5
    tokens = 0.0
    for name in run.dataset.split("+"):
        trained, _, length = _ANSWERS[name]
        tokens += epochs * (given["train_limit"] or trained) * length
    for name in (given["test_on"] or run.dataset).split("+"):
        _, tested, length = _ANSWERS[name]
        tokens += tested * length / _READINGS_IN_A_STEP
    return "train", tokens
