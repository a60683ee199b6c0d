"""Run records: what was run, on what, and the model's probabilities for each item. They hold no outside text."""

import glob
import json
import platform
import re
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil

from tefspan.book.data import SETS
from tefspan.errors import InputError
from tefspan.storage import digest, replacing

FORMAT = 1
Record = dict[str, Any]
# The kind of record that each chapter writes, which is also its folder under book/results.
KINDS = {
    "tef/fusion": "tef",
    "tef/construction": "tef_construction",
    "tef/mind": "tef_mind",
    "tef/corrections": "tef_corrections",
    "tef/prompts": "tef_prompts",
    "tef/efficiency": "tef_speed",
    "ruspan/benchmarks": "ruspan",
    "ruspan/throughput": "ruspan_speed",
    "apply/marks": "default_scorer",
    "apply/both": "branches",
    "manual/hardware": "hardware",
    "manual/rerun": "rerun",
}
PROMPTS = {
    "authors": "the authors' prompt",
    "authors_verbose": "the authors' verbose prompt",
    "authors_minimal": "the authors' minimal prompt",
    "original": "our prompt",
    "verbose": "our verbose prompt",
    "minimal": "our minimal prompt",
}
_IN_A_NAME = {
    "layers": "first {} layers",
    "train_limit": "{} training answers",
    "test_limit": "{} test answers",
    "trial": "{} trial",  # a script outside the book made it: see its summary's `provenance`
}
_NO_EFFECT = ("out", "price_per_hour", "gradient_checkpointing")
_PACKAGES = ("tefspan", "torch", "transformers", "peft", "bitsandbytes", "sentencex")


def book_root(otherwise: Path | None = None) -> Path:
    """The folder, at or above the working one, that holds the book."""
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (folder / "_toc.yml").is_file() and (folder / "notebooks" / "profiles").is_dir():
            return folder
    if otherwise is None:
        raise InputError("Run this inside the book's folder, the one that holds _toc.yml.")
    return otherwise


def identity(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters that change a run's result.

    An empty value ("", 0 or False) counts as no parameter. So a chapter can gain one and keep its records,
    provided that the empty value does what the chapter did before.
    """
    return {name: value for name, value in parameters.items() if value and name not in _NO_EFFECT}


def run_key(record: Record, *ignored: str) -> str:
    """The same for records that have the same weights, and the same parameters but for those `ignored`."""
    given = record["parameters"] | {"revision": record["model"].get("revision")} | dict.fromkeys(ignored)
    return digest(sorted(identity(given).items()))


def record_path(kind: str, parameters: Mapping[str, Any], root: Path | None = None) -> Path:
    """Where a run's record is, or will go. A run on the embedded sample goes to an ignored folder."""
    subject = Path(parameters.get("record", "")).stem  # a check of another record is named after it
    subject = subject or f"{parameters['dataset']}-{Path(parameters['model']).name or 'default'}"
    folder = "_build/quick" if subject.startswith("sample") else "book/results"
    place = (root or book_root()) / folder / kind
    for path in sorted(place.glob(f"{glob.escape(subject)}-*.json")):
        if identity(read_record(path)["parameters"]) == identity(parameters):
            return path
    return place / f"{subject}-{digest(sorted(parameters.items()))[:8]}.json"


def write_record(
    kind: str,
    parameters: Mapping[str, Any],
    model: Mapping[str, str],
    hashes: Mapping[str, str],
    items: Sequence[Mapping[str, Any]],
    **summary: Any,
) -> Record:
    """Write a record, an item to a line, and return it as it will be read."""
    head = {
        "format": FORMAT,
        "kind": kind,
        "parameters": dict(parameters),
        "model": dict(model),
        "hashes": dict(hashes),
        "packages": {name: version(name) for name in _PACKAGES},
        "hardware": _hardware(parameters.get("device")),
        "summary": summary,
    }
    lines = [f"{json.dumps(key)}: {_compact(value)}" for key, value in head.items()]
    lines.append('"items": [\n' + ",\n".join(map(_compact, items)) + "\n]")
    path = record_path(kind, parameters)
    with replacing(path) as scratch:
        scratch.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
    return read_record(path)


def read_record(path: Path) -> Record:
    try:
        record = json.loads(path.read_text(encoding="utf-8"))
        found = record["format"]
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path}: this is not a run record ({error}).") from error
    if found != FORMAT:
        raise InputError(f"{path}: it has format {found}, which needs a newer tefspan.")
    return record


def read_records(kind: str, root: Path | None = None) -> list[Record]:
    """The shipped records of a kind, and any that the reader has added."""
    folder = (root or book_root()) / "book" / "results" / kind
    return [read_record(path) for path in sorted(folder.glob("[!.]*.json"))]


def read_published(table: str) -> pd.DataFrame:
    """One of the papers' own tables. Its figures are the authors', never ours."""
    return pd.read_csv(book_root() / "book" / "results" / "published" / f"{table}.csv")


def data_name(dataset: str) -> str:
    return " and ".join(SETS.title.get(name, name) for name in dataset.split("+"))


def short_name(model: str) -> str:
    return re.sub("-[Ii]nstruct$", "", Path(model).name)


def model_size(model: str) -> float:
    """Its weights, as its name gives them; 0 if it gives none."""
    found = re.search(r"(\d+(?:\.\d+)?)([bm])\b", Path(model).name.lower())
    return float(found[1]) * {"b": 1e9, "m": 1e6}[found[2]] if found else 0


def run_name(parameters: Mapping[str, Any]) -> str:
    """What a run is called, whether it is recorded or only planned."""
    name = f"{short_name(parameters['model'])} on {data_name(parameters['dataset'])}"
    for parameter, words in _IN_A_NAME.items():
        if parameters.get(parameter):
            name += ", " + words.format(parameters[parameter])
    style = parameters.get("style") or "original"
    return name if style == "original" else f"{name}, {PROMPTS[style]}"


def machine(record: Record) -> str:
    hardware = record["hardware"]
    threads = f"{hardware['cores']} thread{'s' * (hardware['cores'] != 1)}"
    return hardware["gpu"] or f"{hardware['cpu']} CPU, {threads}"


def describe(record: Record) -> str:
    """Its model, precision and hardware, for a caption."""
    return f"{short_name(record['model']['name'])}, {record['model']['precision']}, {machine(record)}"


def _compact(value: Any) -> str:
    def plain(item: Any) -> Any:
        if isinstance(item, np.ndarray | np.generic):
            return plain(item.tolist())
        if isinstance(item, Mapping):
            return {key: plain(each) for key, each in item.items()}
        if isinstance(item, list | tuple):
            return [plain(each) for each in item]
        return float(f"{item:.7g}") if isinstance(item, float) else item

    return json.dumps(plain(value), separators=(",", ":"), allow_nan=False)


def _hardware(device: str | None) -> dict[str, Any]:
    import torch

    on_gpu = torch.cuda.is_available() and device in (None, "", "cuda")
    on_mps = torch.backends.mps.is_available() and device in (None, "", "mps")
    return {
        "cpu": torch.cpu.get_capabilities().get("cpu_name") or platform.machine(),
        "cores": torch.get_num_threads(),
        "memory_gb": round(psutil.virtual_memory().total / 2**30),
        "gpu": torch.cuda.get_device_name() if on_gpu else "Apple GPU" if on_mps else None,
    }
