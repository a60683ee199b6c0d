"""A question's levels: how they are spelt, which is the lowest, and what each is worth."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from math import nan

from tefspan.ruspan.questions import Answer, Question

_NUMBER = re.compile(r"[+-]?\d{1,5}([.,]\d{1,2}|[.,]0+)?([eE][+-]\d\d)?")
_NUMBER_IN_A_TEXT = re.compile(r"(?:^-|(?<!\w))(?:\d*[.,]\d+|\d+)")
_OUT_OF = re.compile(r"(?:/|out of) ?\d+")
# A fraction, a rank or a count of faults is not what a level is worth.
_NO_WORTH = re.compile(r"\d ?/ ?\d|\d(?:st|nd|rd|th)\b|erro|mistake|fehler", re.IGNORECASE)
_ALONE = r"(?!\w)[\W\d]*$"
# Only words that no scale has at its other end. `Good` may come before `Better`, and `None` may count errors.
# `High` and `Complete` count alone, since `support` or `misunderstanding` may follow.
_BEST = (
    "excellent|exemplary|outstanding|exceeds|exceeding|exceptional|advanced|expert|mastery|distinction|very good|"
    "full (?:credit|marks|points)|(?:fully )?correct|right|true|yes|richtig|sehr gut|corret[oa]|cert[oa]|"
    f"distinguished|perfect|(?:full|complete|high|strong|great|a[+*]?){_ALONE}"
)
_WORST = (
    "poor|weak|wrong|incorrect|incomplete|inadequate|insufficient|unsatisfactory|unacceptable|fail|false|"
    "beginning|beginner|novice|emerging|below|needs|does not|no credit|no marks|"
    "not (?:yet|met|achieved|attempted|correct|competent|demonstrated|evident|mastered|proficient)|"
    f"falsch|ungenügend|mangelhaft|errad[oa]|incorret[oa]|(?:bad|missing|low|no|f){_ALONE}"
)
# Either of these may stand at either end of a scale, so they count only against each other.
_ENOUGH = (
    "good|proficient|competent|accomplished|achieved|mastered|meets|met|secure|thorough|satisfactory|pass"
)
_PART_WAY = (
    "approaching|approaches|basic|developing|fair|limited|minimal|partial|partially|partly|working towards?"
)


def level_key(cell: str) -> str:
    """One spelling for each number, so that `2`, `2.0` and `2,0` are the same level."""
    cell = cell.strip()
    if not _NUMBER.fullmatch(cell):
        return cell
    number = float(cell.replace(",", "."))
    return f"{number:g}"


def are_numbers(levels: Iterable[str]) -> bool:
    return all(_NUMBER.fullmatch(level) for level in levels)


def lowest_first(levels: list[str]) -> list[str]:
    """Names stay as they are listed, unless their words or else their numbers show that the best came first."""
    if are_numbers(levels):
        return sorted(levels, key=float)
    backwards = levels[::-1]
    first, last = levels[0], levels[-1]
    rise = _merit(last) - _merit(first)
    if rise == 0:
        rise = _is_step_up(first, last) - _is_step_up(last, first)
    if rise < 0 or (rise == 0 and _rising_numbers(backwards)):
        return backwards
    return levels


def _merit(name: str) -> int:
    """1 for the name of a best level, -1 for that of a worst, and otherwise 0."""
    return _opens_with(name, _BEST) - _opens_with(name, _WORST)


def _is_step_up(low: str, high: str) -> bool:
    return _opens_with(low, _PART_WAY) and _opens_with(high, _ENOUGH)


def _opens_with(name: str, words: str) -> bool:
    return bool(re.match(rf"(?:level)?[\W\d]*(?:{words})(?!\w)", name.casefold()))


def numbers_in(texts: Sequence[str]) -> list[float]:
    """The last in each, as in `3 points` or `Band 8-10`, or NaN. If all read as `3/4` does, that is a 3."""
    if all(map(_OUT_OF.search, texts)):
        texts = [_OUT_OF.sub("", text) for text in texts]
    found = [[] if _NO_WORTH.search(text) else _NUMBER_IN_A_TEXT.findall(text.strip()) for text in texts]
    return [float(own[-1].replace(",", ".")) if own else nan for own in found]


def _rising_numbers(names: Sequence[str]) -> list[float]:
    """The number in each name. Empty unless each is above the one before."""
    numbers = numbers_in(names)
    return numbers if all(low < high for low, high in pairwise(numbers)) else []


def level_values(question: Question) -> list[float]:
    """What each level is worth: its points, or else its number or the one in its name, or else its place."""
    if question.points:
        return [question.points[level] for level in question.levels]
    if are_numbers(question.levels):
        return [float(level) for level in question.levels]
    places = [float(place) for place in range(len(question.levels))]
    return _rising_numbers(list(question.levels)) or places


def scale_of(answers: Sequence[Answer], questions: Mapping[str, Question]) -> list[str]:
    """Every level that the answers' questions have."""
    levels: dict[str, str] = {}
    for key in dict.fromkeys(answer.question_id for answer in answers):
        levels.update(questions[key].levels)
    return sorted(levels, key=float) if are_numbers(levels) else list(levels)
