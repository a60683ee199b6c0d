"""Find out, before a long run, whether its model and its data can be had."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from tefspan.book.data.answers import ANSWERS, TASKS, load_answers
from tefspan.book.data.posts import POSTS, load_posts
from tefspan.errors import InputError


def obstacle(chapter: str, parameters: Mapping[str, Any]) -> str:
    """What stands in a run's way, or nothing."""
    for key in ("model", "nli_model"):
        name = parameters.get(key)
        if name and not parameters.get("base_url") and (cause := _model(name)):
            return cause
    scoring = chapter.startswith(("ruspan/", "apply/answers", "apply/marks"))
    for key in ("dataset", "test_on"):
        for name in parameters.get(key, "").split("+"):
            if cause := _data(name, scoring):
                return cause
    return ""


@cache
def _model(name: str) -> str:
    from transformers.utils import cached_file

    from tefspan.engine.pins import choose_revision

    if "/" not in name or Path(name).is_dir():
        return ""
    try:
        cached_file(name, "config.json", revision=choose_revision(name))
    except (OSError, ValueError):
        return f"The model {name} cannot be had. If it is gated, accept its terms and run `hf auth login`."
    return ""


@cache
def _data(name: str, scoring: bool) -> str:
    try:
        if scoring and name in TASKS:
            TASKS[name].load()
        elif scoring and name in ANSWERS:
            load_answers(name)
        elif name in POSTS:
            load_posts(name)
    except InputError as error:
        return str(error)
    return ""
