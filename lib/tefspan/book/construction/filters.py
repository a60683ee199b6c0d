"""Collecting: filter, anonymise, deduplicate and score raw posts, in English and Chinese."""

import re
import unicodedata
from collections.abc import Sequence

import pandas as pd
from datasketch import MinHash, MinHashLSH

from tefspan.engine.backend import Backend
from tefspan.files.reading import read_table
from tefspan.files.table import TableSource
from tefspan.tef.corrections import remove_lean
from tefspan.tef.dimension import Dimension, language_of
from tefspan.tef.judge import Judge, judge_all, leans
from tefspan.tef.splitting import split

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
_WORD = re.compile(r"[\u4e00-\u9fff]|[^\W\u4e00-\u9fff]+")
_OPINION = {
    "en": Dimension(
        "Does the text give an opinion, or only facts?",
        {"opinion": "I think that this is wrong and should change.", "factual": "It opens at nine."},
    ),
    "zh": Dimension(
        "文本是在表达观点，还是只陈述事实？",
        {"opinion": "我认为这样不对，应当改变。", "factual": "九点开门。"},
    ),
}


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


def words(text: str) -> list[str]:
    """Words, or single Chinese characters, without case, punctuation or the stand-ins for identifiers."""
    plain = re.sub(r"\[(?:email|link|user|phone)\]", " ", unicodedata.normalize("NFKC", text).casefold())
    return _WORD.findall(plain)


def mentions(text: str, keywords: Sequence[str]) -> bool:
    """Whether the text holds one of the keywords as whole words. With no keywords, every text does."""
    line = f" {' '.join(words(text))} "
    return not keywords or any(f" {' '.join(words(keyword))} " in line for keyword in keywords)


def shingles(text: str) -> set[bytes]:
    """Every run of three words."""
    found = words(text)
    return {" ".join(found[i : i + 3]).encode() for i in range(max(1, len(found) - 2))}


def twins(texts: Sequence[str], threshold: float = 0.7) -> list[int | None]:
    """For each text, an earlier one that is kept and shares `threshold` of its shingles (Jaccard), or None.

    MinHash proposes a few candidates for each text, so no text is compared with all the others.
    """
    sets = [shingles(text) for text in texts]
    index = MinHashLSH(threshold=threshold - 0.2, num_perm=128)  # lower, so that it seldom misses a pair
    found: list[int | None] = []
    for i, (own, sketch) in enumerate(zip(sets, MinHash.generator(sets, num_perm=128), strict=True)):
        near = [j for j in index.query(sketch) if len(own & sets[j]) >= threshold * len(own | sets[j])]
        found.append(min(near, default=None))
        if not near:
            index.insert(i, sketch)
    return found


def quality(text: str) -> float:
    """From 0 to 1: its length, up to 30 words or Chinese characters, times the share that is no repeat."""
    count = len(words(text))
    return min(1, count / 30) * len(shingles(text)) / max(1, count - 2)


def opinion(backend: Backend, texts: Sequence[str]) -> list[float]:
    """For each text, the highest probability that one of its sentences gives an opinion."""
    by_language = {language: Judge(backend, question) for language, question in _OPINION.items()}
    judges = [by_language[language_of(text)] for text in texts]
    judged = judge_all([(judge, split(text)) for judge, text in zip(judges, texts, strict=True)])
    lean = leans(judges)
    return [float(pd.Series(remove_lean(p, b)[:, 0]).max()) for p, b in zip(judged, lean, strict=True)]
