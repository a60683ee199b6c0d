"""The data and rubrics of RUSPAN's experiments."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from tefspan.answers import frozen, linear
from tefspan.answers.rubrics import read_rubrics
from tefspan.book.data.answers import ANSWERS, load_answers, rubric_hash
from tefspan.book.data.tasks import TASKS
from tefspan.engine.loading import TINY, load_backbone
from tefspan.engine.segments import Pack
from tefspan.errors import InputError, unknown
from tefspan.ruspan.layouts import serialiser
from tefspan.ruspan.questions import INSTRUCTIONS, Answer, Question
from tefspan.ruspan.settings import METHODS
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
_NAMED_LEVELS = ("beetle", "scientsbank", "istudio", "pt_asag", "alice_lp")
_LANGUAGES = {"pt_asag": "pt", "alice_lp": "de"}


def load_set(name: str, rubrics: str = "own") -> tuple[pd.DataFrame, Questions]:
    """A benchmark or another task. `rubrics` is own, names (of the levels alone), or a rubric file."""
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
    if rubrics == "names":
        return table, _with_names_alone(questions, name)
    given = read_rubrics(rubrics)
    for key, question in questions.items():
        other = given[key].levels if key in given else {}
        if missing := [level for level in question.levels if level not in other]:
            raise InputError(f"The rubrics {rubrics!r} lack level {missing[0]} of {name}'s question {key!r}.")
        levels = {level: other[level] for level in question.levels}
        questions[key] = replace(question, levels=levels, solution=given[key].solution or question.solution)
    return table, questions


def as_answers(rows: pd.DataFrame) -> list[Answer]:
    return list(map(Answer, rows.question_id, rows.answer.str.strip(), rows.score))


def _with_names_alone(questions: Questions, name: str) -> Questions:
    """In most of the benchmarks a rubric opens with its level's name, and a colon."""
    if name not in _NAMED_LEVELS:
        raise InputError(f"The levels of {name} have no names. Those of {', '.join(_NAMED_LEVELS)} have.")
    named = {}
    for key, question in questions.items():
        names = {level: rubric.partition(":")[0] for level, rubric in question.levels.items()}
        named[key] = replace(question, levels=names)
    return named


def default_scorer_hashes(dataset: str) -> dict[str, str]:
    """Of a benchmark's rubrics, and of what the frozen model is shown and where it is read."""
    return {
        "rubrics": rubric_hash(dataset),
        "layout": digest([frozen.TASK, frozen.CLOSING, frozen.DEPTH, frozen.TAPS, linear.COMPONENTS]),
    }


def wording_hashes(parameters: Mapping[str, Any]) -> dict[str, str]:
    """Of the rubrics and the layout of a run with these parameters. They need no data."""
    sets = f"{parameters['dataset']}+{parameters['test_on']}".split("+")
    names = list(dict.fromkeys(filter(None, sets)))
    parts = [digest([TASKS[n].levels, TASKS[n].tags]) if n in TASKS else rubric_hash(n) for n in names]
    if parameters["rubrics"] not in ("own", "names"):
        parts.append(digest(Path(parameters["rubrics"]).read_bytes()))
    if parameters["perturb"]:
        parts.append(digest(VAGUE))
    language = _LANGUAGES.get(names[0], "en") if len(names) == 1 else "en"
    layout = layout_hash(METHODS[parameters["method"]].layout, language)
    return {"rubrics": parts[0] if len(parts) == 1 else digest(parts), "layout": layout}
