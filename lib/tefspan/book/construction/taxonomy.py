"""MIND's three levels of labels, and its file format."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pandas as pd

from tefspan.posts.codebook import read_codebook
from tefspan.storage import replacing
from tefspan.tef.dimension import Dimension, language_of

ROUNDS = ("dimension", "subcategory", "orientation")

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


def write_mind(posts: pd.DataFrame, path: Path) -> None:
    """MIND's records, each also with its `origin`, `labelled_by` and `split`."""
    if ((posts.split == "test") & (posts.origin != "collected")).any():
        raise ValueError("A post that a model wrote or edited is in the test split.")
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8") as file:
        for post in posts.to_dict("records"):
            record = {"id": post["id"], "lang": language_of(post["text"]), "event": post["event"]}
            record |= {"text": post["text"], "labels": [vars(ORIENTATIONS[post["orientation"]])]}
            record |= {key: post[key] for key in ("origin", "labelled_by", "split")}
            print(json.dumps(record, ensure_ascii=False), file=file)
