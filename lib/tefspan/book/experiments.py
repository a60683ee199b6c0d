"""The data and rubrics of RUSPAN's experiments."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from tefspan.answers import frozen, linear
from tefspan.answers.rubrics import read_rubrics
from tefspan.book.data.answers import (
    ANSWERS,
    KEY_ELEMENTS,
    LEVEL_NAMES,
    load_answers,
    rubric_hash,
    written_rubrics,
)
from tefspan.book.data.tasks import TASKS
from tefspan.engine.loading import TINY, load_backbone
from tefspan.engine.segments import Pack
from tefspan.errors import InputError, unknown
from tefspan.ruspan.layouts import serialiser
from tefspan.ruspan.questions import Question
from tefspan.ruspan.settings import METHODS
from tefspan.ruspan.wording import INSTRUCTIONS
from tefspan.storage import digest


@cache
def layout_hash(layout: str, language: str = "en") -> str:
    """Changes when a layout's tags, instructions, positions or mask change."""
    question = Question(
        "Why?", {"0": "No cause.", "1": "A cause is given."}, "Because.", "A passage.", language
    )
    pack = Pack.of(serialiser(load_backbone(TINY, "cpu", "float32"), question, layout)("It is so.").request)
    instructions = INSTRUCTIONS[language] if layout in ("causal", "no_rubric") else ()
    return digest([pack.tokens, pack.positions, pack.visible().tolist(), instructions])


Questions = dict[str, Question]
VAGUE = ("A weak answer", "A fair answer", "A good answer", "A very good answer")
_LANGUAGES = {"pt_asag": "pt", "alice_lp": "de"}


def load_set(name: str, rubrics: str = "own") -> tuple[pd.DataFrame, Questions]:
    """A benchmark or another task. `rubrics` is own, written or criteria (ours), names, or a file."""
    if name in TASKS:
        table, entries = TASKS[name].load()
        questions = {key: Question(**entry, tags=TASKS[name].tags) for key, entry in entries.items()}
    elif name in ANSWERS:
        table, entries = load_answers(name)
        questions = read_rubrics(entries)
    else:
        raise unknown("data set", name, [*ANSWERS, *TASKS])
    if rubrics == "own":
        return table, questions
    solutions: dict[str, str] = {}
    if rubrics == "names":
        other = {key: LEVEL_NAMES.get(question.language, {}) for key, question in questions.items()}
    elif rubrics == "written":
        other = written_rubrics(name)
    elif rubrics == "criteria":
        other = written_rubrics(f"{name}_criteria")
    else:
        given = read_rubrics(rubrics)
        other = {key: question.levels for key, question in given.items()}
        solutions = {key: question.solution for key, question in given.items()}
    for key, question in questions.items():
        if missing := [level for level in question.levels if level not in other.get(key, {})]:
            raise InputError(f"The rubrics {rubrics!r} lack level {missing[0]} of {name}'s question {key!r}.")
        levels, asked = {k: other[key][k] for k in question.levels}, question.question.split(KEY_ELEMENTS)[0]
        solution = solutions.get(key) or question.solution
        questions[key] = replace(question, levels=levels, question=asked.strip(), solution=solution)
    return table, questions


def paraphrased_rubrics(dataset: str, rubrics: str) -> dict[str, Any]:
    """Some questions' levels in other words, model-written. Empty where none ship."""
    name = f"{dataset}_criteria" if rubrics == "criteria" else dataset
    return written_rubrics(f"{name}_paraphrased")


def default_scorer_hashes(dataset: str) -> dict[str, str]:
    """Of a benchmark's rubrics, and of what the frozen model is shown and where it is read."""
    return {
        "rubrics": rubric_hash(dataset),
        "layout": digest([frozen.TASK, frozen.CLOSING, frozen.DEPTH, frozen.TAPS, linear.COMPONENTS]),
    }


def wording_hashes(parameters: Mapping[str, Any]) -> dict[str, str]:
    """Of the rubrics and the layout of a run with these parameters. They need no data."""
    given = {"test_on": "", "rubrics": "", "perturb": False, "transfer": False, **parameters}
    names = list(dict.fromkeys(filter(None, f"{given['dataset']}+{given['test_on']}".split("+"))))
    parts = [digest([TASKS[n].levels, TASKS[n].tags]) if n in TASKS else rubric_hash(n) for n in names]
    if given["transfer"]:
        parts.append(rubric_hash(f"{given['dataset']}_four"))
    if given["rubrics"] == "criteria":
        parts += [rubric_hash(f"{name}_criteria") for name in names]
    elif given["rubrics"] not in ("", "own", "written"):
        parts.append(
            digest(LEVEL_NAMES if given["rubrics"] == "names" else Path(given["rubrics"]).read_bytes())
        )
    if given["perturb"]:
        paraphrases = paraphrased_rubrics(given["dataset"], given["rubrics"])
        parts.append(digest([VAGUE, digest(paraphrases)]))
    language = _LANGUAGES.get(names[0], "en") if len(names) == 1 else "en"
    layout = layout_hash(METHODS[given["method"]].layout, language)
    return {"rubrics": parts[0] if len(parts) == 1 else digest(parts), "layout": layout}
