"""Cut a text into sentences, as (start, end) offsets."""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise
from unicodedata import east_asian_width

import sentencex

from tefspan.errors import InputError

Span = tuple[int, int]

_PAPER_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])")
_PAPER_SHORTEST = 10  # characters
_PARAGRAPH_END = re.compile(r"\n\s*\n\s*|<[bB][rR]\s*/?>(?:\s*<[bB][rR]\s*/?>)*\s*")
_HTML_BREAK = re.compile(r"<br\s*/?>", re.IGNORECASE)
_WORD = re.compile(r"\w")
_WINDOW = 2000  # characters: under 10 KB, above which sentencex is quadratic and leaves gaps

_EMOJI = "[\U0001f000-\U0001faff\u2600-\u27bf\u2b00-\u2bff\u200d\ufe0f\U000e0020-\U000e007f]"
_SMILEYS = re.compile(rf"(?:(?:{_EMOJI}|[:;]-?[()DP]+(?!\w)|<3(?!\w))[ \t]*)+")
_LINE = re.compile(r"\S[^\r\n]*")
_BULLET = re.compile(rf"[-*+–—]\s|[•·▪◦‣●○■→]|\(?(?:\d\d?|[a-z])[.)]\s|\d\d?[、）]|{_EMOJI}")
_FINAL_STOP = re.compile(r"""[.!?…。！？]["'”’)）」]*$""")
_NARROWEST_WRAP = 30  # columns, before a word in lower case
_NARROWEST_WRAP_AT_A_CAPITAL = 45

# sentencex knows a German ordinal only before the name of a month.
_GERMAN_ORDINAL = re.compile(
    r"\b(?:d(?:er|ie|as|e[nms])|[aiu]m|zu[mr]|vom|beim|ins|(?:jed|[msd]ein|ihr|unser)e[nmrs]?) \d{1,3}\. $",
    re.IGNORECASE,
)
_LANGUAGES = re.compile(  # ISO 639-1
    "a[abefkmnrsvyz]|b[aeghimnors]|c[aehorsuvy]|d[aevz]|e[elnostu]|f[afijory]|g[adlnuv]|h[aeiortuyz]"
    "|i[adegikostu]|j[av]|k[agijklmnorsuvwy]|l[abginotuv]|m[ghiklnrsty]|n[abdeglnorvy]|o[cjmrs]|p[ailst]|qu"
    "|r[mnouw]|s[acdegiklmnoqrstuvw]|t[aeghiklnorstwy]|u[gkrz]|v[eio]|w[ao]|xh|y[io]|z[ahu]"
)


def check_language(code: str) -> str:
    """The two letters that the splitter takes: `de` for `DE`, `de-AT` or `de_DE`."""
    language = re.split("[-_]", code.strip().lower())[0]
    if not _LANGUAGES.fullmatch(language):
        raise InputError(f"unknown language {code!r}. Give its two-letter code, such as en, de, ja or zh.")
    return language


def paper_spans(text: str, language: str = "en") -> list[Span]:
    """The paper's splitter, for every language: cut after final punctuation, and drop short pieces."""
    if not text.strip():
        return []
    cuts = [0, *(found.end() for found in _PAPER_END.finditer(text)), len(text)]
    kept = []
    for start, end in pairwise(cuts):
        if len(text[start:end].strip()) >= _PAPER_SHORTEST:
            kept.append((start, end))
    return kept or [(0, len(text))]


def sentence_spans(text: str, language: str = "en") -> list[Span]:
    """A real segmenter. The spans cover the text; a piece with no letter or digit joins its neighbour."""
    if not text.strip():
        return []
    starts: list[int] = []
    for first, last in pairwise([*_block_starts(text), len(text)]):
        block = text[first:last]
        starts.extend(first + start for start in _sentence_starts(block, language))
    worded_starts = []
    for start, end in pairwise([*starts, len(text)]):
        if _WORD.search(_HTML_BREAK.sub("", text[start:end])):
            worded_starts.append(start)
    return list(pairwise([0, *worded_starts[1:], len(text)]))


def _block_starts(text: str) -> Iterator[int]:
    """Where each paragraph begins, and each point of a list. No sentence runs across these."""
    paragraph_starts = [0, *(found.end() for found in _PARAGRAPH_END.finditer(text))]
    for first, last in pairwise([*paragraph_starts, len(text)]):
        yield first
        found_lines = list(_LINE.finditer(text, first, last))
        if len(found_lines) < 2:
            continue
        lines = [found[0].rstrip() for found in found_lines]
        widest = max(map(_width, lines))
        reads_as_prose = bool(_FINAL_STOP.search(lines[-1]))
        for i in range(1, len(lines)):
            if not _is_wrapped(lines[i - 1], lines[i], widest, reads_as_prose):
                yield found_lines[i].start()


def _is_wrapped(line: str, next_line: str, widest: int, reads_as_prose: bool) -> bool:
    """Whether `line` broke only because it ran out of room, so that its sentence may go on."""
    if _BULLET.match(next_line):
        return False
    if line.endswith((",", "，", "、")):
        return True
    width = _width(line)
    next_word = next_line.split(maxsplit=1)[0]
    is_full = width + 1 + len(next_word) > 0.75 * widest
    if next_line[0].islower():
        return reads_as_prose or (is_full and width >= _NARROWEST_WRAP)
    if _BULLET.match(line) or not is_full:
        return False
    if line[0].islower():  # itself the middle of a sentence
        return reads_as_prose or width >= _NARROWEST_WRAP_AT_A_CAPITAL
    return reads_as_prose and width >= _NARROWEST_WRAP_AT_A_CAPITAL


def _width(line: str) -> int:
    """In columns, of which a Chinese character takes two."""
    if line.isascii():
        return len(line)
    return len(line) + sum(east_asian_width(character) in "WF" for character in line)


def _sentence_starts(block: str, language: str) -> list[int]:
    bullet = _BULLET.match(block)
    bullet_end = bullet.end() if bullet else 0
    starts = [0]
    for start in _boundaries(block, language):
        if start <= max(bullet_end, starts[-1]):
            continue
        if language == "de" and _GERMAN_ORDINAL.search(block, max(0, start - 20), start):
            continue
        # An emoji after a full stop speaks of the sentence before it.
        smileys = _SMILEYS.match(block, start, start + _WINDOW // 2)
        starts.append(smileys.end() if smileys else start)
    return starts


def _boundaries(block: str, language: str) -> Iterator[int]:
    """Where sentencex begins a sentence, found a window at a time."""
    start = 0
    while start < len(block):
        window = block[start : start + _WINDOW]
        sentences = sentencex.get_sentence_boundaries(language, window)
        offsets = sorted({0, *(sentence["start_index"] for sentence in sentences)})
        if start + len(window) == len(block):
            step = len(window)
        elif len(offsets) > 1:
            step = offsets.pop()  # the window may have cut this sentence short, so the next begins with it
        else:
            step = window.rfind(" ") + 1 or len(window)
        yield from (start + offset for offset in offsets)
        start += step


def tidy(text: str) -> str:
    """The text as a model reads it: HTML line breaks and runs of white space become one space."""
    return " ".join(_HTML_BREAK.sub(" ", text).split())


SPLITTERS: dict[str, Callable[..., list[Span]]] = {"sentencex": sentence_spans, "paper": paper_spans}


def split(text: str, splitter: str = "sentencex", language: str = "en") -> list[str]:
    """The sentences, tidied. `language` is a code as `check_language` gives it."""
    sentences = [tidy(text[start:end]) for start, end in SPLITTERS[splitter](text, language)]
    return [sentence for sentence in sentences if sentence]
