"""The six benchmarks of scored answers, as the tables and rubrics that `train` takes.

The splits and rubrics come from the repository of RUSPAN's first author.
"""

import json
import os
import zipfile
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from tefspan.book.data.posts import SAMPLE
from tefspan.book.data.registry import FILES, fetch
from tefspan.errors import InputError, unknown
from tefspan.files.mappings import read_mapping
from tefspan.storage import digest

COLUMNS = ["id", "question_id", "answer", "score", "split"]
Loaded = tuple[pd.DataFrame, dict[str, Any]]  # a table of COLUMNS, and each question's entry in a rubric file
_SPLITS = {"train": "train", "val": "dev", "test_ua": "UA", "test_uq": "UQ", "test_ud": "UD"}  # by file


def load_answers(name: str) -> Loaded:
    """A table whose `split` is train, dev, UA, UQ or UD, and its rubrics."""
    if name not in ANSWERS:
        raise unknown("set of answers", name, ANSWERS)
    table, questions = ANSWERS[name]()
    return table.reset_index(drop=True), {"questions": questions}


def rubric_hash(name: str) -> str:
    """Changes with a set's rubrics, and needs no download. ALICE-LP's file has only its pinned address."""
    if name == "sample":
        return digest(_sample()[1])
    if name == "alice_lp":
        return digest(FILES["alice_lp/alice_data_public.zip"].url)
    return FILES[_questions_file(name.removesuffix("_short"))].sha256[:24]


def read_csv(name: str, **options: Any) -> pd.DataFrame:
    """A public file, with every cell as text."""
    return pd.read_csv(fetch(name), dtype=str, keep_default_na=False, **options)


def _sample() -> Loaded:
    table = pd.read_csv(SAMPLE / "answers.csv", dtype=str, keep_default_na=False)
    return table, read_mapping(SAMPLE / "rubrics.yaml", "questions")[0]


def _questions_file(name: str) -> str:
    return f"ruspan_authors/{name}/question_meta.json"


def _authors_questions(name: str, language: str = "en") -> dict[str, Any]:
    """Of several sample solutions, the first is taken."""
    questions = {}
    for key, entry in json.loads(fetch(_questions_file(name)).read_bytes()).items():
        solution = entry["sample_solution"]
        questions[key] = {
            "question": entry["question"],
            "passage": entry.get("question_context", ""),
            "solution": solution if isinstance(solution, str) else solution[0],
            "language": language,
            "levels": dict(sorted(entry["rubrics"].items())),
        }
    return questions


def _authors_set(name: str, language: str = "en") -> Loaded:
    """An answer's id is its split and its row in that file, from 0: iStudio's own ids name respondents."""
    parts = []
    for file, split in _SPLITS.items():
        if (path := f"ruspan_authors/{name}/{file}.csv") in FILES:
            rows = read_csv(path)
            parts.append(rows.assign(id=f"{split}-" + rows.index.astype(str), score=rows.level, split=split))
    return pd.concat(parts)[COLUMNS], _authors_questions(name, language)


def _asap(prompts: Iterable[int]) -> Loaded:
    """The competition's answers, with the authors' questions, rubrics and generated solutions."""
    keys = list(map(str, prompts))
    parts = [  # both files of a prompt are official training answers
        read_csv(f"asap_sas/train_by_prompt/{key}_GOLD_{part}.csv").assign(EssaySet=key, split="train")
        for key in keys
        for part in ("train", "test")
    ]
    test = read_csv("asap_sas/public_leaderboard_rel_2.tsv", sep="\t")
    scores = read_csv("asap_sas/public_leaderboard_solution.csv").set_index("id").essay_score
    parts.append(test[test.EssaySet.isin(keys)].assign(Score1=test.Id.map(scores), split="UA"))
    table = pd.concat(parts)[["Id", "EssaySet", "EssayText", "Score1", "split"]].set_axis(COLUMNS, axis=1)
    table["answer"] = table.answer.str.replace(r"\^[pP]", " ", regex=True)  # a paragraph break
    questions = _authors_questions("asap_sas")
    return table, {key: questions[key] for key in keys}


def _alice_file(name: str) -> Any:
    """From the authors' archive, unless the reader has put an unpacked copy in her own folder."""
    folder = os.environ.get("TEFSPAN_DATA")
    if folder and (unpacked := Path(folder, "alice_lp", f"{name}.json")).is_file():
        return json.loads(unpacked.read_bytes())
    path = fetch("alice_lp/alice_data_public.zip")
    try:
        with zipfile.ZipFile(path) as archive:
            return json.loads(archive.read(f"alice_data_public/{name}.json"))
    except (zipfile.BadZipFile, KeyError) as error:
        raise InputError(
            f"{path}: this is not ALICE's archive ({error}). Delete it or replace it."
        ) from error


def _alice_rubric(level: Mapping[str, str | None]) -> str:
    """`rule: description`, as the authors' own loader writes a level."""
    parts = [(level.get(field) or "").strip() for field in ("rule", "description")]
    return ": ".join(filter(None, parts))


def _alice() -> Loaded:
    """Its learning performance scores."""
    rows = []
    for split, file in {"train": "train", "UA": "test_ua", "UQ": "test_uq"}.items():
        for row in _alice_file(file):
            rows.append(
                (row["id"], row["question_id"], row["answer"], str(row["learning_performance"]), split)
            )
    questions = {}
    for subject in ("bio", "chemie", "math", "physik"):
        for key, entry in _alice_file(f"question_meta/{subject}").items():
            rubric = entry["learning_performance"]
            questions[key] = {
                "question": entry["prompt"],
                "solution": entry["solution"],
                "language": "de",
                "levels": {level: _alice_rubric(rubric[level]) for level in sorted(rubric, key=float)},
            }
    return pd.DataFrame(rows, columns=COLUMNS), questions


ANSWERS: dict[str, Callable[[], Loaded]] = {
    "sample": _sample,
    "beetle": partial(_authors_set, "beetle"),
    "scientsbank": partial(_authors_set, "scientsbank"),
    "asap_sas": partial(_asap, range(1, 11)),
    "asap_sas_short": partial(_asap, [5, 6]),  # the prompts with the shortest answers, both on four levels
    "pt_asag": partial(_authors_set, "pt_asag", "pt"),
    "alice_lp": _alice,
    "istudio": partial(_authors_set, "istudio"),
}
