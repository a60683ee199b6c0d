"""Whose answer each is: students, their namesakes and their attempts."""

import re
from collections import defaultdict
from typing import Any

import pandas as pd

from tefspan.answers.exports import (
    BLACKBOARD_LONG,
    CANVAS,
    LONG,
    MOODLE,
    NEW_QUIZZES,
    WIDE,
    Export,
    as_number,
)
from tefspan.errors import InputError, listed
from tefspan.files.table import Table, means_nothing, moments, plain_text, unguarded

_NAMES = ("student", "name", "student_name", "full_name", "your_name")
_NAME_PARTS = ("first_name", "given_name", "vorname", "last_name", "surname", "family_name", "nachname")
_EMAILS = ("email_address", "email", "e_mail", "e_mail_address", "e_mail_adresse")
_IDS = ("student_id", "id", "id_number", "student_number", "user_id", "sis_id", *_EMAILS, "username")
WHO = {*_NAMES, *_NAME_PARTS, *_IDS} - {"id"}  # the columns that always tell of a student
_TIMES = ("started", "started_on", "begonnen", "begonnen_am", "timestamp", "submitted", "date")


def read_people(export: Export, rows: pd.DataFrame) -> pd.DataFrame:
    """For each row of the file: who wrote it, and a `label` for her.

    `student` numbers the students, and `line` their attempts, each of which is a line of the gradebook.
    """

    def cells(*keys: str) -> pd.Series:
        """The first of these columns among those that are best filled."""
        found = [export.table.at(export.keys.index(key)).map(_tidy) for key in keys if key in export.keys]
        best = max(found, key=lambda column: (column != "").sum(), default=pd.Series("", export.table.rows))
        return best.reset_index(drop=True)

    parts = [" ".join(filter(None, words)) for words in zip(*map(cells, _NAME_PARTS), strict=True)]
    is_long = export.system in (LONG, BLACKBOARD_LONG)
    people = pd.DataFrame(
        {
            "row": export.table.rows,
            "name": cells(*_NAMES).where(cells(*_NAMES) != "", pd.Series(parts)),
            "id": cells(*(key for key in _IDS if key != "id")),
            "attempt": cells("attempt", "attempt_number"),
            "time": cells(*_TIMES),
            "email": cells(*_EMAILS),
            "section": cells("section", "sectionnames"),
        }
    )
    people["known_as"] = [
        {word.casefold() for word in words if word}
        for words in zip(people.name, "attempt " + people.attempt, *map(cells, _IDS), strict=True)
    ]
    if not is_long or _names_students(people, cells("id"), rows):
        people["id"] = cells(*_IDS)
    people["student"] = pd.factorize(_identities(people, export))[0]
    attempt = people.attempt if is_long else people.index.astype(str)
    people["line"] = people.groupby(["student", attempt], sort=False).ngroup()
    people["label"] = _labels(people)
    if not is_long:
        _refuse_repeats(export.table, people, rows, "Rename one of its columns.")
    return people


def _tidy(cell: str) -> str:
    is_empty = means_nothing(cell) and not cell.strip().isalpha()  # Na and Nan are names
    return "" if is_empty else " ".join(unguarded(cell).split())


def _names_students(people: pd.DataFrame, ids: pd.Series, rows: pd.DataFrame) -> bool:
    """In a long table, `id` may only number the answers. It is the student's if nothing else names her, or if it
    recurs with one name throughout, and differs within a name only between namesakes."""
    if not people.name.any():
        return not people.id.any()
    names = people.name.str.casefold()
    has_namesakes = pd.concat([names, people.attempt, rows.question_id], axis=1).duplicated().any()
    has_one_name = ids.duplicated().any() and names.groupby(ids).nunique().max() == 1
    return bool(has_one_name and (has_namesakes or ids.groupby(names).nunique().max() == 1))


def _identities(people: pd.DataFrame, export: Export) -> pd.Series:
    """The id, or else the name, or else the row. A name that stands once without its id is that student's."""
    names, ids = people.name.str.casefold(), people.id.str.casefold()
    both = pd.DataFrame({"name": names, "id": ids})[(names != "") & (ids != "")].drop_duplicates()
    is_unclear = (ids == "") & names.isin(both.name[both.name.duplicated()])
    if export.system in (LONG, WIDE):  # a system vouches for its own ids
        is_unclear |= ids.isin(both.id[both.id.duplicated()])
    if is_unclear.any():
        raise InputError(
            f"{export.table.where(listed(people.row[is_unclear]))}: the names and the ids do not say who is who. "
            "Give each student one name and one id, or name the ids with --column student_id=HEADER."
        )
    id_of = dict(zip(both.name, both.id, strict=True))
    ids = ids.where(ids != "", names.map(lambda name: id_of.get(name, "")))
    without_id = ("name " + names).where(
        names != "", "row " + people.index.astype(str).to_series(people.index)
    )
    return ("id " + ids).where(ids != "", without_id)


def _labels(people: pd.DataFrame) -> pd.Series:
    """A namesake gains her id, and an attempt its number or its row."""
    lines = people.drop_duplicates("line").set_index("line")
    rows = "row " + lines.row.astype(str)
    labels = lines.name.where(lines.name != "", lines.id.where(lines.id != "", rows))
    has_namesake = lines.student.groupby(labels.str.casefold()).transform("nunique") > 1
    labels = labels.mask(has_namesake & (lines.id != ""), labels + " (" + lines.id + ")")
    attempts = ("attempt " + lines.attempt).where(lines.attempt != "", rows)
    labels = labels.mask(lines.student.duplicated(keep=False), labels + " (" + attempts + ")")
    return people.line.map(labels)


def _refuse_repeats(table: Table, people: pd.DataFrame, rows: pd.DataFrame, remedy: str) -> None:
    asked = rows[rows.is_asked]
    asked = asked.assign(line=people.line.to_numpy()[asked.place])
    if len(twice := asked[asked.duplicated(["line", "question_id"])]):
        person = people.iloc[twice.place.iloc[0]]
        raise InputError(
            f"{table.where(person.row)}: {person.label} has a second answer to {twice.question_id.iloc[0]!r}. "
            f"{remedy}"
        )


def check_totals(export: Export, people: pd.DataFrame, rows: pd.DataFrame) -> None:
    """Marks can be added up only if the file says whose each answer is."""
    table = export.table
    is_nameless = (people.name == "") & (
        (people.id == "") | (people.student.is_unique and not people.name.any())
    )
    if export.system == LONG and rows.question_id.nunique() > 1 and is_nameless.any():
        raise InputError(
            f"{table.where(listed(people.row[is_nameless]))}: a total needs each answer's student. Fill her in, "
            "or name the column with --column student=HEADER."
        )
    remedy = (
        "To add up her marks, name the column that tells attempts apart with --column attempt=HEADER, or "
        "namesakes with --column student_id=HEADER."
    )
    _refuse_repeats(table, people, rows, remedy)


def lines_that_count(
    table: Table, people: pd.DataFrame, rows: pd.DataFrame, attempt: str | None
) -> list[int]:
    """Each student's first or last attempt, or else all. One that she did not finish counts only if it is alone."""
    lines = people.iloc[rows.place].assign(is_asked=list(rows.is_asked))
    lines = lines.sort_values("is_asked", ascending=False, kind="stable").drop_duplicates("line")
    if attempt:
        lines = lines[lines.is_asked | ~lines.student.duplicated()]
    if attempt in ("first", "last"):
        repeated = lines.student.duplicated(keep=False)
        chosen = [
            _in_order(table, people, own)[-(attempt == "last")]
            for _, own in lines[repeated].groupby("student")
        ]
        lines = lines[~repeated | lines.line.isin(chosen)]
    return sorted(lines.line)


def _in_order(table: Table, people: pd.DataFrame, lines: pd.DataFrame) -> list[int]:
    """By their numbers, or else their times, or else as the file has them."""
    numbers = lines.attempt.map(as_number)
    if numbers.notna().all() and numbers.is_unique:
        return list(lines.line[numbers.sort_values().index])
    if not (lines.time.any() or lines.attempt.any()):
        return list(lines.line)
    if lines.time.all():
        # The whole column settles whether the day or the month comes first.
        times = pd.Series(moments(Table(people.set_index("row"), table.name), "time"))[lines.index]
        if times.is_unique:
            return list(lines.line[times.sort_values().index])
    raise InputError(
        f"{table.where(listed(lines.row))}: it is unclear which of these attempts came first. Number them in a "
        "column, and name it with --column attempt=HEADER."
    )


def check_upload(export: Export, people: pd.DataFrame, others: pd.DataFrame, attempt: str | None) -> None:
    """The importers need one row for each student, known by her id in Canvas and by her email in Moodle."""
    name = export.table.name
    if export.system not in (CANVAS, NEW_QUIZZES, MOODLE):
        raise InputError(f"{name}: --upload needs Canvas's or Moodle's export, and this is {export.system}.")
    key = "email" if export.system == MOODLE else "id"
    if len(unknown := people.row[people[key] == ""].unique()):
        raise InputError(f"{export.table.where(listed(unknown))}: --upload needs each student's {key}.")
    if len(unmarked := others.title[others.mark.isna()].unique()):
        raise InputError(
            f"{name}: --upload needs the whole quiz's marks, and the file has none for {listed(unmarked)}. Add "
            "the columns such as `Q. 1 /1.00` from Moodle's report of grades."
        )
    if not attempt and len(repeated := people.name[people.groupby("student").line.transform("nunique") > 1]):
        raise InputError(
            f"{name}: there are several attempts by {listed(repeated.unique())}. Say which one counts, with "
            "--attempt last, first or best."
        )


class Register:
    """Finds the answer that a row of a marking sheet is about, however the sheet was sorted or cut."""

    def __init__(self, people: pd.DataFrame, rows: pd.DataFrame, table: Table) -> None:
        self._table = table
        self._people = list(people.iloc[rows.place].itertuples())
        self._by_text = defaultdict(list)
        self._by_student = defaultdict(list)
        for at, (person, key, text) in enumerate(zip(self._people, rows.question_id, rows.text, strict=True)):
            self._by_text[key, _as_compared(text)].append(at)
            for name in person.known_as:
                self._by_student[key, name].append(at)

    def find(self, person: Any, question_id: str, text: str, where: str) -> list[int]:
        """Positions in the class's rows: none if the student is not there."""
        label = person.name.casefold()
        name, *details = (
            [label] if (question_id, label) in self._by_student else re.split(r" \(|\) ?\(?", label)
        )
        words = {name, *details, person.id.casefold(), f"attempt {person.attempt}" * bool(person.attempt)} - {
            ""
        }
        names = {word for word in words if not re.fullmatch(r"row \d+", word)}
        found = [
            at for at in self._by_text[question_id, _as_compared(text)] if names <= self._people[at].known_as
        ]
        found = [at for at in found if f"row {self._people[at].row}" in words] or found
        students = {self._people[at].student for at in found if self._people[at].name or self._people[at].id}
        if len(students) > 1:
            raise InputError(f"{where}: several students gave this answer. Say whose it is, under `student`.")
        hers = [
            at for at in self._by_student.get((question_id, name), []) if names <= self._people[at].known_as
        ]
        if hers and not found:
            theirs = self._table.where(self._people[hers[0]].row)
            raise InputError(
                f"{where}: her answer in {theirs} is another. Copy that one here, or delete the row."
            )
        return found


def _as_compared(text: str) -> str:
    return "".join(plain_text(unguarded(text)).split()).casefold()
