"""The book's sets of posts, as the tables that `measure` takes; and MIND's three levels of labels."""

import random
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import pandas as pd

from tefspan.book.data.registry import fetch, json_lines, public_table
from tefspan.errors import InputError, unknown
from tefspan.files.reading import read_table
from tefspan.posts.codebook import read_codebook
from tefspan.tef.dimension import Dimension

SAMPLE = Path(__file__).parents[2] / "embedded"
_MIND_SIZE = {"en": (2884, 4621), "zh": (5474, 10330)}  # posts and pairs, checked in place of a hash


def mind_pairs(path: Path) -> pd.DataFrame:
    """A row for each (post, dimension) of a MIND-format file, but for those whose labels disagree on the side."""
    rows = []
    for post in json_lines(path):
        sides: dict[str, set[str]] = {}
        for label in post["labels"]:
            sides.setdefault(label["dimension"], set()).add(label["side"])
        rows += [(post["id"], post["text"], name, *side) for name, side in sides.items() if len(side) == 1]
    return pd.DataFrame(rows, columns=["id", "text", "dimension", "label"])


def _mind_release(language: str) -> pd.DataFrame:
    path = fetch(f"mind/mind_{language}.jsonl")
    pairs = mind_pairs(path)
    if (found := (len(json_lines(path)), len(pairs))) != _MIND_SIZE[language]:
        raise InputError(f"{path}: it has {found} posts and pairs; the release has {_MIND_SIZE[language]}.")
    return pairs


def _mind_development() -> pd.DataFrame:
    """Every sixth post of the English sample: the only part of MIND on which we try ideas."""
    pairs = mind_pairs(fetch("mind/sample_en.jsonl"))
    return pairs[pairs.id.isin(pairs.id.unique()[::6])].reset_index(drop=True)


def _imdb(split: str) -> pd.DataFrame:
    """The files are already shuffled."""
    reviews = public_table(f"imdb/{split}_sample.jsonl")
    labels = reviews.label.map({"pos": "positive", "neg": "negative"})
    return reviews[["id", "text"]].assign(dimension="opinion", label=labels)


def _vast(split: str) -> pd.DataFrame:
    """The items that take a side. A comment comes with several topics, and `id` is its first row."""
    columns = ["text", "topic", "label"]
    rows = pd.read_csv(fetch(f"vast/{split}.csv"), usecols=range(3), names=columns, header=0)
    rows["id"] = rows.reset_index().groupby("text")["index"].transform("min").astype(str)
    rows["label"] = rows.label.map({"FAVOR": "supportive", "AGAINST": "opposed"})
    return _shuffled(rows.dropna().drop_duplicates().assign(dimension="stance"))


def _chnsenticorp() -> pd.DataFrame:
    """As many positive reviews as there are negative ones."""
    rows = pd.read_csv(fetch("chnsenticorp/ChnSentiCorp_htl_all.csv")).dropna()
    rows = rows.assign(id=rows.index.astype(str), text=rows.review, dimension="opinion")
    rows["label"] = rows.label.map({1: "positive", 0: "negative"})
    rows = _shuffled(rows[["id", "text", "dimension", "label"]])
    return _shuffled(rows.groupby("label").head(rows.label.value_counts().min()))


def _speeches(split: str) -> pd.DataFrame:
    """Speeches of 601 to 2,999 characters, whose `id` opens with the bill. The two votes take turns.

    Development has the official development bills and ten of the training bills. The other 28 are the test.
    """
    training = public_table("convote/train.jsonl")
    borrowed = training.bill.isin(random.Random(0).sample(sorted(set(training.bill)), 10))
    if split == "test":
        rows = training[~borrowed]
    else:
        rows = pd.concat([public_table("convote/dev.jsonl"), training[borrowed]])
    rows = _shuffled(rows[rows.text.str.len().between(601, 2999)])
    rows["turn"] = rows.groupby("vote").cumcount()
    rows = rows.sort_values(["turn", "vote"]).reset_index(drop=True)
    labels = rows.vote.map({"Y": "support", "N": "oppose"})
    return rows[["id", "text"]].assign(dimension="stance", label=labels)


def _shuffled(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.sample(frac=1, random_state=0).reset_index(drop=True)


def _sample_posts(codebook: str) -> pd.DataFrame:
    posts = read_table(SAMPLE / "posts.csv", ["text"]).frame
    return posts.loc[posts.codebook == codebook, ["id", "text", "dimension", "label"]].reset_index(drop=True)


# name -> (its codebook, its loader)
POSTS: dict[str, tuple[str, Callable[[], pd.DataFrame]]] = {
    "sample_film": ("film", partial(_sample_posts, "film")),
    "sample_en": ("mind_en", partial(_sample_posts, "mind_en")),
    "sample_zh": ("mind_zh", partial(_sample_posts, "mind_zh")),
    "imdb_train": ("film", partial(_imdb, "train")),
    "imdb_test": ("film", partial(_imdb, "test")),
    "speeches_dev": ("speech", partial(_speeches, "dev")),
    "speeches_test": ("speech", partial(_speeches, "test")),
    "vast_dev": ("stance", partial(_vast, "dev")),
    "vast_test": ("stance", partial(_vast, "test")),
    "chnsenticorp": ("hotel_zh", _chnsenticorp),
    "chnsenticorp_dev": ("hotel_zh", lambda: _chnsenticorp()[:40]),
    "chnsenticorp_test": ("hotel_zh", lambda: _chnsenticorp()[40:]),
    "mind_en_dev": ("mind_en", _mind_development),
    "mind_en": ("mind_en", partial(_mind_release, "en")),
    "mind_zh": ("mind_zh", partial(_mind_release, "zh")),
    "mind_en_sample": ("mind_en", lambda: mind_pairs(fetch("mind/sample_en.jsonl"))),
    "mind_zh_sample": ("mind_zh", lambda: mind_pairs(fetch("mind/sample_zh.jsonl"))),
}


def load_posts(name: str) -> tuple[pd.DataFrame, str]:
    """A row for each labelled (post, dimension), with `id`, `text` and `label`; and its codebook's name."""
    if name not in POSTS:
        raise unknown("set of posts", name, POSTS)
    codebook, load = POSTS[name]
    return load(), codebook


# (dimension, subcategory, the orientation on the side of change, that of stability), in the codebook's order.
_NAMES = (
    ("Politics", "Policy Orientations", "Revolutionism", "Reformism"),
    ("Politics", "Diplomatic Strategies", "Globalism", "Isolationism"),
    ("Economy", "Economic Models", "Free-Market", "Interventionist"),
    ("Economy", "Distribution Justice", "Equality of Opportunity", "Equality of Outcome"),
    ("Culture", "Ethical Orientations", "Ethical Liberalism", "Ethical Conservatism"),
    ("Culture", "Value Orientations", "Individualism", "Collectivism"),
    ("Society", "Fairness Principles", "Substantive Justice", "Procedural Justice"),
    ("Society", "Judicial Philosophies", "Progressive Jurisprudence", "Conservative Jurisprudence"),
    ("Environment", "Sustainability Strategies", "Conservation Priority", "Development Priority"),
    ("Environment", "Climate Stances", "Climate Actionism", "Climate Skepticism"),
    ("Technology", "Innovation Models", "Inclusive Sharing", "IP Protection"),
    ("Technology", "Governance Models", "Technological Libertarianism", "Technological Regulation"),
)
_QUESTIONS = {"en": "Which of these is the text closest to?", "zh": "文本与哪一项最接近？"}


@dataclass(frozen=True)
class Orientation:
    dimension: str
    subcategory: str
    orientation: str
    side: str

    def view(self, language: str) -> tuple[str, str]:
        """Its name in that language, and what its holders think. The codebook gives two for each side."""
        both = _codebook(language)[self.dimension].labels[self.side]
        place = [names[1] for names in _NAMES].index(self.subcategory) % 2
        name, view = re.split(": |：", re.split(" Or |(?<=。)或", both)[place])
        return name, view


ORIENTATIONS = {
    name: Orientation(dimension, subcategory, name, side)
    for dimension, subcategory, *pair in _NAMES
    for name, side in zip(pair, ("change", "stability"), strict=True)
}
_codebook = cache(lambda language: read_codebook("mind", language))


def choices(level: str, under: Sequence[str], language: str) -> Dimension:
    """The question that picks a `level` among those `under` a dimension, or under it and a subcategory."""
    groups: dict[str, list[tuple[str, str]]] = {}
    for each in ORIENTATIONS.values():
        if [each.dimension, each.subcategory][: len(under)] == list(under):
            groups.setdefault(getattr(each, level), []).append(each.view(language))
    labels = {
        label: views[0][1] if level == "orientation" else ", ".join(name.lower() for name, _ in views)
        for label, views in groups.items()
    }
    return Dimension(_QUESTIONS[language], labels, letters=tuple("ABCDEF"[: len(labels)]))
