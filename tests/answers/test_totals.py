"""A random class gets its true totals, in whichever layout it is written."""

import csv
import random
from dataclasses import dataclass

import pandas as pd
import pytest

TEXTS = {"a": "Why is ice light?", "b": "How does a kite fly?", "c": "What is 2 + 3, and why?"}
LEVELS = {"a": [0, 1, 2], "b": [0, 1, 3], "c": [0, 1]}
RUBRICS = {
    "questions": {key: {"question": TEXTS[key], "levels": dict.fromkeys(LEVELS[key], "So.")} for key in TEXTS}
}
CHOICE = "Which is a metal?"  # which the system marks itself, out of 3


@dataclass
class Attempt:
    name: str
    id: int
    number: int
    cells: dict  # for each question: its answer, its mark or "", and the points that it earns
    choice: int

    @property
    def email(self):
        return f"s{self.id}@example.org"


def make_class(rng, maxima):
    """The scorer reads an answer's level off its first word. Students often write the same."""
    attempts = []
    for student in range(8):
        name = rng.choice(["Sam Lee", "Sam Lee", "Ana Na", "Max Bell", f"Kim Ode{'r' * student}"])
        for number in range(1, rng.choice([2, 2, 3, 4])):
            cells = {}
            for key, levels in LEVELS.items():
                level, said = rng.choice(levels), rng.choice(levels)
                points = level * maxima[key] / levels[-1]
                kinds = [(f"{said} 0.9 marked", f"{points:.2f}", points), (f"{level} 0.9 text", "", points)]
                cells[key] = rng.choices([*kinds, ("", "", 0)], [3, 3, 1])[0]
            attempts.append(Attempt(name, 100 + student, number, cells, rng.choice([0, 3]) if student else 3))
    rng.shuffle(attempts)
    return attempts


def long(attempts, order, maxima, rng):
    rows = [
        [rng.choice([one.name, one.name.upper()]), one.id, one.number, key, *one.cells[key][:2], maxima[key]]
        for one in attempts
        for key in order
    ]
    rng.shuffle(rows)
    return [["Name", "Student ID", "Attempt", "Question ID", "Answer", "Score", "Max points"], *rows]


def wide(attempts, order, maxima, rng):
    yield ["name", "id", "attempt", *(name for key in order for name in (TEXTS[key], f"{key} score"))]
    yield ["Points possible", "", "", *(cell for key in order for cell in ("", maxima[key]))]
    for one in attempts:
        yield [one.name, one.id, one.number, *(cell for key in order for cell in one.cells[key][:2])]
    yield ["Class average", "", "", *["", 0.37] * len(order)]


def canvas(attempts, order, maxima, rng):
    headers = [
        name for i, key in enumerate(order) for name in (f"{410 + i}: {TEXTS[key]}", f"{maxima[key]}.0")
    ]
    yield ["name", "id", "section", "attempt", f"409: {CHOICE}", "3.0", *headers, "score"]
    for one in attempts:
        cells = [cell for key in order for cell in one.cells[key][:2]]
        yield [one.name, one.id, "A", one.number, "iron", one.choice, *cells, 0]


def new_quizzes(attempts, order, maxima, rng):
    titles = [(CHOICE, "EarnedPoints"), *((TEXTS[key], f"EarnedPoints /{maxima[key]}") for key in order)]
    yield [
        "Name",
        "ID",
        "Attempt",
        *(name for pair in titles for name in ("ItemID", "ItemType", *pair, "Status")),
    ]
    for one in attempts:
        row = [one.name, one.id, one.number, 1, "choice", "iron", one.choice, "Graded"]
        for answer, mark, _ in map(one.cells.get, order):
            row += [2, "essay", f"<p>{answer}</p>", mark or 0, "Graded" if mark else "Waiting for grading"]
        yield row


def moodle(attempts, order, maxima, rng):
    """Questions that are worth the same may change places from student to student."""
    slots = [
        (f"Question {i}", f"Response {i}", f"Q. {i} /{maxima[key]}.00") for i, key in enumerate(order, 1)
    ]
    opening = ["Last name", "First name", "Email address", "Status", "Started"]
    yield [*opening, *(name for slot in slots for name in slot), "Question 4", "Response 4", "Q. 4 /3.00"]
    for one in attempts:
        row = [*one.name.split()[::-1], one.email, "Finished", f"{one.number + 8} March 2026  9:00 AM"]
        for key in rng.sample(order, 3) if len(set(maxima.values())) == 1 else order:
            answer, mark, _ = one.cells[key]
            row += [TEXTS[key].replace("ice", "_ice_"), answer or "-", mark or "Requires grading"]
        yield [*row, CHOICE, "iron", one.choice]
    yield ["Overall average", *[""] * 4, *["", "", "0.37"] * 4]


def google_forms(attempts, order, maxima, rng):
    titles = ["Name", CHOICE, *map(TEXTS.get, order)]
    yield ["Timestamp", "Username", "Total score", *(t + end for t in titles for end in ("", " [Score]"))]
    for one in attempts:
        row = [f"2026/03/03 {one.number + 8}:10:00 AM GMT", one.email, "0 / 9", one.name, "-- / 0"]
        row += ["iron", f"{one.choice}.00 / 3"]
        for key in order:
            row += [one.cells[key][0], f"{one.cells[key][1] or '--'} / {maxima[key]}"]
        yield row


def blackboard(attempts, order, maxima, rng):
    names = ["Question ID", "Question", "Answer", "Possible Points", "Auto Score", "Manual Score"]
    yield ["Username", "Attempt", *(f"{name} {i}" for i in range(1, 5) for name in names)]
    for one in attempts:
        row = [f"s{one.id}", one.number, "Question ID 1", CHOICE, "iron", 3, one.choice, ""]
        for key in rng.sample(order, 3):
            answer, mark, _ = one.cells[key]
            row += ["Question ID 2", TEXTS[key], answer or "<Unanswered>", maxima[key], "", mark]
        yield row


@pytest.mark.parametrize("layout", [long, wide, canvas, new_quizzes, moodle, google_forms, blackboard])
@pytest.mark.parametrize("seed", range(6))
def test_a_shuffled_class_gets_its_true_totals(saying, tmp_path, layout, seed):
    rng = random.Random(seed)
    maxima = [{"a": 2, "b": 3, "c": 1}, dict.fromkeys(TEXTS, 10), {key: rng.randint(1, 9) for key in TEXTS}][
        seed % 3
    ]
    attempts = make_class(rng, maxima)
    with (tmp_path / "class.csv").open("w", newline="") as file:
        csv.writer(file).writerows(layout(attempts, rng.sample(list(TEXTS), 3), maxima, rng))

    def total(one):
        return sum(points for *_, points in one.cells.values()) + one.choice * (layout not in (long, wide))

    students = [[one for one in attempts if one.id == id] for id in range(100, 108)]
    ways = {"first": lambda one: -one.number, "last": lambda one: one.number, "best": total}
    attempt = [None, *ways][(seed + len(layout.__name__)) % 4]
    counted = [max(own, key=ways[attempt]) for own in students] if attempt else attempts
    saying().score(tmp_path / "class.csv", RUBRICS, attempt=attempt, gradebook=tmp_path / "book.csv")
    book = pd.read_csv(tmp_path / "book.csv")
    ids = (
        book.filter(regex="(?i)id$|email|username")
        .iloc[:, 0]
        .astype(str)
        .str.extract(r"(\d+)")[0]
        .astype(int)
    )
    found_ids, found_totals = zip(*sorted(zip(ids, book.total, strict=True)), strict=True)
    true_ids, true_totals = zip(*sorted((one.id, total(one)) for one in counted), strict=True)
    assert found_ids == true_ids and found_totals == pytest.approx(true_totals, abs=0.02)
