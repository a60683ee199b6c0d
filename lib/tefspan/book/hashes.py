"""The hashes by which a scorer's record goes stale: of its rubrics and its layout. They need no data."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from tefspan.answers import frozen
from tefspan.book.data.answers import LANGUAGES, rubric_hash
from tefspan.engine.loading import TINY, load_backbone
from tefspan.engine.segments import Pack
from tefspan.ruspan.layouts import serialiser
from tefspan.ruspan.questions import INSTRUCTIONS, Question
from tefspan.ruspan.settings import METHODS
from tefspan.storage import digest

VAGUE = ("A weak answer", "A fair answer", "A good answer", "A very good answer")


@cache
def layout_hash(layout: str, language: str = "en") -> str:
    """Changes when a layout's tags, instructions, positions or mask change."""
    levels = {"0": "No cause.", "1": "A cause is given."}
    question = Question("Why?", levels, "Because.", "A passage.", language)
    pack = Pack.of(serialiser(load_backbone(TINY, "cpu", "float32"), question, layout)("It is so.").request)
    instructions = INSTRUCTIONS[language] if layout in ("causal", "no_rubric") else ()
    return digest([pack.tokens, pack.positions, pack.visible().tolist(), instructions])


def default_scorer_hashes(dataset: str) -> dict[str, str]:
    """Of a benchmark's rubrics, and of what the frozen model is shown and where it is read."""
    return {
        "rubrics": rubric_hash(dataset),
        "layout": digest([frozen.TASK, frozen.CLOSING, frozen.DEPTH, frozen.TAPS, frozen.COMPONENTS]),
    }


def wording_hashes(parameters: Mapping[str, Any]) -> dict[str, str]:
    """Of a run of the chapter on benchmarks, with these parameters."""
    sets = f"{parameters['dataset']}+{parameters['test_on']}".split("+")
    names = list(dict.fromkeys(filter(None, sets)))
    parts = list(map(rubric_hash, names))
    if parameters["rubrics"] not in ("own", "names"):
        parts.append(digest(Path(parameters["rubrics"]).read_bytes()))
    if parameters["perturb"]:
        parts.append(digest(VAGUE))
    language = LANGUAGES.get(names[0], "en") if len(names) == 1 else "en"
    layout = layout_hash(METHODS[parameters["method"]].layout, language)
    return {"rubrics": parts[0] if len(parts) == 1 else digest(parts), "layout": layout}
