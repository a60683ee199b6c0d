"""The test of the default labels: 400 posts from each of ten public tasks, fixed before any model read them.

`draws.json` holds their ids, in a random order. No post has the text of one on which a choice was made.
"""

import json
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from tefspan.book.data.answers import TASKS as RECAST
from tefspan.book.data.posts import load_posts
from tefspan.book.data.registry import fetch, public_table
from tefspan.errors import unknown
from tefspan.learn import classifier
from tefspan.posts.branches import word
from tefspan.posts.codebook import built_in, read_codebook
from tefspan.posts.deciding import LIKENESS_WEIGHT
from tefspan.storage import digest
from tefspan.tef.dimension import Dimension


def _vast() -> pd.DataFrame:
    rows = pd.read_csv(fetch("vast/test.csv"), usecols=range(3), names=["text", "topic", "label"], header=0)
    return rows.assign(id=rows.index, label=rows.label.map({"FAVOR": "supportive", "AGAINST": "opposed"}))


def _semeval() -> pd.DataFrame:
    rows = pd.read_csv(fetch("semeval2016_task6/test.csv"), encoding="latin-1", lineterminator="\r")
    return rows.assign(id=rows.index, text=rows.Tweet, topic=rows.Target, label=rows.Stance.str.lower())


def _gwsd() -> pd.DataFrame:
    """Each sentence takes the label that the authors' model of their raters finds likeliest."""
    stances = ["agree", "neutral", "disagree"]
    rows = pd.read_csv(fetch("gwsd/GWSD.tsv"), sep="\t").dropna(subset=stances)
    return rows.assign(id=rows.guid, text=rows.sentence, label=rows[stances].idxmax(axis=1))


def _news() -> pd.DataFrame:
    rows = RECAST["ag_news"].read("test")
    topics = {"1": "world", "2": "sport", "3": "business", "4": "science"}
    return rows.assign(id=rows.index, text=rows.answer, label=rows.score.map(topics))


def _xstance() -> pd.DataFrame:
    rows = public_table("xstance/test_defr_sample.jsonl").query("language == 'de'")
    return rows.assign(text=rows.comment, topic=rows.question, label=rows.label.str.lower())


def _policy() -> pd.DataFrame:
    rows = pd.read_csv(fetch("cap_sotu/df_cap_sotu_test.csv"))
    labels = rows.label_text.str.lower().str.replace(" ", "_")
    return rows.assign(id=rows.idx, text=rows.text_original, label=labels)


def _schools() -> pd.DataFrame:
    rows = _policy()
    return rows.assign(label=(rows.label == "education").map({True: "yes", False: "no"}))


# name -> (the posts' language, all the posts from which it was drawn). The shortest to read come first.
TASKS: dict[str, tuple[str, Callable[[], pd.DataFrame]]] = {
    "schools": ("en", _schools),
    "gwsd": ("en", _gwsd),
    "semeval": ("en", _semeval),
    "news": ("en", _news),
    "vast": ("en", _vast),
    "imdb": ("en", lambda: load_posts("imdb_test")[0]),
    "xstance": ("de", _xstance),
    "policy": ("en", _policy),
    "speeches": ("en", lambda: load_posts("speeches_test")[0]),
    "hotels": ("zh", lambda: load_posts("chnsenticorp_test")[0]),
}


def load_draw(task: str) -> tuple[pd.DataFrame, Dimension, str]:
    """The posts, with `id`, `text`, `label` and any `topic`; the task's model-written codebook; its language."""
    if task == "sample":
        return load_posts("sample_film")[0].drop(columns="dimension"), _dimension(task), "en"
    if task not in TASKS:
        raise unknown("task", task, TASKS)
    language, load = TASKS[task]
    ids = json.loads(Path(__file__).with_name("draws.json").read_text(encoding="utf-8"))[task]
    posts = load().filter(["id", "text", "topic", "label"]).astype({"id": str})
    drawn = posts.set_index("id").loc[ids].reset_index()
    return drawn, _dimension(task), language


def _dimension(task: str) -> Dimension:
    return read_codebook(built_in("draws"))["imdb" if task == "sample" else task]


def method_hashes(task: str) -> dict[str, str]:
    """Of a task's prompts and of the head's constants, so that a record goes stale when either changes."""
    dimension = _dimension(task)
    constants = {name: value for name, value in vars(classifier).items() if name.isupper()}
    return {
        "prompts": digest(word(dimension, list(dimension.labels), dimension.language)),
        "head": digest([LIKENESS_WEIGHT, sorted(constants.items())]),
    }
