"""What `tefspan book --plan` prints: a profile's runs by claim, which are done, and what the rest would cost."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from tefspan.book import costs
from tefspan.book.architectures import ARCHITECTURES
from tefspan.book.profiles import Run

_ON_A_CARD = {"measure": "Qwen/Qwen2.5-7B-Instruct", "train": "HuggingFaceTB/SmolLM2-1.7B-Instruct"}


@dataclass(frozen=True)
class _Cost:
    hours: float
    gb: float
    in_4bit: bool


class _Estimator:
    def __init__(self, root: Path, card: str) -> None:
        self._checks = costs.card_checks(root)
        self.card = costs.find_card(card, self._checks)

    def cost(self, run: Run) -> _Cost | None:
        """In 4 bits only where 16 do not fit. None for a model whose shape is not known."""
        job = "train" if costs.trains(run.chapter) else "measure"
        model = run.parameters.get("model") or _ON_A_CARD[job]
        if model not in ARCHITECTURES:
            return None
        too_large = costs.memory(job, model, False, self._checks).gb > self.card.memory_gb
        in_4bit = bool(run.parameters.get("load_in_4bit")) or (too_large and "load_in_4bit" in run.defaults)
        hours = costs.hours(run.chapter, run.parameters, model, self.card)
        return _Cost(hours, costs.memory(job, model, in_4bit, self._checks).gb, in_4bit)

    def total(self, runs: Sequence[Run]) -> _Cost:
        known = list(filter(None, map(self.cost, runs)))
        hours = sum(cost.hours for cost in known)
        gb = max((cost.gb for cost in known), default=0)
        return _Cost(hours, gb, any(cost.in_4bit for cost in known))

    def words(self, cost: _Cost) -> str:
        note = ", 4-bit" if cost.in_4bit else ""
        if cost.gb > self.card.memory_gb:
            note += ", too much for this card"
        return f"{_hours(cost.hours)} h, {cost.gb:.0f} GB{note}"


def print_plan(
    root: Path, runs: list[Run], claims: Mapping[str, list[Run]], card: str | None, list_all: bool
) -> None:
    """`root` holds the records. With no `card` there are no costs; without `list_all`, no line for a run to do."""
    estimator = _Estimator(root, card) if card else None
    done = {str(run) for run in runs if run.is_done(root)}
    print(f"{len(done)} of {len(runs)} runs are done.")
    if estimator:
        print(
            f"Hours (h) and memory are estimates for one {estimator.card.name} of {estimator.card.memory_gb:.0f} GB, "
            f"and may be out by half. --card takes {', '.join(costs.CARDS)}."
        )
    claimed: set[str] = set()
    for claim, members in claims.items():
        claimed.update(map(str, members))
        if members:
            _print_claim(claim, members, done, estimator)
    if others := [run for run in runs if str(run) not in claimed]:
        print("\nThe other runs, which no claim needs")
        print(f"    {_summary(others, done, estimator)}")

    print()
    for run in runs:
        if str(run) in done:
            print(f"{run} (done)")
        elif list_all:
            cost = estimator.cost(run) if estimator else None
            print(f"{run} ({estimator.words(cost)})" if estimator and cost else run)
    if not list_all:
        print("Add --claim, --model, --dataset or --only to list some runs, and leave out --plan to do them.")


def _print_claim(claim: str, runs: list[Run], done: set[str], estimator: _Estimator | None) -> None:
    print(f"\n{claim}")
    settings = _settings(runs)
    if estimator and settings:
        cheapest = min(settings, key=lambda setting: estimator.total(setting).hours)
        cost = estimator.total(cheapest)
        flags = f"--claim {claim} --model {cheapest[0].model} --dataset {cheapest[0].dataset}"
        print(f"    least: {estimator.words(cost)}:  {flags}{' --load-in-4bit' * cost.in_4bit}")
    print(f"    all:   {_summary(runs, done, estimator)}")


def _summary(runs: list[Run], done: set[str], estimator: _Estimator | None) -> str:
    waiting = [run for run in runs if str(run) not in done]
    count = f"{len(runs) - len(waiting)} of {len(runs)} done"
    if not (estimator and waiting):
        return count
    return f"{estimator.words(estimator.total(waiting))}; {count}"


def _settings(runs: list[Run]) -> list[list[Run]]:
    """A claim's runs by model and data set. Each of these gives it a row."""
    groups: dict[tuple[str, str], list[Run]] = {}
    for run in runs:
        groups.setdefault((run.model, run.dataset), []).append(run)
    return list(groups.values())


def _hours(hours: float) -> str:
    return f"{max(hours, 0.1):.1f}" if hours < 10 else f"{hours:,.0f}"
