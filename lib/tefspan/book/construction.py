"""What MIND's construction reads and writes: its three levels of labels, raw posts, people's votes and its file.

The steps between are in the chapter, notebooks/tef/construction.ipynb.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pandas as pd

from tefspan.errors import InputError, unknown
from tefspan.files.reading import read_table
from tefspan.files.table import TableSource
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
# Chinese has no spaces, so no pattern may lean on \b. Every repeat is bounded, which keeps the time linear.
_IDENTIFIERS = {
    "[email]": r"[A-Za-z0-9._%+-]{1,64}[@＠](?:[A-Za-z0-9-]{1,63}\.){1,8}[A-Za-z]{2,24}",
    "[link]": r"(?i)(?:https?://|www\.|(?<![a-z0-9.-])(?:[a-z0-9-]{1,63}\.){1,4}[a-z]{2,3}/)"
    r"[!#-;=?-~]{0,2000}[\w/](?<![^ -~])",
    "[user]": r"[@＠][\w-]{1,30}(?:\.\w{1,30}){0,3}|(?<![A-Za-z0-9/])/?u/[A-Za-z0-9_-]{2,30}",
}
_NUMBER = re.compile(r"(?<![\dA-Za-z$€£¥])\+?\(?\d(?:[ .()-]{0,2}\d){6,14}(?!\d)")
_NO_PHONE = re.compile(  # a date, some years, a round or decimal amount
    r"\(?(?:\d{4}([.-])\d\d?\1\d\d?(?: \d\d?)?|\d\d?([.-])\d\d?\2\d{4}|(?:[12]\d{3}[ ()-]{0,2}){2,3}"
    r"|\d{1,3}(?:[ .]000)+|\d+\.\d+|\d{1,9}|\d+0{6})"
)
Case = tuple[str, str, Dimension]  # a post's id, its text, and the round's question for it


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


def read_raw(source: TableSource) -> pd.DataFrame:
    """A table with `text`, and optionally `id` (by default, the row) and `event`."""
    table = read_table(source, ["text"])
    ids, events = table.optional("id").str.strip(), table.optional("event")
    rows = pd.Series([f"row-{row}" for row in table.rows], table.rows)
    posts = pd.DataFrame({"id": ids.mask(ids == "", rows), "event": events, "origin": "collected"})
    table.with_frame(posts).refuse_repeats()
    return posts.assign(text=table.required("text")).reset_index(drop=True)


def anonymise(text: str) -> str:
    """Replace e-mail addresses, links, handles and phone numbers. Names in plain words stay."""
    for stand_in, pattern in _IDENTIFIERS.items():
        text = re.sub(pattern, stand_in, text)
    return _NUMBER.sub(lambda found: found[0] if _NO_PHONE.fullmatch(found[0]) else "[phone]", text)


class TableVotes:
    """A row for each vote: `id`, `round`, `annotator`, `label`, and optionally `role` and `labelled_by`."""

    def __init__(self, source: TableSource, ids: Sequence[str]) -> None:
        table = read_table(source, ["id", "round", "annotator", "label"])

        def cells(name: str, default: str) -> pd.Series:
            return table.optional(name).str.strip().replace("", default)

        def spelt(kind: str, cell: str, known: Sequence[str], row: object) -> str:
            for name in known:
                if name.casefold() == cell.casefold():
                    return name
            raise unknown(kind, cell, known, table.where(row))

        self._votes: dict[tuple[str, str, bool], dict[str, str]] = {}
        self._by_model: set[str] = set()
        keys, levels, names, labels = (
            table.required(n).str.strip() for n in ("id", "round", "annotator", "label")
        )
        extras, posts = (cells("role", "annotator"), cells("labelled_by", "people")), set(ids)
        for row, key, level, name, label, role, by in zip(
            table.rows, keys, levels, names, labels, *extras, strict=True
        ):
            if key not in posts:
                raise unknown("post", key, ids, table.where(row))
            if not label:  # not voted on yet
                continue
            level = spelt("round", level, ROUNDS, row)
            arbiter = spelt("role", role, ["annotator", "arbiter"], row) == "arbiter"
            votes = self._votes.setdefault((key, level, arbiter), {})
            if name in votes:
                raise InputError(f"{table.where(row)}: {name!r} has already voted on the {level} of {key!r}.")
            votes[name] = spelt(level, label, [getattr(each, level) for each in ORIENTATIONS.values()], row)
            if spelt("labelled_by", by, ["people", "model"], row) == "model":
                self._by_model.add(key)

    def __call__(self, level: str, cases: Sequence[Case], arbitrating: bool) -> list[list[str]]:
        return [list(self._votes.get((key, level, arbitrating), {}).values()) for key, _, _ in cases]

    def kind(self, post: str) -> str:
        return "model" if post in self._by_model else "people"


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
