"""A profile's runs: what they are, and which of them have been done."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import nbformat
import yaml

from tefspan.book import records
from tefspan.errors import InputError, unknown
from tefspan.storage import digest


@dataclass(frozen=True)
class Run:
    """`given` is what the profile sets, and `defaults` is the chapter's parameters cell."""

    chapter: str
    given: dict[str, Any]
    defaults: Mapping[str, Any]

    def __str__(self) -> str:
        return " ".join([self.chapter, *(f"{name}={value}" for name, value in self.given.items())])

    @property
    def parameters(self) -> dict[str, Any]:
        return {**self.defaults, **self.given}

    @property
    def model(self) -> str:
        """Without its owner's name."""
        return Path(self.parameters.get("model", "")).name

    @property
    def dataset(self) -> str:
        return self.parameters.get("dataset", "")

    def notebook(self, root: Path) -> Path:
        """Where its executed notebook is kept."""
        return root / "_build" / "runs" / f"{self.chapter}-{digest(sorted(self.given.items()))[:8]}.ipynb"

    def is_done(self, root: Path) -> bool:
        """Whether it has its record. A chapter that writes none goes by its kept notebook."""
        if self.chapter in records.KINDS:
            return records.is_recorded(self.chapter, self.parameters, root)
        return self.notebook(root).exists()

    def in_4bit(self) -> "Run":
        """The same with `load_in_4bit`, if its chapter has that parameter."""
        if "load_in_4bit" not in self.defaults:
            return self
        return replace(self, given=self.given | {"load_in_4bit": True})


def read_profile(root: Path, profile: str, only: str | None = None) -> list[tuple[str, dict[str, Any]]]:
    """A profile lists, for each chapter, the parameters of each of its runs."""
    folder = root / "notebooks" / "profiles"
    chapters = list(yaml.safe_load((folder / "quick.yaml").read_text(encoding="utf-8")))
    wanted = [name for name in chapters if only in (None, name, Path(name).name)]
    if not wanted:
        raise unknown("chapter", only, chapters)
    entries = yaml.safe_load((folder / f"{profile}.yaml").read_text(encoding="utf-8"))
    runs = []
    for chapter in wanted:
        for entry in entries.get(chapter, []):
            runs += [(chapter, given) for given in _grid(entry)]
    return runs


def _grid(entry: dict[str, Any]) -> list[dict[str, Any]]:
    """A list stands for a run with each of its values."""
    choices = [value if isinstance(value, list) else [value] for value in entry.values()]
    return [dict(zip(entry, values, strict=True)) for values in product(*choices)]


def read_runs(root: Path, profile: str, only: str | None = None) -> list[Run]:
    defaults_of = cache(_defaults)
    runs = []
    for chapter, given in read_profile(root, profile, only):
        runs.append(Run(chapter, given, defaults_of(root / "notebooks" / f"{chapter}.ipynb")))
    return runs


def _defaults(notebook: Path) -> dict[str, Any]:
    defaults = {}
    try:
        for cell in nbformat.read(notebook, as_version=4).cells:
            if "parameters" not in cell.metadata.get("tags", []):
                continue
            for line in ast.parse(cell.source).body:
                if isinstance(line, ast.AnnAssign) and line.value:
                    defaults[ast.unparse(line.target)] = ast.literal_eval(line.value)
    except (OSError, ValueError, SyntaxError) as error:
        raise InputError(
            f"{notebook}: cannot read its parameters, which must be literals ({error})."
        ) from error
    return defaults


def choose(
    runs: list[Run],
    claims: Mapping[str, list[Run]],
    claim: str | None,
    model: str | None,
    dataset: str | None,
) -> list[Run]:
    """The runs of one claim, one model and one data set. Each that is None leaves all in."""
    models = sorted({run.model for run in runs} - {""})
    datasets = sorted({run.dataset for run in runs} - {""})
    if claim:
        if claim.upper() not in claims:
            raise unknown("claim", claim, claims)
        runs = claims[claim.upper()]
    if model:
        if Path(model).name not in models:
            raise unknown("model", Path(model).name, models)
        runs = [run for run in runs if run.model == Path(model).name]
    if dataset:
        if dataset not in datasets:
            raise unknown("data set", dataset, datasets)
        runs = [run for run in runs if run.dataset == dataset]
    if not runs and (claim or model or dataset):
        raise InputError("No run of this profile is of that claim, model and data set. See --plan.")
    return runs
