"""A question's levels: how they are spelt, which is the lowest, and what each is worth."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from math import nan

from tefspan.ruspan.questions import Answer, Question

_NUMBER = re.compile(r"[+-]?\d{1,5}([.,]\d{1,2}|[.,]0+)?([eE][+-]\d\d)?")
_NUMBER_IN_A_NAME = re.compile(r"\b\d{1,5}(?:[.,]\d{1,2})?(?!\d)")
_OUT_OF = re.compile(r"(?:/|out of) ?\d+")
# Only words that no scale has at its other end. `Good` may come before `Better`, and `None` may count errors.
_BEST = (
    "excellent|exemplary|outstanding|exceeds|exceeding|exceptional|advanced|expert|mastery|distinction|very good|"
    "full|fully|complete|correct|right|true|yes|high|strong|a[+*]?$|richtig|sehr gut|corret[oa]|cert[oa]"
)
_WORST = (
    "poor|weak|low|wrong|incorrect|incomplete|inadequate|insufficient|unsatisfactory|unacceptable|fail|false|"
    "beginning|beginner|novice|emerging|below|needs|not yet|not met|does not|no credit|no marks|no$|f$|"
    "falsch|ungenügend|errad[oa]|incorret[oa]"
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
    rise = _merit(levels[-1]) - _merit(levels[0])
    if rise < 0 or (rise == 0 and _rising_numbers(backwards)):
        return backwards
    return levels


def _merit(name: str) -> int:
    """1 for the name of a best level, -1 for that of a worst, and otherwise 0."""

    def opens_with(words: str) -> bool:
        return bool(re.match(rf"(?:level)?[\W\d]*(?:{words})(?!\w)", name.casefold()))

    return opens_with(_BEST) - opens_with(_WORST)


def number_in(text: str) -> float:
    """The last one, as in `3 points` or `Band 8-10`, but the 3 of `3/4`. NaN if there is none."""
    text = _OUT_OF.sub("", text).strip()
    found = [text] if _NUMBER.fullmatch(text) else _NUMBER_IN_A_NAME.findall(text)
    return float(found[-1].replace(",", ".")) if found else nan


def _rising_numbers(names: Iterable[str]) -> list[float]:
    """The number in each name. Empty unless each is above the one before."""
    numbers = list(map(number_in, names))
    return numbers if all(low < high for low, high in pairwise(numbers)) else []


def level_values(question: Question) -> list[float]:
    """What each level is worth: its points, or else its number or the one in its name, or else its place."""
    if question.points:
        return [question.points[level] for level in question.levels]
    if are_numbers(question.levels):
        return [float(level) for level in question.levels]
    places = [float(place) for place in range(len(question.levels))]
    return _rising_numbers(question.levels) or places


def scale_of(answers: Sequence[Answer], questions: Mapping[str, Question]) -> list[str]:
    """Every level that the answers' questions have."""
    levels: dict[str, str] = {}
    for key in dict.fromkeys(answer.question_id for answer in answers):
        levels.update(questions[key].levels)
    return sorted(levels, key=float) if are_numbers(levels) else list(levels)
