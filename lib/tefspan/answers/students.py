"""Whose answer each is: students, their namesakes and their attempts."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import pandas as pd

from tefspan.errors import InputError, listed
from tefspan.files.table import Table, means_nothing, moments, unguarded

Item = TypeVar("Item")
Key = TypeVar("Key")

_NAMES = ("student", "name", "student_name", "full_name", "your_name")
_NAME_PARTS = ("first_name", "given_name", "vorname", "last_name", "surname", "family_name", "nachname")
_EMAILS = ("email_address", "email", "e_mail", "e_mail_address", "e_mail_adresse")
_IDS = ("student_id", "id", "id_number", "student_number", "user_id", "sis_id", *_EMAILS, "username")
WHO = {*_NAMES, *_NAME_PARTS, *_IDS} - {"id"}  # the columns that always tell of a student
_STARTS = ("started", "started_on", "startdate", "begonnen", "begonnen_am")
_CLOCKS = ("start_time", "completion_time")  # beside a date, these may hold only the hour
_TIMES = (*_STARTS, "timestamp", "zeitstempel", "submitted", "submitted_at", "date", *_CLOCKS)


@dataclass(eq=False, slots=True)
class Attempt:
    """One student's sitting of the quiz, as the first of its rows tells of it. It is a line of the gradebook."""

    student: str  # the same for all her attempts
    place: int
    row: int
    name: str
    id: str
    number: str
    time: str
    email: str
    section: str
    label: str = ""  # which no other attempt has
    known_as: set[str] = field(default_factory=set)  # every word by which a sheet may name it


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    """In the order in which the keys first occur."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def read_attempts(
    table: Table, places: Mapping[str, int], question_ids: list[str] | None, is_vouched: bool
) -> list[Attempt]:
    """Each row's attempt. `places` are the columns' by their keys, and only a long table has `question_ids`.

    A quiz system vouches for its ids, even where one has two names.
    """

    def columns(*keys: str) -> list[list[str]]:
        return [list(map(_tidy, table.at(places[key]))) for key in keys if key in places]

    def best_filled(*keys: str) -> list[str]:
        return min(columns(*keys), key=lambda cells: cells.count(""), default=[""] * len(table))

    names = best_filled(*_NAMES)
    for place, parts in enumerate(zip(*columns(*_NAME_PARTS), strict=True)):
        is_half = len(parts) == 1 and f" {parts[0]} " not in f" {names[place]} "  # as `Name` beside `Surname`
        if is_half or not names[place]:
            names[place] = " ".join(filter(None, [names[place], *parts]))
    numbers = best_filled("attempt", "attempt_number")
    ids = best_filled(*(key for key in _IDS if key != "id"))
    if question_ids is None or _id_names_students(best_filled("id"), names, ids, numbers, question_ids):
        is_form = "start_time" in places  # Microsoft's, whose `ID` numbers the submissions
        ids = best_filled("student_id", *_EMAILS, *_IDS) if is_form else best_filled(*_IDS)
    students = _students(table, names, ids, is_vouched)
    others = best_filled(*_TIMES), best_filled(*_EMAILS), best_filled("section", "sectionnames")

    attempts: dict[object, Attempt] = {}
    of_rows = []
    for cells in zip(students, range(len(table)), table.rows, names, ids, numbers, *others, strict=True):
        own = Attempt(*cells)
        line = (own.student, own.number) if question_ids else own
        of_rows.append(attempts.setdefault(line, own))
    numbered = [f"attempt {number}" for number in numbers]
    for words in (names, numbered, *columns(*_NAMES, *_IDS)):
        for attempt, word in zip(of_rows, words, strict=True):
            attempt.known_as.add(word.casefold())
    _label(list(attempts.values()))
    return of_rows


def _tidy(cell: str) -> str:
    is_empty = means_nothing(cell) and not cell.strip().isalpha()  # Na and Nan are names
    return "" if is_empty or cell == "anonymous" else " ".join(unguarded(cell).split())


def _id_names_students(
    ids: list[str], names: list[str], other_ids: list[str], numbers: list[str], question_ids: list[str]
) -> bool:
    """In a long table, `id` may only number the answers. It is the student's if nothing else names her, or if it
    recurs with one name throughout, and differs within a name only between namesakes."""
    if not any(names):
        return not any(other_ids)
    names = [name.casefold() for name in names]
    pairs = set(zip(ids, names, strict=True))
    recurs_with_one_name = len(pairs) == len(set(ids)) < len(ids)
    has_namesakes = len(set(zip(names, numbers, question_ids, strict=True))) < len(names)
    return recurs_with_one_name and (has_namesakes or len(pairs) == len(set(names)))


def _students(table: Table, names: list[str], ids: list[str], is_vouched: bool) -> list[str]:
    """The id, or else the name, or else the row. A name that stands once without its id is that student's."""
    pairs = [(name.casefold(), id.casefold()) for name, id in zip(names, ids, strict=True)]
    complete = {(name, id) for name, id in pairs if name and id}
    id_of = dict(complete)
    ids_of_name = Counter(name for name, _ in complete)
    names_of_id = Counter(id for _, id in complete)
    students = []
    unclear = []
    for place, (name, id) in enumerate(pairs):
        if (not id and ids_of_name[name] > 1) or (not is_vouched and names_of_id[id] > 1):
            unclear.append(table.rows[place])
        if id := id or id_of.get(name, ""):
            students.append(f"id {id}")
        else:
            students.append(f"name {name}" if name else f"row {place}")
    if unclear:
        raise InputError(
            f"{table.where(listed(unclear))}: the names and the ids do not say who is who. Give each student one "
            "name and one id, or name the ids with --column student_id=HEADER."
        )
    return students


def _label(attempts: list[Attempt]) -> None:
    """A namesake gains her id, and one of several attempts its number or its row."""
    sittings = Counter(each.student for each in attempts)
    for each in attempts:
        each.label = each.name or each.id or f"row {each.row}"
    for alike in grouped(attempts, lambda each: each.label.casefold()).values():
        has_namesakes = len({each.student for each in alike}) > 1
        for each in alike:
            if has_namesakes and each.id:
                each.label += f" ({each.id})"
            if sittings[each.student] > 1:
                each.label += f" (attempt {each.number})" if each.number else f" (row {each.row})"


def repeaters(attempts: Sequence[Attempt]) -> list[str]:
    """The students who have several."""
    of_students = grouped(attempts, lambda each: each.student).values()
    return [own[0].name or own[0].id for own in of_students if len(own) > 1]


def that_count(table: Table, attempts: list[Attempt], finished: set[Attempt], rule: str) -> list[Attempt]:
    """Each student's first or last attempt, or for the best all. An unfinished one counts only if all are."""
    if not any(each.name or each.id for each in attempts):
        raise InputError(
            f"{table.name}: --attempt needs each row's student. Name the column with --column student=HEADER."
        )
    of_students = grouped(attempts, lambda each: each.student).values()
    rivals = [[each for each in own if each in finished] or own[:1] for own in of_students]
    if rule == "best":
        return [each for own in rivals for each in own]
    order = _order(table, [each for own in rivals if len(own) > 1 for each in own], attempts)
    for own in rivals:
        if len(own) > max(1, len({order[each] for each in own if each in order})):
            raise InputError(
                f"{table.where(listed(each.row for each in own))}: it is unclear which of these attempts came "
                "first. Number them in a column, and name it with --column attempt=HEADER."
            )
    choose = min if rule == "first" else max
    return [choose(own, key=lambda each: order.get(each, 0)) for own in rivals]


def _order(table: Table, rivals: list[Attempt], attempts: list[Attempt]) -> dict[Attempt, Any]:
    """By their numbers, or else their times, or else as the file has them. One that lacks these is left out."""
    if not any(each.time or each.number for each in rivals):
        return {each: each.place for each in rivals}
    numbers = {each: float(each.number) for each in rivals if re.fullmatch(r"\d+(\.0+)?", each.number)}
    if len(numbers) == len(rivals) or not any(each.time for each in rivals):
        return numbers
    # The whole column settles whether the day or the month comes first.
    column = pd.DataFrame({"time": [each.time for each in attempts]}, [each.row for each in attempts])
    times = zip(attempts, moments(Table(column, table.name), "time"), strict=True)
    return {each: time for each, time in times if time}
